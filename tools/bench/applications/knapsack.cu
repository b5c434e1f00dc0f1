/* A pass an item. Each part of the table copies the capacities that are too small for it, and compares the others. */
enum { SHARE = 4096 };

RUN(int *empty, int *weights, int *worths, int *o)
{
    SCRATCH(int, other, CAPACITY, );
    for (int t = 0; t < COUNT; t++) {
        int *best = NOW(t, COUNT, empty, o, other), *better = NEXT(t, COUNT, o, other);
        BY_ROW(part, (CAPACITY + SHARE - 1) / SHARE, {
            int weight = weights[t], worth = worths[t];
            int first = part * SHARE, end = min(first + SHARE, CAPACITY), fits = min(max(weight, first), end);
            ALONG(c, fits - first) better[first + c] = best[first + c];
            ALONG(c, end - fits) better[fits + c] = max(best[fits + c], best[fits + c - weight] + worth);
        });
    }
}
