/* A plan as text, for `cldag plan`. */
#include "render/listing.h"

#include "render/captions.h"
#include "trace/describe.h"
#include "trace/words.h"

enum { MOST_NODES = 24, INDENT = 4 };

typedef struct {
    Arena *arena;
    const Plan *plan;
    GString *text;
    int indent;
} Listing;

G_GNUC_PRINTF(2, 3) static void add_line(Listing *listing, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_string_append_printf(listing->text, "%*s", listing->indent, "");
    g_string_append_vprintf(listing->text, format, args);
    g_string_append_c(listing->text, '\n');
    va_end(args);
}

static void add_heading(Listing *listing, const char *heading)
{
    g_string_append_printf(listing->text, "\n%s\n", heading);
    listing->indent = 2;
}

/* One fact about a command, unless there is nothing to say. */
static void add_field(Listing *listing, const char *name, const char *value)
{
    if (*value)
        add_line(listing, "%-8s%s", name, value);
}

static const char *view_text(Arena *arena, const View *view)
{
    const char *name = describe_storage(arena, view->storage);
    if (view->whole)
        return name;
    return arena_printf(arena, "%s (bytes %zu:%zu)", name, view->offset, view->offset + view->bytes);
}

static void add_uses(Listing *listing, const Command *command, bool writes)
{
    g_autoptr(GString) list = g_string_new("");
    for (const Use *use = command->uses; use < command->uses + command->use_count; use++)
        if (use->writes == writes)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", view_text(listing->arena, use->view));
    add_field(listing, writes ? "writes" : "reads", list->str);
}

static void add_waits(Listing *listing, const Command *command)
{
    g_autoptr(GString) list = g_string_new("");
    for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++)
        g_string_append_printf(list, "%s#%d (%s)", list->len ? ", " : "", wait->on->id,
                               words_wait_reason(wait->reason));
    add_field(listing, "waits", list->str);
}

static void add_launch(Listing *listing, const Launch *launch)
{
    Arena *arena = listing->arena;
    const SourceFile *file = launch->program->origin.file;
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "%s (%s), global %s", launch->entry, file ? file->path : "generated",
                    describe_range(arena, launch->global, launch->dims));
    if (launch->local[0]) {
        Quantity local[3];
        launch_local(launch, local);
        g_string_append_printf(text, ", local %s", describe_range(arena, local, launch->dims));
    }
    bool offset = false;
    for (int axis = 0; axis < launch->dims; axis++)
        offset = offset || launch->offset[axis].formula || launch->offset[axis].number.i;
    if (offset)
        g_string_append_printf(text, ", offset %s", describe_range(arena, launch->offset, launch->dims));
    add_field(listing, "kernel", text->str);
}

static void add_move(Listing *listing, const Move *move)
{
    Arena *arena = listing->arena;
    const char *from = move->from ? arena_printf(arena, "from byte %zu", move->from_offset) : "of zeros";
    add_field(listing, "moves",
              arena_printf(arena, "%s %s to byte %zu", words_bytes(arena, (double)move->bytes), from,
                           move->to_offset));
}

static const char *carry_text(Arena *arena, const PingPong *carry)
{
    const char *current = describe_storage(arena, carry->current);
    const char *final = describe_storage(arena, carry->final);
    if (!carry->spare)
        return arena_printf(arena, "%s in place in %s", current, final);
    return arena_printf(arena, "%s → %s, from %s to %s, in turn with %s", current,
                        describe_storage(arena, carry->next), describe_storage(arena, carry->init), final,
                        describe_storage(arena, carry->spare));
}

static void add_block(Listing *listing, const Block *block);

static void add_repeat(Listing *listing, const LoopCommand *repeat)
{
    for (int i = 0; i < repeat->carry_count; i++)
        add_field(listing, "carries", carry_text(listing->arena, &repeat->carries[i]));
    if (repeat->until)
        add_field(listing, "until", view_text(listing->arena, repeat->until));
    if (repeat->given.view)
        add_field(listing, "given", view_text(listing->arena, repeat->given.view));
    add_line(listing, "%s%s %s:", describe_steps(listing->arena, repeat),
             repeat->kind == LOOP_REPEAT ? " of" : ",",
             words_count(listing->arena, describe_launch_count(&repeat->body), "launch"));
    listing->indent += 2;
    add_block(listing, &repeat->body);
    listing->indent -= 2;
}

static void add_command(Listing *listing, const Command *command)
{
    Arena *arena = listing->arena;
    add_line(listing, "#%d %s  [%s, queue %d%s]", command->id, command->label,
             words_command_kind(command->kind), command->queue, command->critical ? ", critical" : "");
    listing->indent += INDENT;
    add_waits(listing, command);
    if (command->kind == COMMAND_LAUNCH && command->node_count > 1)
        add_field(listing, "fuses", describe_nodes(arena, command, MOST_NODES));
    add_uses(listing, command, false);
    add_uses(listing, command, true);
    if (command->kind == COMMAND_LAUNCH)
        add_launch(listing, command->launch);
    else if (command->kind == COMMAND_FILL || command->kind == COMMAND_COPY)
        add_move(listing, command->move);
    else if (command->kind == COMMAND_REPEAT)
        add_repeat(listing, command->repeat);
    listing->indent -= INDENT;
}

static void add_block(Listing *listing, const Block *block)
{
    FOR_EACH (const Command, command, block->commands)
        add_command(listing, command);
}

static void add_phase(Listing *listing, const char *heading, const Block *block)
{
    if (!block->commands->len)
        return;
    add_heading(listing, heading);
    add_block(listing, block);
}

static void add_ports(Listing *listing, const char *heading, const GPtrArray *ports, const char *moved)
{
    Arena *arena = listing->arena;
    if (ports->len)
        add_heading(listing, heading);
    FOR_EACH (const Port, port, ports) {
        add_line(listing, "%s: %s, %s, %s%s", describe_port(arena, port), caption_buffer(arena, port->buffer),
                 words_bytes(arena, (double)port->storage->bytes),
                 listing->plan->target.shares_memory ? "not copied" : moved,
                 port->storage->shared ? ", shared by all items" : "");
    }
}

static void add_notes(Listing *listing)
{
    if (listing->plan->notes->len)
        add_heading(listing, "Notes");
    FOR_EACH (const Note, note, listing->plan->notes) {
        const char *place = note->node ? describe_place(listing->arena, note->node->where) : NULL;
        add_line(listing, "%s%s%s%s%s", place ? place : "", place ? ": " : "",
                 note->node ? note->node->name : "", note->node ? ": " : "", note->text);
    }
}

static void add_memory(Listing *listing)
{
    Arena *arena = listing->arena;
    add_heading(listing, "Memory");
    FOR_EACH (const Storage, storage, listing->plan->storages) {
        if (storage->kind == STORAGE_CARRY)
            continue;
        const char *name = describe_storage(arena, storage), *role = describe_storage_kind(storage->kind);
        if (storage->buffer && name != storage->buffer->name)
            role = arena_printf(arena, "first holds %s", storage->buffer->name);
        add_line(listing, "%10s  %s (%s)", words_bytes(arena, (double)storage->bytes), name, role);
    }
    add_line(listing, "%10s  in all", words_bytes(arena, (double)listing->plan->device_bytes));
}

static void add_sources(Listing *listing)
{
    FOR_EACH (const Program, program, listing->plan->programs) {
        if (program->origin.file)
            continue;
        g_string_append_printf(listing->text, "\n/* Program %u */\n", program_at);
        for (const char *const *define = program->defines; define && *define; define += 2)
            g_string_append_printf(listing->text, "#define %s %s\n", define[0], define[1]);
        g_string_append(listing->text, program->text);
    }
}

char *listing_text(const Plan *plan, bool source)
{
    g_autoptr(Arena) arena = arena_new();
    Listing listing = {arena, plan, g_string_new("")};
    add_line(&listing, "%s on %s\n%s", plan->graph->name, plan->target.name, describe_plan(arena, plan));
    add_ports(&listing, "Inputs", plan->inputs, "uploaded");
    add_phase(&listing, "Commands, once for all items", &plan->once);
    add_phase(&listing, "Commands", &plan->main);
    add_ports(&listing, "Outputs", plan->outputs, "downloaded");
    add_notes(&listing);
    add_memory(&listing);
    if (source)
        add_sources(&listing);
    return g_string_free(listing.text, FALSE);
}
