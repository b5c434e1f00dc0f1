/* cldag nodes. */
#include "cli.h"

int command_nodes(const Command *command, char **words)
{
    gboolean markdown = false;
    const GOptionEntry options[] = {
        {"markdown", 0, 0, G_OPTION_ARG_NONE, &markdown, "Explain every node, as Markdown"},
        {NULL},
    };
    g_auto(GStrv) rest = parse_options(command, words, options, NULL);
    if (!rest)
        return STATUS_MISTAKE;
    if (g_strv_length(rest) > (markdown ? 0 : 1))
        return complain(STATUS_MISTAKE, "'cldag nodes' takes either one name or --markdown");
    cldag_error *error = NULL;
    return show(markdown ? cldag_nodes_markdown() : cldag_nodes_text(rest[0], &error), &error);
}
