/* Loads of scalars and vectors. */
#include "codegen/writer.h"
#include "schedule/cost.h"

const char *lane_offset(Writer *writer, const Address *address, int lane)
{
    return address->lanes ? lane_of(writer, address->lanes, lane)
                          : text(writer, "%d * %s", lane, address->step_text);
}

static const char *load_one(Writer *writer, Scalar type, const char *pointer, const char *offset)
{
    return type == SCALAR_HALF ? text(writer, "vload_half(0, %s + %s)", pointer, offset)
                               : text(writer, "%s[%s]", pointer, offset);
}

const char *load_run(Writer *writer, Scalar type, int lanes, const char *space, const char *pointer,
                     bool aligned)
{
    /* PoCL's vload_half8 and vstore_half8 crash unless the vector is aligned, which a private copy is. */
    if (writer->target->cpu && type == SCALAR_HALF) {
        const char *bits = lanes_type(SCALAR_USHORT, lanes);
        return text(writer, "vload_half%d(0, (private const half *)&%s)", lanes,
                    define(writer, bits, text(writer, "LOAD(%s, %s, %s)", space, bits, pointer)));
    }
    if (writer->target->cpu)
        return text(writer, "LOAD(%s, %s, %s)", space, lanes_type(type, lanes), pointer);
    if (aligned && type != SCALAR_HALF)
        return text(writer, "*(%s const %s *)%s", space, lanes_type(type, lanes), pointer);
    return text(writer, "vload%s%d(0, %s)", type == SCALAR_HALF ? "_half" : "", lanes, pointer);
}

Span small_table_span(const Writer *writer, const Instr *load)
{
    enum { MOST_VECTORS = 4, LEAST_USES = 8 };
    const Nest *nest = &writer->at.nest;
    const Access *read = &nest->stage->reads[load->read];
    const Region *region = &read->region;
    int lanes = writer->at.lanes;
    if (!writer->target->cpu || writer->schedule->plain || writer->index != SCALAR_INT || lanes < 8 ||
        lanes != target_lanes(writer->target) || scalar_size(load->type) != sizeof(float) ||
        region->buffer->id < 0 || region->moves)
        return (Span){0};
    Span span = {0, 1};
    bool fixed = true;
    for (int axis = 0; axis < region->buffer->shape.rank; axis++) {
        const Subscript *at = &read->at[axis];
        bool along = subscript_loop(nest, at) == nest->x, linear = subscript_is_linear(nest, at);
        const Instr *rest = at->value < 0 ? &(Instr){0} : instr_at(writer, at->value);
        if (!along && (at->value < 0 || !value_is_vector(writer, at->value))) {
            if (rest->loops)
                return (Span){0};
            fixed = fixed && at->axis < 0 && (at->value < 0 || !nest->varies[at->value]);
            continue;
        }
        /* Only the reach is sure to lie within the array. */
        if (linear ? at->axis >= 0 : !box_equal(1, &region->box[axis], &region->reach[axis]))
            return (Span){0};
        int64_t stride = shape_stride(&region->buffer->shape, axis) *
                         (int64_t)(type_size(region->buffer->type) / sizeof(float));
        span.lo += stride * (linear ? rest->least : 0);
        span.hi += stride * (linear ? rest->most : region->box[axis].hi - region->box[axis].lo - 1);
    }
    int64_t count = span.hi - span.lo;
    return count > 1 && count <= MOST_VECTORS * lanes &&
                   nest->extents[nest->x] >= (fixed ? 1 : LEAST_USES) * count
               ? span
               : (Span){0};
}

/* The compiler fills the registers once, before the loop along x. */
static const char *load_from_registers(Writer *writer, Scalar scalar, const Address *address, Span span)
{
    int lanes = writer->at.lanes;
    const char *type = lanes_type(scalar, lanes), *result = NULL, *items[OPENCL_LANES];
    const char *pointer =
        define(writer, text(writer, "%s const %s *", address->space, scalar_name(scalar)), address->pointer);
    const char *least = size_arg(writer, "least", span.lo);
    const char *picks =
        define(writer, lanes_type(SCALAR_INT, lanes), text(writer, "%s - %s", address->lanes, least));
    pointer = text(writer, "(%s + %s)", pointer, least);
    for (int first = 0; first < span.hi - span.lo; first += lanes) {
        for (int lane = 0; lane < lanes; lane++)
            items[lane] =
                load_one(writer, scalar, pointer, number(writer, MIN(first + lane, span.hi - span.lo - 1)));
        const char *picked = text(writer, "__builtin_shufflevector(%s, %s)",
                                  define(writer, type, vector_of(writer, scalar, items, lanes)), picks);
        result = define(writer, type,
                        result ? text(writer, "%s < %d ? %s : %s", picks, first, result, picked) : picked);
    }
    return result;
}

/* A GPU loads lanes that are not aligned one by one. Another load may hold most of them: returns its value,
 * or -1, and sets *shift to the lane there of this one's first. */
static int aligned_neighbour(const Writer *writer, const Instr *load, int *shift)
{
    const Nest *nest = &writer->at.nest;
    const Access *read = &nest->stage->reads[load->read];
    int last = read->region.buffer->shape.rank - 1, lanes = writer->at.lanes;
    if (writer->target->cpu || writer->at.layout != LANES_PACKED || access_is_aligned(nest, read, lanes))
        return -1;
    for (const Instr *other = nest->stage->code; other < nest->stage->code + nest->stage->code_count;
         other++) {
        /* A window has another level's values only in the rows and columns that it has planned for. */
        bool at_hand = writer->schedule->form != FORM_WINDOW || writer->at.known[other - nest->stage->code];
        const Access *near = other->op == OP_LOAD && at_hand ? &nest->stage->reads[other->read] : NULL;
        bool holds = near && accesses_move_alike(read, near) && other->type == load->type &&
                     access_is_aligned(nest, near, lanes) &&
                     subscript_loop(nest, &near->at[last]) == nest->x &&
                     ABS(access_offset_between(near, read, last)) < lanes;
        for (int axis = 0; holds && axis <= last; axis++)
            holds = (read->at[axis].border == BORDER_NONE ||
                     box_equal(1, &read->region.box[axis], &near->region.box[axis])) &&
                    (axis == last || (read->at[axis].border == near->at[axis].border &&
                                      access_offset_between(near, read, axis) == 0));
        if (holds) {
            *shift = (int)access_offset_between(near, read, last);
            return (int)(other - nest->stage->code);
        }
    }
    return -1;
}

static const char *load_lanes(Writer *writer, const Instr *load, const Address *address)
{
    Span table = address->lanes ? small_table_span(writer, load) : (Span){0};
    if (table.lo < table.hi)
        return load_from_registers(writer, load->type, address, table);
    if (address->shift && (int)scalar_size(load->type) * writer->at.lanes == CACHE_LINE &&
        writer->target->vector_bytes == CACHE_LINE)
        return load_between(writer, load->type, address);
    int shift = 0, neighbour = aligned_neighbour(writer, load, &shift);
    if (!address->lanes && address->step == 1 && neighbour < 0)
        return load_run(
            writer, load->type, writer->at.lanes, address->space, address->pointer,
            access_is_aligned(&writer->at.nest, &writer->at.nest.stage->reads[load->read], writer->at.lanes));
    if (!address->lanes && writer->target->cpu && address->step != 0 && ABS(address->step) <= LONGEST_SHUFFLE)
        return load_shuffled(writer, load, address);
    const char *items[OPENCL_LANES];
    /* LLVM would make a CPU's gather instruction of plain loads, which takes several times as long. */
    bool apart = writer->target->cpu && scalar_size(load->type) >= sizeof(float);
    const char *pointer = define(
        writer,
        text(writer, "%s %sconst %s *", address->space, apart ? "volatile " : "", scalar_name(load->type)),
        address->pointer);
    values_write(writer, &neighbour, neighbour >= 0, 0);
    for (int lane = 0; lane < writer->at.lanes; lane++)
        items[lane] = neighbour >= 0 && lane + shift >= 0 && lane + shift < writer->at.lanes
                          ? lane_of(writer, value_text(writer, neighbour, true), lane + shift)
                          : load_one(writer, load->type, pointer, lane_offset(writer, address, lane));
    return vector_of(writer, load->type, items, writer->at.lanes);
}

const char *load_text(Writer *writer, int value)
{
    const Instr *load = instr_at(writer, value);
    int lanes = value_is_vector(writer, value) ? writer->at.lanes : 1;
    g_array_append_val(writer->at.loads, value);
    Address address = (lanes > 1 ? address_of : address_if_present)(
        writer, &writer->at.nest.stage->reads[load->read], load->type, load->offset);
    const char *type = lanes_type(load->type, lanes);
    const char *loaded =
        lanes > 1 ? load_lanes(writer, load, &address) : load_one(writer, load->type, address.pointer, "0");
    if (address.lanes_present)
        loaded = text(writer, "%s ? %s : (%s)(0)",
                      mask_text(writer, address.lanes_present, SCALAR_INT, load->type, lanes),
                      define(writer, type, loaded), type);
    if (address.present)
        loaded = text(writer, "(%s) ? %s : (%s)(0)", address.present,
                      lanes > 1 ? define(writer, type, loaded) : loaded, type);
    return loaded;
}
