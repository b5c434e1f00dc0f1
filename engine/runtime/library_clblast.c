/* Matrix products on CLBlast, which is opened on first use: linking it would slow every start. */
#include "runtime/library_backend.h"

#include <clblast_c.h>
#include <dlfcn.h>

#define SONAME "libclblast.so.1"
#define CLBLAST(handle, function) ((__typeof__(&(function)))dlsym(handle, #function))

/* CLBlast's caches belong to the process, and are not thread-safe. */
G_LOCK_DEFINE_STATIC(clblast);

/* Products of fewer multiplications than this are too short for a launch each. */
enum { BATCHED_BELOW = 1 << 24 };

typedef struct {
    void *handle;
    CLBlastPrecision precision;
    size_t batches, m, k, n, a_stride, b_stride;
    cl_mem scratch; /* for padded copies of the matrices; without it CLBlast allocates on every call */
} Product;

typedef struct {
    const char *name;
    size_t value;
} Setting;

static bool clblast_ok(CLBlastStatusCode status, GError **error)
{
    return opencl_ok(status, "CLBlast's matrix product", error);
}

static CLBlastPrecision precision_of(Type type)
{
    if (type.kind == TYPE_COMPLEX)
        return type.scalar == SCALAR_FLOAT ? CLBlastPrecisionComplexSingle : CLBlastPrecisionComplexDouble;
    return type.scalar == SCALAR_FLOAT ? CLBlastPrecisionSingle : CLBlastPrecisionDouble;
}

static CLBlastStatusCode override(const Product *product, cl_device_id device, const char *kernel,
                                  const Setting *settings, size_t count)
{
    g_autofree const char **names = g_new(const char *, count);
    g_autofree size_t *values = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = settings[i].name;
        values[i] = settings[i].value;
    }
    return CLBLAST(product->handle, CLBlastOverrideParameters)(device, kernel, product->precision, count,
                                                               names, values);
}

/* CLBlast's defaults assume many threads. On a CPU one work-item should keep a tile in vector registers. */
static bool tune_for_cpu(const Product *product, Type type, cl_device_id device, GError **error)
{
    size_t lanes = 64 / type_size(type);
    const Setting tile[] = {
        {"GEMMK", 0}, {"KREG", 1},  {"KWG", 32},  {"KWI", 2},   {"MWG", 4 * lanes}, {"NWG", 4},
        {"VWN", 4},   {"MDIMA", 1}, {"MDIMC", 1}, {"NDIMB", 1}, {"NDIMC", 1},       {"VWM", lanes},
        {"SA", 0},    {"SB", 0},    {"STRM", 0},  {"STRN", 0},
    };
    const Setting route[] = {{"XGEMM_MIN_INDIRECT_SIZE", 0}};
    return clblast_ok(override(product, device, "Xgemm", tile, G_N_ELEMENTS(tile)), error) &&
           clblast_ok(override(product, device, "GemmRoutine", route, G_N_ELEMENTS(route)), error);
}

/* CLBlast's tables do not know this chip. */
static bool tune_for_hopper(const Product *product, cl_device_id device, GError **error)
{
    const Setting tile[] = {
        {"GEMMK", 0}, {"KREG", 1},   {"KWG", 16},   {"KWI", 8},    {"MWG", 128}, {"NWG", 128},
        {"VWN", 4},   {"MDIMA", 32}, {"MDIMC", 16}, {"NDIMB", 32}, {"NDIMC", 8}, {"VWM", 4},
        {"SA", 1},    {"SB", 1},     {"STRM", 1},   {"STRN", 1},
    };
    return clblast_ok(override(product, device, "Xgemm", tile, G_N_ELEMENTS(tile)), error);
}

static bool tune(const Product *product, Type type, const LibrarySite *site, GError **error)
{
    const char *name = site->target->name;
    if (site->target->cpu)
        return tune_for_cpu(product, type, site->device, error);
    if (product->precision == CLBlastPrecisionSingle && (strstr(name, "H100") || strstr(name, "H200")))
        return tune_for_hopper(product, site->device, error);
    return true;
}

/* Runs CALL(letter, one, zero) with the function prefix and the numbers of a product's precision. */
#define IN_PRECISION(p, CALL)                                                                                \
    ((p)->precision == CLBlastPrecisionSingle          ? CALL(S, 1.0F, 0.0F)                                 \
     : (p)->precision == CLBlastPrecisionDouble        ? CALL(D, 1.0, 0.0)                                   \
     : (p)->precision == CLBlastPrecisionComplexSingle ? CALL(C, (cl_float2){{1}}, (cl_float2){{0}})         \
                                                       : CALL(Z, (cl_double2){{1}}, (cl_double2){{0}}))
#define SIZES(p) CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, (p)->m, (p)->n, (p)->k

static bool is_batched(const Product *p)
{
    return p->batches > 1 && p->m * p->n * p->k < BATCHED_BELOW;
}

static CLBlastStatusCode scratch_bytes(const Product *p, cl_command_queue queue, size_t *bytes)
{
    size_t last = p->batches - 1; /* a matrix at an offset needs the most */
#define CALL(X, one, zero)                                                                                   \
    CLBLAST(p->handle, CLBlast##X##GemmTempBufferSize)                                                       \
    (SIZES(p), last * p->a_stride, p->k, last * p->b_stride, p->n, last * p->m * p->n, p->n, &queue, bytes)
    return IN_PRECISION(p, CALL);
#undef CALL
}

static CLBlastStatusCode multiply_one(const Product *p, cl_command_queue queue, const cl_mem *in, cl_mem out,
                                      size_t batch)
{
#define CALL(X, one, zero)                                                                                   \
    CLBLAST(p->handle, CLBlast##X##gemmWithTempBuffer)                                                       \
    (SIZES(p), one, in[0], batch * p->a_stride, p->k, in[1], batch * p->b_stride, p->n, zero, out,           \
     batch * p->m * p->n, p->n, &queue, NULL, p->scratch)
    return IN_PRECISION(p, CALL);
#undef CALL
}

static CLBlastStatusCode multiply_all(const Product *p, cl_command_queue queue, const cl_mem *in, cl_mem out)
{
#define CALL(X, one, zero)                                                                                   \
    CLBLAST(p->handle, CLBlast##X##gemmStridedBatched)                                                       \
    (SIZES(p), one, in[0], 0, p->k, p->a_stride, in[1], 0, p->n, p->b_stride, zero, out, 0, p->n,            \
     p->m * p->n, p->batches, &queue, NULL)
    return IN_PRECISION(p, CALL);
#undef CALL
}

static bool allocate_scratch(Product *product, const LibrarySite *site, GError **error)
{
    size_t bytes = 0;
    if (!is_batched(product) && !clblast_ok(scratch_bytes(product, site->queue, &bytes), error))
        return false;
    cl_int status = CL_SUCCESS;
    if (bytes)
        product->scratch = clCreateBuffer(site->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    return opencl_ok(status, "clCreateBuffer", error);
}

static void release(void *state)
{
    Product *product = state;
    g_clear_pointer(&product->scratch, clReleaseMemObject);
    dlclose(product->handle);
    g_free(product);
}

static void *prepare(const Routine *routine, const LibrarySite *site, GError **error)
{
    /* It stays loaded, and with it the programs that it has compiled. */
    void *handle = dlopen(SONAME, RTLD_LAZY | RTLD_NODELETE);
    if (!handle) {
        fail(error, ERROR_DEVICE, "<matmul> needs CLBlast: %s\ninstall libclblast1", dlerror());
        return NULL;
    }
    Product *product = g_new(Product, 1);
    size_t m = (size_t)routine->matmul.rows, k = (size_t)routine->matmul.inner;
    size_t n = (size_t)routine->matmul.columns;
    *product = (Product){
        .handle = handle,
        .precision = precision_of(routine->type),
        .batches = (size_t)routine->matmul.batches,
        .m = m,
        .k = k,
        .n = n,
        .a_stride = routine->matmul.a_shared ? 0 : m * k,
        .b_stride = routine->matmul.b_shared ? 0 : k * n,
    };
    G_LOCK(clblast);
    bool ok = tune(product, routine->type, site, error) && allocate_scratch(product, site, error);
    G_UNLOCK(clblast);
    if (!ok)
        g_clear_pointer(&product, release);
    return product;
}

static bool enqueue(void *state, cl_command_queue queue, const cl_mem *in, cl_mem out, GError **error)
{
    const Product *product = state;
    CLBlastStatusCode status = CLBlastSuccess;
    G_LOCK(clblast);
    if (is_batched(product))
        status = multiply_all(product, queue, in, out);
    else
        for (size_t batch = 0; batch < product->batches && status == CLBlastSuccess; batch++)
            status = multiply_one(product, queue, in, out, batch);
    G_UNLOCK(clblast);
    return clblast_ok(status, error);
}

static void drop_caches(void)
{
    void *handle = dlopen(SONAME, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return;
    G_LOCK(clblast);
    CLBLAST(handle, CLBlastClearCache)();
    G_UNLOCK(clblast);
    dlclose(handle);
}

const LibraryBackend clblast_backend = {prepare, enqueue, release, drop_caches};
