/* Regions from NumPy's subscripts. */
#include "ir/linear.h"
#include "lang/expr/body.h"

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
    /* The steps that would be out of range may never run: see check_when_run. */
    bool open = formula_is_open(cut->start.formula), below = !open && range->least < -axis->extent;
    bool above = range->most > axis->extent - is_index;
    if (range->most >= 0 && (open || (axis->context->guarded && cut->start.formula &&
                                      (below || above || (range->least < 0 && !is_index)))))
        return true;
    if (below || above)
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

/* Adds a constant to where a cut starts. */
static bool shift_start(const Axis *axis, Cut *cut, int64_t by, Where where)
{
    cut->starts = (Extremes){cut->starts.least + by, cut->starts.most + by};
    return by == 0 ||
           combine(axis->context, DO_ADD, cut->start, (Quantity){number_int(by)}, where, &cut->start);
}

/* The lower or upper end of a slice. One that runs backwards includes its upper bound, and not its lower. */
static bool evaluate_end(const Axis *axis, const Expr *expr, bool backwards, Cut *end)
{
    if (!expr)
        return true;
    if (!evaluate_position(axis, expr, false, end))
        return false;
    return !backwards || (!end->start.formula && end->start.number.i == axis->extent) ||
           shift_start(axis, end, 1, expr->where);
}

static int64_t count_within(int64_t length, int64_t step)
{
    return length > 0 ? (length - 1) / ABS(step) + 1 : 0;
}

/* Sets the cut to the least span around the elements of a slice, and *count to their number. */
static bool evaluate_slice(const Axis *axis, const Expr *slice, int64_t step, Cut *cut, int64_t *count)
{
    Cut end = {{number_int(axis->extent)}, {axis->extent, axis->extent}};
    Quantity length;
    if (!evaluate_end(axis, slice->args[step < 0], step < 0, cut) ||
        !evaluate_end(axis, slice->args[step > 0], step < 0, &end) ||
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
    *count = count_within(lengths.least, step);
    if (count_within(lengths.most, step) != *count)
        return REFUSE(axis->context, slice->where,
                      "a region must have one size at every step of a loop, but this one goes from %" PRId64
                      " to %" PRId64 "\nuse <for>, whose copies may differ",
                      *count, count_within(lengths.most, step));
    if (step < 0)
        *cut = end;
    cut->length = *count ? (*count - 1) * ABS(step) + 1 : 0;
    return step > 0 || shift_start(axis, cut, -cut->length, slice->where);
}

/* Leaves it to the run to refuse the steps at which a cut would leave the axis. */
static bool check_when_run(const Axis *axis, Where where, Cut *cut)
{
    Context *context = axis->context;
    Extremes allowed = {0, axis->extent - cut->length}, *starts = &cut->starts;
    if (!cut->start.formula || starts->most < starts->least ||
        (starts->least >= 0 && starts->most <= allowed.most))
        return true;
    if (starts->least > allowed.most || starts->most < 0 || allowed.most < 0)
        return refuse_bound(axis, &(Expr){.where = where}, "bound", starts->least + cut->length, true);
    const char *what =
        arena_printf(context->scratch, "the position in '%s' for %s", axis->source->buffer->name,
                     context->graph ? context->graph->describe(context) : "a node");
    cut->start = quantity_checked(context->arena, cut->start, allowed, what, where);
    *starts = (Extremes){MAX(starts->least, 0), MIN(starts->most, allowed.most)};
    return true;
}

/* The distance between the bounds of a slice that starts where data says. */
static bool measure_slice(const Axis *axis, const Expr *slice, int64_t *length)
{
    Context *context = axis->context;
    Linear sum = {0};
    bool fixed = slice->args[0] && slice->args[1];
    if (fixed) {
        Expr start = *slice->args[0];
        start.joint = function_of(DO_SUB);
        start.joint_where = slice->where;
        g_auto(Body) body = {context};
        if (!body_compile(&body, &(Expr){EXPR_CHAIN, 2, (Expr *[]){slice->args[1], &start}, slice->where}) ||
            !body_integer(&body, "a slice", slice->where))
            return false;
        /* A start at which anything wraps is out of range, and fails the run. */
        FOR_EACH (Term, term, body.code.terms)
            term->exact = true;
        fixed = linear_add(&sum, 1, body.result.parts[0]) && sum.count == 0;
    }
    *length = sum.constant;
    return fixed ||
           REFUSE(context, slice->where,
                  "a region may start where data says, but it needs a fixed size\nwrite it as a[k:k + 4]");
}

/* Whether an index or a bound of a slice reads data. */
static bool reads_data(Context *context, const Expr *subscript, bool *on_device)
{
    Quantity value;
    if (subscript->kind != EXPR_SLICE)
        return subscript->kind == EXPR_NUMBER || evaluate_if_host(context, subscript, &value, on_device);
    for (int i = 0; i < 2 && !*on_device; i++)
        if (subscript->args[i] && !reads_data(context, subscript->args[i], on_device))
            return false;
    return true;
}

/* Cuts the axis at `place` of the selection's box, and describes it there unless it goes. */
static bool cut_axis(const Axis *axis, const Expr *expr, int place, Selection *selection)
{
    Context *context = axis->context;
    Region *region = &selection->around;
    Cut cut = {.length = 1, .drops_axis = expr->kind != EXPR_SLICE};
    int64_t step = 1, count = 1;
    bool on_device = false;
    if ((!cut.drops_axis && expr->args[2] && !evaluate_integer(context, expr->args[2], &step)) ||
        !reads_data(context, expr, &on_device))
        return false;
    if (step == 0 || step == INT64_MIN)
        return REFUSE(context, expr->args[2]->where, "the step of a slice cannot be %" PRId64, step);
    if (on_device && step < 0)
        return REFUSE(
            context, expr->where,
            "a slice that starts where data says cannot run backwards\nwrite it as a[k:k + 4][::-1]");
    if (on_device) {
        if (!cut.drops_axis && !measure_slice(axis, expr, &cut.length))
            return false;
        count = count_within(cut.length, step);
        if (count > 0 && (count - 1) * step >= axis->extent)
            return refuse_bound(axis, expr, "length", cut.length, false);
        selection->axes[place].start = cut.drops_axis ? expr : expr->args[0];
        selection->axes[place].dropped = cut.drops_axis;
    } else {
        if (!(cut.drops_axis ? evaluate_position(axis, expr, true, &cut)
                             : evaluate_slice(axis, expr, step, &cut, &count)) ||
            !check_when_run(axis, expr->where, &cut))
            return false;
        if (region->axes[place] < 0 && cut.length == 0)
            return REFUSE(context, expr->where, "an axis made by None cannot be sliced to nothing");
        if (cut.drops_axis || cut.length < axis->extent || cut.start.formula)
            *region = region_cut(context->arena, region, place, &cut);
    }
    if (on_device || (count > 1 && step != 1)) {
        selection->axes[place].count = count;
        selection->axes[place].step = count > 1 ? step : 1;
    }
    return true;
}

/* Makes a region of a selection, some of whose axes have been described. */
static bool realise(Context *context, Selection *selection, RegionUse use, const Expr *expr, Region *region)
{
    Shape around = region_shape(&selection->around);
    bool plain = true;
    for (int axis = 0; axis < around.rank; axis++) {
        plain &= selection->axes[axis].step == 0;
        if (selection->axes[axis].step == 0) {
            selection->axes[axis].count = around.dims[axis];
            selection->axes[axis].step = 1;
        }
        if (!selection->axes[axis].dropped)
            selection->shape.dims[selection->shape.rank++] = selection->axes[axis].count;
    }
    *region = selection->around;
    if (plain || use == REGION_AROUND)
        return true;
    selection->name = arena_printf(context->arena, "%s%s", region->buffer->name, expr->text);
    if (use != REGION_MEASURED)
        return context->graph ? context->graph->select(context, selection, use == REGION_WRITTEN, region)
                              : REFUSE(context, expr->where,
                                       "a region here cannot have steps, nor start where data says");
    Buffer *stand_in = ARENA_COPY(context->scratch, Buffer, region->buffer, 1);
    stand_in->shape = selection->shape;
    *region = region_whole(context->scratch, stand_in);
    return true;
}

bool evaluate_slices(Context *context, const Expr *expr, RegionUse use, Region *region)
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

    Selection selection = {source};
    Region *around = &selection.around;
    for (int i = 1, axis = 0, place = 0; i < expr->count; i++) {
        const Expr *arg = expr->args[i];
        int before = around->rank;
        if (arg->kind == EXPR_NEW_AXIS) {
            if (!context_check_rank(context, expr->where, before + 1))
                return false;
            *around = region_add_axis(context->arena, around, place++);
        } else if (arg->kind == EXPR_ELLIPSIS) {
            axis += spare;
            place += spare;
        } else {
            if (!cut_axis(&(Axis){context, &source, axis, shape.dims[axis]}, arg, place, &selection))
                return false;
            axis++;
            place += around->rank == before;
        }
    }
    if (context->assumed && (source.label || region_is_whole(&source)))
        around->label = arena_printf(context->arena, "%s%s",
                                     source.label ? source.label : source.buffer->name, expr->text);
    return realise(context, &selection, use, expr, region);
}

bool evaluate_region(Context *context, const Expr *expr, Region *region)
{
    return evaluate_region_for(context, expr, REGION_READ, region);
}

bool evaluate_region_for(Context *context, const Expr *expr, RegionUse use, Region *region)
{
    if (expr->kind == EXPR_SUBSCRIPT)
        return evaluate_region_for(context, expr->args[0], use, region) &&
               (expr = evaluate_generators(context, expr)) && evaluate_slices(context, expr, use, region);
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
