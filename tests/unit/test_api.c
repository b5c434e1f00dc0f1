/* The public interface, as a program that embeds the engine uses it. */
#include "suite.h"

#include <CL/cl.h>
#include <cldag.h>

enum { N = 8192, THREADS = 3 };

static const char scale_xml[] =
    "<graph><param name='gain' type='float' default='2'/>"
    "<input name='x' type='float' shape='n'/> <output name='y' type='float' shape='n'/>"
    "<assert test='x[0] >= 0'>x starts below zero</assert>"
    "<for var='i' from='0' to='2'><kernel entry='k' global='n // 2' local='1'>"
    "<source>kernel void k(global const float *x, global float *y, float gain) "
    "{ int i = get_global_id(0); y[i] = gain * x[i + get_local_id(0)]; }</source>"
    "<arg name='x' in='x[i * (n // 2) : (i + 1) * (n // 2)]'/> <arg name='gain' value='gain'/>"
    "<arg name='y' out='y[i * (n // 2) : (i + 1) * (n // 2)]'/></kernel></for></graph>";

typedef struct {
    cldag_engine *engine;
    cldag_graph *graph;
    cldag_job *job;
} Fixture;

static Fixture fixture_new(const cldag_engine_options *options)
{
    Fixture f = {cldag_engine_new(options), cldag_graph_parse(scale_xml, NULL, NULL)};
    CU_ASSERT_PTR_NOT_NULL_FATAL(f.graph);
    f.job = cldag_job_new(f.engine, f.graph, NULL);
    return f;
}

static void fixture_clear(Fixture *f)
{
    cldag_job_free(f->job);
    cldag_graph_free(f->graph);
    cldag_engine_free(f->engine);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fixture, fixture_clear)

static bool bind_floats(cldag_job *job, const char *name, int n, float *data, cl_mem memory)
{
    return cldag_job_bind(job, name, &(cldag_array){"float", 1, {n}, data, memory}, NULL);
}

static void ramp(float *x, int n, int start)
{
    for (int i = 0; i < n; i++)
        x[i] = (float)(start + i);
}

static bool is_ramp(const float *y, int n, int start, int gain)
{
    for (int i = 0; i < n; i++)
        if (y[i] != (float)(gain * (start + i)))
            return false;
    return true;
}

static void assert_refused(cldag_job *job, cldag_error_kind kind, const char *words)
{
    cldag_error *error = NULL;
    CU_ASSERT_FALSE_FATAL(cldag_job_run(job, &error));
    ASSERT_INT(error->kind, kind);
    ASSERT_CONTAINS(error->message, words);
    cldag_error_free(error);
}

static void a_job_follows_new_data_shapes_and_values(void)
{
    g_auto(Fixture) f = fixture_new(NULL);
    float *x = cldag_engine_alloc(f.engine, (N + 1) * sizeof *x, NULL);
    cldag_array y;
    /* In place, at an odd address, and small enough to copy. */
    const struct {
        int offset, n;
    } cases[] = {{0, N}, {1, N}, {0, N}, {0, 6}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        CU_ASSERT(bind_floats(f.job, "x", cases[i].n, x + cases[i].offset, NULL));
        for (int start = 0; start < 2; start++) {
            ramp(x + cases[i].offset, cases[i].n, start);
            CU_ASSERT_FATAL(cldag_job_run(f.job, NULL) && cldag_job_output(f.job, "y", &y, NULL));
            CU_ASSERT(y.shape[0] == cases[i].n && is_ramp(y.data, cases[i].n, start, 2));
        }
    }
    CU_ASSERT(cldag_job_set_number(f.job, "gain", 5, NULL));
    CU_ASSERT_FATAL(cldag_job_run(f.job, NULL) && cldag_job_output(f.job, "y", &y, NULL));
    CU_ASSERT(is_ramp(y.data, 6, 1, 5));
}

static void an_input_that_is_given_up_is_updated_in_place(void)
{
    static const char text[] =
        "<graph><input name='x' type='float' shape='n'/><output name='y' type='float' shape='n'/><output "
        "name='z'/>"
        "<kernel global='n' local='1'><source>kernel void k(global float *p) { barrier(CLK_LOCAL_MEM_FENCE);"
        "p[get_global_id(0)] += 1; }</source><arg name='p' in='x' out='y'/></kernel><map out='z'>y * "
        "2</map></graph>";
    cldag_engine *engine = cldag_engine_new(NULL);
    cldag_graph *graph = cldag_graph_parse(text, NULL, NULL);
    cldag_job *job = cldag_job_new(engine, graph, NULL);
    float *x = cldag_engine_alloc(engine, N * sizeof *x, NULL);
    cldag_array y;
    ramp(x, N, 0);
    CU_ASSERT(!cldag_job_give_up(job, "y", true, NULL) && cldag_job_give_up(job, "x", true, NULL));
    CU_ASSERT(bind_floats(job, "x", N, x, NULL) && bind_floats(job, "y", N, x, NULL));
    CU_ASSERT(cldag_job_run(job, NULL) && cldag_job_run(job, NULL) && is_ramp(x, N, 2, 1));
    /* The array may as well go to an output that cannot be made in it. */
    CU_ASSERT(cldag_job_bind(job, "y", NULL, NULL) && bind_floats(job, "z", N, x, NULL));
    CU_ASSERT_FATAL(cldag_job_run(job, NULL) && cldag_job_output(job, "y", &y, NULL));
    CU_ASSERT(is_ramp(y.data, N, 3, 1) && is_ramp(x, N, 3, 2));
    cldag_stats stats;
    CU_ASSERT(cldag_job_measure(job, 1, &stats, NULL) && stats.device_bytes == 2 * N * sizeof *x);
    cldag_job_free(job);
    cldag_graph_free(graph);
    cldag_engine_free(engine);
}

static void a_job_survives_its_errors(void)
{
    g_auto(Fixture) f = fixture_new(NULL);
    float x[4] = {-1, 0, 1, 2}, y[4];
    assert_refused(f.job, CLDAG_ERROR_USAGE, "x");
    CU_ASSERT_FALSE(bind_floats(f.job, "gain", 4, x, NULL) || bind_floats(f.job, "x", 4, NULL, NULL));
    bind_floats(f.job, "x", 4, x, NULL);
    bind_floats(f.job, "y", 2, y, NULL);
    assert_refused(f.job, CLDAG_ERROR_USAGE, "output 'y' is float (4");
    bind_floats(f.job, "y", 4, x, NULL);
    assert_refused(f.job, CLDAG_ERROR_USAGE, "overlap");
    bind_floats(f.job, "y", 4, y, NULL);
    assert_refused(f.job, CLDAG_ERROR_RUN, "x starts below zero");

    short narrow[4] = {3, 4, 5, 6};
    CU_ASSERT(cldag_job_bind(f.job, "x", &(cldag_array){"short", 1, {4}, narrow}, NULL) &&
              cldag_job_run(f.job, NULL));
    CU_ASSERT(is_ramp(y, 4, 3, 2));
}

static cl_context new_context(cl_device_id *device)
{
    cl_platform_id platform;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, device, NULL);
    return clCreateContext(NULL, 1, device, NULL, NULL, NULL);
}

static void the_callers_buffers_and_events_are_honoured(void)
{
    static float x[N], y[N];
    cl_device_id device;
    cl_context context = new_context(&device), other = new_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem in = clCreateBuffer(context, 0, sizeof x, NULL, NULL),
           both = clCreateBuffer(context, CL_MEM_WRITE_ONLY, 2 * sizeof y, NULL, NULL);
    cl_mem out = clCreateSubBuffer(both, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                   &(cl_buffer_region){sizeof y, sizeof y}, NULL);
    cl_mem foreign = clCreateBuffer(other, 0, sizeof x, NULL, NULL);
    Fixture f = fixture_new(&(cldag_engine_options){.context = context});

    bind_floats(f.job, "x", N, NULL, foreign);
    assert_refused(f.job, CLDAG_ERROR_USAGE, "another OpenCL context");
    bind_floats(f.job, "x", 2 * N, NULL, in);
    assert_refused(f.job, CLDAG_ERROR_USAGE, "bytes, but needs");

    bind_floats(f.job, "x", N, NULL, out);
    assert_refused(f.job, CLDAG_ERROR_USAGE, "write-only");

    bind_floats(f.job, "x", N, NULL, in);
    bind_floats(f.job, "y", N, NULL, out);
    for (int start = 0; start < 3; start++) {
        cl_event gate = clCreateUserEvent(context, NULL), written, done;
        ramp(x, N, start);
        clEnqueueWriteBuffer(queue, in, CL_FALSE, 0, sizeof x, x, 1, &gate, &written);
        CU_ASSERT_FATAL(cldag_job_enqueue(f.job, 1, &written, &done, NULL));
        clSetUserEventStatus(gate, CL_COMPLETE);
        clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof y, y, 1, &done, NULL);
        CU_ASSERT(is_ramp(y, N, start, 2));
        clReleaseEvent(gate);
        clReleaseEvent(written);
        clReleaseEvent(done);
    }
    CU_ASSERT(cldag_job_wait(f.job, NULL));

    fixture_clear(&f);
    cl_mem buffers[] = {in, out, both, foreign};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        clReleaseMemObject(buffers[i]);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    clReleaseContext(other);
}

/* Alternates between the shared engine and engines of its own. Returns non-NULL if every result was right. */
static void *work(void *data)
{
    const Fixture *shared = data;
    bool right = true;
    for (int round = 0; round < 4; round++) {
        float x[64], y[64];
        cldag_engine *own = round % 2 ? cldag_engine_new(NULL) : NULL;
        cldag_job *job = cldag_job_new(own ? own : shared->engine, shared->graph, NULL);
        right = right && bind_floats(job, "x", 64, x, NULL) && bind_floats(job, "y", 64, y, NULL);
        for (int start = 0; start < 20; start++) {
            ramp(x, 64, start);
            right = right && cldag_job_run(job, NULL) && is_ramp(y, 64, start, 2);
        }
        cldag_job_free(job);
        cldag_engine_free(own);
    }
    return right ? data : NULL;
}

static void threads_share_engines_and_graphs(void)
{
    g_auto(Fixture) f = fixture_new(NULL);
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new("job", work, &f);
    for (int i = 0; i < THREADS; i++)
        CU_ASSERT_PTR_NOT_NULL(g_thread_join(threads[i]));
}

SUITE(TEST(a_job_follows_new_data_shapes_and_values), TEST(a_job_survives_its_errors),
      TEST(an_input_that_is_given_up_is_updated_in_place), TEST(the_callers_buffers_and_events_are_honoured),
      TEST(threads_share_engines_and_graphs))
