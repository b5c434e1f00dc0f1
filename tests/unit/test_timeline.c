/* Real plans with made-up times, so that every finding has one right answer. */
#include "suite.h"

#include "lang/expand/expand.h"
#include "render/profile.h"
#include "trace/coverage.h"

#include <jansson.h>
#include <string.h>

#define MS INT64_C(1000000)
#define ORIGIN (1000 * MS)

/* Each buffer takes 1 MiB. */
static const char diamond[] =
    "<graph name='diamond'><input name='x' type='float' shape='262144'/>"
    "<output name='last'/>"
    "<map name='slow' out='a'>x + 1</map><map name='quick' out='b'>x * 2</map>"
    "<map name='both' out='c'>a + b</map><map name='last' out='last'>c * c</map></graph>";

static const char loop[] = "<graph name='loop'><input name='x' type='float' shape='64'/><output name='y'/>"
                           "<repeat count='100000'><carry name='u' init='x' next='v' final='w'/>"
                           "<map name='step' out='v'>u * 0.5</map></repeat>"
                           "<map name='after' out='y'>w + 1</map></graph>";

typedef struct {
    Document *document;
    Graph *graph;
    Plan *plan;
    Timeline *timeline;
    const Outline *outline;
} Scene;

static Scene scene_new(const char *xml)
{
    static const Target target = {.name = "Test device",
                                  .compute_units = 4,
                                  .vector_bytes = 4,
                                  .alignment = 512,
                                  .group_size = 256,
                                  .group_dims = {256, 256, 64},
                                  .global_bytes = 1 << 30,
                                  .allocation_bytes = 1 << 30,
                                  .local_bytes = 1 << 15,
                                  .constant_bytes = 1 << 16,
                                  .parameter_bytes = 1024,
                                  .has_long = true};
    GError *error = NULL;
    Scene scene = {document_parse(xml, "test.xml", &error)};
    scene.graph = scene.document ? graph_expand(scene.document, NULL, EXPAND_RUN, &error) : NULL;
    scene.plan =
        scene.graph ? plan_new(scene.graph, &target, &(PlanOptions){.reference = true}, &error) : NULL;
    g_assert_no_error(error);
    scene.timeline = timeline_new();
    scene.outline = timeline_add_plan(scene.timeline, scene.plan);
    return scene;
}

/* Frees the plan before it renders, since a timeline must outlive it. */
static Timeline *scene_finish(Scene *scene)
{
    plan_free(scene->plan);
    arena_free(scene->graph->arena);
    document_free(scene->document);
    return scene->timeline;
}

static const Command *find_launch(const Block *block, const char *label)
{
    FOR_EACH (const Command, command, block->commands) {
        const Command *inner =
            command->kind == COMMAND_REPEAT ? find_launch(&command->repeat->body, label) : NULL;
        if (inner || (command->kind == COMMAND_LAUNCH && strcmp(command->label, label) == 0))
            return inner ? inner : command;
    }
    return NULL;
}

static Interval between(int64_t start, int64_t end, int64_t item, int track)
{
    return (Interval){ORIGIN + start * MS, ORIGIN + end * MS, item, track};
}

static void ran(Scene *scene, const char *label, Interval interval)
{
    timeline_add_command(scene->timeline, scene->outline, find_launch(&scene->plan->main, label), interval);
}

/* 20 ms on the device, of which commands cover 16 and take 20 together. */
static void run_diamond(Scene *scene, int64_t at, int64_t item)
{
    timeline_add_transfer(scene->timeline, scene->outline, scene->plan->inputs->pdata[0], 1 << 20,
                          between(at, at + 2, item, 0));
    ran(scene, "quick", between(at + 2, at + 6, item, 0));
    ran(scene, "slow", between(at + 2, at + 12, item, 0));
    ran(scene, "both", between(at + 12, at + 16, item, 0));
    ran(scene, "last", between(at + 16, at + 18, item, 0));
    timeline_add_transfer(scene->timeline, scene->outline, scene->plan->outputs->pdata[0], 1 << 20,
                          between(at + 18, at + 20, item, 0));
}

static void a_run_is_explained(void)
{
    Scene scene = scene_new(diamond);
    timeline_add_stage(scene.timeline, "compile", 0, between(0, 60, NO_ITEM, 0));
    run_diamond(&scene, 60, 0);
    run_diamond(&scene, 80, 1);
    g_autoptr(Timeline) timeline = scene_finish(&scene);
    g_autofree char *table = profile_table(timeline);
    ASSERT_CONTAINS(table, "100 ms in all, with 2 executions of 20.0 ms; the largest part is compile (60%)");
    ASSERT_CONTAINS(table, "commands run for 80% of an execution, and 50% of their time is in slow");
    ASSERT_CONTAINS(table, "20.0 ms of work: upload x → slow → both → last → download last");
    ASSERT_CONTAINS(table, "1.25 commands ran at once on average, and up to 2");
    ASSERT_CONTAINS(table, "up to 3.00 MiB in use on the device; the plan reserves 5.00 MiB");
    CU_ASSERT(g_regex_match_simple("\\* slow +2 +20.0 ms +20% +10.0 ms +10.0 ms +210 MB/s", table, 0, 0));
    ASSERT_CONTAINS(table, "\n  quick ");
}

static void a_slow_first_launch_does_not_bend_the_findings(void)
{
    Scene scene = scene_new(diamond);
    ran(&scene, "quick", between(0, 490, 0, 0));
    ran(&scene, "slow", between(490, 500, 0, 0));
    run_diamond(&scene, 500, 1);
    run_diamond(&scene, 520, 2);
    g_autoptr(Timeline) timeline = scene_finish(&scene);
    g_autofree char *table = profile_table(timeline);
    ASSERT_CONTAINS(table, "3 executions of 20.0 ms (the first took 500 ms)");
    ASSERT_CONTAINS(table, "upload x → slow → both");
}

static void idleness_and_transfers_are_limits_too(void)
{
    Scene idle = scene_new(diamond), moving = scene_new(diamond);
    ran(&idle, "slow", between(0, 1, 0, 0));
    ran(&idle, "last", between(9, 10, 0, 0));
    timeline_add_transfer(moving.timeline, moving.outline, moving.plan->inputs->pdata[0], 1 << 20,
                          between(0, 9, 0, 0));
    ran(&moving, "slow", between(9, 10, 0, 0));
    g_autoptr(Timeline) first = scene_finish(&idle), second = scene_finish(&moving);
    g_autofree char *idle_table = profile_table(first), *moving_table = profile_table(second);
    ASSERT_CONTAINS(idle_table, "the device is idle for 80% of an execution");
    ASSERT_CONTAINS(moving_table, "transfers: they take 90% of an execution");
}

static void a_huge_batch_is_counted_in_full_and_stays_small(void)
{
    Scene scene = scene_new(diamond);
    for (int64_t item = 0; item < 100000; item++) {
        int64_t at = 40 * item;
        g_autofree char *name = g_strdup_printf("scans/frame%" G_GINT64_FORMAT ".tif", item);
        timeline_add_stage(scene.timeline, "read", 1 << 20, between(at, at + 72, item, 1 + (int)item % 2));
        run_diamond(&scene, at + 72, item);
        timeline_add_item(scene.timeline, item, name, item % 10 == 9 ? "the file is cut short" : NULL);
    }
    g_autoptr(Timeline) timeline = scene_finish(&scene);
    g_autofree char *table = profile_table(timeline), *report = profile_report(timeline);
    g_autofree char *trace = profile_trace(timeline);
    ASSERT_CONTAINS(table, "for 100000 items, 25.0 a second; 10000 failed");
    ASSERT_CONTAINS(table, "read: it keeps 2 threads busy for 90% of the time");
    ASSERT_CONTAINS(table, "read 90%, compute 40%, upload 5%, download 5%");
    ASSERT_CONTAINS(report, "scans/frame9.tif");
    ASSERT_CONTAINS(trace, "\"complete\":false");
    CU_ASSERT(strlen(report) < 500000);
    CU_ASSERT(strlen(trace) < 30000000);
}

static void no_stage_is_blamed_for_an_idle_batch(void)
{
    Scene scene = scene_new(diamond);
    timeline_add_stage(scene.timeline, "read", 0, between(0, 30, 0, 1));
    run_diamond(&scene, 980, 0);
    timeline_add_item(scene.timeline, 0, "only.npy", NULL);
    g_autoptr(Timeline) timeline = scene_finish(&scene);
    g_autofree char *table = profile_table(timeline);
    ASSERT_CONTAINS(table, "98% of it went by before the first command ran");
    ASSERT_CONTAINS(table, "launching: every stage is mostly idle");
}

static int count_events(const json_t *trace, const char *phase, const char *name)
{
    size_t index;
    json_t *event;
    int count = 0;
    json_array_foreach (json_object_get(trace, "traceEvents"), index, event) {
        count += strcmp(json_string_value(json_object_get(event, "ph")), phase) == 0 &&
                 strcmp(json_string_value(json_object_get(event, "name")), name) == 0;
    }
    return count;
}

static void a_long_loop_leaves_room_for_what_follows(void)
{
    Scene scene = scene_new(loop);
    for (int64_t step = 0; step < 100000; step++)
        ran(&scene, "step", between(step, step + 1, 0, 0));
    ran(&scene, "after", between(100000, 101000, 0, 0));
    g_autoptr(Timeline) timeline = scene_finish(&scene);
    g_autofree char *table = profile_table(timeline), *text = profile_trace(timeline);
    ASSERT_CONTAINS(table, "101 s of work: step → after");
    CU_ASSERT(g_regex_match_simple("\\* step +100000 +100 s +99% +1.00 ms", table, 0, 0));
    json_t *trace = json_loads(text, 0, NULL);
    ASSERT_INT(count_events(trace, "X", "step"), 1000);
    ASSERT_INT(count_events(trace, "X", "after"), 1);
    ASSERT_INT(count_events(trace, "f", "data"), 1);
    ASSERT_CONTAINS(text, "\"dur\":100000000.0,\"cat\":\"loop\"");
    json_decref(trace);
}

static void an_empty_timeline_renders(void)
{
    g_autoptr(Timeline) timeline = timeline_new();
    g_autofree char *table = profile_table(timeline), *text = profile_trace(timeline);
    g_autofree char *report = profile_report(timeline);
    json_t *trace = json_loads(text, 0, NULL);
    CU_ASSERT(json_is_array(json_object_get(trace, "traceEvents")));
    ASSERT_CONTAINS(table, "no work for the device");
    ASSERT_CONTAINS(report, "</html>");
    json_decref(trace);
}

static void coverage_counts_overlaps_once_however_many_there_are(void)
{
    Coverage coverage = {0};
    for (int64_t at = 0; at < 1000000; at += 10) {
        coverage_add(&coverage, (Span){at + 2, at + 7});
        coverage_add(&coverage, (Span){at, at + 4});
    }
    ASSERT_INT(coverage_length(&coverage), 700000);
    CU_ASSERT(coverage.open->len < 40000);
    coverage_clear(&coverage);
}

SUITE(TEST(a_run_is_explained), TEST(a_slow_first_launch_does_not_bend_the_findings),
      TEST(idleness_and_transfers_are_limits_too), TEST(a_huge_batch_is_counted_in_full_and_stays_small),
      TEST(a_long_loop_leaves_room_for_what_follows), TEST(no_stage_is_blamed_for_an_idle_batch),
      TEST(an_empty_timeline_renders), TEST(coverage_counts_overlaps_once_however_many_there_are))
