/* The textbook matrix product. */
kernel void product(global float *left, global float *right, global float *out, int n)
{
    int j = get_global_id(0), i = get_global_id(1);
    if (i < n && j < n) {
        out[i * n + j] = 0;
        for (int k = 0; k < n; k++)
            out[i * n + j] += left[i * n + k] * right[k * n + j];
    }
}
