/* Locks cannot be trusted across a cluster: flock is local to a node on GPFS, and on Lustre mounted
 * with localflock. Creating a file is atomic there, and is seen by all. So a process creates a file
 * of a name of its own, and then lists the folder. If it finds a live rival's it withdraws, and
 * tries again. Of two that overlap, the later to list must see the other.
 *
 * A killed process leaves its file. On the same machine, a flock on that file tells at once whether
 * its owner lives. Other machines go by its time, which the owner keeps renewing: a lease (Gray and
 * Cheriton, SOSP 1989). No name is used twice, so anyone may delete a dead file. */
#include "output/claim.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A lease that is no longer fresh is watched until it is renewed or runs out. */
enum { RENEWAL_SECONDS = 5, FRESH_SECONDS = 15, LEASE_SECONDS = 120, MOST_TRIES = 50 };

struct Claim {
    int directory, file;
    char *path;       /* of the file, by the name that the folder had */
    const char *name; /* the end of the path: .SUBJECT.KIND.MACHINE.NUMBER */
    bool shared, ending;
    uint64_t machine;
    pthread_t renewer;
    pthread_cond_t ended;
    Claim *next;
};

static Claim *held;
static pthread_mutex_t held_lock = PTHREAD_MUTEX_INITIALIZER;

uint64_t unique_number(void)
{
    uint64_t number = 0;
    const ssize_t count = getrandom(&number, sizeof number, 0);
    return hash_word(hash_word(number + (uint64_t)count, (uint64_t)getpid()),
                     (uint64_t)(1e9 * clock_seconds()));
}

void back_off(double seconds)
{
    usleep((useconds_t)(unique_number() % (uint64_t)(1e6 * seconds)));
}

/* Containers on different machines may have one name, so the kernel's own identity counts too. */
static uint64_t this_machine(void)
{
    char host[256] = "", boot[64] = "";
    gethostname(host, sizeof host - 1);
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file && !fgets(boot, sizeof boot, file))
        boot[0] = '\0';
    if (file)
        fclose(file);
    return hash_text(hash_text(0, host), boot);
}

/* By the file system's clock, which is read from our own file. Infinite if it has gone. */
static double lease_age(const Claim *own, const char *name)
{
    struct stat now, renewed;
    /* NFS asks its server for the time of a file only when that is opened. */
    const int file = openat(own->directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0 && (errno == ENOENT || errno == ESTALE))
        return INFINITY;
    const bool known = fstatat(own->directory, name, &renewed, AT_SYMLINK_NOFOLLOW) == 0 &&
                       futimens(own->file, NULL) == 0 && fstat(own->file, &now) == 0;
    if (file >= 0)
        close(file);
    return known ? difftime(now.st_mtime, renewed.st_mtime) : 0;
}

static bool lease_is_kept(const Claim *own, const char *name)
{
    double age;
    while ((age = lease_age(own, name)) > FRESH_SECONDS && age < LEASE_SECONDS)
        sleep(1);
    return age <= FRESH_SECONDS;
}

/* Deletes the file of a rival that is dead. */
static bool is_alive(const Claim *own, const char *name, uint64_t machine)
{
    const int file = machine == own->machine
                         ? openat(own->directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)
                         : -1;
    const bool unlocked = file >= 0 && flock(file, LOCK_SH | LOCK_NB) == 0;
    const bool locked = file >= 0 && !unlocked && errno == EWOULDBLOCK;
    const bool alive = locked || (!unlocked && lease_is_kept(own, name));
    /* Under the lock, so that an owner who had yet to take it finds the file gone. */
    if (!alive)
        unlinkat(own->directory, name, 0);
    if (file >= 0)
        close(file);
    return alive;
}

/* A folder that cannot be listed counts as taken. */
static bool has_rival(const Claim *own)
{
    const int directory = openat(own->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = directory < 0 ? NULL : fdopendir(directory);
    const size_t prefix = strcspn(own->name + 1, ".") + 2;
    bool found = !listing;
    for (const struct dirent *entry; !found && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (strncmp(name, own->name, prefix) != 0 || strcmp(name, own->name) == 0)
            continue;
        const bool shared = strncmp(name + prefix, "shared.", 7) == 0;
        if (shared ? !own->shared : strncmp(name + prefix, "sole.", 5) == 0)
            found = is_alive(own, name, strtoull(strchr(name + prefix, '.') + 1, NULL, 16));
    }
    if (listing)
        closedir(listing);
    return found;
}

/* The file stays open. */
static void withdraw(const Claim *claim)
{
    unlinkat(claim->directory, claim->name, 0);
}

static void forget_file(Claim *claim)
{
    if (claim->file >= 0) {
        close(claim->file);
        withdraw(claim);
    }
    free(claim->path);
    claim->path = NULL;
    claim->file = -1;
}

static bool announce(Claim *claim, const char *path, const char *subject)
{
    claim->path =
        text_format("%s/.%s.%s.%016llx.%016llx", path, subject, claim->shared ? "shared" : "sole",
                    (unsigned long long)claim->machine, (unsigned long long)unique_number());
    if (!claim->path)
        return false;
    claim->name = claim->path + strlen(path) + 1;
    claim->file =
        openat(claim->directory, claim->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    /* Where there are no locks at all, the lease serves this machine too. */
    if (claim->file >= 0)
        flock(claim->file, LOCK_EX);
    return claim->file >= 0;
}

/* Returns an errno. One that still sees a rival after withdrawing gives up. The last of several to
 * withdraw sees none, and so the work is never left by all. */
static int contend(Claim *claim, const char *path, const char *subject)
{
    for (int try = 0; try < MOST_TRIES; try++) {
        if (!announce(claim, path, subject))
            return errno == ENOENT ? EBUSY : errno;
        if (!has_rival(claim) && access(claim->path, F_OK) == 0)
            return 0;
        withdraw(claim);
        if (has_rival(claim))
            break;
        forget_file(claim);
        back_off(0.01);
    }
    return EBUSY;
}

static void *renew(void *argument)
{
    Claim *claim = argument;
    pthread_mutex_lock(&held_lock);
    while (!claim->ending) {
        const struct timespec then = {.tv_sec = time(NULL) + RENEWAL_SECONDS};
        if (pthread_cond_timedwait(&claim->ended, &held_lock, &then) != ETIMEDOUT)
            continue;
        pthread_mutex_unlock(&held_lock);
        futimens(claim->file, NULL);
        pthread_mutex_lock(&held_lock);
    }
    pthread_mutex_unlock(&held_lock);
    return NULL;
}

static void destroy(Claim *claim)
{
    forget_file(claim);
    if (claim->directory >= 0)
        close(claim->directory);
    free(claim);
}

Claim *claim_take(int directory, const char *path, const char *subject, bool shared)
{
    Claim *claim = malloc(sizeof *claim);
    if (!claim)
        return NULL;
    *claim = (Claim){.directory = fcntl(directory, F_DUPFD_CLOEXEC, 0),
                     .file = -1,
                     .shared = shared,
                     .machine = this_machine(),
                     .ended = PTHREAD_COND_INITIALIZER};
    int cause = claim->directory < 0 ? errno : contend(claim, path, subject);
    cause = cause ? cause : pthread_create(&claim->renewer, NULL, renew, claim);
    if (cause) {
        destroy(claim);
        errno = cause;
        return NULL;
    }
    pthread_mutex_lock(&held_lock);
    claim->next = held;
    held = claim;
    pthread_mutex_unlock(&held_lock);
    return claim;
}

void claim_release(Claim *claim)
{
    if (!claim)
        return;
    pthread_mutex_lock(&held_lock);
    Claim **link = &held;
    while (*link != claim)
        link = &(*link)->next;
    *link = claim->next;
    claim->ending = true;
    pthread_cond_signal(&claim->ended);
    pthread_mutex_unlock(&held_lock);
    pthread_join(claim->renewer, NULL);
    destroy(claim);
}

bool claim_is_lost(const char *file)
{
    bool lost = false;
    pthread_mutex_lock(&held_lock);
    for (const Claim *claim = held; claim && !lost; claim = claim->next)
        lost = strncmp(file, claim->path, (size_t)(claim->name - claim->path)) == 0 &&
               access(claim->path, F_OK) != 0 && errno == ENOENT;
    pthread_mutex_unlock(&held_lock);
    return lost;
}
