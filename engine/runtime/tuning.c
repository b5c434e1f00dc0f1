#include "runtime/tuning.h"

#include "plan/plan.h"
#include "runtime/cache.h"
#include "runtime/module.h"

/* The digest of the graph's files, and the values by name. The key is the text of the graph's own file. */
#define STORED_TYPE "(sa{ss})"

bool tuning_is_possible(const Document *document)
{
    FOR_EACH (const Declaration, declaration, document_declarations(document))
        if (declaration->choices)
            return true;
    return false;
}

static char *digest_files(const Graph *graph)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    FOR_EACH (const SourceFile, file, graph->files)
        g_checksum_update(checksum, (const guchar *)file->text, -1);
    return g_strdup(g_checksum_get_string(checksum));
}

bool tuning_store(const Device *device, const Document *document, const Graph *graph,
                  const char *const *values, GError **error)
{
    GVariantBuilder table;
    g_variant_builder_init(&table, G_VARIANT_TYPE("a{ss}"));
    for (const char *const *pair = values; *pair; pair += 2)
        g_variant_builder_add(&table, "{ss}", pair[0], pair[1]);
    g_autofree char *digest = digest_files(graph);
    return cache_store(CACHE_TUNING, device->info, document_file(document)->text,
                       g_variant_new(STORED_TYPE, digest, &table), error);
}

static void add_values(GVariant *table, Bindings *bindings, GString *said)
{
    GVariantIter each;
    const char *name, *value;
    for (g_variant_iter_init(&each, table); g_variant_iter_next(&each, "{&s&s}", &name, &value);) {
        if (bindings_value(bindings, name))
            continue;
        bindings_set_value(bindings, name, value);
        if (said)
            g_string_append_printf(said, "%s%s=%s", said->len ? " " : "", name, value);
    }
}

static bool still_fits(Device *device, const Document *document, const Bindings *bindings, const char *digest)
{
    Graph *graph = graph_expand(document, bindings, EXPAND_CHECK, NULL);
    if (!graph)
        return false;
    G_GNUC_UNUSED g_autoptr(Arena) owner = graph->arena;
    g_autofree char *now = digest_files(graph);
    if (!g_str_equal(now, digest) || !module_sign_entries(device, graph, NULL))
        return false;
    g_autoptr(Plan) plan = plan_new(graph, &device->info->target, &(PlanOptions){0}, NULL);
    return plan;
}

char *tuning_apply(Device *device, const Document *document, Bindings *bindings)
{
    g_autoptr(GVariant) stored =
        tuning_is_possible(document)
            ? cache_load(CACHE_TUNING, device->info, document_file(document)->text, STORED_TYPE)
            : NULL;
    if (!stored)
        return NULL;
    const char *digest;
    g_autoptr(GVariant) table = NULL;
    g_variant_get(stored, "(&s@a{ss})", &digest, &table);
    g_autoptr(Bindings) trial = bindings_copy(bindings);
    g_autoptr(GString) said = g_string_new(NULL);
    add_values(table, trial, said);
    if (said->len == 0 || !still_fits(device, document, trial, digest))
        return NULL;
    add_values(table, bindings, NULL);
    return g_strdup(said->str);
}
