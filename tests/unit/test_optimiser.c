/* What the optimiser makes of small graphs, for a described CPU and GPU. */
#include "plan_check.h"
#include "planning.h"
#include "suite.h"

#include <string.h>

#define IMAGE "<input name='a' type='float' shape='600, 800'/> <output name='o'/>"
#define LARGE_IMAGE "<input name='a' type='float' shape='4000, 4000'/> <output name='o'/>"
#define VOLUME "<input name='a' type='float' shape='200, 300, 400'/> <output name='o'/>"
#define VECTOR "<input name='a' type='float' shape='4096'/> <output name='o' type='float' shape='4096'/>"
#define BOX(from, to)                                                                                        \
    "<map out='" to "' index='y, x'>" from "[y-1, x] + " from "[y+1, x] + " from "[y, x-1] + " from          \
    "[y, x+1]</map>"
#define KERNEL(size, body, in, out)                                                                          \
    "<kernel entry='k' global='" size                                                                        \
    "'><source><![CDATA[kernel void k(global const float *a, global float *o, float s) {" body               \
    "}]]></source><arg name='a' " in "/><arg name='o' " out "/><arg name='s' value='2'/></kernel>"

#define REVERSE "int i = get_global_id(0); o[i] = a[get_global_size(0) - 1 - i];"

static const Parameter parameters[] = {
    {"a", PARAMETER_GLOBAL, "float", {TYPE_NUMBER, SCALAR_FLOAT, 1}, 4, true, false},
    {"o", PARAMETER_GLOBAL, "float", {TYPE_NUMBER, SCALAR_FLOAT, 1}, 4, true, true},
    {"s", PARAMETER_VALUE, "float", {TYPE_NUMBER, SCALAR_FLOAT, 1}, 4, true, false},
};
static const Signature signature = {parameters, 3, 1024};

static Plan *plan_for(bool cpu, const char *body, PlanOptions options)
{
    Target target = target_of(cpu, cpu ? 128 : 512, true);
    g_autofree char *text = g_strconcat("<graph name='g'>", body, "</graph>", NULL);
    Plan *plan = plan_text(text, &signature, &target, &options);
    CU_ASSERT_PTR_NOT_NULL_FATAL(plan);
    g_autofree char *fault = plan->command_count < 500 ? plan_check(plan) : NULL;
    ASSERT_TEXT(fault ? fault : "", "");
    return plan;
}

/* In one execution. */
static int64_t count_in(const Block *block, CommandKind kind)
{
    int64_t count = 0;
    FOR_EACH (const Command, command, block->commands)
        count += command->kind == COMMAND_REPEAT
                     ? command->repeat->count * count_in(&command->repeat->body, kind)
                     : command->kind == kind;
    return count;
}

static void expect(const char *body, int launches, int fills, int copies)
{
    for (int cpu = 0; cpu < 2; cpu++) {
        g_autoptr(Plan) plan = plan_for(cpu, body, (PlanOptions){0});
        const char *form = "%s: %d launches, %d fills, %d copies";
        g_autofree char *want = g_strdup_printf(form, body, launches, fills, copies);
        g_autofree char *got = g_strdup_printf(form, body, (int)count_in(&plan->main, COMMAND_LAUNCH),
                                               (int)count_in(&plan->main, COMMAND_FILL),
                                               (int)count_in(&plan->main, COMMAND_COPY));
        ASSERT_TEXT(got, want);
    }
}

static void expect_note(const char *body, const char *words)
{
    g_autoptr(Plan) plan = plan_for(true, body, (PlanOptions){0});
    g_autoptr(GString) notes = g_string_new(NULL);
    FOR_EACH (const Note, note, plan->notes)
        g_string_append_printf(notes, "%s %s\n", note->node->name, note->text);
    ASSERT_CONTAINS(notes->str, words);
}

static void maps_fuse_in_chains_and_diamonds(void)
{
    expect(IMAGE
           "<map out='b'>a + 1</map><map out='c'>b * b</map><map out='d'>b - 3</map><map out='o'>c / d</map>",
           1, 0, 0);
    expect(IMAGE
           "<output name='p'/><map out='b'>exp(a)</map><map out='o'>b + 1</map><map out='p'>b * 2</map>",
           1, 0, 0);
    expect(IMAGE "<map out='b'>a * 2</map><map out='o'>b[100:200, 5:] + 1</map>", 1, 0, 0);
    expect(IMAGE "<map out='b'>a * 2</map><map out='o' index='y, x' shape='800, 600'>b[x, y]</map>", 1, 0, 0);
}

static void unused_nodes_and_copies_vanish(void)
{
    expect(IMAGE "<reduce op='sum' in='a' out='unused'/><map out='b'>a</map><map out='c'>b</map><map "
                 "out='o'>c + 1</map>",
           1, 0, 0);
    expect(VECTOR "<buffer name='t' type='float' shape='4096'/>" KERNEL(
               "4096", REVERSE, "in='a'", "out='t' clear='no'") "<map out='o'>t</map>",
           1, 0, 0);
}

static void the_reference_keeps_each_node(void)
{
    g_autoptr(Plan) plan =
        plan_for(true, IMAGE "<map out='b'>a</map><map out='c'>b + 1</map><map out='o'>c * 2</map>",
                 (PlanOptions){.reference = true});
    ASSERT_INT(count_in(&plan->main, COMMAND_LAUNCH), 3);
    ASSERT_INT(plan->storages->len, 4);
    CU_ASSERT(plan->in_order && plan->queue_count == 1);
}

static void a_long_chain_reuses_a_few_kernels(void)
{
    g_autoptr(Plan) plan = plan_for(false,
                                    "<input name='v0' type='float' shape='256'/><output name='o'/>"
                                    "<for var='i' from='0' to='5000'><map out='v{i+1}'>v{i} * 0.5 + "
                                    "1</map></for><map out='o'>v5000</map>",
                                    (PlanOptions){0});
    g_autoptr(GHashTable) entries = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const Command, command, plan->main.commands)
        g_hash_table_add(entries, (void *)command->launch->entry);
    CU_ASSERT(plan->main.commands->len < 30);
    CU_ASSERT(g_hash_table_size(entries) <= 3);
    ASSERT_INT(plan->device_bytes, 3 * 1024);
}

static void stencils_fuse(void)
{
    expect(IMAGE BOX("a", "b") "<map out='c'>b * b</map>" BOX("c", "d") "<map out='o'>d - a</map>", 1, 0, 0);
    expect("<input name='a' type='uchar' shape='600, 800, 3'/><output name='o'/><map out='b' index='y, x, "
           "c'>a[y, x-1, c] + a[y, x+1, c]</map>"
           "<map out='o' index='y, x, c' border='mirror'>b[y-1, x, c] + b[y+1, x, c]</map>",
           1, 0, 0);
    /* These rows are too short for a window that reaches 20 columns, so the branches are inlined. */
    expect("<input name='a' type='float' shape='60, 50'/><output name='o'/>"
           "<map out='b' index='y, x'>a[y, x+10] + 1</map><map out='c' index='y, x'>a[y+1, x] * 2</map>"
           "<map out='o' index='y, x'>b[y+1, x] + c[y, x+10]</map>",
           1, 0, 0);
    expect_note(IMAGE BOX("a", "b") "<map out='c' index='y, x'>exp(b[y, x+1])</map><map out='o' index='y, x' "
                                    "border='wrap'>c[y+1, x+1] + c[y-1, x-1] + c[y, x]</map>",
                "a wrapping border meets another kind");
}

static void loops_take_several_steps_a_launch(void)
{
    for (int count = 0; count < 40; count++) {
        g_autofree char *body = g_strdup_printf(
            IMAGE
            "<repeat count='%d'><carry name='u' init='a' next='v' final='o'/>" BOX("u", "v") "</repeat>",
            count);
        for (int cpu = 0; cpu < 2; cpu++) {
            g_autoptr(Plan) plan = plan_for(cpu, body, (PlanOptions){0});
            CU_ASSERT(count_in(&plan->main, COMMAND_LAUNCH) <= ceil_div(count, 4));
            ASSERT_INT(count_in(&plan->main, COMMAND_COPY), count == 0);
            CU_ASSERT(plan->device_bytes <= sizeof(float) * 600 * 800 * 4);
        }
    }
    expect_note(IMAGE "<repeat count='9' var='t'><carry name='u' init='a' next='v' final='o'/><map out='v'>u "
                      "+ t</map></repeat>",
                "is a loop inside one kernel");
}

static void a_cpu_takes_many_steps_with_the_code_of_one(void)
{
    const char *form = VOLUME "<repeat count='%d' var='t'><carry name='u' init='a[0]' next='v' final='o'/>"
                              "<map out='v' index='y, x'>u[y-1, x] + u[y, x+1] + a[t, y, x]</map></repeat>";
    size_t lengths[2];
    for (int i = 0; i < 2; i++) {
        g_autofree char *body = g_strdup_printf(form, i ? 192 : 6);
        g_autoptr(Plan) plan = plan_for(true, body, (PlanOptions){0});
        CU_ASSERT(count_in(&plan->main, COMMAND_LAUNCH) <= (i ? 24 : 2));
        lengths[i] = strlen(((Program *)plan->programs->pdata[0])->text);
    }
    CU_ASSERT(lengths[1] < lengths[0] * 5 / 4);
}

static void a_read_wholly_in_a_zero_border_needs_no_writer(void)
{
    expect("<input name='a' type='float' shape='9, 4'/><output name='o'/><output name='p'/><buffer name='t' "
           "type='float' shape='9, 4'/>"
           "<map out='o' index='y, x' border='zero'>t[y, x+8] + 1</map><map out='t'>a * 2</map><map "
           "out='p'>t + 1</map>",
           2, 0, 0);
}

static void a_start_that_no_step_reads_is_not_computed(void)
{
    expect(IMAGE BOX("a", "b") "<repeat count='17'><carry name='u' init='b' next='v' final='o'/><map "
                               "out='v'>a + 1</map></repeat>",
           1, 0, 0);
}

static void maps_fuse_around_reductions(void)
{
    expect(IMAGE "<reduce op='max' in='a' axis='1' keepdims='yes' out='top'/><map out='e'>exp(a - top)</map>"
                 "<reduce op='sum' in='e' axis='1' out='all'/><map out='o'>e / all[:, None]</map>",
           1, 0, 0);
    expect(IMAGE "<reduce op='mean' in='a' axis='1' keepdims='yes' out='m'/><reduce op='std' in='a' axis='1' "
                 "keepdims='yes' out='s'/>"
                 "<map out='o'>(a - m) / s</map>",
           1, 0, 0);
    g_autoptr(Plan) plan =
        plan_for(true, IMAGE "<map out='b'>a * a</map><reduce op='sum' in='b' out='o'/>", (PlanOptions){0});
    CU_ASSERT(plan->device_bytes < sizeof(float) * 600 * 801);
}

static void stencils_on_other_axes_fuse(void)
{
    expect(VOLUME "<map out='b' index='z, y, x'>a[z-1, y, x] + a[z+1, y, x]</map><map out='o' index='z, y, "
                  "x'>b[z+1, y, x] - b[z, y-1, x]</map>",
           1, 0, 0);
}

static void a_kept_rim_takes_several_steps_a_launch(void)
{
    for (int cpu = 0; cpu < 2; cpu++) {
        g_autoptr(Plan) plan = plan_for(
            cpu,
            LARGE_IMAGE "<repeat count='24'><carry name='u' init='a' next='v' final='o'/><buffer name='v' "
                        "type='float' shape='4000, 4000'/>"
                        "<map out='v[1:-1, 1:-1]'>u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:]</map></repeat>",
            (PlanOptions){0});
        CU_ASSERT(count_in(&plan->main, COMMAND_LAUNCH) <= 12);
        ASSERT_INT(count_in(&plan->main, COMMAND_COPY), 0);
    }
}

static void a_recurrence_is_one_launch(void)
{
    expect("<input name='a' type='float' shape='600, 800'/><output name='o' type='float' shape='600, 800'/>"
           "<repeat count='600' var='t'><carry name='s' init='a[0]' next='n'/><map out='n'>0.9 * s + "
           "a[t]</map><map out='o[t]'>n</map></repeat>",
           1, 0, 0);
}

static void a_window_of_taps_is_never_stored(void)
{
    const char *body = IMAGE "<map out='v' index='j, i, y, x' shape='9, 9, 600, 800'>exp(a[y + j - 4, x + i "
                             "- 4] - a[y, x])</map><map out='w'>v * v</map>"
                             "<reduce op='sum' axis='0, 1' in='v' out='s'/><reduce op='sum' axis='0, 1' "
                             "in='w' out='t'/><map out='o'>t / s</map>";
    expect(body, 1, 0, 0);
}

static void a_crop_computes_only_what_it_needs(void)
{
    g_autoptr(Plan) plan = plan_for(
        true, LARGE_IMAGE BOX("a", "b") BOX("b", "c") BOX("c", "d") "<map out='o'>d[100:164, 200:264]</map>",
        (PlanOptions){0});
    CU_ASSERT(plan->device_bytes < sizeof(float) * (4000 * 4000 + 4 * 70 * 70));
}

static void a_cpu_updates_a_carry_where_it_lies(void)
{
    const char *body = LARGE_IMAGE "<repeat count='9'><carry name='u' init='a' next='v' final='o'/><reduce "
                                   "op='max' in='u' out='top'/><map out='v'>u / top + a</map></repeat>";
    g_autoptr(Plan) cpu = plan_for(true, body, (PlanOptions){0}),
                    gpu = plan_for(false, body, (PlanOptions){0});
    ASSERT_INT(cpu->device_bytes / (sizeof(float) * 4000 * 4000), 2);
    ASSERT_INT(gpu->device_bytes / (sizeof(float) * 4000 * 4000), 3);
}

static void like_nodes_share_a_launch(void)
{
    const char *rows = "<input name='a' type='float' shape='500, 100'/><output name='o' type='float' "
                       "shape='500, 100'/><for var='i' from='0' to='500'>";
    g_autofree char *maps =
        g_strconcat(rows, "<map out='t'>a[499 - i] * i</map><map out='o[i]'>t + 1</map></for>", NULL);

    expect(maps, 1, 0, 0);
}

static void aligned_writers_run_side_by_side_without_copies(void)
{
    const char *body =
        VECTOR "<for var='i' from='0' to='4'>" KERNEL("1024", REVERSE, "in='a[1024 * i:1024 * (i + 1)]'",
                                                      "out='o[1024 * i:1024 * (i + 1)]' clear='no'") "</for>";
    expect(body, 4, 0, 0);
    g_autoptr(Plan) plan = plan_for(false, body, (PlanOptions){0});
    ASSERT_INT(plan->queue_count, 4);
    FOR_EACH (const Command, command, plan->main.commands)
        ASSERT_INT(command->wait_count, 0);
}

static void a_reader_waits_only_for_its_own_tile(void)
{
    g_autoptr(Plan) plan =
        plan_for(false,
                 "<input name='a' type='float' shape='30, 30'/><output name='o' type='float' shape='30, 30'/>"
                 "<output name='p' type='float' shape='30, 15'/>" KERNEL("450", REVERSE, "in='a[:15]'",
                                                                         "out='o[:, :15]' clear='no'")
                     KERNEL("450", REVERSE, "in='a[:15]'", "out='o[:, 15:]' clear='no'")
                         KERNEL("450", REVERSE, "in='o[:, 15:]'", "out='p' clear='no'"),
                 (PlanOptions){0});
    const Storage *p = ((const Port *)plan->outputs->pdata[1])->storage;
    int found = 0;
    FOR_EACH (const Command, command, plan->main.commands)
        if (command->uses[command->use_count - 1].view->storage == p)
            found += command->wait_count == 1 && command->waits->on->wait_count == 0;
    ASSERT_INT(found, 1);
}

static void kernels_work_in_place_where_nothing_needs_the_original(void)
{
#define BUMP(from, to) KERNEL("1", "o[3] += s;", "unused='yes'", "in='" from "' out='" to "'")
    expect(VECTOR "<map out='t'>a + 1</map>" BUMP("t", "u") BUMP("u", "o"), 3, 0, 0);
    expect(VECTOR BUMP("a", "o"), 1, 0, 1);
    expect(VECTOR "<map out='t'>a + 1</map>" BUMP("t", "u") "<map out='o'>t + u</map>", 3, 0, 1);
    expect(VECTOR
           "<repeat count='100'><carry name='u' init='a' next='v' final='o'/>" BUMP("u", "v") "</repeat>",
           100, 0, 1);
}

static void independent_branches_do_not_share_storage(void)
{
    g_autoptr(Plan) plan = plan_for(
        false,
        VECTOR
        "<for var='i' from='0' to='4'><buffer name='t' type='float' shape='1024'/><buffer name='u' "
        "type='float' shape='1024'/>" KERNEL("1024", REVERSE, "in='a[:1024]'", "out='t' clear='no'")
            KERNEL("1024", REVERSE, "in='t'", "out='u' clear='no'")
                KERNEL("1024", REVERSE, "in='u'", "out='o[1024 * i:1024 * (i + 1)]' clear='no'") "</for>",
        (PlanOptions){0});
    FOR_EACH (const Command, command, plan->main.commands)
        CU_ASSERT(command->wait_count == 0 ||
                  (command->wait_count == 1 && command->waits->reason == WAIT_DATA));
}

static void only_the_rectangle_that_is_read_is_uploaded(void)
{
    const char *body = IMAGE "<map out='o'>a[10:20, 100:150] + a[15:25, 120:170]</map>";
    g_autoptr(Plan) gpu = plan_for(false, body, (PlanOptions){0}),
                    cpu = plan_for(true, body, (PlanOptions){0});
    const Port *cropped = gpu->inputs->pdata[0], *whole = cpu->inputs->pdata[0];
    CU_ASSERT(memcmp(cropped->box, (Span[]){{10, 25}, {100, 170}}, 2 * sizeof(Span)) == 0);
    ASSERT_INT(cropped->storage->bytes, sizeof(float) * 15 * 70);
    ASSERT_INT(box_count(2, whole->box), 600 * 800);
}

static void work_on_shared_inputs_runs_once(void)
{
    g_autoptr(Plan) plan = plan_for(
        true,
        IMAGE
        "<input name='d' type='float' shape='600, 800'/><map out='e'>log(d)</map><map out='o'>a - e</map>",
        (PlanOptions){.shared_inputs = (bool[]){false, true}});
    ASSERT_INT(count_in(&plan->once, COMMAND_LAUNCH), 1);
    ASSERT_INT(count_in(&plan->main, COMMAND_LAUNCH), 1);
}

static void new_sizes_and_values_keep_the_source(void)
{
    const char *form = "<param name='k' type='float' default='%d'/><input name='a' type='float' shape='%d, "
                       "%d'/><output name='o'/>" BOX("a", "b") BOX("b", "c") "<map out='o'>k * c</map>";
    g_autofree char *small = g_strdup_printf(form, 2, 1100, 1536),
                    *large = g_strdup_printf(form, 3, 1200, 1792);
    for (int cpu = 0; cpu < 2; cpu++) {
        g_autoptr(Plan) a = plan_for(cpu, small, (PlanOptions){0}),
                        b = plan_for(cpu, large, (PlanOptions){0});
        ASSERT_TEXT(((Program *)a->programs->pdata[0])->text, ((Program *)b->programs->pdata[0])->text);
    }
}

SUITE(TEST(maps_fuse_in_chains_and_diamonds), TEST(unused_nodes_and_copies_vanish),
      TEST(the_reference_keeps_each_node), TEST(a_long_chain_reuses_a_few_kernels), TEST(stencils_fuse),
      TEST(loops_take_several_steps_a_launch), TEST(a_start_that_no_step_reads_is_not_computed),
      TEST(a_cpu_takes_many_steps_with_the_code_of_one), TEST(a_read_wholly_in_a_zero_border_needs_no_writer),
      TEST(maps_fuse_around_reductions), TEST(stencils_on_other_axes_fuse),
      TEST(a_kept_rim_takes_several_steps_a_launch), TEST(a_recurrence_is_one_launch),
      TEST(a_window_of_taps_is_never_stored), TEST(a_crop_computes_only_what_it_needs),
      TEST(a_cpu_updates_a_carry_where_it_lies), TEST(like_nodes_share_a_launch),
      TEST(aligned_writers_run_side_by_side_without_copies), TEST(a_reader_waits_only_for_its_own_tile),
      TEST(kernels_work_in_place_where_nothing_needs_the_original),
      TEST(independent_branches_do_not_share_storage), TEST(only_the_rectangle_that_is_read_is_uploaded),
      TEST(work_on_shared_inputs_runs_once), TEST(new_sizes_and_values_keep_the_source))
