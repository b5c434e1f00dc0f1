/* Computes of each temporary only the box that its readers need, through any number of producers. */
#include "ir/roles.h"
#include "ir/writers.h"
#include "opt/passes.h"
#include "opt/readers.h"

/* Stages of one shape fuse best, so a crop must save this share of the points. */
static const double LEAST_SAVING = 0.2;
enum { MOST_READERS = 256 };

/* Widens `points` to all that the readers of one write need; false if that cannot be told. */
static bool add_needs(Readers *readers, const Stage *stage, const Access *write, Span *points)
{
    const GPtrArray *tasks = readers_of(readers, write->region.buffer);
    if (tasks->len == 0 || tasks->len > MOST_READERS)
        return false;
    FOR_EACH (const Task, reader, tasks) {
        if (!task_open_stage(reader))
            return false;
        for (const Access *read = reader->stage->reads;
             read < reader->stage->reads + reader->stage->read_count; read++) {
            Span box[MAX_RANK];
            if (read->region.buffer != write->region.buffer)
                continue;
            if (read->region.moves || !stage_points_for(stage, write, read->region.reach, box))
                return false;
            box_unite(stage->domain.rank, points, box);
        }
    }
    return true;
}

static void shrink_buffer(Pipeline *pipeline, Readers *readers, Access *write)
{
    Region was = write->region;
    write->region = pipeline_buffer_like(pipeline, &was);
    const GPtrArray *tasks = readers_of(readers, was.buffer);
    FOR_EACH (const Task, reader, tasks) {
        for (Access *read = reader->stage->reads; read < reader->stage->reads + reader->stage->read_count;
             read++) {
            if (read->region.buffer != was.buffer)
                continue;
            access_crop(pipeline->arena, read, was.box);
            region_move(pipeline->arena, &read->region, &was, &write->region);
        }
    }
}

static void crop(Pipeline *pipeline, const Usage *usage, Readers *readers, Task *task)
{
    const Stage *stage = task->stage;
    Span points[MAX_RANK] = {0};
    for (const Access *write = stage->writes; write < stage->writes + stage->write_count; write++)
        if (write->region.buffer->role != BUFFER_TEMPORARY ||
            usage_writes(usage, write->region.buffer).count != 1 || !access_fills(stage, write) ||
            !add_needs(readers, stage, write, points))
            return;
    double count = (double)box_count(stage->domain.rank, points);
    if (count == 0 || count > (1 - LEAST_SAVING) * (double)shape_count(&stage->domain))
        return;
    task->stage = stage_restrict(pipeline->arena, stage, points);
    for (int i = 0; i < task->stage->write_count; i++)
        shrink_buffer(pipeline, readers, &task->stage->writes[i]);
}

static void crop_scope(Pipeline *pipeline, const Usage *usage, Readers *readers, const Scope *scope)
{
    for (guint i = scope->tasks->len; i-- > 0;) {
        Task *task = scope->tasks->pdata[i];
        if (task->kind == TASK_LOOP)
            crop_scope(pipeline, usage, readers, &task->loop->body);
        else if (task_open_stage(task))
            crop(pipeline, usage, readers, task);
    }
}

void pass_crop(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    g_autoptr(Arena) arena = arena_new();
    Readers *readers = readers_new(arena, pipeline, usage);
    crop_scope(pipeline, usage, readers, &pipeline->main);
    crop_scope(pipeline, usage, readers, &pipeline->once);
}
