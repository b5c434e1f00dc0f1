#include "render/views.h"

#include "render/describe.h"
#include "render/words.h"

#include <string.h>

enum {
    MOST_LANES = 6, /* the last takes all further queues */
    MOST_NODES = 9,
    MOST_NAMED_NODES = 64, /* of a command whose waits name their buffers */
    NAMES_LENGTH = 20,
};

typedef struct {
    Arena *arena;
    const Plan *plan;
    Diagram *diagram;
    Box **entries, **exits; /* by command id; they differ for a loop */
    Box **ports;            /* by storage id */
    bool off_path;          /* inside a loop that is not on the critical path */
} Builder;

/* The buffers that one command writes and another reads. */
typedef struct {
    GHashTable *written;
    GString *names;
} Handover;

static void note_written(Region *region, bool writes, void *data)
{
    if (writes)
        g_hash_table_add(((Handover *)data)->written, (Buffer *)region->buffer);
}

static void note_read(Region *region, bool writes, void *data)
{
    Handover *handover = data;
    if (!writes && g_hash_table_remove(handover->written, region->buffer))
        g_string_append_printf(handover->names, "%s%s", handover->names->len ? ", " : "",
                               region->buffer->name);
}

static const char *data_label(Arena *arena, const Command *from, const Command *to)
{
    if (from->node_count > MOST_NAMED_NODES || to->node_count > MOST_NAMED_NODES)
        return words_wait_reason(WAIT_DATA);
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) names = g_string_new("");
    Handover handover = {written, names};
    for (int i = 0; i < from->node_count; i++)
        node_visit_regions(from->nodes[i], note_written, &handover);
    for (int i = 0; i < to->node_count; i++)
        node_visit_regions(to->nodes[i], note_read, &handover);
    return arena_printf(arena, "%s%s%s", words_wait_reason(WAIT_DATA), names->len ? ": " : "",
                        words_line(arena, names->str, NAMES_LENGTH));
}

/* The wait that holds a critical command up longest is on the critical path. */
static const Wait *critical_wait(const Command *command)
{
    const Wait *found = NULL;
    for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++)
        if (command->critical && wait->on->critical && (!found || wait->on->index > found->on->index))
            found = wait;
    return found;
}

static void add_waits(Builder *builder, const Command *command)
{
    static const ArrowKind kinds[] = {
        [WAIT_DATA] = ARROW_DATA, [WAIT_REUSE] = ARROW_REUSE, [WAIT_ORDER] = ARROW_ORDER};
    const Wait *critical = builder->off_path ? NULL : critical_wait(command);
    const char *previous = NULL;
    for (int i = command->wait_count; i-- > 0;) {
        const Wait *wait = &command->waits[i];
        Arrow *arrow = diagram_add_arrow(builder->diagram, kinds[wait->reason], builder->exits[wait->on->id],
                                         builder->entries[command->id]);
        const char *label = wait->reason == WAIT_DATA ? data_label(builder->arena, wait->on, command)
                                                      : words_wait_reason(wait->reason);
        /* Repeating a label on arrows that meet would only push the lanes apart. */
        arrow->label = g_strcmp0(label, previous) != 0 ? label : NULL;
        previous = label;
        arrow->critical = wait == critical;
    }
}

static const char *work_items(Arena *arena, const Launch *launch)
{
    const char *range = describe_range(arena, launch->global, launch->dims);
    return arena_printf(arena, "%s work-item%s", range, strcmp(range, "1") == 0 ? "" : "s");
}

/* NULL for a command that fuses nothing. */
static const char *fusion_line(Arena *arena, const Command *command)
{
    if (command->kind != COMMAND_LAUNCH || command->node_count < 2)
        return NULL;
    for (int i = 0; i < command->node_count; i++)
        if (!strstr(command->label, command->nodes[i]->name))
            return arena_printf(arena, "%d fused: %s", command->node_count,
                                describe_nodes(arena, command, MOST_NODES));
    return arena_printf(arena, "%d fused", command->node_count);
}

static const char *command_line(Arena *arena, const Command *command)
{
    const char *kind = words_command_kind(command->kind);
    switch (command->kind) {
    case COMMAND_LAUNCH: return work_items(arena, command->launch);
    case COMMAND_FILL:
    case COMMAND_COPY:
        return arena_printf(arena, "%s %s", kind, words_bytes(arena, (double)command->move->bytes));
    case COMMAND_LIBRARY:
        return command->library->routine.kind == LIBRARY_FFT ? "FFT library" : "BLAS library";
    case COMMAND_REPEAT: return describe_steps(arena, command->repeat);
    default: return NULL;
    }
}

static Look command_look(const Command *command)
{
    if (command->kind == COMMAND_LAUNCH)
        return command->launch->program->origin.file ? LOOK_KERNEL : LOOK_MAP;
    return command->kind == COMMAND_LIBRARY  ? LOOK_BUILTIN
           : command->kind == COMMAND_REPEAT ? LOOK_LOOP
                                             : LOOK_HELPER;
}

static Where command_place(const Command *command)
{
    return command->node_count ? command->nodes[0]->where : (Where){0};
}

static Box *add_command_box(Builder *builder, const Command *command, const Frame *frame)
{
    Arena *arena = builder->arena;
    Box *box = diagram_add_box(builder->diagram, command_look(command), frame, command->label);
    box->critical = command->critical && !builder->off_path;
    diagram_add_text(builder->diagram, box, fusion_line(arena, command));
    diagram_add_text(builder->diagram, box, command_line(arena, command));
    const char *kind = command->kind == COMMAND_LAUNCH && command->launch->program->origin.file
                           ? "kernel"
                           : words_command_kind(command->kind);
    box->family = diagram_family(builder->diagram, NULL, kind, command_place(command));
    return box;
}

/* Frames for the queues that a block uses. In a loop that keeps to one queue, that is the loop's own frame.
 */
static void add_lanes(Builder *builder, const Block *block, const Frame *loop, const Frame *lanes[MOST_LANES])
{
    int lowest = builder->plan->queue_count, highest = 0;
    FOR_EACH (const Command, command, block->commands) {
        lowest = MIN(lowest, command->queue);
        highest = MAX(highest, command->queue);
    }
    for (int lane = 0; lane < MOST_LANES; lane++) {
        const char *label = lane == MOST_LANES - 1 && highest > lane
                                ? arena_printf(builder->arena, "queues %d–%d", lane, highest)
                                : arena_printf(builder->arena, "queue %d", lane);
        lanes[lane] = loop && lowest == highest
                          ? loop
                          : diagram_add_frame(builder->diagram, FRAME_LANE, loop, label, (Where){0});
    }
}

static void add_block(Builder *builder, const Block *block, const Frame *loop);

/* A loop is entered at its box and left at a point, with the commands of one step between them. */
static void add_loop(Builder *builder, const Command *command, const Frame *lane)
{
    Diagram *diagram = builder->diagram;
    const Frame *frame = diagram_add_frame(diagram, FRAME_LOOP, lane, "", command_place(command));
    Box *entry = builder->entries[command->id] = add_command_box(builder, command, frame);
    bool was_off_path = builder->off_path;
    builder->off_path = !entry->critical;
    add_block(builder, &command->repeat->body, frame);
    builder->off_path = was_off_path;
    Box *exit = builder->exits[command->id] = diagram_add_box(diagram, LOOK_POINT, frame, "");
    exit->family = diagram_family(diagram, NULL, "exit", command_place(command));
    FOR_EACH (const Command, inner, command->repeat->body.commands) {
        bool critical = entry->critical && inner->critical;
        if (!inner->wait_count)
            diagram_add_arrow(diagram, ARROW_DATA, entry, builder->entries[inner->id])->critical = critical;
        if (inner->last)
            diagram_add_arrow(diagram, ARROW_DATA, builder->exits[inner->id], exit)->critical = critical;
    }
}

static void add_block(Builder *builder, const Block *block, const Frame *loop)
{
    const Frame *lanes[MOST_LANES];
    const Box *previous[MOST_LANES] = {NULL};
    add_lanes(builder, block, loop, lanes);
    FOR_EACH (const Command, command, block->commands) {
        int lane = MIN(command->queue, MOST_LANES - 1);
        if (command->kind == COMMAND_REPEAT)
            add_loop(builder, command, lanes[lane]);
        else
            builder->entries[command->id] = builder->exits[command->id] =
                add_command_box(builder, command, lanes[lane]);
        add_waits(builder, command);
        if (builder->plan->in_order && command->queue == lane && previous[lane])
            diagram_add_arrow(builder->diagram, ARROW_UNSEEN, previous[lane], builder->entries[command->id]);
        previous[lane] = command->queue == lane ? builder->exits[command->id] : previous[lane];
    }
}

static void add_ports(Builder *builder, const GPtrArray *ports, Look look)
{
    Arena *arena = builder->arena;
    FOR_EACH (const Port, port, ports) {
        Box *box = diagram_add_box(builder->diagram, look, NULL, describe_port(arena, port));
        const char *bytes = words_bytes(arena, (double)port->storage->bytes);
        diagram_add_text(
            builder->diagram, box,
            builder->plan->target.shares_memory
                ? arena_printf(arena, "%s in place", bytes)
                : arena_printf(arena, "%s %s", look == LOOK_INPUT ? "upload" : "download", bytes));
        box->family = diagram_family(builder->diagram, NULL, "port", port->buffer->where);
        builder->ports[port->storage->id] = box;
    }
}

/* Whether a port needs an arrow, given those that waits imply. Only 64 ports are tracked. */
static bool is_news(uint64_t *implied, int number)
{
    uint64_t bit = number < 64 ? UINT64_C(1) << number : 0;
    bool news = !(*implied & bit);
    *implied |= bit;
    return news;
}

/* Like a wait, an input's arrow is left out where a path of others implies it. */
static void connect_inputs(Builder *builder)
{
    uint64_t *implied = ARENA_NEW(builder->arena, uint64_t, builder->plan->command_count);
    FOR_EACH (const Command, command, builder->plan->main.commands) {
        for (int i = 0; i < command->wait_count; i++)
            implied[command->id] |= implied[command->waits[i].on->id];
        for (const Use *use = command->uses; use < command->uses + command->use_count; use++) {
            const Box *port = builder->ports[use->view->storage->id];
            if (port && port->look == LOOK_INPUT && is_news(&implied[command->id], port->id))
                diagram_add_arrow(builder->diagram, ARROW_PORT, port, builder->entries[command->id]);
        }
    }
}

/* The same backwards, which also passes over the intermediates that an output's storage holds first. */
static void connect_outputs(Builder *builder)
{
    const GPtrArray *commands = builder->plan->main.commands;
    uint64_t *implied = ARENA_NEW(builder->arena, uint64_t, builder->plan->command_count);
    int last_box = (int)builder->diagram->boxes->len - 1;
    for (guint at = commands->len; at-- > 0;) {
        const Command *command = commands->pdata[at];
        for (const Use *use = command->uses; use < command->uses + command->use_count; use++) {
            const Box *port = builder->ports[use->view->storage->id];
            if (port && use->writes && is_news(&implied[command->id], last_box - port->id))
                diagram_add_arrow(builder->diagram, ARROW_PORT, builder->exits[command->id], port);
        }
        for (int i = 0; i < command->wait_count; i++)
            implied[command->waits[i].on->id] |= implied[command->id];
    }
}

Diagram *schedule_view(Arena *arena, const Plan *plan)
{
    Builder builder = {arena,
                       plan,
                       diagram_new(arena),
                       ARENA_NEW(arena, Box *, plan->command_count),
                       ARENA_NEW(arena, Box *, plan->command_count),
                       ARENA_NEW(arena, Box *, plan->storages->len)};
    builder.diagram->title = plan->graph->name;
    builder.diagram->unit = "command";
    builder.diagram->caption =
        arena_printf(arena, "%s\n%s%s", plan->target.name, describe_plan(arena, plan),
                     plan->reference ? "" : "\nOrange marks the critical path, by estimated time");
    add_ports(&builder, plan->inputs, LOOK_INPUT);
    add_block(&builder, &plan->main, NULL);
    add_ports(&builder, plan->outputs, LOOK_OUTPUT);
    connect_inputs(&builder);
    connect_outputs(&builder);
    return diagram_fold(builder.diagram, NULL);
}
