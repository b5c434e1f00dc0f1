/* What generated kernels use on GPUs. NVIDIA ignores OpenCL's own prefetch. */
#ifdef __NV_CL_C_VERSION
#define PREFETCH(pointer) asm volatile("prefetch.global.L2 [%0];" ::"l"(pointer))
#else
#define PREFETCH(pointer) prefetch(pointer, 1)
#endif
