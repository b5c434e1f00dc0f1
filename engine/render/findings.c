#include "render/findings.h"

#include "base/order.h"
#include "trace/words.h"

#include <inttypes.h>

enum { MOST_BARS = 5000, MOST_STEPS = 100, MOST_PATH_NAMES = 6, NAME_LENGTH = 40 };

#define WHILE_LAUNCHING "while commands are submitted or compiled for their first launch"

static const double LEAST_LIMITING_LOAD = 0.3;

const char *const findings_columns[COLUMN_COUNT] = {"Count", "Total",   "Share",
                                                    "Mean",  "Fastest", "Bandwidth"};

typedef struct {
    Arena *arena;
    const Timeline *timeline;
    Findings *findings;
    int64_t executions;
    double item_times[TASK_STAGE]; /* summed, by kind of task */
} Analysis;

static const char *percent(Arena *arena, double part, double whole)
{
    return arena_printf(arena, "%d%%", whole > 0 ? (int)(100 * part / whole + 0.5) : 0);
}

static double length(Span span)
{
    return (double)(span.hi - span.lo);
}

void findings_cells(Arena *arena, const Timeline *timeline, const Task *task, const char *cells[COLUMN_COUNT])
{
    double time = (double)task->time;
    cells[0] = arena_printf(arena, "%" PRId64, task->count);
    cells[1] = words_time(arena, time);
    cells[2] = percent(arena, time, length(timeline->whole));
    cells[3] = words_time(arena, time / (double)MAX(task->count, 1));
    cells[4] = words_time(arena, (double)task->shortest);
    cells[5] = task->bytes && time ? words_rate(arena, task->bytes / time * 1e9) : "";
}

static void say(Analysis *analysis, const char *topic, const char *text)
{
    Finding finding = {topic, text};
    g_array_append_val(analysis->findings->summary, finding);
}

static int compare_times(const void *a, const void *b)
{
    const Task *first = *(Task *const *)a, *second = *(Task *const *)b;
    return COMPARE(second->time, first->time);
}

static void sum_tasks(Analysis *analysis)
{
    Findings *findings = analysis->findings;
    FOR_EACH (Task, task, analysis->timeline->tasks) {
        if (task->count)
            g_ptr_array_add(findings->tasks, task);
        if (task->kind < TASK_STAGE)
            analysis->item_times[task->kind] += (double)task->item_time;
    }
    g_ptr_array_sort(findings->tasks, compare_times);
    int64_t most = -1;
    FOR_EACH (const Outline, outline, analysis->timeline->outlines) {
        int64_t time = 0, items = 0;
        FOR_EACH (const Task, task, outline->tasks) {
            time += task->time;
            items = MAX(items, task->items);
        }
        analysis->executions += items;
        findings->outline = time > most ? outline : findings->outline;
        most = MAX(most, time);
    }
}

/* The longest way to the end of a task, if everything started as soon as its waits allow. */
typedef struct {
    double start, end;
    const Task *before; /* the last work before it */
    const Task *last;   /* the work that ends it: itself, unless it is a loop or a join, or never ran */
} Way;

/* For one item. The first is left out if there are others, since a driver may compile during it. */
static double usual_time(const Task *task)
{
    if (task->items < 2)
        return (double)task->item_time;
    return (double)(task->item_time - task->first_item_time) / (double)(task->items - 1);
}

static Way way_to(const Way *ways, const Task *task)
{
    Way way = task->loop ? ways[task->loop->id] : (Way){0};
    for (guint i = 0; i < task->waits->len; i++) {
        const Way *on = &ways[g_array_index(task->waits, TaskWait, i).on->id];
        if (on->end > way.start)
            way = (Way){.start = on->end, .before = on->last};
    }
    way.end = way.start + usual_time(task);
    way.last = task->items ? task : way.before;
    return way;
}

static const char *path_text(Arena *arena, const GPtrArray *backwards)
{
    GString *text = g_string_new("");
    for (guint i = 0, count = backwards->len; i < count; i++) {
        const Task *task = backwards->pdata[count - 1 - i];
        if (count <= MOST_PATH_NAMES || i < MOST_PATH_NAMES - 2 || i == count - 1)
            g_string_append_printf(text, "%s%s", i ? " → " : "", words_line(arena, task->label, NAME_LENGTH));
        else if (i == count - 2)
            g_string_append_printf(text, " → %u more", count - MOST_PATH_NAMES + 1);
    }
    return arena_adopt(arena, g_string_free(text, FALSE), g_free);
}

static void find_critical_path(Analysis *analysis)
{
    Arena *arena = analysis->arena;
    Findings *findings = analysis->findings;
    Way *ways = ARENA_NEW(arena, Way, analysis->timeline->tasks->len), longest = {0};
    FOR_EACH (const Task, task, findings->outline->tasks) {
        Way way = ways[task->id] = way_to(ways, task);
        for (const Task *loop = task->loop; loop && way.end > ways[loop->id].end; loop = loop->loop) {
            ways[loop->id].end = way.end;
            ways[loop->id].last = way.last;
        }
        longest = way.end > longest.end ? way : longest;
    }
    GPtrArray *path = arena_list(arena);
    for (const Task *task = longest.last; task; task = ways[task->id].before) {
        findings->critical[task->id] = true;
        g_ptr_array_add(path, (Task *)task);
    }
    if (path->len)
        say(analysis, "Critical path",
            arena_printf(arena, "%s of work: %s", words_time(arena, longest.end), path_text(arena, path)));
}

static const Task *longest_of(const Findings *findings, TaskKind kind)
{
    FOR_EACH (const Task, task, findings->tasks)
        if (task->kind == kind)
            return task;
    return NULL;
}

/* What takes most of an execution: waiting, transfers or commands. */
static const char *execution_limit(const Analysis *analysis)
{
    Arena *arena = analysis->arena;
    const Timeline *timeline = analysis->timeline;
    double whole = analysis->findings->chart.execution_time * (double)analysis->executions;
    double busy = (double)coverage_length(&timeline->device);
    double commands = (double)coverage_length(&timeline->busy[TASK_COMMAND]);
    const Task *top = longest_of(analysis->findings, TASK_COMMAND);
    if (whole - busy > MAX(commands, busy - commands))
        return arena_printf(arena, "launching: the device is idle for %s of an execution, " WHILE_LAUNCHING,
                            percent(arena, whole - busy, whole));
    whole = MAX(whole, busy);
    if (busy - commands > commands || !top)
        return arena_printf(arena, "transfers: they take %s of an execution",
                            percent(arena, busy - commands, whole));
    return arena_printf(arena,
                        "the device: commands run for %s of an execution, and %s of their time is in %s",
                        percent(arena, commands, whole),
                        percent(arena, (double)top->item_time, analysis->item_times[TASK_COMMAND]),
                        words_line(arena, top->label, NAME_LENGTH));
}

static void describe_run(Analysis *analysis)
{
    Arena *arena = analysis->arena;
    double whole = length(analysis->timeline->whole), execution = analysis->findings->chart.execution_time;
    const Task *stage = longest_of(analysis->findings, TASK_STAGE);
    double first = analysis->findings->chart.first_execution;
    const char *text =
        arena_printf(arena, "%s in all, with %s of %s", words_time(arena, whole),
                     words_count(arena, analysis->executions, "execution"), words_time(arena, execution));
    if (analysis->executions == 0)
        text = arena_printf(arena, "%s in all, with no work for the device", words_time(arena, whole));
    if (first > 2 * execution)
        text = arena_printf(arena, "%s (the first took %s)", text, words_time(arena, first));
    if (stage && (double)stage->time > first + execution * (double)(analysis->executions - 1))
        text = arena_printf(arena, "%s; the largest part is %s (%s)", text, stage->label,
                            percent(arena, (double)stage->time, whole));
    say(analysis, "Time", text);
    if (analysis->executions)
        say(analysis, "Limited by", execution_limit(analysis));
}

static void add_load(Analysis *analysis, const char *name, int workers, int64_t time)
{
    Load load = {name, workers, (double)time / MAX(workers, 1) / MAX(length(analysis->timeline->items), 1)};
    if (time)
        g_array_append_val(analysis->findings->loads, load);
}

static int compare_loads(const void *a, const void *b)
{
    const Load *first = a, *second = b;
    return COMPARE(second->busy, first->busy);
}

/* Threads take their stages in turn, so together those may fill the time although the device leads each. NULL
 * if both are mostly idle. */
static const Load *limiting_load(const GArray *loads)
{
    const Load *top = &g_array_index(loads, Load, 0), *top_stage = NULL;
    double host = 0;
    for (const Load *load = top; load < top + loads->len; load++) {
        host += load->workers ? load->busy : 0;
        top_stage = !top_stage && load->workers ? load : top_stage;
    }
    if (MAX(host, top->busy) < LEAST_LIMITING_LOAD)
        return NULL;
    return host > top->busy ? top_stage : top;
}

static const char *batch_time(const Analysis *analysis)
{
    Arena *arena = analysis->arena;
    const Timeline *timeline = analysis->timeline;
    double whole = MAX(length(timeline->whole), 1);
    double starting = length((Span){timeline->whole.lo, analysis->findings->chart.first_command});
    const char *text = arena_printf(arena, "%s for %s, %s a second", words_time(arena, whole),
                                    words_count(arena, timeline->finished, "item"),
                                    words_figure(arena, (double)timeline->finished / whole * 1e9));
    if (timeline->failed)
        text = arena_printf(arena, "%s; %" PRId64 " failed", text, timeline->failed);
    if (starting > whole / 10)
        text = arena_printf(arena, "%s; %s of it went by before the first command ran", text,
                            percent(arena, starting, whole));
    return text;
}

static void describe_batch(Analysis *analysis)
{
    static const char *const names[TASK_STAGE] = {"compute", "upload", "download"};
    Arena *arena = analysis->arena;
    const Timeline *timeline = analysis->timeline;
    GArray *loads = analysis->findings->loads;
    FOR_EACH (const Task, task, analysis->findings->tasks)
        if (task->kind == TASK_STAGE && task->items)
            add_load(analysis, task->label, (int)g_hash_table_size(task->tracks), task->item_time);
    for (int kind = 0; kind < TASK_STAGE; kind++)
        add_load(analysis, names[kind], 0, coverage_length(&timeline->busy[kind]));
    g_array_sort(loads, compare_loads);

    say(analysis, "Time", batch_time(analysis));
    const Task *compiling = g_hash_table_lookup(timeline->stages_by_name, "compile");
    double before_items = compiling ? (double)(compiling->time - compiling->item_time) : 0;
    if (2 * before_items > length(timeline->whole)) {
        say(analysis, "Limited by",
            arena_printf(arena, "compiling: it took %s of the time, and later runs reuse its work",
                         percent(arena, before_items, length(timeline->whole))));
        return;
    }
    if (!loads->len)
        return;
    const Load *top = analysis->findings->limit = limiting_load(loads);
    if (top)
        say(analysis, "Limited by",
            arena_printf(arena, "%s: it keeps %s busy for %s of the time", top->name,
                         top->workers ? words_count(arena, top->workers, "thread") : "the device",
                         percent(arena, top->busy, 1)));
    else
        say(analysis, "Limited by", "launching: every stage is mostly idle, " WHILE_LAUNCHING);
}

static void describe_overlap(Analysis *analysis)
{
    Arena *arena = analysis->arena;
    const Timeline *timeline = analysis->timeline;
    double commands = (double)coverage_length(&timeline->busy[TASK_COMMAND]);
    double transfers = analysis->item_times[TASK_UPLOAD] + analysis->item_times[TASK_DOWNLOAD];
    double exposed = (double)coverage_length(&timeline->device) - commands;
    if (!commands)
        return;
    int peak = analysis->findings->chart.peak_commands;
    const char *text =
        peak < 2 ? "commands ran one at a time"
                 : arena_printf(arena, "%s commands ran at once on average, and up to %d",
                                words_figure(arena, analysis->item_times[TASK_COMMAND] / commands), peak);
    if (transfers > commands / 100)
        text = arena_printf(arena, "%s; %s of transfer time was hidden behind other work", text,
                            percent(arena, MAX(transfers - exposed, 0), transfers));
    say(analysis, "Overlap", text);
}

Findings findings_new(Arena *arena, const Timeline *timeline)
{
    Findings findings = {.chart = chart_new(arena, timeline, MOST_BARS, MOST_STEPS),
                         .tasks = arena_list(arena),
                         .critical = ARENA_NEW(arena, bool, timeline->tasks->len),
                         .loads = arena_array(arena, sizeof(Load)),
                         .summary = arena_array(arena, sizeof(Finding))};
    Analysis analysis = {arena, timeline, &findings};
    sum_tasks(&analysis);
    if (timeline->finished)
        describe_batch(&analysis);
    else
        describe_run(&analysis);
    if (!findings.outline)
        return findings;
    find_critical_path(&analysis);
    describe_overlap(&analysis);
    say(&analysis, "Memory",
        arena_printf(arena, "up to %s in use on the device; the plan reserves %s%s",
                     words_bytes(arena, (double)findings.chart.peak_bytes),
                     words_bytes(arena, (double)findings.outline->device_bytes),
                     timeline->finished ? " for one item" : ""));
    return findings;
}
