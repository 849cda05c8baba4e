/* A point's number is its place in the sweep, which changes when values are added. So points are
 * matched by their fingerprints, and only ever renamed. An interruption leaves them all, under
 * names that the next attempt finds. */
#include "output/marker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char name[32];
    uint64_t fingerprint;
    int64_t number; /* the new one, or -1 */
} OldPoint;

typedef struct {
    OldPoint *points;
    int64_t count, kept;
} OldSweep;

static int is_point(const struct dirent *entry)
{
    return strlen(entry->d_name) < sizeof((OldPoint){0}).name &&
           (fnmatch(POINTS, entry->d_name, 0) == 0 ||
            fnmatch(MOVING_POINTS, entry->d_name, 0) == 0);
}

static int compare_points(const void *left, const void *right)
{
    const OldPoint *a = left, *b = right;
    return a->fingerprint == b->fingerprint  ? strcmp(a->name, b->name)
           : a->fingerprint < b->fingerprint ? -1
                                             : 1;
}

/* In order of fingerprint. Returns false if they cannot be listed. */
static bool list_points(OldSweep *old, int directory)
{
    struct dirent **entries = NULL;
    const int count = scandirat(directory, ".", &entries, is_point, NULL);
    old->points = count < 0 ? NULL : calloc((size_t)count + 1, sizeof *old->points);
    for (int n = 0; n < count; n++) {
        Marker marker;
        if (marker_peek(&marker, directory, entries[n]->d_name) && old->points) {
            OldPoint *point = &old->points[old->count++];
            *point =
                (OldPoint){"", marker.numerics == NUMERICS_VERSION ? marker.fingerprint : 0, -1};
            memcpy(point->name, entries[n]->d_name, strlen(entries[n]->d_name));
        }
        marker_close(&marker);
        free(entries[n]);
    }
    free((void *)entries);
    if (old->points)
        qsort(old->points, (size_t)old->count, sizeof *old->points, compare_points);
    return old->points;
}

/* A sweep may have one point twice, and each then takes a folder of its own. */
static void match_points(OldSweep *old, const Manifest *manifest)
{
    for (int64_t number = 0; number < manifest->point_count; number++) {
        const uint64_t wanted = manifest->points[number];
        int64_t low = 0;
        for (int64_t high = old->count; low < high;) {
            const int64_t middle = (low + high) / 2;
            const OldPoint *point = &old->points[middle];
            const bool before =
                point->fingerprint < wanted || (point->fingerprint == wanted && point->number >= 0);
            *(before ? &low : &high) = middle + before;
        }
        if (low < old->count && old->points[low].fingerprint == wanted) {
            old->points[low].number = number;
            old->kept++;
        }
    }
}

/* The old sweep.h5 is deleted only if the points that stay have all that it has. Otherwise it goes
 * aside, with the points that do not stay and the config that made them. */
static bool clear_the_rest(Folder *folder, const Marker *marker, const OldSweep *old)
{
    char *gathered = text_format("%s/sweep.h5", folder->path);
    const bool superseded = gathered && old->kept == old->count &&
                            archive_count_flags(gathered, "complete") <= old->kept;
    free(gathered);
    if (superseded)
        return dispose(marker->directory, "sweep", ".h5", -1);
    const int aside = folder_make_aside(folder);
    Error unreported;
    bool good = aside >= 0 &&
                file_write(folder->moved_to, MARKER, "", marker->text, &unreported) == STATUS_OK &&
                dispose(marker->directory, "sweep", ".h5", aside) &&
                dispose(marker->directory, "config", ".cfg", aside);
    for (const OldPoint *point = old->points; point < old->points + old->count && good; point++)
        good = point->number >= 0 || dispose(marker->directory, point->name, "", aside);
    if (aside >= 0)
        close(aside);
    return good;
}

static bool rename_point(int directory, OldPoint *point, const char *name)
{
    if (strcmp(point->name, name) != 0 && renameat(directory, point->name, directory, name) != 0)
        return false;
    snprintf(point->name, sizeof point->name, "%s", name);
    return true;
}

/* By way of a name that no other has, since a point's new number may be another's old one. */
static bool give_numbers(int directory, const OldSweep *old)
{
    bool good = true;
    for (int pass = 0; pass < 2; pass++)
        for (OldPoint *point = old->points; point < old->points + old->count && good; point++) {
            char name[sizeof point->name];
            snprintf(name, sizeof name, POINT_NAME, (long long)point->number);
            if (point->number < 0 || strcmp(name, point->name) == 0)
                continue;
            if (pass == 0)
                snprintf(name, sizeof name, "point.%llu", (unsigned long long)unique_number());
            good = rename_point(directory, point, name);
        }
    return good;
}

Status points_renumber(Folder *folder, const Marker *marker, const Manifest *manifest, bool *kept,
                       Error *error)
{
    OldSweep old = {0};
    bool good = list_points(&old, marker->directory);
    if (good)
        match_points(&old, manifest);
    *kept = old.kept > 0;
    /* Until the caller writes the marker again, the folder is that of no input. */
    if (*kept)
        good = marker_write(marker, folder->path, &(Manifest){.kind = FOLDER_SWEEP}, error) ==
                   STATUS_OK &&
               clear_the_rest(folder, marker, &old) && give_numbers(marker->directory, &old);
    folder->points_kept = old.kept;
    const Status status =
        good ? STATUS_OK : folder_refuse(folder->path, "renumber its points", error);
    free(old.points);
    return status;
}
