#include "schedule/cost.h"

#include "ir/bounds.h"
#include "ir/queries.h"
#include "schedule/limits.h"
#include "schedule/nest.h"

#include <math.h>

typedef struct {
    double launch;
    double bandwidth, most_bandwidth,
        cached_bandwidth; /* of a compute unit; of all together; of a unit again */
    double rate;          /* of a unit: for each lane on a CPU */
    double busy;          /* the points that keep a unit busy */
    double load, bordered, strided, gather, far, divide, call, integer_divide, turn;
} Machine;

static const Machine CPU = {25e-6, 12e9, 100e9, 30e9, 7e9, CPU_ITEM_WORTH, 1, 0, 4, 10, 20, 10, 20, 50, 3};
static const Machine GPU = {4e-6, 20e9, 4e12, 35e9, 190e9, 768, 4, 5, 8, 8, 48, 14, 20, 25, 1};

/* What compiling one instruction takes, with all its copies; and the runs that share that. */
static const double INSTRUCTION_SECONDS = 5e-3, EXPECTED_RUNS = 1e4;

/* What a loop with bounds from data is taken to run. */
enum { UNKNOWN_TURNS = 16, NEAR_STRIDE = 4 };

static const Machine *machine_of(const Target *target)
{
    return target->cpu ? &CPU : &GPU;
}

int target_lanes(const Target *target)
{
    return target->cpu ? CLAMP(target->vector_bytes / (int)sizeof(float), 4, 16) : 4;
}

double cost_seconds(const Target *target, Cost cost)
{
    const Machine *machine = machine_of(target);
    double units = MAX(target->compute_units, 1),
           rate = machine->rate * (target->cpu ? target_lanes(target) : 1);
    double bandwidth = 2 * cost.bytes < (double)target->cache_bytes
                           ? units * machine->cached_bandwidth
                           : MIN(units * machine->bandwidth, machine->most_bandwidth);
    double busy = CLAMP(cost.points / (units * machine->busy), 1 / (units * machine->busy), 1);
    /* Arithmetic hides behind traffic, but never wholly. */
    return machine->launch + hypot(cost.bytes / bandwidth, cost.operations / (units * rate * busy));
}

static double access_operations(const Machine *machine, const Stage *stage, const Access *access,
                                const unsigned *variation)
{
    int x = last_long_axis(&stage->domain, stage->domain.rank);
    const Shape *shape = &access->region.buffer->shape;
    double operations = machine->load, gathered = 0;
    for (int axis = shape->rank; axis-- > 0 && x >= 0;) {
        double stride = (double)shape_stride(shape, axis);
        const Subscript *at = &access->at[axis];
        double step = at->axis == x ? fabs((double)at->scale) * stride : 0;
        if (at->value >= 0 && stride == 1 && step == 0 &&
            value_shifts_axis(stage, variation, at->value, x, x))
            operations += at->border != BORDER_NONE ? 2 : 0;
        else if ((at->value >= 0 && variation[at->value] >> x & 1) || step > NEAR_STRIDE)
            gathered = (stride > NEAR_STRIDE ? machine->far : machine->gather) +
                       (at->border != BORDER_NONE ? machine->gather / 2 : 0);
        /* A GPU loads an aligned run of neighbours at once. */
        bool runs = machine == &GPU && stride == 1 && (step == 2 || step == LONGEST_RUN) &&
                    shape->dims[axis] % (int64_t)step == 0 && at->border == BORDER_NONE &&
                    (at->value < 0 || stage->code[at->value].op == OP_MUL);
        operations = runs       ? machine->load / 2
                     : step > 1 ? machine->strided * (machine == &CPU ? step / 2 : 1)
                                : operations;
        operations += at->axis == x && at->border != BORDER_NONE ? machine->bordered : 0;
        /* A CPU branches around each load of a row that may be missing. */
        operations += machine == &CPU && at->axis != x && at->border == BORDER_ZERO ? 2 : 0;
    }
    return gathered > 0 ? gathered : operations;
}

bool call_is_long(const char *name)
{
    static const char *const simple[] = {"floor", "ceil", "rint",     "trunc", "fma",   "mad",
                                         "fmin",  "fmax", "copysign", "sqrt",  "rsqrt", NULL};
    return !g_strv_contains(simple, name);
}

static double call_operations(const Machine *machine, const char *name)
{
    return call_is_long(name) ? machine->call : g_str_has_suffix(name, "sqrt") ? machine->divide : 1;
}

double instr_operations(const Target *target, const Stage *stage, int value, const unsigned *variation)
{
    const Machine *machine = machine_of(target);
    const Instr *instr = &stage->code[value];
    double width = scalar_size(instr->type) > sizeof(float) ? 2 : 1;
    switch (instr->op) {
    case OP_CONST:
    case OP_UNIFORM:
    case OP_BITCAST:
    case OP_STATE:
    case OP_UPDATE:
    case OP_RESULT:
    case OP_SHIFT: return 0;
    case OP_COUNTER: return machine->turn;
    case OP_LOAD: return width * access_operations(machine, stage, &stage->reads[instr->read], variation);
    case OP_DIV: return width * machine->divide;
    case OP_CALL: return width * call_operations(machine, instr->name);
    case OP_FLOOR_DIV:
    case OP_MOD: return width * (stage->code[instr->args[1]].op == OP_CONST ? 4 : machine->integer_divide);
    case OP_FOLD_SUM: return stage->code[instr->args[1]].op == OP_MUL && target->has_fma ? 0 : width;
    default: return width;
    }
}

/* Backwards, so that a value learns from its users which loops it stands in. */
static double *turn_counts(const Stage *stage)
{
    typedef struct {
        double turns[4]; /* of each loop around; deeper ones are not counted */
    } Around;
    enum { DEEPEST = G_N_ELEMENTS(((Around){0}).turns) };
    g_autofree Around *around = g_new0(Around, stage->code_count + 1);
    double *counts = g_new(double, stage->code_count + 1);
    for (int value = stage->code_count; value-- > 0;) {
        const Instr *instr = &stage->code[value];
        Around inside = around[value];
        int depth = g_bit_nth_msf(instr->loops, -1), inputs[MAX_RANK];
        if (op_ends_loop(instr->op)) {
            const Instr *counter = &stage->code[loop_counter(stage, value)];
            depth = counter->axis;
            if (depth < DEEPEST)
                inside.turns[depth] = counter->turns < 0 ? UNKNOWN_TURNS : (double)counter->turns;
        }
        counts[value] = 1;
        for (int loop = 0; loop <= MIN(depth, DEEPEST - 1); loop++)
            counts[value] *= MAX(inside.turns[loop], 1);
        for (int i = instr_inputs(stage, instr, inputs); i-- > 0;)
            for (int loop = 0; loop <= MIN(depth, DEEPEST - 1); loop++)
                around[inputs[i]].turns[loop] = MAX(around[inputs[i]].turns[loop], inside.turns[loop]);
    }
    return counts;
}

static double *frequencies(const Target *target, const Stage *stage, int lanes, const unsigned *variation)
{
    /* A CPU computes what is the same along a row once for the row; in a loop it costs a vector's
     * instruction. */
    enum { LONG_ROW = 256 };
    int x = last_long_axis(&stage->domain, stage->domain.rank);
    double *counts = turn_counts(stage), row = x < 0 ? 1 : (double)stage->domain.dims[x];
    for (int value = 0; value < stage->code_count; value++)
        if (x >= 0 && !(variation[value] >> x & 1))
            counts[value] /= !target->cpu               ? MIN(row, lanes)
                             : stage->code[value].loops ? 1
                                                        : MAX(MIN(row, LONG_ROW) / lanes, 1);
    return counts;
}

double *stage_frequencies(const Target *target, const Stage *stage, int lanes)
{
    g_autofree unsigned *variation = stage_variation(stage);
    return frequencies(target, stage, lanes, variation);
}

double stage_operations(const Target *target, const Stage *stage, int lanes)
{
    g_autofree unsigned *variation = stage_variation(stage);
    g_autofree double *counts = frequencies(target, stage, lanes, variation);
    double operations = 0;
    for (int value = 0; value < stage->code_count; value++)
        operations += counts[value] * instr_operations(target, stage, value, variation);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        operations += access_operations(machine_of(target), stage, &stage->writes[store->write], variation) *
                      (store->during ? counts[store->during] : 1);
    return operations;
}

bool stage_calls_much(const Target *target, const Stage *stage)
{
    g_autofree unsigned *variation = stage_variation(stage);
    g_autofree double *counts = frequencies(target, stage, 1, variation);
    double calls = 0, loops = 0;
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        double operations = counts[value] * instr_operations(target, stage, value, variation);
        if (instr->op == OP_CALL && call_is_long(instr->name))
            calls += operations;
        else if (instr->loops)
            loops += operations;
    }
    return calls * 5 > loops;
}

static double buffer_traffic(const Stage *stage, int first, int end)
{
    const Buffer *buffer = stage_access(stage, first)->region.buffer;
    int rank = buffer->shape.rank;
    Span around[MAX_RANK] = {0};
    double elements = 0;
    bool loops = stage_has(stage, OP_COUNTER, OP_COUNTER);
    for (int i = first; i < end; i++) {
        const Region *region = &stage_access(stage, i)->region;
        if (region->buffer != buffer)
            continue;
        const Span *box = region->moves ? region->box : region->reach;
        elements += MIN((double)box_count(rank, box), loops ? INFINITY : (double)shape_count(&stage->domain));
        box_unite(rank, around, box);
    }
    return MIN(elements, (double)box_count(rank, around)) * (double)type_size(buffer->type);
}

double stage_bytes(const Stage *stage, const Buffer *buffer)
{
    double bytes = 0;
    for (int i = 0, count = stage->read_count + stage->write_count; i < count; i++) {
        const Buffer *own = stage_access(stage, i)->region.buffer;
        int first = i < stage->read_count ? 0 : stage->read_count;
        while (stage_access(stage, first)->region.buffer != own)
            first++;
        if (first == i && (!buffer || buffer == own))
            bytes += buffer_traffic(stage, i, i < stage->read_count ? stage->read_count : count);
    }
    return bytes;
}

double stage_compiling(const Stage *stage)
{
    return stage->code_count * INSTRUCTION_SECONDS / EXPECTED_RUNS;
}

Cost stage_cost(const Target *target, const Stage *stage)
{
    g_autoptr(Arena) arena = NULL;
    const Stage *usual = stage;
    if (stage_has(stage, OP_INDEX, OP_INDEX) && !stage_has(stage, OP_SHIFT, OP_SHIFT)) {
        Span interior[MAX_RANK];
        stage_interior(stage, interior);
        usual = stage_specialise(arena = arena_new(), stage, interior, (Copies){0}, (Copies){0});
    }
    double points = (double)shape_count(&stage->domain);
    return (Cost){stage_bytes(stage, NULL), points * stage_operations(target, usual, target_lanes(target)),
                  points};
}
