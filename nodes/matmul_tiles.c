#include "matmul_tiles.h"

#include "ir/hooks.h"
#include "launch.h"

#include <inttypes.h>

enum {
    CPU_ROWS = 6,
    CPU_DEPTH = 256,
    CPU_BLOCK_BYTES = 256 << 10,
    CPU_LEAST_TASK = 1 << 19, /* multiplications that are worth waking a thread for */
    GPU_DEPTH = 16,
    TURNS_PER_TERM = 32, /* of a work-item's loops, at most */
    LEAST_PART = 256,    /* terms */
};

/* How a launch divides a product. */
typedef struct {
    const Program *program;
    int64_t rows, columns; /* of a block */
    int64_t wanted;        /* blocks that keep the device busy */
    int64_t least_parts;   /* 0, or the threads that each take a part of the inner axis */
} Blocking;

static int64_t block_count(const Product *product, const Blocking *blocking)
{
    return product->batches * ceil_div(product->rows, blocking->rows) *
           ceil_div(product->columns, blocking->columns);
}

/* Those that have work to do. */
static int64_t busy_block_count(const Product *product, const Blocking *blocking)
{
    if (!product->symmetric)
        return block_count(product, blocking);
    int64_t count = 0;
    for (int64_t left = 0; left < product->columns; left += blocking->columns)
        count += ceil_div(MIN(left + blocking->columns, product->rows), blocking->rows);
    return product->batches * count;
}

/* Signed sums wrap as unsigned ones do, whose overflow C defines. */
static const char *kernel_type(Scalar scalar)
{
    return scalar_name(scalar_is_float(scalar) ? scalar : scalar_integer(scalar_size(scalar), false));
}

static int64_t multiplications(const Product *product)
{
    double count =
        (double)product->batches * (double)product->rows * (double)product->inner * (double)product->columns;
    return (int64_t)MIN(count, 0x1p62);
}

static Blocking cpu_blocking(Steps *steps, const Product *product, Scalar scalar)
{
    const Target *target = steps->target;
    int64_t size = (int64_t)scalar_size(scalar), width = CLAMP(target->vector_bytes, 16, 64) / size;
    int64_t vectors = target->vector_registers >= 32 ? 4 : 2, strip = vectors * width;
    int64_t most = CPU_BLOCK_BYTES / CPU_DEPTH / size;
    Blocking blocking = {
        .program = load_program(
            steps, "matmul_cpu",
            DEFINES("T", kernel_type(scalar), "V", TEXT(steps, "%s%" PRId64, kernel_type(scalar), width),
                    "WIDTH", number_word(steps, width), "VECTORS", number_word(steps, vectors), "ROWS",
                    number_word(steps, CPU_ROWS), "DEPTH", number_word(steps, CPU_DEPTH), "MOST_COLUMNS",
                    number_word(steps, most))),
        .rows = product->rows,
        .columns = ceil_div(ceil_div(product->columns, ceil_div(product->columns, most)), strip) * strip,
        .wanted = CLAMP(multiplications(product) / CPU_LEAST_TASK, 1, target->compute_units),
    };
    /* The blocks of a symmetric product are uneven, so the threads share its inner axis if it is the
     * longer. */
    if (product->symmetric && product->inner >= blocking.wanted * MAX(product->rows, LEAST_PART)) {
        blocking.least_parts = blocking.wanted;
        return blocking;
    }
    /* Each block copies its columns of b, so rows are cut only until the threads get even shares. */
    int64_t uncut = block_count(product, &blocking), cuts = 1;
    while ((product->symmetric
                ? uncut * cuts < 8 * blocking.wanted
                : ceil_div(uncut * cuts, blocking.wanted) * blocking.wanted * 10 > uncut * cuts * 11) &&
           product->rows / (cuts + 1) >= 4 * CPU_ROWS)
        cuts++;
    blocking.rows = ceil_div(ceil_div(product->rows, cuts), CPU_ROWS) * CPU_ROWS;
    return blocking;
}

static bool fills_gpu(const Product *product, const Blocking *blocking)
{
    return busy_block_count(product, blocking) * MAX(product->inner / LEAST_PART, 1) >= blocking->wanted;
}

/* Blocks are as large as the product allows, since larger ones read less for each multiplication. */
static Blocking gpu_blocking(Steps *steps, const Product *product, Scalar scalar)
{
    const Target *target = steps->target;
    int64_t items = group_size(steps), across = (int64_t)1 << (g_bit_storage((gulong)items) / 2);
    while (across > 4 && 2 * across >= product->columns && product->rows > 4 * items / across)
        across /= 2;
    int64_t down = items / across, high = 2, broad = 2;
    Blocking blocking = {
        .rows = 4 * high * down, .columns = 4 * broad * across, .wanted = target->compute_units};
    if (!fills_gpu(product, &blocking) || 2 * product->rows <= blocking.rows)
        blocking.rows = 4 * (high = 1) * down;
    if (!fills_gpu(product, &blocking) || 2 * product->columns <= blocking.columns)
        blocking.columns = 4 * (broad = 1) * across;
    int64_t depth = GPU_DEPTH;
    while (depth > 4 && 2 * depth * (blocking.rows + 8 + blocking.columns) * (int64_t)scalar_size(scalar) >=
                            (int64_t)target->local_bytes)
        depth /= 2;
    blocking.program =
        load_program(steps, "matmul_gpu",
                     DEFINES("T", kernel_type(scalar), "ACROSS", number_word(steps, across), "DOWN",
                             number_word(steps, down), "HIGH", number_word(steps, high), "BROAD",
                             number_word(steps, broad), "DEPTH", number_word(steps, depth), "TENSOR",
                             number_word(steps, scalar == SCALAR_DOUBLE && target->has_double_mma),
                             "A_ALIGNED", number_word(steps, product->inner % 4 == 0), "B_ALIGNED",
                             number_word(steps, product->columns % 4 == 0)));
    return blocking;
}

static void add_real_product(Steps *steps, Region out, Region a, Region b, const Product *p)
{
    bool cpu = steps->target->cpu;
    Scalar scalar = out.buffer->type.scalar;
    Blocking blocking = (cpu ? cpu_blocking : gpu_blocking)(steps, p, scalar);
    int64_t blocks = block_count(p, &blocking);
    int64_t most_terms = steps->target->most_turns ? steps->target->most_turns / TURNS_PER_TERM : 1 << 30;
    int64_t parts =
        MIN(blocking.wanted * (cpu ? 1 : 2) / busy_block_count(p, &blocking), p->inner / LEAST_PART);
    parts = MAX(MAX(parts, blocking.least_parts), ceil_div(p->inner, most_terms));
    parts = ceil_div(p->inner, ceil_div(p->inner, parts));
    Shape shape = {3, {p->batches, parts, p->rows * p->columns}};
    Region sums = parts > 1 ? new_array(steps, "parts", type_of(scalar), &shape) : out;
    const Arg args[] = {
        reads(steps, a),
        reads(steps, b),
        (cpu && p->symmetric ? adds_to : writes)(steps, sums), /* a GPU writes zeros in the tiles it skips */
        long_arg(steps, p->batches),
        long_arg(steps, p->rows),
        long_arg(steps, p->inner),
        long_arg(steps, p->columns),
        long_arg(steps, p->a_shared ? 0 : p->rows * p->inner),
        long_arg(steps, p->b_shared ? 0 : p->inner * p->columns),
        long_arg(steps, parts),
        long_arg(steps, p->symmetric),
        /* Only a CPU's kernel takes these. */
        long_arg(steps, blocking.rows),
        long_arg(steps, blocking.columns),
    };
    int64_t groups = blocking.least_parts ? parts
                     : cpu                ? MIN(blocks * parts, blocking.wanted * 8)
                                          : blocks * parts;
    Kernel *kernel = add_launch(steps, blocking.program, "matmul", cpu && blocking.wanted == 1 ? 1 : groups,
                                args, G_N_ELEMENTS(args) - (cpu ? 0 : 2));
    if (!cpu)
        hooks_add(steps->arena, kernel, (Hooks){.in = -1, .out = 2});
    /* The kernel would hand a hook halves of complex numbers, or signed integers as unsigned. */
    if (!scalar_is_float(scalar) || !type_is_scalar(out.buffer->type))
        kernel->hooks = NULL;
    if (parts > 1)
        add_reduction(steps,
                      reshaped(steps, out, type_of(scalar), &(Shape){2, {p->batches, p->rows * p->columns}}),
                      sums, 1U << 1, TEXT(steps, "%s(reduce_sum(a))", scalar_name(scalar)));
}

static void add_symmetric_product(Steps *steps, Region out, Region a, Region b, const Product *p)
{
    Shape shape = {3, {p->batches, p->rows, p->columns}};
    Region upper = new_array(steps, "upper", out.buffer->type, &shape);
    add_real_product(steps, upper, a, b, p);
    add_indexed(steps, reshaped(steps, out, out.buffer->type, &shape), BORDER_NONE,
                "where(i1 <= i2, a[i0, i1, i2], a[i0, i2, i1])", NAMES(array_named("a", upper)));
}

/* With their parts side by side, complex a and out are real matrices of twice as many columns. The real b
 * that joins them has each row of the complex one followed by that row times i. */
void add_tiled_product(Steps *steps, Region out, Region a, Region b, Product product)
{
    Type type = out.buffer->type;
    if (type.kind == TYPE_COMPLEX) {
        int64_t rows = region_count(&b) / product.columns;
        Region doubled = new_array(steps, "doubled", type, &(Shape){3, {rows, 2, product.columns}});
        add_indexed(steps, doubled, BORDER_NONE,
                    "z = b[i0, i2]; where(i1 == 0, z, complex(-imag(z), real(z)))",
                    NAMES(array_named("b", reshaped(steps, b, type, &(Shape){2, {rows, product.columns}}))));
        b = doubled;
        product.inner *= 2;
        product.columns *= 2;
    }
    (product.symmetric ? add_symmetric_product : add_real_product)(steps, out, a, b, &product);
}
