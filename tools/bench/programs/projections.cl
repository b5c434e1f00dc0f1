/* A slice from its projections. */
kernel void project_back(global float *sinogram, global float *turns, global float *slice, const uint angles, const int w)
{
    const int x = get_global_id(0), y = get_global_id(1);
    const float bx = x - w / 2 + 0.5f, by = y - w / 2 + 0.5f;
    float sum = 0;
    for (int angle = 0; angle < angles; angle++) {
        float at = clamp(w / 2 + bx * turns[2 * angle] + by * turns[2 * angle + 1], 0.0f, w - 1.001f);
        int left = (int)at;
        sum += mix(sinogram[angle * w + left], sinogram[angle * w + left + 1], at - left);
    }
    slice[y * w + x] = sum * M_PI_F / angles;
}
