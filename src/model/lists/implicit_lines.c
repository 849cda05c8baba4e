/* The lines through the implicit cells: update/implicit.h. They change how the fields are stepped
 * and hold no energy of their own. Modes and waves see them as implicit_stretch. */
#include "model/lists/type.h"
#include "update/implicit.h"

#include <stdlib.h>

/* For each sample of a plane: two components' factors, scratch and three states, and one gain. */
enum { REALS_PER_SAMPLE = 2 * (LINE_FACTORS + 4) + 1 };

/* Counts the nodes of the implicit cells that are stored, and lists them unless given null. */
static int list_nodes(const Axis *axis, int *nodes)
{
    int count = 0;
    for (int node = axis->first; node < MIN(axis->last + 1, axis->size); node++) {
        if (!any_is_implicit(axis, node - 1, node))
            continue;
        if (nodes)
            nodes[count] = node;
        count++;
    }
    return count;
}

static LineSide side_at(const Grid *grid, const Layout *layout, int a, int place)
{
    const Axis *axis = &grid->axis[a];
    const int index = layout_index(layout, a, place);
    LineSide side = {0};
    if (axis_is_still(axis) || index < axis->first ||
        index >= axis->last + axis_on_magnetic_wall(axis, index))
        return side;
    double keep, gain;
    pml_coefficients(axis, index, &keep, &gain);
    side.keep = keep;
    side.gain = gain;
    for (int n = 0; n < 2; n++) {
        int sign = 2 * n - 1;
        const int there = layout_place(layout, a, axis_fold(axis, index - 1 + n, 1, &sign));
        if (there < 0 || there >= layout->size[a])
            continue;
        side.away[n] = there - place;
        side.weight[n] = sign * grid_courant_at(grid, a, index) / axis_kappa(axis, index);
    }
    return side;
}

/* The samples are in the order of the fields, as checkpoints need. */
static void lay_out(ImplicitLines *list, const Layout *layout)
{
    list->samples = 1;
    for (int a = 0, n = 0; a < 3; a++) {
        list->stride[a == list->axis ? 2 : n] = list->samples;
        list->samples *= a == list->axis ? list->planes : layout->size[a];
        if (a == list->axis)
            continue;
        list->across[n] = a;
        list->size[n++] = layout->size[a];
    }
}

void implicit_lines_assemble(Model *model, Backend *backend, const Grid *grid)
{
    ImplicitLines *list = &model->implicit;
    const int w = grid_implicit_axis(grid);
    if (w < 0)
        return;
    const size_t bytes = precision_bytes(backend->precision);
    *list = (ImplicitLines){.axis = w, .planes = list_nodes(&grid->axis[w], NULL)};
    lay_out(list, &model->layout);
    list->run = backend->lanes == 1 ? MOST_LINE_RUN : 1;
    const int places = list->size[0] + list->size[1];
    int *nodes = calloc((size_t)list->planes + 1, sizeof *nodes);
    LineSide *sides = calloc((size_t)places + 1, sizeof *sides);
    if (nodes && sides) {
        list_nodes(&grid->axis[w], nodes);
        for (int n = 0; n < places; n++) {
            const int second = n >= list->size[0];
            sides[n] =
                side_at(grid, &model->layout, list->across[second], n - second * list->size[0]);
        }
        list->nodes = backend_copy(backend, nodes, list->planes, sizeof *nodes);
        list->sides = backend_copy(backend, sides, places, sizeof *sides);
    } else {
        backend_fail(backend, STATUS_FAILED, "out of memory");
    }
    free(nodes);
    free(sides);
    list->factors = backend_allocate(backend, 2 * list->samples * LINE_FACTORS, bytes);
    list->scratch = backend_allocate(backend, 2 * list->samples, bytes);
    list->normal_gains = backend_allocate(backend, list->samples, bytes);
    list_allocate_states(&implicit_line_list, model, backend);
    backend_run(backend, PASS_factor_line, model, 2LL * list->size[0] * list->size[1]);
}

static double bytes(const Placement *placement, double real_bytes)
{
    const Grid *grid = &placement->geometry.grid;
    const int w = grid_implicit_axis(grid);
    return w < 0 ? 0
                 : REALS_PER_SAMPLE * real_bytes * list_nodes(&grid->axis[w], NULL) *
                       grid->axis[(w + 1) % 3].size * grid->axis[(w + 2) % 3].size;
}

static int64_t count_rows(const ImplicitLines *list)
{
    return 2LL * list->size[1] * (list->axis == 0 ? list->size[0] : list->planes);
}

/* An item is a row along x. */
static bool locate(const Model *model, Backend *backend, int64_t *offset, int64_t *first)
{
    const ImplicitLines *list = &model->implicit;
    int *nodes = calloc((size_t)list->planes + 1, sizeof *nodes), size[3];
    if (!nodes)
        return false;
    backend_download(backend, nodes, list->nodes, (size_t)list->planes * sizeof *nodes);
    for (int a = 0; a < 3; a++)
        size[a] = a == list->axis ? list->planes : model->layout.size[a];
    for (int64_t row = 0; row < count_rows(list); row++) {
        int at[3];
        first[row] = row * size[0];
        cell_from_index(size, first[row] % list->samples, at);
        at[list->axis] = nodes[at[list->axis]];
        offset[row] =
            OFFSET(model->layout, list->across[first[row] / list->samples], at[0], at[1], at[2]);
    }
    free(nodes);
    return true;
}

static int states(Model *model, size_t real_bytes, StateArray arrays[MOST_STATE_ARRAYS])
{
    static const char *const names[] = {"implicit_last", "implicit_guess", "implicit_psi"};
    ImplicitLines *list = &model->implicit;
    void **values[] = {&list->last, &list->guess, &list->psi};
    const int count = list->planes > 0 ? COUNT_OF(names) : 0;
    for (int n = 0; n < count; n++)
        arrays[n] = (StateArray){names[n],   values[n],        2 * list->samples,
                                 real_bytes, count_rows(list), .locate = locate};
    return count;
}

static void step(const Model *model, Backend *backend, CircuitDrive drive)
{
    (void)drive;
    const ImplicitLines *list = &model->implicit;
    if (list->planes == 0)
        return;
    const int64_t runs = divide_up(list->size[0], list->run) * list->size[1];
    backend_run(backend, PASS_solve_lines, model, 2 * runs);
    if (grid_dimensions(&model->geometry.grid) > 1)
        backend_run(backend, PASS_feed_normal_edges, model, list->planes * runs);
}

const ListType implicit_line_list = {.bytes = bytes, .states = states, .step = step};
