/* A generated kernel that calls a user's kernel can do what a plain launch cannot: pass a pointer into the
 * middle of a buffer, pass a value that is still on the device, and be many launches at once, along a further
 * dimension. */
#include "clc/caller.h"
#include "clc/survey.h"
#include "opt/alike.h"
#include "opt/kernels/match.h"
#include "opt/passes.h"
#include "schedule/limits.h"

#include <string.h>

#define WRAPPER_NAME "cldag_call"

enum {
    /* Copying a smaller region to an aligned place costs less than compiling a wrapper. */
    LARGE_REGION = 1 << 22,
    LARGEST_GROUP = 256,
};

typedef struct {
    Pipeline *pipeline;
    GHashTable *entries; /* wrappers, by the wrapped entry and their text */
} Wrapping;

static bool can_wrap(const Task *task)
{
    if (task->kind != TASK_KERNEL || task->nodes[0]->kind != NODE_KERNEL)
        return false;
    for (int i = 0; i < task->kernel->arg_count; i++)
        if (task->kernel->args[i].alias)
            return false;
    return kernel_can_be_called(task->kernel);
}

static bool can_offset(const Arg *arg)
{
    const Region *region = arg_region(arg);
    return arg->kind == ARG_BUFFER && arg->parameter->kind == PARAMETER_GLOBAL && !arg->as.kind &&
           !region->moves && !(arg->in.buffer && arg->out.buffer) && region_count(region) > 0 &&
           (arg->whole || (region_is_dense(region) && arg->starts_anywhere));
}

static bool reads_element(const Arg *arg, int part)
{
    const Region *element = &arg->values[part].element;
    return element->buffer && !element->moves && element->buffer->type.scalar != SCALAR_HALF &&
           arg->parameter->type.kind == TYPE_NUMBER;
}

/* One launch being made of `count` kernels. Row t of its table holds what differs for kernel t, a long for
 * each. */
typedef struct {
    Pipeline *pipeline;
    Task *const *tasks;
    int count;
    GArray *args, *columns; /* Arg; guint64, `count` at a time */
    Caller *caller;
} Wrapper;

static const Arg *arg_of(const Wrapper *wrapper, int task, int index)
{
    return &wrapper->tasks[task]->kernel->args[index];
}

/* Adds a column to the table, and returns its cells and, in *cell, the text that reads this kernel's. */
static guint64 *add_column(Wrapper *wrapper, Scalar type, const char **cell)
{
    guint first = wrapper->columns->len;
    g_array_set_size(wrapper->columns, first + (guint)wrapper->count);
    *cell = arena_printf(wrapper->pipeline->arena,
                         "*(global const %s *)(cldag_table + %u * cldag_all + cldag_one)", scalar_name(type),
                         first / (guint)wrapper->count);
    return &g_array_index(wrapper->columns, guint64, first);
}

static const char *pass_through(Wrapper *wrapper, Arg arg)
{
    g_array_append_val(wrapper->args, arg);
    return caller_take(wrapper->caller, arg.parameter);
}

/* Passes the whole buffer, and returns a pointer to the bytes of each kernel's own region. */
static const char *pass_offset(Wrapper *wrapper, const Region *const *regions, const Arg *like)
{
    static const Parameter pointer = {"bytes", PARAMETER_GLOBAL, "uchar"};
    Arg arg = {like->name,    like->where,          ARG_BUFFER,
               .whole = true, .clear = like->clear, .parameter = &pointer};
    const char *cell;
    guint64 *offsets = add_column(wrapper, SCALAR_ULONG, &cell);
    for (int t = 0; t < wrapper->count; t++) {
        region_widen(wrapper->pipeline->arena, like->out.buffer ? &arg.out : &arg.in, regions[t], t == 0);
        offsets[t] =
            like->whole ? 0 : (guint64)region_start(regions[t]) * type_size(regions[t]->buffer->type);
    }
    return arena_printf(wrapper->pipeline->arena, "(%s + %s)", pass_through(wrapper, arg), cell);
}

static const char *pass_array(Wrapper *wrapper, int index)
{
    const Arg *arg = arg_of(wrapper, 0, index);
    g_autofree const Region **regions = g_new(const Region *, wrapper->count);
    bool differs = false;
    for (int t = 0; t < wrapper->count; t++) {
        regions[t] = arg_region(arg_of(wrapper, t, index));
        differs = differs || !region_same(regions[t], regions[0]);
    }
    if (!differs && (arg->out.buffer || !can_offset(arg) || region_is_whole(&arg->in)))
        return pass_through(wrapper, *arg);
    return arena_printf(wrapper->pipeline->arena, "(global %s *)%s", arg->parameter->spelling,
                        pass_offset(wrapper, regions, arg));
}

static const char *pass_part(Wrapper *wrapper, int index, int part)
{
    const Arg *arg = arg_of(wrapper, 0, index);
    Scalar type = arg->parameter->type.scalar;
    const char *cell;
    if (reads_element(arg, part)) {
        g_autofree const Region **regions = g_new(const Region *, wrapper->count);
        for (int t = 0; t < wrapper->count; t++)
            regions[t] = &arg_of(wrapper, t, index)->values[part].element;
        Scalar held = regions[0]->buffer->type.scalar;
        return arena_printf(wrapper->pipeline->arena, "convert_%s%s(*(global const %s *)%s)",
                            scalar_name(type),
                            scalar_is_float(type)   ? ""
                            : scalar_is_float(held) ? "_sat_rte"
                                                    : "_sat",
                            scalar_name(held), pass_offset(wrapper, regions, arg));
    }
    bool differs = false;
    for (int t = 1; t < wrapper->count; t++)
        differs = differs || arg_of(wrapper, t, index)->values[part].quantity.number.u !=
                                 arg->values[part].quantity.number.u;
    if (!differs)
        return NULL;
    guint64 *cells = add_column(wrapper, type, &cell);
    for (int t = 0; t < wrapper->count; t++)
        number_store(arg_of(wrapper, t, index)->values[part].quantity.number, type, &cells[t]);
    return cell;
}

static const char *pass_value(Wrapper *wrapper, int index)
{
    Arg arg = *arg_of(wrapper, 0, index);
    arg.values = ARENA_COPY(wrapper->pipeline->arena, ArgValue, arg.values, arg.value_count);
    const char *name = pass_through(wrapper, arg);
    for (int part = 0; part < arg.value_count; part++) {
        const char *value = pass_part(wrapper, index, part);
        if (!value)
            continue;
        arg.values[part] = (ArgValue){{number_int(0)}};
        g_string_append_printf(wrapper->caller->before, "    %s", name);
        if (arg.value_count > 1)
            g_string_append_printf(wrapper->caller->before, ".s%x", part);
        g_string_append_printf(wrapper->caller->before, " = %s;\n", value);
    }
    return name;
}

static void pass_table(Wrapper *wrapper)
{
    static const Parameter table = {"table", PARAMETER_GLOBAL, "ulong"};
    void *data;
    Arg arg = {"table", .kind = ARG_BUFFER,
               .in = pipeline_table(wrapper->pipeline, SCALAR_ULONG, wrapper->columns->len, &data),
               .parameter = &table};
    if (wrapper->columns->len > 0)
        memcpy(data, wrapper->columns->data, wrapper->columns->len * sizeof(guint64));
    g_autofree char *place =
        wrapper->count == 1
            ? g_strdup("cldag_one = 0, cldag_all = 1")
            : g_strdup_printf("cldag_one = get_global_id(%1$d), cldag_all = get_global_size(%1$d)",
                              wrapper->tasks[0]->kernel->dims);
    g_autofree char *opening =
        g_strdup_printf("    global const ulong *cldag_table = %s;\n    const size_t %s;\n",
                        pass_through(wrapper, arg), place);
    g_string_prepend(wrapper->caller->before, opening);
}

static const Entry *wrapper_entry(Wrapping *wrapping, const Caller *caller, const Entry *inner)
{
    char *key = g_strdup_printf("%p%s", (void *)inner, caller_text(caller, WRAPPER_NAME, inner->name));
    Entry *entry = g_hash_table_lookup(wrapping->entries, key);
    entry = entry ? entry : caller_entry(wrapping->pipeline->arena, caller, WRAPPER_NAME, inner);
    g_hash_table_insert(wrapping->entries, key, entry);
    return entry;
}

/* Groups must not span two kernels, so the choice of their size cannot be left to the driver. */
static void add_dimension(Kernel *kernel, int count)
{
    bool given = kernel->local[0] != 0;
    for (int dim = 0; dim < kernel->dims && !given; dim++) {
        kernel->local[dim] = dim > 0 ? 1 : (int64_t)MIN(LARGEST_GROUP, kernel->entry->signature->group_size);
        while (kernel->global[dim].number.i % kernel->local[dim] != 0)
            kernel->local[dim]--;
    }
    kernel->global[kernel->dims] = (Quantity){number_int(count)};
    kernel->offset[kernel->dims] = (Quantity){number_int(0)};
    kernel->local[kernel->dims++] = 1;
}

static Task *wrap(Wrapping *wrapping, Task *const *tasks, int count)
{
    Pipeline *pipeline = wrapping->pipeline;
    g_autoptr(GArray) args = g_array_new(FALSE, FALSE, sizeof(Arg)),
                      columns = g_array_new(FALSE, TRUE, sizeof(guint64));
    g_autoptr(Arena) texts = arena_new();
    Wrapper wrapper = {pipeline, tasks, count, args, columns, caller_new(texts)};
    Kernel *kernel = ARENA_COPY(pipeline->arena, Kernel, tasks[0]->kernel, 1);
    for (int i = 0; i < kernel->arg_count; i++) {
        const Arg *arg = &kernel->args[i];
        caller_pass(wrapper.caller, arg->kind == ARG_BUFFER  ? pass_array(&wrapper, i)
                                    : arg->kind == ARG_VALUE ? pass_value(&wrapper, i)
                                                             : pass_through(&wrapper, *arg));
    }
    pass_table(&wrapper);
    kernel->entry = wrapper_entry(wrapping, wrapper.caller, kernel->entry);
    kernel->args = ARENA_COPY(pipeline->arena, Arg, args->data, args->len);
    kernel->arg_count = (int)args->len;
    if (count > 1)
        add_dimension(kernel, count);
    Task *task = task_new(pipeline, TASK_KERNEL, tasks[0]);
    task->kernel = kernel;
    return task;
}

static bool eligible(const Task *task, void *data)
{
    (void)data;
    const Kernel *kernel = task->kernel;
    if (!can_wrap(task) || kernel->dims == 3)
        return false;
    for (int dim = 0; dim < kernel->dims; dim++)
        if (kernel->global[dim].formula || kernel->global[dim].number.i == 0)
            return false;
    return survey_kernel(kernel->entry).dimensions <= kernel->dims;
}

static guint hash(const void *key)
{
    const Kernel *kernel = ((const Task *)key)->kernel;
    guint sum = g_direct_hash(kernel->entry);
    for (int dim = 0; dim < kernel->dims; dim++)
        sum = sum * 31 + number_hash(kernel->global[dim].number) + (guint)kernel->offset[dim].number.i;
    for (const Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++)
        if (arg->kind == ARG_BUFFER)
            sum = sum * 31 + (guint)arg_region(arg)->buffer->id +
                  (can_offset(arg) ? 0 : (guint)region_start(arg_region(arg)));
    return sum;
}

static bool args_alike(const Arg *a, const Arg *b)
{
    if (a->kind != b->kind || a->in.buffer != b->in.buffer || a->out.buffer != b->out.buffer ||
        a->whole != b->whole || a->clear != b->clear || a->value_count != b->value_count ||
        a->local_count != b->local_count || !type_equal(a->as, b->as) || a->kind == ARG_SAMPLER)
        return false;
    if (a->kind == ARG_BUFFER)
        return (can_offset(a) && can_offset(b)) || (!a->out.buffer && region_same(&a->in, &b->in));
    for (int part = 0; part < a->value_count; part++) {
        const ArgValue *v = &a->values[part], *w = &b->values[part];
        bool tabled = a->parameter->type.kind == TYPE_NUMBER && a->parameter->type.scalar != SCALAR_HALF &&
                      !v->quantity.formula && !w->quantity.formula;
        if (v->element.buffer != w->element.buffer ||
            (v->element.buffer ? !reads_element(a, part) || !reads_element(b, part)
                               : !tabled && !quantities_alike(v->quantity, w->quantity)))
            return false;
    }
    return true;
}

static gboolean equal(const void *p, const void *q)
{
    const Kernel *a = ((const Task *)p)->kernel, *b = ((const Task *)q)->kernel;
    bool alike = a->entry == b->entry && kernel_sizes_alike(a, b);

    for (int i = 0; i < a->arg_count && alike; i++)
        alike = args_alike(&a->args[i], &b->args[i]);
    return alike;
}

/* The merged launch stands for the box around its members' outputs, so they must fill it. */
static Task *merge(Pipeline *pipeline, Task *const *tasks, int count, void *data)
{
    for (int i = 0; i < tasks[0]->kernel->arg_count; i++) {
        Region all = {0};
        int64_t elements = 0;
        for (int t = 0; t < count && tasks[0]->kernel->args[i].out.buffer; t++) {
            region_widen(pipeline->arena, &all, &tasks[t]->kernel->args[i].out, t == 0);
            elements += region_count(&tasks[t]->kernel->args[i].out);
        }
        if (all.buffer && elements != region_count(&all))
            return NULL;
    }
    return wrap(data, tasks, count);
}

static bool gains_from_wrapping(const Pipeline *pipeline, const Kernel *kernel)
{
    for (const Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        for (int part = 0; part < arg->value_count; part++)
            if (reads_element(arg, part))
                return true;
        size_t size = arg->in.buffer ? type_size(arg->in.buffer->type) : 0;
        if (size && can_offset(arg) && !arg->whole && region_bytes(&arg->in) >= LARGE_REGION &&
            (size_t)region_start(&arg->in) * size % pipeline->target->alignment != 0)
            return true;
    }
    return false;
}

/* A kernel may count on its pointers being aligned as a buffer is, say by casting them to vectors. */
static void find_free_starts(const Pipeline *pipeline, const Kernel *kernel)
{
    bool cares = survey_kernel(kernel->entry).needs_alignment;
    for (Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        const Region *region = arg_region(arg);
        arg->starts_anywhere =
            !cares || (region->buffer && (size_t)region_start(region) * type_size(region->buffer->type) %
                                                 pipeline->target->alignment ==
                                             0);
    }
}

void pass_wrap(Pipeline *pipeline)
{
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes)
        FOR_EACH (Task, task, scope->tasks)
            if (can_wrap(task))
                find_free_starts(pipeline, task->kernel);
    g_autoptr(GHashTable) entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Wrapping wrapping = {pipeline, entries};
    merge_alike(pipeline, &(Likeness){eligible, hash, equal, merge, &wrapping});
    FOR_EACH (Scope, scope, scopes)
        FOR_EACH (Task, task, scope->tasks)
            if (can_wrap(task) && gains_from_wrapping(pipeline, task->kernel) &&
                strcmp(task->kernel->entry->name, WRAPPER_NAME) != 0)
                task->kernel = wrap(&wrapping, &task, 1)->kernel;
}
