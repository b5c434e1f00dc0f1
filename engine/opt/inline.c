/* Computes a stage inside its readers, at whatever points they read, where the cost model finds that cheaper
 * than storing it. Each candidate is built, so that what the readers' points share is counted only once. */
#include "opt/inline.h"
#include "ir/splice.h"
#include "opt/combine.h"
#include "opt/passes.h"
#include "opt/readers.h"
#include "opt/stencils.h"
#include "schedule/limits.h"
#include "schedule/patterns.h"
#include "schedule/window.h"

#include <math.h>
#include <string.h>

enum {
    MOST_READERS = 16,
    MANY_TIMES = 3,
    FEW_BYTES = 512,
    /* Each inlining builds its reader again, so the more tasks there are, the shorter their readers must
       stay. */
    MOST_WORK = 1 << 20,
    /* Work this small is over before a launch of its own would have begun. */
    TRIFLING_OPERATIONS = 1 << 17,
};

typedef struct {
    Pipeline *pipeline;
    const Usage *usage;
    Readers *readers;
    GHashTable *removed; /* tasks */
    bool leaves_windows;
    int longest; /* of a reader */
} Inlining;

/* One evaluation of the producer. */
typedef struct {
    Term *indices[MAX_RANK];
    Splice splice;
} Evaluation;

typedef struct {
    const Stage *producer;
    GPtrArray *evaluations;
} Substitution;

static const Access *write_holding(const Stage *producer, const Region *read)
{
    for (const Access *write = producer->writes; write < producer->writes + producer->write_count; write++)
        if (write->region.buffer == read->buffer &&
            box_contains(read->buffer->shape.rank, write->region.box, read->reach))
            return write;
    return NULL;
}

static const Splice *evaluate(Code *code, Substitution *substitution, Term *const *indices)
{
    size_t bytes = (size_t)substitution->producer->domain.rank * sizeof(Term *);
    FOR_EACH (const Evaluation, known, substitution->evaluations)
        if (memcmp(known->indices, indices, bytes) == 0)
            return &known->splice;
    Evaluation *made = ARENA_NEW(code->arena, Evaluation, 1);
    made->splice = (Splice){substitution->producer, memcpy(made->indices, indices, bytes)};
    splice_code(code, &made->splice);
    g_ptr_array_add(substitution->evaluations, made);
    return &made->splice;
}

static Term *compute_instead(Code *code, Splice *splice, int value, const Read *read)
{
    Substitution *substitution = splice->data;
    const Instr *load = &splice->stage->code[value];
    const Access *write =
        read ? write_holding(substitution->producer, &splice->stage->reads[load->read].region) : NULL;
    if (!write)
        return NULL;
    Term *positions[MAX_RANK], *indices[MAX_RANK], *inside = NULL;
    for (int axis = 0; axis < read->region.buffer->shape.rank; axis++) {
        Quantity start = {number_int(read->region.box[axis].lo),
                          read->region.moves ? read->region.moves[axis] : NULL};
        Term *position = read_source(code, read, axis, &inside);
        positions[axis] = start.formula
                              ? term_sum(code, position, 1, term_host(code, "move", start, (Type){0}))
                              : term_plus(code, position, start.number.i);
    }
    write_invert(code, substitution->producer, write, positions, indices);
    Term *term = splice_stored(evaluate(code, substitution, indices), write, load->offset);
    return inside ? term_select(code, inside, term, term_const(code, term->type, number_int(0))) : term;
}

typedef enum { READS_NONE, READS_SOME, READS_NEIGHBOURS, READS_BEYOND } Reading;

/* How a reader takes the producer's results, and in how many places. */
static Reading reading_of(const Stage *producer, const Stage *stage, int *places)
{
    Reading reading = READS_NONE;
    /* A short last axis that only the reader has is going to be written out. */
    Shape domain = stage ? stage->domain : (Shape){0};
    domain.rank -= domain.rank > producer->domain.rank && domain.dims[domain.rank - 1] <= SHORT_AXIS;
    bool follows = stage && shape_equal(&domain, &producer->domain) && !stage->reduced &&
                   !stage_has(stage, OP_COUNTER, OP_COUNTER),
         shifts = false;
    for (int i = 0; stage && i < stage->read_count; i++) {
        const Access *read = &stage->reads[i], *holder = write_holding(producer, &read->region);
        Offset offset = {0};
        for (int j = 0; j < producer->write_count && !holder; j++)
            if (regions_meet(&producer->writes[j].region, &read->region))
                return READS_BEYOND;
        if (!holder)
            continue;
        reading = READS_SOME;
        ++*places;
        follows = follows && read_follows(&domain, read, holder, &offset);
        shifts = shifts || offset.dy != 0 || offset.dx != 0;
    }
    return !stage ? READS_BEYOND : follows && shifts ? READS_NEIGHBOURS : reading;
}

static bool can_inline(const Inlining *inlining, const Task *task)
{
    const Stage *stage = task_open_stage(task);
    if (!stage || stage->reduced || stage->code_count > MOST_INSTRUCTIONS / 2)
        return false;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
        if (!write_invert(NULL, stage, write, NULL, NULL) ||
            readers_of(inlining->readers, write->region.buffer)->len > 4 * MOST_READERS)
            return false;
    return true;
}

/* How often a reader runs for each run of a task: more than once in a loop, which pays only if what it reads
 * moves. 0 if it cannot compute the task. */
static double runs_of(const Target *target, const Task *reader, const Task *task)
{
    double runs = 1;
    for (const Scope *scope = reader->scope; scope != task->scope; scope = scope->loop->scope) {
        if (!scope->loop || !loop_is_plain(scope->loop->loop))
            return 0;
        runs *= (double)scope->loop->loop->count;
    }
    /* A few weights that come from nothing become constants, which need no registers on a CPU. */
    if (target->cpu && task->stage->read_count == 0 && stage_bytes(task->stage, NULL) <= FEW_BYTES)
        return runs;
    for (const Access *read = reader->stage->reads; read < reader->stage->reads + reader->stage->read_count;
         read++)
        if (write_holding(task->stage, &read->region) && !read->region.moves && reader->scope != task->scope)
            return 0;
    return runs;
}

/* Lists the readers that could compute the stage; returns whether those are all that need it. */
static bool find_readers(const Inlining *inlining, const Task *task, GPtrArray *found, double *operations)
{
    const Target *target = inlining->pipeline->target;
    const Stage *stage = task->stage;
    bool all = true;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
        const GPtrArray *readers = readers_of(inlining->readers, write->region.buffer);
        all = all && write->region.buffer->role == BUFFER_TEMPORARY;
        FOR_EACH (Task, reader, readers) {
            int places = 0;
            if (reader == task || g_hash_table_contains(inlining->removed, reader) ||
                g_ptr_array_find(found, reader, NULL))
                continue;
            Reading reading = reading_of(stage, task_open_stage(reader), &places);
            bool held = inlining->leaves_windows && !stage_reads_other_planes(stage) &&
                        task_open_stage(reader) && !stage_reads_other_planes(reader->stage) &&
                        !stage_has(stage, OP_COUNTER, OP_COUNTER) &&
                        (reading == READS_NEIGHBOURS || (reading == READS_SOME && reader->stage->reduced &&
                                                         task_joins_window(inlining->usage, task)));
            if (reading == READS_NONE)
                continue;
            if (reading == READS_BEYOND || held || reader->stage->code_count > inlining->longest ||
                runs_of(target, reader, task) == 0 || task->apart ||
                (int64_t)places * stage->code_count / stage->write_count > 4 * MOST_INSTRUCTIONS) {
                all = false;
                continue;
            }
            g_ptr_array_add(found, reader);
            bool loops =
                stage_has(stage, OP_COUNTER, OP_COUNTER) || stage_has(reader->stage, OP_COUNTER, OP_COUNTER);
            *operations += loops ? TRIFLING_OPERATIONS
                                 : runs_of(target, reader, task) * places * stage->code_count *
                                       (double)shape_count(&reader->stage->domain);
        }
    }
    return all;
}

static int loads_outside_loops(const Stage *stage)
{
    int loads = 0;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        loads += instr->op == OP_LOAD && !instr->loops;
    return loads;
}

/* Writes out loops that load only what the rest of the stage does. Whatever is inlined there is then computed
 * once. */
static Stage *without_repeating_loops(const Pipeline *pipeline, Stage *stage)
{
    int loads = loads_outside_loops(stage);
    if (loads <= SHORT_AXIS || !stage_has(stage, OP_FOLD_SUM, OP_FOLD_MAX) ||
        stage_has(stage, OP_STATE, OP_RESULT))
        return stage;
    g_autofree double *counts = stage_frequencies(&(Target){0}, stage, 1);
    for (int value = 0; value < stage->code_count; value++)
        if (counts[value] > loads || (stage->code[value].op == OP_COUNTER && stage->code[value].turns < 0))
            return stage;
    Stage *flat = splice_alone(pipeline->arena,
                               (Splice){stage, .unrolled = loads, .contracts = pipeline->target->has_fma});
    return loads_outside_loops(flat) == loads && flat->code_count <= MOST_INSTRUCTIONS ? flat : stage;
}

Stage *stage_inline(Arena *arena, const Stage *producer, const Stage *reader)
{
    g_autoptr(GPtrArray) evaluations = g_ptr_array_new();
    return splice_alone(
        arena, (Splice){reader, .replace = compute_instead, .data = &(Substitution){producer, evaluations}});
}

bool stage_can_inline(const Stage *producer, const Stage *reader)
{
    int places = 0;
    for (const Access *write = producer->writes; write < producer->writes + producer->write_count; write++)
        if (!write_invert(NULL, producer, write, NULL, NULL))
            return false;
    return !producer->reduced && reading_of(producer, reader, &places) != READS_BEYOND &&
           places * producer->code_count <= 4 * MOST_INSTRUCTIONS;
}

Stage *group_inline(Arena *arena, const StageGroup *group)
{
    const Stage *last = group->stages[group->count - 1];
    Stage *stage = NULL;
    for (int i = group->count - 1; i-- > 0;) {
        const Stage *producer = group->stages[i];

        for (const Access *write = producer->writes; write < producer->writes + producer->write_count;
             write++)
            if (g_hash_table_contains(group->kept, write))
                return NULL;
        if (!stage_can_inline(producer, stage ? stage : last) ||
            (stage = stage_inline(arena, producer, stage ? stage : last))->code_count > MOST_INSTRUCTIONS / 2)
            return NULL;
    }
    for (const Access *write = last->writes; write < last->writes + last->write_count; write++)
        if (!g_hash_table_contains(group->kept, write))
            return NULL;
    return stage;
}

static double seconds(const Target *target, const Stage *stage, double slowdown, bool pairs)
{
    Cost cost = stage_cost(target, stage);
    double each = pairs ? operations_in_pairs(target, stage) : 0;
    cost.operations = slowdown * (each > 0 ? each * cost.points : cost.operations);
    return cost_seconds(target, cost);
}

/* Whether a reader would compute each of the producer's points many times over. */
static bool repeats_work(const Stage *producer, const Stage *reader)
{
    g_autofree double *counts = stage_frequencies(&(Target){0}, reader, 1);
    double loads = 0;
    for (int value = 0; value < reader->code_count; value++)
        if (reader->code[value].op == OP_LOAD &&
            write_holding(producer, &reader->reads[reader->code[value].read].region))
            loads += counts[value] * (double)shape_count(&reader->domain);
    return loads >= MANY_TIMES * (double)shape_count(&producer->domain) * producer->store_count;
}

/* The seconds of a producer and its readers in one window or in tiles; infinity if they fit neither. */
static double seconds_together(const Inlining *inlining, const Task *task, const GPtrArray *readers)
{
    g_autoptr(Arena) arena = arena_new();
    StageGroup group = {ARENA_NEW(arena, const Stage *, readers->len + 1), 1, arena_table(arena, NULL, NULL)};
    group.stages[0] = task->stage;
    FOR_EACH (const Task, reader, readers) {
        const Stage *stage = group.stages[group.count++] = reader->stage;
        if (stage->reduced)
            return INFINITY;
        for (int i = 0; i < stage->write_count; i++)
            g_hash_table_add(group.kept, &stage->writes[i]);
    }
    Placement placement = group_place(inlining->pipeline, &group);
    /* Memory is slower for stages that take turns than for one that streams through it. */
    return placement.place == PLACE_MEMORY
               ? INFINITY
               : placement.seconds * (placement.place == PLACE_WAVEFRONT ? 1.2 : 1);
}

/* Whether a stage reads a temporary as large as its own result, whose writer would be asked for all the same
 * points. */
static bool has_large_source(const Stage *stage)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        if (read->region.buffer->role == BUFFER_TEMPORARY &&
            shape_count(&read->region.buffer->shape) >= shape_count(&stage->domain))
            return true;
    return false;
}

/* Returns whether the task is no longer needed. */
static bool try_inlining(Inlining *inlining, Task *task)
{
    Pipeline *pipeline = inlining->pipeline;
    const Target *target = pipeline->target;
    g_autoptr(GPtrArray) readers = g_ptr_array_new();
    double operations = 0;
    if (!can_inline(inlining, task) || !find_readers(inlining, task, readers, &operations) ||
        readers->len == 0 || readers->len > MOST_READERS)
        return false;

    g_autoptr(Arena) arena = arena_new();
    bool trifling = operations < TRIFLING_OPERATIONS,
         tiled = !trifling && stage_wants_register_tiles(target, task->stage);
    /* A GPU does well with one stage that enlarges inside another. Elsewhere pairs gain less than they seem
     * to. */
    bool pairs = !trifling && !target->cpu && operations_in_pairs(target, task->stage) > 0;
    FOR_EACH (const Task, reader, readers)
        pairs = pairs && operations_in_pairs(target, reader->stage) > 0;
    double apart = trifling ? 1 : seconds(target, task->stage, 1, pairs), inlined = 0;
    bool repeats = false;
    FOR_EACH (const Task, reader, readers) {
        const Stage *stage = stage_inline(arena, task->stage, reader->stage);
        if (stage->code_count > MOST_INSTRUCTIONS || !parameters_fit(target, stage_parameter_bytes(stage)))
            return false;
        bool scalar = stage_has_uneven_loops(stage) &&
                      !(stage_has_uneven_loops(task->stage) && stage_has_uneven_loops(reader->stage));
        double slowdown = scalar && target->cpu && !stage_has_uneven_loops(task->stage) ? 4
                          : tiled && stage->reduced                                     ? 3
                                                                                        : 1;
        if (!trifling && repeats_work(task->stage, reader->stage)) {
            repeats = true;
            /* The reader's loads cost less than they seem to, once a register tile shares them. */
            slowdown *= stage_wants_register_tiles(target, reader->stage) ? 1.5 : 1;
            /* A GPU's cache does not keep the planes that neighbours along the first axis read. */
            slowdown *= !target->cpu && stage_reads_other_planes(reader->stage) ? 1.5 : 1;
            slowdown *=
                task->stage->domain.rank > stage->domain.rank && has_large_source(task->stage) ? 2 : 1;
        }
        double runs = runs_of(target, reader, task);
        apart += trifling ? 0 : runs * seconds(target, reader->stage, 1, pairs);
        inlined += trifling ? 0 : runs * seconds(target, stage, slowdown, pairs);
        if (!trifling && !task->scope->loop)
            inlined +=
                MAX(stage_compiling(stage) - stage_compiling(reader->stage) - stage_compiling(task->stage),
                    0) *
                (target->cpu ? 1 : 0.1);
    }
    if (apart <= inlined ||
        (repeats && inlining->leaves_windows && seconds_together(inlining, task, readers) < inlined))
        return false;
    FOR_EACH (Task, reader, readers) {
        reader->stage =
            without_repeating_loops(pipeline, stage_inline(pipeline->arena, task->stage, reader->stage));
        task_join_nodes(pipeline, reader, (Task *[]){task, reader}, 2);
        readers_update(inlining->readers, reader);
    }
    return true;
}

/* From the last task to the first, so that a stage is judged by all the points that will really be asked of
 * it. */
static void inline_stages(Pipeline *pipeline, bool leaves_windows)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    g_autoptr(Arena) arena = arena_new();
    Inlining inlining = {pipeline, usage, readers_new(arena, pipeline, usage), arena_table(arena, NULL, NULL),
                         leaves_windows};
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        inlining.longest = MOST_WORK / MAX((int)tasks->len, 1);
        for (guint i = tasks->len; i-- > 0;)
            if (try_inlining(&inlining, tasks->pdata[i]))
                g_hash_table_add(inlining.removed, tasks->pdata[i]);
        FOR_EACH (Task, task, tasks)
            if (!g_hash_table_contains(inlining.removed, task))
                g_ptr_array_add(scope->tasks, task);
    }
}

void pass_inline(Pipeline *pipeline)
{
    inline_stages(pipeline, true);
}

void pass_inline_rest(Pipeline *pipeline)
{
    inline_stages(pipeline, false);
}
