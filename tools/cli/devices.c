/* cldag devices. */
#include "cli.h"

int command_devices(const Command *command, char **words)
{
    gboolean json = false;
    const GOptionEntry options[] = {{"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON"}, {NULL}};
    g_auto(GStrv) rest = parse_options(command, words, options, NULL);
    if (!rest)
        return STATUS_MISTAKE;
    if (rest[0])
        return complain(STATUS_MISTAKE, "'cldag devices' takes no arguments");
    cldag_error *error = NULL;
    return show(cldag_devices_text(json, &error), &error);
}
