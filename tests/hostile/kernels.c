/* A launch runs long after it was enqueued, so it takes along the arguments that its kernel had then. */
#include "schedule.h"

typedef struct {
    size_t size;
    void *value; /* NULL for local memory */
} Argument;

static GMutex lock;
static GHashTable *kernels; /* cl_kernel to its table from index to Argument, which is reference-counted */

static void clear_argument(void *argument)
{
    g_free(((Argument *)argument)->value);
}

static void release_argument(void *argument)
{
    g_atomic_rc_box_release_full(argument, clear_argument);
}

static GHashTable *arguments_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, release_argument);
}

static void share_argument(void *index, void *argument, void *arguments)
{
    g_hash_table_insert(arguments, index, g_atomic_rc_box_acquire(argument));
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *status)
{
    MAY_FAIL_CREATING(status);
    cl_kernel kernel = REAL(clCreateKernel)(program, kernel_name, status);
    g_mutex_lock(&lock);
    if (!kernels)
        kernels = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    g_hash_table_insert(kernels, kernel, arguments_new());
    g_mutex_unlock(&lock);
    return hostile_hand_out(kernel);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    MAY_FAIL();
    Argument *argument = g_atomic_rc_box_new(Argument);
    *argument = (Argument){size, g_memdup2(value, size)};
    g_mutex_lock(&lock);
    g_hash_table_insert(g_hash_table_lookup(kernels, kernel), GUINT_TO_POINTER(index), argument);
    cl_int status = REAL(clSetKernelArg)(kernel, index, size, value);
    g_mutex_unlock(&lock);
    return status;
}

static void restore_argument(void *index, void *argument, void *kernel)
{
    REAL(clSetKernelArg)
    (kernel, GPOINTER_TO_UINT(index), ((Argument *)argument)->size, ((Argument *)argument)->value);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                                size_t room, void *value, size_t *size)
{
    MAY_FAIL();
    cl_int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, room, value, size);
    size_t limit = MAX(hostile_setting("HOSTILE_GROUP"), hostile_setting("HOSTILE_UNDERSTATE"));
    if (status == CL_SUCCESS && value && limit && name == CL_KERNEL_WORK_GROUP_SIZE)
        *(size_t *)value = limit;
    return status;
}

enum { DIMS, OFFSET, GLOBAL, LOCAL };

static cl_int launch(const Work *work)
{
    const size_t(*n)[4] = work->numbers;
    g_mutex_lock(&lock);
    g_hash_table_foreach(work->arguments, restore_argument, work->kernel);
    cl_int status = REAL(clEnqueueNDRangeKernel)(work->queue, work->kernel, n[DIMS][0], n[OFFSET], n[GLOBAL],
                                                 n[LOCAL][0] ? n[LOCAL] : NULL, 0, NULL, NULL);
    g_mutex_unlock(&lock);
    return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dims, const size_t *offset,
                              const size_t *global, const size_t *local, WAITS)
{
    MAY_FAIL();
    Work work = {__func__, launch, queue, .kernel = kernel, .numbers = {{dims}}};
    size_t items = 1, limit = hostile_setting("HOSTILE_GROUP");
    for (cl_uint axis = 0; axis < dims; axis++) {
        items *= local ? local[axis] : 1;
        if (limit && items > limit)
            return CL_INVALID_WORK_GROUP_SIZE;
        if (global[axis] == 0)
            return CL_INVALID_GLOBAL_WORK_SIZE;
        if (local && (local[axis] == 0 || global[axis] % local[axis]))
            return CL_INVALID_WORK_GROUP_SIZE;
        work.numbers[OFFSET][axis] = offset ? offset[axis] : 0;
        work.numbers[GLOBAL][axis] = global[axis];
        work.numbers[LOCAL][axis] = local ? local[axis] : 0;
    }
    work.arguments = arguments_new();
    g_mutex_lock(&lock);
    g_hash_table_foreach(g_hash_table_lookup(kernels, kernel), share_argument, work.arguments);
    g_mutex_unlock(&lock);
    return schedule_add(&work, false, wait_count, waits, event);
}
