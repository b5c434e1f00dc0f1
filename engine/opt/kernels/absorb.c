/* An element-wise kernel becomes a stage that applies the kernel's body as a function, once for each output.
 * It then fuses like any stage, and needs no clearing, since an element that the body skips is a 0 that the
 * function returns. */
#include "ir/copies.h"
#include "ir/rewrite.h"
#include "opt/kernels/recognise.h"
#include "opt/passes.h"

#include <string.h>

typedef struct {
    const Elementwise *elementwise;
    const char **functions; /* by parameter, made when first needed */
} Known;

static const Region *first_out(const Kernel *kernel)
{
    for (int i = 0; i < kernel->arg_count; i++)
        if (kernel->args[i].out.buffer)
            return &kernel->args[i].out;
    return NULL;
}

static bool is_plain(Type type)
{
    return type_is_scalar(type) && type.scalar != SCALAR_HALF;
}

static const char *objection_to_arg(const Arg *arg, const Region *out)
{
    int match[MAX_RANK];
    if (arg->kind != ARG_VALUE && (arg->kind != ARG_BUFFER || arg->parameter->kind == PARAMETER_IMAGE))
        return "it has an image, local memory or an unused argument";
    if (arg->whole || arg->as.kind)
        return "it has view=\"whole\" or `as`";
    if (!is_plain(arg->parameter->type))
        return "it takes a vector, struct or half";
    if ((arg->in.buffer && !boxes_match(&arg->in, out, match)) ||
        (arg->out.buffer && !boxes_match(&arg->out, out, match)))
        return "its regions differ in shape";
    return NULL;
}

static const char *objection_to_launch(const Kernel *kernel)
{
    const Region *out = first_out(kernel);
    /* Work-items beyond the arrays have no element that they may touch, so a size that was rounded up is as
     * good. */
    if (!out || kernel->dims != 1 || kernel->global[0].formula || kernel->offset[0].formula ||
        kernel->offset[0].number.i != 0 || kernel->global[0].number.i < region_count(out) ||
        kernel->global[0].number.i > G_MAXINT32)
        return "it is not launched once for each element";
    const char *objection = NULL;
    for (int i = 0; i < kernel->arg_count && !objection; i++)
        objection = objection_to_arg(&kernel->args[i], out);
    return objection;
}

static const char *function_for(Pipeline *pipeline, const Kernel *kernel, const Elementwise *elementwise,
                                const char *result)
{
    g_autoptr(GString) source = g_string_new("(");
    for (const Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++)
        g_string_append_printf(source, "%s %s, ", type_name(arg->parameter->type), arg->parameter->name);
    g_string_append(source, "size_t " ELEMENT_ID ", size_t " ELEMENT_COUNT ")\n{\n   ");
    FOR_EACH (const char, token, elementwise->body)
        g_string_append_printf(source,
                               strcmp(token, "return") == 0 ? " %s %s"
                               : strchr(";{}", *token)      ? " %s\n   "
                                                            : " %s",
                               token, result);
    return arena_printf(pipeline->arena, "%s return %s;\n}\n", source->str, result);
}

static Access access_over(Pipeline *pipeline, const Region *region, const Region *out)
{
    int match[MAX_RANK];
    boxes_match(region, out, match);
    Access access = access_in_order(pipeline->arena, region);
    for (int axis = 0; axis < region->buffer->shape.rank; axis++)
        access.at[axis].axis = match[axis];
    return access;
}

static int argument(Pipeline *pipeline, Rewrite *rewrite, const Arg *arg, const Region *out)
{
    Scalar type = arg->parameter->type.scalar;
    const Region *from = arg->kind == ARG_VALUE ? &arg->values->element : &arg->in;
    if (!from->buffer && arg->kind == ARG_VALUE)
        return rewrite_emit(rewrite,
                            (Instr){OP_UNIFORM, type, .name = arg->name, .value = arg->values->quantity});
    if (!from->buffer)
        return rewrite_constant(rewrite, type, 0);
    Access read = access_over(pipeline, from, arg->kind == ARG_VALUE ? from : out);
    for (int axis = 0; axis < from->buffer->shape.rank && arg->kind == ARG_VALUE; axis++)
        read.at[axis].axis = -1;
    int value = rewrite_load(rewrite, &read, from->buffer->type.scalar, 0);
    if (from->buffer->type.scalar == type || scalar_is_float(type))
        return rewrite_cast(rewrite, type, value);
    return rewrite_emit(rewrite, (Instr){OP_ROUND, type, 1, {value}});
}

static int size_uniform(Rewrite *rewrite, const char *name, int64_t size)
{
    return rewrite_emit(rewrite, (Instr){OP_UNIFORM, SCALAR_INT, .name = name, .value = {number_int(size)}});
}

static int element_id(Rewrite *rewrite, const Shape *domain)
{
    int id = rewrite_constant(rewrite, SCALAR_INT, 0);
    for (int axis = 0; axis < domain->rank; axis++) {
        int index = rewrite_emit(rewrite, (Instr){OP_INDEX, SCALAR_INT, .axis = axis});
        id = axis == 0 ? index
                       : rewrite_binary(rewrite, OP_ADD,
                                        rewrite_binary(rewrite, OP_MUL, id,
                                                       size_uniform(rewrite, "extent", domain->dims[axis])),
                                        index);
    }
    return id;
}

static int append(Rewrite *rewrite, int list, int value)
{
    return rewrite_emit(rewrite, (Instr){OP_PACK, SCALAR_INT, list < 0 ? 1 : 2, {value, list}});
}

static Stage *absorb(Pipeline *pipeline, const Kernel *kernel, const Known *known)
{
    const Region *out = first_out(kernel);
    Shape domain = box_shape(out);
    Rewrite *rewrite = rewrite_new(pipeline->arena, &domain, 0);
    int list = -1, zero = rewrite_constant(rewrite, SCALAR_INT, 0);
    for (int i = 0; i < kernel->arg_count; i++)
        list = append(rewrite, list, argument(pipeline, rewrite, &kernel->args[i], out));
    list = append(rewrite, list, known->elementwise->uses_id ? element_id(rewrite, &domain) : zero);
    list = append(rewrite, list,
                  known->elementwise->uses_count ? size_uniform(rewrite, "global", kernel->global[0].number.i)
                                                 : zero);
    for (int i = 0; i < kernel->arg_count; i++) {
        const Arg *arg = &kernel->args[i];
        if (!arg->out.buffer)
            continue;
        if (!known->functions[i])
            known->functions[i] = function_for(pipeline, kernel, known->elementwise, arg->parameter->name);
        Access write = access_over(pipeline, &arg->out, out);
        rewrite_store(
            rewrite, &write, 0,
            rewrite_emit(
                rewrite,
                (Instr){OP_APPLY, arg->parameter->type.scalar, 1, {list}, .name = known->functions[i]}));
    }
    return rewrite_finish(rewrite);
}

static bool outputs_agree(const Kernel *kernel)
{
    Shape first = box_shape(first_out(kernel));
    for (int i = 0; i < kernel->arg_count; i++) {
        Shape shape = kernel->args[i].out.buffer ? box_shape(&kernel->args[i].out) : first;
        if (!shape_equal(&shape, &first))
            return false;
    }
    return true;
}

void pass_absorb(Pipeline *pipeline)
{
    g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            if (task->kind != TASK_KERNEL || task->nodes[0]->kind != NODE_KERNEL)
                continue;
            const Kernel *kernel = task->kernel;
            const char *objection = objection_to_launch(kernel);
            if (!objection && !outputs_agree(kernel))
                objection = "its regions differ in shape";
            Known *known = g_hash_table_lookup(entries, kernel->entry);
            if (!objection && !known) {
                known = ARENA_NEW(pipeline->arena, Known, 1);
                *known = (Known){recognise_elementwise(pipeline->arena, kernel->entry),
                                 ARENA_NEW(pipeline->arena, const char *, kernel->arg_count)};
                g_hash_table_insert(entries, (void *)kernel->entry, known);
            }
            if (objection || (objection = known->elementwise->objection)) {
                pipeline_note(pipeline, task, "is launched as it is: %s", objection);
                continue;
            }
            task->stage = absorb(pipeline, kernel, known);
            task->kind = TASK_STAGE;
        }
    }
}
