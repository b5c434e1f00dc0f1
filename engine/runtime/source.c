#include "runtime/source.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Finds every file that a text may include, whatever its #if lines decide. */
typedef struct {
    const Program *program;
    Source *source;
    GChecksum *checksum;
    GPtrArray *folders;
    GQueue unread; /* paths, as the compiler would spell them */
} Scan;

static void digest_text(Scan *scan, const char *text)
{
    g_checksum_update(scan->checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

/* Returns whether there is such a file, and it is new to the scan. */
static bool try_path(Scan *scan, const char *folder, const char *name)
{
    g_autofree char *path = g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
    char *real = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? realpath(path, NULL) : NULL;
    digest_text(scan, real ? "found" : "absent");
    bool is_new = real && g_hash_table_add(scan->source->included, real);
    if (is_new)
        g_queue_push_tail(&scan->unread, g_steal_pointer(&path));
    return is_new;
}

/* The value of the <define> that `text` starts with, or else `text`. */
static const char *substitute(const Program *program, const char *text)
{
    size_t length = strcspn(text, " \t\r\n/");
    for (const char *const *define = program->defines; define && *define; define += 2)
        if (strlen(define[0]) == length && !strncmp(define[0], text, length))
            return define[1];
    return text;
}

static void follow_include(Scan *scan, const char *operand, bool is_directive, const char *own_folder)
{
    if (*operand != '"' && *operand != '<') {
        scan->source->repeatable &= !is_directive;
        return;
    }
    g_autofree char *name = g_strndup(operand + 1, strcspn(operand + 1, "\">\n"));
    bool found = false;
    FOR_EACH (char, folder, scan->folders)
        found = try_path(scan, folder, name) || found;
    /* Some drivers look in the current folder first, and some not at all. */
    if (try_path(scan, own_folder, name) && found && strcmp(own_folder, ".") == 0)
        scan->source->ambiguous = true;
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\\\r\n");
}

/* Whether only blanks, or a comment, stand before `at` in its line. */
static bool starts_line(const char *text, const char *at)
{
    while (at > text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at == text || !g_ascii_isgraph(at[-1]) || (at - text >= 2 && !strncmp(at - 2, "*/", 2));
}

static void scan_text(Scan *scan, const char *text, const char *own_folder)
{
    digest_text(scan, text);
    for (const char *at = text; (at = strchr(at, '#'));) {
        bool is_directive = starts_line(text, at);
        at = skip_blanks(at + 1);
        if (!strncmp(at, "include", strlen("include")))
            follow_include(scan, substitute(scan->program, skip_blanks(at + strlen("include"))), is_directive,
                           own_folder);
    }
}

static GPtrArray *search_path(const Program *program)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *folder = program->folders; folder && *folder; folder++)
        g_ptr_array_add(folders, g_strdup(*folder));
    g_auto(GStrv) words = NULL;
    if (program->options && g_shell_parse_argv(program->options, NULL, &words, NULL))
        for (char **word = words; *word; word++)
            if (g_str_has_prefix(*word, "-I"))
                g_ptr_array_add(folders, g_strdup((*word)[2] || !word[1] ? *word + 2 : word[1]));
    return folders;
}

/* Returns whether the text includes any file. */
static bool set_digest(Source *source, const Program *program, const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GPtrArray) folders = search_path(program);
    Scan scan = {program, source, checksum, folders, G_QUEUE_INIT};

    digest_text(&scan, program->options ? program->options : "");
    scan_text(&scan, text, ".");
    while (!g_queue_is_empty(&scan.unread)) {
        g_autofree char *path = g_queue_pop_head(&scan.unread);
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *contents = NULL;
        if (g_file_get_contents(path, &contents, NULL, NULL))
            scan_text(&scan, contents, folder);
    }
    if (!source->repeatable) {
        g_autofree char *salt = g_uuid_string_random();
        digest_text(&scan, salt);
    }
    source->digest = g_strdup(g_checksum_get_string(checksum));
    return g_hash_table_size(source->included) > 0 || !source->repeatable;
}

/* Defines go in the text, where a value cannot turn into a compiler option. */
static GString *text_with_defines(const Program *program)
{
    GString *text = g_string_new(NULL);
    for (const char *const *define = program->defines; define && *define; define += 2) {
        g_autofree char *line = g_strdup_printf("%s %s", define[0], define[1]);
        g_string_append_printf(text, "#define %s\n\n", g_strdelimit(line, "\r\n", ' '));
    }
    g_string_append_printf(text, "#line 1 \"" SOURCE_NAME "\"\n%s\n", program->text);
    return text;
}

/* Drivers disagree on how to quote an option, so a folder that would need quotes goes by a descriptor. */
static void add_folder(Source *source, GString *options, const char *folder)
{
    if (!folder[strcspn(folder, " \t\r\n\"'\\")]) {
        g_string_append_printf(options, " -I%s", *folder ? folder : ".");
        return;
    }
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        g_array_append_val(source->descriptors, descriptor);
        g_string_append_printf(options, " -I/proc/self/fd/%d", descriptor);
    }
}

Source *source_new(const Program *program)
{
    Source *source = g_new0(Source, 1);
    source->repeatable = true;
    source->included = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    source->descriptors = g_array_new(false, false, sizeof(int));

    g_autoptr(GString) text = text_with_defines(program);
    bool includes = set_digest(source, program, text->str);
    /* With the digest in the text, an edit to an included file misses the driver's own cache too. */
    source->text = g_strdup_printf("#define CLDAG_DIGEST x%s\n%s", source->digest, text->str);

    size_t preamble = strlen(source->text) - strlen(program->text) - 1;
    for (size_t i = 0; i < preamble; i++)
        source->preamble_lines += source->text[i] == '\n';

    GString *options = g_string_new("-w");
    for (const char *const *folder = program->folders; includes && folder && *folder; folder++)
        add_folder(source, options, *folder);
    if (program->options)
        g_string_append_printf(options, " %s", program->options);
    source->options = g_string_free(options, false);
    return source;
}

void source_free(Source *source)
{
    for (guint i = 0; i < source->descriptors->len; i++)
        close(g_array_index(source->descriptors, int, i));
    g_array_unref(source->descriptors);
    g_hash_table_unref(source->included);
    g_free(source->text);
    g_free(source->options);
    g_free(source->digest);
    g_free(source);
}

/* Adds each name in the first group of every match. */
static void add_names(GPtrArray *names, const char *text, const char *pattern)
{
    g_autoptr(GRegex) lines = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(lines, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *line = g_match_info_fetch(match, 1);
        g_auto(GStrv) words =
            g_strsplit(g_strcanon(line, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", ' '), " ", -1);
        for (char **word = words; *word; word++)
            if (**word && !g_ascii_isdigit(**word) && strcmp(*word, "defined") != 0 &&
                !g_ptr_array_find_with_equal_func(names, *word, g_str_equal, NULL))
                g_ptr_array_add(names, g_strdup(*word));
    }
}

GPtrArray *source_tested_names(const Source *source)
{
    g_autoptr(GString) all = g_string_new(source->text);
    GHashTableIter each;
    void *path;
    for (g_hash_table_iter_init(&each, source->included); g_hash_table_iter_next(&each, &path, NULL);) {
        g_autofree char *contents = NULL;
        if (g_file_get_contents(path, &contents, NULL, NULL))
            g_string_append_printf(all, "\n%s", contents);
    }
    g_autoptr(GRegex) unseen =
        g_regex_new("\\\\\r?\n|//[^\n]*|/\\*.*?\\*/", G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autofree char *text = g_regex_replace_literal(unseen, all->str, -1, 0, " ", 0, NULL);
    text = text ? text : g_strdup(all->str);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    add_names(names, text, "#[ \t]*(?:el)?if\\w*(.*)");
    add_names(names, text, "\\b(__OPENCL_\\w+|__ENDIAN_LITTLE__|__IMAGE_SUPPORT__|FP_ILOGB\\w+)");
    FOR_EACH (char, name, names) {
        g_autofree char *definition = g_strdup_printf("#[ \t]*define[ \t]+%s\\b(.*)", name);
        g_autofree char *option = g_strdup_printf("-D ?%s=(\\S*)", name);
        add_names(names, text, definition);
        add_names(names, source->options, option);
    }
    return names;
}

GPtrArray *source_paths(const Graph *graph)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const SourceFile, file, graph->files)
        g_ptr_array_add(paths, g_strdup(file->path));
    g_autoptr(GHashTable) scanned = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Entry, entry, graph->entries) {
        if (!strstr(entry->program->text, "include") || !g_hash_table_add(scanned, (void *)entry->program))
            continue;
        g_autoptr(Source) source = source_new(entry->program);
        GHashTableIter each;
        void *path;
        for (g_hash_table_iter_init(&each, source->included); g_hash_table_iter_next(&each, &path, NULL);)
            g_ptr_array_add(paths, g_strdup(path));
    }
    return paths;
}
