#define OPERATION(name, operator)                                                                            \
    kernel void name(global const float *a, global const float *b, global float *result)                     \
    {                                                                                                        \
        size_t i = get_global_id(0);                                                                         \
        result[i] = a[i] operator b[i];                                                                      \
    }

OPERATION(sum, +)
OPERATION(difference, -)
OPERATION(product, *)
OPERATION(quotient, /)
