#include "runtime/grids.h"

/* The first version that was seen not to have the fault. */
enum { SOUND_VERSION = 7 };

struct Grids {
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
} Family;

struct Novelties {
    Grids *grids;
    GHashTable *families;   /* kernel -> Family */
    GHashTable *by_command; /* Family; emptied when settled */
    bool exclusive, settled;
};

static GHashTable *table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

Grids *grids_new(const DeviceInfo *info)
{
    if (!device_is_pocl(info) || g_ascii_strtoll(info->driver, NULL, 10) >= SOUND_VERSION)
        return NULL;
    Grids *grids = g_new0(Grids, 1);
    g_mutex_init(&grids->lock);
    g_rw_lock_init(&grids->running);
    grids->kinds = table_new(NULL);
    grids->widest = table_new(NULL);
    return grids;
}

void grids_free(Grids *grids)
{
    g_hash_table_unref(grids->kinds);
    g_hash_table_unref(grids->widest);
    g_rw_lock_clear(&grids->running);
    g_mutex_clear(&grids->lock);
    g_free(grids);
}

static char *kernel_key(const Module *module, const Launch *launch)
{
    return g_strdup_printf("%p %s", (const void *)module, launch->entry);
}

const Module *grids_module(Device *device, const Module *module, const Launch *launch, GError **error)
{
    enum { ANY = 1, OFFSET = 2, MOVING = 4 };
    Grids *grids = device->grids;
    if (!grids)
        return module;
    int kind = ANY;
    for (int axis = 0; axis < launch->dims; axis++)
        kind |= launch->offset[axis].formula ? MOVING : launch->offset[axis].number.u ? OFFSET : 0;

    char *key = kernel_key(module, launch);
    g_mutex_lock(&grids->lock);
    int first = GPOINTER_TO_INT(g_hash_table_lookup(grids->kinds, key));
    g_hash_table_insert(grids->kinds, key, GINT_TO_POINTER(first ? first : kind));
    g_mutex_unlock(&grids->lock);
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
static bool widens(Grids *grids, const Module *module, const Launch *launch, const size_t *global,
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
    g_mutex_lock(&grids->lock);
    bool wider = width > GPOINTER_TO_SIZE(g_hash_table_lookup(grids->widest, key->str));
    if (wider && record)
        g_hash_table_insert(grids->widest, g_strdup(key->str), GSIZE_TO_POINTER(width));
    g_mutex_unlock(&grids->lock);
    g_string_free(key, true);
    return wider;
}

static void family_free(Family *family)
{
    gate_clear(&family->since);
    mark_clear(&family->latest);
    g_free(family);
}

Novelties *novelties_new(Grids *grids)
{
    if (!grids)
        return NULL;
    Novelties *novelties = g_new(Novelties, 1);
    *novelties = (Novelties){grids, table_new((GDestroyNotify)family_free), g_hash_table_new(NULL, NULL)};
    return novelties;
}

void novelties_free(Novelties *novelties)
{
    if (!novelties)
        return;
    g_hash_table_unref(novelties->by_command);
    g_hash_table_unref(novelties->families);
    g_free(novelties);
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

void novelties_add(Novelties *novelties, const Command *command, const Module *module)
{
    if (!novelties)
        return;
    g_autofree char *key = kernel_key(module, command->launch);
    Family *family = g_hash_table_lookup(novelties->families, key);
    if (!family) {
        family = g_memdup2(&(Family){module, command->launch, .latest = NO_MARK}, sizeof *family);
        g_hash_table_insert(novelties->families, g_steal_pointer(&key), family);
    } else {
        family->mixed |= !same_grid(family->first, command->launch);
    }
    g_hash_table_insert(novelties->by_command, (void *)command, family);
}

/* Tests, and perhaps records, the launches whose sizes are fixed. One that varies counts as wider. */
static bool any_widens(const Novelties *novelties, bool record)
{
    bool any = false;
    GHashTableIter each;
    void *key, *value;
    for (g_hash_table_iter_init(&each, novelties->by_command); g_hash_table_iter_next(&each, &key, &value);) {
        const Launch *launch = ((const Command *)key)->launch;
        const Family *family = value;
        size_t global[3] = {0};
        for (int axis = 0; axis < launch->dims; axis++)
            global[axis] = (size_t)number_as_double(launch->global[axis].number);
        if (family->mixed || launch == family->first)
            any |= varies(launch) || widens(novelties->grids, family->module, launch, global, record);
    }
    return any;
}

void novelties_enter(Novelties *novelties)
{
    if (!novelties)
        return;
    novelties->exclusive = any_widens(novelties, false);
    (novelties->exclusive ? g_rw_lock_writer_lock : g_rw_lock_reader_lock)(&novelties->grids->running);
}

void novelties_leave(Novelties *novelties)
{
    if (novelties)
        (novelties->exclusive ? g_rw_lock_writer_unlock
                              : g_rw_lock_reader_unlock)(&novelties->grids->running);
}

bool novelties_watch(const Novelties *novelties, const Command *command)
{
    const Family *family =
        novelties && !novelties->settled ? g_hash_table_lookup(novelties->by_command, command) : NULL;
    return family && family->mixed;
}

bool novelties_before(Novelties *novelties, Stream *stream, const Command *command, const size_t *global,
                      Gate *gate, GError **error)
{
    Family *family = g_hash_table_lookup(novelties->by_command, command);
    family->widening = widens(novelties->grids, family->module, command->launch, global, true);
    return family->widening ? stream_add_all(stream, gate, &family->since, error)
                            : stream_add(stream, gate, family->latest, error);
}

bool novelties_after(Novelties *novelties, Stream *stream, const Command *command, Mark mark, GError **error)
{
    Family *family = g_hash_table_lookup(novelties->by_command, command);
    if (family->widening) {
        gate_clear(&family->since);
        mark_clear(&family->latest);
        family->latest = mark_copy(mark);
    }
    return stream_add(stream, &family->since, mark, error);
}

void novelties_settle(Novelties *novelties)
{
    if (!novelties || novelties->settled)
        return;
    any_widens(novelties, true);
    g_hash_table_remove_all(novelties->by_command);
    g_hash_table_remove_all(novelties->families);
    novelties->settled = true;
}
