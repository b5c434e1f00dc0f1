/* A pass each for the roots, the gradients, the votes of each column of a cell, their sums, and the blocks. */
enum { TALL = H / 8, WIDE = W / 8 };

RUN(unsigned char a[H][W], float o[TALL - 1][WIDE - 1][36])
{
    SCRATCH(float, light, H, [W]);
    SCRATCH(float, strength, H, [W]);
    SCRATCH(float, direction, H, [W]);
    SCRATCH(float, columns, TALL, [9][W]);
    SCRATCH(float, cells, TALL, [WIDE * 9]);
    EACH(y, H, x, W, light[y][x] = sqrtf(a[y][x]));
    STENCIL(y, H, x, W, 1, {
        float gx = CLAMPED(light, y, x + 1) - CLAMPED(light, y, x - 1), gy = CLAMPED(light, y + 1, x) - CLAMPED(light, y - 1, x);
        float angle = atan2f(gy, gx + 1e-12f) * (float)(9 / M_PI); /* a zero would leave the vector code */
        strength[y][x] = sqrtf(gx * gx + gy * gy), direction[y][x] = angle < 0 ? angle + 9 : angle;
    });
    EACH(j, TALL, x, W, TAPS(bin, 0, 9) {
        float total = 0;
        TAPS(k, 0, 8) {
            float apart = fabsf(direction[8 * j + k][x] - bin);
            total += strength[8 * j + k][x] * fmaxf(1 - (bin ? apart : fminf(apart, 9 - apart)), 0);
        }
        columns[j][bin][x] = total;
    });
    EACH(row, TALL * 9, i, WIDE, {
        float total = 0;
        TAPS(k, 0, 8) total += columns[row / 9][row % 9][8 * i + k];
        cells[row / 9][9 * i + row % 9] = total;
    });
    ITEMS(block, (TALL - 1) * (WIDE - 1), {
        int j = block / (WIDE - 1), i = block % (WIDE - 1);
        float own[36], energy = 0.001f, left = 0.001f;
        for (int k = 0; k < 18; k++)
            own[k] = cells[j][9 * i + k], own[18 + k] = cells[j + 1][9 * i + k];
        for (int k = 0; k < 36; k++)
            energy += own[k] * own[k];
        float scale = rsqrtf(energy);
        for (int k = 0; k < 36; k++)
            own[k] = fminf(own[k] * scale, 0.2f), left += own[k] * own[k];
        scale = rsqrtf(left);
        for (int k = 0; k < 36; k++)
            o[j][i][k] = own[k] * scale;
    });
}
