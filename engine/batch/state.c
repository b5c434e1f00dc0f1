#include "batch/state.h"

void batch_stop(Batch *batch, GError *error)
{
    g_atomic_int_set(&batch->stopped, true);
    g_atomic_int_set(&batch->reads_no_more, true);
    team_stop(batch->team);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    if (!batch->error)
        batch->error = g_steal_pointer(&error);
    g_clear_error(&error);
}

void batch_end_at(Batch *batch, int64_t index)
{
    turns_end_at(&batch->turns, index);
    g_atomic_int_set(&batch->reads_no_more, true);
    team_stop(batch->team);
}

void batch_tell(Batch *batch, cldag_batch_event event, int64_t index, const char *text)
{
    g_autofree char *name = items_name(batch->items, index);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    if (batch->options->on_item)
        batch->options->on_item(event, name, text, batch->options->data);
}
