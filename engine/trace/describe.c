#include "trace/describe.h"

#include "trace/words.h"

const char *describe_plan(Arena *arena, const Plan *plan)
{
    const char *assumed = plan->graph->assumed;
    return arena_printf(
        arena, "%s on %s, %s of device memory%s%s",
        words_count(arena, describe_launch_count(&plan->main), "launch"),
        words_count(arena, plan->queue_count, plan->in_order ? "in-order queue" : "out-of-order queue"),
        words_bytes(arena, (double)plan->device_bytes), plan->reference ? ", not optimised" : "",
        assumed ? arena_printf(arena, "\nassuming %s", assumed) : "");
}

static bool has_fixed_count(const LoopCommand *repeat)
{
    return !repeat->until && !repeat->formula;
}

int64_t describe_launch_count(const Block *block)
{
    double count = 0;
    FOR_EACH (const Command, command, block->commands) {
        if (command->kind == COMMAND_REPEAT)
            count += (double)(has_fixed_count(command->repeat) ? command->repeat->count : 1) *
                     (double)describe_launch_count(&command->repeat->body);
        else
            count += command->kind == COMMAND_LAUNCH;
    }
    return count < 0x1p63 ? (int64_t)count : INT64_MAX;
}

const char *describe_storage_kind(StorageKind kind)
{
    static const char *const names[] = {
        [STORAGE_SCRATCH] = "scratch", [STORAGE_INPUT] = "input", [STORAGE_OUTPUT] = "output",
        [STORAGE_CONST] = "const",     [STORAGE_IMAGE] = "image", [STORAGE_CARRY] = "carry",
    };
    return names[kind];
}

const char *describe_storage(Arena *arena, const Storage *storage)
{
    if (storage->kind == STORAGE_INPUT || storage->kind == STORAGE_OUTPUT || storage->kind == STORAGE_CONST)
        return storage->buffer->name;
    return arena_printf(arena, "%s%d", describe_storage_kind(storage->kind), storage->id);
}

const char *describe_port(Arena *arena, const Port *port)
{
    Region region = region_whole(arena, port->buffer);
    region.box = port->box;
    return arena_adopt(arena, region_text(&region), g_free);
}

const char *describe_range(Arena *arena, const Quantity *sizes, int dims)
{
    GString *text = g_string_new("");
    for (int axis = 0; axis < dims; axis++) {
        char number[NUMBER_TEXT_SIZE];
        g_string_append(text, axis ? " × " : "");
        if (sizes[axis].formula)
            g_string_append_printf(text, "(%s)", formula_text(sizes[axis].formula));
        else
            g_string_append(text, number_text(sizes[axis].number, SCALAR_LONG, number));
    }
    return arena_adopt(arena, g_string_free(text, FALSE), g_free);
}

const char *describe_steps(Arena *arena, const LoopCommand *repeat)
{
    const char *value = repeat->formula ? formula_text(repeat->formula) : NULL;
    if (repeat->kind != LOOP_REPEAT)
        return arena_printf(arena, "%s %s",
                            repeat->kind == LOOP_AT     ? "at"
                            : repeat->kind == LOOP_THEN ? "if"
                                                        : "unless",
                            value);
    if (value)
        return arena_printf(arena, "%s(%s) steps", repeat->until ? "up to " : "", value);
    return arena_printf(arena, "%s%s", repeat->until ? "up to " : "",
                        words_count(arena, repeat->count, "step"));
}

const char *describe_nodes(Arena *arena, const Command *command, int most)
{
    GString *text = g_string_new("");
    int count = command->node_count, shown = count > most ? most - 2 : count;
    for (int i = 0; i < shown; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", command->nodes[i]->name);
    if (shown < count)
        g_string_append_printf(text, ", … %d more …, %s", count - shown - 1, command->nodes[count - 1]->name);
    return arena_adopt(arena, g_string_free(text, FALSE), g_free);
}

const char *describe_place(Arena *arena, Where where)
{
    return where.file ? arena_printf(arena, "%s:%d", where.file->path, where.line) : NULL;
}
