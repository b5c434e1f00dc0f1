/* Writes out a short axis, so that each point computes all of it: the channels of a pixel, or the directions
 * of a lattice. Vectors then run along a long axis, tables of offsets become constants, and what is the same
 * all along the short axis is computed once. */
#include "ir/splice.h"
#include "opt/combine.h"
#include "opt/passes.h"
#include "opt/pieces.h"
#include "opt/readers.h"
#include "schedule/limits.h"

enum { LONGEST_AXIS = 32, SHORT_VECTOR = 8, FEWEST_POINTS = 256, MOST_READERS = 16, MOST_KEPT = 64 };

/* Whether a read's rows would fill the vectors that a narrow last axis leaves half empty: they run along the
 * axis before it, or along a loop. */
static bool has_longer_rows(const Stage *stage, const Access *read, int axis)
{
    int rank = read->region.buffer->shape.rank;
    const Subscript *at = rank > 0 ? &read->at[rank - 1] : &(Subscript){-1, -1};
    if (at->axis >= 0)
        return at->axis == axis - 1 && at->scale == 1 && stage->domain.dims[at->axis] >= OPENCL_LANES;
    return at->value >= 0 && stage->code[at->value].op == OP_COUNTER &&
           stage->code[at->value].turns > FIXED_ROW;
}

/* Whether an instruction gains from a copy for each place along the axis: it tests that place, takes a
 * pattern of access or a few weights from a table, or loads what all the places share. `axes` are those that
 * it changes along. */
static bool instr_asks(const Target *target, const Stage *stage, const Instr *instr, unsigned axes, int axis)
{
    bool few = stage->domain.dims[axis] <= SHORT_AXIS;
    if (instr->op != OP_LOAD)
        return few && instr->op == OP_INDEX && instr->axis == axis;
    BufferRole role = stage->reads[instr->read].region.buffer->role;
    if (role == BUFFER_CONST)
        return axes == 1U << axis && (few || !scalar_is_float(instr->type));
    bool narrow = target->cpu && axis == stage->domain.rank - 1 && stage->domain.dims[axis] < OPENCL_LANES &&
                  has_longer_rows(stage, &stage->reads[instr->read], axis);
    return (few || narrow || role == BUFFER_TEMPORARY || role == BUFFER_CARRY) &&
           axes == (((1U << stage->domain.rank) - 1) & ~(1U << axis));
}

/* Whether a stencil reads a carry along rows so short that they are mostly edge. Written out, they can be
 * kept as planes. */
static bool has_short_rows(const Target *target, const Stage *stage, int axis)
{
    if (axis != stage->domain.rank - 1 || (!target->cpu && stage->domain.dims[axis] >= NARROWEST_STENCIL))
        return false;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        for (const Subscript *at = read->at; at < read->at + read->region.buffer->shape.rank; at++)
            if (at->axis == axis && at->value < 0 && at->border != BORDER_NONE &&
                read->region.buffer->role == BUFFER_CARRY)
                return true;
    return false;
}

/* Whether another stage takes one place at a time of an array that this one goes through along the axis. */
static bool picks_places(const Stage *other, const Access *own, int axis)
{
    const Buffer *buffer = own->region.buffer;
    for (int i = 0; i < other->read_count + other->write_count; i++) {
        const Access *access = stage_access(other, i);
        for (int k = 0; access->region.buffer == buffer && k < buffer->shape.rank; k++)
            if (own->at[k].axis == axis && access->at[k].axis < 0 && access->at[k].value < 0)
                return true;
    }
    return false;
}

/* Whether a reader or a writer has had the axis written out already, and could then join this stage. */
static bool neighbour_asks(const Usage *usage, Readers *readers, const Task *task, int axis)
{
    const Stage *stage = task->stage;
    int64_t extent = stage->domain.dims[axis], points = shape_count(&stage->domain) / extent;
    const GPtrArray *tasks = readers_of(readers, stage->writes->region.buffer);
    FOR_EACH (const Task, other, tasks) {
        const Stage *reader = task_open_stage(other);
        if (other_at == MOST_READERS)
            break;
        if (reader && (extent <= SHORT_AXIS || shape_count(&reader->domain) == points) &&
            picks_places(reader, stage->writes, axis))
            return true;
    }
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        Touches writes = usage_writes(usage, read->region.buffer);
        /* An array may have a write for each place, as the rates of a system of equations do. */
        const Task *other = writes.count == 1 || writes.count == extent ? writes.at->task : NULL;
        if (other && other->scope == task->scope && task_open_stage(other) &&
            (extent <= SHORT_AXIS || (writes.count > 1 && task->scope->loop)) &&
            picks_places(other->stage, read, axis))
            return true;
    }
    return false;
}

/* Whether a scope is a loop that could go inside a stage, and keep rows of this extent in the registers of so
 * many points. Rows that are reduced and longer than a vector stay an axis, and so stay in memory. */
static bool loop_could_keep(const Scope *scope, int64_t points, int64_t extent)
{
    const Loop *loop = scope->loop ? scope->loop->loop : NULL;
    if (!loop || scope->tasks->len > MOST_INSTRUCTIONS)
        return false;
    for (int i = 0; i < loop->carry_count; i++)
        if (region_count(&loop->carries[i].current) > points * MOST_KEPT)
            return false;
    FOR_EACH (const Task, task, scope->tasks) {
        const Stage *stage = task_open_stage(task);
        int last = stage ? stage->domain.rank - 1 : -1;
        if (last >= 0 && stage->reduced >> last && stage->domain.dims[last] == extent &&
            extent > OPENCL_LANES)
            return false;
    }
    return true;
}

/* Whether a copy of each sum for each place along an axis would overflow a CPU's registers. */
static bool has_too_many_sums(const Target *target, const Stage *stage, const unsigned *variation, int axis)
{
    int64_t sums = 0;
    for (int value = 0; value < stage->code_count; value++)
        sums += op_folds(stage->code[value].op) && !stage->code[value].loops && variation[value] >> axis & 1;
    return target->cpu && sums * stage->domain.dims[axis] > LONGEST_AXIS;
}

static int short_axis(const Target *target, const Usage *usage, Readers *readers, const Task *task)
{
    const Stage *stage = task->stage;
    const Shape *domain = &stage->domain;
    int last = last_long_axis(domain, domain->rank), before = last_long_axis(domain, last);
    /* A rim that is a few points thick is no short axis. */
    if (before < 0 ||
        (task->scope->loop && 4 * shape_count(domain) < shape_count(&stage->writes->region.buffer->shape) &&
         buffer_has_rim(usage, stage->writes->region.buffer)))
        return -1;
    if (domain->dims[last] <= SHORT_AXIS && !(stage->reduced >> last & 1) &&
        !stage_axes_join(stage, before, last) &&
        domain->dims[last] * stage->code_count <= 4 * MOST_INSTRUCTIONS)
        return last;
    g_autofree unsigned *variation = NULL;
    for (int axis = 0; axis <= last; axis++) {
        int64_t extent = domain->dims[axis];
        /* A last axis that fills whole vectors is better left to them, unless a loop could then keep all of
         * it. */
        bool fills =
            axis == last && extent % SHORT_VECTOR == 0 &&
            (extent > LONGEST_AXIS || !loop_could_keep(task->scope, shape_count(domain) / extent, extent));
        if (extent == 1 ||
            extent > (!fills        ? LONGEST_AXIS
                      : target->cpu ? 0
                                    : SHORT_VECTOR) ||
            stage->reduced >> axis & 1 || extent * stage->code_count > MOST_INSTRUCTIONS ||
            shape_count(domain) < extent * FEWEST_POINTS)
            continue;
        variation = variation ? variation : stage_variation(stage);
        if (axis != last && has_too_many_sums(target, stage, variation, axis))
            continue;
        for (int value = 0; value < stage->code_count; value++)
            if (instr_asks(target, stage, &stage->code[value], variation[value], axis))
                return axis;
        if (has_short_rows(target, stage, axis) || neighbour_asks(usage, readers, task, axis))
            return axis;
    }
    return -1;
}

void pass_unroll(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    g_autoptr(Arena) arena = arena_new();
    Readers *readers = readers_new(arena, pipeline, usage);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        /* Readers ask their writers on the way back, and writers their readers on the way forward. */
        for (int count = (int)scope->tasks->len, i = 1 - count; i < count; i++) {
            Task *task = scope->tasks->pdata[ABS(i)];
            for (int axis;
                 task_open_stage(task) && (axis = short_axis(pipeline->target, usage, readers, task)) >= 0;) {
                Stage *flat = stage_unroll_axes(pipeline->arena, task->stage, 1U << axis);
                /* Each result of a reduction may get an array for its parts, and a CPU takes few arguments.
                 */
                int parts = pipeline->target->cpu && flat->reduced ? flat->store_count * BUFFER_BYTES : 0;
                if (!parameters_fit(pipeline->target, stage_parameter_bytes(flat) + parts))
                    break;
                task->stage = flat;
            }
        }
    }
}
