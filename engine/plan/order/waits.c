#include "plan/order/waits.h"

#include "plan/order/ancestry.h"

enum {
    /* PoCL is slow with longer wait lists. */
    LONGEST_LIST = 64,
    /* Readers share a join when each would otherwise wait for more writers than this. */
    SHARED_JOIN = 8,
};

typedef struct {
    Command *command;
    const Region *region;
} User;

typedef struct {
    const View *view;
    User writer;     /* the last, unless a later write covers the view */
    GArray *readers; /* User, since then */
    guint version;   /* of the storage, when a command last read through this view */
    Command *join;   /* of all that such a reader waits for */
} ViewState;

typedef struct {
    GPtrArray *views; /* ViewState */
    guint version;    /* goes up with each write */
} StorageState;

struct Order {
    Plan *plan;
    Block *block;
    Arena *scratch;
    GHashTable *storages, *views; /* their states */
};

Order *order_new(Plan *plan, Block *block)
{
    Order *order = g_new(Order, 1);
    *order = (Order){plan, block, arena_new(), g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    block->commands = arena_list(plan->arena);
    return order;
}

static StorageState *storage_state(Order *order, const Storage *storage)
{
    StorageState *state = g_hash_table_lookup(order->storages, storage);
    if (!state) {
        state = ARENA_NEW(order->scratch, StorageState, 1);
        *state = (StorageState){arena_list(order->scratch), 1};
        g_hash_table_insert(order->storages, (void *)storage, state);
    }
    return state;
}

static ViewState *view_state(Order *order, const View *view)
{
    ViewState *state = g_hash_table_lookup(order->views, view);
    if (!state) {
        state = ARENA_NEW(order->scratch, ViewState, 1);
        state->view = view;
        state->readers = arena_adopt(order->scratch, g_array_new(FALSE, FALSE, sizeof(User)),
                                     (GDestroyNotify)g_array_unref);
        g_hash_table_insert(order->views, (void *)view, state);
        g_ptr_array_add(storage_state(order, view->storage)->views, state);
    }
    return state;
}

static bool overlap(const View *a, const View *b)
{
    return a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes;
}

static bool covers(const View *outer, const View *inner)
{
    return outer->offset <= inner->offset && inner->offset + inner->bytes <= outer->offset + outer->bytes;
}

static void append(Order *order, Command *command, const Wait *waits, guint count)
{
    command->id = order->plan->command_count++;
    command->index = (int)order->block->commands->len;
    command->waits = ARENA_COPY(order->plan->arena, Wait, waits, count);
    command->wait_count = (int)count;
    g_ptr_array_add(order->block->commands, command);
}

/* Replaces the waits from `first` on with at most `most` waits on a tree of joins. */
static void join(Order *order, GArray *waits, guint first, guint most)
{
    while (waits->len - first > most) {
        guint kept = first;
        for (guint at = first; at < waits->len; at += LONGEST_LIST) {
            Command *command = ARENA_NEW(order->plan->arena, Command, 1);
            const Wait *some = &g_array_index(waits, Wait, at);
            *command = (Command){.kind = COMMAND_JOIN, .label = "join"};
            append(order, command, some, MIN(waits->len - at, LONGEST_LIST));
            g_array_index(waits, Wait, kept) = (Wait){command, some->reason};
            kept++;
        }
        g_array_set_size(waits, kept);
    }
}

static void wait_for(GArray *waits, User user, const Claim *claim)
{
    const Region *a = user.region, *b = claim->region;
    bool cleared = user.command->kind == COMMAND_FILL;
    Wait wait = {user.command, claim->use.writes && !cleared ? WAIT_REUSE : WAIT_DATA};
    if (a && b && a->buffer == b->buffer)
        wait.reason = box_intersect(a->buffer->shape.rank, a->reach, b->reach, NULL) ? WAIT_DATA : WAIT_ORDER;
    g_array_append_val(waits, wait);
}

static void wait_for_readers(Order *order, GArray *waits, ViewState *state, const Claim *claim)
{
    guint first = waits->len;
    for (guint i = 0; i < state->readers->len; i++)
        wait_for(waits, g_array_index(state->readers, User, i), claim);
    /* Other writers of other parts of this view will have to wait for the same readers. */
    if (state->readers->len > SHARED_JOIN && !covers(claim->use.view, state->view)) {
        join(order, waits, first, 1);
        User all = {(Command *)g_array_index(waits, Wait, first).on};
        g_array_append_val(g_array_set_size(state->readers, 0), all);
    }
}

static void collect(Order *order, GArray *waits, const Claim *claim)
{
    ViewState *own = view_state(order, claim->use.view);
    StorageState *storage = storage_state(order, claim->use.view->storage);
    bool read_again = !claim->use.writes && own->version == storage->version && own->readers->len > 0;
    if (read_again && own->join) {
        wait_for(waits, (User){own->join}, claim);
        return;
    }
    guint first = waits->len;
    FOR_EACH (ViewState, other, storage->views) {
        if (!overlap(other->view, own->view))
            continue;
        if (other->writer.command)
            wait_for(waits, other->writer, claim);
        if (claim->use.writes)
            wait_for_readers(order, waits, other, claim);
    }
    own->join = NULL;
    if (read_again && waits->len - first > SHARED_JOIN) {
        join(order, waits, first, 1);
        own->join = (Command *)g_array_index(waits, Wait, first).on;
    }
}

static void record(Order *order, Command *command, const Claim *claim)
{
    ViewState *own = view_state(order, claim->use.view);
    StorageState *storage = storage_state(order, claim->use.view->storage);
    User user = {command, claim->region};
    if (!claim->use.writes) {
        own->join = own->version == storage->version ? own->join : NULL;
        own->version = storage->version;
        g_array_append_val(own->readers, user);
        return;
    }
    storage->version++;
    FOR_EACH (ViewState, other, storage->views) {
        if (covers(own->view, other->view)) {
            other->writer = (User){0};
            g_array_set_size(other->readers, 0);
        }
    }
    own->writer = user;
}

static int latest_first(const void *p, const void *q)
{
    const Wait *a = p, *b = q;
    return a->on != b->on ? b->on->index - a->on->index : (int)a->reason - (int)b->reason;
}

static void drop_repeats(GArray *waits)
{
    g_array_sort(waits, latest_first);
    guint kept = 0;
    for (guint i = 0; i < waits->len; i++)
        if (kept == 0 || g_array_index(waits, Wait, i).on != g_array_index(waits, Wait, kept - 1).on)
            g_array_index(waits, Wait, kept++) = g_array_index(waits, Wait, i);
    g_array_set_size(waits, kept);
}

static void set_uses(Order *order, Command *command, const GArray *claims)
{
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    command->uses = ARENA_NEW(order->plan->arena, Use, claims->len);
    for (guint i = 0; i < claims->len; i++) {
        Use use = g_array_index(claims, Claim, i).use, *known = g_hash_table_lookup(uses, use.view);
        if (!known)
            g_hash_table_insert(uses, (void *)use.view, known = &command->uses[command->use_count++]);
        *known = (Use){use.view, use.writes || known->writes};
    }
}

void order_add(Order *order, Command *command, const GArray *claims)
{
    g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(Wait));
    for (guint i = 0; i < claims->len; i++)
        collect(order, waits, &g_array_index(claims, Claim, i));
    drop_repeats(waits);
    join(order, waits, 0, LONGEST_LIST);
    append(order, command, (const Wait *)waits->data, waits->len);
    set_uses(order, command, claims);
    for (guint i = 0; i < claims->len; i++)
        record(order, command, &g_array_index(claims, Claim, i));
}

void order_finish(Order *order)
{
    GPtrArray *commands = order->block->commands;
    g_autoptr(Ancestry) ancestry = ancestry_new((int)commands->len);
    FOR_EACH (Command, command, commands) {
        qsort(command->waits, (size_t)command->wait_count, sizeof(Wait), latest_first);
        int kept = 0;
        for (int i = 0; i < command->wait_count; i++) {
            Wait wait = command->waits[i];
            if (ancestry_leads(ancestry, wait.on->index, command->index))
                continue;
            ancestry_link(ancestry, wait.on->index, command->index);
            ((Command *)commands->pdata[wait.on->index])->last = false;
            command->waits[kept++] = wait;
        }
        command->wait_count = kept;
        command->last = true;
    }
    g_hash_table_unref(order->storages);
    g_hash_table_unref(order->views);
    arena_free(order->scratch);
    g_free(order);
}
