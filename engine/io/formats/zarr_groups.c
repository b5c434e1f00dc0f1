/* Finding the array that a name means in a Zarr store, and loading its description. */
#include "io/formats/zarr.h"
#include "io/pattern.h"

#include <string.h>

enum { DEEPEST_GROUP = 8, MOST_LISTED = 30 };

char *zarr_folder(const Origin *origin)
{
    g_autofree char *inside = g_canonicalize_filename(origin->part ? origin->part : "", "/");
    char *folder = g_build_filename(origin->file.path, inside, NULL);
    for (size_t length = strlen(folder); length > 1 && folder[length - 1] == '/';)
        folder[--length] = '\0';
    return folder;
}

static void release_json(void *json)
{
    json_decref(json);
}

/* Leaves *json NULL if there is no such file. */
static bool load_json(const Origin *origin, const char *folder, const char *name, const json_t **json,
                      GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    if (!g_file_get_contents(path, &text, NULL, &cause))
        return file_fail(&origin->file, error, "%s", cause->message);
    /* Python writes NaN bare, and Jansson's integers are signed. As strings, both can be read. */
    json_error_t fault;
    json_t *loaded = json_loads(text, 0, &fault);
    if (!loaded) {
        g_autoptr(GRegex) awkward = g_regex_new(
            "\"(?:[^\"\\\\]++|\\\\.)*+\"(*SKIP)(*FAIL)|-?Infinity|NaN|(?<![\\d.])\\d{19,}(?![\\d.eE])",
            G_REGEX_RAW, 0, NULL);
        g_autofree char *quoted = g_regex_replace(awkward, text, -1, 0, "\"\\0\"", 0, NULL);
        loaded = json_loads(quoted ? quoted : text, 0, &fault);
    }
    *json = arena_adopt(origin->arena, loaded, release_json);
    return loaded || file_fail(&origin->file, error, "%s is damaged on line %d", path, fault.line);
}

const char *zarr_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The description is NULL if the folder is neither. */
static bool load_node(const Origin *origin, const char *folder, ZarrNode *node, GError **error)
{
    *node = (ZarrNode){folder, 3};
    if (!load_json(origin, folder, "zarr.json", &node->description, error))
        return false;
    if (node->description) {
        node->is_array = g_str_equal(zarr_text(node->description, "node_type"), "array");
        node->attributes = json_object_get(node->description, "attributes");
        return true;
    }
    node->version = 2;
    if (!load_json(origin, folder, ".zarray", &node->description, error))
        return false;
    node->is_array = node->description != NULL;
    return (node->is_array || load_json(origin, folder, ".zgroup", &node->description, error)) &&
           load_json(origin, folder, ".zattrs", &node->attributes, error);
}

static const char *inside(const Origin *origin, const char *folder, const char *name)
{
    return arena_adopt(origin->arena, g_build_filename(folder, name, NULL), g_free);
}

static const json_t *multiscale_of(const ZarrNode *group)
{
    const json_t *ome = json_object_get(group->attributes, "ome");
    return json_array_get(json_object_get(ome ? ome : group->attributes, "multiscales"), 0);
}

/* An OME-Zarr image counts as one array. */
static void list_arrays(const Origin *origin, const char *folder, int depth, GPtrArray *found)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        ZarrNode node;
        if (*name == '.' || !load_node(origin, inside(origin, folder, name), &node, NULL) ||
            !node.description)
            continue;
        if (node.is_array || multiscale_of(&node))
            g_ptr_array_add(found, (void *)node.folder);
        else if (depth < DEEPEST_GROUP)
            list_arrays(origin, node.folder, depth + 1, found);
    }
}

static bool find_in_group(const Origin *origin, ZarrNode *node, GError **error)
{
    GPtrArray *found = arena_list(origin->arena);
    list_arrays(origin, node->folder, 0, found);
    if (found->len == 1)
        return load_node(origin, found->pdata[0], node, error);
    g_ptr_array_sort(found, compare_naturally);
    g_autoptr(GString) list = g_string_new(found->len ? "\nname one of these:" : "");
    for (guint i = 0; i < MIN(found->len, MOST_LISTED); i++)
        g_string_append_printf(list, "\n%s", (char *)found->pdata[i]);
    return file_fail(&origin->file, error, "is a group of %u arrays%s", found->len, list->str);
}

bool zarr_find_array(const Origin *origin, ZarrNode *node, const json_t **multiscale, GError **error)
{
    const char *folder = arena_adopt(origin->arena, zarr_folder(origin), g_free);
    if (!load_node(origin, folder, node, error) ||
        (node->description && !node->is_array && !multiscale_of(node) && !find_in_group(origin, node, error)))
        return false;
    *multiscale = node->is_array ? NULL : multiscale_of(node);
    const char *finest = zarr_text(json_array_get(json_object_get(*multiscale, "datasets"), 0), "path");
    if (*multiscale && !load_node(origin, inside(origin, node->folder, finest), node, error))
        return false;
    if (node->is_array)
        return true;
    if (!g_file_test(origin->file.path, G_FILE_TEST_EXISTS))
        return file_fail_errno(&origin->file, error, "read");
    return file_fail(&origin->file, error, "%s is not a Zarr array: it has no .zarray or zarr.json",
                     node->folder);
}
