#include "opt/kernels/match.h"

#include "opt/kernels/images.h"
#include "opt/kernels/structs.h"
#include "opt/passes.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Pipeline *pipeline;
    const Task *task;
    Kernel *kernel;
    GError **error;
} Match;

size_t arg_local_bytes(const Arg *arg)
{
    size_t each = arg->as.kind ? type_size(arg->as) : MAX(arg->parameter->size, 1), bytes;
    return g_size_checked_mul(&bytes, each, (size_t)MAX(arg->local_count, 1)) ? bytes : G_MAXSIZE / 2;
}

/* The attribute that a parameter calls for. */
static const char *usage_for(const Parameter *parameter)
{
    switch (parameter->kind) {
    case PARAMETER_VALUE: return "value=\"...\"";
    case PARAMETER_LOCAL: return "local=\"COUNT\"";
    case PARAMETER_SAMPLER: return "sampler=\"nearest clamp_to_edge\"";
    default:
        return !parameter->writable   ? "in=\"...\""
               : !parameter->readable ? "out=\"...\""
                                      : "in=\"...\" or out=\"...\"";
    }
}

/* Whether the kernel can write the array through this parameter, or another that has the same array. */
static bool can_write(const Kernel *kernel, const Arg *arg)
{
    for (const Arg *other = kernel->args; other < kernel->args + kernel->arg_count; other++)
        if (arg_array(kernel, other) == arg && other->parameter->writable)
            return true;
    return false;
}

static bool check_kind(const Match *match, const Arg *arg)
{
    static const struct {
        ArgKind takes;
        const char *is;
    } kinds[] = {
        [PARAMETER_VALUE] = {ARG_VALUE, "a value"},
        [PARAMETER_GLOBAL] = {ARG_BUFFER, "a global pointer"},
        [PARAMETER_CONSTANT] = {ARG_BUFFER, "a constant pointer"},
        [PARAMETER_LOCAL] = {ARG_LOCAL, "a local pointer"},
        [PARAMETER_IMAGE] = {ARG_BUFFER, "an image"},
        [PARAMETER_SAMPLER] = {ARG_SAMPLER, "a sampler"},
    };
    const Parameter *parameter = arg->parameter;
    const char *trouble = NULL;
    if (arg->kind == ARG_UNUSED)
        return true;
    if (arg->kind != kinds[parameter->kind].takes)
        trouble = "";
    else if (arg->out.buffer && !can_write(match->kernel, arg))
        trouble = " that it cannot write";
    else if (arg->in.buffer && !arg->out.buffer && !parameter->readable)
        trouble = " that it cannot read";
    return !trouble || fail_at(match->error, ERROR_GRAPH, arg->where,
                               "the kernel '%s' takes '%s' as %s%s\ngive it %s", match->kernel->entry->name,
                               arg->name, kinds[parameter->kind].is, trouble, usage_for(parameter));
}

static bool points_to(const Arg *arg, Type type)
{
    const Parameter *parameter = arg->parameter;
    if (parameter->size == 0 || type_equal(parameter->type, type))
        return true;
    if (type.kind == TYPE_COMPLEX && type_equal(parameter->type, (Type){TYPE_NUMBER, type.scalar, 2}))
        return true;
    if (parameter->type.kind)
        return false;
    if (type.kind >= TYPE_COMPLEX)
        return type_size(type) == parameter->size;
    /* A graph has no name for a bool, a union or an array, so `as` says what they are made of. */
    return (arg->as.kind || strcmp(parameter->spelling, "bool") == 0) &&
           parameter->size % type_size(type) == 0;
}

/* Whether a mismatch of types might go away with the real data. */
static bool has_assumed_type(const Match *match, const Arg *arg)
{
    return match->pipeline->graph->assumed_types && (arg->assumed || match->kernel->assumed_program);
}

static bool check_array(const Match *match, const Arg *arg)
{
    const Parameter *parameter = arg->parameter;
    const Target *target = match->pipeline->target;
    const Region *region = arg_region(arg);
    const Buffer *buffer = region->buffer;
    Type type = arg->as.kind ? arg->as : buffer->type;
    size_t bytes = arg->whole ? buffer_bytes(buffer) : region_bytes(region);
    bool sized = !arg->assumed, fits = points_to(arg, type) || has_assumed_type(match, arg);

    if (!fits && !parameter->type.kind && type.kind == TYPE_RECORD)
        return fail_at(match->error, ERROR_GRAPH, arg->where,
                       "the struct '%s' takes %zu bytes here, but the kernel's '%s' takes %zu\n"
                       "give the <struct> the same fields as the kernel's, in the same order",
                       type_name(type), type_size(type), parameter->spelling, parameter->size);
    const char *wanted = parameter->type.kind ? type_name(parameter->type) : parameter->spelling;
    if (!fits)
        return fail_at(match->error, ERROR_GRAPH, arg->where,
                       "the kernel '%s' takes '%s' as a pointer to %s, but '%s' %s %s\n"
                       "%s type=\"%s\", or pass the same bytes with as=\"%s\"",
                       match->kernel->entry->name, arg->name, wanted, buffer->name,
                       arg->as.kind ? "is passed as" : "holds", type_name(type),
                       parameter->type.kind ? "give the buffer"
                                            : "declare that <struct>, then give the buffer",
                       wanted, parameter->type.kind ? wanted : "uchar");
    if (sized && bytes % type_size(type) != 0)
        return fail_at(match->error, ERROR_GRAPH, arg->where,
                       "the %zu bytes of '%s' are not a whole number of %s, which takes %zu", bytes,
                       buffer->name, type_name(type), type_size(type));
    if (sized && parameter->kind == PARAMETER_CONSTANT && bytes > target->constant_bytes)
        return fail_at(match->error, ERROR_GRAPH, arg->where,
                       "'%s' takes %zu bytes, but the device '%s' has %zu of constant memory\n"
                       "declare the parameter '%s' global const instead",
                       buffer->name, bytes, target->name, target->constant_bytes, arg->name);
    return has_assumed_type(match, arg) || struct_check(match->kernel, arg, type, match->error);
}

static Type find_record(const Graph *graph, const char *spelling)
{
    const char *name = g_str_has_prefix(spelling, "struct ") ? spelling + strlen("struct ") : spelling;
    FOR_EACH (const Record, record, graph->records)
        if (strcmp(record->name, name) == 0)
            return (Type){.kind = TYPE_RECORD, .record = record};
    return (Type){0};
}

static bool check_value(const Match *match, Arg *arg)
{
    const Parameter *parameter = arg->parameter;
    if (!parameter->type.kind && !arg->as.kind)
        arg->as = find_record(match->pipeline->graph, parameter->spelling);
    Type type = arg_value_type(arg);
    if (type_size(type) != parameter->size)
        return fail_at(
            match->error, ERROR_GRAPH, arg->where,
            "the kernel '%s' takes '%s' as the struct '%s' of %zu bytes, and the graph has no such struct\n"
            "declare a <struct> of that name with the same fields, or name another with as=\"...\"",
            match->kernel->entry->name, arg->name, parameter->spelling, parameter->size);
    if (!struct_check(match->kernel, arg, type, match->error))
        return false;
    int parts = type_part_count(type);
    if (arg->value_count != parts && (arg->value_count != 1 || type.kind != TYPE_NUMBER))
        return fail_at(match->error, ERROR_GRAPH, arg->where, "'%s' is a %s, which takes %d value%s, not %d",
                       arg->name, type_name(type), parts, parts == 1 ? "" : "s", arg->value_count);
    for (int i = 0; i < arg->value_count && !arg->assumed && !match->kernel->assumed_program; i++) {
        const ArgValue *value = &arg->values[i];
        Scalar scalar = type_part(type, i).scalar;
        char text[NUMBER_TEXT_SIZE];
        uint64_t bytes;
        if (!value->element.buffer && !value->quantity.formula &&
            !number_store(value->quantity.number, scalar, &bytes))
            return fail_at(match->error, ERROR_GRAPH, arg->where,
                           "the kernel '%s' takes '%s' as %s, which cannot hold %s\n"
                           "give it a whole number in range; // divides to one",
                           match->kernel->entry->name, arg->name, scalar_name(scalar),
                           number_text(value->quantity.number, SCALAR_DOUBLE, text));
    }
    return true;
}

/* OpenCL has no null image, so an unused one is a single pixel. */
static void make_dummy_image(Pipeline *pipeline, Arg *arg)
{
    Shape shape = {image_rank(arg->parameter->image), {1, 1, 1}};
    arg->out = pipeline_buffer(pipeline, "unused", type_parse("float4"), &shape);
    arg->clear = false;
}

static bool check_alias(const Match *match, const Arg *arg)
{
    Arg same = *arg_array(match->kernel, arg);
    if (arg->parameter->kind == PARAMETER_IMAGE || same.parameter->kind == PARAMETER_IMAGE)
        return fail_at(match->error, ERROR_GRAPH, arg->where,
                       "'%s' and '%s' cannot be one array, since one is an image\ngive each its own <arg>",
                       same.name, arg->name);
    same.name = arg->name;
    same.parameter = arg->parameter;
    return check_array(match, &same);
}

static bool check_arg(const Match *match, Arg *arg)
{
    if (!check_kind(match, arg))
        return false;
    if (arg->alias)
        return check_alias(match, arg);
    if (arg->parameter->kind == PARAMETER_IMAGE) {
        if (arg->kind == ARG_UNUSED)
            make_dummy_image(match->pipeline, arg);
        return image_describe(match->pipeline->target, match->kernel, arg, &(ImageForm){0}, match->error);
    }
    return arg->kind == ARG_BUFFER ? check_array(match, arg)
                                   : arg->kind != ARG_VALUE || check_value(match, arg);
}

/* A value parameter with no argument takes the param, dimension or let of its own name. */
static bool imply(const Kernel *kernel, const Parameter *parameter, Arg *arg)
{
    for (int i = 0; i < kernel->implied_count && parameter->kind == PARAMETER_VALUE; i++) {
        if (strcmp(kernel->implied[i].name, parameter->name) == 0) {
            *arg = kernel->implied[i];
            arg->parameter = parameter;
            return true;
        }
    }
    return false;
}

/* Puts the arguments in the order of the parameters. */
static bool pair_up(const Match *match)
{
    Kernel *kernel = match->kernel;
    const Signature *signature = kernel->entry->signature;
    g_autofree Arg *ordered = g_new0(Arg, signature->parameter_count + 1);
    bool known = true, complete = true;
    for (const Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        int at = 0;
        while (at < signature->parameter_count && strcmp(signature->parameters[at].name, arg->name) != 0)
            at++;
        if (at < signature->parameter_count) {
            ordered[at] = *arg;
            ordered[at].parameter = &signature->parameters[at];
            continue;
        }
        Suggestion suggestion = {.word = arg->name};
        g_autoptr(GString) names = g_string_new(NULL);
        for (at = 0; at < signature->parameter_count; at++) {
            suggestion_offer(&suggestion, signature->parameters[at].name);
            g_string_append_printf(names, "%s%s", at ? ", " : "", signature->parameters[at].name);
        }
        g_autofree char *hint = suggestion_text(&suggestion);
        known = fail_at(match->error, ERROR_GRAPH, arg->where,
                        "the kernel '%s' has no parameter '%s'%s\nits parameters are: %s",
                        kernel->entry->name, arg->name, hint, names->str);
    }
    for (int at = 0; at < signature->parameter_count && known; at++)
        if (!ordered[at].parameter && !imply(kernel, &signature->parameters[at], &ordered[at]))
            complete = fail_at(
                match->error, ERROR_GRAPH, match->task->nodes[0]->where,
                "the parameter '%s' of the kernel '%s' has no argument\nadd <arg name=\"%s\"/> with %s",
                signature->parameters[at].name, kernel->entry->name, signature->parameters[at].name,
                usage_for(&signature->parameters[at]));
    if (signature->parameter_count > kernel->arg_count)
        kernel->args = ARENA_NEW(match->pipeline->arena, Arg, signature->parameter_count);
    memcpy(kernel->args, ordered, (size_t)signature->parameter_count * sizeof *ordered);
    kernel->arg_count = signature->parameter_count;
    return known && complete;
}

static bool check_group(const Match *match)
{
    Kernel *kernel = match->kernel;
    const Signature *signature = kernel->entry->signature;
    const Target *target = match->pipeline->target;
    const size_t *required = signature->required_group;
    Where where = match->task->nodes[0]->where;
    bool given = kernel->local[0] != 0, assumed = kernel->assumed_local || kernel->assumed_program;
    double items = 1;
    for (int dim = 0; dim < kernel->dims; dim++) {
        int64_t local = kernel->local[dim] = given ? kernel->local[dim] : (int64_t)required[dim];
        int64_t global = kernel->global[dim].formula ? 0 : kernel->global[dim].number.i;
        if (required[0] && (size_t)local != required[dim] && !assumed)
            return fail_at(match->error, ERROR_GRAPH, where,
                           "the kernel '%s' requires work-groups of %zu, %zu, %zu\nleave `local` out",
                           kernel->entry->name, required[0], required[1], required[2]);
        if (local && global % local != 0 && !kernel->assumed_sizes && !assumed)
            return fail_at(match->error, ERROR_GRAPH, where,
                           "the global size %" PRId64 " is not a multiple of the local size %" PRId64 "\n"
                           "if the kernel checks its bounds, use round_up(SIZE, %" PRId64 ") in `global`",
                           global, local, local);
        if ((size_t)local > target->group_dims[dim] && !assumed)
            return fail_at(
                match->error, ERROR_GRAPH, where,
                "the local size %" PRId64
                " is above the %zu that the device '%s' allows along that axis\nmake `local` smaller",
                local, target->group_dims[dim], target->name);
        items *= (double)local;
    }
    /* Some drivers launch larger groups than they report for a kernel, so that figure alone refuses
     * nothing. */
    size_t most = MAX(signature->group_size, target->group_size);
    if (items > (double)most && !assumed)
        return fail_at(match->error, ERROR_GRAPH, where,
                       "a work-group of %.0f is too large: the device '%s' allows %zu for the kernel "
                       "'%s'\nmake `local` smaller",
                       items, target->name, most, kernel->entry->name);
    return true;
}

static bool check_local_memory(const Match *match)
{
    const Kernel *kernel = match->kernel;
    const Target *target = match->pipeline->target;
    double bytes = kernel->assumed_program ? 0 : (double)kernel->entry->signature->local_bytes;
    for (int i = 0; i < kernel->arg_count; i++)
        if (kernel->args[i].kind == ARG_LOCAL && !kernel->args[i].assumed)
            bytes += (double)arg_local_bytes(&kernel->args[i]);
    return bytes <= (double)target->local_bytes ||
           fail_at(match->error, ERROR_GRAPH, match->task->nodes[0]->where,
                   "the kernel '%s' needs %.0f bytes of local memory, but the device '%s' has %zu\n"
                   "use smaller work-groups or tiles",
                   kernel->entry->name, bytes, target->name, target->local_bytes);
}

static bool match_kernel(const Match *match)
{
    if (!pair_up(match))
        return false;
    bool right = true;
    for (int i = 0; i < match->kernel->arg_count; i++)
        right = check_arg(match, &match->kernel->args[i]) && right;
    return check_group(match) && right && check_local_memory(match);
}

bool pass_match(Pipeline *pipeline, GError **error)
{
    /* The copies that a <for> makes of a wrong kernel are reported once. */
    g_autoptr(GHashTable) wrong = g_hash_table_new(NULL, NULL);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            void *line = GINT_TO_POINTER(task->nodes[0]->where.line);
            if (task->kind == TASK_KERNEL && !g_hash_table_contains(wrong, line) &&
                !match_kernel(&(Match){pipeline, task, task->kernel, error}))
                g_hash_table_add(wrong, line);
        }
    }
    return g_hash_table_size(wrong) == 0;
}

bool quantities_alike(Quantity a, Quantity b)
{
    return a.formula == b.formula && a.number.kind == b.number.kind && a.number.u == b.number.u;
}

bool kernel_sizes_alike(const Kernel *a, const Kernel *b)
{
    bool alike = a->dims == b->dims;
    for (int dim = 0; dim < a->dims && alike; dim++)
        alike = quantities_alike(a->global[dim], b->global[dim]) &&
                quantities_alike(a->offset[dim], b->offset[dim]) && a->local[dim] == b->local[dim];
    return alike;
}
