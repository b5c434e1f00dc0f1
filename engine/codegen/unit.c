#include "base/embedded.h"
#include "codegen/math.h"
#include "codegen/writer.h"

struct Unit {
    Arena *arena;
    const Target *target;
    bool optimise;
    GHashTable *names; /* of kernels, by their source after the name */
    GString *kernels;
    GArray *uniforms;
    MathLibrary *math;
};

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

Unit *unit_new(Arena *arena, const Target *target, bool optimise)
{
    Unit *unit = ARENA_NEW(arena, Unit, 1);
    *unit = (Unit){arena,
                   target,
                   optimise,
                   arena_table(arena, g_str_hash, g_str_equal),
                   arena_adopt(arena, g_string_new(NULL), free_string),
                   arena_array(arena, sizeof(Uniform)),
                   math_library_new(arena)};
    return unit;
}

Arena *unit_arena(const Unit *unit)
{
    return unit->arena;
}

const char *unit_built_in(Unit *unit, const char *name, Scalar type, int lanes)
{
    /* A GPU's own are longer, and each reduces the angle for itself. */
    static const char *const angles[] = {"sin", "cos", "atan", "atan2", NULL};
    bool own =
        unit->target->cpu || (unit->target->has_ptx && type == SCALAR_FLOAT && g_strv_contains(angles, name));
    return unit->optimise && own ? math_function(unit->math, name, type, lanes) : name;
}

static void write_body(Writer *writer)
{
    switch (writer->schedule->form) {
    case FORM_POINTS: write_points(writer); break;
    case FORM_TRANSPOSED: write_transposed(writer); break;
    case FORM_WINDOW: write_window_stencil(writer); break;
    case FORM_ROWS: write_row_reduction(writer, NULL, NULL); break;
    case FORM_COLUMNS: write_column_reduction(writer, NULL, NULL); break;
    }
}

/* Adds the kernel unless one has the same text, and returns its name. */
static const char *add_kernel(Unit *unit, const Writer *writer, const Work *work)
{
    g_autoptr(GString) source = g_string_new("(");
    for (int i = 0; i < work->pointer_count; i++)
        g_string_append_printf(source, "%sglobal %s%s *restrict p%d", i ? ", " : "",
                               work->pointers[i].written ? "" : "const ",
                               scalar_name(type_part(work->pointers[i].buffer->type, 0).scalar), i);
    for (guint i = 0; i < writer->uniforms->len; i++)
        g_string_append_printf(source, ", %s u%u",
                               scalar_name(g_array_index(writer->uniforms, Uniform, i).type), i);
    g_string_append(source, unit->target->cpu ? ")\n{\n    ALIGN_STACK;\n" : ")\n{\n");
    statements_print(writer->at.statement, 1, source);
    char *name = g_hash_table_lookup(unit->names, source->str);
    if (!name) {
        name = arena_printf(unit->arena, "map%u", g_hash_table_size(unit->names));
        g_hash_table_insert(unit->names, arena_printf(unit->arena, "%s", source->str), name);
        /* NVIDIA promises a kernel only small groups unless it states its own. */
        if (!unit->target->cpu && writer->group_size > GPU_GROUP)
            g_string_append_printf(unit->kernels, "__attribute__((reqd_work_group_size(%d, 1, 1))) ",
                                   (int)writer->group_size);
        g_string_append_printf(unit->kernels, "%skernel void %s%s}\n\n", unit->target->cpu ? "WIDE " : "",
                               name, source->str);
    }
    return name;
}

Generated unit_add(Unit *unit, const Work *work)
{
    g_autoptr(Arena) arena = arena_new();
    const Tiling *tiling = work->tiling && !work->tiling->window ? work->tiling : NULL;
    const Stage *stage = work->tiling && !tiling ? work->tiling->window : work->stage;
    Writer writer = {unit,
                     unit->target,
                     arena,
                     .arrays = arena_array(arena, sizeof(Array)),
                     .at = {.statement = ARENA_NEW(arena, Statement, 1),
                            .nest = {.stage = stage},
                            .loads = arena_array(arena, sizeof(int))},
                     .defined = arena_table(arena, g_str_hash, g_str_equal),
                     .uniforms = g_array_set_size(unit->uniforms, 0),
                     .meanings = arena_list(arena)};

    for (const Pointer *pointer = work->pointers; pointer < work->pointers + work->pointer_count; pointer++) {

        Array array = {pointer->buffer,
                       text(&writer, "p%u", writer.arrays->len),
                       "global",
                       pointer->written,
                       &pointer->buffer->shape,
                       pointer->first};
        g_array_append_val(writer.arrays, array);
    }
    writer.item = work->claims ? define(&writer, "size_t",
                                        text(&writer, "claim_work(p%d, %d)", work->pointer_count - 1,
                                             unit->target->compute_units))
                               : "get_global_id(0)";
    Schedule schedule = {.nest.index = SCALAR_INT};
    if (!tiling) {
        schedule = schedule_choose(arena, unit->target, stage, (Constraints){!unit->optimise, work->parted});
        writer.schedule = &schedule;
        writer.at.nest = schedule.nest;
        writer.at.streams = schedule.streams;
    }
    writer.idx = scalar_name(writer.index = schedule.nest.index);
    writer_use(&writer, stage, 1);
    if (tiling && tiling->wavefront)
        write_wavefront(&writer, tiling->wavefront);
    else if (tiling)
        write_tiles(&writer, tiling);
    else
        write_body(&writer);

    Generated generated = {add_kernel(unit, &writer, work),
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
    /* A fused multiply-add rounds once where two nodes would round twice, so fusing would change
     * results. */
    program->text = arena_printf(
        unit->arena, "%s\n%s#pragma OPENCL FP_CONTRACT OFF\n%s",
        embedded_file(unit->target->cpu ? "kernels/cpu_prelude.cl" : "kernels/gpu_prelude.cl")->text,
        math_source(unit->math), unit->kernels->str);
    program->options = unit->target->exact_divide ? "-cl-fp32-correctly-rounded-divide-sqrt" : NULL;
    return unit->kernels->len > 0;
}
