#include "runtime/module.h"

#include "clc/clang.h"
#include "runtime/cache.h"
#include "runtime/loop_limit.h"
#include "runtime/signature.h"

#include <string.h>

/* On disk: the signatures if there are any, and the binary, which may be empty. */
#define STORED_TYPE "(m" SIGNATURES_TYPE "ay)"

/* What Clang made of a program: its tree, or why there is none. */
#define READING_TYPE "(m" TREE_TYPE "s)"
#define CACHE_TREES "trees-1"

enum { SHORT_SOURCE = 40000, FEW_KERNELS = 2 };

struct Modules {
    GMutex lock;
    GHashTable *by_digest; /* Module */
};

static void module_free(Module *module)
{
    g_clear_pointer(&module->built, clReleaseProgram);
    g_clear_pointer(&module->signatures, g_variant_unref);
    g_clear_pointer(&module->reading, g_variant_unref);
    g_free(module);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_free)

Modules *modules_new(void)
{
    Modules *modules = g_new0(Modules, 1);
    g_mutex_init(&modules->lock);
    modules->by_digest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)module_free);
    return modules;
}

void modules_free(Modules *modules)
{
    g_hash_table_unref(modules->by_digest);
    g_mutex_clear(&modules->lock);
    g_free(modules);
}

/* PoCL makes a binary by compiling every kernel once more, and without one its own cache costs a pass of the
 * preprocessor. That is some tens of milliseconds, against seconds for a large program's binary, so only a
 * small program gets one. Deciding at the first run keeps every later run equally quick. */
static bool binary_is_cheap(const Device *device, const Source *source, const Module *module)
{
    if (!device->info->quirks.costly_binaries)
        return true;
    size_t kernels = 0;
    return strlen(source->text) < SHORT_SOURCE &&
           clGetProgramInfo(module->built, CL_PROGRAM_NUM_KERNELS, sizeof kernels, &kernels, NULL) ==
               CL_SUCCESS &&
           kernels <= FEW_KERNELS;
}

static bool store(const Device *device, const char *key, const Module *module, bool with_binary,
                  GError **error)
{
    g_autoptr(GBytes) binary =
        with_binary ? compiler_binary(device, module->built, error) : g_bytes_new(NULL, 0);
    if (!binary)
        return false;
    GVariant *bytes = g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, binary, true);
    /* A cache that cannot be written only makes the next start slower. */
    cache_store(CACHE_PROGRAMS, device->info, key,
                g_variant_new("(m@" SIGNATURES_TYPE "@ay)", module->signatures, bytes), NULL);
    return true;
}

static bool restore(const Device *device, const Program *program, GVariant *stored, Module *module,
                    GError **error)
{
    g_autoptr(GVariant) bytes = NULL;
    g_variant_get(stored, "(m@" SIGNATURES_TYPE "@ay)", &module->signatures, &bytes);
    g_autoptr(GBytes) binary = g_variant_get_data_as_bytes(bytes);
    return g_bytes_get_size(binary) == 0 || compiler_load(device, program, binary, &module->built, error);
}

static _Thread_local int64_t microseconds_waited;

static Module *module_new(const Device *device, const Program *program, const Source *source, const char *key,
                          Where user, GError **error)
{
    g_autoptr(Module) module = g_new0(Module, 1);
    int64_t start = g_get_monotonic_time();
    g_autoptr(GVariant) stored = cache_load(CACHE_PROGRAMS, device->info, key, STORED_TYPE);
    if (stored && !restore(device, program, stored, module, error))
        return NULL;
    /* Loading from the cache is not compiling. */
    microseconds_waited -= g_get_monotonic_time() - start;
    if (module->built)
        return g_steal_pointer(&module);

    if (!(module->built = compiler_build(device, program, source, "", user, error)))
        return NULL;
    if (user.file && !module->signatures &&
        !(module->signatures = signatures_probe(device, program, source, module->built, user, error)))
        return NULL;
    if (device->info->quirks.most_turns) {
        cl_program bare = module->built;
        module->built = loop_limit_build(device, program, source, bare, user, error);
        clReleaseProgram(bare);
        if (!module->built)
            return NULL;
    }
    if (source->repeatable && (!stored || binary_is_cheap(device, source, module)) &&
        !store(device, key, module, binary_is_cheap(device, source, module), error))
        return NULL;
    return g_steal_pointer(&module);
}

static GVariant *read_tree(const Device *device, const char *clang, const Program *program,
                           const Source *source, GError **error)
{
    g_autoptr(GPtrArray) names = source_tested_names(source);
    bool doubtful = !source->repeatable || source->ambiguous;
    FOR_EACH (char, name, names)
        doubtful = doubtful || g_str_has_prefix(name, "__has_");
    if (doubtful) {
        fail(error, ERROR_GRAPH, "what it includes or tests may differ from one compiler to another");
        return NULL;
    }
    g_autofree char *macros = macros_probe(device, program, names, NULL);
    if (!macros) {
        fail(error, ERROR_DEVICE, "the driver does not tell the macros that it tests");
        return NULL;
    }
    g_autofree char *text = g_strconcat(macros, source->text, NULL);
    return clang_read(clang, program, text, &device->info->target, error);
}

static GVariant *read_program(const Device *device, const Program *program, const Source *source)
{
    g_autofree char *clang = clang_find();
    if (!clang)
        return g_variant_ref_sink(
            g_variant_new("(m@" TREE_TYPE "s)", NULL, "Clang, which reads kernels, is not installed"));
    g_autofree char *key = g_strconcat(source->digest, clang, NULL);
    GVariant *reading = cache_load(CACHE_TREES, device->info, key, READING_TYPE);
    if (reading)
        return reading;
    g_autoptr(GError) error = NULL;
    GVariant *tree = read_tree(device, clang, program, source, &error);
    reading = g_variant_ref_sink(
        g_variant_new("(m@" TREE_TYPE "@s)", tree,
                      g_variant_new_take_string(g_utf8_make_valid(error ? error->message : "", -1))));
    if (source->repeatable && (!error || error->code == ERROR_GRAPH))
        cache_store(CACHE_TREES, device->info, key, reading, NULL);
    return reading;
}

double module_seconds_waited(void)
{
    return (double)microseconds_waited / G_USEC_PER_SEC;
}

/* Signatures are made if `user` is somewhere. A module that has them also serves those who need none. */
static const Module *find_or_build(Device *device, const Program *program, Where user, GError **error)
{
    g_autoptr(Source) source = source_new(program);
    g_autofree char *signed_key = g_strconcat(source->digest, "+", NULL);
    const char *key = user.file ? signed_key : source->digest;
    GHashTable *modules = device->modules->by_digest;

    int64_t start = g_get_monotonic_time();
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&device->modules->lock);
    Module *module = g_hash_table_lookup(modules, signed_key);
    if (!module)
        module = g_hash_table_lookup(modules, key);
    if (!module && (module = module_new(device, program, source, key, user, error)))
        g_hash_table_insert(modules, g_strdup(key), module);
    if (module && user.file && !module->reading)
        module->reading = read_program(device, program, source);
    microseconds_waited += g_get_monotonic_time() - start;
    return module;
}

const Module *module_get(Device *device, const Program *program, GError **error)
{
    return find_or_build(device, program, (Where){0}, error);
}

const Module *module_get_signed(Device *device, const Program *program, Where user, GError **error)
{
    return find_or_build(device, program, user, error);
}

static bool fail_to_find(const Entry *entry, GVariant *signatures, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char **names = signatures_names(signatures, arena);
    if (!names[0])
        return fail_at(error, ERROR_GRAPH, entry->where,
                       "the source has no kernel '%s'\ndeclare the function as 'kernel void %s(...)'",
                       entry->name, entry->name);
    g_autofree char *list = g_strjoinv("', '", (char **)names);
    return fail_at(error, ERROR_GRAPH, entry->where, "the source has no kernel '%s'\ndid you mean %s'%s'?",
                   entry->name, names[1] ? "one of " : "", list);
}

/* PoCL knows images and samplers by their spelling, and otherwise crashes or reads nonsense. */
static bool check_spellings(const Device *device, const Entry *entry, GError **error)
{
    for (int i = 0; device->info->quirks.opaque_typedefs && i < entry->signature->parameter_count; i++) {
        const Parameter *parameter = &entry->signature->parameters[i];
        if ((parameter->kind == PARAMETER_IMAGE || parameter->kind == PARAMETER_SAMPLER) &&
            !g_regex_match_simple("^(sampler|image[123]d\\w*)_t$", parameter->spelling, 0, 0))
            return fail_at(
                error, ERROR_DEVICE, entry->where,
                "PoCL cannot pass '%s' through the typedef '%s'\nspell out the type, or make it a macro",
                parameter->name, parameter->spelling);
    }
    return true;
}

bool module_sign_entry(const Module *module, Entry *entry, Arena *arena, GError **error)
{
    g_autoptr(GVariant) tree = NULL;
    const char *unread;
    g_variant_get(module->reading, "(m@" TREE_TYPE "&s)", &tree, &unread);
    entry->tree = tree ? arena_adopt(arena, tree_new(tree), (GDestroyNotify)tree_free) : NULL;
    entry->unread = tree ? NULL : arena_printf(arena, "%s", unread);
    entry->signature = signatures_find(module->signatures, entry->name, arena);
    return entry->signature || fail_to_find(entry, module->signatures, error);
}

bool module_sign_entries(Device *device, const Graph *graph, GError **error)
{
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL); /* NULL for a program that failed */
    bool ok = true;
    FOR_EACH (Entry, entry, graph->entries) {
        const Module *module = g_hash_table_lookup(modules, entry->program);
        if (!g_hash_table_contains(modules, entry->program)) {
            module = module_get_signed(device, entry->program, entry->where, error);
            g_hash_table_insert(modules, (void *)entry->program, (void *)module);
        }
        ok = module && module_sign_entry(module, entry, graph->arena, error) &&
             check_spellings(device, entry, error) && ok;
    }
    return ok;
}
