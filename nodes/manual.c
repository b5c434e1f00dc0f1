/* The nodes' descriptors and the shipped graphs as text: for a terminal, and as the page docs/nodes.md. */
#include "base/embedded.h"
#include "node.h"

enum { COLUMNS = 100, NAME_COLUMNS = 20 };

static const NodeType *node_at(int i)
{
    return i ? node_types[i - 1] : &map_node;
}

static char *attribute_text(const Attribute *attribute)
{
    GString *text = g_string_new(attribute->help);
    if (attribute->choices) {
        g_autofree char *choices = g_strjoinv("`, `", (char **)attribute->choices);
        g_string_append_printf(text, " One of `%s`.", choices);
    }
    if (attribute->fallback)
        g_string_append_printf(text, " Default: `%s`.", attribute->fallback);
    if (attribute->required)
        g_string_append(text, " Required.");
    return g_string_free(text, FALSE);
}

/* Appends a paragraph whose lines start at column `indent`; the first follows `label`. */
static void append_wrapped(GString *text, const char *label, int indent, const char *paragraph)
{
    g_auto(GStrv) words = g_strsplit(paragraph, " ", -1);
    g_string_append_printf(text, "%-*s", indent, label);
    size_t column = (size_t)indent;
    for (char **word = words; *word; word++) {
        if (column + strlen(*word) >= COLUMNS) {
            g_string_append_printf(text, "\n%*s", indent, "");
            column = (size_t)indent;
        } else if (word > words) {
            g_string_append_c(text, ' ');
            column++;
        }
        g_string_append(text, *word);
        column += strlen(*word);
    }
    g_string_append_c(text, '\n');
}

/* The name of a shipped graph whose path starts with `folder`, or NULL. */
static char *graph_name(const SourceFile *file, const char *folder)
{
    const char *name = strrchr(file->path, '/') + 1;
    return g_str_has_prefix(file->path, folder) ? g_strndup(name, strcspn(name, ".")) : NULL;
}

/* A graph's summary is the first sentence of the comment that opens it. */
static void append_graphs(GString *text, const char *heading, const char *folder)
{
    g_autoptr(GRegex) sentence = g_regex_new("^<!-- (.*?[.:])\\s", G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GRegex) spaces = g_regex_new("\\s+", 0, 0, NULL);
    g_string_append_printf(text, "\n%s\n", heading);
    for (const SourceFile *file = embedded_files; file->path; file++) {
        g_autofree char *name = graph_name(file, folder);
        g_autoptr(GMatchInfo) match = NULL;
        if (!name || !g_regex_match(sentence, file->text, 0, &match))
            continue;
        g_autofree char *lines = g_match_info_fetch(match, 1);
        g_autofree char *summary = g_regex_replace_literal(spaces, lines, -1, 0, " ", 0, NULL);
        append_wrapped(text, name, NAME_COLUMNS, summary);
    }
}

static char *list_text(void)
{
    GString *text = g_string_new("Nodes:\n");
    for (int i = 0; node_at(i); i++)
        append_wrapped(text, node_at(i)->name, NAME_COLUMNS, node_at(i)->summary);
    append_graphs(text, "The library, for <use graph=\"NAME\"> and `cldag run NAME`:", "graphs/library/");
    append_graphs(text, "Whole jobs, for `cldag run NAME`:", "graphs/pipelines/");
    return g_string_free(
        g_string_append(text, "\n`cldag nodes NAME` explains a node, or prints a graph with its comments.\n"),
        FALSE);
}

static char *manual_text(const NodeType *type)
{
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "<%s>  %s\n\n", type->name, type->summary);
    append_wrapped(text, "", 0, type->help);
    g_string_append(text, "\nAttributes:\n");
    for (const Attribute *attribute = type->attributes; attribute->name; attribute++) {
        g_autofree char *label = g_strconcat("  ", attribute->name, NULL), *help = attribute_text(attribute);
        append_wrapped(text, label, NAME_COLUMNS, help);
    }
    g_string_append_printf(text, "\nExample:\n%s", type->example);
    return g_string_free(text, FALSE);
}

char *node_manual(const char *name, GError **error)
{
    if (!name)
        return list_text();
    Suggestion suggestion = {.word = name};
    for (int i = 0; node_at(i); i++) {
        if (strcmp(name, node_at(i)->name) == 0)
            return manual_text(node_at(i));
        suggestion_offer(&suggestion, node_at(i)->name);
    }
    if (embedded_graph(name))
        return g_strdup(embedded_graph(name)->text);
    g_autoptr(GPtrArray) graphs = g_ptr_array_new_with_free_func(g_free);
    for (const SourceFile *file = embedded_files; file->path; file++) {
        char *graph = graph_name(file, "graphs/");
        if (graph) {
            g_ptr_array_add(graphs, graph);
            suggestion_offer(&suggestion, graph);
        }
    }
    g_autofree char *hint = suggestion_text(&suggestion);
    fail(error, ERROR_USAGE, "no node is called '%s'%s\n`cldag nodes` lists them all", name, hint);
    return NULL;
}

static void append_section(GString *text, const NodeType *type)
{
    g_string_append_printf(text, "\n## %s\n\n%s\n\n", type->name, type->summary);
    append_wrapped(text, "", 0, type->help);
    g_string_append(text, "\n| Attribute | Meaning |\n|---|---|\n");
    for (const Attribute *attribute = type->attributes; attribute->name; attribute++) {
        g_autofree char *help = attribute_text(attribute);
        g_string_append_printf(text, "| `%s` | %s |\n", attribute->name, help);
    }
    g_string_append_printf(text, "\n```xml\n%s```\n", type->example);
}

char *node_reference(void)
{
    GString *text =
        g_string_new("<!-- Made from nodes/*.c by `cldag nodes --markdown`. -->\n"
                     "# Built-in nodes\n\n"
                     "Every node takes an optional `name`, and works on regions of any rank. Axes count from "
                     "0, or from -1 at\n"
                     "the end. Where `out` is declared with another type than the result's, the result is "
                     "converted. Results\n"
                     "are the same from run to run. [node-speed.md](node-speed.md) has timings.\n\n"
                     "| Node | What it computes |\n|---|---|\n");
    for (int i = 0; node_at(i); i++)
        g_string_append_printf(text, "| [`<%s>`](#%s) | %s |\n", node_at(i)->name, node_at(i)->name,
                               node_at(i)->summary);
    for (int i = 0; node_at(i); i++)
        append_section(text, node_at(i));
    return g_string_free(text, FALSE);
}
