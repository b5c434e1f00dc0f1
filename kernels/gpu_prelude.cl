/* What generated kernels use on GPUs. NVIDIA ignores OpenCL's own prefetch. */
#ifdef __NV_CL_C_VERSION
#define PREFETCH(pointer) asm volatile("prefetch.global.L2 [%0];" ::"l"(pointer))
#else
#define PREFETCH(pointer) prefetch(pointer, 1)
#endif

/* The floor of a number below 2^22 in size, without the slow unit for conversions where a sum can be rounded down. */
static int small_floor(float x)
{
#ifdef __NV_CL_C_VERSION
    asm("add.rm.f32 %0, %1, 0f4B400000;" : "=f"(x) : "f"(x));
    return as_int(x) - 0x4B400000;
#else
    return (int)floor(x);
#endif
}
