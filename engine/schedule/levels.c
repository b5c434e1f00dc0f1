#include "schedule/levels.h"

#include "ir/queries.h"
#include "schedule/limits.h"

/* A shift along one axis or both, seen as one read. */
typedef struct {
    int value, dy, dx;
    Border border_y, border_x;
} Shift;

static Shift resolve(const Levels *levels, int value)
{
    Shift shift = {value};
    for (const Instr *instr; (instr = &levels->stage->code[shift.value])->op == OP_SHIFT;
         shift.value = instr->args[0]) {
        bool along_x = instr->axis == levels->axis_x;
        if (along_x ? shift.dx != 0 : shift.dy != 0)
            break;
        *(along_x ? &shift.dx : &shift.dy) = instr->offset;
        *(along_x ? &shift.border_x : &shift.border_y) = instr->border;
    }
    return shift;
}

static int inputs_of(const Levels *levels, int value, int inputs[MAX_RANK])
{
    if (levels->stage->code[value].op != OP_SHIFT)
        return instr_inputs(levels->stage, &levels->stage->code[value], inputs);
    inputs[0] = resolve(levels, value).value;
    return 1;
}

/* Each value is computed as late as its users allow. */
static void place_values(Levels *levels)
{
    const Stage *stage = levels->stage;
    int *depth = levels->level_of, inputs[MAX_RANK];
    for (int value = 0; value < stage->code_count; value++)
        depth[value] = -1;
    for (int i = 0; i < stage->store_count; i++)
        depth[stage->stores[i].value] = 0;
    for (int value = stage->code_count; value-- > 0;) {
        for (int i = depth[value] < 0 ? 0 : inputs_of(levels, value, inputs); i-- > 0;)
            depth[inputs[i]] = MAX(depth[inputs[i]], depth[value] + (stage->code[value].op == OP_SHIFT));
        levels->count = MAX(levels->count, depth[value] + 1);
    }
    for (int value = 0; value < stage->code_count; value++)
        depth[value] = depth[value] < 0 ? -1 : levels->count - 1 - depth[value];
}

/* Loads, and whatever is the same along a row, are cheaper to repeat than to keep. */
static void find_cheap(Levels *levels)
{
    const Stage *stage = levels->stage;
    g_autofree bool *along_row = g_new0(bool, stage->code_count);
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        int inputs[MAX_RANK], count = instr_inputs(stage, instr, inputs);
        bool from_row = false, from_cheap = true;
        for (int i = 0; i < count; i++) {
            from_row = from_row || along_row[inputs[i]];
            from_cheap = from_cheap && levels->cheap[inputs[i]];
        }
        along_row[value] =
            from_row || instr->op == OP_SHIFT || (instr->op == OP_INDEX && instr->axis == levels->axis_x);
        for (int axis = 0; instr->op == OP_LOAD && axis < stage->reads[instr->read].region.buffer->shape.rank;
             axis++)
            along_row[value] = along_row[value] || stage->reads[instr->read].at[axis].axis == levels->axis_x;
        levels->cheap[value] = instr->op != OP_SHIFT && from_cheap && (!from_row || instr->op == OP_CAST);
    }
}

static bool agree(Border a, Border b)
{
    return a == b || a == BORDER_NONE || b == BORDER_NONE;
}

static int line_for(Levels *levels, Shift shift)
{
    int index = 0;
    while (index < levels->line_count && !(levels->lines[index].value == shift.value &&
                                           agree(levels->lines[index].border_x, shift.border_x) &&
                                           agree(levels->lines[index].border_y, shift.border_y)))
        index++;
    if (index == levels->line_count)
        levels->lines[levels->line_count++] = (Line){shift.value, levels->level_of[shift.value]};
    Line *line = &levels->lines[index];
    line->border_x = MAX(line->border_x, shift.border_x);
    line->border_y = MAX(line->border_y, shift.border_y);
    line->radius_x = MAX(line->radius_x, ABS(shift.dx));
    return index;
}

/* A read of a line by a level. */
typedef struct {
    int level;
    Tap tap;
} Reading;

static void keep_for(Levels *levels, GArray *readings, int level, int value)
{
    if (levels->level_of[value] == level || levels->cheap[value])
        return;
    Reading reading = {level, levels->stage->code[value].op == OP_SHIFT
                                  ? levels->taps[value]
                                  : (Tap){line_for(levels, (Shift){value})}};
    levels->taps[value] = reading.tap;
    g_array_append_val(readings, reading);
}

static GArray *make_lines(Levels *levels)
{
    const Stage *stage = levels->stage;
    GArray *readings = g_array_new(FALSE, FALSE, sizeof(Reading));
    for (int value = 0; value < stage->code_count; value++) {
        int level = levels->level_of[value], inputs[MAX_RANK];
        levels->taps[value].line = -1;
        if (level >= 0 && stage->code[value].op == OP_SHIFT) {
            Shift shift = resolve(levels, value);
            Reading reading = {level,
                               levels->taps[value] = (Tap){line_for(levels, shift), shift.dy, shift.dx}};
            g_array_append_val(readings, reading);
        } else if (level >= 0) {
            for (int i = instr_inputs(stage, &stage->code[value], inputs); i-- > 0;)
                keep_for(levels, readings, level, inputs[i]);
        }
    }
    for (int i = 0; i < stage->store_count; i++)
        keep_for(levels, readings, levels->count - 1, stage->stores[i].value);
    for (int i = 0; i < levels->line_count; i++)
        if (levels->taps[levels->lines[i].value].line < 0)
            levels->taps[levels->lines[i].value].line = i;
    return readings;
}

/* How far a read reaches in one direction, in which it goes `offset`. A border may turn it back. */
static int reach(int offset, Border border)
{
    return offset >= 0 ? offset : border_source(border, -offset);
}

static Halo halo_union(Halo a, Halo b)
{
    return (Halo){MAX(a.above, b.above), MAX(a.below, b.below), MAX(a.left, b.left), MAX(a.right, b.right)};
}

static void measure(Levels *levels, const GArray *readings)
{
    for (int level = levels->count; level-- > 0;) {
        Halo own = levels->halos[level];
        for (guint i = 0; i < readings->len; i++) {
            Reading reading = g_array_index(readings, Reading, i);
            const Line *line = &levels->lines[reading.tap.line];
            Halo needed = {own.above + reach(-reading.tap.dy, line->border_y),
                           own.below + reach(reading.tap.dy, line->border_y),
                           own.left + reach(-reading.tap.dx, line->border_x),
                           own.right + reach(reading.tap.dx, line->border_x)};
            if (reading.level == level)
                levels->halos[line->level] = halo_union(levels->halos[line->level], needed);
        }
        levels->halo = halo_union(levels->halo, own);
    }
    for (guint i = 0; i < readings->len; i++) {
        Reading reading = g_array_index(readings, Reading, i);
        Line *line = &levels->lines[reading.tap.line];
        line->rows = MAX(line->rows, levels->halos[line->level].below - levels->halos[reading.level].below +
                                         reach(-reading.tap.dy, line->border_y) + 1);
    }
}

Levels *levels_new(const Stage *stage, int axis_x)
{
    Levels *levels = g_new(Levels, 1);
    *levels = (Levels){stage,
                       axis_x,
                       -1,
                       .lines = g_new(Line, 2 * (gsize)stage->code_count),
                       .level_of = g_new(int, stage->code_count),
                       .taps = g_new0(Tap, stage->code_count),
                       .cheap = g_new0(bool, stage->code_count)};
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++) {
        if (instr->op != OP_SHIFT)
            continue;
        levels->axis_y = instr->axis == levels->axis_x ? levels->axis_y : instr->axis;
        *(instr->axis == levels->axis_x ? &levels->wraps_x : &levels->wraps_y) = instr->border == BORDER_WRAP;
    }
    place_values(levels);
    find_cheap(levels);
    levels->halos = g_new0(Halo, levels->count);
    g_autoptr(GArray) readings = make_lines(levels);
    measure(levels, readings);
    return levels;
}

void levels_free(Levels *levels)
{
    g_free(levels->halos);
    g_free(levels->lines);
    g_free(levels->level_of);
    g_free(levels->taps);
    g_free(levels->cheap);
    g_free(levels);
}

const Tap *levels_tap(const Levels *levels, int level, int value)
{
    const Tap *tap = &levels->taps[value];
    if (tap->line < 0)
        return NULL;
    if (levels->stage->code[value].op == OP_SHIFT)
        return tap;
    const Line *line = &levels->lines[tap->line];
    if (line->level >= level)
        return NULL;
    Halo kept = levels->halos[line->level], wanted = levels->halos[level];
    bool holds = wanted.above <= kept.above && wanted.below <= kept.below && wanted.left <= kept.left &&
                 wanted.right <= kept.right && kept.below - wanted.below < line->rows;
    return !levels->cheap[value] || holds ? tap : NULL;
}

int levels_radius_y(const Levels *levels, int level, int line, int way)
{
    int radius = 0;
    for (int value = 0; value < levels->stage->code_count; value++)
        if (levels->taps[value].line == line && levels->level_of[value] == level)
            radius = MAX(radius, way * levels->taps[value].dy);
    return radius;
}
