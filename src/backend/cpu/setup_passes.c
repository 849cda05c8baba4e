#include "backend/cpu/cpu.h"
#include "physics/cuts.h"
#include "physics/edge_list.h"
#include "physics/flats.h"
#include "physics/links.h"

void cpu_setup_pass(Pass pass, const void *arguments, int64_t count)
{
    switch (pass) {
        SETUP_PASSES(CPU_PASS_CASE)
    default:
        break;
    }
}
