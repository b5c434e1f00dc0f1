#include "codegen/writer.h"

/* Borders double a position, and lanes run a little past the end. */
static const int64_t INT_POSITIONS = INT64_C(1) << 29;

static void join_axes(Writer *writer)
{
    const Stage *stage = writer->stage;
    int previous = -1;
    for (int axis = 0; axis < stage->domain.rank; axis++) {
        writer->loop_of[axis] = -1;
        if (stage->domain.dims[axis] == 1)
            continue;
        if (previous >= (int)writer->work.parted && stage_axes_join(stage, previous, axis))
            writer->innermost[previous] = false;
        else
            writer->extents[writer->loop_count++] = 1;
        int loop = writer->loop_of[axis] = writer->loop_count - 1;
        writer->extents[loop] *= stage->domain.dims[axis];
        writer->reduced |= (stage->reduced >> axis & 1) << loop;
        writer->innermost[axis] = true;
        previous = axis;
    }
    if (writer->loop_count == 0)
        writer->extents[writer->loop_count++] = 1;
    writer->x = writer->loop_count - 1;
}

static unsigned axis_loop(const Writer *writer, int axis)
{
    return axis < 0 || writer->loop_of[axis] < 0 ? 0 : 1U << writer->loop_of[axis];
}

unsigned access_varies(const Writer *writer, const Access *access)
{
    unsigned loops = 0;
    for (const Subscript *at = access->at; at < access->at + access->region.buffer->shape.rank; at++)
        loops |= axis_loop(writer, at->axis) | (at->value < 0 ? 0 : writer->varies[at->value]);
    return loops;
}

static unsigned instr_varies(const Writer *writer, const Instr *instr)
{
    if (instr->op == OP_LOAD)
        return access_varies(writer, &writer->stage->reads[instr->read]);
    if (op_reduces(instr->op))
        return ((1U << writer->loop_count) - 1) & ~writer->reduced;
    unsigned loops = instr->op == OP_INDEX || instr->op == OP_SHIFT ? axis_loop(writer, instr->axis) : 0;
    if (instr->op == OP_SHIFT)
        loops |= 1U << writer->x;
    for (int i = 0; i < instr->arg_count; i++)
        loops |= writer->varies[instr->args[i]];
    return loops;
}

static bool needs_long_positions(const Writer *writer)
{
    const Stage *stage = writer->stage;
    if (loops_count(writer, ((1U << writer->loop_count) - 1) & ~(unsigned)writer->work.parted) >
        INT_POSITIONS)
        return true;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Access *access = stage_access(stage, i);
        const Buffer *buffer = access->region.buffer;
        size_t scalar = buffer->type.kind == TYPE_RECORD ? 1 : scalar_size(buffer->type.scalar);
        if (buffer_bytes(buffer) / scalar > (size_t)INT_POSITIONS)
            return true;
        for (const Subscript *at = access->at; at < access->at + buffer->shape.rank; at++) {
            double extent = at->axis < 0 ? 0 : (double)stage->domain.dims[at->axis];
            if (ABS((double)at->offset) + ABS((double)at->scale) * extent > (double)INT_POSITIONS)
                return true;
        }
    }
    return false;
}

void nest_build(Writer *writer)
{
    join_axes(writer);
    for (int i = 0; i < writer->stage->code_count; i++)
        writer->varies[i] = instr_varies(writer, &writer->stage->code[i]);
    writer->index = needs_long_positions(writer) ? SCALAR_LONG : SCALAR_INT;
    writer->idx = scalar_name(writer->index);
}

const char *loop_name(Writer *writer, int loop)
{
    return loop == writer->x ? "x" : text(writer, "i%d", loop);
}

const char *loop_extent(Writer *writer, int loop)
{
    return size_arg(writer, loop_name(writer, loop), writer->extents[loop]);
}

int64_t loops_count(const Writer *writer, unsigned loops)
{
    int64_t count = 1;
    for (int loop = 0; loop < writer->loop_count; loop++)
        count *= loops >> loop & 1 ? writer->extents[loop] : 1;
    return count;
}

unsigned outer_loops(const Writer *writer)
{
    return (1U << writer->x) - 1;
}

void loops_decode(Writer *writer, unsigned loops, const char *position)
{
    for (int loop = writer->x; loop-- > 0;) {
        if (!(loops >> loop & 1))
            continue;
        if ((loops & ((1U << loop) - 1)) == 0) {
            line(writer, "const %s i%d = %s;", writer->idx, loop, position);
        } else {
            line(writer, "const %s i%d = (%s) %% %s;", writer->idx, loop, position,
                 loop_extent(writer, loop));
            position =
                define(writer, writer->idx, text(writer, "(%s) / %s", position, loop_extent(writer, loop)));
        }
    }
}
