#include "fft_passes.h"

#include "ir/hooks.h"
#include "launch.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_FACTORS = 64,
    CPU_LARGEST_PRIME = 127,
    CPU_TILE_BYTES = 256 << 10,
    GPU_LARGEST_PRIME = 31,
    GPU_ITEM_POINTS = 16,   /* that a work-item holds, unless one line needs more */
    GPU_LEAST_SEGMENT = 32, /* bytes of neighbouring lines that a group reads together */
};

/* As in kernels/fft.cl. */
typedef enum { COMPLEX, FROM_REALS, TO_REALS } PassKind;

typedef struct {
    int count;
    int64_t at[MOST_FACTORS];
} Factors;

typedef struct {
    PassKind kind;
    Scalar scalar;
    bool inverse;
    int64_t points, lines;
    int64_t done; /* the length of the transforms that earlier passes have made */
    int64_t inner, in_stride, out_stride;
    Factors radices;
} Pass;

static int64_t tunable(const char *name, int64_t usual)
{
    return g_getenv(name) ? atoi(g_getenv(name)) : usual;
}

/* In rising order. */
static Factors prime_factors(int64_t number)
{
    Factors primes = {0};
    for (int64_t prime = 2; prime <= number / prime; prime++)
        for (; number % prime == 0; number /= prime)
            primes.at[primes.count++] = prime;
    if (number > 1)
        primes.at[primes.count++] = number;
    return primes;
}

int64_t largest_prime_factor(int64_t number)
{
    Factors primes = prime_factors(number);
    return primes.count ? primes.at[primes.count - 1] : 1;
}

int64_t fft_largest_prime(const Steps *steps)
{
    return steps->target->cpu ? CPU_LARGEST_PRIME : GPU_LARGEST_PRIME;
}

static int64_t pair_bytes(Scalar scalar)
{
    return 2 * (int64_t)scalar_size(scalar);
}

/* The lines of a CPU's tile. */
static int64_t cpu_width(const Steps *steps, Scalar scalar)
{
    return CLAMP(steps->target->vector_bytes, 16, 64) / (int64_t)scalar_size(scalar);
}

/* The distance between lines in a GPU's tile, which spreads neighbouring lines over the 16 banks of pairs. */
static int64_t gpu_pitch(const Pass *pass, int64_t lines)
{
    int64_t pitch = pass->points + pass->points / 16;
    bool rows = pass->in_stride == 1 && pass->out_stride == 1;
    while (!rows && lines > 1 && pitch % (2 * MAX(16 / lines, 1)) != MAX(16 / lines, 1))
        pitch++;
    return pitch;
}

/* The longest lines that a pass takes, with all of them rows or not. */
static int64_t most_points(const Steps *steps, Scalar scalar, bool rows)
{
    if (steps->target->cpu)
        return CPU_TILE_BYTES / (cpu_width(steps, scalar) * pair_bytes(scalar));
    /* A kernel may be given a little less local memory than the device has, and lines are padded. */
    int64_t room = ((int64_t)steps->target->local_bytes - 1024) / pair_bytes(scalar) * 16 / 17;
    int64_t points = MIN(room, 2 * GPU_ITEM_POINTS * group_size(steps));
    return MAX(rows ? points : points * pair_bytes(scalar) / tunable("FFT_SEGMENT", GPU_LEAST_SEGMENT),
               GPU_LARGEST_PRIME);
}

/* Splits a length into the fewest factors, but at least `count`, that are about equal and at most `most`. */
static Factors split_evenly(int64_t length, int count, int64_t most)
{
    Factors primes = prime_factors(length);
    for (count = MIN(count, primes.count);; count++) {
        Factors parts = {count};
        int64_t largest = 1;
        for (int i = 0; i < count; i++)
            parts.at[i] = 1;
        for (int i = primes.count; i-- > 0;) {
            int64_t *least = parts.at;
            for (int64_t *part = parts.at; part < parts.at + count; part++)
                least = *part < *least ? part : least;
            *least *= primes.at[i];
            largest = MAX(largest, *least);
        }
        if (largest <= most || count >= primes.count)
            return parts;
    }
}

/* Powers of two come first, and then the odd primes. */
static Factors choose_radices(const Steps *steps, int64_t points)
{
    int64_t even = points & -points;
    Factors radices = split_evenly(even, 1, steps->target->cpu ? 8 : tunable("FFT_RADIX", 16)),
            odd = prime_factors(points / even);
    for (int i = 0; i < odd.count; i++) {
        /* A GPU's stages cost more than its arithmetic. */
        int64_t *last = radices.count ? &radices.at[radices.count - 1] : NULL;
        if (!steps->target->cpu && last && *last == 3 && odd.at[i] <= 5)
            *last *= odd.at[i];
        else
            radices.at[radices.count++] = odd.at[i];
    }
    return radices;
}

/* Appends exp(-2 pi i power / length). Quarter turns are exact. */
static void add_root(GArray *table, int64_t power, int64_t length)
{
    int64_t quarters = (4 * power + length / 2) / length;
    double angle = M_PI_2 * (double)(4 * power - quarters * length) / (double)length;
    double root[2] = {cos(angle), -sin(angle)};
    for (int64_t i = 0; i < quarters % 4; i++) {
        double re = root[0];
        root[0] = root[1];
        root[1] = -re;
    }
    g_array_append_vals(table, root, 2);
}

/* A long twiddle is the product of two roots: one for the low bits of its power, and one for the others. */
static int low_bits(const Pass *pass)
{
    return pass->done > 1 ? (int)g_bit_storage((gulong)(pass->done * pass->points)) / 2 : 0;
}

/* For a pass over n points: n twiddles, stage after stage; the n roots of unity; and then either those that
 * untangle reals or those that make up long twiddles. */
static Region new_twiddles(Steps *steps, const Pass *pass)
{
    g_autoptr(GArray) table = g_array_new(false, false, sizeof(double));
    int64_t n = pass->points, done = 1, length = pass->done * n, low = (int64_t)1 << low_bits(pass);
    for (int i = 0; i < pass->radices.count; done *= pass->radices.at[i++])
        for (int64_t r = 1; r < pass->radices.at[i]; r++)
            for (int64_t k = 0; k < done; k++)
                add_root(table, r * k, done * pass->radices.at[i]);
    add_root(table, 0, 1);
    for (int64_t k = 0; k < n; k++)
        add_root(table, k, n);
    for (int64_t k = 0; pass->kind != COMPLEX && k < n; k++)
        add_root(table, k, 2 * n);
    for (int64_t k = 0; pass->done > 1 && k < low; k++)
        add_root(table, k, length);
    for (int64_t k = 0; pass->done > 1 && k < length; k += low)
        add_root(table, k, length);

    size_t size = scalar_size(pass->scalar);
    g_autofree char *data = g_malloc_n(table->len, size);
    for (guint i = 0; i < table->len; i++)
        number_store(number_float(g_array_index(table, double, i)), pass->scalar, data + i * size);
    return new_table(steps, "twiddles", pass->scalar, table->len, data);
}

/* The digit-reversed place of each point and of one more, followed by the radices. */
static Region new_places(Steps *steps, const Pass *pass)
{
    int64_t n = pass->points, count = n + 1 + pass->radices.count;
    g_autofree int32_t *places = g_new0(int32_t, count);
    for (int64_t point = 0; point < n; point++) {
        int64_t rest = point, size = n;
        for (int i = pass->radices.count; i-- > 0; rest /= pass->radices.at[i]) {
            size /= pass->radices.at[i];
            places[point] += (int32_t)(rest % pass->radices.at[i] * size);
        }
    }
    places[n] = (int32_t)n;
    for (int i = 0; i < pass->radices.count; i++)
        places[n + 1 + i] = (int32_t)pass->radices.at[i];
    return new_table(steps, "places", SCALAR_INT, count, places);
}

static const Program *pass_program(Steps *steps, const Pass *pass, const char *const *defines)
{
    bool cpu = steps->target->cpu;
    const char *type = scalar_name(pass->scalar);
    const char *vector = cpu ? TEXT(steps, "%s%" PRId64, type, cpu_width(steps, pass->scalar)) : type;
    const char *const *common =
        DEFINES("T", type, "V", vector, "REAL(x)", pass->scalar == SCALAR_FLOAT ? "x##f" : "x",
                "LARGEST_RADIX", number_word(steps, fft_largest_prime(steps)));
    return load_program(steps, cpu ? "fft fft_cpu" : "fft fft_gpu", joined_defines(steps, common, defines));
}

static const Program *cpu_program(Steps *steps, const Pass *pass)
{
    return pass_program(steps, pass,
                        DEFINES("WIDTH", number_word(steps, cpu_width(steps, pass->scalar)), "MOST_POINTS",
                                number_word(steps, most_points(steps, pass->scalar, true)), "ODD_RADICES",
                                number_word(steps, largest_prime_factor(pass->points) > 2)));
}

/* The lines of a GPU's tile: a power of two that gives each work-item its points, and leaves the device
 * enough groups. Unless they are rows, it also makes whole segments. */
static int64_t gpu_lines(const Steps *steps, const Pass *pass)
{
    bool rows = pass->in_stride == 1 && pass->out_stride == 1;
    int64_t lines = 1,
            least = rows ? 1 : tunable("FFT_SEGMENT", GPU_LEAST_SEGMENT) / pair_bytes(pass->scalar);
    int64_t room = MIN(most_points(steps, pass->scalar, true),
                       tunable("FFT_POINTS", GPU_ITEM_POINTS) * group_size(steps));
    while (lines < least ||
           (2 * lines * pass->points <= room && pass->lines / (2 * lines) >= steps->target->compute_units &&
            2 * lines * gpu_pitch(pass, 2 * lines) * pair_bytes(pass->scalar) <
                (int64_t)steps->target->local_bytes))
        lines *= 2;
    return lines;
}

static const Program *gpu_program(Steps *steps, const Pass *pass, int64_t lines)
{
    const char *stages = "";
    int64_t done = 1;
    for (int i = 0; i < pass->radices.count; done *= pass->radices.at[i++])
        stages = TEXT(steps, "%s STAGE(%" PRId64 ", %" PRId64 ")", stages, pass->radices.at[i], done);
    return pass_program(steps, pass,
                        DEFINES("N", number_word(steps, pass->points), "LINES", number_word(steps, lines),
                                "PITCH", number_word(steps, gpu_pitch(pass, lines)), "STAGES", stages, "KIND",
                                number_word(steps, pass->kind), "IN_ROWS",
                                number_word(steps, pass->in_stride == 1), "OUT_ROWS",
                                number_word(steps, pass->out_stride == 1), "TURNS",
                                number_word(steps, pass->done > 1)));
}

static const char *chain_key(Steps *steps, const Pass *pass, bool inverse)
{
    return TEXT(steps, "fft %d %d %d %" PRId64 " %" PRId64 " %" PRId64, pass->kind == COMPLEX, pass->scalar,
                inverse, pass->points, pass->lines, pass->inner);
}

/* A pass that is all of its transform can go on to do the inverse, unless it starts from reals. */
static Hooks hooks_of(Steps *steps, const Pass *pass)
{
    bool whole = pass->done == 1 && pass->in_stride == pass->out_stride;
    return (Hooks){.in = 0,
                   .out = 1,
                   .feeds = whole && pass->kind != FROM_REALS ? chain_key(steps, pass, !pass->inverse) : NULL,
                   .follows = whole ? chain_key(steps, pass, pass->inverse) : NULL};
}

/* If `in_place`, `out` takes over the storage of `in`. */
static void add_pass(Steps *steps, Pass pass, Region out, Region in, bool in_place)
{
    pass.radices = choose_radices(steps, pass.points);
    Arg args[12] = {
        reads(steps, in_place ? (Region){0} : in),
        writes(steps, out),
        reads(steps, new_twiddles(steps, &pass)),
        long_arg(steps, pass.lines),
        long_arg(steps, pass.in_stride),
        long_arg(steps, pass.out_stride),
        long_arg(steps, pass.inner),
        long_arg(steps, low_bits(&pass)),
        long_arg(steps, pass.inverse),
    };
    size_t count = 9;
    if (in_place)
        args[1].in = in;
    if (!steps->target->cpu) {
        int64_t lines = gpu_lines(steps, &pass);
        Kernel *kernel = add_launch(steps, gpu_program(steps, &pass, lines), "fft_pass",
                                    ceil_div(pass.lines, lines), args, count);
        hooks_add(steps->arena, kernel, hooks_of(steps, &pass));
        return;
    }
    args[count++] = reads(steps, new_places(steps, &pass));
    args[count++] = long_arg(steps, pass.points);
    args[count++] = long_arg(steps, pass.kind);
    int64_t width = cpu_width(steps, pass.scalar);
    add_launch(steps, cpu_program(steps, &pass), "fft_pass",
               groups_for(steps, ceil_div(pass.lines, width), 2 * width * pass.points), args, count);
}

/* A few long lines would leave most lanes or compute units idle, so they are split although they fit. */
static bool are_too_few(const Steps *steps, Scalar scalar, int64_t lines, int64_t points)
{
    return steps->target->cpu && 2 * lines <= cpu_width(steps, scalar) && points >= 1024;
}

void add_fft_passes(Steps *steps, Region out, Region in, FftAxis axis, bool spent)
{
    Scalar scalar = out.buffer->type.scalar;
    Factors factors = {1, {axis.length}};
    if (axis.length > most_points(steps, scalar, axis.inner == 1) ||
        are_too_few(steps, scalar, axis.outer * axis.inner, axis.length))
        factors = split_evenly(axis.length, 2, most_points(steps, scalar, false));
    Shape shape = region_shape(&out);
    int64_t done = 1;
    for (int i = 0; i < factors.count; done *= factors.at[i++]) {
        int64_t points = factors.at[i], rest = axis.length / points * axis.inner;
        Pass pass = {COMPLEX, scalar,     axis.inverse, points,           axis.outer * rest,
                     done,    axis.inner, rest,         done * axis.inner};
        Region to = i + 1 < factors.count ? new_array(steps, "pass", out.buffer->type, &shape) : out;
        add_pass(steps, pass, to, in,
                 (spent || i > 0) && pass.in_stride == pass.out_stride && region_is_whole(&to));
        in = to;
    }
}

bool fft_has_real_pass(const Steps *steps, Scalar scalar, int64_t rows, int64_t reals)
{
    int64_t points = reals / 2;
    return reals % 2 == 0 && points > 1 && points <= most_points(steps, scalar, true) &&
           largest_prime_factor(points) <= fft_largest_prime(steps) &&
           !are_too_few(steps, scalar, rows, points);
}

void add_real_fft_pass(Steps *steps, Region out, Region in, int64_t rows, int64_t reals, bool inverse)
{
    Pass pass = {
        inverse ? TO_REALS : FROM_REALS, out.buffer->type.scalar, inverse, reals / 2, rows, 1, 1, 1, 1};
    add_pass(steps, pass, out, in, false);
}
