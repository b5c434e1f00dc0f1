#include "product.h"

#include "infer.h"
#include "launch.h"

enum { FACTORS = 16 }; /* that make one element in a round of a product */

/* A complex number is a pair, and a lane is an element of its own. */
static const char *factor_name(Steps *steps, Type type, Scalar scalar)
{
    return TEXT(steps, "%s%s", scalar_name(scalar), type.kind == TYPE_COMPLEX ? "2" : "");
}

/* A few factors along one axis are a map, which fuses. */
static void add_short_product(Steps *steps, Region out, Region in, int axis, bool skips)
{
    Shape shape = region_shape(&in);
    const char *type = scalar_name(working_scalar(out.buffer->type.scalar)), *body = "";
    Ingredient factors[FACTORS + 1] = {0};
    for (int k = 0; k < shape.dims[axis]; k++) {
        const char *name = TEXT(steps, "a%d", k);
        factors[k] = array_named(name, out.rank == in.rank ? region_slice(steps->arena, &in, axis, k, k + 1)
                                                           : region_pick(steps->arena, &in, axis, k));
        body = TEXT(steps, "%s%s%s(%s)", body, k ? " * " : "", type,
                    skips ? TEXT(steps, "where(%1$s == %1$s, %1$s, 1)", name) : name);
    }
    add_map(steps, out, body, factors);
}

/* Each round shortens one axis. The plain form takes it in one round, in order. */
void add_product(Steps *steps, Region out, Region in, unsigned mask, bool skips)
{
    Shape shape = region_shape(&in);
    int first = g_bit_nth_lsf(mask, -1);
    if (!steps->plain && first >= 0 && mask == 1U << first && shape.dims[first] <= FACTORS &&
        type_is_scalar(in.buffer->type)) {
        add_short_product(steps, out, in, first, skips);
        return;
    }
    Type type = type_with(out.buffer->type, working_scalar(out.buffer->type.scalar));
    bool pairs = type.kind == TYPE_COMPLEX;
    /* Signed integers may not overflow in OpenCL C, and wrap to the same bits as unsigned ones. */
    Scalar product = type.scalar == SCALAR_LONG ? SCALAR_ULONG : type.scalar;
    in = without_half(steps, in);
    for (int axis = 0; axis < shape.rank; axis++)
        while (mask >> axis & 1 && shape.dims[axis] > 1) {
            Lines lines = lines_along(&shape, axis);
            lines.inner *= pairs ? 1 : type_slots(type);
            int64_t apart = steps->plain ? 1 : ceil_div(lines.length, FACTORS);
            /* An odd number of cache lines, so that the factors do not compete for one set of the cache. */
            shape.dims[axis] = apart > 64 ? round_up(apart, 16) | 16 : apart;
            int64_t width = shape.dims[axis] * lines.inner, lanes = steps->target->cpu ? 16 : 1;
            Region products = new_array(steps, "products", type, &shape);
            const Program *program =
                load_program(steps, "product",
                             DEFINES("IN", factor_name(steps, type, in.buffer->type.scalar), "OUT",
                                     factor_name(steps, type, product), "COMPLEX", number_word(steps, pairs),
                                     "SKIPS_NANS", number_word(steps, skips)));
            add_launch(steps, program, "multiply",
                       groups_for(steps, lines.outer * ceil_div(width, lanes), lanes * FACTORS),
                       ARGS(reads(steps, in), writes(steps, products), long_arg(steps, lines.outer),
                            long_arg(steps, lines.length * lines.inner), long_arg(steps, width)));
            in = products;
            skips = false;
        }
    add_map(steps, reshaped(steps, out, out.buffer->type, &shape), skips ? "where(a == a, a, 1)" : "a",
            NAMES(array_named("a", in)));
}
