/* A window that slides along one long line (see nodes/window.h), a block at a time.
 *
 * FOR_BLOCKS runs the next statement for each block of the work-item, whose packs lie APART from `at` on. */
#define PACKS 8
#define APART (PACKED * GROUP)

#if CPU
#define FOR_BLOCKS(at, blocks)                                                                               \
    FOR_TASKS (block, blocks)                                                                                \
        for (long at = block * PACKS * APART, once = 1; once; once = 0)
#else
#define FOR_BLOCKS(at, blocks) long at = get_group_id(0) * PACKS * APART + get_local_id(0);
#endif
