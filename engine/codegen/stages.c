#include "codegen/stages.h"

#include "codegen/code.h"
#include "codegen/tuning.h"

/* A shift along one axis or both, seen as one read. */
typedef struct {
    int value, dy, dx;
    Border border_y, border_x;
} Shift;

static Shift resolve(const Stages *stages, int value)
{
    Shift shift = {value};
    for (const Instr *instr; (instr = &stages->map->code[shift.value])->op == OP_SHIFT;
         shift.value = instr->args[0]) {
        bool along_x = instr->axis == stages->axis_x;
        if (along_x ? shift.dx != 0 : shift.dy != 0)
            break;
        *(along_x ? &shift.dx : &shift.dy) = instr->offset;
        *(along_x ? &shift.border_x : &shift.border_y) = instr->border;
    }
    return shift;
}

static int inputs_of(const Stages *stages, int value, int inputs[MAX_RANK])
{
    if (stages->map->code[value].op != OP_SHIFT)
        return instr_inputs(stages->map, &stages->map->code[value], inputs);
    inputs[0] = resolve(stages, value).value;
    return 1;
}

/* Each value is computed as late as its users allow. */
static void place_values(Stages *stages)
{
    const Map *map = stages->map;
    int *depth = stages->stage_of, inputs[MAX_RANK];
    for (int value = 0; value < map->code_count; value++)
        depth[value] = -1;
    for (int i = 0; i < map->store_count; i++)
        depth[map->stores[i].value] = 0;
    for (int value = map->code_count; value-- > 0;) {
        for (int i = depth[value] < 0 ? 0 : inputs_of(stages, value, inputs); i-- > 0;)
            depth[inputs[i]] = MAX(depth[inputs[i]], depth[value] + (map->code[value].op == OP_SHIFT));
        stages->count = MAX(stages->count, depth[value] + 1);
    }
    for (int value = 0; value < map->code_count; value++)
        depth[value] = depth[value] < 0 ? -1 : stages->count - 1 - depth[value];
}

/* Loads, and whatever is the same along a row, are cheaper to repeat than to keep. */
static void find_cheap(Stages *stages)
{
    const Map *map = stages->map;
    g_autofree bool *along_row = g_new0(bool, map->code_count);
    for (int value = 0; value < map->code_count; value++) {
        const Instr *instr = &map->code[value];
        int inputs[MAX_RANK], count = instr_inputs(map, instr, inputs);
        bool from_row = false, from_cheap = true;
        for (int i = 0; i < count; i++) {
            from_row = from_row || along_row[inputs[i]];
            from_cheap = from_cheap && stages->cheap[inputs[i]];
        }
        along_row[value] =
            from_row || instr->op == OP_SHIFT || (instr->op == OP_INDEX && instr->axis == stages->axis_x);
        for (int axis = 0; instr->op == OP_LOAD && axis < map->reads[instr->read].region.buffer->shape.rank;
             axis++)
            along_row[value] = along_row[value] || map->reads[instr->read].at[axis].axis == stages->axis_x;
        stages->cheap[value] = instr->op == OP_PACK ||
                               (instr->op != OP_SHIFT && from_cheap && (!from_row || instr->op == OP_CAST));
    }
}

static bool agree(Border a, Border b)
{
    return a == b || a == BORDER_NONE || b == BORDER_NONE;
}

static int line_for(Stages *stages, Shift shift)
{
    int index = 0;
    while (index < stages->line_count && !(stages->lines[index].value == shift.value &&
                                           agree(stages->lines[index].border_x, shift.border_x) &&
                                           agree(stages->lines[index].border_y, shift.border_y)))
        index++;
    if (index == stages->line_count)
        stages->lines[stages->line_count++] = (Line){shift.value, stages->stage_of[shift.value]};
    Line *line = &stages->lines[index];
    line->border_x = MAX(line->border_x, shift.border_x);
    line->border_y = MAX(line->border_y, shift.border_y);
    line->radius_x = MAX(line->radius_x, ABS(shift.dx));
    return index;
}

/* A read of a line by a stage. */
typedef struct {
    int stage;
    Tap tap;
} Reading;

static void keep_for(Stages *stages, GArray *readings, int stage, int value)
{
    /* A list's items are read where the list is. */
    for (; stages->map->code[value].op == OP_PACK; value = stages->map->code[value].args[1]) {
        keep_for(stages, readings, stage, stages->map->code[value].args[0]);
        if (stages->map->code[value].arg_count == 1)
            return;
    }
    if (stages->stage_of[value] == stage || stages->cheap[value])
        return;
    Reading reading = {stage, stages->map->code[value].op == OP_SHIFT
                                  ? stages->taps[value]
                                  : (Tap){line_for(stages, (Shift){value})}};
    stages->taps[value] = reading.tap;
    g_array_append_val(readings, reading);
}

static GArray *make_lines(Stages *stages)
{
    const Map *map = stages->map;
    GArray *readings = g_array_new(FALSE, FALSE, sizeof(Reading));
    for (int value = 0; value < map->code_count; value++) {
        int stage = stages->stage_of[value], inputs[MAX_RANK];
        stages->taps[value].line = -1;
        if (stage >= 0 && map->code[value].op == OP_SHIFT) {
            Shift shift = resolve(stages, value);
            Reading reading = {stage,
                               stages->taps[value] = (Tap){line_for(stages, shift), shift.dy, shift.dx}};
            g_array_append_val(readings, reading);
        } else if (stage >= 0) {
            for (int i = instr_inputs(map, &map->code[value], inputs); i-- > 0;)
                keep_for(stages, readings, stage, inputs[i]);
        }
    }
    for (int i = 0; i < map->store_count; i++)
        keep_for(stages, readings, stages->count - 1, map->stores[i].value);
    for (int i = 0; i < stages->line_count; i++)
        if (stages->taps[stages->lines[i].value].line < 0)
            stages->taps[stages->lines[i].value].line = i;
    return readings;
}

static void measure(Stages *stages, const GArray *readings)
{
    for (int stage = stages->count; stage-- > 0;) {
        for (guint i = 0; i < readings->len; i++) {
            Reading reading = g_array_index(readings, Reading, i);
            Halo *halo = &stages->halos[stages->lines[reading.tap.line].stage], reader = stages->halos[stage];
            if (reading.stage == stage)
                *halo = (Halo){MAX(halo->y, reader.y + ABS(reading.tap.dy)),
                               MAX(halo->x, reader.x + ABS(reading.tap.dx))};
        }
    }
    for (guint i = 0; i < readings->len; i++) {
        Reading reading = g_array_index(readings, Reading, i);
        Line *line = &stages->lines[reading.tap.line];
        line->rows = MAX(line->rows, stages->halos[line->stage].y - stages->halos[reading.stage].y +
                                         ABS(reading.tap.dy) + 1);
    }
}

Stages *stages_new(const Map *map, int axis_x)
{
    Stages *stages = g_new(Stages, 1);
    *stages = (Stages){map,
                       axis_x,
                       -1,
                       .lines = g_new(Line, 2 * (gsize)map->code_count),
                       .stage_of = g_new(int, map->code_count),
                       .taps = g_new0(Tap, map->code_count),
                       .cheap = g_new0(bool, map->code_count)};
    for (const Instr *instr = map->code; instr < map->code + map->code_count; instr++) {
        if (instr->op != OP_SHIFT)
            continue;
        stages->axis_y = instr->axis == stages->axis_x ? stages->axis_y : instr->axis;
        *(instr->axis == stages->axis_x ? &stages->wraps_x : &stages->wraps_y) = instr->border == BORDER_WRAP;
    }
    place_values(stages);
    find_cheap(stages);
    stages->halos = g_new0(Halo, stages->count);
    g_autoptr(GArray) readings = make_lines(stages);
    measure(stages, readings);
    return stages;
}

void stages_free(Stages *stages)
{
    g_free(stages->halos);
    g_free(stages->lines);
    g_free(stages->stage_of);
    g_free(stages->taps);
    g_free(stages->cheap);
    g_free(stages);
}

const Tap *stages_tap(const Stages *stages, int stage, int value)
{
    const Tap *tap = &stages->taps[value];
    if (tap->line < 0)
        return NULL;
    if (stages->map->code[value].op == OP_SHIFT)
        return tap;
    const Line *line = &stages->lines[tap->line];
    if (line->stage >= stage)
        return NULL;
    int behind = stages->halos[line->stage].y - stages->halos[stage].y;
    return !stages->cheap[value] || (behind >= 0 && behind < line->rows &&
                                     stages->halos[stage].x <= stages->halos[line->stage].x)
               ? tap
               : NULL;
}

int stages_radius_y(const Stages *stages, int stage, int line)
{
    int radius = 0;
    for (int value = 0; value < stages->map->code_count; value++)
        if (stages->taps[value].line == line && stages->stage_of[value] == stage)
            radius = MAX(radius, ABS(stages->taps[value].dy));
    return radius;
}

int stages_registers(const Stages *stages)
{
    int words = 0;
    for (const Line *line = stages->lines; line < stages->lines + stages->line_count; line++)
        words += (line->rows - 1) * (WINDOW_LANES + 2 * stages->halos[line->stage].x) *
                 (scalar_size(stages->map->code[line->value].type) > sizeof(float) ? 2 : 1);
    return words;
}
