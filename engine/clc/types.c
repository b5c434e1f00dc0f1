#include "clc/types.h"

#include <string.h>

enum { LARGEST_TYPE = 1 << 28, POINTER_SIZE = 8 };

typedef struct {
    const char *name;
    bool is_tag;
    int type;
} Declared;

const char *json_string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool json_is_kind(const json_t *node, const char *kind)
{
    return strcmp(json_string_at(node, "kind"), kind) == 0;
}

const json_t *json_find_child(const json_t *node, const char *kind)
{
    size_t i;
    const json_t *child;
    json_array_foreach (json_object_get(node, "inner"), i, child)
        if (json_is_kind(child, kind))
            return child;
    return NULL;
}

static void free_string(void *string)
{
    g_string_free(string, true);
}

void types_init(TypeTable *table, Arena *arena)
{
    *table = (TypeTable){arena,
                         arena_array(arena, sizeof(CType)),
                         arena_array(arena, sizeof(CField)),
                         arena_adopt(arena, g_string_new(NULL), free_string),
                         arena_table(arena, g_str_hash, g_str_equal),
                         arena_table(arena, g_str_hash, g_str_equal),
                         arena_array(arena, sizeof(Declared)),
                         arena_table(arena, g_str_hash, g_str_equal)};
    g_array_append_vals(table->types, &(CType){CTYPE_UNKNOWN}, 1);
    types_name(table, "");
}

int types_name(TypeTable *table, const char *name)
{
    void *place;
    if (!g_hash_table_lookup_extended(table->name_places, name, NULL, &place)) {
        place = GSIZE_TO_POINTER(table->names->len);
        g_string_append_len(table->names, name, (gssize)strlen(name) + 1);
        g_hash_table_insert(table->name_places, arena_printf(table->arena, "%s", name), place);
    }
    return GPOINTER_TO_INT(place);
}

static int append(TypeTable *table, CType type)
{
    g_array_append_val(table->types, type);
    return (int)table->types->len - 1;
}

static int intern(TypeTable *table, CType type)
{
    for (guint i = 0; i < table->types->len; i++)
        if (memcmp(&g_array_index(table->types, CType, i), &type, sizeof type) == 0)
            return (int)i;
    return append(table, type);
}

static int number_type(TypeTable *table, Scalar scalar, int lanes)
{
    int size = (int)scalar_size(scalar) * (lanes == 3 ? 4 : lanes);
    return intern(table, (CType){CTYPE_NUMBER, scalar, lanes, 0, size, size});
}

int types_pointer(TypeTable *table, int pointee)
{
    return intern(table, (CType){CTYPE_POINTER, SCALAR_ULONG, 1, pointee, POINTER_SIZE, POINTER_SIZE});
}

static int array_type(TypeTable *table, int element, int64_t count)
{
    CType inner = types_at(table, element);
    if (inner.kind == CTYPE_UNKNOWN || count <= 0 || count > LARGEST_TYPE / MAX(inner.size, 1))
        return UNKNOWN_TYPE;
    return intern(table, (CType){CTYPE_ARRAY, inner.scalar, (int)count, element, (int)count * inner.size,
                                 inner.alignment});
}

static void declare(TypeTable *table, const char *name, bool is_tag, int type)
{
    g_array_append_vals(table->scope, &(Declared){arena_printf(table->arena, "%s", name), is_tag, type}, 1);
    g_hash_table_remove_all(table->spellings);
}

void types_leave_scope(TypeTable *table, guint length)
{
    if (length < table->scope->len)
        g_hash_table_remove_all(table->spellings);
    g_array_set_size(table->scope, length);
}

/* -1 if there is none. */
static int look_up(const TypeTable *table, const char *name, bool is_tag)
{
    for (guint i = table->scope->len; i-- > 0;) {
        const Declared *declared = &g_array_index(table->scope, Declared, i);
        if (declared->is_tag == is_tag && strcmp(declared->name, name) == 0)
            return declared->type;
    }
    return -1;
}

/* `words` is a type's name without qualifiers, such as "unsigned int" or "struct Body". */
static int base_type(TypeTable *table, const char *words)
{
    static const char *const scalars[SCALAR_COUNT] = {"char", "unsigned char", "short", "unsigned short",
                                                      "int",  "unsigned int",  "long",  "unsigned long",
                                                      "half", "float",         "double"};
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++)
        if (strcmp(words, scalars[scalar]) == 0)
            return number_type(table, scalar, 1);
    if (strcmp(words, "signed char") == 0)
        return number_type(table, SCALAR_CHAR, 1);
    if (g_str_has_prefix(words, "enum"))
        return number_type(table, SCALAR_INT, 1);
    if (strcmp(words, "void") == 0)
        return intern(table, (CType){CTYPE_VOID, .size = 1, .alignment = 1});
    if (strcmp(words, "bool") == 0 || strcmp(words, "_Bool") == 0)
        return intern(table, (CType){CTYPE_BOOL, SCALAR_UCHAR, 1, 0, 1, 1});
    if (strcmp(words, "sampler_t") == 0)
        return intern(table, (CType){CTYPE_SAMPLER, SCALAR_INT, 1, 0, 4, 4});
    if (g_regex_match_simple("^image[123]d\\w*_t$", words, 0, 0))
        return intern(table, (CType){CTYPE_IMAGE, SCALAR_ULONG, 1, 0, POINTER_SIZE, POINTER_SIZE});
    const char *space = strchr(words, ' ');
    int found = space ? look_up(table, space + 1, true) : -1;
    /* Clang calls a struct without a tag by its typedef, with or without the word "struct". */
    return found >= 0 ? found : MAX(look_up(table, space ? space + 1 : words, false), UNKNOWN_TYPE);
}

static bool is_qualifier(const char *word)
{
    static const char *const qualifiers[] = {
        "const",      "volatile",  "restrict",    "__restrict",   "__private",    "__global", "__local",
        "__constant", "__generic", "__read_only", "__write_only", "__read_write", NULL};
    return g_strv_contains(qualifiers, word);
}

/* Applies a declarator without qualifiers or spaces, such as "*", "[3][4]" or "(*)[4]", to a type. */
static int apply_declarator(TypeTable *table, int type, const char *text)
{
    for (; *text == '*'; text++)
        type = types_pointer(table, type);
    if (*text == '(') {
        const char *close = strrchr(text, ')');
        if (!close || text[1] != '*')
            return UNKNOWN_TYPE;
        g_autofree char *inside = g_strndup(text + 1, (size_t)(close - text - 1));
        return apply_declarator(table, apply_declarator(table, type, close + 1), inside);
    }
    if (*text != '[')
        return *text ? UNKNOWN_TYPE : type;
    char *end;
    int64_t count = g_ascii_strtoll(text + 1, &end, 10);
    return *end == ']' ? array_type(table, apply_declarator(table, type, end + 1), count) : UNKNOWN_TYPE;
}

/* A struct with no name at all is spelt "(unnamed struct at FILE:3:5)", first just after its definition. This
 * puts a tag in place of that. */
static void name_unnamed(TypeTable *table, GString *text)
{
    const char *open = strstr(text->str, "(unnamed");
    open = open ? open : strstr(text->str, "(anonymous");
    const char *close = open ? strchr(open, ')') : NULL,
               *place = close ? g_strstr_len(open, close - open, " at ") : NULL;
    if (!place)
        return;
    g_autofree char *tag = g_compute_checksum_for_string(G_CHECKSUM_MD5, place, close - place);
    while (open > text->str && open[-1] != ' ')
        open--;
    gssize at = open - text->str;
    g_string_insert(g_string_erase(text, at, close + 1 - open), at, tag);
    if (look_up(table, tag, true) < 0)
        declare(table, tag, true, table->last_record);
}

static int parse(TypeTable *table, const char *spelling)
{
    static const char vector[] = "__attribute__((ext_vector_type(";
    g_autoptr(GString) text = g_string_new(spelling), words = g_string_new(NULL),
                       declarator = g_string_new(NULL);
    name_unnamed(table, text);
    int lanes = 0;
    for (char *at = text->str; *at;) {
        size_t length = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
        g_autofree char *word = g_strndup(at, MAX(length, 1));
        if (g_str_has_prefix(at, vector)) {
            lanes = (int)g_ascii_strtoll(at + strlen(vector), &at, 10);
            at += MIN(strspn(at, ")"), 3);
            continue;
        }
        if (length && !declarator->len && !is_qualifier(word))
            g_string_append_printf(words, "%s%s", words->len ? " " : "", word);
        else if (*at != ' ' && !is_qualifier(word))
            g_string_append(declarator, word);
        at += strlen(word);
    }
    int type = base_type(table, words->str);
    CType base = types_at(table, type);
    if (lanes)
        type = base.kind == CTYPE_NUMBER && lanes <= 16 && (lanes == 3 || !(lanes & (lanes - 1)))
                   ? number_type(table, base.scalar, lanes)
                   : UNKNOWN_TYPE;
    return apply_declarator(table, type, declarator->str);
}

int types_parse_spelling(TypeTable *table, const char *spelling)
{
    void *type;
    if (!g_hash_table_lookup_extended(table->spellings, spelling, NULL, &type)) {
        type = GINT_TO_POINTER(parse(table, spelling));
        g_hash_table_insert(table->spellings, arena_printf(table->arena, "%s", spelling), type);
    }
    return GPOINTER_TO_INT(type);
}

int types_parse(TypeTable *table, const json_t *type)
{
    /* A typedef is looked up by its declaration, since an inner one of the same name may hide it. */
    void *alias;
    if (g_hash_table_lookup_extended(table->records, json_string_at(type, "typeAliasDeclId"), NULL, &alias))
        return GPOINTER_TO_INT(alias);
    const char *plain = json_string_at(type, "desugaredQualType");
    return types_parse_spelling(table, *plain ? plain : json_string_at(type, "qualType"));
}

static void remember(TypeTable *table, const json_t *declaration, int value)
{
    g_hash_table_insert(table->records, arena_printf(table->arena, "%s", json_string_at(declaration, "id")),
                        GINT_TO_POINTER(value));
}

/* The alignment that an attribute asks for: 1 if there is none, and 0 if it does not say how much. */
static int asked_alignment(const json_t *declaration)
{
    const json_t *attribute = json_find_child(declaration, "AlignedAttr");
    return attribute ? (int)g_ascii_strtoll(
                           json_string_at(json_find_child(attribute, "ConstantExpr"), "value"), NULL, 10)
                     : 1;
}

static CType lay_out(TypeTable *table, const json_t *record)
{
    bool is_union = strcmp(json_string_at(record, "tagUsed"), "union") == 0,
         packed = json_find_child(record, "PackedAttr");
    CType type = {is_union ? CTYPE_UNION : CTYPE_STRUCT, .alignment = asked_alignment(record)};
    bool known = type.alignment && !json_find_child(record, "MaxFieldAlignmentAttr");
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(CField));
    size_t i;
    const json_t *child;
    json_array_foreach (json_object_get(record, "inner"), i, child) {
        if (json_is_kind(child, "RecordDecl"))
            types_declare(table, child);
        if (!json_is_kind(child, "FieldDecl"))
            continue;
        CField field = {types_name(table, json_string_at(child, "name")),
                        types_parse(table, json_object_get(child, "type"))};
        CType inner = types_at(table, field.type);
        known = known && inner.kind != CTYPE_UNKNOWN && asked_alignment(child) && type.size < LARGEST_TYPE;
        if (!known)
            return (CType){CTYPE_UNKNOWN};
        int alignment =
            MAX(packed || json_find_child(child, "PackedAttr") ? 1 : inner.alignment, asked_alignment(child));
        field.offset = is_union ? 0 : (int)round_up(type.size, alignment);
        type.size = MAX(type.size, field.offset + inner.size);
        type.alignment = MAX(type.alignment, alignment);
        remember(table, child, field.offset);
        g_array_append_val(fields, field);
    }
    if (!known)
        return (CType){CTYPE_UNKNOWN};
    type.size = (int)round_up(type.size, type.alignment);
    type.inner = (int)table->fields->len;
    type.count = (int)fields->len;
    g_array_append_vals(table->fields, fields->data, fields->len);
    return type;
}

static void declare_record(TypeTable *table, const json_t *record)
{
    void *earlier;
    int type =
        g_hash_table_lookup_extended(table->records, json_string_at(record, "previousDecl"), NULL, &earlier)
            ? GPOINTER_TO_INT(earlier)
            : append(table, (CType){CTYPE_UNKNOWN});
    remember(table, record, type);
    declare(table, json_string_at(record, "name"), true, type);
    if (json_is_true(json_object_get(record, "completeDefinition"))) {
        CType complete = lay_out(table, record);
        g_array_index(table->types, CType, type) = complete;
        table->last_record = type;
    }
}

static void declare_typedef(TypeTable *table, const json_t *alias)
{
    const json_t *tagged = json_find_child(alias, "ElaboratedType");
    const json_t *record = json_object_get(json_find_child(tagged, "RecordType"), "decl");
    int type = record ? GPOINTER_TO_INT(g_hash_table_lookup(table->records, json_string_at(record, "id")))
               : json_find_child(tagged, "EnumType") ? number_type(table, SCALAR_INT, 1)
                                                     : types_parse(table, json_object_get(alias, "type"));
    if (json_find_child(alias, "AlignedAttr")) {
        CType aligned = types_at(table, type);
        aligned.alignment = asked_alignment(alias);
        type = aligned.alignment ? intern(table, aligned) : UNKNOWN_TYPE;
    }
    remember(table, alias, type);
    declare(table, json_string_at(alias, "name"), false, type);
}

void types_declare(TypeTable *table, const json_t *declaration)
{
    (json_is_kind(declaration, "RecordDecl") ? declare_record : declare_typedef)(table, declaration);
}

int types_field_offset(const TypeTable *table, const char *id)
{
    void *offset;
    return g_hash_table_lookup_extended(table->records, id, NULL, &offset) ? GPOINTER_TO_INT(offset) : -1;
}
