/* Why tasks still wait when there is nothing left to run. */
#include "lang/expand/expansion.h"

static bool has_children(ElementKind kind)
{
    return kind == ELEMENT_FOR || kind == ELEMENT_REPEAT || kind == ELEMENT_IF || kind == ELEMENT_USE;
}

/* A block that was not entered hides names and writers, and so does a name that could not be spelt out. */
static void note_hidden(Expansion *expansion, ElementTask *task)
{
    bool stopped = task->state == TASK_FAILED || task->state == TASK_WAITING;
    expansion->incomplete |=
        stopped &&
        (has_children(task->element->kind) ? !task->blocks : task->round <= ROUND_INTRODUCE && !task->name);
}

/* An element that declares or writes the name somewhere, whether or not that can be seen from here. */
static const Element *find_maker(const Element *element, const char *name, const Element **around)
{
    static const char *const makers[] = {"out", "final", "steps", "next", "name"};
    bool declares =
        (element->kind > ELEMENT_GRAPH && element->kind <= ELEMENT_STRUCT) || element->kind == ELEMENT_CARRY;
    for (size_t i = 0; i < G_N_ELEMENTS(makers) - !declares; i++)
        if (element_text(element, makers[i]) && template_matches(element_text(element, makers[i]), name))
            return element;
    for (int i = 0; element->faulty && i < element->setting_count; i++)
        if (strstr(element->settings[i].text, name) || template_matches(element->settings[i].text, name))
            return element;
    for (int i = 0; i < element->child_count; i++) {
        const Element *maker = find_maker(element->children[i], name, around);
        if (maker && !*around && has_children(element->kind) && element->kind != ELEMENT_USE)
            *around = element;
        if (maker)
            return maker;
    }
    return NULL;
}

static void report_unknown(Expansion *expansion, ElementTask *task, bool only_certain)
{
    if (task->state != TASK_WAITING || task->awaited ||
        g_hash_table_contains(expansion->blamed, task->element) || expansion->searches++ > MAX_ERRORS)
        return;
    const Element *around = NULL,
                  *maker = find_maker(task->block->frame->document->root, task->missing, &around);
    if (maker && expansion->incomplete && (only_certain || expansion->error))
        return;
    Context *context = &expansion->context;
    if (maker && around && around->kind == ELEMENT_FOR)
        context->advice = arena_printf(context->scratch,
                                       "the <for> on line %d makes such a name, but not this one here: a "
                                       "plain name belongs to one copy, and one with {%s} is seen outside",
                                       around->where.line, element_text(around, "var"));
    else if (maker && around && around->kind == ELEMENT_IF)
        context->advice =
            arena_printf(context->scratch,
                         "the <if> on line %d makes it only in a branch that is not taken, or keeps it "
                         "to that branch",
                         around->where.line);
    else if (maker && around)
        context->advice = arena_printf(
            context->scratch,
            "it belongs to the body of the <repeat> on line %d; hand a value out with <carry final=\"...\">",
            around->where.line);
    task_attempt(expansion, task);
}

static void report_certain_unknown(Expansion *expansion, ElementTask *task)
{
    report_unknown(expansion, task, true);
}

static void report_other_unknown(Expansion *expansion, ElementTask *task)
{
    report_unknown(expansion, task, false);
}

static ElementTask *provider(const Name *name)
{
    return name->declarer ? name->declarer : name->carrier ? name->carrier : name->writer;
}

static void refuse_unwritten(Expansion *expansion, ElementTask *task, const Name *name)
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

static void refuse_cycle(Expansion *expansion, ElementTask *first)
{
    g_autoptr(GString) steps = g_string_new(NULL);
    g_autoptr(GString) labels = g_string_new(NULL);
    const ElementTask *task = first;
    int length = 0;
    bool data = false;
    do {
        data |= task->round == ROUND_BUILD;
        if (length++ < MAX_LISTED) {
            g_string_append_printf(labels, "%s -> ", task_name(expansion, task));
            g_string_append_printf(steps, "\n%s '%s' (line %d) needs %s", task->element->tag,
                                   task_name(expansion, task), task->element->where.line,
                                   task->awaited->symbol.name);
        }
        task = provider(task->awaited);
    } while (task != first);
    if (length > MAX_LISTED)
        g_string_append_printf(steps, "\nand %d more", length - MAX_LISTED);
    GError *error = NULL;
    fail_at(&error, ERROR_GRAPH, first->element->where, "there is a cycle: %s%s%s%s", labels->str,
            length > MAX_LISTED ? "..." : task_name(expansion, first), steps->str,
            data ? "\n" CYCLE_ADVICE : "");
    task_blame(expansion, first, error);
}

/* Follows what the task waits for until it finds the cause, unless that has been reported. */
static void trace(Expansion *expansion, ElementTask *start)
{
    ElementTask *task = start, *last = NULL;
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
    ElementBlock *root = &expansion->root;
    expansion->context.patient = false;
    tasks_walk(expansion, root, note_hidden);
    tasks_walk(expansion, root, report_certain_unknown);
    expansion->searches = 0;
    tasks_walk(expansion, root, report_other_unknown);
    tasks_walk(expansion, root, trace);
}

static void break_cycle(Expansion *expansion, ElementTask *task)
{
    if (task->state != TASK_WAITING || expansion->searches++ > MAX_ERRORS)
        return;
    /* After more steps than there are tasks, the walk is going round. */
    for (int64_t steps = expansion->element_count + expansion->root.task_count; steps >= 0; steps--)
        if (!task->awaited || !(task = provider(task->awaited)) || task->state != TASK_WAITING)
            return;
    Name *name = task->awaited;
    if (!name || name->declarer || name->carrier)
        return;
    const Buffer *model = NULL;
    FOR_EACH (const Buffer, buffer, expansion->graph->buffers)
        model = !model || buffer->shape.rank > model->shape.rank ? buffer : model;
    expansion->context.assumed = expansion->guess->made->len > 0;
    name_settle(expansion, name, type_of(SCALAR_FLOAT), model ? &model->shape : &(Shape){0});
    tasks_run(expansion, ROUND_BUILD);
}

void break_cycles(Expansion *expansion)
{
    tasks_walk(expansion, &expansion->root, break_cycle);
    expansion->searches = 0;
}
