#include "axpy_helper.cl"

kernel void axpy(real a, global const real *x, global real *y)
{
    size_t i = get_global_id(0);
    y[i] = scale_and_add(a, x[i], y[i]);
}
