#include "runtime/library.h"

Library *library_prepare(G_GNUC_UNUSED const Routine *routine, G_GNUC_UNUSED const Target *target,
                         G_GNUC_UNUSED cl_command_queue queue, GError **error)
{
    fail(error, ERROR_DEVICE, "this cldag was built without CLBlast and VkFFT");
    return NULL;
}

bool library_enqueue(G_GNUC_UNUSED Library *library, G_GNUC_UNUSED cl_command_queue queue,
                     G_GNUC_UNUSED const cl_mem in[LIBRARY_INPUTS], G_GNUC_UNUSED cl_mem out,
                     G_GNUC_UNUSED cl_uint wait_count, G_GNUC_UNUSED const cl_event *waits,
                     G_GNUC_UNUSED cl_event *done, GError **error)
{
    return fail(error, ERROR_DEVICE, "this cldag was built without CLBlast and VkFFT");
}

void library_free(G_GNUC_UNUSED Library *library)
{
}

void library_drop_caches(void)
{
}
