/* The file that makes a folder ours, and the results that it accounts for. Private to `output`. */
#ifndef FDTD_OUTPUT_MARKER_H
#define FDTD_OUTPUT_MARKER_H

#include "output/output.h"

#define MARKER ".fdtd"
#define POINTS "point_[0-9][0-9][0-9]*[0-9]"
/* A point between two numbers. */
#define MOVING_POINTS "point.[0-9]*"

typedef struct {
    int directory, file;
    bool made, written, busy;
    unsigned long long fingerprint;
    long numerics;
    FolderKind kind;
    char *text;
    Claim *claim;
} Marker;

#define NO_MARKER ((Marker){.directory = -1, .file = -1})

/* Reports errno as the reason why something cannot be done to a folder. */
Status folder_refuse(const char *path, const char *action, Error *error);
/* Counts the entries that match a pattern, and deletes them if asked. */
int visit_entries(int parent, const char *name, const char *pattern, bool delete);

/* Makes the folder if need be, and claims it. The caller closes the marker, also after a failure.
 */
Status marker_open(Marker *marker, const char *path, bool shared, Error *error);
/* Only reads. Returns whether the folder is ours; the caller closes the marker either way. */
bool marker_peek(Marker *marker, int parent, const char *name);
bool marker_matches(const Marker *marker, uint64_t fingerprint);
Status marker_write(const Marker *marker, const char *path, const Manifest *manifest, Error *error);
void marker_close(Marker *marker);

/* Each moves files of ours into the folder `to`, or deletes them if that is -1. `dispose` takes one
 * file, or with no suffix a folder of snapshots. */
bool dispose(int directory, const char *name, const char *suffix, int to);
bool dispose_results(const Marker *marker, int to);

/* Makes the next free one of PATH.1, PATH.2, ..., as `moved_to`. Returns it opened, or -1. */
int folder_make_aside(Folder *folder);

/* renumber.c: gives the points that an earlier sweep shares with this one their new numbers, and
 * moves the others aside. If there is none to keep, nothing is touched. */
Status points_renumber(Folder *folder, const Marker *marker, const Manifest *manifest, bool *kept,
                       Error *error);

#endif
