#include "backend/cpu/cpu.h"
#include "physics/corrections.h"
#include "physics/energy.h"
#include "physics/seam.h"
#include "physics/transform.h"

void TYPED(cpu_field_pass)(Pass pass, const void *arguments, int64_t count)
{
    switch (pass) {
        FIELD_PASSES(CPU_PASS_CASE)
    default:
        break;
    }
}
