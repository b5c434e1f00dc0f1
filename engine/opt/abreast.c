/* What needs no carry runs for all of a loop's steps abreast, before it: each such stage gets the steps as a
 * first axis, and so does each of its arrays. */
#include "ir/formula.h"
#include "ir/roles.h"
#include "ir/splice.h"
#include "opt/passes.h"
#include "opt/step_term.h"

enum {
    /* A step of this many points has nothing to gain. */
    LARGE_STEP = 1 << 26,
    /* The body's own arrays may grow to this, or to what the loop walks through. */
    SPARE_BYTES = 1 << 24,
    MOST_TASKS = 256,
    FEWEST_STEPS = 4,
    /* Each loop takes a walk through the pipeline. */
    MOST_WORK = 1 << 20,
};

typedef struct {
    StepTerm step;
    const Usage *usage;
    GHashTable *chosen; /* the tasks that leave the loop */
    GHashTable *stacks; /* for each of the body's own arrays, the region that holds it for all steps */
} Widening;

/* Whether each step writes a part of the buffer that no other does, and that stays put in any loop around. */
static bool moves_on(const Loop *loop, const Region *region)
{
    bool moves = false;
    for (int axis = 0; axis < region->buffer->shape.rank; axis++) {
        const Formula *start = region->moves[axis];
        if (!formula_uses(start, loop->depth))
            continue;
        Span box = region->box[axis], reach = region->reach[axis];
        if (!formula_is_linear(start) || formula_uses_any(start, 0, loop->depth - 1) ||
            box.hi - box.lo != 1 || reach.hi - reach.lo != loop->count || moves)
            return false;
        moves = true;
    }
    return moves;
}

/* Whether a buffer is a carry, or the loop's body writes it in a task that is not chosen. */
static bool stays_behind(const Widening *widening, const Buffer *buffer)
{
    const Loop *loop = widening->step.loop;
    Touches writes = usage_writes(widening->usage, buffer);
    for (const Touch *write = writes.at; write < writes.at + writes.count; write++)
        if (task_within(write->task, &loop->body) && !g_hash_table_contains(widening->chosen, write->task))
            return true;
    return loop_carry(loop, buffer, false);
}

/* Whether a stage's results could all be had before the loop starts. */
static bool can_widen(const Widening *widening, const Task *task)
{
    const Loop *loop = widening->step.loop;
    const Stage *stage = task_open_stage(task);
    if (!stage || stage->domain.rank + 2 > MAX_RANK || shape_count(&stage->domain) >= LARGE_STEP)
        return false;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        if (stays_behind(widening, read->region.buffer))
            return false;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
        const Buffer *buffer = write->region.buffer;
        Touches reads = usage_reads(widening->usage, buffer);
        if (stays_behind(widening, buffer) ||
            (write->region.moves ? !moves_on(loop, &write->region) : buffer->shape.rank == MAX_RANK))
            return false;
        for (const Touch *read = reads.at; read < reads.at + reads.count; read++) {
            bool inside = task_within(read->task, &loop->body);
            if (write->region.moves ? inside : !inside || !task_open_stage(read->task) || read->region->moves)
                return false;
        }
    }
    return true;
}

/* What stays in a loop can compute a map as it goes, so there only reductions and what they need are worth
 * storing for all steps. */
static bool is_wanted(const Widening *widening, const Task *task)
{
    const Stage *stage = task->stage;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
        Touches reads = usage_reads(widening->usage, write->region.buffer);
        for (const Touch *read = reads.at; read < reads.at + reads.count; read++)
            if (g_hash_table_contains(widening->chosen, read->task))
                return true;
    }
    return widening->step.loop->carry_count == 0 || stage->reduced;
}

/* Returns whether any task is chosen, and their arrays are small enough. */
static bool choose_tasks(const Widening *widening)
{
    const Loop *loop = widening->step.loop;
    const GPtrArray *tasks = loop->body.tasks;
    FOR_EACH (Task, task, tasks)
        g_hash_table_add(widening->chosen, task);
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH (Task, task, tasks)
            if (g_hash_table_contains(widening->chosen, task) &&
                (!can_widen(widening, task) || !is_wanted(widening, task)))
                changed = g_hash_table_remove(widening->chosen, task);
    }
    double own = 0, walked = 0;
    FOR_EACH (Task, task, tasks) {
        const Stage *stage = g_hash_table_contains(widening->chosen, task) ? task->stage : NULL;
        for (int i = 0; stage && i < stage->read_count + stage->write_count; i++) {
            const Region *region = &stage_access(stage, i)->region;
            const Buffer *buffer = region->buffer;
            if (region->moves)
                walked = MAX(walked, (double)box_count(buffer->shape.rank, region->reach) *
                                         (double)type_size(buffer->type));
            else if (i >= stage->read_count)
                own += (double)region_bytes(region);
        }
    }
    /* What is the same at every step is for pass_invariants. */
    return walked > 0 && own * (double)loop->count <= MAX(walked, SPARE_BYTES);
}

/* A region's elements at all steps. */
static Region in_stack_region(Arena *arena, const Region *stack, const Region *region)
{
    int rank = stack->buffer->shape.rank;
    Span *box = ARENA_COPY(arena, Span, stack->box, rank), *reach = ARENA_COPY(arena, Span, box, rank);
    for (int axis = 1; axis < rank; axis++) {
        box[axis] = region->box[axis - 1];
        reach[axis] = region->reach[axis - 1];
    }
    Region all = *stack;
    all.box = box;
    all.reach = reach;
    return all;
}

/* The same place in this step's part of a stack; or NULL. */
static const Read *in_stack(Code *code, const Widening *widening, const Read *read)
{
    const Region *stack = g_hash_table_lookup(widening->stacks, read->region.buffer);
    if (!stack)
        return NULL;
    int rank = stack->buffer->shape.rank;
    Read own = {in_stack_region(code->arena, stack, &read->region)};
    read_subscript(code, &own, 0, widening->step.term, 0, BORDER_NONE);
    for (int axis = 1; axis < rank; axis++)
        read_subscript(code, &own, axis, read_position(code, read, axis - 1), 0, read->at[axis - 1].border);
    return read_intern(code, &own);
}

static Term *replace(Code *code, Splice *splice, int value, const Read *read)
{
    Widening *widening = splice->data;
    const Instr *instr = &splice->stage->code[value];
    const Read *own = read ? in_stack(code, widening, read) : NULL;
    return own ? term_load(code, own, (Part){instr->type, (size_t)instr->offset})
               : step_value(&widening->step, code, instr, read);
}

static void add_stack(Widening *widening, const Buffer *buffer)
{
    Pipeline *pipeline = widening->step.pipeline;
    Shape shape = {buffer->shape.rank + 1, {widening->step.loop->count}};
    for (int axis = 0; axis < buffer->shape.rank; axis++)
        shape.dims[axis + 1] = buffer->shape.dims[axis];
    Region stack = pipeline_buffer(pipeline, buffer->name, buffer->type, &shape);
    g_hash_table_insert(widening->stacks, (void *)buffer, ARENA_COPY(pipeline->arena, Region, &stack, 1));
}

static Stage *widen(Widening *widening, const Stage *stage)
{
    g_auto(Code) code;
    Term *indices[MAX_RANK];
    code_begin_with_first_axis(&code, stage, widening->step.loop->count, indices);
    widening->step.term = term_axis(&code, 0);
    Splice splice = {stage, indices, replace, widening};
    Term **terms = splice_code(&code, &splice);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        const Read *write = splice_access(&code, &splice, &stage->writes[store->write]);
        Term *inside = NULL;
        if (!write->region.moves && !g_hash_table_contains(widening->stacks, write->region.buffer))
            add_stack(widening, write->region.buffer);
        code_store(&code,
                   write->region.moves ? step_access(&widening->step, &code, write, &inside)
                                       : in_stack(&code, widening, write),
                   store->offset, terms[store->value], store->during ? terms[store->during]->args[1] : NULL);
    }
    return code_build(&code, widening->step.pipeline->arena);
}

/* Points the reads that stay in the loop at their step's part of a stack. */
static void read_by_step(const Widening *widening, const Buffer *buffer, const Region *stack)
{
    Arena *arena = widening->step.pipeline->arena;
    const Loop *loop = widening->step.loop;
    int rank = stack->buffer->shape.rank;
    const Formula **moves = ARENA_NEW(arena, const Formula *, rank);
    moves[0] = formula_variable(arena, "step", loop->depth, loop->count);
    Touches reads = usage_reads(widening->usage, buffer);
    for (const Touch *read = reads.at; read < reads.at + reads.count; read++) {
        Access *access = touch_access(read),
               own = {in_stack_region(arena, stack, read->region), ARENA_NEW(arena, Subscript, rank)};
        ((Span *)own.region.box)[0] = (Span){0, 1};
        own.region.moves = moves;
        own.at[0] = (Subscript){-1, -1};
        for (int axis = 1; axis < rank; axis++)
            own.at[axis] = access->at[axis - 1];
        *access = own;
    }
}

/* Adds the chosen tasks to the scope, and leaves the others in the loop. */
static void take_out(Widening *widening, Scope *scope, Task *task)
{
    Pipeline *pipeline = widening->step.pipeline;
    Scope *body = &task->loop->body;
    g_autoptr(GPtrArray) wide = g_ptr_array_new();
    FOR_EACH (const Task, inner, body->tasks)
        if (g_hash_table_contains(widening->chosen, inner))
            g_ptr_array_add(wide, task_new_stage(pipeline, widen(widening, inner->stage), inner));
    if (widening->step.failed)
        return;
    g_ptr_array_extend(scope->tasks, wide, NULL, NULL);
    GHashTableIter stacks;
    const Buffer *buffer;
    const Region *stack;
    for (g_hash_table_iter_init(&stacks, widening->stacks);
         g_hash_table_iter_next(&stacks, (void **)&buffer, (void **)&stack);)
        read_by_step(widening, buffer, stack);
    g_autoptr(GPtrArray) tasks = scope_take(body);
    FOR_EACH (Task, inner, tasks) {
        if (g_hash_table_contains(widening->chosen, inner))
            pipeline_note(pipeline, inner, "runs for all steps at once, since it needs no carry");
        else
            g_ptr_array_add(body->tasks, inner);
    }
}

/* Whether a stage of the body reads or writes at a place that moves. */
static bool walks(const Loop *loop)
{
    FOR_EACH (const Task, task, loop->body.tasks)
        for (int i = 0; task_open_stage(task) && i < task->stage->read_count + task->stage->write_count; i++)
            if (stage_access(task->stage, i)->region.moves)
                return true;
    return false;
}

void pass_abreast(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    int64_t work = 0;
    FOR_EACH (Scope, scope, scopes) {
        for (guint i = 0; i < scope->tasks->len; i++) {
            Task *task = scope->tasks->pdata[i];
            const Loop *loop = task->kind == TASK_LOOP ? task->loop : NULL;
            if (!loop || loop->count < FEWEST_STEPS || !loop_is_plain(loop) ||
                loop->body.tasks->len > MOST_TASKS || !walks(loop) || work > MOST_WORK)
                continue;
            work += pipeline->buffers->len;
            g_autoptr(Arena) arena = arena_new();
            g_autoptr(Usage) usage = usage_new(pipeline);
            Widening widening = {
                {pipeline, loop}, usage, arena_table(arena, NULL, NULL), arena_table(arena, NULL, NULL)};
            Scope before = {arena_list(arena)};
            if (choose_tasks(&widening))
                take_out(&widening, &before, task);
            FOR_EACH (Task, wide, before.tasks)
                g_ptr_array_insert(scope->tasks, (int)i++, wide);
            if (loop->body.tasks->len == 0 && loop->carry_count == 0)
                g_ptr_array_remove_index(scope->tasks, i--);
        }
    }
}
