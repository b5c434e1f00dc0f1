#include "plan/plan.h"

#include "ir/lowering.h"
#include "opt/passes.h"
#include "plan/commands/commands.h"

static bool (*const checks[])(Pipeline *pipeline, GError **error) = {pass_match, pass_lower, pass_require};

static const struct {
    void (*run)(Pipeline *pipeline);
    bool optimises; /* left out of the reference plan */
} passes[] = {
    // clang-format off
    {pass_prune},
    {pass_absorb, true},
    {pass_phases},
    {pass_flatten},
    {pass_hoist},
    {pass_wrap, true},
    {pass_regroup, true},
    {pass_dense},
    {pass_split, true},
    {pass_forward, true},
    {pass_inline, true},
    {pass_prune, true},
    {pass_tile, true},
    {pass_prune, true},
    {pass_crop},
    {pass_fuse, true},
    {pass_merge, true},
    {pass_unroll, true},
    {pass_parts},
    {pass_prepare},
    {pass_share},
    // clang-format on
};

Plan *plan_new(const Graph *graph, const Target *target, const PlanOptions *options, GError **error)
{
    Arena *arena = arena_new();
    g_autoptr(Plan) plan = ARENA_NEW(arena, Plan, 1);
    *plan = (Plan){arena, graph, *target, options->reference};

    Pipeline *pipeline = pipeline_new(arena, graph, &plan->target, options);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        if (!checks[i](pipeline, error))
            return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(passes); i++)
        if (!passes[i].optimises || !options->reference)
            passes[i].run(pipeline);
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
