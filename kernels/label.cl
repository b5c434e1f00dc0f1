/* Labels the connected parts of a (rows, width) array of IN, whose rows stand for any number of axes.
 *
 * Each row is packed into `words` of bits. Its runs of set bits are numbered in the order of the array, and runs
 * that touch are joined in a forest, `parents`, in which a parent never comes after its child. The root of a part is
 * then its first run, so numbering the roots in order gives SciPy's labels. */
#if CPU
typedef ulong Word;
#else
typedef uint Word;
#endif
#define WORD_BITS (8 * (int)sizeof(Word))

/* An earlier row that can touch the row at hand. */
typedef struct {
    long rows_back;
    long lower, higher; /* masks of the axes along which it lies one step down, or up */
    long diagonal;      /* whether it also touches the elements to the left and right */
} Neighbour;

typedef struct {
    global const Word *bits;
    global const int *ends; /* for each word, how many runs start in it or before it */
    long rows, words;
    global const long *lengths; /* of the axes that the rows stand for, last first, and then 0 */
    global const Neighbour *neighbours;
    long neighbour_count;
} Image;

#define IMAGE_PARAMETERS                                                                                     \
    global const Word *restrict bits, global const int *restrict ends, long rows, long words,                \
        global const long *restrict lengths, global const Neighbour *restrict neighbours, long neighbour_count
#define IMAGE ((Image){bits, ends, rows, words, lengths, neighbours, neighbour_count})

/* For each bit of a word, the bit to its left in the row. */
INLINE Word left_of(global const Word *bits, long word, long column)
{
    return bits[word] << 1 | (column ? bits[word - 1] >> (WORD_BITS - 1) : 0);
}

INLINE int lowest_bit(Word bits)
{
    return popcount(~bits & (bits - 1));
}

/* The last run that starts at or before a bit. */
INLINE int run_at(int end, Word starts, int bit)
{
    return end - 1 - (int)popcount(starts >> bit >> 1);
}

/* Returns how many runs start in the word. */
INLINE int pack_word(global const IN *in, global Word *bits, long row, long column, long words, long width)
{
    global const IN *from = in + row * width + column * WORD_BITS;
    int count = min(width - column * WORD_BITS, (long)WORD_BITS);
    Word word = 0;
    if (count < WORD_BITS) {
        for (int i = 0; i < count; i++)
            word |= (Word)(from[i] != 0) << i;
    } else {
#if CPU
        word = NONZERO_BITS(IN, from);
#else
        UNROLLED (int i = 0; i < WORD_BITS; i++)
            word |= (Word)(from[i] != 0) << i;
#endif
    }
    bits[row * words + column] = word;
    return popcount(word & ~(word << 1 | (column && from[-1] != 0)));
}

/* Runs the next statement for each of a work-item's words. */
#if CPU
#define FOR_WORDS(row, column) FOR_TASKS (row, rows) for (long column = 0; column < words; column++)
#else
#define FOR_WORDS(row, column)                                                                               \
    long row = quotient(get_global_id(0), words), column = get_global_id(0) - row * words;                   \
    if (row < rows)
#endif

KERNEL pack_rows(global const IN *restrict in, global Word *restrict bits, global uchar *restrict counts, long rows,
                 long words, long width)
{
    FOR_WORDS (row, column)
        counts[row * words + column] = pack_word(in, bits, row, column, words, width);
}

#if CPU
#define PARENT(run) parents[run]

INLINE int lower_parent(global int *parents, int run, int parent)
{
    int old = parents[run];
    parents[run] = parent;
    return old;
}
#else
#define PARENT(run) atomic_or(parents + (run), 0)
#define lower_parent(parents, run, parent) atomic_min(parents + (run), parent)
#endif

/* Rem's algorithm: climbs from whichever run has the later parent, and hangs it under the other's parent. */
INLINE void join(global int *parents, int a, int b)
{
    int above_a = PARENT(a), above_b = PARENT(b);
    while (above_a != above_b) {
        if (above_a < above_b) {
            int run = a, above = above_a;
            a = b, above_a = above_b;
            b = run, above_b = above;
        }
        int old = lower_parent(parents, a, above_b);
        if (old == a)
            return;
        a = old;
        above_a = PARENT(a);
    }
}

/* Joins the runs in some words of a row to those that they touch in the rows from `top` up to `bottom`. Where two
 * runs touch, one starts beside the other. */
INLINE void join_words(Image image, global int *parents, long row, long first, long end, long top, long bottom)
{
    long lowest = 0, highest = 0;
    for (long axis = 0, rest = row, length; (length = image.lengths[axis]); axis++) {
        long next = quotient(rest, length), place = rest - next * length;
        lowest |= (long)(place == 0) << axis;
        highest |= (long)(place == length - 1) << axis;
        rest = next;
    }
    for (int i = 0; i < image.neighbour_count; i++) {
        Neighbour neighbour = image.neighbours[i];
        long other = row - neighbour.rows_back;
        if (neighbour.lower & lowest || neighbour.higher & highest || other < top || other >= bottom)
            continue;
        Word diagonal = -neighbour.diagonal;
        for (long column = first; column < end; column++) {
            long a = row * image.words + column, b = other * image.words + column;
            Word left_a = left_of(image.bits, a, column), starts_a = image.bits[a] & ~left_a;
            Word left_b = left_of(image.bits, b, column), starts_b = image.bits[b] & ~left_b;
            for (Word touches = (starts_a & (image.bits[b] | (left_b & diagonal))) |
                                (starts_b & (image.bits[a] | (left_a & diagonal)));
                 touches; touches &= touches - 1) {
                int bit = lowest_bit(touches);
                join(parents, run_at(image.ends[a], starts_a, bit), run_at(image.ends[b], starts_b, bit));
            }
        }
    }
}

#define PAINT_PARAMETERS                                                                                     \
    global const Word *restrict bits, global const int *restrict ends, global const int *restrict labels,    \
        global int *restrict out, long rows, long words, long width

#if CPU

/* Each work-item takes a slab of rows, as if there were no others. */
INLINE void join_slab(Image image, global int *parents)
{
    long top = share(image.rows, get_global_id(0), get_global_size(0));
    long bottom = share(image.rows, get_global_id(0) + 1, get_global_size(0));
    for (long row = top; row < bottom; row++) {
        global const int *ends = image.ends + row * image.words;
        for (int run = row ? ends[-1] : 0, end = ends[image.words - 1]; run < end; run++)
            parents[run] = run;
        join_words(image, parents, row, 0, image.words, top, bottom);
    }
}

KERNEL join_slabs(IMAGE_PARAMETERS, global int *restrict parents)
{
    join_slab(IMAGE, parents);
}

/* Replaces each parent by its label, and returns the number of parts. */
INLINE int number_roots(global int *parents, int runs)
{
    int parts = 0;
    for (int run = 0; run < runs; run++) {
        int parent = parents[run];
        parts += parent == run;
        parents[run] = parts;
        parents[run] = parents[parent];
    }
    return parts;
}

/* One work-item joins the slabs, whose neighbours are at most `reach` rows back, and numbers the parts. */
KERNEL number_runs(IMAGE_PARAMETERS, global int *restrict parents, global int *restrict count, long slabs,
                   long reach)
{
    for (long slab = 1; slab < slabs; slab++) {
        long top = share(rows, slab, slabs), bottom = min(top + reach, share(rows, slab + 1, slabs));
        for (long row = top; row < bottom; row++)
            join_words(IMAGE, parents, row, 0, words, 0, top);
    }
    *count = number_roots(parents, ends[rows * words - 1]);
}

/* Each run's label is spread to the right, until the next run's covers it; the bits then cut the gaps out. */
INLINE void paint_rows(PAINT_PARAMETERS)
{
    FOR_WORDS (row, column) {
        long word = row * words + column;
        Word set = bits[word], starts = (set & ~left_of(bits, word, column)) | (set & 1);
        int spread[2 * WORD_BITS] __attribute__((aligned(64)));
        for (int run = ends[word] - popcount(starts); starts; starts &= starts - 1, run++) {
            int bit = __builtin_ctzl(starts), label = labels[run];
            SIXTEEN(private, int, spread + bit) = label;
            if ((ushort)(set >> bit) == USHRT_MAX)
                UNROLLED (int k = 16; k < WORD_BITS; k += 16)
                    SIXTEEN(private, int, spread + bit + k) = label;
        }
        global int *to = out + row * width + column * WORD_BITS;
        long room = width - column * WORD_BITS;
        UNROLLED (int k = 0; k < WORD_BITS; k += 16) {
            int16 painted = (int16)(int)(set >> k) << (31 - LANES(int)) < 0 ? SIXTEEN(private, int, spread + k) : 0;
            if (room >= WORD_BITS)
                STREAM(int, painted, to + k, rows * width);
            else
                STORE_SOME(int, painted, to + k, room - k);
        }
    }
}

KERNEL paint(PAINT_PARAMETERS)
{
    paint_rows(bits, ends, labels, out, rows, words, width);
}

/* All the steps for a lone work-item, since a small array takes less time than their launches. */
KERNEL label_alone(global const IN *restrict in, global Word *restrict bits, global int *restrict ends, long rows,
                   long words, long width, global const long *restrict lengths,
                   global const Neighbour *restrict neighbours, long neighbour_count, global int *restrict parents,
                   global int *restrict out, global int *restrict count)
{
    int runs = 0;
    FOR_WORDS (row, column)
        ends[row * words + column] = runs += pack_word(in, bits, row, column, words, width);
    join_slab(IMAGE, parents);
    *count = number_roots(parents, runs);
    paint_rows(bits, ends, parents, out, rows, words, width);
}

#else

/* Only the device knows how many runs there are. */
#define FOR_RUNS(run) for (long run = get_global_id(0); run < ends[last]; run += get_global_size(0))

KERNEL plant_runs(global const int *restrict ends, long last, global int *restrict parents)
{
    FOR_RUNS (run)
        parents[run] = run;
}

KERNEL join_runs(IMAGE_PARAMETERS, global int *parents)
{
    FOR_WORDS (row, column)
        join_words(IMAGE, parents, row, column, column + 1, 0, rows);
}

/* A bit for each run that is a root, and their number in each word. */
KERNEL mark_roots(global const int *restrict ends, long last, global const int *restrict parents, global Word *restrict roots,
                  global uchar *restrict counts, long words)
{
    FOR_TASKS (word, words) {
        Word marks = 0;
        for (long run = word * WORD_BITS; run < min((word + 1) * WORD_BITS, (long)ends[last]); run++)
            marks |= (Word)(parents[run] == run) << run % WORD_BITS;
        roots[word] = marks;
        counts[word] = popcount(marks);
    }
}

/* Each run tells how far it has climbed, so that those below it take ever longer strides. */
KERNEL number_runs(global const int *restrict ends, long last, global int *parents, global const Word *restrict roots,
                   global const int *restrict root_ends, global int *restrict labels)
{
    FOR_RUNS (run) {
        int root = PARENT(run);
        while (!(roots[root / WORD_BITS] >> root % WORD_BITS & 1)) {
            root = PARENT(root);
            lower_parent(parents, run, root);
        }
        labels[run] = run_at(root_ends[root / WORD_BITS], roots[root / WORD_BITS], root % WORD_BITS) + 1;
    }
}

/* A work-item takes one bit of EACH neighbouring words. */
KERNEL paint(PAINT_PARAMETERS)
{
    int bit = get_global_id(0) % WORD_BITS;
    long word = get_global_id(0) / WORD_BITS * EACH, row = quotient(word, words), column = word - row * words;
    UNROLLED (int k = 0; k < EACH; k++) {
        long x = column * WORD_BITS + bit;
        if (row < rows && x < width)
            out[row * width + x] =
                bits[word] >> bit & 1 ? labels[run_at(ends[word], bits[word] & ~left_of(bits, word, column), bit)] : 0;
        word++;
        row += ++column == words;
        column = column == words ? 0 : column;
    }
}

#endif
