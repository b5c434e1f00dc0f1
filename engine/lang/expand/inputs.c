/* Inputs: their data comes from the caller, from the <use> around them, or is assumed. */
#include "lang/expand/expansion.h"

#include <inttypes.h>

static const char *const companions[] = {"offsets", "shapes", "count"};
enum { OFFSETS, SHAPES, COUNT };

static Name *companion(Expansion *expansion, const ElementTask *task, int which)
{
    const Name *name = task->name;
    return (Name *)scope_own(&name->block->scope, arena_printf(expansion->context.scratch, "%s.%s",
                                                               name->symbol.name, companions[which]));
}

static const BoundInput *bound_data(const Expansion *expansion, const Name *name)
{
    return g_hash_table_lookup(expansion->bindings->inputs, name->symbol.name);
}

static Name *dimension_at(const ElementTask *task, const Expr *axis)
{
    return axis->kind == EXPR_WORD && axis->text ? (Name *)scope_find(&task->block->scope, axis->text) : NULL;
}

/* Binds the dimensions that are still open, and checks the rest of the declared shape. */
static bool match_shape(Expansion *expansion, ElementTask *task, const Shape *shape, const char *source)
{
    Context *context = &expansion->context;
    const Expr *list = element_get(task->element, "shape");
    const Element *wire = task_wire(task);
    const char *name = task->name->symbol.name, *detail = NULL;
    if (list && list->count != shape->rank)
        detail = arena_printf(context->scratch, "it needs %d %s%s", list->count,
                              list->count == 1 ? "axis" : "axes",
                              !wire && list->count == 2 && shape->rank == 3 && shape->dims[2] <= 4
                                  ? "; channels=\"1\" makes a colour image grey"
                                  : "");
    for (int axis = 0; list && !detail && axis < list->count; axis++) {
        Name *dimension = dimension_at(task, list->args[axis]);
        if (dimension && dimension->open && !dimension->symbol.ready) {
            dimension->origin = arena_printf(context->scratch, "from '%s'", name);
            name_publish_number(expansion, dimension, (Quantity){number_int(shape->dims[axis])});
        }
    }
    for (int axis = 0; list && !detail && axis < list->count; axis++) {
        int64_t extent;
        const Name *dimension = dimension_at(task, list->args[axis]);
        if (!evaluate_integer(context, list->args[axis], &extent))
            return false;
        if (extent != shape->dims[axis] && dimension && dimension->origin)
            detail = arena_printf(context->scratch, "%s is %" PRId64 " here, but %" PRId64 " %s",
                                  dimension->symbol.name, shape->dims[axis], extent, dimension->origin);
        else if (extent != shape->dims[axis])
            detail = arena_printf(context->scratch, "axis %d must have size %" PRId64, axis, extent);
    }
    return !detail ||
           fail_at(context->error, wire ? ERROR_GRAPH : ERROR_DATA, wire ? wire->where : task->element->where,
                   "%s has the shape %s, but the input '%s' is declared as (%s)\n%s",
                   *source ? source : "the data", context_shape_text(context, *shape), name,
                   element_text(task->element, "shape"), detail);
}

static bool refuse_missing(Expansion *expansion, ElementTask *task)
{
    const char *name = task->name->symbol.name;
    return fail_at(expansion->context.error, ERROR_USAGE, task->element->where,
                   "the input '%s' has no data\nbind it to a file: %s=FILE", name, name);
}

void refuse_unbound_input(Expansion *expansion, ElementTask *task)
{
    if (task->element->kind == ELEMENT_INPUT && task->state == TASK_WAITING && task->awaited &&
        task->awaited->open && !task->block->frame->use && task->name && !bound_data(expansion, task->name)) {
        task->step = refuse_missing;
        task_attempt(expansion, task);
    }
}

static Shape assume_shape(Expansion *expansion, const ElementTask *task, Type type)
{
    const char *name = task->name->symbol.name, *channels = element_text(task->element, "channels");
    /* The fifth place keeps the total apart from the sizes that have names. */
    if (task->name->symbol.ragged)
        return (Shape){
            1, {guess_size(expansion->guess, arena_printf(expansion->context.scratch, "size(%s)", name), 5)}};
    Shape shape = {channels ? 2 : guess_rank(expansion->guess, name)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] =
            guess_size(expansion->guess, arena_printf(expansion->context.scratch, "dim(%s, %d)", name, axis),
                       shape.rank - axis);
    if (channels && *channels != '1' && type.lanes <= 1)
        shape.dims[shape.rank++] = *channels - '0';
    return shape;
}

/* For an input without data. */
static bool describe(Expansion *expansion, ElementTask *task, Result *result)
{
    Context *context = &expansion->context;
    const Expr *list = element_get(task->element, "shape");
    if (expansion->forms_only)
        return false;
    if (!list || !result->type.kind || task->name->symbol.ragged) {
        if (expansion->mode == EXPAND_RUN)
            return refuse_missing(expansion, task);
        context->assumed = true;
    }
    if (list && !evaluate_shape(context, list, &result->shape))
        return false;
    if (!list)
        result->shape = assume_shape(expansion, task, result->type);
    if (!result->type.kind)
        result->type = type_parse(guess_type(
            expansion->guess, arena_printf(context->scratch, "type(%s)", task->name->symbol.name)));
    return true;
}

static bool settle_companions(Expansion *expansion, ElementTask *task)
{
    Name *offsets = companion(expansion, task, OFFSETS), *shapes = companion(expansion, task, SHAPES),
         *count = companion(expansion, task, COUNT);
    const BoundInput *table = bound_data(expansion, shapes);
    if (!table && bound_data(expansion, task->name))
        return fail_at(expansion->context.error, ERROR_USAGE, task->element->where,
                       "the input '%s' is ragged, but its data is one array", task->name->symbol.name);
    Shape shape = table ? table->shape
                        : (Shape){2,
                                  {guess_size(expansion->guess, count->symbol.name, 0),
                                   guess_rank(expansion->guess, task->name->symbol.name)}};
    name_publish_number(expansion, count, (Quantity){number_int(shape.dims[0])});
    if (!task->name->shape_text)
        task->name->shape_text = arena_printf(expansion->context.arena, "size(%s)", task->name->symbol.name);
    offsets->shape_text = arena_printf(expansion->context.arena, "%s + 1", count->symbol.name);
    return name_settle(expansion, offsets, type_of(SCALAR_LONG), &(Shape){1, {shape.dims[0] + 1}}) &&
           name_settle(expansion, shapes, type_of(SCALAR_LONG), &shape);
}

static bool take_data(Expansion *expansion, ElementTask *task, Type declared)
{
    const BoundInput *data = bound_data(expansion, task->name);
    Result result = {declared};
    if (data) {
        result = (Result){declared.kind ? declared : data->type, true, data->shape};
        if (!result.type.kind)
            return refuse_missing(expansion, task);
    }
    if (!(data ? match_shape(expansion, task, &data->shape, data->source)
               : describe(expansion, task, &result)))
        return false;
    return (!task->name->symbol.ragged || settle_companions(expansion, task)) &&
           name_settle(expansion, task->name, result.type, &result.shape);
}

static bool share_companions(Expansion *expansion, ElementTask *task, const Expr *in)
{
    Context *context = &expansion->context;
    const Symbol *outer;
    look_outside(expansion, task);
    if (!evaluate_symbol(context, in, &outer))
        return false;
    if (!outer || !outer->ragged)
        return REFUSE(context, in->where, "the input '%s' is ragged, so it needs the name of a ragged input",
                      task->name->symbol.name);
    for (int which = 0; which <= COUNT; which++) {
        Name *inner = companion(expansion, task, which);
        inner->symbol.region = scope_find(context->scope, arena_printf(context->scratch, "%s.%s", outer->name,
                                                                       companions[which]))
                                   ->region;
        name_publish(expansion, inner);
    }
    return true;
}

static bool take_region(Expansion *expansion, ElementTask *task, Type declared)
{
    Context *context = &expansion->context;
    Name *name = task->name;
    const Element *wire = task_wire(task);
    Region region;
    if (!wire)
        return REFUSE(context, task->block->frame->use->element->where,
                      "the used graph needs its input '%s'\nadd <arg name=\"%s\" in=\"...\"/>",
                      name->symbol.name, name->symbol.name);
    look_outside(expansion, task);
    if (!evaluate_region(context, element_get(wire, "in"), &region))
        return false;
    context->scope = &task->block->scope;
    Shape shape = region_shape(&region);
    Type given = region.buffer->type, type = declared.kind ? declared : given;
    if (!match_shape(expansion, task, &shape,
                     arena_printf(context->scratch, "'%s'", element_text(wire, "in"))) ||
        (name->symbol.ragged && !share_companions(expansion, task, element_get(wire, "in"))))
        return false;
    if (type_is_scalar(given) && !type_is_scalar(type) && type.kind != TYPE_COMPLEX)
        return REFUSE(context, wire->where, "the input '%s' is of type %s, but is given %s",
                      name->symbol.name, type_name(type), type_name(given));
    if (type_equal(type, given) && region_is_whole(&region) && shape_equal(&shape, &region.buffer->shape)) {
        name->symbol.region = region_whole(context->arena, region.buffer);
        name_publish(expansion, name);
        return true;
    }
    name->role = BUFFER_TEMPORARY;
    return name_settle(expansion, name, type, &shape) &&
           add_short_map(expansion, task, task->block->nest, "a", &region, NULL, &name->symbol.region);
}

static bool resolve(Expansion *expansion, ElementTask *task)
{
    const Expr *spelt = element_get(task->element, "type");
    Type type = {0};
    if (spelt && !evaluate_type(&expansion->context, spelt, &type))
        return false;
    return (task->block->frame->use ? take_region : take_data)(expansion, task, type);
}

bool start_input(Expansion *expansion, ElementTask *task)
{
    if (!check_port(expansion, task) || !name_declare(expansion, task, SYMBOL_ARRAY))
        return false;
    Name *name = task->name;
    name->role = BUFFER_INPUT;
    name->read_only = true;
    name->shape_text = element_text(task->element, "shape");
    name->symbol.ragged = element_flag(task->element, "ragged");
    for (int which = 0; name->symbol.ragged && which <= COUNT; which++) {
        Name *part =
            name_add(expansion, name->block,
                     arena_printf(expansion->context.scratch, "%s.%s", name->symbol.name, companions[which]),
                     name->symbol.where, which == COUNT ? SYMBOL_NUMBER : SYMBOL_ARRAY);
        part->declarer = task;
        part->role = BUFFER_INPUT;
    }
    return task_then(task, resolve, ROUND_DECLARE);
}

void list_input(Expansion *expansion, const ElementTask *task)
{
    g_ptr_array_add(expansion->graph->inputs, (Buffer *)task->name->symbol.region.buffer);
    for (int which = 0; task->name->symbol.ragged && which < COUNT; which++)
        g_ptr_array_add(expansion->graph->inputs,
                        (Buffer *)companion(expansion, task, which)->symbol.region.buffer);
}

void input_form(Expansion *expansion, const ElementTask *task, InputForm *form)
{
    const Element *element = task->element;
    const Expr *type = element_get(element, "type"), *list = element_get(element, "shape");
    const char *channels = element_text(element, "channels");
    Context quiet = {expansion->context.arena, expansion->context.scratch, &task->block->scope};
    *form = (InputForm){.ranked = list && list->count <= MAX_RANK,
                        .channels = channels ? *channels - '0' : 0,
                        .ragged = element_flag(element, "ragged")};
    if (type && !evaluate_type(&quiet, type, &form->type))
        form->type = (Type){0};
    for (; form->ranked && form->shape.rank < list->count; form->shape.rank++) {
        int64_t *extent = &form->shape.dims[form->shape.rank];
        if (!evaluate_integer(&quiet, list->args[form->shape.rank], extent) || *extent < 0)
            *extent = -1;
    }
}
