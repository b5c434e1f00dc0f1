/* Turns a group into the stages of a wavefront: finds what they hand each other, gives that fields, and adds
 * the stages that copy between fields and memory. */
#include "ir/bounds.h"
#include "ir/queries.h"
#include "ir/splice.h"
#include "schedule/limits.h"
#include "schedule/wavefront.h"

enum { MOST_STAGES = 32, NARROW_END = 2, WIDE_ROW = 200 };

typedef struct {
    Arena *arena;
    const StageGroup *group;
    Wavefront *front;
    int rank;
    unsigned ends, shifted; /* the axes with a border other than wrapping; with any offset */
    bool wide_ends;
    const char *objection;
} Building;

const WaveField *wavefront_field(const Wavefront *front, const Buffer *buffer)
{
    return buffer->id < 0 ? &front->fields[(-1 - buffer->id) / 2] : NULL;
}

static int64_t padding(const Wavefront *front, int rank, int axis)
{
    return axis == rank - 1 || front->wraps >> axis & 1 ? FIELD_PADDING : 0;
}

/* The least and greatest offset of a subscript, less `origin`, and as far the other way where a border turns
 * back. */
static Margin offsets_of(const Stage *stage, const Subscript *at, int64_t origin, Border border)
{
    const Instr *rest = at->value < 0 ? &(Instr){0} : &stage->code[at->value];
    Wide least = (Wide)at->offset + rest->least - origin, most = (Wide)at->offset + rest->most - origin;
    Margin margin = {(int)CLAMP(-least, 0, INT16_MAX), (int)CLAMP(most, 0, INT16_MAX)};
    if (border >= BORDER_REFLECT)
        margin.before = margin.after = MAX(margin.before, margin.after);
    return margin;
}

/* How much longer a reader is than a field. Its last points find the field's edge that far behind them. */
static int surplus(const Stage *reader, const WaveField *field, int axis)
{
    return (int)CLAMP(reader->domain.dims[axis] - field->extents.dims[axis], 0, WIDEST_HALO);
}

Margin wavefront_read_margin(const Wavefront *front, const Stage *stage, const Access *read, int axis)
{
    int rank = stage->domain.rank;
    const WaveField *field = wavefront_field(front, read->region.buffer);
    Border border = axis == rank - 1 ? field->border : read->at[axis].border;
    Margin margin =
        offsets_of(stage, &read->at[axis], padding(front, rank, axis) - read->region.box[axis].lo, border);
    margin.before += border == BORDER_NONE ? 0 : surplus(stage, field, axis);
    return margin;
}

static WaveField *add_field(Building *building, const Access *source, Part part, int writer)
{
    Wavefront *front = building->front;
    if (front->field_count == MOST_FIELDS || part.scalar == SCALAR_HALF) {
        building->objection = "they hand each other halves, or too many arrays";
        return NULL;
    }
    WaveField *field = &front->fields[front->field_count++];
    *field = (WaveField){
        .now = {.id = 1 - 2 * front->field_count, .name = "field", .type = type_of(part.scalar)},
        .extents = {building->rank},
        .source = *source,
        .offset = (int)part.offset,
        .writer = writer,
        .carried = writer >= 0 && loop_carry(building->front->stretch.loop, source->region.buffer, true),
        .home = field};
    for (int axis = 0; axis < source->region.buffer->shape.rank; axis++)
        if (source->at[axis].axis >= 0)
            field->extents.dims[source->at[axis].axis] =
                source->region.box[axis].hi - source->region.box[axis].lo;
    return field;
}

/* A stage that others read has a field for each of its results. */
static void add_results(Building *building, int number)
{
    const Stage *stage = building->group->stages[number];
    bool fits = !stage->reduced && stage->domain.rank == building->rank && !stage_stores_in_loops(stage) &&
                !stage_has_uneven_loops(stage) && stage->domain.dims[building->rank - 1] >= NARROWEST_STENCIL;
    for (int axis = 0; axis < stage->domain.rank; axis++)
        fits = fits && stage->domain.dims[axis] > 1;
    if (!fits)
        building->objection = "they differ in rank, reduce, or have short rows";
    bool inner = false;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
        inner = inner || loop_carry(building->front->stretch.loop, write->region.buffer, true) ||
                group_touches(building->group, &write->region, true);
    for (const Store *store = stage->stores; fits && inner && store < stage->stores + stage->store_count;
         store++) {
        Access still = stage->writes[store->write];
        still.region.moves = NULL;
        if (write_invert(NULL, stage, &still, NULL, NULL) && access_fills(stage, &still))
            add_field(building, &stage->writes[store->write],
                      (Part){stage->code[store->value].type, (size_t)store->offset}, number);
        else
            building->objection = "one of them writes scattered elements";
    }
}

/* Whether a read takes elements of `source` that lie near its own point, with any border at the source's
 * edges. */
static bool reads_near(const Stage *stage, const Access *read, const Access *source)
{
    g_autofree unsigned *variation = NULL;
    for (int axis = 0; axis < source->region.buffer->shape.rank; axis++) {
        const Subscript *at = &read->at[axis];
        Span box = read->region.box[axis], held = source->region.box[axis], reach = read->region.reach[axis];
        Margin margin = offsets_of(stage, at, held.lo - box.lo, at->border);
        int farthest = MAX(margin.before, margin.after);
        variation = variation || at->value < 0 ? variation : stage_variation(stage);
        if (at->axis != source->at[axis].axis || reach.lo < held.lo || reach.hi > held.hi ||
            (at->value >= 0 && variation[at->value]) ||
            (at->axis < 0 ? farthest > 0 : at->scale != 1 || farthest > WIDEST_HALO) ||
            (at->border != BORDER_NONE && (at->axis < 0 || box.lo != held.lo || box.hi != held.hi ||
                                           ABS(box.hi - box.lo - stage->domain.dims[at->axis]) >
                                               (at->border < BORDER_WRAP ? WIDEST_HALO : 0) ||
                                           2 * farthest >= box.hi - box.lo)))
            return false;
    }
    return !read->region.moves;
}

/* The field that a load takes, or NULL. */
static WaveField *find_field(const Building *building, const Stage *stage, const Instr *load)
{
    const Access *read = &stage->reads[load->read];
    const Carried *carry = loop_carry(building->front->stretch.loop, read->region.buffer, false);
    const Wavefront *front = building->front;
    for (WaveField *field = front->fields; field < front->fields + front->field_count; field++)
        if (field->source.region.buffer == (carry ? carry->next.buffer : read->region.buffer) &&
            field->offset == load->offset && field->now.type.scalar == load->type &&
            reads_near(stage, read, &field->source))
            return field;
    return NULL;
}

/* Whether many points at the ends of a row read past a border. Reading memory, they would be scalar code. */
static bool has_wide_ends(const StageGroup *group, int x)
{
    for (int i = 0; i < group->count; i++) {
        const Stage *stage = group->stages[i];
        for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
            for (const Subscript *at = read->at; at < read->at + read->region.buffer->shape.rank; at++)
                if (at->axis == x && at->border != BORDER_NONE &&
                    (at->border == BORDER_WRAP || at->value >= 0 || ABS(at->offset) > NARROW_END))
                    return true;
    }
    return group->stages[0]->domain.dims[x] < WIDE_ROW;
}

/* Memory is copied to a field if every step reads it, or if a read has a border at wide ends of x. */
static WaveField *try_copying(Building *building, const Stage *stage, const Instr *load)
{
    const Access *read = &stage->reads[load->read];
    const Buffer *buffer = read->region.buffer;
    Region whole = region_whole(building->arena, buffer);
    Span *box = ARENA_COPY(building->arena, Span, whole.box, buffer->shape.rank);
    Access source = {whole, ARENA_NEW(building->arena, Subscript, buffer->shape.rank)};
    source.region.box = source.region.reach = box;
    bool wanted = building->front->stretch.loop;
    int axes = 0;
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        const Subscript *at = &read->at[axis];
        if (at->axis >= 0 && at->axis != axes++)
            return NULL;
        source.at[axis] = (Subscript){at->axis, -1, at->axis >= 0};
        box[axis] = at->axis < 0 || at->border != BORDER_NONE ? read->region.box[axis] : box[axis];
        if ((at->axis < 0) != (box[axis].hi - box[axis].lo == 1))
            return NULL;
        wanted =
            wanted || (at->axis == building->rank - 1 && at->border != BORDER_NONE && building->wide_ends);
    }
    return wanted && axes == building->rank && load->type != SCALAR_HALF &&
                   reads_near(stage, read, &source) && !group_touches(building->group, &whole, false)
               ? add_field(building, &source, (Part){load->type, (size_t)load->offset}, -1)
               : NULL;
}

static void note_read(Building *building, const Stage *stage, const Access *read, WaveField *field)
{
    for (int axis = 0; axis < read->region.buffer->shape.rank; axis++) {
        const Subscript *at = &read->at[axis];
        if (at->axis < 0)
            continue;
        Margin margin =
            offsets_of(stage, at, field->source.region.box[axis].lo - read->region.box[axis].lo, at->border);
        building->shifted |= (unsigned)(margin.before + margin.after > 0 || at->border != BORDER_NONE)
                             << at->axis;
        if (at->border != BORDER_NONE)
            *(at->border == BORDER_WRAP ? &building->front->wraps : &building->ends) |= 1U << at->axis;
        if (at->axis < building->rank - 1 || at->border == BORDER_NONE || at->border == BORDER_WRAP)
            continue;
        /* Zeros can be chosen over any other border. */
        if (field->border != BORDER_NONE && field->border != at->border && field->border != BORDER_ZERO &&
            at->border != BORDER_ZERO)
            building->objection = "an array is read with two kinds of border";
        field->border =
            at->border == BORDER_ZERO && field->border != BORDER_NONE ? field->border : at->border;
        field->radius =
            MAX(field->radius, MAX(margin.before, margin.after + surplus(stage, field, at->axis)));
    }
}

static void add_reads(Building *building, const Stage *stage)
{
    for (const Instr *load = stage->code; load < stage->code + stage->code_count; load++) {
        const Access *read = load->op == OP_LOAD ? &stage->reads[load->read] : NULL;
        WaveField *field = read ? find_field(building, stage, load) : NULL;
        if (read && !field &&
            (loop_carry(building->front->stretch.loop, read->region.buffer, false) ||
             group_touches(building->group, &read->region, false)))
            building->objection = "its reader takes other points than near neighbours";
        else if (read && (field || (field = try_copying(building, stage, load))))
            note_read(building, stage, read, field);
    }
}

static void shape_fields(Building *building)
{
    Wavefront *front = building->front;
    for (WaveField *field = front->fields; field < front->fields + front->field_count; field++) {
        field->now.shape = field->extents;
        for (int axis = 0; axis < building->rank; axis++) {
            field->now.shape.dims[axis] += 2 * padding(front, building->rank, axis);
            for (int i = 0; i < building->group->count && front->wraps >> axis & 1; i++)
                if (building->group->stages[i]->domain.dims[axis] != field->extents.dims[axis])
                    building->objection = "they differ in length along an axis that wraps";
        }
        field->earlier = field->now;
        field->earlier.id--;
    }
    if (front->wraps & building->ends)
        building->objection = "a wrapping border meets another kind along the same axis";
}

/* The elements of a field for `read`, or if that is NULL for the point itself. */
static const Read *field_access(Code *code, const Building *building, const WaveField *field,
                                const Read *read)
{
    bool earlier = read && loop_carry(building->front->stretch.loop, read->region.buffer, false);
    Read access = {region_whole(building->arena, earlier ? &field->earlier : &field->now)};
    for (int axis = 0; axis < field->source.region.buffer->shape.rank; axis++) {
        int along = field->source.at[axis].axis;
        int64_t pad = along < 0 ? 0 : padding(building->front, building->rank, along);
        if (along >= 0 && read)
            read_subscript(code, &access, along, read_position(code, read, axis),
                           read->region.box[axis].lo - field->source.region.box[axis].lo + pad,
                           pad ? BORDER_NONE : read->at[axis].border);
        else if (along >= 0)
            read_subscript(code, &access, along, term_axis(code, along), pad, BORDER_NONE);
    }
    return read_intern(code, &access);
}

static Term *load_field(Code *code, Splice *splice, int value, const Read *read)
{
    const Instr *load = &splice->stage->code[value];
    const WaveField *field = read ? find_field(splice->data, splice->stage, load) : NULL;
    Term *term = field ? term_load(code, field_access(code, splice->data, field, read), (Part){load->type})
                       : NULL,
         *inside = NULL;
    for (int axis = 0; field && axis < read->region.buffer->shape.rank; axis++)
        if (field->source.at[axis].axis == code->domain.rank - 1 && read->at[axis].border == BORDER_ZERO &&
            field->border != BORDER_ZERO)
            read_source(code, read, axis, &inside);
    return inside ? term_select(code, inside, term, term_const(code, term->type, number_int(0))) : term;
}

static WaveStage *add_stage(Building *building, Code *code, Phase phase, bool escapes)
{
    WaveStage *added = &building->front->stages[building->front->stage_count++];
    *added = (WaveStage){code_build(code, building->arena), phase, .escapes = escapes};
    return added;
}

/* Copies between memory and the fields from `first` on that have its writer and buffer, and that `chosen`
 * marks. Clears their marks. */
static void add_copy(Building *building, WaveField *first, bool *chosen, Phase phase)
{
    const Wavefront *front = building->front;
    g_auto(Code) code;
    code_begin(&code, &first->extents);
    for (WaveField *field = first; field < front->fields + front->field_count; field++) {
        if (!chosen[field - front->fields] || field->writer != first->writer ||
            field->source.region.buffer != first->source.region.buffer ||
            !shape_equal(&field->extents, &first->extents))
            continue;
        chosen[field - front->fields] = false;
        Access memory = field->source;
        if (field->carried) {
            const Stretch *stretch = &front->stretch;
            ptrdiff_t carry = loop_carry(stretch->loop, memory.region.buffer, true) - stretch->loop->carries;
            memory.region.buffer = (phase == PHASE_LOAD ? stretch->from : stretch->to)[carry].buffer;
        }
        const Read *outside = splice_access(&code, &(Splice){0}, &memory),
                   *inside = field_access(&code, building, field, NULL);
        Scalar type = field->now.type.scalar;
        if (phase == PHASE_LOAD)
            code_store(&code, inside, 0, term_load(&code, outside, (Part){type, (size_t)field->offset}),
                       NULL);
        else
            code_store(&code, outside, field->offset, term_load(&code, inside, (Part){type}), NULL);
    }
    add_stage(building, &code, phase, phase != PHASE_LOAD);
}

static void add_copies(Building *building, bool *chosen, Phase phase)
{
    for (int i = 0; i < building->front->field_count; i++)
        if (chosen[i])
            add_copy(building, &building->front->fields[i], chosen, phase);
}

static WaveField *field_stored(const Building *building, int number, const Store *store)
{
    const Access *write = &building->group->stages[number]->writes[store->write];
    const Wavefront *front = building->front;
    for (WaveField *field = front->fields; field < front->fields + front->field_count; field++)
        if (field->writer == number && field->source.at == write->at && field->offset == store->offset)
            return field;
    return NULL;
}

/* A stage that patches a field which no later one reads does so where it lies. */
static void try_in_place(const Building *building, int number, WaveStage *added)
{
    const Stage *original = building->group->stages[number];
    const Buffer *patched = group_patched_array(building->group, number);
    const Wavefront *front = building->front;
    WaveField *own = patched ? field_stored(building, number, original->stores) : NULL;
    for (WaveField *field = front->fields; own && field < own; field++) {
        if (field->source.region.buffer == patched && field->writer >= 0 && !field->carried &&
            shape_equal(&field->extents, &own->extents) && region_is_whole(&field->source.region) &&
            (field->border == own->border || field->border == BORDER_NONE || own->border == BORDER_NONE)) {
            own->home = field->home;
            added->in_place = true;
        }
    }
}

/* Only a tile's own points may reach memory, so what a stage with fields must keep is stored by another. */
static void add_step(Building *building, int number)
{
    const Stage *stage = building->group->stages[number];
    bool kept[MOST_FIELDS] = {0}, escapes = !field_stored(building, number, stage->stores);
    g_auto(Code) code;
    code_begin(&code, &stage->domain);
    Splice splice = {stage, .replace = load_field, .data = building};
    Term **terms = splice_code(&code, &splice);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        WaveField *field = field_stored(building, number, store);
        const Term *value = terms[store->value];
        bool keeps = g_hash_table_contains(building->group->kept, &stage->writes[store->write]);
        if (field) {
            code_store(&code, field_access(&code, building, field, NULL), 0, terms[store->value], NULL);
            /* A ring starts as zeros. */
            if (!field->carried && value->type <= SCALAR_INT)
                field->now.values = (Span){(int64_t)MIN(value->least, 0), (int64_t)MAX(value->most, 0) + 1};
            kept[field - building->front->fields] = keeps && !field->carried;
        } else if (keeps) {
            splice_store(&code, &splice, store);
        }
    }
    if (code.stores->len > 0)
        try_in_place(building, number, add_stage(building, &code, PHASE_STEP, escapes));
    add_copies(building, kept, PHASE_STEP);
}

static void widen(Margin *margin, Margin base, Margin more)
{
    *margin =
        (Margin){MAX(margin->before, base.before + more.before), MAX(margin->after, base.after + more.after)};
}

/* Backwards, each stage goes as far as its fields are read. What is read of the step before, beyond that, is
 * the growth. */
static void find_margins(Wavefront *front, int rank)
{
    Margin(*needs)[2][MAX_RANK] = g_malloc0_n((gsize)front->field_count + 1, sizeof *needs);
    for (WaveStage *part = front->stages + front->stage_count; part-- > front->stages;) {
        const Stage *stage = part->stage;
        for (int axis = 0; axis < rank; axis++) {
            for (int i = 0; i < stage->write_count && !part->escapes; i++)
                widen(&part->margins[axis],
                      needs[wavefront_field(front, stage->writes[i].region.buffer) - front->fields][0][axis],
                      (Margin){0});
            for (int i = 0; i < stage->write_count && !part->escapes; i++)
                needs[wavefront_field(front, stage->writes[i].region.buffer) - front->fields][0][axis] =
                    part->margins[axis];
            for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
                const WaveField *field = wavefront_field(front, read->region.buffer);
                if (field)
                    widen(&needs[field - front->fields][read->region.buffer == &field->earlier][axis],
                          part->margins[axis], wavefront_read_margin(front, stage, read, axis));
            }
            if (part->escapes)
                front->frame.dims[axis] = MAX(front->frame.dims[axis], stage->domain.dims[axis]);
        }
    }
    for (int i = 0; i < front->field_count; i++)
        for (int axis = 0; axis < rank; axis++)
            widen(&front->growth[axis], needs[i][1][axis],
                  (Margin){-needs[i][0][axis].before, -needs[i][0][axis].after});
    g_free(needs);
}

Wavefront *wavefront_new(Arena *arena, const Target *target, const StageGroup *group, Stretch stretch,
                         const char **objection)
{
    int rank = group->stages[0]->domain.rank;
    Wavefront *front = ARENA_NEW(arena, Wavefront, 1);
    *front = (Wavefront){stretch, .fields = ARENA_NEW(arena, WaveField, MOST_FIELDS), .frame = {rank}};
    Building building = {
        arena, group, front, rank,
        .objection = rank == 0 || group->count > MOST_STAGES ? "the kernel is long enough already" : NULL};
    for (int i = 0; i < group->count && !building.objection; i++)
        add_results(&building, i);
    building.wide_ends = !building.objection && has_wide_ends(group, rank - 1);
    for (int i = 0; i < group->count && !building.objection; i++)
        add_reads(&building, group->stages[i]);
    shape_fields(&building);
    if ((*objection = building.objection))
        return NULL;

    front->stages = ARENA_NEW(arena, WaveStage, 2 * (group->count + front->field_count));
    bool loaded[MOST_FIELDS], stored[MOST_FIELDS];
    for (int i = 0; i < front->field_count; i++)
        loaded[i] = (stored[i] = front->fields[i].carried) || front->fields[i].writer < 0;
    add_copies(&building, loaded, PHASE_LOAD);
    for (int i = 0; i < group->count; i++)
        add_step(&building, i);
    add_copies(&building, stored, PHASE_STORE);
    find_margins(front, rank);
    for (WaveStage *part = front->stages; part < front->stages + front->stage_count; part++)
        part->operations =
            stage_cost(target, part->stage).operations / (double)shape_count(&part->stage->domain);

    unsigned rows = building.shifted & ((1U << (rank - 1)) - 1);
    front->walked = rows ? g_bit_nth_lsf(rows, -1) : rank - 2;
    /* Each step runs ahead of the next, so that they can take turns with a few versions of each row. */
    if (rows && stretch.loop)
        front->growth[front->walked].after = MAX(front->growth[front->walked].after, 1);
    *objection = front->frame.dims[0] ? NULL : "nothing needs them";
    return *objection ? NULL : front;
}
