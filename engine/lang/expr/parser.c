#include "lang/expr/parser.h"

#include "ir/limits.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum { NOT_LEVEL = 3, UNARY_LEVEL = 11 };

typedef struct {
    Arena *arena;
    const char *at;
    const char *followed; /* the cursor is at this place of the text */
    Cursor cursor;
    GPtrArray *stack; /* the arguments of the nodes that are being read */
    int depth, brace_depth;
    GError **error;
} Parser;

static Expr *parse_value(Parser *parser);
static Expr *parse_block(Parser *parser);
static Expr *parse_level(Parser *parser, int level);

static Where here(Parser *parser)
{
    cursor_follow(&parser->cursor, parser->followed, parser->at);
    parser->followed = parser->at;
    return parser->cursor.where;
}

static bool is_letter(const char *at)
{
    return *at == '_' || (*at & 0x80 ? g_unichar_isalpha(g_utf8_get_char(at)) : g_ascii_isalpha(*at));
}

static bool continues_word(const char *at)
{
    return is_letter(at) || g_ascii_isdigit(*at) || *at == '{';
}

static void skip_spaces(Parser *parser)
{
    while (*parser->at & 0x80 ? g_unichar_isspace(g_utf8_get_char(parser->at)) : g_ascii_isspace(*parser->at))
        parser->at = g_utf8_next_char(parser->at);
}

static bool sees(Parser *parser, const char *token)
{
    skip_spaces(parser);
    size_t length = strlen(token);
    return *parser->at == *token && strncmp(parser->at, token, length) == 0 &&
           !(is_letter(token) && continues_word(parser->at + length));
}

static bool takes(Parser *parser, const char *token)
{
    bool seen = sees(parser, token);
    parser->at += seen ? strlen(token) : 0;
    return seen;
}

static Expr *refuse(Parser *parser, const char *message)
{
    fail_at(parser->error, ERROR_GRAPH, here(parser), "%s", message);
    return NULL;
}

static Expr *unexpected(Parser *parser, const char *wanted)
{
    static const char *const hints[][2] = {
        {"&&", "\nwrite 'and'"},
        {"||", "\nwrite 'or'"},
        {"!", "\nwrite 'not'"},
        {"?", "\nwrite where(condition, a, b)"},
        {"for", "\nit goes inside sum(...), min(...) or max(...)"},
        {"=", "\ncompare with '=='; a named value ends with ';'"},
        {",", "\na fraction is written with a point, as in 0.5"},
        {"\xe2\x88\x92", "\nwrite the plain minus sign, '-'"},
        {"\xe2\x80\x93", "\nwrite the plain minus sign, '-'"},
    };
    const char *hint = "";
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++)
        hint = sees(parser, hints[i][0]) ? hints[i][1] : hint;
    const char *end = *parser->at ? g_utf8_next_char(parser->at) : parser->at;
    while (continues_word(parser->at) && continues_word(end) && end - parser->at < 40)
        end = g_utf8_next_char(end);
    g_autofree char *message = *parser->at ? g_strdup_printf("expected %s, but found '%.*s'%s", wanted,
                                                             (int)(end - parser->at), parser->at, hint)
                                           : g_strdup_printf("expected %s, but the expression ends", wanted);
    return refuse(parser, message);
}

static Expr *closed_by(Parser *parser, Expr *expr, const char *token)
{
    char quoted[8];
    g_snprintf(quoted, sizeof quoted, "'%s'", token);
    return !expr || takes(parser, token) ? expr : unexpected(parser, quoted);
}

/* Starts a node. Its arguments are pushed next, and finish() collects them. */
static Expr *start(Parser *parser, ExprKind kind, Where where)
{
    Expr *expr = ARENA_NEW(parser->arena, Expr, 1);
    *expr = (Expr){.kind = kind, .where = where, .count = (int)parser->stack->len};
    return expr;
}

static bool push(Parser *parser, Expr *arg)
{
    g_ptr_array_add(parser->stack, arg);
    return arg != NULL;
}

static Expr *finish(Parser *parser, Expr *expr)
{
    int base = expr->count;
    expr->count = (int)parser->stack->len - base;
    if (expr->count > 0)
        expr->args = ARENA_COPY(parser->arena, Expr *, parser->stack->pdata + base, expr->count);
    g_ptr_array_set_size(parser->stack, base);
    return expr;
}

static Expr *leaf(Parser *parser, ExprKind kind)
{
    return finish(parser, start(parser, kind, here(parser)));
}

static Expr *start_call(Parser *parser, Operation operation, Where where)
{
    Expr *call = start(parser, EXPR_CALL, where);
    call->function = function_of(operation);
    return call;
}

static bool descend(Parser *parser)
{
    return parser->depth++ <= MAX_NESTING ||
           fail_at(
               parser->error, ERROR_GRAPH, here(parser),
               "the expression is nested deeper than the limit of %d\nname its parts first: t = a + b; t * t",
               MAX_NESTING);
}

/* An expression of operators from `level` up, or one of these. */
enum { WITH_NAMINGS = -1, WITH_IF = 0 };

static Expr *deeper(Parser *parser, int level)
{
    Expr *expr = !descend(parser)        ? NULL
                 : level == WITH_NAMINGS ? parse_block(parser)
                 : level == WITH_IF      ? parse_value(parser)
                                         : parse_level(parser, level);
    parser->depth--;
    return expr;
}

/* The end of the literal at `text`, which starts with a digit or a point; NULL if it is too large. */
static const char *scan_number(const char *text, Number *number)
{
    char *end;
    bool hex = text[0] == '0' && g_ascii_tolower(text[1]) == 'x';
    errno = 0;
    *number = number_uint(g_ascii_strtoull(text, &end, hex ? 16 : 10));
    bool fits = errno == 0;
    if (*end == '.' || g_ascii_tolower(*end) == (hex ? 'p' : 'e')) {
        *number = number_float(g_ascii_strtod(text, &end));
        fits = isfinite(number->f);
        end += *end == 'f';
    }
    return fits ? end : NULL;
}

static bool starts_number(const char *at)
{
    return g_ascii_isdigit(at[*at == '.']);
}

bool expr_read_number(const char *text, Number *number)
{
    bool negative = *text == '-';
    const char *end = starts_number(text + negative) ? scan_number(text + negative, number) : NULL;
    return end && !*end && (!negative || !function_apply(function_of(DO_NEG), number, number));
}

bool expr_is_open(const Expr *expr)
{
    return expr->count > 0 && expr->args[expr->count - 1] &&
           expr->args[expr->count - 1]->kind == EXPR_ELLIPSIS;
}

bool expr_is_index(const Expr *subscript)
{
    return subscript->kind != EXPR_SLICE && subscript->kind != EXPR_NEW_AXIS &&
           subscript->kind != EXPR_ELLIPSIS;
}

bool expr_is_fold(const Expr *expr)
{
    Operation operation = expr->kind == EXPR_CALL && expr->function ? expr->function->operation : DO_CAST;
    return (operation == DO_SUM || operation == DO_MIN || operation == DO_MAX) && expr->count == 1 &&
           expr->args[0]->kind == EXPR_GENERATOR;
}

bool expr_is_name(const char *text)
{
    static const char *const keywords[] = {"and", "or", "not", "if", "else", "None", NULL};
    const char *end = text;
    while (continues_word(end) && *end != '{')
        end = g_utf8_next_char(end);
    return is_letter(text) && !*end && !g_strv_contains(keywords, text);
}

bool template_matches(const char *word, const char *name)
{
    if (!strchr(word, '{'))
        return strcmp(word, name) == 0;
    /* What lies between the first brace and the last is taken to spell anything. */
    size_t head = strcspn(word, "{");
    const char *tail = strrchr(word, '}') ? strrchr(word, '}') + 1 : "";
    return strncmp(word, name, head) == 0 && name[head] && g_str_has_suffix(name + head + 1, tail);
}

static void push_piece(Parser *parser, GString *text)
{
    if (text->len == 0)
        return;
    Expr *piece = leaf(parser, EXPR_PIECE);
    piece->text = arena_copy(parser->arena, text->str, text->len + 1, 1);
    push(parser, piece);
    g_string_truncate(text, 0);
}

/* Reads a name, or a literal with braces in it; or if `whole`, all the text. */
static Expr *parse_word(Parser *parser, bool whole)
{
    Expr *word = start(parser, EXPR_WORD, here(parser));
    g_autoptr(GString) text = g_string_new(NULL);
    bool numeric = starts_number(parser->at), braces = false;
    while (whole
               ? *parser->at
               : continues_word(parser->at) || starts_number(parser->at) || (numeric && *parser->at == '.')) {
        const char *at = parser->at;
        bool doubled = whole && (*at == '{' || *at == '}') && at[1] == *at;
        parser->at = g_utf8_next_char(at) + doubled;
        if (*at != '{' || doubled) {
            g_string_append_len(text, at, parser->at - at - doubled);
            continue;
        }
        braces = true;
        push_piece(parser, text);
        if (parser->brace_depth++ == MAX_BRACES)
            return refuse(parser,
                          "braces are nested deeper than the limit of 4\ninside {...}, names need no braces");
        Expr *inside = deeper(parser, WITH_NAMINGS);
        if (inside && whole && !sees(parser, "}"))
            return refuse(parser, "braces hold one expression\nwrite {{ and }} for plain braces");
        if (!push(parser, closed_by(parser, inside, "}")))
            return NULL;
        parser->brace_depth--;
    }
    if (braces)
        push_piece(parser, text);
    else
        word->text = arena_copy(parser->arena, text->str, text->len + 1, 1);
    return finish(parser, word);
}

static Expr *parse_number(Parser *parser)
{
    Expr *literal = leaf(parser, EXPR_NUMBER);
    const char *end = scan_number(parser->at, &literal->number);
    if (!end)
        return refuse(parser, "this number does not fit in 64 bits");
    if (*end == '{' || (g_ascii_tolower(*end) == 'e' && end[1] == '{'))
        return parse_word(parser, false);
    if (*end == 'j')
        literal->kind = EXPR_IMAGINARY;
    parser->at = end + (*end == 'j');
    return continues_word(parser->at) ? unexpected(parser, "an operator after the number") : literal;
}

/* Pushes items between commas, up to a closing token or the end. */
static bool push_items(Parser *parser, Expr *(*parse_item)(Parser *), char closing)
{
    do {
        skip_spaces(parser);
        if (*parser->at == closing)
            break;
        if (!push(parser, parse_item(parser)))
            return false;
    } while (takes(parser, ","));
    return true;
}

static Expr *parse_bound(Parser *parser)
{
    return deeper(parser, WITH_NAMINGS);
}

static Expr *literal_of(Parser *parser, int64_t value)
{
    Expr *literal = leaf(parser, EXPR_NUMBER);
    literal->number = number_int(value);
    return literal;
}

/* What follows "for". */
static Expr *parse_range(Parser *parser)
{
    skip_spaces(parser);
    Expr *range = start(parser, EXPR_RANGE, here(parser));
    if (!is_letter(parser->at))
        return unexpected(parser, "a name");
    if (!(range->name = closed_by(parser, parse_word(parser, false), "in")))
        return NULL;
    if (!takes(parser, "range") || !takes(parser, "("))
        return unexpected(parser, "range(...)");
    if (!push_items(parser, parse_bound, ')'))
        return NULL;
    int given = (int)parser->stack->len - range->count;
    if (given < 1 || given > 3)
        return refuse(parser, "range takes (stop), (start, stop) or (start, stop, step)");
    if (given == 1)
        g_ptr_array_insert(parser->stack, range->count, literal_of(parser, 0));
    if (given < 3)
        push(parser, literal_of(parser, 1));
    return closed_by(parser, finish(parser, range), ")");
}

/* The item itself, unless "for" follows it. */
static Expr *parse_clauses(Parser *parser, Expr *item)
{
    if (!item || !sees(parser, "for"))
        return item;
    Expr *generator = start(parser, EXPR_GENERATOR, item->where);
    push(parser, item);
    int depth = parser->depth;
    for (bool range; (range = takes(parser, "for")) || takes(parser, "if");)
        if (!descend(parser) || !push(parser, range ? parse_range(parser) : deeper(parser, 1)))
            return NULL;
    parser->depth = depth;
    return finish(parser, generator);
}

static Expr *parse_argument(Parser *parser)
{
    return takes(parser, "...") ? leaf(parser, EXPR_ELLIPSIS)
                                : parse_clauses(parser, deeper(parser, WITH_NAMINGS));
}

static Expr *parse_atom(Parser *parser)
{
    if (takes(parser, "(")) {
        Expr *inside = closed_by(parser, deeper(parser, WITH_NAMINGS), ")");
        if (inside)
            inside->bracketed = true;
        return inside;
    }
    if (starts_number(parser->at))
        return parse_number(parser);
    if (!continues_word(parser->at))
        return unexpected(parser, "a value");
    Expr *word = parse_word(parser, false);
    if (!word || !takes(parser, "("))
        return word;
    Expr *call = start(parser, EXPR_CALL, word->where);
    call->name = word;
    call->function = word->text ? function_find(word->text) : NULL;
    return push_items(parser, parse_argument, ')') ? closed_by(parser, finish(parser, call), ")") : NULL;
}

static Expr *parse_subscript(Parser *parser)
{
    if (takes(parser, "None"))
        return leaf(parser, EXPR_NEW_AXIS);
    if (takes(parser, "..."))
        return leaf(parser, EXPR_ELLIPSIS);
    Where where = here(parser);
    Expr *from = NULL;
    if (!sees(parser, ":") && !(from = deeper(parser, WITH_NAMINGS)))
        return NULL;
    if (!sees(parser, ":"))
        return parse_clauses(parser, from);
    Expr *slice = start(parser, EXPR_SLICE, where);
    push(parser, from);
    for (int part = 1; part < 3; part++) {
        if (!takes(parser, ":") || sees(parser, ",") || sees(parser, "]") || sees(parser, ":"))
            push(parser, NULL);
        else if (!push(parser, deeper(parser, WITH_NAMINGS)))
            return NULL;
    }
    return finish(parser, slice);
}

static Expr *parse_postfix(Parser *parser)
{
    Expr *expr = parse_atom(parser);
    int depth = parser->depth;
    while (expr && (sees(parser, "[") || sees(parser, "."))) {
        const char *opening = parser->at;
        bool field = *parser->at++ == '.';
        Expr *outer = start(parser, field ? EXPR_FIELD : EXPR_SUBSCRIPT, expr->where);
        push(parser, expr);
        if (field && !is_letter(parser->at) && *parser->at != '{')
            return unexpected(parser, "the name of a field");
        if (!field && !push_items(parser, parse_subscript, ']'))
            return NULL;
        if ((field && !(outer->name = parse_word(parser, false))) || (expr->count > 0 && !descend(parser)))
            return NULL;
        if (!field)
            outer->text = arena_printf(parser->arena, "%.*s]", (int)(parser->at - opening), opening);
        expr = field ? finish(parser, outer) : closed_by(parser, finish(parser, outer), "]");
    }
    parser->depth = depth;
    return expr;
}

static Expr *parse_prefix(Parser *parser, int level)
{
    skip_spaces(parser);
    Where where = here(parser);
    if (takes(parser, "+"))
        return deeper(parser, UNARY_LEVEL);
    bool negates = level <= NOT_LEVEL && takes(parser, "not");
    if (negates || takes(parser, "-") || takes(parser, "~")) {
        Operation operation = negates ? DO_NOT : parser->at[-1] == '-' ? DO_NEG : DO_INVERT;
        Expr *operand = deeper(parser, negates ? NOT_LEVEL : UNARY_LEVEL);
        if (!operand || (operation == DO_NEG && operand->kind == EXPR_NUMBER &&
                         !function_apply(function_of(DO_NEG), &operand->number, &operand->number)))
            return operand;
        Expr *call = start_call(parser, operation, where);
        push(parser, operand);
        return finish(parser, call);
    }
    Expr *base = parse_postfix(parser);
    if (!base || !takes(parser, "**"))
        return base;
    Expr *power = start_call(parser, DO_POWER, here(parser));
    return push(parser, base) && push(parser, deeper(parser, UNARY_LEVEL)) ? finish(parser, power) : NULL;
}

static const Function *next_operator(Parser *parser)
{
    const Function *longest = NULL;
    skip_spaces(parser);
    for (Operation operation = 0; operation < DO_POWER; operation++) {
        const Function *function = function_of(operation);
        if (*function->name == *parser->at && sees(parser, function->name) &&
            (!longest || strlen(function->name) > strlen(longest->name)))
            longest = function;
    }
    return longest && !sees(parser, "&&") && !sees(parser, "||") ? longest : NULL;
}

/* A run of operators of one precedence is one flat node, so a long sum is not a deep tree. */
static Expr *parse_level(Parser *parser, int level)
{
    Expr *left = parse_prefix(parser, level);
    const Function *joint;
    while (left && (joint = next_operator(parser)) && joint->precedence >= level) {
        Expr *chain = start(parser, EXPR_CHAIN, left->where);
        push(parser, left);
        for (int shared = joint->precedence; joint && joint->precedence == shared;
             joint = next_operator(parser)) {
            Where where = here(parser);
            parser->at += strlen(joint->name);
            Expr *right = parse_level(parser, shared + 1);
            if (!push(parser, right))
                return NULL;
            right->joint = joint;
            right->joint_where = where;
        }
        left = finish(parser, chain);
    }
    return left;
}

static Expr *parse_value(Parser *parser)
{
    Expr *value = parse_level(parser, 1);
    if (!value || !takes(parser, "if"))
        return value;
    Expr *choice = start_call(parser, DO_WHERE, value->where);
    return push(parser, closed_by(parser, deeper(parser, 1), "else")) && push(parser, value) &&
                   push(parser, deeper(parser, WITH_IF))
               ? finish(parser, choice)
               : NULL;
}

static Expr *parse_block(Parser *parser)
{
    Expr *block = NULL, *value;
    while ((value = parse_value(parser)) && value->kind == EXPR_WORD && takes(parser, "=")) {
        block = block ? block : start(parser, EXPR_BLOCK, value->where);
        Expr *naming = start(parser, EXPR_NAMING, value->where);
        naming->name = value;
        if (!push(parser, closed_by(parser, deeper(parser, WITH_IF), ";")))
            return NULL;
        push(parser, finish(parser, naming));
    }
    if (!value)
        return NULL;
    takes(parser, ";");
    return block && push(parser, value) ? finish(parser, block) : value;
}

static Expr *parse_numbers(Parser *parser)
{
    static const char separators[] = " \t\r\n,;[]";
    Expr *list = start(parser, EXPR_LIST, here(parser));
    while (*(parser->at += strspn(parser->at, separators))) {
        size_t length = 0;
        for (int open = 0; parser->at[length] && (open > 0 || !strchr(separators, parser->at[length]));
             length++)
            open += (strchr("({", parser->at[length]) != NULL) - (strchr(")}", parser->at[length]) != NULL);
        g_autofree char *text = g_strndup(parser->at, length);
        here(parser);
        Parser item = *parser;
        item.at = item.followed = text;
        if (!push(parser, parse_value(&item)))
            return NULL;
        if (*item.at)
            return unexpected(&item, "a space or a comma");
        parser->at += length;
    }
    return finish(parser, list);
}

/* Makes "m = 3; m, 2 * m" mean "(m = 3; m), (m = 3; 2 * m)". */
static Expr *share_namings(Parser *parser, Expr *list)
{
    const Expr *first = list->count ? list->args[0] : NULL;
    for (int i = 1; i < list->count && first->kind == EXPR_BLOCK && !first->bracketed; i++) {
        Expr *block = start(parser, EXPR_BLOCK, list->args[i]->where);
        for (int k = 0; k < first->count - 1; k++)
            push(parser, first->args[k]);
        push(parser, list->args[i]);
        list->args[i] = finish(parser, block);
    }
    return list;
}

static Expr *parse_all(Parser *parser, Syntax syntax)
{
    Expr *expr;
    switch (syntax) {
    case SYNTAX_TEXT: return parse_word(parser, true);
    case SYNTAX_VALUE: return deeper(parser, WITH_NAMINGS);
    case SYNTAX_NUMBERS: return parse_numbers(parser);
    case SYNTAX_LIST:
        expr = start(parser, EXPR_LIST, here(parser));
        return push_items(parser, parse_argument, '\0') ? share_namings(parser, finish(parser, expr)) : NULL;
    default:
        expr = leaf(parser, EXPR_WORD);
        expr->text = arena_printf(parser->arena, "%s", parser->at);
        parser->at += strlen(parser->at);
        return expr;
    }
}

const Expr *expr_parse(Arena *arena, const char *text, Syntax syntax, Cursor start, GError **error)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    Parser parser = {arena, text, text, start, stack, .error = error};
    if (!g_utf8_validate(text, -1, NULL))
        return refuse(&parser, "the text is not UTF-8");
    Expr *expr = parse_all(&parser, syntax);
    if (expr)
        skip_spaces(&parser);
    return expr && *parser.at
               ? unexpected(&parser, syntax == SYNTAX_LIST ? "an operator or a comma" : "an operator")
               : expr;
}
