/* A stack whose layers go through stencils, and are then reduced to one, is never stored. A loop takes one
 * layer at each step and carries the totals, so that it can be tiled in time like any other. */
#include "ir/formula.h"
#include "ir/roles.h"
#include "ir/splice.h"
#include "opt/passes.h"
#include "schedule/limits.h"
#include "schedule/nest.h"

/* Fewer layers are written out, or go through a tile together. */
enum { FEWEST_LAYERS = 8, MOST_MAKERS = 32 };

typedef struct {
    Pipeline *pipeline;
    const Usage *usage;
    Task *reader;
    int counters[MAX_RANK]; /* of the reader's loops over layers, outermost first */
    Shape layers;           /* their turns */
    GPtrArray *makers;      /* the tasks that make the stacks, last first */
    GHashTable *slices;     /* for each stack, the region that holds one layer */
    Quantity step;
    Carried **carries; /* by the reader's instructions: for each total and state of the outermost loop */
} Layering;

/* The loops that hold all of the reader's others. Each but the outermost is a fold that only the next one out
 * takes. */
static bool find_loops(Layering *layering, int rank)
{
    const Stage *stage = layering->reader->stage;
    layering->layers = (Shape){rank};
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *end = &stage->code[value];
        if (!op_ends_loop(end->op) || end->loops)
            continue;
        for (int axis = 0, inner = value; axis < rank; axis++, inner = stage->code[inner].args[1]) {
            if (axis > 0 && (!op_folds(end->op) || stage->code[inner].op != end->op ||
                             stage_use_count(stage, inner) != 1))
                return false;
            int counter = loop_counter(stage, inner);
            if ((layering->layers.dims[axis] && counter != layering->counters[axis]) ||
                stage->code[counter].turns < 2 ||
                stage->code[counter].loops != 1U << stage->code[counter].axis)
                return false;
            layering->counters[axis] = counter;
            layering->layers.dims[axis] = stage->code[counter].turns;
        }
    }
    int phases;
    g_free(stage_loop_phases(stage, &phases));
    return phases == 1 && shape_count(&layering->layers) >= FEWEST_LAYERS;
}

/* Whether an access takes just the layer that its stage is at. */
static bool keeps_to_layer(const Layering *layering, const Task *task, const Access *access)
{
    const Stage *stage = task->stage;
    bool keeps = access->region.buffer->shape.rank > layering->layers.rank && !access->region.moves;
    for (int axis = 0; keeps && axis < layering->layers.rank; axis++) {
        const Subscript *at = &access->at[axis];
        int64_t first = access->region.box[axis].lo + at->offset;
        if (task == layering->reader) {
            const Instr *from = &stage->code[stage->code[layering->counters[axis]].args[0]];
            keeps = at->axis < 0 && at->value == layering->counters[axis] && from->least == from->most &&
                    first + from->least == 0;
        } else {
            keeps = at->axis == axis && at->scale == 1 && at->value < 0 && first == 0 &&
                    stage->domain.dims[axis] == layering->layers.dims[axis];
        }
        keeps = keeps && at->border == BORDER_NONE &&
                access->region.buffer->shape.dims[axis] == layering->layers.dims[axis];
    }
    return keeps;
}

static bool is_maker(const Layering *layering, const Task *task)
{
    const Stage *stage = task_open_stage(task);
    if (!stage || stage->reduced || stage_stores_in_loops(stage))
        return false;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
        const Buffer *stack = write->region.buffer;
        Touches reads = usage_reads(layering->usage, stack);
        if (stack->role != BUFFER_TEMPORARY || usage_writes(layering->usage, stack).count != 1 ||
            reads.count == 0 || !keeps_to_layer(layering, task, write))
            return false;
        for (const Touch *read = reads.at; read < reads.at + reads.count; read++)
            if ((read->task != layering->reader && !g_ptr_array_find(layering->makers, read->task, NULL)) ||
                !keeps_to_layer(layering, read->task, touch_access(read)))
                return false;
    }
    return true;
}

static void add_makers(Layering *layering, const Stage *stage)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        Touches writes = usage_writes(layering->usage, read->region.buffer);
        Task *task = writes.count == 1 ? writes.at->task : NULL;
        if (task && task->scope == layering->reader->scope &&
            !g_ptr_array_find(layering->makers, task, NULL) && layering->makers->len < MOST_MAKERS &&
            is_maker(layering, task)) {
            g_ptr_array_add(layering->makers, task);
            add_makers(layering, task->stage);
        }
    }
}

/* Whether a stack that no cache holds is read at several places for each point. Any other can be inlined.
 * Totals that are larger than a layer would cost more to carry than the stack does to store. */
static bool is_worthwhile(const Layering *layering)
{
    const Shape *totals = &layering->reader->stage->domain;
    FOR_EACH (const Task, task, layering->makers) {
        const Buffer *stack = task->stage->writes->region.buffer;
        Touches reads = usage_reads(layering->usage, stack);
        if (buffer_bytes(stack) <= layering->pipeline->target->cache_bytes ||
            stack->shape.rank != layering->layers.rank + totals->rank ||
            2 * shape_count(&stack->shape) < shape_count(totals) * shape_count(&layering->layers))
            continue;
        for (int i = 0; i < reads.count; i++) {
            const Subscript *at = touch_access(&reads.at[i])->at;
            for (int axis = layering->layers.rank; axis < stack->shape.rank; axis++)
                if (at[axis].value >= 0 || (i > 0 && reads.at[i].task == reads.at[i - 1].task))
                    return true;
        }
    }
    return false;
}

static Term *layer_index(Code *code, const Layering *layering, int axis)
{
    Term *step = term_host(code, "layer", layering->step, (Type){0});
    Term *whole =
        term_binary(code, OP_FLOOR_DIV, step, term_size(code, shape_stride(&layering->layers, axis)));
    return term_binary(code, OP_MOD, whole, term_size(code, layering->layers.dims[axis]));
}

/* The same place in the array that holds one layer, if the access is of a stack. */
static const Read *in_slice(Code *code, const Layering *layering, const Read *read)
{
    const Region *slice = g_hash_table_lookup(layering->slices, read->region.buffer);
    if (!slice)
        return read;
    int skipped = layering->layers.rank;
    Read own = {*slice};
    own.region.box = read->region.box + skipped;
    own.region.reach = read->region.reach + skipped;
    for (int axis = 0; axis < slice->buffer->shape.rank; axis++)
        read_subscript(code, &own, axis, read_position(code, read, skipped + axis), 0,
                       read->at[skipped + axis].border);
    return read_intern(code, &own);
}

static Term *load_slice(Code *code, Splice *splice, int value, const Read *read)
{
    const Instr *load = &splice->stage->code[value];
    return read
               ? term_load(code, in_slice(code, splice->data, read), (Part){load->type, (size_t)load->offset})
               : NULL;
}

static Stage *make_layer(const Layering *layering, const Stage *stage)
{
    int skipped = layering->layers.rank;
    Shape domain = {stage->domain.rank - skipped};
    for (int axis = 0; axis < domain.rank; axis++)
        domain.dims[axis] = stage->domain.dims[skipped + axis];
    g_auto(Code) code;
    code_begin(&code, &domain);
    Term *indices[MAX_RANK];
    for (int axis = 0; axis < stage->domain.rank; axis++)
        indices[axis] =
            axis < skipped ? layer_index(&code, layering, axis) : term_axis(&code, axis - skipped);
    Splice splice = {stage, indices, load_slice, (void *)layering};
    splice_code(&code, &splice);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        code_store(&code,
                   in_slice(&code, layering, splice_access(&code, &splice, &stage->writes[store->write])),
                   store->offset, splice.terms[store->value], NULL);
    return code_build(&code, layering->pipeline->arena);
}

static Term *load_whole(Code *code, const Region *region)
{
    return term_read(code, region, NULL, NULL, (Part){region->buffer->type.scalar});
}

static Term *store_whole(Code *code, const Region *region, Term *value)
{
    code_store(code, code_access(code, region, NULL, NULL), 0, value, NULL);
    return value;
}

static Term *store_starts(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Instr *instr = &splice->stage->code[value];
    const Carried *carry = ((const Layering *)splice->data)->carries[value];
    if (carry)
        store_whole(code, &carry->init,
                    instr->op == OP_STATE ? splice->terms[instr->args[1]]
                                          : term_const(code, instr->type, fold_start(instr->op)));
    return NULL;
}

static Term *take_turn(Code *code, Splice *splice, int value, const Read *read)
{
    const Layering *layering = splice->data;
    const Instr *instr = &splice->stage->code[value];
    Term *const *terms = splice->terms;
    const Carried *carry = layering->carries[value];
    if (carry && instr->op == OP_STATE)
        return load_whole(code, &carry->current);
    if (carry)
        return store_whole(code, &carry->next,
                           term_binary(code, fold_operation(instr->op), load_whole(code, &carry->current),
                                       terms[instr->args[1]]));
    if ((instr->op == OP_UPDATE || instr->op == OP_RESULT) && (carry = layering->carries[instr->args[0]]))
        return instr->op == OP_RESULT ? terms[instr->args[0]]
                                      : store_whole(code, &carry->next, terms[instr->args[1]]);
    for (int axis = 0; axis < layering->layers.rank; axis++) {
        if (value == layering->counters[axis])
            return term_cast(code,
                             term_sum(code, terms[instr->args[0]], 1, layer_index(code, layering, axis)),
                             instr->type);
        if (op_folds(instr->op) && instr->args[0] == layering->counters[axis])
            return terms[instr->args[1]];
    }
    return load_slice(code, splice, value, read);
}

static Term *load_totals(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Instr *instr = &splice->stage->code[value];
    Carried *const *carries = ((const Layering *)splice->data)->carries;
    const Carried *carry =
        op_ends_loop(instr->op) ? carries[instr->op == OP_RESULT ? instr->args[0] : value] : NULL;
    return carry ? load_whole(code, &carry->final) : NULL;
}

/* A task over the reader's domain that stores only what `replace` does. */
static Task *from_reader(Layering *layering, Replacement *replace)
{
    const Stage *stage = layering->reader->stage;
    g_auto(Code) code;
    code_begin(&code, &stage->domain);
    splice_code(&code, &(Splice){stage, .replace = replace, .data = layering});
    return task_new_stage(layering->pipeline, code_build(&code, layering->pipeline->arena), layering->reader);
}

static void add_carries(Layering *layering, Loop *loop)
{
    Pipeline *pipeline = layering->pipeline;
    const Stage *stage = layering->reader->stage;
    layering->carries = ARENA_NEW(pipeline->arena, Carried *, stage->code_count);
    loop->carries = ARENA_NEW(pipeline->arena, Carried, stage->code_count);
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value];
        if ((!op_folds(instr->op) && instr->op != OP_STATE) || instr->args[0] != layering->counters[0])
            continue;
        Carried *carry = layering->carries[value] = &loop->carries[loop->carry_count++];
        Region *regions[] = {&carry->init, &carry->final, &carry->current, &carry->next};
        for (size_t i = 0; i < G_N_ELEMENTS(regions); i++)
            *regions[i] = pipeline_buffer(pipeline, "total", type_of(instr->type), &stage->domain);
        ((Buffer *)pipeline->buffers->pdata[carry->current.buffer->id])->role = BUFFER_CARRY;
    }
}

static void make_loop(Layering *layering, int depth)
{
    Pipeline *pipeline = layering->pipeline;
    Arena *arena = pipeline->arena;
    Task *reader = layering->reader, *task = task_new(pipeline, TASK_LOOP, reader);
    Loop *loop = task->loop = ARENA_NEW(arena, Loop, 1);
    *loop = (Loop){depth, shape_count(&layering->layers), {arena_list(arena), task}};
    layering->step = (Quantity){number_int(0), formula_variable(arena, "layer", depth, loop->count)};
    add_carries(layering, loop);

    Scope *scope = reader->scope;
    g_autoptr(GPtrArray) tasks = scope_take(scope);
    FOR_EACH (Task, other, tasks) {
        if (g_ptr_array_find(layering->makers, other, NULL)) {
            for (int i = 0; i < other->stage->write_count; i++) {
                const Buffer *stack = other->stage->writes[i].region.buffer;
                Shape shape = {stack->shape.rank - layering->layers.rank};
                for (int axis = 0; axis < shape.rank; axis++)
                    shape.dims[axis] = stack->shape.dims[layering->layers.rank + axis];
                Region slice = pipeline_buffer(pipeline, stack->name, stack->type, &shape);
                g_hash_table_insert(layering->slices, (void *)stack, ARENA_COPY(arena, Region, &slice, 1));
            }
            other->stage = make_layer(layering, other->stage);
            g_ptr_array_add(loop->body.tasks, other);
            continue;
        }
        if (other == reader) {
            g_ptr_array_add(scope->tasks, from_reader(layering, store_starts));
            g_ptr_array_add(loop->body.tasks, from_reader(layering, take_turn));
            g_ptr_array_add(scope->tasks, task);
            reader->stage =
                splice_alone(arena, (Splice){reader->stage, .replace = load_totals, .data = layering});
        }
        g_ptr_array_add(scope->tasks, other);
    }
    pipeline_note(pipeline, reader, "is a loop over %" G_GINT64_FORMAT " layers", loop->count);
}

/* The depth of a new loop in a scope, or -1 where the run decides a variable that it might hide. */
static int depth_within(const Scope *scope)
{
    for (const Scope *outer = scope; outer->loop; outer = outer->loop->scope)
        if (!loop_is_plain(outer->loop->loop))
            return -1;
    int depth = scope->loop ? scope->loop->loop->depth + 1 : 0;
    return depth < MAX_NESTING ? depth : -1;
}

static bool try_layering(Pipeline *pipeline, const Usage *usage, Task *task)
{
    const Stage *stage = task->stage;
    int depth = depth_within(task->scope);
    for (int rank = MAX_RANK - stage->domain.rank; depth >= 0 && rank > 0; rank--) {
        g_autoptr(Arena) arena = arena_new();
        Layering layering = {pipeline, usage, task, .makers = arena_list(arena),
                             .slices = arena_table(arena, NULL, NULL)};
        if (!find_loops(&layering, rank))
            continue;
        add_makers(&layering, stage);
        if (is_worthwhile(&layering)) {
            make_loop(&layering, depth);
            return true;
        }
    }
    return false;
}

void pass_layers(Pipeline *pipeline)
{
    Usage *usage = NULL;
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = g_ptr_array_copy(scope->tasks, NULL, NULL);
        FOR_EACH (Task, task, tasks) {
            const Stage *stage = task_open_stage(task);
            if (!stage || stage->reduced || shape_count(&stage->domain) < NARROW_LAUNCH ||
                !stage_has(stage, OP_COUNTER, OP_COUNTER) || stage_stores_in_loops(stage))
                continue;
            usage = usage ? usage : usage_new(pipeline);
            if (try_layering(pipeline, usage, task))
                g_clear_pointer(&usage, usage_free);
        }
    }
    g_clear_pointer(&usage, usage_free);
}
