/* Horizontal diffusion in one pass, with Laplacians worked out again wherever they are needed. */
#define A(y, x) a[CLAMP(y, H)][CLAMP(x, W)][z]
#define LAP(y, x) (4 * A(y, x) - (A(y + 1, x) + A(y - 1, x) + A(y, x + 1) + A(y, x - 1)))

FUNCTION float limited(float flux, float slope)
{
    return flux * slope > 0 ? 0 : flux;
}

RUN(float a[H][W][K], float c[H][W][K], float o[H][W][K])
{
    EACH(place, H * W, z, K, {
        int y = place / W, x = place % W;
        int up = max(y - 1, 0), down = min(y + 1, H - 1), left = max(x - 1, 0), right = min(x + 1, W - 1);
        float here = A(y, x), lap = LAP(y, x);
        float south = limited(LAP(down, x) - lap, A(down, x) - here), north = limited(lap - LAP(up, x), here - A(up, x));
        float east = limited(LAP(y, right) - lap, A(y, right) - here), west = limited(lap - LAP(y, left), here - A(y, left));
        o[y][x][z] = here - c[y][x][z] * ((y > 0) * (south - north) + (x > 0) * (east - west));
    });
}
