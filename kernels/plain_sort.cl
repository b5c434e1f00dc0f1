/* The plain form of sorting, for the reference plan: a stable merge sort of each row of a (rows, length) array of
 * T, which moves each value's place with it. NaNs come last. A group takes a row. */

KERNEL plain_sort(global const T *in, global T *values, global long *places, global T *spare_values,
                  global long *spare_places, long length)
{
    long row = get_group_id(0) * length;
    for (long i = get_local_id(0); i < length; i += GROUP) {
        values[row + i] = in[row + i];
        places[row + i] = i;
    }
    for (long run = 1; run < length; run *= 2) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (long start = get_local_id(0) * 2 * run; start < length; start += GROUP * 2 * run) {
            long a = row + start, middle = row + min(start + run, length), b = middle;
            for (long to = a, end = row + min(start + 2 * run, length); to < end; to++) {
                bool takes_b = a == middle || (b < end && values[b] == values[b] && !(values[a] <= values[b]));
                long from = takes_b ? b++ : a++;
                spare_values[to] = values[from];
                spare_places[to] = places[from];
            }
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (long i = row + get_local_id(0); i < row + length; i += GROUP) {
            values[i] = spare_values[i];
            places[i] = spare_places[i];
        }
    }
}
