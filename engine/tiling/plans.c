#include "tiling/plans.h"

#include "runtime/fit.h"
#include "runtime/module.h"

/* Tiles whose code uses their position each have a key of their own. */
enum { MOST_PLANS = 64 };

/* Each takes the memory of a compiler. */
enum { MOST_COMPILERS = 4 };

G_LOCK_DEFINE_STATIC(plans);

static void clear(void *data)
{
    TilePlan *plan = data;
    plan_free(plan->plan);
    tile_free(plan->tile);
}

void tile_plan_release(TilePlan *plan)
{
    g_atomic_rc_box_release_full(plan, clear);
}

/* Needs the lock. */
static GHashTable *table_of(const Pass *pass, const Device *device)
{
    GHashTable *table = g_hash_table_lookup(pass->plans, device);
    if (!table) {
        table = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, NULL, (GDestroyNotify)tile_plan_release);
        g_hash_table_insert(pass->plans, (void *)device,
                            arena_adopt(pass->all->arena, table, (GDestroyNotify)g_hash_table_unref));
    }
    return table;
}

TilePlan *tile_plan_find(Device *device, Tile **tile, const TileGraph *graph, GError **error)
{
    const Pass *pass = (*tile)->pass;
    G_LOCK(plans);
    GHashTable *table = table_of(pass, device);
    TilePlan *found = g_hash_table_lookup(table, graph->key);
    found = found ? g_atomic_rc_box_acquire(found) : NULL;
    G_UNLOCK(plans);
    if (found)
        return found;
    Plan *plan = plan_fitted(device, graph->graph,
                             &(PlanOptions){.reference = pass->all->flow->limits->reference}, error);
    if (!plan)
        return NULL;
    found = g_atomic_rc_box_new(TilePlan);
    *found = (TilePlan){g_steal_pointer(tile), *graph, plan};
    G_LOCK(plans);
    if (g_hash_table_size(table) >= MOST_PLANS)
        g_hash_table_remove_all(table);
    g_hash_table_replace(table, graph->key, g_atomic_rc_box_acquire(found));
    G_UNLOCK(plans);
    return found;
}

/* The work that several threads share. */
typedef struct {
    Device *device;
    GError *error; /* the first, under the lock */
} Compilation;

static void compile_tile(void *item, void *data)
{
    Compilation *compilation = data;
    g_autoptr(Tile) tile = item;
    g_autoptr(GError) error = NULL;
    TileGraph graph = tile_graph_new(tile);
    TilePlan *plan = tile_plan_find(compilation->device, &tile, &graph, &error);
    for (guint i = 0; plan && !error && i < plan->plan->programs->len; i++)
        module_get(compilation->device, plan->plan->programs->pdata[i], &error);
    g_clear_pointer(&plan, tile_plan_release);
    G_LOCK(plans);
    if (!compilation->error)
        compilation->error = g_steal_pointer(&error);
    G_UNLOCK(plans);
}

/* A branch, or a loop whose count data decides, may never run. */
static void push_tiles(GThreadPool *pool, const Passes *passes)
{
    FOR_EACH (const Pass, pass, passes->list) {
        if (pass->first && !pass_root(pass, 0)->unit->node->loop->control.formula)
            push_tiles(pool, pass->first);
        for (int kind = 0; pass->kind == PASS_TILES && kind < pass_kinds_of_tile(pass); kind++) {
            Span box[MAX_RANK];
            pass_box_of_kind(pass, kind, box);
            g_thread_pool_push(pool, tile_new(pass, box), NULL);
        }
    }
}

bool passes_compile(const Passes *passes, Device *device, GError **error)
{
    const Limits *limits = passes->flow->limits;
    Compilation compilation = {device};
    GThreadPool *pool =
        g_thread_pool_new(compile_tile, &compilation,
                          limits->single_threaded ? 1 : MIN(limits->cores, MOST_COMPILERS), true, NULL);
    push_tiles(pool, passes);
    g_thread_pool_free(pool, false, true);
    if (compilation.error)
        g_propagate_error(error, compilation.error);
    return !compilation.error;
}
