/* The table that --profile prints. */
#include "render/profile.h"

#include "render/findings.h"
#include "trace/words.h"

#include <inttypes.h>

enum { MOST_TASKS = 12, MOST_FAILURES = 5, NAME_LENGTH = 32, CELL_WIDTH = 10, MESSAGE_LENGTH = 160 };

/* How many of a terminal's columns a text takes. */
static int text_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width +=
            g_unichar_iszerowidth(g_utf8_get_char(text)) ? 0 : 1 + g_unichar_iswide(g_utf8_get_char(text));
    return width;
}

static void add_row(GString *table, const char *mark, const char *name, int width, const char *const *cells)
{
    g_string_append_printf(table, "%s %s%*s", mark, name, width - text_width(name), "");
    for (int i = 0; i < COLUMN_COUNT && *cells[i]; i++)
        g_string_append_printf(table, " %*s%s", MAX(CELL_WIDTH - 1 - text_width(cells[i]), 0), "", cells[i]);
    g_string_append_c(table, '\n');
}

static void add_tasks(Arena *arena, GString *table, const Timeline *timeline, const Findings *findings)
{
    guint count = MIN(findings->tasks->len, MOST_TASKS);
    const char *names[MOST_TASKS];
    int width = 0;
    for (guint i = 0; i < count; i++) {
        const Task *task = findings->tasks->pdata[i];
        names[i] = words_line(arena, task->label, NAME_LENGTH);
        names[i] = task->kind == TASK_STAGE ? arena_printf(arena, "%s (host)", names[i]) : names[i];
        width = MAX(width, text_width(names[i]));
    }
    add_row(table, " ", "", width, findings_columns);
    for (guint i = 0; i < count; i++) {
        const Task *task = findings->tasks->pdata[i];
        const char *cells[COLUMN_COUNT];
        findings_cells(arena, timeline, task, cells);
        add_row(table, findings->critical[task->id] ? "*" : " ", names[i], width, cells);
    }
    if (count < findings->tasks->len)
        g_string_append_printf(table, "  and %u shorter\n", findings->tasks->len - count);
}

static void add_loads(GString *table, const GArray *loads)
{
    for (guint i = 0; i < loads->len; i++) {
        const Load *load = &g_array_index(loads, Load, i);
        g_string_append_printf(table, "%-*s%s %d%%%s", i ? 0 : 15, i ? ", " : "Busy", load->name,
                               (int)(100 * load->busy + 0.5), i + 1 == loads->len ? "\n" : "");
    }
}

char *profile_table(const Timeline *timeline)
{
    g_autoptr(Arena) arena = arena_new();
    Findings findings = findings_new(arena, timeline);
    GString *table = g_string_new("");
    add_tasks(arena, table, timeline, &findings);
    g_string_append_c(table, '\n');
    for (guint i = 0; i < findings.summary->len; i++) {
        const Finding *finding = &g_array_index(findings.summary, Finding, i);
        g_string_append_printf(table, "%-15s%s\n", finding->topic, finding->text);
    }
    add_loads(table, findings.loads);
    for (guint i = 0; i < MIN(timeline->failures->len, MOST_FAILURES); i++)
        g_string_append_printf(
            table, "%-15s%s\n", i ? "" : "Failed",
            words_line(arena, g_array_index(timeline->failures, Failure, i).name, MESSAGE_LENGTH));
    if (timeline->failed > MOST_FAILURES)
        g_string_append_printf(table, "%-15sand %" PRId64 " more\n", "", timeline->failed - MOST_FAILURES);
    return g_string_free(table, FALSE);
}
