/* Like stages become one with a new first axis. What differs between them, positions and values, comes from
 * tables. */
#include "ir/queries.h"
#include "ir/splice.h"
#include "opt/alike.h"
#include "opt/passes.h"

#include <string.h>

/* A larger stage keeps the device busy for much longer than its launch takes. */
enum { MOST_POINTS = 1 << 20 };
/* Stages so small that their launches are most of their cost are merged even if they are few. */
enum { TINY_POINTS = 1 << 10, FEWEST_TINY = 6 };

static bool eligible(const Task *task, void *data)
{
    (void)data;
    if (!task_open_stage(task) || task->stage->domain.rank >= MAX_RANK - 1 ||
        shape_count(&task->stage->domain) > MOST_POINTS)
        return false;
    for (int i = 0; i < task->stage->read_count + task->stage->write_count; i++)
        if (stage_access(task->stage, i)->region.moves)
            return false;
    return true;
}

static bool is_tiny(const Task *task, void *data)
{
    return eligible(task, data) && shape_count(&task->stage->domain) <= TINY_POINTS;
}

static guint hash(const void *key)
{
    const Stage *stage = ((const Task *)key)->stage;
    guint sum = (guint)shape_count(&stage->domain) + (guint)stage->writes[0].region.buffer->id * 7919U;
    for (int i = 0; i < stage->code_count; i++)
        sum = sum * 31 + stage->code[i].op +
              (stage->code[i].op == OP_CONST ? number_hash(stage->code[i].value.number) : 0);
    for (int i = 0; i < stage->read_count; i++) {
        const Access *read = &stage->reads[i];
        sum = sum * 31 + (guint)read->region.buffer->id;
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
            sum = sum * 31 + (read->at[axis].border == BORDER_NONE
                                  ? 0
                                  : (guint)(read->region.box[axis].lo + read->at[axis].offset));
    }
    return sum;
}

static bool accesses_alike(const Access *a, const Access *b)
{
    if (a->region.buffer != b->region.buffer)
        return false;
    for (int axis = 0; axis < a->region.buffer->shape.rank; axis++) {
        const Subscript *s = &a->at[axis], *t = &b->at[axis];
        Span p = a->region.box[axis], q = b->region.box[axis];
        if (s->axis != t->axis || s->value != t->value || s->scale != t->scale || s->border != t->border ||
            (s->border != BORDER_NONE && (s->offset != t->offset || p.lo != q.lo || p.hi != q.hi)))
            return false;
    }
    return true;
}

static gboolean equal(const void *p, const void *q)
{
    const Stage *a = ((const Task *)p)->stage, *b = ((const Task *)q)->stage;
    if (!shape_equal(&a->domain, &b->domain) || a->reduced != b->reduced || a->code_count != b->code_count ||
        a->read_count != b->read_count || a->write_count != b->write_count ||
        a->store_count != b->store_count ||
        memcmp(a->stores, b->stores, (size_t)a->store_count * sizeof(Store)) != 0)
        return false;
    for (int i = 0; i < a->code_count; i++) {
        Instr other = b->code[i];
        if (other.op == OP_UNIFORM)
            other.value.number = a->code[i].value.number;
        if (!instr_equal(&a->code[i], &other))
            return false;
    }
    for (int i = 0; i < a->read_count + a->write_count; i++)
        if (!accesses_alike(stage_access(a, i), stage_access(b, i)))
            return false;
    return true;
}

typedef struct {
    Pipeline *pipeline;
    Task *const *tasks;
    int count;
    Number *column; /* a number for each task */
} Merger;

/* The value that is column[t] for task t; NULL if that is the same for all. */
static Term *tabulate(const Merger *merger, Code *code, Scalar type)
{
    int differs = 1;
    while (differs < merger->count && merger->column[differs].u == merger->column[0].u)
        differs++;
    if (differs == merger->count)
        return NULL;
    char *data;
    Region table = pipeline_table(merger->pipeline, type, merger->count, (void **)&data);
    for (int t = 0; t < merger->count; t++)
        number_store(merger->column[t], type, data + (size_t)t * scalar_size(type));
    return term_read(code, &table, NULL, NULL, (Part){type});
}

/* Access number `index` of all the stages at once. */
static const Read *widen(const Merger *merger, Code *code, const Splice *splice, int index)
{
    Read all = {0};
    for (int t = 0; t < merger->count; t++)
        region_widen(code->arena, &all.region, &stage_access(merger->tasks[t]->stage, index)->region, t == 0);
    for (int axis = 0; axis < all.region.buffer->shape.rank; axis++) {
        for (int t = 0; t < merger->count; t++) {
            const Access *own = stage_access(merger->tasks[t]->stage, index);
            merger->column[t] =
                number_int(own->region.box[axis].lo + own->at[axis].offset - all.region.box[axis].lo);
        }
        Term *start = tabulate(merger, code,
                               all.region.buffer->shape.dims[axis] > G_MAXINT32 ? SCALAR_LONG : SCALAR_INT);
        const Subscript *at = &stage_access(splice->stage, index)->at[axis];
        Term *rest = at->value < 0 ? NULL : splice->terms[at->value];
        all.at[axis] = (Subscript){at->axis < 0 ? -1 : at->axis + 1, 0, at->scale,
                                   start ? 0 : merger->column[0].i, at->border};
        all.values[axis] = start && rest ? term_binary(code, OP_ADD, start, rest) : start ? start : rest;
    }
    return read_intern(code, &all);
}

static Term *replace(Code *code, Splice *splice, int value, const Read *read)
{
    const Merger *merger = splice->data;
    const Instr *instr = &splice->stage->code[value];
    if (read)
        return term_load(code, widen(merger, code, splice, instr->read),
                         (Part){instr->type, (size_t)instr->offset});
    for (int t = 0; t < merger->count && instr->op == OP_UNIFORM; t++)
        merger->column[t] = merger->tasks[t]->stage->code[value].value.number;
    return instr->op == OP_UNIFORM ? tabulate(merger, code, instr->type) : NULL;
}

static Task *merge(Pipeline *pipeline, Task *const *tasks, int count, void *data G_GNUC_UNUSED)
{
    const Stage *stage = tasks[0]->stage;
    g_autofree Number *column = g_new0(Number, count);
    Merger merger = {pipeline, tasks, count, column};
    Term *indices[MAX_RANK];
    g_auto(Code) code;
    code_begin_with_first_axis(&code, stage, count, indices);
    Splice splice = {stage, indices, replace, &merger};
    Term **terms = splice_code(&code, &splice);
    for (int i = 0; i < stage->write_count; i++) {
        const Read *write = widen(&merger, &code, &splice, stage->read_count + i);
        for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
            if (store->write == i)
                code_store(&code, write, store->offset, terms[store->value],
                           store->during ? terms[store->during]->args[1] : NULL);
    }
    return task_new_stage(pipeline, code_build(&code, pipeline->arena), tasks[0]);
}

void pass_merge(Pipeline *pipeline)
{
    merge_alike(pipeline, &(Likeness){eligible, hash, equal, merge});
    merge_alike(pipeline, &(Likeness){is_tiny, hash, equal, merge, .fewest = FEWEST_TINY});
}
