#include "runtime/cache.h"

#include <string.h>

/* A file is a value's bytes followed by their checksum, because drivers crash on a damaged binary. */
enum { CHECKSUM_LENGTH = 32 };

/* Of how keys become file names. It does not follow cldag's own, so that tuning outlasts an upgrade. */
#define KEY_VERSION "0.1.0"

static char *checksum_of(const void *data, size_t size)
{
    return g_compute_checksum_for_data(G_CHECKSUM_MD5, data, size);
}

static char *path_of(const char *folder, const DeviceInfo *device, const char *key)
{
    g_autofree char *whole = g_strjoin("\n", key, device->name, device->platform, device->driver,
                                       device->version, KEY_VERSION, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    return g_build_filename(g_get_user_cache_dir(), "cldag", folder, name, NULL);
}

GVariant *cache_load(const char *folder, const DeviceInfo *device, const char *key, const char *type)
{
    g_autofree char *path = path_of(folder, device, key);
    g_autofree char *contents = NULL;
    size_t size;
    if (!g_file_get_contents(path, &contents, &size, NULL) || size < CHECKSUM_LENGTH)
        return NULL;
    size -= CHECKSUM_LENGTH;
    g_autofree char *checksum = checksum_of(contents, size);
    if (!g_str_equal(checksum, contents + size))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_take(g_steal_pointer(&contents), size);
    return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, false));
}

bool cache_store(const char *folder, const DeviceInfo *device, const char *key, GVariant *value,
                 GError **error)
{
    g_autoptr(GVariant) held = g_variant_ref_sink(value);
    g_autoptr(GString) contents =
        g_string_new_len(g_variant_get_data(held), (gssize)g_variant_get_size(held));
    g_autofree char *checksum = checksum_of(contents->str, contents->len);
    g_string_append(contents, checksum);

    g_autofree char *path = path_of(folder, device, key);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autoptr(GError) cause = NULL;
    g_mkdir_with_parents(parent, 0700);
    /* Atomic, but with no wait for the disk: the checksum catches what a power cut leaves. */
    return g_file_set_contents_full(path, contents->str, (gssize)contents->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600,
                                    &cause) ||
           fail(error, ERROR_DATA, "cannot write to the cache: %s", cause->message);
}
