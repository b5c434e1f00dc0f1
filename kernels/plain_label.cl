/* The plain form of <label>, for the reference plan: one work-item floods each part from its first element. `out`
 * starts as zeros, and `stack` has room for every element. */

/* The element that lies in a direction, whose digits in base 3 are a step along each axis; or -1 if that is outside,
 * or differs along more axes than `connectivity`. */
INLINE long neighbour_of(long at, int direction, global const long *shape, int rank, int connectivity)
{
    long neighbour = 0, stride = 1;
    for (int axis = rank - 1; axis >= 0; direction /= 3, stride *= shape[axis--]) {
        long step = direction % 3 - 1, place = at / stride % shape[axis] + step;
        connectivity -= step != 0;
        if (connectivity < 0 || place < 0 || place >= shape[axis])
            return -1;
        neighbour += place * stride;
    }
    return neighbour;
}

KERNEL plain_label(global const IN *in, global const long *shape, long rank, long connectivity, global int *out,
                   global int *count, global long *stack)
{
    if (get_global_id(0))
        return;
    long size = 1;
    int parts = 0, directions = 1;
    for (int axis = 0; axis < rank; axis++) {
        size *= shape[axis];
        directions *= 3;
    }
    for (long seed = 0; seed < size; seed++) {
        if (in[seed] == 0 || out[seed])
            continue;
        out[seed] = ++parts;
        stack[0] = seed;
        for (long depth = 1; depth > 0;) {
            long at = stack[--depth];
            for (int direction = 0; direction < directions; direction++) {
                long next = neighbour_of(at, direction, shape, rank, connectivity);
                if (next >= 0 && in[next] != 0 && !out[next]) {
                    out[next] = parts;
                    stack[depth++] = next;
                }
            }
        }
    }
    *count = parts;
}
