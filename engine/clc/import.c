#include "clc/import.h"

#include "clc/types.h"

#include <string.h>

/* Where a line of the preprocessed text came from. */
typedef struct {
    int64_t offset;
    int file, line;
} Line;

typedef struct {
    TypeTable table;
    const char *text;
    int64_t length;
    GArray *nodes, *lines; /* Ast, Line */
    GHashTable *variables; /* Clang's id, to a place among the nodes */
    GHashTable *constants; /* Clang's id of an enumerator, to its value */
    GHashTable *functions; /* name and type, to a place among the nodes */
    GHashTable *calls;     /* a call's place among the nodes, to that name and type */
} Import;

static void find_lines(Import *import)
{
    Line line = {0, 0, 1};
    for (const char *at = import->text; *at; at += strcspn(at, "\n"), at += *at != '\0') {
        if (at[0] == '#' && at[1] == ' ' && g_ascii_isdigit(at[2])) {
            char *name;
            line.line = (int)g_ascii_strtoll(at + 2, &name, 10);
            name += strspn(name, " \"");
            g_autofree char *file = g_strndup(name, strcspn(name, "\"\n"));
            line.file = strcmp(file, SOURCE_NAME) == 0 ? 0 : types_name(&import->table, file);
            continue;
        }
        line.offset = at - import->text;
        g_array_append_val(import->lines, line);
        line.line++;
    }
}

static const json_t *location(const json_t *json, const char *end)
{
    const json_t *place = json_object_get(json_object_get(json, "range"), end);
    const json_t *expansion = json_object_get(place, "expansionLoc");
    return expansion ? expansion : place;
}

static Line line_of(const Import *import, const json_t *json)
{
    int64_t offset = json_integer_value(json_object_get(location(json, "begin"), "offset"));
    guint low = 0, high = import->lines->len;
    while (high - low > 1) {
        guint middle = (low + high) / 2;
        *(g_array_index(import->lines, Line, middle).offset <= offset ? &low : &high) = middle;
    }
    return high ? g_array_index(import->lines, Line, low) : (Line){0};
}

static Ast *node_at(const Import *import, int place)
{
    return &g_array_index(import->nodes, Ast, place);
}

static int type_of_json(Import *import, const json_t *json)
{
    const json_t *type = json_object_get(json, "type");
    return type ? types_parse(&import->table, type) : UNKNOWN_TYPE;
}

/* Starts a node, whose children follow until close_node. */
static int open_node(Import *import, const json_t *json, Ast node)
{
    Line line = line_of(import, json);
    node.file = line.file;
    node.line = line.line;
    node.size = 1;
    node.type = node.type ? node.type : type_of_json(import, json);
    g_array_append_val(import->nodes, node);
    return (int)import->nodes->len - 1;
}

static void close_node(Import *import, int place)
{
    Ast *node = node_at(import, place);
    node->size = (int)import->nodes->len - place;
    FOR_CHILDREN (child, node)
        node->child_count++;
}

static const json_t *inner(const json_t *json, size_t index)
{
    return json_array_get(json_object_get(json, "inner"), index);
}

static size_t inner_count(const json_t *json)
{
    return json_array_size(json_object_get(json, "inner"));
}

static void add(Import *import, const json_t *json);

/* Adds a node over the children of `json`, from the `first`. */
static void add_over(Import *import, const json_t *json, Ast node, size_t first)
{
    int place = open_node(import, json, node);
    for (size_t i = first; i < inner_count(json); i++)
        add(import, inner(json, i));
    close_node(import, place);
}

static void add_unknown(Import *import, const json_t *json, const char *what)
{
    add_over(import, json, (Ast){AST_UNKNOWN, .name = types_name(&import->table, what)}, 0);
}

static void add_integer(Import *import, const json_t *json, int64_t value)
{
    open_node(import, json, (Ast){AST_NUMBER, .value = value});
}

static int64_t integer_of(const json_t *json)
{
    const json_t *value = json_object_get(json, "value");
    if (!json_is_string(value))
        return json_is_true(value) ? 1 : json_integer_value(value);
    return (int64_t)g_ascii_strtoull(json_string_value(value), NULL, 10);
}

static void add_literal(Import *import, const json_t *json)
{
    if (json_is_kind(json, "FloatingLiteral"))
        open_node(import, json,
                  (Ast){AST_NUMBER, .real = g_ascii_strtod(json_string_at(json, "value"), NULL)});
    else
        add_integer(import, json, integer_of(json));
}

static void remember(Import *import, GHashTable *table, const json_t *json, int value)
{
    g_hash_table_insert(table, arena_printf(import->table.arena, "%s", json_string_at(json, "id")),
                        GINT_TO_POINTER(value));
}

static void add_enum(Import *import, const json_t *json)
{
    int64_t value = 0;
    for (size_t i = 0; i < inner_count(json); i++) {
        const json_t *constant = inner(json, i), *given = inner(constant, 0);
        while (given && !json_is_kind(given, "ConstantExpr"))
            given = inner(given, 0);
        value = given ? integer_of(given) : value;
        /* The type of an enum is taken to be int, so nothing larger can be used. */
        if (value < G_MININT || value > G_MAXINT || (inner(constant, 0) && !given))
            return;
        remember(import, import->constants, constant, (int)value++);
    }
}

static void add_variable(Import *import, const json_t *json)
{
    const char *spelling = json_string_at(json_object_get(json, "type"), "qualType");
    bool is_local =
        strchr(spelling, '*') ? g_str_has_suffix(spelling, "__local") : strstr(spelling, "__local") != NULL;
    if (strcmp(json_string_at(json, "storageClass"), "extern") == 0)
        return;
    int place = open_node(import, json,
                          (Ast){AST_VARIABLE, .flags = is_local ? AST_IS_LOCAL : 0,
                                .name = types_name(&import->table, json_string_at(json, "name"))});
    /* OpenCL C 2 has variables in global memory, which outlast a launch. */
    if (strchr(spelling, '*') ? !g_str_has_suffix(spelling, "__global") : !strstr(spelling, "__global"))
        remember(import, import->variables, json, place);
    if (json_object_get(json, "init"))
        add(import, inner(json, 0));
    close_node(import, place);
}

static char *function_key(Import *import, const json_t *function)
{
    return arena_printf(import->table.arena, "%s %s", json_string_at(function, "name"),
                        json_string_at(json_object_get(function, "type"), "qualType"));
}

static void add_function(Import *import, const json_t *json)
{
    const json_t *body = json_find_child(json, "CompoundStmt");
    if (!body)
        return;
    int place =
        open_node(import, json,
                  (Ast){AST_FUNCTION, .flags = json_find_child(json, "OpenCLKernelAttr") ? AST_IS_KERNEL : 0,
                        .name = types_name(&import->table, json_string_at(json, "name"))});
    g_hash_table_insert(import->functions, function_key(import, json), GINT_TO_POINTER(place));
    /* A declaration may spell the types in another way. Only overloads need them to tell functions apart. */
    if (!json_find_child(json, "OverloadableAttr"))
        g_hash_table_insert(import->functions,
                            arena_printf(import->table.arena, "%s", json_string_at(json, "name")),
                            GINT_TO_POINTER(place));
    for (size_t i = 0; i < inner_count(json); i++)
        if (json_is_kind(inner(json, i), "ParmVarDecl"))
            add_variable(import, inner(json, i));
    add(import, body);
    close_node(import, place);
}

static void add_call(Import *import, const json_t *json)
{
    const json_t *callee = inner(json, 0);
    while (callee && !json_is_kind(callee, "DeclRefExpr"))
        callee = inner(callee, 0);
    callee = json_object_get(callee, "referencedDecl");
    g_hash_table_insert(import->calls, GUINT_TO_POINTER(import->nodes->len), function_key(import, callee));
    add_over(import, json,
             (Ast){AST_BUILTIN, .name = types_name(&import->table, json_string_at(callee, "name"))}, 1);
}

static void resolve_call(void *place, void *key, void *data)
{
    const Import *import = data;
    Ast *call = node_at(import, GPOINTER_TO_INT(place));
    void *function = g_hash_table_lookup(import->functions, key);
    function =
        function ? function : g_hash_table_lookup(import->functions, import->table.names->str + call->name);
    if (function) {
        call->kind = AST_CALL;
        call->value = GPOINTER_TO_INT(function);
    }
}

static void add_name(Import *import, const json_t *json)
{
    const char *id = json_string_at(json_object_get(json, "referencedDecl"), "id");
    void *found;
    if (g_hash_table_lookup_extended(import->constants, id, NULL, &found))
        add_integer(import, json, GPOINTER_TO_INT(found));
    else if (g_hash_table_lookup_extended(import->variables, id, NULL, &found))
        open_node(import, json, (Ast){AST_NAME, .value = GPOINTER_TO_INT(found)});
    else
        add_unknown(import, json, "a name that is defined elsewhere");
}

static void add_block(Import *import, const json_t *json)
{
    guint scope = import->table.scope->len;
    add_over(import, json, (Ast){AST_BLOCK}, 0);
    if (json_is_kind(json, "CompoundStmt"))
        types_leave_scope(&import->table, scope);
}

static void add_loop(Import *import, const json_t *json)
{
    /* Where Clang has the start, test, step and body. */
    enum { NONE = 9 };
    static const size_t places[][4] = {{0, 2, 3, 4}, {NONE, 0, NONE, 1}, {NONE, 1, NONE, 0}};
    int form = json_is_kind(json, "ForStmt") ? 0 : json_is_kind(json, "WhileStmt") ? 1 : 2;
    int place = open_node(import, json, (Ast){AST_LOOP, .flags = form == 2 ? AST_TESTS_LAST : 0});
    for (int i = 0; i < 4; i++)
        add(import, inner(json, places[form][i]));
    close_node(import, place);
}

static void add_case(Import *import, const json_t *json)
{
    if (inner_count(json) > 2) {
        add_unknown(import, json, "a range of cases");
        return;
    }
    int place = open_node(import, json, (Ast){AST_CASE});
    add(import, inner_count(json) == 2 ? inner(json, 0) : NULL);
    add(import, inner(json, inner_count(json) - 1));
    close_node(import, place);
}

static void add_last_child(Import *import, const json_t *json)
{
    add(import, inner(json, inner_count(json) - 1));
}

static void add_cast(Import *import, const json_t *json)
{
    const char *kind = json_string_at(json, "castKind");
    if (strcmp(kind, "BooleanToSignedIntegral") == 0) {
        add_unknown(import, json, "a bool as a vector");
        return;
    }
    bool reinterprets = strcmp(kind, "BitCast") == 0 &&
                        types_at(&import->table, type_of_json(import, json)).kind != CTYPE_POINTER;
    add_over(import, json,
             (Ast){strcmp(kind, "LValueToRValue") == 0        ? AST_READ
                   : strcmp(kind, "ArrayToPointerDecay") == 0 ? AST_ADDRESS
                   : reinterprets                             ? AST_REINTERPRET
                                                              : AST_CAST},
             0);
}

static COperator operator_of(const char *text, size_t length)
{
    static const char *const spellings[] = {"",  "+",  "-", "*",  "/",  "%",  "<<", ">>", "&", "|", "^",
                                            "<", "<=", ">", ">=", "==", "!=", "&&", "||", ",", "!", "~"};
    for (size_t op = 0; op < G_N_ELEMENTS(spellings); op++)
        if (strlen(spellings[op]) == length && strncmp(spellings[op], text, length) == 0)
            return (COperator)op;
    return C_NONE;
}

static void add_unary(Import *import, const json_t *json)
{
    const char *text = json_string_at(json, "opcode");
    COperator op = operator_of(text, strlen(text));
    if (strcmp(text, "++") == 0 || strcmp(text, "--") == 0)
        add_over(import, json,
                 (Ast){AST_STEP,
                       .flags = json_is_true(json_object_get(json, "isPostfix")) ? AST_IS_POSTFIX : 0,
                       .value = *text == '+' ? 1 : -1},
                 0);
    else if (op == C_NONE)
        add_unknown(import, json, text);
    else
        add_over(import, json,
                 (Ast){op == C_MUL       ? AST_DEREF
                       : op == C_BIT_AND ? AST_ADDRESS
                                         : AST_UNARY,
                       op},
                 0);
}

static void add_binary(Import *import, const json_t *json)
{
    const char *text = json_string_at(json, "opcode");
    const json_t *working = json_object_get(json, "computeResultType");
    if (working)
        add_over(import, json,
                 (Ast){AST_ASSIGN, operator_of(text, strlen(text) - 1),
                       .value = types_parse(&import->table, working)},
                 0);
    else
        add_over(import, json,
                 (Ast){strcmp(text, "=") == 0 ? AST_ASSIGN : AST_BINARY, operator_of(text, strlen(text))}, 0);
}

/* a[i] is *(a + i). */
static void add_subscript(Import *import, const json_t *json)
{
    if (types_at(&import->table, type_of_json(import, inner(json, 0))).count > 1) {
        add_unknown(import, json, "a subscript of a vector");
        return;
    }
    int place = open_node(import, json, (Ast){AST_DEREF});
    add_over(import, json,
             (Ast){AST_BINARY, C_ADD, .type = types_pointer(&import->table, node_at(import, place)->type)},
             0);
    close_node(import, place);
}

/* Adds a node over the struct or vector to the left of "." or "->". */
static void add_selection(Import *import, const json_t *json, Ast node)
{
    CType base = types_at(&import->table, type_of_json(import, inner(json, 0)));
    int place = open_node(import, json, node);
    if (base.kind == CTYPE_POINTER)
        add_over(import, json, (Ast){AST_DEREF, .type = base.inner}, 0);
    else
        add(import, inner(json, 0));
    close_node(import, place);
}

static void add_member(Import *import, const json_t *json)
{
    int offset = types_field_offset(&import->table, json_string_at(json, "referencedMemberDecl"));
    if (offset < 0)
        add_unknown(import, json, "a struct whose layout is not known");
    else
        add_selection(import, json, (Ast){AST_MEMBER, .value = offset});
}

/* The lane that the `i`th letter of a swizzle picks, or -1. */
static int lane_of(const char *word, int i, int picked)
{
    static const char letters[] = "xyzwrgba";
    if (strcmp(word, "lo") == 0 || strcmp(word, "hi") == 0)
        return i + (*word == 'h' ? picked : 0);
    if (strcmp(word, "even") == 0 || strcmp(word, "odd") == 0)
        return 2 * i + (*word == 'o');
    bool numbered = *word == 's' || *word == 'S';
    if ((int)strlen(word) != picked + numbered)
        return -1;
    const char *letter = strchr(letters, word[i]);
    return numbered ? g_ascii_xdigit_value(word[i + 1]) : letter ? (int)(letter - letters) % 4 : -1;
}

/* The dump leaves the swizzle out, but it is the expression's last token. */
static void add_lanes(Import *import, const json_t *json)
{
    const json_t *end = location(json, "end");
    int64_t offset = json_integer_value(json_object_get(end, "offset"));
    g_autofree char *word = g_strndup(import->text + CLAMP(offset, 0, import->length),
                                      (size_t)json_integer_value(json_object_get(end, "tokLen")));
    int picked = types_at(&import->table, type_of_json(import, json)).count;
    uint64_t lanes = 0;
    for (int i = 0; i < picked; i++) {
        int lane = lane_of(word, i, picked);
        if (lane < 0) {
            add_unknown(import, json, "a swizzle");
            return;
        }
        lanes |= (uint64_t)lane << 4 * i;
    }
    add_selection(import, json, (Ast){AST_LANES, .value = (int64_t)lanes});
}

static void add_list(Import *import, const json_t *json)
{
    /* A list that is shorter than its array has its filler first, and then its values. */
    const json_t *filled = json_object_get(json, "array_filler");
    const json_t *member = json_object_get(json, "field");
    CType type = types_at(&import->table, type_of_json(import, json));
    if (member &&
        (type.kind != CTYPE_UNION || g_array_index(import->table.fields, CField, type.inner).name !=
                                         types_name(&import->table, json_string_at(member, "name")))) {
        add_unknown(import, json, "a union that starts as a later member");
        return;
    }
    int place = open_node(import, json, (Ast){AST_LIST});
    for (size_t i = 1; i < json_array_size(filled); i++)
        add(import, json_array_get(filled, i));
    for (size_t i = 0; i < inner_count(json); i++)
        add(import, inner(json, i));
    close_node(import, place);
}

static void add_trait(Import *import, const json_t *json)
{
    const json_t *spelt = json_object_get(json, "argType");
    CType type = types_at(&import->table,
                          spelt ? types_parse(&import->table, spelt) : type_of_json(import, inner(json, 0)));
    const char *name = json_string_at(json, "name");
    if (type.kind != CTYPE_UNKNOWN && type.kind != CTYPE_POINTER && strcmp(name, "sizeof") == 0)
        add_integer(import, json, type.size);
    else if (type.kind == CTYPE_NUMBER && strcmp(name, "vec_step") == 0)
        add_integer(import, json, type.count == 3 ? 4 : type.count);
    else
        add_unknown(import, json, name);
}

static void add_type(Import *import, const json_t *json)
{
    types_declare(&import->table, json);
}

static const struct {
    const char *kind;
    void (*add)(Import *import, const json_t *json);
    AstKind plain; /* where there is no function */
} kinds[] = {
    {"ImplicitCastExpr", add_cast},
    {"DeclRefExpr", add_name},
    {"BinaryOperator", add_binary},
    {"CompoundAssignOperator", add_binary},
    {"UnaryOperator", add_unary},
    {"IntegerLiteral", add_literal},
    {"FloatingLiteral", add_literal},
    {"CharacterLiteral", add_literal},
    {"CXXBoolLiteralExpr", add_literal},
    {"ParenExpr", add_last_child},
    {"ConstantExpr", add_last_child},
    {"AttributedStmt", add_last_child},
    {"LabelStmt", add_last_child},
    {"CStyleCastExpr", add_cast},
    {"CallExpr", add_call},
    {"ArraySubscriptExpr", add_subscript},
    {"MemberExpr", add_member},
    {"ExtVectorElementExpr", add_lanes},
    {"InitListExpr", add_list},
    {"UnaryExprOrTypeTraitExpr", add_trait},
    {"VarDecl", add_variable},
    {"FunctionDecl", add_function},
    {"EnumDecl", add_enum},
    {"TypedefDecl", add_type},
    {"RecordDecl", add_type},
    {"TranslationUnitDecl", add_block},
    {"CompoundStmt", add_block},
    {"DeclStmt", add_block},
    {"ForStmt", add_loop},
    {"WhileStmt", add_loop},
    {"DoStmt", add_loop},
    {"CaseStmt", add_case},
    {"DefaultStmt", add_case},
    {"", NULL, AST_NOTHING},
    {"NullStmt", NULL, AST_NOTHING},
    {"EmptyDecl", NULL, AST_NOTHING},
    {"IfStmt", NULL, AST_IF},
    {"SwitchStmt", NULL, AST_SWITCH},
    {"BreakStmt", NULL, AST_BREAK},
    {"ContinueStmt", NULL, AST_CONTINUE},
    {"ReturnStmt", NULL, AST_RETURN},
    {"ConditionalOperator", NULL, AST_CHOICE},
    {"CompoundLiteralExpr", NULL, AST_TEMPORARY},
    {"ImplicitValueInitExpr", NULL, AST_LIST},
    {"AsTypeExpr", NULL, AST_REINTERPRET},
};

static void add(Import *import, const json_t *json)
{
    const char *kind = json_string_at(json, "kind");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(kind, kinds[i].kind) != 0)
            continue;
        if (kinds[i].add)
            kinds[i].add(import, json);
        else
            add_over(import, json, (Ast){kinds[i].plain}, 0);
        return;
    }
    add_unknown(import, json,
                strcmp(kind, "GotoStmt") == 0        ? "goto"
                : strcmp(kind, "StringLiteral") == 0 ? "a string"
                                                     : kind);
}

static GVariant *pack(const GVariantType *word, size_t word_size, GArray *array)
{
    return g_variant_new_fixed_array(
        word, array->data, array->len * (size_t)g_array_get_element_size(array) / word_size, word_size);
}

GVariant *tree_import(const json_t *unit, const char *text)
{
    g_autoptr(Arena) arena = arena_new();
    Import import = {.text = text,
                     .length = (int64_t)strlen(text),
                     .nodes = arena_array(arena, sizeof(Ast)),
                     .lines = arena_array(arena, sizeof(Line)),
                     .variables = arena_table(arena, g_str_hash, g_str_equal),
                     .constants = arena_table(arena, g_str_hash, g_str_equal),
                     .functions = arena_table(arena, g_str_hash, g_str_equal),
                     .calls = arena_table(arena, NULL, NULL)};
    types_init(&import.table, arena);
    find_lines(&import);
    add(&import, unit);
    node_at(&import, 0)->flags = g_regex_match_simple("^#pragma .*contract\\W+(?!on\\b)", text,
                                                      G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW, 0)
                                     ? 0
                                     : AST_CONTRACTS;
    g_hash_table_foreach(import.calls, resolve_call, &import);
    const TypeTable *table = &import.table;
    return g_variant_new(
        "(@at@au@au@ay)", pack(G_VARIANT_TYPE_UINT64, 8, import.nodes),
        pack(G_VARIANT_TYPE_UINT32, 4, table->types), pack(G_VARIANT_TYPE_UINT32, 4, table->fields),
        g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, table->names->str, table->names->len, 1));
}
