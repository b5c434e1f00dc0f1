#include "batch/committer.h"

#include "batch/digest.h"
#include "batch/unsynced.h"

enum {
    MOST_WAITING_FILES = 128, /* each holds a descriptor */
    CONFIRM_MICROSECONDS = 30 * G_USEC_PER_SEC,
};

#define CHEAP_SECONDS 0.01
#define CHEAP_SHARE 0.05

struct Committer {
    Batch *batch;
    GThread *thread;

    GMutex lock; /* over what follows */
    GCond changed;
    GQueue waiting; /* ItemResult */
    guint waiting_files;
    bool is_busy, is_stopping;
    Unsynced *unsynced;
};

ItemResult *item_result_new(int64_t index, Receipt receipt)
{
    ItemResult *result = g_new(ItemResult, 1);
    *result = (ItemResult){index, receipt, g_string_new(NULL), pending_new()};
    return result;
}

void item_result_free(ItemResult *result)
{
    g_string_free(result->cells, TRUE);
    g_ptr_array_unref(result->files);
    g_free(result);
}

void committer_note(Committer *committer, const char *path, size_t bytes)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    if (committer->batch->journal)
        unsynced_add(committer->unsynced, path, bytes);
}

static void commit(Committer *committer, ItemResult *result, Tally *tally)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Digest) files = digest_new();
    if (pending_commit(result->files, &error)) {
        FOR_EACH (const PendingFile, file, result->files) {
            digest_add_status(files, &file->status);
            if (!file->replaces)
                committer_note(committer, file->path, file->bytes);
        }
    }
    result->receipt.outputs = outputs_stamp_of(committer->batch->outputs, files);
    result->receipt.cells = result->cells->len ? result->cells->str : NULL;
    tally_conclude(tally, result->index, result->receipt, error);
    item_result_free(result);
}

/* Whatever a receipt speaks of was noted before the receipt was appended. */
bool committer_confirm(Committer *committer, GError **error)
{
    Batch *batch = committer->batch;
    int64_t size = batch->journal ? journal_unconfirmed(batch->journal) : 0;
    if (size == 0)
        return true;
    g_mutex_lock(&committer->lock);
    g_autoptr(Unsynced) unsynced = committer->unsynced;
    committer->unsynced = unsynced_new();
    g_mutex_unlock(&committer->lock);
    return stacks_sync(batch->outputs, error) && unsynced_sync(unsynced, error) &&
           journal_confirm(batch->journal, size, error);
}

bool committer_is_cheap_to_confirm(Committer *committer, double seconds)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    return unsynced_seconds(committer->unsynced) <= MAX(CHEAP_SECONDS, CHEAP_SHARE * seconds);
}

/* Takes all that wait, once there are any or it is time. False when the thread must end. */
static bool take_waiting(Committer *committer, int64_t until, GQueue *results)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    committer->is_busy = false;
    g_cond_broadcast(&committer->changed);
    while (!committer->waiting.length && !committer->is_stopping &&
           g_cond_wait_until(&committer->changed, &committer->lock, until))
        continue;
    *results = committer->waiting;
    g_queue_init(&committer->waiting);
    committer->waiting_files = 0;
    committer->is_busy = results->length > 0;
    g_cond_broadcast(&committer->changed);
    return results->length > 0 || !committer->is_stopping;
}

static void *serve(void *data)
{
    Committer *committer = data;
    Tally tally = tally_new(committer->batch);
    int64_t next_confirm = g_get_monotonic_time() + CONFIRM_MICROSECONDS;
    for (GQueue results; take_waiting(committer, next_confirm, &results);) {
        for (ItemResult *result; (result = g_queue_pop_head(&results)); tally_publish(&tally))
            commit(committer, result, &tally);
        if (g_get_monotonic_time() < next_confirm)
            continue;
        GError *error = NULL;
        if (!committer_confirm(committer, &error))
            batch_stop(committer->batch, error);
        next_confirm = g_get_monotonic_time() + CONFIRM_MICROSECONDS;
    }
    tally_clear(&tally);
    return NULL;
}

Committer *committer_new(Batch *batch)
{
    Committer *committer = g_new(Committer, 1);
    *committer = (Committer){batch, .waiting = G_QUEUE_INIT, .unsynced = unsynced_new()};
    g_mutex_init(&committer->lock);
    g_cond_init(&committer->changed);
    committer->thread = g_thread_new("committer", serve, committer);
    return committer;
}

void committer_take(Committer *committer, ItemResult *result, Tally *tally)
{
    if (!pending_replaces(result->files)) {
        commit(committer, result, tally);
        return;
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    while (committer->waiting_files >= MOST_WAITING_FILES)
        g_cond_wait(&committer->changed, &committer->lock);
    committer->waiting_files += result->files->len;
    g_queue_push_tail(&committer->waiting, result);
    g_cond_broadcast(&committer->changed);
}

void committer_drain(Committer *committer)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    while (committer->waiting.length > 0 || committer->is_busy)
        g_cond_wait(&committer->changed, &committer->lock);
}

void committer_stop(Committer *committer)
{
    g_mutex_lock(&committer->lock);
    committer->is_stopping = true;
    g_cond_broadcast(&committer->changed);
    g_mutex_unlock(&committer->lock);
    g_clear_pointer(&committer->thread, g_thread_join);
}

void committer_free(Committer *committer)
{
    committer_stop(committer);
    unsynced_free(committer->unsynced);
    g_cond_clear(&committer->changed);
    g_mutex_clear(&committer->lock);
    g_free(committer);
}
