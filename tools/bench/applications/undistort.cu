/* One pass. The three colours share their place, which is always inside the picture. */
RUN(unsigned char a[H][W][3], unsigned char o[H][W][3])
{
    const float cy = (H - 1) / 2.f, cx = (W - 1) / 2.f, corner = 1 / (cy * cy + cx * cx);
    EACH(y, H, x, W, {
        float r2 = ((y - cy) * (y - cy) + (x - cx) * (x - cx)) * corner, scale = 0.85f + r2 * (0.1f + 0.03f * r2);
        float fy = cy + (y - cy) * scale, fx = cx + (x - cx) * scale;
        int j = (int)fy, i = (int)fx;
        TAPS(c, 0, 3) {
            float top = a[j][i][c] + (fx - i) * (a[j][i + 1][c] - a[j][i][c]);
            float bottom = a[j + 1][i][c] + (fx - i) * (a[j + 1][i + 1][c] - a[j + 1][i][c]);
            o[y][x][c] = (int)(top + (fy - j) * (bottom - top) + 0.5f);
        }
    });
}
