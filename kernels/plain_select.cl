/* The plain form of <select>, for the reference plan. A work-item takes a column of UNITs. `out` starts as zeros. */

KERNEL plain_select(global const UNIT *in, global const uchar *keep, global UNIT *out, long rows, long width)
{
    FOR_TASKS (column, width)
        for (long from = 0, to = 0; from < rows; from++)
            if (keep[from])
                out[to++ * width + column] = in[from * width + column];
}
