#include "lang/expr/scope.h"

#include "ir/formula.h"

#include <math.h>
#include <string.h>

enum { FEW_SYMBOLS = 8 };

// clang-format off
#define CONSTANT(text, ...) {text, .ready = true, .constant = true, .quantity = {{__VA_ARGS__}}}
static const Symbol constants[] = {
    CONSTANT("pi", NUMBER_FLOAT, .f = G_PI), CONSTANT("inf", NUMBER_FLOAT, .f = INFINITY),
    CONSTANT("nan", NUMBER_FLOAT, .f = NAN), CONSTANT("True", NUMBER_INT, .i = 1), CONSTANT("False", NUMBER_INT),
};
// clang-format on

const Quantity *symbol_parts(const Symbol *symbol)
{
    return symbol->type.kind && !type_is_scalar(symbol->type) ? symbol->parts : &symbol->quantity;
}

void scope_add(Scope *scope, Arena *arena, Symbol *symbol)
{
    if (++scope->count > FEW_SYMBOLS && !scope->table) {
        scope->table = arena_table(arena, g_str_hash, g_str_equal);
        for (Symbol *older = scope->symbols; older; older = older->next)
            if (!g_hash_table_contains(scope->table, older->name))
                g_hash_table_insert(scope->table, (char *)older->name, older);
    }
    symbol->next = scope->symbols;
    scope->symbols = symbol;
    if (symbol->kind != SYMBOL_ARRAY) {
        symbol->next_value = scope->values;
        scope->values = symbol;
    }
    if (scope->table)
        g_hash_table_insert(scope->table, (char *)symbol->name, symbol);
}

Symbol *scope_own(const Scope *scope, const char *name)
{
    if (scope->table)
        return g_hash_table_lookup(scope->table, name);
    Symbol *symbol = scope->symbols;
    while (symbol && strcmp(symbol->name, name) != 0)
        symbol = symbol->next;
    return symbol;
}

Symbol *scope_find(const Scope *scope, const char *name)
{
    Symbol *symbol = NULL;
    for (; scope && !symbol; scope = scope->parent)
        symbol = scope_own(scope, name);
    return symbol;
}

static void refuse_unknown(Context *context, const char *name, Where where)
{
    Suggestion suggestion = {.word = name};
    for (const Scope *scope = context->scope; scope; scope = scope->parent)
        for (const Symbol *symbol = scope->symbols; symbol; symbol = symbol->next)
            suggestion_offer(&suggestion, symbol->name);
    g_autofree char *hint = suggestion_text(&suggestion);
    fail_at(context->error, ERROR_GRAPH, where, "unknown name '%s'%s%s", name,
            context->advice || !*hint ? "\n" : "",
            context->advice ? context->advice
            : *hint
                ? hint
                : "declare it with <param>, <let> or <input>, or with <buffer> if it is written in parts");
}

const Symbol *context_lookup(Context *context, const char *name, Where where)
{
    Symbol *symbol = scope_find(context->scope, name);
    if (symbol && symbol->ready) {
        context->assumed |= symbol->assumed;
        context->differs |= symbol->differs;
        return symbol;
    }
    for (size_t i = 0; !symbol && i < G_N_ELEMENTS(constants); i++)
        if (strcmp(name, constants[i].name) == 0)
            return &constants[i];
    if (symbol)
        context->awaited = symbol;
    else if (context->patient)
        context->missing = name;
    else
        refuse_unknown(context, name, where);
    return NULL;
}

bool context_is_waiting(const Context *context)
{
    return context->awaited || context->missing;
}

bool context_may_skip(const Context *context, Quantity quantity)
{
    return formula_is_open(quantity.formula) || (quantity.formula && context->guarded);
}

bool context_check_rank(Context *context, Where where, int rank)
{
    return rank <= MAX_RANK ||
           REFUSE(context, where, "%d axes are more than the limit of %d", rank, MAX_RANK);
}

bool context_check_size(Context *context, Where where, const Shape *shape, size_t element_size)
{
    size_t bytes;
    return shape_bytes(shape, element_size, &bytes) ||
           REFUSE(context, where, "the shape %s is too large: the limit is 2^62 bytes",
                  context_shape_text(context, *shape));
}

const char *context_keep(Context *context, char *text)
{
    return arena_adopt(context->scratch, text, g_free);
}

const char *context_shape_text(Context *context, Shape shape)
{
    return context_keep(context, shape_text(&shape));
}
