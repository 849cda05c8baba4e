/* A folder is ours if it holds the marker, which is also the lock. The marker's first line says
 * whether fdtd made the folder or found it empty, and gives the input's fingerprint; the others
 * name the monitors. Nothing but the files that those names account for is ever deleted. */
#include "fdtd/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MARKER ".fdtd"

typedef struct {
    int directory, file;
    bool made, written;
    unsigned long long fingerprint;
    char *text;
} Marker;

static Status refuse(const char *path, const char *action, Error *error)
{
    return error_input(error, path, 0, "cannot %s: %s; choose another folder with -o", action,
                       strerror(errno));
}

Status folder_make(const char *path, Error *error)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST ? STATUS_OK
                                                     : refuse(path, "make this folder", error);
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

/* Counts the entries that match a pattern, and deletes them if asked. */
static int visit_entries(int parent, const char *name, const char *pattern, bool delete)
{
    const int directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = directory < 0 ? NULL : fdopendir(directory);
    int count = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (fnmatch(pattern, entry->d_name, 0) != 0)
            continue;
        count++;
        if (delete)
            unlinkat(directory, entry->d_name, 0);
    }
    if (listing)
        closedir(listing);
    return count;
}

static void marker_close(Marker *marker)
{
    if (marker->file >= 0)
        close(marker->file);
    if (marker->directory >= 0)
        close(marker->directory);
    free(marker->text);
    *marker = (Marker){.directory = -1, .file = -1};
}

static Status marker_read(Marker *marker, const char *path, Error *error)
{
    struct stat about;
    if (fstat(marker->file, &about) != 0)
        return refuse(path, "read " MARKER, error);
    marker->text = calloc((size_t)about.st_size + 1, 1);
    if (!marker->text)
        return error_memory(error);
    if (read(marker->file, marker->text, (size_t)about.st_size) != about.st_size)
        return refuse(path, "read " MARKER, error);
    const char *space = strchr(marker->text, ' ');
    marker->written = visit_entries(marker->directory, ".", "[!.]*", false) > 0;
    if (space) {
        marker->made = strncmp(marker->text, "made ", 5) == 0;
        marker->fingerprint = strtoull(space, NULL, 16);
    }
    return STATUS_OK;
}

static Status marker_open(Marker *marker, const char *path, Error *error)
{
    marker->made = mkdir(path, 0777) == 0;
    if (!marker->made && errno != EEXIST)
        return refuse(path, "make this folder", error);
    marker->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (marker->directory < 0)
        return refuse(path, "use it as a folder", error);
    const int entries = visit_entries(marker->directory, ".", "*", false) - 2;
    const int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC | (entries > 0 ? 0 : O_CREAT);
    marker->file = openat(marker->directory, MARKER, flags, 0666);
    if (marker->file < 0 && errno == ENOENT)
        return error_input(error, path, 0,
                           "this folder holds files, and fdtd did not make it; choose a new or "
                           "empty one with -o");
    if (marker->file < 0)
        return refuse(path, "write here", error);
    /* A file system that cannot lock is no reason not to run. */
    if (flock(marker->file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_input(error, path, 0,
                           "another fdtd is running in this folder; wait for it, or choose another "
                           "with -o");
    return marker_read(marker, path, error);
}

static Status marker_write(const Marker *marker, const char *path, const Scene *scene, Error *error)
{
    bool good = ftruncate(marker->file, 0) == 0 && lseek(marker->file, 0, SEEK_SET) == 0 &&
                dprintf(marker->file, "%s %016llx\n", marker->made ? "made" : "found",
                        (unsigned long long)scene->fingerprint) > 0;
    for (int m = 0; m < scene->monitor_count && good; m++)
        good = dprintf(marker->file, "%s\n", scene->monitors[m].name) > 0;
    return good && fsync(marker->file) == 0 ? STATUS_OK : refuse(path, "write here", error);
}

/* Moves one of our files into the folder `to`, or deletes it if that is -1. */
static bool dispose(int directory, const char *name, const char *suffix, int to)
{
    char entry[2 * NAME_BYTES];
    snprintf(entry, sizeof entry, "%s%s", name, suffix);
    if (to >= 0)
        return renameat(directory, entry, to, entry) == 0 || errno == ENOENT;
    if (suffix[0])
        return unlinkat(directory, entry, 0) == 0 || errno == ENOENT;
    visit_entries(directory, entry, "step_*[0-9].h5", true);
    visit_entries(directory, entry, ".*" DRAFT_SUFFIX, true);
    unlinkat(directory, entry, AT_REMOVEDIR);
    return true;
}

/* run.h5 goes first, so that what an interruption leaves is never taken for finished. */
static bool dispose_results(const Marker *marker, int to)
{
    visit_entries(marker->directory, ".", ".*" DRAFT_SUFFIX, true);
    bool good = dispose(marker->directory, "run", ".h5", to);
    for (const char *at = strchr(marker->text, '\n'); at && good; at = strchr(at + 1, '\n')) {
        char name[NAME_BYTES] = "";
        memcpy(name, at + 1, MIN(strcspn(at + 1, "\n"), NAME_BYTES - 1));
        good = !monitor_name_is_safe(name) || (dispose(marker->directory, name, ".h5", to) &&
                                               dispose(marker->directory, name, ".xdmf", to) &&
                                               dispose(marker->directory, name, "", to));
    }
    return good && (to < 0 || dispose(marker->directory, "config", ".cfg", to));
}

/* A folder that fdtd only found stays where it is, and gives up just the results. */
static bool move_results(const Marker *marker, const char *from, const char *to)
{
    if (marker->made)
        return rename(from, to) == 0 && mkdir(from, 0777) == 0;
    const int target = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (target < 0)
        return false;
    const bool moved = dispose_results(marker, target);
    close(target);
    return moved;
}

static Status move_aside(Folder *folder, Marker *marker, Error *error)
{
    char *real = realpath(folder->path, NULL);
    bool reserved = false;
    if (!real)
        return refuse(folder->path, "move its results aside", error);
    errno = EEXIST;
    for (int number = 1; !reserved && errno == EEXIST; number++) {
        free(folder->moved_to);
        folder->moved_to = text_format("%s.%d", real, number);
        reserved = folder->moved_to && mkdir(folder->moved_to, 0777) == 0;
    }
    const bool moved = reserved && move_results(marker, real, folder->moved_to);
    const Status status = moved ? STATUS_OK : refuse(folder->path, "move its results aside", error);
    if (moved && marker->made) {
        free(folder->path);
        folder->path = real;
        marker_close(marker);
        TRY(marker_open(marker, real, error));
        marker->made = true;
        return STATUS_OK;
    }
    free(real);
    return status;
}

bool folder_is_finished(const char *path, const Scene *scene)
{
    Marker marker = {.directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .file = -1};
    if (marker.directory >= 0)
        marker.file = openat(marker.directory, MARKER, O_RDONLY | O_CLOEXEC);
    char *run = text_format("%s/run.h5", path);
    Error unreported;
    const bool finished =
        run && marker.file >= 0 && marker_read(&marker, path, &unreported) == STATUS_OK &&
        marker.fingerprint == scene->fingerprint && archive_read_integer(run, "complete") == 1;
    marker_close(&marker);
    free(run);
    return finished;
}

static Status claim(Folder *folder, Marker *marker, const Scene *scene, bool force, Error *error)
{
    TRY(make_parents(folder->path, error));
    TRY(marker_open(marker, folder->path, error));
    const bool same = marker->fingerprint == scene->fingerprint;
    if (marker->written && !same && !force)
        TRY(move_aside(folder, marker, error));
    else if (force && !dispose_results(marker, -1))
        return refuse(folder->path, "replace its results", error);
    TRY(marker_write(marker, folder->path, scene, error));
    return file_write(folder->path, "config", ".cfg", scene->text, error);
}

Status folder_open(Folder *folder, const char *path, const Scene *scene, bool force, Error *error)
{
    *folder = (Folder){.path = strdup(path), .lock = -1};
    if (!folder->path)
        return error_memory(error);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        folder->path[end - 1] = '\0';
    Marker marker = {.directory = -1, .file = -1};
    const Status status = claim(folder, &marker, scene, force, error);
    folder->lock = marker.file;
    marker.file = -1;
    marker_close(&marker);
    return status;
}

void folder_close(Folder *folder)
{
    if (folder->path && folder->lock >= 0)
        close(folder->lock);
    free(folder->path);
    free(folder->moved_to);
}
