#include "batch/committer.h"

#include "batch/digest.h"

#include <unistd.h>

enum {
    /* While one syncs a group of files, the others rename those of earlier groups. That frees the old files,
     * which may wait for the disk too. */
    THREADS = 6,
    MOST_HELD_FILES = 2048,
    SLICE_BYTES_A_SYNC = 16 << 20,
    CONFIRM_MICROSECONDS = 30 * G_USEC_PER_SEC,
};

#define CHEAP_SECONDS 0.01
#define CHEAP_SHARE 0.05

struct Committer {
    Batch *batch;
    GThread *threads[THREADS];
    bool replaces_stack;

    GMutex lock; /* over what follows */
    GCond changed;
    GQueue waiting;                    /* ItemResult */
    guint held_files, most_held_files; /* waiting, or with a thread */
    int busy;                          /* threads that hold items */
    bool is_syncing, is_stopping;
    int64_t next_confirm;
    size_t slice_bytes; /* since they last brought a sync forward */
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
    g_clear_pointer(&result->reserved, g_ptr_array_unref);
    g_free(result);
}

void committer_note_file(Committer *committer, const PendingFile *file)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    if (!file->replaces)
        unsynced_add(committer->unsynced, file->path, -1, &file->status, file->bytes);
}

void committer_note_slices(Committer *committer, size_t bytes)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    unsynced_add(committer->unsynced, NULL, -1, NULL, bytes);
    /* A stack that replaces a file must be synced in the end, and little should be left for then. */
    if (committer->replaces_stack && (committer->slice_bytes += bytes) >= SLICE_BYTES_A_SYNC) {
        committer->slice_bytes = 0;
        committer->next_confirm = 0;
        g_cond_broadcast(&committer->changed);
    }
}

/* Fails the item if there is a cause already. */
static void commit(Committer *committer, ItemResult *result, const GError *cause, Tally *tally)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Digest) files = digest_new();
    if (!cause && pending_commit(result->files, &error)) {
        FOR_EACH (const PendingFile, file, result->files) {
            digest_add_status(files, &file->status);
            committer_note_file(committer, file);
        }
    }
    result->receipt.outputs = outputs_stamp_of(committer->batch->outputs, files);
    result->receipt.cells = result->cells->len ? result->cells->str : NULL;
    tally_conclude(tally, result->index, result->receipt, cause ? cause : error);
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

/* Waits until there is something to sync and no other thread is syncing, and takes all the items that wait.
 * False when the thread must end. */
static bool begin_sync(Committer *committer, GQueue *results, bool *confirms)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    for (;;) {
        if (committer->is_stopping && committer->waiting.length == 0)
            return false;
        *confirms = !committer->is_stopping && g_get_monotonic_time() >= committer->next_confirm;
        if (!committer->is_syncing && (committer->waiting.length > 0 || *confirms))
            break;
        if (committer->is_syncing)
            g_cond_wait(&committer->changed, &committer->lock);
        else
            g_cond_wait_until(&committer->changed, &committer->lock, committer->next_confirm);
    }
    *results = committer->waiting;
    g_queue_init(&committer->waiting);
    committer->busy += results->length > 0;
    committer->is_syncing = true;
    g_cond_broadcast(&committer->changed);
    return true;
}

static void end_sync(Committer *committer, bool confirmed)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    committer->is_syncing = false;
    if (confirmed)
        committer->next_confirm = g_get_monotonic_time() + CONFIRM_MICROSECONDS;
    g_cond_broadcast(&committer->changed);
}

static void commit_group(Committer *committer, GQueue *results, const GError *cause, Tally *tally)
{
    guint files = 0;
    for (ItemResult *result; (result = g_queue_pop_head(results)); tally_publish(tally)) {
        files += result->files->len;
        commit(committer, result, cause, tally);
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    committer->held_files -= files;
    committer->busy--;
    g_cond_broadcast(&committer->changed);
}

static void *serve(void *data)
{
    Committer *committer = data;
    Tally tally = tally_new(committer->batch);
    GQueue results;
    for (bool confirms = false; begin_sync(committer, &results, &confirms);) {
        g_autoptr(Unsynced) unsynced = unsynced_new();
        for (const GList *link = results.head; link; link = link->next)
            pending_list_unsynced(((ItemResult *)link->data)->files, unsynced);
        g_autoptr(GError) cause = NULL;
        unsynced_sync(unsynced, &cause);
        GError *error = NULL;
        if (confirms && !committer_confirm(committer, &error))
            batch_stop(committer->batch, error);
        end_sync(committer, confirms);
        if (results.length > 0)
            commit_group(committer, &results, cause, &tally);
    }
    tally_clear(&tally);
    return NULL;
}

Committer *committer_new(Batch *batch)
{
    Committer *committer = g_new(Committer, 1);
    *committer = (Committer){batch, .replaces_stack = stacks_replace_files(batch->outputs),
                             .waiting = G_QUEUE_INIT, .unsynced = unsynced_new(),
                             .next_confirm = g_get_monotonic_time() + CONFIRM_MICROSECONDS};
    /* Each file holds a descriptor or two. */
    committer->most_held_files = (guint)CLAMP(sysconf(_SC_OPEN_MAX) / 4, 1, MOST_HELD_FILES);
    g_mutex_init(&committer->lock);
    g_cond_init(&committer->changed);
    for (int i = 0; i < THREADS; i++)
        committer->threads[i] = g_thread_new("committer", serve, committer);
    return committer;
}

void committer_take(Committer *committer, ItemResult *result, Tally *tally)
{
    if (!pending_replaces(result->files)) {
        commit(committer, result, NULL, tally);
        return;
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    while (committer->held_files >= committer->most_held_files)
        g_cond_wait(&committer->changed, &committer->lock);
    committer->held_files += result->files->len;
    g_queue_push_tail(&committer->waiting, result);
    g_cond_broadcast(&committer->changed);
}

void committer_drain(Committer *committer)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&committer->lock);
    while (committer->waiting.length > 0 || committer->busy > 0)
        g_cond_wait(&committer->changed, &committer->lock);
}

void committer_stop(Committer *committer)
{
    g_mutex_lock(&committer->lock);
    committer->is_stopping = true;
    g_cond_broadcast(&committer->changed);
    g_mutex_unlock(&committer->lock);
    for (int i = 0; i < THREADS; i++)
        g_clear_pointer(&committer->threads[i], g_thread_join);
}

void committer_free(Committer *committer)
{
    committer_stop(committer);
    unsynced_free(committer->unsynced);
    g_cond_clear(&committer->changed);
    g_mutex_clear(&committer->lock);
    g_free(committer);
}
