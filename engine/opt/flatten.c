#include "ir/queries.h"
#include "ir/rewrite.h"
#include "opt/passes.h"
#include "schedule/limits.h"

/* The values of a stage's code at each of its reduced points. */
typedef struct {
    int count;
    int *values[SHORT_AXIS];
} Points;

static int skip_reductions(Rewrite *rewrite, const Splice *splice, int value, const Instr *instr,
                           const Access *read)
{
    (void)splice, (void)value, (void)read;
    return op_reduces(instr->op) ? rewrite_constant(rewrite, instr->type, 0) : -1;
}

static int choose(Rewrite *rewrite, int condition, int a, int b)
{
    return rewrite_emit(rewrite, (Instr){OP_SELECT, rewrite_instr(rewrite, a)->type, 3, {condition, a, b}});
}

/* The first extreme, where a NaN beats every number. */
static int find_place(Rewrite *rewrite, const Points *points, int argument, bool greatest)
{
    int best = points->values[0][argument], place = rewrite_constant(rewrite, SCALAR_LONG, 0);
    for (int point = 1; point < points->count; point++) {
        int value = points->values[point][argument];
        int stays = rewrite_binary(
            rewrite, OP_OR, rewrite_binary(rewrite, OP_LE, greatest ? value : best, greatest ? best : value),
            rewrite_binary(rewrite, OP_NE, best, best));
        place = choose(rewrite, stays, place, rewrite_constant(rewrite, SCALAR_LONG, point));
        best = choose(rewrite, stays, best, value);
    }
    return place;
}

static int combine(Rewrite *rewrite, const Splice *splice, int value, const Instr *instr, const Access *read)
{
    (void)read;
    const Points *points = splice->data;
    int argument = splice->stage->code[value].args[0];
    if (!op_reduces(instr->op))
        return -1;
    if (points->count == 0)
        return rewrite_constant(rewrite, instr->type, 0);
    if (op_finds_place(instr->op))
        return find_place(rewrite, points, argument, instr->op == OP_REDUCE_ARGMAX);
    int total = points->values[0][argument];
    for (int point = 1; point < points->count; point++)
        total = rewrite_binary(rewrite,
                               instr->op == OP_REDUCE_SUM   ? OP_ADD
                               : instr->op == OP_REDUCE_MIN ? OP_MIN
                                                            : OP_MAX,
                               total, points->values[point][argument]);
    return total;
}

static Stage *flatten(Pipeline *pipeline, const Stage *stage, int count)
{
    const Access *write = &stage->writes[0];
    Shape domain = box_shape(&write->region);
    Subscript places[MAX_RANK];
    for (int axis = 0; axis < stage->domain.rank; axis++)
        places[axis] = (Subscript){-1, -1};
    for (int axis = 0; axis < domain.rank; axis++)
        if (write->at[axis].axis >= 0 && domain.dims[axis] > 1)
            places[write->at[axis].axis] = (Subscript){axis, -1, 1};

    Rewrite *rewrite = rewrite_new(pipeline->arena, &domain, 0);
    Points points = {count};
    for (int point = 0; point < count; point++) {
        int64_t rest = point;
        for (int axis = stage->domain.rank; axis-- > 0;) {
            if (stage->reduced >> axis & 1) {
                places[axis].offset = rest % stage->domain.dims[axis];
                rest /= stage->domain.dims[axis];
            }
        }
        points.values[point] = rewrite_splice(rewrite, &(Splice){stage, places, skip_reductions});
    }
    g_autofree int *values = rewrite_splice(rewrite, &(Splice){stage, places, combine, &points});
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        Access in_order = access_in_order(pipeline->arena, &stage->writes[store->write].region);
        rewrite_store(rewrite, &in_order, store->offset, values[store->value]);
    }
    for (int point = 0; point < count; point++)
        g_free(points.values[point]);
    return rewrite_finish(rewrite);
}

static bool reads_nothing_somewhere(const Stage *stage)
{
    for (int i = 0; i < stage->read_count; i++)
        if (region_reaches_nothing(&stage->reads[i].region))
            return true;
    return false;
}

void pass_flatten(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            if (task->kind != TASK_STAGE)
                continue;
            bool reduces = stage_has(task->stage, OP_REDUCE_SUM, OP_REDUCE_ARGMAX);
            int64_t points = !reduces ? 1 : stage_reduced_points(task->stage);
            /* Rewriting also turns a read that reaches nothing into zeros. */
            if (task->stage->reduced ? points <= SHORT_AXIS : reduces || reads_nothing_somewhere(task->stage))
                task->stage = flatten(pipeline, task->stage, (int)points);
        }
    }
}
