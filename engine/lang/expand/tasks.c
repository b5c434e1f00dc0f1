/* The queues of an expansion. */
#include "lang/expand/expansion.h"

#include <inttypes.h>

static void enqueue(Expansion *expansion, ElementTask *task)
{
    ElementTask **last = &expansion->queues[task->round].last;
    *(*last ? &(*last)->next : &expansion->queues[task->round].first) = task;
    *last = task;
    task->next = NULL;
    task->state = TASK_QUEUED;
}

/* Its name never becomes ready, so nothing that depends on it is blamed. */
static bool start_faulty(Expansion *expansion, ElementTask *task)
{
    expansion->incomplete = true;
    if (task->element->kind <= ELEMENT_STRUCT && element_get(task->element, "name"))
        name_declare(expansion, task, SYMBOL_ARRAY);
    return false;
}

void block_enter(Expansion *expansion, ElementBlock *block, const Element *element)
{
    static const struct {
        Step *step;
        Round round;
        bool forms_need_it;
    } starts[] = {
        [ELEMENT_PARAM] = {start_param, ROUND_DECLARE, true},
        [ELEMENT_DIMENSION] = {start_dimension, ROUND_DECLARE, true},
        [ELEMENT_LET] = {start_let, ROUND_DECLARE, true},
        [ELEMENT_STRUCT] = {start_struct, ROUND_DECLARE, true},
        [ELEMENT_INPUT] = {start_input, ROUND_DECLARE, true},
        [ELEMENT_FOR] = {start_for, ROUND_DECLARE, true},
        [ELEMENT_IF] = {start_if, ROUND_DECLARE, true},
        [ELEMENT_OUTPUT] = {start_buffer, ROUND_DECLARE},
        [ELEMENT_BUFFER] = {start_buffer, ROUND_DECLARE},
        [ELEMENT_CONST] = {start_const, ROUND_DECLARE},
        [ELEMENT_REPEAT] = {start_repeat, ROUND_DECLARE},
        [ELEMENT_CARRY] = {start_carry, ROUND_DECLARE},
        [ELEMENT_USE] = {start_use, ROUND_DECLARE},
        [ELEMENT_PROGRAM] = {start_program, ROUND_DECLARE},
        [ELEMENT_MAP] = {start_map, ROUND_INTRODUCE},
        [ELEMENT_BUILTIN] = {start_builtin, ROUND_INTRODUCE},
        [ELEMENT_KERNEL] = {start_kernel, ROUND_INTRODUCE},
        [ELEMENT_ASSERT] = {start_assert, ROUND_BUILD},
    };
    block->tasks = ARENA_NEW(expansion->context.scratch, ElementTask, element->child_count);
    for (int i = 0; i < element->child_count; i++) {
        ElementKind kind = element->children[i]->kind;
        if (kind == ELEMENT_ELSE || (expansion->forms_only && !starts[kind].forms_need_it))
            continue;
        ElementTask *task = &block->tasks[block->task_count++];
        *task = (ElementTask){element->children[i], block, starts[kind].step, starts[kind].round,
                              .assumed = block->assumed};
        if (task->element->faulty)
            task_then(task, start_faulty, ROUND_DECLARE);
        enqueue(expansion, task);
    }
}

ElementBlock block_inside(const Expansion *expansion, const ElementTask *task)
{
    ElementBlock *outer = task->block;
    return (ElementBlock){{&outer->scope},
                          outer,
                          outer->home,
                          outer->frame,
                          outer->nest,
                          outer->group,
                          .depth = outer->depth + 1,
                          .assumed = expansion->context.assumed};
}

bool task_then(ElementTask *task, Step *step, Round round)
{
    task->step = step;
    task->round = round;
    return true;
}

void tasks_wake(Expansion *expansion, ElementTask **waiters)
{
    for (ElementTask *task = g_steal_pointer(waiters), *next; task; task = next) {
        next = task->next;
        enqueue(expansion, task);
    }
}

static void suspend(Expansion *expansion, ElementTask *task)
{
    const Context *context = &expansion->context;
    task->state = TASK_WAITING;
    task->awaited = (Name *)context->awaited;
    task->missing = context->missing;
    if (task->awaited) {
        task->next = task->awaited->waiters;
        task->awaited->waiters = task;
    } else {
        task->next = g_hash_table_lookup(expansion->unknown, context->missing);
        g_hash_table_insert(expansion->unknown, (char *)context->missing, task);
    }
}

static void append_notes(GString *message, const ElementBlock *block)
{
    for (int notes = 0; block && notes < 8; block = block->parent       ? block->parent
                                                    : block->frame->use ? block->frame->use->block
                                                                        : NULL) {
        const ElementTask *use = block->parent ? NULL : block->frame->use;
        if (block->counter)
            g_string_append_printf(message, "\n  where %s = %" PRId64, block->counter->name,
                                   block->counter->quantity.number.i);
        if (use)
            g_string_append_printf(message, "\n  in the graph used at %s:%d", use->element->where.file->path,
                                   use->element->where.line);
        notes += block->counter || use;
    }
}

void task_blame(Expansion *expansion, ElementTask *task, GError *error)
{
    g_autoptr(GString) message = g_string_new(error->message);
    append_notes(message, task->block);
    fail(&expansion->error, (ErrorCode)error->code, "%s", message->str);
    g_error_free(error);
    g_hash_table_add(expansion->blamed, (Element *)task->element);
    expansion->error_count++;
    task->state = TASK_FAILED;
}

void task_attempt(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    GError *error = NULL;
    *context = (Context){
        context->arena,   context->scratch, &task->block->scope,      &error,
        context->patient, context->advice,  .assumed = task->assumed, .graph = &expansion_surroundings};
    for (const LoopScope *nest = task->block->nest; nest; nest = nest->parent)
        context->guarded |= nest->loop->control.kind != LOOP_REPEAT;
    expansion->task = task;
    expansion->nest = task->block->nest;
    Step *step = g_steal_pointer(&task->step);
    PendingNode *nodes = task->nodes;
    if (expansion->error_count >= MAX_ERRORS ||
        (expansion->error && g_hash_table_contains(expansion->blamed, task->element))) {
        task->state = TASK_FAILED;
    } else if (step(expansion, task)) {
        task->state = TASK_DONE;
        if (task->step)
            enqueue(expansion, task);
    } else {
        task->nodes = nodes;
        task->step = step;
        task->state = TASK_FAILED;
        if (error) {
            expansion->guess->doubts += context->assumed;
            task_blame(expansion, task, error);
        } else if (context_is_waiting(context)) {
            suspend(expansion, task);
        }
    }
    context->error = NULL;
    context->advice = NULL;
}

void tasks_run(Expansion *expansion, Round last)
{
    for (Round round = 0; round <= last;) {
        ElementTask *task = expansion->queues[round].first;
        if (!task) {
            round++;
            continue;
        }
        if (!(expansion->queues[round].first = task->next))
            expansion->queues[round].last = NULL;
        task_attempt(expansion, task);
        round = 0;
    }
}

void tasks_walk(Expansion *expansion, ElementBlock *block, void (*visit)(Expansion *, ElementTask *))
{
    for (ElementTask *task = block->tasks; task < block->tasks + block->task_count; task++) {
        visit(expansion, task);
        for (int i = 0; i < task->block_count; i++)
            tasks_walk(expansion, &task->blocks[i], visit);
    }
}

const char *task_name(Expansion *expansion, const ElementTask *task)
{
    Context quiet = {expansion->context.arena, expansion->context.scratch, &task->block->scope,
                     .patient = true};
    const Expr *word = element_get(task->element, "name") ? element_get(task->element, "name")
                                                          : element_get(task->element, "out");
    const char *text =
        word && word->kind == EXPR_WORD ? evaluate_word(&quiet, word) : element_text(task->element, "out");
    text = text ? text : element_text(task->element, "entry");
    return text ? text : task->element->tag;
}

const char *task_label(Expansion *expansion, const ElementTask *task)
{
    const char *tag = task->element->tag, *name = task_name(expansion, task);
    return arena_printf(expansion->context.scratch, name != tag ? "%s '%s'" : "<%s>%.0s", tag, name);
}

bool take_assumed(Context *context, const ElementTask *task)
{
    bool assumed = context->assumed;
    context->assumed = task->assumed;
    return assumed;
}
