/* From a command line to a job. */
#include "cli.h"

#include <string.h>

/* People write -j4 and -DNAME as one word, and GLib wants two. */
static char **split_short_options(char **words, const GOptionEntry *options)
{
    g_autoptr(GStrvBuilder) split = g_strv_builder_new();
    for (; *words; words++) {
        const char *word = *words;
        bool joined = false;
        for (const GOptionEntry *option = options; option && option->long_name; option++)
            joined |= word[0] == '-' && strlen(word) > 2 && word[1] == option->short_name &&
                      option->arg != G_OPTION_ARG_NONE;
        if (joined)
            g_strv_builder_add(split, (char[]){'-', word[1], '\0'});
        g_strv_builder_add(split, word + (joined ? 2 : 0));
    }
    return g_strv_builder_end(split);
}

char **parse_options(const Command *command, char **words, const GOptionEntry *options,
                     const GOptionEntry *more)
{
    g_autofree char *name = g_strconcat("cldag ", command->name, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_auto(GStrv) rest = NULL;
    GOptionEntry remaining[] = {{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &rest}, {NULL}};
    const GOptionEntry *tables[] = {options, more, remaining};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (tables[i])
            g_option_context_add_main_entries(context, tables[i], NULL);
    g_option_context_set_summary(context, command->summary);
    g_set_prgname(name);

    g_auto(GStrv) copy = split_short_options(words, options);
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse_strv(context, &copy, &error))
        return rest ? g_steal_pointer(&rest) : g_new0(char *, 1);
    complain(STATUS_MISTAKE, "%s\n  '%s --help' lists the options", error->message, name);
    return NULL;
}

/* A size such as 64M or 1.5G, in powers of 1024. Returns 0 for anything else. */
static size_t parse_size(const char *text)
{
    static const char units[] = "KMGT";
    char *unit;
    double size = g_ascii_strtod(text, &unit);
    if (!g_regex_match_simple("^([KMGT]i?)?B?$", unit, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return 0;
    const char *power = *unit ? strchr(units, g_ascii_toupper(*unit)) : NULL;
    size *= power ? (double)(1ULL << 10 * (power - units + 1)) : 1;
    return size >= 1 && size < 0x1p62 ? (size_t)size : 0;
}

int session_parse(Session *session, const Command *command, char **words, const GOptionEntry *options)
{
    g_autofree char *memory = NULL;
    const GOptionEntry common[] = {
        DEVICE_OPTION(&session->device),
        {"reference", 0, 0, G_OPTION_ARG_NONE, &session->reference,
         "No optimisation, and one in-order queue"},
        {"memory", 0, 0, G_OPTION_ARG_FILENAME, &memory,
         "The most memory for arrays, such as 64M or 8G (default: what is available)", "SIZE"},
        {"scratch", 0, 0, G_OPTION_ARG_FILENAME, &session->scratch,
         "Keep scratch files here (default: beside the first output)", "FOLDER"},
        {NULL},
    };
    if (!(session->words = parse_options(command, words, options, common)))
        return STATUS_MISTAKE;
    if (memory && !(session->memory = parse_size(memory)))
        return complain(STATUS_MISTAKE, "'%s' is not a size\n  write it as 64M or 8G", memory);
    if (!session->words[0])
        return complain(STATUS_MISTAKE, "no graph was named\n  usage: cldag %s %s", command->name,
                        command->arguments);
    cldag_error *error = NULL;
    session->graph = cldag_graph_load(session->words[0], &error);
    return session->graph ? STATUS_OK : report(error);
}

const char *session_binding(const Session *session, const char *name)
{
    size_t length = strlen(name);
    for (char **word = session->words + 1; *word; word++)
        if (!strncmp(*word, name, length) && (*word)[length] == '=')
            return *word + length + 1;
    return NULL;
}

static int bind_word(Session *session, const char *word)
{
    const char *equals = strchr(word, '=');
    if (!equals || equals == word)
        return complain(STATUS_MISTAKE,
                        "'%s' binds no name\n  write NAME=VALUE with no spaces, and put a pattern in quotes",
                        word);
    g_autofree char *name = g_strndup(word, (size_t)(equals - word));
    if (session_binding(session, name) != equals + 1)
        return complain(STATUS_MISTAKE, "'%s' is bound twice", name);
    cldag_error *error = NULL;
    return cldag_job_set(session->job, name, equals + 1, &error) ? STATUS_OK : report(error);
}

int session_start(Session *session, cldag_job_options options)
{
    session->engine = cldag_engine_new(&(cldag_engine_options){.device = session->device});
    options.reference = session->reference;
    options.memory = session->memory;
    options.scratch = session->scratch;
    session->job = cldag_job_new(session->engine, session->graph, &options);
    /* No command needs an input's data once the graph has run. */
    const cldag_declaration *declaration;
    for (int i = 0; (declaration = cldag_graph_declaration(session->graph, i)); i++)
        if (declaration->role == CLDAG_INPUT)
            cldag_job_give_up(session->job, declaration->name, true, NULL);
    int status = STATUS_OK;
    for (char **word = session->words + 1; *word && status == STATUS_OK; word++)
        status = bind_word(session, *word);
    return status;
}

int session_open(Session *session, const Command *command, char **words, const GOptionEntry *options)
{
    int status = session_parse(session, command, words, options);
    return status == STATUS_OK ? session_start(session, (cldag_job_options){0}) : status;
}

void session_clear(Session *session)
{
    cldag_job_free(session->job);
    cldag_graph_free(session->graph);
    cldag_engine_free(session->engine);
    g_strfreev(session->words);
    g_free(session->device);
    g_free(session->scratch);
}
