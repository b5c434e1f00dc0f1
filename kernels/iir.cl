/* A cascade of SECTIONS second-order filters along the middle axis of an (outer, length, inner) array of IN, in REAL.
 *
 * Where there are too few lines to fill the device, each is cut into `pieces` of `piece` elements. The filter is
 * linear, so the state at the end of a piece is what the piece alone leaves, plus a matrix times the state at its
 * start. A first launch finds the former, carry_states the starts, and a last launch the results.
 *
 * These states are stored as (outer, pieces, inner, ORDER) in WIDEST. The user's `initial` and `final` ones are
 * (SECTIONS, outer, 2, inner) in REAL, and may be null. */
#define ORDER (2 * SECTIONS)

typedef PACK(REAL) Pack;

typedef struct {
    REAL b0, b1, b2, a1, a2;
} Section;

INLINE void load_sections(Section *sections, global const REAL *rows)
{
    UNROLLED (int s = 0; s < SECTIONS; s++) {
        global const REAL *c = rows + 6 * s;
        sections[s] = (Section){c[0] / c[3], c[1] / c[3], c[2] / c[3], c[4] / c[3], c[5] / c[3]};
    }
}

/* Replaces one value by its result, in the transposed direct form II. */
#define ADVANCE(T, x, state)                                                                                 \
    UNROLLED (int s = 0; s < SECTIONS; s++) {                                                                \
        T y = sections[s].b0 * x + state[2 * s];                                                             \
        state[2 * s] = sections[s].b1 * x + state[2 * s + 1] - sections[s].a1 * y;                           \
        state[2 * s + 1] = sections[s].b2 * x - sections[s].a2 * y;                                          \
        x = y;                                                                                               \
    }

/* In a narrow filter the two delays of a section nearly cancel, and a matrix over them would lose digits. So a stored
 * state has this, the part that cancels, taken from each second delay. */
#define CANCELLING(i, first_delay) (i % 2 ? (WIDEST)(first_delay) * sections[i / 2].a1 / 2 : 0)

#define USERS_DELAY(i) ((i / 2 * outer * 2 + i % 2) * inner)

#if CPU

/* A pack holds one element of each of 16 tracks, which start at `at`. */

INLINE void load_block(Pack *block, global const IN *in, const long *at, const long *count, long done, long inner,
                       bool full, bool adjacent)
{
    if (full && inner == 1) {
        UNROLLED (int lane = 0; lane < 16; lane++)
            block[lane] = CONVERT(WIDE(REAL))(SIXTEEN(global, IN, in + at[lane] + done));
        TRANSPOSE(Pack, block);
    } else if (full && adjacent) {
        for (int i = 0; i < 16; i++) {
            PREFETCH(in + at[0] + (done + i + 16) * inner);
            block[i] = CONVERT(WIDE(REAL))(SIXTEEN(global, IN, in + at[0] + (done + i) * inner));
        }
    } else {
        for (int lane = 0; lane < 16; lane++)
            for (int i = 0; i < 16; i++)
                ((REAL *)block)[16 * i + lane] = full || done + i < count[lane] ? in[at[lane] + (done + i) * inner] : 0;
    }
}

INLINE void store_block(Pack *block, global REAL *out, const long *at, const long *count, long done, long inner,
                        bool full, bool adjacent)
{
    if (full && inner == 1) {
        TRANSPOSE(Pack, block);
        UNROLLED (int lane = 0; lane < 16; lane++)
            SIXTEEN(global, REAL, out + at[lane] + done) = block[lane];
    } else if (full && adjacent) {
        for (int i = 0; i < 16; i++)
            SIXTEEN(global, REAL, out + at[0] + (done + i) * inner) = block[i];
    } else {
        for (int lane = 0; lane < 16; lane++)
            for (int i = 0; i < 16; i++)
                if (full || done + i < count[lane])
                    out[at[lane] + (done + i) * inner] = ((REAL *)block)[16 * i + lane];
    }
}

#else

INLINE void load_block(Pack *block, global const IN *in, const long *at, const long *count, long done, long inner,
                       bool full, bool adjacent)
{
    UNROLLED (int i = 0; i < 16; i++)
        block[i] = full || done + i < *count ? in[*at + (done + i) * inner] : 0;
}

INLINE void store_block(Pack *block, global REAL *out, const long *at, const long *count, long done, long inner,
                        bool full, bool adjacent)
{
    if (full && inner == 1 && *at % 4 == 0) {
        UNROLLED (int i = 0; i < 4; i++)
            ((global JOIN(REAL, 4) *)(out + *at + done))[i] = vload4(i, block);
        return;
    }
    UNROLLED (int i = 0; i < 16; i++)
        if (done + i < *count)
            out[*at + (done + i) * inner] = block[i];
}

#endif

/* A track is one piece of one line. Without `starts`, all but the first of a line start at rest. Either `ends` or `out` is null. */
KERNEL filter_pieces(global const IN *restrict in, global const REAL *restrict rows,
                     global const REAL *restrict initial, global const WIDEST *restrict starts, global WIDEST *restrict ends, global REAL *restrict out, global REAL *restrict final,
                     long outer, long length, long inner, long piece, long pieces)
{
    Section sections[SECTIONS];
    load_sections(sections, rows);
    long tracks = outer * pieces * inner;
    FOR_TASKS (task, ceil_div(tracks, PACKED)) {
        long at[PACKED], count[PACKED], own_state[PACKED], shortest = piece, longest = 0;
        REAL delays[ORDER][PACKED];
        bool adjacent = true;
        for (int lane = 0; lane < PACKED; lane++) {
            long track = min(task * PACKED + lane, tracks - 1), part = quotient(track, inner);
            long line = quotient(part, pieces), first = (part - line * pieces) * piece;
            at[lane] = (line * length + first) * inner + track - part * inner;
            count[lane] = min(piece, length - first);
            shortest = min(shortest, count[lane]);
            longest = max(longest, count[lane]);
            adjacent = adjacent && at[lane] == at[0] + lane;
            long own = line * 2 * inner + track - part * inner;
            own_state[lane] = first + piece >= length ? own : -1;
            UNROLLED (int i = 0; i < ORDER; i++)
                delays[i][lane] = initial && !first ? initial[own + USERS_DELAY(i)]
                                  : starts ? starts[track * ORDER + i] + CANCELLING(i, starts[track * ORDER + i / 2 * 2]) : 0;
        }
        Pack state[ORDER], block[16];
        UNROLLED (int i = 0; i < ORDER; i++)
            state[i] = PACK_AT(private, REAL, delays[i]);
        for (long done = 0; done < longest; done += 16) {
            load_block(block, in, at, count, done, inner, done + 16 <= shortest, adjacent);
#if !CPU
#pragma unroll
#endif
            for (int i = 0; i < 16; i++) {
                Pack x = block[i], before[ORDER];
                UNROLLED (int k = 0; k < ORDER; k++)
                    before[k] = state[k];
                ADVANCE(Pack, x, state)
                block[i] = x;
                /* A track that has ended keeps its state. */
                if (FINAL && done + i >= shortest)
                    UNROLLED (int k = 0; k < ORDER; k++)
                        state[k] = CONVERT(PACK(REAL))(PACK_AT(private, long, count) - (done + i)) > 0 ? state[k] : before[k];
            }
            if (out)
                store_block(block, out, at, count, done, inner, done + 16 <= shortest, adjacent);
        }
        UNROLLED (int i = 0; i < ORDER; i++)
            PACK_AT(private, REAL, delays[i]) = state[i];
        for (int lane = 0; lane < PACKED && task * PACKED + lane < tracks; lane++)
            UNROLLED (int i = 0; i < ORDER; i++) {
                if (ends)
                    ends[(task * PACKED + lane) * ORDER + i] = delays[i][lane] - CANCELLING(i, delays[i / 2 * 2][lane]);
                if (final && own_state[lane] >= 0)
                    final[own_state[lane] + USERS_DELAY(i)] = delays[i][lane];
            }
    }
}

/* Row j of a matrix is what becomes of a state that holds only a 1 at j, here after `steps` without input. */
KERNEL find_matrix(global const REAL *restrict rows, global WIDEST *restrict matrix, long steps)
{
    Section sections[SECTIONS];
    load_sections(sections, rows);
    FOR_TASKS (j, ORDER) {
        WIDEST state[ORDER];
        UNROLLED (int i = 0; i < ORDER; i++)
            state[i] = (i == j) + CANCELLING(i, i - 1 == j);
        for (long step = 0; step < steps; step++) {
            WIDEST x = 0;
            ADVANCE(WIDEST, x, state)
        }
        UNROLLED (int i = 0; i < ORDER; i++)
            matrix[j * ORDER + i] = state[i] - CANCELLING(i, state[i / 2 * 2]);
    }
}

/* Moves a state through one piece. A state at rest stays so, even if an unstable filter's matrix has overflowed. */
INLINE void carry(WIDEST *state, global const WIDEST *matrix, global const WIDEST *end)
{
    WIDEST next[ORDER];
    UNROLLED (int i = 0; i < ORDER; i++)
        next[i] = end ? end[i] : 0;
    UNROLLED (int j = 0; j < ORDER; j++)
        if (state[j] != 0)
            UNROLLED (int i = j / 2 * 2; i < ORDER; i++)
                next[i] += state[j] * matrix[j * ORDER + i];
    UNROLLED (int i = 0; i < ORDER; i++)
        state[i] = next[i];
}

/* The matrix for `bundle` pieces in a row. */
KERNEL raise_matrix(global const WIDEST *restrict matrix, global WIDEST *restrict power, long bundle)
{
    FOR_TASKS (j, ORDER) {
        WIDEST state[ORDER];
        UNROLLED (int i = 0; i < ORDER; i++)
            state[i] = i == j;
        for (long piece = 0; piece < bundle; piece++)
            carry(state, matrix, 0);
        UNROLLED (int i = 0; i < ORDER; i++)
            power[j * ORDER + i] = state[i];
    }
}

/* A task carries the state through a `bundle` of pieces, from `bundle_starts` or from rest. It stores either the
 * start of each piece, or the end of the bundle. */
KERNEL carry_states(global const WIDEST *restrict matrix, global const WIDEST *restrict ends,
                    global const WIDEST *restrict bundle_starts, global WIDEST *restrict bundle_ends,
                    global WIDEST *restrict starts, long outer, long pieces, long inner, long bundle)
{
    long bundles = ceil_div(pieces, bundle);
    FOR_TASKS (task, outer * bundles * inner) {
        long first = task / inner % bundles * bundle, line = task / inner / bundles;
        long track = (line * pieces + first) * inner + task % inner;
        WIDEST state[ORDER];
        UNROLLED (int i = 0; i < ORDER; i++)
            state[i] = bundle_starts ? bundle_starts[task * ORDER + i] : 0;
        for (long piece = first; piece < min(first + bundle, pieces); piece++, track += inner) {
            UNROLLED (int i = 0; i < ORDER; i++)
                if (starts)
                    starts[track * ORDER + i] = state[i];
            carry(state, matrix, ends + track * ORDER);
        }
        UNROLLED (int i = 0; i < ORDER; i++)
            if (bundle_ends)
                bundle_ends[task * ORDER + i] = state[i];
    }
}
