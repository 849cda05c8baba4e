/* HDF5 in the one layout that h5py, xarray, Octave and ParaView all read: datasets at the root, a
 * scale on every axis, strings of fixed length, and no compound types. */
#include "output/scales.h"

#include <errno.h>
#include <hdf5.h>
#include <hdf5_hl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* HDF5 is not always built for threads. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

/* Sometimes only a close reports a full disk, so every result goes through here. */
static hid_t checked(Archive *archive, hid_t result)
{
    if (result < 0 && archive->cause == 0)
        archive->cause = errno ? errno : -1;
    return result;
}

/* Takes the lock, and returns the properties with which to open a file. The library crashes at exit
 * after a failed close, and some clusters cannot lock files. */
static hid_t enter_library(void)
{
    pthread_mutex_lock(&library_lock);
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
    const hid_t access = enter_library();
    /* In the format of 1.6, an axis's list of datasets is limited to 64 KiB. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    *archive = (Archive){.draft = archive->draft};
    errno = 0;
    archive->file =
        checked(archive, H5Fcreate(archive->draft.part_path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    H5Pclose(access);
    errno = 0;
    return STATUS_OK;
}

Status archive_end(Archive *archive, Status status, Error *error)
{
    Error unreported;
    if (archive->cause == 0 && !scales_finish(archive))
        checked(archive, -1);
    free(archive->uses);
    checked(archive, H5Fclose(archive->file));
    pthread_mutex_unlock(&library_lock);
    const char *cause = archive->cause > 0 ? strerror(archive->cause) : "HDF5 failed";
    if (status == STATUS_OK)
        return draft_end(&archive->draft, archive->cause ? cause : NULL, error);
    draft_end(&archive->draft, cause, &unreported);
    return status;
}

/* The caller closes the dataset. */
static hid_t write_dataset(Archive *archive, const Array *array, hsize_t stride)
{
    const hid_t types[] = {[FDTD_FLOAT] = H5T_NATIVE_FLOAT,
                           [FDTD_DOUBLE] = H5T_NATIVE_DOUBLE,
                           [FDTD_UINT8] = H5T_NATIVE_UINT8,
                           [FDTD_INT64] = H5T_NATIVE_INT64,
                           [FDTD_TEXT] = H5T_C_S1};
    const hsize_t count = (hsize_t)array->count;
    hsize_t shape[FDTD_MOST_AXES] = {0};
    for (int a = 0; a < array->rank; a++)
        shape[a] = (hsize_t)array->shape[a];
    const hid_t type = H5Tcopy(types[array->element]),
                space = H5Screate_simple(array->rank, shape, NULL);
    if (array->element == FDTD_TEXT)
        H5Tset_size(type, count);
    hid_t memory_space = H5S_ALL;
    if (stride > 1 && count > 0) {
        const hsize_t span = (count - 1) * stride + 1, start = 0;
        memory_space = H5Screate_simple(1, &span, NULL);
        H5Sselect_hyperslab(memory_space, H5S_SELECT_SET, &start, &stride, &count, NULL);
    }
    const hid_t set = checked(archive, H5Dcreate2(archive->file, array->name, type, space,
                                                  H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    if (archive->cause == 0)
        checked(archive, H5Dwrite(set, type, memory_space, H5S_ALL, H5P_DEFAULT, array->values));
    if (array->units[0])
        checked(archive,
                H5LTset_attribute_string(archive->file, array->name, "units", array->units));
    H5Tclose(type);
    H5Sclose(space);
    if (memory_space != H5S_ALL)
        H5Sclose(memory_space);
    return set;
}

void archive_array(Archive *archive, const Array *array, int stride)
{
    const hid_t set = write_dataset(archive, array, (hsize_t)stride);
    if (array_is_axis(array))
        checked(archive, H5DSset_scale(set, array->name));
    else if (archive->cause == 0 && !scales_attach(archive, set, array))
        checked(archive, -1);
    checked(archive, H5Dclose(set));
}

void archive_integer(Archive *archive, const char *name, int64_t value)
{
    archive_array(archive, &(Array){name, "", FDTD_INT64, .count = 1, .values = &value}, 1);
}

uint64_t archive_bytes(Archive *archive, const char *name, const void *bytes, size_t count)
{
    const Array row = {name,           "", FDTD_UINT8, 1, {(int64_t)count}, .count = (int64_t)count,
                       .values = bytes};
    checked(archive, H5Dclose(write_dataset(archive, &row, 1)));
    return hash_bytes(hash_text(count, name), bytes, count);
}

bool archive_open(Archive *archive, const char *path)
{
    const hid_t access = enter_library();
    *archive = (Archive){.file = H5Fopen(path, H5F_ACC_RDONLY, access)};
    H5Pclose(access);
    if (archive->file < 0)
        pthread_mutex_unlock(&library_lock);
    return archive->file >= 0;
}

void archive_close(Archive *archive)
{
    H5Fclose(archive->file);
    pthread_mutex_unlock(&library_lock);
}
