/* <kernel> and its arguments. */
#include "lang/expand/expansion.h"

#include <inttypes.h>
#include <string.h>

static bool evaluate_sampler(Context *context, const Expr *expr, Sampler *sampler)
{
    /* The first five are in the order of Addressing. */
    static const char *const known[] = {"none",    "clamp_to_edge", "clamp",      "repeat", "mirrored_repeat",
                                        "nearest", "linear",        "normalized", NULL};
    const char *text = evaluate_word(context, expr);
    if (!text)
        return false;
    g_auto(GStrv) words = g_strsplit_set(text, " ,|", -1);
    unsigned given = 0;
    *sampler = (Sampler){.addressing = ADDRESS_CLAMP_TO_EDGE};
    for (char **word = words; *word; word++) {
        int choice = **word ? grammar_choose(known, *word, "a word of sampler", expr->where, context->error)
                            : (int)G_N_ELEMENTS(known);
        if (choice < 0)
            return false;
        unsigned group = choice <= ADDRESS_MIRRORED_REPEAT ? 1 : choice < ADDRESS_MIRRORED_REPEAT + 3 ? 2 : 0;
        if (given & group)
            return REFUSE(context, expr->where, "a sampler has one %s, so '%s' is one too many",
                          group == 1 ? "addressing mode" : "filter", *word);
        given |= group;
        sampler->addressing = group == 1 ? (Addressing)choice : sampler->addressing;
        sampler->linear |= strcmp(*word, "linear") == 0;
        sampler->normalized |= strcmp(*word, "normalized") == 0;
    }
    return sampler->normalized || sampler->addressing < ADDRESS_REPEAT ||
           REFUSE(context, expr->where,
                  "OpenCL allows '%s' only with normalized coordinates\nadd 'normalized'",
                  known[sampler->addressing]);
}

/* Each part is a host number, an element that a buffer holds already, or the result of a map of its own. */
static bool add_device_values(Expansion *expansion, ElementTask *task, const char *name, const Expr *expr,
                              GArray *values)
{
    Context *context = &expansion->context;
    g_auto(Body) body = {context};
    if (!body_compile(&body, expr))
        return false;
    if (shape_count(&body.domain) != 1)
        return REFUSE(context, expr->where,
                      "a value can read single elements, but this has the shape %s\npick one, as in a[0], or "
                      "pass the array with in=",
                      context_shape_text(context, body.domain));
    for (int i = 0, count = body.result.count * type_part_count(body.result.type); i < count; i++) {
        Term *term = body.result.parts[i];
        ArgValue value = {0};
        if (term->known || term->op == OP_UNIFORM) {
            value.quantity = term->value;
        } else if (term->op == OP_LOAD && type_is_scalar(term->read->region.buffer->type)) {
            value.element = term->read->region;
        } else {
            value.element = add_temporary(expansion, task, name, type_of(term->type), &(Shape){0});
            add_implied_map(
                expansion, task, task->block->nest,
                code_finish(&body.code, context->arena, &term, &value.element, &(Shape){0}, NULL));
        }
        g_array_append_val(values, value);
    }
    return true;
}

static bool evaluate_values(Expansion *expansion, ElementTask *task, const Expr *list, Arg *arg)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(ArgValue));
    if (!(list = evaluate_items(&expansion->context, list)))
        return false;
    if (list->count == 0)
        return REFUSE(&expansion->context, list->where, "the value is empty");
    for (int i = 0; i < list->count; i++) {
        ArgValue value = {0};
        bool on_device;
        if (!evaluate_if_host(&expansion->context, list->args[i], &value.quantity, &on_device) ||
            (on_device && !add_device_values(expansion, task, arg->name, list->args[i], values)))
            return false;
        if (!on_device)
            g_array_append_val(values, value);
    }
    arg->value_count = (int)values->len;
    arg->values = ARENA_COPY(expansion->context.arena, ArgValue, values->data, values->len);
    return true;
}

/* A kernel that sees the whole buffer, but writes a Selection of it, gets another such buffer to pick that
 * from. */
static bool view_whole_selection(Expansion *expansion, const Expr *target, Region *out)
{
    Context *context = &expansion->context;
    ElementTask *task = expansion->task;
    Region around, picked;
    if (!evaluate_region_for(context, target, REGION_AROUND, &around))
        return false;
    const Buffer *buffer = around.buffer;
    if (buffer == out->buffer)
        return true;
    if (!evaluate_region_for(context, target->args[0], REGION_AROUND, &picked) ||
        !(target = evaluate_generators(context, target)))
        return false;
    picked.buffer = around.buffer =
        add_buffer(expansion, buffer->name, task->element->where, buffer->type, &buffer->shape);
    bool ok = evaluate_slices(context, target, REGION_READ, &picked) &&
              add_short_map(expansion, task, expansion->nest, "a", &picked, NULL, out);
    *out = around;
    return ok;
}

/* Local memory for a count that changes from step to step is as large as the greatest. */
static bool evaluate_local_count(Context *context, const Expr *expr, int64_t *count)
{
    Quantity quantity;
    Extremes counts;
    if (!evaluate_whole(context, expr, &quantity, &counts))
        return false;
    *count = quantity.formula ? MAX(counts.most, 0) : counts.most;
    return (*count >= 0 && *count <= INT32_MAX) ||
           REFUSE(context, expr->where, "local memory cannot hold %" PRId64 " elements", *count);
}

static bool evaluate_arrays(Expansion *expansion, const Element *element, Arg *arg)
{
    Context *context = &expansion->context;
    const Expr *in = element_get(element, "in"), *out = element_get(element, "out");
    const Expr *view = element_get(element, "view"), *clear = element_get(element, "clear");
    const Expr *normalised = element_get(element, "normalised");
    int whole = 0, clears = 1, fractions = 0;
    if ((view && !evaluate_option(context, view, view_words, "view", &whole)) ||
        (clear && !evaluate_option(context, clear, flag_words, "clear", &clears)) ||
        (normalised && !evaluate_option(context, normalised, flag_words, "normalised", &fractions)) ||
        (in && !evaluate_region_for(context, in, whole ? REGION_AROUND : REGION_READ, &arg->in)))
        return false;
    arg->whole = whole;
    arg->normalised = !normalised ? NORMALISED_UNSAID : fractions ? NORMALISED_YES : NORMALISED_NO;
    arg->clear = clears && !in;
    Result offer = in ? (Result){arg->in.buffer->type, true, region_shape(&arg->in)} : (Result){0};
    if (out && (!target_region(expansion, out, in ? &offer : NULL, &arg->out) ||
                (whole && out->kind == EXPR_SUBSCRIPT && !view_whole_selection(expansion, out, &arg->out))))
        return false;
    if (!in || !out ||
        ((arg->as.kind || type_equal(offer.type, arg->out.buffer->type)) &&
         region_bytes(&arg->in) == region_bytes(&arg->out)))
        return true;
    return REFUSE(context, out->where, "in and out are one array, but '%s' is %s %s and '%s' is %s %s",
                  element_text(element, "in"), type_name(offer.type),
                  context_shape_text(context, offer.shape), element_text(element, "out"),
                  type_name(arg->out.buffer->type), context_shape_text(context, region_shape(&arg->out)));
}

static bool find_kind(Context *context, const Element *element, Arg *arg)
{
    bool out = element_get(element, "out"), arrays = out || element_get(element, "in");
    const bool forms[] = {[ARG_BUFFER] = arrays,
                          [ARG_VALUE] = element_get(element, "value"),
                          [ARG_LOCAL] = element_get(element, "local"),
                          [ARG_SAMPLER] = element_get(element, "sampler"),
                          [ARG_UNUSED] = element_flag(element, "unused")};
    int count = 0;
    for (size_t kind = 0; kind < G_N_ELEMENTS(forms); kind++) {
        count += forms[kind];
        arg->kind = forms[kind] ? (ArgKind)kind : arg->kind;
    }
    if (count != 1)
        return REFUSE(context, element->where,
                      "the argument '%s' needs exactly one of in/out, value, local, sampler and unused",
                      arg->name);
    if (!arrays && (element_get(element, "view") || element_get(element, "normalised")))
        return REFUSE(context, element->where, "%s goes with in or out",
                      element_get(element, "view") ? "view" : "normalised");
    return out || !element_get(element, "clear") || REFUSE(context, element->where, "clear goes with out");
}

static bool evaluate_arg(Expansion *expansion, ElementTask *task, const Element *element, Arg *arg)
{
    Context *context = &expansion->context;
    const Expr *name = element_get(element, "name"), *as = element_get(element, "as"),
               *local = element_get(element, "local");
    *arg = (Arg){evaluate_word(context, name), element->where};
    if (!arg->name || !find_kind(context, element, arg) || (as && !evaluate_type(context, as, &arg->as)))
        return false;
    arg->name = name->text ? name->text : arena_printf(context->arena, "%s", arg->name);
    switch (arg->kind) {
    case ARG_BUFFER: return evaluate_arrays(expansion, element, arg);
    case ARG_VALUE: return evaluate_values(expansion, task, element_get(element, "value"), arg);
    case ARG_SAMPLER: return evaluate_sampler(context, element_get(element, "sampler"), &arg->sampler);
    case ARG_LOCAL: return evaluate_local_count(context, local, &arg->local_count);
    default: return true;
    }
}

/* Adds an argument for each of the names between the commas of an <arg>. */
static bool add_args(Context *context, const Arg *arg, GArray *args)
{
    g_auto(GStrv) names = strchr(arg->name, ',') ? g_strsplit(arg->name, ",", -1) : NULL;
    for (guint first = args->len, i = 0; names ? names[i] != NULL : i == 0; i++) {
        Arg named = *arg;
        named.name = names ? arena_printf(context->arena, "%s", g_strstrip(names[i])) : arg->name;
        if (i > 0 && arg->kind == ARG_BUFFER) {
            named.alias = g_array_index(args, Arg, first).name;
            named.in = named.out = (Region){0};
        }
        if (args->len == MAX_ARGUMENTS)
            return REFUSE(context, arg->where, "the kernel has more arguments than the limit of %d",
                          MAX_ARGUMENTS);
        for (guint other = 0; other < args->len; other++)
            if (strcmp(g_array_index(args, Arg, other).name, named.name) == 0)
                return REFUSE(context, arg->where,
                              "the argument '%s' is given twice\nfor one array that is read and written, use "
                              "one <arg> with in and out",
                              named.name);
        g_array_append_val(args, named);
    }
    return true;
}

static bool imply_value(Context *context, const ElementTask *task, const Symbol *symbol, GArray *implied)
{
    if (!context_lookup(context, symbol->name, task->element->where))
        return false;
    Arg arg = {arena_printf(context->arena, "%s", symbol->name), task->element->where, ARG_VALUE,
               .assumed = take_assumed(context, task)};
    if (symbol->kind != SYMBOL_NUMBER)
        return true;
    arg.value_count = symbol->type.kind ? type_part_count(symbol->type) : 1;
    arg.values = ARENA_NEW(context->arena, ArgValue, arg.value_count);
    for (int i = 0; i < arg.value_count; i++)
        arg.values[i].quantity = symbol_parts(symbol)[i];
    g_array_append_val(implied, arg);
    return true;
}

/* Offers the numbers in scope to value parameters that have no <arg>. Only the compiler knows the parameters,
 * so these are all whose names the source may use. */
static bool imply_values(Expansion *expansion, const ElementTask *task, const GArray *args, Kernel *kernel)
{
    Context *context = &expansion->context;
    g_autoptr(GArray) implied = g_array_new(FALSE, FALSE, sizeof(Arg));
    context->assumed = task->assumed;
    for (const Scope *scope = context->scope; scope; scope = scope->parent) {
        for (const Symbol *symbol = scope->values; symbol; symbol = symbol->next_value) {
            bool wanted = symbol->kind == SYMBOL_NUMBER &&
                          scope_find(context->scope, symbol->name) == symbol &&
                          program_may_name(expansion, kernel->entry->program, symbol->name);
            for (guint i = 0; wanted && i < args->len; i++)
                wanted = strcmp(g_array_index(args, Arg, i).name, symbol->name) != 0;
            if (wanted && !imply_value(context, task, symbol, implied))
                return false;
        }
    }
    kernel->implied = ARENA_COPY(context->arena, Arg, implied->data, implied->len);
    kernel->implied_count = (int)implied->len;
    return true;
}

static bool build_kernel(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    const Element *element = task->element;
    if (element->child_count > MAX_ARGUMENTS)
        return REFUSE(context, element->where,
                      "the kernel has more arguments and defines than the limit of %d", MAX_ARGUMENTS);
    Kernel kernel = {0};
    g_autoptr(GArray) args = g_array_new(FALSE, FALSE, sizeof(Arg));
    for (int i = 0; i < element->child_count; i++) {
        Arg arg;
        if (element->children[i]->kind != ELEMENT_ARG)
            continue;
        if (!evaluate_arg(expansion, task, element->children[i], &arg))
            return false;
        arg.assumed = take_assumed(context, task);
        if (!add_args(context, &arg, args))
            return false;
    }
    if (!(kernel.entry = kernel_entry(expansion, task)))
        return false;
    kernel.assumed_program = take_assumed(context, task);
    if (!evaluate_launch(expansion, task, &kernel) || !imply_values(expansion, task, args, &kernel))
        return false;
    Node *node = add_node(expansion, task, NODE_KERNEL, NULL);
    if (!node)
        return false;
    kernel.arg_count = (int)args->len;
    kernel.args = ARENA_COPY(context->arena, Arg, args->data, args->len);
    node->kernel = ARENA_COPY(context->arena, Kernel, &kernel, 1);
    node->name = element_get(element, "name") ? node->name : kernel.entry->name;
    return true;
}

bool start_kernel(Expansion *expansion, ElementTask *task)
{
    for (int i = 0; i < task->element->child_count; i++) {
        const Expr *out = element_get(task->element->children[i], "out");
        if (out && !target_introduce(expansion, task, task->block, out, NULL))
            return false;
    }
    return task_then(task, build_kernel, ROUND_BUILD);
}
