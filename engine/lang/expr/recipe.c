#include "lang/expr/recipe.h"

#include "lang/expr/body.h"

Stage *recipe_compile(Arena *arena, const Recipe *recipe, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    Scope scope = {0};
    for (const Ingredient *given = recipe->names; given && given->name; given++) {
        Symbol *symbol = ARENA_NEW(scratch, Symbol, 1);
        *symbol = (Symbol){given->name, .ready = true, .type = given->type, .quantity = given->value};
        if (given->region.buffer)
            *symbol = (Symbol){given->name, .kind = SYMBOL_ARRAY, .ready = true, .region = given->region};
        scope_add(&scope, scratch, symbol);
    }
    Context context = {arena, scratch, &scope, error};
    Cursor start = {.where = recipe->where};
    g_auto(Body) body = {&context, .domain = recipe->domain ? *recipe->domain : region_shape(&recipe->out),
                         .border = recipe->border ? recipe->border : BORDER_CLAMP,
                         .reduced = recipe->domain ? &recipe->reduced : NULL};
    if (recipe->index && !(body.indices = expr_parse(scratch, recipe->index, SYNTAX_LIST, start, error)))
        return NULL;
    const Expr *expr = expr_parse(scratch, recipe->body, SYNTAX_VALUE, start, error);
    return expr && body_compile(&body, expr) ? body_store(&body, &recipe->out, recipe->where) : NULL;
}
