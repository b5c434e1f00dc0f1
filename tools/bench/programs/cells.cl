/* Conway's life on a torus. */
kernel void live(global const uchar *now, global uchar *next, int h, int w)
{
    int x = get_global_id(0), y = get_global_id(1), count = 0;
    if (x >= w || y >= h) return;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy)
                count += now[(y + dy + h) % h * w + (x + dx + w) % w];
    next[y * w + x] = count == 3 || (count == 2 && now[y * w + x]);
}
