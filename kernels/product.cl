/* One round of a product: element x of each row of a (rows, width) result is the product of the elements x, x + width,
 * x + 2 * width, … of that row of a (rows, length) array of IN. With COMPLEX, both types are pairs. */

#if COMPLEX
#define ONE (OUT)(1, 0)
#define TIMES(a, b) (OUT)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)
#define IS_NUMBER(a) (a.x == a.x && a.y == a.y)
#else
#define ONE 1
#define TIMES(a, b) (a * b)
#define IS_NUMBER(a) (a == a)
#endif

#define MULTIPLY(T, product, load)                                                                           \
    T product = ONE;                                                                                         \
    for (long at = row * length + x; at < (row + 1) * length; at += width) {                                 \
        T factor = CONVERT(T)(load);                                                                         \
        if (SKIPS_NANS) \
 factor = IS_NUMBER(factor) ? factor : (T)ONE;                                         \
        product = COMPLEX && at == row * length + x ? factor : TIMES(product, factor);                       \
    }

KERNEL multiply(global const IN *restrict in, global OUT *restrict out, long rows, long length, long width)
{
    long packs = ceil_div(width, PACKED), ragged = length % width;
    FOR_TASKS (task, rows * packs) {
        long row = quotient(task, packs), x = (task - row * packs) * PACKED, end = min(x + PACKED, width);
#if CPU && !COMPLEX
        if (x + 16 <= width && (x >= ragged || x + 16 <= ragged)) {
            MULTIPLY(WIDE(OUT), product, SIXTEEN(global, IN, in + at))
            SIXTEEN(global, OUT, out + row * width + x) = product;
            continue;
        }
#endif
        for (; x < end; x++) {
            MULTIPLY(OUT, product, in[at])
            out[row * width + x] = product;
        }
    }
}
