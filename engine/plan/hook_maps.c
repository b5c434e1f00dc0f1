#include "plan/hook_maps.h"

#include "codegen/point.h"
#include "ir/hooks.h"
#include "ir/queries.h"
#include "ir/splice.h"
#include "ir/usage.h"
#include "schedule/cost.h"

#include <inttypes.h>

/* A hook is written out for each of a work-item's elements, so only short maps are worth it. */
enum { MOST_CODE = 60, MOST_LIGHT_CODE = 16, MOST_ACCESSES = 8 };

/* One map on its way into one kernel. */
typedef struct {
    Pipeline *pipeline;
    Kernel *kernel;
    const Stage *stage;
    const Buffer *taken, *given; /* what the hook's `parts` hold on entry and on return; either may be NULL */
} Hooking;

static bool has_same_indices(const Stage *stage, const Access *access)
{
    bool same = shape_equal(&stage->domain, &access->region.buffer->shape);
    for (int axis = 0; same && axis < stage->domain.rank; axis++) {
        const Subscript *at = &access->at[axis];
        same = stage->domain.dims[axis] == 1 ||
               (at->axis == axis && at->scale == 1 && at->offset == 0 && at->value < 0);
    }
    return same;
}

static bool is_light(const Stage *stage)
{
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        if (instr->op == OP_INDEX || (instr->op == OP_CALL && call_is_long(instr->name)))
            return false;
    return stage->code_count <= MOST_LIGHT_CODE;
}

/* A computed position, which is known to be inside or is clamped. */
static bool subscript_is_computed(const Subscript *at)
{
    return at->value >= 0 && at->axis < 0 && (at->border == BORDER_NONE || at->border == BORDER_CLAMP);
}

/* `joint` is the array that the map shares with the kernel. */
static bool fits_a_hook(const Stage *stage, const Hooks *hooks, const Buffer *joint)
{
    if ((hooks->index && !is_light(stage)) || stage->reduced || stage->code_count > MOST_CODE ||
        stage->read_count + stage->write_count > MOST_ACCESSES || stage_has(stage, OP_CALL + 1, G_MAXINT))
        return false;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Access *access = stage_access(stage, i);
        const Buffer *buffer = access->region.buffer;
        if (!region_is_whole(&access->region) || buffer->type.kind == TYPE_RECORD ||
            buffer->type.scalar == SCALAR_HALF ||
            ((buffer == joint || i >= stage->read_count) && !has_same_indices(stage, access)))
            return false;
        for (int axis = 0; axis < buffer->shape.rank; axis++)
            if (!subscript_is_plain(&access->at[axis]) &&
                !(hooks->index && subscript_is_computed(&access->at[axis])))
                return false;
    }
    return true;
}

/* Appends an argument to the kernel, and returns the hook's name for it. */
static const char *add_extra(const Hooking *hooking, Arg arg, Scalar scalar)
{
    Arena *arena = hooking->pipeline->arena;
    Kernel *kernel = hooking->kernel;
    Parameter parameter = {.name = arg.name,
                           .kind = arg.kind == ARG_VALUE ? PARAMETER_VALUE : PARAMETER_GLOBAL,
                           .spelling = scalar_name(scalar),
                           .type = type_of(scalar),
                           .size = scalar_size(scalar),
                           .readable = true,
                           .writable = arg.out.buffer};
    arg.parameter = ARENA_COPY(arena, Parameter, &parameter, 1);
    Arg *args = ARENA_NEW(arena, Arg, kernel->arg_count + 1);
    for (int i = 0; i <= kernel->arg_count; i++)
        args[i] = i < kernel->arg_count ? kernel->args[i] : arg;
    kernel->args = args;
    kernel->arg_count++;
    return arena_printf(arena, "extras->x%d", kernel->hooks->extra_count++);
}

static const char *index_text(const Hooking *hooking, int axis)
{
    const Shape *domain = &hooking->stage->domain;
    int64_t stride = 1;
    for (int later = axis + 1; later < domain->rank; later++)
        stride *= domain->dims[later];
    const char *type = shape_count(domain) <= INT32_MAX ? "uint" : "ulong";
    const char *whole = arena_printf(hooking->pipeline->arena, "(%s)at / %" PRId64, type, stride);
    return axis == 0 ? arena_printf(hooking->pipeline->arena, "(long)(%s)", whole)
                     : arena_printf(hooking->pipeline->arena, "(long)(%s %% %" PRId64 ")", whole,
                                    domain->dims[axis]);
}

static const char *position_text(const Hooking *hooking, const Subscript *at, int64_t extent)
{
    Arena *arena = hooking->pipeline->arena;
    const char *moving = at->value >= 0 ? arena_printf(arena, "(long)v%d", at->value)
                         : at->axis < 0 ? "0"
                                        : index_text(hooking, at->axis);
    const char *position = arena_printf(arena, "%" PRId64 " + %s", at->offset, moving);
    return at->border == BORDER_CLAMP
               ? arena_printf(arena, "clamp(%s, 0L, %" PRId64 "L)", position, extent - 1)
               : position;
}

static const char *place_text(const Hooking *hooking, const Access *access)
{
    if (has_same_indices(hooking->stage, access))
        return "at";
    const Shape *shape = &access->region.buffer->shape;
    const char *place = "0L";
    for (int axis = 0; axis < shape->rank; axis++)
        place = arena_printf(hooking->pipeline->arena, "(%s) * %" PRId64 " + %s", place, shape->dims[axis],
                             position_text(hooking, &access->at[axis], shape->dims[axis]));
    return place;
}

static const char *add_array(const Hooking *hooking, const Access *access, bool writes)
{
    const Buffer *buffer = access->region.buffer;
    if (buffer == (writes ? hooking->given : hooking->taken))
        return NULL;
    Arg arg = {.name = buffer->name, .where = buffer->where, .kind = ARG_BUFFER};
    *(writes ? &arg.out : &arg.in) = access->region;
    return add_extra(hooking, arg, buffer->type.scalar);
}

/* One scalar of the element that an access picks from `array`, or from the hook's `parts` if that is NULL. */
static const char *scalar_text(const Hooking *hooking, const Access *access, const char *array, int offset,
                               bool loads)
{
    Arena *arena = hooking->pipeline->arena;
    Type type = access->region.buffer->type;
    int size = (int)scalar_size(type.scalar), slots = (int)type_size(type) / size, slot = offset / size;
    if (!array)
        return arena_printf(arena, "((%s *)parts)[%d]", scalar_name(type.scalar), slot);
    /* Read as one vector, an element's scalars are known to be aligned, and so arrive together. */
    if (loads && slots > 1)
        return arena_printf(arena, "((global const %s%d *)%s)[%s].s%x", scalar_name(type.scalar), slots,
                            array, place_text(hooking, access), slot);
    return arena_printf(arena, "%s[(%s) * %d + %d]", array, place_text(hooking, access), slots, slot);
}

/* Adds a load from an array to what a hook fetches, and returns its name there. */
static const char *add_fetch(const Hooking *hooking, HookBody *body, const Instr *load, const char *text)
{
    Arena *arena = hooking->pipeline->arena;
    const char *field =
        arena_printf(arena, "x%d_%td", hooking->kernel->hooks->extra_count, load - hooking->stage->code);
    body->fields = arena_printf(arena, "%s %s %s;", body->fields, scalar_name(load->type), field);
    body->fetches = arena_printf(arena, "%s        fetched.%s = %s;\n", body->fetches, field, text);
    return arena_printf(arena, "fetched.%s", field);
}

static const HookBody *hook_body(const Hooking *hooking)
{
    Arena *arena = hooking->pipeline->arena;
    const Stage *stage = hooking->stage;
    const char *arrays[MOST_ACCESSES], *supplied[MOST_CODE] = {0};
    HookBody body = {"", ""};
    for (int i = 0; i < stage->read_count + stage->write_count; i++)
        arrays[i] = add_array(hooking, stage_access(stage, i), i >= stage->read_count);
    for (int i = 0; i < stage->code_count; i++) {
        const Instr *instr = &stage->code[i];
        if (instr->op == OP_LOAD) {
            supplied[i] =
                scalar_text(hooking, &stage->reads[instr->read], arrays[instr->read], instr->offset, true);
            if (arrays[instr->read] && !access_has_computed_index(&stage->reads[instr->read]))
                supplied[i] = add_fetch(hooking, &body, instr, supplied[i]);
        } else if (instr->op == OP_INDEX) {
            supplied[i] = index_text(hooking, instr->axis);
        } else if (instr->op == OP_UNIFORM) {
            Arg arg = {.name = "value", .kind = ARG_VALUE, .value_count = 1};
            arg.values = ARENA_COPY(arena, ArgValue, &(ArgValue){instr->value}, 1);
            supplied[i] = add_extra(hooking, arg, instr->type == SCALAR_HALF ? SCALAR_FLOAT : instr->type);
        }
    }
    body.work = point_statements(arena, hooking->pipeline->target, stage, supplied);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        body.work = arena_printf(arena, "%s        %s = v%d;\n", body.work,
                                 scalar_text(hooking, &stage->writes[store->write],
                                             arrays[stage->read_count + store->write], store->offset, false),
                                 store->value);
    return ARENA_COPY(arena, HookBody, &body, 1);
}

static Hooks *hooks_of(const Task *task)
{
    return task && task->kind == TASK_KERNEL ? task->kernel->hooks : NULL;
}

/* The region that a kernel with hooks starts from. */
static const Region *source_of(const Kernel *kernel)
{
    const Region *updated = &kernel->args[kernel->hooks->out].in;
    return updated->buffer ? updated : &kernel->args[kernel->hooks->in].in;
}

static void leave_unused(Arg *arg)
{
    arg->kind = ARG_UNUSED;
    arg->in = arg->out = (Region){0};
}

/* Makes a kernel that worked in place read its source like any other. */
static void leave_place(Kernel *kernel)
{
    Arg *out = &kernel->args[kernel->hooks->out];
    if (!out->in.buffer)
        return;
    kernel->args[kernel->hooks->in].kind = ARG_BUFFER;
    kernel->args[kernel->hooks->in].in = out->in;
    out->in = (Region){0};
}

/* Sends a kernel's results to `result`, or nowhere if that is NULL. */
static void redirect(Kernel *kernel, const Region *result)
{
    if (!result || !region_is_whole(result))
        leave_place(kernel);
    if (result)
        kernel->args[kernel->hooks->out].out = *result;
    else
        leave_unused(&kernel->args[kernel->hooks->out]);
}

/* The one task that makes all of a temporary, if `reader` is in its scope. */
static Task *sole_writer(const Usage *usage, const Region *region, const Task *reader)
{
    if (!region->buffer || region->buffer->role != BUFFER_TEMPORARY || !region_is_whole(region))
        return NULL;
    Touches writes = usage_writes(usage, region->buffer);
    bool one = writes.count == 1 && writes.at[0].task->scope == reader->scope &&
               region_is_whole(writes.at[0].region);
    return one ? writes.at[0].task : NULL;
}

/* The same, if nothing else reads it. */
static Task *private_writer(const Usage *usage, const Region *region, const Task *reader)
{
    Task *writer = sole_writer(usage, region, reader);
    Touches reads = writer ? usage_reads(usage, region->buffer) : (Touches){0};
    for (int i = 0; i < reads.count; i++)
        if (reads.at[i].task != reader)
            return NULL;
    return writer;
}

/* Has a scatter compute one of its arguments. Where the map must stay for others, that pays only if it reads
 * no more than the argument would. */
static void compute_argument(Pipeline *pipeline, const Usage *usage, Task *task, Hook hook, int place)
{
    Kernel *kernel = task->kernel;
    const Region *region = &kernel->args[place].in;
    const Buffer *joint = region->buffer;
    Task *map = sole_writer(usage, region, task);
    const Stage *stage = map ? task_open_stage(map) : NULL;
    if (!stage || stage->reduced || stage->code_count > MOST_CODE)
        return;
    for (int i = 0; i < map->stage->write_count; i++)
        if (map->stage->writes[i].region.buffer != joint)
            stage = stage_without(pipeline->arena, stage, map->stage->writes[i].region.buffer);
    /* On a CPU a hook is scalar code, so a map that need not gather is quicker alone. */
    if (!fits_a_hook(stage, kernel->hooks, joint) ||
        (pipeline->target->cpu &&
         (hook == HOOK_INDEX || !stage_gathers(stage) || stage_has(stage, OP_CALL, OP_CALL))) ||
        (!private_writer(usage, region, task) &&
         (stage_gathers(stage) || stage_bytes(stage, NULL) > 2 * stage_bytes(stage, joint))))
        return;
    leave_unused(&kernel->args[place]);
    kernel->hooks->bodies[hook] = hook_body(&(Hooking){pipeline, kernel, stage, .given = joint});
    task_join_nodes(pipeline, task, (Task *[]){map, task}, 2);
    hooks_apply(pipeline->arena, kernel);
}

/* Each of the next three moves the work of an earlier task into `task`, and returns that earlier one; or
 * NULL. */

static Task *take_map_before(Pipeline *pipeline, const Usage *usage, Task *task)
{
    Hooks *hooks = hooks_of(task);
    if (!hooks || hooks->in < 0 || hooks->index || hooks->bodies[HOOK_BEFORE])
        return NULL;
    Kernel *kernel = task->kernel;
    const Buffer *joint = source_of(kernel)->buffer;
    Task *map = private_writer(usage, source_of(kernel), task);
    if (!map || map->kind != TASK_STAGE || map->tiling || map->stage->write_count != 1 ||
        !fits_a_hook(map->stage, hooks, joint))
        return NULL;
    leave_place(kernel);
    leave_unused(&kernel->args[hooks->in]);
    hooks->bodies[HOOK_BEFORE] = hook_body(&(Hooking){pipeline, kernel, map->stage, .given = joint});
    return map;
}

static Task *join_kernel_before(Pipeline *pipeline, const Usage *usage, Task *task)
{
    const Stage *stage = task->kind == TASK_STAGE && !task->tiling ? task->stage : NULL;
    for (int i = 0; stage && i < stage->read_count; i++) {
        const Buffer *joint = stage->reads[i].region.buffer;
        Task *maker = private_writer(usage, &stage->reads[i].region, task);
        Hooks *hooks = hooks_of(maker);
        if (!hooks || hooks->index || hooks->bodies[HOOK_AFTER] ||
            maker->kernel->args[hooks->out].out.buffer != joint || !fits_a_hook(stage, hooks, joint))
            continue;
        /* A result of the kernel's own type leaves as the kernel's did. */
        const Region *result = NULL;
        for (int write = stage->write_count; write-- > 0;)
            if (type_equal(stage->writes[write].region.buffer->type, joint->type))
                result = &stage->writes[write].region;
        hooks->bodies[HOOK_AFTER] =
            hook_body(&(Hooking){pipeline, maker->kernel, stage, joint, result ? result->buffer : NULL});
        redirect(maker->kernel, result);
        task->kind = TASK_KERNEL;
        task->settled = false;
        task->kernel = maker->kernel;
        return maker;
    }
    return NULL;
}

/* Their readers may stand before the place that the kernel would move to. */
static bool has_side_results(const Kernel *kernel)
{
    for (int i = kernel->arg_count - kernel->hooks->extra_count; i < kernel->arg_count; i++)
        if (kernel->args[i].out.buffer)
            return true;
    return false;
}

static Task *chain_to_kernel_before(G_GNUC_UNUSED Pipeline *pipeline, const Usage *usage, Task *task)
{
    const Hooks *second = hooks_of(task);
    Task *maker = second && second->follows && !second->chained && second->extra_count == 0 &&
                          !second->bodies[HOOK_AFTER]
                      ? private_writer(usage, source_of(task->kernel), task)
                      : NULL;
    Hooks *first = hooks_of(maker);
    if (!first || first->chained || has_side_results(maker->kernel) ||
        g_strcmp0(first->feeds, second->follows) != 0 ||
        maker->kernel->args[first->out].out.buffer != source_of(task->kernel)->buffer)
        return NULL;
    first->chained = true;
    first->bodies[HOOK_BETWEEN] = g_steal_pointer(&first->bodies[HOOK_AFTER]);
    redirect(maker->kernel, &task->kernel->args[second->out].out);
    task->kernel = maker->kernel;
    return maker;
}

/* Going forwards, a kernel takes the map after it, then a kernel that undoes it, and then the map after
 * that. */
static Task *join_or_chain(Pipeline *pipeline, const Usage *usage, Task *task)
{
    return (task->kind == TASK_STAGE ? join_kernel_before : chain_to_kernel_before)(pipeline, usage, task);
}

typedef Task *Rule(Pipeline *pipeline, const Usage *usage, Task *task);

/* The maps stay, until pass_prune drops what nothing reads. */
static Task *compute_arguments(Pipeline *pipeline, const Usage *usage, Task *task)
{
    const Hooks *hooks = hooks_of(task);
    if (hooks && hooks->index) {
        compute_argument(pipeline, usage, task, HOOK_BEFORE, hooks->in);
        compute_argument(pipeline, usage, task, HOOK_INDEX, hooks->index);
    }
    return NULL;
}

/* The usage stays true enough: the later task survives, so it is still the writer of all that is left to
 * read. */
static void apply_rule(Pipeline *pipeline, Rule *rule)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    g_autoptr(GHashTable) absorbed = g_hash_table_new(NULL, NULL);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        g_autoptr(GPtrArray) tasks = scope_take(scope);
        FOR_EACH (Task, task, tasks) {
            Task *earlier = rule(pipeline, usage, task);
            if (!earlier)
                continue;
            g_hash_table_add(absorbed, earlier);
            task_join_nodes(pipeline, task, (Task *[]){earlier, task}, 2);
            hooks_apply(pipeline->arena, task->kernel);
        }
        FOR_EACH (Task, task, tasks)
            if (!g_hash_table_contains(absorbed, task))
                g_ptr_array_add(scope->tasks, task);
    }
}

/* Earlier passes may have left one kernel in several tasks. Returns whether any task has hooks. */
static bool copy_kernels(Pipeline *pipeline)
{
    bool any = false;
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (const Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            if (!hooks_of(task))
                continue;
            Kernel *kernel = task->kernel = ARENA_COPY(pipeline->arena, Kernel, task->kernel, 1);
            kernel->args = ARENA_COPY(pipeline->arena, Arg, kernel->args, kernel->arg_count);
            kernel->hooks = ARENA_COPY(pipeline->arena, Hooks, kernel->hooks, 1);
            any = true;
        }
    }
    return any;
}

void pass_hook_maps(Pipeline *pipeline)
{
    if (!copy_kernels(pipeline))
        return;
    apply_rule(pipeline, join_or_chain);
    apply_rule(pipeline, take_map_before);
    apply_rule(pipeline, compute_arguments);
}
