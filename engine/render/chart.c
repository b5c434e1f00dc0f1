#include "render/chart.h"

#include "base/order.h"

#include <inttypes.h>

static Bar *bar_at(const Chart *chart, guint index)
{
    return &g_array_index(chart->bars, Bar, index);
}

static int compare_starts(const void *a, const void *b)
{
    const Activity *first = &((const Bar *)a)->activity, *second = &((const Bar *)b)->activity;
    return COMPARE(first->when.start, second->when.start);
}

static int compare_items(const void *a, const void *b)
{
    const Activity *first = &((const Bar *)a)->activity, *second = &((const Bar *)b)->activity;
    return COMPARE(first->when.item, second->when.item);
}

/* Rows come in this order: the host's threads, uploads, loops, the queues, downloads. */
static int64_t track_order(const Bar *bar)
{
    static const int places[] = {
        [TASK_STAGE] = 0, [TASK_UPLOAD] = 1, [TASK_LOOP] = 2, [TASK_COMMAND] = 3, [TASK_DOWNLOAD] = 4};
    TaskKind kind = bar->activity.task->kind;
    return ((int64_t)places[kind] << 32) +
           (kind == TASK_STAGE || kind == TASK_COMMAND ? bar->activity.when.track : 0);
}

static int compare_tracks(const void *a, const void *b)
{
    return track_order(a) != track_order(b) ? COMPARE(track_order(a), track_order(b)) : compare_starts(a, b);
}

/* Leaves the bars in the order of their items. */
static void choose_bars(Chart *chart, const Timeline *timeline, int most_bars, int most_steps)
{
    for (guint i = 0; i < timeline->activities->len; i++) {
        Bar bar = {g_array_index(timeline->activities, Activity, i)};
        if (bar.activity.turn < most_steps)
            g_array_append_val(chart->bars, bar);
    }
    g_array_sort(chart->bars, compare_items);
    guint count = 0;
    for (int64_t item = NO_ITEM; count < chart->bars->len; count++) {
        if (bar_at(chart, count)->activity.when.item == item)
            continue;
        if (count >= (guint)most_bars && chart->item_count)
            break;
        item = bar_at(chart, count)->activity.when.item;
        chart->item_count++;
    }
    g_array_set_size(chart->bars, count);
    chart->partial = timeline->left_out || count < timeline->activities->len;
}

static void add_change(GArray *changes, Span span, int64_t amount)
{
    Level both[] = {{span.lo, amount}, {span.hi, -amount}};
    g_array_append_vals(changes, both, 2);
}

/* Turns changes into the levels that they lead to, and returns the highest. */
static int64_t accumulate(GArray *changes)
{
    g_array_sort(changes, compare_int64);
    Level *levels = (Level *)changes->data;
    int64_t sum = 0, peak = 0;
    guint count = 0;
    for (guint i = 0; i < changes->len; i++) {
        sum += levels[i].bytes;
        if (i + 1 < changes->len && levels[i + 1].time == levels[i].time)
            continue;
        levels[count++] = (Level){levels[i].time, sum};
        peak = MAX(peak, sum);
    }
    g_array_set_size(changes, count);
    return peak;
}

/* Adds the memory of the item whose bars are those from `first` to before `end`; returns its device time. */
static int64_t measure_item(Chart *chart, guint first, guint end)
{
    const Outline *outline = NULL;
    g_autofree Span *lives = NULL;
    Span whole = {0, 0};
    for (const Bar *bar = bar_at(chart, first); bar < bar_at(chart, first) + (end - first); bar++) {
        const Task *task = bar->activity.task;
        if (!task->outline || (outline && task->outline != outline))
            continue;
        outline = task->outline;
        lives = lives ? lives : g_new0(Span, outline->lives->len + 1);
        span_widen(&whole, bar->activity.when);
        for (guint i = 0; i < task->lives->len; i++)
            span_widen(&lives[g_array_index(task->lives, int, i)], bar->activity.when);
    }
    for (guint i = 0; outline && i < outline->lives->len; i++) {
        const Life *life = &g_array_index(outline->lives, Life, i);
        if (lives[i].hi)
            add_change(
                chart->memory,
                (Span){life->from_start ? whole.lo : lives[i].lo, life->to_end ? whole.hi : lives[i].hi},
                (int64_t)life->bytes);
    }
    return whole.hi - whole.lo;
}

static void measure(Arena *arena, Chart *chart)
{
    GArray *running = arena_array(arena, sizeof(Level));
    Span device = {0, 0};
    size_t lasting = 0;
    GArray *times = arena_array(arena, sizeof(int64_t));
    for (guint first = 0, at = 0; at < chart->bars->len; at++) {
        const Activity *activity = &bar_at(chart, at)->activity;
        if (activity->task->kind == TASK_COMMAND)
            add_change(running, (Span){activity->when.start, activity->when.end}, 1);
        if (activity->task->outline) {
            span_widen(&device, activity->when);
            lasting = MAX(lasting, activity->task->outline->lasting_bytes);
        }
        if (at + 1 < chart->bars->len && bar_at(chart, at + 1)->activity.when.item == activity->when.item)
            continue;
        int64_t taken = measure_item(chart, first, at + 1);
        if (taken && activity->when.item != NO_ITEM)
            g_array_append_val(times, taken);
        first = at + 1;
    }
    if (lasting)
        add_change(chart->memory, device, (int64_t)lasting);
    chart->peak_bytes = accumulate(chart->memory);
    chart->peak_commands = (int)accumulate(running);
    chart->first_command = running->len ? g_array_index(running, Level, 0).time : 0;
    if (!times->len)
        return;
    chart->first_execution = (double)g_array_index(times, int64_t, 0);
    g_array_sort(times, compare_int64);
    guint middle = (times->len - 1) / 2;
    chart->execution_time = (double)g_array_index(times, int64_t, middle);
}

static const char *track_name(Arena *arena, const Activity *activity)
{
    switch (activity->task->kind) {
    case TASK_STAGE:
        return activity->when.track ? arena_printf(arena, "worker %d", activity->when.track) : "host";
    case TASK_UPLOAD: return "uploads";
    case TASK_DOWNLOAD: return "downloads";
    case TASK_LOOP: return "loops";
    default: return arena_printf(arena, "queue %d", activity->when.track);
    }
}

static void assign_rows(Arena *arena, Chart *chart)
{
    g_array_sort(chart->bars, compare_tracks);
    GArray *free_from = arena_array(arena, sizeof(int64_t));
    for (guint first_row = 0, i = 0; i < chart->bars->len; i++) {
        Bar *bar = bar_at(chart, i);
        if (i && track_order(bar) != track_order(bar - 1))
            first_row = chart->rows->len;
        guint row = first_row;
        while (row < chart->rows->len && g_array_index(free_from, int64_t, row) > bar->activity.when.start)
            row++;
        if (row == chart->rows->len) {
            const char *name = track_name(arena, &bar->activity);
            Row added = {row == first_row ? name : arena_printf(arena, "%s (%u)", name, row - first_row + 1),
                         bar->activity.task->kind == TASK_STAGE};
            g_array_append_val(chart->rows, added);
            g_array_set_size(free_from, row + 1);
        }
        g_array_index(free_from, int64_t, row) = bar->activity.when.end;
        bar->row = (int)row;
    }
}

static char *bar_key(const Task *task, int64_t item, int turn)
{
    return g_strdup_printf("%d %" PRId64 " %d", task->id, item, turn);
}

/* The bar of a task in one item and step, or NULL. */
static const Bar *find_bar(GHashTable *bars, const Task *task, const Activity *waiter)
{
    g_autofree char *key = bar_key(task, waiter->when.item, task->loop ? waiter->turn : 0);
    const Bar *found = g_hash_table_lookup(bars, key);
    if (found || task->kind != TASK_JOIN)
        return found;
    for (guint i = 0; i < task->waits->len; i++) {
        const Bar *bar = find_bar(bars, g_array_index(task->waits, TaskWait, i).on, waiter);
        found = bar && (!found || bar->activity.when.end > found->activity.when.end) ? bar : found;
    }
    g_hash_table_insert(bars, g_steal_pointer(&key), (Bar *)found);
    return found;
}

static void link_bars(Chart *chart)
{
    g_autoptr(GHashTable) bars = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < chart->bars->len; i++) {
        const Activity *activity = &bar_at(chart, i)->activity;
        g_hash_table_insert(bars, bar_key(activity->task, activity->when.item, activity->turn),
                            bar_at(chart, i));
    }
    for (guint i = 0; i < chart->bars->len; i++) {
        Bar *bar = bar_at(chart, i);
        const GArray *waits = bar->activity.task->waits;
        bar->first_link = (int)chart->links->len;
        for (guint j = 0; j < waits->len; j++) {
            const Bar *on = find_bar(bars, g_array_index(waits, TaskWait, j).on, &bar->activity);
            if (!on)
                continue;
            Link link = {(int)(on - bar_at(chart, 0)), g_array_index(waits, TaskWait, j).reason};
            g_array_append_val(chart->links, link);
            bar->link_count++;
        }
    }
}

Chart chart_new(Arena *arena, const Timeline *timeline, int most_bars, int most_steps)
{
    Chart chart = {arena_array(arena, sizeof(Row)), arena_array(arena, sizeof(Bar)),
                   arena_array(arena, sizeof(Link)), arena_array(arena, sizeof(Level))};
    choose_bars(&chart, timeline, most_bars, most_steps);
    measure(arena, &chart);
    assign_rows(arena, &chart);
    g_array_sort(chart.bars, compare_starts);
    link_bars(&chart);
    return chart;
}
