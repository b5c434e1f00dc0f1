/* Storage is handed out from the last task back to the first. An output's storage is then free for whatever
 * dies before the output is born, so a chain needs one buffer besides its input and output. */
#include "ir/usage.h"
#include "plan/commands/commands.h"
#include "plan/memory/lifetimes.h"

enum {
    SIZE_CLASSES = 64,
    /* How many free storages are tried for one that costs no extra wait. */
    SEARCHED = 32,
    /* With this many free storages of a size, more branches could not run side by side anyway. */
    PLENTY = 64,
    NAMED = 3,
};

typedef struct {
    Storage *storage;
    int next_holder; /* who lives there next, or -1 */
} Vacancy;

typedef struct {
    bool frugal; /* reuse whatever is free, even if branches then take turns */
    bool lodges; /* an output takes the storage of an input that was given up and is done with */
} Policy;

typedef struct {
    Pipeline *pipeline;
    Plan *plan;
    Storage **homes;
    const Scope **scopes; /* for each holder, the one scope whose pool it may come from, or NULL */
    Policy policy;
    Lifetimes *lifetimes;
    const GPtrArray *results;
    GQueue pools[SIZE_CLASSES];
} Assignment;

Storage *storage_new(Plan *plan, StorageKind kind, const Buffer *buffer, size_t bytes)
{
    Storage *storage = ARENA_NEW(plan->arena, Storage, 1);
    *storage = (Storage){(int)plan->storages->len, kind, bytes, buffer};
    g_ptr_array_add(plan->storages, storage);
    return storage;
}

static Storage *dedicate(Assignment *assignment, StorageKind kind, const Buffer *buffer)
{
    Storage **home = &assignment->homes[assignment->pipeline->holders[buffer->id]];
    if (!*home)
        *home = storage_new(assignment->plan, kind, buffer, buffer_bytes(buffer));
    return *home;
}

/* The buffers that the host reads after a run. */
static GPtrArray *list_results(const Pipeline *pipeline)
{
    GPtrArray *results = arena_list(pipeline->arena);
    FOR_EACH (Buffer, buffer, pipeline->graph->outputs) {
        g_ptr_array_add(results, buffer);
        if (buffer->rows)
            g_ptr_array_add(results, (void *)buffer->rows);
    }
    FOR_EACH (const Assertion, assertion, pipeline->graph->assertions)
        g_ptr_array_add(results, (void *)assertion->passed);
    return results;
}

/* An output that only copies an input lies in that input's storage before any output is placed. */
static bool holds_output(const Assignment *assignment, const Storage *storage)
{
    FOR_EACH (const Buffer, result, assignment->results)
        if (assignment->homes[assignment->pipeline->holders[result->id]] == storage)
            return true;
    return false;
}

static void lodge(Assignment *assignment, const Buffer *output)
{
    const int *holders = assignment->pipeline->holders;
    Storage **home = &assignment->homes[holders[output->id]];
    FOR_EACH (Storage, storage, assignment->plan->storages)
        if (!*home && storage->given_up && storage->bytes == buffer_bytes(output) &&
            !holds_output(assignment, storage) &&
            lifetimes_ordered(assignment->lifetimes, holders[storage->buffer->id], holders[output->id]))
            *home = storage;
}

static void add_output(Assignment *assignment, const Buffer *buffer)
{
    Plan *plan = assignment->plan;
    if (buffer_bytes(buffer) == 0)
        return;
    if (assignment->policy.lodges)
        lodge(assignment, buffer);
    Port port = {buffer, dedicate(assignment, STORAGE_OUTPUT, buffer), region_whole(plan->arena, buffer).box};
    g_ptr_array_add(plan->outputs, ARENA_COPY(plan->arena, Port, &port, 1));
}

static void dedicate_pinned(Assignment *assignment, const Usage *usage, const GPtrArray *scopes)
{
    const Pipeline *pipeline = assignment->pipeline;
    FOR_EACH (const Input, input, pipeline->inputs) {
        Port *port = ARENA_COPY(pipeline->arena, Port, (&(Port){input->buffer, .box = input->box}), 1);
        Storage *storage = dedicate(assignment, STORAGE_INPUT, input->held);
        storage->buffer = port->buffer;
        storage->shared = input->shared;
        storage->given_up =
            pipeline->options.given_up && g_ptr_array_find(pipeline->options.given_up, input->held, NULL);
        port->storage = storage;
        g_ptr_array_add(assignment->plan->inputs, port);
    }
    FOR_EACH (const Buffer, result, assignment->results)
        add_output(assignment, result);
    FOR_EACH (const Scope, scope, scopes) {
        for (int i = 0; scope->loop && i < scope->loop->loop->carry_count; i++) {
            dedicate(assignment, STORAGE_CARRY, scope->loop->loop->carries[i].current.buffer);
            dedicate(assignment, STORAGE_CARRY, scope->loop->loop->carries[i].next.buffer);
        }
    }
    FOR_EACH (const Buffer, buffer, pipeline->buffers) {
        int holder = pipeline->holders[buffer->id];
        const Buffer *held = pipeline->buffers->pdata[holder];
        Storage *home = assignment->homes[holder];
        if (home && home->given_up && usage_writes(usage, buffer).count > 0)
            home->overwritten = true;
        if (held->role == BUFFER_CONST && usage_reads(usage, buffer).count > 0)
            dedicate(assignment, STORAGE_CONST, held)->shared = true;
    }
}

/* Finds each holder's scope, and gives storage of its own to what `once` leaves for `main`. */
static void find_scopes(Assignment *assignment, const Usage *usage)
{
    Pipeline *pipeline = assignment->pipeline;
    FOR_EACH (const Buffer, buffer, pipeline->buffers) {
        int holder = pipeline->holders[buffer->id];
        const Scope **scope = &assignment->scopes[holder];
        Touches sides[] = {usage_writes(usage, buffer), usage_reads(usage, buffer)};
        for (int side = 0; side < 2; side++) {
            for (int i = 0; i < sides[side].count && !assignment->homes[holder]; i++) {
                Scope *here = sides[side].at[i].task->scope;
                *scope = *scope ? scope_common((Scope *)*scope, here) : here;
                if (!*scope)
                    dedicate(assignment, STORAGE_SCRATCH, buffer)->shared = true;
            }
        }
        if (buffer->role == BUFFER_OUTPUT)
            *scope = &pipeline->main;
    }
}

/* Until a step writes a carry's `next`, its storage is free for the step's other buffers. */
static void lend_nexts(Assignment *assignment, const Scope *body)
{
    const int *holders = assignment->pipeline->holders;
    const Loop *loop = body->loop ? body->loop->loop : NULL;
    for (int i = 0; loop && loop_is_plain(loop) && i < loop->carry_count; i++) {
        const Carried *carry = &loop->carries[i];
        if (carry->spare.buffer && !carry->primed)
            assignment->scopes[holders[carry->next.buffer->id]] = body;
    }
}

static GQueue *pool_for(Assignment *assignment, size_t bytes)
{
    return &assignment->pools[g_bit_storage(bytes - 1)];
}

static bool holds_input(const Assignment *assignment, const Storage *storage, int holder)
{
    return storage->given_up && assignment->pipeline->holders[storage->buffer->id] == holder;
}

static bool has_room(const Assignment *assignment, const Vacancy *vacancy, int holder, size_t bytes)
{
    const Storage *storage = vacancy->storage;
    int input = storage->given_up ? assignment->pipeline->holders[storage->buffer->id] : -1;
    return (storage->kind == STORAGE_SCRATCH || storage->bytes >= bytes) &&
           (input < 0 || lifetimes_ordered(assignment->lifetimes, input, holder));
}

static GList *find_vacancy(Assignment *assignment, GQueue *pool, int holder, size_t bytes)
{
    GList *link = pool->tail;
    for (int tried = 0; link && tried < SEARCHED; link = link->prev, tried++) {
        const Vacancy *vacancy = link->data;
        if (has_room(assignment, vacancy, holder, bytes) &&
            (vacancy->next_holder < 0 ||
             lifetimes_ordered(assignment->lifetimes, holder, vacancy->next_holder)))
            return link;
    }
    if (!assignment->policy.frugal && pool->length < PLENTY)
        return NULL;
    for (link = pool->head; link && !has_room(assignment, link->data, holder, bytes);)
        link = link->next;
    return link;
}

static void occupy(Assignment *assignment, int holder, bool shared)
{
    const Buffer *buffer = assignment->pipeline->buffers->pdata[holder];
    size_t bytes = buffer_bytes(buffer);
    GQueue *pool = pool_for(assignment, bytes);
    GList *link = find_vacancy(assignment, pool, holder, bytes);
    if (!link) {
        dedicate(assignment, STORAGE_SCRATCH, buffer)->shared = shared;
        return;
    }
    Storage *storage = assignment->homes[holder] = ((Vacancy *)link->data)->storage;
    storage->overwritten = storage->given_up;
    if (storage->kind == STORAGE_SCRATCH) {
        storage->bytes = MAX(storage->bytes, bytes);
        storage->buffer = buffer;
    }
    g_free(link->data);
    g_queue_delete_link(pool, link);
}

static void vacate(Assignment *assignment, Storage *storage, int next_holder)
{
    Vacancy vacancy = {storage, next_holder};
    g_queue_push_tail(pool_for(assignment, storage->bytes), g_memdup2(&vacancy, sizeof vacancy));
}

/* A host program uses its inputs' buffers again, so a graph of users' kernels does too. Other graphs have
 * little to gain, and leave their inputs ready for another run. */
static bool reuses_inputs(const Pipeline *pipeline)
{
    return pipeline->options.given_up && pipeline->graph->entries->len > 0 && !pipeline->options.reference;
}

static void vacate_inputs(Assignment *assignment)
{
    FOR_EACH (Storage, storage, assignment->plan->storages)
        if (storage->given_up && !holds_output(assignment, storage))
            vacate(assignment, storage, -1);
}

static void assign_scope(Assignment *assignment, const Scope *scope)
{
    const Scope *top = scope;
    while (top->loop)
        top = top->loop->scope;
    lend_nexts(assignment, scope);
    lifetimes_survey(assignment->lifetimes, scope);
    if (scope == &assignment->pipeline->main && reuses_inputs(assignment->pipeline))
        vacate_inputs(assignment);
    const GArray *milestones = lifetimes_milestones(assignment->lifetimes);
    for (guint i = milestones->len; i-- > 0;) {
        Milestone milestone = g_array_index(milestones, Milestone, i);
        Storage *storage = assignment->homes[milestone.holder];
        if (assignment->scopes[milestone.holder] != scope)
            continue;
        if (!storage) {
            occupy(assignment, milestone.holder, top == &assignment->pipeline->once);
        } else if (milestone.starts && !holds_input(assignment, storage, milestone.holder) &&
                   !assignment->pipeline->options.reference) {
            vacate(assignment, storage, milestone.holder);
        }
    }
    for (int i = 0; i < SIZE_CLASSES; i++)
        g_queue_clear_full(&assignment->pools[i], g_free);
}

static Storage **assign(Pipeline *pipeline, Plan *plan, Policy policy)
{
    g_autoptr(Usage) usage = usage_new(pipeline);
    g_autoptr(Lifetimes) lifetimes = lifetimes_new(pipeline);
    g_autofree const Scope **holder_scopes = g_new0(const Scope *, pipeline->buffers->len + 1);
    Assignment assignment = {pipeline,
                             plan,
                             ARENA_NEW(pipeline->arena, Storage *, pipeline->buffers->len),
                             holder_scopes,
                             policy,
                             lifetimes,
                             list_results(pipeline)};
    plan->storages = arena_list(plan->arena);
    plan->inputs = arena_list(plan->arena);
    plan->outputs = arena_list(plan->arena);

    GPtrArray *scopes = pipeline_scopes(pipeline);
    if (policy.lodges)
        lifetimes_survey(lifetimes, &pipeline->main);
    dedicate_pinned(&assignment, usage, scopes);
    find_scopes(&assignment, usage);
    FOR_EACH (const Scope, scope, scopes)
        assign_scope(&assignment, scope);
    FOR_EACH (const Buffer, buffer, pipeline->buffers)
        assignment.homes[buffer->id] = assignment.homes[pipeline->holders[buffer->id]];

    plan->device_bytes = 0;
    FOR_EACH (const Storage, storage, plan->storages)
        if (storage->kind != STORAGE_CARRY &&
            !g_size_checked_add(&plan->device_bytes, plan->device_bytes, storage->bytes))
            plan->device_bytes = G_MAXSIZE;
    return assignment.homes;
}

static int larger_first(const void *p, const void *q)
{
    const Storage *a = *(const Storage *const *)p, *b = *(const Storage *const *)q;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static const char *size_text(const Plan *plan, size_t bytes)
{
    return arena_adopt(plan->arena, g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS), g_free);
}

static bool check_memory(const Plan *plan, GError **error)
{
    const Target *target = &plan->target;
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    FOR_EACH (Storage, storage, plan->storages)
        if (storage->kind != STORAGE_CARRY)
            g_ptr_array_add(sorted, storage);
    if (sorted->len == 0 || plan->graph->assumed)
        return true;
    g_ptr_array_sort(sorted, larger_first);
    const Storage *largest = sorted->pdata[0];
    if (largest->bytes > target->allocation_bytes)
        return fail_at(error, ERROR_DEVICE, largest->buffer->where,
                       "'%s' takes %s, but the device '%s' has memory for at most %s in one buffer\n"
                       "work on smaller pieces, such as with `cldag batch --frames`",
                       largest->buffer->name, size_text(plan, largest->bytes), target->name,
                       size_text(plan, target->allocation_bytes));
    if (plan->device_bytes <= target->global_bytes)
        return true;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < MIN(sorted->len, NAMED); i++) {
        const Storage *storage = sorted->pdata[i];
        g_string_append_printf(names, "%s'%s' (%s)", i ? ", " : "", storage->buffer->name,
                               size_text(plan, storage->bytes));
    }
    return fail_at(error, ERROR_DEVICE, largest->buffer->where,
                   "the graph needs %s of memory, but the device '%s' has %s\n"
                   "the largest buffers are %s\n"
                   "work on smaller pieces, such as with `cldag batch --frames`",
                   size_text(plan, plan->device_bytes), target->name, size_text(plan, target->global_bytes),
                   names->str);
}

static bool has_large_scratch(const Plan *plan)
{
    FOR_EACH (const Storage, storage, plan->storages)
        FOR_EACH (const Port, output, plan->outputs)
            if (storage->kind == STORAGE_SCRATCH && storage->bytes >= output->storage->bytes)
                return true;
    return false;
}

const Storage **storage_assign(Pipeline *pipeline, Plan *plan, GError **error)
{
    Policy policy = {0};
    Storage **homes = assign(pipeline, plan, policy);
    if ((policy.frugal = plan->device_bytes > plan->target.global_bytes / 2))
        homes = assign(pipeline, plan, policy);
    /* An output may end in an input's storage: two arrays then serve a chain of any length. */
    size_t apart = plan->device_bytes;
    if (reuses_inputs(pipeline) && has_large_scratch(plan)) {
        homes = assign(pipeline, plan, (Policy){policy.frugal, .lodges = true});
        if (plan->device_bytes >= apart)
            homes = assign(pipeline, plan, policy);
    }
    return check_memory(plan, error) ? (const Storage **)homes : NULL;
}
