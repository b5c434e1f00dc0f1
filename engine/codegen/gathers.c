/* Loads whose lanes lie far apart, but which lie close to each other: the taps of an interpolation, or the
 * coordinates of a point. They are a family, and are written together. Each lane loads a run of neighbours at
 * once, and the runs are transposed. On a CPU one test finds whether any member needs its border, which few
 * do. */
#include "codegen/writer.h"

#include <string.h>

enum { MOST_MEMBERS = 64, NEAR = 64 };

typedef struct {
    int value;
    Access inside; /* its read, without the borders that are tested for */
    int64_t place; /* among the scalars of the buffer, from the first member */
} Member;

typedef struct {
    Writer *writer;
    Scalar type;
    int lanes, count;
    const Access *first;
    Member members[MOST_MEMBERS]; /* by place */
    Span offsets[MAX_RANK];       /* from the first's, of the members whose border there is tested for */
} Family;

static const Access *read_of(const Writer *writer, int value)
{
    return &writer->at.nest.stage->reads[instr_at(writer, value)->read];
}

static bool is_related(const Access *a, const Access *b)
{
    bool related = accesses_move_alike(a, b);
    for (int axis = 0; related && axis < a->region.buffer->shape.rank; axis++)
        related = ABS(access_offset_between(a, b, axis)) <= NEAR &&
                  ((a->at[axis].border == BORDER_NONE && b->at[axis].border == BORDER_NONE) ||
                   (a->region.box[axis].lo == b->region.box[axis].lo &&
                    a->region.box[axis].hi == b->region.box[axis].hi));
    return related;
}

static void add_member(Family *family, int value)
{
    Writer *writer = family->writer;
    const Access *read = read_of(writer, value);
    const Buffer *buffer = read->region.buffer;
    int64_t size = (int64_t)scalar_size(family->type);
    Member member = {value,
                     {read->region, ARENA_COPY(writer->arena, Subscript, read->at, buffer->shape.rank)},
                     instr_at(writer, value)->offset / size};
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        int64_t offset = access_offset_between(family->first, read, axis);
        member.place += offset * shape_stride(&buffer->shape, axis) * (int64_t)type_size(buffer->type) / size;
        Border *border = &member.inside.at[axis].border;
        /* Rows that indices pick from a periodic table are outside it as a rule. */
        int position = read->at[axis].value;
        bool periodic = *border == BORDER_WRAP && axis < buffer->shape.rank - 1 &&
                        (position < 0 || value_follows_from_indices(writer, position, true));
        if (*border == BORDER_NONE || periodic || (!writer->target->cpu && *border != BORDER_ZERO))
            continue;
        *border = BORDER_NONE;
        family->offsets[axis] = span_union(family->offsets[axis], (Span){offset, offset + 1});
    }
    int at = family->count++;
    for (; at > 0 && family->members[at - 1].place > member.place; at--)
        family->members[at] = family->members[at - 1];
    family->members[at] = member;
}

/* Whether a member lies `steps` scalars after another in every array that may hold them: a tile's has shorter
 * rows. */
static bool lies_after(const Writer *writer, const Member *a, const Member *b, int steps)
{
    bool across = writer->target->cpu && a->inside.region.buffer->id >= 0; /* to the next pixel */
    bool after = b->place - a->place == steps;
    for (int axis = 0, last = a->inside.region.buffer->shape.rank - 1; after && axis <= last; axis++)
        after =
            a->inside.at[axis].border == b->inside.at[axis].border &&
            (access_offset_between(&a->inside, &b->inside, axis) == 0 ||
             ((axis == last || (axis == last - 1 && across)) && a->inside.at[axis].border == BORDER_NONE));
    return after;
}

/* How many members from this one on can be loaded at once. */
static int run_length(const Family *family, int member)
{
    const Writer *writer = family->writer;
    const Member *first = &family->members[member];
    int length = 1, most = (int)(LONGEST_RUN * sizeof(float) / scalar_size(family->type));
    most = writer->target->cpu ? most : MIN(most, LONGEST_RUN);
    while (length < most && member + length < family->count &&
           lies_after(writer, first, first + length, length))
        length++;
    length = 1 << g_bit_nth_msf((gulong)length, -1);
    while (length > 1 && !writer->target->cpu &&
           !access_starts_aligned(writer, &first->inside, family->type,
                                  instr_at(writer, first->value)->offset, length))
        length /= 2;
    return length;
}

static void set_member(const Family *family, int member, const char *value)
{
    emit_set(family->writer, text(family->writer, "v%d", family->members[member].value), "%s", value);
}

/* Of each four lanes of `a` and then of `b`, the even or the odd ones: one instruction. */
static const char *alternate(const Family *family, Scalar type, const char *a, const char *b, int odd)
{
    int picks[OPENCL_LANES];
    for (int lane = 0; lane < family->lanes; lane++)
        picks[lane] = lane / 2 % 2 * family->lanes + lane / 4 * 4 + lane % 2 * 2 + odd;
    return shuffle_text(family->writer, type, (const char *[]){a, b}, picks, family->lanes);
}

/* Loads `length` values of a type from each lane's address. vectors[i] receives the i-th of every lane. */
static void load_runs(const Family *family, const Address *address, Scalar type, int length,
                      const char **vectors)
{
    Writer *writer = family->writer;
    const char *pointer = define(
        writer, text(writer, "%s const %s *", address->space, scalar_name(family->type)), address->pointer);
    const char *runs[OPENCL_LANES], *items[OPENCL_LANES];
    for (int lane = 0; lane < family->lanes; lane++) {
        const char *start = text(writer, "(%s + %s)", pointer, lane_offset(writer, address, lane));
        runs[lane] = define(writer, lanes_type(type, length),
                            length > 1 ? load_run(writer, type, length, address->space, start, true)
                                       : text(writer, "*%s", start));
    }
    /* A GPU's lanes are registers of their own, so it picks them for nothing. */
    bool picks = !writer->target->cpu || length == 1;
    for (int i = 0, each = LONGEST_RUN / length; i < length; i++) {
        int count = picks ? family->lanes : family->lanes / length;
        for (int item = 0; item < count; item++)
            items[item] = length == 1 ? runs[item]
                          : picks     ? lane_of(writer, runs[item], i)
                                      : runs[item / each * 4 + i * each + item % each];
        vectors[i] = define(writer, lanes_type(type, family->lanes),
                            joined_text(writer, type, family->lanes, items, count));
    }
    for (int round = 1; round < length && !picks; round *= 2) {
        const char *next[LONGEST_RUN];
        for (int i = 0; i < length; i++)
            next[i] = alternate(family, type, vectors[i % (length / 2) * 2],
                                vectors[i % (length / 2) * 2 + 1], i / (length / 2));
        memcpy(vectors, next, sizeof next);
    }
}

/* A CPU transposes narrow values as the words that they fill, if those are several. */
static void write_run(const Family *family, int member, int length)
{
    Writer *writer = family->writer;
    const Member *first = &family->members[member];
    Address address =
        address_of(writer, &first->inside, family->type, instr_at(writer, first->value)->offset);
    int each = (int)(sizeof(uint32_t) / scalar_size(family->type));
    each = writer->target->cpu && each > 1 && length >= 2 * each ? each : 1;
    const char *vectors[LONGEST_RUN];
    load_runs(family, &address, each > 1 ? SCALAR_UINT : family->type, length / each, vectors);
    for (int i = 0; i < length; i++)
        set_member(family, member + i,
                   each > 1 ? part_of_words(writer, family->type, vectors[i / each], i % each) : vectors[i]);
}

/* The condition on which some lane of some member lies outside its box; NULL if none can. */
static const char *any_outside(const Family *family)
{
    Writer *writer = family->writer;
    const Access *first = family->first;
    const char *outside = NULL;
    for (int axis = 0; axis < first->region.buffer->shape.rank; axis++) {
        Span span = family->offsets[axis], box = first->region.box[axis];
        if (span.lo == span.hi)
            continue;
        Subscript lowest = first->at[axis];
        lowest.offset += span.lo;
        Position position = subscript_position(writer, &lowest);
        const char *test = text(
            writer, "as_u%1$s(%2$s) >= (u%1$s)(%3$s)", lanes_type(position.type, position.lanes),
            position.text, size_arg(writer, "starts", MAX(box.hi - box.lo - (span.hi - span.lo) + 1, 0)));
        test = position.lanes > 1 ? text(writer, "ANY_SET(%s)", test) : test;
        outside = outside ? text(writer, "%s || %s", outside, test) : test;
    }
    return outside;
}

static bool is_shifted(const Family *family)
{
    const Nest *nest = &family->writer->at.nest;
    int position = family->first->at[family->first->region.buffer->shape.rank - 1].value;
    return position >= 0 &&
           value_shifts_axis(nest->stage, nest->varies, position, nest->axis_of[nest->x], nest->x);
}

/* Whether a CPU's lanes differ only along a row, at positions that resampling or a shift has made. */
static bool lies_nearby(const Family *family)
{
    const Writer *writer = family->writer;
    const Access *read = family->first;
    const Buffer *buffer = read->region.buffer;
    int last = buffer->shape.rank - 1;
    bool shuffles = scalar_size(family->type) <= sizeof(float) && family->lanes >= 8;
    if (!writer->target->cpu || !type_is_scalar(buffer->type) || writer->index != SCALAR_INT ||
        !(shuffles || is_shifted(family)))
        return false;
    for (int axis = 0; axis <= last; axis++) {
        const Subscript *at = &read->at[axis];
        if (subscript_loop(&writer->at.nest, at) == writer->at.nest.x ||
            (at->value >= 0 && value_is_vector(writer, at->value)) != (axis == last) ||
            (axis == last && at->axis >= 0))
            return false;
    }
    return instr_at(writer, read->at[last].value)->type == SCALAR_INT &&
           ABS(read->at[last].offset) <= LITERAL_OFFSET &&
           read->region.box[last].hi - read->region.box[last].lo >= family->lanes &&
           value_follows_from_indices(writer, read->at[last].value, false);
}

/* Where all lanes fall within the length of a few `vectors` of the row, a load and a shuffle of each serve a
 * member, and need no border along it. Leaves open the branch for where they do not. */
static void write_nearby(const Family *family, int vectors)
{
    Writer *writer = family->writer;
    int lanes = family->lanes, last = family->first->region.buffer->shape.rank - 1;
    const char *type = lanes_type(family->type, lanes), *places = lanes_type(SCALAR_UINT, lanes);
    const char *position = value_text(writer, family->first->at[last].value, true);
    bool shifted = is_shifted(family), narrow = !shifted && scalar_size(family->type) < sizeof(float);
    const char *least = define(writer, "int",
                               shifted ? lane_of(writer, position, 0)
                                       : text(writer, "min(%s, %s)", lane_of(writer, position, 0),
                                              lane_of(writer, position, lanes - 1)));
    const char *picks = define(
        writer, places, text(writer, "as_%s(%s) - %s", places, position, text(writer, "(uint)%s", least)));
    /* Only the reach is sure to lie within the array. */
    Span starts = {INT32_MIN, INT32_MAX};
    for (const Member *member = family->members; member < family->members + family->count; member++) {
        const Region *region = &member->inside.region;
        Span reach = region->moves ? region->box[last] : region->reach[last];
        int64_t origin = region->box[last].lo + member->inside.at[last].offset;
        starts = (Span){MAX(starts.lo, reach.lo - origin),
                        MIN(starts.hi, reach.hi - origin - vectors * lanes + 1)};
    }
    emit_if(writer, "!RARELY((uint)%s - %s >= (uint)%s%s)", least, size_arg(writer, "least", starts.lo),
            size_arg(writer, "starts", MAX(starts.hi - starts.lo, 0)),
            shifted ? "" : text(writer, " || ANY_SET(%s >= %dU)", picks, vectors * lanes));
    for (int member = 0; member < family->count; member++) {
        const Access *read = read_of(writer, family->members[member].value);
        Subscript at[MAX_RANK];
        for (int axis = 0; axis <= last; axis++)
            at[axis] = axis < last ? read->at[axis] : (Subscript){-1, -1, .offset = read->at[axis].offset};
        Address row = address_of(writer, &(Access){read->region, at}, family->type, 0);
        const char *found = NULL;
        for (int first = 0; first < vectors * lanes; first += lanes) {
            const char *run =
                define(writer, type,
                       load_run(writer, family->type, lanes, row.space,
                                text(writer, "%s + %s + %d", row.pointer, least, first), false));
            run = narrow ? text(writer, "convert_%s(%s)", lanes_type(SCALAR_INT, lanes), run) : run;
            run = shifted ? run : text(writer, "__builtin_shufflevector(%s, %s)", run, picks);
            found = found ? text(writer, "%s < %dU ? %s : %s", picks, first, found, run) : run;
        }
        set_member(family, member,
                   text(writer, "(%1$s) ? convert_%2$s(%3$s) : (%2$s)(0)", row.present ? row.present : "1",
                        type, found));
    }
    emit_else(writer);
}

/* A CPU shuffles whole vectors for short steps, and a GPU's work-item has its vectors loaded whole. */
static bool lanes_lie_apart(const Writer *writer, int value)
{
    const Access *read = read_of(writer, value);
    int64_t step;
    if (writer->target->cpu && (!value_is_vector(writer, value) || writer->at.lanes % 4 != 0))
        return false;
    if (!access_step(&writer->at.nest, read, writer->at.nest.x, &step))
        return !writer->target->cpu || access_is_gathered(&writer->at.nest, read) ||
               (read->region.buffer->shape.rank > 1 && read->at->border == BORDER_WRAP &&
                subscript_loop(&writer->at.nest, read->at) == writer->at.nest.x);
    step = ABS(step) *
           (int64_t)(type_size(read->region.buffer->type) / scalar_size(instr_at(writer, value)->type));
    if (!writer->target->cpu)
        return step != 1;
    Span shared = step >= LONGEST_RUN && step <= LONGEST_SHUFFLE
                      ? shared_scalars(writer, instr_at(writer, value), step)
                      : (Span){0};
    return step >= LONGEST_RUN && shared.hi - shared.lo < step;
}

bool gather_write(Writer *writer, int value)
{
    const Stage *stage = writer->at.nest.stage;
    const Instr *load = &stage->code[value];
    if (writer->schedule->plain || writer->at.layout != LANES_PACKED || load->type == SCALAR_HALF ||
        read_of(writer, value)->region.buffer->shape.rank == 0 || !lanes_lie_apart(writer, value))
        return false;
    Span table = small_table_span(writer, load);
    if (table.lo < table.hi)
        return false;
    Family family = {writer, load->type, value_is_vector(writer, value) ? writer->at.lanes : 1,
                     .first = read_of(writer, value)};
    for (int other = value; other < stage->code_count && family.count < MOST_MEMBERS; other++)
        if (stage->code[other].op == OP_LOAD && stage->code[other].type == load->type &&
            !writer->at.known[other] && is_related(family.first, read_of(writer, other)))
            add_member(&family, other);
    bool nearby = lies_nearby(&family), runs = false, bordered = false;
    for (int member = 0; member < family.count; member++)
        runs = runs || run_length(&family, member) > 1;
    for (int axis = 0; axis < family.first->region.buffer->shape.rank; axis++)
        bordered = bordered || family.offsets[axis].lo < family.offsets[axis].hi;
    if (!nearby && (!runs || (bordered && !writer->target->cpu)))
        return false;

    for (const Member *member = family.members; member < family.members + family.count; member++)
        emit_variable(writer, value_type(writer, member->value), text(writer, "v%d", member->value), NULL);
    /* Enlarging needs one vector, and shrinking by up to a half needs two. */
    int widest = !nearby ? 0 : is_shifted(&family) ? 1 : 2;
    emit_block(writer);
    for (int vectors = 1; vectors <= widest; vectors++)
        write_nearby(&family, vectors);
    if (runs) {
        emit_if(writer, bordered ? "!RARELY(%s)" : "true", any_outside(&family));
        for (int member = 0, length; member < family.count; member += length)
            write_run(&family, member, length = run_length(&family, member));
    }
    if (runs && bordered)
        emit_else(writer);
    for (int member = 0; member < family.count && (bordered || !runs); member++)
        set_member(&family, member, load_text(writer, family.members[member].value));
    for (int open = 1 + widest + runs; open > 0; open--)
        emit_end(writer);
    for (const Member *member = family.members; member < family.members + family.count; member++)
        writer->at.known[member->value] = true;
    g_array_append_val(writer->at.loads, value);
    return true;
}
