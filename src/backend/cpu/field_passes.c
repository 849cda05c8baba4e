/* The CPU's loops over the passes that touch the fields, compiled for each precision and
 * instruction set. */
#include "backend/cpu/cpu.h"
#include "update/design.h"
#include "update/dft.h"
#include "update/energy.h"
#include "update/far_field.h"
#include "update/ghosts.h"
#include "update/halo.h"
#include "update/implicit.h"
#include "update/interfaces.h"
#include "update/lumped.h"
#include "update/nonlinear.h"
#include "update/poles.h"
#include "update/projection.h"
#include "update/skin.h"
#include "update/subcells.h"
#include "update/tensor_listing.h"
#include "update/tensor_poles.h"
#include "update/tfsf.h"
#include "wide/share.h"
#include "wide/store.h"

FIELD_PASSES(CPU_LOOP)

CpuLoop *const FOR_TARGET(cpu_loops_)[] = {FIELD_PASSES(CPU_LOOP_ENTRY)};
