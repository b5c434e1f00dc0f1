/* A plan as JSON, for `cldag plan --json`. */
#include "render/listing.h"

#include "trace/describe.h"
#include "trace/words.h"

enum { LISTING_VERSION = 1 };

typedef struct {
    Arena *arena;
    const Plan *plan;
    GHashTable *programs; /* Program → its place in the plan's list */
} Listing;

static json_t *integers(const int64_t *values, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(values[i]));
    return list;
}

static json_t *quantities(const Quantity *values, int count)
{
    json_t *list = json_array();
    for (const Quantity *value = values; value < values + count; value++)
        json_array_append_new(list, value->formula ? json_text(formula_text(value->formula))
                                                   : json_integer(value->number.i));
    return list;
}

static json_t *view_json(const View *view)
{
    if (!view)
        return json_null();
    return json_pack("{si sI sI}", "storage", view->storage->id, "offset", (json_int_t)view->offset, "bytes",
                     (json_int_t)view->bytes);
}

static json_t *uses_json(const Command *command, bool writes)
{
    json_t *list = json_array();
    for (const Use *use = command->uses; use < command->uses + command->use_count; use++)
        if (use->writes == writes)
            json_array_append_new(list, view_json(use->view));
    return list;
}

static json_t *launch_json(const Listing *listing, const Launch *launch)
{
    Quantity local[3];
    launch_local(launch, local);
    return json_pack("{so si so so so}", "entry", json_text(launch->entry), "program",
                     GPOINTER_TO_INT(g_hash_table_lookup(listing->programs, launch->program)), "global",
                     quantities(launch->global, launch->dims), "offset",
                     quantities(launch->offset, launch->dims), "local",
                     launch->local[0] ? quantities(local, launch->dims) : json_null());
}

static json_t *move_json(const Move *move)
{
    return json_pack("{sI sI sI}", "bytes", (json_int_t)move->bytes, "from_offset",
                     (json_int_t)move->from_offset, "to_offset", (json_int_t)move->to_offset);
}

static json_t *block_json(const Listing *listing, const Block *block);

static json_t *repeat_json(const Listing *listing, const LoopCommand *repeat)
{
    json_t *carries = json_array();
    for (const PingPong *carry = repeat->carries; carry < repeat->carries + repeat->carry_count; carry++)
        json_array_append_new(
            carries, json_pack("{si si si si so}", "current", carry->current->id, "next", carry->next->id,
                               "init", carry->init->id, "final", carry->final->id, "spare",
                               carry->spare ? json_integer(carry->spare->id) : json_null()));
    static const char *const kinds[] = {
        [LOOP_REPEAT] = "count", [LOOP_THEN] = "if", [LOOP_ELSE] = "unless", [LOOP_AT] = "at"};
    json_t *control = repeat->formula
                          ? json_pack("{so}", kinds[repeat->kind], json_text(formula_text(repeat->formula)))
                          : json_null();
    return json_pack("{sI so sI so so so}", "count", (json_int_t)repeat->count, "control", control,
                     "launches_per_step", (json_int_t)describe_launch_count(&repeat->body), "until",
                     view_json(repeat->until), "carries", carries, "commands",
                     block_json(listing, &repeat->body));
}

static json_t *command_json(const Listing *listing, const Command *command)
{
    json_t *nodes = json_array(), *waits = json_array();
    for (int i = 0; i < command->node_count; i++)
        json_array_append_new(nodes, json_text(command->nodes[i]->name));
    for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++)
        json_array_append_new(
            waits, json_pack("{si ss}", "on", wait->on->id, "reason", words_wait_reason(wait->reason)));
    json_t *object = json_pack("{si ss so so si so sb so so sI}", "id", command->id, "kind",
                               words_command_kind(command->kind), "label", json_text(command->label), "nodes",
                               nodes, "queue", command->queue, "waits", waits, "critical", command->critical,
                               "reads", uses_json(command, false), "writes", uses_json(command, true),
                               "traffic_bytes", (json_int_t)command->traffic);
    if (command->kind == COMMAND_LAUNCH)
        json_object_update_new(object, launch_json(listing, command->launch));
    else if (command->kind == COMMAND_FILL || command->kind == COMMAND_COPY)
        json_object_update_new(object, move_json(command->move));
    else if (command->kind == COMMAND_REPEAT)
        json_object_update_new(object, repeat_json(listing, command->repeat));
    return object;
}

static json_t *block_json(const Listing *listing, const Block *block)
{
    json_t *list = json_array();
    FOR_EACH (const Command, command, block->commands)
        json_array_append_new(list, command_json(listing, command));
    return list;
}

static json_t *ports_json(const Listing *listing, const GPtrArray *ports)
{
    json_t *list = json_array();
    FOR_EACH (const Port, port, ports) {
        const Buffer *buffer = port->buffer;
        size_t moved = listing->plan->target.shares_memory ? 0 : port->storage->bytes;
        json_array_append_new(list, json_pack("{so so so so si sI}", "name", json_text(buffer->name), "type",
                                              json_text(type_name(buffer->type)), "shape",
                                              integers(buffer->shape.dims, buffer->shape.rank), "region",
                                              json_text(describe_port(listing->arena, port)), "storage",
                                              port->storage->id, "transfer_bytes", (json_int_t)moved));
    }
    return list;
}

static json_t *storages_json(const Listing *listing)
{
    json_t *list = json_array();
    FOR_EACH (const Storage, storage, listing->plan->storages)
        json_array_append_new(list, json_pack("{si so ss sI sb}", "id", storage->id, "name",
                                              json_text(describe_storage(listing->arena, storage)), "kind",
                                              describe_storage_kind(storage->kind), "bytes",
                                              (json_int_t)storage->bytes, "shared", storage->shared));
    return list;
}

static json_t *notes_json(const Listing *listing)
{
    json_t *list = json_array();
    FOR_EACH (const Note, note, listing->plan->notes) {
        const Node *node = note->node;
        json_array_append_new(list,
                              json_pack("{so so so}", "node", json_text(node ? node->name : NULL), "place",
                                        json_text(node ? describe_place(listing->arena, node->where) : NULL),
                                        "text", json_text(note->text)));
    }
    return list;
}

static json_t *program_json(const Listing *listing, const Program *program, bool source)
{
    json_t *defines = json_object();
    for (const char *const *define = program->defines; define && *define; define += 2)
        json_object_set_new(defines, define[0], json_text(define[1]));
    return json_pack("{so so so*}", "place", json_text(describe_place(listing->arena, program->origin)),
                     "defines", defines, "source",
                     source && !program->origin.file ? json_text(program->text) : NULL);
}

char *listing_json(const Plan *plan, bool source)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    Listing listing = {arena, plan, places};
    json_t *programs = json_array();
    FOR_EACH (Program, program, plan->programs) {
        g_hash_table_insert(places, program, GUINT_TO_POINTER(program_at));
        json_array_append_new(programs, program_json(&listing, program, source));
    }
    json_t *root = json_pack("{si so so sb sI si sb sI}", "version", LISTING_VERSION, "graph",
                             json_text(plan->graph->name), "device", json_text(plan->target.name),
                             "reference", plan->reference, "launches",
                             (json_int_t)describe_launch_count(&plan->main), "queues", plan->queue_count,
                             "in_order", plan->in_order, "device_bytes", (json_int_t)plan->device_bytes);
    json_object_set_new(root, "assumed", json_text(plan->graph->assumed));
    json_object_set_new(root, "inputs", ports_json(&listing, plan->inputs));
    json_object_set_new(root, "once", block_json(&listing, &plan->once));
    json_object_set_new(root, "commands", block_json(&listing, &plan->main));
    json_object_set_new(root, "outputs", ports_json(&listing, plan->outputs));
    json_object_set_new(root, "notes", notes_json(&listing));
    json_object_set_new(root, "storages", storages_json(&listing));
    json_object_set_new(root, "programs", programs);
    return json_finish(root, JSON_INDENT(2));
}
