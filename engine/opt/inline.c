/* Fusion needs one domain. A reader that crops, reorders, broadcasts or samples a stage's result can instead
 * compute the elements it wants itself, where that costs no more than writing and reading them. */
#include "ir/queries.h"
#include "ir/roles.h"
#include "opt/passes.h"
#include "opt/weld.h"
#include "schedule/limits.h"

enum {
    /* The operations that writing and reading one element are worth. */
    MEMORY_WORK = 8,

    /* More readers than this would make too much code. */
    MOST_READS = 16,
};

/* How often a reader would compute the producer's code; negative if it cannot. */
static double evaluations(const Task *producer, const Touch *touch, bool *follows)
{
    const Stage *stage = touch->task->stage;
    if (touch->task->kind != TASK_STAGE || touch->task->scope != producer->scope || touch->region->moves ||
        stage->code_count + producer->stage->code_count > MOST_INSTRUCTIONS / 2)
        return -1;
    const Access *read = touch_access(touch);
    Offset offset;
    *follows = shape_equal(&stage->domain, &producer->stage->domain) &&
               read_follows(&stage->domain, read, &producer->stage->writes[0], &offset);
    int x = last_long_axis(&stage->domain, stage->domain.rank);
    bool along_x = x < 0;
    for (const Subscript *at = read->at; at < read->at + read->region.buffer->shape.rank; at++) {
        bool clamps_rows = at->border == BORDER_CLAMP && at->axis != x;
        if ((at->border != BORDER_NONE && !clamps_rows) || at->value >= 0)
            return -1;
        along_x = along_x || at->axis == x;
    }
    /* What is the same along a row is computed once for the row. */
    return (double)shape_count(&stage->domain) /
           (along_x ? 1 : (double)MIN(stage->domain.dims[x], MEMORY_WORK * MEMORY_WORK));
}

static bool worth_inlining(const Usage *usage, const Task *task)
{
    const Stage *stage = task->stage;
    if (task->kind != TASK_STAGE || stage->reduced || stage->write_count != 1)
        return false;
    const Region *written = &stage->writes[0].region;
    Touches reads = usage_reads(usage, written->buffer);
    if (written->buffer->role != BUFFER_TEMPORARY || written->moves ||
        usage_writes(usage, written->buffer).count != 1 || reads.count > MOST_READS)
        return false;
    double total = 0, points = (double)shape_count(&stage->domain), work = stage_work(stage);
    bool all_follow = true;
    for (int i = 0; i < reads.count; i++) {
        bool follows = false;
        double count = evaluations(task, &reads.at[i], &follows);
        if (count < 0)
            return false;
        total += count;
        all_follow = all_follow && follows;
    }
    /* A small result costs a launch, which is worth this many operations. */
    return !all_follow && total * work <= points * (work + MEMORY_WORK) + 2 * total + NARROW_LAUNCH;
}

static Subscript clamped(Rewrite *rewrite, Subscript at, Span box)
{
    Instr last = {OP_UNIFORM, SCALAR_LONG, .name = "last", .value = {number_int(box.hi - box.lo - 1)}};
    int position = rewrite_binary(rewrite, OP_MAX, rewrite_position(rewrite, at, SCALAR_LONG),
                                  rewrite_constant(rewrite, SCALAR_LONG, 0));
    return (Subscript){-1, rewrite_binary(rewrite, OP_MIN, position, rewrite_emit(rewrite, last))};
}

static int compute_instead(Rewrite *rewrite, const Splice *splice, int value, const Instr *instr,
                           const Access *read)
{
    (void)value;
    const Task *producer = read ? g_hash_table_lookup(splice->data, read->region.buffer) : NULL;
    if (!producer)
        return -1;
    const Stage *stage = producer->stage;
    Subscript places[MAX_RANK];
    for (int axis = 0; axis < stage->domain.rank; axis++) {
        places[axis] = read->at[axis];
        if (places[axis].border == BORDER_CLAMP)
            places[axis] = clamped(rewrite, places[axis], read->region.box[axis]);
        places[axis].offset += read->region.box[axis].lo - stage->writes[0].region.box[axis].lo;
    }
    g_autofree int *values = rewrite_splice(rewrite, &(Splice){stage, places});
    const Store *store = stage->stores;
    while (store->offset != instr->offset)
        store++;
    return values[store->value];
}

static void absorb_producers(Pipeline *pipeline, Task *task, GHashTable *inlined)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (int i = 0; i < task->stage->read_count; i++) {
        Task *producer = g_hash_table_lookup(inlined, task->stage->reads[i].region.buffer);
        if (producer)
            g_ptr_array_add(parts, producer);
    }
    if (parts->len == 0)
        return;
    Rewrite *rewrite = rewrite_new(pipeline->arena, &task->stage->domain, task->stage->reduced);
    rewrite_splice_whole(rewrite, &(Splice){task->stage, .replace = compute_instead, .data = inlined});
    task->stage = rewrite_finish(rewrite);
    g_ptr_array_add(parts, task);
    task_join_nodes(pipeline, task, (Task *const *)parts->pdata, (int)parts->len);
}

/* One round in the order of running. A stage's own producers are judged again in the next, as its readers
 * then read them. */
static bool inline_round(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    g_autoptr(GHashTable) inlined = g_hash_table_new(NULL, NULL);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            if (task->kind == TASK_STAGE)
                absorb_producers(pipeline, task, inlined);
            if (worth_inlining(usage, task))
                g_hash_table_insert(inlined, (void *)task->stage->writes[0].region.buffer, task);
            else
                g_ptr_array_add(scope->tasks, task);
        }
    }
    return g_hash_table_size(inlined) > 0;
}

void pass_inline(Pipeline *pipeline)
{
    enum { ROUNDS = 4 };
    for (int round = 0; round < ROUNDS && inline_round(pipeline); round++) {
    }
}
