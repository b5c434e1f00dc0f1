/* What fuzz targets share. */
#pragma once

#include "io/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike g_assert, no build leaves this out. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_abort(__FILE__, __LINE__, #condition))
G_GNUC_NORETURN void fuzz_abort(const char *file, int line, const char *condition);

/* A folder of this process's own, which goes with its files when the process exits. */
const char *fuzz_folder(void);
/* Writes a file there and returns its path. Free that with g_free. */
char *fuzz_save(const char *name, const void *data, size_t size);

/* Either reading the file fails with a message that names it, or its last slices agree with the whole, and it
 * is the same after it has been written as `copy` and read again. */
void fuzz_array_file(const char *path, const Declared *declared, const char *copy);
