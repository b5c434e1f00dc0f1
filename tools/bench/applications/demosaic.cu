/* One pass, in which each pixel chooses among its means by its place in the mosaic. The choices are
 * arithmetic, or the compiler makes branches of them and no vector code. */
RUN(unsigned short a[H][W], float o[H - 2][W - 2][3])
{
    EACH(y, H - 2, x, W - 2, {
        float own = a[y + 1][x + 1], across = (a[y + 1][x] + a[y + 1][x + 2]) / 2.f, down = (a[y][x + 1] + a[y + 2][x + 1]) / 2.f;
        float corners = (a[y][x] + a[y][x + 2] + a[y + 2][x] + a[y + 2][x + 2]) / 4.f;
        float green = (x ^ y) & 1, low = y & 1, plus = (across + down) / 2;
        float of_row = own + green * (across - own), other = corners + green * (down - corners);
        o[y][x][0] = of_row + low * (other - of_row);
        o[y][x][1] = plus + green * (own - plus);
        o[y][x][2] = other + low * (of_row - other);
    });
}
