/* One pass. Each row goes down eight trees side by side, so that their reads overlap. */
RUN(float a[N][32], int features[64][63], float limits[64][63], float leaves[64][64], float *o)
{
    ITEMS(i, N, {
        float score = 0;
        for (int first = 0; first < 64; first += 8) {
            int node[8] = {0};
            TAPS(level, 0, 6) TAPS(t, 0, 8) node[t] = 2 * node[t] + 1 + (a[i][features[first + t][node[t]]] > limits[first + t][node[t]]);
            TAPS(t, 0, 8) score += leaves[first + t][node[t] - 63];
        }
        o[i] = 1 / (1 + expf(-score));
    });
}
