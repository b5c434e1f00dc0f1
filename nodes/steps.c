#include "steps.h"

#include "infer.h"

#include <inttypes.h>

Steps steps_begin(const Builtin *node, Lowering *lowering, GError **error)
{
    return (Steps){node,  lowering, lowering_arena(lowering),       lowering_target(lowering),
                   error, true,     lowering_is_reference(lowering)};
}

Scalar widest_float(const Steps *steps)
{
    return steps->target->has_double ? SCALAR_DOUBLE : SCALAR_FLOAT;
}

const char *multiply_add(const Steps *steps)
{
    return steps->target->has_fma ? "fma" : "mad";
}

static Region new_buffer(Steps *steps, const char *role, Type type, const Shape *shape, const void *data)
{
    return lowering_buffer(steps->lowering, TEXT(steps, "%s_%s", steps->node->type->name, role), type, shape,
                           data);
}

Region new_array(Steps *steps, const char *role, Type type, const Shape *shape)
{
    return new_buffer(steps, role, type, shape, NULL);
}

Region new_list(Steps *steps, const char *role, Scalar scalar, int64_t count)
{
    return new_array(steps, role, type_of(scalar), &(Shape){1, {count}});
}

Region new_table(Steps *steps, const char *role, Scalar scalar, int64_t count, const void *data)
{
    return new_buffer(steps, role, type_of(scalar), &(Shape){1, {count}},
                      arena_copy(steps->arena, data, (size_t)count, scalar_size(scalar)));
}

Ingredient array_named(const char *name, Region region)
{
    return (Ingredient){.name = name, .region = region};
}

Ingredient integer_named(const char *name, int64_t value)
{
    return (Ingredient){.name = name, .value.number = number_int(value)};
}

Ingredient typed_named(const char *name, Number value, Scalar scalar)
{
    return (Ingredient){.name = name, .value.number = value, .type = type_of(scalar)};
}

const char *subscripts(Steps *steps, int rank, const char *const *terms)
{
    const char *text = "";
    for (int axis = 0; axis < rank; axis++)
        text = TEXT(steps, "%s%s%s", text, axis ? ", " : "",
                    terms && terms[axis] ? terms[axis] : TEXT(steps, "i%d", axis));
    return text;
}

const char *shifted_subscripts(Steps *steps, int rank, const int64_t *offsets)
{
    const char *terms[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        if (offsets[axis])
            terms[axis] = TEXT(steps, "i%d%+" PRId64, axis, offsets[axis]);
    return subscripts(steps, rank, terms);
}

void add_recipe(Steps *steps, Recipe recipe)
{
    if (!steps->ok)
        return;
    recipe.where = steps->node->where;
    Stage *stage = recipe_compile(steps->arena, &recipe, steps->error);
    steps->ok = stage != NULL;
    if (stage)
        lowering_add_stage(steps->lowering, stage);
}

void add_indexed(Steps *steps, Region out, Border border, const char *body, const Ingredient *names)
{
    const char *index = subscripts(steps, out.rank, NULL);
    add_recipe(steps, (Recipe){.body = body, .names = names, .out = out, .index = index, .border = border});
}

void add_map(Steps *steps, Region out, const char *body, const Ingredient *names)
{
    add_recipe(steps, (Recipe){.body = body, .names = names, .out = out});
}

void add_reduction(Steps *steps, Region out, Region in, unsigned mask, const char *body)
{
    Shape domain = region_shape(&in);
    const Ingredient *names = NAMES(array_named("a", in));
    add_recipe(steps, (Recipe){.body = body, .names = names, .out = out, .domain = &domain, .reduced = mask});
}

void add_copy(Steps *steps, Region out, Region in)
{
    add_map(steps, out, "a", NAMES(array_named("a", in)));
}

void add_zeros(Steps *steps, Region out)
{
    add_map(steps, out, "0", &(Ingredient){0});
}

void add_fill(Steps *steps, Region out, Number value)
{
    add_map(steps, out, "value", NAMES(typed_named("value", value, working_scalar(out.buffer->type.scalar))));
}

Region wanted_or_spare(Steps *steps, int attribute, Scalar scalar)
{
    Region wanted = steps->node->values[attribute].region;
    return wanted.buffer ? wanted
                         : new_array(steps, steps->node->type->attributes[attribute].name, type_of(scalar),
                                     &(Shape){0});
}

Region converted(Steps *steps, Region in, Type type)
{
    if (type_equal(in.buffer->type, type))
        return in;
    Shape shape = region_shape(&in);
    Region copy = new_array(steps, type_name(type), type, &shape);
    add_copy(steps, copy, in);
    return copy;
}

Region without_half(Steps *steps, Region in)
{
    Type type = in.buffer->type;
    return converted(steps, in, type_with(type, working_scalar(type.scalar)));
}

Region begin_result(Steps *steps, Region out)
{
    Type type = out.buffer->type;
    Shape shape = region_shape(&out);
    return type.scalar == SCALAR_HALF ? new_array(steps, "result", type_with(type, SCALAR_FLOAT), &shape)
                                      : out;
}

void finish_result(Steps *steps, Region out, Region result)
{
    if (result.buffer != out.buffer)
        add_copy(steps, out, result);
}

Region reshaped(Steps *steps, Region region, Type type, const Shape *shape)
{
    Shape own = region_shape(&region);
    if (type_equal(region.buffer->type, type) && shape_equal(&own, shape))
        return region;
    return lowering_reshape(steps->lowering, &region, type, shape);
}

Region as_scalars(Steps *steps, Region region)
{
    Type type = region.buffer->type;
    Shape shape = region_shape(&region);
    if (!type_is_scalar(type))
        shape.dims[shape.rank++] = type_slots(type);
    return reshaped(steps, region, type_of(type.scalar), &shape);
}
