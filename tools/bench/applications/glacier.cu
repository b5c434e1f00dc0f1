/* Two passes a step: the diffusivity at the corners of the cells, and the thickness inside the rim. */
#define TOP(j, i) (bed[y + j][x + i] + ice[y + j][x + i])

RUN(float a[H][W], float bed[H][W], float o[H][W])
{
    SCRATCH(float, other, H, [W]);
    SCRATCH(float, ease, H, [W]);
    EACH(end, 2, x, W, o[end * (H - 1)][x] = other[end * (H - 1)][x] = a[end * (H - 1)][x]);
    EACH(end, 2, y, H, o[y][end * (W - 1)] = other[y][end * (W - 1)] = a[y][end * (W - 1)]);
    for (int s = 0; s < 12; s++) {
        float(*ice)[W] = NOW(s, 12, a, o, other), (*next)[W] = NEXT(s, 12, o, other);
        EACH(y, H - 1, x, W - 1, {
            float thick = 0.25f * (ice[y][x] + ice[y][x + 1] + ice[y + 1][x] + ice[y + 1][x + 1]);
            float falling = TOP(1, 1) - TOP(0, 0), rising = TOP(0, 1) - TOP(1, 0), square = thick * thick;
            ease[y][x] = 0.0025f * square * square * thick * (falling * falling + rising * rising);
        });
        EACH(y, H - 2, x, W - 2, {
            float own = TOP(1, 1), nw = ease[y][x], ne = ease[y][x + 1], sw = ease[y + 1][x], se = ease[y + 1][x + 1];
            float inflow = (ne + se) * (TOP(1, 2) - own) + (nw + sw) * (TOP(1, 0) - own) + (sw + se) * (TOP(2, 1) - own) +
                           (nw + ne) * (TOP(0, 1) - own);
            next[y + 1][x + 1] = fmaxf(ice[y + 1][x + 1] + 0.5f * inflow + fminf(0.05f * (own - 2), 0.01f), 0);
        });
    }
}
