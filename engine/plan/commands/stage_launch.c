/* The launch of a stage's generated kernel. */
#include "plan/commands/builder.h"

typedef struct {
    Region around; /* all that the stage touches of one buffer */
    bool written;
} Footprint;

static void widen(Arena *arena, GArray *footprints, const Region *region, bool writes)
{
    guint at = 0;
    while (at < footprints->len && g_array_index(footprints, Footprint, at).around.buffer != region->buffer)
        at++;
    bool first = at == footprints->len;
    Footprint *footprint =
        &g_array_index(g_array_set_size(footprints, footprints->len + first), Footprint, at);
    region_widen(arena, &footprint->around, region, first);
    footprint->written |= writes;
}

bool builder_add_stage(Builder *builder, GError **error)
{
    Arena *arena = builder->plan->arena;
    const Task *task = builder->task;
    const Stage *stage = task->stage;
    g_autoptr(GArray) footprints = g_array_new(FALSE, TRUE, sizeof(Footprint));
    for (int i = 0; i < stage->read_count; i++)
        widen(arena, footprints, &stage->reads[i].region, false);
    for (int i = 0; i < stage->write_count; i++)
        widen(arena, footprints, &stage->writes[i].region, true);

    if (task->claims.buffer)
        widen(arena, footprints, &task->claims, true);

    int count = (int)footprints->len;
    g_autofree Pointer *pointers = g_new(Pointer, count + 1);
    g_autofree const View **views = g_new(const View *, count + 1);

    for (int i = 0; i < count; i++) {
        const Footprint *footprint = &g_array_index(footprints, Footprint, i);
        const Region *around = ARENA_COPY(arena, Region, &footprint->around, 1);
        views[i] = builder_claim(builder, view_around(builder, around->buffer, around->box),
                                 footprint->written, around);
        pointers[i] = (Pointer){around->buffer, (int64_t)(views[i]->offset / type_size(around->buffer->type)),
                                footprint->written};
    }
    Cost cost = task->tiling ? task->tiling->cost : (Cost){0};
    if (!task->tiling)
        cost.operations =
            stage_operations(&builder->plan->target, stage, target_lanes(&builder->plan->target)) *
            (double)shape_count(&stage->domain) / (task->parted ? (double)stage->domain.dims[0] : 1);
    builder->traffic = (size_t)stage_bytes(stage, NULL);

    Generated kernel = unit_add(
        builder->unit, &(Work){stage, task->tiling, task->parted, pointers, count, task->claims.buffer});
    if ((builder->pipeline->overflows = kernel.parameter_bytes > builder->plan->target.parameter_bytes))
        return fail_at(error, ERROR_DEVICE, task->nodes[0]->where,
                       "'%s' names more arrays and values than one kernel of the device '%s' can take\n"
                       "split it into several maps",
                       task->nodes[0]->name, builder->plan->target.name);

    Launch *launch = ARENA_NEW(arena, Launch, 1);
    *launch = (Launch){builder->generated,
                       kernel.entry,
                       1,
                       {{number_int(kernel.groups * kernel.group_size)}},
                       .local = {kernel.group_size},
                       .args = ARENA_NEW(arena, LaunchArg, count + kernel.uniform_count),
                       .arg_count = count + kernel.uniform_count};
    ValuePart *parts = ARENA_NEW(arena, ValuePart, kernel.uniform_count);
    for (int i = 0; i < count; i++)
        launch->args[i] = (LaunchArg){LAUNCH_VIEW, views[i]};
    for (int i = 0; i < kernel.uniform_count; i++) {
        const Uniform *uniform = &kernel.uniforms[i];
        parts[i] = (ValuePart){{uniform->type}, uniform->value};
        launch->args[count + i] = (LaunchArg){LAUNCH_VALUE, .bytes = scalar_size(uniform->type),
                                              .parts = &parts[i], .part_count = 1};
    }
    builder_add(builder, COMMAND_LAUNCH, cost.operations)->launch = launch;
    return true;
}
