/* Loading graphs, and asking what they declare. */
#include "job/handles.h"
#include "lang/expand/file_cache.h"

G_STATIC_ASSERT((int)CLDAG_PARAM == DECLARED_PARAM && (int)CLDAG_OUTPUT == DECLARED_OUTPUT);

static cldag_graph *graph_of(Document *document)
{
    if (!document)
        return NULL;
    cldag_graph *graph = g_new(cldag_graph, 1);
    graph->document = document;
    graph->declarations = g_array_new(false, false, sizeof(cldag_declaration));
    FOR_EACH (const Declaration, inner, document_declarations(document)) {
        cldag_declaration outer = {(cldag_role)inner->kind, inner->name, inner->type, inner->shape,
                                   inner->fallback};
        g_array_append_val(graph->declarations, outer);
    }
    return graph;
}

cldag_graph *cldag_graph_load(const char *path, cldag_error **error)
{
    GError *cause = NULL;
    return api_result(graph_of(document_load(path, &cause)), &cause, error);
}

cldag_graph *cldag_graph_parse(const char *xml, const char *path, cldag_error **error)
{
    GError *cause = NULL;
    return api_result(graph_of(document_parse(xml, path ? path : "graph.xml", &cause)), &cause, error);
}

void cldag_graph_free(cldag_graph *graph)
{
    if (!graph)
        return;
    g_array_unref(graph->declarations);
    document_free(graph->document);
    g_free(graph);
}

const char *cldag_graph_name(const cldag_graph *graph)
{
    return document_name(graph->document);
}

const cldag_declaration *cldag_graph_declaration(const cldag_graph *graph, int index)
{
    return (guint)index < graph->declarations->len
               ? &g_array_index(graph->declarations, cldag_declaration, index)
               : NULL;
}

const cldag_declaration *cldag_graph_find(const cldag_graph *graph, const char *name, cldag_error **error)
{
    GError *cause = NULL;
    guint index;
    const Declaration *found = document_find(graph->document, name, &cause);
    if (!found || !g_ptr_array_find((GPtrArray *)document_declarations(graph->document), found, &index))
        return api_result(NULL, &cause, error);
    return cldag_graph_declaration(graph, (int)index);
}

char *cldag_nodes_text(const char *name, cldag_error **error)
{
    GError *cause = NULL;
    return api_result(node_manual(name, &cause), &cause, error);
}

char *cldag_nodes_markdown(void)
{
    return node_reference();
}
