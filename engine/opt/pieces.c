/* An array that is written as an interior and a rim gets one stage over all of it, which picks the piece by
 * its indices. It can then share a window or tiles with others; in the interior, the choice costs nothing.
 *
 * In a loop the interior may be several interleaved pieces, as the colours of a chequerboard are. Each is
 * then computed at every point, which costs less than taking one step at a time.
 *
 * A piece that reads other pieces, as v[0] = v[1] does, goes in a later layer, which is a stage of its
 * own.
 *
 * A piece that reads the far end, as v[0] = u[-2] does, reads a neighbour across a wrapping border. */
#include "opt/pieces.h"

#include "ir/roles.h"
#include "ir/splice.h"
#include "ir/writers.h"
#include "opt/passes.h"
#include "schedule/group.h"
#include "schedule/limits.h"

enum {
    WIDEST_RIM = 8,
    WIDEST_STEP = 3,
    /* Every point computes all the zones of a grid, so each must be cheap or share its work. */
    ZONE_INSTRUCTIONS = 24,
    /* Each array takes a walk through the pipeline. */
    MOST_WORK = 1 << 20,
};

typedef struct {
    Pipeline *pipeline;
    const Usage *usage;
    const Buffer *buffer;
    Touches pieces;
    int layers[MOST_PIECES];
    const Buffer *below; /* what the layers so far have made */
    const Access *piece; /* in hand */
    unsigned wraps;      /* the axes along which the loop's arrays go round */
} Patching;

/* The step with which a stage's one write goes along an axis of its domain. */
static int64_t write_step(const Stage *stage, int axis)
{
    for (int i = 0; i < stage->writes->region.buffer->shape.rank; i++)
        if (stage->writes->at[i].axis == axis)
            return stage->writes->at[i].scale;
    return 1;
}

/* A stage that writes every second element, or third, as one that also computes those between. NULL unless
 * its reads take the same steps. */
static Stage *without_gaps(Arena *arena, const Stage *stage)
{
    Stage *dense = ARENA_COPY(arena, Stage, stage, 1);
    dense->reads = ARENA_COPY(arena, Access, stage->reads, stage->read_count);
    dense->writes = ARENA_COPY(arena, Access, stage->writes, stage->write_count);
    for (int axis = 0; axis < stage->domain.rank; axis++) {
        int64_t step = write_step(stage, axis);
        if (step < 1 || step > WIDEST_STEP || stage->write_count > 1 || stage_axis_matters(stage, axis))
            return NULL;
        dense->domain.dims[axis] = (stage->domain.dims[axis] - 1) * step + 1;
    }
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        Access *access = (Access *)stage_access(dense, i);
        int rank = access->region.buffer->shape.rank;
        access->at = ARENA_COPY(arena, Subscript, access->at, rank);
        for (Subscript *at = access->at; at < access->at + rank; at++) {
            int64_t step = at->axis < 0 ? 1 : write_step(stage, at->axis);
            if (at->scale % step != 0)
                return NULL;
            at->scale /= step;
        }
    }
    return dense;
}

static bool is_simple(const Touch *write)
{
    const Stage *stage = task_open_stage(write->task);
    if (!stage || stage->reduced || stage_has_uneven_loops(stage))
        return false;
    if (write_invert(NULL, stage, touch_access(write), NULL, NULL))
        return true;
    g_autoptr(Arena) arena = arena_new();
    const Stage *dense = write->task->scope->loop ? without_gaps(arena, stage) : NULL;
    return dense && write_invert(NULL, dense, dense->writes, NULL, NULL);
}

/* Whether a read may take an element of a write, rather than lie beside it or in its gaps. */
static bool read_meets(const Access *read, const Access *write)
{
    for (int axis = 0; axis < write->region.buffer->shape.rank; axis++) {
        const Subscript *from = &read->at[axis], *to = &write->at[axis];
        if (to->scale > 1 && from->scale % to->scale == 0 && from->value < 0 && from->border == BORDER_NONE &&
            !read->region.moves && access_offset_between(read, write, axis) % to->scale != 0)
            return false;
    }
    return regions_meet(&read->region, &write->region);
}

static bool is_interior(const Shape *inner, const Shape *frame)
{
    bool near = inner->rank == frame->rank;
    for (int axis = 0; axis < frame->rank && near; axis++) {
        int64_t rim = frame->dims[axis] - inner->dims[axis];
        near = rim >= 0 && rim <= 2 * WIDEST_RIM && 4 * rim <= frame->dims[axis];
    }
    return near && !shape_equal(inner, frame);
}

static bool is_wholly_written(const Usage *usage, const Buffer *buffer)
{
    Touches writes = usage_writes(usage, buffer);
    int64_t count = 0;
    for (const Touch *write = writes.at; write < writes.at + writes.count; write++)
        count += write->region->moves ? 0
                 : touch_fills(write) ? region_count(write->region)
                 : is_simple(write)   ? shape_count(&write->task->stage->domain)
                                      : 0;
    return writes.count == 0 || count == shape_count(&buffer->shape);
}

/* Whether a read keeps a fixed distance from a write along an axis. */
static bool keeps_distance(const Access *write, const Access *read, int axis)
{
    const Subscript *from = &read->at[axis], *to = &write->at[axis];
    return read->region.buffer->shape.rank == write->region.buffer->shape.rank && from->axis == to->axis &&
           from->value < 0 && to->value < 0 && (to->axis < 0 || (from->scale == 1 && to->scale == 1));
}

/* Whether a piece is a box of a grid that its stage reads around, as an absorbing layer or a source is. */
static bool is_zone(const Touch *write)
{
    const Stage *stage = write->task->stage;
    const Buffer *buffer = write->region->buffer;
    if (write->region->moves || !touch_fills(write) || stage_has(stage, OP_COUNTER, OP_COUNTER))
        return false;
    for (int axis = 0; axis < buffer->shape.rank; axis++)
        if (buffer->shape.dims[axis] <= 4 * WIDEST_RIM &&
            box_shape(write->region).dims[axis] < buffer->shape.dims[axis])
            return false;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        if (shape_count(&read->region.buffer->shape) <= WIDEST_RIM)
            continue;
        for (int axis = 0; axis < buffer->shape.rank; axis++)
            if (!keeps_distance(touch_access(write), read, axis) ||
                ABS(access_offset_between(touch_access(write), read, axis)) > WIDEST_RIM)
                return false;
    }
    return true;
}

bool buffer_has_rim(const Usage *usage, const Buffer *buffer)
{
    Touches writes = usage_writes(usage, buffer);
    bool interior = false, zones = writes.count > 1 && writes.at->task->scope->loop;
    int instructions = 0;
    for (const Touch *write = writes.at; write < writes.at + writes.count; write++) {
        Shape shape = box_shape(write->region);
        if (writes.count > MOST_PIECES || !is_simple(write) || write->task->scope != writes.at->task->scope)
            return false;
        /* Such a rim is no mere edge, and would be computed in vain beside it. */
        if (!is_interior(&shape, &buffer->shape) && stage_has(write->task->stage, OP_COUNTER, OP_COUNTER))
            return false;
        interior = interior || is_interior(&shape, &buffer->shape);
        zones = zones && is_zone(write);
        instructions += write->task->stage->code_count;
    }
    return instructions < (interior ? MOST_INSTRUCTIONS / 2 : zones ? ZONE_INSTRUCTIONS * writes.count : 0);
}

/* What to add to a fixed distance to make it a short one across the ends of the axis; or 0. */
static int64_t way_round(const Access *write, const Access *read, int axis)
{
    if (!keeps_distance(write, read, axis) || read->at[axis].border != BORDER_NONE || read->region.moves)
        return 0;
    int64_t distance = access_offset_between(write, read, axis),
            extent = read->region.buffer->shape.dims[axis];
    return extent == write->region.buffer->shape.dims[axis] && ABS(distance) > WIDEST_RIM &&
                   extent - ABS(distance) <= WIDEST_RIM
               ? (distance < 0 ? extent : -extent)
               : 0;
}

/* A window has one kind of border for each axis, so all the arrays of a loop go round if one does. */
static unsigned wrapping_axes(const Scope *scope, const Shape *shape)
{
    unsigned axes = 0;
    FOR_EACH (const Task, task, scope->tasks) {
        const Stage *stage = scope->loop ? task_open_stage(task) : NULL;
        for (int i = 0; stage && i < stage->read_count; i++) {
            const Access *read = &stage->reads[i];
            for (int axis = 0; shape_equal(&read->region.buffer->shape, shape) && axis < shape->rank; axis++)
                if (read->at[axis].border == BORDER_WRAP || way_round(stage->writes, read, axis))
                    axes |= 1U << axis;
        }
    }
    return axes;
}

/* Outside its own box a piece may read anything that exists, since its value is not used there. */
static Term *read_anywhere(Code *code, Splice *splice, int value, const Read *read)
{
    const Patching *patching = splice->data;
    if (!read)
        return NULL;
    const Instr *load = &splice->stage->code[value];
    const Access *was = &splice->stage->reads[load->read];
    const Buffer *buffer = was->region.buffer == patching->buffer ? patching->below : was->region.buffer;
    bool widens =
        !was->region.moves && (buffer == patching->below || is_wholly_written(patching->usage, buffer));
    Read wide = {was->region};
    Span *box = ARENA_COPY(code->arena, Span, was->region.box, buffer->shape.rank);
    for (int axis = 0; axis < buffer->shape.rank && widens; axis++)
        if (was->at[axis].border == BORDER_NONE &&
            (buffer->shape.rank == code->domain.rank || was->at[axis].axis >= 0))
            box[axis] = (Span){0, buffer->shape.dims[axis]};
    wide.region.buffer = buffer;
    wide.region.box = box;
    wide.region.reach = was->region.moves ? was->region.reach : box;
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        const Subscript *at = &was->at[axis];
        Term *position = read_position(code, read, axis);
        int64_t offset = was->region.box[axis].lo - box[axis].lo;
        bool alike = widens && buffer->shape.rank == code->domain.rank,
             wraps = alike && patching->wraps >> axis & 1,
             row = alike && at->axis < 0 && keeps_distance(patching->piece, was, axis);
        int64_t round = wraps ? way_round(patching->piece, was, axis) : 0;
        /* In v[0] = u[1], row 1 is the neighbour below. */
        if (row && ABS(access_offset_between(patching->piece, was, axis) + round) <= WIDEST_RIM)
            position =
                term_plus(code, term_axis(code, axis), at->offset - patching->piece->region.box[axis].lo);
        read_subscript(code, &wide, axis, position, offset + round,
                       at->border != BORDER_NONE ? at->border
                       : wraps                   ? BORDER_WRAP
                                                 : BORDER_CLAMP);
    }
    return term_load(code, &wide, (Part){load->type, (size_t)load->offset});
}

/* Whether a write stores the element at the point. */
static Term *is_within(Code *code, const Access *write)
{
    const Span *box = write->region.box;
    Term *within = term_const(code, SCALAR_UCHAR, number_int(1));
    for (int axis = 0; axis < code->domain.rank; axis++) {
        Term *index = term_axis(code, axis);
        int64_t step = MAX(write->at[axis].scale, 1);
        Term *tests[] = {term_binary(code, OP_LE, term_size(code, box[axis].lo), index),
                         term_binary(code, OP_LT, index, term_size(code, box[axis].hi)),
                         term_binary(code, OP_EQ, term_binary(code, OP_MOD, index, term_size(code, step)),
                                     term_size(code, box[axis].lo % step))};
        for (int i = 0; i < 2 + (step > 1); i++)
            within = term_binary(code, OP_AND, within, tests[i]);
    }
    return within;
}

/* Two pieces with one value need one choice. */
static Term *choose(Code *code, Term *within, Term *own, Term *other)
{
    if (other && other->op == OP_SELECT && other->args[1] == own)
        return term_select(code, term_binary(code, OP_OR, other->args[0], within), own, other->args[2]);
    return other ? term_select(code, within, own, other) : own;
}

/* The largest piece is chosen last, so that pieces with equal values, such as the sides of a rim, need no
 * choice. */
static Stage *make_layer(Patching *patching, int layer, const Buffer *into)
{
    Type type = into->type;
    Region whole = region_whole(patching->pipeline->arena, into), below = whole;
    g_auto(Code) code;
    code_begin(&code, &into->shape);
    Term **values = ARENA_NEW(code.arena, Term *, type_part_count(type)), *positions[MAX_RANK],
         *indices[MAX_RANK];
    for (int axis = 0; axis < into->shape.rank; axis++)
        positions[axis] = term_axis(&code, axis);
    below.buffer = patching->below;
    for (int i = 0; i < type_part_count(type) && below.buffer; i++)
        values[i] = term_read(&code, &below, NULL, NULL, type_part(type, i));
    for (int turn = 0; turn < 2 * patching->pieces.count; turn++) {
        const Touch *piece = &patching->pieces.at[turn % patching->pieces.count];
        Shape shape = box_shape(piece->region);
        if (patching->layers[turn % patching->pieces.count] != layer ||
            is_interior(&shape, &into->shape) != (turn >= patching->pieces.count))
            continue;
        const Access *write = touch_access(piece);
        bool dense = write_invert(NULL, piece->task->stage, write, NULL, NULL);
        const Stage *stage = dense ? piece->task->stage : without_gaps(code.arena, piece->task->stage);
        patching->piece = dense ? write : stage->writes;
        write_invert(&code, stage, patching->piece, positions, indices);
        Splice splice = {stage, indices, read_anywhere, patching};
        splice_code(&code, &splice);
        for (int i = 0; i < type_part_count(type); i++) {
            Term *own = splice_stored(&splice, patching->piece, (int)type_part(type, i).offset);
            values[i] = choose(&code, is_within(&code, write), own, values[i]);
        }
    }
    for (int i = 0; i < type_part_count(type); i++)
        code_store(&code, code_access(&code, &whole, NULL, NULL), (int)type_part(type, i).offset, values[i],
                   NULL);
    Stage *stage = code_build(&code, patching->pipeline->arena);
    stage->patches = layer > 0;
    return stage_squeeze(patching->pipeline->arena, stage);
}

static bool is_piece(const Patching *patching, const Task *task)
{
    for (int i = 0; i < patching->pieces.count; i++)
        if (patching->pieces.at[i].task == task)
            return true;
    return false;
}

/* The position after all that the pieces read is written, or -1 if something needs a piece before that. Sets
 * the layers. */
static int find_position(Patching *patching, const Scope *scope)
{
    Touches pieces = patching->pieces, readers = usage_reads(patching->usage, patching->buffer);
    int position = pieces.at->task->position;
    for (int i = 0; i < pieces.count; i++) {
        const Stage *stage = pieces.at[i].task->stage;
        for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
            Touches writes = usage_writes(patching->usage, read->region.buffer);
            for (int j = 0; j < writes.count; j++) {
                const Task *writer = task_within(writes.at[j].task, scope);
                if (read->region.buffer != patching->buffer)
                    position = writer ? MAX(position, writer->position + 1) : position;
                else if (read_meets(read, touch_access(&writes.at[j])))
                    patching->layers[i] = MAX(patching->layers[i], patching->layers[j] + 1);
                if (read->region.buffer == patching->buffer && stage->write_count > 1)
                    return -1;
            }
        }
    }
    for (const Touch *read = readers.at; read < readers.at + readers.count; read++) {
        const Task *reader = task_within(read->task, scope);
        if (reader && !is_piece(patching, reader) && reader->position < position)
            return -1;
    }
    return position;
}

static bool patch(Pipeline *pipeline, const Usage *usage, const Buffer *buffer)
{
    Patching patching = {pipeline, usage, buffer, usage_writes(usage, buffer)};
    Scope *scope = patching.pieces.at->task->scope;
    int position = find_position(&patching, scope), top = 0;
    if (position < 0)
        return false;
    patching.wraps = wrapping_axes(scope, &buffer->shape);
    Task *parts[MOST_PIECES];
    for (int i = 0; i < patching.pieces.count; i++) {
        top = MAX(top, patching.layers[i]);
        parts[i] = patching.pieces.at[i].task;
    }
    g_autoptr(GPtrArray) layers = g_ptr_array_new();
    for (int layer = 0; layer <= top; layer++) {
        const Buffer *into =
            layer == top ? buffer
                         : pipeline_buffer(pipeline, buffer->name, buffer->type, &buffer->shape).buffer;
        Task *task = task_new_stage(pipeline, make_layer(&patching, layer, into), parts[0]);
        task_join_nodes(pipeline, task, parts, patching.pieces.count);
        g_ptr_array_add(layers, task);
        patching.below = into;
    }
    g_autoptr(GPtrArray) tasks = scope_take(scope);
    for (guint i = 0; i <= tasks->len; i++) {
        Task *task = i < tasks->len ? tasks->pdata[i] : NULL;
        if (i == (guint)position)
            g_ptr_array_extend(scope->tasks, layers, NULL, NULL);
        if (task && (!is_piece(&patching, task) ||
                     (task->stage = stage_without(pipeline->arena, task->stage, buffer))))
            g_ptr_array_add(scope->tasks, task);
    }
    return true;
}

/* A temporary that is a little smaller than what its reader in a loop is a piece of gets that shape, as the
 * interior of a rim that nothing reads. Returns the new buffer, or NULL. */
static const Buffer *try_embedding(Pipeline *pipeline, const Usage *usage, const Buffer *buffer)
{
    Touches reads = usage_reads(usage, buffer), writes = usage_writes(usage, buffer);
    const Shape *frame = NULL;
    if (buffer->role != BUFFER_TEMPORARY || writes.count != 1 || !region_is_whole(writes.at->region) ||
        !is_simple(writes.at) || !touch_fills(writes.at))
        return NULL;
    for (const Touch *read = reads.at; read < reads.at + reads.count; read++) {
        const Stage *reader = task_open_stage(read->task);
        if (!reader || read->region->moves)
            return NULL;
        const Buffer *written = reader->writes->region.buffer;
        if (read->task->scope->loop && is_interior(&buffer->shape, &written->shape) &&
            buffer_has_rim(usage, written))
            frame = &written->shape;
    }
    if (!frame)
        return NULL;
    Region from = *writes.at->region, to = pipeline_buffer(pipeline, buffer->name, buffer->type, frame);
    for (int axis = 0; axis < frame->rank; axis++) {
        int64_t start = (frame->dims[axis] - buffer->shape.dims[axis]) / 2;
        to = region_slice(pipeline->arena, &to, axis, start, start + buffer->shape.dims[axis]);
    }
    for (int i = 0; i < reads.count; i++)
        region_move(pipeline->arena, reads.at[i].region, &from, &to);
    region_move(pipeline->arena, writes.at->region, &from, &to);
    return to.buffer;
}

static Term *load_stored(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Store *store = splice->data;
    return value != store->value
               ? NULL
               : term_load(code, splice_access(code, splice, &splice->stage->writes[store->write]),
                           (Part){splice->stage->code[value].type, (size_t)store->offset});
}

/* A stage that stores a whole array, and from that a piece of another, would be computed once for each shape.
 * It becomes two, of which the second reads what the first has stored. */
static void split_piece(Pipeline *pipeline, Scope *scope, Task *task)
{
    const Stage *stage = task_open_stage(task);
    g_ptr_array_add(scope->tasks, task);
    if (!stage || !scope->loop || stage->store_count != 2 || stage->write_count != 2 || stage->reduced ||
        stage_has(stage, OP_COUNTER, OP_COUNTER))
        return;
    const Store *whole = &stage->stores[0], *piece = &stage->stores[1];
    const Region *first = &stage->writes[whole->write].region, *second = &stage->writes[piece->write].region;
    Shape shape = box_shape(second);
    if (!region_is_whole(first) || !is_interior(&shape, &second->buffer->shape))
        return;
    Stage *later = stage_without(
        pipeline->arena,
        splice_alone(pipeline->arena, (Splice){stage, .replace = load_stored, .data = (void *)whole}),
        first->buffer);
    if (2 * later->code_count < stage->code_count) {
        task->stage = stage_without(pipeline->arena, stage, second->buffer);
        g_ptr_array_add(scope->tasks, task_new_stage(pipeline, later, task));
    }
}

void pass_pieces(Pipeline *pipeline)
{
    pipeline_rewrite(pipeline, split_piece);
    g_autoptr(GPtrArray) buffers = pipeline_stage_results(pipeline);
    g_autoptr(GHashTable) embedded = g_hash_table_new(NULL, NULL), tried = g_hash_table_new(NULL, NULL);

    Usage *usage = usage_new(pipeline);
    int64_t work = 0;
    for (guint turn = 0; turn < 2 * buffers->len && work < MOST_WORK; turn++) {
        bool backwards = turn < buffers->len, changed;
        const Buffer **buffer =
            (const Buffer **)&buffers->pdata[backwards ? buffers->len - 1 - turn : turn - buffers->len];
        if (backwards) {
            const Buffer *wider = try_embedding(pipeline, usage, *buffer);
            if ((changed = wider))
                g_hash_table_add(embedded, (void *)(*buffer = wider));
        } else {
            changed = g_hash_table_add(tried, (void *)*buffer) && buffer_has_rim(usage, *buffer) &&
                      (is_wholly_written(usage, *buffer) || g_hash_table_contains(embedded, *buffer)) &&
                      patch(pipeline, usage, *buffer);
        }
        if (changed) {
            usage_free(usage);
            usage = usage_new(pipeline);
            work += pipeline->buffers->len;
        }
    }
    usage_free(usage);
}
