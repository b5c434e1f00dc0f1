/* An unsharp mask, with a separable blur. */
kernel void along_rows(global const float *in, global float *out, constant float *taps, int radius, int h, int w)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    float sum = 0;
    for (int k = -radius; k <= radius; k++)
        sum += taps[k + radius] * in[y * w + clamp(x + k, 0, w - 1)];
    out[y * w + x] = sum;
}

kernel void along_columns(global const float *in, global float *out, constant float *taps, int radius, int h, int w)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    float sum = 0;
    for (int k = -radius; k <= radius; k++) {
        int row = y + k;
        if (row < 0) row = 0;
        if (row >= h) row = h - 1;
        sum += taps[k + radius] * in[row * w + x];
    }
    out[y * w + x] = sum;
}

kernel void boost(global const float *sharp, global const float *soft, global float *out, int h, int w)
{
    int i = get_global_id(0);
    if (i < h * w)
        out[i] = mad(1.5f, sharp[i] - soft[i], sharp[i]);
}
