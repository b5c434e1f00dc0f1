#include "tiling/reserve.h"

#include "tiling/store.h"

#include <fcntl.h>

/* A write waits for the piece in hand. */
enum { PIECE = 8 << 20 };

struct Reservation {
    GArray *drafts; /* DenseFile */
    GThread *thread;
    atomic_bool stopped;
};

static bool may_need_scratch(const Run *run)
{
    int64_t room = run->room;
    FOR_EACH (const Pass, pass, run->passes->list) {
        if (pass->kind != PASS_TILES)
            return true;
        FOR_EACH (const Buffer, buffer, pass->reads)
            room -= buffer->role == BUFFER_TEMPORARY ? (int64_t)buffer_bytes(buffer) : 0;
    }
    return room < 0;
}

static void *allocate(void *data)
{
    Reservation *reservation = data;
    for (guint i = 0; i < reservation->drafts->len; i++) {
        const DenseFile *draft = &g_array_index(reservation->drafts, DenseFile, i);
        int64_t bytes = shape_count(&draft->shape) * (int64_t)draft->element_size;
        for (int64_t done = 0; done < bytes; done += PIECE)
            if (atomic_load(&reservation->stopped) ||
                fallocate(draft->file.fd, FALLOC_FL_KEEP_SIZE, draft->start + done,
                          MIN(bytes - done, PIECE)) != 0)
                return NULL;
    }
    return NULL;
}

Reservation *reservation_start(const Run *run, GHashTable *stores)
{
    if (run->passes->list->len < 2 || run->limits->single_threaded || run->options->ranks->seat.size > 1 ||
        may_need_scratch(run))
        return NULL;
    Reservation *reservation = g_new0(Reservation, 1);
    reservation->drafts = g_array_new(false, false, sizeof(DenseFile));
    FOR_EACH (const Buffer, output, run->limits->graph->outputs) {
        const BufferStore *store = g_hash_table_lookup(stores, output);
        if (store->writer && !store->memory)
            g_array_append_vals(reservation->drafts, (DenseFile[]){array_writer_draft(store->writer)}, 1);
    }
    reservation->thread = g_thread_new("cldag reserver", allocate, reservation);
    return reservation;
}

void reservation_stop(Reservation *reservation)
{
    if (!reservation)
        return;
    atomic_store(&reservation->stopped, true);
    g_thread_join(reservation->thread);
    g_array_unref(reservation->drafts);
    g_free(reservation);
}
