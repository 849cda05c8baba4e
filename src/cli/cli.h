/* The command line. Only this folder prints. */
#ifndef FDTD_CLI_H
#define FDTD_CLI_H

#include "fdtd/solver.h"

typedef struct {
    const char *config, *output;
    char **overrides;
    int override_count;
    BackendType backend;
    bool force;
    double started;
} Arguments;

Status command_run(const Arguments *arguments, Error *error);
Status command_check(const Arguments *arguments, Error *error);
Status command_bench(const Arguments *arguments, Error *error);

/* report.c */
void print_grid(const Plan *plan);
/* Prints the warnings past *printed, and moves that on. */
void print_warnings(const Warnings *warnings, size_t *printed);
Status open_backend(Backend **backend, BackendType type, Precision precision, Error *error);
/* How often progress is printed: a terminal's one line is redrawn, a log gets a new one. */
double progress_seconds(void);
void print_progress(const Plan *plan, const Progress *progress);
void clear_progress(void);
/* Cell-steps a second, in billions. */
double progress_rate(const Plan *plan, const Progress *progress);

#endif
