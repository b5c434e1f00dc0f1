/* Fourier transforms over several axes, as one VkFFT plan for each. The first reads the input, and the others
 * work in place on the output. */
#include "runtime/library_backend.h"
#include "runtime/library_vkfft.h"

typedef struct {
    Vkfft *axes[MAX_RANK];
    int count;
} Transform;

static bool vkfft_ok(int result, const char *doing, GError **error)
{
    return !result || fail(error, ERROR_DEVICE, "VkFFT could not %s a transform (error %d)", doing, result);
}

static void release(void *state)
{
    Transform *transform = state;
    for (int i = 0; i < transform->count; i++)
        vkfft_free(transform->axes[i]);
    g_free(transform);
}

static void *prepare(const Routine *routine, const LibrarySite *site, GError **error)
{
    Transform *transform = g_new0(Transform, 1);
    const Shape *shape = &routine->fft.shape;
    VkfftOptions options = {
        .context = site->context,
        .device = site->device,
        .outer = (uint64_t)shape_count(shape),
        .length = 1,
        .inner = 1,
        .inverse = routine->fft.inverse,
        .is_double = routine->type.scalar == SCALAR_DOUBLE,
        .cpu = site->target->cpu,
    };
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        options.inner *= options.length;
        options.length = (uint64_t)shape->dims[axis];
        options.outer /= options.length;
        if (!(routine->fft.axes >> axis & 1))
            continue;
        options.in_place = transform->count > 0;
        if (!vkfft_ok(vkfft_new(&options, &transform->axes[transform->count]), "plan", error)) {
            release(transform);
            return NULL;
        }
        transform->count++;
    }
    return transform;
}

static bool enqueue(void *state, cl_command_queue queue, const cl_mem *in, cl_mem out, GError **error)
{
    const Transform *transform = state;
    for (int i = 0; i < transform->count; i++)
        if (!vkfft_ok(vkfft_enqueue(transform->axes[i], queue, in[0], out), "start", error))
            return false;
    return true;
}

const LibraryBackend vkfft_backend = {prepare, enqueue, release, NULL};
