/* The product of a matrix, its transpose and a vector. */
__kernel void by_rows(__global float *matrix, __global float *x, __global float *between, int h, int w)
{
    int i = get_global_id(0);
    if (i < h) {
        between[i] = 0;
        for (int j = 0; j < w; j++)
            between[i] += matrix[i * w + j] * x[j];
    }
}

__kernel void by_columns(__global float *matrix, __global float *between, __global float *y, int h, int w)
{
    int j = get_global_id(0);
    if (j < w) {
        y[j] = 0;
        for (int i = 0; i < h; i++)
            y[j] += matrix[i * w + j] * between[i];
    }
}
