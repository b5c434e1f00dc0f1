/* A window that slides along one long line of T (see nodes/window.h), a block at a time.
 *
 * A Pack is WIDTH elements: on a CPU, a whole register even of bytes, which OpenCL's own vectors cannot fill.
 * A work-item's part of a block is PACKS of them, which lie APART. */
#if CPU
typedef T Pack __attribute__((ext_vector_type(WIDTH), aligned(1), may_alias));
#else
typedef T Pack;
#endif

#define APART (WIDTH * GROUP)
#define BLOCK (PACKS * APART)
#define NTH(space, at, k) (*(space Pack *)((at) + get_local_id(0) * WIDTH + (k)*APART))

/* Runs the next statement for each of a group's tasks. */
#if CPU
#define FOR_GROUP_TASKS(task, count) FOR_TASKS (task, count)
#else
#define FOR_GROUP_TASKS(task, count) long task = get_group_id(0);
#endif
