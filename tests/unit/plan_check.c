#include "plan_check.h"

#include "ir/formula.h"

/* A memory object that a command uses, with carries resolved. */
typedef struct {
    const Storage *storage;
    size_t offset, bytes;
    bool whole, writes;
} Touch;

typedef struct {
    const Plan *plan;
    const Storage **stands_for; /* by id: a carry's storage in the step being checked */
    char *fault;
} Checker;

static void check_block(Checker *checker, const Block *block, GArray *all);

static void require(Checker *checker, bool holds, const Command *command, const char *fault)
{
    if (!holds && !checker->fault)
        checker->fault = g_strdup_printf("command %d (%s) %s", command->id, command->label, fault);
}

static const Storage *resolve(const Checker *checker, const Storage *storage)
{
    return storage->kind == STORAGE_CARRY ? checker->stands_for[storage->id] : storage;
}

static void touch_storage(const Checker *checker, const Storage *storage, bool writes, GArray *touches)
{
    storage = resolve(checker, storage);
    Touch touch = {storage, 0, storage->bytes, true, writes};
    g_array_append_val(touches, touch);
}

static void touch_view(const Checker *checker, const View *view, bool writes, GArray *touches)
{
    if (view && view->whole) {
        touch_storage(checker, view->storage, writes, touches);
    } else if (view) {
        Touch touch = {resolve(checker, view->storage), view->offset, view->bytes, false, writes};
        g_array_append_val(touches, touch);
    }
}

/* The kernel's source says which arguments it may write: all but pointers to const and read-only images. Only
 * the wrappers around users' kernels leave const out, and there the plan is taken at its word. */
static bool may_write(const Command *command, const View *view, const char *parameter)
{
    if (strcmp(command->launch->entry, "cldag_call") != 0)
        return !strstr(parameter, "const") && !strstr(parameter, "read_only");
    for (int i = 0; i < command->use_count; i++)
        if (command->uses[i].view == view)
            return command->uses[i].writes;
    return true;
}

static void touch_launch(Checker *checker, const Command *command, GArray *touches)
{
    const Launch *launch = command->launch;
    touch_view(checker, launch->given.view, false, touches);
    g_autofree char *head = g_strdup_printf("void %s(", launch->entry);
    const char *start = strstr(launch->program->text, head);
    g_autofree char *list = start ? g_strndup(start, strcspn(start, ")")) : g_strdup("");
    g_auto(GStrv) parameters = g_strsplit(list, ",", -1);
    require(checker, (int)g_strv_length(parameters) == launch->arg_count, command,
            "has not as many arguments as its kernel has parameters");
    for (int i = 0; i < launch->arg_count && parameters[i]; i++) {
        const LaunchArg *arg = &launch->args[i];
        if (arg->kind == LAUNCH_VIEW)
            touch_view(checker, arg->view, may_write(command, arg->view, parameters[i]), touches);
        for (int part = 0; part < arg->part_count; part++)
            touch_view(checker, arg->parts[part].view, false, touches);
    }
}

/* The first step, and one of each parity after it, are all the ways in which carries can lie. */
static void touch_repeat(Checker *checker, const LoopCommand *repeat, GArray *touches)
{
    for (int64_t step = 0; step < MIN(repeat->count, 3); step++) {
        for (int i = 0; i < repeat->carry_count; i++) {
            const PingPong *carry = &repeat->carries[i];
            bool on_spare = carry->spare && (repeat->count - 1 - step) % 2;
            checker->stands_for[carry->current->id] = resolve(checker, step ? carry->next : carry->init);
            checker->stands_for[carry->next->id] = resolve(checker, on_spare ? carry->spare : carry->final);
            touch_storage(checker, carry->current, false, touches);
            if (repeat->formula || (on_spare && repeat->until))
                touch_storage(checker, carry->final, true, touches);
        }
        check_block(checker, &repeat->body, touches);
        touch_view(checker, repeat->until, false, touches);
    }
    touch_view(checker, repeat->steps, true, touches);
    touch_view(checker, repeat->given.view, false, touches);
}

static GArray *touches_of(Checker *checker, const Command *command)
{
    GArray *touches = g_array_new(FALSE, FALSE, sizeof(Touch));
    switch (command->kind) {
    case COMMAND_LAUNCH: touch_launch(checker, command, touches); break;
    case COMMAND_REPEAT: touch_repeat(checker, command->repeat, touches); break;
    case COMMAND_FILL:
    case COMMAND_COPY:
        touch_view(checker, command->move->from, false, touches);
        touch_view(checker, command->move->to, true, touches);
        require(checker, command->move->to_offset + command->move->bytes <= command->move->to->bytes, command,
                "writes past the end of its view");
        break;
    case COMMAND_JOIN: break;
    }
    return touches;
}

static bool clash(const Touch *a, const Touch *b)
{
    return a->storage == b->storage && (a->writes || b->writes) && a->offset < b->offset + b->bytes &&
           b->offset < a->offset + a->bytes;
}

static bool any_clash(const GArray *first, const GArray *second)
{
    for (guint i = 0; i < first->len; i++)
        for (guint j = 0; j < second->len; j++)
            if (clash(&g_array_index(first, Touch, i), &g_array_index(second, Touch, j)))
                return true;
    return false;
}

static void check_touches(Checker *checker, const Command *command, const GArray *touches)
{
    for (guint i = 0; i < touches->len; i++) {
        const Touch *touch = &g_array_index(touches, Touch, i);
        StorageKind kind = touch->storage->kind;
        require(checker, touch->offset % checker->plan->target.alignment == 0, command,
                "uses a misaligned sub-buffer");
        require(checker, touch->bytes > 0 && touch->offset + touch->bytes <= touch->storage->bytes, command,
                "uses a sub-buffer that is empty or outside its parent");
        require(checker,
                !touch->writes || touch->storage->given_up ||
                    (kind != STORAGE_INPUT && kind != STORAGE_CONST),
                command, "writes an input or a const");
        for (guint j = 0; j < i; j++) {
            const Touch *other = &g_array_index(touches, Touch, j);
            bool one_object = touch->whole == other->whole && touch->offset == other->offset &&
                              touch->bytes == other->bytes;
            require(checker, one_object || !clash(touch, other), command,
                    "writes a memory object and uses another that overlaps it");
        }
    }
}

/* after[i * count + j] says whether waits alone put command i after command j. */
static bool *order_by_waits(Checker *checker, const GPtrArray *commands)
{
    size_t count = commands->len;
    bool *after = g_new0(bool, count *count);
    g_autofree bool *awaited = g_new0(bool, count);
    for (size_t i = 0; i < count; i++) {
        const Command *command = commands->pdata[i];
        bool *mine = &after[i * count];
        for (int w = 0; w < command->wait_count; w++) {
            size_t on = command->waits[w].on->index;
            if (on >= i || commands->pdata[on] != command->waits[w].on) {
                require(checker, false, command, "waits for a command that is not before it in its block");
                return after;
            }
            for (size_t j = 0; j < on; j++)
                mine[j] |= after[on * count + j];
        }
        for (int w = 0; w < command->wait_count; w++) {
            int on = command->waits[w].on->index;
            require(checker, !mine[on], command, "has a wait that its other waits imply");
            mine[on] = awaited[on] = true;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const Command *command = commands->pdata[i];
        require(checker, awaited[i] || command->last, command, "is neither waited for nor marked as last");
    }
    return after;
}

/* Appends to `all` what the block touches. */
static void check_block(Checker *checker, const Block *block, GArray *all)
{
    const GPtrArray *commands = block->commands;
    const Plan *plan = checker->plan;
    g_autofree bool *after = order_by_waits(checker, commands);
    g_autoptr(GPtrArray) earlier = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < commands->len; i++) {
        const Command *command = commands->pdata[i];
        GArray *touches = touches_of(checker, command);
        require(checker, command->queue >= 0 && command->queue < plan->queue_count, command, "has no queue");
        require(checker, plan->in_order || plan->target.out_of_order, command, "needs an out-of-order queue");
        if (command->kind != COMMAND_REPEAT)
            check_touches(checker, command, touches);
        for (guint j = 0; j < i && !checker->fault; j++) {
            if (after[i * commands->len + j] || !any_clash(touches, earlier->pdata[j]))
                continue;
            g_autofree char *fault =
                g_strdup_printf("races with command %d", ((const Command *)commands->pdata[j])->id);
            require(checker, false, command, fault);
        }
        g_array_append_vals(all, touches->data, touches->len);
        g_ptr_array_add(earlier, touches);
    }
}

/* Runs a plan without its arithmetic: each byte of storage only says which buffer it belongs to. */

enum { UNWRITTEN = 0, ANY_BUFFER = -1, MOST_FOLLOWED_BYTES = 4 << 20 };

typedef struct {
    Checker checker;
    int **owners; /* by storage, for each byte: UNWRITTEN, ANY_BUFFER, or 1 + the contents */
    int64_t steps[MAX_VARIABLES];
    bool by_data; /* some loop's steps depended on data */
    bool least;   /* whatever data decides takes its least value, rather than its greatest */
} Follower;

static void follow_block(Follower *follower, const Block *block);

static void set_owner(Follower *follower, const Storage *storage, size_t bytes, int owner)
{
    for (size_t i = 0; i < bytes; i++)
        follower->owners[storage->id][i] = owner;
}

static bool is_written(const Follower *follower, const Storage *storage, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        if (follower->owners[storage->id][i] == UNWRITTEN)
            return false;
    return true;
}

/* Follows the elements along `axis` and later ones, from the element `start`. Returns false at a bad read. */
static bool follow_elements(Follower *follower, const ElementUse *use, const Span *box, int axis,
                            int64_t start)
{
    const Buffer *buffer = use->region.buffer;
    if (axis == buffer->shape.rank) {
        size_t size = type_size(buffer->type);
        int *owners = follower->owners[resolve(&follower->checker, use->storage)->id] + (size_t)start * size;
        int owner = use->storage->kind == STORAGE_CARRY ? ANY_BUFFER : 1 + use->contents;
        for (size_t i = 0; use->writes && i < size; i++)
            owners[i] = owner;
        return *owners != UNWRITTEN && (*owners == owner || *owners == ANY_BUFFER || owner == ANY_BUFFER);
    }
    const Subscript *at = use->at ? &use->at[axis] : NULL;
    int64_t step =
        at && at->axis >= 0 && at->value < 0 && at->border == BORDER_NONE ? MAX(ABS(at->scale), 1) : 1;
    for (int64_t i = box[axis].lo; i < box[axis].hi; i += step)
        if (!follow_elements(follower, use, box, axis + 1, start * buffer->shape.dims[axis] + i))
            return false;
    return true;
}

static void follow_element_use(Follower *follower, const Command *command, const ElementUse *use)
{
    const Region *region = &use->region;
    Span box[MAX_RANK];
    region_box_at(region, follower->steps, box);
    for (int axis = 0; axis < region->buffer->shape.rank; axis++)
        box[axis] = region->moves && region->moves[axis] ? box[axis] : region->reach[axis];
    if (follow_elements(follower, use, box, 0, 0))
        return;
    g_autofree char *text = region_text(region),
                    *fault = g_strdup_printf("reads %s, which is not all written", text);
    require(&follower->checker, false, command, fault);
}

static Span choose_steps(Follower *follower, const LoopCommand *repeat)
{
    Number value = number_int(repeat->count);
    Extremes allowed = {0, repeat->kind == LOOP_AT ? 0 : MIN(repeat->count, 3)};
    if (repeat->given.view && repeat->kind == LOOP_AT)
        formula_extremes(repeat->formula, &allowed, NULL);
    follower->steps[repeat->depth] = follower->least ? allowed.least : allowed.most;
    if (repeat->formula)
        formula_eval(repeat->formula, follower->steps, &value, NULL);
    if (repeat->kind == LOOP_REPEAT || repeat->kind == LOOP_AT)
        return repeat->kind == LOOP_AT ? (Span){value.i, value.i + 1} : (Span){0, value.i};
    return (Span){0, (number_as_double(value) != 0) == (repeat->kind == LOOP_THEN)};
}

static void follow_repeat(Follower *follower, const Command *command)
{
    Checker *checker = &follower->checker;
    const LoopCommand *repeat = command->repeat;
    const PingPong *end = repeat->carries + repeat->carry_count;
    Span steps = choose_steps(follower, repeat);
    follower->by_data |= repeat->until || repeat->given.view;
    int64_t last = repeat->until && follower->least ? MIN(steps.hi, 1) : steps.hi;
    for (const PingPong *carry = repeat->carries; carry < end; carry++)
        checker->stands_for[carry->next->id] = resolve(checker, carry->init);
    for (int64_t step = steps.lo; step < last && !checker->fault; step++) {
        follower->steps[repeat->depth] = step;
        for (const PingPong *carry = repeat->carries; carry < end; carry++) {
            checker->stands_for[carry->current->id] = resolve(checker, carry->next);
            const Storage *next =
                resolve(checker, carry->spare && (steps.hi - 1 - step) % 2 ? carry->spare : carry->final);
            checker->stands_for[carry->next->id] = next;
            if (carry->spare && !carry->primed)
                set_owner(follower, next, carry->bytes, UNWRITTEN);
        }
        follow_block(follower, &repeat->body);
        for (const PingPong *carry = repeat->carries; carry < end; carry++)
            require(checker, is_written(follower, resolve(checker, carry->next), carry->bytes), command,
                    "leaves part of a carry unwritten");
    }
    for (const PingPong *carry = repeat->carries; carry < end; carry++)
        set_owner(follower, resolve(checker, carry->final), carry->bytes,
                  is_written(follower, resolve(checker, carry->next), carry->bytes) ? ANY_BUFFER : UNWRITTEN);
    if (repeat->steps)
        set_owner(follower, resolve(checker, repeat->steps->storage), sizeof(int64_t), ANY_BUFFER);
}

static void follow_block(Follower *follower, const Block *block)
{
    FOR_EACH (const Command, command, block->commands) {
        if (command->kind == COMMAND_REPEAT)
            follow_repeat(follower, command);
        for (int i = 0; i < command->element_use_count && !follower->checker.fault; i++)
            follow_element_use(follower, command, &command->element_uses[i]);
    }
}

static char *check_contents(const Plan *plan)
{
    char *fault = NULL;
    for (int least = 0; least < 2 && !fault && plan->device_bytes <= MOST_FOLLOWED_BYTES; least++) {
        g_autoptr(Arena) arena = arena_new();
        Follower follower = {{plan, ARENA_NEW(arena, const Storage *, plan->storages->len)},
                             ARENA_NEW(arena, int *, plan->storages->len),
                             .least = least};
        FOR_EACH (const Storage, storage, plan->storages) {
            follower.owners[storage->id] = ARENA_NEW(arena, int, storage->bytes);
            if (storage->kind == STORAGE_INPUT || storage->kind == STORAGE_CONST)
                set_owner(&follower, storage, storage->bytes, ANY_BUFFER);
        }
        follow_block(&follower, &plan->once);
        follow_block(&follower, &plan->main);
        fault = follower.checker.fault;
        FOR_EACH (const Port, port, plan->outputs)
            if (!fault && !is_written(&follower, port->storage, buffer_bytes(port->buffer)))
                fault = g_strdup_printf("the output %s is not all written", port->buffer->name);
        if (!follower.by_data)
            break;
    }
    return fault;
}

char *plan_check(const Plan *plan)
{
    g_autofree const Storage **stands_for = g_new0(const Storage *, plan->storages->len);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Touch));
    Checker checker = {plan, stands_for, NULL};
    check_block(&checker, &plan->once, all);
    guint first_of_main = all->len;
    check_block(&checker, &plan->main, all);
    for (guint i = first_of_main; i < all->len && !checker.fault; i++) {
        const Touch *touch = &g_array_index(all, Touch, i);
        if (touch->writes && touch->storage->shared)
            return g_strdup_printf("an item writes storage %d, which all items share", touch->storage->id);
    }
    return checker.fault ? checker.fault : check_contents(plan);
}
