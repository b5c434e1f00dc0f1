/* Each work-group makes one BLOCK x BLOCK tile of c, from tiles of a and b that it holds in local memory. */
kernel void multiply(global const float *a, global const float *b, global float *c, int rows, int inner,
                     int columns)
{
    local float a_tile[BLOCK][BLOCK], b_tile[BLOCK][BLOCK];
    int column = get_global_id(0), row = get_global_id(1), x = get_local_id(0), y = get_local_id(1);
    float sum = 0;
    for (int start = 0; start < inner; start += BLOCK) {
        a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
        b_tile[y][x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < BLOCK; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns)
        c[row * columns + column] = sum;
}
