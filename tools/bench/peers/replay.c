/* Times a small graph through libcldag and the same work through raw OpenCL calls, turn about, on one
 * context.
 *
 * usage: bench_replay cpu|gpu ROUNDS
 * Prints four median times in microseconds: cldag's and the raw calls' on host memory, then on buffer
 * objects. */
#include <CL/cl.h>
#include <cldag.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { N = 1024, LINKS = 3, GROUP = 64, WAYS = 4 };

/* Reversing keeps the optimiser from fusing the three launches. */
#define SOURCE                                                                                               \
    "kernel void k(global const float *x, global float *y) "                                                 \
    "{ int i = get_global_id(0); y[i] = x[get_global_size(0) - 1 - i] + 1; }"
#define LINK(from, to)                                                                                       \
    "<kernel entry='k' global='n' local='64'><source>" SOURCE "</source><arg name='x' in='" from "'/>"       \
    "<arg name='y' out='" to "' clear='no'/></kernel>"

static const char graph_xml[] =
    "<graph><input name='x' type='float' shape='n'/> <output name='y' type='float' shape='n'/>"
    "<buffer name='a' type='float' shape='n'/> <buffer name='b' type='float' shape='n'/>" LINK("x", "a")
        LINK("a", "b") LINK("b", "y") "</graph>";

static float x[N], y[N];
static cl_command_queue queue;
static cl_mem buffers[LINKS + 1];
static cl_kernel kernels[LINKS];

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "bench_replay: %s failed\n", what);
        exit(1);
    }
}

static cl_context prepare_raw(cl_device_type type)
{
    cl_platform_id platforms[8];
    cl_device_id device = NULL;
    cl_uint count = 0;
    clGetPlatformIDs(8, platforms, &count);
    for (cl_uint i = 0; i < count && i < 8 && !device; i++)
        clGetDeviceIDs(platforms[i], type, 1, &device, NULL);
    require(device, "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){SOURCE}, NULL, NULL);
    require(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS, "compiling");
    for (int i = 0; i <= LINKS; i++)
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, NULL);
    for (int i = 0; i < LINKS; i++) {
        kernels[i] = clCreateKernel(program, "k", NULL);
        clSetKernelArg(kernels[i], 0, sizeof(cl_mem), &buffers[i]);
        clSetKernelArg(kernels[i], 1, sizeof(cl_mem), &buffers[i + 1]);
    }
    return context;
}

static bool run_raw(bool on_host)
{
    if (on_host)
        clEnqueueWriteBuffer(queue, buffers[0], CL_FALSE, 0, sizeof x, x, 0, NULL, NULL);
    for (int i = 0; i < LINKS; i++)
        clEnqueueNDRangeKernel(queue, kernels[i], 1, NULL, &(size_t){N}, &(size_t){GROUP}, 0, NULL, NULL);
    return CL_SUCCESS ==
           (on_host ? clEnqueueReadBuffer(queue, buffers[LINKS], CL_TRUE, 0, sizeof y, y, 0, NULL, NULL)
                    : clFinish(queue));
}

static cldag_job *new_job(cldag_engine *engine, const cldag_graph *graph, bool on_host)
{
    cldag_job *job = cldag_job_new(engine, graph, NULL);
    cldag_job_bind(job, "x", &(cldag_array){"float", 1, {N}, on_host ? x : NULL, on_host ? NULL : buffers[0]},
                   NULL);
    cldag_job_bind(
        job, "y", &(cldag_array){"float", 1, {N}, on_host ? y : NULL, on_host ? NULL : buffers[LINKS]}, NULL);
    return job;
}

static void check_and_clear(bool on_host)
{
    if (!on_host)
        clEnqueueReadBuffer(queue, buffers[LINKS], CL_TRUE, 0, sizeof y, y, 0, NULL, NULL);
    for (int i = 0; i < N; i++)
        require(y[i] == x[N - 1 - i] + LINKS, "checking the answer");
    memset(y, 0, sizeof y);
    clEnqueueWriteBuffer(queue, buffers[LINKS], CL_TRUE, 0, sizeof y, y, 0, NULL, NULL);
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    require(argc == 3, "reading the arguments");
    size_t rounds = strtoul(argv[2], NULL, 10);
    for (int i = 0; i < N; i++)
        x[i] = (float)i;
    cl_context context = prepare_raw(strcmp(argv[1], "gpu") == 0 ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
    cldag_engine *engine = cldag_engine_new(&(cldag_engine_options){.context = context});
    cldag_graph *graph = cldag_graph_parse(graph_xml, NULL, NULL);
    cldag_job *jobs[WAYS] = {new_job(engine, graph, true), NULL, new_job(engine, graph, false), NULL};

    double *times = calloc(WAYS * rounds, sizeof *times);
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < WAYS; turn++) {
            size_t way = turn ^ (round & 1); /* neither side always goes first */
            double start = microseconds();
            require(jobs[way] ? cldag_job_run(jobs[way], NULL) : run_raw(way < 2), "running");
            times[way * rounds + round] = microseconds() - start;
            check_and_clear(way < 2);
        }
    }
    for (size_t way = 0; way < WAYS; way++) {
        qsort(times + way * rounds, rounds, sizeof *times, compare);
        printf("%.2f\n", times[way * rounds + rounds / 2]);
        cldag_job_free(jobs[way]);
    }
    free(times);
    cldag_graph_free(graph);
    cldag_engine_free(engine);
    return 0;
}
