#include "plan/plan.h"

#include "base/knob.h"
#include "ir/lowering.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "opt/passes.h"
#include "plan/commands/commands.h"
#include "plan/hook_maps.h"

typedef struct {
    const char *name;
    void (*run)(Pipeline *pipeline);
    bool (*check)(Pipeline *pipeline, GError **error); /* in place of `run` */
    bool optimises;                                    /* left out of the reference plan */
} Pass;

// clang-format off
#define CHECK(name) {#name, .check = pass_##name}
#define PASS(name) {#name, pass_##name}
#define OPTIMISATION(name) {#name, pass_##name, .optimises = true}

/* Fusing and inlining come back after each pass that gives stages new shapes. */
static const Pass passes[] = {
    CHECK(match),
    CHECK(understand),
    CHECK(lower),
    CHECK(require),
    PASS(prune),
    PASS(phases),
    OPTIMISATION(follow),
    OPTIMISATION(tabulate),
    PASS(normalise),
    PASS(hoist),
    OPTIMISATION(wrap),
    OPTIMISATION(regroup),
    PASS(dense),
    OPTIMISATION(split),
    OPTIMISATION(forward),
    OPTIMISATION(prune),
    OPTIMISATION(crop),
    OPTIMISATION(fuse_maps),
    OPTIMISATION(reshapes),
    OPTIMISATION(inline),
    OPTIMISATION(unroll),
    OPTIMISATION(fuse_maps),
    OPTIMISATION(inline),
    OPTIMISATION(fuse_reductions),
    OPTIMISATION(fold),
    OPTIMISATION(inline),
    OPTIMISATION(unroll),
    OPTIMISATION(rims),
    OPTIMISATION(pieces),
    OPTIMISATION(fuse_maps),
    OPTIMISATION(inline),
    OPTIMISATION(merge),
    OPTIMISATION(fuse_siblings),
    OPTIMISATION(invariants),
    OPTIMISATION(recurrences),
    OPTIMISATION(follow),
    OPTIMISATION(inline),
    OPTIMISATION(tabulate),
    OPTIMISATION(fold),
    OPTIMISATION(fold_parts),
    OPTIMISATION(narrow),
    OPTIMISATION(planes),
    OPTIMISATION(pack),
    OPTIMISATION(inline),
    OPTIMISATION(forward),
    OPTIMISATION(invariants),
    OPTIMISATION(prune),
    OPTIMISATION(hook_maps),
    PASS(list_inputs),
    OPTIMISATION(time_tiles),
    OPTIMISATION(stencils),
    OPTIMISATION(inline_rest),
    OPTIMISATION(fuse_rest),
    OPTIMISATION(prune),
    PASS(parts),
    PASS(prepare),
    OPTIMISATION(overwrite),
    OPTIMISATION(affinity),
    PASS(share),
};
// clang-format on

static bool run_passes(Pipeline *pipeline, GError **error)
{
    GString *listing = pipeline->options.passes;
    bool verifies = listing || g_getenv("CLDAG_VERIFY_PASSES");
    for (const Pass *pass = passes; pass < passes + G_N_ELEMENTS(passes); pass++) {
        if (pass->optimises && pipeline->options.reference)
            continue;
        if (pass->run)
            pass->run(pipeline);
        else if (!pass->check(pipeline, error))
            return false;
        if (listing) {
            g_string_append_printf(listing, "after %s\n", pass->name);
            pipeline_print(pipeline, listing);
        }
        /* Once buffers share storage, what is read need not have been written under that name. */
        const char *fault = verifies && pass->run != pass_share ? pipeline_verify(pipeline) : NULL;
        if (fault)
            return fail(error, ERROR_DEVICE, "cldag's pass '%s' broke the program: %s", pass->name, fault);
    }
    return true;
}

Plan *plan_new(const Graph *graph, const Target *target, const PlanOptions *options, GError **error)
{
    Arena *arena = arena_new();
    g_autoptr(Plan) plan = ARENA_NEW(arena, Plan, 1);
    *plan = (Plan){arena, graph, *target, options->reference};

    if (knob("K_H100", 0)) {
        Target *t = &plan->target;
        t->cpu = false;
        t->compute_units = 132;
        t->local_bytes = 48 << 10;
        t->cache_bytes = 4325376;
        t->group_size = t->group_dims[0] = 1024;
        t->parameter_bytes = 32764;
        t->global_bytes = (size_t)80 << 30;
        t->allocation_bytes = (size_t)20 << 30;
    }
    Pipeline *pipeline = pipeline_new(arena, graph, &plan->target, options);
    if (!run_passes(pipeline, error))
        return NULL;
    plan->notes = pipeline->notes;

    const Storage **homes = storage_assign(pipeline, plan, error);
    if (!homes || !commands_make(pipeline, homes, plan, error))
        return NULL;
    queues_assign(plan);
    return g_steal_pointer(&plan);
}

void plan_free(Plan *plan)
{
    if (plan)
        arena_free(plan->arena);
}
