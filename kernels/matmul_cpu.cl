/* Matrix products on a CPU. nodes/matmul_tiles.h describes the arguments.
 *
 * A task copies a block of b into strips of COLUMNS columns, which stay in the second-level cache. It then takes
 * ROWS rows of a at a time along the strips, with their ROWS by COLUMNS sums in registers. */
#define COLUMNS (VECTORS * WIDTH)
#define AT(space, at) VECTOR_AT(space, V, at)
#define ROLLED _Pragma("nounroll") for

/* Copies `count` elements, and fills the last vector with zeros. */
INLINE void copy_padded(T *to, global const T *from, int count)
{
    int at = 0;
    ROLLED (; at + WIDTH <= count; at += WIDTH)
        AT(private, to + at) = AT(global, from + at);
    if (at < count)
        AT(private, to + at) = 0;
    ROLLED (; at < count; at++)
        to[at] = from[at];
}

static void pack_strips(V *strips, global const T *b, long pitch, int depth, int columns)
{
    ROLLED (int k = 0; k < depth; k++, b += pitch) {
        V *to = strips + k * VECTORS;
        int at = 0;
        ROLLED (; at + COLUMNS <= columns; at += COLUMNS, to += depth * VECTORS) {
            PREFETCH(b + 4 * pitch + at);
            UNROLLED (int v = 0; v < VECTORS; v++)
                to[v] = AT(global, b + at + v * WIDTH);
        }
        if (at < columns) {
            UNROLLED (int v = 0; v < VECTORS; v++)
                to[v] = 0;
            copy_padded((T *)to, b + at, columns - at);
        }
    }
}

/* Stores, or if `adds` adds, the product of the packed rows and one strip. */
static void multiply_tile(global T *c, long pitch, const T *a, const V *strip, int depth, int rows, int columns, bool adds)
{
    V sums[ROWS][VECTORS];
    UNROLLED (int r = 0; r < ROWS; r++) {
        PREFETCH(c + r * pitch + COLUMNS - 1);
        UNROLLED (int v = 0; v < VECTORS; v++)
            sums[r][v] = 0;
    }
    _Pragma("unroll 4") for (long k = 0; k < depth; k++)
        UNROLLED (int r = 0; r < ROWS; r++)
            UNROLLED (int v = 0; v < VECTORS; v++)
                sums[r][v] += a[r * DEPTH + k] * strip[k * VECTORS + v];
    if (rows == ROWS && columns == COLUMNS) {
        UNROLLED (int r = 0; r < ROWS; r++)
            UNROLLED (int v = 0; v < VECTORS; v++) {
                global T *to = c + r * pitch + v * WIDTH;
                AT(global, to) = adds ? AT(global, to) + sums[r][v] : sums[r][v];
            }
        return;
    }
    V edge[ROWS][VECTORS];
    UNROLLED (int r = 0; r < ROWS; r++)
        UNROLLED (int v = 0; v < VECTORS; v++)
            edge[r][v] = sums[r][v];
    ROLLED (int r = 0; r < rows; r++, c += pitch) {
        int at = 0;
        ROLLED (; at + WIDTH <= columns; at += WIDTH)
            AT(global, c + at) = edge[r][at / WIDTH] + (adds ? AT(global, c + at) : 0);
        ROLLED (; at < columns; at++)
            c[at] = ((T *)edge[r])[at] + (adds ? c[at] : 0);
    }
}

KERNEL matmul(global const T *all_a, global const T *all_b, global T *all_c, long batches, long m, long inner, long n,
              long a_step, long b_step, long parts, long symmetric, long block_rows, long block_columns)
{
    V strips[DEPTH * MOST_COLUMNS / WIDTH];
    T packed[ROWS * DEPTH] __attribute__((aligned(64)));
    long across = ceil_div(n, block_columns), down = ceil_div(m, block_rows);
    FOR_TASKS (task, batches * parts * across * down) {
        long block = quotient(task, down), matrix = quotient(block, across), batch = quotient(matrix, parts);
        long top = (task - block * down) * block_rows, bottom = min(top + block_rows, m);
        long left = (block - matrix * across) * block_columns, part = matrix - batch * parts;
        long first = share(inner, part, parts), last = share(inner, part + 1, parts);
        int columns = min(block_columns, n - left);
        bottom = symmetric ? min(bottom, left + columns) : bottom;
        for (long k = first; k < last && top < bottom; k += DEPTH) {
            int depth = min((long)DEPTH, last - k);
            pack_strips(strips, all_b + batch * b_step + k * n + left, n, depth, columns);
            for (long row = top; row < bottom; row += ROWS) {
                global const T *a = all_a + batch * a_step + row * inner + k;
                int rows = min((long)ROWS, bottom - row);
                ROLLED (int r = 0; r < ROWS; r++)
                    copy_padded(packed + r * DEPTH, a + min(r, rows - 1) * inner, depth);
                int ahead = 0;
                ROLLED (int at = symmetric ? max(row - left, 0L) / COLUMNS * COLUMNS : 0; at < columns; at += COLUMNS) {
                    /* Each tile fetches its share of the next rows of a. */
                    ROLLED (; ahead < depth && ahead * MOST_COLUMNS <= at * DEPTH; ahead += 64 / sizeof(T))
                        UNROLLED (int r = 0; r < ROWS; r++)
                            PREFETCH(a + (ROWS + r) * inner + ahead);
                    multiply_tile(all_c + (matrix * m + row) * n + left + at, n, packed, strips + at / WIDTH * depth,
                                  depth, rows, min(COLUMNS, columns - at), k > first);
                }
            }
        }
    }
}
