/* The elimination of a matrix, a column at each step. */
kernel void multipliers(global float *m, int n, int k)
{
    int i = get_global_id(0);
    if (i > k && i < n)
        m[i * n + k] /= m[k * n + k];
}

kernel void eliminate(global float *m, int n, int k)
{
    int j = get_global_id(0), i = get_global_id(1);
    if (i > k && j > k && i < n && j < n)
        m[i * n + j] -= m[i * n + k] * m[k * n + j];
}
