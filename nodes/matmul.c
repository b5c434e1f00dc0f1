#include "node.h"

#include <inttypes.h>

enum { A, B, OUT };

/* CLBlast takes seconds to compile, and pads each matrix to whole tiles. Below these a map is quicker. */
enum { LEAST_SIDE = 8, LEAST_PRODUCT = 1 << 18 };

static size_t float_size_for(Scalar scalar)
{
    return scalar_is_float(scalar) ? scalar_size(scalar) : MIN(2 * scalar_size(scalar), sizeof(double));
}

/* As numpy.result_type. */
static Type common_type(Type a, Type b)
{
    Scalar x = a.scalar, y = b.scalar;
    size_t size = MAX(scalar_size(x), scalar_size(y));
    if (scalar_is_float(x) || scalar_is_float(y)) {
        size = MAX(float_size_for(x), float_size_for(y));
        Scalar scalar = size == 2 ? SCALAR_HALF : size == 4 ? SCALAR_FLOAT : SCALAR_DOUBLE;
        return type_with(a.kind == TYPE_COMPLEX ? a : b, scalar);
    }
    if (scalar_is_signed(x) == scalar_is_signed(y))
        return type_of(scalar_integer(size, scalar_is_signed(x)));
    size = MAX(size, 2 * scalar_size(scalar_is_signed(x) ? y : x));
    return type_of(size > sizeof(int64_t) ? SCALAR_DOUBLE : scalar_integer(size, true));
}

typedef struct {
    Shape batch;
    int64_t rows, inner, columns;
} Sizes;

/* The length of an axis counted from the end, or 1 if there is none. */
static int64_t from_end(const Shape *shape, int axis)
{
    return axis <= shape->rank ? shape->dims[shape->rank - axis] : 1;
}

/* Returns NULL, or the rule that the shapes break. */
static const char *find_sizes(const Shape *a, const Shape *b, Sizes *sizes)
{
    if (a->rank == 0 || b->rank == 0)
        return "use a <map> to multiply by a scalar";
    *sizes = (Sizes){{MAX(MAX(a->rank, b->rank) - 2, 0)}, from_end(a, 2), from_end(a, 1), 1};
    if (b->rank > 1)
        sizes->columns = from_end(b, 1);
    if (sizes->inner != from_end(b, MIN(b->rank, 2)))
        return "'a' needs as many columns as 'b' has rows";
    for (int i = 1; i <= sizes->batch.rank; i++) {
        int64_t x = from_end(a, i + 2), y = from_end(b, i + 2);
        if (x != y && x != 1 && y != 1)
            return "the axes before the last two must be equal, or 1";
        sizes->batch.dims[sizes->batch.rank - i] = x == 1 ? y : x;
    }
    return NULL;
}

static bool infer(const Builtin *node, Result *result, GError **error)
{
    const Region *a = &node->values[A].region, *b = &node->values[B].region;
    if (!check_elements(node, A, TAKES_COMPLEX, error) || !check_elements(node, B, TAKES_COMPLEX, error) ||
        !check_rank(node, MAX(a->rank, b->rank), 1, error))
        return false;
    Shape a_shape = region_shape(a), b_shape = region_shape(b);
    Sizes sizes;
    const char *rule = find_sizes(&a_shape, &b_shape, &sizes);
    if (rule) {
        g_autofree char *a_text = shape_text(&a_shape), *b_text = shape_text(&b_shape);
        return node_fail(node, error, "cannot multiply shapes %s and %s\n%s", a_text, b_text, rule);
    }
    Shape shape = sizes.batch;
    if (a->rank > 1)
        shape.dims[shape.rank++] = sizes.rows;
    if (b->rank > 1)
        shape.dims[shape.rank++] = sizes.columns;
    Type type = common_type(a->buffer->type, b->buffer->type), declared = result->type;
    /* Integers wrap, as in NumPy, unless the user has made room for the sums. */
    if (!scalar_is_float(type.scalar) && type_is_scalar(declared) &&
        (scalar_is_float(declared.scalar) || type_size(declared) > type_size(type)))
        type = scalar_is_float(declared.scalar) ? declared : type_of(SCALAR_LONG);
    *result = (Result){type, true, shape};
    return true;
}

static Shape with_sides(Shape batch, int64_t rows, int64_t columns)
{
    batch.dims[batch.rank++] = rows;
    batch.dims[batch.rank++] = columns;
    return batch;
}

/* A sum over the middle axis of a (…, rows, inner, columns) domain, without the axes that a vector lacks. */
static void add_summed(Steps *steps, Region out, Region a, Region b, const Sizes *sizes)
{
    Shape domain = sizes->batch;
    bool has_rows = a.rank > 1, has_columns = b.rank > 1;
    if (has_rows)
        domain.dims[domain.rank++] = sizes->rows;
    unsigned reduced = 1U << domain.rank;
    domain.dims[domain.rank++] = sizes->inner;
    if (has_columns) {
        domain.dims[domain.rank++] = sizes->columns;
        a = region_add_axis(steps->arena, &a, a.rank);
        b = has_rows ? region_add_axis(steps->arena, &b, b.rank - 2) : b;
    }
    Type type = out.buffer->type;
    const char *cast = type_name(type_with(type, working_scalar(type.scalar)));
    const char *body = TEXT(steps, "%s(reduce_sum(%s(a) * %s(b)))", cast, cast, cast);
    const Ingredient *names = NAMES(array_named("a", a), array_named("b", b));
    add_recipe(steps,
               (Recipe){.body = body, .names = names, .out = out, .domain = &domain, .reduced = reduced});
}

/* One matrix, which the library shares among the batches, or else one for each. */
static Region operand(Steps *steps, Region region, Type type, Shape all, bool *shared)
{
    *shared = region_count(&region) == from_end(&all, 1) * from_end(&all, 2);
    if (*shared || region_count(&region) == shape_count(&all))
        return converted(steps, region, type);
    Region spread = new_array(steps, "spread", type, &all);
    add_copy(steps, spread, region);
    return spread;
}

static void add_library_call(Steps *steps, Region out, Region a, Region b, const Sizes *s)
{
    LibraryCall *call = ARENA_NEW(steps->arena, LibraryCall, 1);
    call->out = begin_result(steps, out);
    Type type = call->out.buffer->type;
    bool a_shared = false, b_shared = false;
    call->in[0] = operand(steps, a, type, with_sides(s->batch, s->rows, s->inner), &a_shared);
    call->in[1] = operand(steps, b, type, with_sides(s->batch, s->inner, s->columns), &b_shared);
    /* With one b, the matrices of a are one tall matrix. */
    int64_t batches = shape_count(&s->batch), stacked = b_shared ? batches : 1;
    call->routine =
        (Routine){LIBRARY_MATMUL, type,
                  .matmul = {batches / stacked, s->rows * stacked, s->inner, s->columns, a_shared, b_shared}};
    lowering_add_call(steps->lowering, call);
    finish_result(steps, out, call->out);
}

static bool suits_library(const Sizes *s, Type type)
{
    double batches = (double)shape_count(&s->batch);
    double rows = (double)s->rows, inner = (double)s->inner, columns = (double)s->columns;
    /* CLBlast counts elements in an int, and pads. */
    double largest = batches * MAX(MAX(rows, columns) * inner, rows * columns);
    return scalar_is_float(type.scalar) && MIN(MIN(rows, columns), inner) >= LEAST_SIDE &&
           batches * rows * inner * columns >= LEAST_PRODUCT && largest < INT32_MAX / 2.0;
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region a = node->values[A].region, b = node->values[B].region, out = node->values[OUT].region;
    Shape a_shape = region_shape(&a), b_shape = region_shape(&b);
    Sizes sizes = {0};
    find_sizes(&a_shape, &b_shape, &sizes);
    if (sizes.inner == 0)
        add_zeros(&steps, out);
    else if (suits_library(&sizes, out.buffer->type))
        add_library_call(&steps, out, a, b, &sizes);
    else
        add_summed(&steps, out, a, b, &sizes);
    return steps.ok;
}

const NodeType matmul_node = {
    .name = "matmul",
    .summary = "A matrix product, as numpy.matmul.",
    .help = "Axes before the last two are batches, and broadcast. An operand of one axis is a row on the "
            "left and "
            "a column on the right. The result has NumPy's type, in which integers wrap; declare a wider "
            "`out` to "
            "keep their whole sums. Large real and complex products run on CLBlast. The others are maps, and "
            "fuse with their neighbours.",
    .example = "<graph name=\"layer\">\n"
               "  <input name=\"x\" type=\"float\" shape=\"n, k\"/>\n"
               "  <input name=\"weights\" type=\"float\" shape=\"k, m\"/>\n"
               "  <output name=\"y\"/>\n"
               "  <matmul a=\"x\" b=\"weights\" out=\"sums\"/>\n"
               "  <map out=\"y\">max(sums, 0)</map>\n"
               "</graph>\n",
    .attributes =
        (const Attribute[]){
            [A] = {"a", ATTRIBUTE_IN, "The left operand.", .required = true},
            [B] = {"b", ATTRIBUTE_IN, "The right operand.", .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The product.", .required = true},
            {0},
        },
    .infer = infer,
    .lower = lower,
};
