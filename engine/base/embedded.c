#include "base/embedded.h"

#include <string.h>

const SourceFile *embedded_file(const char *path)
{
    for (const SourceFile *file = embedded_files; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}
