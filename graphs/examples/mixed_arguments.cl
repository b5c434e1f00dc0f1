/* result[i][r] = offset + gain * (the polynomial whose coefficients are row r, at x[i]) * weights[r % m] */
kernel void evaluate(float gain, int offset, global const float *x, global const float *weights, int m,
                     global const float *rows, global const long *starts, global float *result)
{
    size_t r = get_global_id(0), i = get_global_id(1);
    float value = 0;
    for (long k = starts[r]; k < starts[r + 1]; k++)
        value = value * x[i] + rows[k];
    result[i * get_global_size(0) + r] = offset + gain * value * weights[r % m];
}
