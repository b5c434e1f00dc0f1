#include "batch/once.h"

#include "batch/digest.h"

#define ADD(...)                                                                                             \
    add_numbers(out, (const uint64_t[]){__VA_ARGS__},                                                        \
                sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void add_numbers(Digest *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        digest_add_number(out, numbers[i]);
}

static void add_texts(Digest *out, const char *const *texts)
{
    for (; texts && *texts; texts++)
        digest_add_text(out, *texts);
    digest_add_text(out, NULL);
}

static void add_storage(Digest *out, const Storage *storage)
{
    ADD(storage ? storage->id : -1);
    if (storage && storage->kind == STORAGE_CONST)
        g_string_append_len(out, storage->buffer->data, (gssize)buffer_bytes(storage->buffer));
    if (storage && storage->kind == STORAGE_IMAGE) {
        digest_add_text(out, type_name(storage->image.pixel));
        ADD(storage->image.kind, storage->image.normalized, storage->image.dims[0], storage->image.dims[1],
            storage->image.dims[2]);
    }
}

static void add_view(Digest *out, const View *view)
{
    add_storage(out, view ? view->storage : NULL);
    ADD(view ? view->offset : 0, view && !view->whole ? view->bytes : 0);
}

/* A formula hides the params that it depends on. */
static bool add_quantity(Digest *out, Quantity quantity)
{
    ADD(quantity.number.kind, quantity.number.u);
    return !quantity.formula;
}

static bool add_launch(Digest *out, const Launch *launch)
{
    digest_add_text(out, launch->program->text);
    digest_add_text(out, launch->program->options);
    add_texts(out, launch->program->defines);
    add_texts(out, launch->program->folders);
    digest_add_text(out, launch->entry);
    ADD(launch->dims, launch->arg_count);
    bool known = true;
    for (int i = 0; i < launch->dims; i++) {
        known &= add_quantity(out, launch->global[i]) && add_quantity(out, launch->offset[i]);
        ADD(launch->local[i]);
        known &= !launch->local_formulas[i];
    }
    for (const LaunchArg *arg = launch->args; arg < launch->args + launch->arg_count; arg++) {
        ADD(arg->kind, arg->bytes, arg->part_count, arg->sampler.linear, arg->sampler.normalized,
            arg->sampler.addressing);
        add_view(out, arg->view);
        for (int i = 0; i < arg->part_count; i++) {
            const ValuePart *part = &arg->parts[i];
            ADD(part->part.scalar, part->part.offset, part->source.scalar, part->source.offset);
            add_view(out, part->view);
            known &= add_quantity(out, part->quantity);
        }
    }
    return known;
}

static bool add_block(Digest *out, const Block *block);

static bool add_repeat(Digest *out, const LoopCommand *repeat)
{
    ADD(repeat->kind, repeat->count, repeat->carry_count);
    add_view(out, repeat->until);
    add_view(out, repeat->steps);
    for (int i = 0; i < repeat->carry_count; i++) {
        const PingPong *carry = &repeat->carries[i];
        const Storage *storages[] = {carry->current, carry->next, carry->init, carry->final, carry->spare};
        for (size_t k = 0; k < G_N_ELEMENTS(storages); k++)
            add_storage(out, storages[k]);
        ADD(carry->bytes);
    }
    return !repeat->formula && add_block(out, &repeat->body);
}

static bool add_command(Digest *out, const Command *command)
{
    ADD(command->kind);
    switch (command->kind) {
    case COMMAND_LAUNCH: return add_launch(out, command->launch);
    case COMMAND_REPEAT: return add_repeat(out, command->repeat);
    case COMMAND_FILL:
    case COMMAND_COPY:
        add_view(out, command->move->from);
        add_view(out, command->move->to);
        ADD(command->move->from_offset, command->move->to_offset, command->move->bytes);
        return true;
    case COMMAND_JOIN: return true;
    }
    return false;
}

static bool add_block(Digest *out, const Block *block)
{
    guint count = block->commands ? block->commands->len : 0;
    ADD(count);
    for (guint i = 0; i < count; i++)
        if (!add_command(out, block->commands->pdata[i]))
            return false;
    return true;
}

GBytes *once_describe(const Plan *plan)
{
    g_autoptr(Digest) out = digest_new();
    FOR_EACH (const Storage, storage, plan->storages) {
        if (storage->shared && storage->kind != STORAGE_CONST) {
            add_storage(out, storage);
            ADD(storage->kind, storage->bytes);
        }
    }
    FOR_EACH (const Port, port, plan->inputs) {
        if (!port->storage->shared)
            continue;
        digest_add_text(out, port->buffer->name);
        ADD(port->storage->id);
        for (int axis = 0; port->box && axis < port->buffer->shape.rank; axis++)
            ADD(port->box[axis].lo, port->box[axis].hi);
    }
    return out->len > 0 && add_block(out, &plan->once) ? g_string_free_to_bytes(g_steal_pointer(&out)) : NULL;
}
