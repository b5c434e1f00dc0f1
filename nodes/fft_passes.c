#include "fft_passes.h"

#include "fft_tables.h"
#include "ir/hooks.h"
#include "launch.h"

#include <inttypes.h>

enum {
    CPU_LARGEST_PRIME = 61,
    CPU_TILE_BYTES = 256 << 10,
    CPU_LONG_LINE = 1024,
    CPU_CHIRP_TILES = 3, /* how much longer a chirped pass may be, since the alternative is several passes */
    GPU_LARGEST_PRIME = 31,
    GPU_ITEM_POINTS = 16, /* that a work-item holds, unless the lines need more */
    GPU_MOST_ITEM_POINTS = 32,
    CPU_EVEN_RADIX = 8,
    GPU_EVEN_RADIX = 16,
    GPU_LEAST_SEGMENT = 32, /* bytes of neighbouring lines that a group reads together */
};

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

static int64_t largest_prime(const Steps *steps)
{
    return steps->target->cpu ? CPU_LARGEST_PRIME : GPU_LARGEST_PRIME;
}

static bool needs_chirp(const Steps *steps, int64_t length)
{
    return largest_prime_factor(length) > largest_prime(steps);
}

int64_t fft_chirp_length(int64_t length)
{
    int64_t least = 2 * length - 1, power = 8;
    while (power < least)
        power *= 2;
    return power / 8 * 5 >= least ? power / 8 * 5 : power / 4 * 3 >= least ? power / 4 * 3 : power;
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
    int64_t points = MIN(room, GPU_MOST_ITEM_POINTS * group_size(steps));
    return MAX(rows ? points : points * pair_bytes(scalar) / GPU_LEAST_SEGMENT, GPU_LARGEST_PRIME);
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
static Factors choose_radices(const Steps *steps, const Pass *pass)
{
    int64_t points = pass->points, even = points & -points,
            most = steps->target->cpu ? CPU_EVEN_RADIX : GPU_EVEN_RADIX;
    /* A GPU reads a short row in whole segments only if several work-items share it. */
    if (!steps->target->cpu && (pass->in_stride == 1 || pass->out_stride == 1))
        most = CLAMP(points / 4, 2, most);
    Factors radices = split_evenly(even, 1, most), odd = prime_factors(points / even);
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

static const Program *pass_program(Steps *steps, const Pass *pass, const char *const *defines)
{
    bool cpu = steps->target->cpu;
    const char *type = scalar_name(pass->scalar);
    const char *vector = cpu ? TEXT(steps, "%s%" PRId64, type, cpu_width(steps, pass->scalar)) : type;
    const char *const *common =
        DEFINES("T", type, "V", vector, "REAL(x)", pass->scalar == SCALAR_FLOAT ? "x##f" : "x", "CHIRPED",
                number_word(steps, pass->length < pass->points), "LARGEST_RADIX",
                number_word(steps, largest_prime(steps)));
    return load_program(steps, cpu ? "fft fft_cpu" : "fft fft_gpu", joined_defines(steps, common, defines));
}

static const Program *cpu_program(Steps *steps, const Pass *pass)
{
    int64_t most =
        most_points(steps, pass->scalar, true) * (pass->length < pass->points ? CPU_CHIRP_TILES : 1);
    return pass_program(steps, pass,
                        DEFINES("WIDTH", number_word(steps, cpu_width(steps, pass->scalar)), "MOST_POINTS",
                                number_word(steps, most), "UNPAIRED",
                                number_word(steps, pass->kind >= FROM_REALS), "ODD_RADICES",
                                number_word(steps, largest_prime_factor(pass->points) > 2)));
}

/* The lines of a GPU's tile: a power of two that gives each work-item its points, and leaves the device
 * enough groups. Unless they are rows, it also makes whole segments. */
static int64_t gpu_lines(const Steps *steps, const Pass *pass)
{
    bool rows = pass->in_stride == 1 && pass->out_stride == 1;
    int64_t lines = 1, least = rows ? 1 : GPU_LEAST_SEGMENT / pair_bytes(pass->scalar);
    int64_t room = MIN(most_points(steps, pass->scalar, true), GPU_ITEM_POINTS * group_size(steps));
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
    return pass_program(
        steps, pass,
        DEFINES("N", number_word(steps, pass->points), "INDEX",
                pass->lines * (pass->length + 1) <= INT32_MAX / 2 ? "uint" : "ulong", "LENGTH",
                number_word(steps, pass->length), "LINES", number_word(steps, lines), "PITCH",
                number_word(steps, gpu_pitch(pass, lines)), "STAGES", stages, "KIND",
                number_word(steps, pass->kind), "IN_ROWS", number_word(steps, pass->in_stride == 1),
                "OUT_ROWS", number_word(steps, pass->out_stride == 1), "TURNS",
                number_word(steps, pass->done > 1)));
}

static const char *chain_key(Steps *steps, const Pass *pass, bool inverse)
{
    return TEXT(steps, "fft %d %d %d %" PRId64 " %" PRId64 " %" PRId64, (pass->kind + 1) / 2, pass->scalar,
                inverse, pass->points, pass->lines, pass->inner);
}

/* A pass that is all of its transform can go on to do the inverse, unless it starts from reals. */
static Hooks hooks_of(Steps *steps, const Pass *pass)
{
    bool whole = pass->done == 1 && pass->length == pass->points && pass->in_stride == pass->out_stride;
    return (Hooks){.in = 0,
                   .out = 1,
                   .feeds = whole && (pass->kind == COMPLEX || pass->inverse)
                                ? chain_key(steps, pass, !pass->inverse)
                                : NULL,
                   .follows = whole ? chain_key(steps, pass, pass->inverse) : NULL};
}

/* If `in_place`, `out` takes over the storage of `in`. */
static void add_pass(Steps *steps, Pass pass, Region out, Region in, bool in_place)
{
    pass.points = needs_chirp(steps, pass.length) ? fft_chirp_length(pass.length) : pass.length;
    pass.radices = choose_radices(steps, &pass);
    Arg args[13] = {
        reads(steps, in_place ? (Region){0} : in),
        writes(steps, out),
        reads(steps, new_twiddles(steps, &pass)),
        long_arg(steps, pass.lines),
        long_arg(steps, pass.in_stride),
        long_arg(steps, pass.out_stride),
        long_arg(steps, pass.inner),
        long_arg(steps, long_twiddle_bits(&pass)),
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
    args[count++] = long_arg(steps, pass.length);
    args[count++] = long_arg(steps, pass.kind);
    int64_t width = cpu_width(steps, pass.scalar);
    add_launch(steps, cpu_program(steps, &pass), "fft_pass",
               groups_for(steps, ceil_div(pass.lines, width), 2 * width * pass.points), args, count);
}

/* Whether one pass should take whole lines. A few long ones would leave most of a CPU's lanes idle. */
static bool fits_one_pass(const Steps *steps, Scalar scalar, FftAxis axis)
{
    bool cpu = steps->target->cpu, chirped = needs_chirp(steps, axis.length);
    int64_t points = chirped ? fft_chirp_length(axis.length) : axis.length;
    if (cpu && 2 * axis.outer * axis.inner <= cpu_width(steps, scalar) && points >= CPU_LONG_LINE)
        return false;
    return axis.length > 1 &&
           points <= most_points(steps, scalar, axis.inner == 1) * (cpu && chirped ? CPU_CHIRP_TILES : 1);
}

bool fft_has_passes(const Steps *steps, Scalar scalar, FftAxis axis)
{
    return !needs_chirp(steps, axis.length) || fits_one_pass(steps, scalar, axis);
}

void add_fft_passes(Steps *steps, Region out, Region in, FftAxis axis, bool spent)
{
    Scalar scalar = out.buffer->type.scalar;
    Factors factors = {1, {axis.length}};
    if (!fits_one_pass(steps, scalar, axis))
        factors = split_evenly(axis.length, 2, most_points(steps, scalar, false));
    Shape shape = region_shape(&out);
    int64_t done = 1;
    for (int i = 0; i < factors.count; done *= factors.at[i++]) {
        int64_t length = factors.at[i], rest = axis.length / length * axis.inner;
        Pass pass = {.kind = COMPLEX,
                     .scalar = scalar,
                     .inverse = axis.inverse,
                     .length = length,
                     .lines = axis.outer * rest,
                     .done = done,
                     .inner = axis.inner,
                     .in_stride = rest,
                     .out_stride = done * axis.inner};
        Region to = i + 1 < factors.count ? new_array(steps, "pass", out.buffer->type, &shape) : out;
        add_pass(steps, pass, to, in,
                 (spent || i > 0) && pass.in_stride == pass.out_stride && region_is_whole(&to));
        in = to;
    }
}

/* An even number of reals in a row can be transformed as half as many complex numbers. */
static bool takes_pairs(const Steps *steps, Scalar scalar, FftAxis axis)
{
    FftAxis pairs = {axis.outer, axis.length / 2, 1};
    return axis.inner == 1 && axis.length % 2 == 0 && !needs_chirp(steps, axis.length) &&
           fits_one_pass(steps, scalar, pairs);
}

bool fft_has_real_pass(const Steps *steps, Scalar scalar, FftAxis axis)
{
    return takes_pairs(steps, scalar, axis) || fits_one_pass(steps, scalar, axis);
}

void add_real_fft_pass(Steps *steps, Region out, Region in, FftAxis axis)
{
    Scalar scalar = out.buffer->type.scalar;
    bool pairs = takes_pairs(steps, scalar, axis);
    Pass pass = {.kind =
                     pairs ? (axis.inverse ? TO_PAIRS : FROM_PAIRS) : (axis.inverse ? TO_REALS : FROM_REALS),
                 .scalar = scalar,
                 .inverse = axis.inverse,
                 .length = pairs ? axis.length / 2 : axis.length,
                 .lines = axis.outer * axis.inner,
                 .done = 1,
                 .inner = axis.inner,
                 .in_stride = axis.inner,
                 .out_stride = axis.inner};
    add_pass(steps, pass, out, in, false);
}

FftAxis fft_axis_of(const Shape *shape, int axis, bool inverse)
{
    FftAxis seen = {1, shape->dims[axis], 1, inverse};
    for (int other = 0; other < shape->rank; other++)
        if (other != axis)
            *(other < axis ? &seen.outer : &seen.inner) *= shape->dims[other];
    return seen;
}
