#include "launch.h"

#include <inttypes.h>

enum {
    GPU_GROUP = 256,
    GROUPS_PER_UNIT = 8,
    LEAST_SHARE = 1 << 15, /* elements that are worth waking a CPU's thread for */
};

int64_t group_size(const Steps *steps)
{
    const Target *target = steps->target;
    size_t most = MIN(MIN(target->group_size, target->group_dims[0]), GPU_GROUP);
    return target->cpu ? 1 : (int64_t)1 << g_bit_nth_msf(most, -1);
}

int64_t enough_groups(const Steps *steps)
{
    return (int64_t)steps->target->compute_units * GROUPS_PER_UNIT;
}

int64_t groups_for(const Steps *steps, int64_t tasks, int64_t elements)
{
    if (!steps->target->cpu)
        return ceil_div(tasks, group_size(steps));
    return MIN(MIN(tasks, enough_groups(steps)), ceil_div(tasks * elements, LEAST_SHARE));
}

const char *const *joined_defines(Steps *steps, const char *const *first, const char *const *second)
{
    GStrvBuilder *all = g_strv_builder_new();
    g_strv_builder_addv(all, (const char **)first);
    g_strv_builder_addv(all, (const char **)second);
    const char *const *joined =
        arena_adopt(steps->arena, g_strv_builder_end(all), (GDestroyNotify)g_strfreev);
    g_strv_builder_unref(all);
    return joined;
}

const char *number_word(Steps *steps, int64_t number)
{
    return TEXT(steps, "%" PRId64, number);
}

const Program *load_program(Steps *steps, const char *files, const char *const *defines)
{
    Program *program = ARENA_NEW(steps->arena, Program, 1);
    g_auto(GStrv) names = g_strsplit(files, " ", -1);
    program->text = embedded_file("kernels/common.cl")->text;
    for (char **name = names; *name; name++)
        program->text =
            TEXT(steps, "%s\n%s", program->text, embedded_file(TEXT(steps, "kernels/%s.cl", *name))->text);

    program->defines = joined_defines(steps,
                                      DEFINES("CPU", number_word(steps, steps->target->cpu), "STREAM_BYTES",
                                              number_word(steps, (int64_t)steps->target->cache_bytes / 2),
                                              "GROUP", number_word(steps, group_size(steps))),
                                      defines);
    /* Where a device can, it divides as the host does, so that bins and weights come out as NumPy's. */
    program->options = steps->target->exact_divide ? "-cl-fp32-correctly-rounded-divide-sqrt" : NULL;
    return program;
}

static Arg new_arg(Steps *steps, ArgKind kind, const char *name, Scalar scalar, bool writable)
{
    Parameter *parameter = ARENA_NEW(steps->arena, Parameter, 1);
    *parameter = (Parameter){
        .name = name,
        .kind = kind == ARG_VALUE   ? PARAMETER_VALUE
                : kind == ARG_LOCAL ? PARAMETER_LOCAL
                                    : PARAMETER_GLOBAL,
        .spelling = scalar_name(scalar),
        .type = type_of(scalar),
        .size = scalar_size(scalar),
        .readable = true,
        .writable = writable,
    };
    return (Arg){.name = name, .where = steps->node->where, .kind = kind, .parameter = parameter};
}

static Arg buffer_arg(Steps *steps, Region region, bool writable)
{
    if (!region.buffer)
        return new_arg(steps, ARG_UNUSED, "unused", SCALAR_UCHAR, writable);
    Arg arg = new_arg(steps, ARG_BUFFER, region.buffer->name, region.buffer->type.scalar, writable);
    *(writable ? &arg.out : &arg.in) = region;
    return arg;
}

Arg reads(Steps *steps, Region region)
{
    return buffer_arg(steps, region, false);
}

Arg writes(Steps *steps, Region region)
{
    return buffer_arg(steps, region, true);
}

Arg adds_to(Steps *steps, Region region)
{
    Arg arg = writes(steps, region);
    arg.clear = true;
    return arg;
}

Arg updates(Steps *steps, Region from, Region to)
{
    Arg arg = writes(steps, to);
    arg.in = from;
    return arg;
}

static Arg value_arg(Steps *steps, Scalar scalar, Number value)
{
    Arg arg = new_arg(steps, ARG_VALUE, "value", scalar, false);
    arg.values = ARENA_NEW(steps->arena, ArgValue, 1);
    arg.values->quantity.number = value;
    arg.value_count = 1;
    return arg;
}

Arg long_arg(Steps *steps, int64_t value)
{
    return value_arg(steps, SCALAR_LONG, number_int(value));
}

Arg float_arg(Steps *steps, double value)
{
    return value_arg(steps, SCALAR_FLOAT, number_float(value));
}

Arg local_arg(Steps *steps, Scalar scalar, int64_t count)
{
    Arg arg = new_arg(steps, ARG_LOCAL, "local", scalar, true);
    arg.local_count = count;
    return arg;
}

Kernel *add_launch(Steps *steps, const Program *program, const char *entry, int64_t groups, const Arg *args,
                   size_t count)
{
    Entry *function = ARENA_NEW(steps->arena, Entry, 1);
    *function = (Entry){.program = program, .name = entry, .where = steps->node->where};
    Kernel *kernel = ARENA_NEW(steps->arena, Kernel, 1);
    *kernel = (Kernel){
        .entry = function,
        .dims = 1,
        .global = {{number_int(groups * group_size(steps))}},
        .local = {group_size(steps)},
        .args = ARENA_COPY(steps->arena, Arg, args, count),
        .arg_count = (int)count,
    };
    if (steps->ok)
        lowering_add_kernel(steps->lowering, kernel);
    return kernel;
}
