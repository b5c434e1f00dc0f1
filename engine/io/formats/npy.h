/* NumPy's codes for types, which Zarr uses too. */
#pragma once

#include "base/type.h"

/* From a kind such as 'u' or 'f' and a size in bytes. It is unknown if OpenCL has no such type. */
Type type_of_numpy_code(char kind, size_t size);
/* Such as "<u2", for a scalar or a complex number. Free it with g_free. */
char *numpy_code_of(Type type);
