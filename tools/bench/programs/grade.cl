/* A photograph's exposure, saturation and tone. */
kernel void expose(global const float4 *in, global float4 *out, int h, int w)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    float4 pixel = in[mad24(y, w, x)];
    pixel.xyz = (pixel.xyz - 0.05f) * 0.7f;
    out[mad24(y, w, x)] = pixel;
}

kernel void saturate(global float4 *image, int h, int w)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    const float4 pixel = image[y * w + x];
    const float grey = dot(pixel, (float4)(0.2126f, 0.7152f, 0.0722f, 0));
    image[y * w + x] = (float4)(mix((float3)(grey), pixel.xyz, 1.3f), pixel.w);
}

kernel void tone(global const float4 *in, global uchar4 *out, int h, int w)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h)
        out[y * w + x] = convert_uchar4_sat_rte(255 * powr(clamp(in[y * w + x], 0.0f, 1.0f), 1 / 2.2f));
}
