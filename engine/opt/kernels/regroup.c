/* Left to choose, a driver takes a work-group size that divides the global size, which for a prime is 1. A
 * kernel that cannot tell is launched twice instead: on whole groups, and on the rest. */
#include "clc/survey.h"
#include "opt/passes.h"

enum { GROUP = 256, SMALLEST_GOOD_GROUP = 32, FEWEST_ITEMS = 1 << 14 };

static bool divides_badly(int64_t size)
{
    for (int64_t group = SMALLEST_GOOD_GROUP; group <= GROUP; group++)
        if (size % group == 0)
            return false;
    return true;
}

void pass_regroup(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            const Kernel *kernel = task->kernel;
            if (task->kind != TASK_KERNEL || task->nodes[0]->kind != NODE_KERNEL || kernel->local[0] != 0 ||
                kernel->global[0].formula || kernel->offset[0].formula)
                continue;
            double items = 1;
            for (int dim = 0; dim < kernel->dims; dim++)
                items *= number_as_double(kernel->global[dim].number);
            int64_t width = kernel->global[0].number.i;
            if (items >= FEWEST_ITEMS && width > GROUP && divides_badly(width) &&
                survey_kernel(kernel->entry).knows_only_id) {
                task->leftover = width % GROUP;
                pipeline_note(pipeline, task,
                              "is launched in two parts, since its size does not divide into work-groups");
            }
        }
    }
}
