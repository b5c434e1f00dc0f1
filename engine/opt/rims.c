/* Where a loop's body leaves only the rim of a carry unwritten, copies of the rim complete it. The pieces
 * then become one stage, and the loop one whose steps can share a launch. */
#include "ir/bounds.h"
#include "ir/copies.h"
#include "ir/splice.h"
#include "ir/writers.h"
#include "opt/passes.h"
#include "opt/pieces.h"

typedef struct {
    Span at[MAX_RANK];
} Box;

/* Replaces each box with the parts of it that lie outside `hole`. */
static void subtract(GArray *boxes, int rank, const Span *hole)
{
    for (guint i = boxes->len; i-- > 0;) {
        Box rest = g_array_index(boxes, Box, i);
        Span common[MAX_RANK];
        if (!box_intersect(rank, rest.at, hole, common))
            continue;
        g_array_remove_index(boxes, i);
        for (int axis = 0; axis < rank; axis++) {
            Span sides[] = {{rest.at[axis].lo, common[axis].lo}, {common[axis].hi, rest.at[axis].hi}};
            for (int side = 0; side < 2; side++) {
                rest.at[axis] = sides[side];
                if (sides[side].lo < sides[side].hi)
                    g_array_append_val(boxes, rest);
            }
            rest.at[axis] = common[axis];
        }
    }
}

/* Adds the copies to `body`. */
static void try_completing(Pipeline *pipeline, const Usage *usage, Scope *body, Carried *carry)
{
    const Buffer *next = carry->next.buffer;
    Touches writes = usage_writes(usage, next);
    if (!carry->keeps || !buffer_has_rim(usage, next) || writes.at->task->scope != body)
        return;
    g_autoptr(GArray) boxes = g_array_new(FALSE, TRUE, sizeof(Box));
    g_array_set_size(boxes, 1);
    for (int axis = 0; axis < next->shape.rank; axis++)
        g_array_index(boxes, Box, 0).at[axis].hi = next->shape.dims[axis];
    for (const Touch *write = writes.at; write < writes.at + writes.count; write++) {
        if (write->region->moves || !touch_fills(write))
            return;
        subtract(boxes, next->shape.rank, write->region->box);
    }
    if (writes.count + boxes->len > MOST_PIECES)
        return;
    for (guint i = 0; i < boxes->len; i++) {
        Region to = region_boxed(pipeline->arena, next, g_array_index(boxes, Box, i).at), from = to;
        from.buffer = carry->current.buffer;
        Stage *copy = stage_squeeze(pipeline->arena, stage_copying(pipeline->arena, &from, &to));
        g_ptr_array_add(body->tasks, task_new_stage(pipeline, copy, body->loop));
    }
    carry->keeps = false;
}

void pass_rims(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        if (!scope->loop || scope->loop->loop->control.formula)
            continue;
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        for (int i = 0; i < scope->loop->loop->carry_count; i++)
            try_completing(pipeline, usage, scope, &scope->loop->loop->carries[i]);
        g_ptr_array_extend(scope->tasks, tasks, NULL, NULL);
    }
}
