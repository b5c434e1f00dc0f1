#include "io/shared_library.h"

#include <dlfcn.h>

bool shared_library_load(SharedLibrary *library, const File *file, GError **error)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (library->is_loaded)
        return true;
    void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL);
    library->is_loaded = handle != NULL;
    for (size_t i = 0; library->is_loaded && library->names[i]; i++)
        library->is_loaded = (library->addresses[i] = dlsym(handle, library->names[i])) != NULL;
    return library->is_loaded || file_fail(file, error, "needs a library that is missing: %s\ninstall %s",
                                           dlerror(), library->package);
}
