#include "cli.h"

int command_new(const Command *command, char **words)
{
    g_autofree char *output = NULL, *entry = NULL, *device = NULL;
    g_auto(GStrv) defines = NULL, includes = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Save the graph instead of printing it", "FILE"},
        {"entry", 0, 0, G_OPTION_ARG_FILENAME, &entry, "Use only this kernel", "NAME"},
        {"define", 'D', 0, G_OPTION_ARG_FILENAME_ARRAY, &defines, "Define a macro that the source needs",
         "NAME=VALUE"},
        {"include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &includes, "Search a folder for included files",
         "FOLDER"},
        DEVICE_OPTION(&device),
        {NULL},
    };
    g_auto(GStrv) rest = parse_options(command, words, options, NULL);
    if (!rest)
        return STATUS_MISTAKE;
    if (g_strv_length(rest) != 1)
        return complain(STATUS_MISTAKE, "name one file of kernels\n  usage: cldag new %s",
                        command->arguments);
    if (output && g_file_test(output, G_FILE_TEST_EXISTS))
        return complain(STATUS_MISTAKE, "%s exists already\n  remove it, or choose another name", output);

    g_autofree char *folder = output ? g_path_get_dirname(output) : NULL;
    cldag_engine *engine = cldag_engine_new(&(cldag_engine_options){.device = device});
    cldag_error *error = NULL;
    char *text = cldag_starter_text(
        engine, rest[0],
        &(cldag_starter_options){entry, (const char **)defines, folder, (const char **)includes}, &error);
    cldag_engine_free(engine);
    if (!text || !output)
        return show(text, &error);
    int status = save(output, text);
    cldag_free(text);
    return status;
}
