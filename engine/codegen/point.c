#include "codegen/point.h"

#include "codegen/writer.h"

static const char *supply(Writer *writer, int value)
{
    return ((const char *const *)writer->supplier)[value];
}

const char *point_statements(Arena *arena, const Target *target, const Stage *stage,
                             const char *const *supplied)
{
    Schedule schedule = {.plain = true}; /* the kernel has no prelude to call on */
    Writer writer = {unit_new(arena, target, false),
                     target,
                     arena,
                     .at = {.statement = ARENA_NEW(arena, Statement, 1), .nest = nest_new(arena, stage, 0)},
                     .schedule = &schedule,
                     .defined = arena_table(arena, g_str_hash, g_str_equal),
                     .supply = supply,
                     .supplier = (void *)supplied};
    writer_use(&writer, stage, 1);
    /* The expression for a load may use the values of its subscripts. */
    for (int value = 0, inputs[MAX_RANK]; value < stage->code_count; value++)
        if (stage->code[value].op == OP_LOAD)
            values_write(&writer, inputs, instr_inputs(stage, &stage->code[value], inputs), 0);
    for (int i = 0; i < stage->store_count; i++)
        values_write(&writer, &stage->stores[i].value, 1, 0);
    g_autoptr(GString) statements = g_string_new(NULL);
    statements_print(writer.at.statement, 2, statements);
    return arena_printf(arena, "%s", statements->str);
}
