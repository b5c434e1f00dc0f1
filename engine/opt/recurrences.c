/* A loop in which each point needs only its own carried values becomes a loop inside one stage. */
#include "ir/splice.h"
#include "ir/usage.h"
#include "opt/combine.h"
#include "opt/passes.h"
#include "opt/step_term.h"
#include "schedule/limits.h"
#include "schedule/window.h"

enum {
    MOST_TURNS = 1 << 20, /* a longer loop keeps its launches, so that it can be cancelled */
    MOST_STATES = 96,     /* along one axis, for a GPU's registers to hold */
};

typedef struct {
    StepTerm step;
    Term **states; /* by store */
} Recurrence;

static Term *replace(Code *code, Splice *splice, int value, const Read *read)
{
    Recurrence *recurrence = splice->data;
    const Stage *stage = splice->stage;
    const Instr *instr = &stage->code[value];
    const Carried *carry = read ? loop_carry(recurrence->step.loop, read->region.buffer, false) : NULL;
    if (!carry)
        return step_value(&recurrence->step, code, instr, read);
    for (int i = 0; i < stage->store_count; i++) {
        const Access *write = &stage->writes[stage->stores[i].write];
        Offset offset;
        if (write->region.buffer == carry->next.buffer && stage->stores[i].offset == instr->offset &&
            read_follows(&stage->domain, &stage->reads[instr->read], write, &offset) && offset.dy == 0 &&
            offset.dx == 0)
            return recurrence->states[i];
    }
    recurrence->step.failed = true;
    return NULL;
}

/* A write of a carry's `next`, as an access of another buffer of its shape. */
static const Read *access_as(Code *code, const Splice *splice, const Access *write, const Region *whole)
{
    Access access = *write;
    access.region.buffer = whole->buffer;
    return splice_access(code, splice, &access);
}

/* Whether anything needs that part of another buffer. */
static bool is_wanted(const Usage *usage, const Buffer *buffer, Region part)
{
    Touches reads = usage_reads(usage, part.buffer = buffer);
    for (const Touch *read = reads.at; read < reads.at + reads.count; read++)
        if (regions_meet(read->region, &part))
            return true;
    return buffer->role != BUFFER_TEMPORARY;
}

static Stage *enclose(Pipeline *pipeline, const Usage *usage, const Loop *loop, const Stage *body)
{
    g_auto(Code) code;
    code_begin(&code, &body->domain);
    Term *counter = term_counter(&code, 0, term_size(&code, 0), term_size(&code, loop->count)),
         *updates = NULL;
    Recurrence recurrence = {{pipeline, loop, counter}, ARENA_NEW(code.arena, Term *, body->store_count)};
    Splice splice = {body, .replace = replace, .data = &recurrence, .first_loop = 1};
    for (int i = 0; i < body->store_count; i++) {
        const Store *store = &body->stores[i];
        const Access *write = &body->writes[store->write];
        const Carried *carry = loop_carry(loop, write->region.buffer, true);
        if (store->during || (carry ? !write_invert(NULL, body, write, NULL, NULL) || !carry->init.buffer
                                    : !write->region.moves))
            return NULL;
        if (carry)
            recurrence.states[i] =
                term_state(&code, counter,
                           term_load(&code, access_as(&code, &splice, write, &carry->init),
                                     (Part){body->code[store->value].type, (size_t)store->offset}));
    }
    Term **terms = splice_code(&code, &splice);
    for (int i = 0; i < body->store_count; i++)
        if (recurrence.states[i])
            updates = term_update(&code, recurrence.states[i], terms[body->stores[i].value], updates);
    if (!updates) {
        Term *idle = term_state(&code, counter, term_size(&code, 0));
        updates = term_update(&code, idle, idle, NULL);
    }
    for (int i = 0; i < body->store_count; i++) {
        const Store *store = &body->stores[i];
        const Access *write = &body->writes[store->write];
        const Carried *carry = loop_carry(loop, write->region.buffer, true);
        Term *inside = NULL;
        if (!carry)
            code_store(&code,
                       step_access(&recurrence.step, &code, splice_access(&code, &splice, write), &inside),
                       store->offset, terms[store->value], updates);
        else if (is_wanted(usage, carry->final.buffer, write->region))
            code_store(&code, access_as(&code, &splice, write, &carry->final), store->offset,
                       term_result(&code, recurrence.states[i], updates), NULL);
    }
    return recurrence.step.failed || code.stores->len == 0 ? NULL : code_build(&code, pipeline->arena);
}

/* The stage with its sweeps written out, if they are short, so that each place along them can be a state. */
static const Stage *without_sweeps(Arena *arena, const Stage *stage)
{
    if (!stage_stores_in_loops(stage))
        return stage;
    int64_t turns = 0;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        if (instr->op == OP_COUNTER)
            turns = instr->turns < 1 || instr->axis > 0 ? INT32_MAX : MAX(turns, instr->turns);
    return turns > MOST_STATES || turns * stage->code_count > 2 * MOST_INSTRUCTIONS
               ? stage
               : splice_alone(arena, (Splice){stage, .unrolled = MOST_STATES, .sweeps = true});
}

/* The stage over `domain`, if its own has one short axis more; otherwise the stage itself. */
static const Stage *without_short_axis(Arena *arena, const Stage *stage, const Shape *domain)
{
    for (int axis = 0; axis < stage->domain.rank && stage->domain.rank == domain->rank + 1; axis++) {
        int64_t extent = stage->domain.dims[axis];
        bool fits = extent <= MOST_STATES && extent * stage->code_count <= 2 * MOST_INSTRUCTIONS;
        for (int kept = 0; fits && kept < domain->rank; kept++)
            fits = domain->dims[kept] == stage->domain.dims[kept + (kept >= axis)];
        if (fits)
            return stage_unroll_axes(arena, stage, 1U << axis);
    }
    return stage;
}

static Stage *recur(Pipeline *pipeline, const Usage *usage, const Loop *loop)
{
    const GPtrArray *tasks = loop->body.tasks;
    if (!loop_is_plain(loop) || loop->count > MOST_TURNS || loop->count < 2 || tasks->len == 0)
        return NULL;
    g_autoptr(Arena) arena = arena_new();
    StageGroup group = {ARENA_NEW(arena, const Stage *, tasks->len), (int)tasks->len,
                        arena_table(arena, NULL, NULL)};
    int instructions = 0;
    const Shape *swept = NULL;
    FOR_EACH (const Task, task, tasks) {
        const Stage *stage = task_open_stage(task);
        if (!stage || stage->reduced)
            return NULL;
        swept = stage_stores_in_loops(stage) ? &stage->domain : swept;
    }
    FOR_EACH (const Task, task, tasks) {
        const Stage *stage = group.stages[task_at] =
            swept ? without_short_axis(pipeline->arena, without_sweeps(pipeline->arena, task->stage), swept)
                  : task->stage;
        if ((instructions += stage->code_count) > MOST_INSTRUCTIONS)
            return NULL;
        for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
            if (write->region.moves || loop_carry(loop, write->region.buffer, true))
                g_hash_table_add(group.kept, (void *)write);
    }
    const char *objection;
    const Stage *body = group_combine(pipeline->arena, &group, false, &objection);
    Stage *stage = body ? enclose(pipeline, usage, loop, body) : NULL;
    return stage && parameters_fit(pipeline->target, stage_parameter_bytes(stage)) ? stage : NULL;
}

void pass_recurrences(Pipeline *pipeline)
{
    /* Where a driver limits a work-item's turns, most are left for loops inside the step. */
    int most_turns = pipeline->target->most_turns;
    int64_t most_steps = most_turns ? most_turns / 1024 : INT64_MAX;
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            Stage *stage = task->kind == TASK_LOOP && task->loop->count <= most_steps
                               ? recur(pipeline, usage, task->loop)
                               : NULL;
            if (!stage)
                continue;
            const GPtrArray *body = task->loop->body.tasks;
            pipeline_note(pipeline, task, "is a loop inside one kernel");
            Task *whole = scope->tasks->pdata[task_at] = task_new_stage(pipeline, stage, task);
            task_join_nodes(pipeline, whole, (Task *const *)body->pdata, (int)body->len);
        }
    }
}
