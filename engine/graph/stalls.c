/* Why tasks still wait when there is nothing left to run. */
#include "graph/expansion.h"

static bool has_children(ElementKind kind)
{
    return kind == ELEMENT_FOR || kind == ELEMENT_REPEAT || kind == ELEMENT_USE;
}

static void note_failed_block(Expansion *expansion, Task *task)
{
    /* A name with braces that could not be spelt out hides a name just as a block does. */
    bool unnamed = task->stage <= STAGE_INTRODUCE && !task->name && !has_children(task->element->kind);
    expansion->incomplete |=
        task->state == TASK_FAILED && (unnamed || (has_children(task->element->kind) && !task->blocks));
}

static void report_unknown(Expansion *expansion, Task *task, bool early)
{
    if (task->state != TASK_WAITING || task->awaited || expansion->incomplete ||
        early != (task->stage <= STAGE_INTRODUCE && !task->name))
        return;
    task_attempt(expansion, task);
}

static void report_early_unknown(Expansion *expansion, Task *task)
{
    report_unknown(expansion, task, true);
}

static void report_late_unknown(Expansion *expansion, Task *task)
{
    report_unknown(expansion, task, false);
}

static Task *provider(const Name *name)
{
    return name->declarer ? name->declarer : name->carrier ? name->carrier : name->writer;
}

static void note_blocked_block(Expansion *expansion, Task *task)
{
    const Task *cause =
        task->state == TASK_WAITING && task->awaited && !task->blocks && has_children(task->element->kind)
            ? task
            : NULL;
    expansion->incomplete |= cause != NULL;
}

static void refuse_unwritten(Expansion *expansion, Task *task, const Name *name)
{
    GError *error = NULL;
    Suggestion suggestion = {.word = name->symbol.name};
    for (const Symbol *other = name->block->scope.symbols; other; other = other->next)
        if (((const Name *)other)->implicit)
            suggestion_offer(&suggestion, other->name);
    if (name->sliced)
        fail_at(&error, ERROR_GRAPH, name->symbol.where,
                "'%s' is written in parts, so it must declare its %s\nonly a node that writes all of a "
                "buffer can infer them",
                name->symbol.name,
                name->declared.shaped      ? "type"
                : name->declared.type.kind ? "shape"
                                           : "type and shape");
    else if (suggestion.best)
        fail_at(&error, ERROR_GRAPH, name->symbol.where,
                "no node writes '%s'\na node writes '%s': did you mean '%s' there?", name->symbol.name,
                suggestion.best, name->symbol.name);
    else
        fail_at(&error, ERROR_GRAPH, name->symbol.where, "no node writes '%s'\nadd one with out=\"%s\"",
                name->symbol.name, name->symbol.name);
    task_blame(expansion, task, error);
}

static const char *task_label(Expansion *expansion, const Task *task)
{
    Context quiet = {expansion->context.arena, expansion->context.scratch, &task->block->scope};
    const Expr *name = element_get(task->element, "name");
    const char *text = name ? evaluate_word(&quiet, name) : NULL;
    return arena_printf(quiet.scratch, text ? "<%s> '%s'" : "<%s>%.0s", task->element->tag, text ? text : "");
}

static void refuse_cycle(Expansion *expansion, Task *first)
{
    g_autoptr(GString) steps = g_string_new(NULL);
    g_autoptr(GString) labels = g_string_new(NULL);
    const Task *task = first;
    int length = 0;
    bool data = false;
    do {
        data |= task->stage == STAGE_BUILD;
        if (length++ < MAX_LISTED) {
            g_string_append_printf(labels, "%s -> ", task->awaited->symbol.name);
            g_string_append_printf(steps, "\n%s (line %d) needs '%s'", task_label(expansion, task),
                                   task->element->where.line, task->awaited->symbol.name);
        }
        task = provider(task->awaited);
    } while (task != first);
    if (length > MAX_LISTED)
        g_string_append_printf(steps, "\nand %d more", length - MAX_LISTED);
    GError *error = NULL;
    fail_at(&error, ERROR_GRAPH, first->element->where, "there is a cycle: %s%s%s%s", labels->str,
            length > MAX_LISTED ? "..." : first->awaited->symbol.name, steps->str,
            data ? "\n" CYCLE_ADVICE : "");
    task_blame(expansion, first, error);
}

/* Follows what the task waits for until it finds the cause, unless that has been reported. */
static void trace(Expansion *expansion, Task *start)
{
    Task *task = start, *last = NULL;
    for (; task && task->state == TASK_WAITING && task->awaited; task = provider(task->awaited)) {
        task->state = TASK_TRACED;
        last = task;
    }
    bool news = last && expansion->error_count < MAX_ERRORS &&
                !g_hash_table_contains(expansion->blamed, last->element);
    if (news && task && task->state == TASK_TRACED &&
        !g_hash_table_contains(expansion->blamed, task->element)) {
        refuse_cycle(expansion, task);
    } else if (news && !task && (!expansion->incomplete || !expansion->error) && !last->awaited->blamed) {
        last->awaited->blamed = true;
        refuse_unwritten(expansion, last, last->awaited);
    }
    for (task = start; last; task = provider(task->awaited)) {
        task->state = TASK_FAILED;
        last = task == last ? NULL : last;
    }
}

void report_stalls(Expansion *expansion)
{
    Block *root = &expansion->root;
    expansion->context.patient = false;
    tasks_walk(expansion, root, note_failed_block);
    if (expansion->error)
        tasks_walk(expansion, root, note_blocked_block);
    tasks_walk(expansion, root, report_early_unknown);
    tasks_walk(expansion, root, note_failed_block);
    tasks_walk(expansion, root, report_late_unknown);
    tasks_walk(expansion, root, note_blocked_block);
    tasks_walk(expansion, root, trace);
}
