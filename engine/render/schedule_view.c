/* The picture of a plan: its commands in a lane for each queue, and their waits. */
#include "render/views.h"

#include "trace/describe.h"
#include "trace/words.h"

#include <string.h>

enum {
    MOST_LANES = 6, /* the last takes all further queues */
    MOST_NODES = 9,
    MOST_NAMED_NODES = 64, /* of a command whose waits name their buffers */
    NAMES_LENGTH = 20,
    TITLE_LENGTH = 32,
    MOST_CROSSINGS = 4, /* arrows between folded boxes in different lanes */
};

typedef struct {
    Arena *arena;
    const Plan *plan;
    Diagram *diagram;
    Box **entries, **exits; /* by command id; they differ for a loop */
    Box **ports;            /* by storage id */
    bool *absorbed;         /* by command id: a fill that is drawn in the box of its launch */
    GHashTable *parts;      /* Node → how many of its commands have a box */
    int lane_count;
    bool off_path; /* inside a loop that is not on the critical path */
} Builder;

/* The buffers that one command writes and another reads without computing them itself. */
typedef struct {
    GHashTable *written;
    GString *names;
} Handover;

static void note_written(Region *region, bool writes, void *data)
{
    if (writes)
        g_hash_table_add(((Handover *)data)->written, (Buffer *)region->buffer);
}

static void forget_written(Region *region, bool writes, void *data)
{
    if (writes)
        g_hash_table_remove(((Handover *)data)->written, region->buffer);
}

static void note_read(Region *region, bool writes, void *data)
{
    Handover *handover = data;
    GString *names = handover->names;
    if (writes || !g_hash_table_remove(handover->written, region->buffer) ||
        g_str_has_suffix(names->str, "…"))
        return;
    bool fits = !names->len || names->len + strlen(region->buffer->name) < NAMES_LENGTH;
    g_string_append_printf(names, "%s%s", names->len ? ", " : ": ", fits ? region->buffer->name : "…");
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
        node_visit_regions(to->nodes[i], forget_written, &handover);
    for (int i = 0; i < to->node_count; i++)
        node_visit_regions(to->nodes[i], note_read, &handover);
    return arena_printf(arena, "%s%s", words_wait_reason(WAIT_DATA), names->str);
}

/* Of a critical command's waits for other critical ones, the latest is the path itself. */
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
        if (builder->absorbed[wait->on->id])
            continue;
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
static const char *fusion_line(Arena *arena, const Command *command, const char *title)
{
    if (command->kind != COMMAND_LAUNCH || command->node_count < 2)
        return NULL;
    for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++)
        if (wait->on->kind == COMMAND_LAUNCH && wait->on->node_count == command->node_count &&
            wait->on->nodes[0] == command->nodes[0])
            return "next pass";
    for (int i = 0; i < command->node_count; i++)
        if (!strstr(title, command->nodes[i]->name))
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
        return arena_printf(arena, "%s of %s", kind, words_bytes(arena, (double)command->move->bytes));
    case COMMAND_REPEAT: return describe_steps(arena, command->repeat);
    default: return NULL;
    }
}

static Look command_look(const Command *command)
{
    if (command->kind == COMMAND_LAUNCH)
        return command->launch->program->origin.file ? LOOK_KERNEL : LOOK_MAP;
    return command->kind == COMMAND_REPEAT ? LOOK_LOOP : LOOK_HELPER;
}

static Where command_place(const Command *command)
{
    return command->node_count ? command->nodes[0]->where : (Where){0};
}

/* Copies of a node that takes several commands fold part by part. */
static const char *command_family(Builder *builder, const Command *command)
{
    void *node = command->node_count ? (void *)command->nodes[0] : NULL;
    int part = node ? GPOINTER_TO_INT(g_hash_table_lookup(builder->parts, node)) + 1 : 0;
    g_hash_table_insert(builder->parts, node, GINT_TO_POINTER(part));
    return diagram_family(builder->diagram, NULL, arena_printf(builder->arena, "%d %d", command->kind, part),
                          command_place(command));
}

static Box *add_command_box(Builder *builder, const Command *command, const Frame *frame)
{
    Arena *arena = builder->arena;
    bool too_long =
        command->kind == COMMAND_LAUNCH && command->node_count > 1 && strlen(command->label) > TITLE_LENGTH;
    Box *box = diagram_add_box(builder->diagram, command_look(command), frame,
                               too_long ? command->nodes[command->node_count - 1]->name : command->label);
    box->critical = command->critical && !builder->off_path;
    box->family = command_family(builder, command);
    diagram_add_text(builder->diagram, box, fusion_line(arena, command, box->title));
    diagram_add_text(builder->diagram, box, command_line(arena, command));
    for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++)
        if (builder->absorbed[wait->on->id])
            diagram_add_text(builder->diagram, box,
                             arena_printf(arena, "after a %s", command_line(arena, wait->on)));
    return box;
}

/* A fill that waits for nothing and only clears the way for one launch on its queue needs no box. */
static void absorb_fills(Builder *builder, const Block *block)
{
    int *waiters = ARENA_NEW(builder->arena, int, block->commands->len);
    FOR_EACH (const Command, command, block->commands) {
        for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++) {
            const Command *on = wait->on;
            builder->absorbed[on->id] = waiters[on->index]++ == 0 && on->kind == COMMAND_FILL &&
                                        !on->wait_count && command->kind == COMMAND_LAUNCH &&
                                        command->queue == on->queue;
        }
    }
}

static bool starts_block(const Builder *builder, const Command *command)
{
    for (int i = 0; i < command->wait_count; i++)
        if (!builder->absorbed[command->waits[i].on->id])
            return false;
    return !builder->absorbed[command->id];
}

/* Frames for the queues that a block uses. In a loop that keeps to one queue, that is the loop's own
 * frame. */
static void add_lanes(Builder *builder, const Block *block, const Frame *loop, const Frame *lanes[MOST_LANES])
{
    int lowest = builder->plan->queue_count, highest = 0;
    FOR_EACH (const Command, command, block->commands) {
        lowest = MIN(lowest, command->queue);
        highest = MAX(highest, command->queue);
    }
    for (int lane = 0; lane < builder->lane_count; lane++) {
        const char *label = lane == builder->lane_count - 1 && highest > lane
                                ? arena_printf(builder->arena, "queues %d–%d", lane, highest)
                                : arena_printf(builder->arena, "queue %d", lane);
        lanes[lane] = loop && (lowest == highest || builder->lane_count == 1)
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
        if (starts_block(builder, inner))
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
    absorb_fills(builder, block);
    FOR_EACH (const Command, command, block->commands) {
        if (builder->absorbed[command->id])
            continue;
        int lane = MIN(command->queue, builder->lane_count - 1);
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
            if (port && use->writes && !builder->absorbed[command->id] &&
                is_news(&implied[command->id], last_box - port->id))
                diagram_add_arrow(builder->diagram, ARROW_PORT, builder->exits[command->id], port);
        }
        for (int i = 0; i < command->wait_count; i++)
            implied[command->waits[i].on->id] |= implied[command->id];
    }
}

static Diagram *draw(Arena *arena, const Plan *plan, int lane_count)
{
    g_autoptr(GHashTable) parts = g_hash_table_new(NULL, NULL);
    Builder builder = {.arena = arena,
                       .plan = plan,
                       .diagram = diagram_new(arena),
                       .entries = ARENA_NEW(arena, Box *, plan->command_count),
                       .exits = ARENA_NEW(arena, Box *, plan->command_count),
                       .ports = ARENA_NEW(arena, Box *, plan->storages->len),
                       .absorbed = ARENA_NEW(arena, bool, plan->command_count),
                       .parts = parts,
                       .lane_count = lane_count};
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

Diagram *schedule_view(Arena *arena, const Plan *plan)
{
    Diagram *diagram = draw(arena, plan, MOST_LANES);
    /* Copies that wait for each other from queue to queue fold into a tangle; in one lane they do not. */
    int crossings = 0;
    FOR_EACH (const Arrow, arrow, diagram->arrows)
        crossings +=
            arrow->kind != ARROW_PORT && arrow->from->count > 1 && arrow->to->count > 1 &&
            frame_outermost(arrow->from->frame, FRAME_LANE) != frame_outermost(arrow->to->frame, FRAME_LANE);
    return crossings > MOST_CROSSINGS ? draw(arena, plan, 1) : diagram;
}
