/* The kernels of the hand-written host: one for each node or step of a graph. */

#define GRID                                                                                                 \
    int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);          \
    int left = max(x - 1, 0), right = min(x + 1, w - 1);                                                     \
    int up = max(y - 1, 0) * w, row = y * w, down = min(y + 1, h - 1) * w

/* One pass over the data, at the width that suits a GPU and a CPU. */
kernel void pass4(global const float4 *a, global float4 *out)
{
    out[get_global_id(0)] = a[get_global_id(0)] + 1;
}

kernel void pass16(global const float16 *a, global float16 *out)
{
    out[get_global_id(0)] = a[get_global_id(0)] + 1;
}

kernel void link(global const float *a, global float *out)
{
    out[get_global_id(0)] = a[get_global_id(0)] * 0.99f + 0.5f;
}

kernel void reversing_link(global const float *a, global float *out)
{
    out[get_global_id(0)] = a[get_global_size(0) - 1 - get_global_id(0)] * 0.99f + 0.5f;
}

kernel void subtract(global const float *a, global const float *b, global float *out)
{
    out[get_global_id(0)] = a[get_global_id(0)] - b[get_global_id(0)];
}

kernel void transmit(global const ushort *frame, global const float *dark, global const float *beam, global float *out)
{
    size_t i = get_global_id(0);
    out[i] = (frame[i] - dark[i]) / beam[i];
}

kernel void absorb(global const float *a, global float *out)
{
    out[get_global_id(0)] = -log(a[get_global_id(0)]);
}

kernel void settle(global const float *from, global float *to, int row, int w, int steps)
{
    for (int i = row * w; i < (row + 1) * w; i++) {
        float x = from[i];
        for (int s = 0; s < steps / w; s++)
            x = x * 0.9999f + 0.1f;
        to[i] = x;
    }
}

kernel void sobel_x(global const float *a, global float *out)
{
    GRID;
    out[row + x] = a[up + right] - a[up + left] + 2 * (a[row + right] - a[row + left]) + a[down + right] - a[down + left];
}

kernel void sobel_y(global const float *a, global float *out)
{
    GRID;
    out[row + x] = a[down + left] - a[up + left] + 2 * (a[down + x] - a[up + x]) + a[down + right] - a[up + right];
}

kernel void multiply(global const float *a, global const float *b, global float *out)
{
    out[get_global_id(0)] = a[get_global_id(0)] * b[get_global_id(0)];
}

kernel void box(global const float *a, global float *out)
{
    GRID;
    out[row + x] = (a[up + left] + a[up + x] + a[up + right]) + (a[row + left] + a[row + x] + a[row + right]) +
                   (a[down + left] + a[down + x] + a[down + right]);
}

kernel void respond(global const float *xx, global const float *yy, global const float *xy, global float *out)
{
    size_t i = get_global_id(0);
    float trace = xx[i] + yy[i];
    out[i] = xx[i] * yy[i] - xy[i] * xy[i] - 0.04f * trace * trace;
}

kernel void average(global const float *a, global float *out)
{
    GRID;
    out[row + x] = 0.25f * (a[row + left] + a[row + right] + a[up + x] + a[down + x]);
}

kernel void wave(global const float *u, global const float *before, global float *out)
{
    GRID;
    float around = u[row + left] + u[row + right] + u[up + x] + u[down + x];
    out[row + x] = 2 * u[row + x] - before[row + x] + 0.25f * (around - 4 * u[row + x]);
}

kernel void heat(global const float *volume, global float *out)
{
    GRID;
    int z = get_global_id(2), depth = get_global_size(2), plane = w * h;
    global const float *a = volume + z * plane;
    float around = a[row + left] + a[row + right] + a[up + x] + a[down + x] +
                   volume[max(z - 1, 0) * plane + row + x] + volume[min(z + 1, depth - 1) * plane + row + x];
    out[z * plane + row + x] = 0.4f * a[row + x] + 0.1f * around;
}

kernel void life(global const uchar *a, global uchar *out)
{
    int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
    int left = x ? x - 1 : w - 1, right = x < w - 1 ? x + 1 : 0;
    int up = (y ? y - 1 : h - 1) * w, row = y * w, down = (y < h - 1 ? y + 1 : 0) * w;
    int n = a[up + left] + a[up + x] + a[up + right] + a[row + left] + a[row + right] + a[down + left] + a[down + x] +
            a[down + right];
    out[row + x] = (n | a[row + x]) == 3;
}
