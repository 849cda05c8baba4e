/* Everything that is done for all of the lists, through the table in lists.c. */
#ifndef FDTD_MODEL_LISTS_LISTS_H
#define FDTD_MODEL_LISTS_LISTS_H

#include "checkpoint/checkpoint.h"
#include "model/model.h"
#include "update/lumped.h"

/* For a model that is to be stepped, after model_assemble. The grid's planes are the host's. */
void implicit_lines_assemble(Model *model, Backend *backend, const Grid *grid);

/* Before the sweep, and before the sources drive H. Returns whether the fields change, on any rank.
 */
bool lists_prepare(const Model *model, Backend *backend);
/* Call it after the sweep, and after all sources have been added to E. */
void lists_step(const Model *model, Backend *backend, CircuitDrive drive);
/* Call it once E is final, after halo_follow. */
void lists_follow(const Model *model, Backend *backend, CircuitDrive drive);
/* Adds to the pass's totals. */
void lists_sum_energy(const EnergySumPass *pass, Backend *backend);
void lists_checkpoint(const Model *model, const Grid *grid, Checkpoint *checkpoint);
/* For halo_create. */
HaloStates lists_halo_states(Model *model, Precision precision);

/* The model of the real part (0) of the fields and the states, or of the imaginary (1). */
Model model_part(const Model *model, Precision precision, int part);

#endif
