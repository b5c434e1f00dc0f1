/* Writes out a short axis, so that each point computes all of it: the channels of a pixel, or the directions
 * of a lattice. Vectors then run along a long axis, tables of offsets become constants, and what is the same
 * all along the short axis is computed once. */
#include "ir/splice.h"
#include "opt/passes.h"
#include "opt/readers.h"
#include "schedule/limits.h"

enum { LONGEST_AXIS = 32, LONGEST_LAST_AXIS = 8, FEWEST_POINTS = 256, MOST_READERS = 16 };

/* Whether a load takes a pattern of access from a table along the axis, or a computed array that lacks only
 * it. */
static bool load_asks(const Stage *stage, const Instr *load, unsigned axes, int axis)
{
    const Buffer *buffer = stage->reads[load->read].region.buffer;
    if (buffer->role == BUFFER_CONST)
        return axes == 1U << axis && !scalar_is_float(load->type);
    return buffer->role == BUFFER_TEMPORARY && axes == (((1U << stage->domain.rank) - 1) & ~(1U << axis));
}

/* Whether a reader has had the axis written out already, and could then join this stage. */
static bool reader_asks(Readers *readers, const Stage *stage, int axis)
{
    const Access *write = &stage->writes[0];
    const GPtrArray *tasks = readers_of(readers, write->region.buffer);
    FOR_EACH (const Task, task, tasks) {
        const Stage *reader = task_open_stage(task);
        if (task_at == MOST_READERS)
            break;
        if (!reader || shape_count(&reader->domain) * stage->domain.dims[axis] != shape_count(&stage->domain))
            continue;
        for (const Access *read = reader->reads; read < reader->reads + reader->read_count; read++)
            for (int i = 0;
                 read->region.buffer == write->region.buffer && i < write->region.buffer->shape.rank; i++)
                if (write->at[i].axis == axis && read->at[i].axis < 0 && read->at[i].value < 0)
                    return true;
    }
    return false;
}

static int short_axis(Readers *readers, const Stage *stage)
{
    const Shape *domain = &stage->domain;
    int last = last_long_axis(domain, domain->rank), before = last_long_axis(domain, last);
    if (before < 0)
        return -1;
    if (domain->dims[last] <= SHORT_AXIS && !(stage->reduced >> last & 1) &&
        !stage_axes_join(stage, before, last) &&
        domain->dims[last] * stage->code_count <= 4 * MOST_INSTRUCTIONS)
        return last;
    g_autofree unsigned *variation = NULL;
    for (int axis = 0; axis <= last; axis++) {
        int64_t extent = domain->dims[axis];
        if (extent == 1 ||
            extent > (axis == last && extent % LONGEST_LAST_AXIS == 0 ? LONGEST_LAST_AXIS : LONGEST_AXIS) ||
            stage->reduced >> axis & 1 || extent * stage->code_count > MOST_INSTRUCTIONS ||
            shape_count(domain) < extent * FEWEST_POINTS)
            continue;
        variation = variation ? variation : stage_variation(stage);
        for (int value = 0; value < stage->code_count; value++)
            if (stage->code[value].op == OP_LOAD &&
                load_asks(stage, &stage->code[value], variation[value], axis))
                return axis;
        if (reader_asks(readers, stage, axis))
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
        for (guint i = scope->tasks->len; i-- > 0;) {
            Task *task = scope->tasks->pdata[i];
            for (int axis; task_open_stage(task) && (axis = short_axis(readers, task->stage)) >= 0;)
                task->stage = stage_unroll_axes(pipeline->arena, task->stage, 1U << axis);
        }
    }
}
