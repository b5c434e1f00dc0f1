/* Sums down the columns of a large matrix join a stage that reduces its rows, while each row is in the cache:
 * see pass_crosswise. Each band of rows adds to a row of partial sums, which a later stage adds up. */
#include "ir/splice.h"
#include "ir/usage.h"
#include "opt/combine.h"
#include "opt/inline.h"
#include "opt/parts.h"
#include "opt/passes.h"
#include "schedule/limits.h"
#include "schedule/window.h"

enum {
    MOST_TOGETHER = 4, /* rows that are taken at once, and add to the partial sums once */
    LONGEST_BAND = 1 << 10,
    SHORTEST_ROW = 64,
    LONGEST_CODE = 100,
};

typedef struct {
    Pipeline *pipeline;
    const Usage *usage;
    Task *rows, *columns;
    const Stage *sums; /* the stage of `columns`, with any maps that lie between the two inside it */
    int together;
    int64_t band, parts;
} Crossing;

static bool reduces_axis(const Task *task, int axis)
{
    const Stage *stage = task_open_stage(task);
    return stage && stage->domain.rank == 2 && stage->reduced == 1U << axis &&
           stage->domain.dims[1] >= SHORTEST_ROW && stage->code_count <= LONGEST_CODE &&
           !stage_has(stage, OP_COUNTER, OP_SHIFT) &&
           (axis == 1 || !stage_has(stage, OP_REDUCE_MIN, OP_REDUCE_ARGMAX));
}

static bool stores_only_sums(const Stage *stage)
{
    int phases;
    g_free(stage_phases(stage, &phases));
    return phases == 1 && stage_stores_only_results(stage);
}

/* The write of the rows' stage that a read takes at its own point; or NULL. */
static const Access *write_taken(const Stage *rows, const Access *read)
{
    Offset offset;
    for (const Access *write = rows->writes; write < rows->writes + rows->write_count; write++)
        if (write->region.buffer == read->region.buffer &&
            read_follows(&rows->domain, read, write, &offset) && offset.dx == 0 && offset.dy == 0)
            return write;
    return NULL;
}

/* The last task, from the earlier of the two on, that writes what a stage needs from memory; or NULL. */
static const Task *late_writer(const Crossing *crossing, const Stage *stage)
{
    const Task *late = NULL;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        Touches writes = usage_writes(crossing->usage, read->region.buffer);
        for (int i = 0; i < writes.count && !write_taken(crossing->rows->stage, read); i++) {
            const Task *writer = task_within(writes.at[i].task, crossing->rows->scope);
            if (writer && writer->position >= MIN(crossing->rows->position, crossing->columns->position) &&
                (!late || writer->position > late->position))
                late = writer;
        }
    }
    return late;
}

/* Whether both can run where the earlier one stands. */
static bool gather_sums(Crossing *crossing)
{
    crossing->sums = crossing->columns->stage;
    for (const Task *between; (between = late_writer(crossing, crossing->sums));) {
        const Stage *map = task_open_stage(between);
        if (!map || map->domain.rank != 1 || map->code_count + crossing->sums->code_count > LONGEST_CODE ||
            stage_has(map, OP_COUNTER, OP_SHIFT) || !stage_can_inline(map, crossing->sums))
            return false;
        int before = crossing->sums->code_count;
        crossing->sums = stage_inline(crossing->pipeline->arena, map, crossing->sums);
        if (late_writer(crossing, crossing->sums) == between && crossing->sums->code_count == before)
            return false;
    }
    return !late_writer(crossing, crossing->rows->stage);
}

/* Whether they share a matrix that the cache does not hold, and if so cuts its rows into bands. */
static bool is_worth_it(Crossing *crossing)
{
    const Target *target = crossing->pipeline->target;
    const Stage *rows = crossing->rows->stage, *columns = crossing->columns->stage;
    double shared = 0;
    for (const Access *read = rows->reads; read < rows->reads + rows->read_count; read++)
        shared = MAX(shared,
                     MIN(stage_bytes(rows, read->region.buffer), stage_bytes(columns, read->region.buffer)));
    int64_t height = rows->domain.dims[0], units = target->compute_units;
    double row = stage_bytes(rows, NULL) / (double)height;
    /* The rows that a core has in hand must stay in the cache. */
    double fitting = (double)target->l2_bytes / 2 / row;

    crossing->together = MOST_TOGETHER;
    while (crossing->together > 1 && fitting < 2 * crossing->together)
        crossing->together /= 2;
    int64_t turns = ceil_div(height, crossing->together);
    crossing->band = MIN(ceil_div(turns, 8 * units), LONGEST_BAND);
    crossing->parts = ceil_div(turns, crossing->band);
    return shape_equal(&rows->domain, &columns->domain) && shared > 4 * (double)target->l2_bytes &&
           fitting >= 1 && crossing->band * crossing->together >= 2 * MOST_TOGETHER &&
           parameters_fit(target, stage_parameter_bytes(rows) + stage_parameter_bytes(columns));
}

static Term *take_result(Code *code G_GNUC_UNUSED, Splice *splice, int value, const Read *read)
{
    const Splice *rows = splice->data;
    const Instr *load = &splice->stage->code[value];
    const Access *write = read ? write_taken(rows->stage, &splice->stage->reads[load->read]) : NULL;
    return write ? splice_stored(rows, write, load->offset) : NULL;
}

/* A row past the last repeats it, and adds nothing. */
static Stage *join(const Crossing *crossing, const Region *totals)
{
    const Stage *rows = crossing->rows->stage, *sums = crossing->sums;
    int64_t height = rows->domain.dims[0];
    g_auto(Code) code;
    code_begin(&code, &(Shape){2, {ceil_div(height, crossing->together), rows->domain.dims[1]}});
    code.reduced = rows->reduced;
    Term *turn = term_axis(&code, 0), *band = term_size(&code, crossing->band);
    Term *places[] = {term_binary(&code, OP_FLOOR_DIV, turn, band), term_axis(&code, 1)};
    Term *first = term_binary(&code, OP_EQ, term_binary(&code, OP_MOD, turn, band), term_size(&code, 0));
    Term **added = ARENA_NEW(code.arena, Term *, sums->code_count);
    for (int copy = 0; copy < crossing->together; copy++) {
        Term *row = term_plus(&code, term_sum(&code, NULL, crossing->together, turn), copy),
             *last = term_size(&code, height - 1);
        Term *indices[] = {term_binary(&code, OP_MIN, row, last), places[1]};
        Splice along = {rows, indices};
        splice_stage(&code, &along);
        Term **terms = splice_code(&code, &(Splice){sums, indices, take_result, &along});
        for (int value = 0; value < sums->code_count; value++) {
            if (!totals[value].buffer)
                continue;
            Term *each = terms[sums->code[value].args[0]],
                 *zero = term_const(&code, each->type, number_int(0));
            Term *before =
                added[value]
                    ? added[value]
                    : term_select(&code, first, zero,
                                  term_read(&code, &totals[value], places, NULL, (Part){each->type}));
            added[value] = term_binary(&code, OP_ADD, before,
                                       term_select(&code, term_binary(&code, OP_LE, row, last), each, zero));
        }
    }
    for (int value = 0; value < sums->code_count; value++)
        if (added[value])
            code_store(&code, code_access(&code, &totals[value], places, NULL), 0, added[value], NULL);
    Stage *stage = code_build(&code, crossing->pipeline->arena);
    stage->band = crossing->band;
    return stage;
}

static bool try_crossing(Crossing *crossing)
{
    Task *rows = crossing->rows, *columns = crossing->columns;
    if (!reduces_axis(columns, 0) || !stores_only_sums(columns->stage) || !is_worth_it(crossing) ||
        !gather_sums(crossing))
        return false;
    for (const Access *read = crossing->sums->reads;
         read < crossing->sums->reads + crossing->sums->read_count; read++)
        if (write_taken(rows->stage, read) && !type_is_scalar(read->region.buffer->type))
            return false;
    g_autofree Region *totals = g_new0(Region, crossing->sums->code_count);
    columns->stage = reduction_of_parts(crossing->pipeline, crossing->sums, crossing->parts, totals);
    rows->stage = join(crossing, totals);
    rows->settled = columns->settled = true;
    task_join_nodes(crossing->pipeline, rows, (Task *[]){rows, columns}, 2);
    GPtrArray *tasks = rows->scope->tasks;
    g_ptr_array_remove_index(tasks, (guint)rows->position);
    g_ptr_array_insert(tasks, MIN(rows->position, columns->position), rows);
    return true;
}

/* Only near neighbours are tried, so that the search stays linear. */
static bool cross_any(Pipeline *pipeline)
{
    enum { NEAR = 8 };
    g_autoptr(Usage) usage = NULL;
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            if (!reduces_axis(task, 1))
                continue;
            usage = usage ? usage : usage_new(pipeline);
            for (guint other = MAX(task_at, NEAR) - NEAR; other < MIN(task_at + NEAR, scope->tasks->len);
                 other++)
                if (try_crossing(&(Crossing){pipeline, usage, task, scope->tasks->pdata[other]}))
                    return true;
        }
    }
    return false;
}

void pass_crosswise(Pipeline *pipeline)
{
    enum { MOST_JOINS = 64 };
    /* A GPU needs so many bands at once that their partial sums cost more than reading the matrix again. */
    for (int joins = 0; pipeline->target->cpu && joins < MOST_JOINS && cross_any(pipeline);)
        joins++;
}
