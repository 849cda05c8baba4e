#include "output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Status draft_begin(Draft *draft, const char *folder, const char *name, const char *suffix,
                   Error *error)
{
    draft->path = text_format("%s/%s%s", folder, name, suffix);
    draft->part_path = text_format("%s/.%s%s.%016llx" DRAFT_SUFFIX, folder, name, suffix,
                                   (unsigned long long)unique_number());
    if (draft->path && draft->part_path)
        return STATUS_OK;
    free(draft->path);
    free(draft->part_path);
    return error_memory(error);
}

/* Some file systems cannot flush a folder, and say so with EINVAL. */
static bool flush(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const bool flushed = fsync(file) == 0 || errno == EINVAL;
    return close(file) == 0 && flushed;
}

static bool publish(const Draft *draft)
{
    if (!flush(draft->part_path) || rename(draft->part_path, draft->path) != 0)
        return false;
    char *slash = strrchr(draft->path, '/');
    *slash = '\0';
    const bool flushed = flush(draft->path);
    *slash = '/';
    return flushed;
}

Status draft_end(Draft *draft, const char *cause, Error *error)
{
    const bool lost = claim_is_lost(draft->path);
    if (!lost && !cause && !publish(draft))
        cause = strerror(errno);
    if (lost || cause)
        unlink(draft->part_path);
    if (lost)
        error_write(error, draft->path, 0,
                    "cannot write it: the folder was moved or deleted, or another fdtd took it "
                    "while this one was suspended; run again");
    else if (cause)
        error_write(error, draft->path, 0,
                    "cannot write it: %s; free some space, or choose another folder with -o",
                    cause);
    free(draft->path);
    free(draft->part_path);
    return lost || cause ? STATUS_FAILED : STATUS_OK;
}

Status file_write(const char *folder, const char *name, const char *suffix, const char *text,
                  Error *error)
{
    Draft draft;
    TRY(draft_begin(&draft, folder, name, suffix, error));
    FILE *file = fopen(draft.part_path, "wbe");
    bool written = file && fputs(text, file) >= 0;
    written = file && fclose(file) == 0 && written;
    return draft_end(&draft, written ? NULL : strerror(errno), error);
}
