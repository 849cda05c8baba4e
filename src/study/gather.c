/* sweep.h5: each small dataset of each monitor, as MONITOR_DATASET, with the sweep's axes first.
 * What a point lacks is NaN. An axis that differs between points is stacked like any dataset, along
 * MONITOR_AXIS_index. */
#include "study/study.h"

#include <stdlib.h>
#include <string.h>

/* A dataset is small if it has no more than this many values over all the points. */
#define MOST_VALUES 3e7
enum { TEXT_BYTES = 3 * NAME_BYTES, AXES_BYTES = FDTD_MOST_AXES * TEXT_BYTES };

/* One file of every point; those of unfinished points are empty. */
typedef struct {
    const Study *study;
    const char *name;
    Results *points;
    const Results *model; /* of one that is finished */
} Stack;

/* Gives the largest extents. Returns false if some point's is too large. */
static bool stack_extents(const Stack *stack, const Array *model, int64_t size[MOST_RESULT_AXES])
{
    double count = (double)stack->study->count;
    for (int a = 0; a < MOST_RESULT_AXES; a++)
        size[a] = 1;
    for (int a = 0; a < model->rank; a++) {
        size[a] = 0;
        for (int64_t n = 0; n < stack->study->count; n++) {
            const Array *own = fdtd_results_find(&stack->points[n], model->name);
            size[a] = own && own->rank == model->rank ? MAX(size[a], own->shape[a]) : size[a];
        }
        count *= (double)size[a];
    }
    return count <= MOST_VALUES;
}

static bool axis_is_common(const Stack *stack, const char *name)
{
    const Array *model = fdtd_results_find(stack->model, name);
    bool common = model && model->values;
    for (int64_t n = 0; n < stack->study->count && common; n++) {
        const Array *own = fdtd_results_find(&stack->points[n], name);
        common =
            !own || (own->count == model->count &&
                     memcmp(own->values, model->values, (size_t)own->count * sizeof(double)) == 0);
    }
    return common;
}

static void write_stacked(Results *results, const Stack *stack, const Array *model,
                          const int64_t size[MOST_RESULT_AXES], const char *sweep_axes)
{
    const int64_t each = size[0] * size[1] * size[2] * size[3];
    double *values = malloc((size_t)(each * stack->study->count + 1) * sizeof *values);
    char name[TEXT_BYTES], axes[AXES_BYTES], *end = stpcpy(axes, sweep_axes);
    for (int64_t n = 0; n < stack->study->count && values; n++) {
        const Array *own = fdtd_results_find(&stack->points[n], model->name);
        for (int64_t k = 0; k < each; k++)
            values[n * each + k] = NAN;
        for (int64_t k = 0; own && own->values && own->rank == model->rank && k < own->count; k++) {
            int64_t place = 0, stride = 1, rest = k;
            for (int a = own->rank - 1; a >= 0; rest /= own->shape[a], stride *= size[a--])
                place += rest % own->shape[a] * stride;
            values[n * each + place] = array_doubles(own)[k];
        }
    }
    for (int a = 0; a < model->rank; a++)
        end += snprintf(end, TEXT_BYTES, " %s_%s%s", stack->name, model->axes[a],
                        axis_is_common(stack, model->axes[a]) ? "" : "_index");
    snprintf(name, sizeof name, "%s_%s", stack->name, model->name);
    results->out_of_memory |= !values;
    results_array(results, name, FDTD_DOUBLE, values, axes, model->units);
    free(values);
}

/* The axes go first. */
static void write_stack(Results *results, const Stack *stack, const char *sweep_axes)
{
    for (int round = 0; round < 2; round++)
        for (const Array *d = stack->model->arrays; d < stack->model->arrays + stack->model->count;
             d++) {
            const bool axis = array_is_axis(d);
            int64_t size[MOST_RESULT_AXES];
            char name[TEXT_BYTES];
            if (axis == round || !stack_extents(stack, d, size))
                continue;
            const bool common = axis && axis_is_common(stack, d->name);
            snprintf(name, sizeof name, "%s_%s%s", stack->name, d->name, common ? "" : "_index");
            if (common)
                results_axis(results, name, array_doubles(d), d->count, d->units);
            else if (axis)
                results_even_axis(results, name, 0, 1, size[0], NULL);
            if (!common)
                write_stacked(results, stack, d, size, sweep_axes);
        }
}

/* Also gives their names, parted by spaces. */
static void write_sweep_axes(Results *results, const Study *study, char axes[AXES_BYTES])
{
    const ParameterSweep *sweep = &study->scene->sweep;
    char *end = stpcpy(axes, sweep->by_rows ? "point" : "");
    char names[AXES_BYTES] = "", *last = names;
    if (sweep->by_rows)
        results_even_axis(results, "point", 0, 1, study->count, NULL);
    for (int n = 0; n < sweep->count; n++) {
        const char *name = study->scene->parameters[sweep->parameter[n]].name;
        if (sweep->by_rows) {
            results_array(results, name, FDTD_DOUBLE, sweep->values[n], "point", NULL);
        } else {
            results_axis(results, name, sweep->values[n], sweep->length[n], NULL);
            end = stpcpy(stpcpy(end, n ? " " : ""), name);
        }
        last = stpcpy(stpcpy(last, n ? " " : ""), name);
    }
    results_text(results, "swept_params", names);
}

static Status load_stack(Stack *stack, const uint8_t *complete, Error *error)
{
    const Study *study = stack->study;
    stack->points = calloc((size_t)study->count, sizeof *stack->points);
    Status status = stack->points ? STATUS_OK : error_memory(error);
    for (int64_t n = 0; n < study->count && status == STATUS_OK; n++) {
        if (!complete[n])
            continue;
        char *folder = folder_of_point(study->folder.path, n);
        status = folder ? results_read(&stack->points[n], folder, stack->name,
                                       (int64_t)(MOST_VALUES / (double)study->count), error)
                        : error_memory(error);
        stack->model = &stack->points[n];
        free(folder);
    }
    return status;
}

static Status write_sweep(const Study *study, const Stack *stacks, const uint8_t *complete,
                          Error *error)
{
    char axes[AXES_BYTES];
    ResultFile file = result_file(study->folder.path, "sweep");
    results_integer(&file.results, "format_version", FORMAT_VERSION);
    write_sweep_axes(&file.results, study, axes);
    results_array(&file.results, "complete", FDTD_UINT8, complete, axes, NULL);
    for (int m = 0; m < study->result_count; m++)
        if (stacks[m].model)
            write_stack(&file.results, &stacks[m], axes);
    return result_file_end(&file, STATUS_OK, error);
}

Status study_gather(const Study *study, int64_t *finished, Error *error)
{
    Claim *turn;
    TRY(folder_await_turn(&study->folder, &turn, error));
    uint8_t *complete = calloc((size_t)study->count, sizeof *complete);
    Stack *stacks = calloc((size_t)study->result_count + 1, sizeof *stacks);
    Status status = complete && stacks ? STATUS_OK : error_memory(error);
    *finished = 0;
    for (int64_t n = 0; n < study->count && complete; n++) {
        char *folder = folder_of_point(study->folder.path, n);
        *finished += complete[n] =
            folder && folder_is_finished(folder, study->points[n].fingerprint);
        free(folder);
    }
    for (int m = 0; m < study->result_count && status == STATUS_OK; m++) {
        stacks[m] = (Stack){.study = study, .name = study->results[m]};
        status = load_stack(&stacks[m], complete, error);
    }
    if (status == STATUS_OK)
        status = write_sweep(study, stacks, complete, error);
    for (int m = 0; m < study->result_count && stacks; m++) {
        for (int64_t n = 0; n < study->count && stacks[m].points; n++)
            results_clear(&stacks[m].points[n]);
        free(stacks[m].points);
    }
    free(stacks);
    free(complete);
    claim_release(turn);
    return status;
}
