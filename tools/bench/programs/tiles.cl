/* A transposition through local memory. */
kernel void transpose(global const float *in, global float *out, int h, int w)
{
    local float tile[16][17];
    int lx = get_local_id(0), ly = get_local_id(1), x0 = get_group_id(0) * 16, y0 = get_group_id(1) * 16;
    if (x0 + lx < w && y0 + ly < h)
        tile[ly][lx] = in[(y0 + ly) * w + x0 + lx];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (y0 + lx < h && x0 + ly < w)
        out[(x0 + ly) * h + y0 + lx] = tile[lx][ly] + 1;
}
