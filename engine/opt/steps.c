#include "opt/steps.h"

#include "ir/formula.h"

/* One step in the making. */
typedef struct {
    Arena *arena;
    const Stretch *stretch;
    int number;
    GHashTable *names; /* its buffer for each of the body's */
} Step;

static const Formula *formula_at(const Step *step, const Formula *formula)
{
    const Stretch *stretch = step->stretch;
    return formula_restep(step->arena, formula, stretch->loop->depth, stretch->scale,
                          stretch->first + step->number);
}

static Access *accesses_at(const Step *step, const Access *accesses, int count)
{
    Access *copies = ARENA_COPY(step->arena, Access, accesses, count);
    for (Access *access = copies; access < copies + count; access++) {
        Region *region = &access->region;
        const Buffer *own = g_hash_table_lookup(step->names, region->buffer);
        region->buffer = own ? own : region->buffer;
        const Formula **moves = region->moves ? ARENA_COPY(step->arena, const Formula *, region->moves,
                                                           region->buffer->shape.rank)
                                              : NULL;
        for (int axis = 0; moves && axis < region->buffer->shape.rank; axis++)
            moves[axis] = formula_at(step, moves[axis]);
        region->moves = moves;
    }
    return copies;
}

static Stage *stage_at(const Step *step, const Stage *original, Pipeline *pipeline)
{
    for (const Access *write = original->writes; write < original->writes + original->write_count; write++) {
        const Buffer *buffer = write->region.buffer;
        if (!write->region.moves && !g_hash_table_contains(step->names, buffer))
            g_hash_table_insert(
                step->names, (void *)buffer,
                pipeline
                    ? (void *)pipeline_buffer(pipeline, buffer->name, buffer->type, &buffer->shape).buffer
                    : ARENA_COPY(step->arena, Buffer, buffer, 1));
    }
    Stage *stage = ARENA_COPY(step->arena, Stage, original, 1);
    stage->reads = accesses_at(step, stage->reads, stage->read_count);
    stage->writes = accesses_at(step, stage->writes, stage->write_count);
    stage->code = ARENA_COPY(step->arena, Instr, stage->code, stage->code_count);
    for (Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        instr->value.formula = formula_at(step, instr->value.formula);
    return stage;
}

static bool is_handed_on(const Stretch *stretch, const Buffer *buffer)
{
    for (int i = 0; i < stretch->loop->carry_count; i++)
        if (stretch->to[i].buffer == buffer)
            return true;
    return false;
}

StageGroup stretch_write_out(Arena *arena, Stretch stretch, Pipeline *pipeline)
{
    const Loop *loop = stretch.loop;
    StageGroup group = {ARENA_NEW(arena, const Stage *, stretch.count * loop->body.tasks->len), 0,
                        arena_table(arena, NULL, NULL), MAX(loop->count / stretch.count - 1, 1)};
    GHashTable *before = NULL;
    for (int number = 0; number < stretch.count; number++) {
        Step step = {arena, &stretch, number, arena_table(arena, NULL, NULL)};
        for (int i = 0; i < loop->carry_count; i++) {
            const Carried *carry = &loop->carries[i];
            g_hash_table_insert(step.names, (void *)carry->current.buffer,
                                before ? g_hash_table_lookup(before, carry->next.buffer)
                                       : (void *)stretch.from[i].buffer);
            if (number == stretch.count - 1)
                g_hash_table_insert(step.names, (void *)carry->next.buffer, (void *)stretch.to[i].buffer);
        }
        FOR_EACH (const Task, task, loop->body.tasks) {
            const Stage *stage = group.stages[group.count++] = stage_at(&step, task->stage, pipeline);
            for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
                if (write->region.moves || is_handed_on(&stretch, write->region.buffer))
                    g_hash_table_add(group.kept, (void *)write);
        }
        before = step.names;
    }
    return group;
}
