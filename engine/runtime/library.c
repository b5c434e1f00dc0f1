#include "runtime/library_backend.h"

static const struct {
    const char *node, *name, *package;
    const LibraryBackend *backend;
} libraries[] = {
    [LIBRARY_MATMUL] = {"matmul", "CLBlast", "libclblast-dev",
#ifdef HAVE_CLBLAST
                        &clblast_backend
#endif
    },
    [LIBRARY_FFT] = {"fft", "VkFFT", "libvkfft-dev",
#ifdef HAVE_VKFFT
                     &vkfft_backend
#endif
    },
};

struct Library {
    Routine routine;
    const LibraryBackend *backend;
    void *state;
    cl_command_queue last_queue;
    cl_event last; /* the end of the latest call */
};

static bool find_site(LibrarySite *site, GError **error)
{
    return CL_CALL(error, clGetCommandQueueInfo, site->queue, CL_QUEUE_CONTEXT, sizeof(cl_context),
                   &site->context, NULL) &&
           CL_CALL(error, clGetCommandQueueInfo, site->queue, CL_QUEUE_DEVICE, sizeof(cl_device_id),
                   &site->device, NULL);
}

Library *library_prepare(const Routine *routine, const Target *target, cl_command_queue queue, GError **error)
{
    LibraryKind kind = routine->kind;
    if (!libraries[kind].backend) {
        fail(error, ERROR_DEVICE, "<%s> needs %s, and cldag was built without it\ninstall %s and build again",
             libraries[kind].node, libraries[kind].name, libraries[kind].package);
        return NULL;
    }
    Library *library = g_new0(Library, 1);
    library->routine = *routine;
    library->backend = libraries[kind].backend;
    LibrarySite site = {.queue = queue, .target = target};
    if (find_site(&site, error))
        library->state = library->backend->prepare(&library->routine, &site, error);
    if (!library->state)
        g_clear_pointer(&library, g_free);
    return library;
}

static bool follow_last_call(const Library *library, cl_command_queue queue, GError **error)
{
    if (!library->last || library->last_queue == queue)
        return true;
    return CL_CALL(error, clFlush, library->last_queue) &&
           CL_CALL(error, clEnqueueBarrierWithWaitList, queue, 1, &library->last, NULL);
}

/* Neither library takes a wait list, so a barrier goes before its commands and a marker after them. */
bool library_enqueue(Library *library, cl_command_queue queue, const cl_mem in[LIBRARY_INPUTS], cl_mem out,
                     cl_uint wait_count, const cl_event *waits, cl_event *done, GError **error)
{
    cl_event end = NULL;
    if (!follow_last_call(library, queue, error) ||
        (wait_count && !CL_CALL(error, clEnqueueBarrierWithWaitList, queue, wait_count, waits, NULL)) ||
        !library->backend->enqueue(library->state, queue, in, out, error) ||
        !CL_CALL(error, clEnqueueMarkerWithWaitList, queue, 0, NULL, &end))
        return false;
    g_clear_pointer(&library->last, clReleaseEvent);
    library->last = end;
    library->last_queue = queue;
    if (done) {
        clRetainEvent(end);
        *done = end;
    }
    return true;
}

void library_free(Library *library)
{
    if (!library)
        return;
    g_clear_pointer(&library->last, clReleaseEvent);
    library->backend->release(library->state);
    g_free(library);
}

void library_drop_caches(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        if (libraries[i].backend && libraries[i].backend->drop_caches)
            libraries[i].backend->drop_caches();
}
