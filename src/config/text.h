/* Text as people save it, made ready for a parser. */
#ifndef FDTD_CONFIG_TEXT_H
#define FDTD_CONFIG_TEXT_H

#include "fdtd/error.h"

/* The whole file, unchanged. The caller frees it, also after a failure. */
Status text_read(const char *path, char **text, Error *error);

const char *text_after_bom(const char *text);

/* The length of the line break at `at`: LF, CR LF or CR. Zero if there is none. */
int text_line_break(const char *at);

/* Rewrites a config so that every version of libconfig reads what was meant, and refuses what one
 * of them would misread. Lines keep their numbers. The caller frees the result. */
Status text_prepare(const char *path, const char *text, char **prepared, Error *error);

/* Rows of numbers from a text file, as a spreadsheet or a script writes them. */
typedef struct {
    double *values; /* [row][column] */
    int *lines;
    int rows;
} Table;

Status table_parse(Table *table, const char *path, const char *text, int columns, Error *error);
/* The last line with words in it before the first with numbers, or null. The caller frees it. */
char *table_heading(const char *text);
void table_destroy(Table *table);

#endif
