/* A copy of one array argument of a kernel, with poison all around the region that the kernel may touch. */
#pragma once

#include "ir/kernel.h"
#include "runtime/device.h"

/* No value is both, so whatever a kernel writes shows against one of them. */
typedef enum { POISON_ONES, POISON_ZEROS, POISON_COUNT } Poison;

typedef struct {
    const Arg *arg;
    int index;   /* of the kernel's parameter */
    cl_mem real; /* borrowed */

    /* The array that the kernel sees, and the box of it that is the kernel's region. */
    Type type;
    Shape shape;
    Span box[MAX_RANK];

    size_t bytes, guard;
    cl_mem padded, inner;
    uint8_t *before;              /* the real contents, `bytes` of them */
    uint8_t *after[POISON_COUNT]; /* the padded contents after a run on each poison */
    uint8_t *scratch;             /* room for one more such */
} Guarded;

/* `arg`, `index` and `real` must be set, and the rest zeros. `steps` places a region that moves. The guards
 * are at least `reach` elements long, within reason. guarded_clear must follow, even after a failure. */
bool guarded_init(Guarded *guarded, const Device *device, cl_command_queue queue, const int64_t *steps,
                  size_t reach, GError **error);
void guarded_clear(Guarded *guarded);

/* Puts the region's starting contents and the poison on the device. */
bool guarded_arm(Guarded *guarded, cl_command_queue queue, Poison poison, GError **error);
/* `into` is one of `after`, or `scratch`. */
bool guarded_read(const Guarded *guarded, cl_command_queue queue, uint8_t *into, GError **error);
/* Copies the region from a run's padded contents to the real array. */
bool guarded_commit(Guarded *guarded, cl_command_queue queue, const uint8_t *padded, GError **error);

/* Each of these finds the first such element, counted from the kernel's pointer, in the contents `after`. */
bool guarded_find_stray_write(const Guarded *guarded, int64_t *element);
bool guarded_find_change(const Guarded *guarded, int64_t *element);
bool guarded_find_unwritten(const Guarded *guarded, int64_t *element);
/* The same for an element of the region that differs between two padded contents. */
bool guarded_find_difference(const Guarded *guarded, const uint8_t *a, const uint8_t *b, int64_t *element);
