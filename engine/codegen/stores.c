/* Stores of scalars and vectors. */
#include "codegen/writer.h"

static void store_one(Writer *writer, Scalar type, const char *pointer, const char *offset, const char *value)
{
    if (type == SCALAR_HALF)
        emit_do(writer, "vstore_half_rte(%s, 0, %s + %s)", value, pointer, offset);
    else
        emit_set(writer, text(writer, "%s[%s]", pointer, offset), "%s", value);
}

/* A GPU moves a vector in one instruction only if it is `aligned`. */
static void store_run(Writer *writer, Scalar type, int lanes, const char *space, const char *pointer,
                      const char *value, bool aligned)
{
    if (writer->target->cpu && type == SCALAR_HALF) {
        type = SCALAR_USHORT;
        const char *bits = variable(writer, lanes_type(type, lanes), NULL);
        emit_do(writer, "vstore_half%d_rte(%s, 0, (private half *)&%s)", lanes, value, bits);
        value = bits;
    }
    const char *vector = lanes_type(type, lanes);
    if (type == SCALAR_HALF)
        emit_do(writer, "vstore_half%d_rte(%s, 0, %s)", lanes, value, pointer);
    else if (writer->at.streams && *space == 'g' && scalar_size(type) * (size_t)lanes >= CACHE_LINE / 2)
        emit_do(writer, "STREAM(%s, %s, %s, %s)", vector, pointer, value,
                writer->at.whole_line ? writer->at.whole_line : "true");
    else if (writer->target->cpu)
        emit_do(writer, "STORE(%s, %s, %s, %s)", space, vector, pointer, value);
    else if (aligned)
        emit_set(writer, text(writer, "*(%s %s *)%s", space, vector, pointer), "%s", value);
    else
        emit_do(writer, "vstore%d(%s, 0, %s)", lanes, value, pointer);
}

static bool is_chosen(const Writer *writer, const Store *store, Stores chosen)
{
    const Nest *nest = &writer->at.nest;
    if (chosen.during)
        return store->during && chosen.during[store->during];
    return !chosen.loops ||
           ((access_loops(nest, &nest->stage->writes[store->write]) & chosen.loops) != 0) == chosen.changing;
}

int *stores_values(Writer *writer, Stores chosen, int *count)
{
    const Stage *stage = writer->at.nest.stage;
    int *values = ARENA_NEW(writer->arena, int, (size_t)stage->store_count *(MAX_RANK + 1));
    *count = 0;
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        const Access *write = &stage->writes[store->write];
        bool here = !store->during || chosen.during;
        if (is_chosen(writer, store, chosen))
            values[(*count)++] = here ? store->value : store->during;
        for (int axis = 0; axis < write->region.buffer->shape.rank && here; axis++)
            if (write->at[axis].value >= 0 && is_chosen(writer, store, chosen))
                values[(*count)++] = write->at[axis].value;
    }
    return values;
}

void stores_prepare(Writer *writer, Stores chosen, unsigned except)
{
    int count;
    const int *values = stores_values(writer, chosen, &count);
    values_write(writer, values, count, except);
}

typedef struct {
    const Store *store; /* NULL once written */
    Scalar type;
    Address address;
} Pending;

static void store_shuffled(Writer *writer, const Pending *first, const char **sources)
{
    int step = (int)first->address.step, lanes = writer->at.lanes;
    vectors_interleave(writer, first->type, sources, step);
    for (int run = 0; run < step; run++)
        store_run(writer, first->type, lanes, first->address.space,
                  text(writer, "(%s + %d)", first->address.pointer, run * lanes), sources[run], false);
}

/* The work-items of a group pass their values through local memory, so that neighbours store neighbouring
 * words. */
static void store_staged(Writer *writer, const Pending *first, const char **sources)
{
    int step = (int)first->address.step;
    const char *staging = text(writer, "t%d", writer->temporaries++);
    emit_variable(writer, text(writer, "local %s", scalar_name(first->type)),
                  text(writer, "%s[%d]", staging, step * GPU_GROUP), NULL);
    for (int i = 0; i < step; i++)
        emit_set(writer, text(writer, "%s[member * %d + %d]", staging, step, i), "%s", sources[i]);
    emit_barrier(writer);
    for (int i = 0; i < step; i++)
        store_one(writer, first->type, first->address.pointer,
                  text(writer, "%d - member * %d", i * GPU_GROUP, step - 1),
                  text(writer, "%s[%d + member]", staging, i * GPU_GROUP));
}

/* Writes the channels of a pixel, or the parts of an element, together if `first` starts a full set. *room is
 * what is left of local memory. */
static void store_interleaved(Writer *writer, Pending *first, Pending *all, int count, size_t *room)
{
    const Stage *stage = writer->at.nest.stage;
    const Access *write = &stage->writes[first->store->write];
    int step = (int)CLAMP(first->address.step, 0, OPENCL_LANES + 1), lanes = writer->at.lanes, found = 0;
    if (first->address.lanes || step < 2 || step > MAX(lanes, LONGEST_SET) ||
        (lanes == 1) == writer->target->cpu)
        return;
    size_t bytes = (size_t)step * scalar_size(first->type);
    bool whole = !writer->target->cpu && (step == 2 || step == LONGEST_RUN) &&
                 bytes <= LONGEST_RUN * sizeof(float) &&
                 access_starts_aligned(writer, write, first->type, first->store->offset, step);
    bool staged = !whole && writer->schedule->staged && bytes * GPU_GROUP <= *room;
    Pending *set[OPENCL_LANES] = {0};
    for (Pending *other = all; other < all + count; other++) {
        int64_t place = other->address.start - first->address.start;
        if (other->store && other->type == first->type &&
            accesses_move_alike(write, &stage->writes[other->store->write]) && place >= 0 && place < step) {
            set[place] = other;
            found++;
        }
    }
    if (found != step || (!writer->target->cpu && (first->type == SCALAR_HALF || !(whole || staged))))
        return;
    const char *sources[OPENCL_LANES];
    for (int i = 0; i < step; i++) {
        sources[i] =
            define(writer, lanes_type(first->type, lanes), value_text(writer, set[i]->store->value, true));
        set[i]->store = NULL;
    }
    *room -= staged ? bytes * GPU_GROUP : 0;
    if (whole)
        store_run(writer, first->type, step, first->address.space, first->address.pointer,
                  vector_of(writer, first->type, sources, step), true);
    else
        (staged ? store_staged : store_shuffled)(writer, first, sources);
}

/* The store that goes `distance` scalars after another in every lane, or NULL. */
static Pending *store_after(const Writer *writer, const Pending *first, Pending *all, int count, int distance)
{
    const Access *writes = writer->at.nest.stage->writes;
    for (Pending *other = all; other < all + count; other++)
        if (other->store && other->type == first->type && !other->address.present &&
            other->address.start - first->address.start == distance &&
            accesses_move_alike(&writes[first->store->write], &writes[other->store->write]))
            return other;
    return NULL;
}

/* Where a CPU's lanes lie far apart, as in a stack of small matrices, it transposes a run of neighbours that
 * `first` starts, and stores each lane's at once. */
static void store_transposed(Writer *writer, Pending *first, Pending *all, int count)
{
    int lanes = writer->at.lanes, length = 0;
    if (!writer->target->cpu || lanes > OPENCL_LANES || writer->at.layout != LANES_PACKED ||
        first->address.lanes || first->address.step <= LONGEST_RUN || first->type == SCALAR_HALF ||
        store_after(writer, first, all, count, -1))
        return;
    Pending *run[OPENCL_LANES];
    while (length < lanes && (run[length] = store_after(writer, first, all, count, length)))
        length++;
    if (length < 2)
        return;
    length = 1 << g_bit_nth_msf((gulong)length, -1);
    Pending *next = store_after(writer, first, all, count, length);
    const char *vectors[OPENCL_LANES];
    for (int i = 0; i < length; i++) {
        vectors[i] =
            define(writer, lanes_type(first->type, lanes), value_text(writer, run[i]->store->value, true));
        run[i]->store = NULL;
    }
    vectors_interleave(writer, first->type, vectors, length);
    for (int lane = 0; lane < lanes; lane++) {
        const char *part = text(
            writer, "%s.s", define(writer, lanes_type(first->type, lanes), vectors[lane * length / lanes]));
        for (int i = 0; i < length; i++)
            part = text(writer, "%s%x", part, lane * length % lanes + i);
        emit_do(writer, "STORE(%s, %s, (%s + %s), %s)", first->address.space, lanes_type(first->type, length),
                first->address.pointer, lane_offset(writer, &first->address, lane), part);
    }
    if (next)
        store_transposed(writer, next, all, count);
}

static void store_alone(Writer *writer, const Pending *pending)
{
    const Address *address = &pending->address;
    const Access *write = &writer->at.nest.stage->writes[pending->store->write];
    int value = pending->store->value;
    if (address->present)
        emit_if(writer, "%s", address->present);
    if (writer->at.lanes == 1) {
        store_one(writer, pending->type, address->pointer, "0", value_text(writer, value, false));
    } else if (!address->lanes && address->step == 1) {
        int lanes = writer->at.lanes;
        const char *vector = value_text(writer, value, true);
        if (writer->at.done)
            vector =
                text(writer, "(RARELY(x < %1$s) ? (%2$s ? %3$s : %4$s) : %4$s)", writer->at.done,
                     mask_text(writer, text(writer, "%s < %s", x_lanes(writer), writer->at.done),
                               writer->index, pending->type, lanes),
                     load_run(writer, pending->type, lanes, address->space, address->pointer, false), vector);
        store_run(writer, pending->type, lanes, address->space, address->pointer, vector,
                  access_is_aligned(&writer->at.nest, write, writer->at.lanes));
    } else {
        for (int lane = 0; lane < writer->at.lanes; lane++) {
            const char *item = value_text(writer, value, false);
            emit_if(writer, writer->at.layout == LANES_SPREAD ? "at.s%1$x == x.s%1$x" : "true", lane);
            store_one(writer, pending->type, address->pointer, lane_offset(writer, address, lane),
                      value_is_vector(writer, value) ? lane_of(writer, item, lane) : item);
            emit_end(writer);
        }
    }
    if (address->present)
        emit_end(writer);
}

bool stores_can_overlap(const Writer *writer)
{
    const Schedule *schedule = writer->schedule;
    const Nest *nest = &schedule->nest;
    const Stage *stage = nest->stage;
    bool blends = schedule->lanes <= OPENCL_LANES && schedule->vectors == 1 && !schedule->strip &&
                  !stage_stores_in_loops(stage) && !stage_has(stage, OP_REDUCE_ARGMIN, OP_REDUCE_ARGMAX);
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
        Type type = write->region.buffer->type;
        int64_t step;
        blends = blends && access_step(nest, write, nest->x, &step) &&
                 (step == 0 || (step == 1 && type_is_scalar(type) && type.scalar != SCALAR_HALF));
    }
    return !stage->band && (!schedule->in_place || blends);
}

void stores_write(Writer *writer, Stores chosen)
{
    const Stage *stage = writer->at.nest.stage;
    stores_prepare(writer, chosen, 0);

    g_autofree Pending *pending = g_new0(Pending, stage->store_count);
    for (int i = 0; i < stage->store_count; i++) {
        const Store *store = &stage->stores[i];
        Scalar type = stage->code[store->value].type;
        if (is_chosen(writer, store, chosen) && (!store->during || chosen.during))
            pending[i] =
                (Pending){store, type, address_of(writer, &stage->writes[store->write], type, store->offset)};
    }
    size_t room = TURNED_BYTES;
    for (int i = 0; i < stage->store_count && !writer->schedule->plain; i++)
        if (pending[i].store)
            store_interleaved(writer, &pending[i], pending, stage->store_count, &room);
    for (int i = 0; i < stage->store_count && !writer->schedule->plain; i++)
        if (pending[i].store)
            store_transposed(writer, &pending[i], pending, stage->store_count);
    for (int i = 0; i < stage->store_count; i++)
        if (pending[i].store)
            store_alone(writer, &pending[i]);
}
