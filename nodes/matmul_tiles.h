/* Matrix products that keep tiles of their sums in registers: launches of kernels/matmul_*.cl.
 *
 * The kernels take dense matrices, their sizes, and the distance from each matrix of a and of b to the next.
 * Where there are too few tiles to fill the device, they cut the inner axis into `parts` and make a product
 * for each, which a map then adds up. Of a `symmetric` product they skip the tiles that lie below the
 * diagonal, and a map takes their mirror images. */
#pragma once

#include "steps.h"

typedef struct {
    int64_t batches, rows, inner, columns;
    bool a_shared, b_shared; /* one matrix serves every batch */
    bool symmetric;          /* a is b transposed */
} Product;

/* The three arrays have one type: a scalar of four or eight bytes, or a complex number. */
void add_tiled_product(Steps *steps, Region out, Region a, Region b, Product product);
