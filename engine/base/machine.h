/* What this process may use of the machine. A scheduler or a container often allows it only a part. */
#pragma once

#include <stddef.h>

/* The cores that it can keep busy: at least 1, and within its affinity mask. `sharers` processes like it, 1
 * if it is alone, divide the machine's cores and their cgroup's quota. */
int machine_cores(int sharers);

/* The bytes that it could take now without swapping or passing a cgroup's limit. Cached files count as
 * free. */
size_t machine_memory(void);

/* What all programs have written that has yet to reach a disk. */
size_t machine_unwritten_bytes(void);
