/* Fills in the page: page/report.js draws the data. */
#include "render/profile.h"

#include "base/embedded.h"
#include "render/findings.h"
#include "render/graphviz.h"
#include "trace/words.h"

#include <math.h>
#include <string.h>

static json_t *task_json(Arena *arena, const Timeline *timeline, const Findings *findings, const Task *task)
{
    json_t *cells = json_array(), *waits = json_array(), *boxes = json_array();
    const char *texts[COLUMN_COUNT];
    findings_cells(arena, timeline, task, texts);
    for (int i = 0; i < COLUMN_COUNT; i++)
        json_array_append_new(cells, json_text(texts[i]));
    for (guint i = 0; i < task->waits->len; i++) {
        const TaskWait *wait = &g_array_index(task->waits, TaskWait, i);
        json_array_append_new(waits, json_pack("[is]", wait->on->id, words_wait_reason(wait->reason)));
    }
    for (guint i = 0; i < task->boxes->len && task->outline == findings->outline; i++)
        json_array_append_new(boxes, json_integer(g_array_index(task->boxes, int, i)));
    return json_pack("{so ss so si sI sI sI sb so so so}", "label", json_text(task->label), "kind",
                     task_kind_name(task->kind), "nodes", json_text(task->nodes), "loop",
                     task->loop ? task->loop->id : -1, "time", (json_int_t)task->time, "shortest",
                     (json_int_t)task->shortest, "longest", (json_int_t)task->longest, "critical",
                     findings->critical[task->id], "cells", cells, "waits", waits, "boxes", boxes);
}

static void add_tasks(Arena *arena, json_t *data, const Timeline *timeline, const Findings *findings)
{
    json_t *tasks = json_array(), *ranking = json_array(), *columns = json_array();
    FOR_EACH (const Task, task, timeline->tasks)
        json_array_append_new(tasks, task_json(arena, timeline, findings, task));
    FOR_EACH (const Task, task, findings->tasks)
        json_array_append_new(ranking, json_integer(task->id));
    for (int i = 0; i < COLUMN_COUNT; i++)
        json_array_append_new(columns, json_text(findings_columns[i]));
    json_object_update_new(data,
                           json_pack("{so so so}", "tasks", tasks, "ranking", ranking, "columns", columns));
}

/* [task, row, start, length, item, step, the bars it waited for…] */
static json_t *bar_json(const Timeline *timeline, const Chart *chart, const Bar *bar)
{
    const Activity *activity = &bar->activity;
    Interval when = activity->when;
    json_t *list =
        json_pack("[iiIIIi]", activity->task->id, bar->row, (json_int_t)(when.start - timeline->whole.lo),
                  (json_int_t)(when.end - when.start), (json_int_t)when.item, activity->turn);
    for (int link = bar->first_link; link < bar->first_link + bar->link_count; link++)
        json_array_append_new(list, json_integer(g_array_index(chart->links, Link, link).bar));
    return list;
}

static void add_chart(Arena *arena, json_t *data, const Timeline *timeline, const Chart *chart)
{
    json_t *rows = json_array(), *bars = json_array(), *memory = json_array(), *names = json_object();
    for (guint i = 0; i < chart->rows->len; i++)
        json_array_append_new(rows, json_text(g_array_index(chart->rows, Row, i).name));
    for (guint i = 0; i < chart->bars->len; i++) {
        const Bar *bar = &g_array_index(chart->bars, Bar, i);
        const char *name = timeline_item_name(timeline, bar->activity.when.item);
        json_array_append_new(bars, bar_json(timeline, chart, bar));
        if (name)
            json_object_set_new(names, arena_printf(arena, "%" G_GINT64_FORMAT, bar->activity.when.item),
                                json_text(name));
    }
    for (guint i = 0; i < chart->memory->len; i++) {
        const Level *level = &g_array_index(chart->memory, Level, i);
        json_array_append_new(memory, json_pack("[II]", (json_int_t)(level->time - timeline->whole.lo),
                                                (json_int_t)level->bytes));
    }
    json_object_update_new(data, json_pack("{so so so so ss sb sI}", "rows", rows, "bars", bars, "memory",
                                           memory, "itemNames", names, "peakMemory",
                                           words_bytes(arena, (double)chart->peak_bytes), "partial",
                                           chart->partial, "itemsShown", (json_int_t)chart->item_count));
}

static void add_summary(json_t *data, const Timeline *timeline, const Findings *findings)
{
    json_t *summary = json_array(), *loads = json_array(), *failures = json_array();
    for (guint i = 0; i < findings->summary->len; i++) {
        const Finding *finding = &g_array_index(findings->summary, Finding, i);
        json_array_append_new(summary, json_pack("[so]", finding->topic, json_text(finding->text)));
    }
    for (guint i = 0; i < findings->loads->len; i++) {
        const Load *load = &g_array_index(findings->loads, Load, i);
        json_array_append_new(
            loads, json_pack("[sifb]", load->name, load->workers, load->busy, load == findings->limit));
    }
    for (guint i = 0; i < timeline->failures->len; i++) {
        const Failure *failure = &g_array_index(timeline->failures, Failure, i);
        json_array_append_new(failures,
                              json_pack("[oo]", json_text(failure->name), json_text(failure->message)));
    }
    json_object_update_new(data, json_pack("{so so so sI sI}", "summary", summary, "loads", loads, "failures",
                                           failures, "failed", (json_int_t)timeline->failed, "finished",
                                           (json_int_t)timeline->finished));
}

/* JSON has no NaN and no infinity. */
static json_t *finite_json(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static const char *range_text(Arena *arena, const Preview *preview)
{
    GString *text = g_string_new(NULL);
    if (preview->least <= preview->most)
        g_string_append_printf(text, "%.7g to %.7g, ", preview->least, preview->most);
    if (text->len || preview->nans || preview->infinities)
        g_string_append(text, preview->nans ? words_count(arena, preview->nans, "NaN") : "no NaN");
    if (preview->infinities)
        g_string_append_printf(text, ", %" G_GINT64_FORMAT " infinite", preview->infinities);
    if (text->len && preview->is_sampled)
        g_string_append(text, " in what is shown");
    return arena_adopt(arena, g_string_free(text, false), g_free);
}

static json_t *preview_json(Arena *arena, const PortPreview *port)
{
    const Preview *preview = port->preview;
    json_t *entry = json_pack("{so sb sI so so so ss sI so}", "name", json_text(port->name), "input",
                              port->is_input, "item", (json_int_t)port->item, "itemName",
                              json_text(port->item_name), "form", json_text(preview->form), "part",
                              json_text(preview->part), "range", range_text(arena, preview), "nans",
                              (json_int_t)preview->nans, "text", json_text(preview->text));
    if (preview->png) {
        g_autofree char *digits =
            g_base64_encode(g_bytes_get_data(preview->png, NULL), g_bytes_get_size(preview->png));
        json_object_update_new(entry,
                               json_pack("{ss+ s[oo]}", "picture", "data:image/png;base64,", digits, "scale",
                                         finite_json(preview->black), finite_json(preview->white)));
    }
    if (preview->series) {
        json_t *series = json_array();
        for (guint i = 0; i < preview->series->len; i++)
            json_array_append_new(series, finite_json(g_array_index(preview->series, double, i)));
        json_object_update_new(entry, json_pack("{so si}", "series", series, "channels", preview->channels));
    }
    return entry;
}

static void add_previews(Arena *arena, json_t *data, const GArray *previews)
{
    json_t *list = json_array();
    for (guint i = 0; previews && i < previews->len; i++)
        json_array_append_new(list, preview_json(arena, &g_array_index(previews, PortPreview, i)));
    json_object_set_new(data, "previews", list);
}

static void append_data(GString *page, Arena *arena, const Timeline *timeline, const Findings *findings)
{
    const Outline *outline = findings->outline;
    json_t *data = json_pack("{so so}", "graph", json_text(outline ? outline->graph : "cldag"), "device",
                             json_text(outline ? outline->device : ""));
    add_summary(data, timeline, findings);
    add_previews(arena, data, timeline->previews);
    add_tasks(arena, data, timeline, findings);
    add_chart(arena, data, timeline, &findings->chart);
    g_autofree char *text = json_finish(data, JSON_COMPACT | JSON_REAL_PRECISION(7));
    /* Without a "<", nothing in the data can end its script element. */
    g_auto(GStrv) parts = g_strsplit(text, "<", -1);
    g_string_append(page, arena_adopt(arena, g_strjoinv("\\u003c", parts), g_free));
}

static void append_graph(GString *page, Arena *arena, const Outline *outline)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) svg = outline ? graphviz_render(outline->dot, "svg", &error) : NULL;
    size_t size = 0;
    const char *text = svg ? g_bytes_get_data(svg, &size) : NULL;
    /* HTML wants neither the XML prologue nor the namespaces that end the opening tag. */
    const char *tag = text ? g_strstr_len(text, (gssize)size, "<svg") : NULL;
    const char *names = tag ? g_strstr_len(tag, text + size - tag, " xmlns") : NULL;
    const char *rest = names ? memchr(names, '>', (size_t)(text + size - names)) : NULL;
    if (rest)
        g_string_append_len(g_string_append_len(page, tag, names - tag), rest, text + size - rest);
    else if (error)
        g_string_append(
            page,
            arena_adopt(arena, g_markup_printf_escaped("<p>%s</p>", words_line(arena, error->message, 200)),
                        g_free));
}

char *profile_report(const Timeline *timeline)
{
    g_autoptr(Arena) arena = arena_new();
    Findings findings = findings_new(arena, timeline);
    GString *page = g_string_new("");
    /* Every second part names what goes there: the data, the graph, or another file of the page. */
    g_auto(GStrv) parts = g_strsplit(embedded_file("engine/render/page/report.html")->text, "@@", -1);
    for (int i = 0; parts[i]; i++) {
        if (i % 2 == 0)
            g_string_append(page, parts[i]);
        else if (strcmp(parts[i], "data") == 0)
            append_data(page, arena, timeline, &findings);
        else if (strcmp(parts[i], "graph") == 0)
            append_graph(page, arena, findings.outline);
        else
            g_string_append(page,
                            embedded_file(arena_printf(arena, "engine/render/page/%s", parts[i]))->text);
    }
    return g_string_free(page, FALSE);
}
