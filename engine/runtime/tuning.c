#include "runtime/tuning.h"

#include "runtime/cache.h"
#include "runtime/source.h"

#include <string.h>

/* The key is the text of the graph's own file. The value is a list of records, newest first: the digest of a
 * case, and the values by name. The first format held one record, whose digest left out sizes and params. */
#define RECORD_TYPE "(sa{ss})"
#define FIRST_FORMAT "tuning-1"

enum { MOST_RECORDS = 32 };

bool tuning_is_possible(const Document *document)
{
    FOR_EACH (const Declaration, declaration, document_declarations(document))
        if (declaration->choices)
            return true;
    return false;
}

static void digest_text(GChecksum *checksum, const char *text)
{
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static char *digest_case(const Document *document, const Bindings *bindings, const Graph *graph)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    FOR_EACH (const SourceFile, file, graph->files)
        digest_text(checksum, file->text);
    FOR_EACH (const Entry, entry, graph->entries) {
        g_autoptr(Source) source = source_new(entry->program);
        digest_text(checksum, source->digest);
    }
    FOR_EACH (const Buffer, buffer, graph->buffers) {
        g_autofree char *shape = shape_text(&buffer->shape);
        digest_text(checksum, type_name(buffer->type));
        digest_text(checksum, shape);
    }
    FOR_EACH (const Declaration, declaration, document_declarations(document)) {
        const char *value =
            declaration->kind == DECLARED_PARAM ? bindings_value(bindings, declaration->name) : NULL;
        digest_text(checksum, value ? value : "");
    }
    return g_strdup(g_checksum_get_string(checksum));
}

static GVariant *load_records(const Device *device, const Document *document)
{
    return cache_load(CACHE_TUNING, device->info, document_file(document)->text, "a" RECORD_TYPE);
}

bool tuning_store(const Device *device, const Document *document, const Bindings *bindings,
                  const Graph *graph, const char *const *values, GError **error)
{
    GVariantBuilder table, records;
    g_variant_builder_init(&table, G_VARIANT_TYPE("a{ss}"));
    for (const char *const *pair = values; *pair; pair += 2)
        g_variant_builder_add(&table, "{ss}", pair[0], pair[1]);
    g_autofree char *digest = digest_case(document, bindings, graph);
    g_variant_builder_init(&records, G_VARIANT_TYPE("a" RECORD_TYPE));
    g_variant_builder_add(&records, RECORD_TYPE, digest, &table);

    g_autoptr(GVariant) older = load_records(device, document);
    for (size_t i = 0; older && i < MIN(g_variant_n_children(older), MOST_RECORDS - 1); i++) {
        g_autoptr(GVariant) record = g_variant_get_child_value(older, i);
        const char *its_digest;
        g_variant_get_child(record, 0, "&s", &its_digest);
        if (!g_str_equal(its_digest, digest))
            g_variant_builder_add_value(&records, record);
    }
    return cache_store(CACHE_TUNING, device->info, document_file(document)->text,
                       g_variant_builder_end(&records), error);
}

/* Returns what it added as "a=1 b=2", or NULL if all of the record's params have values already. */
static char *add_values(GVariant *record, Bindings *bindings)
{
    g_autoptr(GVariant) table = g_variant_get_child_value(record, 1);
    g_autoptr(GString) added = g_string_new(NULL);
    GVariantIter each;
    const char *name, *value;
    for (g_variant_iter_init(&each, table); g_variant_iter_next(&each, "{&s&s}", &name, &value);) {
        if (bindings_value(bindings, name))
            continue;
        bindings_set_value(bindings, name, value);
        g_string_append_printf(added, "%s%s=%s", added->len ? " " : "", name, value);
    }
    return added->len ? g_strdup(added->str) : NULL;
}

static bool was_checked(GVariant *record, const Document *document, const Bindings *bindings)
{
    g_autoptr(Bindings) trial = bindings_copy(bindings);
    g_autofree char *added = add_values(record, trial);
    Graph *graph = added ? graph_expand(document, trial, EXPAND_CHECK, NULL) : NULL;
    if (!graph)
        return false;
    G_GNUC_UNUSED g_autoptr(Arena) owner = graph->arena;
    g_autofree char *digest = digest_case(document, trial, graph);
    const char *checked;
    g_variant_get_child(record, 0, "&s", &checked);
    return g_str_equal(digest, checked);
}

char *tuning_apply(Device *device, const Document *document, Bindings *bindings)
{
    g_autoptr(GVariant) records = tuning_is_possible(document) ? load_records(device, document) : NULL;
    for (size_t i = 0; records && i < g_variant_n_children(records); i++) {
        g_autoptr(GVariant) record = g_variant_get_child_value(records, i);
        if (was_checked(record, document, bindings))
            return add_values(record, bindings);
    }
    return NULL;
}

char *tuning_explain_unchecked(const Device *device, const Document *document, const Bindings *bindings)
{
    g_autoptr(GVariant) records = load_records(device, document);
    g_autoptr(GVariant) old =
        records ? NULL : cache_load(FIRST_FORMAT, device->info, document_file(document)->text, RECORD_TYPE);
    g_autoptr(Bindings) trial = bindings_copy(bindings);
    g_autofree char *values = old ? add_values(old, trial) : NULL;
    return values ? g_strdup_printf(
                        "not using %s, which an older cldag stored without the sizes at which it was "
                        "checked; bind it yourself, or tune again",
                        values)
                  : NULL;
}
