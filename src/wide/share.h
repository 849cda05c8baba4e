/* The passes that keep one of each row of a table that repeats, as rows of weights do along an
 * extrusion and on copies of a body. */
#ifndef FDTD_WIDE_SHARE_H
#define FDTD_WIDE_SHARE_H

#include "update/wide_samples.h"
#include "wide/fit.h"

typedef struct {
    SharedRows all, distinct;
    int words; /* of 32 bits, in an entry */
    Originals originals;
    uint32_t *original; /* of each row */
    uint32_t *start;    /* distinct rows before this one */
} Sharing;

CELL_FN uint32_t *shared_word(const Sharing *s, const SharedRows *rows, int64_t row, int word)
{
    return (uint32_t *)rows->entries + shared_place(rows, row, word / s->words) * s->words +
           word % s->words;
}

/* Over all the rows: marks the distinct ones. A prefix sum then numbers them. */
SETUP_FN void match_wide_row(const Sharing *s, int64_t row)
{
    uint64_t hash = 0;
    for (int word = 0; word < s->all.width * s->words; word++)
        hash = hash_word(hash, *shared_word(s, &s->all, row, word));
    s->original[row] = original_of(&s->originals, hash, row);
    s->start[row] = s->original[row] == row;
}

/* Over the samples. */
SETUP_FN void share_wide_row(const Sharing *s, int64_t sample)
{
    const uint32_t row = s->all.of_sample[sample];
    if (row == NO_WIDE_ROW)
        return;
    const uint32_t kept = s->distinct.of_sample[sample] = s->start[s->original[row]];
    for (int word = 0; word < s->all.width * s->words && s->original[row] == row; word++)
        *shared_word(s, &s->distinct, kept, word) = *shared_word(s, &s->all, row, word);
}

#endif
