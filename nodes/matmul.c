/* <matmul>: NumPy's rules for shapes and types, and the choice between tiles and a plain sum. */
#include "ir/pipeline.h"
#include "matmul_tiles.h"
#include "node.h"

enum { A, B, OUT };

/* Below these, tiles would be mostly padding or cost more to launch than a map, which can also fuse. */
enum { LEAST_CPU_SIDE = 8, LEAST_GPU_SIDE = 12, THIN_SIDE = 16, LONG_SIDE = 64, LEAST_PRODUCT = 1 << 14 };
/* From here on, sparing half of a symmetric product is worth a pass to mirror the rest. */
enum { LEAST_MIRRORED = 192 };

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

/* Whether `turned` is a copy of `original` with its last two axes swapped. */
static bool is_transpose(const Steps *steps, const Region *turned, const Region *original)
{
    int rank = turned->rank;
    if (rank < 2 || !region_is_whole(turned) || !region_is_whole(original) || original->rank != rank ||
        turned->buffer->shape.rank != rank || original->buffer->shape.rank != rank ||
        !type_is_scalar(turned->buffer->type) || !type_equal(turned->buffer->type, original->buffer->type))
        return false;
    const Stage *maker = lowering_maker(steps->lowering, turned);
    if (!maker || maker->store_count != 1 || maker->code[maker->stores->value].op != OP_LOAD)
        return false;
    const Access *read = &maker->reads[maker->code[maker->stores->value].read], *write = maker->writes;
    bool same = read->region.buffer == original->buffer && region_is_whole(&read->region);
    for (int axis = 0; same && axis < rank; axis++) {
        int other = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
        const Subscript *from = &read->at[other], *to = &write->at[axis];
        same = turned->buffer->shape.dims[axis] == original->buffer->shape.dims[other] &&
               subscript_is_plain(from) && subscript_is_plain(to) && from->axis == to->axis &&
               from->offset == to->offset;
    }
    return same;
}

static bool is_worth_mirroring(const Steps *steps, const Region *a, const Region *b, const Sizes *s)
{
    return MIN(s->rows, s->inner) >= LEAST_MIRRORED &&
           (is_transpose(steps, a, b) || is_transpose(steps, b, a));
}

static void add_tiled(Steps *steps, Region out, Region a, Region b, const Sizes *s)
{
    Region result = begin_result(steps, out);
    Type type = result.buffer->type;
    Product product = {shape_count(&s->batch), s->rows, s->inner, s->columns,
                       .symmetric = is_worth_mirroring(steps, &a, &b, s)};
    a = operand(steps, a, type, with_sides(s->batch, s->rows, s->inner), &product.a_shared);
    b = operand(steps, b, type, with_sides(s->batch, s->inner, s->columns), &product.b_shared);
    /* With one b, the matrices of a are one tall matrix. */
    if (product.b_shared) {
        product.rows *= product.batches;
        product.batches = 1;
    }
    add_tiled_product(steps, result, a, b, product);
    finish_result(steps, out, result);
}

/* A CPU's map has register tiles too, and needs no packed copy of a b that stays in the cache. */
static bool suits_cpu_map(const Target *target, const Sizes *s, Type type)
{
    int64_t row_bytes = s->columns * (int64_t)type_size(type);
    return target->cpu && type_is_scalar(type) && s->inner <= (int64_t)target->l2_bytes / 2 / row_bytes &&
           row_bytes >= (s->inner < LONG_SIDE ? 1 : 2) * target->vector_bytes;
}

static bool suits_tiles(const Steps *steps, const Sizes *s, Type type)
{
    double product = (double)shape_count(&s->batch) * (double)s->rows * (double)s->inner * (double)s->columns;
    bool narrow = s->columns > 1 && MIN(s->rows, s->inner) >= LONG_SIDE; /* too narrow for a map's vectors */
    /* A map would read all of b again for each row. */
    bool flat = steps->target->cpu && s->rows > 2 && MIN(s->inner, s->columns) >= LONG_SIDE;
    /* So thin a result takes little work for what is read, so a CPU gains more by fusing than packing. */
    if (steps->target->cpu && type_is_scalar(type) && s->columns >= LEAST_CPU_SIDE && s->columns <= THIN_SIDE)
        return false;
    /* The matrices of a stack would each fill a corner of a tile. */
    if (MAX(s->rows, s->columns) <= LONG_SIDE / 2 && s->inner < LONG_SIDE)
        return false;
    int64_t least = narrow || flat ? 0 : steps->target->cpu ? LEAST_CPU_SIDE : LEAST_GPU_SIDE;
    return !steps->plain && !suits_cpu_map(steps->target, s, type) &&
           (scalar_is_float(type.scalar) || scalar_size(type.scalar) >= 4) &&
           MIN(MIN(s->rows, s->columns), s->inner) >= least && product >= LEAST_PRODUCT;
}

/* The domain is that of the result, and then the inner axis if there is room for it. */
static void divide(const Builtin *node, Division *division)
{
    Shape shapes[] = {
        [A] = region_shape(&node->values[A].region), [B] = region_shape(&node->values[B].region)};
    Sizes sizes = {0};
    find_sizes(&shapes[A], &shapes[B], &sizes);
    Shape *domain = &division->domain;
    *domain = region_shape(&node->values[OUT].region);
    for (int axis = 0; axis < domain->rank; axis++)
        division->follows[OUT][axis] = (int8_t)axis;
    for (int side = A; side <= B; side++)
        for (int axis = shapes[side].rank - 3, batch = sizes.batch.rank - 1; axis >= 0; axis--, batch--)
            if (shapes[side].dims[axis] == sizes.batch.dims[batch])
                division->follows[side][axis] = (int8_t)batch;
    if (shapes[A].rank > 1)
        division->follows[A][shapes[A].rank - 2] = (int8_t)sizes.batch.rank;
    if (shapes[B].rank > 1)
        division->follows[B][shapes[B].rank - 1] = (int8_t)(domain->rank - 1);
    division->work = 2 * (double)sizes.inner;
    if (domain->rank == MAX_RANK || node->values[OUT].region.buffer->type.scalar == SCALAR_HALF)
        return;
    division->follows[A][shapes[A].rank - 1] = division->follows[B][MAX(shapes[B].rank - 2, 0)] =
        (int8_t)domain->rank;
    division->combined = 1U << domain->rank;
    division->combine = COMBINE_SUM;
    division->work = 2;
    domain->dims[domain->rank++] = sizes.inner;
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
    else if (suits_tiles(&steps, &sizes, out.buffer->type))
        add_tiled(&steps, out, a, b, &sizes);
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
            "keep their whole sums. Small and thin products are maps, and fuse with their neighbours. "
            "A large matrix times its own transpose takes half the time.",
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
    .divide = divide,
};
