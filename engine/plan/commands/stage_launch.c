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

/* A step of a loop touches only one position of a region that moves, and no buffer counts more than once. */
static size_t traffic(const Stage *stage, const Footprint *footprint)
{
    double elements = 0, points = (double)shape_count(&stage->domain);
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Region *region =
            i < stage->read_count ? &stage->reads[i].region : &stage->writes[i - stage->read_count].region;
        if (region->buffer == footprint->around.buffer)
            elements += MIN((double)region_count(region), points);
    }
    return (size_t)MIN(elements, (double)region_count(&footprint->around)) *
           type_size(footprint->around.buffer->type);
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

    int count = (int)footprints->len;
    g_autofree Pointer *pointers = g_new(Pointer, count + 1);
    g_autofree const View **views = g_new(const View *, count + 1);
    size_t bytes = 0;
    for (int i = 0; i < count; i++) {
        const Footprint *footprint = &g_array_index(footprints, Footprint, i);
        const Region *around = ARENA_COPY(arena, Region, &footprint->around, 1);
        views[i] = builder_claim(builder, view_around(builder, around->buffer, around->box),
                                 footprint->written, around);
        pointers[i] = (Pointer){around->buffer, (int64_t)(views[i]->offset / type_size(around->buffer->type)),
                                footprint->written};
        bytes += traffic(stage, footprint);
    }
    builder->traffic = bytes;

    Generated kernel = unit_add(builder->unit, &(Work){stage, task->parted, pointers, count});
    if (kernel.parameter_bytes > builder->plan->target.parameter_bytes)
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
    double points = (double)shape_count(&stage->domain) / (task->parted ? (double)stage->domain.dims[0] : 1);
    builder_add(builder, COMMAND_LAUNCH, points * stage->code_count)->launch = launch;
    return true;
}
