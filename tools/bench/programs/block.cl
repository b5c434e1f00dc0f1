/* Heat in a block whose faces are held. */
#define INDEX(x, y, z) ((x) + w * ((y) + h * (z)))

kernel void relax(global const float *from, global float *to, int d, int h, int w)
{
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= w || y >= h || z >= d) return;
    const int here = INDEX(x, y, z);
    if (x == 0 || y == 0 || z == 0 || x == w - 1 || y == h - 1 || z == d - 1) {
        to[here] = from[here];
        return;
    }
    to[here] = 0.4f * from[here] + 0.1f * (from[INDEX(x - 1, y, z)] + from[INDEX(x + 1, y, z)] + from[INDEX(x, y - 1, z)] +
                                           from[INDEX(x, y + 1, z)] + from[INDEX(x, y, z - 1)] + from[INDEX(x, y, z + 1)]);
}
