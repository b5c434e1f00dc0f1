/* Gives both sides of a copy one storage, and sets up each loop's ping-pong: see pass_share. */
#include "ir/copies.h"
#include "ir/usage.h"
#include "opt/kernels/in_place.h"
#include "opt/passes.h"

/* What is known of the buffers that live in one storage, kept with the one that holds it. */
typedef struct {
    Scope *home; /* around all their uses; NULL if there is none */
    int last;    /* the position there of the last use */
    bool pinned; /* its storage is given: an input, output, const or carry */
    bool looped; /* a carry that each step changes in place */
} AliasSet;

typedef struct {
    Pipeline *pipeline;
    const Usage *usage;
    AliasSet *sets;
} Share;

static int holder(const Share *share, const Buffer *buffer)
{
    int *holders = share->pipeline->holders, id = buffer->id;
    while (holders[id] != id)
        id = holders[id] = holders[holders[id]];
    return id;
}

static AliasSet survey(Pipeline *pipeline, const Usage *usage, const Buffer *buffer)
{
    Touches sides[] = {usage_writes(usage, buffer), usage_reads(usage, buffer)};
    AliasSet set = {.pinned = buffer->role != BUFFER_TEMPORARY};
    GPtrArray *given_up = pipeline->options.given_up;
    if (given_up && g_ptr_array_find(given_up, buffer, NULL))
        set = (AliasSet){.home = &pipeline->main};
    else if (sides[0].count + sides[1].count > 0)
        set.home = sides[sides[0].count == 0].at[0].task->scope;
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < sides[side].count; i++)
            set.home = scope_common(set.home, sides[side].at[i].task->scope);
    for (int side = 0; side < 2 && set.home; side++)
        for (int i = 0; i < sides[side].count; i++)
            set.last = MAX(set.last, task_within(sides[side].at[i].task, set.home)->position);
    return set;
}

/* Puts `to` in the storage of `from`, or the other way round if `to` is pinned. */
static void unite(Share *share, const Buffer *from, const Buffer *to)
{
    int a = holder(share, from), b = holder(share, to);
    AliasSet *first = &share->sets[a], second = share->sets[b];
    AliasSet both = *first;
    if (first->home == second.home)
        both.last = MAX(first->last, second.last);
    else if (scope_common(first->home, second.home) != first->home)
        both.home = NULL;
    both.pinned = first->pinned || second.pinned;
    int kept = first->pinned || !second.pinned ? a : b;
    share->pipeline->holders[a] = share->pipeline->holders[b] = kept;
    share->sets[kept] = both;
}

static bool works_in_place(const Share *share, const Carried *carry)
{
    return holder(share, carry->current.buffer) == holder(share, carry->next.buffer);
}

/* Whether a loop reads `buffer` only as the start of one carry. */
static bool only_starts(const Share *share, const Task *loop, const Buffer *buffer)
{
    Touches reads = usage_reads(share->usage, buffer);
    return reads.count < 2 || task_within(reads.at[reads.count - 2].task, loop->scope) != loop;
}

typedef struct {
    const Share *share;
    int holder, count;
} Reads;

static void count_read(Region *region, bool writes, void *data)
{
    Reads *reads = data;
    reads->count += !writes && holder(reads->share, region->buffer) == reads->holder;
}

/* Whether a loop reads the storage of `buffer`, under any name, only as the start of carries, and one of them
 * can still take it. If several work in place, the others copy it before the loop. If none does, all read it
 * in the first step, and the second may write it. */
static bool loop_may_take(const Share *share, const Task *task, const Buffer *buffer)
{
    const Loop *loop = task->loop;
    Reads reads = {share, holder(share, buffer)};
    task_visit_nested((Task *)task, count_read, &reads);
    int starts = 0, in_place = 0, primed = 0;
    for (const Carried *carry = loop->carries; carry < loop->carries + loop->carry_count; carry++) {
        if (!carry->init.buffer || holder(share, carry->init.buffer) != reads.holder)
            continue;
        if (holder(share, carry->final.buffer) == reads.holder ||
            (carry->spare.buffer && holder(share, carry->spare.buffer) == reads.holder))
            return false;
        starts++;
        in_place += works_in_place(share, carry);
        primed += carry->primed;
    }
    return reads.count == starts &&
           (starts == 1 || (loop->control.kind == LOOP_REPEAT && !primed && in_place % starts == 0));
}

/* The buffer that takes over from `buffer` at its last use in `body`, by a copy or a loop in place; or
 * NULL. */
static const Buffer *successor(const Share *share, const Scope *body, const Buffer *buffer)
{
    Touches reads = usage_reads(share->usage, buffer);
    const Touch *last = reads.count ? &reads.at[reads.count - 1] : NULL;
    if (!last || last->task->scope != body || !region_is_whole(last->region))
        return NULL;
    const Task *task = last->task;
    if (task->kind == TASK_COPY && region_is_whole(&task->bytes.to))
        return task->bytes.to.buffer;
    for (int i = 0; task->kind == TASK_LOOP && i < task->loop->carry_count; i++) {
        const Carried *carry = &task->loop->carries[i];
        if (last->region == &carry->init && works_in_place(share, carry) && only_starts(share, task, buffer))
            return carry->final.buffer;
    }
    return NULL;
}

/* A carry needs no second storage if it is handed on from task to task until it is its own `next`. */
static void try_in_place(Share *share, const Loop *loop, const Carried *carry)
{
    const Buffer *current = carry->current.buffer, *next = carry->next.buffer, *at = current;
    /* Nothing reads what a branch starts with, and one that is skipped should not have to copy it. */
    bool joins = loop->control.kind != LOOP_REPEAT && usage_reads(share->usage, current).count == 0;
    if (joins) {
        share->pipeline->holders[current->id] = holder(share, next);
        return;
    }
    while (at && at != next)
        at = successor(share, &loop->body, at);
    if (!at)
        return;
    for (at = current; at != next;) {
        at = successor(share, &loop->body, at);
        unite(share, current, at);
    }
    share->sets[holder(share, current)].looped = true;
}

/* Whether `to`, which `task` makes as a copy of `from`, can have its storage. */
static bool try_sharing(Share *share, const Task *task, const Region *from, const Region *to)
{
    if (!region_is_whole(from) || !region_is_whole(to))
        return false;
    if (holder(share, from->buffer) == holder(share, to->buffer))
        return true;
    const AliasSet *source = &share->sets[holder(share, from->buffer)];
    const AliasSet *sink = &share->sets[holder(share, to->buffer)];
    bool changed = task->kind != TASK_COPY || usage_writes(share->usage, to->buffer).count > 1;
    bool own = !source->pinned && source->home == task->scope;
    /* A carry in place stays as it is until its last reader takes it over. */
    Touches reads = usage_reads(share->usage, from->buffer);
    const Task *heir = reads.count ? reads.at[reads.count - 1].task : task;
    bool outlasts = !changed && !sink->pinned && sink->home == task->scope && heir->scope == task->scope &&
                    sink->last < heir->position;
    if (share->pipeline->options.reference || (source->looped && !outlasts) || sink->looped ||
        ((sink->pinned || changed) && !own) || (changed && source->last > task->position) ||
        (task->kind == TASK_LOOP && !loop_may_take(share, task, from->buffer)))
        return false;
    unite(share, from->buffer, to->buffer);
    return true;
}

/* What a skipped branch leaves is about to be copied, so it must hold something. */
static void clear_before_writer(Share *share, const Region *region)
{
    Touches writes = usage_writes(share->usage, region->buffer);
    if (writes.count == 0)
        return;
    Task *writer = writes.at[0].task;
    Scope fill = {arena_list(share->pipeline->arena)};
    guint place = 0;
    scope_add_zeros(share->pipeline, &fill, writer, region);
    g_ptr_array_find(writer->scope->tasks, writer, &place);
    g_ptr_array_insert(writer->scope->tasks, (int)place, fill.tasks->pdata[0]);
}

/* Adds to `scope` what a carry needs before its loop. */
static void start_carry(Share *share, Scope *scope, const Task *task, Carried *carry)
{
    Pipeline *pipeline = share->pipeline;
    if (works_in_place(share, carry)) {
        if (!carry->init.buffer || try_sharing(share, task, &carry->init, &carry->final))
            return;
        if (task->loop->control.kind == LOOP_ELSE && carry->init.buffer->role == BUFFER_TEMPORARY)
            clear_before_writer(share, &carry->init);
        scope_add_byte_copy(pipeline, scope, task, &carry->init, &carry->final);
        return;
    }
    carry->spare = task->loop->count > 1 ? pipeline_buffer_like(pipeline, &carry->current) : carry->final;
    const Region *halves[] = {&carry->final, &carry->spare};
    /* A start that is not needed again can lie in the half that the second step writes. */
    if (task->loop->count > 1 && loop_is_plain(task->loop) && !carry->primed) {
        share->sets[carry->spare.buffer->id] = (AliasSet){scope, task->position};
        try_sharing(share, task, &carry->init, halves[task->loop->count % 2]);
    }
    for (int i = 0; carry->primed && i < MIN(task->loop->count, 2); i++)
        if (carry->zeroed)
            scope_add_zeros(pipeline, scope, task, halves[i]);
        else
            scope_add_byte_copy(pipeline, scope, task, &carry->init, halves[i]);
}

/* Whether a stage reads the storage of `buffer` under that name alone. */
static bool has_one_name(const Share *share, const Stage *stage, const Buffer *buffer)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        if (read->region.buffer != buffer && holder(share, read->region.buffer) == holder(share, buffer))
            return false;
    return true;
}

/* A stage that stands for an update in place stores over an array that nothing needs afterwards. */
static void try_overwriting(Share *share, const Task *task, const Access *write)
{
    const Stage *stage = task->stage;
    const Buffer *new = write->region.buffer;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        const Buffer *old = read->region.buffer;
        if (usage_writes(share->usage, new).count == 1 && task_can_overwrite(task, old, write) &&
            has_one_name(share, stage, old) && !stage_writes_to(stage, old) &&
            try_sharing(share, task, &read->region, &write->region)) {
            task_overwrite(task, old, new);
            return;
        }
    }
}

static void share_scope(Share *share, Scope *scope)
{
    g_autoptr(GPtrArray) tasks = scope_take(scope);
    FOR_EACH (Task, task, tasks) {
        if (task->kind == TASK_COPY && try_sharing(share, task, &task->bytes.from, &task->bytes.to))
            continue;
        for (int i = 0; task->kind == TASK_LOOP && i < task->loop->carry_count; i++)
            start_carry(share, scope, task, &task->loop->carries[i]);
        for (int i = 0; task_updates_in_place(task) && i < task->stage->write_count; i++)
            try_overwriting(share, task, &task->stage->writes[i]);
        g_ptr_array_add(scope->tasks, task);
    }
}

void pass_share(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    guint room = pipeline->buffers->len;
    FOR_EACH (Scope, scope, scopes)
        room += scope->loop ? (guint)scope->loop->loop->carry_count : 0;
    g_autofree AliasSet *sets = g_new(AliasSet, room + 1);
    Share share = {pipeline, usage, sets};
    FOR_EACH (const Buffer, buffer, pipeline->buffers)
        sets[buffer->id] = survey(pipeline, usage, buffer);
    FOR_EACH (Scope, scope, scopes)
        for (int i = 0; scope->loop && i < scope->loop->loop->carry_count; i++)
            sets[scope->loop->loop->carries[i].next.buffer->id].pinned = true;
    pipeline->holders = ARENA_NEW(pipeline->arena, int, room);
    for (guint id = 0; id < room; id++)
        pipeline->holders[id] = (int)id;

    FOR_EACH (Scope, scope, scopes)
        for (int i = 0; scope->loop && i < scope->loop->loop->carry_count && !pipeline->options.reference;
             i++)
            try_in_place(&share, scope->loop->loop, &scope->loop->loop->carries[i]);
    FOR_EACH (Scope, scope, scopes)
        share_scope(&share, scope);
    FOR_EACH (Scope, scope, scopes)
        for (int i = 0; scope->loop && i < scope->loop->loop->carry_count; i++)
            if (!scope->loop->loop->carries[i].spare.buffer)
                scope->loop->loop->carries[i].init = scope->loop->loop->carries[i].final;
    FOR_EACH (const Buffer, buffer, pipeline->buffers)
        pipeline->holders[buffer->id] = holder(&share, buffer);
}
