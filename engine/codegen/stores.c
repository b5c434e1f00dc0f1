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
static void store_run(Writer *writer, Scalar type, const char *space, const char *pointer, const char *value,
                      bool aligned)
{
    int lanes = writer->at.lanes;
    if (writer->target->cpu && type == SCALAR_HALF) {
        const char *bits = text(writer, "t%d", writer->temporaries++);
        type = SCALAR_USHORT;
        emit_variable(writer, lanes_type(type, lanes), bits, NULL);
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

/* Writes the channels of a pixel, or the parts of an element, as whole vectors if `first` starts a full set.
 */
static bool store_interleaved(Writer *writer, Pending *first, Pending *all, int count)
{
    const Stage *stage = writer->at.nest.stage;
    int step = (int)CLAMP(first->address.step, 0, LONGEST_SHUFFLE + 1), lanes = writer->at.lanes, found = 0;
    if (!writer->target->cpu || first->address.lanes || step < 2 || step > LONGEST_SHUFFLE)
        return false;
    const Access *write = &stage->writes[first->store->write];
    Pending *set[LONGEST_SHUFFLE] = {0};
    for (Pending *other = all; other < all + count; other++) {
        int64_t place = other->address.start - first->address.start;
        if (other->store && other->type == first->type &&
            accesses_move_alike(write, &stage->writes[other->store->write]) && place >= 0 && place < step) {
            set[place] = other;
            found++;
        }
    }
    if (found != step)
        return false;
    const char *sources[LONGEST_SHUFFLE];
    for (int i = 0; i < step; i++) {
        sources[i] =
            define(writer, lanes_type(first->type, lanes), value_text(writer, set[i]->store->value, true));
        set[i]->store = NULL;
    }
    for (int run = 0; run < step; run++) {
        int picks[MOST_LANES];
        for (int lane = 0; lane < lanes; lane++)
            picks[lane] = (run * lanes + lane) % step * lanes + (run * lanes + lane) / step;
        store_run(writer, first->type, first->address.space,
                  text(writer, "(%s + %d)", first->address.pointer, run * lanes),
                  shuffle_text(writer, first->type, sources, picks, lanes), false);
    }
    return true;
}

static void store_alone(Writer *writer, const Pending *pending)
{
    const Address *address = &pending->address;
    const Access *write = &writer->at.nest.stage->writes[pending->store->write];
    int value = pending->store->value;
    if (writer->at.lanes == 1) {
        store_one(writer, pending->type, address->pointer, "0", value_text(writer, value, false));
    } else if (!address->lanes && address->step == 1) {
        store_run(writer, pending->type, address->space, address->pointer, value_text(writer, value, true),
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
    for (int i = 0; i < stage->store_count && writer->at.lanes > 1; i++)
        if (pending[i].store)
            store_interleaved(writer, &pending[i], pending, stage->store_count);
    for (int i = 0; i < stage->store_count; i++)
        if (pending[i].store)
            store_alone(writer, &pending[i]);
}
