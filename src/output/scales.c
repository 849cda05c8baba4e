/* The attributes that tie datasets to their axes, as HDF5's Dimension Scale Specification has them.
 * H5DSattach_scale reads and rewrites an axis's whole list for each dataset, which is quadratic,
 * and a sweep's axes have tens of thousands. Here each list is written once. */
#include "output/scales.h"

#include <hdf5_hl.h>
#include <stdlib.h>

struct ScaleUse {
    hobj_ref_t dataset, scale;
    int dimension;
};

/* Closes the type. */
static bool write_list(hid_t set, const char *name, hid_t type, hsize_t count, const void *items)
{
    const hid_t space = H5Screate_simple(1, &count, NULL), stored = H5Tcopy(type);
    if (H5Tget_class(stored) == H5T_COMPOUND)
        H5Tpack(stored);
    const hid_t list = H5Acreate2(set, name, stored, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool written = H5Awrite(list, type, items) >= 0;
    const bool closed = H5Aclose(list) >= 0;
    H5Sclose(space);
    H5Tclose(stored);
    H5Tclose(type);
    return written && closed;
}

bool scales_attach(Archive *archive, hid_t set, const Array *array)
{
    if (array->rank == 0)
        return true;
    if (archive->use_count + array->rank > archive->use_room) {
        archive->use_room = 2 * archive->use_room + 8L * FDTD_MOST_AXES;
        ScaleUse *more = realloc(archive->uses, (size_t)archive->use_room * sizeof *more);
        if (!more)
            return false;
        archive->uses = more;
    }
    hvl_t scales[FDTD_MOST_AXES];
    for (int a = 0; a < array->rank; a++) {
        ScaleUse *use = &archive->uses[archive->use_count++];
        use->dimension = a;
        if (H5Rcreate(&use->dataset, archive->file, array->name, H5R_OBJECT, -1) < 0 ||
            H5Rcreate(&use->scale, archive->file, array->axes[a], H5R_OBJECT, -1) < 0)
            return false;
        scales[a] = (hvl_t){1, &use->scale};
    }
    return write_list(set, DIMENSION_LIST, H5Tvlen_create(H5T_STD_REF_OBJ), (hsize_t)array->rank,
                      scales);
}

static int compare_uses(const void *left, const void *right)
{
    const ScaleUse *a = left, *b = right;
    if (a->scale != b->scale)
        return a->scale < b->scale ? -1 : 1;
    return a->dataset != b->dataset ? (a->dataset < b->dataset ? -1 : 1)
                                    : a->dimension - b->dimension;
}

bool scales_finish(Archive *archive)
{
    ScaleUse *uses = archive->uses;
    bool good = true;
    if (uses)
        qsort(uses, (size_t)archive->use_count, sizeof *uses, compare_uses);
    for (int64_t first = 0, end = 0; uses && first < archive->use_count && good; first = end) {
        while (end < archive->use_count && uses[end].scale == uses[first].scale)
            end++;
        const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof *uses);
        H5Tinsert(type, "dataset", offsetof(ScaleUse, dataset), H5T_STD_REF_OBJ);
        H5Tinsert(type, "dimension", offsetof(ScaleUse, dimension), H5T_NATIVE_INT);
        const hid_t scale =
            H5Rdereference2(archive->file, H5P_DEFAULT, H5R_OBJECT, &uses[first].scale);
        good = write_list(scale, REFERENCE_LIST, type, (hsize_t)(end - first), &uses[first]);
        good = H5Dclose(scale) >= 0 && good;
    }
    return good;
}
