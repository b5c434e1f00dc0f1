/* A pass for each colour, of which the first also draws. Only two flips cost energy, so their chances are constants. */
#define CHANCE(bond) (int)ceilf(0x1p24f * expf(-0.88f * bond))
#define FLIP(to, from, colour, drawn) \
    int own = from[y][x], bond = own * AROUND(WRAPPED, from); \
    int limit = (1 << 24) - (bond > 0) * ((1 << 24) - CHANCE(2)) - (bond > 2) * (CHANCE(2) - CHANCE(4)); \
    int flips = (y + x + colour + 1) & ((int)((drawn) >> 8) < limit); \
    to[y][x] = own - 2 * flips * own

RUN(signed char a[H][W], unsigned seeds[H][W], signed char o[H][W])
{
    SCRATCH(signed char, between, H, [W]);
    SCRATCH(unsigned, drawn, H, [W]);
    for (int s = 0; s < 10; s++) {
        signed char(*spins)[W] = s ? o : a;
        unsigned(*state)[W] = s ? drawn : seeds;
        STENCIL(y, H, x, W, 1, FLIP(between, spins, 0, drawn[y][x] = state[y][x] * 1664525u + 1013904223u));
        STENCIL(y, H, x, W, 1, FLIP(o, between, 1, drawn[y][x]));
    }
}
