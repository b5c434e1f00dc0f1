#include "render/graphviz.h"

#include <glib/gstdio.h>
#include <string.h>

static bool run_dot(const char *format, const char *source, const char *picture, GError **error)
{
    /* Twice the pixels of a screen, but no more along a side than Cairo can hold. */
    bool pixels = strcmp(format, "png") == 0;
    const char *words[] = {"dot",          "-T", format, "-o", picture, source, pixels ? "-Gdpi=144" : NULL,
                           "-Gsize=80,80", NULL};
    g_autoptr(GError) cause = NULL;
    g_autofree char *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL,
                      NULL, NULL, &complaint, &status, &cause))
        return fail(error, ERROR_RUN,
                    "cannot run Graphviz: %s\n  install it (apt install graphviz), or draw to a .dot file",
                    cause->message);
    return status == 0 || fail(error, ERROR_RUN, "Graphviz failed: %s", g_strchomp(complaint));
}

GBytes *graphviz_render(const char *dot, const char *format, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *folder = g_dir_make_tmp("cldag-XXXXXX", &cause);
    char *bytes = NULL;
    size_t size = 0;
    if (folder) {
        g_autofree char *source = g_build_filename(folder, "source", NULL);
        g_autofree char *picture = g_build_filename(folder, "picture", NULL);
        if (g_file_set_contents_full(source, dot, -1, G_FILE_SET_CONTENTS_NONE, 0600, &cause) &&
            run_dot(format, source, picture, error))
            g_file_get_contents(picture, &bytes, &size, &cause);
        g_remove(source);
        g_remove(picture);
        g_rmdir(folder);
    }
    if (cause)
        fail(error, ERROR_DATA, "cannot pass the picture through Graphviz: %s", cause->message);
    return bytes ? g_bytes_new_take(bytes, size) : NULL;
}
