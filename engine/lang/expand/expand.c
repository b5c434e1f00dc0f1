#include "lang/expand/expansion.h"

#include <string.h>

typedef struct {
    const Document *document;
    const Bindings *bindings;
    ExpandMode mode;
    const GError *known; /* the faults of elements that are left out */
} Request;

static void begin(Expansion *expansion, const Request *request, Guess *guess)
{
    Arena *arena = arena_new(), *scratch = arena_new();
    Graph *graph = ARENA_NEW(arena, Graph, 1);
    *graph = (Graph){.arena = arena, .name = request->document->name};
    GPtrArray **lists[] = {&graph->buffers, &graph->inputs,  &graph->outputs,
                           &graph->nodes,   &graph->entries, &graph->assertions,
                           &graph->files,   &graph->records, &graph->faults};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = arena_list(arena);
    expansion->context = (Context){arena, scratch, .patient = true};
    expansion->graph = graph;
    expansion->bindings = request->bindings
                              ? request->bindings
                              : arena_adopt(scratch, bindings_new(), (GDestroyNotify)bindings_free);
    expansion->mode = request->mode;
    expansion->guess = guess;
    expansion->error = request->known ? g_error_copy(request->known) : NULL;
    expansion->top = (Frame){request->document, .prefix = ""};
    expansion->root = (ElementBlock){.home = &expansion->root, .frame = &expansion->top};
    expansion->unknown = arena_table(scratch, g_str_hash, g_str_equal);
    expansion->shared = arena_adopt(scratch, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                    (GDestroyNotify)g_hash_table_unref);
    expansion->memos = arena_table(scratch, NULL, NULL);
    expansion->named = arena_table(scratch, NULL, NULL);
    expansion->blamed = arena_table(scratch, NULL, NULL);
    add_once(expansion, graph->files, request->document->file);
    block_enter(expansion, &expansion->root, request->document->root);
    tasks_run(expansion, ROUND_UNROLL);
}

/* The graph, unless there was an error or it is not wanted. */
static Graph *end(Expansion *expansion, GError **error)
{
    arena_free(expansion->context.scratch);
    if (!expansion->error && !expansion->forms_only)
        return expansion->graph;
    arena_free(expansion->graph->arena);
    if (expansion->error)
        fail(error, (ErrorCode)expansion->error->code, "%s%s", expansion->error->message,
             expansion->error_count >= MAX_ERRORS ? "\nnote: there may be more errors" : "");
    g_clear_error(&expansion->error);
    return NULL;
}

static void collect(Expansion *expansion, ElementTask *task)
{
    Graph *graph = expansion->graph;
    ElementKind kind = task->element->kind;
    bool ready = task->name && task->name->symbol.ready && !task->block->frame->use;
    if (ready && kind == ELEMENT_INPUT)
        list_input(expansion, task);
    if (ready && kind == ELEMENT_OUTPUT)
        g_ptr_array_add(graph->outputs, (Buffer *)task->name->symbol.region.buffer);
    for (PendingNode *pending = task->nodes; pending; pending = pending->next) {
        if (pending->assertion)
            g_ptr_array_add(graph->assertions, (Assertion *)pending->assertion);
        if (pending->carry)
            loop_add_carry(graph->arena, pending->nest->loop, pending->carry);
        pending->node.id = graph->node_count++;
        g_ptr_array_add(pending->nest ? pending->nest->loop->body : graph->nodes, &pending->node);
    }
}

static void excuse_target(Expansion *expansion, Scope *scope, const Expr *target)
{
    Context quiet = {expansion->context.scratch, expansion->context.scratch, scope, .patient = true};
    Region region;
    while (target && target->kind == EXPR_SUBSCRIPT)
        target = target->args[0];
    if (target && evaluate_region_for(&quiet, target, REGION_AROUND, &region))
        g_hash_table_add(expansion->blamed, (Buffer *)region.buffer);
}

/* What a failed node should have written is no gap of its own. */
static void excuse_gaps(Expansion *expansion, ElementTask *task)
{
    const Element *element = task->element, *wire = task->name ? task_wire(task) : NULL;
    Scope *scope = &task->block->scope;
    if (task->state == TASK_DONE)
        return;
    excuse_target(expansion, scope, element_get(element, "out"));
    excuse_target(expansion, scope, element_get(element, "steps"));
    excuse_target(expansion, scope->parent, element_get(element, "final"));
    for (int i = 0; element->kind == ELEMENT_KERNEL && i < element->child_count; i++)
        excuse_target(expansion, scope, element_get(element->children[i], "out"));
    if (wire)
        excuse_target(expansion, &task->block->frame->use->block->scope, element_get(wire, "out"));
    if (wire && task->name->symbol.ready && task->name->symbol.kind == SYMBOL_ARRAY)
        g_hash_table_add(expansion->blamed, (Buffer *)task->name->symbol.region.buffer);
}

static void check_flow(Expansion *expansion)
{
    Graph *graph = expansion->graph;
    if (expansion->error)
        tasks_walk(expansion, &expansion->root, excuse_gaps);
    forward_steps(graph);
    int count = join_branches(graph, expansion->blamed, &expansion->error);
    count += flow_check(graph, expansion->blamed, expansion->incomplete, &expansion->error);
    expansion->error_count += count;
    expansion->guess->doubts += count + (int)graph->faults->len;
    expansion->guess->faults += (int)graph->faults->len;
    if (expansion->mode != EXPAND_DRAW || expansion->error)
        FOR_EACH (const Fault, fault, graph->faults)
            fail(&expansion->error, ERROR_GRAPH, "%s", fault->message);
}

/* A name such as level7 may look like a declared one and still not exist. */
static void check_inputs_exist(Expansion *expansion)
{
    GHashTableIter walk;
    void *name;
    for (g_hash_table_iter_init(&walk, expansion->bindings->inputs);
         !expansion->error && g_hash_table_iter_next(&walk, &name, NULL);) {
        const Name *found = (const Name *)scope_own(&expansion->root.scope, name);
        if (!found || found->role != BUFFER_INPUT)
            fail(&expansion->error, ERROR_USAGE, "%s has no input named '%s'",
                 expansion->top.document->file->path, (const char *)name);
    }
}

/* Makes an output of an intermediate buffer. */
static void expose(Expansion *expansion, const char *name)
{
    Buffer *found = NULL;
    int count = 0;
    Suggestion suggestion = {.word = name};
    FOR_EACH (Buffer, buffer, expansion->graph->buffers) {
        if (!g_hash_table_contains(expansion->named, buffer) || buffer->role != BUFFER_TEMPORARY)
            continue;
        suggestion_offer(&suggestion, buffer->name);
        if (strcmp(buffer->name, name) == 0) {
            found = buffer;
            count++;
        }
    }
    g_autofree char *hint = suggestion_text(&suggestion);
    const Name *own = found ? g_hash_table_lookup(expansion->named, found) : NULL;
    if (!found)
        fail(&expansion->error, ERROR_USAGE, "%s has no output or intermediate buffer named '%s'%s",
             expansion->top.document->file->path, name, hint);
    else if (count > 1 || own->block->nest)
        fail_at(&expansion->error, ERROR_USAGE, found->where, "'%s' cannot be saved: %s", name,
                count > 1
                    ? "several buffers have that name\ngive each its own, as in name{i} or <use name=...>"
                    : "it belongs to a step of a <repeat>\nhand it out with <carry final=\"...\">");
    else {
        found->role = BUFFER_OUTPUT;
        g_ptr_array_add(expansion->graph->outputs, found);
    }
}

static Graph *attempt(void *data, Guess *guess, GError **error)
{
    Expansion expansion = {0};
    begin(&expansion, data, guess);
    if (expansion.mode != EXPAND_RUN)
        close_dimensions(&expansion);
    else if (!expansion.error)
        tasks_walk(&expansion, &expansion.root, refuse_unbound_input);
    tasks_run(&expansion, ROUND_BUILD);
    if (expansion.mode == EXPAND_DRAW)
        break_cycles(&expansion);
    check_inputs_exist(&expansion);
    /* With the wrong bindings, nothing else that is wrong means much. */
    if (!expansion.error || expansion.error->code == ERROR_GRAPH) {
        report_stalls(&expansion);
        tasks_walk(&expansion, &expansion.root, collect);
        FOR_EACH (const char, name, expansion.bindings->exposed)
            if (!expansion.error)
                expose(&expansion, name);
        check_flow(&expansion);
    }
    guess->faults += expansion.error_count + (expansion.incomplete ? MAX_ERRORS : 0);
    guess->work = expansion.element_count + expansion.root.task_count;
    return end(&expansion, error);
}

static bool check_values(const Document *document, const Bindings *bindings, GError **error)
{
    GHashTableIter walk;
    void *name;
    bool ok = true;
    for (g_hash_table_iter_init(&walk, bindings->values); g_hash_table_iter_next(&walk, &name, NULL);) {
        const Declaration *declared = document_find(document, name, error);
        if (declared && declared->kind > DECLARED_DIMENSION)
            fail(error, ERROR_USAGE, "'%s' is an %s, so it takes an array and not a value",
                 (const char *)name, declared->kind == DECLARED_INPUT ? "input" : "output");
        ok &= declared && declared->kind <= DECLARED_DIMENSION;
    }
    return ok;
}

Graph *graph_expand(const Document *document, const Bindings *bindings, ExpandMode mode, GError **error)
{
    if (bindings && !check_values(document, bindings, error))
        return NULL;
    return guess_search(attempt, &(Request){document, bindings, mode}, document->file->text,
                        mode == EXPAND_DRAW, error);
}

void document_check_rest(const Document *document, GError **error)
{
    g_autoptr(GError) known = g_steal_pointer(error);
    guess_search(attempt, &(Request){document, NULL, EXPAND_CHECK, known}, document->file->text, false,
                 error);
}

bool document_input_form(const Document *document, const Bindings *bindings, const char *name,
                         InputForm *form, GError **error)
{
    if (!document_find(document, name, error))
        return false;
    Expansion expansion = {.forms_only = true};
    begin(&expansion, &(Request){document, bindings, EXPAND_RUN}, &(Guess){0});
    const Name *input = (const Name *)scope_own(&expansion.root.scope, name);
    if (input && input->role == BUFFER_INPUT && input->task)
        input_form(&expansion, input->task, form);
    else if (!expansion.error)
        fail(&expansion.error, ERROR_USAGE, "%s has no input named '%s'", document->file->path, name);
    bool ok = !expansion.error;
    end(&expansion, error);
    return ok;
}
