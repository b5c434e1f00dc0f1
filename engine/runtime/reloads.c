#include "runtime/reloads.h"

struct Reloads {
    GMutex lock;        /* over the tables */
    GHashTable *kinds;  /* kernel -> how its first launch was offset */
    GHashTable *widest; /* kernel and local size -> the widest grid so far */
    GRWLock running;
};

/* The launches of one kernel in one instance. */
typedef struct {
    const Module *module;
    const Launch *first;
    bool mixed;    /* they have different grids */
    bool widening; /* the one that is being submitted */
    Gate since;    /* the latest that widened a grid, and those after it */
    Mark latest;   /* the first of those */
} KernelLaunches;

struct ReloadGuard {
    Reloads *reloads;
    GHashTable *by_kernel;  /* kernel -> KernelLaunches */
    GHashTable *by_command; /* KernelLaunches; emptied when settled */
    bool exclusive, settled;
};

static GHashTable *table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

Reloads *reloads_new(const DeviceInfo *info)
{
    if (!info->quirks.miscounts_reloads)
        return NULL;
    Reloads *reloads = g_new0(Reloads, 1);
    g_mutex_init(&reloads->lock);
    g_rw_lock_init(&reloads->running);
    reloads->kinds = table_new(NULL);
    reloads->widest = table_new(NULL);
    return reloads;
}

void reloads_free(Reloads *reloads)
{
    g_hash_table_unref(reloads->kinds);
    g_hash_table_unref(reloads->widest);
    g_rw_lock_clear(&reloads->running);
    g_mutex_clear(&reloads->lock);
    g_free(reloads);
}

static char *kernel_key(const Module *module, const Launch *launch)
{
    return g_strdup_printf("%p %s", (const void *)module, launch->entry);
}

const Module *reloads_module(Device *device, const Module *module, const Launch *launch, GError **error)
{
    enum { ANY = 1, OFFSET = 2, MOVING = 4 };
    Reloads *reloads = device->reloads;
    if (!reloads)
        return module;
    int kind = ANY;
    for (int axis = 0; axis < launch->dims; axis++)
        kind |= launch->offset[axis].formula ? MOVING : launch->offset[axis].number.u ? OFFSET : 0;

    char *key = kernel_key(module, launch);
    g_mutex_lock(&reloads->lock);
    int first = GPOINTER_TO_INT(g_hash_table_lookup(reloads->kinds, key));
    g_hash_table_insert(reloads->kinds, key, GINT_TO_POINTER(first ? first : kind));
    g_mutex_unlock(&reloads->lock);
    if (!first || first == kind)
        return module;
    Program copy = *launch->program;
    g_autofree char *options =
        g_strdup_printf("%s -DCLDAG_OFFSETS=%d", copy.options ? copy.options : "", kind);
    copy.options = options;
    return module_get(device, &copy, error);
}

/* Whether a launch is wider than all before it; with `record`, it no longer is afterwards. Where the driver
 * picks the local size, any new global size may be. */
static bool widens(Reloads *reloads, const Module *module, const Launch *launch, const size_t *global,
                   bool record)
{
    g_autofree char *kernel = kernel_key(module, launch);
    GString *key = g_string_new(kernel);
    size_t width = 0;
    for (int axis = 0; axis < launch->dims; axis++) {
        g_string_append_printf(key, launch->local[0] ? " l%zu" : " g%zu",
                               launch->local[0] ? (size_t)launch->local[axis] : global[axis]);
        width = MAX(width, axis < 2 ? global[axis] : 0);
    }
    g_mutex_lock(&reloads->lock);
    bool wider = width > GPOINTER_TO_SIZE(g_hash_table_lookup(reloads->widest, key->str));
    if (wider && record)
        g_hash_table_insert(reloads->widest, g_strdup(key->str), GSIZE_TO_POINTER(width));
    g_mutex_unlock(&reloads->lock);
    g_string_free(key, true);
    return wider;
}

static void kernel_launches_free(KernelLaunches *launches)
{
    gate_clear(&launches->since);
    mark_clear(&launches->latest);
    g_free(launches);
}

ReloadGuard *reload_guard_new(Reloads *reloads)
{
    if (!reloads)
        return NULL;
    ReloadGuard *guard = g_new(ReloadGuard, 1);
    *guard =
        (ReloadGuard){reloads, table_new((GDestroyNotify)kernel_launches_free), g_hash_table_new(NULL, NULL)};
    return guard;
}

void reload_guard_free(ReloadGuard *guard)
{
    if (!guard)
        return;
    g_hash_table_unref(guard->by_command);
    g_hash_table_unref(guard->by_kernel);
    g_free(guard);
}

static bool varies(const Launch *launch)
{
    return launch->global[0].formula || (launch->dims > 1 && launch->global[1].formula) ||
           (launch->dims > 2 && launch->global[2].formula);
}

static bool same_grid(const Launch *a, const Launch *b)
{
    bool same = a->dims == b->dims && !varies(a) && !varies(b);
    for (int axis = 0; same && axis < a->dims; axis++)
        same = a->global[axis].number.u == b->global[axis].number.u;
    return same;
}

void reload_guard_add(ReloadGuard *guard, const Command *command, const Module *module)
{
    if (!guard)
        return;
    g_autofree char *key = kernel_key(module, command->launch);
    KernelLaunches *launches = g_hash_table_lookup(guard->by_kernel, key);
    if (!launches) {
        launches = g_memdup2(&(KernelLaunches){module, command->launch, .latest = NO_MARK}, sizeof *launches);
        g_hash_table_insert(guard->by_kernel, g_steal_pointer(&key), launches);
    } else {
        launches->mixed |= !same_grid(launches->first, command->launch);
    }
    g_hash_table_insert(guard->by_command, (void *)command, launches);
}

/* Tests, and perhaps records, the launches whose sizes are fixed. One that varies counts as wider. */
static bool any_widens(const ReloadGuard *guard, bool record)
{
    bool any = false;
    GHashTableIter each;
    void *key, *value;
    for (g_hash_table_iter_init(&each, guard->by_command); g_hash_table_iter_next(&each, &key, &value);) {
        const Launch *launch = ((const Command *)key)->launch;
        const KernelLaunches *launches = value;
        size_t global[3] = {0};
        for (int axis = 0; axis < launch->dims; axis++)
            global[axis] = (size_t)number_as_double(launch->global[axis].number);
        if (launches->mixed || launch == launches->first)
            any |= varies(launch) || widens(guard->reloads, launches->module, launch, global, record);
    }
    return any;
}

void reload_guard_enter(ReloadGuard *guard)
{
    if (!guard)
        return;
    guard->exclusive = any_widens(guard, false);
    (guard->exclusive ? g_rw_lock_writer_lock : g_rw_lock_reader_lock)(&guard->reloads->running);
}

void reload_guard_leave(ReloadGuard *guard)
{
    if (guard)
        (guard->exclusive ? g_rw_lock_writer_unlock : g_rw_lock_reader_unlock)(&guard->reloads->running);
}

bool reload_guard_watch(const ReloadGuard *guard, const Command *command)
{
    const KernelLaunches *launches =
        guard && !guard->settled ? g_hash_table_lookup(guard->by_command, command) : NULL;
    return launches && launches->mixed;
}

bool reload_guard_before(ReloadGuard *guard, Stream *stream, const Command *command, const size_t *global,
                         Gate *gate, GError **error)
{
    KernelLaunches *launches = g_hash_table_lookup(guard->by_command, command);
    launches->widening = widens(guard->reloads, launches->module, command->launch, global, true);
    return launches->widening ? stream_add_all(stream, gate, &launches->since, error)
                              : stream_add(stream, gate, launches->latest, error);
}

bool reload_guard_after(ReloadGuard *guard, Stream *stream, const Command *command, Mark mark, GError **error)
{
    KernelLaunches *launches = g_hash_table_lookup(guard->by_command, command);
    if (launches->widening) {
        gate_clear(&launches->since);
        mark_clear(&launches->latest);
        launches->latest = mark_copy(mark);
    }
    return stream_add(stream, &launches->since, mark, error);
}

void reload_guard_settle(ReloadGuard *guard)
{
    if (!guard || guard->settled)
        return;
    any_widens(guard, true);
    g_hash_table_remove_all(guard->by_command);
    g_hash_table_remove_all(guard->by_kernel);
    guard->settled = true;
}
