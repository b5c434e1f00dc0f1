/* Matrix products on a GPU. nodes/matmul_tiles.h describes the arguments.
 *
 * A work-group of DOWN by ACROSS work-items makes a block of the product, DEPTH terms at a time. While it
 * multiplies one pair of slices in local memory it fetches the next. A work-item keeps the sums of HIGH by
 * BROAD squares of 4 by 4 elements. A_ALIGNED and B_ALIGNED say that the matrix's rows are whole quads. */
typedef JOIN(T, 4) Quad;

#define BLOCK_ROWS (4 * HIGH * DOWN)
#define BLOCK_COLUMNS (4 * BROAD * ACROSS)
#define A_QUADS (BLOCK_ROWS * DEPTH / 4)
#define B_QUADS (BLOCK_COLUMNS * DEPTH / 4)
#define A_ROUNDS ((A_QUADS + GROUP - 1) / GROUP)
#define B_ROUNDS ((B_QUADS + GROUP - 1) / GROUP)

/* The slice of a is transposed, and padded so that writing it meets few bank conflicts. */
typedef struct {
    Quad a[DEPTH][BLOCK_ROWS / 4 + 1], b[DEPTH][BLOCK_COLUMNS / 4 + TENSOR];
} Slices;

/* Four elements, of which the first `room` exist. The others are zeros. */
INLINE Quad load_quad(global const T *at, int room, bool aligned)
{
    if (aligned)
        return room > 0 ? *(global const Quad *)at : (Quad)(0);
    return (Quad)(room > 0 ? at[0] : 0, room > 1 ? at[1] : 0, room > 2 ? at[2] : 0, room > 3 ? at[3] : 0);
}

INLINE void store_quad(global T *c, long at, Quad quad, int room, const Extras *extras)
{
    T lanes[4] = {quad.x, quad.y, quad.z, quad.w};
    UNROLLED (int i = 0; i < 4; i++) {
        if (room <= (B_ALIGNED ? 0 : i))
            continue;
        run_hook(HOOK_AFTER, extras, at + i, fetch_for_hook(HOOK_AFTER, extras, at + i), lanes + i);
        if (STORES && !B_ALIGNED)
            c[at + i] = lanes[i];
    }
    if (STORES && B_ALIGNED && room > 0)
        *(global Quad *)(c + at) = (Quad)(lanes[0], lanes[1], lanes[2], lanes[3]);
}

INLINE T lane_of(Quad quad, int lane)
{
    return lane == 0 ? quad.x : lane == 1 ? quad.y : lane == 2 ? quad.z : quad.w;
}

/* The row of a square whose sums a work-item keeps as number r. With tensor cores, neighbours start at different
 * halves, which lie in different banks. */
INLINE uint row_in_square(int r, uint y)
{
    return TENSOR ? r ^ (y % 2 * 2) : r;
}

#if TENSOR

/* NVIDIA's tensor cores multiply 16 by 4 doubles with 4 by 8 for a whole warp, which covers 8 by 4 work-items. Each
 * brings one term of two of its rows and of one column, and gets the sums of those rows in two columns. */
INLINE uint column_of(uint item)
{
    return item % 4 + item / 32 % (ACROSS / 4) * 4;
}

INLINE uint row_of(uint item)
{
    return item / 4 % 8 + item / (8 * ACROSS) * 8;
}

INLINE void multiply_in_warp(Quad *upper, Quad *lower, int odd, T a0, T a1, T b)
{
    T s[4] = {lane_of(*upper, odd), lane_of(*upper, odd + 2), lane_of(*lower, odd), lane_of(*lower, odd + 2)};
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+d"(s[0]), "+d"(s[1]), "+d"(s[2]), "+d"(s[3]) : "d"(a0), "d"(a1), "d"(b));
    *upper = odd ? (Quad)(upper->x, s[0], upper->z, s[1]) : (Quad)(s[0], upper->y, s[1], upper->w);
    *lower = odd ? (Quad)(lower->x, s[2], lower->z, s[3]) : (Quad)(s[2], lower->y, s[3], lower->w);
}

INLINE void multiply_slices(Quad sums[4 * HIGH][BROAD], local const Slices *slice, uint x, uint y)
{
    UNROLLED (int k = 0; k < DEPTH; k += 4) {
        double2 row[BROAD];
        UNROLLED (int q = 0; q < BROAD; q++)
            row[q] = ((local const double2 *)&slice->b[k + x % 4][x / 4 * 4 + q * ACROSS])[y % 8];
        UNROLLED (int h = 0; h < HIGH; h++)
            UNROLLED (int r = 0; r < 4; r += 2) {
                double2 column = ((local const double2 *)&slice->a[k + x % 4][y + h * DOWN])[row_in_square(r, y) / 2];
                UNROLLED (int q = 0; q < BROAD; q++)
                    UNROLLED (int odd = 0; odd < 2; odd++)
                        multiply_in_warp(&sums[4 * h + r][q], &sums[4 * h + r + 1][q], odd, column.x, column.y,
                                         odd ? row[q].y : row[q].x);
            }
    }
}

#else

/* A warp covers 4 by 8 work-items, which read the fewest different quads. */
INLINE uint column_of(uint item)
{
    return ACROSS < 16 ? item % ACROSS : item % 8 + item / 32 % (ACROSS / 8) * 8;
}

INLINE uint row_of(uint item)
{
    return ACROSS < 16 ? item / ACROSS : item / 8 % 4 + item / (4 * ACROSS) * 4;
}

INLINE void multiply_slices(Quad sums[4 * HIGH][BROAD], local const Slices *slice, uint x, uint y)
{
    UNROLLED (int k = 0; k < DEPTH; k++) {
        Quad row[BROAD];
        UNROLLED (int q = 0; q < BROAD; q++)
            row[q] = slice->b[k][x + q * ACROSS];
        UNROLLED (int h = 0; h < HIGH; h++) {
            Quad column = slice->a[k][y + h * DOWN];
            UNROLLED (int r = 0; r < 4; r++)
                UNROLLED (int q = 0; q < BROAD; q++)
                    sums[4 * h + r][q] += lane_of(column, r) * row[q];
        }
    }
}

#endif

KERNEL matmul(global const T *restrict a, global const T *restrict b, global T *restrict c, long batches, long m,
              long inner, long n, long a_step, long b_step, long parts, long symmetric EXTRA_PARAMETERS)
{
    local Slices slices[2];
    const Extras extras = EXTRAS;
    uint across = ceil_div(n, BLOCK_COLUMNS), down = ceil_div(m, BLOCK_ROWS);
    uint group = get_group_id(0), item = get_local_id(0), matrix = group / across / down;
    long top = (long)(group / across % down) * BLOCK_ROWS, left = (long)(group % across) * BLOCK_COLUMNS;
    long batch = matrix / (uint)parts, each = ceil_div(ceil_div(inner, DEPTH), parts) * DEPTH;
    long first = matrix % (uint)parts * each;
    int rows = min((long)BLOCK_ROWS, m - top), columns = min((long)BLOCK_COLUMNS, n - left);
    int terms = symmetric && top >= left + columns ? 0 : min(each, inner - first);
    uint x = column_of(item), y = row_of(item);

    global const T *a_at[A_ROUNDS], *b_at[B_ROUNDS];
    UNROLLED (int i = 0; i < A_ROUNDS; i++) {
        uint quad = item + i * GROUP;
        a_at[i] = a + batch * a_step + (top + min((int)(quad / (DEPTH / 4)), rows - 1)) * inner + first + quad % (DEPTH / 4) * 4;
    }
    UNROLLED (int i = 0; i < B_ROUNDS; i++) {
        uint quad = item + i * GROUP;
        b_at[i] = b + batch * b_step + (first + quad / (BLOCK_COLUMNS / 4)) * n + left + quad % (BLOCK_COLUMNS / 4) * 4;
    }

    Quad sums[4 * HIGH][BROAD], next_a[A_ROUNDS], next_b[B_ROUNDS];
    UNROLLED (int r = 0; r < 4 * HIGH; r++)
        UNROLLED (int q = 0; q < BROAD; q++)
            sums[r][q] = 0;

#define FETCH()                                                                                              \
    UNROLLED (int i = 0; i < A_ROUNDS; i++) {                                                                \
        next_a[i] = load_quad(a_at[i], terms - (int)((item + i * GROUP) % (DEPTH / 4) * 4), A_ALIGNED);      \
        a_at[i] += DEPTH;                                                                                    \
    }                                                                                                        \
    UNROLLED (int i = 0; i < B_ROUNDS; i++) {                                                                \
        uint quad = item + i * GROUP;                                                                        \
        int room = (int)(quad / (BLOCK_COLUMNS / 4)) < terms ? columns - (int)(quad % (BLOCK_COLUMNS / 4) * 4) : 0; \
        next_b[i] = load_quad(b_at[i], room, B_ALIGNED);                                                     \
        b_at[i] += DEPTH * n;                                                                                \
    }

    FETCH()
    for (int side = 0; terms > 0; side ^= 1) {
        local Slices *slice = &slices[side];
        UNROLLED (int i = 0; i < A_ROUNDS; i++) {
            uint quad = item + i * GROUP;
            UNROLLED (int lane = 0; lane < 4; lane++)
                if (A_QUADS % GROUP == 0 || quad < A_QUADS)
                    ((local T *)slice->a[quad % (DEPTH / 4) * 4 + lane])[quad / (DEPTH / 4)] = lane_of(next_a[i], lane);
        }
        UNROLLED (int i = 0; i < B_ROUNDS; i++) {
            uint quad = item + i * GROUP;
            if (B_QUADS % GROUP == 0 || quad < B_QUADS)
                slice->b[quad / (BLOCK_COLUMNS / 4)][quad % (BLOCK_COLUMNS / 4)] = next_b[i];
        }
        SYNCHRONISE();
        terms -= DEPTH;
        FETCH()
        multiply_slices(sums, slice, x, y);
    }

    UNROLLED (int r = 0; r < 4 * HIGH; r++)
        UNROLLED (int q = 0; q < BROAD; q++) {
            int row = (y + r / 4 * DOWN) * 4 + row_in_square(r % 4, y), column = (x + q * ACROSS) * 4;
            if (row < rows)
                store_quad(c, (matrix * m + top + row) * n + left + column, sums[r][q], columns - column, &extras);
        }
}
