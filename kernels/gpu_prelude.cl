/* What generated kernels use on GPUs. NVIDIA ignores OpenCL's own prefetch. */
#ifdef __NV_CL_C_VERSION
#define PREFETCH(pointer) asm volatile("prefetch.global.L2 [%0];" ::"l"(pointer))
#define BRANCH() asm volatile("") /* keeps a branch that is seldom taken from being turned into selects */
#else
#define PREFETCH(pointer) prefetch(pointer, 1)
#define BRANCH()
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

/* Correctly rounded quotients and square roots, unless they clear *sure, as they do for infinities, NaNs and numbers
 * whose residual could underflow. Each refines the hardware's guess by Newton's method. The order of a quotient's
 * signs keeps that of a zero, where the divisor is positive. Only NVIDIA's guesses are known to be good enough. */
#ifdef __NV_CL_C_VERSION
static float float_quotient(float a, float b, bool *sure)
{
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(b));
    reciprocal = fma(reciprocal, fma(-b, reciprocal, 1.0f), reciprocal);
    float rough = a * reciprocal, quotient = fma(-reciprocal, fma(b, rough, -a), rough);
    *sure &= (fabs(quotient) >= fma(fabs(reciprocal), 0x1p-100f, 0x1p-100f)) | ((a == 0) & (reciprocal > 0));
    return quotient;
}

static double double_quotient(double a, double b, bool *sure)
{
    double reciprocal;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(reciprocal) : "d"(b));
    /* The last bit breaks a tie where the divisor's fraction is all ones. */
    reciprocal = as_double(as_ulong(reciprocal) | 1);
    double error = fma(-b, reciprocal, 1.0);
    reciprocal = fma(reciprocal, fma(error, error, error), reciprocal);
    reciprocal = fma(reciprocal, fma(-b, reciprocal, 1.0), reciprocal);
    double rough = a * reciprocal, quotient = fma(-reciprocal, fma(b, rough, -a), rough);
    double least = fabs(b) < 0x1p1000 ? fma(fabs(reciprocal), 0x1p-960, 0x1p-960) : NAN;
    *sure &= (fabs(quotient) >= least) | ((a == 0) & (reciprocal > 0));
    return quotient;
}

static float float_root(float a, bool *sure)
{
    float reciprocal;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(fmax(a, FLT_MIN)));
    float rough = a * reciprocal, root = fma(fma(-rough, rough, a), 0.5f * reciprocal, rough);
    *sure &= (root >= 0x1p-50f) | (a == 0);
    return root;
}

static double double_root(double a, bool *sure)
{
    double reciprocal, normal = as_double((int2)(0, max(as_int2(a).y, 1 << 20)));
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(reciprocal) : "d"(normal));
    double error = fma(-a, reciprocal * reciprocal, 1.0);
    reciprocal = fma(fma(error, 0.375, 0.5), reciprocal * error, reciprocal);
    double rough = a * reciprocal, root = fma(fma(-rough, rough, a), 0.5 * reciprocal, rough);
    *sure &= (root >= 0x1p-480) | (a == 0);
    return root;
}

/* Whether all of a warp are sure. */
static bool all_sure(bool sure)
{
    uint doubts;
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }" : "=r"(doubts) : "r"((uint)sure));
    return !doubts;
}
#else
#define float_quotient(a, b, sure) ((a) / (b))
#define double_quotient float_quotient
#define float_root(a, sure) sqrt(a)
#define double_root float_root
#define all_sure(sure) (sure)
#endif

/* The 32 work-items of a group pass words along: all offer, meet, take from the one `distance` further, and meet again.
 * On NVIDIA they are a warp, which does that in one instruction. */
#ifdef __NV_CL_C_VERSION
#define OFFER(slot, word)
#define MEET()
#define TAKE(slot, word, distance) shuffle_warp(word, get_local_id(0) + (distance))
static uint shuffle_warp(uint word, uint lane)
{
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(word) : "r"(word), "r"(lane));
    return word;
}
#else
#define OFFER(slot, word) slot[get_local_id(0)] = (word)
#define MEET() barrier(CLK_LOCAL_MEM_FENCE)
#define TAKE(slot, word, distance) slot[(get_local_id(0) + (distance)) % 32]
#endif

#define ANY_SET(comparison) any(comparison)
#define RARELY(condition) (condition)
