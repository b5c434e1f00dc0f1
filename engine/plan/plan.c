#include "plan/plan.h"

#include "ir/copies.h"
#include "ir/lowering.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "opt/combine.h"
#include "opt/kernels/review.h"
#include "opt/passes.h"
#include "plan/commands/commands.h"
#include "plan/hook_maps.h"

typedef struct {
    const char *name;
    void (*run)(Pipeline *pipeline);
    bool (*check)(Pipeline *pipeline, GError **error); /* in place of `run` */
    bool optimises;                                    /* left out of the reference plan */
    bool needs_stages;                                 /* it has nothing to do in a pipeline without any */
} Pass;

// clang-format off
#define CHECK(name) {#name, .check = pass_##name}
#define PASS(name) {#name, pass_##name}
#define OPTIMISATION(name) {#name, pass_##name, .optimises = true}
#define ON_STAGES(name) {#name, pass_##name, .optimises = true, .needs_stages = true}

/* Fusing and inlining come back after each pass that gives stages new shapes. */
static const Pass passes[] = {
    CHECK(match),
    CHECK(understand),
    ON_STAGES(products),
    CHECK(lower),
    CHECK(require),
    PASS(prune),
    PASS(phases),
    ON_STAGES(even_loops),
    ON_STAGES(follow),
    ON_STAGES(tabulate),
    PASS(normalise),
    PASS(hoist),
    OPTIMISATION(wrap),
    OPTIMISATION(regroup),
    PASS(dense),
    OPTIMISATION(split),
    OPTIMISATION(forward),
    OPTIMISATION(prune),
    ON_STAGES(crop),
    ON_STAGES(fuse_maps),
    OPTIMISATION(reshapes),
    ON_STAGES(inline),
    ON_STAGES(invariants),
    ON_STAGES(abreast),
    ON_STAGES(layers),
    ON_STAGES(unroll),
    ON_STAGES(fuse_maps),
    ON_STAGES(inline),
    ON_STAGES(fuse_reductions),
    ON_STAGES(fold),
    ON_STAGES(inline),
    ON_STAGES(unroll),
    OPTIMISATION(rims),
    ON_STAGES(pieces),
    ON_STAGES(unroll),
    ON_STAGES(fuse_maps),
    ON_STAGES(inline),
    ON_STAGES(merge),
    ON_STAGES(peel),
    ON_STAGES(fuse_siblings),
    ON_STAGES(invariants),
    ON_STAGES(recurrences),
    ON_STAGES(follow),
    ON_STAGES(inline),
    ON_STAGES(tabulate),
    ON_STAGES(fold),
    ON_STAGES(fold_parts),
    ON_STAGES(narrow),
    ON_STAGES(planes),
    ON_STAGES(blocks),
    ON_STAGES(strides),
    ON_STAGES(pack),
    ON_STAGES(inline),
    OPTIMISATION(forward),
    ON_STAGES(invariants),
    OPTIMISATION(prune),
    OPTIMISATION(hook_maps),
    ON_STAGES(prune),
    PASS(list_inputs),
    ON_STAGES(keep_in_place),
    ON_STAGES(time_tiles),
    ON_STAGES(leapfrog),
    ON_STAGES(stencils),
    ON_STAGES(inline_rest),
    ON_STAGES(fuse_rest),
    ON_STAGES(crosswise),
    ON_STAGES(slabs),
    OPTIMISATION(prune),
    PASS(parts),
    PASS(prepare),
    OPTIMISATION(overwrite),
    OPTIMISATION(affinity),
    PASS(share),
};
// clang-format on

/* One copy outside a loop, as ends many a graph of kernels, does not count. */
static bool has_stages(const Scope *scope)
{
    int copies = 0;
    FOR_EACH (const Task, task, scope->tasks)
        if (task->kind == TASK_LOOP
                ? has_stages(&task->loop->body)
                : task->kind == TASK_STAGE && (scope->loop || copies++ > 0 || !stage_is_copy(task->stage)))
            return true;
    return false;
}

static bool run_passes(Pipeline *pipeline, GError **error)
{
    GString *listing = pipeline->options.passes;
    bool verifies = listing || g_getenv("CLDAG_VERIFY_PASSES");
    for (const Pass *pass = passes; pass < passes + G_N_ELEMENTS(passes); pass++) {
        if (pass->optimises && pipeline->options.reference)
            continue;

        if (pass->run && (!pass->needs_stages || has_stages(&pipeline->main) || has_stages(&pipeline->once)))
            pass->run(pipeline);
        else if (pass->check && !pass->check(pipeline, error))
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

/* The passes take `budget` for the bytes of arguments that a kernel may have. */
static Plan *plan_within(const Graph *graph, const Target *target, const PlanOptions *options, size_t budget,
                         bool *overflows, GError **error)
{
    Arena *arena = arena_new();
    g_autoptr(Plan) plan = ARENA_NEW(arena, Plan, 1);
    *plan = (Plan){arena, graph, *target, options->reference};
    Target *narrowed = ARENA_COPY(arena, Target, target, 1);
    narrowed->parameter_bytes = budget;

    Pipeline *pipeline = pipeline_new(arena, graph, narrowed, options);
    if (!run_passes(pipeline, error))
        return NULL;
    PlanOptions second = *options;
    if ((second.as_written = review_kernels(pipeline))) {
        if (second.passes)
            g_string_truncate(second.passes, 0);
        if (!run_passes(pipeline = pipeline_new(arena, graph, narrowed, &second), error))
            return NULL;
    }
    plan->notes = pipeline->notes;

    const Storage **homes = storage_assign(pipeline, plan, error);
    if (!homes || !commands_make(pipeline, homes, plan, error)) {
        *overflows = pipeline->overflows;
        return NULL;
    }
    queues_assign(plan);
    return g_steal_pointer(&plan);
}

/* The passes only estimate a kernel's arguments. Where they were wrong they start again with less room, and
 * when there is none left the plan is the reference's, whose kernels take the fewest. */
Plan *plan_new(const Graph *graph, const Target *target, const PlanOptions *options, GError **error)
{
    PlanOptions own = *options;
    for (size_t budget = target->parameter_bytes;;) {
        bool overflows = false;
        Plan *plan = plan_within(graph, target, &own, budget, &overflows, error);
        if (!overflows || own.reference)
            return plan;
        own.reference = !parameters_fit(&(Target){.parameter_bytes = budget}, 0);
        budget = own.reference ? target->parameter_bytes : budget * 2 / 3;
        g_clear_error(error);
        if (own.passes)
            g_string_truncate(own.passes, 0);
    }
}

void plan_free(Plan *plan)
{
    if (plan)
        arena_free(plan->arena);
}
