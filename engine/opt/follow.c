/* A map or a reduction that takes what a stage's loop stores, turn by turn, joins that loop. */
#include "ir/roles.h"
#include "ir/splice.h"
#include "opt/combine.h"
#include "opt/passes.h"
#include "schedule/limits.h"

enum { MOST_JOINS = 64 };

typedef struct {
    const Stage *leader, *follower;
    int counter, along; /* of the leader's loop; the follower's axis that it runs along */
    Splice leading;
    Term *updates;
    GPtrArray *totals; /* Term: the state of each reduction, by the follower's instruction */
} Joining;

/* The store of a turn that a load takes at the same point and turn; NULL if there is none. */
static const Store *store_taken(const Joining *joining, const Instr *load)
{
    const Stage *leader = joining->leader;
    const Access *read = &joining->follower->reads[load->read];
    for (const Store *store = leader->stores; store < leader->stores + leader->store_count; store++) {
        const Access *write = &leader->writes[store->write];
        bool same = store->during && write->region.buffer == read->region.buffer &&
                    store->offset == load->offset && leader->code[store->value].type == load->type &&
                    !write->region.moves && !read->region.moves;
        for (int axis = 0; same && axis < write->region.buffer->shape.rank; axis++) {
            const Subscript *to = &write->at[axis], *from = &read->at[axis];
            bool turns = to->value == joining->counter && to->axis < 0;
            int64_t start =
                write->region.box[axis].lo + to->offset + (turns ? leader->code[joining->counter].least : 0);
            same = (turns || to->value < 0) && from->value < 0 && from->border == BORDER_NONE &&
                   read->region.box[axis].lo + from->offset == start &&
                   from->axis == (turns          ? joining->along
                                  : to->axis < 0 ? -1
                                                 : to->axis + (to->axis >= joining->along)) &&
                   (from->axis < 0 || from->scale == (turns ? 1 : to->scale));
        }
        if (same)
            return store;
    }
    return NULL;
}

/* Whether a stage stores at each point something that is known only once its reduction has ended. */
static bool spreads_result(const Stage *stage, const int *phases)
{
    g_autofree unsigned *variation = stage_variation(stage);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        const Access *write = &stage->writes[store->write];
        int phase = phases[store->value];
        for (const Subscript *at = write->at; at < write->at + write->region.buffer->shape.rank; at++)
            phase = MAX(phase, at->value < 0 ? 0 : phases[at->value]);
        if (phase > 0 && access_variation(write, variation) & stage->reduced)
            return true;
    }
    return false;
}

static bool fits(const Joining *joining)
{
    const Stage *leader = joining->leader, *follower = joining->follower;
    Shape rest = {0};
    for (int axis = 0; axis < follower->domain.rank; axis++)
        if (axis != joining->along)
            rest.dims[rest.rank++] = follower->domain.dims[axis];
    int most;
    g_autofree int *phases = stage_phases(follower, &most);
    if (!shape_equal(&rest, &leader->domain) ||
        follower->domain.dims[joining->along] != leader->code[joining->counter].turns ||
        (follower->reduced && follower->reduced != 1U << joining->along) || most > 1 ||
        spreads_result(follower, phases) || stage_reduced_points(follower) > LONGEST_FOLD ||
        stage_has(follower, OP_REDUCE_ARGMIN, OP_SHIFT))
        return false;
    for (const Instr *instr = follower->code; instr < follower->code + follower->code_count; instr++)
        if (instr->op == OP_LOAD && stage_writes_to(leader, follower->reads[instr->read].region.buffer) &&
            !store_taken(joining, instr))
            return false;
    return true;
}

/* A reduction is left as its state. Once all updates are chained, a second splice takes the results. */
static Term *follow_turn(Code *code, Splice *splice, int value, const Read *read)
{
    Joining *joining = splice->data;
    const Instr *instr = &splice->stage->code[value];
    const Store *store = read ? store_taken(joining, instr) : NULL;
    Term **total = (Term **)&joining->totals->pdata[value];
    if (!op_reduces(instr->op))
        return store ? joining->leading.terms[store->value] : NULL;
    if (*total)
        return term_cast(code, term_result(code, *total, joining->updates), instr->type);
    Term *each = splice->terms[instr->args[0]];
    Op fold = (Op)(OP_FOLD_SUM + (instr->op - OP_REDUCE_SUM));
    *total = term_state(code, joining->leading.terms[joining->counter],
                        term_const(code, each->type, fold_start(fold)));
    joining->updates =
        term_update(code, *total, term_binary(code, fold_operation(fold), *total, each), joining->updates);
    return term_cast(code, *total, instr->type);
}

static bool is_needed_by_others(const Usage *usage, const Buffer *buffer, const Task *follower)
{
    Touches reads = usage_reads(usage, buffer);
    for (int i = 0; i < reads.count; i++)
        if (reads.at[i].task != follower)
            return true;
    return buffer->role != BUFFER_TEMPORARY;
}

static Stage *join(Arena *arena, const Usage *usage, Joining *joining, int end, const Task *task)
{
    const Stage *leader = joining->leader, *follower = joining->follower;
    g_auto(Code) code;
    code_begin(&code, &leader->domain);
    joining->leading = (Splice){leader};
    Term **terms = splice_code(&code, &joining->leading), *indices[MAX_RANK];
    joining->updates = terms[end]->args[1];
    joining->totals = arena_list(code.arena);
    g_ptr_array_set_size(joining->totals, follower->code_count);
    for (int axis = 0; axis < follower->domain.rank; axis++)
        indices[axis] = axis == joining->along
                            ? term_plus(&code, terms[joining->counter], -leader->code[joining->counter].least)
                            : term_axis(&code, axis - (axis > joining->along));
    Splice following = {follower, indices, follow_turn, joining};
    splice_code(&code, &following);
    splice_code(&code, &following);
    for (const Store *store = leader->stores; store < leader->stores + leader->store_count; store++)
        if (is_needed_by_others(usage, leader->writes[store->write].region.buffer, task))
            splice_store(&code, &joining->leading, store);
    g_autofree unsigned *variation = stage_variation(follower);
    for (const Store *store = follower->stores; store < follower->stores + follower->store_count; store++) {
        const Access *write = &follower->writes[store->write];
        code_store(&code, splice_access(&code, &following, write), store->offset,
                   following.terms[store->value],
                   access_variation(write, variation) >> joining->along & 1 ? joining->updates : NULL);
    }
    return code_build(&code, arena);
}

/* The first task of the scope that reads anything that this one writes; NULL if none does. */
static Task *first_reader(const Usage *usage, const Task *task)
{
    Task *first = NULL;
    for (const Access *write = task->stage->writes; write < task->stage->writes + task->stage->write_count;
         write++) {
        Touches reads = usage_reads(usage, write->region.buffer);
        for (const Touch *read = reads.at; read < reads.at + reads.count; read++) {
            Task *reader = task_within(read->task, task->scope);
            first =
                reader && reader->position > task->position && (!first || reader->position < first->position)
                    ? reader
                    : first;
        }
    }
    return first;
}

/* The joined stage runs where the follower stood. */
static bool try_joining(Pipeline *pipeline, const Usage *usage, Task *task)
{
    const Stage *leader = task_open_stage(task);
    int end = 0;
    for (int i = 0; leader && i < leader->store_count; i++)
        end = MAX(end, leader->stores[i].during);
    Task *reader = end && !leader->code[end].loops ? first_reader(usage, task) : NULL;
    if (!reader || !task_open_stage(reader) ||
        leader->code_count + reader->stage->code_count > MOST_INSTRUCTIONS ||
        !parameters_fit(pipeline->target,
                        stage_parameter_bytes(leader) + stage_parameter_bytes(reader->stage)))
        return false;
    for (int i = 0; i < leader->store_count; i++)
        if (leader->stores[i].during &&
            leader->code[leader->stores[i].during].args[1] != leader->code[end].args[1])
            return false;
    Joining joining = {leader, reader->stage, loop_counter(leader, end)};
    const Instr *start = &leader->code[leader->code[joining.counter].args[0]];
    while (joining.along < reader->stage->domain.rank && !fits(&joining))
        joining.along++;
    if (joining.along == reader->stage->domain.rank || start->least != start->most)
        return false;
    reader->stage = join(pipeline->arena, usage, &joining, end, reader);
    task_join_nodes(pipeline, reader, (Task *[]){task, reader}, 2);
    g_ptr_array_remove_index(task->scope->tasks, (guint)task->position);
    return true;
}

static bool join_any(Pipeline *pipeline)
{
    g_autoptr(Usage) usage = NULL;
    GPtrArray *scopes = pipeline_scopes(pipeline);
    FOR_EACH (Scope, scope, scopes) {
        FOR_EACH (Task, task, scope->tasks) {
            if (task->kind != TASK_STAGE || !stage_stores_in_loops(task->stage))
                continue;
            usage = usage ? usage : usage_new(pipeline);
            if (try_joining(pipeline, usage, task))
                return true;
        }
    }
    return false;
}

void pass_follow(Pipeline *pipeline)
{
    for (int joins = 0; joins < MOST_JOINS && join_any(pipeline);)
        joins++;
}
