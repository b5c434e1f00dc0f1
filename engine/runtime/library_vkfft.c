#include "runtime/library_vkfft.h"

#include <glib.h>
#include <locale.h>

enum { MOST_LOCAL_BYTES = 32 << 10 };

/* With the megabytes of local memory that PoCL reports, VkFFT makes kernels that crash or give wrong results,
 * and it ignores its own setting for the limit. */
static cl_int capped_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                                 size_t *returned)
{
    cl_int status = clGetDeviceInfo(device, name, size, value, returned);
    cl_device_type type = 0;
    if (name == CL_DEVICE_LOCAL_MEM_SIZE && status == CL_SUCCESS)
        status = clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    if (type & CL_DEVICE_TYPE_CPU)
        *(cl_ulong *)value = MIN(*(cl_ulong *)value, MOST_LOCAL_BYTES);
    return status;
}

/* VkFFT would change the locale of the whole process. vkfft_new changes only its own thread's. */
static char *keep_locale(G_GNUC_UNUSED int category, G_GNUC_UNUSED const char *name)
{
    return NULL;
}

#define clGetDeviceInfo capped_device_info
#define setlocale keep_locale
#define VKFFT_BACKEND 3
#include <vkFFT.h>

/* VkFFT keeps pointers to these fields. */
struct Vkfft {
    VkFFTApplication application;
    VkfftOptions options;
    cl_mem in, out;
    uint64_t bytes;
};

static VkFFTConfiguration configure(Vkfft *fft)
{
    VkfftOptions *options = &fft->options;
    bool strided = options->inner > 1;
    return (VkFFTConfiguration){
        .device = &options->device,
        .context = &options->context,
        .FFTdim = strided ? 2 : 1,
        .size = {strided ? options->inner : options->length, strided ? options->length : 1, 1},
        .omitDimension = {strided},
        .numberBatches = options->outer,
        .buffer = &fft->out,
        .bufferSize = &fft->bytes,
        .isInputFormatted = !options->in_place,
        .inputBuffer = &fft->in,
        .inputBufferSize = &fft->bytes,
        .makeForwardPlanOnly = !options->inverse,
        .makeInversePlanOnly = options->inverse,
        .normalize = options->inverse,
        .doublePrecision = options->is_double,
        .useLUT = options->cpu,
        .useUint64 = fft->bytes > INT32_MAX,
    };
}

int vkfft_new(const VkfftOptions *options, Vkfft **made)
{
    Vkfft *fft = g_new0(Vkfft, 1);
    fft->options = *options;
    fft->bytes = options->outer * options->length * options->inner * (options->is_double ? 16 : 8);

    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);
    VkFFTResult result = initializeVkFFT(&fft->application, configure(fft));
    uselocale(before);
    freelocale(plain);

    if (result != VKFFT_SUCCESS)
        g_clear_pointer(&fft, g_free);
    *made = fft;
    return (int)result;
}

int vkfft_enqueue(Vkfft *fft, cl_command_queue queue, cl_mem in, cl_mem out)
{
    fft->in = in;
    fft->out = out;
    VkFFTLaunchParams launch = {.commandQueue = &queue};
    return (int)VkFFTAppend(&fft->application, fft->options.inverse ? 1 : -1, &launch);
}

void vkfft_free(Vkfft *fft)
{
    deleteVkFFT(&fft->application);
    g_free(fft);
}
