/* The plain forms of <scan> and <scatter>, for the reference plan. They take values of type IN one at a time, into
 * results of type OUT. */

/* A sum, and what rounding has taken from it: one long sum of floats would otherwise lose most of its digits. */
typedef struct {
    OUT rounded, lost;
} Sum;

INLINE Sum plus(Sum sum, OUT term)
{
#if FLOATS
    term += sum.lost;
    OUT rounded = sum.rounded + term, taken = rounded - sum.rounded;
    return (Sum){rounded, isfinite(rounded) ? (sum.rounded - (rounded - taken)) + (term - taken) : 0};
#else
    return (Sum){(ulong)sum.rounded + (ulong)term};
#endif
}

#ifndef OP

KERNEL plain_scan(global const IN *in, global OUT *out, long outer, long length, long inner)
{
    FOR_TASKS (line, outer * inner) {
        Sum sum = {0, 0};
        for (long i = 0, at = line / inner * length * inner + line % inner; i < length; i++, at += inner) {
            sum = plus(sum, in[at]);
            out[at] = sum.rounded;
        }
    }
}

#else

/* OP is 0 for sums, 1 for the least and 2 for the greatest. `out` starts as what an empty place holds. */
KERNEL plain_scatter(global const IN *in, global const AT *at, long count, long width, long step, long places,
                     global OUT *out, global OUT *lost)
{
    FOR_TASKS (column, width)
        for (long i = 0; i < count; i++) {
            if ((ulong)at[i] >= (ulong)places)
                continue;
            long slot = at[i] * width + column;
            OUT x = in[i * step + column];
            if (OP == 0) {
                Sum sum = plus((Sum){out[slot], lost[slot]}, x);
                out[slot] = sum.rounded;
                lost[slot] = sum.lost;
            } else if (x != x || (OP == 1 ? x < out[slot] : x > out[slot])) {
                out[slot] = x;
            }
        }
}

#endif
