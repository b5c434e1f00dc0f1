/* A first graph for a file of kernels, guessed from their signatures. */
#include "job/handles.h"
#include "lang/xml/text.h"
#include "runtime/module.h"
#include "runtime/signature.h"

#include <string.h>

typedef struct {
    Arena *arena;
    const Program *program;
    const char *src;
    GString *declarations, *nodes;
    GHashTable *taken;  /* names in the graph */
    const char *prefix; /* of the names that the present kernel adds */
    int dims;           /* of its launch */
    bool shaped[3];     /* for 1, 2 and 3 axes: an input gives their sizes */
    bool needed[3];
} Starter;

/* For launches of 1, 2 and 3 axes. */
static const char *const shapes[] = {"n", "h, w", "d, h, w"};
static const char *const globals[] = {"n", "w, h", "w, h, d"};

/* Names that the graph uses for sizes, or the expression language for itself. */
static const char *const reserved[] = {"n", "w", "h", "d", "and", "or", "not", "None", "pi"};

static G_GNUC_PRINTF(2, 3) void add(GString *xml, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, args);
    va_end(args);
    g_string_append(xml, text);
}

static const char *fresh_name(Starter *starter, const char *wanted)
{
    char *name = arena_printf(starter->arena, "%s%s", starter->prefix, wanted);
    while (g_hash_table_contains(starter->taken, name))
        name = arena_printf(starter->arena, "%s_", name);
    g_hash_table_add(starter->taken, name);
    return name;
}

/* The compiler tells a struct's size but not its fields, so one field stands in for them all. */
static const char *declare_type(Starter *starter, const Parameter *parameter)
{
    if (parameter->type.kind || parameter->size == 0)
        return parameter->type.kind ? type_name(parameter->type) : "uchar";
    const char *space = strrchr(parameter->spelling, ' ');
    const char *name = space ? space + 1 : parameter->spelling;
    if (g_hash_table_add(starter->taken, arena_printf(starter->arena, "struct %s", name)))
        add(starter->declarations,
            "  <!-- Put the real fields here: one <field name type> for each. -->\n"
            "  <struct name=\"%s\"><field name=\"bytes\" type=\"uchar\" count=\"%zu\"/></struct>\n",
            name, parameter->size);
    return name;
}

static void add_array(Starter *starter, const Parameter *parameter, const char *type, int dims)
{
    const char *name = fresh_name(starter, parameter->name);
    add(starter->declarations, "  <%s name=\"%s\" type=\"%s\" shape=\"%s\"/>\n",
        parameter->writable ? "output" : "input", name, type, shapes[dims - 1]);
    add(starter->nodes, "%s=\"%s\"", parameter->writable ? "out" : "in", name);
    (parameter->writable ? starter->needed : starter->shaped)[dims - 1] = true;
}

/* The size that an integer parameter is probably meant to get, or NULL. */
static const char *size_for(const Starter *starter, const Parameter *parameter)
{
    static const char *const counts[] = {"n", "count", "size", "len", "length", "num", "total", NULL};
    static const char *const widths[] = {"w", "width", "cols", "columns", "nx", NULL};
    static const char *const heights[] = {"h", "height", "rows", "ny", NULL};
    if (!type_is_scalar(parameter->type) || scalar_is_float(parameter->type.scalar))
        return NULL;
    g_autofree char *name = g_ascii_strdown(parameter->name, -1);
    if (starter->dims == 1)
        return g_strv_contains(counts, name) ? "n" : NULL;
    return g_strv_contains(widths, name) || g_str_equal(name, "n") ? "w"
           : g_strv_contains(heights, name)                        ? "h"
                                                                   : NULL;
}

static const char *repeated(Starter *starter, const char *word, size_t count)
{
    GString *list = g_string_new(word);
    for (size_t i = 1; i < count; i++)
        g_string_append_printf(list, ", %s", word);
    return arena_adopt(starter->arena, g_string_free(list, false), g_free);
}

static const char *value_for(Starter *starter, const Parameter *parameter)
{
    const char *type = declare_type(starter, parameter), *size = size_for(starter, parameter);
    if (size)
        return size;
    if (!type_is_scalar(parameter->type))
        return parameter->type.kind ? repeated(starter, "1", (size_t)parameter->type.lanes)
                                    : repeated(starter, "0", parameter->size);
    const char *name = fresh_name(starter, parameter->name);
    add(starter->declarations, "  <param name=\"%s\" type=\"%s\" default=\"1\"/>\n", name, type);
    return name;
}

static void add_arg(Starter *starter, const Parameter *parameter, const char *group)
{
    static const int image_axes[] = {
        [IMAGE_1D] = 1, [IMAGE_2D] = 2, [IMAGE_3D] = 3, [IMAGE_1D_ARRAY] = 2, [IMAGE_2D_ARRAY] = 3};
    add(starter->nodes, "    <arg name=\"%s\" ", parameter->name);
    switch (parameter->kind) {
    case PARAMETER_VALUE: add(starter->nodes, "value=\"%s\"", value_for(starter, parameter)); break;
    case PARAMETER_LOCAL: add(starter->nodes, "local=\"%s\"", group); break;
    case PARAMETER_SAMPLER: add(starter->nodes, "sampler=\"nearest clamp_to_edge\""); break;
    case PARAMETER_IMAGE: add_array(starter, parameter, "float", image_axes[parameter->image]); break;
    default: add_array(starter, parameter, declare_type(starter, parameter), starter->dims);
    }
    add(starter->nodes, "/>\n");
}

/* The axes that the kernel's own text asks for ids on. */
static int launch_dims(const Starter *starter, const char *entry, const Signature *signature)
{
    g_autofree char *pattern = g_strdup_printf("\\b%s\\s*\\(.*?(?=\\b(__)?kernel\\s+void\\b|\\z)", entry);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *body =
        g_regex_match(regex, starter->program->text, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
    if (signature->required_group[2] > 1 || (body && strstr(body, "_id(2)")))
        return 3;
    return signature->required_group[1] > 1 || (body && strstr(body, "_id(1)")) ? 2 : 1;
}

/* Adds the `local` attribute if the kernel needs one, and returns the work-items in a group. */
static const char *add_local(Starter *starter, const Signature *signature)
{
    static const size_t usual[][3] = {{64}, {8, 8}, {4, 4, 4}};
    const size_t *group = signature->required_group[0] ? signature->required_group : NULL;
    for (int i = 0; !group && i < signature->parameter_count; i++)
        if (signature->parameters[i].kind == PARAMETER_LOCAL)
            group = usual[starter->dims - 1];
    size_t items = 1;
    for (int axis = 0; group && axis < starter->dims; items *= group[axis++])
        add(starter->nodes, axis ? ", %zu" : " local=\"%zu", group[axis]);
    if (group)
        add(starter->nodes, "\"");
    return arena_printf(starter->arena, "%zu", items);
}

static void add_kernel(Starter *starter, const char *entry, const Signature *signature)
{
    starter->dims = launch_dims(starter, entry, signature);
    starter->needed[starter->dims - 1] = true;
    add(starter->nodes, "\n  <kernel src=\"%s\" entry=\"%s\" global=\"%s\"", starter->src, entry,
        globals[starter->dims - 1]);
    const char *group = add_local(starter, signature);
    add(starter->nodes, ">\n");
    for (const char *const *define = starter->program->defines; *define; define += 2)
        add(starter->nodes, "    <define name=\"%s\" value=\"%s\"/>\n", define[0], define[1]);
    for (int i = 0; i < signature->parameter_count; i++)
        add_arg(starter, &signature->parameters[i], group);
    add(starter->nodes, "  </kernel>\n");
}

static char *assemble(const Starter *starter, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    name[strcspn(name, ".")] = '\0';
    GString *xml = g_string_new(
        "<!-- A starter graph. Its types come from the kernels; its shapes and launch sizes are guesses.\n"
        "     - A const pointer became an input, and any other an output, which starts as zeros. Make one "
        "that\n"
        "       is only read an input, and give one that is changed in place both in=\"A\" and out=\"B\".\n"
        "     - Names in an input's shape take their sizes from the data.\n"
        "     - global counts work-items, x first. It is never rounded up, and local must divide it.\n"
        "     Then try: cldag check GRAPH, cldag verify GRAPH INPUT=FILE, cldag run GRAPH INPUT=FILE "
        "OUTPUT=FILE -->\n");
    add(xml, "<graph name=\"%s\">\n", name);
    const bool *needed = starter->needed, *shaped = starter->shaped;
    if (needed[0] && !shaped[0])
        add(xml, "  <param name=\"n\" type=\"int\" default=\"1024\"/>\n");
    if (needed[2] && !shaped[2])
        add(xml, "  <param name=\"d\" type=\"int\" default=\"64\"/>\n");
    if ((needed[1] || needed[2]) && !shaped[1] && !shaped[2])
        add(xml, "  <param name=\"h\" type=\"int\" default=\"64\"/>\n  <param name=\"w\" type=\"int\" "
                 "default=\"64\"/>\n");
    g_string_append_printf(xml, "%s%s</graph>\n", starter->declarations->str, starter->nodes->str);
    return g_string_free(xml, false);
}

/* The way from a folder to a file. */
static const char *relative_path(Arena *arena, const char *folder, const char *path)
{
    if (!folder || g_path_is_absolute(path))
        return path;
    g_autofree char *from = g_canonicalize_filename(folder, NULL);
    g_autofree char *to = g_canonicalize_filename(path, NULL);
    g_auto(GStrv) up = g_strsplit(from[1] ? from : "", "/", -1);
    g_auto(GStrv) down = g_strsplit(to, "/", -1);
    size_t common = 0;
    while (up[common] && down[common] && g_str_equal(up[common], down[common]))
        common++;
    g_autofree char *rest = g_strjoinv("/", down + common);
    const char *way = arena_printf(arena, "%s", rest);
    for (size_t i = common; up[i]; i++)
        way = arena_printf(arena, "../%s", way);
    return way;
}

static const Program *load_program(Arena *arena, const char *path, const char *const *words, GError **error)
{
    g_autoptr(GBytes) bytes = text_load(path, "kernel file", (Where){0}, error);
    if (!bytes)
        return NULL;
    const SourceFile *file = text_decode(arena, path, bytes);
    size_t count = words ? g_strv_length((char **)words) : 0;
    const char **defines = ARENA_NEW(arena, const char *, 2 * count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *equals = strchr(words[i], '=');
        defines[2 * i] = arena_printf(arena, "%.*s", (int)strcspn(words[i], "="), words[i]);
        defines[2 * i + 1] = equals ? equals + 1 : "1";
    }
    const char *folders[] = {arena_adopt(arena, g_path_get_dirname(path), g_free), NULL};
    Program program = {file->text, {file, 1, 1}, defines, ARENA_COPY(arena, const char *, folders, 2)};
    return ARENA_COPY(arena, Program, &program, 1);
}

static bool add_kernels(Starter *starter, GVariant *signatures, const char *only)
{
    const char **names = signatures_names(signatures, starter->arena);
    for (const char **entry = names; *entry; entry++) {
        starter->prefix = names[1] && !only ? arena_printf(starter->arena, "%s_", *entry) : "";
        if (!only || g_str_equal(only, *entry))
            add_kernel(starter, *entry, signatures_find(signatures, *entry, starter->arena));
    }
    return starter->nodes->len > 0;
}

static char *starter_text(cldag_engine *engine, const char *path, const cldag_starter_options *options,
                          GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Program *program = load_program(arena, path, options->defines, error);
    Device *device = program ? engine_device(engine, error) : NULL;
    const Module *module =
        device ? module_get_signed(device, program, (Where){program->origin.file, 1}, error) : NULL;
    if (!module)
        return NULL;

    g_autoptr(GString) declarations = g_string_new(NULL);
    g_autoptr(GString) nodes = g_string_new(NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
        g_hash_table_add(taken, (char *)reserved[i]);
    Starter starter = {arena,        program, relative_path(arena, options->folder, path),
                       declarations, nodes,   taken};
    if (add_kernels(&starter, module->signatures, options->entry))
        return assemble(&starter, path);
    fail(error, ERROR_USAGE, "%s has no kernel %s", path, options->entry ? options->entry : "function");
    return NULL;
}

char *cldag_starter_text(cldag_engine *engine, const char *path, const cldag_starter_options *options,
                         cldag_error **error)
{
    GError *cause = NULL;
    return api_result(starter_text(engine, path, options ? options : &(cldag_starter_options){0}, &cause),
                      &cause, error);
}
