#include "base/embedded.h"
#include "codegen/writer.h"

struct Unit {
    Arena *arena;
    const Target *target;
    bool optimise;
    GHashTable *names; /* of kernels and functions, by their source after the name */
    GString *functions, *kernels;
    GArray *uniforms;
    bool own_math;
};

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

Unit *unit_new(Arena *arena, const Target *target, bool optimise)
{
    Unit *unit = ARENA_NEW(arena, Unit, 1);
    *unit =
        (Unit){arena,
               target,
               optimise,
               arena_adopt(arena, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           (GDestroyNotify)g_hash_table_unref),
               arena_adopt(arena, g_string_new(NULL), free_string),
               arena_adopt(arena, g_string_new(NULL), free_string),
               arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(Uniform)), (GDestroyNotify)g_array_unref)};
    return unit;
}

static const char *add_once(Unit *unit, GString *section, const char *head, const char *stem,
                            const char *source)
{
    char *key = g_strconcat(head, source, NULL), *name = g_hash_table_lookup(unit->names, key);
    if (!name) {
        name = arena_printf(unit->arena, "%s%u", stem, g_hash_table_size(unit->names));
        g_string_append_printf(section, "%s %s%s\n", head, name, source);
    }
    g_hash_table_insert(unit->names, key, name);
    return name;
}

const char *unit_function(Unit *unit, Scalar result, const char *source)
{
    g_autofree char *head = g_strconcat("__attribute__((always_inline)) static ", scalar_name(result), NULL);
    return add_once(unit, unit->functions, head, "cldag_function", source);
}

const char *unit_built_in(Unit *unit, const char *name, Scalar type)
{
    static const char *const own[] = {"exp", "log", "pow", "sin", "cos", NULL};
    if (!unit->optimise || !unit->target->cpu || type != SCALAR_FLOAT || !g_strv_contains(own, name) ||
        !unit->target->has_double)
        return name;
    unit->own_math = true;
    return arena_printf(unit->arena, "cldag_%s", name);
}

static void write_body(Writer *writer)
{
    if (writer->reduced >> writer->x & 1)
        write_row_reduction(writer);
    else if (writer->reduced)
        write_column_reduction(writer);
    else if (stage_has(writer->stage, OP_SHIFT, OP_SHIFT))
        (writer->target->cpu ? write_line_stencil : write_window_stencil)(writer);
    else if (writer->width == 1 || !write_transposed(writer))
        write_pointwise(writer);
}

static char *whole_kernel(const Writer *writer)
{
    GString *source = g_string_new("(");
    for (int i = 0; i < writer->work.pointer_count; i++) {
        const Pointer *pointer = &writer->work.pointers[i];
        g_string_append_printf(source, "%sglobal %s%s *restrict p%d", i ? ", " : "",
                               pointer->written ? "" : "const ",
                               scalar_name(type_part(pointer->buffer->type, 0).scalar), i);
    }
    FOR_EACH (const char, name, writer->names)
        g_string_append_printf(source, ", %s %s",
                               scalar_name(g_array_index(writer->uniforms, Uniform, name_at).type), name);
    g_string_append_printf(source, ")\n{\n%s}\n", writer->body->str);
    return g_string_free(source, FALSE);
}

/* Output that is too large to stay in the cache for its readers need not be read into the cache first. */
static bool worth_streaming(const Unit *unit, const Work *work)
{
    size_t bytes = 0;
    for (int i = 0; i < work->stage->write_count; i++) {
        const Region *region = &work->stage->writes[i].region;
        bytes += (size_t)region_count(region) * type_size(region->buffer->type);
    }
    return unit->optimise && unit->target->cpu && bytes > unit->target->cache_bytes / 2;
}

Generated unit_add(Unit *unit, const Work *work)
{
    const Target *target = unit->target;
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) meanings = g_ptr_array_new();
    g_autoptr(GArray) loads = g_array_new(FALSE, FALSE, sizeof(int));
    g_autofree unsigned *varies = g_new0(unsigned, work->stage->code_count);
    g_autofree bool *known = g_new0(bool, work->stage->code_count);
    int cpu_width = target->vector_bytes >= 64 ? 16 : target->vector_bytes >= 32 ? 8 : 4;
    Writer writer = {unit,
                     target,
                     *work,
                     work->stage,
                     .width = !unit->optimise ? 1
                              : target->cpu   ? cpu_width
                                              : 4,
                     .varies = varies,
                     .body = body,
                     .depth = 1,
                     .strings = strings,
                     .uniforms = g_array_set_size(unit->uniforms, 0),
                     .names = names,
                     .meanings = meanings,
                     .lanes = 1,
                     .streams = worth_streaming(unit, work),
                     .known = known,
                     .loads = loads};
    nest_build(&writer);
    write_body(&writer);

    g_autofree char *source = whole_kernel(&writer);
    Generated generated = {
        add_once(unit, unit->kernels, target->cpu ? "WIDE kernel void" : "kernel void", "map", source),
        writer.groups,
        writer.group_size,
        (const Uniform *)unit->uniforms->data,
        (int)unit->uniforms->len,
        (size_t)work->pointer_count * sizeof(int64_t)};
    for (int i = 0; i < generated.uniform_count; i++)
        generated.parameter_bytes += MAX(scalar_size(generated.uniforms[i].type), sizeof(int32_t));
    return generated;
}

bool unit_finish(Unit *unit, Program *program)
{
    /* A fused multiply-add rounds once where two nodes would round twice, so fusing would change results.
     * Users' functions come first, to be compiled as their kernels are. */
    program->text = arena_printf(
        unit->arena, "%s%s#pragma OPENCL FP_CONTRACT OFF\n%s\n%s", unit->functions->str,
        unit->own_math ? embedded_file("kernels/cpu_math.cl")->text : "",
        embedded_file(unit->target->cpu ? "kernels/cpu_prelude.cl" : "kernels/gpu_prelude.cl")->text,
        unit->kernels->str);
    program->options = unit->target->exact_divide ? "-cl-fp32-correctly-rounded-divide-sqrt" : NULL;
    return unit->kernels->len > 0;
}
