#include "clc/clang.h"

#include "clc/types.h"

#include <glib/gstdio.h>
#include <string.h>

char *clang_find(void)
{
    static const char *const names[] = {"clang",    "clang-16", "clang-15", "clang-14",
                                        "clang-17", "clang-18", "clang-19"};
    const char *given = g_getenv("CLDAG_CLANG");
    if (given)
        return *given ? g_find_program_in_path(given) : NULL;
    char *path = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !path; i++)
        path = g_find_program_in_path(names[i]);
    return path;
}

/* Adds those of the user's options that bear on the meaning of the text. No other reaches Clang, since some
 * make it write files or load code. */
static bool add_options(Arena *arena, GPtrArray *words, const char *options, GError **error)
{
    static const char *const passed = "^(-[DIU].+|-cl-std=CL[123]\\.[012]|-cl-(single-precision-constant|"
                                      "fast-relaxed-math|finite-math-only))$";
    static const char *const harmless =
        "^(-w|-W[\\w=-]*|-g|-O[0-3]|-cl-(mad-enable|no-signed-zeros|unsafe-math-optimizations|strict-"
        "aliasing|"
        "opt-disable|kernel-arg-info|uniform-work-group-size|denorms-are-zero|nv-[\\w=-]+))$";
    g_auto(GStrv) given = g_strsplit_set(options ? options : "", " \t\r\n", -1);
    for (char **word = given; *word; word++) {
        bool parted = strlen(*word) == 2 && **word == '-' && strchr("DIU", (*word)[1]) && word[1];
        char *whole = arena_printf(arena, "%s%s", word[0], parted ? word[1] : "");
        word += parted;
        /* Drivers disagree on quotes. */
        if (g_regex_match_simple(passed, whole, G_REGEX_RAW, 0) && !strpbrk(whole, "\"'\\"))
            g_ptr_array_add(words, whole);
        else if (*whole && !g_regex_match_simple(harmless, whole, G_REGEX_RAW, 0))
            return fail(error, ERROR_GRAPH, "the option %s may change its meaning", whole);
    }
    return true;
}

/* Runs `words` and then `more` on a file that holds `text`, and returns what Clang prints. */
static char *run(const GPtrArray *words, const char *const *more, const char *path, const char *text,
                 GError **error)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    g_ptr_array_extend(command, (GPtrArray *)words, NULL, NULL);
    for (; *more; more++)
        g_ptr_array_add(command, (char *)*more);
    g_ptr_array_add(command, (char *)path);
    g_ptr_array_add(command, NULL);
    g_autofree char *output = NULL, *log = NULL;
    g_autoptr(GError) cause = NULL;
    int status;
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, &cause) ||
        !g_spawn_sync(NULL, (char **)command->pdata, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, &log,
                      &status, &cause)) {
        fail(error, ERROR_DEVICE, "Clang did not run: %s", cause->message);
        return NULL;
    }
    if (status == 0)
        return g_steal_pointer(&output);
    const char *complaint = strstr(log, "error: ");
    if (complaint)
        complaint += strlen("error: ");
    fail(error, complaint ? ERROR_GRAPH : ERROR_DEVICE, "Clang cannot read it: %.*s",
         (int)strcspn(complaint ? complaint : log, "\n"), complaint ? complaint : log);
    return NULL;
}

/* The text is preprocessed first, so that the tree's offsets all count in one text with no macros. */
static GVariant *read_in(const GPtrArray *words, const char *path, const char *text, GError **error)
{
    static const char *const expand[] = {"-E", NULL};
    static const char *const dump[] = {"-fsyntax-only", "-Xclang", "-ast-dump=json", NULL};
    g_autofree char *all = run(words, expand, path, text, error);
    /* Clang's own header comes first, and will be included again. */
    const char *expanded = all ? strstr(all, "# 1 \"" SOURCE_NAME "\"") : NULL;
    expanded = expanded ? expanded : all;
    g_autoptr(GPtrArray) plain = g_ptr_array_new();
    FOR_EACH (char, word, words)
        if (!g_str_has_prefix(word, "-D"))
            g_ptr_array_add(plain, word);
    g_autofree char *json = expanded ? run(plain, dump, path, expanded, error) : NULL;
    if (!json)
        return NULL;
    json_error_t why;
    json_t *unit = json_loads(json, 0, &why);
    GVariant *tree = json_is_kind(unit, "TranslationUnitDecl") ? tree_import(unit, expanded) : NULL;
    if (!tree)
        fail(error, ERROR_GRAPH, "Clang's tree of it cannot be read: %s", why.text);
    json_decref(unit);
    return tree;
}

GVariant *clang_read(const char *clang, const Program *program, const char *text, const Target *target,
                     GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    GPtrArray *words = arena_list(arena);
    const char *const start[] = {clang,
                                 "-x",
                                 "cl",
                                 "-cl-std=CL1.2",
                                 "-target",
                                 "spir64",
                                 "-w",
                                 "-fno-color-diagnostics",
                                 "-fno-crash-diagnostics",
                                 "-Xclang",
                                 arena_printf(arena, "-cl-ext=%ccl_khr_fp64,%ccl_khr_fp16",
                                              target->has_double ? '+' : '-', target->has_half ? '+' : '-')};
    for (size_t i = 0; i < G_N_ELEMENTS(start); i++)
        g_ptr_array_add(words, (char *)start[i]);
    for (const char *const *folder = program->folders; folder && *folder; folder++)
        g_ptr_array_add(words,
                        arena_printf(arena, "-I%s%s", g_path_is_absolute(*folder) ? "" : "./", *folder));
    if (!add_options(arena, words, program->options, error))
        return NULL;

    g_autoptr(GError) cause = NULL;
    g_autofree char *folder = g_dir_make_tmp("cldag-XXXXXX", &cause);
    if (!folder) {
        fail(error, ERROR_DEVICE, "Clang did not run: %s", cause->message);
        return NULL;
    }
    g_autofree char *path = g_build_filename(folder, SOURCE_NAME, NULL);
    GVariant *tree = read_in(words, path, text, error);
    g_remove(path);
    g_rmdir(folder);
    return tree;
}
