/* Electric and magnetic fields on a staggered grid, driven along the first row. */
typedef float DATA_TYPE;

__kernel void push_y(__global DATA_TYPE *ey, __global DATA_TYPE *hz, int t, int h, int w)
{
    int j = get_global_id(0), i = get_global_id(1);
    if ((i < h) && (j < w)) {
        if (i == 0)
            ey[i * w + j] = 0.01f * t;
        else
            ey[i * w + j] = ey[i * w + j] - 0.5f * (hz[i * w + j] - hz[(i - 1) * w + j]);
    }
}

__kernel void push_x(__global DATA_TYPE *ex, __global DATA_TYPE *hz, int h, int w)
{
    int j = get_global_id(0), i = get_global_id(1);
    if ((i < h) && (j < w) && (j > 0))
        ex[i * w + j] = ex[i * w + j] - 0.5f * (hz[i * w + j] - hz[i * w + (j - 1)]);
}

__kernel void turn(__global DATA_TYPE *ex, __global DATA_TYPE *ey, __global DATA_TYPE *hz, int h, int w)
{
    int j = get_global_id(0), i = get_global_id(1);
    if ((i < h - 1) && (j < w - 1))
        hz[i * w + j] -= 0.7f * (ex[i * w + (j + 1)] - ex[i * w + j] + ey[(i + 1) * w + j] - ey[i * w + j]);
}
