/* Like stages become one with a new first axis. What differs between them, positions and values, comes from
 * tables. */
#include "ir/queries.h"
#include "ir/rewrite.h"
#include "opt/alike.h"
#include "opt/passes.h"

#include <string.h>

/* A larger stage keeps the device busy for much longer than its launch takes. */
enum { MOST_POINTS = 1 << 20 };

static bool eligible(const Task *task, void *data)
{
    (void)data;
    if (task->kind != TASK_STAGE || task->stage->domain.rank >= MAX_RANK - 1 ||
        shape_count(&task->stage->domain) > MOST_POINTS || stage_has(task->stage, OP_SHIFT, OP_SHIFT))
        return false;
    for (int i = 0; i < task->stage->read_count + task->stage->write_count; i++)
        if (stage_access(task->stage, i)->region.moves)
            return false;
    return true;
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

/* The value that is column[t] for task t; -1 if that is the same for all. */
static int tabulate(const Merger *merger, Rewrite *rewrite, Scalar type)
{
    int differs = 1;
    while (differs < merger->count && merger->column[differs].u == merger->column[0].u)
        differs++;
    if (differs == merger->count)
        return -1;
    char *data;
    Region table = pipeline_table(merger->pipeline, type, merger->count, (void **)&data);
    for (int t = 0; t < merger->count; t++)
        number_store(merger->column[t], type, data + (size_t)t * scalar_size(type));
    Access read = access_in_order(merger->pipeline->arena, &table);
    return rewrite_load(rewrite, &read, type, 0);
}

/* Access number `index` of all the stages at once. `placed` is the first stage's, in the new domain. */
static Access widen(const Merger *merger, Rewrite *rewrite, int index, const Access *placed,
                    Subscript at[MAX_RANK])
{
    Access access = {.at = at};
    for (int t = 0; t < merger->count; t++)
        region_widen(merger->pipeline->arena, &access.region,
                     &stage_access(merger->tasks[t]->stage, index)->region, t == 0);
    for (int axis = 0; axis < access.region.buffer->shape.rank; axis++) {
        for (int t = 0; t < merger->count; t++) {
            const Access *own = stage_access(merger->tasks[t]->stage, index);
            merger->column[t] =
                number_int(own->region.box[axis].lo + own->at[axis].offset - access.region.box[axis].lo);
        }
        Scalar type = access.region.buffer->shape.dims[axis] > G_MAXINT32 ? SCALAR_LONG : SCALAR_INT;
        int position = tabulate(merger, rewrite, type);
        at[axis] = placed->at[axis];
        at[axis].offset = position < 0 ? merger->column[0].i : 0;
        if (position >= 0 && at[axis].value >= 0)
            position = rewrite_binary(rewrite, OP_ADD, position, rewrite_cast(rewrite, type, at[axis].value));
        at[axis].value = position < 0 ? at[axis].value : position;
    }
    return access;
}

static int replace(Rewrite *rewrite, const Splice *splice, int value, const Instr *instr, const Access *read)
{
    const Merger *merger = splice->data;
    if (read) {
        Subscript at[MAX_RANK];
        Access all = widen(merger, rewrite, instr->read, read, at);
        return rewrite_load(rewrite, &all, instr->type, instr->offset);
    }
    for (int t = 0; t < merger->count && instr->op == OP_UNIFORM; t++)
        merger->column[t] = merger->tasks[t]->stage->code[value].value.number;
    return instr->op == OP_UNIFORM ? tabulate(merger, rewrite, instr->type) : -1;
}

static Task *merge(Pipeline *pipeline, Task *const *tasks, int count, void *data)
{
    (void)data;
    const Stage *stage = tasks[0]->stage;
    g_autofree Number *column = g_new0(Number, count);
    Merger merger = {pipeline, tasks, count, column};
    Subscript places[MAX_RANK];
    Rewrite *rewrite = rewrite_new_with_first_axis(pipeline->arena, stage, count, places);
    Splice splice = {stage, places, replace, &merger};
    g_autofree int *values = rewrite_splice(rewrite, &splice);
    g_autofree Access *writes = g_new(Access, stage->write_count);
    for (int i = 0; i < stage->write_count; i++) {
        Subscript at[MAX_RANK];
        Access placed = rewrite_access(rewrite, &splice, values, &stage->writes[i], at);
        writes[i] = widen(&merger, rewrite, stage->read_count + i, &placed,
                          ARENA_NEW(pipeline->arena, Subscript, MAX_RANK));
    }
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        rewrite_store(rewrite, &writes[store->write], store->offset, values[store->value]);
    return task_new_stage(pipeline, rewrite_finish(rewrite), tasks[0]);
}

void pass_merge(Pipeline *pipeline)
{
    merge_alike(pipeline, &(Likeness){eligible, hash, equal, merge});
}
