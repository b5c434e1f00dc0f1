#include "trace/record.h"

#include <time.h>

enum {
    WINDOW = 50000,      /* activities, after which no new item is kept */
    WINDOW_END = 100000, /* after which nothing is */
    MOST_TURNS = 1000,   /* of one task in one item */
    MOST_OUTLINES = 64,
    MOST_FAILURES = 200,
    MOST_PREVIEWS = 400,
    MOST_THUMBNAILS = 100, /* of one input or output */
};

/* What the window holds of one task in one item. */
typedef struct {
    const Task *task;
    int64_t item;
    int count;
    guint first; /* activity */
} Turns;

static guint turns_hash(const void *key)
{
    const Turns *turns = key;
    return (guint)turns->task->id * 40503U + (guint)turns->item * 2654435761U;
}

static gboolean turns_equal(const void *a, const void *b)
{
    const Turns *first = a, *second = b;
    return first->task == second->task && first->item == second->item;
}

static GHashTable *new_table(Arena *arena, GHashFunc hash, GEqualFunc equal, GDestroyNotify free_key)
{
    return arena_adopt(arena, g_hash_table_new_full(hash, equal, free_key, NULL),
                       (GDestroyNotify)g_hash_table_unref);
}

Timeline *timeline_new(void)
{
    Arena *arena = arena_new();
    Timeline *timeline = g_new(Timeline, 1);
    *timeline = (Timeline){
        .arena = arena,
        .tasks = arena_list(arena),
        .outlines = arena_list(arena),
        .outlines_by_form = new_table(arena, g_str_hash, g_str_equal, g_free),
        .stages_by_name = new_table(arena, g_str_hash, g_str_equal, NULL),
        .failures = arena_array(arena, sizeof(Failure)),
        .activities = arena_array(arena, sizeof(Activity)),
        .kept = new_table(arena, NULL, NULL, NULL),
        .turns = new_table(arena, turns_hash, turns_equal, g_free),
    };
    g_mutex_init(&timeline->lock);
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    if (!timeline)
        return;
    for (int kind = 0; kind < TASK_STAGE; kind++)
        coverage_clear(&timeline->busy[kind]);
    coverage_clear(&timeline->device);
    arena_free(timeline->arena);
    g_mutex_clear(&timeline->lock);
    g_free(timeline);
}

int64_t timeline_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

const Outline *timeline_add_plan(Timeline *timeline, const Plan *plan)
{
    g_autofree char *form = outline_form(plan);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
    Outline *outline = g_hash_table_lookup(timeline->outlines_by_form, form);
    if (outline || timeline->outlines->len == MOST_OUTLINES)
        return outline;
    outline = outline_new(timeline, plan);
    g_ptr_array_add(timeline->outlines, outline);
    g_hash_table_insert(timeline->outlines_by_form, g_steal_pointer(&form), outline);
    return outline;
}

void span_widen(Span *span, Interval interval)
{
    *span = (Span){span->hi ? MIN(span->lo, interval.start) : interval.start, MAX(span->hi, interval.end)};
}

static void add_to_totals(Timeline *timeline, Task *task, size_t bytes, Interval interval)
{
    int64_t time = interval.end - interval.start;
    task->shortest = task->count++ ? MIN(task->shortest, time) : time;
    task->longest = MAX(task->longest, time);
    task->time += time;
    task->bytes += (double)bytes;
    span_widen(&timeline->whole, interval);
    if (interval.item == NO_ITEM)
        return;
    task->item_time += time;
    span_widen(&timeline->items, interval);
    if (!task->tracks)
        task->tracks = new_table(timeline->arena, NULL, NULL, NULL);
    void *track = GINT_TO_POINTER(interval.track), *item = GSIZE_TO_POINTER(interval.item + 1);
    task->items += g_hash_table_lookup(task->tracks, track) != item;
    task->first_item_time += task->items == 1 ? time : 0;
    g_hash_table_insert(task->tracks, track, item);
    if (task->kind != TASK_STAGE) {
        coverage_add(&timeline->busy[task->kind], (Span){interval.start, interval.end});
        coverage_add(&timeline->device, (Span){interval.start, interval.end});
    }
}

static bool admit(Timeline *timeline, int64_t item)
{
    void *key = GSIZE_TO_POINTER(item);
    if (item == NO_ITEM || g_hash_table_contains(timeline->kept, key))
        return true;
    return timeline->activities->len < WINDOW && g_hash_table_insert(timeline->kept, key, NULL);
}

/* Keeps the activity if there is room; a loop's only activity grows instead. */
static bool keep(Timeline *timeline, const Task *task, size_t bytes, Interval interval)
{
    Turns key = {task, interval.item, 0, timeline->activities->len};
    Turns *turns = g_hash_table_lookup(timeline->turns, &key);
    if (turns && task->kind == TASK_LOOP) {
        Interval *when = &g_array_index(timeline->activities, Activity, turns->first).when;
        when->start = MIN(when->start, interval.start);
        when->end = MAX(when->end, interval.end);
        return true;
    }
    /* Steps leave half the window to what follows their loop. */
    if (timeline->activities->len >= (turns ? WINDOW : WINDOW_END) || (turns && turns->count == MOST_TURNS))
        return false;
    if (!turns) {
        turns = g_memdup2(&key, sizeof key);
        g_hash_table_add(timeline->turns, turns);
    }
    Activity activity = {task, interval, bytes, turns->count++};
    g_array_append_val(timeline->activities, activity);
    return true;
}

static void add(Timeline *timeline, Task *task, size_t bytes, Interval interval)
{
    interval.end = MAX(interval.end, interval.start);
    add_to_totals(timeline, task, bytes, interval);
    bool admitted = admit(timeline, interval.item);
    const Task *outermost = task->loop;
    while (outermost && outermost->loop)
        outermost = outermost->loop;
    if (admitted && outermost)
        keep(timeline, outermost, 0, interval);
    timeline->left_out += !admitted || !keep(timeline, task, bytes, interval);
}

/* Stands for all the work of one kind in plans that have no outline. */
static Task *other_task(Timeline *timeline, TaskKind kind)
{
    static const char *const labels[] = {"other commands", "other uploads", "other downloads"};
    if (!timeline->others[kind])
        timeline->others[kind] = outline_task_new(timeline, NULL, kind, labels[kind]);
    return timeline->others[kind];
}

void timeline_add_command(Timeline *timeline, const Outline *outline, const Command *command,
                          Interval interval)
{
    if (command->kind == COMMAND_JOIN || command->kind == COMMAND_REPEAT)
        return;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
    add(timeline, outline ? outline->commands[command->id] : other_task(timeline, TASK_COMMAND),
        command->traffic, interval);
}

void timeline_add_transfer(Timeline *timeline, const Outline *outline, const Port *port, size_t bytes,
                           Interval interval)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
    TaskKind kind = port->buffer->role == BUFFER_INPUT ? TASK_UPLOAD : TASK_DOWNLOAD;
    add(timeline, outline ? outline->transfers[port->storage->id] : other_task(timeline, kind), bytes,
        interval);
}

void timeline_add_stage(Timeline *timeline, const char *stage, size_t bytes, Interval interval)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
    Task *task = g_hash_table_lookup(timeline->stages_by_name, stage);
    if (!task) {
        task = outline_task_new(timeline, NULL, TASK_STAGE, stage);
        g_hash_table_insert(timeline->stages_by_name, (char *)task->label, task);
    }
    add(timeline, task, bytes, interval);
}

void timeline_add_item(Timeline *timeline, int64_t item, const char *name, const char *failure)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
    Arena *arena = timeline->arena;
    timeline->finished++;
    if (g_hash_table_contains(timeline->kept, GSIZE_TO_POINTER(item)))
        g_hash_table_insert(timeline->kept, GSIZE_TO_POINTER(item), arena_printf(arena, "%s", name));
    if (failure && timeline->failed++ < MOST_FAILURES) {
        Failure entry = {item, timeline_now(), arena_printf(arena, "%s", name),
                         arena_printf(arena, "%.1000s", failure)};
        g_array_append_val(timeline->failures, entry);
    }
}

const char *timeline_item_name(const Timeline *timeline, int64_t item)
{
    return g_hash_table_lookup(timeline->kept, GSIZE_TO_POINTER(item));
}

void timeline_keep_previews(Timeline *timeline)
{
    timeline->previews = arena_array(timeline->arena, sizeof(PortPreview));
}

/* A job that runs again keeps the previews of its first run. */
static bool wants_preview(Timeline *timeline, const Buffer *port, int64_t item)
{
    if (!timeline || !timeline->previews)
        return false;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
    int count = 0;
    for (guint i = 0; i < timeline->previews->len; i++) {
        const PortPreview *kept = &g_array_index(timeline->previews, PortPreview, i);
        if (g_str_equal(kept->name, port->name) && (kept->item == item || ++count == MOST_THUMBNAILS))
            return false;
    }
    return timeline->previews->len < MOST_PREVIEWS;
}

static void keep_preview(Timeline *timeline, const Buffer *port, Preview *preview, int64_t item,
                         const char *item_name)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
    Arena *arena = timeline->arena;
    PortPreview kept = {arena_printf(arena, "%s", port->name),
                        item_name ? arena_printf(arena, "%s", item_name) : NULL, port->role == BUFFER_INPUT,
                        item, arena_adopt(arena, preview, (GDestroyNotify)preview_free)};
    g_array_append_val(timeline->previews, kept);
}

void timeline_add_array(Timeline *timeline, const Buffer *port, const Array *array, int64_t item,
                        const char *item_name)
{
    if (array->data && wants_preview(timeline, port, item))
        keep_preview(timeline, port, preview_new(array, item == NO_ITEM ? PREVIEW_SIDE : THUMBNAIL_SIDE),
                     item, item_name);
}

void timeline_add_file(Timeline *timeline, const Buffer *port, Reader *reader, const char *path)
{
    if (!wants_preview(timeline, port, NO_ITEM))
        return;
    g_autoptr(Reader) opened =
        reader ? NULL : reader_open(path, &(Declared){port->type, true, port->shape}, NULL);
    Preview *preview = reader || opened ? preview_read(reader ? reader : opened, PREVIEW_SIDE) : NULL;
    if (preview)
        keep_preview(timeline, port, preview, NO_ITEM, NULL);
}
