#include "tiling/plans.h"

#include "runtime/fit.h"
#include "runtime/module.h"

/* Tiles whose code uses their position each have a key of their own. */
enum { MOST_PLANS = 64 };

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

static void compile_tile(const Pass *pass, int kind, Device *device)
{
    Span box[MAX_RANK];
    pass_box_of_kind(pass, kind, box);
    g_autoptr(Tile) tile = tile_new(pass, box);
    TileGraph graph = tile_graph_new(tile);
    TilePlan *plan = tile->unsound ? NULL : tile_plan_find(device, &tile, &graph, NULL);
    if (!plan)
        return;
    FOR_EACH (const Program, program, plan->plan->programs)
        module_get(device, program, NULL);
    tile_plan_release(plan);
}

void passes_compile(const Passes *passes, Device *device, const atomic_bool *stopped)
{
    FOR_EACH (const Pass, pass, passes->list) {
        /* A branch, or a loop whose count data decides, may never run. */
        if (pass->first && !pass_root(pass, 0)->unit->node->loop->control.formula)
            passes_compile(pass->first, device, stopped);
        for (int kind = 0; pass->kind == PASS_TILES && kind < pass_kinds_of_tile(pass); kind++)
            if (!atomic_load(stopped))
                compile_tile(pass, kind, device);
    }
}
