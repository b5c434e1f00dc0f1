/* Params, dimensions and lets. */
#include "lang/expand/expansion.h"

#include <inttypes.h>
#include <string.h>

static bool take_list(Context *context, Symbol *symbol, const Expr *items)
{
    Quantity *parts = ARENA_NEW(context->scratch, Quantity, items->count);
    for (int i = 0; i < items->count; i++)
        if (!evaluate(context, items->args[i], &parts[i]))
            return false;
    symbol->kind = SYMBOL_LIST;
    symbol->parts = parts;
    symbol->length = items->count;
    return true;
}

static bool resolve_let(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    Symbol *symbol = &task->name->symbol;
    const Expr *written = element_get(task->element, "value"), *items = evaluate_items(context, written);
    if (items && written->count == 0)
        return REFUSE(context, written->where, "the value is empty");
    if (!items ||
        !(items == written && items->count == 1 ? evaluate(context, items->args[0], &symbol->quantity)
                                                : take_list(context, symbol, items)))
        return false;
    name_publish(expansion, task->name);
    return true;
}

bool start_let(Expansion *expansion, ElementTask *task)
{
    return name_declare(expansion, task, SYMBOL_NUMBER) && task_then(task, resolve_let, ROUND_DECLARE);
}

static bool fit_part(Context *context, const Symbol *symbol, Where where, Scalar scalar, Quantity *part)
{
    char digits[NUMBER_TEXT_SIZE];
    uint64_t bytes;
    if (part->formula)
        return scalar_is_float(scalar) || !formula_is_fractional(part->formula) ||
               REFUSE(context, where, "'%s' is of type %s, but %s may be a fraction", symbol->name,
                      scalar_name(scalar), formula_text(part->formula));
    if (!number_store(part->number, scalar, &bytes))
        return REFUSE(context, where, "'%s' is of type %s, which cannot hold %s", symbol->name,
                      scalar_name(scalar), number_text(part->number, SCALAR_DOUBLE, digits));
    /* The host keeps all of a fraction's digits, so that n * 0.1 can be whole. */
    part->number =
        scalar_is_float(scalar) ? number_float(number_as_double(part->number)) : number_load(scalar, &bytes);
    return true;
}

/* A value that reads buffers makes the param of a used graph a scalar buffer. */
static bool take_device_value(Expansion *expansion, ElementTask *task, const Expr *expr)
{
    Symbol *symbol = &task->name->symbol;
    g_auto(Body) body = {&expansion->context};
    if (!body_compile(&body, expr))
        return false;
    Region region = add_temporary(expansion, task, symbol->name,
                                  symbol->type.kind ? symbol->type : body.result.type, &(Shape){0});
    Stage *stage = body_store(&body, &region, expr->where);
    if (!stage)
        return false;
    add_implied_map(expansion, task, task->block->nest, stage);
    symbol->kind = SYMBOL_ARRAY;
    symbol->region = region;
    task->name->read_only = true;
    return true;
}

static bool take_numbers(Expansion *expansion, ElementTask *task, const Expr *list)
{
    Context *context = &expansion->context;
    Symbol *symbol = &task->name->symbol;
    Type type = symbol->type;
    int count = type.kind ? type_part_count(type) : 1;
    if (!(list = evaluate_items(context, list)))
        return false;
    if (element_flag(task->element, "list")) {
        if (type.kind && !type_is_scalar(type))
            return REFUSE(context, task->element->where, "a list holds single numbers, not a %s",
                          type_name(type));
        bool ok = take_list(context, symbol, list);
        for (int i = 0; ok && type.kind && i < list->count; i++)
            ok = fit_part(context, symbol, list->args[i]->where, type.scalar, (Quantity *)&symbol->parts[i]);
        return ok;
    }
    if (list->count != count && list->count != 1)
        return REFUSE(context, list->where, "'%s' takes %d number%s, not %d%s", symbol->name, count,
                      count == 1 ? "" : "s", list->count,
                      count == 1 && list->count == 2 ? "\na fraction is written with a point, as in 0.5"
                                                     : "");
    Quantity *parts = ARENA_NEW(context->scratch, Quantity, count);
    bool wired = task_wire(task) && task->element->kind == ELEMENT_PARAM, on_device = false;
    for (int i = 0; i < count; i++) {
        const Expr *expr = list->args[MIN(i, list->count - 1)];
        if (wired && list->count == 1 ? !evaluate_if_host(context, expr, &parts[i], &on_device)
                                      : !evaluate(context, expr, &parts[i]))
            return false;
        if (on_device)
            return take_device_value(expansion, task, expr);
        if (type.kind == TYPE_COMPLEX && i >= list->count)
            parts[i] = (Quantity){0};
        if (type.kind && !fit_part(context, symbol, expr->where, type_part(type, i).scalar, &parts[i]))
            return false;
    }
    if (count > 1 || type.kind == TYPE_RECORD)
        symbol->parts = parts;
    else
        symbol->quantity = parts[0];
    return true;
}

static bool take_dimension(Expansion *expansion, ElementTask *task, const Expr *list)
{
    Shape shape;
    if (!evaluate_shape(&expansion->context, list, &shape))
        return false;
    task->name->symbol.quantity = (Quantity){number_int(shape.dims[0])};
    return shape.rank == 1 || REFUSE(&expansion->context, list->where,
                                     "the dimension '%s' takes one whole number", task->name->symbol.name);
}

static bool take_value(Expansion *expansion, ElementTask *task, const Expr *list)
{
    Context *context = &expansion->context;
    Symbol *symbol = &task->name->symbol;
    if (symbol->kind == SYMBOL_NUMBER)
        return (task->element->kind == ELEMENT_DIMENSION ? take_dimension : take_numbers)(expansion, task,
                                                                                          list);
    if (list->kind == EXPR_LIST && list->count != 1)
        return REFUSE(context, list->where, "'%s' takes one word", symbol->name);
    const Expr *word = list->kind == EXPR_LIST ? list->args[0] : list;
    if (symbol->kind == SYMBOL_TYPE)
        return evaluate_type(context, word, &symbol->type);
    const Declaration *declared = document_find(task->block->frame->document, symbol->name, NULL);
    symbol->word = evaluate_choice(context, word);
    return symbol->word &&
           (!declared->choices ||
            grammar_choose(declared->choices, symbol->word, symbol->name, word->where, context->error) >= 0);
}

/* Text from the caller sees no names of the graph but its structs, and its faults are the caller's. */
static bool take_text(Expansion *expansion, ElementTask *task, const char *text)
{
    Context *context = &expansion->context;
    const Symbol *symbol = &task->name->symbol;
    Scope empty = {0};
    GError **outer = context->error;
    g_autoptr(GError) error = NULL;
    bool patient = context->patient;
    context->error = &error;
    context->patient = false;
    context->scope = symbol->kind == SYMBOL_TYPE ? context->scope : &empty;
    const Expr *list =
        expr_parse(context->scratch, text, symbol->kind == SYMBOL_NUMBER ? SYNTAX_LIST : SYNTAX_PLAIN,
                   (Cursor){0}, &error);
    bool ok = list && take_value(expansion, task, list);
    context->error = outer;
    context->patient = patient;
    context->scope = &task->block->scope;
    g_autofree char *shown = g_utf8_make_valid(text, -1);
    if (error)
        fail(outer, ERROR_USAGE, "%s=%s: %s", symbol->name, shown,
             g_str_has_prefix(error->message, "unknown name") ? "this must be a number" : error->message);
    return ok;
}

static const char *bound_text(const Expansion *expansion, const ElementTask *task)
{
    return task->block->frame->use
               ? NULL
               : g_hash_table_lookup(expansion->bindings->values, task->name->symbol.name);
}

static bool refuse_unbound(Expansion *expansion, const ElementTask *task, const char *what)
{
    const char *name = task->name->symbol.name;
    const ElementTask *use = task->block->frame->use;
    if (use)
        return REFUSE(&expansion->context, use->element->where,
                      "the used graph needs a value for its %s '%s'\nadd <arg name=\"%s\" value=\"...\"/>",
                      what, name, name);
    return fail_at(expansion->context.error, ERROR_USAGE, task->element->where,
                   "the %s '%s' has no value\ngive it one: %s=VALUE", what, name, name);
}

static bool assume_param(Expansion *expansion, ElementTask *task)
{
    const Symbol *symbol = &task->name->symbol;
    const Declaration *declared = document_find(task->block->frame->document, symbol->name, NULL);
    if (expansion->forms_only)
        return false;
    if (task->block->frame->use || expansion->mode == EXPAND_RUN ||
        (symbol->kind == SYMBOL_WORD && !declared->choices))
        return refuse_unbound(expansion, task, "param");
    expansion->context.assumed = true;
    if (declared->choices)
        return take_text(expansion, task, guess_choice(expansion->guess, symbol->name, declared->choices));
    if (symbol->kind == SYMBOL_TYPE)
        return take_text(expansion, task, guess_type(expansion->guess, symbol->name));
    return take_text(
        expansion, task,
        arena_printf(expansion->context.scratch, "%" PRId64, guess_value(expansion->guess, symbol->name)));
}

static bool resolve(Expansion *expansion, ElementTask *task)
{
    Symbol *symbol = &task->name->symbol;
    const Expr *type = element_get(task->element, "type"), *fallback = element_get(task->element, "default");
    const Element *wire = task_wire(task);
    const char *text = bound_text(expansion, task);
    if (type && symbol->kind == SYMBOL_NUMBER && !evaluate_type(&expansion->context, type, &symbol->type))
        return false;
    if (wire)
        look_outside(expansion, task);
    if (!(wire       ? take_value(expansion, task, element_get(wire, "value"))
          : text     ? take_text(expansion, task, text)
          : fallback ? take_value(expansion, task, fallback)
                     : assume_param(expansion, task)))
        return false;
    name_publish(expansion, task->name);
    return true;
}

bool start_param(Expansion *expansion, ElementTask *task)
{
    const char *type = element_text(task->element, "type");
    SymbolKind kind = g_strcmp0(type, "type") == 0   ? SYMBOL_TYPE
                      : g_strcmp0(type, "word") == 0 ? SYMBOL_WORD
                                                     : SYMBOL_NUMBER;
    return name_declare(expansion, task, kind) && task_then(task, resolve, ROUND_DECLARE);
}

bool start_dimension(Expansion *expansion, ElementTask *task)
{
    if (!name_declare(expansion, task, SYMBOL_NUMBER))
        return false;
    task->name->open = !task_wire(task) && !bound_text(expansion, task);
    task->name->origin = task->name->open ? NULL : "as given";
    return task->name->open || task_then(task, resolve, ROUND_DECLARE);
}

static bool assume_dimension(Expansion *expansion, ElementTask *task)
{
    expansion->context.assumed = true;
    name_publish_number(expansion, task->name,
                        (Quantity){number_int(guess_size(expansion->guess, task->name->symbol.name, 0))});
    return true;
}

void close_dimensions(Expansion *expansion)
{
    ElementBlock *root = &expansion->root;
    for (ElementTask *task = root->tasks; task < root->tasks + root->task_count; task++) {
        if (task->name && task->name->open && !task->name->symbol.ready) {
            task->step = assume_dimension;
            task_attempt(expansion, task);
        }
    }
}
