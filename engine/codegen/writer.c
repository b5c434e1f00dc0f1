#include "codegen/writer.h"

#include <string.h>

const char *text(Writer *writer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *made = g_strdup_vprintf(format, args);
    va_end(args);
    return g_string_chunk_insert(writer->strings, made);
}

void line(Writer *writer, const char *format, ...)
{
    GString *body = writer->body;
    writer->depth -= format[0] == '}';
    for (int i = 0; i < writer->depth; i++)
        g_string_append(body, "    ");
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(body, format, args);
    va_end(args);
    writer->depth += body->str[body->len - 1] == '{';
    g_string_append_c(body, '\n');
}

const char *define(Writer *writer, const char *type, const char *value)
{
    const char *name = text(writer, "t%d", writer->temporaries++);
    line(writer, "const %s %s = %s;", type, name, value);
    return name;
}

const char *uniform(Writer *writer, const char *meaning, Scalar type, Quantity value)
{
    for (guint i = 0; i < writer->uniforms->len; i++) {
        const Uniform *known = &g_array_index(writer->uniforms, Uniform, i);
        if (known->type == type && known->value.formula == value.formula &&
            known->value.number.u == value.number.u && strcmp(writer->meanings->pdata[i], meaning) == 0)
            return writer->names->pdata[i];
    }
    const char *name = text(writer, "u%u", writer->uniforms->len);
    g_array_append_val(writer->uniforms, ((Uniform){type, value}));
    g_ptr_array_add(writer->meanings, (void *)meaning);
    g_ptr_array_add(writer->names, (void *)name);
    return name;
}

const char *size_arg(Writer *writer, const char *meaning, int64_t value)
{
    return uniform(writer, meaning, writer->index, (Quantity){number_int(value)});
}

const char *lanes_type(Scalar scalar, int lanes)
{
    /* The prelude defines those that OpenCL lacks. */
    static const char *const wide[][2] = {
        {"char32", "char64"}, {"uchar32", "uchar64"}, {"short32"}, {"ushort32"}};
    if (lanes > OPENCL_LANES)
        return wide[scalar][lanes > 2 * OPENCL_LANES];
    return type_name((Type){TYPE_NUMBER, scalar == SCALAR_HALF ? SCALAR_FLOAT : scalar, lanes});
}

const char *lane_of(Writer *writer, const char *vector, int lane)
{
    return text(writer, writer->lanes > OPENCL_LANES ? "%s[%d]" : "%s.s%x", vector, lane);
}

const char *vector_of(Writer *writer, Scalar scalar, const char *const *items, int count)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", items[i]);
    return text(writer, "(%s)(%s)", lanes_type(scalar, count), list->str);
}

int64_t gpu_group_size(const Writer *writer, int64_t wanted)
{
    while (wanted > 1 && (size_t)wanted > MIN(writer->target->group_size, writer->target->group_dims[0]))
        wanted /= 2;
    return wanted;
}

int cpu_lanes(const Writer *writer)
{
    int lanes = writer->width;
    while (lanes > writer->extents[writer->x])
        lanes = writer->loop_count > 1 && lanes > 4 ? lanes / 2 : 1;
    return lanes;
}

void spread_lanes(Writer *writer, const char *first, const char *gap)
{
    const char *type = lanes_type(writer->index, writer->lanes), *items[MOST_LANES];
    for (int lane = 0; lane < writer->lanes; lane++)
        items[lane] = text(writer, "%s + %d * %s", first, lane, gap);
    writer->layout = LANES_SPREAD;
    line(writer, "const %s at = %s;", type, vector_of(writer, writer->index, items, writer->lanes));
    line(writer, "const %s x = min(at, (%s)(%s - 1));", type, type, loop_extent(writer, writer->x));
}
