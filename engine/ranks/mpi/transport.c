#include "transport.h"

#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

/* A copy of the world, so that the messages of a host program that uses MPI stay apart from ours. */
static MPI_Comm world;
static bool has_world;
static MPI_Request gathering;

/* MPI_Init waits for every rank, and cannot be interrupted. So it gets a thread, which must also end MPI. */
static pthread_t keeper;
static sem_t has_started, must_end;

static void *keep_mpi(void *unused)
{
    int threading = MPI_THREAD_SINGLE, is_over = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threading);
    sem_post(&has_started);
    while (sem_wait(&must_end) != 0)
        continue;
    MPI_Finalized(&is_over);
    if (!is_over)
        MPI_Finalize();
    return unused;
}

static void end_mpi(void)
{
    sem_post(&must_end);
    pthread_join(keeper, NULL);
}

static bool start_mpi(int seconds)
{
    static bool is_starting;
    int is_running = 0;
    if (!is_starting) {
        MPI_Initialized(&is_running);
        if (is_running)
            return true;
        sem_init(&has_started, 0, 0);
        sem_init(&must_end, 0, 0);
        if (!(is_starting = pthread_create(&keeper, NULL, keep_mpi, NULL) == 0))
            return false;
    }
    struct timespec deadline = {time(NULL) + seconds};
    while (sem_timedwait(&has_started, &deadline) != 0)
        if (errno != EINTR)
            return false;
    atexit(end_mpi);
    return true;
}

static Opening open_world(Seat *seat, int seconds)
{
    if (!has_world && !start_mpi(seconds))
        return OPENING_TIMED_OUT;
    if (!has_world)
        MPI_Comm_dup(MPI_COMM_WORLD, &world);
    has_world = true;
    MPI_Comm_rank(world, &seat->rank);
    MPI_Comm_size(world, &seat->size);
    MPI_Comm host;
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, seat->rank, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &seat->host_rank);
    MPI_Comm_size(host, &seat->host_size);
    MPI_Comm_free(&host);
    int threading = MPI_THREAD_SINGLE;
    MPI_Query_thread(&threading);
    return threading >= MPI_THREAD_SERIALIZED ? OPENING_DONE : OPENING_LACKS_THREADS;
}

static void send(int rank, const void *message, int bytes)
{
    MPI_Send(message, bytes, MPI_BYTE, rank, 0, world);
}

static int probe(int rank, int *bytes)
{
    int has_come = 0;
    MPI_Status status;
    MPI_Iprobe(rank == ANY_RANK ? MPI_ANY_SOURCE : rank, 0, world, &has_come, &status);
    if (!has_come)
        return -1;
    MPI_Get_count(&status, MPI_BYTE, bytes);
    return status.MPI_SOURCE;
}

static void receive(int rank, void *message, int bytes)
{
    MPI_Recv(message, bytes, MPI_BYTE, rank, 0, world, MPI_STATUS_IGNORE);
}

static void start_gather(const void *mine, int bytes, void *all)
{
    MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, world, &gathering);
}

static bool has_gathered(void)
{
    int is_over = 0;
    MPI_Test(&gathering, &is_over, MPI_STATUS_IGNORE);
    return is_over;
}

__attribute__((visibility("default")))
const Transport cldag_transport_3 = {open_world, send, probe, receive, start_gather, has_gathered};
