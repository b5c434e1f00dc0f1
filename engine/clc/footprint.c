#include "clc/footprint.h"

#include <stdlib.h>

enum { MOST_CORNERS = 64 };

/* The terms of the places at which the launch stores. */
static GPtrArray *store_terms(const Execution *execution)
{
    GPtrArray *terms = arena_list(execution->symbols.arena);
    FOR_USES (result, execution->results) {
        Addend single;
        int count;
        const Addend *addends = sym_addends(result->offset, &single, &count);
        for (int i = 0; i < count; i++)
            g_ptr_array_add(terms, (void *)addends[i].atom);
    }
    return terms;
}

/* A quotient or remainder of one of the variables in a store's place, or NULL. */
static Sym *find_division(const Execution *execution)
{
    const GPtrArray *terms = store_terms(execution);
    FOR_EACH (Sym, term, terms)
        for (Sym *atom = term; sym_is_division(atom) && atom->args[1]->known && atom->args[1]->constant > 1;
             atom = atom->args[0])
            if (g_ptr_array_find(execution->variables, atom->args[0], NULL))
                return atom;
    return NULL;
}

/* All that the launch works out from its ids. */
static GPtrArray *list_parts(const Execution *execution)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *parts = arena_list(execution->symbols.arena);
    FOR_USES (use, execution->uses) {
        sym_list_parts(use->offset, seen, parts);
        sym_list_parts(use->condition, seen, parts);
    }
    FOR_USES (result, execution->results)
        sym_list_parts(result->value, seen, parts);
    return parts;
}

/* Whether each `out` is flat, or has rows of this length. */
static bool suits_outputs(const Kernel *kernel, Wide row)
{
    for (const Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        Shape shape = arg->out.buffer ? region_shape(&arg->out) : (Shape){0};
        if (shape.rank > 1 ? shape.dims[shape.rank - 1] != row
                           : shape_count(&shape) > 1 && shape.dims[0] % row)
            return false;
    }
    return true;
}

/* The length of the rows into which a flat id is taken apart anywhere, or 0. */
static int64_t find_row_length(const Execution *execution)
{
    Sym *id = execution->variables->len == 1 ? execution->variables->pdata[0] : NULL;
    const GPtrArray *parts = id ? list_parts(execution) : NULL;
    for (guint i = 0; parts && i < parts->len; i++) {
        Sym *part = parts->pdata[i];
        Wide row = sym_is_division(part) && part->args[1]->known ? part->args[1]->constant : 0;
        if (row >= SHORTEST_ROW && id->range.most >= 2 * row && sym_factor_of(part->args[0], id) == 1 &&
            sym_is_linear(part->args[0]) && !(part->depends & ON_COUNTERS) &&
            suits_outputs(execution->kernel, row))
            return (int64_t)row;
    }
    return 0;
}

/* The sum that a value amounts to for every `digit`, however it is spelt; or else the value. A column may be
 * (i + 1) % n - 1, say, with a correction at the end of a row. */
static Sym *straighten(Symbols *symbols, Sym *value, Sym *digit)
{
    Wide ends[] = {0, digit->range.most};
    if (ends[1] < SHORTEST_ROW - 1 || sym_is_linear(value))
        return value;
    Sym *inner = sym_variable(symbols, (Interval){1, ends[1] - 1}, ON_IDS),
        *line = sym_with(symbols, value, digit, inner);
    if (!sym_is_linear(line))
        return value;
    line = sym_with(symbols, line, inner, digit);
    for (int i = 0; i < 2; i++) {
        Sym *end = sym_integer(symbols, ends[i], false);
        if (!sym_is(sym_add(symbols, sym_with(symbols, value, digit, end), -1,
                            sym_with(symbols, line, digit, end)),
                    0))
            return value;
    }
    return line;
}

/* Rewrites all that the launch does. */
static void substitute_all(Execution *execution, GHashTable *replaced)
{
    Symbols *symbols = &execution->symbols;
    /* A loop within a value gets a new counter, while the uses in that loop keep the old one. */
    g_autoptr(GHashTable) for_values = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    void *old, *new;
    for (g_hash_table_iter_init(&each, replaced); g_hash_table_iter_next(&each, &old, &new);)
        g_hash_table_insert(for_values, old, new);
    for (int dim = 0; dim < 3; dim++)
        execution->ids[dim] = sym_substitute(symbols, execution->ids[dim], replaced);
    for (Work *work = (Work *)execution->work->data;
         work && work < (Work *)execution->work->data + execution->work->len; work++)
        work->condition = sym_substitute(symbols, work->condition, replaced);
    GArray *lists[] = {execution->uses, execution->results};
    for (int list = 0; list < 2; list++) {
        FOR_USES (use, lists[list]) {
            use->condition = sym_substitute(symbols, use->condition, replaced);
            use->offset =
                use->offset ? sym_plain(symbols, sym_substitute(symbols, use->offset, replaced)) : NULL;
            use->value = use->value ? sym_substitute(symbols, use->value, for_values) : NULL;
        }
    }
}

/* If a store's place has (x + c) % n, for an x from 0 to n - 1, that remainder tells the work-items apart in
 * x's stead. Returns whether there was one. */
static bool undo_rotation(Execution *execution)
{
    Symbols *symbols = &execution->symbols;
    const GPtrArray *terms = store_terms(execution);
    FOR_EACH (Sym, atom, terms) {
        bool is_remainder = atom->kind == SYM_EXACT && atom->op == OP_MOD && atom->args[1]->known;
        Sym *sum = is_remainder ? atom->args[0] : NULL;
        Sym *x = sum && sum->kind == SYM_SUM && sum->addend_count == 1 && sum->addends->factor == 1
                     ? sum->addends->atom
                     : NULL;
        guint index;
        if (!x || !g_ptr_array_find(execution->variables, x, &index) ||
            x->range.most + 1 != atom->args[1]->constant)
            continue;
        Sym *place = sym_variable(symbols, x->range, ON_IDS);
        g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(replaced, (void *)atom, (void *)place);
        g_hash_table_insert(
            replaced, (void *)x,
            (void *)sym_exact(symbols, OP_MOD, sym_plus(symbols, place, -sum->constant), atom->args[1]));
        execution->variables->pdata[index] = (void *)place;
        substitute_all(execution, replaced);
        return true;
    }
    return false;
}

static void split_variable(Execution *execution, Sym *variable, int64_t base)
{
    Symbols *symbols = &execution->symbols;
    Sym *high = sym_variable(symbols, (Interval){0, variable->range.most / base}, ON_IDS),
        *low = sym_variable(symbols, (Interval){0, base - 1}, ON_IDS);
    Sym *whole = sym_add(symbols, low, base, high),
        *exists = sym_compare(symbols, OP_LE, whole, sym_integer(symbols, variable->range.most, true));
    g_ptr_array_remove(execution->variables, (void *)variable);
    g_ptr_array_add(execution->variables, (void *)high);
    g_ptr_array_add(execution->variables, (void *)low);
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(replaced, (void *)variable, (void *)whole);
    const GPtrArray *parts = list_parts(execution);
    FOR_EACH (Sym, part, parts)
        if (part->depends == ON_IDS && !sym_is_real(part) &&
            (part->kind == SYM_SELECT || part->kind == SYM_EXACT || part->kind == SYM_SUM))
            g_hash_table_insert(replaced, (void *)part,
                                (void *)straighten(symbols, sym_substitute(symbols, part, replaced), low));
    GArray *lists[] = {execution->uses, execution->results};
    g_autoptr(GPtrArray) bounds = g_ptr_array_new();
    for (int list = 0; list < 2; list++) {
        FOR_USES (use, lists[list]) {
            Interval range = sym_range(variable, use->condition);
            Sym *within = sym_all(
                symbols, sym_compare(symbols, OP_LE, sym_integer(symbols, range.least / base, true), high),
                sym_compare(symbols, OP_LE, high,
                            sym_integer(symbols, wide_floor_div(range.most, base), true)));
            g_ptr_array_add(bounds, (void *)sym_all(symbols, within, exists));
        }
    }
    substitute_all(execution, replaced);
    for (guint list = 0, at = 0; list < 2; list++)
        FOR_USES (use, lists[list])
            use->condition = sym_all(symbols, bounds->pdata[at++], use->condition);
}

static int compare_digits(const void *p, const void *q)
{
    int64_t a = ABS(((const Digit *)p)->factor), b = ABS(((const Digit *)q)->factor);
    return (a < b) - (a > b);
}

Digits footprint_digits(const Execution *execution, const MemoryUse *use)
{
    Digits digits = {0};
    int found = 0, ids = (int)execution->variables->len;
    for (int i = 0; i < ids + DEEPEST_LOOP; i++) {
        Sym *variable = i < ids ? execution->variables->pdata[i] : use->counters[i - ids];
        if (!variable)
            continue;
        digits.at[digits.count] =
            (Digit){variable, sym_range(variable, use->condition), sym_factor_of(use->offset, variable)};
        found += digits.at[digits.count++].factor != 0;
    }
    qsort(digits.at, (size_t)digits.count, sizeof(Digit), compare_digits);
    digits.linear = found == (use->offset->kind == SYM_SUM ? use->offset->addend_count : 1);
    return digits;
}

double digits_count(const Digits *digits)
{
    double count = 1;
    for (const Digit *digit = digits->at; digit < digits->at + digits->count; digit++)
        count *= (double)MAX(digit->range.most - digit->range.least + 1, 0);
    return count;
}

Wide digits_span(const Digits *digits, int first, Scalar type)
{
    Wide span = (Wide)scalar_size(type);
    for (const Digit *digit = digits->at + first; digit < digits->at + digits->count; digit++)
        span += ABS(digit->factor) * MAX(digit->range.most - digit->range.least, 0);
    return span;
}

GHashTable *digits_corner(Symbols *symbols, const Digits *digits, int corner)
{
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < digits->count; i++) {
        Interval range = digits->at[i].range;
        if (range.least > range.most)
            return NULL;
        g_hash_table_insert(values, (void *)digits->at[i].variable,
                            (void *)sym_integer(symbols, corner >> i & 1 ? range.most : range.least, false));
    }
    return g_steal_pointer(&values);
}

/* Whether different values of the digits give different places. */
static bool tells_apart(const Digits *digits, Scalar type)
{
    for (int i = 0; i < digits->count; i++)
        if (digits->at[i].range.most > digits->at[i].range.least &&
            ABS(digits->at[i].factor) < digits_span(digits, i + 1, type))
            return false;
    return true;
}

/* The bytes that a use may touch, counted modulo `period` unless that is 0. */
static Interval bytes_touched(Symbols *symbols, const MemoryUse *use, int64_t period)
{
    Sym *quotient, *place = use->offset;
    symbols->given = use->condition;
    bool even = !period || sym_divide_evenly(symbols, use->offset, period, &quotient, &place);
    symbols->given = symbols->yes;
    Interval range = sym_range(place, use->condition);
    range.most += range.least <= range.most ? (Wide)scalar_size(use->type) - 1 : 0;
    return even && (!period || range.most < period) ? range : (Interval){0, period};
}

static bool are_apart(Symbols *symbols, const MemoryUse *store, const MemoryUse *other)
{
    Addend single;
    int count;
    const Addend *addends = sym_addends(store->offset, &single, &count);
    for (int i = -1; i < count; i++) {
        int64_t period = i < 0 ? 0 : ABS(addends[i].factor);
        Interval a = bytes_touched(symbols, store, period), b = bytes_touched(symbols, other, period);
        if (MAX(a.least, b.least) > MIN(a.most, b.most))
            return true;
    }
    return false;
}

/* Whether a load can meet a store only in the work-item, and the turn, that makes the store. */
static bool is_own(const MemoryUse *store, Digits digits, const MemoryUse *load)
{
    if (load->offset != store->offset || load->type != store->type)
        return false;
    for (Digit *digit = digits.at; digit < digits.at + digits.count; digit++) {
        Interval range = sym_range(digit->variable, load->condition);
        digit->range = (Interval){MIN(digit->range.least, range.least), MAX(digit->range.most, range.most)};
    }
    return tells_apart(&digits, store->type);
}

static Objection find_conflict(Execution *execution)
{
    Symbols *symbols = &execution->symbols;
    FOR_USES (use, execution->uses)
        if (!use->offset && use->writes)
            return (Objection){"it may store anywhere", use->where};
    FOR_USES (store, execution->results) {
        Digits digits = footprint_digits(execution, store);
        if (!digits.linear)
            return (Objection){store->offset->depends & ON_DATA ? "where it stores depends on data"
                               : store->offset->depends & ON_STEPS
                                   ? "where it stores depends on the step of a <repeat>"
                                   : "where it stores is not a sum of multiples of its ids",
                               store->where};
        if (!tells_apart(&digits, store->type))
            return (Objection){"several work-items, or turns of a loop, may store to one place",
                               store->where};
        FOR_USES (other, execution->results)
            if (other < store && other->argument == store->argument && !are_apart(symbols, store, other))
                return (Objection){"two of its stores may reach one place", store->where};
        FOR_USES (load, execution->uses)
            if (!load->writes && load->argument == store->argument &&
                (!load->offset || (!is_own(store, digits, load) && !are_apart(symbols, store, load))))
                return (Objection){"it may load what another work-item, or turn of a loop, stores",
                                   load->where};
    }
    return (Objection){0};
}

void footprint_analyse(Execution *execution)
{
    for (guint left = execution->variables->len; left > 0 && undo_rotation(execution);)
        left--;
    for (Sym *division;
         execution->variables->len < MOST_DIGITS - DEEPEST_LOOP && (division = find_division(execution));)
        split_variable(execution, division->args[0], (int64_t)division->args[1]->constant);
    int64_t row = find_row_length(execution);
    if (row)
        split_variable(execution, execution->variables->pdata[0], row);
    execution->conflict = find_conflict(execution);
}

bool footprint_holds(const Execution *execution)
{
    const Findings *findings = &execution->findings;
    return !findings->lost &&
           !(findings->reloads && (findings->objection.reason || execution->conflict.reason));
}

bool footprint_loads(const Execution *execution, int argument)
{
    FOR_USES (use, execution->uses)
        if (use->argument == argument && !use->writes)
            return true;
    return !footprint_holds(execution);
}

bool footprint_is_steady(const Execution *execution, int argument)
{
    FOR_USES (use, execution->uses)
        if (use->argument == argument && use->writes &&
            (!use->offset || ((use->offset->depends | use->condition->depends) & (ON_DATA | ON_STEPS))))
            return false;
    return footprint_holds(execution);
}

static bool is_inside(const Arg *arg, Wide offset, Scalar type)
{
    const Region *region = arg_region(arg);
    if (offset < 0 || offset + (Wide)scalar_size(type) > arg_extent(arg))
        return false;
    int64_t element = (int64_t)offset / (int64_t)type_size(region->buffer->type);
    for (int axis = region->buffer->shape.rank; arg->whole && !region->moves && axis-- > 0;
         element /= region->buffer->shape.dims[axis]) {
        int64_t position = element % region->buffer->shape.dims[axis];
        if (position < region->box[axis].lo || position >= region->box[axis].hi)
            return false;
    }
    return true;
}

/* Whether the work-item at one corner of the digits' ranges makes a use, and a fault of it. */
static bool faults_at(Execution *execution, const MemoryUse *use, const Digits *digits, int corner,
                      CertainFault *fault)
{
    Symbols *symbols = &execution->symbols;
    const Arg *arg = &execution->kernel->args[use->argument];
    g_autoptr(GHashTable) replaced = digits_corner(symbols, digits, corner);
    if (!replaced)
        return false;
    Sym *offset = sym_substitute(symbols, use->offset, replaced);
    *fault = (CertainFault){use, (int64_t)offset->constant, arg->out.buffer || !use->writes};
    return (!fault->outside || (offset->known && !is_inside(arg, offset->constant, use->type))) &&
           sym_is(sym_substitute(symbols, use->condition, replaced), 1);
}

bool footprint_find_fault(Execution *execution, bool writes, CertainFault *fault)
{
    const Kernel *kernel = execution->kernel;
    bool sized = !kernel->assumed_sizes && !kernel->assumed_program;
    for (int i = 0; i < kernel->arg_count; i++)
        sized = sized && !kernel->args[i].assumed;
    if (!footprint_holds(execution))
        return false;
    FOR_USES (use, execution->uses) {
        const Arg *arg = &kernel->args[use->argument];
        if (use->writes != writes || !use->offset || arg->parameter->kind == PARAMETER_IMAGE)
            continue;
        bool may_leave = sized && (arg->whole || !interval_within(bytes_touched(&execution->symbols, use, 0),
                                                                  (Interval){0, arg_extent(arg) - 1}));
        if (!may_leave && (arg->out.buffer || !writes))
            continue;
        Digits digits = footprint_digits(execution, use);
        for (int corner = 0; corner < MIN(1 << digits.count, MOST_CORNERS); corner++)
            if (faults_at(execution, use, &digits, corner, fault))
                return true;
    }
    return false;
}
