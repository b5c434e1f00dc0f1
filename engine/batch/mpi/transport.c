#include "transport.h"

#include <mpi.h>

static bool start(Seat *seat)
{
    int threading = MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &seat->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &seat->size);
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, seat->rank, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &seat->host_rank);
    MPI_Comm_size(host, &seat->host_size);
    MPI_Comm_free(&host);
    return threading >= MPI_THREAD_SERIALIZED;
}

static void send(int rank, const void *message, int bytes)
{
    MPI_Send(message, bytes, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
}

static int receive(void *message, int bytes)
{
    int has_come = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_come, &status);
    if (!has_come)
        return -1;
    MPI_Recv(message, bytes, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return status.MPI_SOURCE;
}

static void stop(void)
{
    MPI_Finalize();
}

__attribute__((visibility("default"))) const Transport cldag_transport_1 = {start, send, receive, stop};
