#include "fdtd/keeper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Large arrays are kept in numbered pieces of this size. Part of the format. */
enum { PIECE_BYTES = 1 << 25 };

void keep_scope(Keeper *keeper, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(keeper->scope, sizeof keeper->scope, format, values);
    va_end(values);
}

static bool keeper_is_sound(const Keeper *keeper)
{
    return keeper->archive.cause == 0 && !keeper->mismatched &&
           keeper->backend->status == STATUS_OK;
}

static void keep_piece(Keeper *keeper, const char *name, int64_t piece, void *memory, size_t bytes)
{
    char full[4 * NAME_BYTES];
    snprintf(full, sizeof full, "%s.%s.%lld", keeper->scope, name, (long long)piece);
    if (!keeper_is_sound(keeper))
        return;
    if (keeper->saving)
        keeper->checksum += archive_bytes(&keeper->archive, full, memory, bytes);
    else
        keeper->mismatched = !archive_read_bytes(&keeper->archive, full, memory, bytes);
}

void keep_bytes(Keeper *keeper, const char *name, void *memory, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += PIECE_BYTES)
        keep_piece(keeper, name, (int64_t)(done / PIECE_BYTES), (char *)memory + done,
                   MIN(bytes - done, (size_t)PIECE_BYTES));
}

static char *keeper_buffer(Keeper *keeper, size_t bytes)
{
    char *buffer = realloc(keeper->buffer, bytes);
    keeper->buffer = buffer ? buffer : keeper->buffer;
    keeper->archive.cause = buffer ? keeper->archive.cause : ENOMEM;
    return buffer;
}

void keep_device(Keeper *keeper, const char *name, void *memory, size_t bytes)
{
    for (size_t done = 0; done < bytes && keeper_is_sound(keeper); done += PIECE_BYTES) {
        const size_t count = MIN(bytes - done, (size_t)PIECE_BYTES);
        char *buffer = keeper_buffer(keeper, count);
        if (buffer && keeper->saving)
            backend_download(keeper->backend, buffer, (char *)memory + done, count);
        keep_piece(keeper, name, (int64_t)(done / PIECE_BYTES), buffer, count);
        if (!keeper->saving && keeper_is_sound(keeper))
            backend_upload(keeper->backend, (char *)memory + done, buffer, count);
    }
}

/* A box of reals whose rows and planes are so many apart, in pieces of whole planes. */
static void keep_box(Keeper *keeper, const char *name, char *corner, const int size[3],
                     ptrdiff_t stride_y, ptrdiff_t stride_z)
{
    const ptrdiff_t bytes = (ptrdiff_t)precision_bytes(keeper->backend->precision);
    const ptrdiff_t row = size[0] * bytes, plane = row * size[1];
    const int most = plane > 0 ? (int)MAX(1, PIECE_BYTES / 8 / plane) : 0;
    for (int k = 0; k < size[2] && most > 0 && keeper_is_sound(keeper); k += most) {
        const int planes = MIN(most, size[2] - k);
        const ptrdiff_t span = ((planes - 1) * stride_z + (size[1] - 1) * stride_y) * bytes + row;
        char *padded = keeper_buffer(keeper, (size_t)(span + planes * plane));
        if (!padded)
            return;
        char *packed = padded + span, *device = corner + k * stride_z * bytes;
        backend_download(keeper->backend, padded, device, (size_t)span);
        if (!keeper->saving)
            keep_piece(keeper, name, k / most, packed, (size_t)(planes * plane));
        for (ptrdiff_t n = 0; n < (ptrdiff_t)planes * size[1]; n++) {
            char *place[2] = {padded + (n / size[1] * stride_z + n % size[1] * stride_y) * bytes,
                              packed + n * row};
            memcpy(place[keeper->saving], place[!keeper->saving], (size_t)row);
        }
        if (keeper->saving)
            keep_piece(keeper, name, k / most, packed, (size_t)(planes * plane));
        else
            backend_upload(keeper->backend, device, padded, (size_t)span);
    }
}

void keep_sweep(Keeper *keeper, const Lattice *lattice)
{
    const Layout *layout = &lattice->layout;
    const ptrdiff_t bytes = (ptrdiff_t)precision_bytes(keeper->backend->precision);
    keep_scope(keeper, "fields");
    for (int c = 0; c < COMPONENTS; c++)
        keep_box(keeper, component_name(c), (char *)lattice->fields + c * layout->stride_c * bytes,
                 layout->size, layout->stride_y, layout->stride_z);
    for (int n = 0; n < 3 * 2 * 2 * 2; n++) {
        const int a = n / 8, side = n / 4 % 2, field = n / 2 % 2, which = n % 2;
        const Axis *axis = &lattice->geometry.grid.axis[a];
        if (axis->face[side] != FACE_PML)
            continue;
        const Layer layer = keeper->backend->ops->layer(keeper->backend, a, field);
        int first[3] = {0, 0, 0}, size[3] = {layout->size[0], layout->size[1], layout->size[2]};
        keep_scope(keeper, "pml_%c%d", 'x' + a, side);
        /* Where a row is short, the cells of both faces may be stored with the first. */
        const int from = side ? axis->pml[1] : 0, end = side ? axis->size : axis->pml[0];
        for (first[a] = from; first[a] < end; first[a] += size[a]) {
            char name[NAME_BYTES];
            size[a] = a == 0 ? 1 : end - from;
            snprintf(name, sizeof name, "%s_%d", component_name(3 * field + (a + 1 + which) % 3),
                     first[a] - from);
            keep_box(keeper, name,
                     (char *)layer.psi + LAYER_OFFSET(layer, first[a] >= layer.high, which,
                                                      first[0], first[1], first[2]) *
                                             bytes,
                     size, layer.stride_y, layer.stride_z);
        }
    }
}
