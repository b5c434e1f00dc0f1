/* Words in expressions: filling in their braces, and finding the symbol, function, type or field they
 * name. */
#include "lang/expr/evaluate.h"

#include "lang/xml/grammar.h"

#include <string.h>

enum { LONGEST_TEXT = 1 << 16 };

static bool calls_type(const Expr *expr)
{
    return expr->kind == EXPR_CALL && expr->function == function_of(DO_TYPE) && expr->count == 1;
}

static bool append_number(Context *context, const Expr *expr, bool keep_point, GString *text)
{
    Number number;
    int64_t whole;
    char digits[NUMBER_TEXT_SIZE];
    bool was_probing = context->probing;
    context->probing = false;
    bool ok = evaluate_number(context, expr, &number);
    context->probing = was_probing;
    if (!ok)
        return false;
    if (!keep_point && number_whole(number, &whole))
        number = number_int(whole);
    number_text(number, SCALAR_DOUBLE, digits);
    if (keep_point && *digits == '-' && g_str_has_suffix(text->str, "-")) /* C would read a decrement */
        g_string_append_c(text, ' ');
    g_string_append(text, digits);
    if (number.kind == NUMBER_FLOAT && !strpbrk(digits, ".en"))
        g_string_append(text, ".0");
    return true;
}

static bool append_piece(Context *context, const Expr *piece, bool keep_point, GString *text)
{
    const Symbol *symbol;
    Type type;
    if (!evaluate_symbol(context, piece, &symbol))
        return false;
    if (piece->kind == EXPR_PIECE) {
        g_string_append(text, piece->text);
    } else if (symbol && symbol->kind == SYMBOL_WORD) {
        g_string_append(text, symbol->word);
    } else if (calls_type(piece) || (symbol && symbol->kind == SYMBOL_TYPE)) {
        if (!evaluate_type(context, piece, &type))
            return false;
        g_string_append(text, type_name(type));
    } else {
        return append_number(context, piece, keep_point, text);
    }
    return true;
}

static const char *fill(Context *context, const Expr *word, bool keep_point)
{
    if (word->text)
        return word->text;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < word->count; i++)
        if (!append_piece(context, word->args[i], keep_point, text))
            return NULL;
    if (text->len <= LONGEST_TEXT)
        return arena_copy(context->scratch, text->str, text->len + 1, 1);
    fail_at(context->error, ERROR_GRAPH, word->where,
            "with its braces filled in, this is longer than the limit of %d bytes", LONGEST_TEXT);
    return NULL;
}

const char *evaluate_word(Context *context, const Expr *word)
{
    return fill(context, word, false);
}

const char *evaluate_code(Context *context, const Expr *word)
{
    return fill(context, word, true);
}

const char *evaluate_choice(Context *context, const Expr *expr)
{
    if (expr->kind != EXPR_WORD) {
        fail_at(context->error, ERROR_GRAPH, expr->where, "a word is needed here");
        return NULL;
    }
    const char *word = evaluate_word(context, expr);
    Symbol *symbol = word ? scope_find(context->scope, word) : NULL;
    if (!symbol || symbol->kind != SYMBOL_WORD)
        return word;
    return context_lookup(context, word, expr->where) ? symbol->word : NULL;
}

bool evaluate_option(Context *context, const Expr *word, const char *const *choices, const char *what,
                     int *choice)
{
    const char *text = evaluate_word(context, word);
    /* A flag may come from a test in braces. */
    if (text && !word->text && choices == flag_words && (strcmp(text, "0") == 0 || strcmp(text, "1") == 0))
        text = flag_words[*text - '0'];
    return text && (*choice = grammar_choose(choices, text, what, word->where, context->error)) >= 0;
}

static bool find_ragged_member(Context *context, const Expr *field, const Symbol **symbol)
{
    static const char *const members[] = {"count", "offsets", "shapes", NULL};
    const Symbol *base;
    if (field->args[0]->kind != EXPR_WORD || !field->name->text ||
        !g_strv_contains(members, field->name->text))
        return true;
    if (!evaluate_symbol(context, field->args[0], &base))
        return false;
    if (base->ragged)
        *symbol = context_lookup(
            context, arena_printf(context->scratch, "%s.%s", base->name, field->name->text), field->where);
    return !base->ragged || *symbol;
}

bool evaluate_symbol(Context *context, const Expr *expr, const Symbol **symbol)
{
    *symbol = NULL;
    if (expr->kind != EXPR_WORD)
        return expr->kind != EXPR_FIELD || find_ragged_member(context, expr, symbol);
    bool differed = context->differs;
    context->differs = false;
    const char *name = fill(context, expr, expr->count == 1);
    Symbol literal = {.ready = true, .differs = context->differs};
    context->differs |= differed;
    if (name && !expr->text && expr_read_number(name, &literal.quantity.number))
        *symbol = ARENA_COPY(context->scratch, Symbol, &literal, 1);
    else if (name)
        *symbol = context_lookup(context, name, expr->where);
    return *symbol != NULL;
}

static void suggest_types(const Scope *scope, Suggestion *suggestion)
{
    static const char *const foreign[][2] = {
        {"int8", "char"},      {"uint8", "uchar"},       {"int16", "short"},
        {"uint16", "ushort"},  {"int32", "int"},         {"uint32", "uint"},
        {"int64", "long"},     {"uint64", "ulong"},      {"float32", "float"},
        {"float64", "double"}, {"complex64", "cfloat"},  {"complex128", "cdouble"},
        {"complex", "cfloat"}, {"bool", "uchar"},        {"byte", "uchar"},
        {"unsigned", "uint"},  {"unsigned int", "uint"}, {"unsigned char", "uchar"},
        {"integer", "int"},    {"size_t", "ulong"},
    };
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++)
        suggestion_offer(suggestion, scalar_name(scalar));
    for (; scope; scope = scope->parent)
        for (const Symbol *symbol = scope->symbols; symbol; symbol = symbol->next)
            if (symbol->kind == SYMBOL_TYPE)
                suggestion_offer(suggestion, symbol->name);
    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++)
        if (strcmp(suggestion->word, foreign[i][0]) == 0)
            *suggestion = (Suggestion){suggestion->word, foreign[i][1], 0};
}

/* Leaves *type unknown if there is none of that name. */
static bool find_type(Context *context, const char *name, Where where, Type *type)
{
    *type = type_parse(name);
    const Symbol *symbol = type->kind ? NULL : scope_find(context->scope, name);
    if (!symbol || symbol->kind != SYMBOL_TYPE)
        return true;
    *type = symbol->type;
    return context_lookup(context, name, where) != NULL;
}

bool evaluate_type(Context *context, const Expr *expr, Type *type)
{
    /* Not by way of its name, which a used graph may not know. */
    if (expr->kind == EXPR_WORD && expr->count == 1)
        return evaluate_type(context, expr->args[0], type);
    Region region;
    if (calls_type(expr) && evaluate_region_for(context, expr->args[0], REGION_AROUND, &region)) {
        *type = region.buffer->type;
        return true;
    }
    const char *name = calls_type(expr) ? NULL : evaluate_choice(context, expr);
    if (!name || !find_type(context, name, expr->where, type))
        return false;
    if (type->kind)
        return true;
    Suggestion suggestion = {.word = name};
    suggest_types(context->scope, &suggestion);
    return REFUSE(context, expr->where, "unknown type '%s'%s", name,
                  suggestion.best ? context_keep(context, suggestion_text(&suggestion))
                                  : "\ntypes have OpenCL C's names, such as uchar, int, float and float4");
}

static bool refuse_function(Context *context, const Expr *call, const char *name)
{
    static const char *const reductions[] = {"mean", "std", "median", "argmin", "argmax", NULL};
    if (g_strv_contains(reductions, name))
        return REFUSE(context, call->where,
                      "unknown function '%s'\nuse a node: <reduce op=\"%s\" in=\"a\" out=\"b\"/>", name,
                      name);
    Suggestion suggestion = {.word = name};
    function_suggest(&suggestion);
    suggest_types(context->scope, &suggestion);
    return REFUSE(context, call->where, "unknown function '%s'%s", name,
                  context_keep(context, suggestion_text(&suggestion)));
}

bool evaluate_callee(Context *context, const Expr *call, const Function **function, Type *type)
{
    *function = call->function;
    *type = (Type){0};
    if (!*function) {
        const char *name = evaluate_word(context, call->name);
        if (!name || !find_type(context, name, call->where, type))
            return false;
        if (g_str_has_prefix(name, "as_") && !type->kind && type_parse(name + 3).kind) {
            *type = type_parse(name + 3);
            name = "as_int"; /* any reinterpretation will do: the type says the rest */
        }
        *function =
            function_find(type_is_scalar(*type) && !g_str_has_prefix(name, "as_") ? type_name(*type) : name);
        if (!*function)
            return type->kind || refuse_function(context, call, name);
    }
    Operation operation = (*function)->operation;
    if (!type->kind && (operation == DO_CAST || operation == DO_BITCAST))
        *type = type_of((*function)->scalar);
    if (expr_is_fold(call))
        return true;
    if (operation == DO_SUM)
        return REFUSE(
            context, call->where,
            "sum runs over an index, as in sum(a[k] for k in range(n))\nfor a whole array or an axis, use "
            "a node: <reduce op=\"sum\" in=\"a\" out=\"b\"/>");
    bool open = operation == DO_MIN || operation == DO_MAX || operation == DO_SAMPLE;
    int arity = (*function)->arity;
    return call->count == arity || (open && call->count > arity) ||
           REFUSE(context, call->where, "%s takes %s%d argument%s, not %d%s", (*function)->name,
                  open ? "at least " : "", arity, arity == 1 ? "" : "s", call->count,
                  open && operation != DO_SAMPLE ? "\nfor the extreme of a whole array, use <reduce>" : "");
}

static bool pick_lanes(const char *name, Type type, Member *member)
{
    const char *letters = strchr("xyzw", *name) ? "xyzw" : *name == 's' ? "0123456789abcdef" : "rgba";
    name += *name == 's';
    size_t count = strlen(name);
    if (count == 0 || (count > 4 && count != 8 && count != 16))
        return false;
    *member = (Member){.type = type, .count = 1, .swizzled = true};
    member->type.lanes = (int)count;
    for (size_t i = 0; i < count; i++) {
        const char *letter = strchr(letters, g_ascii_tolower(name[i]));
        if (!letter || letter - letters >= type.lanes)
            return false;
        member->lanes[i] = (int)(letter - letters);
    }
    return true;
}

bool evaluate_member(Context *context, const Expr *field, Type type, Member *member)
{
    const char *name = evaluate_word(context, field->name);
    if (!name)
        return false;
    Suggestion suggestion = {.word = name};
    int first = 0;
    for (int i = 0; type.kind == TYPE_RECORD && i < type.record->field_count; i++) {
        const Field *candidate = &type.record->fields[i];
        *member = (Member){candidate->type, candidate->count, first};
        if (strcmp(name, candidate->name) == 0)
            return true;
        first += candidate->count * type_part_count(candidate->type);
        suggestion_offer(&suggestion, candidate->name);
    }
    if (type.kind == TYPE_COMPLEX) {
        *member = (Member){type_of(type.scalar), 1, strcmp(name, "imag") == 0 || strcmp(name, "y") == 0};
        if (member->first || strcmp(name, "real") == 0 || strcmp(name, "x") == 0)
            return true;
    }
    if (type.kind == TYPE_NUMBER && type.lanes > 1 && pick_lanes(name, type, member))
        return true;
    return REFUSE(context, field->name->where, "%s has no %s '%s'%s", type_name(type),
                  type.kind == TYPE_NUMBER && type.lanes > 1 ? "lane" : "field", name,
                  context_keep(context, suggestion_text(&suggestion)));
}
