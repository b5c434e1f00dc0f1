#include "base/embedded.h"

#include <string.h>

const SourceFile *embedded_file(const char *path)
{
    for (const SourceFile *file = embedded_files; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

const SourceFile *embedded_graph(const char *name)
{
    static const char *const folders[] = {"graphs/library", "graphs/pipelines", "graphs"};
    const SourceFile *file = NULL;
    for (size_t i = 0; !file && !strchr(name, '/') && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_strdup_printf("%s/%s.xml", folders[i], name);
        file = embedded_file(path);
    }
    return file;
}
