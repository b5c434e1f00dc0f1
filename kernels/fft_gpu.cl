/* A pass of a Fourier transform on a GPU. A work-group transforms LINES lines of N points by Stockham's
 * algorithm. Its work-items do the butterflies of each stage in registers, and exchange the results through
 * local memory; the first stage loads from the array itself, and the last stores to it.
 *
 * STAGES lists STAGE(radix, done) for each stage. IN_ROWS and OUT_ROWS say that a line's points are neighbours
 * in that array; otherwise neighbouring lines are. TURNS says that points first get their long twiddles.
 * The pass that is CHAINED to one is its inverse, which takes the lines over in local memory. So does the
 * second transform of a CHIRPED pass, whose lines have a LENGTH below N. INDEX is uint where that can number
 * the array's scalars, which saves many registers. */

/* The padding keeps the work-items of a warp on different banks. */
#define SLOT(line, point) pass->tile[(line) * PITCH + (point) + (point) / 16]

typedef struct {
    global const Pair *in, *table;
    global Pair *out;
    local Pair *tile;
    INDEX first, in_stride, out_stride, inner;
    int count, low_bits; /* the group has `count` lines, from `first` on */
    int kind;
    bool inverse, takes_over, hands_over;
    Extras extras;
} Pass;

/* The work of one work-item in one round: a line, and one of `jobs` things to do on it. */
typedef struct {
    uint line, job;
    bool exists;
} Share;

INLINE Share share_of(int round, int jobs, bool along_rows)
{
    uint item = round * GROUP + (uint)get_local_id(0);
    Share share = {along_rows ? item / jobs : item % LINES, along_rows ? item % jobs : item / LINES,
                   (round + 1) * GROUP <= LINES * jobs || item < LINES * jobs};
    return share;
}

INLINE int rounds(int jobs)
{
    return (LINES * jobs + GROUP - 1) / GROUP;
}

INLINE INDEX place_of(const Pass *pass, uint line, uint point, int points, bool rows, INDEX stride)
{
    INDEX number = pass->first + min(line, (uint)pass->count - 1);
    return rows ? number * points + point : number + (number / stride * (points - 1) + point) * stride;
}

/* Where a pair lies in an array, and what a hook reads for it. If it is `paired`, that is two real elements. */
typedef struct {
    int hook;
    bool paired;
    INDEX place;
    Fetched fetched[2];
} Site;

INLINE Site site_at(const Pass *pass, int hook, INDEX place, bool paired)
{
    Site site = {hook, paired, place, {fetch_for_hook(hook, &pass->extras, paired ? 2 * place : place)}};
    if (paired)
        site.fetched[1] = fetch_for_hook(hook, &pass->extras, 2 * place + 1);
    return site;
}

INLINE Pair hooked(const Pass *pass, const Site *site, Pair pair)
{
    T parts[2] = {pair.x, pair.y};
    run_hook(site->hook, &pass->extras, site->paired ? 2 * site->place : site->place, site->fetched[0], parts);
    if (site->paired)
        run_hook(site->hook, &pass->extras, 2 * site->place + 1, site->fetched[1], parts + 1);
    return (Pair)(parts[0], parts[1]);
}

INLINE Complex oriented(Pair z, bool conjugated)
{
    return complex_of(z.x, conjugated ? -z.y : z.y);
}

/* This takes no branch, so that all of a work-item's loads can be in flight together. Lines past the
 * array's end are computed too, from numbers that no one is writing. */
INLINE Complex load(const Pass *pass, uint line, uint point)
{
    if (pass->takes_over)
        return oriented(SLOT(line, point), !CHIRPED && pass->inverse);
    uint inside = CHIRPED ? min(point, LENGTH - 1U) : point;
    bool mirrored = pass->kind == TO_REALS && inside > LENGTH / 2;
    INDEX place = place_of(pass, line, mirrored ? LENGTH - inside : inside, points_in(pass->kind, LENGTH), IN_ROWS,
                           pass->in_stride);
    Site site = site_at(pass, HOOK_BEFORE, place, pass->kind == FROM_PAIRS);
    Pair pair = !LOADS                     ? hooked(pass, &site, 0)
                : pass->kind == FROM_REALS ? (Pair)(((global const T *)pass->in)[place], 0)
                                           : *(line < pass->count ? pass->in + place : pass->table);
    Complex z = oriented(pair, pass->inverse != mirrored);
    z = CHIRPED ? chirped(z, pass->table, N, inside) : z;
    return complex_of(point == inside ? z.re : 0, point == inside ? z.im : 0);
}

INLINE Site result_site(const Pass *pass, uint line, uint point)
{
    uint points = points_out(pass->kind, LENGTH);
    INDEX place = place_of(pass, line, points < N ? min(point, points - 1) : point, points, OUT_ROWS, pass->out_stride);
    return site_at(pass, pass->hands_over ? HOOK_BETWEEN : HOOK_AFTER, place, pass->kind == TO_PAIRS);
}

/* Unless the pass hands its results over, the line must exist. */
INLINE void store(const Pass *pass, uint line, uint point, Site site, Complex z)
{
    if (CHIRPED && pass->hands_over) {
        z = responded(z, pass->table, N, point);
        SLOT(line, point) = (Pair)(z.re, z.im);
        return;
    }
    int points = points_out(pass->kind, LENGTH);
    if (points < N && point >= points)
        return;
    z = CHIRPED ? chirped(conjugate(z), pass->table, N, point) : z;
    Pair pair = (Pair)(z.re, pass->kind == TO_REALS ? 0 : z.im) * (pass->inverse ? (Pair)(1, -1) / LENGTH : (Pair)(1));
    pair = hooked(pass, &site, pair);
    if (pass->hands_over)
        SLOT(line, point) = pair;
    else if (STORES && pass->kind == TO_REALS)
        ((global T *)pass->out)[site.place] = pair.x;
    else if (STORES)
        pass->out[site.place] = pair;
}

/* Point `point` of the complex transform that stands for a real inverse. */
INLINE Complex load_tangled(const Pass *pass, uint line, uint point)
{
    Complex low = load(pass, line, point), high = load(pass, line, N - point);
    if (point == 0)
        low.im = high.im = 0;
    untangle(&low, &high, pass->table, N, point);
    return low;
}

/* Gives the points of a first butterfly their long twiddles. Only those for powers of two are looked up. */
INLINE void turn(const Pass *pass, Complex *v, int radix, Share share)
{
    INDEX k = (pass->first + share.line) % pass->out_stride / pass->inner;
    Complex w[LARGEST_RADIX];
    int top = 0;
    UNROLLED (int r = 0; r < radix; r++) {
        top = r & (r - 1) ? top : r;
        INDEX power = k * (r ? top * (N / radix) : share.job);
        Complex factor = spread(long_twiddle(pass->table, N, pass->low_bits, power));
        w[r] = r ? times(w[r - top], factor) : factor;
        v[r] = times(v[r], w[r]);
    }
}

/* Joins transforms of `done` points, `radix` at a time. `v` has room for all of a work-item's points. */
INLINE void stage(const Pass *pass, Complex *v, int radix, int done)
{
    const int jobs = N / radix;
    const bool loads = done == 1, stores = done == jobs && pass->kind != FROM_PAIRS;
    const bool reads_tile = !loads || pass->takes_over, writes_tile = !stores || pass->hands_over;
    const bool along_rows = loads ? IN_ROWS : OUT_ROWS;
    UNROLLED (int round = 0; round < rounds(jobs); round++) {
        Share share = share_of(round, jobs, along_rows);
        Complex *own = v + round * radix;
        if (!share.exists)
            continue;
        UNROLLED (int r = 0; r < radix; r++) {
            uint point = share.job + r * jobs;
            own[r] = !loads                   ? spread(SLOT(share.line, point))
                     : pass->kind == TO_PAIRS ? load_tangled(pass, share.line, point)
                                              : load(pass, share.line, point);
            if (!loads && r > 0)
                own[r] = times(own[r], twiddle(pass->table, done, r, share.job % done));
        }
        if (loads && TURNS)
            turn(pass, own, radix, share);
    }
    if (reads_tile && writes_tile)
        SYNCHRONISE();
    UNROLLED (int round = 0; round < rounds(jobs); round++) {
        Share share = share_of(round, jobs, along_rows);
        Complex *own = v + round * radix;
        if (!share.exists || (!writes_tile && share.line >= pass->count))
            continue;
        uint first = share.job / done * done * radix + share.job % done;
        Site sites[LARGEST_RADIX];
        UNROLLED (int r = 0; stores && r < radix; r++)
            sites[r] = result_site(pass, share.line, first + r * done);
        butterfly(own, radix, pass->table, N);
        UNROLLED (int r = 0; r < radix; r++) {
            uint point = first + r * done;
            if (stores)
                store(pass, share.line, point, sites[r], own[r]);
            else
                SLOT(share.line, point) = (Pair)(own[r].re, own[r].im);
        }
    }
    /* A pass in place stores where other work-items have loaded. */
    if (writes_tile)
        barrier(loads ? CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
}

INLINE void store_alone(const Pass *pass, uint line, uint point, Complex z)
{
    store(pass, line, point, result_site(pass, line, point), z);
}

/* The end of a forward transform of reals. The middle term, if there is one, is its own partner. */
INLINE void store_untangled(const Pass *pass)
{
    const int jobs = (N + 1) / 2;
    UNROLLED (int round = 0; round < rounds(jobs); round++) {
        Share share = share_of(round, jobs, true);
        uint k = share.job;
        if (!share.exists || share.line >= pass->count)
            continue;
        Complex low = spread(SLOT(share.line, k)), high = spread(SLOT(share.line, k ? N - k : 0));
        untangle(&low, &high, pass->table, N, k);
        store_alone(pass, share.line, k, low);
        store_alone(pass, share.line, N - k, high);
        if (N % 2 == 0 && k == 0)
            store_alone(pass, share.line, N / 2, conjugate(spread(SLOT(share.line, N / 2))));
    }
}

#define STAGE(radix, done)                                                                                   \
    {                                                                                                        \
        Complex v[(LINES * N / radix + GROUP - 1) / GROUP * radix];                                          \
        stage(pass, v, radix, done);                                                                         \
    }

INLINE void transform(const Pass *pass)
{
    STAGES
    if (pass->kind == FROM_PAIRS)
        store_untangled(pass);
}

/* A pass in place has no `in`. */
KERNEL fft_pass(global const Pair *in, global Pair *out, global const Pair *restrict table, long lines,
                long in_stride, long out_stride, long inner, long low_bits, long inverse EXTRA_PARAMETERS)
{
    local Pair tile[LINES * PITCH];
    long first = get_group_id(0) * (long)LINES;
    Pass pass = {in ? in : out, table, out, tile, first, in_stride, out_stride, inner, min((long)LINES, lines - first),
                 low_bits, KIND, KIND == COMPLEX ? inverse : KIND == TO_PAIRS || KIND == TO_REALS, false,
                 CHAINED || CHIRPED, EXTRAS};
    transform(&pass);
#if CHAINED || CHIRPED
    Pass back = pass;
    if (CHAINED) {
        back.kind = KIND == TO_PAIRS ? FROM_PAIRS : KIND == TO_REALS ? FROM_REALS : COMPLEX;
        back.inverse = !pass.inverse;
    }
    back.takes_over = true;
    back.hands_over = false;
    transform(&back);
#endif
}
