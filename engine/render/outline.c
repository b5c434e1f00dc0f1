/* Turns a plan into the tasks of a timeline. */
#include "trace/record.h"

#include "render/views.h"
#include "trace/describe.h"

enum { MOST_NODES = 12 };

/* What the commands so far have done to one storage. */
typedef struct {
    int life;           /* the current one */
    bool read;          /* since that began */
    GPtrArray *writers; /* Task: those of that life; NULL before the first */
} StorageState;

typedef struct {
    Timeline *timeline;
    Outline *outline;
    const int *box_of_node;
    StorageState *states;
    GHashTable *labels; /* → how many commands have it */
    bool once;
} Builder;

Task *outline_task_new(Timeline *timeline, Outline *outline, TaskKind kind, const char *label)
{
    Arena *arena = timeline->arena;
    Task *task = ARENA_NEW(arena, Task, 1);
    *task = (Task){.id = (int)timeline->tasks->len,
                   .kind = kind,
                   .label = arena_printf(arena, "%s", label),
                   .outline = outline,
                   .waits = arena_array(arena, sizeof(TaskWait)),
                   .boxes = arena_array(arena, sizeof(int)),
                   .lives = arena_array(arena, sizeof(int))};
    g_ptr_array_add(timeline->tasks, task);
    if (outline)
        g_ptr_array_add(outline->tasks, task);
    return task;
}

const char *task_kind_name(TaskKind kind)
{
    static const char *const names[] = {
        [TASK_COMMAND] = "command", [TASK_UPLOAD] = "upload", [TASK_DOWNLOAD] = "download",
        [TASK_STAGE] = "host",      [TASK_LOOP] = "loop",     [TASK_JOIN] = "join"};
    return names[kind];
}

static void add_block_form(GString *form, const Block *block)
{
    FOR_EACH (const Command, command, block->commands) {
        g_string_append_printf(form, "(%d %d %s", command->id, command->kind, command->label);
        for (int i = 0; i < command->wait_count; i++)
            g_string_append_printf(form, " %d", command->waits[i].on->id);
        if (command->kind == COMMAND_REPEAT)
            add_block_form(form, &command->repeat->body);
        g_string_append_c(form, ')');
    }
}

static void add_ports_form(GString *form, const GPtrArray *ports)
{
    FOR_EACH (const Port, port, ports)
        g_string_append_printf(form, "(%d %s)", port->storage->id, port->buffer->name);
}

char *outline_form(const Plan *plan)
{
    GString *form = g_string_new(plan->graph->name);
    g_string_append(form, plan->target.name);
    add_ports_form(form, plan->inputs);
    add_block_form(form, &plan->once);
    add_block_form(form, &plan->main);
    add_ports_form(form, plan->outputs);
    return g_string_free(form, FALSE);
}

static void add_wait(Task *task, const Task *on, WaitReason reason)
{
    TaskWait wait = {on, reason};
    g_array_append_val(task->waits, wait);
}

static bool lasts(const Storage *storage)
{
    return storage->shared || storage->kind == STORAGE_CONST;
}

/* A write to a storage that was read since it was last written starts a new life. */
static void touch(Builder *builder, Task *task, const Storage *storage, bool writes)
{
    if (!storage || storage->kind == STORAGE_CARRY || lasts(storage))
        return;
    StorageState *state = &builder->states[storage->id];
    GArray *lives = builder->outline->lives;
    bool own = false;
    for (guint i = 0; writes && state->read && i < task->lives->len; i++)
        own = own || g_array_index(task->lives, int, i) == state->life;
    if (!state->writers || (writes && state->read && !own)) {
        Life life = {storage->bytes, .from_start = storage->kind == STORAGE_INPUT};
        *state = (StorageState){(int)lives->len, false, arena_list(builder->timeline->arena)};
        g_array_append_val(lives, life);
    }
    state->read = !writes;
    g_array_append_val(task->lives, state->life);
    if (writes)
        g_ptr_array_add(state->writers, task);
}

/* Counts all that a command touches, in its body too, as touched by `task`. */
static void touch_all(Builder *builder, Task *task, const Command *command)
{
    for (int writes = 0; writes < 2; writes++)
        for (const Use *use = command->uses; use < command->uses + command->use_count; use++)
            if (use->writes == writes)
                touch(builder, task, use->view->storage, writes);
    if (command->kind != COMMAND_REPEAT)
        return;
    for (int i = 0; i < command->repeat->carry_count; i++)
        touch(builder, task, command->repeat->carries[i].spare, true);
    FOR_EACH (const Command, inner, command->repeat->body.commands)
        touch_all(builder, task, inner);
}

static void add_waits(Builder *builder, Task *task, const Command *command)
{
    const Outline *outline = builder->outline;
    for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++)
        add_wait(task, outline->commands[wait->on->id], wait->reason);
    const Storage *previous = NULL;
    for (const Use *use = command->uses; use < command->uses + command->use_count && !task->loop; use++) {
        const Storage *storage = use->view->storage;
        if (storage->kind == STORAGE_INPUT && storage != previous && outline->transfers[storage->id])
            add_wait(task, outline->transfers[storage->id], WAIT_DATA);
        previous = storage;
    }
}

/* A node may take several commands, which its label alone would not tell apart. */
static char *distinct_label(Builder *builder, const char *label)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(builder->labels, label)) + 1;
    g_hash_table_insert(builder->labels, (char *)label, GINT_TO_POINTER(count));
    return count > 1 ? g_strdup_printf("%s (%d)", label, count) : g_strdup(label);
}

static void add_block(Builder *builder, const Block *block, const Task *loop)
{
    FOR_EACH (const Command, command, block->commands) {
        TaskKind kind = command->kind == COMMAND_REPEAT ? TASK_LOOP
                        : command->kind == COMMAND_JOIN ? TASK_JOIN
                                                        : TASK_COMMAND;
        g_autofree char *label = distinct_label(builder, command->label);
        Task *task = outline_task_new(builder->timeline, builder->outline, kind, label);
        builder->outline->commands[command->id] = task;
        task->loop = loop;
        task->once = builder->once;
        task->nodes = describe_nodes(builder->timeline->arena, command, MOST_NODES);
        for (int i = 0; i < command->node_count && kind == TASK_COMMAND; i++) {
            int box = builder->box_of_node[command->nodes[i]->id];
            if (box >= 0 &&
                (!task->boxes->len || g_array_index(task->boxes, int, task->boxes->len - 1) != box))
                g_array_append_val(task->boxes, box);
        }
        add_waits(builder, task, command);
        if (!loop)
            touch_all(builder, task, command);
        if (kind == TASK_LOOP)
            add_block(builder, &command->repeat->body, task);
    }
}

static Task *add_transfer(Builder *builder, const Port *port, TaskKind kind, const int *box_of_buffer)
{
    g_autofree char *label =
        g_strconcat(kind == TASK_UPLOAD ? "upload " : "download ", port->buffer->name, NULL);
    Task *task = outline_task_new(builder->timeline, builder->outline, kind, label);
    task->once = port->storage->shared;
    if (box_of_buffer[port->buffer->id] >= 0)
        g_array_append_val(task->boxes, box_of_buffer[port->buffer->id]);
    touch(builder, task, port->storage, false);
    return builder->outline->transfers[port->storage->id] = task;
}

static void add_download(Builder *builder, const Port *port, const int *box_of_buffer)
{
    Task *task = add_transfer(builder, port, TASK_DOWNLOAD, box_of_buffer);
    const StorageState *state = &builder->states[port->storage->id];
    if (!state->writers)
        return;
    g_array_index(builder->outline->lives, Life, state->life).to_end = true;
    FOR_EACH (const Task, writer, state->writers)
        if (!writer_at || writer != state->writers->pdata[writer_at - 1])
            add_wait(task, writer, WAIT_DATA);
}

Outline *outline_new(Timeline *timeline, const Plan *plan)
{
    Arena *arena = timeline->arena;
    g_autoptr(Arena) scratch = arena_new();
    GraphView view = graph_view(scratch, plan->graph);
    view.diagram->title = NULL;

    Outline *outline = ARENA_NEW(arena, Outline, 1);
    *outline = (Outline){.graph = arena_printf(arena, "%s", plan->graph->name),
                         .device = arena_printf(arena, "%s", plan->target.name),
                         .dot = arena_adopt(arena, diagram_dot(view.diagram), g_free),
                         .device_bytes = plan->device_bytes,
                         .tasks = arena_list(arena),
                         .lives = arena_array(arena, sizeof(Life)),
                         .commands = ARENA_NEW(arena, Task *, plan->command_count),
                         .transfers = ARENA_NEW(arena, Task *, plan->storages->len)};
    FOR_EACH (const Storage, storage, plan->storages)
        outline->lasting_bytes += lasts(storage) && storage->kind != STORAGE_CARRY ? storage->bytes : 0;

    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    Builder builder = {timeline,         outline,
                       view.box_of_node, ARENA_NEW(scratch, StorageState, plan->storages->len),
                       labels,           .once = true};
    FOR_EACH (const Port, port, plan->inputs)
        add_transfer(&builder, port, TASK_UPLOAD, view.box_of_buffer);
    add_block(&builder, &plan->once, NULL);
    builder.once = false;
    add_block(&builder, &plan->main, NULL);
    FOR_EACH (const Port, port, plan->outputs)
        add_download(&builder, port, view.box_of_buffer);
    return outline;
}
