#include "io/parallel.h"

#include "base/machine.h"

#include <stdatomic.h>

enum { BYTES_PER_THREAD = 512 << 10, MOST_HELPERS = 63 };

typedef struct {
    PieceFunction function;
    void *data;
    _Atomic int64_t next;
    _Atomic int64_t end; /* the first piece that failed, or else their count */
    GMutex lock;
    GError *error;
} Work;

static atomic_int busy_helpers;

static void *work_on(void *data)
{
    Work *work = data;
    for (int64_t piece; (piece = work->next++) < work->end;) {
        g_autoptr(GError) error = NULL;
        if (work->function(work->data, piece, &error))
            continue;
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&work->lock);
        if (piece < work->end) {
            work->end = piece;
            g_clear_error(&work->error);
            work->error = g_steal_pointer(&error);
        }
    }
    return NULL;
}

/* Finding out takes longer than a small read. */
static int usable_cores(void)
{
    static atomic_int cores;
    if (cores == 0)
        cores = machine_cores(1);
    return cores;
}

bool parallel_for(int64_t count, size_t bytes, PieceFunction function, void *data, GError **error)
{
    if (count == 1)
        return function(data, 0, error);
    Work work = {function, data, 0, count};
    g_mutex_init(&work.lock);
    int64_t wanted = MIN(MIN(count, (int64_t)(bytes / BYTES_PER_THREAD)) - 1, MOST_HELPERS);
    int spare_cores = wanted > 0 ? usable_cores() - 1 : 0, started = 0;
    GThread *helpers[MOST_HELPERS];
    for (; started < wanted; started++) {
        if (busy_helpers++ >= spare_cores ||
            !(helpers[started] = g_thread_try_new("cldag-io", work_on, &work, NULL))) {
            busy_helpers--;
            break;
        }
    }
    work_on(&work);
    for (int i = 0; i < started; i++)
        g_thread_join(helpers[i]);
    busy_helpers -= started;
    g_mutex_clear(&work.lock);
    if (work.error)
        fail(error, work.error->code, "%s", work.error->message);
    g_clear_error(&work.error);
    return work.end == count;
}
