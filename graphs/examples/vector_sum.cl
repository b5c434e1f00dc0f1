kernel void add(global const float *left, global const float *right, global float *result)
{
    size_t i = get_global_id(0);
    result[i] = left[i] + right[i];
}
