#include "codegen/prefetch.h"

enum { QUEUE = 512, WORD = 4, MOST_STREAMS = 4, LONG_ROW = 4096 };

/* In points. */
enum { PLANE_AHEAD = 48 };

/* A CPU keeps a smaller array in its cache, and many of the places ahead would lie beyond its end. */
enum { LEAST_BYTES = 1 << 18 };

/* Whether two reads run along the same row of a buffer, a few elements apart at most. */
static bool share_row(const Writer *writer, const Access *a, const Access *b)
{
    const Buffer *buffer = a->region.buffer;
    bool within_row = false;
    for (int axis = 0; axis < buffer->shape.rank && b->region.buffer == buffer; axis++) {
        int64_t gap = access_offset_between(a, b, axis);
        within_row = within_row || (a->at[axis].axis >= 0 &&
                                    writer->at.nest.loop_of[a->at[axis].axis] == writer->at.nest.x);
        if (a->at[axis].axis != b->at[axis].axis || a->at[axis].value != b->at[axis].value ||
            ABS(gap) > (within_row ? OPENCL_LANES : 0))
            return false;
    }
    return b->region.buffer == buffer;
}

const char *prefetch_distance(Writer *writer, int loop, int rows)
{
    return text(writer, "(%s < %s - %d ? %d : 0)", loop_name(writer, loop), loop_extent(writer, loop), rows,
                rows);
}

/* Whether a computed subscript changes along a loop. */
static bool computed_along(const Writer *writer, const Access *access, int loop)
{
    for (const Subscript *at = access->at; at < access->at + access->region.buffer->shape.rank; at++)
        if (at->value >= 0 && writer->at.nest.varies[at->value] >> loop & 1)
            return true;
    return false;
}

static void access_prefetch(Writer *writer, const Access *access, int loop, const char *distance)
{
    Type type = access->region.buffer->type;
    int64_t along, size = (int64_t)type_size(type);
    int64_t ahead = loop < 0 || computed_along(writer, access, loop)
                        ? 0
                        : access_inner_step(&writer->at.nest, access, loop);
    if (writer->at.layout != LANES_PACKED ||
        (writer->target->cpu && buffer_bytes(access->region.buffer) < LEAST_BYTES) ||
        !access_step(&writer->at.nest, access, writer->at.nest.x, &along) || along > LONGEST_SHUFFLE ||
        along == 0 || ahead == 0 ||
        !(access_loops(&writer->at.nest, access) & ~writer->schedule->short_loops))
        return;
    Address address = address_of(writer, access, type_part(type, 0).scalar, 0);
    for (int64_t offset = 0; offset < along * size * writer->at.lanes && *address.space == 'g';
         offset += CACHE_LINE)
        emit_do(writer, "PREFETCH((global const char *)%s + (long)%s * (%s * %d) + %d)", address.pointer,
                loop == writer->at.nest.x ? number(writer, ahead) : size_arg(writer, "step", ahead), distance,
                (int)size, (int)offset);
}

static const Access *load_access(const Writer *writer, guint load)
{
    return &writer->at.nest.stage->reads[instr_at(writer, g_array_index(writer->at.loads, int, load))->read];
}

/* Whether a load is the first that runs along its row. */
static bool starts_row(const Writer *writer, guint load)
{
    for (guint i = 0; i < load; i++)
        if (share_row(writer, load_access(writer, load), load_access(writer, i)))
            return false;
    return true;
}

/* Whether data picks a read's row, which is so short that most places ahead lie in rows that nobody asked
 * for. */
static bool picks_short_row(const Writer *writer, const Access *read)
{
    const Buffer *buffer = read->region.buffer;
    for (int axis = 0; axis < buffer->shape.rank - 1; axis++)
        if (read->at[axis].value >= 0 && !value_follows_from_indices(writer, read->at[axis].value, true) &&
            shape_stride(&buffer->shape, axis) < LONG_ROW)
            return true;
    return false;
}

void loads_prefetch(Writer *writer, int loop, const char *distance)
{
    for (guint i = 0; i < writer->at.loads->len; i++)
        if (starts_row(writer, i) && !picks_short_row(writer, load_access(writer, i)))
            access_prefetch(writer, load_access(writer, i), loop, distance);
}

/* Whether another load takes the row `rows` further along a loop, or one beyond it. */
static bool is_preceded(const Writer *writer, const Access *access, int loop, int rows)
{
    for (guint i = 0; i < writer->at.loads->len; i++) {
        const Access *other = load_access(writer, i);
        int64_t ahead = 0;
        bool alike = accesses_move_alike(access, other);
        for (int axis = 0; alike && axis < access->region.buffer->shape.rank; axis++) {
            int own = subscript_loop(&writer->at.nest, &access->at[axis]);
            int64_t offset = access_offset_between(access, other, axis);
            ahead = own == loop ? offset / MAX(access->at[axis].scale, 1) : ahead;
            alike = own == loop || own == writer->at.nest.x || offset == 0;
        }
        if (alike && ahead >= rows)
            return true;
    }
    return false;
}

void loads_prefetch_rows(Writer *writer, int loop, int rows)
{
    for (guint i = 0; i < writer->at.loads->len; i++)
        if (starts_row(writer, i) && !is_preceded(writer, load_access(writer, i), loop, rows))
            access_prefetch(writer, load_access(writer, i), loop,
                            prefetch_distance(writer, loop, MAX(rows, 2)));
}

void stores_prefetch_rows(Writer *writer, int loop, int rows)
{
    const Stage *stage = writer->at.nest.stage;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
        if (!writer->at.streams && !access_has_computed_index(write))
            access_prefetch(writer, write, loop, prefetch_distance(writer, loop, MAX(rows, 2)));
}

void loads_prefetch_turn(Writer *writer, int counter, int turns)
{
    for (guint i = 0; i < writer->at.loads->len; i++) {
        const Access *read = load_access(writer, i);
        const Buffer *buffer = read->region.buffer;
        for (int axis = 0; axis < buffer->shape.rank - 1; axis++) {
            int way;
            if (buffer->id >= 0 && subscript_counter(writer->at.nest.stage, &read->at[axis], &way) == counter)
                emit_do(writer,
                        "PREFETCH((global const char *)%s + (long)%s * ((ulong)(%s + %d) < %s ? %d : 0))",
                        address_of(writer, read, type_part(buffer->type, 0).scalar, 0).pointer,
                        size_arg(writer, "step", shape_stride(&buffer->shape, axis)),
                        value_text(writer, read->at[axis].value, false), way * turns,
                        size_arg(writer, "length", buffer->shape.dims[axis]),
                        way * turns * (int)type_size(buffer->type));
        }
    }
}

static bool walks_planes(const Writer *writer, const Access *read)
{
    for (int axis = 0; axis < read->region.buffer->shape.rank - 1; axis++) {
        const Subscript *at = &read->at[axis];
        if (at->axis < 0 && at->value >= 0 && instr_at(writer, at->value)->op == OP_COUNTER)
            return true;
    }
    return false;
}

void loads_prefetch_planes(Writer *writer)
{
    const Nest *nest = &writer->at.nest;
    for (guint i = 0; i < writer->at.loads->len && writer->at.lanes > 1; i++) {
        const Access *read = load_access(writer, i);
        const Buffer *buffer = read->region.buffer;
        if (buffer->id >= 0 && buffer->shape.rank > 2 && nest->extents[nest->x] > PLANE_AHEAD &&
            buffer_bytes(buffer) > 4 * writer->target->l2_bytes &&
            access_loops(nest, read) & ~(1U << nest->x) && walks_planes(writer, read) &&
            starts_row(writer, i))
            access_prefetch(writer, read, nest->x, number(writer, PLANE_AHEAD));
    }
}

/* The load from a list, at a loop's counter, that picks the row of a large array for a read; or NULL. */
static const Instr *listed_row(const Writer *writer, const Access *read, int counter)
{
    const Buffer *buffer = read->region.buffer;
    if (buffer->id < 0 || buffer->shape.rank < 2 || buffer_bytes(buffer) < writer->target->l2_bytes ||
        read->at->value < 0 || instr_at(writer, read->at->value)->op != OP_LOAD ||
        access_is_gathered(&writer->at.nest, read))
        return NULL;
    const Instr *entry = instr_at(writer, read->at->value);
    const Access *list = &writer->at.nest.stage->reads[entry->read];
    return list->region.buffer->id >= 0 && list->region.buffer->shape.rank == 1 &&
                   list->at->value == counter && list->at->axis < 0 && !list->region.moves
               ? entry
               : NULL;
}

/* Where that list's later entry is. Unlike a prefetch its load can fault, so it keeps to what the stage
 * reads. */
static const char *later_entry(Writer *writer, const Instr *entry)
{
    enum { ENTRIES_AHEAD = 160 };
    Access list = writer->at.nest.stage->reads[entry->read];
    Subscript at = {-1, list.at->value, .border = BORDER_CLAMP,
                    .offset = list.region.box->lo + list.at->offset + ENTRIES_AHEAD - list.region.reach->lo};
    list.region.box = list.region.reach;
    list.at = &at;
    int inside = writer->at.nest.inside_counter;
    writer->at.nest.inside_counter = 0;
    const char *pointer = address_of(writer, &list, entry->type, entry->offset).pointer;
    writer->at.nest.inside_counter = inside;
    return pointer;
}

void loads_prefetch_listed(Writer *writer, int counter)
{
    for (guint i = 0; i < writer->at.loads->len && writer->at.lanes > 1; i++) {
        const Access *read = load_access(writer, i);
        const Buffer *buffer = read->region.buffer;
        const Instr *entry = listed_row(writer, read, counter);
        if (!entry)
            continue;
        const char *now = address_of(writer, read, type_part(buffer->type, 0).scalar, 0).pointer,
                   *later = later_entry(writer, entry);
        emit_do(writer, "PREFETCH((size_t)%s + ((size_t)*%s - (size_t)v%d) * %s * %zu)", now, later,
                read->at->value, size_arg(writer, "step", shape_stride(&buffer->shape, 0)),
                type_size(buffer->type));
    }
}

/* Whether another access goes through the same rows, and if so how far ahead along a loop. */
static bool meets_same_rows(const Nest *nest, const Access *access, const Access *other, int loop,
                            int64_t *ahead)
{
    bool alike = accesses_move_alike(access, other), within_row = false;
    *ahead = 0;
    for (int axis = 0; alike && axis < access->region.buffer->shape.rank; axis++) {
        int64_t offset = access_offset_between(access, other, axis);
        within_row = within_row || access->at[axis].axis == nest->x;
        alike = access->at[axis].axis >= 0 || within_row || offset == 0;
        *ahead = access->at[axis].axis == loop ? offset : *ahead;
    }
    return alike;
}

/* The words for each point of the row that is queued for an access. Of those that meet the same rows, only
 * the foremost of the first stage has one. */
static int queued_words(const Schedule *first, const Schedule *schedule, int number, int loop)
{
    const Nest *nest = &schedule->nest;
    const Stage *stage = nest->stage;
    const Access *access = stage_access(stage, number);
    int64_t along = access_inner_step(nest, access, nest->x);
    if (access->region.buffer->id < 0 || (number >= stage->read_count && schedule->streams) ||
        access_inner_step(nest, access, loop) == 0 || access_has_computed_index(access))
        return 0;
    for (const Schedule *other = first; other <= schedule; other++) {
        int64_t ahead;
        for (int i = 0; i < other->nest.stage->read_count + other->nest.stage->write_count; i++)
            if (meets_same_rows(nest, access, stage_access(other->nest.stage, i), loop, &ahead) &&
                (other < schedule || ahead > 0 || (ahead == 0 && i < number)))
                return 0;
    }
    return (int)CLAMP(along * (int64_t)type_size(access->region.buffer->type) / WORD, 0, LONGEST_SET);
}

int prefetch_count_rows(const Schedule *first, const Schedule *schedule, int loop)
{
    int rows = 0;
    for (int i = 0; i < schedule->nest.stage->read_count + schedule->nest.stage->write_count; i++)
        rows += queued_words(first, schedule, i, loop);
    return rows;
}

void prefetch_begin(Writer *writer)
{
    emit_variable(writer, "size_t", text(writer, "ahead[%d]", QUEUE), "{0}");
    /* What is taken while the queue is still empty. */
    emit_set(writer, text(writer, "ahead[%d]", QUEUE - 1), "(size_t)ahead");
    emit_variable(writer, "uint", "queued", "0");
    emit_variable(writer, "uint", "fetched", "0");
}

void prefetch_queue_rows(Writer *writer, const Schedule *first, int loop, int distance)
{
    const Nest *nest = &writer->at.nest;
    emit_block(writer);
    emit_index(writer, "x", "from");
    for (int i = 0; i < nest->stage->read_count + nest->stage->write_count; i++) {
        const Access *access = stage_access(nest->stage, i);
        Type type = access->region.buffer->type;
        for (int word = 0; word < queued_words(first, writer->schedule, i, loop); word++)
            emit_set(writer, text(writer, "ahead[queued++ %% %d]", QUEUE),
                     "(size_t)%s + (long)%s * (%s * %d) + (to - from) * %d",
                     address_of(writer, access, type_part(type, 0).scalar, 0).pointer,
                     size_arg(writer, "step", access_inner_step(nest, access, loop)),
                     prefetch_distance(writer, loop, distance), (int)type_size(type), word * WORD);
    }
    emit_end(writer);
}

/* Where a vector is half a cache line, a stream serves two rows by turns. */
static bool alternates(const Writer *writer)
{
    return writer->at.lanes * WORD < CACHE_LINE;
}

int prefetch_take(Writer *writer, int rows)
{
    int each = 1 + alternates(writer), streams = (int)MIN(ceil_div(rows, each), MOST_STREAMS);
    for (int i = 0; i < streams * each; i++) {
        emit_set(writer, "fetched", "fetched + (fetched != queued)");
        const char *row = text(writer, "(ahead[(fetched - 1) %% %d] - (long)from * %d)", QUEUE, WORD);
        emit_variable(writer, "size_t", text(writer, i % each ? "other%d" : "stream%d", i / each),
                      i % each ? text(writer, "stream%d ^ %s", i / each, row) : row);
    }
    return streams;
}

void prefetch_step(Writer *writer, int streams)
{
    for (int i = 0; i < streams; i++) {
        emit_do(writer, "PREFETCH(stream%d + (long)x * %d)", i, WORD);
        if (alternates(writer))
            emit_do(writer, "stream%1$d ^= other%1$d", i);
    }
}
