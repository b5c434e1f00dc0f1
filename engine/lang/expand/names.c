/* The names of a graph: where they live, and how a buffer gets its type and shape. */
#include "lang/expand/expansion.h"

Name *name_add(Expansion *expansion, ElementBlock *block, const char *text, Where where, SymbolKind kind)
{
    Name *name = ARENA_NEW(expansion->context.scratch, Name, 1);
    name->symbol = (Symbol){text, where, kind};
    name->block = block;
    scope_add(&block->scope, expansion->context.scratch, &name->symbol);
    ElementTask *waiters =
        g_hash_table_size(expansion->unknown) ? g_hash_table_lookup(expansion->unknown, text) : NULL;
    if (waiters) {
        g_hash_table_remove(expansion->unknown, text);
        tasks_wake(expansion, &waiters);
    }
    return name;
}

bool name_check(Context *context, const char *text, Where where)
{
    return expr_is_name(text) || REFUSE(context, where,
                                        "'%s' cannot be a name\nuse letters, digits and '_', do not start "
                                        "with a digit, and avoid and, or, not, if, else and None",
                                        text);
}

bool name_declare(Expansion *expansion, ElementTask *task, SymbolKind kind)
{
    Context *context = &expansion->context;
    const Expr *word = element_get(task->element, "name");
    const char *text = evaluate_word(context, word);
    if (!text || !name_check(context, text, word->where))
        return false;
    ElementBlock *block = word->text ? task->block : task->block->home;
    const Symbol *earlier = scope_own(&block->scope, text);
    if (earlier)
        return REFUSE(context, word->where, "'%s' is declared twice\nthe other is on line %d", text,
                      earlier->where.line);
    task->name = name_add(expansion, block, text, task->element->where, kind);
    task->name->task = task->name->declarer = task;
    return true;
}

void name_publish(Expansion *expansion, Name *name)
{
    name->symbol.ready = true;
    name->symbol.assumed |= expansion->context.assumed;
    name->symbol.differs |= expansion->context.differs && name->symbol.kind == SYMBOL_NUMBER;
    name->declarer = NULL;
    tasks_wake(expansion, &name->waiters);
}

void name_publish_number(Expansion *expansion, Name *name, Quantity value)
{
    name->symbol.quantity = value;
    name_publish(expansion, name);
}

bool name_await(Expansion *expansion, Name *name)
{
    expansion->context.awaited = &name->symbol;
    return false;
}

bool name_settle(Expansion *expansion, Name *name, Type type, const Shape *shape)
{
    Context *context = &expansion->context;
    type = name->declared.type.kind ? name->declared.type : type;
    shape = name->declared.shaped ? &name->declared.shape : shape;
    if (!context_check_size(context, name->symbol.where, shape, type_size(type)))
        return false;
    Buffer *buffer = add_buffer(
        expansion, arena_printf(context->arena, "%s%s", name->block->frame->prefix, name->symbol.name),
        name->symbol.where, type, shape);
    buffer->role = name->role;
    g_hash_table_insert(expansion->named, buffer, name);
    name->symbol.region = region_whole(context->arena, buffer);
    name_publish(expansion, name);
    if (name->symbol.assumed && shape->rank > 0)
        buffer->shape_label =
            name->shape_text ? name->shape_text : guess_label(expansion->guess, context->arena, shape);
    return true;
}

/* The name that a target starts with; NULL, and no failure, if there is none. */
static bool find_target(Context *context, const Expr *target, const char **text, Name **name)
{
    while (target->kind == EXPR_SUBSCRIPT)
        target = target->args[0];
    *name = NULL;
    *text = NULL;
    if (target->kind != EXPR_WORD)
        return true;
    *text = evaluate_word(context, target);
    *name = *text ? (Name *)scope_find(context->scope, *text) : NULL;
    return *text != NULL;
}

bool target_introduce(Expansion *expansion, ElementTask *task, ElementBlock *block, const Expr *target,
                      Name **found)
{
    const char *text;
    Name *name;
    if (!find_target(&expansion->context, target, &text, &name))
        return false;
    if (!name && target->kind == EXPR_WORD) {
        if (!name_check(&expansion->context, text, target->where))
            return false;
        while (block->branch)
            block = block->parent;
        name =
            name_add(expansion, target->text ? block : block->home, text, task->element->where, SYMBOL_ARRAY);
        name->implicit = true;
    }
    if (name && !found) {
        name->written_in = target->kind != EXPR_WORD ? expansion->nest : name->written_in;
        name->sliced |= target->kind != EXPR_WORD;
        name->writer = name->writer || target->kind != EXPR_WORD ? name->writer : task;
    }
    if (found)
        *found = name;
    return true;
}

/* The name if the target is all of a buffer that has no type or shape yet. */
static bool find_unsettled(Expansion *expansion, const Expr *target, Name **name)
{
    const char *text;
    if (!find_target(&expansion->context, target, &text, name))
        return false;
    if (*name && (*name)->read_only)
        return REFUSE(&expansion->context, target->where, "'%s' is %s, so no node can write it\n%s", text,
                      (*name)->role == BUFFER_CARRY   ? "the value that a step starts with"
                      : (*name)->role == BUFFER_CONST ? "a const"
                                                      : "an input",
                      (*name)->role == BUFFER_CARRY
                          ? "write the carry's next instead"
                          : "write to a new name; a kernel that works in place takes in=\"a\" out=\"b\"");
    if (*name && ((*name)->symbol.ready || target->kind != EXPR_WORD))
        *name = NULL;
    return !*name || !((*name)->declarer || (*name)->carrier) || name_await(expansion, *name);
}

bool target_declared(Expansion *expansion, const Expr *target, Result *declared)
{
    Name *name;
    Region region;
    if (!find_unsettled(expansion, target, &name) ||
        (!name && !evaluate_region_for(&expansion->context, target, REGION_MEASURED, &region)))
        return false;
    expansion->context.assumed |= name && name->symbol.assumed;
    *declared = name ? name->declared : (Result){region.buffer->type, true, region_shape(&region)};
    return true;
}

/* A buffer takes its type from the first branch that writes it, which must not round what the other
 * writes. */
static bool check_branches_agree(Expansion *expansion, const Expr *target, const Region *region, Type offered)
{
    const Name *name = g_hash_table_lookup(expansion->named, region->buffer);
    Type type = region->buffer->type;
    bool inferred = name && target->kind == EXPR_WORD && !name->declared.type.kind && !name->carrier &&
                    name->written_in && name->written_in != expansion->nest &&
                    name->written_in->loop->control.kind != LOOP_REPEAT;
    bool holds = type_is_scalar(offered) && type.kind != TYPE_RECORD && type.scalar >= SCALAR_FLOAT &&
                 offered.scalar <= type.scalar;
    return !inferred || holds || type_equal(type, offered) ||
           REFUSE(&expansion->context, target->where,
                  "one branch makes '%s' a %s, and the other a %s\ndeclare its type, as in <%s name=\"%s\" "
                  "type=\"float\"/>",
                  name->symbol.name, type_name(type), type_name(offered),
                  name->role == BUFFER_OUTPUT ? "output" : "buffer", name->symbol.name);
}

bool target_region(Expansion *expansion, const Expr *target, const Result *offer, Region *region)
{
    Name *name;
    if (!find_unsettled(expansion, target, &name))
        return false;
    if (name && !offer)
        return REFUSE(&expansion->context, target->where,
                      "the %s of '%s' cannot be inferred from a kernel\ndeclare both, as in <%s name=\"%s\" "
                      "type=\"float\" shape=\"n\"/>",
                      name->declared.shaped      ? "type"
                      : name->declared.type.kind ? "shape"
                                                 : "type and shape",
                      name->symbol.name, name->role == BUFFER_OUTPUT ? "output" : "buffer",
                      name->symbol.name);
    if (name && !name_settle(expansion, name, offer->type, &offer->shape))
        return false;
    if (!name)
        return evaluate_region_for(&expansion->context, target, REGION_WRITTEN, region) &&
               (!offer || check_branches_agree(expansion, target, region, offer->type));
    name->written_in = expansion->nest;
    *region = name->symbol.region;
    return true;
}

bool target_fits(const Region *region, const Shape *shape)
{
    Shape own = region_shape(region);
    return shape_equal(&own, shape) || (shape_count(&own) == 1 && shape_count(shape) == 1);
}
