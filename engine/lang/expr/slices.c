/* Regions from NumPy's subscripts. */
#include "lang/expr/evaluate.h"

#include <inttypes.h>

/* One axis that is being cut. */
typedef struct {
    Context *context;
    const Region *source; /* before any cut, for messages */
    int axis;
    int64_t extent;
} Axis;

static bool refuse_bound(const Axis *axis, const Expr *expr, const char *what, int64_t value, bool varies)
{
    Context *context = axis->context;
    return REFUSE(context, expr->where,
                  "the %s %" PRId64 "%s is outside '%s', whose axis %d has size %" PRId64 "\nits shape is %s",
                  what, value, varies ? ", which the loop reaches," : "", axis->source->buffer->name,
                  axis->axis, axis->extent, context_shape_text(context, region_shape(axis->source)));
}

static bool combine(Context *context, Operation operation, Quantity a, Quantity b, Where where,
                    Quantity *result)
{
    const char *fault =
        quantity_apply(context->arena, function_of(operation), (Quantity[]){a, b}, where, result);
    return !fault || REFUSE(context, where, "%s", fault);
}

/* Sets the cut's start to an index or a slice's bound, which counts from the end when it is negative. */
static bool evaluate_position(const Axis *axis, const Expr *expr, bool is_index, Cut *cut)
{
    Extremes *range = &cut->starts;
    if (!evaluate_whole(axis->context, expr, &cut->start, range))
        return false;
    if (range->most < range->least) {
        cut->start.number = number_int(0);
        return true;
    }
    bool below = range->least < -axis->extent;
    if (below || range->most > axis->extent - is_index)
        return refuse_bound(axis, expr, is_index ? "index" : "bound", below ? range->least : range->most,
                            cut->start.formula != NULL);
    if (range->least >= 0)
        return true;
    if (range->most >= 0 && !is_index)
        return REFUSE(axis->context, expr->where,
                      "this bound is negative at only some steps, so the region changes size");
    if (!combine(axis->context, range->most < 0 ? DO_ADD : DO_MOD, cut->start,
                 (Quantity){number_int(axis->extent)}, expr->where, &cut->start))
        return false;
    *range = (Extremes){cut->start.number.i, cut->start.number.i};
    return !cut->start.formula || formula_extremes(cut->start.formula, range, axis->context->error);
}

static bool evaluate_slice(const Axis *axis, const Expr *slice, Cut *cut)
{
    Cut end = {.start = {number_int(axis->extent)}};
    Quantity length;
    if (slice->args[2])
        return REFUSE(axis->context, slice->where, "a slice cannot have a step");
    if ((slice->args[0] && !evaluate_position(axis, slice->args[0], false, cut)) ||
        (slice->args[1] && !evaluate_position(axis, slice->args[1], false, &end)) ||
        !combine(axis->context, DO_SUB, end.start, cut->start, slice->where, &length))
        return false;
    Extremes lengths = {length.number.i, length.number.i};
    if (length.formula && !formula_extremes(length.formula, &lengths, axis->context->error))
        return false;
    if (lengths.most < lengths.least) { /* a loop of no steps still needs the body's shapes */
        const int64_t first_step[MAX_VARIABLES] = {0};
        if (!formula_eval(length.formula, first_step, &length.number, axis->context->error))
            return false;
        lengths.least = lengths.most = MIN(length.number.i, MAX(axis->extent, MAX_ELEMENTS));
    }
    cut->length = MAX(lengths.least, 0);
    return MAX(lengths.most, 0) == cut->length ||
           REFUSE(axis->context, slice->where,
                  "a region must have one size at every step of a loop, but this one goes from %" PRId64
                  " to %" PRId64 "\nuse <for>, whose copies may differ",
                  cut->length, lengths.most);
}

static bool cut_axis(const Axis *axis, const Expr *expr, int place, Region *region)
{
    Cut cut = {.length = 1, .drops_axis = expr->kind != EXPR_SLICE};
    if (!(cut.drops_axis ? evaluate_position(axis, expr, true, &cut) : evaluate_slice(axis, expr, &cut)))
        return false;
    if (region->axes[place] < 0 && cut.length == 0)
        return REFUSE(axis->context, expr->where, "an axis made by None cannot be sliced to nothing");
    if (cut.drops_axis || cut.length < axis->extent || cut.start.formula)
        *region = region_cut(axis->context->arena, region, place, &cut);
    return true;
}

bool evaluate_slices(Context *context, const Expr *expr, Region *region)
{
    Region source = *region;
    Shape shape = region_shape(region);
    int spare = shape.rank, rank = shape.rank, ellipses = 0;
    for (int i = 1; i < expr->count; i++) {
        ExprKind kind = expr->args[i]->kind;
        spare -= kind != EXPR_NEW_AXIS && kind != EXPR_ELLIPSIS;
        rank += kind == EXPR_NEW_AXIS ? 1 : kind == EXPR_SLICE || kind == EXPR_ELLIPSIS ? 0 : -1;
        ellipses += kind == EXPR_ELLIPSIS;
    }
    if (spare < 0)
        return REFUSE(context, expr->where, "too many subscripts for '%s', whose shape is %s",
                      source.buffer->name, context_shape_text(context, shape));
    if (!context_check_rank(context, expr->where, rank))
        return false;
    if (ellipses > 1)
        return REFUSE(context, expr->where, "a region can have only one '...'");

    int axis = 0, place = 0;
    for (int i = 1; i < expr->count; i++) {
        const Expr *arg = expr->args[i];
        if (arg->kind == EXPR_NEW_AXIS) {
            *region = region_add_axis(context->arena, region, place++);
        } else if (arg->kind == EXPR_ELLIPSIS) {
            axis += spare;
            place += spare;
        } else {
            if (!cut_axis(&(Axis){context, &source, axis, shape.dims[axis]}, arg, place, region))
                return false;
            axis++;
            place += arg->kind == EXPR_SLICE;
        }
    }
    if (context->assumed && (source.label || region_is_whole(&source)))
        region->label = arena_printf(context->arena, "%s%s",
                                     source.label ? source.label : source.buffer->name, expr->text);
    return true;
}

bool evaluate_region(Context *context, const Expr *expr, Region *region)
{
    if (expr->kind == EXPR_SUBSCRIPT)
        return evaluate_region(context, expr->args[0], region) &&
               (expr = evaluate_generators(context, expr)) && evaluate_slices(context, expr, region);
    const Symbol *symbol;
    if (!evaluate_symbol(context, expr, &symbol))
        return false;
    if (!symbol || !symbol->name)
        return REFUSE(context, expr->where,
                      "a buffer or a region of one is needed here, such as a[2:5]\n"
                      "compute other values with a <map> first");
    if (symbol->kind != SYMBOL_ARRAY)
        return REFUSE(context, expr->where, "'%s' is not a buffer%s", symbol->name,
                      symbol->kind == SYMBOL_NUMBER ? ", but a number" : "");
    *region = symbol->region;
    return true;
}
