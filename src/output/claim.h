/* Who may write in a folder, among processes on any machines that share it. */
#ifndef FDTD_OUTPUT_CLAIM_H
#define FDTD_OUTPUT_CLAIM_H

#include "core/core.h"

typedef struct Claim Claim;

/* Claims of one subject exclude each other, unless both are shared. `directory` is the folder at
 * `path`, opened. Returns null with errno set, which is EBUSY if a live process is in the way or
 * the folder has been moved. */
Claim *claim_take(int directory, const char *path, const char *subject, bool shared);
/* Harmless if it is null. */
void claim_release(Claim *claim);

/* Whether a folder around this file was claimed, and another process has taken it over since, as
 * it may from one that was suspended. */
bool claim_is_lost(const char *file);

/* Differs between any two calls, on any machines. */
uint64_t unique_number(void);
/* Sleeps for a random time of up to so many seconds, so that rivals fall out of step. */
void back_off(double seconds);

#endif
