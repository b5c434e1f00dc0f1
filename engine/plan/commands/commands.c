#include "plan/commands/commands.h"

#include "plan/commands/builder.h"

/* Round figures: costs only rank paths against each other. */
static const double LAUNCH_SECONDS = 4e-6;
static const double CPU_BYTES_PER_SECOND = 2e10, GPU_BYTES_PER_SECOND = 1e12, OPERATIONS_PER_BYTE = 4;

enum {
    LABELLED_NODES = 3,
    USUAL_STEPS = 100, /* of a loop whose count comes from data */
};

const View *builder_claim(Builder *builder, const View *view, bool writes, const Region *region)
{
    Claim claim = {{view, writes}, region};
    g_array_append_val(builder->claims, claim);
    if (region)
        builder->traffic += region_bytes(region);
    return view;
}

static const char *label(Arena *arena, const Task *task, CommandKind kind)
{
    const Node *const *nodes = task->nodes;
    if (kind == COMMAND_FILL || kind == COMMAND_COPY || task->helps)
        return arena_printf(arena, "%s for %s", kind == COMMAND_FILL ? "clear" : "copy", nodes[0]->name);
    if (task->node_count > LABELLED_NODES)
        return arena_printf(arena, "%s ... %s", nodes[0]->name, nodes[task->node_count - 1]->name);
    const char *text = nodes[0]->name;
    for (int i = 1; i < task->node_count; i++)
        text = arena_printf(arena, "%s + %s", text, nodes[i]->name);
    return text;
}

static void note_element_use(Region *region, bool writes, void *data)
{
    const Builder *builder = data;
    int id = region->buffer->id;
    ElementUse use = {builder->homes[id], builder->pipeline->holders[id], *region,
                      builder->task->kind == TASK_STAGE && region != &builder->task->claims
                          ? ((const Access *)region)->at
                          : NULL,
                      writes};
    if (region_count(region) > 0)
        g_array_append_val(builder->element_uses, use);
}

static void set_element_uses(Builder *builder, Command *command)
{
    GArray *element_uses = g_array_set_size(builder->element_uses, 0);
    task_visit((Task *)builder->task, note_element_use, builder);
    command->element_uses =
        ARENA_COPY(builder->plan->arena, ElementUse, element_uses->data, element_uses->len);
    command->element_use_count = (int)element_uses->len;
}

Command *builder_add(Builder *builder, CommandKind kind, double work)
{
    Plan *plan = builder->plan;
    const Task *task = builder->task;
    double bandwidth = plan->target.cpu ? CPU_BYTES_PER_SECOND : GPU_BYTES_PER_SECOND;
    const char *name = label(plan->arena, task, kind);
    Command *command = ARENA_NEW(plan->arena, Command, 1);
    *command = (Command){
        .kind = kind,
        .label = task->steps > 1 ? arena_printf(plan->arena, "%s (%d steps)", name, task->steps) : name,
        .nodes = task->nodes,
        .node_count = task->node_count,
        .traffic = builder->traffic,
        .cost = LAUNCH_SECONDS + MAX((double)builder->traffic, work / OPERATIONS_PER_BYTE) / bandwidth};
    if (kind == COMMAND_LAUNCH || task->kind == TASK_COPY || task->kind == TASK_FILL)
        set_element_uses(builder, command);
    order_add(builder->order, command, builder->claims);
    g_array_set_size(builder->claims, 0);
    builder->traffic = 0;
    return command;
}

void builder_add_move(Builder *builder, CommandKind kind, Move move)
{
    builder_add(builder, kind, 0)->move = ARENA_COPY(builder->plan->arena, Move, &move, 1);
}

static guint hash_program(const void *key)
{
    const Program *program = key;
    guint hash = g_direct_hash(program->text);
    for (const char *const *define = program->defines; define && *define; define++)
        hash = hash * 31 + g_str_hash(*define);
    return hash;
}

static gboolean same_program(const void *p, const void *q)
{
    const Program *a = p, *b = q;
    if (a->origin.file || b->origin.file)
        return a == b;
    return a->text == b->text && g_strcmp0(a->options, b->options) == 0 &&
           (a->defines && b->defines ? g_strv_equal(a->defines, b->defines) : a->defines == b->defines);
}

const Program *builder_program(Builder *builder, const Program *program)
{
    const Program *known = g_hash_table_lookup(builder->programs, program);
    if (known)
        return known;
    g_hash_table_add(builder->programs, (void *)program);
    g_ptr_array_add(builder->plan->programs, (void *)program);
    return program;
}

const View *builder_claim_bytes(Builder *builder, const Region *region, bool writes, bool whole,
                                size_t *offset)
{
    const View *view = whole ? view_whole(builder, builder->homes[region->buffer->id])
                             : view_around(builder, region->buffer, region->box);
    *offset = (size_t)region_start(region) * type_size(region->buffer->type) - view->offset;
    return builder_claim(builder, view, writes, region);
}

static void add_bytes(Builder *builder, const Region *from, const Region *to)
{
    Move move = {.bytes = region_bytes(to)};
    bool within = from->buffer && builder->homes[from->buffer->id] == builder->homes[to->buffer->id];
    if (from->buffer)
        move.from = builder_claim_bytes(builder, from, false, within, &move.from_offset);
    move.to = builder_claim_bytes(builder, to, true, within, &move.to_offset);
    builder_add_move(builder, from->buffer ? COMMAND_COPY : COMMAND_FILL, move);
}

static const Storage *claim_whole(Builder *builder, const Region *region, bool writes)
{
    if (!region->buffer)
        return NULL;
    return builder_claim(builder, view_whole(builder, builder->homes[region->buffer->id]), writes, region)
        ->storage;
}

Fetch builder_claim_fetch(Builder *builder, const Region *given, int depth)
{
    const Storage *storage = claim_whole(builder, given, false);
    return storage ? (Fetch){view_whole(builder, storage), (int)region_count(given), depth} : (Fetch){0};
}

static bool is_own_carry(const LoopCommand *repeat, const Storage *storage)
{
    for (int i = 0; i < repeat->carry_count; i++)
        if (repeat->carries[i].current == storage || repeat->carries[i].next == storage)
            return true;
    return false;
}

static bool add_block(Builder *builder, const Scope *scope, Block *block, GError **error);

static bool add_loop(Builder *builder, const Loop *loop, GError **error)
{
    Arena *arena = builder->plan->arena;
    LoopCommand *repeat = ARENA_NEW(arena, LoopCommand, 1);
    *repeat = (LoopCommand){loop->depth,
                            loop->count,
                            .carries = ARENA_NEW(arena, PingPong, loop->carry_count),
                            .carry_count = loop->carry_count,
                            .kind = loop->control.kind,
                            .formula = loop->control.formula};
    if (!add_block(builder, &loop->body, &repeat->body, error))
        return false;
    for (int i = 0; i < loop->carry_count; i++) {
        const Carried *carry = &loop->carries[i];
        repeat->carries[i] = (PingPong){builder->homes[carry->current.buffer->id],
                                        builder->homes[carry->next.buffer->id],
                                        claim_whole(builder, &carry->init, false),
                                        claim_whole(builder, &carry->final, true),
                                        claim_whole(builder, &carry->spare, true),
                                        buffer_bytes(carry->current.buffer),
                                        carry->primed};
    }
    repeat->given = builder_claim_fetch(builder, &loop->control.given, loop->depth);
    if (loop->until.buffer)
        repeat->until = view_whole(builder, builder->homes[loop->until.buffer->id]);
    if (repeat->until && !is_own_carry(repeat, repeat->until->storage))
        builder_claim(builder, repeat->until, false, NULL);
    if (loop->steps.buffer)
        repeat->steps = view_whole(builder, claim_whole(builder, &loop->steps, true));

    double cost = 0, traffic = 0;
    FOR_EACH (const Command, command, repeat->body.commands) {
        cost += command->cost;
        traffic += (double)command->traffic;
        for (const Use *use = command->uses; use < command->uses + command->use_count; use++)
            if (!is_own_carry(repeat, use->view->storage))
                builder_claim(builder, use->view, use->writes, NULL);
    }
    double steps = (double)(loop->control.given.buffer ? MIN(loop->count, USUAL_STEPS) : loop->count);
    builder->traffic = (size_t)MIN(traffic * steps, 0x1p62);
    Command *command = builder_add(builder, COMMAND_REPEAT, 0);
    command->repeat = repeat;
    command->cost = cost * steps;
    return true;
}

static bool add_task(Builder *builder, const Task *task, GError **error)
{
    builder->task = task;
    switch (task->kind) {
    case TASK_STAGE: return builder_add_stage(builder, error);
    case TASK_LOOP: return add_loop(builder, task->loop, error);
    case TASK_KERNEL: builder_add_kernel(builder); break;
    default: add_bytes(builder, &task->bytes.from, &task->bytes.to);
    }
    return true;
}

static bool add_block(Builder *builder, const Scope *scope, Block *block, GError **error)
{
    Order *outer = builder->order;
    builder->order = order_new(builder->plan, block);
    bool added = true;
    FOR_EACH (const Task, task, scope->tasks)
        added = added && add_task(builder, task, error);
    order_finish(builder->order);
    builder->order = outer;
    builder->task = scope->loop;
    return added;
}

bool commands_make(Pipeline *pipeline, const Storage *const *homes, Plan *plan, GError **error)
{
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(Claim));
    g_autoptr(GArray) element_uses = g_array_new(FALSE, FALSE, sizeof(ElementUse));
    g_autoptr(GHashTable) programs = g_hash_table_new(hash_program, same_program);
    Builder builder = {pipeline,
                       plan,
                       homes,
                       .programs = programs,
                       .unit = unit_new(plan->arena, &plan->target, !plan->reference),
                       .generated = ARENA_NEW(plan->arena, Program, 1),
                       .claims = claims,
                       .element_uses = element_uses};
    plan->programs = arena_list(plan->arena);
    builder_open_views(&builder);
    if (!add_block(&builder, &pipeline->once, &plan->once, error) ||
        !add_block(&builder, &pipeline->main, &plan->main, error))
        return false;
    if (unit_finish(builder.unit, builder.generated))
        g_ptr_array_add(plan->programs, builder.generated);
    return true;
}
