/* Every plan is safe on out-of-order queues, and none of its waits is spare. */
#include "plan_check.h"
#include "planning.h"
#include "random_graph.h"
#include "suite.h"

#include <stdio.h>

enum { GRAPHS = 150 };

typedef bool PlanTest(Plan *plan);

static bool try_plan(const char *text, const Target *target, const PlanOptions *options, PlanTest *test)
{
    g_autoptr(Plan) plan = plan_text(text, random_graph_signature(), target, options);
    return plan && test(plan);
}

/* Plans each graph for every kind of device, and shows the shortest graph that fails. */
static void try_graphs(guint32 count, const PlanOptions *options, PlanTest *test)
{
    g_autofree char *shortest = NULL;
    for (guint32 seed = 0; seed < count; seed++) {
        g_autofree char *text = random_graph(seed);
        for (int kind = 0; kind < 8; kind++) {
            Target target = target_of(kind & 1, kind & 2 ? 512 : 128, kind < 4);
            if (try_plan(text, &target, options, test))
                continue;
            fprintf(stderr, "  in graph %u for a %s with %zu-byte alignment and %s queues\n", seed,
                    target.name, target.alignment, target.out_of_order ? "out-of-order" : "in-order");
            if (!shortest || strlen(text) < strlen(shortest)) {
                g_free(shortest);
                shortest = g_steal_pointer(&text);
            }
            break;
        }
    }
    ASSERT_TEXT(shortest ? shortest : "", "");
}

static bool is_sound(Plan *plan)
{
    g_autofree char *fault = plan_check(plan);
    if (fault)
        fprintf(stderr, "%s\n", fault);
    return !fault;
}

/* NVIDIA's driver crashes on releasing such a pair. */
static bool sub_buffers_are_apart(Plan *plan)
{
    FOR_EACH (const View, a, plan->views)
        FOR_EACH (const View, b, plan->views)
            if (!plan->target.cpu && a != b && a->storage == b->storage && !a->whole && !b->whole &&
                a->offset <= b->offset && b->offset < a->offset + a->bytes)
                return false;
    return true;
}

static void sub_buffers_on_gpus_never_overlap(void)
{
    try_graphs(GRAPHS, &(PlanOptions){0}, sub_buffers_are_apart);
}

static int waits_removed;

static bool each_wait_is_needed(Plan *plan, const Block *block)
{
    for (guint i = 0; i < block->commands->len; i++) {
        Command *command = block->commands->pdata[i];
        if (command->kind == COMMAND_REPEAT && !each_wait_is_needed(plan, &command->repeat->body))
            return false;
        for (int w = 0; w < command->wait_count; w++) {
            Wait removed = command->waits[w];
            Command *other = block->commands->pdata[removed.on->index];
            command->waits[w] = command->waits[--command->wait_count];
            other->last = true; /* or the checker would object to that alone */
            g_autofree char *fault = plan_check(plan);
            command->waits[command->wait_count++] = command->waits[w];
            command->waits[w] = removed;
            other->last = false;
            waits_removed++;
            if (!fault || !strstr(fault, "races")) {
                fprintf(stderr, "command %d (%s) need not wait for %d (%s)\n", command->id, command->label,
                        other->id, other->label);
                return false;
            }
        }
    }
    return true;
}

static bool has_no_spare_wait(Plan *plan)
{
    return each_wait_is_needed(plan, &plan->main);
}

static void optimised_plans_are_sound(void)
{
    try_graphs(GRAPHS, &(PlanOptions){0}, is_sound);
}

static void plans_for_batches_are_sound(void)
{
    try_graphs(GRAPHS / 3, &(PlanOptions){.shared_inputs = (const bool[]){false, true}}, is_sound);
}

static void reference_plans_are_sound(void)
{
    try_graphs(GRAPHS / 3, &(PlanOptions){.reference = true}, is_sound);
}

static void removing_any_wait_makes_a_race(void)
{
    try_graphs(GRAPHS / 5, &(PlanOptions){0}, has_no_spare_wait);
    CU_ASSERT(waits_removed > 1000);
}

/* Without the copy that keeps its other rows, a carry is as it was when it returned uninitialised memory. */
static void a_read_of_what_was_never_written_is_found(void)
{
    Target target = target_of(true, 128, true);
    g_autoptr(Plan) plan = plan_text(
        "<graph><input name='a' type='float' shape='3, 4'/><output name='o'/><repeat count='3' var='t'>"
        "<carry name='m' init='a' next='n' final='o'/><map out='n[t]'>2 * m[t]</map></repeat></graph>",
        NULL, &target, &(PlanOptions){.reference = true});
    CU_ASSERT_FATAL(plan && is_sound(plan));
    const Command *loop = plan->main.commands->pdata[0];
    Command *copy = loop->repeat->body.commands->pdata[0];
    CU_ASSERT(copy->kind == COMMAND_COPY);
    copy->element_use_count = 0;
    g_autofree char *fault = plan_check(plan);
    CU_ASSERT(fault && strstr(fault, "leaves part of a carry unwritten"));
}

SUITE(TEST(a_read_of_what_was_never_written_is_found), TEST(sub_buffers_on_gpus_never_overlap),
      TEST(optimised_plans_are_sound), TEST(plans_for_batches_are_sound), TEST(reference_plans_are_sound),
      TEST(removing_any_wait_makes_a_race))
