/* Like maps become one with a new first axis. What differs between them, positions and values, comes from
 * tables. */
#include "codegen/code.h"
#include "plan/alike.h"
#include "plan/passes.h"
#include "plan/rewrite.h"

#include <string.h>

/* A larger map keeps the device busy for much longer than its launch takes. */
enum { MOST_POINTS = 1 << 20 };

static bool eligible(const Task *task, void *data)
{
    (void)data;
    if (task->kind != TASK_MAP || task->map->domain.rank >= MAX_RANK - 1 ||
        shape_count(&task->map->domain) > MOST_POINTS || map_has(task->map, OP_SHIFT, OP_SHIFT))
        return false;
    for (int i = 0; i < task->map->read_count + task->map->write_count; i++)
        if (map_access(task->map, i)->region.moves)
            return false;
    return true;
}

static guint hash(const void *key)
{
    const Map *map = ((const Task *)key)->map;
    guint sum = (guint)shape_count(&map->domain) + (guint)map->writes[0].region.buffer->id * 7919U;
    for (int i = 0; i < map->code_count; i++)
        sum = sum * 31 + map->code[i].op +
              (map->code[i].op == OP_CONST ? number_hash(map->code[i].value.number) : 0);
    for (int i = 0; i < map->read_count; i++) {
        const Access *read = &map->reads[i];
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
    const Map *a = ((const Task *)p)->map, *b = ((const Task *)q)->map;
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
        if (!accesses_alike(map_access(a, i), map_access(b, i)))
            return false;
    return true;
}

typedef struct {
    Flow *flow;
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
    Region table = flow_table(merger->flow, type, merger->count, (void **)&data);
    for (int t = 0; t < merger->count; t++)
        number_store(merger->column[t], type, data + (size_t)t * scalar_size(type));
    Access read = access_in_order(merger->flow->arena, &table);
    return rewrite_load(rewrite, &read, type, 0);
}

/* Access number `index` of all the maps at once. `placed` is the first map's, in the new domain. */
static Access widen(const Merger *merger, Rewrite *rewrite, int index, const Access *placed,
                    Subscript at[MAX_RANK])
{
    Access access = {.at = at};
    for (int t = 0; t < merger->count; t++)
        region_widen(merger->flow->arena, &access.region, &map_access(merger->tasks[t]->map, index)->region,
                     t == 0);
    for (int axis = 0; axis < access.region.buffer->shape.rank; axis++) {
        for (int t = 0; t < merger->count; t++) {
            const Access *own = map_access(merger->tasks[t]->map, index);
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
        merger->column[t] = merger->tasks[t]->map->code[value].value.number;
    return instr->op == OP_UNIFORM ? tabulate(merger, rewrite, instr->type) : -1;
}

static Task *merge(Flow *flow, Task *const *tasks, int count, void *data)
{
    (void)data;
    const Map *map = tasks[0]->map;
    g_autofree Number *column = g_new0(Number, count);
    Merger merger = {flow, tasks, count, column};
    Subscript places[MAX_RANK];
    Rewrite *rewrite = rewrite_new_with_first_axis(flow->arena, map, count, places);
    Splice splice = {map, places, replace, &merger};
    g_autofree int *values = rewrite_splice(rewrite, &splice);
    g_autofree Access *writes = g_new(Access, map->write_count);
    for (int i = 0; i < map->write_count; i++) {
        Subscript at[MAX_RANK];
        Access placed = rewrite_access(rewrite, &splice, values, &map->writes[i], at);
        writes[i] = widen(&merger, rewrite, map->read_count + i, &placed,
                          ARENA_NEW(flow->arena, Subscript, MAX_RANK));
    }
    for (const Store *store = map->stores; store < map->stores + map->store_count; store++)
        rewrite_store(rewrite, &writes[store->write], store->offset, values[store->value]);
    return task_new_map(flow, rewrite_finish(rewrite), tasks[0]);
}

void pass_merge(Flow *flow)
{
    merge_alike(flow, &(Likeness){eligible, hash, equal, merge});
}
