/* Each system is solved in local arrays, with all its loops unrolled. */
RUN(float a[N][8][8], float b[N][8], float o[N][8])
{
    ITEMS(s, N, {
        float lower[8][8], scale[8], x[8];
        TAPS(j, 0, 8) {
            TAPS(i, j, 8) {
                float rest = a[s][i][j];
                TAPS(k, 0, j) rest -= lower[i][k] * lower[j][k];
                if (i == j)
                    scale[j] = rsqrtf(rest);
                lower[i][j] = rest * scale[j];
            }
            float rest = b[s][j];
            TAPS(k, 0, j) rest -= lower[j][k] * x[k];
            x[j] = rest * scale[j];
        }
        TAPS(up, 0, 8) {
            int j = 7 - up;
            TAPS(k, j + 1, 8) x[j] -= lower[k][j] * x[k];
            x[j] *= scale[j];
        }
        TAPS(j, 0, 8) o[s][j] = x[j];
    });
}
