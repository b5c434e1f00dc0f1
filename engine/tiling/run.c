/* Running passes one after another, and giving each buffer a store for as long as it needs one. */
#include "ir/formula.h"
#include "tiling/edit.h"
#include "tiling/fetch.h"
#include "tiling/lodging.h"
#include "tiling/plans.h"
#include "tiling/reserve.h"
#include "tiling/store.h"

#include <inttypes.h>
#include <string.h>

static bool run_passes(Run *run, const Passes *passes, GHashTable *stores, double share, GError **error);

static BufferStore *store_of(GHashTable *stores, const Buffer *buffer)
{
    return g_hash_table_lookup(stores, buffer);
}

static GHashTable *new_stores(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)store_free);
}

static int64_t rows_of(const Buffer *buffer)
{
    return buffer->shape.rank ? buffer->shape.dims[0] : 1;
}

/* A loop that is taken a few steps at a time. */
typedef struct {
    Run *run;
    const Pass *pass;
    const LoopNode *loop;
    GHashTable *stores; /* of the buffers outside */
    GHashTable *values; /* from each carry's `current` to its BufferStore, once a step has been taken */
    bool ended;         /* by its `until` */
} Stepping;

static BufferStore *value_of(const Stepping *stepping, const Carry *carry)
{
    BufferStore *value = store_of(stepping->values, carry->current);
    return value ? value : store_of(stepping->stores, carry->init.buffer);
}

/* The last steps of a loop whose count is known write straight to where the carries end. */
static bool take_steps(Stepping *stepping, const Passes *passes, bool is_last, double share, GError **error)
{
    Run *run = stepping->run;
    const LoopNode *loop = stepping->loop;
    const Unrolled *unrolled = passes->unrolled;
    g_autoptr(GHashTable) stores = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) values = new_stores();
    g_autoptr(BufferStore) until = unrolled->until ? store_new(run, unrolled->until, NULL) : NULL;
    GHashTableIter each;
    void *buffer, *store;
    for (g_hash_table_iter_init(&each, stepping->stores); g_hash_table_iter_next(&each, &buffer, &store);)
        g_hash_table_insert(stores, buffer, store);
    for (int i = 0; i < loop->carry_count; i++) {
        const Carry *carry = &loop->carries[i];
        BufferStore *next =
            is_last && carry->final.buffer ? store_of(stepping->stores, carry->final.buffer) : NULL;
        if (!next) {
            g_hash_table_insert(values, (void *)carry->current, next = store_new(run, carry->current, NULL));
            if (!store_make_room(next, error))
                return false;
        }
        g_hash_table_insert(stores, (void *)carry->current, value_of(stepping, carry));
        g_hash_table_insert(stores, (void *)unrolled->nexts[i], next);
    }
    if (until && !store_of(stores, until->buffer))
        g_hash_table_insert(stores, (void *)until->buffer, until);
    Span none[MAX_RANK] = {{0}};
    unsigned char ended = 0;
    if ((until && !store_make_room(until, error)) || !run_passes(run, passes, stores, share, error) ||
        (until && !store_read(store_of(stores, until->buffer), none, &ended, error)))
        return false;
    stepping->ended = ended;
    g_hash_table_unref(stepping->values);
    stepping->values = g_steal_pointer(&values);
    return true;
}

/* The steps that the loop takes, unless `until` ends it sooner. */
static bool choose_steps(const Stepping *stepping, Span *steps, GError **error)
{
    const Control *control = &stepping->loop->control;
    int64_t variables[MAX_VARIABLES] = {0};
    Number value = number_int(stepping->loop->count);
    if (control->given.buffer &&
        !store_read(store_of(stepping->stores, control->given.buffer), control->given.box, variables, error))
        return false;
    if (control->formula && !formula_eval(control->formula, variables, &value, error))
        return false;
    *steps = control->kind == LOOP_REPEAT ? (Span){0, value.i}
             : control->kind == LOOP_AT   ? (Span){value.i, value.i + 1}
                                          : (Span){0, number_is_true(value) == (control->kind == LOOP_THEN)};
    return true;
}

static bool take_all_steps(Stepping *stepping, Span all, int64_t *taken, double share, GError **error)
{
    const Pass *pass = stepping->pass;
    while (all.lo + *taken < all.hi && !stepping->ended) {
        Span steps = {all.lo + *taken, MIN(all.lo + *taken + pass->steps, all.hi)};
        g_autoptr(Arena) arena = arena_new();
        bool is_like_first =
            steps.hi - steps.lo == pass->steps && (steps.lo == 0 || pass->first->unrolled->timeless);
        const Passes *passes = is_like_first ? pass->first : passes_for_steps(arena, pass, steps, error);
        if (!run_agree(stepping->run, passes, error) ||
            !take_steps(stepping, passes, steps.hi == all.hi && !stepping->loop->until,
                        share * (double)(steps.hi - steps.lo) / (double)(all.hi - all.lo), error))
            return false;
        *taken = steps.hi - all.lo;
    }
    return true;
}

static bool run_loop(Run *run, const Pass *pass, GHashTable *stores, double share, GError **error)
{
    const Node *node = pass_root(pass, 0)->unit->node;
    const LoopNode *loop = node->loop;
    Stepping stepping = {run, pass, loop, stores, new_stores()};
    int64_t taken = 0;
    Span steps = {0};
    bool ok = run_agree(run, choose_steps(&stepping, &steps, error), error) &&
              take_all_steps(&stepping, steps, &taken, share, error);
    if (ok && loop->until && !loop->steps && !stepping.ended && taken > 0)
        ok = fail_at(error, ERROR_RUN, node->where,
                     "the loop took all of its %" PRId64 " steps, and 'until' never held\n"
                     "raise 'count', or accept this by naming a buffer in 'steps'",
                     taken);
    for (const Carry *carry = loop->carries; ok && carry < loop->carries + loop->carry_count; carry++)
        if ((loop->until || taken == 0) && store_of(stores, carry->final.buffer) &&
            value_of(&stepping, carry))
            ok = store_copy(value_of(&stepping, carry), store_of(stores, carry->final.buffer),
                            rows_of(carry->current), error);
    if (ok && loop->steps)
        ok = store_set(store_of(stores, loop->steps), &taken, error);
    g_hash_table_unref(stepping.values);
    return ok;
}

static bool decode(Run *run, BufferStore *store, GError **error)
{
    g_autoptr(BufferStore) compressed = store_new(run, store->buffer, &(Endpoint){store->reader});
    return store->memory || store->scratch.file.fd >= 0 ||
           (store_make_room(store, error) && store_copy(compressed, store, rows_of(store->buffer), error));
}

static bool is_read_after(const Passes *passes, guint index, const Buffer *buffer)
{
    for (guint i = index + 1; i < passes->list->len; i++)
        if (g_ptr_array_find(((const Pass *)passes->list->pdata[i])->reads, buffer, NULL))
            return true;
    return false;
}

/* Assertions are tested as soon as their results are there, so that a long run fails early. */
static bool check_assertions(const Run *run, const GPtrArray *results, GHashTable *stores, GError **error)
{
    FOR_EACH (const Assertion, assertion, run->limits->graph->assertions)
        if (g_ptr_array_find((GPtrArray *)results, assertion->passed, NULL) &&
            !*(const unsigned char *)store_of(stores, assertion->passed)->memory)
            return fail_at(error, ERROR_RUN, assertion->where, "%s", assertion->message);
    return true;
}

/* `own` receives the stores that `stores` lacks, which last only as long as they are read. */
static bool run_pass(Run *run, const Passes *passes, guint index, GHashTable *stores, GHashTable *own,
                     double share, GError **error)
{
    const Pass *pass = passes->list->pdata[index];
    if (pass->kind == PASS_DECODE)
        return decode(run, store_of(stores, pass_root(pass, 0)->buffer), error);
    g_autoptr(GPtrArray) results = pass_results(pass);
    FOR_EACH (const Buffer, buffer, results) {
        BufferStore *store = store_of(stores, buffer);
        if (!store) {
            g_hash_table_insert(own, (void *)buffer, store = store_new(run, buffer, NULL));
            g_hash_table_insert(stores, (void *)buffer, store);
        }
        const Buffer *output = lodging_for(passes, buffer, true);
        if (output)
            store_lodge(store, store_of(stores, output));
        if (is_read_after(passes, index, buffer) && !store_make_room(store, error))
            return false;
    }
    run->share = share;
    const Unit *last = passes->flow->units->pdata[pass->position];
    if (!(pass->kind == PASS_LOOP    ? run_loop(run, pass, stores, share, error)
          : pass->kind == PASS_FETCH ? fetch_run(last->node, stores, error)
                                     : run_sweep(run, pass, stores, error)) ||
        !check_assertions(run, results, stores, error))
        return false;
    FOR_EACH (const Buffer, buffer, pass->reads)
        if (store_of(own, buffer) && !is_read_after(passes, index, buffer))
            store_drop_room(store_of(own, buffer));
    return true;
}

static bool run_passes(Run *run, const Passes *passes, GHashTable *stores, double share, GError **error)
{
    g_autoptr(GHashTable) own = new_stores();
    bool ok = true;
    for (guint i = 0; ok && i < passes->list->len; i++) {
        run->progress.pass += !passes->unrolled;
        double seconds = ((const Pass *)passes->list->pdata[i])->estimate.seconds;
        ok =
            run_pass(run, passes, i, stores, own, share * seconds / MAX(passes_seconds(passes), 1e-9), error);
    }
    return ok;
}

static void add_target(GArray *targets, const Buffer *buffer)
{
    Piece piece = {buffer};
    box_of_shape(&buffer->shape, piece.box);
    g_array_append_val(targets, piece);
}

Passes *tiling_plan(const Limits *limits, GHashTable *readers, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Graph *graph = limits->graph;
    GHashTable *chunks = arena_table(arena, NULL, NULL);
    FOR_EACH (const Buffer, input, graph->inputs) {
        const Reader *reader = g_hash_table_lookup(readers, input);
        Shape chunk = reader ? reader_chunk(reader) : (Shape){0};
        if (shape_count(&chunk) > 1 && limits_find_large(limits, buffer_bytes(input)))
            g_hash_table_insert(chunks, (void *)input, ARENA_COPY(arena, Shape, &chunk, 1));
    }
    GArray *targets = arena_array(arena, sizeof(Piece));
    FOR_EACH (const Buffer, output, graph->outputs) {
        add_target(targets, output);
        if (output->rows)
            add_target(targets, output->rows);
    }
    FOR_EACH (const Assertion, assertion, graph->assertions)
        add_target(targets, assertion->passed);
    Passes *passes =
        passes_new(arena, ARENA_COPY(arena, Limits, limits, 1), graph->nodes, targets, chunks, error);
    return passes && g_steal_pointer(&arena) ? passes : NULL;
}

static BufferStore *add_store(Run *run, GHashTable *own, GHashTable *stores, const Buffer *buffer)
{
    BufferStore *store = store_new(run, buffer, g_hash_table_lookup(run->options->endpoints, buffer));
    g_hash_table_insert(own, (void *)buffer, store);
    g_hash_table_insert(stores, (void *)buffer, store);
    /* Steps that a loop does not take leave zeros. */
    if (store->memory && buffer->role != BUFFER_INPUT)
        memset(store->memory, 0, buffer_bytes(buffer));
    return store;
}

static bool open_writer(BufferStore *store, int64_t rows, GError **error)
{
    const Endpoint *endpoint = g_hash_table_lookup(store->run->options->endpoints, store->buffer);
    Array form = {store->buffer->type, store->buffer->shape, endpoint->data,
                  .calibration = &endpoint->calibration};
    form.shape.dims[0] = form.shape.rank ? rows : 0;
    if (!endpoint->data)
        return store_open_writer(store, endpoint->path, &form, error);
    store->writer = array_writer_holding(&form, endpoint->path, error);
    return run_agree(store->run, store->writer, error);
}

/* An output whose rows are counted waits in a store until their number is known. */
static bool open_stores(Run *run, const Passes *passes, GHashTable *own, GHashTable *stores, GError **error)
{
    const Graph *graph = run->limits->graph;
    FOR_EACH (const Buffer, input, graph->inputs) {
        BufferStore *store = add_store(run, own, stores, input);
        if (g_hash_table_contains(passes->chunks, input))
            reader_limit_cache(store->reader,
                               run->limits->host_bytes / 8 / g_hash_table_size(passes->chunks));
    }
    FOR_EACH (const Buffer, buffer, graph->buffers)
        if (buffer->role == BUFFER_CONST)
            add_store(run, own, stores, buffer)->memory = (void *)buffer->data;
    FOR_EACH (const Assertion, assertion, graph->assertions)
        if (!store_make_room(add_store(run, own, stores, assertion->passed), error))
            return false;
    FOR_EACH (const Buffer, output, graph->outputs) {
        BufferStore *store = add_store(run, own, stores, output);
        if (output->rows)
            add_store(run, own, stores, output->rows);
        if (!store->memory &&
            !(output->rows ? store_make_room(store, error) : open_writer(store, rows_of(output), error)))
            return false;
    }
    return true;
}

/* Gives a writer to an output that has waited in memory, or for the count of its rows. */
static bool write_late(Run *run, GHashTable *stores, const Buffer *output, GError **error)
{
    const Endpoint *endpoint = g_hash_table_lookup(run->options->endpoints, output);
    BufferStore *store = store_of(stores, output);
    if (!endpoint->path || store->writer)
        return true;
    int64_t rows = output->rows ? *(const int64_t *)store_of(stores, output->rows)->memory : rows_of(output);
    g_autoptr(BufferStore) file = store_new(run, output, NULL);
    if (!open_writer(file, rows, error) || (!endpoint->data && !store_copy(store, file, rows, error)))
        return false;
    store->writer = g_steal_pointer(&file->writer);
    store->shared_paths[1] = g_steal_pointer(&file->shared_paths[1]);
    return true;
}

static bool commit_outputs(Run *run, GHashTable *stores, GError **error)
{
    g_autoptr(GPtrArray) writers = g_ptr_array_new();
    FOR_EACH (const Buffer, output, run->limits->graph->outputs) {
        BufferStore *store = store_of(stores, output);
        if (!write_late(run, stores, output, error))
            return false;
        store_drop_room(store);
        if (store->writer)
            g_ptr_array_add(writers, store->writer);
    }
    int64_t start = timeline_now();
    bool ok = run->options->ranks->seat.rank > 0 || array_writers_commit(writers, error);
    run->progress.writing += (double)(timeline_now() - start) / 1e9;
    return run_agree(run, ok, error);
}

static void *compile_ahead(void *data)
{
    Run *run = data;
    passes_compile(run->passes, run->options->devices->pdata[0], &run->stopped);
    return NULL;
}

bool tiling_run(const Passes *passes, const TilingOptions *options, cldag_progress *work, GError **error)
{
    const Limits *limits = passes->flow->limits;
    Run run = {options, passes, limits, .progress.passes = (int)passes->list->len, .start = timeline_now()};
    size_t tiles = 0;
    FOR_EACH (const Pass, pass, passes->list)
        tiles = MAX(tiles, pass->estimate.host_bytes);
    run.room = (int64_t)limits->host_bytes - (int64_t)tiles -
               (g_hash_table_size(passes->chunks) ? (int64_t)limits->host_bytes / 8 : 0);
    g_mutex_init(&run.lock);
    GHashTable *own = new_stores(), *stores = g_hash_table_new(NULL, NULL);
    GError *cause = NULL;
    run_check_in(&run, true);
    GThread *compiler = limits->single_threaded ? NULL : g_thread_new("cldag compiler", compile_ahead, &run);
    bool ok = open_stores(&run, passes, own, stores, &cause);
    Reservation *reservation = ok ? reservation_start(&run, stores) : NULL;
    ok = ok && run_passes(&run, passes, stores, 1, &cause);
    reservation_stop(reservation);
    ok = ok && commit_outputs(&run, stores, &cause);
    g_hash_table_unref(stores);
    g_hash_table_unref(own);
    if (ok)
        run_check_in(&run, true);
    else
        g_propagate_error(error, cause);
    atomic_store(&run.stopped, true);
    g_clear_pointer(&compiler, g_thread_join);
    g_mutex_clear(&run.lock);
    *work = run.reported;
    return ok;
}
