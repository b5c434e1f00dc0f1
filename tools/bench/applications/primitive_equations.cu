/* Three passes a step. The first and the last climb each column with its running sum. */
#ifdef __CUDACC__
#define CLIMB(...) EACH(y, H, x, W, float sums[1] = {0}; for (int z = 0; z < D; z++) { __VA_ARGS__; })
#define RUNNING sums[0]
#else
#define CLIMB(...) ITEMS(y, H, float sums[W] = {0}; for (int z = 0; z < D; z++) { ROW("omp simd", x, W, 1, __VA_ARGS__) })
#define RUNNING sums[x]
#endif
#define DX(a) ((WRAPPED(a[z], y, x + 1) - WRAPPED(a[z], y, x - 1)) / 2)
#define DY(a) ((WRAPPED(a[z], y + 1, x) - WRAPPED(a[z], y - 1, x)) / 2)

RUN(float a[D][H][W], float u0[D][H][W], float v0[D][H][W], float *coriolis, float o[D][H][W])
{
    SCRATCH(float, t, 5, [D][H][W]);
    SCRATCH(float, phi, D, [H][W]);
    for (int s = 0; s < 4; s++) {
        float(*heat)[H][W] = NOW(s, 4, a, o, t[0]), (*heat2)[H][W] = NEXT(s, 4, o, t[0]);
        float(*u)[H][W] = NOW(s, 4, u0, t[1], t[2]), (*u2)[H][W] = NEXT(s, 4, t[1], t[2]);
        float(*v)[H][W] = NOW(s, 4, v0, t[3], t[4]), (*v2)[H][W] = NEXT(s, 4, t[3], t[4]);
        CLIMB(phi[z][y][x] = 0.05f * (RUNNING += heat[z][y][x]));
        STENCIL(row, D * H, x, W, 1, {
            int z = row / H, y = row % H;
            float east = u[z][y][x], north = v[z][y][x];
            float du = coriolis[y] * north - east * DX(u) - north * DY(u) - DX(phi);
            float dv = -coriolis[y] * east - east * DX(v) - north * DY(v) - DY(phi);
            u2[z][y][x] = east + 0.1f * du, v2[z][y][x] = north + 0.1f * dv;
        });
        CLIMB({
            float sinking = RUNNING += DX(u2) + DY(v2), lapse = (heat[min(z + 1, D - 1)][y][x] - heat[max(z - 1, 0)][y][x]) / 2;
            heat2[z][y][x] = heat[z][y][x] - 0.1f * (u2[z][y][x] * DX(heat) + v2[z][y][x] * DY(heat) - sinking * lapse);
        });
    }
}
