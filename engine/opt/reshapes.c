/* A change of shape is a copy of bytes, which costs nothing but keeps the stages on either side apart. A
 * stage that goes through its arrays in order, or through whole runs of the axes that change, can take
 * another shape, so the copy moves past it to the pipeline's ends. */
#include "ir/copies.h"
#include "ir/splice.h"
#include "ir/usage.h"
#include "opt/passes.h"
#include "schedule/limits.h"
#include "schedule/nest.h"

enum { ROUNDS = 4, SHORTEST_BLOCK = 8 };

static bool is_reshape(const Task *task)
{
    return task->kind == TASK_COPY && region_is_whole(&task->bytes.from) &&
           region_is_whole(&task->bytes.to) &&
           type_equal(task->bytes.from.buffer->type, task->bytes.to.buffer->type);
}

/* Whether each point takes its own element, of an array of the domain's shape. No border then applies. */
static bool is_in_order(const Stage *stage, const Access *access)
{
    const Shape *shape = &access->region.buffer->shape;
    int next = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        const Subscript *at = &access->at[axis];
        if (at->value >= 0 || at->offset != 0 || (at->axis >= 0 && (at->axis != next++ || at->scale != 1)) ||
            shape->dims[axis] != (at->axis < 0 ? 1 : stage->domain.dims[at->axis]))
            return false;
    }
    return next == stage->domain.rank && region_is_whole(&access->region);
}

/* The axes from `first` on that hold the same points as the axes of another shape do from `other`, as few as
 * can. */
typedef struct {
    int count, other, other_count; /* a count of 0 if the axis starts none */
} Run;

static Run run_from(const Shape *shape, int first, const Shape *another)
{
    int64_t points = shape->dims[first] * shape_stride(shape, first);
    for (int other = 0; other < another->rank; other++)
        if (another->dims[other] > 1 && another->dims[other] * shape_stride(another, other) == points)
            for (int last = first; last < shape->rank; last++)
                for (int end = other; end < another->rank; end++)
                    if (shape_stride(shape, last) == shape_stride(another, end))
                        return (Run){last - first + 1, other, end - other + 1};
    return (Run){0};
}

/* Whether an access goes through all of a run of the domain's axes, from an axis of its buffer on. */
static bool follows_run(const Stage *stage, const Access *access, int axis, int count)
{
    const Shape *shape = &access->region.buffer->shape;
    bool follows = count > 0 && axis + count <= shape->rank && region_is_whole(&access->region);
    for (int i = 0; follows && i < count; i++) {
        const Subscript *at = &access->at[axis + i];
        follows = at->axis == access->at[axis].axis + i && at->scale == 1 && at->offset == 0 &&
                  at->value < 0 && shape->dims[axis + i] == stage->domain.dims[at->axis];
    }
    return follows;
}

/* An access's array with new axes in place of the runs that it follows. */
typedef struct {
    Shape shape;
    int own[MAX_RANK];    /* by axis: the array's own axis, or -1 */
    int domain[MAX_RANK]; /* else the axis of the new domain */
    bool changes;
    bool gathers; /* a position that is left is computed, or needs a division along the new rows */
} View;

static View view_of(const Stage *stage, const Access *access, const Shape *domain)
{
    const Shape *shape = &access->region.buffer->shape;
    int x = last_long_axis(domain, domain->rank);
    View view = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        const Subscript *at = &access->at[axis];
        Run run = at->axis >= 0 ? run_from(&stage->domain, at->axis, domain) : (Run){1, 0, 1};
        bool same = run.count == 1 && run.other_count == 1;
        if (!same && follows_run(stage, access, axis, run.count) &&
            view.shape.rank + run.other_count + shape->rank - axis - run.count <= MAX_RANK) {
            for (int other = run.other; other < run.other + run.other_count; other++) {
                view.own[view.shape.rank] = -1;
                view.domain[view.shape.rank] = other;
                view.shape.dims[view.shape.rank++] = domain->dims[other];
            }
            view.changes = true;
            axis += run.count - 1;
            continue;
        }
        view.gathers = view.gathers || at->value >= 0 ||
                       (!same && (x < 0 || domain->dims[x] < NARROWEST_STENCIL ||
                                  shape_stride(&stage->domain, at->axis) % domain->dims[x] != 0));
        view.own[view.shape.rank] = axis;
        view.shape.dims[view.shape.rank++] = shape->dims[axis];
    }
    return view;
}

static bool takes_shape(const Task *task, const Shape *shape)
{
    const Stage *stage = task_open_stage(task);
    if (!stage || stage->reduced || stage->domain.rank == 0 || stage_has_edges(stage) ||
        shape_count(shape) != shape_count(&stage->domain))
        return false;
    for (int i = 0; i < stage->read_count; i++)
        if (!is_in_order(stage, &stage->reads[i]) && view_of(stage, &stage->reads[i], shape).gathers)
            return false;
    for (int i = 0; i < stage->write_count; i++)
        if (!is_in_order(stage, &stage->writes[i]))
            return false;
    return true;
}

/* The index along an axis of the old domain, from those of the new one that can change it. */
static Term *old_index(Code *code, const Shape *old, int axis)
{
    int64_t stride = shape_stride(old, axis), unit = 1;
    Term *place = term_size(code, 0);
    for (int own = code->domain.rank; own-- > 0 && stride % shape_stride(&code->domain, own) == 0;)
        unit = shape_stride(&code->domain, own);
    for (int own = 0; own < code->domain.rank && shape_stride(&code->domain, own) >= unit; own++)
        place = term_sum(code, place, shape_stride(&code->domain, own) / unit, term_axis(code, own));
    return term_binary(code, OP_MOD, term_binary(code, OP_FLOOR_DIV, place, term_size(code, stride / unit)),
                       term_size(code, old->dims[axis]));
}

typedef struct {
    Pipeline *pipeline;
    Task *task;
    GHashTable *aliases; /* Region, by the buffer that it stands for */
    Scope *before, after;
} Reshaping;

static const Region *alias_of(Reshaping *reshaping, const Region *region, const Shape *shape, bool writes)
{
    Region *alias = g_hash_table_lookup(reshaping->aliases, region->buffer);
    if (alias && shape_equal(&alias->buffer->shape, shape))
        return alias;
    Pipeline *pipeline = reshaping->pipeline;
    Region whole = region_whole(pipeline->arena, region->buffer),
           made = pipeline_buffer(pipeline, region->buffer->name, region->buffer->type, shape);
    scope_add_byte_copy(pipeline, writes ? &reshaping->after : reshaping->before, reshaping->task,
                        writes ? &made : &whole, writes ? &whole : &made);
    g_hash_table_insert(reshaping->aliases, (void *)region->buffer,
                        alias = ARENA_COPY(pipeline->arena, Region, &made, 1));
    return alias;
}

static Term *read_alias(Code *code, Splice *splice, int value, const Read *read)
{
    const Instr *load = &splice->stage->code[value];
    const Access *access = read ? &splice->stage->reads[load->read] : NULL;
    Part part = {load->type, (size_t)load->offset};
    if (access && is_in_order(splice->stage, access))
        return term_read(code, alias_of(splice->data, &read->region, &code->domain, false), NULL, NULL, part);
    View view = access ? view_of(splice->stage, access, &code->domain) : (View){0};
    if (!view.changes || view.gathers)
        return NULL;
    Term *positions[MAX_RANK], *inside = NULL;
    for (int axis = 0; axis < view.shape.rank; axis++)
        positions[axis] = view.own[axis] < 0 ? term_axis(code, view.domain[axis])
                                             : read_source(code, read, view.own[axis], &inside);
    Term *term =
        term_read(code, alias_of(splice->data, &read->region, &view.shape, false), positions, NULL, part);
    return inside ? term_select(code, inside, term, term_const(code, term->type, number_int(0))) : term;
}

static void add_reshaped(Pipeline *pipeline, Scope *scope, Task *task, const Shape *shape)
{
    g_auto(Code) code;
    code_begin(&code, shape);
    Reshaping reshaping = {
        pipeline, task, arena_table(code.arena, NULL, NULL), scope, {arena_list(code.arena)}};
    const Stage *stage = task->stage;
    Term *indices[MAX_RANK];
    for (int axis = 0; axis < stage->domain.rank; axis++)
        indices[axis] = old_index(&code, &stage->domain, axis);
    Term **terms = splice_code(&code, &(Splice){stage, indices, read_alias, &reshaping});
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        code_store(&code,
                   code_access(&code, alias_of(&reshaping, &stage->writes[store->write].region, shape, true),
                               NULL, NULL),
                   store->offset, terms[store->value], NULL);
    task->stage = stage_squeeze(pipeline->arena, code_build(&code, pipeline->arena));
    g_ptr_array_add(scope->tasks, task);
    g_ptr_array_extend(scope->tasks, reshaping.after.tasks, NULL, NULL);
}

static Task *only_writer(const Usage *usage, const Buffer *buffer)
{
    Touches writes = usage_writes(usage, buffer);
    return writes.count == 1 ? writes.at->task : NULL;
}

static bool is_read_by_stage(const Usage *usage, const Buffer *buffer)
{
    Touches reads = usage_reads(usage, buffer);
    for (int i = 0; i < reads.count; i++)
        if (task_open_stage(reads.at[i].task))
            return true;
    return false;
}

/* Where a copy lies between two stages, the writer takes the reader's shape if it can, and else the other way
 * round. */
static void choose_shapes(const Usage *usage, const Task *copy, GHashTable *shapes)
{
    const Buffer *from = copy->bytes.from.buffer, *to = copy->bytes.to.buffer;
    Task *writer = only_writer(usage, from);
    Touches reads = usage_reads(usage, to);
    if (!writer || !task_open_stage(writer) || writer->scope != copy->scope || !is_read_by_stage(usage, to) ||
        g_hash_table_contains(shapes, writer))
        return;
    if (takes_shape(writer, &to->shape) && !is_read_by_stage(usage, from)) {
        g_hash_table_insert(shapes, writer, (void *)&to->shape);
        return;
    }
    for (int i = 0; i < reads.count; i++)
        if (takes_shape(reads.at[i].task, &from->shape) && region_is_whole(reads.at[i].region) &&
            region_count(reads.at[i].region) > 1)
            g_hash_table_insert(shapes, reads.at[i].task, (void *)&from->shape);
}

/* A copy of a copy reads the original, and one that changes no shape is a stage, which `forward` removes. */
static bool simplify_copies(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = NULL;
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes)
        FOR_EACH (Task, task, scope->tasks)
            usage = usage || !is_reshape(task) ? usage : usage_new(pipeline);
    for (guint i = scopes->len; usage && i-- > 0;) {
        Scope *scope = scopes->pdata[i];
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            const Task *earlier = is_reshape(task) ? only_writer(usage, task->bytes.from.buffer) : NULL;
            if (earlier && is_reshape(earlier))
                task->bytes.from = earlier->bytes.from;
            if (is_reshape(task) &&
                shape_equal(&task->bytes.from.buffer->shape, &task->bytes.to.buffer->shape))
                scope_add_copy(pipeline, scope, task, &task->bytes.from, &task->bytes.to);
            else
                g_ptr_array_add(scope->tasks, task);
        }
    }
    if (usage) {
        pass_forward(pipeline);
        pass_prune(pipeline);
    }
    return usage;
}

void pass_reshapes(Pipeline *pipeline)
{
    for (int round = 0; simplify_copies(pipeline) && round < ROUNDS; round++) {
        g_autoptr(Usage) usage = usage_new(pipeline);
        g_autoptr(GHashTable) shapes = g_hash_table_new(NULL, NULL);
        GPtrArray *scopes = pipeline_scopes(pipeline);
        FOR_EACH (Scope, scope, scopes)
            FOR_EACH (Task, task, scope->tasks)
                if (is_reshape(task))
                    choose_shapes(usage, task, shapes);
        if (g_hash_table_size(shapes) == 0)
            return;
        FOR_EACH (Scope, scope, scopes) {
            g_autoptr(GPtrArray) tasks = scope_take(scope);
            FOR_EACH (Task, task, tasks) {
                if (g_hash_table_contains(shapes, task))
                    add_reshaped(pipeline, scope, task, g_hash_table_lookup(shapes, task));
                else
                    g_ptr_array_add(scope->tasks, task);
            }
        }
    }
}

/* The length of the blocks by which a stage's gathers go along its rows, or 0. */
static int64_t block_length(const Stage *stage)
{
    int x = stage->domain.rank - 1;
    g_autofree bool *placing = g_new0(bool, stage->code_count);
    for (int i = 0; i < stage->read_count; i++)
        access_mark_values(&stage->reads[i], placing);
    stage_mark_inputs(stage, placing);
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *instr = &stage->code[value], *index = &stage->code[instr->args[0]],
                    *by = &stage->code[instr->args[1]];
        if (placing[value] && (instr->op == OP_FLOOR_DIV || instr->op == OP_MOD) && index->op == OP_INDEX &&
            index->axis == x && by->least == by->most && by->least >= SHORTEST_BLOCK &&
            by->least < stage->domain.dims[x] && stage->domain.dims[x] % by->least == 0)
            return by->least;
    }
    return 0;
}

static void split_rows(Pipeline *pipeline, Scope *scope, Task *task)
{
    const Stage *stage = task_open_stage(task);
    bool fits = stage && !stage->reduced && stage->domain.rank < MAX_RANK && !stage_stores_in_loops(stage);
    for (int i = 0; fits && i < stage->write_count; i++)
        fits = is_in_order(stage, &stage->writes[i]);
    int64_t length = fits ? block_length(stage) : 0;
    if (length == 0) {
        g_ptr_array_add(scope->tasks, task);
        return;
    }
    Shape shape = stage->domain;
    shape.dims[shape.rank - 1] /= length;
    shape.dims[shape.rank++] = length;
    add_reshaped(pipeline, scope, task, &shape);
}

void pass_blocks(Pipeline *pipeline)
{
    if (pipeline->target->cpu)
        pipeline_rewrite(pipeline, split_rows);
}
