#include "codegen/writer.h"

#include <inttypes.h>

/* On a CPU, lanes up to this far apart are moved as whole vectors and shuffled. */
enum { LONGEST_SHUFFLE = 4, CACHE_LINE = 64 };

const char *shuffle_text(Writer *writer, Scalar type, const char *const *sources, const int *picks, int lanes)
{
    int last = 0;
    for (int lane = 0; lane < lanes; lane++)
        last = MAX(last, picks[lane] / lanes);
    /* Compilers make one instruction of a vector built from two others, so the sources join one at a time. */
    const char *result = NULL;
    for (int source = MIN(last, 1); source <= last; source++) {
        const char *items[MOST_LANES];
        for (int lane = 0; lane < lanes; lane++) {
            int from = picks[lane] / lanes;
            items[lane] = from == source || (!result && from == 0)
                              ? lane_of(writer, sources[from], picks[lane] % lanes)
                              : lane_of(writer, result ? result : sources[0], lane);
        }
        result = define(writer, lanes_type(type, lanes), vector_of(writer, type, items, lanes));
    }
    return result;
}

static const char *lane_offset(Writer *writer, const Address *address, int lane)
{
    return address->lanes ? lane_of(writer, address->lanes, lane)
                          : text(writer, "%d * %s", lane, address->step_text);
}

static const char *load_one(Writer *writer, Scalar type, const char *pointer, const char *offset)
{
    return type == SCALAR_HALF ? text(writer, "vload_half(0, %s + %s)", pointer, offset)
                               : text(writer, "%s[%s]", pointer, offset);
}

static const char *load_run(Writer *writer, Scalar type, const char *pointer, bool aligned)
{
    /* PoCL's vload_half8 and vstore_half8 crash unless the vector is aligned, which a private copy is. */
    if (writer->target->cpu && type == SCALAR_HALF) {
        const char *bits = lanes_type(SCALAR_USHORT, writer->lanes);
        return text(writer, "vload_half%d(0, (private const half *)&%s)", writer->lanes,
                    define(writer, bits, text(writer, "LOAD(global, %s, %s)", bits, pointer)));
    }
    if (writer->target->cpu)
        return text(writer, "LOAD(global, %s, %s)", lanes_type(type, writer->lanes), pointer);
    if (aligned && type != SCALAR_HALF)
        return text(writer, "*(global const %s *)%s", lanes_type(type, writer->lanes), pointer);
    return text(writer, "vload%s%d(0, %s)", type == SCALAR_HALF ? "_half" : "", writer->lanes, pointer);
}

/* Reads nothing beyond the first and last lane. */
static const char *load_shuffled(Writer *writer, Scalar type, const Address *address)
{
    int lanes = writer->lanes, step = (int)address->step, picks[MOST_LANES], starts[LONGEST_SHUFFLE];
    int low = MIN(0, step * (lanes - 1)), high = MAX(0, step * (lanes - 1));
    const char *runs[LONGEST_SHUFFLE];
    for (int run = 0; low + run * lanes <= high; run++) {
        starts[run] = MIN(low + run * lanes, high - lanes + 1);
        const char *pointer = text(writer, "(%s + %d)", address->pointer, starts[run]);
        runs[run] = define(writer, lanes_type(type, lanes), load_run(writer, type, pointer, false));
    }
    for (int lane = 0; lane < lanes; lane++) {
        int run = (lane * step - low) / lanes;
        picks[lane] = run * lanes + lane * step - starts[run];
    }
    return shuffle_text(writer, type, runs, picks, lanes);
}

/* A GPU moves a vector in one instruction only if it is aligned. */
static bool moves_aligned(const Writer *writer, const Access *access)
{
    return !writer->target->cpu && access_is_aligned(writer, access, writer->lanes);
}

static const char *load_lanes(Writer *writer, const Instr *load, const Address *address)
{
    if (!address->lanes && address->step == 1)
        return load_run(writer, load->type, address->pointer,
                        moves_aligned(writer, &writer->stage->reads[load->read]));
    if (!address->lanes && writer->target->cpu && address->step != 0 && ABS(address->step) <= LONGEST_SHUFFLE)
        return load_shuffled(writer, load->type, address);
    const char *items[MOST_LANES];
    const char *pointer =
        define(writer, text(writer, "global %s *", scalar_name(load->type)), address->pointer);
    for (int lane = 0; lane < writer->lanes; lane++)
        items[lane] = load_one(writer, load->type, pointer, lane_offset(writer, address, lane));
    return vector_of(writer, load->type, items, writer->lanes);
}

const char *load_text(Writer *writer, const Instr *load)
{
    Address address = address_of(writer, &writer->stage->reads[load->read], load->type, load->offset);
    int number = (int)(load - writer->stage->code),
        lanes = value_is_vector(writer, number) ? writer->lanes : 1;
    g_array_append_val(writer->loads, number);
    const char *type = lanes_type(load->type, lanes);
    const char *value =
        lanes > 1 ? load_lanes(writer, load, &address) : load_one(writer, load->type, address.pointer, "0");
    if (address.lanes_present)
        value = text(writer, "%s ? %s : (%s)(0)",
                     mask_text(writer, address.lanes_present, SCALAR_INT, load->type, lanes),
                     define(writer, type, value), type);
    if (address.present)
        value = text(writer, "(%s) ? %s : (%s)(0)", address.present, define(writer, type, value), type);
    return value;
}

/* Whether two reads run along the same row of a buffer, a few elements apart at most. */
static bool share_row(const Writer *writer, const Access *a, const Access *b)
{
    const Buffer *buffer = a->region.buffer;
    bool within_row = false;
    for (int axis = 0; axis < buffer->shape.rank && b->region.buffer == buffer; axis++) {
        int64_t gap =
            a->region.box[axis].lo + a->at[axis].offset - b->region.box[axis].lo - b->at[axis].offset;
        within_row = within_row || (a->at[axis].axis >= 0 && writer->loop_of[a->at[axis].axis] == writer->x);
        if (a->at[axis].axis != b->at[axis].axis || a->at[axis].value != b->at[axis].value ||
            ABS(gap) > (within_row ? OPENCL_LANES : 0))
            return false;
    }
    return b->region.buffer == buffer;
}

void access_prefetch(Writer *writer, const Access *access, int loop, const char *distance)
{
    Type type = access->region.buffer->type;
    int64_t along, ahead, size = (int64_t)type_size(type);
    if (loop < 0 || writer->layout != LANES_PACKED || !access_step(writer, access, writer->x, &along) ||
        !access_step(writer, access, loop, &ahead) || along > LONGEST_SHUFFLE || ahead == 0)
        return;
    for (int64_t offset = 0; offset < along * size * writer->lanes; offset += CACHE_LINE)
        line(writer, "PREFETCH((global const char *)%s + (long)%s * (%s * %d) + %d);",
             address_of(writer, access, type_part(type, 0).scalar, 0).pointer,
             loop == writer->x ? text(writer, "%d", (int)ahead) : size_arg(writer, "step", ahead), distance,
             (int)size, (int)offset);
}

static const Access *load_access(const Writer *writer, guint load)
{
    return &writer->stage->reads[writer->stage->code[g_array_index(writer->loads, int, load)].read];
}

void loads_prefetch(Writer *writer, int loop, const char *distance)
{
    for (guint i = 0; i < writer->loads->len; i++) {
        guint same = 0;
        while (same < i && !share_row(writer, load_access(writer, i), load_access(writer, same)))
            same++;
        if (same == i)
            access_prefetch(writer, load_access(writer, i), loop, distance);
    }
}

static void store_one(Writer *writer, Scalar type, const char *guard, const char *pointer, const char *offset,
                      const char *value)
{
    if (type == SCALAR_HALF)
        line(writer, "%svstore_half_rte(%s, 0, %s + %s);", guard, value, pointer, offset);
    else
        line(writer, "%s%s[%s] = %s;", guard, pointer, offset, value);
}

static void store_run(Writer *writer, Scalar type, const char *pointer, const char *value, bool aligned)
{
    if (writer->target->cpu && type == SCALAR_HALF) {
        const char *bits = text(writer, "t%d", writer->temporaries++);
        type = SCALAR_USHORT;
        line(writer, "%s %s;", lanes_type(type, writer->lanes), bits);
        line(writer, "vstore_half%d_rte(%s, 0, (private half *)&%s);", writer->lanes, value, bits);
        value = bits;
    }
    const char *vector = lanes_type(type, writer->lanes);
    size_t bytes = scalar_size(type) * (size_t)writer->lanes;
    if (type == SCALAR_HALF)
        line(writer, "vstore_half%d_rte(%s, 0, %s);", writer->lanes, value, pointer);
    else if (aligned)
        line(writer, "*(global %s *)%s = %s;", vector, pointer, value);
    else if (writer->streams && bytes >= CACHE_LINE / 2)
        line(writer, "STREAM(%s, %s, %s);", vector, pointer, value);
    else if (writer->target->cpu)
        line(writer, "STORE(global, %s, %s, %s);", vector, pointer, value);
    else
        line(writer, "vstore%d(%s, 0, %s);", writer->lanes, value, pointer);
}

static bool is_chosen(const Writer *writer, const Store *store, unsigned loops, bool changing)
{
    return !loops || ((access_varies(writer, &writer->stage->writes[store->write]) & loops) != 0) == changing;
}

int *stores_values(const Writer *writer, unsigned loops, bool changing, int *count)
{
    const Stage *stage = writer->stage;
    int *values = g_new(int, (gsize)stage->store_count *(MAX_RANK + 1));
    *count = 0;
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        const Access *write = &stage->writes[store->write];
        if (!is_chosen(writer, store, loops, changing))
            continue;
        values[(*count)++] = store->value;
        for (int axis = 0; axis < write->region.buffer->shape.rank; axis++)
            if (write->at[axis].value >= 0)
                values[(*count)++] = write->at[axis].value;
    }
    return values;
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
    const Stage *stage = writer->stage;
    int step = (int)CLAMP(first->address.step, 0, LONGEST_SHUFFLE + 1), lanes = writer->lanes, found = 0;
    if (!writer->target->cpu || first->address.lanes || step < 2 || step > LONGEST_SHUFFLE)
        return false;
    const Region *region = &stage->writes[first->store->write].region;
    Pending *set[LONGEST_SHUFFLE] = {0};
    for (Pending *other = all; other < all + count; other++) {
        int64_t place = other->address.start - first->address.start;
        if (other->store && other->type == first->type &&
            stage->writes[other->store->write].region.box == region->box &&
            stage->writes[other->store->write].region.buffer == region->buffer && place >= 0 &&
            place < step) {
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
        store_run(writer, first->type, text(writer, "(%s + %d)", first->address.pointer, run * lanes),
                  shuffle_text(writer, first->type, sources, picks, lanes), false);
    }
    return true;
}

static void store_alone(Writer *writer, const Pending *pending)
{
    const Address *address = &pending->address;
    const Access *write = &writer->stage->writes[pending->store->write];
    int value = pending->store->value;
    if (writer->lanes == 1) {
        store_one(writer, pending->type, "", address->pointer, "0", value_text(writer, value, false));
    } else if (!address->lanes && address->step == 1) {
        store_run(writer, pending->type, address->pointer, value_text(writer, value, true),
                  moves_aligned(writer, write));
    } else {
        for (int lane = 0; lane < writer->lanes; lane++) {
            const char *item = value_text(writer, value, false);
            store_one(writer, pending->type,
                      writer->layout == LANES_SPREAD ? text(writer, "if (at.s%x == x.s%x) ", lane, lane) : "",
                      address->pointer, lane_offset(writer, address, lane),
                      value_is_vector(writer, value) ? lane_of(writer, item, lane) : item);
        }
    }
}

void stores_write(Writer *writer, unsigned loops, bool changing)
{
    const Stage *stage = writer->stage;
    int count;
    g_autofree int *values = stores_values(writer, loops, changing, &count);
    values_write(writer, values, count, 0);

    g_autofree Pending *pending = g_new0(Pending, stage->store_count);
    for (int i = 0; i < stage->store_count; i++) {
        const Store *store = &stage->stores[i];
        Scalar type = stage->code[store->value].type;
        if (is_chosen(writer, store, loops, changing))
            pending[i] =
                (Pending){store, type, address_of(writer, &stage->writes[store->write], type, store->offset)};
    }
    for (int i = 0; i < stage->store_count && writer->lanes > 1; i++)
        if (pending[i].store)
            store_interleaved(writer, &pending[i], pending, stage->store_count);
    for (int i = 0; i < stage->store_count; i++)
        if (pending[i].store)
            store_alone(writer, &pending[i]);
}
