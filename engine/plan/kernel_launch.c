/* The launch of a written kernel, with the copies that its images need. */
#include "plan/builder.h"
#include "plan/commands.h"
#include "plan/images.h"
#include "plan/match.h"

/* Nothing is known of a written kernel's work, so each work-item counts as this many operations. */
enum { ITEM_WORK = 20 };

static void copy_image(Builder *builder, const Region *region, const View *image, bool to_image)
{
    const View *buffer = builder_claim(builder, view_exact(builder, region), !to_image, region);
    builder_claim(builder, image, to_image, NULL);
    builder_add_move(builder, COMMAND_COPY,
                     (Move){to_image ? buffer : image, to_image ? image : buffer, .bytes = image->bytes});
}

static const View *open_image(Builder *builder, const Kernel *kernel, const Arg *arg)
{
    Plan *plan = builder->plan;
    const Region *region = arg->out.buffer ? &arg->out : &arg->in;
    Storage *storage = storage_new(plan, STORAGE_IMAGE, region->buffer,
                                   (size_t)region_count(region) * type_size(region->buffer->type));
    image_describe(&plan->target, kernel, arg, storage, NULL);
    plan->device_bytes += storage->bytes;
    const View *image = view_whole(builder, storage);
    if (arg->in.buffer || arg->clear)
        copy_image(builder, region, image, true);
    return image;
}

static const View *claim_array(Builder *builder, const Arg *arg)
{
    bool writes = arg->out.buffer != NULL;
    const Region *region = writes ? &arg->out : &arg->in;
    if (region_count(region) == 0)
        return NULL;
    const View *view =
        arg->whole ? view_whole(builder, builder->homes[region->buffer->id]) : view_exact(builder, region);
    return builder_claim(builder, view, writes, region);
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

static LaunchArg launch_arg(Builder *builder, const Arg *arg, const View *image)
{
    switch (arg->parameter->kind) {
    case PARAMETER_VALUE: return value_arg(builder, arg);
    case PARAMETER_LOCAL: return (LaunchArg){LAUNCH_LOCAL, .bytes = arg_local_bytes(arg)};
    case PARAMETER_SAMPLER: return (LaunchArg){LAUNCH_SAMPLER, .sampler = arg->sampler};
    case PARAMETER_IMAGE:
        return (LaunchArg){LAUNCH_VIEW, builder_claim(builder, image, arg->out.buffer != NULL, NULL)};
    default: return (LaunchArg){LAUNCH_VIEW, arg->kind == ARG_UNUSED ? NULL : claim_array(builder, arg)};
    }
}

void builder_add_kernel(Builder *builder)
{
    Arena *arena = builder->plan->arena;
    const Kernel *kernel = builder->task->kernel;
    Launch launch = {.entry = kernel->entry->name, .dims = kernel->dims, .arg_count = kernel->arg_count};
    double items = 1;
    for (int dim = 0; dim < kernel->dims; dim++) {
        launch.global[dim] = kernel->global[dim];
        launch.offset[dim] = kernel->offset[dim];
        launch.local[dim] = kernel->local[dim];
        items *= kernel->global[dim].formula ? 1 : number_as_double(kernel->global[dim].number);
    }
    if (items == 0)
        return;
    launch.program = builder_program(builder, kernel->entry->program);
    launch.args = ARENA_NEW(arena, LaunchArg, kernel->arg_count);

    g_autofree const View **images = g_new0(const View *, kernel->arg_count + 1);
    for (int i = 0; i < kernel->arg_count; i++)
        if (kernel->args[i].parameter->kind == PARAMETER_IMAGE)
            images[i] = open_image(builder, kernel, &kernel->args[i]);
    for (int i = 0; i < kernel->arg_count; i++)
        launch.args[i] = launch_arg(builder, &kernel->args[i], images[i]);
    builder_add(builder, COMMAND_LAUNCH, items * ITEM_WORK)->launch = ARENA_COPY(arena, Launch, &launch, 1);
    for (int i = 0; i < kernel->arg_count; i++)
        if (images[i] && kernel->args[i].out.buffer)
            copy_image(builder, &kernel->args[i].out, images[i], false);
}
