#include "lang/expand/file_cache.h"

#include "base/embedded.h"

#include <string.h>

static const char *const *split_choices(Arena *arena, const char *text)
{
    char **choices = arena_adopt(arena, g_strsplit(text, ",", -1), (GDestroyNotify)g_strfreev);
    for (char **choice = choices; *choice; choice++)
        g_strstrip(*choice);
    return *choices ? (const char *const *)choices : NULL;
}

static void declare(Document *document, DeclarationKind kind, const Element *element)
{
    const char *choices = element_text(element, "choices");
    Declaration *declaration = ARENA_NEW(document->arena, Declaration, 1);
    *declaration = (Declaration){kind,
                                 element_text(element, "name"),
                                 element->where,
                                 element_text(element, "type"),
                                 element_text(element, "shape"),
                                 element_text(element, "default"),
                                 choices ? split_choices(document->arena, choices) : NULL};
    g_ptr_array_add(document->declarations, declaration);
    g_hash_table_insert(document->declared, (char *)declaration->name, declaration);
}

typedef struct {
    Document *document;
    GHashTable *taken;     /* names that are something other than a new dimension */
    GPtrArray *dimensions; /* Element */
} Survey;

static void find_dimensions(Survey *survey, const Expr *shape)
{
    Arena *arena = survey->document->arena;
    for (int axis = 0; shape && axis < shape->count; axis++) {
        const Expr *word = shape->args[axis];
        if (word->kind != EXPR_WORD || !word->text || !g_hash_table_add(survey->taken, (char *)word->text))
            continue;
        Setting name = {"name", word->text, word};
        Element dimension = {ELEMENT_DIMENSION, "dimension", .where = word->where,
                             .settings = ARENA_COPY(arena, Setting, &name, 1), .setting_count = 1};
        g_ptr_array_add(survey->dimensions, ARENA_COPY(arena, Element, &dimension, 1));
        declare(survey->document, DECLARED_DIMENSION, &dimension);
    }
}

static void survey_block(Survey *survey, const Element *block)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (int i = -1; i < block->child_count; i++) {
        const Element *child = i < 0 ? block : block->children[i];
        const char *name = i < 0                           ? element_text(block, "var")
                           : child->kind <= ELEMENT_STRUCT ? element_text(child, "name")
                                                           : NULL;
        if (name && g_hash_table_add(survey->taken, (char *)name))
            g_ptr_array_add(own, (char *)name);
    }
    for (int i = 0; i < block->child_count; i++) {
        const Element *child = block->children[i];
        if (child->faulty)
            continue;
        if (child->kind == ELEMENT_FOR || child->kind == ELEMENT_IF || child->kind == ELEMENT_ELSE)
            survey_block(survey, child);
        else if (child->kind == ELEMENT_PARAM || child->kind == ELEMENT_OUTPUT)
            declare(survey->document, child->kind == ELEMENT_PARAM ? DECLARED_PARAM : DECLARED_OUTPUT, child);
        if (child->kind == ELEMENT_INPUT) {
            declare(survey->document, DECLARED_INPUT, child);
            find_dimensions(survey, element_get(child, "shape"));
        }
    }
    FOR_EACH (char, name, own)
        g_hash_table_remove(survey->taken, name);
}

/* Lists the declarations, and gives the root an element for each dimension. */
static void survey_root(Document *document, Element *root)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *children = arena_list(document->arena);
    survey_block(&(Survey){document, taken, children}, root);
    for (int i = 0; i < root->child_count; i++)
        g_ptr_array_add(children, root->children[i]);
    root->children = (Element **)children->pdata;
    root->child_count = (int)children->len;
}

/* May return a document and an error too, if only some elements are faulty. */
static Document *read_document(GBytes *bytes, const char *path, const char *folder, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const SourceFile *file = text_decode(arena, path, bytes);
    Element *root = element_read(arena, file, bytes, error);
    if (!root)
        return NULL;
    char *stem = arena_adopt(arena, g_path_get_basename(path), g_free), *dot = strrchr(stem, '.');
    if (dot && dot > stem)
        *dot = '\0';
    const char *name = element_text(root, "name");
    Document *document = ARENA_NEW(arena, Document, 1);
    *document = (Document){arena,
                           file,
                           name ? name : stem,
                           folder ? arena_printf(arena, "%s", folder) : NULL,
                           root,
                           arena_list(arena),
                           arena_table(arena, g_str_hash, g_str_equal),
                           arena_adopt(arena, file_cache_new(), (GDestroyNotify)file_cache_free)};
    survey_root(document, root);
    arena = NULL;
    return document;
}

static Document *keep_if_sound(Document *document, GError *fault, GError **error)
{
    if (!fault)
        return document;
    fail(error, ERROR_GRAPH, "%s", fault->message);
    g_error_free(fault);
    document_free(document);
    return NULL;
}

Document *document_from_bytes(GBytes *bytes, const char *path, const char *folder, GError **error)
{
    GError *fault = NULL;
    Document *document = read_document(bytes, path, folder, &fault);
    return keep_if_sound(document, fault, error);
}

static Document *document_at(GBytes *bytes, const char *path, GError **error)
{
    g_autofree char *here = g_get_current_dir(), *folder = g_path_get_dirname(path);
    g_autofree char *full = g_path_is_absolute(folder)
                                ? g_strdup(folder)
                                : g_build_filename(here, strcmp(folder, ".") != 0 ? folder : NULL, NULL);
    GError *fault = NULL;
    Document *document = read_document(bytes, path, full, &fault);
    if (document && fault)
        document_check_rest(document, &fault);
    return keep_if_sound(document, fault, error);
}

Document *document_load(const char *path, GError **error)
{
    bool is_name = !g_file_test(path, G_FILE_TEST_IS_REGULAR) && !strpbrk(path, "./");
    const SourceFile *shipped = is_name ? embedded_graph(path) : NULL;
    g_autoptr(GBytes) bytes = shipped ? g_bytes_new_static(shipped->text, strlen(shipped->text))
                                      : text_load(path, "graph", (Where){0}, error);
    if (shipped)
        return document_from_bytes(bytes, shipped->path, NULL, error);
    if (!bytes && is_name)
        fail(error, ERROR_GRAPH, "'cldag nodes' lists the graphs that run by name");
    return bytes ? document_at(bytes, path, error) : NULL;
}

Document *document_parse(const char *text, const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));
    if (!text_fits(g_bytes_get_size(bytes), path, "graph", (Where){0}, error))
        return NULL;
    return document_at(bytes, path, error);
}

void document_free(Document *document)
{
    if (document)
        arena_free(document->arena);
}

const char *document_name(const Document *document)
{
    return document->name;
}

const SourceFile *document_file(const Document *document)
{
    return document->file;
}

const GPtrArray *document_declarations(const Document *document)
{
    return document->declarations;
}

const Declaration *document_find(const Document *document, const char *name, GError **error)
{
    const Declaration *exact = g_hash_table_lookup(document->declared, name);
    if (exact)
        return exact;
    FOR_EACH (const Declaration, declaration, document->declarations)
        if (strchr(declaration->name, '{') && template_matches(declaration->name, name))
            return declaration;
    Suggestion suggestion = {.word = name};
    g_autoptr(GString) names = g_string_new(NULL);
    FOR_EACH (const Declaration, declaration, document->declarations) {
        suggestion_offer(&suggestion, declaration->name);
        if (names->len < 200)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "\nit has ", declaration->name);
    }
    g_autofree char *hint = suggestion_text(&suggestion);
    fail(error, ERROR_USAGE, "%s has no input, output, param or dimension named '%s'%s", document->file->path,
         name, *hint ? hint : names->str);
    return NULL;
}

static bool may_write(const Element *element, const char *name)
{
    if (element->kind == ELEMENT_USE && strchr(name, '.'))
        return true;
    for (int i = 0; i < element->setting_count; i++) {
        const Setting *setting = &element->settings[i];
        if ((element_writes(element, setting->name) ||
             (element->kind == ELEMENT_BUFFER && strcmp(setting->name, "name") == 0)) &&
            template_matches(setting->text, name))
            return true;
    }
    for (int i = 0; i < element->child_count; i++)
        if (may_write(element->children[i], name))
            return true;
    return false;
}

bool document_may_write(const Document *document, const char *name)
{
    return !document_find(document, name, NULL) && may_write(document->root, name);
}
