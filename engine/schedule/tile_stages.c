#include "schedule/tile_stages.h"

#include "ir/bounds.h"
#include "ir/queries.h"
#include "ir/splice.h"
#include "schedule/limits.h"

enum { MOST_STAGES = 48 };

int tiling_array_number(const Tiling *tiling, const Buffer *buffer)
{
    int found = tiling->array_count;
    while (found-- > 0 && tiling->arrays[found].buffer != buffer) {
    }
    return found;
}

static bool is_inner(const StageGroup *group, const Stage *stage)
{
    bool inner = false;
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
        inner =
            inner || group_reads(group, write->region.buffer) || !g_hash_table_contains(group->kept, write);
    return inner;
}

static Access *renamed(Arena *arena, const Access *accesses, int count, GHashTable *own)
{
    Access *copies = ARENA_COPY(arena, Access, accesses, count);
    for (Access *access = copies; access < copies + count; access++)
        if (g_hash_table_contains(own, access->region.buffer))
            access->region.buffer = g_hash_table_lookup(own, access->region.buffer);
    return copies;
}

Access access_without_turns(const Stage *stage, const Access *write, Subscript at[MAX_RANK])
{
    for (int axis = 0; axis < write->region.buffer->shape.rank; axis++) {
        at[axis] = write->at[axis];
        int way, counter = subscript_counter(stage, &at[axis], &way);
        if (counter < 0 || at[axis].axis >= 0)
            continue;
        const Instr *place = &stage->code[at[axis].value];
        int64_t extent = write->region.box[axis].hi - write->region.box[axis].lo;
        if (stage->code[counter].turns == extent && place->least + at[axis].offset == 0 &&
            place->most + at[axis].offset == extent - 1)
            at[axis] = (Subscript){-1, -1};
    }
    return (Access){write->region, at};
}

/* Whether each element of a write's box comes from one point, or from one reduction. */
static bool has_known_writers(const Stage *stage, const Access *write)
{
    Stage results = *stage;
    for (int axis = 0; axis < stage->domain.rank; axis++)
        results.domain.dims[axis] = stage->reduced >> axis & 1 ? 1 : stage->domain.dims[axis];
    Access placed = access_without_turns(stage, write, (Subscript[MAX_RANK]){0});
    return write_invert(NULL, &results, &placed, NULL, NULL);
}

static const char *objection_to(const Target *target, const Stage *stage)
{
    for (int axis = 0; axis < stage->domain.rank; axis++)
        if (stage->domain.dims[axis] == 1)
            return "one of them has an axis of one point";
    if (stage->domain.rank == 0)
        return "one of them has a single point";
    /* Local memory holds whole lines for too few points to keep a GPU busy. */
    if (!target->cpu && (stage->reduced || stage_stores_in_loops(stage)))
        return "one of them reduces, or stores a whole line at each point";
    if (stage->reduced & 1 || stage->band ||
        stage_reduced_points(stage) >
            (stage->reduced >> (stage->domain.rank - 1) ? LONGEST_ALONG : LONGEST_ACROSS))
        return "one of them reduces along the first axis, or too many points";
    return NULL;
}

/* Every element that a stage reads of an array of the tile must have been written there. One that moves
 * counts with all that it reaches, for which only a CPU has room. */
static bool reads_are_covered(const Target *target, const Tiling *tiling, int reader)
{
    const Stage *stage = tiling->stages[reader].stage;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        const Buffer *buffer = read->region.buffer;
        int64_t missing =
            tiling_array_number(tiling, buffer) < 0 ? 0 : box_count(buffer->shape.rank, read->region.reach);
        for (int i = 0; i < reader && missing > 0; i++) {
            const Stage *writer = tiling->stages[i].stage;
            Span common[MAX_RANK];
            for (const Access *write = writer->writes; write < writer->writes + writer->write_count; write++)
                if (write->region.buffer == buffer &&
                    box_intersect(buffer->shape.rank, write->region.box, read->region.reach, common))
                    missing -= box_count(buffer->shape.rank, common);
        }
        if (missing > 0 || (!target->cpu && read->region.moves && tiling_array_number(tiling, buffer) >= 0))
            return false;
    }
    return true;
}

const char *tiling_list_stages(Arena *arena, const Target *target, const StageGroup *group, Tiling *tiling)
{
    GHashTable *own = arena_table(arena, NULL, NULL);
    int writes = 0;
    for (int i = 0; i < group->count; i++)
        writes += group->stages[i]->write_count;
    tiling->stages = ARENA_NEW(arena, TileStage, group->count + writes);
    tiling->arrays = ARENA_NEW(arena, TileArray, writes);
    for (int i = 0; i < group->count; i++) {
        const Stage *original = group->stages[i];
        Stage *stage = ARENA_COPY(arena, Stage, original, 1);
        bool inner = is_inner(group, original);
        const char *objection = objection_to(target, stage);
        if (objection)
            return objection;
        stage->reads = renamed(arena, stage->reads, stage->read_count, own);
        const Buffer *patched = inner ? group_patched_array(group, i) : NULL;
        void *reused = patched ? g_hash_table_lookup(own, patched) : NULL;
        if (reused)
            g_hash_table_insert(own, (void *)original->writes->region.buffer, reused);
        tiling->stages[tiling->stage_count++] = (TileStage){stage, .in_place = reused, .escapes = !inner};
        for (const Access *write = original->writes;
             write < original->writes + original->write_count && inner; write++) {
            const Buffer *buffer = write->region.buffer;
            if (!has_known_writers(original, write) || buffer->type.kind == TYPE_RECORD ||
                buffer->type.scalar == SCALAR_HALF)
                return "one of them writes scattered elements, structs or halves";
            if (!g_hash_table_contains(own, buffer)) {
                Buffer *array = ARENA_COPY(arena, Buffer, buffer, 1);
                array->id = -1;
                tiling->arrays[tiling->array_count].buffer = array;
                g_hash_table_insert(own, (void *)buffer,
                                    (void *)tiling->arrays[tiling->array_count++].buffer);
            }
            Region held = write->region;
            held.buffer = g_hash_table_lookup(own, buffer);
            if (g_hash_table_contains(group->kept, write))
                tiling->stages[tiling->stage_count++] =
                    (TileStage){stage_copying(arena, &held, &write->region), .escapes = true};
        }
        stage->writes = inner ? renamed(arena, stage->writes, stage->write_count, own) : stage->writes;
    }
    if (tiling->stage_count > MOST_STAGES)
        return "the kernel is long enough already";
    for (int i = 0; i < tiling->stage_count; i++)
        if (!reads_are_covered(target, tiling, i))
            return "one of them reads what another kernel wrote of the same array";
    return NULL;
}
