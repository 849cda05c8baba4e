/* Makes a folder that of one input: what it holds is kept, moved aside or replaced. */
#include "output/marker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The workers of a sweep that start together try for its folder this many times. */
enum { SHARING_TRIES = 200 };
#define PAUSE_SECONDS 0.05

Status folder_make(const char *path, Error *error)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST
               ? STATUS_OK
               : folder_refuse(path, "make this folder", error);
}

static Status make_parents(char *path, Error *error)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const Status status = folder_make(path, error);
        *slash = '/';
        TRY(status);
    }
    return STATUS_OK;
}

double folder_room(const char *path)
{
    struct statvfs disk;
    char *above = strdup(path);
    bool found = false;
    while (above && !(found = statvfs(above, &disk) == 0) && strrchr(above + 1, '/'))
        *strrchr(above, '/') = '\0';
    found = found || statvfs(path[0] == '/' ? "/" : ".", &disk) == 0;
    free(above);
    return found && disk.f_blocks > 0 ? (double)disk.f_bavail * (double)disk.f_frsize : INFINITY;
}

int folder_make_aside(Folder *folder)
{
    char *real = realpath(folder->path, NULL);
    bool reserved = false;
    for (int number = 1; real && !reserved && (number == 1 || errno == EEXIST); number++) {
        free(folder->moved_to);
        folder->moved_to = text_format("%s.%d", real, number);
        reserved = folder->moved_to && mkdir(folder->moved_to, 0777) == 0;
    }
    free(real);
    return reserved ? open(folder->moved_to, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

/* A folder that fdtd only found stays where it is, and gives up just the results. */
static Status move_aside(Folder *folder, Marker *marker, Error *error)
{
    const int aside = folder_make_aside(folder);
    char *real = aside < 0 ? NULL : realpath(folder->path, NULL);
    const bool moved = real && (marker->made ? rename(real, folder->moved_to) == 0
                                             : dispose_results(marker, aside));
    const Status status =
        moved ? STATUS_OK : folder_refuse(folder->path, "move its results aside", error);
    if (aside >= 0)
        close(aside);
    if (moved && marker->made) {
        free(folder->path);
        folder->path = real;
        marker_close(marker);
        TRY(marker_open(marker, real, false, error));
        marker->made = true;
        return STATUS_OK;
    }
    free(real);
    return status;
}

bool folder_is_finished(const char *path, uint64_t fingerprint)
{
    Marker marker;
    char *run = text_format("%s/run.h5", path);
    const bool finished = marker_peek(&marker, AT_FDCWD, path) && run &&
                          marker_matches(&marker, fingerprint) &&
                          archive_read_integer(run, "complete") == 1;
    marker_close(&marker);
    free(run);
    return finished;
}

bool folder_has_another_sweep(const char *path, uint64_t fingerprint)
{
    Marker marker;
    const bool another = marker_peek(&marker, AT_FDCWD, path) && marker.kind == FOLDER_SWEEP &&
                         !marker_matches(&marker, fingerprint);
    marker_close(&marker);
    return another;
}

/* What killed runs left. */
static void delete_drafts(const Marker *marker, const Manifest *manifest)
{
    visit_entries(marker->directory, ".", ".*" DRAFT_SUFFIX, true);
    for (int m = 0; m < manifest->result_count; m++)
        visit_entries(marker->directory, manifest->results[m], ".*" DRAFT_SUFFIX, true);
}

/* Force replaces only what the same command wrote. */
static Status claim(Folder *folder, Marker *marker, const Manifest *manifest, bool force,
                    Error *error)
{
    TRY(make_parents(folder->path, error));
    TRY(marker_open(marker, folder->path, false, error));
    const bool same = marker_matches(marker, manifest->fingerprint);
    const bool alike = marker->kind == manifest->kind;
    bool kept = same || !marker->written;
    folder->outdated |= !kept && marker->numerics > 0 && marker->numerics != NUMERICS_VERSION;
    if (force && alike && !dispose_results(marker, -1))
        return folder_refuse(folder->path, "replace its results", error);
    if (!kept && !force && alike && manifest->points)
        TRY(points_renumber(folder, marker, manifest, &kept, error));
    if (!kept && !(force && alike))
        TRY(move_aside(folder, marker, error));
    delete_drafts(marker, manifest);
    if (!same || force)
        TRY(marker_write(marker, folder->path, manifest, error));
    return file_write(folder->path, "config", ".cfg", manifest->config, error);
}

/* Joins workers that have the same input. If there are none, claims the folder first. */
static Status share(Folder *folder, Marker *marker, const Manifest *manifest, bool force,
                    Error *error)
{
    TRY(make_parents(folder->path, error));
    Status status = STATUS_OK;
    for (int try = 0; try < SHARING_TRIES; try++) {
        status = marker_open(marker, folder->path, true, error);
        if (status == STATUS_OK && marker_matches(marker, manifest->fingerprint))
            return STATUS_OK;
        const bool made = marker->made;
        if (status == STATUS_OK) {
            marker_close(marker);
            marker->made = made;
            status = claim(folder, marker, manifest, force, error);
        }
        if (status != STATUS_OK && !marker->busy)
            return status;
        marker_close(marker);
        if (status != STATUS_OK)
            back_off(PAUSE_SECONDS);
    }
    return status;
}

static Status take(Folder *folder, const char *path, const Manifest *manifest, bool force,
                   bool shared, Error *error)
{
    *folder = (Folder){.path = strdup(path)};
    if (!folder->path)
        return error_memory(error);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        folder->path[end - 1] = '\0';
    Marker marker = NO_MARKER;
    const Status status = (shared ? share : claim)(folder, &marker, manifest, force, error);
    folder->busy = marker.busy;
    folder->claim = marker.claim;
    marker.claim = NULL;
    marker_close(&marker);
    return status;
}

Status folder_open(Folder *folder, const char *path, const Manifest *manifest, bool force,
                   Error *error)
{
    return take(folder, path, manifest, force, false, error);
}

Status folder_share(Folder *folder, const char *path, const Manifest *manifest, bool force,
                    Error *error)
{
    return take(folder, path, manifest, force, true, error);
}

Status folder_await_turn(const Folder *folder, Claim **turn, Error *error)
{
    const int directory = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return folder_refuse(folder->path, "use it as a folder", error);
    while (!(*turn = claim_take(directory, folder->path, "gathering", false)) && errno == EBUSY)
        back_off(10 * PAUSE_SECONDS);
    const Status status = *turn ? STATUS_OK : folder_refuse(folder->path, "write here", error);
    if (*turn)
        visit_entries(directory, ".", ".sweep.h5.*" DRAFT_SUFFIX, true);
    close(directory);
    return status;
}

char *folder_of_point(const char *path, int64_t point)
{
    return text_format("%s/" POINT_NAME, path, (long long)point);
}

/* No monitor's name has a full stop. */
char *folder_of_level(const char *path, int level)
{
    return text_format("%s/level.%d", path, level);
}

Status folder_move_series(const char *from, const char *to, const char *name, Error *error)
{
    const int source = open(from, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
              target = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool moved = source >= 0 && target >= 0 && dispose(source, name, "", target) &&
                       dispose(source, name, ".xdmf", target);
    const Status status = moved ? STATUS_OK : folder_refuse(to, "move the snapshots here", error);
    if (source >= 0)
        close(source);
    if (target >= 0)
        close(target);
    return status;
}

void folder_close(Folder *folder)
{
    claim_release(folder->claim);
    free(folder->path);
    free(folder->moved_to);
}
