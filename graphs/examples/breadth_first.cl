/* Each vertex at this level claims those of its neighbours that have not been reached. */
kernel void spread(global const int *neighbours, global const long *starts, int level, global int *distance,
                   global int *reached)
{
    int vertex = get_global_id(0), count = get_global_size(0);
    if (atomic_or(&distance[vertex], 0) != level)
        return;
    for (long edge = starts[vertex]; edge < starts[vertex + 1]; edge++) {
        int other = neighbours[edge];
        if (other >= 0 && other < count && atomic_cmpxchg(&distance[other], -1, level + 1) == -1)
            atomic_inc(reached);
    }
}
