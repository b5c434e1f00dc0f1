#include "runtime/quirks.h"

#include <glib.h>
#include <string.h>

/* rusticl's compiler aborts at a barrier whose flags are not a constant. */
#define FULL_BARRIERS "#define barrier(flags) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)\n"
/* llvmpipe takes a fence for a barrier, and drops the work-items that wait at one which others skip. */
#define NO_FENCES                                                                                            \
    "#define mem_fence(flags) (void)0\n#define read_mem_fence mem_fence\n#define write_mem_fence "           \
    "mem_fence\n"

Quirks quirks_of(const char *platform, const char *device, const char *driver, cl_device_type type)
{
    bool cpu = type == CL_DEVICE_TYPE_CPU || type == (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_DEFAULT);
    bool pocl = g_str_equal(platform, "Portable Computing Language");
    bool nvidia = g_str_has_prefix(platform, "NVIDIA");
    bool intel_cpu = cpu && g_str_has_prefix(platform, "Intel");
    bool oclgrind = g_str_equal(platform, "Oclgrind");
    bool rusticl = g_str_equal(platform, "rusticl");
    bool llvmpipe = g_str_has_prefix(device, "llvmpipe");
    return (Quirks){
        .native_clang = (pocl && cpu) || intel_cpu,
        .wraps_any_address = pocl,
        /* Oclgrind miscomputes the vectors of booleans that its own optimiser makes. Without the optimiser it
         * cannot run what inlining leaves behind. */
        .build_options = oclgrind   ? " -cl-opt-disable -Dalways_inline=noinline"
                         : llvmpipe ? " -cl-kernel-arg-info"
                                    : "",
        .preamble = llvmpipe  ? FULL_BARRIERS NO_FENCES
                    : rusticl ? FULL_BARRIERS
                              : "",
        /* With AVX-512, that pass can turn `~x` into `x ^ rubbish`, and so miscount a loop. A version that
         * lacks the option would exit at it. */
        .llvm_option =
            intel_cpu && g_str_has_prefix(driver, "2026.22.") ? "-disable-x86-scalar-to-vector" : NULL,
        .most_turns = llvmpipe ? 65535 : 0,
        .understates_group_size = nvidia || llvmpipe,
        .out_of_order_deadlocks = intel_cpu,
        .ignores_other_queues = rusticl,
        .single_threaded = oclgrind,
        .miscounts_reloads = pocl && g_ascii_strtoll(driver, NULL, 10) < 7,
        .costly_binaries = pocl,
        .opaque_typedefs = pocl,
        .slow_markers = (pocl && cpu) || intel_cpu,
        .slow_unblocked_reads = nvidia,
    };
}

void quirks_set_environment(const Quirks *quirks)
{
    const char *name = "CL_CONFIG_LLVM_OPTIONS", *given = g_getenv(name);
    if (!quirks->llvm_option || (given && strstr(given, quirks->llvm_option)))
        return;
    g_autofree char *options = g_strjoin(" ", quirks->llvm_option, given, NULL);
    g_setenv(name, options, true);
}
