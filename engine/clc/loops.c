/* The interpreter's loops. The body runs with a state in place of each variable that it changes, until no
 * more are found. A variable that only grows by a fixed step is then written in terms of the turn, from which
 * follows the number of turns. A short loop is unrolled after all, as is one that defeats this. */
#include "clc/interpreter.h"

enum {
    /* A loop is unrolled by choice up to these turns and nodes, and out of need up to the next two. */
    FEW_TURNS = 32,
    SHORT_CODE = 3000,
    MOST_TURNS = 256,
    LONGEST_CODE = 60000,
    FEW_PLACES = 9, /* turns, by choice, of a loop that stores somewhere else in each */
    LARGEST_STEP = 1 << 24,
    GUESSED_TURNS = 16, /* where they depend on data */
};

static const int64_t turn_limit = 1 << 30;

/* All that running code changes, so that it can be undone. */
typedef struct {
    State state;
    Findings findings;
    guint uses, results, work, breaks, continues, returns;
    int clock;
} Checkpoint;

typedef struct {
    int slot;
    Leaf leaf;
    const Cell *cell;
    Sym *state, *next;    /* in the latest run; for a pointer, of its offset */
    Sym *start, *step;    /* the same; there is a step only if it is the same in every turn */
    bool may_wrap;        /* by that step */
    const Memory *memory; /* of a pointer that stays in one */
    Sym *written;         /* where a turn stores to a cell */
} Variable;

typedef struct {
    Interpreter *in;
    const Ast *node;
    Checkpoint entry;
    GArray *variables;   /* Variable */
    unsigned own;        /* what depends on this loop */
    Sym *counter;        /* NULL while steps are not used */
    Sym *test;           /* in the latest run */
    Sym *turns;          /* NULL, or a bound on them */
    Sym *within;         /* the counter is below `turns`, in the plainest way known */
    const char *trouble; /* why that bound is not their number */
} Summary;

static Checkpoint checkpoint_take(Interpreter *in)
{
    return (Checkpoint){state_copy(in, &in->state),
                        *in->findings,
                        in->execution->uses->len,
                        in->execution->results->len,
                        in->execution->work->len,
                        in->breaks->len,
                        in->continues->len,
                        in->returns->len,
                        in->clock};
}

static void checkpoint_restore(Interpreter *in, const Checkpoint *point)
{
    State old = state_swap(in, state_copy(in, &point->state));
    state_clear(&old);
    *in->findings = point->findings;
    g_array_set_size(in->execution->uses, point->uses);
    g_array_set_size(in->execution->results, point->results);
    g_array_set_size(in->execution->work, point->work);
    g_array_set_size(in->breaks, point->breaks);
    g_array_set_size(in->continues, point->continues);
    g_array_set_size(in->returns, point->returns);
}

static Sym *run_test(Interpreter *in, const Ast *loop)
{
    const Ast *test = ast_child(loop, 1);
    return test->kind == AST_NOTHING || !in->state.path ? in->symbols->yes : run_condition(in, test);
}

static void run_body(Interpreter *in, const Ast *loop)
{
    guint continues = in->continues->len;
    const Path *before = in->state.path;
    guint escapes = in->breaks->len + in->returns->len;
    run_statement(in, ast_child(loop, 3));
    state_land(in, in->continues, continues);
    if (in->state.path && escapes == in->breaks->len + in->returns->len)
        state_set_path(in, before);
    run_statement(in, ast_child(loop, 2));
}

/* Fails if the loop goes on for too long, or, unless it is `bounded`, once its test is not known. */
static bool unroll(Interpreter *in, const Ast *loop, bool bounded)
{
    const Path *before = in->state.path;
    guint breaks = in->breaks->len, returns = in->returns->len;
    int length = in->findings->length;
    for (int turn = 0; in->state.path && !in->findings->lost; turn++) {
        Sym *test = turn == 0 && (loop->flags & AST_TESTS_LAST) ? in->symbols->yes : run_test(in, loop);
        if ((!test->known && !bounded) || turn > MOST_TURNS || in->findings->length - length > LONGEST_CODE ||
            in->fuel <= 0)
            return false;
        State done = state_split(in, test);
        if (done.path)
            g_array_append_val(in->breaks, done);
        run_body(in, loop);
    }
    state_land(in, in->breaks, breaks);
    if (in->state.path && returns == in->returns->len)
        state_set_path(in, before);
    return true;
}

static Variable *variable_at(const Summary *summary, guint index)
{
    return &g_array_index(summary->variables, Variable, index);
}

static Sym *as_slot(const Summary *summary, const Variable *variable, Sym *value)
{
    return variable->memory ? sym_pointer(summary->in->symbols, variable->memory, value) : value;
}

static Sym *after_turns(const Summary *summary, const Variable *variable, Sym *turns, bool exact)
{
    Symbols *symbols = summary->in->symbols;
    Sym *value = sym_add(symbols, variable->start, 1, sym_exact(symbols, OP_MUL, variable->step, turns));
    return exact || variable->memory ? value
                                     : sym_wrap(symbols, value, variable->leaf.scalar, !variable->may_wrap);
}

/* Goes to the start of a turn. */
static void enter(Summary *summary, Sym *within, bool exact)
{
    Interpreter *in = summary->in;
    checkpoint_restore(in, &summary->entry);
    state_assume(in, within, false);
    for (guint i = 0; i < summary->variables->len; i++) {
        Variable *variable = variable_at(summary, i);
        Interval range =
            variable->leaf.kind == CTYPE_BOOL ? (Interval){0, 1} : scalar_range(variable->leaf.scalar);
        if (variable->step && summary->counter)
            variable->state = after_turns(summary, variable, summary->counter, exact);
        else
            variable->state = sym_state(in->symbols, variable->leaf.scalar, range, in->depth - 1);
        slot_set(&in->state, variable->slot, as_slot(summary, variable, variable->state));
        if (variable->cell) {
            slot_set(&in->state, variable->slot + CELL_HELD, in->symbols->yes);
            slot_set(&in->state, variable->slot + CELL_WRITTEN, in->symbols->no);
        }
    }
}

/* Runs a turn, assuming the test unless it is `implied` by the counter's range. */
static void run_turn(Summary *summary, bool implied)
{
    Interpreter *in = summary->in;
    bool tests_last = summary->node->flags & AST_TESTS_LAST;
    if (!tests_last) {
        summary->test = run_test(in, summary->node);
        /* What the test changes stays changed when it fails. */
        State done = implied ? (State){0} : state_split(in, summary->test);
        g_array_append_val(in->breaks, done);
    }
    run_body(in, summary->node);
    if (tests_last)
        summary->test = run_test(in, summary->node);
}

static bool leaves_early(const Summary *summary)
{
    guint at_the_test = !(summary->node->flags & AST_TESTS_LAST);
    return summary->in->breaks->len > summary->entry.breaks + at_the_test ||
           summary->in->returns->len > summary->entry.returns;
}

static Variable *find_variable(const Summary *summary, int slot)
{
    for (guint i = 0; i < summary->variables->len; i++)
        if (variable_at(summary, i)->slot == slot)
            return variable_at(summary, i);
    return NULL;
}

/* Adds the private variables, or else the cells at fixed places, that differ in `state`. */
static bool find_changes_in(Summary *summary, const State *state, bool cells)
{
    Interpreter *in = summary->in;
    bool found = false;
    for (int i = 0; state->path && i < (int)state->slots->len; i++) {
        Slot slot = g_array_index(in->slots, Slot, i);
        Sym *start = slot_get(in, &summary->entry.state, i), *now = slot_get(in, state, i);
        bool lasts = slot.cell ? cells && !(slot.cell->use.offset->depends & summary->own)
                               : slot.memory->born <= summary->entry.clock;
        if (slot.is_flag || !lasts)
            continue;
        bool stored = slot.cell && slot_get(in, state, i + CELL_WRITTEN) !=
                                       slot_get(in, &summary->entry.state, i + CELL_WRITTEN);
        Variable *known = now != start || stored ? find_variable(summary, i) : NULL;
        if (known && known->memory && (!now || now->kind != SYM_POINTER || now->data != known->memory)) {
            known->memory = NULL;
            known->start = start;
            found = true;
        }
        if (known || (now == start && !stored))
            continue;
        bool points = start && start->kind == SYM_POINTER;
        Variable variable = {i, slot.leaf, slot.cell, .start = points ? start->args[0] : start,
                             .memory = points ? start->data : NULL};
        variable.leaf.scalar = points ? SCALAR_LONG : slot.leaf.scalar;
        g_array_append_val(summary->variables, variable);
        found = true;
    }
    return found;
}

static bool find_changes(Summary *summary, bool cells)
{
    Interpreter *in = summary->in;
    bool found = find_changes_in(summary, &in->state, cells);
    for (guint i = summary->entry.breaks; i < in->breaks->len; i++)
        found = find_changes_in(summary, &g_array_index(in->breaks, State, i), cells) || found;
    return found && in->fuel > 0;
}

static void read_ends(Summary *summary)
{
    Interpreter *in = summary->in;
    for (guint i = 0; i < summary->variables->len; i++) {
        Variable *variable = variable_at(summary, i);
        Sym *next = slot_get(in, &in->state, variable->slot);
        variable->next = !next ? variable->state : variable->memory ? next->args[0] : next;
        variable->written = variable->cell ? slot_get(in, &in->state, variable->slot + CELL_WRITTEN) : NULL;
    }
}

static void find_steps(Summary *summary)
{
    Symbols *symbols = summary->in->symbols;
    read_ends(summary);
    for (guint i = 0; i < summary->variables->len; i++) {
        Variable *variable = variable_at(summary, i);
        Sym *next = variable->next;
        variable->step = NULL;
        if (variable->cell || !variable->start || sym_is_real(variable->state) ||
            (variable->leaf.kind != CTYPE_NUMBER && !variable->memory))
            continue;
        bool wraps = next->kind == SYM_WRAP && next->type == variable->leaf.scalar;
        Sym *step = sym_add(symbols, wraps ? next->args[0] : next, -1, variable->state);
        variable->may_wrap = wraps && !next->undefined;
        if (!(step->depends & summary->own) &&
            (variable->memory || interval_within(step->range, (Interval){-LARGEST_STEP, LARGEST_STEP})))
            variable->step = step;
    }
}

/* The turns for which a comparison holds if it is a falling line in the counter, which may be below 0. */
static Sym *turns_allowed(const Summary *summary, Sym *test, Sym **holds)
{
    Symbols *symbols = summary->in->symbols;
    if (!test->gap || test->op == OP_EQ)
        return NULL;
    Sym *gap = sym_without_overflow(symbols, test->gap);
    int64_t slope = sym_factor_of(gap, summary->counter);
    Sym *first = sym_add(symbols, gap, -slope, summary->counter);
    if (first->depends & summary->own)
        return NULL;
    if (test->op == OP_NE) {
        Sym *turns = sym_add(symbols, symbols->no, -slope, first);
        *holds = sym_compare(symbols, OP_LT, summary->counter, turns);
        return ABS(slope) == 1 && sym_range(turns, symbols->given).least >= 0 ? turns : NULL;
    }
    if (slope >= 0)
        return NULL;
    *holds = sym_compare(symbols, test->op, sym_add(symbols, symbols->no, -slope, summary->counter), first);
    return sym_exact(symbols, OP_FLOOR_DIV, sym_plus(symbols, first, -slope - (test->op == OP_LT)),
                     sym_integer(symbols, -slope, false));
}

static bool none_wraps(const Summary *summary, Sym *turns)
{
    for (guint i = 0; i < summary->variables->len; i++) {
        const Variable *variable = variable_at(summary, i);
        if (!variable->step || !variable->may_wrap)
            continue;
        Interval last = sym_range(after_turns(summary, variable, turns, true), summary->in->symbols->given),
                 room = scalar_range(variable->leaf.scalar);
        if ((variable->step->range.most > 0 && last.most > room.most) ||
            (variable->step->range.least < 0 && last.least < room.least))
            return false;
    }
    return true;
}

static void count_turns(Summary *summary)
{
    Interpreter *in = summary->in;
    Symbols *symbols = in->symbols;
    bool tests_last = summary->node->flags & AST_TESTS_LAST;
    summary->trouble = leaves_early(summary) ? "it may leave a long loop early" : NULL;
    in->counters[in->depth - 1] = summary->counter =
        sym_variable(symbols, (Interval){0, turn_limit}, 1U << (in->depth - 1));
    enter(summary, symbols->yes, true);
    if (tests_last)
        run_turn(summary, true);
    Sym *test = tests_last ? summary->test : run_test(in, summary->node), *enters = symbols->yes;
    checkpoint_restore(in, &summary->entry);

    g_autoptr(GPtrArray) conjuncts = g_ptr_array_new();
    sym_conjuncts(test, conjuncts);
    summary->turns = NULL;
    summary->within = symbols->yes;
    bool exact = true;
    FOR_EACH (Sym, conjunct, conjuncts) {
        Sym *holds = conjunct, *turns = turns_allowed(summary, conjunct, &holds);
        summary->within = sym_all(symbols, summary->within, holds);
        /* Bounds that are far apart may differ by more than a long can hold, so they are compared first. */
        if (turns && !interval_within(turns->range, scalar_range(SCALAR_LONG)))
            enters = sym_all(symbols, enters, sym_with(symbols, conjunct, summary->counter, symbols->no));
        if (turns && none_wraps(summary, sym_plus(symbols, turns, tests_last)))
            summary->turns = summary->turns ? sym_exact(symbols, OP_MIN, summary->turns, turns) : turns;
        else if (conjunct->depends & summary->own)
            exact = false;
        else
            enters = sym_all(symbols, enters, conjunct);
    }
    summary->within = sym_all(symbols, summary->within, enters);
    if (sym_is(enters, 0))
        summary->turns = symbols->no;
    if (summary->turns) {
        Sym *turns =
            sym_select(symbols, enters, sym_exact(symbols, OP_MAX, summary->turns, symbols->no), symbols->no);
        /* Work-items that skip the loop must not run it on whatever their bounds happen to be. */
        summary->turns = sym_plus(symbols, turns, tests_last);
        if (!turns->known)
            summary->turns = sym_select(symbols, symbols->given, summary->turns, symbols->no);
    }
    if (!summary->turns || !exact ||
        (!(summary->turns->depends & ON_DATA) && summary->turns->range.most > turn_limit))
        summary->trouble = "it has a loop whose turns cannot be counted before it starts";
}

static void run_general_turn(Summary *summary)
{
    Interpreter *in = summary->in;
    Symbols *symbols = in->symbols;
    Sym *turns = summary->turns, *within, *counter = NULL;
    if (summary->trouble) {
        within = sym_truth(symbols, sym_opaque(symbols, SCALAR_INT, summary->trouble, summary->node));
    } else {
        counter = sym_variable(symbols, (Interval){0, MAX(turns->range.most - 1, 1)}, 1U << (in->depth - 1));
        within = summary->node->flags & AST_TESTS_LAST
                     ? sym_compare(symbols, OP_LT, counter, turns)
                     : sym_with(symbols, summary->within, summary->counter, counter);
    }
    in->counters[in->depth - 1] = summary->counter = counter;
    double repeats = in->repeats;
    in->repeats *=
        summary->trouble || turns->range.most > turn_limit ? GUESSED_TURNS : (double)turns->range.most;
    enter(summary, within, false);
    run_turn(summary, !summary->trouble);
    in->repeats = repeats;
}

/* Finds all that the loop changes, and leaves the interpreter at the end of a turn that stands for all. */
static void explore(Summary *summary)
{
    Interpreter *in = summary->in;
    do {
        in->counters[in->depth - 1] = summary->counter = NULL;
        do {
            enter(summary, in->symbols->yes, false);
            run_turn(summary, false);
        } while (find_changes(summary, false));
        find_steps(summary);
        count_turns(summary);
        run_general_turn(summary);
    } while (find_changes(summary, true));
    read_ends(summary);
}

/* A cell whose place moves with the loop is finished at the end of each turn. */
static void finish_moving_cells(Summary *summary)
{
    Interpreter *in = summary->in;
    for (guint i = 0; i < in->slots->len && in->state.path; i++) {
        const Slot *slot = &g_array_index(in->slots, Slot, i);
        if (slot->cell && !slot->is_flag && (slot->cell->use.offset->depends & summary->own))
            cell_finish(in, slot->cell);
    }
}

/* Starts a cell's variable from what the cell held before the loop, and marks it as written after it. */
static void carry_cell(Summary *summary, Variable *variable)
{
    Interpreter *in = summary->in;
    Symbols *symbols = in->symbols;
    /* A turn that skips the cell leaves it as it was, which is as good as storing that again. */
    Sym *written = summary->trouble ? symbols->yes : sym_weaken(symbols, variable->written, summary->own);
    variable->start = cell_load(
        in, variable->cell,
        sym_all(symbols, written, sym_truth(symbols, sym_opaque(symbols, SCALAR_INT, "", summary->node))));
    in->findings->reloads = true;
    slot_set(&in->state, variable->slot + CELL_HELD, symbols->yes);
    slot_set(&in->state, variable->slot + CELL_WRITTEN,
             sym_any(symbols, slot_get(in, &in->state, variable->slot + CELL_WRITTEN), written));
}

/* Sets the state to that after the loop. */
static void leave(Summary *summary)
{
    Interpreter *in = summary->in;
    Symbols *symbols = in->symbols;
    bool may_return = in->returns->len > summary->entry.returns;
    g_array_set_size(in->breaks, summary->entry.breaks);
    State end = state_swap(in, state_copy(in, &summary->entry.state));
    state_clear(&end);

    SymLoop *loop = ARENA_NEW(in->arena, SymLoop, 1);
    *loop = (SymLoop){in->depth, summary->counter, summary->turns,
                      ARENA_NEW(in->arena, SymCarry, summary->variables->len)};
    for (guint i = 0; i < summary->variables->len; i++) {
        Variable *variable = variable_at(summary, i);
        if (variable->cell)
            carry_cell(summary, variable);
        if (variable->leaf.kind > CTYPE_NUMBER && !variable->memory)
            variable->next = variable->start = sym_opaque(
                symbols, SCALAR_ULONG, "it has a pointer that changes arrays in a loop", summary->node);
        if (!variable->step)
            loop->carries[loop->carry_count++] =
                (SymCarry){variable->state,
                           variable->start ? variable->start
                                           : sym_number(symbols, variable->leaf.scalar, number_int(0), false),
                           variable->next};
    }
    for (guint i = 0, carried = 0; i < summary->variables->len; i++) {
        const Variable *variable = variable_at(summary, i);
        Sym *last = summary->trouble
                        ? sym_opaque(symbols, variable->leaf.scalar, summary->trouble, summary->node)
                    : variable->step ? after_turns(summary, variable, summary->turns, false)
                                     : sym_result(symbols, loop, (int)carried++);
        slot_set(&in->state, variable->slot, as_slot(summary, variable, last));
    }
    if (may_return)
        state_assume(in, sym_truth(symbols, sym_opaque(symbols, SCALAR_INT, summary->trouble, summary->node)),
                     true);
    if (!summary->trouble && !(summary->node->flags & AST_TESTS_LAST))
        run_test(in, summary->node);
}

/* Returns whether the loop had better be unrolled. */
static bool summarise(Summary *summary)
{
    Interpreter *in = summary->in;
    unsigned indexed_by = in->indexed_by;
    in->indexed_by = 0;
    g_array_set_size(summary->variables, 0);
    in->depth++;
    explore(summary);
    finish_moving_cells(summary);
    in->depth--;

    bool moves = in->execution->results->len > summary->entry.results, carries = false;
    for (guint i = 0; i < summary->variables->len; i++)
        carries = carries || !variable_at(summary, i)->step;
    bool defeated =
        summary->trouble || (in->findings->objection.reason && !summary->entry.findings.objection.reason);
    bool needs = defeated || (in->indexed_by & summary->own) || (moves && carries);
    in->indexed_by = (indexed_by | in->indexed_by) & ~summary->own;
    Wide turns = summary->turns ? summary->turns->range.most : 0;
    Wide length = turns * (in->findings->length - summary->entry.findings.length);
    if (summary->trouble)
        object_to(in, summary->node, summary->trouble);
    leave(summary);
    if (needs)
        return turns <= MOST_TURNS;
    return summary->turns->known &&
           (turns <= 1 || (turns <= (moves ? FEW_PLACES : FEW_TURNS) && length <= SHORT_CODE));
}

void run_loop(Interpreter *in, const Ast *loop)
{
    run_statement(in, loop + 1);
    if (in->depth == DEEPEST_LOOP)
        lose_track(in, loop, "its loops are nested too deeply");
    if (!in->state.path || in->findings->lost)
        return;
    g_autoptr(GArray) variables = g_array_new(false, false, sizeof(Variable));
    Summary summary = {in, loop, checkpoint_take(in), variables, on_loops_from(in->depth)};
    if (summarise(&summary)) {
        checkpoint_restore(in, &summary.entry);
        if (!unroll(in, loop, summary.turns))
            summarise(&summary);
    }
    state_clear(&summary.entry.state);
}
