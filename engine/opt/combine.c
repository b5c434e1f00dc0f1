#include "opt/combine.h"

#include "ir/splice.h"
#include "opt/factor.h"
#include "schedule/window.h"

/* What the generator adds for loops, and a margin for the estimate. */
enum { SPARE_BYTES = 256 };

typedef struct Written Written;
struct Written {
    const Access *write;
    const Splice *splice;
    const Written *earlier; /* of the same buffer */
};

typedef struct {
    bool window;
    GHashTable *written; /* the latest Written of each buffer */
    const char *objection;
} Combining;

static Term *load_centre(Code *code, const Instr *load, const Read *read, const Subscript *centre)
{
    Read own = *read;
    Span *reach = ARENA_COPY(code->arena, Span, read->region.reach, read->region.buffer->shape.rank);
    for (int axis = 0; axis < read->region.buffer->shape.rank; axis++) {
        if (centre[axis].border == read->at[axis].border)
            continue;
        own.at[axis] = (Subscript){centre[axis].axis, 0, centre[axis].scale, centre[axis].offset};
        reach[axis] = read->region.box[axis];
    }
    own.region.reach = reach;
    return term_load(code, &own, (Part){load->type, (size_t)load->offset});
}

static bool reaches_all(const Stage *stage, const Access *access, const Subscript *centre)
{
    const Buffer *buffer = access->region.buffer;
    bool computed = buffer->role == BUFFER_TEMPORARY || buffer->role == BUFFER_OUTPUT;
    for (int axis = 0; axis < buffer->shape.rank && computed; axis++)
        if (centre[axis].border != access->at[axis].border && !stage_reaches_ends(stage, access, axis))
            return false;
    return true;
}

static Term *replace_load(Code *code, Splice *splice, int value, const Read *read)
{
    Combining *combining = splice->data;
    if (!read)
        return NULL;
    const Instr *load = &splice->stage->code[value];
    const Access *access = &splice->stage->reads[load->read];
    const Written *written = g_hash_table_lookup(combining->written, access->region.buffer), *meets = NULL;
    Subscript centre[MAX_RANK];
    Offset offset;
    for (; written && !read_follows(&code->domain, access, written->write, &offset);
         written = written->earlier)
        meets = regions_meet(&access->region, &written->write->region) ? written : meets;
    if (!written && meets)
        combining->objection = "its reader takes other points than near neighbours";
    if (!written && (meets || !combining->window || !read_offset(&code->domain, access, &offset, centre)))
        return NULL;
    if (!written && !reaches_all(splice->stage, access, centre))
        combining->objection = "one of them reads only to one side";
    if (!combining->window && (offset.dy != 0 || offset.dx != 0))
        combining->objection = "its reader takes other points than its own";
    Plane plane = plane_of(&code->domain);
    Term *own = written ? splice_stored(written->splice, written->write, load->offset)
                        : load_centre(code, load, read, centre);
    if (!own || own->type != load->type) {
        combining->objection = "its reader takes its bytes as another type";
        return NULL;
    }
    own = term_shift(code, own, plane.x, offset.dx, offset.border_x);
    return term_shift(code, own, plane.y, offset.dy, offset.border_y);
}

Stage *group_combine(Arena *arena, const StageGroup *group, bool window, const char **objection)
{
    g_auto(Code) code;
    code_begin(&code, &group->stages[0]->domain);
    Combining combining = {window, arena_table(code.arena, NULL, NULL)};
    for (int i = 0; i < group->count && !combining.objection; i++) {
        const Stage *stage = group->stages[i];
        if (!shape_equal(&stage->domain, &code.domain)) {
            *objection = "its reader has another shape";
            return NULL;
        }
        Splice *splice = ARENA_COPY(code.arena, Splice,
                                    (&(Splice){stage, .replace = replace_load, .data = &combining}), 1);
        code.reduced |= stage->reduced;
        splice_code(&code, splice);
        for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
            if (g_hash_table_contains(group->kept, &stage->writes[store->write]))
                splice_store(&code, splice, store);
        for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++) {
            Written written = {write, splice, g_hash_table_lookup(combining.written, write->region.buffer)};
            g_hash_table_insert(combining.written, (void *)write->region.buffer,
                                ARENA_COPY(code.arena, Written, &written, 1));
        }
    }
    if ((*objection = combining.objection))
        return NULL;
    Stage *stage = code_build(&code, arena);
    return window ? stage_factor(arena, stage, plane_of(&stage->domain).y) : stage;
}

int stage_parameter_bytes(const Stage *stage)
{
    int bytes = 0;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        bytes += instr->op == OP_UNIFORM ? (int)MAX(scalar_size(instr->type), sizeof(float)) : 0;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Region *region = &stage_access(stage, i)->region;
        int first = 0;
        while (stage_access(stage, first)->region.buffer != region->buffer)
            first++;
        bytes += (first == i ? BUFFER_BYTES : 0) + (region->moves ? (int)sizeof(int64_t) : 0);
    }
    return bytes;
}

bool parameters_fit(const Target *target, int bytes)
{
    return (size_t)bytes + SPARE_BYTES <= target->parameter_bytes;
}
