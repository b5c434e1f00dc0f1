/* The nearest of some centres to each point. */
__kernel void to_planes(__global float *points, __global float *planes, int n, int features)
{
    unsigned int point = get_global_id(0);
    if (point < n)
        for (int f = 0; f < features; f++)
            planes[f * n + point] = points[point * features + f];
}

__kernel void nearest(__global float *planes, __global float *centres, __global int *member, int n, int count, int features)
{
    unsigned int point = get_global_id(0);
    if (point < n) {
        float least = FLT_MAX;
        int best = 0;
        for (int c = 0; c < count; c++) {
            float distance = 0;
            for (int f = 0; f < features; f++)
                distance += (planes[f * n + point] - centres[c * features + f]) * (planes[f * n + point] - centres[c * features + f]);
            if (distance < least) {
                least = distance;
                best = c;
            }
        }
        member[point] = best;
    }
}
