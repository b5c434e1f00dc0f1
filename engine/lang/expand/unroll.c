/* <for>, and the limit on what a graph may expand to. */
#include "lang/expand/expansion.h"

#include <inttypes.h>
#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MEMORY_PER_ELEMENT = 2500, /* the bytes that a small node takes, once planned */
    MANY_COPIES = 16,          /* are better compiled once than each with its own constants */
    FEW_ELEMENTS = 50000,      /* fit on any machine */
};

typedef struct {
    int64_t from, to;
    const Group *group;
    bool assumed;
} Range;

static bool evaluate_range(Context *context, const Element *element, Range *range)
{
    const Expr *from = element_get(element, "from");
    *range = (Range){0};
    return (!from || evaluate_integer(context, from, &range->from)) &&
           evaluate_integer(context, element_get(element, "to"), &range->to);
}

static double range_length(const Range *range)
{
    return (double)MAX((Wide)range->to - range->from, 0);
}

/* The elements inside one, as far as that can be told before any copy exists: a loop whose bounds need names
 * from inside counts as empty. This refuses a vast graph before it has taken any memory. */
static double estimate_elements(Expansion *expansion, const Document *document, const Element *element,
                                Scope *outer, int depth)
{
    Context quiet = {expansion->context.scratch, expansion->context.scratch, outer, .patient = true};
    double total = (double)element->weight,
           *memo = element->kind == ELEMENT_GRAPH ? g_hash_table_lookup(expansion->memos, element) : NULL;
    if (memo || depth > MAX_NESTING)
        return memo ? *memo : 0;
    if (element->kind == ELEMENT_GRAPH)
        g_hash_table_insert(expansion->memos, (void *)element, memo = ARENA_NEW(quiet.scratch, double, 1));
    Symbol hidden = {element_text(element, "var")};
    Scope scope = {outer, hidden.name ? &hidden : NULL};
    quiet.scope = &scope;
    for (int i = 0; i < element->child_count; i++) {
        const Element *child = element->children[i];
        if (child->faulty)
            continue;
        const Document *used =
            child->kind == ELEMENT_USE ? used_document(expansion, &quiet, document, child) : NULL;
        Range range = {0, 1};
        if (used)
            total += estimate_elements(expansion, used, used->root, NULL, depth + 1);
        else if (child->kind == ELEMENT_REPEAT ||
                 (child->kind == ELEMENT_FOR && evaluate_range(&quiet, child, &range) &&
                  range.from < range.to))
            total += range_length(&range) *
                     fmax(estimate_elements(expansion, document, child, &scope, depth + 1), 1);
        total = MIN(total, MAX_ELEMENTS + 1);
    }
    return memo ? *memo = total : total;
}

static double host_bytes(void)
{
    struct rlimit data = {RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &data);
    return MIN((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), (double)data.rlim_cur);
}

static bool check_room(Expansion *expansion, Where where, double elements)
{
    static const char advice[] =
        "<repeat> runs a body many times without copying it, and one <map> covers a whole array";
    int64_t most = expansion->guess->most_work ? expansion->guess->most_work : MAX_ELEMENTS;
    if (elements > (double)most)
        return REFUSE(&expansion->context, where,
                      "the graph expands to more than the limit of 10 million elements\n%s", advice);
    return elements < FEW_ELEMENTS || elements * MEMORY_PER_ELEMENT <= host_bytes() ||
           REFUSE(&expansion->context, where,
                  "the graph expands to at least %.0f elements, more than the memory here can hold; "
                  "the limit on any machine is 10 million\n%s",
                  elements, advice);
}

bool reserve_elements(Expansion *expansion, const ElementTask *task, const Document *document,
                      const Element *element, double copies)
{
    if (task->block->depth >= MAX_NESTING)
        return REFUSE(&expansion->context, task->element->where,
                      "<for>, <repeat>, <if> and <use> are nested deeper than the limit of %d", MAX_NESTING);
    double each = copies == 0 ? 0
                              : estimate_elements(expansion, document, element,
                                                  element->kind == ELEMENT_GRAPH ? NULL : &task->block->scope,
                                                  task->block->depth);
    if (!check_room(expansion, task->element->where,
                    (double)expansion->element_count + copies * MAX(each, 1))) {
        expansion->overflowed = true;
        return false;
    }
    expansion->element_count += (int64_t)copies * MAX(element->weight, 1);
    return true;
}

static bool unroll(Expansion *expansion, ElementTask *task)
{
    const Range *range = task->data;
    const Expr *var = element_get(task->element, "var");
    if (expansion->overflowed)
        return false;
    expansion->context.assumed = range->assumed;
    task->block_count = (int)range_length(range);
    task->blocks = ARENA_NEW(expansion->context.scratch, ElementBlock, task->block_count);
    for (int i = 0; i < task->block_count; i++) {
        ElementBlock *block = &task->blocks[i];
        *block = block_inside(expansion, task);
        block->group = range->group;
        Name *counter = name_add(expansion, block, var->text, var->where, SYMBOL_NUMBER);
        name_publish_number(expansion, counter, (Quantity){number_int(range->from + i)});
        counter->symbol.differs = task->block_count >= MANY_COPIES;
        block->counter = &counter->symbol;
        block_enter(expansion, block, task->element);
    }
    return true;
}

static bool measure(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    const Element *element = task->element;
    const Expr *var = element_get(element, "var");
    Range range;
    if (!name_check(context, var->text, var->where) || !evaluate_range(context, element, &range) ||
        !reserve_elements(expansion, task, task->block->frame->document, element, range_length(&range)))
        return false;
    range.assumed = context->assumed;
    const char *label = range.assumed
                            ? arena_printf(context->arena, "%s from %s to %s", var->text,
                                           element_get(element, "from") ? element_text(element, "from") : "0",
                                           element_text(element, "to"))
                            : arena_printf(context->arena, "%s from %" PRId64 " to %" PRId64, var->text,
                                           range.from, range.to);
    range.group = add_group(expansion, task, label);
    task->data = ARENA_COPY(context->scratch, Range, &range, 1);
    return task_then(task, unroll, ROUND_UNROLL);
}

static bool holds_input(const Element *element)
{
    for (int i = 0; i < element->child_count; i++)
        if (holds_input(element->children[i]))
            return true;
    return element->kind == ELEMENT_INPUT;
}

bool start_for(Expansion *expansion, ElementTask *task)
{
    return (expansion->forms_only && !holds_input(task->element)) || task_then(task, measure, ROUND_DECLARE);
}
