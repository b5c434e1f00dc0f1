/* A first graph for a file of kernels. */
#include "clc/guess.h"
#include "job/handles.h"
#include "lang/xml/text.h"
#include "runtime/module.h"
#include "runtime/signature.h"

#include <string.h>

typedef struct {
    Arena *arena;
    GString *declarations, *nodes;
    GHashTable *taken;  /* names in the graph */
    const char *prefix; /* of the names that the present kernel adds */
} Starter;

/* One kernel's node. */
typedef struct {
    const Entry *entry;
    const char **names; /* in the graph: of each parameter, and then of each size of the launch */
    Guess guess;
    bool *shaped; /* for each name, whether an input's shape gives its value */
} Draft;

/* Names that the expression language keeps for itself, beside its functions and types. */
static const char *const reserved[] = {"and", "or", "not", "if", "else", "for", "None", "pi", "inf", "nan"};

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

/* Whether a <struct> of the same fields would be laid out as this type is. */
static bool can_declare(const Tree *tree, const CType *type)
{
    int end = 0;
    for (int i = 0; type->kind == CTYPE_STRUCT && i < type->count; i++) {
        const CField *field = &tree->fields[type->inner + i];
        const CType *inner = &tree->types[field->type];
        if (!can_declare(tree, inner) || !tree->names[field->name] ||
            field->offset != round_up(end, inner->alignment))
            return false;
        end = field->offset + inner->size;
    }
    return type->kind == CTYPE_ARRAY
               ? can_declare(tree, &tree->types[type->inner])
               : type->kind <= CTYPE_STRUCT && type->kind >= CTYPE_BOOL && type->kind != CTYPE_POINTER &&
                     (!end || round_up(end, type->alignment) == type->size);
}

static const char *declare_ctype(Starter *starter, const Tree *tree, const CType *type, const char *name)
{
    if (type->kind != CTYPE_STRUCT)
        return type_name((Type){TYPE_NUMBER, type->scalar, type->count});
    if (!g_hash_table_add(starter->taken, (char *)name))
        return name;
    g_autoptr(GString) fields = g_string_new(NULL);
    for (const CField *field = &tree->fields[type->inner]; field < &tree->fields[type->inner + type->count];
         field++) {
        const CType *inner = &tree->types[field->type];
        int count = 1;
        for (; inner->kind == CTYPE_ARRAY; inner = &tree->types[inner->inner])
            count *= inner->count;
        const char *own = tree->names + field->name;
        add(fields, "    <field name=\"%s\" type=\"%s\"", own,
            declare_ctype(starter, tree, inner, arena_printf(starter->arena, "%s_%s", name, own)));
        add(fields, count > 1 ? " count=\"%d\"/>\n" : "/>\n", count);
    }
    g_string_append_printf(starter->declarations, "  <struct name=\"%s\">\n%s  </struct>\n", name,
                           fields->str);
    return name;
}

/* Sets *parts to the numbers in one element. */
static const char *declare_type(Starter *starter, const Draft *draft, int index, size_t *parts)
{
    const Parameter *parameter = &draft->entry->signature->parameters[index];
    *parts = parameter->type.kind ? (size_t)parameter->type.lanes : parameter->size;
    if (parameter->type.kind || parameter->size <= 1)
        return parameter->type.kind ? type_name(parameter->type) : "uchar";
    const char *space = strrchr(parameter->spelling, ' '), *name = space ? space + 1 : parameter->spelling;
    const CType *type = parameter_ctype(draft->entry, index);
    g_autoptr(GArray) leaves = type && type->kind == CTYPE_STRUCT && can_declare(draft->entry->tree, type)
                                   ? ctype_leaves(draft->entry->tree, type)
                                   : NULL;
    if (leaves) {
        *parts = leaves->len;
        return declare_ctype(starter, draft->entry->tree, type, name);
    }
    if (g_hash_table_add(starter->taken, (char *)name))
        add(starter->declarations,
            "  <struct name=\"%s\"><field name=\"bytes\" type=\"uchar\" count=\"%zu\"/></struct>\n", name,
            parameter->size);
    return name;
}

static const char *size_text(Starter *starter, const Draft *draft, GuessedSize size)
{
    const char *text =
        size.count == 0 || size.factor > 1 ? arena_printf(starter->arena, "%d", size.factor) : NULL;
    for (int i = 0; i < size.count; i++)
        text = text ? arena_printf(starter->arena, "%s * %s", text, draft->names[size.names[i]])
                    : draft->names[size.names[i]];
    text = size.plus ? arena_printf(starter->arena, "%s + %d", text, size.plus) : text;
    return size.divisor ? arena_printf(starter->arena, "round_up(%1$s, %2$d) // %2$d", text, size.divisor)
                        : text;
}

static const char *shape_for(Starter *starter, Draft *draft, const GuessedArray *array, const char *name)
{
    const char *text = array->any_size ? arena_printf(starter->arena, "%s_count", name) : "";
    for (int axis = 0; axis < array->rank; axis++) {
        GuessedSize size = array->shape[axis];
        text =
            arena_printf(starter->arena, "%s%s%s", text, axis ? ", " : "", size_text(starter, draft, size));
        if (array->is_read && size.count == 1 && size.factor == 1 && !size.plus && !size.divisor)
            draft->shaped[size.names[0]] = true;
    }
    return text;
}

static void add_array(Starter *starter, Draft *draft, int index)
{
    const Parameter *parameter = &draft->entry->signature->parameters[index];
    const GuessedArray *array = &draft->guess.arrays[index];
    const char *name = draft->names[index], *shape = shape_for(starter, draft, array, name);
    const char *type = parameter->kind == PARAMETER_IMAGE ? type_name(array->pixel)
                                                          : declare_type(starter, draft, index, &(size_t){0});
    add(starter->declarations, "  <%s name=\"%s\" type=\"%s\" shape=\"%s\"/>\n",
        array->is_read ? "input" : "output", name, type, shape);
    add(starter->nodes, "%s=\"%s\"", array->is_read ? "in" : "out", name);
    if (array->is_read && array->is_written) {
        const char *after = fresh_name(starter, arena_printf(starter->arena, "%s_out", parameter->name));
        add(starter->declarations, "  <output name=\"%s\"/>\n", after);
        add(starter->nodes, " out=\"%s\"", after);
    }
}

static void add_value(Starter *starter, const Draft *draft, int index)
{
    const Parameter *parameter = &draft->entry->signature->parameters[index];
    size_t parts;
    const char *type = declare_type(starter, draft, index, &parts), *name = draft->names[index];
    if (!type_is_scalar(parameter->type)) {
        for (size_t i = 0; i < parts; i++)
            add(starter->nodes, i ? ", 1" : "value=\"1");
        add(starter->nodes, "\"");
        return;
    }
    if (!draft->guess.is_size[index])
        add(starter->declarations, "  <param name=\"%s\" type=\"%s\" default=\"%d\"/>\n", name, type,
            !parameter_is_offset(parameter));
    add(starter->nodes, "value=\"%s\"", name);
}

static void add_arg(Starter *starter, Draft *draft, int index)
{
    const Parameter *parameter = &draft->entry->signature->parameters[index];
    const int64_t *local = draft->guess.local;
    add(starter->nodes, "    <arg name=\"%s\" ", parameter->name);
    switch (parameter->kind) {
    case PARAMETER_VALUE: add_value(starter, draft, index); break;
    case PARAMETER_LOCAL:
        add(starter->nodes, "local=\"%d\"", (int)(local[0] * MAX(local[1], 1) * MAX(local[2], 1)));
        break;
    case PARAMETER_SAMPLER: add(starter->nodes, "sampler=\"nearest clamp_to_edge\""); break;
    default: add_array(starter, draft, index);
    }
    add(starter->nodes, "/>\n");
}

static void add_launch(Starter *starter, const Draft *draft)
{
    const Guess *guess = &draft->guess;
    add(starter->nodes, "\n  <kernel program=\"kernels\" entry=\"%s\" global=\"", draft->entry->name);
    for (int dim = 0; dim < guess->dims; dim++) {
        const char *size = size_text(starter, draft, guess->global[dim]);
        if (guess->local[dim] > 1 && guess->guarded[dim])
            size = arena_printf(starter->arena, "round_up(%s, %d)", size, (int)guess->local[dim]);
        add(starter->nodes, "%s%s", dim ? ", " : "", size);
    }
    for (int dim = 0; dim < guess->dims && guess->local[0]; dim++)
        add(starter->nodes, dim ? ", %d" : "\" local=\"%d", (int)guess->local[dim]);
    add(starter->nodes, "\">\n");
}

static void add_kernel(Starter *starter, const Entry *entry)
{
    static const char *const launch_names[][3] = {{"n"}, {"w", "h"}, {"w", "h", "d"}};
    int count = entry->signature->parameter_count;
    Draft draft = {entry, ARENA_NEW(starter->arena, const char *, count + 3),
                   guess_launch(starter->arena, entry), ARENA_NEW(starter->arena, bool, count + 3)};
    for (int i = 0; i < count + draft.guess.dims; i++)
        draft.names[i] = fresh_name(starter, i < count ? entry->signature->parameters[i].name
                                                       : launch_names[draft.guess.dims - 1][i - count]);
    add_launch(starter, &draft);
    for (int i = 0; i < count; i++)
        add_arg(starter, &draft, i);
    add(starter->nodes, "  </kernel>\n");
    for (int i = 0; i < count + draft.guess.dims; i++)
        if (draft.guess.is_size[i] && !draft.shaped[i])
            add(starter->declarations, "  <param name=\"%s\" type=\"int\" default=\"%d\"/>\n", draft.names[i],
                (int)MAX(64, draft.guess.local[0]));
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

static void add_program(GString *xml, Arena *arena, const Program *program, const char *folder)
{
    add(xml, "  <program name=\"kernels\" src=\"%s\"",
        relative_path(arena, folder, program->origin.file->path));
    for (int i = 1; program->folders[i]; i++)
        add(xml, i > 1 ? ", %s" : " include=\"%s", relative_path(arena, folder, program->folders[i]));
    g_string_append(xml, program->folders[1] ? "\"" : "");
    g_string_append(xml, *program->defines ? ">\n" : "/>\n");
    for (const char *const *define = program->defines; *define; define += 2)
        add(xml, "    <define name=\"%s\" value=\"%s\"/>\n", define[0], define[1]);
    g_string_append(xml, *program->defines ? "  </program>\n" : "");
}

static char *assemble(const Starter *starter, const Program *program, const char *folder)
{
    g_autofree char *name = g_path_get_basename(program->origin.file->path);
    name[strcspn(name, ".")] = '\0';
    GString *xml = g_string_new(
        "<!-- A starter graph. Directions, shapes and launch sizes are guessed from the kernels' code: check "
        "them.\n"
        "     - An output starts as zeros. An array that is changed in place has both in=\"A\" and "
        "out=\"B\".\n"
        "     - Names in an input's shape take their sizes from the data.\n"
        "     - global counts work-items, x first. It is never rounded up, and local must divide it.\n"
        "     Then try: cldag check GRAPH, cldag verify GRAPH INPUT=FILE, cldag run GRAPH INPUT=FILE "
        "OUTPUT=FILE -->\n");
    add(xml, "<graph name=\"%s\">\n", name);
    add_program(xml, starter->arena, program, folder);
    g_string_append_printf(xml, "%s%s</graph>\n", starter->declarations->str, starter->nodes->str);
    return g_string_free(xml, false);
}

static const Program *load_program(Arena *arena, const char *path, const cldag_starter_options *options,
                                   GError **error)
{
    g_autoptr(GBytes) bytes = text_load(path, "kernel file", (Where){0}, error);
    if (!bytes)
        return NULL;
    const SourceFile *file = text_decode(arena, path, bytes);
    const char *const *words = options->defines;
    size_t count = words ? g_strv_length((char **)words) : 0;
    const char **defines = ARENA_NEW(arena, const char *, 2 * count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *equals = strchr(words[i], '=');
        defines[2 * i] = arena_printf(arena, "%.*s", (int)strcspn(words[i], "="), words[i]);
        defines[2 * i + 1] = equals ? equals + 1 : "1";
    }
    count = options->includes ? g_strv_length((char **)options->includes) : 0;
    const char **folders = ARENA_NEW(arena, const char *, count + 2);
    folders[0] = arena_adopt(arena, g_path_get_dirname(path), g_free);
    for (size_t i = 0; i < count; i++)
        folders[i + 1] = options->includes[i];
    return ARENA_COPY(arena, Program, (&(Program){file->text, {file, 1, 1}, defines, folders}), 1);
}

/* A host program often supplies macros and folders, which the compiler's errors only hint at. */
static void suggest_options(GError **error)
{
    g_autoptr(GRegex) missing =
        g_regex_new("(?:undeclared identifier|unknown type name) '(\\w+)'", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GString) options = g_string_new(NULL);
    for (g_regex_match(missing, (*error)->message, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1), *option = g_strdup_printf(" -D %s=VALUE", name);
        if (!strstr(options->str, option))
            g_string_append(options, option);
    }
    if (strstr((*error)->message, "file not found"))
        fail(error, ERROR_GRAPH, "name the folder of an included file with -I FOLDER");
    else if (options->len)
        fail(error, ERROR_GRAPH, "if the host program defines what is missing, add%s", options->str);
}

static char *starter_text(cldag_engine *engine, const char *path, const cldag_starter_options *options,
                          GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Program *program = load_program(arena, path, options, error);
    Device *device = program ? engine_device(engine, error) : NULL;
    const Module *module =
        device ? module_get_signed(device, program, (Where){program->origin.file, 1}, error) : NULL;
    if (device && !module)
        suggest_options(error);
    if (!module)
        return NULL;

    g_autoptr(GString) declarations = g_string_new(NULL), nodes = g_string_new(NULL);
    Starter starter = {arena, declarations, nodes, arena_table(arena, g_str_hash, g_str_equal)};
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
        g_hash_table_add(starter.taken, (char *)reserved[i]);
    g_hash_table_add(starter.taken, "kernels");
    const char **names = signatures_names(module->signatures, arena);
    for (const char **name = names; *name; name++) {
        Entry entry = {program, *name};
        starter.prefix = names[1] && !options->entry ? arena_printf(arena, "%s_", *name) : "";
        if ((!options->entry || g_str_equal(options->entry, *name)) &&
            module_sign_entry(module, &entry, arena, NULL))
            add_kernel(&starter, &entry);
    }
    if (nodes->len > 0)
        return assemble(&starter, program, options->folder);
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
