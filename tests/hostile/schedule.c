#include "schedule.h"

typedef struct {
    Work work;
    cl_event done;    /* a user event, which the program takes for the command's own */
    GPtrArray *later; /* Command: those that this one holds up */
    int earlier;      /* how many hold this one up */
    bool flushed;
} Command;

static GMutex lock;
static GQueue pending = G_QUEUE_INIT;

#define FOR_EACH(command)                                                                                    \
    for (GList *link = pending.head; link; link = link->next)                                                \
        for (Command *command = link->data; command; command = NULL) // NOLINT(bugprone-macro-parentheses)

static Command *find(cl_event event)
{
    FOR_EACH (command)
        if (command->done == event)
            return command;
    return NULL;
}

static void flush(cl_command_queue queue)
{
    FOR_EACH (command)
        command->flushed |= command->work.queue == queue;
}

/* A command keeps alive what it uses. */
static void hold(const Work *work, bool held)
{
    (held ? REAL(clRetainCommandQueue) : REAL(clReleaseCommandQueue))(work->queue);
    for (int i = 0; i < 2 && work->memory[i]; i++)
        (held ? REAL(clRetainMemObject) : REAL(clReleaseMemObject))(work->memory[i]);
    if (work->kernel)
        (held ? REAL(clRetainKernel) : REAL(clReleaseKernel))(work->kernel);
}

static void run(Command *command)
{
    Work *work = &command->work;
    cl_int status = work->run ? work->run(work) : CL_SUCCESS;
    if (status != CL_SUCCESS || (status = REAL(clFinish)(work->queue)) != CL_SUCCESS)
        hostile_abort("the real driver answered %s with %d", work->function, status);
    for (guint i = 0; i < command->later->len; i++)
        ((Command *)command->later->pdata[i])->earlier--;
    REAL(clSetUserEventStatus)(command->done, CL_COMPLETE);
    REAL(clReleaseEvent)(command->done);
    hold(work, false);
    g_clear_pointer(&work->pattern, g_bytes_unref);
    g_clear_pointer(&work->arguments, g_hash_table_unref);
    g_queue_remove(&pending, command);
    g_ptr_array_unref(command->later);
    g_free(command);
}

/* Half the time it is the newest that can run, which a missing wait is least likely to survive. */
static Command *choose(void)
{
    static GRand *random;
    if (!random)
        random = g_rand_new_with_seed(hostile_setting("HOSTILE_SEED"));
    bool newest = g_rand_boolean(random);
    Command *chosen = NULL;
    int ready = 0;
    FOR_EACH (command)
        if (command->flushed && !command->earlier && (newest || g_rand_int_range(random, 0, ++ready) == 0))
            chosen = command;
    return chosen;
}

static void wait_for(cl_event event)
{
    Command *wanted = find(event);
    if (wanted)
        flush(wanted->work.queue);
    while (wanted) {
        Command *next = choose();
        if (!next)
            hostile_abort("%s would never end: it waits for a queue that was not flushed",
                          wanted->work.function);
        if (next == wanted)
            wanted = NULL;
        run(next);
    }
}

static bool must_follow(const Work *work, const Command *other, cl_uint wait_count, const cl_event *waits)
{
    for (cl_uint i = 0; i < wait_count; i++)
        if (waits[i] == other->done)
            return true;
    return work->queue == other->work.queue && (work->after_queue || other->work.before_queue);
}

cl_int schedule_add(const Work *work, bool blocking, WAITS)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    (void)locker;
    if ((wait_count == 0) != (waits == NULL))
        hostile_abort("%s has a wait list that disagrees with its length", work->function);
    cl_context context;
    cl_command_queue_properties properties;
    REAL(clGetCommandQueueInfo)(work->queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    REAL(clGetCommandQueueInfo)(work->queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);

    Command *command = g_new(Command, 1);
    *command = (Command){*work, REAL(clCreateUserEvent)(context, NULL), g_ptr_array_new()};
    command->work.after_queue |= !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    hold(work, true);
    FOR_EACH (other) {
        if (must_follow(&command->work, other, wait_count, waits)) {
            g_ptr_array_add(other->later, command);
            command->earlier++;
        }
    }
    g_queue_push_tail(&pending, command);
    if (event) {
        REAL(clRetainEvent)(command->done);
        *event = hostile_hand_out(command->done);
    }
    if (blocking)
        wait_for(command->done);
    return CL_SUCCESS;
}

void schedule_flush(cl_command_queue queue)
{
    g_mutex_lock(&lock);
    flush(queue);
    g_mutex_unlock(&lock);
}

cl_int clFlush(cl_command_queue command_queue)
{
    MAY_FAIL();
    schedule_flush(command_queue);
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue command_queue)
{
    MAY_FAIL();
    return schedule_add(&(Work){__func__, NULL, command_queue, .after_queue = true}, true, 0, NULL, NULL);
}

cl_int clWaitForEvents(cl_uint num_events, const cl_event *event_list)
{
    MAY_FAIL();
    g_mutex_lock(&lock);
    for (cl_uint i = 0; i < num_events; i++)
        wait_for(event_list[i]);
    g_mutex_unlock(&lock);
    return CL_SUCCESS;
}
