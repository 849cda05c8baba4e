/* HDF5 in the one layout that h5py, xarray, Octave and ParaView all read: datasets at the root, a
 * scale on every axis, strings of fixed length, and no compound types. */
#include "fdtd/output.h"

#include <errno.h>
#include <hdf5.h>
#include <hdf5_hl.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 5 };
#define MOST_VOXELS 2e9

/* Sometimes only a close reports a full disk, so every result goes through here. */
static hid_t checked(Archive *archive, hid_t result)
{
    if (result < 0 && archive->cause == 0)
        archive->cause = errno ? errno : -1;
    return result;
}

/* The library crashes at exit after a failed close, and some clusters cannot lock. */
static hid_t access_properties(void)
{
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 10, 7)
    H5Pset_file_locking(access, false, true);
#endif
    return access;
}

Status archive_begin(Archive *archive, const char *folder, const char *name, Error *error)
{
    TRY(draft_begin(&archive->draft, folder, name, ".h5", error));
    const hid_t access = access_properties();
    archive->cause = errno = 0;
    archive->file =
        checked(archive, H5Fcreate(archive->draft.part_path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    H5Pclose(access);
    errno = 0;
    return STATUS_OK;
}

Status archive_commit(Archive *archive, Error *error)
{
    checked(archive, H5Fclose(archive->file));
    const char *cause = archive->cause > 0 ? strerror(archive->cause) : "HDF5 failed";
    return draft_end(&archive->draft, archive->cause ? cause : NULL, error);
}

/* Takes over both spaces. */
static hid_t write_dataset(Archive *archive, const char *name, hid_t type, hid_t space,
                           hid_t memory_space, const void *values, const char *units)
{
    const hid_t set = checked(archive, H5Dcreate2(archive->file, name, type, space, H5P_DEFAULT,
                                                  H5P_DEFAULT, H5P_DEFAULT));
    if (archive->cause == 0)
        checked(archive, H5Dwrite(set, type, memory_space, H5S_ALL, H5P_DEFAULT, values));
    if (units)
        checked(archive, H5LTset_attribute_string(archive->file, name, "units", units));
    H5Sclose(space);
    if (memory_space != H5S_ALL)
        H5Sclose(memory_space);
    return set;
}

static void write_scalar(Archive *archive, const char *name, hid_t type, const void *value,
                         const char *units)
{
    checked(archive, H5Dclose(write_dataset(archive, name, type, H5Screate(H5S_SCALAR), H5S_ALL,
                                            value, units)));
}

void archive_integer(Archive *archive, const char *name, int64_t value)
{
    write_scalar(archive, name, H5T_NATIVE_INT64, &value, NULL);
}

void archive_number(Archive *archive, const char *name, double value, const char *units)
{
    write_scalar(archive, name, H5T_NATIVE_DOUBLE, &value, units);
}

void archive_text(Archive *archive, const char *name, const char *text)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(text) + 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    write_scalar(archive, name, type, text, NULL);
    H5Tclose(type);
}

void archive_axis(Archive *archive, const char *name, const double *values, int64_t count,
                  const char *units)
{
    const hsize_t size = (hsize_t)count;
    const hid_t set = write_dataset(archive, name, H5T_NATIVE_DOUBLE,
                                    H5Screate_simple(1, &size, NULL), H5S_ALL, values, units);
    checked(archive, H5DSset_scale(set, name));
    checked(archive, H5Dclose(set));
}

/* Writes every `step`th value. */
static void write_array(Archive *archive, const char *name, hid_t type, const void *values,
                        hsize_t step, const char *axes, const char *units)
{
    hid_t scales[MOST_AXES];
    hsize_t size[MOST_AXES] = {0}, count = 1;
    int rank = 0;
    for (; *axes && rank < MOST_AXES; rank++) {
        char axis[NAME_BYTES] = "";
        const size_t length = strcspn(axes, " ");
        memcpy(axis, axes, length);
        axes += length + (axes[length] == ' ');
        scales[rank] = checked(archive, H5Dopen2(archive->file, axis, H5P_DEFAULT));
        checked(archive, H5LTget_dataset_info(archive->file, axis, &size[rank], NULL, NULL));
        count *= size[rank];
    }
    hid_t memory_space = H5S_ALL;
    if (step > 1 && count > 0) {
        const hsize_t span = (count - 1) * step + 1, start = 0;
        memory_space = H5Screate_simple(1, &span, NULL);
        H5Sselect_hyperslab(memory_space, H5S_SELECT_SET, &start, &step, &count, NULL);
    }
    const hid_t set = write_dataset(archive, name, type, H5Screate_simple(rank, size, NULL),
                                    memory_space, values, units);
    for (int n = 0; n < rank; n++) {
        if (archive->cause == 0)
            checked(archive, H5DSattach_scale(set, scales[n], (unsigned)n));
        checked(archive, H5Dclose(scales[n]));
    }
    checked(archive, H5Dclose(set));
}

void archive_array(Archive *archive, const char *name, Element element, const void *values,
                   const char *axes, const char *units)
{
    const hid_t types[] = {H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_UINT8};
    write_array(archive, name, types[element], values, 1, axes, units);
}

void archive_complex(Archive *archive, const char *name, const double *pairs, const char *axes,
                     const char *units)
{
    for (int part = 0; part < 2; part++) {
        char full[NAME_BYTES];
        snprintf(full, sizeof full, "%s_%s", name, part ? "im" : "re");
        write_array(archive, full, H5T_NATIVE_DOUBLE, pairs + part, 2, axes, units);
    }
}

static hid_t open_to_read(const char *path)
{
    const hid_t access = access_properties(), file = H5Fopen(path, H5F_ACC_RDONLY, access);
    H5Pclose(access);
    return file;
}

int64_t archive_read_integer(const char *path, const char *name)
{
    const hid_t file = open_to_read(path);
    int64_t value = 0;
    int rank = -1;
    if (H5LTget_dataset_ndims(file, name, &rank) < 0 || rank != 0 ||
        H5LTread_dataset(file, name, H5T_NATIVE_INT64, &value) < 0)
        value = 0;
    H5Fclose(file);
    return value;
}

bool archive_has(const char *path, const char *name)
{
    const hid_t file = open_to_read(path);
    const bool has = H5Lexists(file, name, H5P_DEFAULT) > 0;
    H5Fclose(file);
    return has;
}

static Status read_volume(hid_t file, const char *name, float **values, int size[3], Error *error)
{
    char names[512] = "", one[128] = "";
    hsize_t count = 0, shape[3] = {1, 1, 1};
    for (; H5Lget_name_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, count, one, sizeof one,
                              H5P_DEFAULT) > 0 &&
           count < 20;
         count++)
        snprintf(names + strlen(names), sizeof names - strlen(names), " %.20s", one);
    name = name ? name : count == 1 ? one : "";
    int rank = 0;
    if (!name[0] || H5LTget_dataset_ndims(file, name, &rank) < 0)
        return error_failed(error, "there is no %sdataset \"%.80s\"; name one of:%s",
                            name[0] ? "" : "one ", name, names);
    if (rank < 1 || rank > 3 || H5LTget_dataset_info(file, name, shape + 3 - rank, NULL, NULL) < 0)
        return error_failed(error, "\"%.80s\" has %d axes; save it as [z][y][x]", name, rank);
    const double voxels = (double)shape[0] * (double)shape[1] * (double)shape[2];
    if (voxels < 1 || voxels > MOST_VOXELS)
        return error_failed(error,
                            "\"%.80s\" has %g values; it must have from 1 to the limit of %g", name,
                            voxels, MOST_VOXELS);
    *values = calloc((size_t)voxels, sizeof **values);
    if (!*values)
        return error_memory(error);
    for (int a = 0; a < 3; a++)
        size[a] = (int)shape[2 - a];
    if (H5LTread_dataset_float(file, name, *values) < 0)
        return error_failed(error,
                            "cannot read \"%.80s\" as real numbers; save it as integers or floats, "
                            "with gzip or no compression",
                            name);
    return STATUS_OK;
}

Status archive_read_volume(const char *path, const char *name, float **values, int size[3],
                           Error *error)
{
    errno = 0;
    const hid_t file = open_to_read(path);
    if (file < 0)
        return error_failed(error,
                            "cannot open %.500s: %s; name an HDF5 file (from MATLAB, save -v7.3)",
                            path, errno ? strerror(errno) : "it is not HDF5");
    const Status status = read_volume(file, name, values, size, error);
    H5Fclose(file);
    return status;
}
