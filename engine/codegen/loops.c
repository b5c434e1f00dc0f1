#include "codegen/loops.h"

Statement *statement_add(Arena *arena, Statement *parent, Statement statement)
{
    Statement *added = ARENA_COPY(arena, Statement, &statement, 1);
    *(parent->last ? &parent->last->next : &parent->first) = added;
    return parent->last = added;
}

static void print(const Statement *s, int depth, GString *out)
{
    if (s->kind == STATEMENT_FOR && s->unroll == UNROLL_NOR_VECTORISE)
        g_string_append(out, "#pragma clang loop unroll(disable) vectorize(disable)\n");
    else if (s->kind == STATEMENT_FOR && s->unroll == UNROLL_AND_VECTORISE)
        g_string_append(out, "#pragma clang loop vectorize_width(8) interleave_count(2)\n");
    else if (s->kind == STATEMENT_FOR && s->unroll != UNROLL_FREELY)
        g_string_append_printf(out, s->unroll == UNROLL_FULLY ? "#pragma unroll\n" : "#pragma unroll %d\n",
                               s->unroll);
    g_string_append_printf(out, "%*s", 4 * depth, "");
    switch (s->kind) {
    case STATEMENT_BLOCK: break;
    case STATEMENT_FOR:
        g_string_append_printf(out, "for (%s %s = %s; %s < %s; %s += %s) ", s->type, s->name, s->value,
                               s->name, s->limit, s->name, s->step);
        break;
    case STATEMENT_IF: g_string_append_printf(out, "if (%s) ", s->value); break;
    case STATEMENT_ELSE: g_string_append(out, "else "); break;
    /* A let is not const: Clang would try to fold each use through all the others, in exponential time. */
    case STATEMENT_LET:
    case STATEMENT_VARIABLE:
        g_string_append_printf(out, "%s %s%s%s;\n", s->type, s->name, s->value ? " = " : "",
                               s->value ? s->value : "");
        return;
    case STATEMENT_SET: g_string_append_printf(out, "%s = %s;\n", s->name, s->value); return;
    case STATEMENT_DO: g_string_append_printf(out, "%s;\n", s->value); return;
    }
    g_string_append(out, "{\n");
    statements_print(s, depth + 1, out);
    g_string_append_printf(out, "%*s}\n", 4 * depth, "");
}

void statements_print(const Statement *block, int depth, GString *out)
{
    for (const Statement *statement = block->first; statement; statement = statement->next)
        print(statement, depth, out);
}
