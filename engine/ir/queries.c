#include "ir/queries.h"

bool instr_equal(const Instr *a, const Instr *b)
{
    for (int i = 0; i < a->arg_count; i++)
        if (a->args[i] != b->args[i])
            return false;
    return a->op == b->op && a->type == b->type && a->arg_count == b->arg_count && a->axis == b->axis &&
           a->read == b->read && a->offset == b->offset && a->border == b->border &&
           a->summing == b->summing && a->value.formula == b->value.formula &&
           a->value.number.kind == b->value.number.kind && a->value.number.u == b->value.number.u &&
           (a->name == b->name || g_strcmp0(a->name, b->name) == 0);
}

int instr_inputs(const Stage *stage, const Instr *instr, int inputs[MAX_RANK])
{
    int count = 0;
    for (; count < instr->arg_count; count++)
        inputs[count] = instr->args[count];
    if (instr->op == OP_LOAD) {
        const Access *read = &stage->reads[instr->read];
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
            if (read->at[axis].value >= 0)
                inputs[count++] = read->at[axis].value;
    }
    return count;
}

static int *count_phases(const Stage *stage, bool loops, int *most)
{
    int *phases = g_new0(int, stage->code_count + 1), inputs[MAX_RANK];
    *most = 0;
    for (int value = 0; value < stage->code_count; value++) {
        for (int i = instr_inputs(stage, &stage->code[value], inputs); i-- > 0;)
            phases[value] = MAX(phases[value], phases[inputs[i]]);
        const Instr *instr = &stage->code[value];
        phases[value] += loops ? op_ends_loop(instr->op) && !instr->loops : op_reduces(instr->op);
        *most = MAX(*most, phases[value]);
    }
    return phases;
}

int *stage_phases(const Stage *stage, int *most)
{
    return count_phases(stage, false, most);
}

int *stage_loop_phases(const Stage *stage, int *most)
{
    return count_phases(stage, true, most);
}

void access_mark_values(const Access *access, bool *marks)
{
    for (int axis = 0; axis < access->region.buffer->shape.rank; axis++)
        if (access->at[axis].value >= 0)
            marks[access->at[axis].value] = true;
}

void stage_mark_inputs(const Stage *stage, bool *marks)
{
    int inputs[MAX_RANK];
    for (int value = stage->code_count; value-- > 0;)
        for (int i = marks[value] ? instr_inputs(stage, &stage->code[value], inputs) : 0; i-- > 0;)
            marks[inputs[i]] = true;
}

int loop_counter(const Stage *stage, int end)
{
    const Instr *instr = &stage->code[end];
    return instr->op == OP_RESULT ? stage->code[instr->args[0]].args[0] : instr->args[0];
}

int subscript_counter(const Stage *stage, const Subscript *at, int *way)
{
    if (at->value < 0)
        return -1;
    const Instr *place = &stage->code[at->value];
    bool backwards = place->op == OP_NEG || (place->op == OP_SUB && !stage->code[place->args[0]].loops);
    int counter = backwards ? place->args[place->arg_count - 1] : at->value;
    *way = backwards ? -1 : 1;
    return stage->code[counter].op == OP_COUNTER ? counter : -1;
}

bool stage_stores_in_loops(const Stage *stage)
{
    for (int i = 0; i < stage->store_count; i++)
        if (stage->stores[i].during)
            return true;
    return false;
}

bool stage_has_uneven_loops(const Stage *stage)
{
    if (!stage_has(stage, OP_COUNTER, OP_COUNTER))
        return false;
    g_autofree unsigned *variation = stage_variation(stage);
    for (int value = 0; value < stage->code_count; value++)
        if (stage->code[value].op == OP_COUNTER && variation[value])
            return true;
    return false;
}

unsigned access_variation(const Access *access, const unsigned *variation)
{
    unsigned axes = 0;
    for (const Subscript *at = access->at; at < access->at + access->region.buffer->shape.rank; at++)
        axes |= (at->axis < 0 ? 0 : 1U << at->axis) | (at->value < 0 ? 0 : variation[at->value]);
    return axes;
}

static unsigned instr_variation(const Stage *stage, const Instr *instr, const unsigned *variation)
{
    if (instr->op == OP_LOAD)
        return access_variation(&stage->reads[instr->read], variation);
    if (op_reduces(instr->op))
        return ((1U << stage->domain.rank) - 1) & ~stage->reduced;
    unsigned axes = instr->op == OP_INDEX || instr->op == OP_SHIFT ? 1U << instr->axis : 0;
    if (instr->op == OP_SHIFT)
        axes |= 1U << last_long_axis(&stage->domain, stage->domain.rank);
    for (int i = 0; i < instr->arg_count; i++)
        axes |= variation[instr->args[i]];
    return axes;
}

static bool widen(unsigned *axes, unsigned more)
{
    bool grows = more & ~*axes;
    *axes |= more;
    return grows;
}

/* A state changes with its updates, which come later, so the walk repeats until nothing grows. */
unsigned *stage_variation(const Stage *stage)
{
    unsigned *variation = g_new0(unsigned, stage->code_count + 1);
    for (bool grew = true; grew;) {
        grew = false;
        for (int value = 0; value < stage->code_count; value++) {
            const Instr *instr = &stage->code[value];
            variation[value] |= instr_variation(stage, instr, variation);
            if (instr->op == OP_UPDATE)
                grew |= widen(&variation[instr->args[0]], variation[value]);
            if (instr->op == OP_RESULT)
                grew |= widen(&variation[instr->args[0]], variation[value]);
        }
        for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
            if (store->during)
                grew |= widen(&variation[store->during],
                              access_variation(&stage->writes[store->write], variation));
    }
    return variation;
}

bool stage_stores_only_results(const Stage *stage)
{
    g_autofree unsigned *variation = stage_variation(stage);
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
        if (access_variation(write, variation) & stage->reduced)
            return false;
    return true;
}

int64_t stage_reduced_points(const Stage *stage)
{
    int64_t points = 1;
    for (int axis = 0; axis < stage->domain.rank; axis++)
        points *= stage->reduced >> axis & 1 ? stage->domain.dims[axis] : 1;
    return points;
}

bool stage_reaches_ends(const Stage *stage, const Access *read, int axis)
{
    Span span = read->region.reach[axis];
    for (const Access *other = stage->reads; other < stage->reads + stage->read_count; other++)
        if (other->region.buffer == read->region.buffer)
            span = span_union(span, other->region.reach[axis]);
    return box_contains(1, &span, &read->region.box[axis]);
}

bool stage_writes_to(const Stage *stage, const Buffer *buffer)
{
    for (int i = 0; i < stage->write_count; i++)
        if (stage->writes[i].region.buffer == buffer)
            return true;
    return false;
}

bool access_has_computed_index(const Access *access)
{
    for (int axis = 0; axis < access->region.buffer->shape.rank; axis++)
        if (access->at[axis].value >= 0)
            return true;
    return false;
}

bool stage_gathers(const Stage *stage)
{
    for (int i = 0; i < stage->read_count; i++)
        if (access_has_computed_index(&stage->reads[i]))
            return true;
    return false;
}

bool stage_has(const Stage *stage, Op first, Op last)
{
    for (int i = 0; i < stage->code_count; i++)
        if (stage->code[i].op >= first && stage->code[i].op <= last)
            return true;
    return false;
}

int last_long_axis(const Shape *domain, int before)
{
    while (--before >= 0 && domain->dims[before] == 1) {
    }
    return MAX(before, -1);
}

bool stage_axis_matters(const Stage *stage, int axis)
{
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        if ((instr->op == OP_INDEX || instr->op == OP_SHIFT) && instr->axis == axis)
            return true;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        for (const Subscript *at = read->at; at < read->at + read->region.buffer->shape.rank; at++)
            if (at->axis == axis && at->border != BORDER_NONE)
                return true;
    return false;
}

/* How far an access moves with one step along an axis. */
static int64_t axis_step(const Access *access, int axis)
{
    const Shape *shape = &access->region.buffer->shape;
    int64_t stride = 1, step = 0;
    for (int i = shape->rank; i-- > 0; stride *= shape->dims[i])
        step += access->at[i].axis == axis ? access->at[i].scale * stride : 0;
    return step;
}

bool stage_axes_join(const Stage *stage, int outer, int inner)
{
    if ((stage->reduced >> outer & 1) != (stage->reduced >> inner & 1))
        return false;
    if (stage_axis_matters(stage, outer) || stage_axis_matters(stage, inner))
        return false;
    for (int i = 0; i < stage->read_count + stage->write_count; i++)
        if (axis_step(stage_access(stage, i), outer) !=
            axis_step(stage_access(stage, i), inner) * stage->domain.dims[inner])
            return false;
    return true;
}

bool stage_has_edges(const Stage *stage)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
            if (read->at[axis].border != BORDER_NONE)
                return true;
    return stage_has(stage, OP_INDEX, OP_INDEX);
}

Shape box_shape(const Region *region)
{
    Shape shape = {.rank = region->buffer->shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = region->box[axis].hi - region->box[axis].lo;
    return shape;
}

bool accesses_move_alike(const Access *a, const Access *b)
{
    bool alike = a->region.buffer == b->region.buffer && a->region.moves == b->region.moves;
    for (int axis = 0; alike && axis < a->region.buffer->shape.rank; axis++)
        alike = a->at[axis].axis == b->at[axis].axis && a->at[axis].scale == b->at[axis].scale &&
                a->at[axis].value == b->at[axis].value;
    return alike;
}

int stage_use_count(const Stage *stage, int value)
{
    int uses = 0, inputs[MAX_RANK];
    for (const Instr *instr = stage->code + value; instr < stage->code + stage->code_count; instr++)
        for (int i = instr_inputs(stage, instr, inputs); i-- > 0;)
            uses += inputs[i] == value;
    for (int i = 0; i < stage->store_count; i++)
        uses += stage->stores[i].value == value;
    return uses;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* A value that is used twice is looked at twice, so the depth must be bounded. */
static int64_t known_factor(const Stage *stage, int value, int axis, int64_t most, int depth)
{
    const Instr *instr = &stage->code[value], *by = &stage->code[instr->args[1]];
    bool fixed = instr->op <= OP_UNIFORM && instr->least == instr->most;
    if (axis >= 0 && (instr->op <= OP_UNIFORM || instr->op == OP_COUNTER ||
                      (instr->op == OP_INDEX && instr->axis != axis)))
        return most;
    if (fixed || depth == 0)
        return fixed ? common_divisor(most, ABS(instr->least % most)) : 1;
    if (instr->op == OP_ADD || instr->op == OP_SUB)
        return known_factor(stage, instr->args[1], axis,
                            known_factor(stage, instr->args[0], axis, most, depth - 1), depth - 1);
    int64_t own =
        instr->op == OP_MUL && by->op <= OP_UNIFORM ? known_factor(stage, instr->args[1], -1, most, 0) : 1;
    return own > 1 ? own * known_factor(stage, instr->args[0], axis, most / own, depth - 1) : 1;
}

int64_t stage_known_factor(const Stage *stage, int value, int axis, int64_t most)
{
    enum { DEEPEST = 8 };
    return known_factor(stage, value, axis, most, DEEPEST);
}

bool value_shifts_axis(const Stage *stage, const unsigned *varies, int value, int axis, int bit)
{
    const Instr *instr = &stage->code[value];
    if (instr->op != OP_ADD && instr->op != OP_SUB)
        return instr->op == OP_INDEX && instr->axis == axis;
    bool first = varies[instr->args[0]] >> bit & 1, second = varies[instr->args[1]] >> bit & 1;
    return first != second && (first || instr->op == OP_ADD) &&
           value_shifts_axis(stage, varies, instr->args[second], axis, bit);
}
