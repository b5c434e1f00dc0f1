/* The graph defines T. */
kernel void halfway(global const T *a, global const T *b, global T *middle)
{
    size_t i = get_global_id(0);
    middle[i] = a[i] + (b[i] - a[i]) / 2;
}
