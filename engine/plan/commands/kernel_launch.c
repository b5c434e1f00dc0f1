/* The launch of a written kernel. */
#include "opt/kernels/images.h"
#include "opt/kernels/match.h"
#include "plan/commands/builder.h"

/* Nothing is known of a written kernel's work, so each work-item counts as this many operations. */
enum { ITEM_WORK = 20 };

static Passed open_array(Builder *builder, const Kernel *kernel, const Arg *arg)
{
    bool written = arg->out.buffer != NULL;
    const Region *region = arg_region(arg);
    if (arg->alias || !region->buffer || region_count(region) == 0)
        return (Passed){0};
    if (arg->whole)
        return (Passed){region, view_whole(builder, builder->homes[region->buffer->id]), written};
    ImageForm image;
    bool is_image = arg->parameter->kind == PARAMETER_IMAGE &&
                    image_describe(&builder->plan->target, kernel, arg, &image, NULL);
    return builder_open_array(builder, region, is_image ? &image : NULL, arg->in.buffer || arg->clear,
                              written);
}

static LaunchArg value_arg(Builder *builder, const Arg *arg)
{
    Type type = arg_value_type(arg);
    int count = type_part_count(type);
    LaunchArg result = {LAUNCH_VALUE, .bytes = arg->parameter->size};
    if (arg->kind == ARG_UNUSED)
        return result;
    result.parts = ARENA_NEW(builder->plan->arena, ValuePart, count);
    result.part_count = count;
    for (int i = 0; i < count; i++) {
        const ArgValue *value = &arg->values[arg->value_count > 1 ? i : 0];
        const Buffer *buffer = value->element.buffer;
        ValuePart *part = &result.parts[i];
        *part = (ValuePart){type_part(type, i), value->quantity};
        if (!buffer)
            continue;
        part->view =
            builder_claim(builder, view_around(builder, buffer, value->element.box), false, &value->element);
        part->source =
            (Part){buffer->type.scalar,
                   (size_t)region_start(&value->element) * type_size(buffer->type) - part->view->offset};
    }
    return result;
}

static LaunchArg launch_arg(Builder *builder, const Arg *arg, const Passed *array)
{
    switch (arg->parameter->kind) {
    case PARAMETER_VALUE: return value_arg(builder, arg);
    case PARAMETER_LOCAL: return (LaunchArg){LAUNCH_LOCAL, .bytes = arg_local_bytes(arg)};
    case PARAMETER_SAMPLER: return (LaunchArg){LAUNCH_SAMPLER, .sampler = arg->sampler};
    default: return (LaunchArg){LAUNCH_VIEW, builder_claim_array(builder, array)};
    }
}

static void add_launch(Builder *builder, Launch launch, const Passed *arrays, double items)
{
    Arena *arena = builder->plan->arena;
    const Kernel *kernel = builder->task->kernel;
    launch.args = ARENA_NEW(arena, LaunchArg, launch.arg_count);
    for (int i = 0; i < launch.arg_count; i++)
        launch.args[i] = launch_arg(builder, &kernel->args[i], &arrays[i]);
    for (int i = 0; i < launch.arg_count; i++)
        launch.args[i] = launch.args[arg_array(kernel, &kernel->args[i]) - kernel->args];
    launch.given = builder_claim_fetch(builder, &kernel->given, kernel->depth);
    builder_add(builder, COMMAND_LAUNCH, items * ITEM_WORK)->launch = ARENA_COPY(arena, Launch, &launch, 1);
}

void builder_add_kernel(Builder *builder)
{
    const Kernel *kernel = builder->task->kernel;
    Launch launch = {.entry = kernel->entry->name, .dims = kernel->dims, .arg_count = kernel->arg_count};
    double items = 1;
    for (int dim = 0; dim < kernel->dims; dim++) {
        launch.global[dim] = kernel->global[dim];
        launch.offset[dim] = kernel->offset[dim];
        launch.local[dim] = kernel->local[dim];
        launch.local_formulas[dim] = kernel->local_formulas[dim];
        items *= kernel->global[dim].formula ? 1 : number_as_double(kernel->global[dim].number);
    }
    if (items == 0)
        return;
    launch.program = builder_program(builder, kernel->entry->program);

    g_autofree Passed *arrays = g_new(Passed, kernel->arg_count + 1);
    for (int i = 0; i < kernel->arg_count; i++)
        arrays[i] = open_array(builder, kernel, &kernel->args[i]);
    int64_t leftover = builder->task->leftover;
    launch.global[0].number.i -= leftover;
    add_launch(builder, launch, arrays, items);
    if (leftover > 0) {
        launch.offset[0].number.i += launch.global[0].number.i;
        launch.global[0].number.i = leftover;
        add_launch(builder, launch, arrays, 0);
    }
    for (int i = 0; i < kernel->arg_count; i++)
        builder_close_array(builder, &arrays[i]);
}
