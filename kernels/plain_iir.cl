/* The plain form of <iir>, for the reference plan: each line of an (outer, length, inner) array of IN goes through
 * one section after another, in REAL. The states are (sections, outer, 2, inner), and may be null. */

KERNEL plain_iir(global const IN *in, global const REAL *rows, global const REAL *initial, global REAL *out, global REAL *final, long outer, long length, long inner,
                 long sections)
{
    FOR_TASKS (line, outer * inner)
        for (global const REAL *c = rows; c < rows + 6 * sections; c += 6) {
            long state = ((c - rows) / 6 * outer + line / inner) * 2 * inner + line % inner;
            REAL first = initial ? initial[state] : 0, second = initial ? initial[state + inner] : 0;
            for (long i = 0, at = line / inner * length * inner + line % inner; i < length; i++, at += inner) {
                REAL x = c == rows ? in[at] : out[at], y = c[0] / c[3] * x + first;
                first = c[1] / c[3] * x - c[4] / c[3] * y + second;
                second = c[2] / c[3] * x - c[5] / c[3] * y;
                out[at] = y;
            }
            if (final) {
                final[state] = first;
                final[state + inner] = second;
            }
        }
}
