/* The communicator of comm.h over MPI, and its stand-in for a build without MPI. */
#include "parallel/comm.h"

#include <stdlib.h>
#include <unistd.h>

#ifdef FDTD_MPI
#include <mpi.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif
#include <omp.h>
#include <sched.h>
#include <string.h>

enum { ABANDONED_SECONDS = 600, TAG_HALO = 1, TAG_ALARM, MOST_BYTES = 1 << 30, MOST_REQUESTS = 64 };

typedef struct {
    Status status;
    Error error;
} Failure;

struct FdtdComm {
    MPI_Comm ranks;
    int rank, size, local_rank, local_size, cores;
    FdtdAlarm *alarm;
    MPI_Request requests[MOST_REQUESTS];
    int request_count;
};
#endif

/* How many ranks Open MPI, MPICH or Slurm started. Slurm's tasks count as separate runs unless it
 * gives them PMIx. */
static int launched_ranks(void)
{
    const char *names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (int n = 0; n < COUNT_OF(names) - !getenv("PMIX_RANK"); n++) {
        const char *ranks = getenv(names[n]);
        if (ranks)
            return (int)strtol(ranks, NULL, 10);
    }
    return 1;
}

void comm_explain_rivals(const char *folder, Error *error)
{
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    if (launched_ranks() < 2 && tasks && strtol(tasks, NULL, 10) > 1)
        error_write(error, folder, 0,
                    "srun started %.20s tasks without MPI, so each is a run of its own, and "
                    "another has this folder; use srun --mpi=pmix or mpirun, or start one task",
                    tasks);
}

#ifdef FDTD_MPI

/* With places, OpenMP has already bound this thread to the first of them. */
static void find_own_cores(cpu_set_t *own)
{
    CPU_ZERO(own);
    if (omp_get_num_places() == 0)
        sched_getaffinity(0, sizeof *own, own);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int cores[CPU_SETSIZE];
        const int count = omp_get_place_num_procs(place);
        if (count <= CPU_SETSIZE)
            omp_get_place_proc_ids(place, cores);
        for (int n = 0; n < count && count <= CPU_SETSIZE; n++)
            CPU_SET(cores[n], own);
    }
}

/* Each core is divided among the ranks that the launcher's binding and the cpuset let on to it. */
static int share_cores(MPI_Comm local, int ranks)
{
    cpu_set_t own;
    int users[CPU_SETSIZE];
    find_own_cores(&own);
    for (int core = 0; core < CPU_SETSIZE; core++)
        users[core] = CPU_ISSET(core, &own) != 0;
    MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, local);
    double share = CPU_COUNT(&own) > 0 ? 0 : (double)omp_get_num_procs() / ranks;
    for (int core = 0; core < CPU_SETSIZE; core++)
        share += CPU_ISSET(core, &own) ? 1.0 / users[core] : 0;
    return MAX((int)(share + 1e-6), 1);
}

static void count_ranks(Comm *comm)
{
    MPI_Comm local;
    MPI_Comm_rank(comm->ranks, &comm->rank);
    MPI_Comm_size(comm->ranks, &comm->size);
    MPI_Comm_split_type(comm->ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local);
    MPI_Comm_rank(local, &comm->local_rank);
    MPI_Comm_size(local, &comm->local_size);
    comm->cores = share_cores(local, comm->local_size);
    MPI_Comm_free(&local);
}

/* Under another MPI's launcher, each process finds itself alone. */
static Status refuse_launcher(Error *error)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(library, &length);
    MPI_Finalize();
    return error_input(error, NULL, 0,
                       "%d ranks were started, but by a launcher that this build's MPI (%.*s) "
                       "cannot join; use that MPI's own mpirun, or srun with an --mpi that it "
                       "supports, or build fdtd with the launcher's MPI",
                       launched_ranks(), (int)MIN(strcspn(library, ",\n"), 80), library);
}

Status fdtd_comm_open(Comm **comm, FdtdAlarm *alarm, Error *error)
{
    int threading;
    *comm = NULL;
    if (launched_ranks() < 2)
        return STATUS_OK;
    Comm *own = calloc(1, sizeof *own);
    if (!own)
        return error_memory(error);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    *own = (Comm){.ranks = MPI_COMM_WORLD, .alarm = alarm};
    count_ranks(own);
    if (own->size == 1) {
        free(own);
        return refuse_launcher(error);
    }
    *comm = own;
    return STATUS_OK;
}

/* While it waits, the root listens for other ranks' failures. With `idle` a rank sleeps between
 * polls, to leave its core to others. */
static void await_requests(Comm *comm, bool idle)
{
    for (int done = 0, alarmed = 0; !done;) {
        Failure failure;
        MPI_Testall(comm->request_count, comm->requests, &done, MPI_STATUSES_IGNORE);
        if (!done && comm->rank == 0)
            MPI_Iprobe(MPI_ANY_SOURCE, TAG_ALARM, MPI_COMM_WORLD, &alarmed, MPI_STATUS_IGNORE);
        if (alarmed) {
            MPI_Recv(&failure, sizeof failure, MPI_BYTE, MPI_ANY_SOURCE, TAG_ALARM, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
            comm->alarm(failure.status, &failure.error);
        }
        if (!done && idle)
            usleep(10000);
        else if (!done)
            sched_yield();
    }
    comm->request_count = 0;
}

void comm_await(Comm *comm)
{
    if (comm)
        await_requests(comm, false);
}

static MPI_Request *next_request(Comm *comm)
{
    return &comm->requests[comm->request_count++];
}

bool comm_narrow(Comm *comm, int size)
{
    if (!comm || size == comm->size)
        return true;
    const bool taken = comm->rank < size;
    MPI_Comm_split(MPI_COMM_WORLD, taken ? 0 : MPI_UNDEFINED, comm->rank, &comm->ranks);
    if (taken)
        count_ranks(comm);
    return taken;
}

/* Waits for all ranks, those that were left out too. */
static void finalise(Comm *comm)
{
    MPI_Ibarrier(MPI_COMM_WORLD, next_request(comm));
    await_requests(comm, true);
    MPI_Finalize();
    free(comm);
}

/* Returns only if the root has not ended the run after a long wait. */
static void abandon(Status status, const Error *error)
{
    const Failure failure = {status, *error};
    MPI_Send(&failure, sizeof failure, MPI_BYTE, 0, TAG_ALARM, MPI_COMM_WORLD);
    for (const double start = clock_seconds(); clock_seconds() < start + ABANDONED_SECONDS;) {
        int ignored;
        MPI_Iprobe(0, TAG_ALARM, MPI_COMM_WORLD, &ignored, MPI_STATUS_IGNORE);
        usleep(10000);
    }
}

void fdtd_comm_close(Comm *comm, Status status, const Error *error)
{
    if (comm && (status == STATUS_OK || status == STATUS_INTERRUPTED))
        finalise(comm);
    else if (comm && comm->rank > 0)
        abandon(status, error);
}

int comm_rank(const Comm *comm)
{
    return comm ? comm->rank : 0;
}

int comm_size(const Comm *comm)
{
    return comm ? comm->size : 1;
}

int comm_local_rank(const Comm *comm)
{
    return comm ? comm->local_rank : 0;
}

int comm_local_size(const Comm *comm)
{
    return comm ? comm->local_size : 1;
}

int comm_cores(const Comm *comm)
{
    return comm ? comm->cores : omp_get_max_threads();
}

/* Before version 5, Open MPI's query tells only how it was built, and not whether the transport in
 * use can read a GPU's memory. One that cannot would crash. */
bool comm_reads_devices(const Comm *comm)
{
#if (defined(MPIX_CUDA_AWARE_SUPPORT) && OMPI_MAJOR_VERSION >= 5) || defined(MPIX_GPU_SUPPORT_CUDA)
    return comm && MPIX_Query_cuda_support();
#else
    return comm && false;
#endif
}

void comm_broadcast(Comm *comm, void *bytes, size_t count)
{
    for (size_t done = 0; done < count && comm; done += MOST_BYTES) {
        MPI_Ibcast((char *)bytes + done, (int)MIN(count - done, MOST_BYTES), MPI_BYTE, 0,
                   comm->ranks, next_request(comm));
        comm_await(comm);
    }
}

static void reduce(Comm *comm, void *values, size_t count, MPI_Datatype type, size_t size,
                   MPI_Op op, bool to_all)
{
    const size_t most = MOST_BYTES / 32 / size;
    for (size_t done = 0; done < count && comm; done += most) {
        char *part = (char *)values + done * size;
        const int length = (int)MIN(count - done, most);
        if (to_all)
            MPI_Iallreduce(MPI_IN_PLACE, part, length, type, op, comm->ranks, next_request(comm));
        else
            MPI_Ireduce(comm->rank ? part : MPI_IN_PLACE, comm->rank ? NULL : part, length, type,
                        op, 0, comm->ranks, next_request(comm));
        comm_await(comm);
    }
}

void comm_sum(Comm *comm, double *values, int64_t count)
{
    reduce(comm, values, (size_t)count, MPI_DOUBLE, sizeof *values, MPI_SUM, true);
}

void comm_max(Comm *comm, double *values, int64_t count)
{
    reduce(comm, values, (size_t)count, MPI_DOUBLE, sizeof *values, MPI_MAX, true);
}

void comm_merge(Comm *comm, void *bytes, size_t count)
{
    reduce(comm, bytes, count, MPI_BYTE, 1, MPI_BOR, true);
}

void comm_collect(Comm *comm, void *bytes, size_t count)
{
    reduce(comm, bytes, count, MPI_BYTE, 1, MPI_BOR, false);
}

void comm_post(Comm *comm, int peer, bool sending, void *bytes, size_t count)
{
    /* Counted in 32-bit words, of which every message is a whole number, so that up to 8 GB fits
     * MPI's int. */
    const int words = (int)(count / sizeof(uint32_t));
    if (sending)
        MPI_Isend(bytes, words, MPI_UINT32_T, peer, TAG_HALO, comm->ranks, next_request(comm));
    else
        MPI_Irecv(bytes, words, MPI_UINT32_T, peer, TAG_HALO, comm->ranks, next_request(comm));
}

#else

Status fdtd_comm_open(Comm **comm, FdtdAlarm *alarm, Error *error)
{
    (void)alarm;
    *comm = NULL;
    if (launched_ranks() < 2)
        return STATUS_OK;
    return error_input(error, NULL, 0,
                       "this build has no MPI, and %d ranks were started; start one, or build fdtd "
                       "from its source where the cluster's MPI is loaded",
                       launched_ranks());
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* clang-format off */
bool comm_narrow(Comm *comm, int size) { return true; }
void fdtd_comm_close(Comm *comm, Status status, const Error *error) {}
int comm_rank(const Comm *comm) { return 0; }
int comm_size(const Comm *comm) { return 1; }
int comm_local_rank(const Comm *comm) { return 0; }
int comm_local_size(const Comm *comm) { return 1; }
int comm_cores(const Comm *comm) { return 1; }
bool comm_reads_devices(const Comm *comm) { return false; }
void comm_broadcast(Comm *comm, void *bytes, size_t count) {}
void comm_sum(Comm *comm, double *values, int64_t count) {}
void comm_max(Comm *comm, double *values, int64_t count) {}
void comm_merge(Comm *comm, void *bytes, size_t count) {}
void comm_collect(Comm *comm, void *bytes, size_t count) {}
void comm_post(Comm *comm, int peer, bool sending, void *bytes, size_t count) {}
void comm_await(Comm *comm) {}
/* clang-format on */

#endif

int fdtd_comm_rank(const Comm *comm)
{
    return comm_rank(comm);
}
