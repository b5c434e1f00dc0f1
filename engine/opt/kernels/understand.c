#include "opt/kernels/understand.h"

#include "clc/footprint.h"
#include "clc/gain.h"
#include "clc/pieces.h"
#include "clc/translate.h"
#include "opt/combine.h"
#include "opt/kernels/images.h"
#include "opt/kernels/match.h"
#include "opt/passes.h"

#include <inttypes.h>
#include <string.h>

/* Making stages takes longer than so small a launch, which counts once a kernel has this many. */
enum { MANY_LAUNCHES = 2000, FEW_ITEMS = 1 << 14 };

/* What is known of one kernel's launches. */
typedef struct {
    int count;
    /* The latest that was followed and stays as it is: before and after its clearing was settled. */
    Kernel before;
    const Task *after;
} Launches;

typedef struct {
    Pipeline *pipeline;
    Views views;
    GHashTable *refused; /* the lines of the graph that have been */
    GError **error;
    GHashTable *launches; /* by Entry */
    bool insists;         /* on stages, even if they gain nothing */
} Understanding;

static const char *place_of(Arena *arena, const Entry *entry, const Ast *where)
{
    return where ? arena_printf(arena, " (%s)", tree_place(arena, entry->tree, entry->program, where)) : "";
}

static void refuse(Understanding *understanding, Arena *arena, const Kernel *kernel,
                   const CertainFault *fault)
{
    const Arg *arg = &kernel->args[fault->use->argument];
    const char *place = place_of(arena, kernel->entry, fault->use->where);
    if (!g_hash_table_add(understanding->refused, GINT_TO_POINTER(arg->where.line)))
        return;
    if (!fault->outside) {
        fail_at(understanding->error, ERROR_GRAPH, arg->where,
                "the kernel '%s' writes to '%s', which is an `in`%s\nto change an array in place, give it "
                "both in=\"A\" and out=\"B\"",
                kernel->entry->name, arg->name, place);
        return;
    }
    g_autofree char *region = region_text(arg_region(arg));
    Wide size = (Wide)MAX(arg->parameter->size, 1);
    fail_at(understanding->error, ERROR_GRAPH, arg->where,
            "the kernel '%s' %s %s[%" PRId64 "], which is outside its region%s\n'%s' is %s, of %" PRId64
            " elements\n"
            "correct `global` or the region, or test the index in the kernel",
            kernel->entry->name, fault->use->writes ? "writes" : "reads", arg->name,
            (int64_t)wide_floor_div(fault->offset, size), place, arg->name, region,
            (int64_t)(region_bytes(arg_region(arg)) / size));
}

static Execution *execute(Arena *arena, const Target *target, const Kernel *kernel)
{
    ImageForm *images = ARENA_NEW(arena, ImageForm, kernel->arg_count);
    for (int i = 0; i < kernel->arg_count; i++)
        if (kernel->args[i].parameter->kind == PARAMETER_IMAGE && kernel->args[i].kind == ARG_BUFFER)
            image_describe(target, kernel, &kernel->args[i], &images[i], NULL);
    return execute_launch(arena, kernel, images);
}

static bool regions_alike(const Region *a, const Region *b)
{
    if (!a->buffer || !b->buffer || a->moves || b->moves)
        return !a->buffer && !b->buffer;
    Shape one = box_shape(a), other = box_shape(b);
    return type_equal(a->buffer->type, b->buffer->type) && shape_equal(&one, &other);
}

static bool args_alike(const Arg *a, const Arg *b)
{
    if (a->kind != b->kind || a->kind == ARG_SAMPLER || a->parameter->kind == PARAMETER_IMAGE || a->whole ||
        b->whole || a->clear != b->clear || a->assumed != b->assumed || g_strcmp0(a->alias, b->alias) != 0 ||
        a->value_count != b->value_count || !regions_alike(&a->in, &b->in) ||
        !regions_alike(&a->out, &b->out))
        return false;
    for (int i = 0; i < a->value_count; i++)
        if (a->values[i].element.buffer || b->values[i].element.buffer ||
            !quantities_alike(a->values[i].quantity, b->values[i].quantity))
            return false;
    return true;
}

/* Whether two launches of one kernel differ only in where their arrays lie. */
static bool launches_alike(const Kernel *a, const Kernel *b)
{
    bool alike = kernel_sizes_alike(a, b) && a->assumed_sizes == b->assumed_sizes &&
                 a->assumed_program == b->assumed_program;

    for (int i = 0; i < a->arg_count && alike; i++)
        alike = args_alike(&a->args[i], &b->args[i]);
    return alike;
}

static bool is_one_of_many_small(const Launches *launches, const Kernel *kernel)
{
    double items = 1;
    for (int dim = 0; dim < kernel->dims; dim++)
        items *= number_as_double(kernel->global[dim].number);
    return launches->count > MANY_LAUNCHES && items < FEW_ITEMS;
}

static Objection try_stages(Understanding *understanding, const Task *task, Execution *execution,
                            Scope *scope)
{
    guint tasks = scope->tasks->len, views = understanding->views.known->len;
    Objection objection = translate_launch(&understanding->views, task, execution, scope);
    for (guint i = tasks; i < scope->tasks->len && !objection.reason; i++) {
        const Stage *stage = task_open_stage(scope->tasks->pdata[i]);
        if (stage && !parameters_fit(understanding->pipeline->target, stage_parameter_bytes(stage)))
            objection.reason = "generated code for it would take too many arguments";
    }
    if (!objection.reason && !understanding->insists)
        objection.reason = why_stages_lose(execution, understanding->pipeline->target);
    if (objection.reason) {
        g_ptr_array_set_size(scope->tasks, (int)tasks);
        g_array_set_size(understanding->views.known, views);
    }
    return objection;
}

static bool launches_nothing(const Kernel *kernel)
{
    for (int dim = 0; dim < kernel->dims; dim++)
        if (!kernel->global[dim].formula && kernel->global[dim].number.i == 0)
            return true;
    return false;
}

static void remember(Pipeline *pipeline, Launches *launches, const Task *task)
{
    Arg *args =
        launches->after ? launches->before.args : ARENA_NEW(pipeline->arena, Arg, task->kernel->arg_count);
    launches->before = *task->kernel;
    launches->before.args = memcpy(args, task->kernel->args, (size_t)task->kernel->arg_count * sizeof *args);
    launches->after = task;
}

/* Returns whether it added stages to the scope, in place of the task. */
static bool understand(Understanding *understanding, Task *task, Scope *scope)
{
    Pipeline *pipeline = understanding->pipeline;
    const PlanOptions *options = &pipeline->options;
    const Kernel *kernel = task->kernel;
    const Entry *entry = kernel->entry;
    if (entry->unread && !options->reference)
        pipeline_note(pipeline, task, "is launched as it is: %s", entry->unread);
    if (!entry->tree || launches_nothing(kernel))
        return false;

    Launches *launches = g_hash_table_lookup(understanding->launches, entry);
    const Task *like = launches->after;
    if (like && like->nodes[0]->where.file == task->nodes[0]->where.file &&
        like->nodes[0]->where.line == task->nodes[0]->where.line &&
        launches_alike(&launches->before, kernel)) {
        for (int i = 0; i < kernel->arg_count; i++) {
            kernel->args[i].clear = like->kernel->args[i].clear;
            kernel->args[i].steady = like->kernel->args[i].steady;
        }
        return false;
    }

    g_autoptr(Arena) arena = arena_new();
    Execution *execution = execute(arena, pipeline->target, kernel);
    CertainFault fault;
    if (options->refuses != FAULTS_NONE &&
        (footprint_find_fault(execution, true, &fault) ||
         (options->refuses == FAULTS_ALL && footprint_find_fault(execution, false, &fault))))
        refuse(understanding, arena, kernel, &fault);
    if (options->reference) {
        remember(pipeline, launches, task);
        return false;
    }
    const char *reviewed =
        options->as_written ? g_hash_table_lookup(options->as_written, task->nodes[0]) : NULL;
    Objection objection =
        reviewed ? (Objection){reviewed}
        : is_one_of_many_small(launches, kernel) && !understanding->insists
            ? (Objection){"it has so many small launches that stages would take longer to make"}
            : try_stages(understanding, task, execution, scope);
    if (!objection.reason) {
        pipeline_note(pipeline, task, "is understood, and runs as generated code");
        return true;
    }
    pipeline_note(pipeline, task, "is launched as it is: %s%s", objection.reason,
                  place_of(arena, entry, objection.where));
    remember(pipeline, launches, task);
    for (int i = 0; i < kernel->arg_count; i++) {
        Arg *arg = &kernel->args[i];
        if (arg->clear && arg->out.buffer && region_count(&arg->out) > 0 && launch_fills(execution, i))
            arg->clear = false;
        arg->steady = arg->clear && !footprint_loads(execution, i) && footprint_is_steady(execution, i);
    }
    return false;
}

static void understand_scope(Understanding *understanding, Scope *scope)
{
    g_autoptr(GPtrArray) tasks = scope_take(scope), later = g_ptr_array_new();
    FOR_EACH (Task, task, tasks) {
        if (task->kind == TASK_LOOP) {
            guint first = understanding->views.known->len;
            understand_scope(understanding, &task->loop->body);
            views_leave_loop(&understanding->views, first, task, scope, &(Scope){later});
        }
        if (task->kind != TASK_KERNEL || task->nodes[0]->kind != NODE_KERNEL ||
            !understand(understanding, task, scope))
            g_ptr_array_add(scope->tasks, task);
        g_ptr_array_extend(scope->tasks, later, NULL, NULL);
        g_ptr_array_set_size(later, 0);
    }
}

bool understand_kernels(Pipeline *pipeline, bool insists, GError **error)
{
    g_autoptr(GHashTable) refused = g_hash_table_new(NULL, NULL), launches = g_hash_table_new(NULL, NULL);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            if (task->kind != TASK_KERNEL)
                continue;
            Launches *own = g_hash_table_lookup(launches, task->kernel->entry);
            if (!own)
                g_hash_table_insert(launches, (void *)task->kernel->entry,
                                    own = ARENA_NEW(pipeline->arena, Launches, 1));
            own->count++;
        }
    }
    Understanding understanding = {
        pipeline, {pipeline, arena_array(pipeline->arena, sizeof(View))}, refused, error, launches, insists};
    understand_scope(&understanding, &pipeline->main);
    return g_hash_table_size(refused) == 0;
}

bool pass_understand(Pipeline *pipeline, GError **error)
{
    return understand_kernels(pipeline, false, error);
}
