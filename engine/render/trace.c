/* Chrome's Trace Event Format: a process for the host and one for the device, and a thread for each row. */
#include "render/profile.h"

#include "render/chart.h"
#include "trace/words.h"

enum { TRACE_VERSION = 1, HOST = 1, DEVICE = 2, MOST_LINKS = 64 };

typedef struct {
    const Timeline *timeline;
    Chart chart;
    GString *text;
    const char *separator;
} Trace;

/* Events are written one by one: as a tree, a long trace would take ten times the memory. */
static void add_event(Trace *trace, json_t *event)
{
    g_autofree char *line = json_finish(event, JSON_COMPACT | JSON_REAL_PRECISION(15));
    g_string_append(g_string_append(trace->text, trace->separator), line);
    trace->separator = ",";
}

static double microseconds(const Trace *trace, int64_t time)
{
    return (double)(time - trace->timeline->whole.lo) / 1000;
}

static int process_of(const Trace *trace, int row)
{
    return g_array_index(trace->chart.rows, Row, row).host ? HOST : DEVICE;
}

static json_t *new_event(const Trace *trace, const char *phase, const char *name, int row, int64_t time)
{
    return json_pack("{ss so si si sf}", "ph", phase, "name", json_text(name), "pid", process_of(trace, row),
                     "tid", row + 1, "ts", microseconds(trace, time));
}

static void add_metadata(Trace *trace, const char *name, int process, int thread, json_t *args)
{
    add_event(trace, json_pack("{ss ss si si so}", "ph", "M", "name", name, "pid", process, "tid", thread,
                               "args", args));
}

static void add_names(Trace *trace)
{
    const GPtrArray *outlines = trace->timeline->outlines;
    const char *device = outlines->len ? ((const Outline *)outlines->pdata[0])->device : "device";
    add_metadata(trace, "process_name", HOST, 0, json_pack("{ss}", "name", "host"));
    add_metadata(trace, "process_name", DEVICE, 0, json_pack("{so}", "name", json_text(device)));
    for (int row = 0; row < (int)trace->chart.rows->len; row++) {
        const char *name = g_array_index(trace->chart.rows, Row, row).name;
        add_metadata(trace, "thread_name", process_of(trace, row), row + 1, json_pack("{ss}", "name", name));
        add_metadata(trace, "thread_sort_index", process_of(trace, row), row + 1,
                     json_pack("{si}", "sort_index", row));
    }
}

static json_t *bar_arguments(const Trace *trace, const Activity *activity)
{
    const Task *task = activity->task;
    const char *name = timeline_item_name(trace->timeline, activity->when.item);
    return json_pack("{so* so* so* so* so* so*}", "item",
                     activity->when.item == NO_ITEM ? NULL : json_integer(activity->when.item), "item_name",
                     name ? json_text(name) : NULL, "step", task->loop ? json_integer(activity->turn) : NULL,
                     "queue", task->kind < TASK_STAGE ? json_integer(activity->when.track) : NULL, "bytes",
                     activity->bytes ? json_integer((json_int_t)activity->bytes) : NULL, "nodes",
                     task->nodes ? json_text(task->nodes) : NULL);
}

static void add_bar(Trace *trace, const Bar *bar)
{
    const Activity *activity = &bar->activity;
    json_t *event = new_event(trace, "X", activity->task->label, bar->row, activity->when.start);
    json_object_update_new(event, json_pack("{sf ss so}", "dur",
                                            (double)(activity->when.end - activity->when.start) / 1000, "cat",
                                            task_kind_name(activity->task->kind), "args",
                                            bar_arguments(trace, activity)));
    add_event(trace, event);
}

/* Each end of an arrow belongs to the slice around its time. */
static void add_arrow_end(Trace *trace, const char *phase, int link, const Bar *bar)
{
    const char *reason = words_wait_reason(g_array_index(trace->chart.links, Link, link).reason);
    Interval when = bar->activity.when;
    json_t *event = new_event(trace, phase, reason, bar->row, when.start + (when.end - when.start) / 2);
    json_object_update_new(event, json_pack("{ss si ss}", "cat", "wait", "id", link + 1, "bp", "e"));
    add_event(trace, event);
}

static void add_memory(Trace *trace)
{
    for (guint i = 0; i < trace->chart.memory->len; i++) {
        const Level *level = &g_array_index(trace->chart.memory, Level, i);
        add_event(trace, json_pack("{ss ss si si sf s{sI}}", "ph", "C", "name", "memory in use", "pid",
                                   DEVICE, "tid", 0, "ts", microseconds(trace, level->time), "args", "bytes",
                                   (json_int_t)level->bytes));
    }
}

static void add_failures(Trace *trace)
{
    for (guint i = 0; i < trace->timeline->failures->len; i++) {
        const Failure *failure = &g_array_index(trace->timeline->failures, Failure, i);
        add_event(trace, json_pack("{ss ss ss si si sf s{sI so so}}", "ph", "i", "name", "failed", "s", "p",
                                   "pid", HOST, "tid", 0, "ts", microseconds(trace, failure->time), "args",
                                   "item", (json_int_t)failure->item, "item_name", json_text(failure->name),
                                   "message", json_text(failure->message)));
    }
}

char *profile_trace(const Timeline *timeline)
{
    g_autoptr(Arena) arena = arena_new();
    Trace trace = {timeline, chart_new(arena, timeline, G_MAXINT, G_MAXINT), g_string_new(""), ""};
    g_string_printf(trace.text, "{\"otherData\":{\"version\":%d,\"complete\":%s},\"traceEvents\":[\n",
                    TRACE_VERSION, trace.chart.partial ? "false" : "true");
    add_names(&trace);
    const Bar *bars = (const Bar *)trace.chart.bars->data;
    for (guint i = 0; i < trace.chart.bars->len; i++) {
        add_bar(&trace, &bars[i]);
        for (int link = bars[i].first_link; link < bars[i].first_link + MIN(bars[i].link_count, MOST_LINKS);
             link++) {
            add_arrow_end(&trace, "s", link, &bars[g_array_index(trace.chart.links, Link, link).bar]);
            add_arrow_end(&trace, "f", link, &bars[i]);
        }
    }
    add_memory(&trace);
    add_failures(&trace);
    return g_string_free(g_string_append(trace.text, "]}\n"), FALSE);
}
