#include "clc/pieces.h"

#include "clc/footprint.h"

#include <string.h>

enum { MOST_PIECES = 256, LITERAL_BOUND = 8 };

typedef struct {
    const MemoryUse *use;
    Digits digits;
    Part part;
    Span box[MAX_RANK]; /* around all that it stores to */
} Site;

/* Sites with the same work-item for each element share their loops. */
typedef struct {
    Sym *bounds, *from[MOST_DIGITS], *to[MOST_DIGITS];
    GHashTable *replaced;
} Substitution;

typedef struct {
    Execution *execution;
    Symbols *symbols;
    int argument;
    Cutting *cutting;
    GPtrArray *sites, *domains;
    GArray *cuts[MAX_RANK]; /* int64_t, from 0 to the extent */
} Cutter;

static const char *add_site(Cutter *cutter, const MemoryUse *use)
{
    Symbols *symbols = cutter->symbols;
    const Layout *layout = &cutter->cutting->layout;
    Site site = {use, footprint_digits(cutter->execution, use)};
    if (!site.digits.linear)
        return NULL;
    if (!layout_find_part(layout, use->offset, use->type, &site.part))
        return "it stores an array's bytes as several types";
    double count = digits_count(&site.digits);
    Sym *positions[MAX_RANK];
    symbols->given = use->condition;
    bool apart = layout_positions(symbols, layout, use->offset, positions);
    symbols->given = symbols->yes;
    Shape shape = layout_box_shape(layout);
    for (int axis = 0; axis < shape.rank; axis++) {
        Interval all = {0, shape.dims[axis] - 1},
                 range = apart ? sym_range(positions[axis], use->condition) : all;
        if (!layout_is_whole(layout) && count > 0 && (!apart || !interval_within(range, all)))
            return "it may store outside its region of a whole view";
        site.box[axis] = (Span){(int64_t)CLAMP(range.least, 0, all.most + 1),
                                (int64_t)CLAMP(range.most + 1, 0, all.most + 1)};
        count = site.box[axis].lo < site.box[axis].hi ? count : 0;
    }
    if (count > 0)
        g_ptr_array_add(cutter->sites, ARENA_COPY(symbols->arena, Site, &site, 1));
    return NULL;
}

static int compare_spans(const void *p, const void *q)
{
    int64_t a = ((const Span *)p)->lo, b = ((const Span *)q)->lo;
    return (a > b) - (a < b);
}

/* The stretches of an axis that are stored to, in order, with those that overlap joined. */
static GArray *stretches(const Cutter *cutter, int axis)
{
    GArray *spans = arena_array(cutter->symbols->arena, sizeof(Span));
    FOR_EACH (Site, site, cutter->sites)
        g_array_append_val(spans, site->box[axis]);
    g_array_sort(spans, compare_spans);
    Span *at = (Span *)spans->data;
    guint count = 0;
    for (guint i = 0; i < spans->len; i++) {
        if (count > 0 && at[i].lo < at[count - 1].hi)
            at[count - 1].hi = MAX(at[count - 1].hi, at[i].hi);
        else
            at[count++] = at[i];
    }
    return g_array_set_size(spans, count);
}

static void add_cut(GArray *cuts, int64_t at)
{
    if (cuts->len == 0 || at > g_array_index(cuts, int64_t, cuts->len - 1))
        g_array_append_val(cuts, at);
}

/* Where stretches fill most of equal parts of the axis, those are the pieces: a thin rim then stays a guard,
 * and the stage has the shape of its neighbours. */
static GArray *cut_axis(const Cutter *cutter, int axis, int64_t extent)
{
    GArray *spans = stretches(cutter, axis), *cuts = arena_array(cutter->symbols->arena, sizeof(int64_t));
    const Span *at = (const Span *)spans->data;
    int64_t count = spans->len, part = count ? extent / count : 0;
    bool even = count > 0 && extent % count == 0;
    for (int64_t i = 0; i < count && even; i++)
        even = at[i].lo >= i * part && at[i].hi <= (i + 1) * part && 4 * (at[i].hi - at[i].lo) > 3 * part;
    add_cut(cuts, 0);
    for (int64_t i = 0; i < count; i++) {
        add_cut(cuts, even ? i * part : at[i].lo);
        add_cut(cuts, even ? (i + 1) * part : at[i].hi);
    }
    add_cut(cuts, extent);
    return cuts;
}

/* Sets the piece's positions if its box has the domain's extents, but for those of 1. */
static bool join_domain(Symbols *symbols, Piece *piece, int rank, Domain *domain)
{
    int own = 0;
    for (int axis = 0; axis < rank; axis++) {
        int64_t extent = piece->box[axis].hi - piece->box[axis].lo;
        while (extent > 1 && own < domain->shape.rank && domain->shape.dims[own] == 1)
            own++;
        if (extent > 1 && (own == domain->shape.rank || domain->shape.dims[own] != extent))
            return false;
        piece->positions[axis] = extent > 1 ? domain->indices[own++] : symbols->no;
    }
    piece->domain = domain;
    return box_count(rank, piece->box) == shape_count(&domain->shape);
}

static void find_domain(Cutter *cutter, Piece *piece, int rank)
{
    Symbols *symbols = cutter->symbols;
    FOR_EACH (Domain, domain, cutter->domains)
        if (join_domain(symbols, piece, rank, domain))
            return;
    Domain *domain = ARENA_NEW(symbols->arena, Domain, 1);
    *domain = (Domain){{rank}, .substitutions = arena_list(symbols->arena)};
    for (int axis = 0; axis < rank; axis++) {
        domain->shape.dims[axis] = piece->box[axis].hi - piece->box[axis].lo;
        domain->indices[axis] = sym_variable(symbols, (Interval){0, domain->shape.dims[axis] - 1},
                                             ON_IDS | ON_FIRST_AXIS << axis);
    }
    g_ptr_array_add(cutter->domains, domain);
    join_domain(symbols, piece, rank, domain);
}

static Sym *bound(Symbols *symbols, Wide value)
{
    return sym_integer(symbols, value, ABS(value) > LITERAL_BOUND);
}

/* floor(rest / factor), where the later digits leave `slack` bytes of each step unused. Counting from the
 * start of a row rather than from the first store in it spares the division. */
static Sym *count_steps(Cutter *cutter, Sym *rest, int64_t factor, Wide first, Wide slack)
{
    Symbols *symbols = cutter->symbols;
    Sym *steps, *remainder;
    Wide rim = first - wide_floor_div(first, factor) * factor;
    if (sym_divide_evenly(symbols, rest, factor, &steps, &remainder) ||
        (rim <= slack &&
         sym_divide_evenly(symbols, sym_plus(symbols, rest, rim), factor, &steps, &remainder)))
        return steps;
    cutter->cutting->divides = true;
    /* Bytes would need a wider type than elements do. */
    int64_t unit = MAX(sym_stride(rest), 1);
    while (factor % unit)
        unit /= unit % 2 ? unit : 2;
    sym_divide_evenly(symbols, rest, unit, &rest, &remainder);
    return sym_exact(symbols, OP_FLOOR_DIV, rest, sym_integer(symbols, factor / unit, true));
}

/* rest - factor * steps. What a division leaves is written as its remainder, whose range is known. */
static Sym *take_steps(Symbols *symbols, Sym *rest, int64_t factor, Sym *steps)
{
    rest = sym_add(symbols, rest, -factor, steps);
    for (int i = 0; i < rest->addend_count; i++) {
        Sym *quotient = rest->addends[i].atom;
        if (quotient->kind != SYM_EXACT || quotient->op != OP_FLOOR_DIV || rest->addends[i].factor != -factor)
            continue;
        int64_t unit = factor / (int64_t)quotient->args[1]->constant;
        Sym *others = sym_add(symbols, sym_add(symbols, rest, factor, quotient), -unit, quotient->args[0]);
        return sym_add(symbols, others, unit,
                       sym_exact(symbols, OP_MOD, quotient->args[0], quotient->args[1]));
    }
    return rest;
}

/* Finds the digits for which a site stores at `offset`, and the bounds within which there are any. */
static Substitution invert(Cutter *cutter, const Site *site, Sym *offset)
{
    Symbols *symbols = cutter->symbols;
    const Digits *digits = &site->digits;
    Substitution solution = {symbols->yes};
    Wide first = site->use->offset->constant;
    for (const Digit *digit = digits->at; digit < digits->at + digits->count; digit++)
        first += digit->factor * (digit->factor > 0 ? digit->range.least : digit->range.most);
    Sym *rest = sym_plus(symbols, offset, -first);
    for (int i = 0; i < digits->count; i++) {
        const Digit *digit = &digits->at[i];
        int64_t factor = ABS(digit->factor);
        bool moves = factor && digit->range.least < digit->range.most;
        Sym *steps = moves ? count_steps(cutter, rest, factor, first,
                                         factor - digits_span(digits, i + 1, site->use->type))
                           : symbols->no;
        Sym *value = sym_add(
            symbols, sym_integer(symbols, digit->factor < 0 ? digit->range.most : digit->range.least, false),
            digit->factor < 0 ? -1 : 1, steps);
        rest = take_steps(symbols, rest, factor, steps);
        solution.bounds = sym_all(symbols, solution.bounds,
                                  sym_compare(symbols, OP_LE, bound(symbols, digit->range.least), value));
        solution.bounds = sym_all(symbols, solution.bounds,
                                  sym_compare(symbols, OP_LT, value, bound(symbols, digit->range.most + 1)));
        solution.from[i] = digit->variable;
        solution.to[i] = sym_plain(symbols, value);
    }
    solution.bounds = sym_all(symbols, solution.bounds, sym_compare(symbols, OP_EQ, rest, symbols->no));
    return solution;
}

static GHashTable *share_substitution(Arena *arena, Domain *domain, Substitution wanted)
{
    FOR_EACH (Substitution, known, domain->substitutions)
        if (memcmp(known, &wanted, offsetof(Substitution, replaced)) == 0)
            return known->replaced;
    wanted.replaced = arena_table(arena, NULL, NULL);
    for (int i = 0; i < MOST_DIGITS && wanted.from[i]; i++)
        g_hash_table_insert(wanted.replaced, (void *)wanted.from[i], (void *)wanted.to[i]);
    g_ptr_array_add(domain->substitutions, ARENA_COPY(arena, Substitution, &wanted, 1));
    return wanted.replaced;
}

static Sym *value_of_part(Cutter *cutter, Piece *piece, Sym *element, Part part)
{
    Symbols *symbols = cutter->symbols;
    Cutting *cutting = cutter->cutting;
    Sym *offset = sym_plus(symbols, element, (Wide)part.offset), *value = NULL, *stored = symbols->no;
    FOR_EACH (Site, site, cutter->sites) {
        if (site->part.offset != part.offset ||
            !box_intersect(cutting->layout.shape.rank, site->box, piece->box, NULL))
            continue;
        Substitution solution = invert(cutter, site, offset);
        if (sym_is(solution.bounds, 0))
            continue;
        GHashTable *replaced = share_substitution(symbols->arena, piece->domain, solution);
        symbols->given = solution.bounds;
        Sym *happens =
            sym_all(symbols, solution.bounds, sym_substitute(symbols, site->use->condition, replaced));
        Sym *own = sym_reinterpret(symbols, sym_substitute(symbols, site->use->value, replaced),
                                   site->use->type, part.scalar);
        symbols->given = symbols->yes;
        cutting->contended = cutting->contended || value;
        value = sym_select(symbols, happens, own, value);
        stored = sym_any(symbols, stored, happens);
    }
    piece->stored = piece->stored || value;
    cutting->covered = cutting->covered && sym_is(stored, 1);
    return sym_select(symbols, stored, value,
                      sym_load(symbols, cutter->argument, part.scalar, offset, symbols->yes));
}

static void add_pieces(Cutter *cutter, Piece piece, int axis)
{
    Symbols *symbols = cutter->symbols;
    const Layout *layout = &cutter->cutting->layout;
    if (axis < layout->shape.rank) {
        const int64_t *cuts = (const int64_t *)cutter->cuts[axis]->data;
        for (guint i = 0; i + 1 < cutter->cuts[axis]->len; i++) {
            piece.box[axis] = (Span){cuts[i], cuts[i + 1]};
            add_pieces(cutter, piece, axis + 1);
        }
        return;
    }
    find_domain(cutter, &piece, axis);
    Sym *positions[MAX_RANK];
    while (axis-- > 0)
        positions[axis] = sym_plus(symbols, piece.positions[axis], piece.box[axis].lo);
    Sym *element = layout_offset(symbols, layout, positions);
    piece.values = ARENA_NEW(symbols->arena, Sym *, type_part_count(layout->type));
    size_t bytes = 0;
    for (int i = 0; i < type_part_count(layout->type); i++) {
        piece.values[i] = value_of_part(cutter, &piece, element, type_part(layout->type, i));
        bytes += scalar_size(type_part(layout->type, i).scalar);
    }
    cutter->cutting->covered = cutter->cutting->covered && bytes == type_size(layout->type);
    g_array_append_val(cutter->cutting->pieces, piece);
}

static const char *cut_output(Execution *execution, int argument, const Layout *layout, GPtrArray *domains,
                              Cutting *cutting)
{
    Arena *arena = execution->symbols.arena;
    *cutting = (Cutting){*layout, arena_array(arena, sizeof(Piece)), true};
    Cutter cutter = {execution, &execution->symbols, argument, cutting, arena_list(arena), domains};
    FOR_USES (result, execution->results) {
        const char *trouble = result->argument == argument ? add_site(&cutter, result) : NULL;
        if (trouble)
            return trouble;
    }
    double count = 1;
    Shape shape = layout_box_shape(layout);
    for (int axis = 0; axis < shape.rank; axis++) {
        cutter.cuts[axis] = cut_axis(&cutter, axis, shape.dims[axis]);
        count *= cutter.cuts[axis]->len - 1;
    }
    if (count > MOST_PIECES)
        return "it stores to too many separate parts of an array";
    add_pieces(&cutter, (Piece){argument}, 0);
    return NULL;
}

/* Counts the divisions of indices that are left, once quotients and remainders have met again. */
static int cutting_cost(const Cutting *cutting)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (guint i = 0; i < cutting->pieces->len; i++)
        for (int part = 0; part < type_part_count(cutting->layout.type); part++)
            sym_list_parts(g_array_index(cutting->pieces, Piece, i).values[part], seen, parts);
    int cost = cutting->contended;
    FOR_EACH (Sym, part, parts)
        cost += sym_is_division(part);
    return cost;
}

const char *cut_argument(Execution *execution, int argument, GPtrArray *domains, Cutting *cutting)
{
    const Arg *arg = &execution->kernel->args[argument];
    Layout own = layout_of_arg(arg, &arg->out);
    const char *trouble = cut_output(execution, argument, &own, domains, cutting);
    if ((!trouble && !cutting->divides) || !layout_is_whole(&own))
        return trouble;

    g_autoptr(GArray) strides = g_array_new(true, false, sizeof(int64_t));
    Type type = own.type;
    FOR_USES (result, execution->results) {
        if (result->argument != argument)
            continue;
        Digits digits = footprint_digits(execution, result);
        for (int i = 0; i < digits.count && digits.at[i].factor; i++)
            g_array_append_vals(strides, &(int64_t){ABS(digits.at[i].factor)}, 1);
        if (!layout_find_part(&own, result->offset, result->type, &(Part){0}) &&
            arg_extent(arg) % (int64_t)scalar_size(result->type) == 0)
            type = type_of(result->type);
    }
    Layout refined = layout_refine(&own, type, (const int64_t *)strides->data);
    Cutting other;
    if (!cut_output(execution, argument, &refined, domains, &other) &&
        (trouble || cutting_cost(&other) < cutting_cost(cutting))) {
        *cutting = other;
        return NULL;
    }
    return trouble;
}

bool launch_fills(Execution *execution, int argument)
{
    const Arg *arg = &execution->kernel->args[argument];
    Cutting cutting;
    return !footprint_loads(execution, argument) && !(arg->whole && arg->out.moves) &&
           !cut_argument(execution, argument, arena_list(execution->symbols.arena), &cutting) &&
           cutting.covered;
}
