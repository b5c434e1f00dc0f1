#include "plan/legalise/updates.h"

#include "ir/bounds.h"
#include "ir/copies.h"
#include "ir/formula.h"
#include "ir/queries.h"
#include "ir/roles.h"

/* A part up to this share of the carry is cheap to write aside and copy in. */
enum { SMALL_SHARE = 16 };

/* What a loop's body does with one carry. Positions are those of its own tasks. */
typedef struct {
    Scope *body;
    Carried *carry;
    Touches uses, writes; /* the reads of `current`, and the writes of `next` */
    int last_use;         /* or -1 */
    int first_read;       /* of `next` */
} Update;

/* Whether a task copies elements of `current` to the same ones of `next`, as before a kernel that works in
 * place. */
static bool only_keeps(const Update *update, const Task *task)
{
    bool copies = task->kind == TASK_STAGE && stage_is_copy(task->stage);
    if (task->scope != update->body || (!copies && task->kind != TASK_COPY))
        return false;
    const Region *from = copies ? &task->stage->reads->region : &task->bytes.from;
    const Region *to = copies ? &task->stage->writes->region : &task->bytes.to;
    bool same = from->buffer == update->carry->current.buffer && to->buffer == update->carry->next.buffer;
    for (int axis = 0; same && axis < to->buffer->shape.rank; axis++)
        same = from->box[axis].lo == to->box[axis].lo && from->box[axis].hi == to->box[axis].hi &&
               formula_equal(from->moves ? from->moves[axis] : NULL, to->moves ? to->moves[axis] : NULL);
    return same;
}

/* The position of a touch in the body; -1 if it only keeps, or is the loop's own. */
static int position_of(const Update *update, const Touch *touch)
{
    const Task *task = task_within(touch->task, update->body);
    return task && !only_keeps(update, touch->task) ? task->position : -1;
}

static bool is_within(const Update *update, const Touch *touch, Span positions)
{
    return position_of(update, touch) >= positions.lo && position_of(update, touch) < positions.hi;
}

static int first_position(const Update *update, Touches touches)
{
    for (int i = 0; i < touches.count; i++)
        if (position_of(update, &touches.at[i]) >= 0)
            return position_of(update, &touches.at[i]);
    return INT_MAX;
}

typedef struct {
    const Carried *carry;
    bool only_updates;
} Survey;

static void survey_region(Region *region, bool writes, void *data)
{
    Survey *survey = data;
    survey->only_updates &= writes ? region->buffer == survey->carry->next.buffer
                                   : region->buffer != survey->carry->current.buffer;
}

/* Whether a task can simply run later: it writes nothing but `next`, and does not read `current`. */
static bool can_wait(const Update *update, Task *task)
{
    Survey survey = {update->carry, task->kind == TASK_LOOP};
    task_visit_nested(task, survey_region, &survey);
    return survey.only_updates;
}

/* Whether each write that comes too early for work in place can wait, or go to a buffer of its own for a
 * while. */
static bool can_set_aside(const Update *update)
{
    for (const Touch *write = update->writes.at; write < update->writes.at + update->writes.count; write++) {
        Task *task = write->task;
        int position = position_of(update, write);
        if (position < 0 || position > update->last_use)
            continue;
        if (task->scope != update->body ? !can_wait(update, task_within(task, update->body))
            : task->kind == TASK_STAGE  ? !access_fills(task->stage, touch_access(write))
            : task->kind == TASK_COPY || task->kind == TASK_FILL ? false
                                                                 : touch_is_fixed(write))
            return false;
    }
    return update->first_read > update->last_use;
}

/* All that a read touches in one step of the loop. */
static Region step_region(Arena *arena, const Update *update, const Region *read)
{
    int rank = read->buffer->shape.rank, depth = update->body->loop->loop->depth;
    Region region = region_whole(arena, read->buffer);
    Span *box = ARENA_COPY(arena, Span, region.box, rank), *reach = ARENA_COPY(arena, Span, region.box, rank);
    const Formula **moves = ARENA_NEW(arena, const Formula *, rank);
    for (int axis = 0; axis < rank; axis++) {
        const Formula *start = read->moves ? read->moves[axis] : NULL;
        if (formula_uses_any(start, depth + 1, MAX_VARIABLES))
            continue;
        box[axis] = read->box[axis];
        reach[axis] = start ? read->reach[axis] : box[axis];
        moves[axis] = start;
        region.moves = start ? moves : region.moves;
    }
    region.box = box;
    region.reach = reach;
    return region;
}

/* Whether the reads of `current` at some positions are few and small, and can be pointed at copies. */
static bool can_save(Arena *arena, const Update *update, Span positions)
{
    int64_t count = 0;
    for (const Touch *use = update->uses.at; use < update->uses.at + update->uses.count; use++) {
        if (!is_within(update, use, positions))
            continue;
        Region region = step_region(arena, update, use->region);
        count += region_count(&region);
        /* A position that the run checks may be out of range in the very steps that skip its reader. */
        for (int axis = 0; region.moves && use->task->scope != update->body && axis < region.rank; axis++)
            if (formula_is_open(region.moves[axis]))
                return false;
        if (use->task->kind == TASK_KERNEL && touch_is_fixed(use))
            return false;
    }
    return count < region_count(&update->carry->current) / 2;
}

/* Adds copies of what those reads need to `before`, and points them at the copies. */
static void save_reads(Pipeline *pipeline, const Update *update, Span positions, Scope *before)
{
    Arena *arena = pipeline->arena;
    for (const Touch *use = update->uses.at; use < update->uses.at + update->uses.count; use++) {
        if (!is_within(update, use, positions))
            continue;
        Region *read = use->region, from = step_region(arena, update, read),
               saved = pipeline_buffer_like(pipeline, &from);
        scope_add_copy(pipeline, before, use->task, &from, &saved);
        int rank = read->buffer->shape.rank;
        Span *box = ARENA_COPY(arena, Span, saved.box, rank);
        const Formula **moves = ARENA_NEW(arena, const Formula *, rank);
        for (int axis = 0; read->moves && axis < rank; axis++) {
            if (!read->moves[axis] || (from.moves && from.moves[axis]))
                continue;
            box[axis] = read->box[axis];
            moves[axis] = read->moves[axis];
            saved.moves = moves;
        }
        *read = (Region){saved.buffer, box, saved.moves, saved.reach, read->rank, read->axes};
    }
}

/* The elements that each step writes, or -1 if they are not the same at every step. */
static int64_t steady_count(const Update *update)
{
    int64_t count = 0;
    for (const Touch *write = update->writes.at; write < update->writes.at + update->writes.count; write++) {
        if (write->region->moves || write->task->scope != update->body)
            return -1;
        count += region_count(write->region);
    }
    return count;
}

/* Points the early writes at buffers of their own, and adds the copies from those to `patches`, with the
 * tasks that wait. */
static void set_aside(Pipeline *pipeline, const Update *update, Scope *patches)
{
    Region was = {0}, own = {0};
    for (const Touch *write = update->writes.at; write < update->writes.at + update->writes.count; write++) {
        int position = position_of(update, write);
        if (position < 0 || position > update->last_use)
            continue;
        Task *task = task_within(write->task, update->body);
        if (task != write->task && !g_ptr_array_find(patches->tasks, task, NULL))
            g_ptr_array_add(patches->tasks, task);
        if (task != write->task)
            continue;
        /* A kernel follows the clearing of its region. */
        if (!was.buffer || !region_same(&was, write->region)) {
            was = *write->region;
            own = pipeline_buffer_like(pipeline, &was);
            scope_add_copy(pipeline, patches, write->task, &own, &was);
        }
        *write->region = own;
    }
}

/* Lets each block that reads `current` and writes `next` read copies instead, so that it can wait. */
static void free_blocks(Pipeline *pipeline, Scope *body, Carried *carry)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    Update update = {body, carry, usage_reads(usage, carry->current.buffer),
                     usage_writes(usage, carry->next.buffer)};
    g_autoptr(GPtrArray) tasks = scope_take(body);
    FOR_EACH (Task, task, tasks) {
        Span here = {task->position, task->position + 1};
        bool writes = false;
        for (int i = 0; task->kind == TASK_LOOP && i < update.writes.count; i++)
            writes |= is_within(&update, &update.writes.at[i], here);
        if (writes && can_save(pipeline->arena, &update, here))
            save_reads(pipeline, &update, here, body);
        g_ptr_array_add(body->tasks, task);
    }
}

static Quantity start_of(const Region *region, int axis)
{
    return (Quantity){number_int(region->box[axis].lo), region->moves ? region->moves[axis] : NULL};
}

/* Whether no point of a stage reads an element that another point writes, at any step. On a GPU a point may
 * be computed twice, so there it must not read even its own. */
static bool is_harmless(const Pipeline *pipeline, const Access *read, const Access *write)
{
    Arena *arena = pipeline->arena;
    bool same = pipeline->target->cpu;
    for (int axis = 0; axis < write->region.buffer->shape.rank; axis++) {
        Quantity starts[] = {start_of(&read->region, axis), start_of(&write->region, axis)}, ahead;
        quantity_apply(arena, function_of(DO_SUB), starts, (Where){0}, &ahead);
        Extremes by = {ahead.number.i, ahead.number.i};
        if (ahead.formula && !formula_equal(starts[0].formula, starts[1].formula) &&
            !formula_extremes(ahead.formula, &by, NULL))
            return false;
        Span from = read->region.box[axis], to = write->region.box[axis];
        if (by.least >= to.hi - to.lo || by.most <= from.lo - from.hi)
            return true;
        Subscript a = read->at[axis], b = write->at[axis];
        same &= by.least == 0 && by.most == 0 && a.value < 0 && b.value < 0 && a.border == BORDER_NONE &&
                a.axis == b.axis && a.scale == b.scale && a.offset == b.offset;
    }
    return same;
}

/* If the first task to write `next` is a stage that could do so over `current`, points its reads at
 * `next`. */
static void read_in_place(Pipeline *pipeline, Scope *body, Carried *carry)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    Touches uses = usage_reads(usage, carry->current.buffer),
            writes = usage_writes(usage, carry->next.buffer);
    const Task *task = writes.count && uses.count ? writes.at[0].task : NULL;
    if (!task || task != uses.at[uses.count - 1].task || task->scope != body || task->kind != TASK_STAGE ||
        task->tiling || task->stage->reduced || stage_has(task->stage, OP_SHIFT, OP_SHIFT) ||
        stage_has(task->stage, OP_COUNTER, OP_COUNTER) || stage_is_copy(task->stage))
        return;
    for (const Touch *use = uses.at; use < uses.at + uses.count; use++)
        for (int i = 0; use->task == task && i < writes.count && writes.at[i].task == task; i++)
            if (!is_harmless(pipeline, touch_access(use), touch_access(&writes.at[i])))
                return;
    for (const Touch *use = uses.at; use < uses.at + uses.count; use++)
        if (use->task == task)
            use->region->buffer = carry->next.buffer;
}

static void prepare_update(Pipeline *pipeline, Scope *body, Carried *carry)
{
    if (!pipeline->options.reference) {
        free_blocks(pipeline, body, carry);
        read_in_place(pipeline, body, carry);
    }
    g_autoptr(Usage) usage = usage_new(pipeline);
    Update update = {body, carry, usage_reads(usage, carry->current.buffer),
                     usage_writes(usage, carry->next.buffer), -1};
    for (int i = 0; i < update.uses.count; i++)
        update.last_use = MAX(update.last_use, position_of(&update, &update.uses.at[i]));
    update.first_read = first_position(&update, usage_reads(usage, carry->next.buffer));
    int first_touch = MIN(first_position(&update, update.writes), update.first_read);

    bool optimises = !pipeline->options.reference, sets_aside = optimises && can_set_aside(&update);
    bool saves = optimises && !sets_aside && can_save(pipeline->arena, &update, (Span){first_touch, INT_MAX});
    int64_t steady = optimises && first_touch <= update.last_use ? steady_count(&update) : -1;
    carry->keeps = false;
    carry->primed = steady >= 0 && (!sets_aside || steady > region_count(&carry->next) / SMALL_SHARE);
    if (carry->primed)
        return;

    Scope added = {arena_list(pipeline->arena)};
    if (saves)
        save_reads(pipeline, &update, (Span){first_touch, INT_MAX}, &added);
    scope_add_byte_copy(pipeline, &added, body->loop, &carry->current, &carry->next);
    if (sets_aside)
        set_aside(pipeline, &update, &added);
    int place = sets_aside ? update.last_use + 1 : saves ? first_touch : 0;
    g_autoptr(GPtrArray) tasks = scope_take(body);
    for (int position = 0; position <= (int)tasks->len; position++) {
        Task *task = position < (int)tasks->len ? tasks->pdata[position] : NULL;
        if (position == place)
            g_ptr_array_extend(body->tasks, added.tasks, NULL, NULL);
        if (task && !only_keeps(&update, task) &&
            (task->kind != TASK_LOOP || !g_ptr_array_find(added.tasks, task, NULL)))
            g_ptr_array_add(body->tasks, task);
    }
}

void prepare_updates(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes)
        for (int i = 0; scope->loop && i < scope->loop->loop->carry_count; i++)
            if (scope->loop->loop->carries[i].keeps)
                prepare_update(pipeline, scope, &scope->loop->loop->carries[i]);
}
