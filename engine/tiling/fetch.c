#include "tiling/fetch.h"

#include "ir/bounds.h"
#include "ir/splice.h"
#include "tiling/edit.h"

#include <string.h>

enum { FROM, PLACES, VALUES, OFFSET };

/* The share of the memory that one box of the array may take. */
enum { BOX_SHARE = 8 };

static const NodeType fetch_type = {"fetch", .attributes = (const Attribute[]){
                                                 [FROM] = {"from", ATTRIBUTE_IN},
                                                 [PLACES] = {"places", ATTRIBUTE_IN},
                                                 [VALUES] = {"values", ATTRIBUTE_OUT},
                                                 [OFFSET] = {"offset", ATTRIBUTE_INTEGER},
                                                 {0},
                                             }};

bool node_is_fetch(const Node *node)
{
    return node->kind == NODE_BUILTIN && node->builtin->type == &fetch_type;
}

/* A place is a long with this many bits for each axis, the first axis lowest. It is -1 in a zero border. */
static int bits_for(const Buffer *array, int axis)
{
    return (int)g_bit_storage((gulong)array->shape.dims[axis] - 1);
}

/* The loads of one part of one array's elements. Each has its slot along the last axis of both buffers. */
typedef struct {
    Arena *arena;
    int *slots; /* by instruction; -1 for all others */
    int count;
    const Instr *first;
    Region places, values;
} Loads;

static Loads find_loads(Arena *arena, const Limits *limits, const Stage *stage)
{
    Span point[MAX_RANK];
    for (int axis = 0; axis < stage->domain.rank; axis++)
        point[axis] = (Span){stage->domain.dims[axis] / 2, stage->domain.dims[axis] / 2 + 1};
    Span(*needs)[MAX_RANK] =
        (void *)ARENA_NEW(arena, Span, MAX_RANK * (stage->read_count + stage->write_count));
    stage_needs(stage, point, needs);
    Loads loads = {arena, ARENA_NEW(arena, int, stage->code_count)};
    for (int value = 0; value < stage->code_count; value++) {
        const Instr *load = &stage->code[value], *first = loads.first ? loads.first : load;
        const Buffer *array = load->op == OP_LOAD ? stage->reads[load->read].region.buffer : NULL;
        size_t reach = array ? (size_t)box_count(array->shape.rank, needs[load->read]) : 0;
        /* Fetching one known element would leave a load of one element, and so on for ever. */
        bool is_one = reach > 1 && !load->loops && array == stage->reads[first->read].region.buffer &&
                      load->offset == first->offset && load->type == first->type &&
                      reach * type_size(array->type) > limits_least(limits) / 4;
        loads.slots[value] = is_one ? loads.count++ : -1;
        loads.first = is_one ? first : loads.first;
    }
    return loads;
}

static const Read *slot_access(Code *code, const Loads *loads, const Region *all, int value)
{
    int rank = code->domain.rank, slot = loads->slots[value];
    Region region = region_slice(loads->arena, all, rank, slot, slot + 1);
    Term *positions[MAX_RANK];
    for (int axis = 0; axis <= rank; axis++)
        positions[axis] = axis < rank ? term_axis(code, axis) : term_size(code, 0);
    return code_access(code, &region, positions, NULL);
}

static Term *store_place(Code *code, Splice *splice, int value, const Read *read)
{
    const Loads *loads = splice->data;
    if (loads->slots[value] < 0)
        return NULL;
    const Buffer *array = read->region.buffer;
    Term *place = term_const(code, SCALAR_LONG, number_int(0)), *inside = NULL;
    for (int axis = 0, shift = 0; axis < array->shape.rank; shift += bits_for(array, axis++)) {
        Term *position = term_plus(code, read_source(code, read, axis, &inside), read->region.box[axis].lo);
        place = term_sum(code, place, INT64_C(1) << shift, position);
    }
    place = term_cast(code, place, SCALAR_LONG);
    if (inside)
        place = term_select(code, inside, place, term_const(code, SCALAR_LONG, number_int(-1)));
    code_store(code, slot_access(code, loads, &loads->places, value), 0, place, NULL);
    return NULL;
}

static Term *load_value(Code *code, Splice *splice, int value, G_GNUC_UNUSED const Read *read)
{
    const Loads *loads = splice->data;
    return loads->slots[value] < 0
               ? NULL
               : term_load(code, slot_access(code, loads, &loads->values, value), (Part){loads->first->type});
}

static Region slots_for(Arena *arena, const Node *map, const char *what, Scalar type, int count)
{
    Shape shape = map->stage->domain;
    shape.dims[shape.rank++] = count;
    Buffer like = {
        .name = arena_printf(arena, "%s.%s", map->name, what), .where = map->where, .type = type_of(type)};
    return region_whole(arena, buffer_like(arena, &like, &shape));
}

const GPtrArray *fetch_rewrite(Arena *arena, const Limits *limits, const Node *map)
{
    const Stage *stage = map->stage;
    if (stage->reduced || stage->domain.rank == MAX_RANK || shape_count(&stage->domain) == 0)
        return NULL;
    Loads loads = find_loads(arena, limits, stage);
    if (loads.count == 0)
        return NULL;
    loads.places = slots_for(arena, map, "places", SCALAR_LONG, loads.count);
    loads.values = slots_for(arena, map, "values", loads.first->type, loads.count);

    g_auto(Code) code;
    code_begin(&code, &stage->domain);
    splice_code(&code, &(Splice){stage, .replace = store_place, .data = &loads});
    AttributeValue values[] = {
        [FROM] = {true, region_whole(arena, stage->reads[loads.first->read].region.buffer)},
        [PLACES] = {true, loads.places},
        [VALUES] = {true, loads.values},
        [OFFSET] = {true, .quantity.number = number_int(loads.first->offset)}};
    Node fetch = *map;
    fetch.kind = NODE_BUILTIN;
    fetch.builtin = &(Builtin){&fetch_type, map->where, values};

    GPtrArray *nodes = arena_list(arena);
    g_ptr_array_add(nodes, node_of_stage(arena, map, code_build(&code, arena)));
    g_ptr_array_add(nodes, node_copy(arena, &fetch));
    g_ptr_array_add(
        nodes, node_of_stage(arena, map,
                             splice_alone(arena, (Splice){stage, .replace = load_value, .data = &loads})));
    return nodes;
}

typedef struct {
    const BufferStore *from;
    size_t offset, size; /* of the part of each element that is wanted */
    int shifts[MAX_RANK + 1];
    int64_t *slots; /* each holds a place, and then the bytes that were found there */
    char *box;
    size_t box_bytes;
} Fetcher;

static int64_t position_of(const Fetcher *fetcher, uint32_t slot, int axis)
{
    return (fetcher->slots[slot] & ((INT64_C(1) << fetcher->shifts[axis + 1]) - 1)) >> fetcher->shifts[axis];
}

static bool fetch_from_box(const Fetcher *fetcher, const Span *box, const uint32_t *slots, size_t count,
                           GError **error)
{
    const Buffer *array = fetcher->from->buffer;
    size_t element_size = type_size(array->type);
    if (!store_read(fetcher->from, box, fetcher->box, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        int64_t element = 0;
        for (int axis = 0; axis < array->shape.rank; axis++)
            element =
                element * (box[axis].hi - box[axis].lo) + position_of(fetcher, slots[i], axis) - box[axis].lo;
        memcpy(&fetcher->slots[slots[i]], fetcher->box + (size_t)element * element_size + fetcher->offset,
               fetcher->size);
    }
    return true;
}

/* Reads the box around the places if it is small, and worth reading for so few. Otherwise halves it. */
static bool fetch_slots(const Fetcher *fetcher, uint32_t *slots, size_t count, GError **error)
{
    enum { BYTES_OF_A_SEEK = 1 << 15 };
    const Buffer *array = fetcher->from->buffer;
    Span box[MAX_RANK] = {{0}};
    int cut = -1;
    for (int axis = array->shape.rank; axis-- > 0;) {
        for (size_t i = 0; i < count; i++) {
            int64_t position = position_of(fetcher, slots[i], axis);
            box[axis] = span_union(box[axis], (Span){position, position + 1});
        }
        cut = box[axis].hi - box[axis].lo > 1 ? axis : cut;
    }
    size_t bytes = (size_t)box_count(array->shape.rank, box) * type_size(array->type);
    if (cut < 0 || bytes <= MIN(fetcher->box_bytes, count * BYTES_OF_A_SEEK))
        return fetch_from_box(fetcher, box, slots, count, error);
    size_t lower = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = slots[i];
        slots[i] = slots[lower];
        slots[lower] = slot;
        lower += position_of(fetcher, slot, cut) < (box[cut].lo + box[cut].hi) / 2;
    }
    return fetch_slots(fetcher, slots, lower, error) &&
           fetch_slots(fetcher, slots + lower, count - lower, error);
}

static bool replace_places(void *places, int64_t count, void *data, GError **error)
{
    Fetcher *fetcher = data;
    fetcher->slots = places;
    g_autofree uint32_t *inside = g_new(uint32_t, count);
    size_t found = 0;
    for (uint32_t slot = 0; slot < count; slot++) {
        if (fetcher->slots[slot] < 0)
            fetcher->slots[slot] = 0;
        else
            inside[found++] = slot;
    }
    if (found > 0 && !fetch_slots(fetcher, inside, found, error))
        return false;
    for (int64_t slot = 0; slot < count; slot++)
        memmove((char *)places + (size_t)slot * fetcher->size, &fetcher->slots[slot], fetcher->size);
    return true;
}

bool fetch_run(const Node *node, GHashTable *stores, GError **error)
{
    const AttributeValue *values = node->builtin->values;
    const Buffer *array = values[FROM].region.buffer;
    Fetcher fetcher = {g_hash_table_lookup(stores, array), (size_t)values[OFFSET].quantity.number.i,
                       type_size(values[VALUES].region.buffer->type)};
    Run *run = fetcher.from->run;
    for (int axis = 0; axis < array->shape.rank; axis++)
        fetcher.shifts[axis + 1] = fetcher.shifts[axis] + bits_for(array, axis);
    fetcher.box_bytes = MAX(run->limits->host_bytes / BOX_SHARE, type_size(array->type));
    g_autofree char *box = fetcher.box = scratch_new(fetcher.box_bytes, error);
    return run_agree(run, box, error) &&
           store_convert(g_hash_table_lookup(stores, values[PLACES].region.buffer),
                         g_hash_table_lookup(stores, values[VALUES].region.buffer),
                         &(Converter){replace_places, &fetcher}, error);
}
