/* Errors, texts and the version, as the caller sees them. */
#include "io/file.h"
#include "job/handles.h"

#include <string.h>

G_STATIC_ASSERT((int)CLDAG_ERROR_GRAPH == ERROR_GRAPH && (int)CLDAG_ERROR_RUN == ERROR_RUN);
G_STATIC_ASSERT(CLDAG_MAX_RANK == MAX_RANK);

const char *cldag_version(void)
{
    return CLDAG_VERSION;
}

void cldag_free(void *memory)
{
    g_free(memory);
}

bool api_fail(GError *cause, cldag_error **error)
{
    if (error) {
        *error = g_new(cldag_error, 1);
        **error = (cldag_error){(cldag_error_kind)cause->code, g_strdup(cause->message)};
    }
    g_error_free(cause);
    return false;
}

void *api_result(void *result, GError **cause, cldag_error **error)
{
    if (!result)
        api_fail(g_steal_pointer(cause), error);
    return result;
}

void cldag_error_free(cldag_error *error)
{
    if (error)
        g_free((char *)error->message);
    g_free(error);
}

bool cldag_save_text(const char *path, const char *text, cldag_error **error)
{
    GError *cause = NULL;
    return file_save(path, text, strlen(text), &cause) || api_fail(cause, error);
}
