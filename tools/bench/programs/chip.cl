/* The temperature of a chip under a map of power, with its edges insulated. */
#define AMBIENT 0.8f

__kernel void conduct(__global float *power, __global float *before, __global float *after, int w, int h)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    int c = x + y * w;
    int west = x == 0 ? c : c - 1, east = x == w - 1 ? c : c + 1;
    int north = y == 0 ? c : c - w, south = y == h - 1 ? c : c + w;
    float t = before[c];
    after[c] = t + 0.1f * (0.05f * power[c] + (before[south] + before[north] - 2.0f * t) * 0.9f +
                           (before[east] + before[west] - 2.0f * t) * 1.1f + (AMBIENT - t) * 0.02f);
}
