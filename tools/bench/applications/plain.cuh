/* The loops that the plain peers are written with, so that one source is both C with OpenMP and CUDA with a
 * thread for each element. Sizes arrive as macros, in capitals. Each file defines RUN(inputs…, output).
 *
 *   EACH(y, h, x, w, BODY)              BODY for every y and x, in parallel
 *   STENCIL(y, h, x, w, reach, BODY)    the same; EDGE is false where x is known to be `reach` from both ends
 *   SUM(total, y, h, x, w, reach, BODY) the same, and *total becomes what BODY added to `sum`
 *   LINE(x, w, BODY)                    BODY for every x, in parallel
 *   ITEMS(i, n, BODY)                   the same, but on a CPU the loops inside BODY become the vector code
 *   BY_ROW(y, h, BODY)                  the same, but on a GPU a block of threads shares each y. They divide each
 *                                       loop ALONG(x, w), and TOTAL(value) or GREATEST(value) combines their parts
 *   TAPS(k, from, to)                   a short loop, unrolled */
#define _GNU_SOURCE 1
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __CUDACC__
#define RUN extern "C" void run
#define FUNCTION static __device__ inline
#define TAPS(k, from, to) _Pragma("unroll") for (int k = from; k < (to); k++)
#define COPY(to, from, bytes) cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice)
enum { EDGE = 1 };

extern "C" void begin(void)
{
}

extern "C" int finish(void)
{
    return cudaDeviceSynchronize() | cudaGetLastError();
}

static void *allocate(size_t bytes)
{
    void *room = NULL;
    cudaMalloc(&room, bytes);
    return room;
}

template <class Body> __global__ void each_kernel(int h, int w, int across, Body body)
{
    int y = blockIdx.x / across * blockDim.y + threadIdx.y, x = blockIdx.x % across * blockDim.x + threadIdx.x;
    if (y < h && x < w)
        body(y, x);
}

template <class Body> void each(int h, int w, Body body)
{
    int wide = h == 1 ? 256 : w % 64 == 32 ? 32 : 64, tall = 256 / wide, across = (w + wide - 1) / wide;
    each_kernel<<<across * ((h + tall - 1) / tall), dim3(wide, tall)>>>(h, w, across, body);
}

template <class Body> __global__ void sum_kernel(double *total, int h, int w, Body body)
{
    float sum = 0;
    int x = blockIdx.x * 256 + threadIdx.x;
    for (int y = blockIdx.y * 32; x < w && y < min(h, (int)blockIdx.y * 32 + 32); y++)
        body(y, x, sum);
    for (int apart = 16; apart; apart /= 2)
        sum += __shfl_down_sync(~0u, sum, apart);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, (double)sum);
}

template <class Body> void sum_each(double *total, int h, int w, Body body)
{
    cudaMemsetAsync(total, 0, sizeof *total);
    sum_kernel<<<dim3((w + 255) / 256, (h + 31) / 32), 256>>>(total, h, w, body);
}

template <class Body> __global__ void row_kernel(Body body)
{
    body(blockIdx.x);
}

template <class Body> void each_row(int h, Body body)
{
    row_kernel<<<h, 256>>>(body);
}

/* Every thread of a block of 256 gets the sum, or the greatest, of their values. */
template <bool greatest> __device__ float combined(float value)
{
    __shared__ float warps[8];
    auto both = [](float a, float b) { return greatest ? fmaxf(a, b) : a + b; };
    for (int apart = 16; apart; apart /= 2)
        value = both(value, __shfl_xor_sync(~0u, value, apart));
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = warps[0];
    for (int warp = 1; warp < 8; warp++)
        value = both(value, warps[warp]);
    __syncthreads();
    return value;
}

#define STENCIL(y, h, x, w, reach, ...) each(h, w, [=] __device__(int y, int x) { __VA_ARGS__; })
#define SUM(total, y, h, x, w, reach, ...) \
    sum_each(total, h, w, [=] __device__(int y, int x, float &sum) { __VA_ARGS__; })
#define LINE(x, w, ...) EACH(only_row, 1, x, w, __VA_ARGS__)
#define ITEMS LINE
#define BY_ROW(y, h, ...) each_row(h, [=] __device__(int y) { __VA_ARGS__; })
#define ALONG(i, w) for (int i = threadIdx.x; i < (w); i += 256)
#define TOTAL combined<false>
#define GREATEST combined<true>

#else
#include <omp.h>
#include <sched.h>
#include <sys/mman.h>
#define RUN void run
#define FUNCTION static inline __attribute__((always_inline))
#define TAPS(k, from, to) _Pragma("GCC unroll 32") for (int k = from; k < (to); k++)
#define COPY(to, from, bytes) LINE(at, (int)((bytes) / 4), ((float *)(to))[at] = ((float *)(from))[at])
#define rsqrtf(x) (1 / sqrtf(x))

FUNCTION int min(int a, int b)
{
    return a < b ? a : b;
}

FUNCTION int max(int a, int b)
{
    return a > b ? a : b;
}

static cpu_set_t allowed;

static void pin(int nth)
{
    int core = 0;
    for (nth %= CPU_COUNT(&allowed); !CPU_ISSET(core, &allowed) || nth--;)
        core++;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    sched_setaffinity(0, sizeof one, &one);
}

/* Threads that wake on one core wait for each other by spinning, so each gets its own. OMP_PROC_BIND would pin
 * the caller for good, and with it every other contender that it starts. */
void begin(void)
{
    if (!CPU_COUNT(&allowed)) {
        sched_getaffinity(0, sizeof allowed, &allowed);
#pragma omp parallel
        pin(omp_get_thread_num());
    }
    pin(0);
}

int finish(void)
{
    sched_setaffinity(0, sizeof allowed, &allowed);
    return 0;
}

/* Huge pages, as the other contenders get. Each array starts elsewhere in its page, to spare the cache's sets. */
static void *allocate(size_t bytes)
{
    static size_t skew;
    skew += 320;
    size_t page = 2 << 20, whole = (bytes + skew + page) / page * page;
    char *room = aligned_alloc(page, whole);
    madvise(room, whole, MADV_HUGEPAGE);
    return room + skew;
}

#define ROW(simd, x, w, reach, ...) \
    for (int rim = 0; rim < min(2 * (reach), w); rim++) { \
        const int EDGE = 1, x = rim < (reach) ? rim : (w) - 1 - (rim - (reach)); \
        __VA_ARGS__; \
    } \
    _Pragma(simd) for (int x = reach; x < (w) - (reach); x++) { \
        const int EDGE = 0; \
        __VA_ARGS__; \
    }
#define STENCIL(y, h, x, w, reach, ...) \
    _Pragma("omp parallel for") for (int y = 0; y < (h); y++) { ROW("omp simd", x, w, reach, __VA_ARGS__) }
#define SUM(total, y, h, x, w, reach, ...) { \
        double rows = 0; \
        _Pragma("omp parallel for reduction(+ : rows)") for (int y = 0; y < (h); y++) { \
            float sum = 0; \
            ROW("GCC ivdep", x, w, reach, __VA_ARGS__) \
            rows += sum; \
        } \
        *(total) = rows; \
    }
#define LINE(x, w, ...) _Pragma("omp parallel for simd") for (int x = 0; x < (w); x++) { __VA_ARGS__; }
#define ITEMS(i, n, ...) _Pragma("omp parallel for") for (int i = 0; i < (n); i++) { __VA_ARGS__; }
#define BY_ROW ITEMS
#define ALONG(x, w) _Pragma("GCC ivdep") for (int x = 0; x < (w); x++)
#define TOTAL(value) (value)
#define GREATEST(value) (value)

/* Each thread takes a share of the columns, from `left` to `right`. ACROSS is a loop over them. */
#define COLUMNS(w) \
    _Pragma("omp parallel for") for (int part = 0; part < omp_get_max_threads(); part++) \
        for (int parts = omp_get_num_threads(), left = (long)(w) * part / parts, \
                 right = (long)(w) * (part + 1) / parts; left < right; left = right)
#define ACROSS(x) _Pragma("omp simd") for (int x = left; x < right; x++)
#endif

#define EACH(y, h, x, w, ...) STENCIL(y, h, x, w, 0, __VA_ARGS__)

/* An array of `count` rows, allocated at the first run: SCRATCH(float, t, H, [W]). */
#define SCRATCH(type, name, count, row) \
    static void *name##_room; \
    name##_room = name##_room ? name##_room : allocate(sizeof(type row) * (count)); \
    type(*name) row = (type(*) row)name##_room

/* Of two arrays that are written in turn, what `step` of `count` writes, and what it reads. */
#define NEXT(step, count, last, other) (((count) - (step)) % 2 ? last : other)
#define NOW(step, count, first, last, other) ((step) ? NEXT((step) - 1, count, last, other) : first)

#define CLAMP(i, n) min(max(i, 0), (n) - 1)
#define WRAP(i, n) ((i) + (((i) >> 31) & (n)) - ((((n) - 1 - (i)) >> 31) & (n)))

/* Reads of an array of H by W in a STENCIL, with each kind of border. */
#define CLAMPED(a, y, x) a[CLAMP(y, H)][EDGE ? CLAMP(x, W) : (x)]
#define WRAPPED(a, y, x) a[WRAP(y, H)][EDGE ? WRAP(x, W) : (x)]
#define ZEROED(a, y, x) ((float)(((unsigned)(y) < H) & (!EDGE | ((unsigned)(x) < W))) * CLAMPED(a, y, x))
#define AROUND(READ, a) (READ(a, y - 1, x) + READ(a, y + 1, x) + READ(a, y, x - 1) + READ(a, y, x + 1))
#define ON_RIM (y == 0 || y == H - 1 || (EDGE && (x == 0 || x == W - 1)))
