#include "tiling/listing.h"

#include "render/listing.h"
#include "tiling/tile_graph.h"
#include "trace/words.h"

#include <inttypes.h>

enum { MOST_NAMES = 6, LISTING_VERSION = 1 };

static const char *const kind_names[] = {
    [PASS_TILES] = "tiles", [PASS_DECODE] = "decode", [PASS_LOOP] = "loop", [PASS_FETCH] = "fetch"};

static const char *names_of(Arena *arena, const GPtrArray *buffers)
{
    const char *text = "";
    FOR_EACH (const Buffer, buffer, buffers)
        if (buffer_at <= MOST_NAMES)
            text = arena_printf(arena, "%s%s%s", text, buffer_at ? ", " : "",
                                buffer_at < MOST_NAMES ? buffer->name : "…");
    return buffers->len ? text : "nothing";
}

static GPtrArray *results_of(Arena *arena, const Pass *pass)
{
    return arena_adopt(arena, pass_results(pass), (GDestroyNotify)g_ptr_array_unref);
}

static const char *method_of(Arena *arena, const Pass *pass)
{
    if (pass->kind == PASS_DECODE)
        return "decoded once, so that tiles can cut across its chunks";
    if (pass->kind == PASS_FETCH)
        return "fetched by the host, from places that data decides";
    if (pass->kind == PASS_LOOP)
        return arena_printf(arena, "a loop of %s, %" PRId64 " at a time",
                            words_count(arena, pass->space.dims[0], "step"), pass->steps);
    if (pass_tile_count(pass) == 1)
        return "1 tile";
    g_autofree char *lengths = shape_text(&pass->lengths), *space = shape_text(&pass->space);
    return arena_printf(arena, "%s of %s from %s, %d at a time%s",
                        words_count(arena, pass_tile_count(pass), "tile"), lengths, space, pass->lanes,
                        pass_ordered_axis(pass) >= 0 ? ", in order" : "");
}

static const char *traffic_of(Arena *arena, const Pass *pass)
{
    const Estimate *estimate = &pass->estimate;
    return arena_printf(arena, "reads %s, writes %s, takes %s of memory",
                        words_bytes(arena, estimate->bytes_read), words_bytes(arena, estimate->bytes_written),
                        words_bytes(arena, (double)MAX(estimate->host_bytes, estimate->device_bytes)));
}

static const char *summary_of(Arena *arena, const Passes *passes)
{
    const Limits *limits = passes->flow->limits;
    return arena_printf(arena, "%u pass%s within %s on %s%s", passes->list->len,
                        passes->list->len == 1 ? "" : "es", words_bytes(arena, (double)limits_least(limits)),
                        words_count(arena, limits->devices, "device"),
                        limits->ranks > 1 ? arena_printf(arena, " of each of %d ranks", limits->ranks) : "");
}

/* NULL for a pass without tiles. The arena owns it. */
static const Plan *typical_plan(Arena *arena, const Pass *pass, GString *trace)
{
    if (pass->kind != PASS_TILES)
        return NULL;
    const Limits *limits = pass->all->flow->limits;
    Tile *tile = tile_numbered(pass, pass_middle_tile(pass));
    Plan *plan = plan_new(tile_graph_new(tile).graph, &limits->target,
                          &(PlanOptions){.reference = limits->reference, .passes = trace}, NULL);
    arena_adopt(arena, tile, (GDestroyNotify)tile_free);
    return arena_adopt(arena, plan, (GDestroyNotify)plan_free);
}

typedef struct {
    Arena *arena;
    GString *list, *plans, *trace;
    bool source;
} Listing;

static void list_passes(Listing *listing, const Passes *passes, const char *prefix, int indent)
{
    Arena *arena = listing->arena;
    FOR_EACH (const Pass, pass, passes->list) {
        const char *number = arena_printf(arena, "%s%u", prefix, pass_at + 1);
        g_string_append_printf(listing->list, "%*sPass %s: %s from %s\n%*s  %s\n%*s  %s\n", indent, "",
                               number, names_of(arena, results_of(arena, pass)), names_of(arena, pass->reads),
                               indent, "", method_of(arena, pass), indent, "", traffic_of(arena, pass));
        if (pass->first)
            list_passes(listing, pass->first, arena_printf(arena, "%s.", number), indent + 2);
        const Plan *plan = typical_plan(arena, pass, listing->trace);
        g_autofree char *text = plan ? listing_text(plan, listing->source) : NULL;
        if (text)
            g_string_append_printf(listing->plans, "\nA tile of pass %s: %s", number, text);
    }
}

char *passes_listing_text(const Passes *passes, bool source, GString *trace)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) plans = g_string_new(NULL);
    const Limits *limits = passes->flow->limits;
    Listing listing = {arena, g_string_new(NULL), plans, trace, source};
    g_string_printf(listing.list, "%s on %s\n%s\n\n", limits->graph->name, limits->target.name,
                    summary_of(arena, passes));
    list_passes(&listing, passes, "", 0);
    return g_string_free(g_string_append(listing.list, plans->str), false);
}

static json_t *names_json(const GPtrArray *buffers)
{
    json_t *list = json_array();
    FOR_EACH (const Buffer, buffer, buffers)
        json_array_append_new(list, json_text(buffer->name));
    return list;
}

static json_t *shape_json(const Shape *shape)
{
    json_t *list = json_array();
    for (int axis = 0; axis < shape->rank; axis++)
        json_array_append_new(list, json_integer(shape->dims[axis]));
    return list;
}

static json_t *passes_json(Arena *arena, const Passes *passes, bool source)
{
    json_t *list = json_array();
    FOR_EACH (const Pass, pass, passes->list) {
        const Estimate *estimate = &pass->estimate;
        json_t *object = json_pack(
            "{ss so so sI sI sI sI}", "kind", kind_names[pass->kind], "reads", names_json(pass->reads),
            "stores", names_json(results_of(arena, pass)), "bytes_read", (json_int_t)estimate->bytes_read,
            "bytes_written", (json_int_t)estimate->bytes_written, "host_bytes",
            (json_int_t)estimate->host_bytes, "device_bytes", (json_int_t)estimate->device_bytes);
        const Plan *plan = typical_plan(arena, pass, NULL);
        g_autofree char *text = plan ? listing_json(plan, source) : NULL;
        if (text)
            json_object_update_new(
                object, json_pack("{sI so so si so}", "tiles", (json_int_t)pass_tile_count(pass), "space",
                                  shape_json(&pass->space), "tile", shape_json(&pass->lengths), "in_flight",
                                  pass->lanes, "plan", json_loads(text, 0, NULL)));
        if (pass->first)
            json_object_update_new(object, json_pack("{sI so}", "steps_at_a_time", (json_int_t)pass->steps,
                                                     "passes", passes_json(arena, pass->first, source)));
        json_array_append_new(list, object);
    }
    return list;
}

char *passes_listing_json(const Passes *passes, bool source)
{
    g_autoptr(Arena) arena = arena_new();
    const Limits *limits = passes->flow->limits;
    return json_finish(json_pack("{si so so sI so}", "version", LISTING_VERSION, "graph",
                                 json_text(limits->graph->name), "device", json_text(limits->target.name),
                                 "memory", (json_int_t)limits_least(limits), "passes",
                                 passes_json(arena, passes, source)),
                       JSON_INDENT(2));
}

static Box *add_buffer_box(Diagram *diagram, const Buffer *buffer, Look look)
{
    Box *box = diagram_add_box(diagram, look, NULL, buffer->name);
    diagram_add_text(diagram, box, words_bytes(diagram->arena, (double)buffer_bytes(buffer)));
    if (look == LOOK_BUFFER)
        diagram_add_text(diagram, box, "stored between passes");
    return box;
}

Diagram *passes_view(Arena *arena, const Passes *passes)
{
    const Limits *limits = passes->flow->limits;
    Diagram *diagram = diagram_new(arena);
    diagram->title = limits->graph->name;
    diagram->unit = "pass";
    diagram->caption = arena_printf(arena, "%s\n%s", limits->target.name, summary_of(arena, passes));
    GHashTable *boxes = arena_table(arena, NULL, NULL);
    FOR_EACH (const Pass, pass, passes->list) {
        FOR_EACH (const Buffer, buffer, pass->reads)
            if (!g_hash_table_contains(boxes, buffer))
                g_hash_table_insert(boxes, (void *)buffer, add_buffer_box(diagram, buffer, LOOK_INPUT));
        Box *box = diagram_add_box(diagram, pass->kind == PASS_LOOP ? LOOK_LOOP : LOOK_SEVERAL, NULL,
                                   arena_printf(arena, "Pass %u", pass_at + 1));
        diagram_add_text(diagram, box, method_of(arena, pass));
        diagram_add_text(diagram, box, traffic_of(arena, pass));
        FOR_EACH (const Buffer, buffer, pass->reads)
            diagram_add_arrow(diagram, ARROW_DATA, g_hash_table_lookup(boxes, buffer), box);
        const GPtrArray *results = results_of(arena, pass);
        FOR_EACH (const Buffer, buffer, results) {
            Box *result =
                add_buffer_box(diagram, buffer, buffer->role == BUFFER_OUTPUT ? LOOK_OUTPUT : LOOK_BUFFER);
            g_hash_table_insert(boxes, (void *)buffer, result);
            diagram_add_arrow(diagram, ARROW_DATA, box, result);
        }
    }
    return diagram_fold(diagram, NULL);
}
