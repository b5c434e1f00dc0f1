#include "runtime/fit.h"

#include "runtime/module.h"

typedef struct {
    Device *device;
    GHashTable *asked; /* "program entry size", for each kernel and group size that was looked at */
    size_t limit;      /* the lowest that some launch exceeds, or SIZE_MAX */
} Survey;

/* A size that the user wrote down is not ours to change. */
static bool has_given_size(const Command *command)
{
    const Node *node = command->nodes[0];
    const Signature *signature = node->kind == NODE_KERNEL ? node->kernel->entry->signature : NULL;
    return command->launch->program->origin.file && signature &&
           (node->kernel->local[0] != 0 || signature->required_group[0] != 0);
}

static bool survey_launch(Survey *survey, const Command *command, GError **error)
{
    const Launch *launch = command->launch;
    size_t items = 1, limit = 0;
    for (int axis = 0; axis < launch->dims; axis++)
        items *= (size_t)launch->local[axis];
    if (items <= 1 || has_given_size(command) ||
        !g_hash_table_add(survey->asked,
                          g_strdup_printf("%p %s %zu", (const void *)launch->program, launch->entry, items)))
        return true;
    const Module *module = module_get(survey->device, launch->program, error);
    cl_kernel kernel = module ? opencl_new_kernel(module->built, launch->entry, error) : NULL;
    bool ok = kernel && CL_CALL(error, clGetKernelWorkGroupInfo, kernel, survey->device->info->id,
                                CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
    g_clear_pointer(&kernel, clReleaseKernel);
    if (ok && limit < items)
        survey->limit = MIN(survey->limit, MAX(limit, 1));
    return ok;
}

static bool survey_command(Survey *survey, const Command *command, GError **error);

static bool survey_block(Survey *survey, const Block *block, GError **error)
{
    for (guint i = 0; block->commands && i < block->commands->len; i++)
        if (!survey_command(survey, block->commands->pdata[i], error))
            return false;
    return true;
}

static bool survey_command(Survey *survey, const Command *command, GError **error)
{
    if (command->kind == COMMAND_REPEAT)
        return survey_block(survey, &command->repeat->body, error);
    return command->kind != COMMAND_LAUNCH || survey_launch(survey, command, error);
}

Plan *plan_fitted(Device *device, const Graph *graph, const PlanOptions *options, GError **error)
{
    Target target = device->info->target;
    if (target.cpu || device->info->quirks.understates_group_size)
        return plan_new(graph, &target, options, error);
    for (;;) {
        g_autoptr(Plan) plan = plan_new(graph, &target, options, error);
        g_autoptr(GHashTable) asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        Survey survey = {device, asked, SIZE_MAX};
        if (!plan || !survey_block(&survey, &plan->once, error) || !survey_block(&survey, &plan->main, error))
            return NULL;
        /* If a lower limit did not help, the launch itself will say what is wrong. */
        if (survey.limit >= target.group_size)
            return g_steal_pointer(&plan);
        target.group_size = (size_t)1 << g_bit_nth_msf(survey.limit, -1);
    }
}
