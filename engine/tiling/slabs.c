#include "tiling/slabs.h"

#include "clc/caller.h"
#include "clc/footprint.h"
#include "clc/survey.h"
#include "tiling/edit.h"

#include <inttypes.h>

enum { WIDEST_VECTOR = 128 }; /* bytes */

typedef struct {
    Arena *arena;
    const Kernel *kernel;
    Execution *execution;
    int dim;
    int64_t items, length, count; /* along that dimension: in all, in a slab, and the slabs */
} Slabs;

static int64_t row_count(const Arg *arg)
{
    const Region *region = arg_region(arg);
    return region->rank > 0 ? region_shape(region).dims[0] : 1;
}

static int64_t row_bytes(const Arg *arg)
{
    return MAX(arg_extent(arg) / MAX(row_count(arg), 1), 1);
}

static bool is_cut(const Arg *arg)
{
    return arg->kind == ARG_BUFFER && !arg->alias && arg->parameter->kind == PARAMETER_GLOBAL &&
           row_count(arg) > 1;
}

static Sym *between(Symbols *symbols, Sym *value, int64_t lo, int64_t hi)
{
    return sym_all(symbols, sym_compare(symbols, OP_LE, sym_integer(symbols, lo, false), value),
                   sym_compare(symbols, OP_LT, value, sym_integer(symbols, hi, false)));
}

/* The rows that a slab may touch; none if `lo` is not below `hi`. */
static Span rows_reached(const Slabs *slabs, int argument, int64_t slab)
{
    Symbols *symbols = &slabs->execution->symbols;
    const Arg *arg = &slabs->kernel->args[argument];
    int64_t lo = slab * slabs->length, hi = lo + slabs->length;
    Sym *id = slabs->execution->ids[slabs->dim], *inside = between(symbols, id, lo, hi);
    /* An id that was taken apart bounds each of its digits. */
    for (const Addend *digit = id->addends; digit < id->addends + id->addend_count; digit++)
        if (digit->factor * (digit->atom->range.most + 1) >= slabs->items)
            inside = sym_all(symbols, inside,
                             between(symbols, digit->atom, lo / digit->factor, ceil_div(hi, digit->factor)));
    Span rows = {0};
    FOR_USES (use, slabs->execution->uses) {
        if (use->argument != argument)
            continue;
        Interval bytes = use->offset ? sym_range(use->offset, sym_all(symbols, use->condition, inside))
                                     : (Interval){0, arg_extent(arg)};
        bytes = (Interval){MAX(bytes.least, 0), MIN(bytes.most, arg_extent(arg) - 1)};
        if (bytes.least <= bytes.most)
            rows = span_union(rows, (Span){(int64_t)bytes.least / row_bytes(arg),
                                           ceil_div((int64_t)bytes.most + (int64_t)scalar_size(use->type),
                                                    row_bytes(arg))});
    }
    return (Span){rows.lo, MIN(rows.hi, row_count(arg))};
}

/* The rows for each slab. Those of an `out` follow one another and cover it; NULL if they would overlap. */
static Span *share_rows(const Slabs *slabs, int argument)
{
    const Arg *arg = &slabs->kernel->args[argument];
    Span *rows = ARENA_NEW(slabs->arena, Span, slabs->count);
    int64_t end = 0;
    for (int64_t slab = 0; slab < slabs->count; slab++) {
        Span reached = rows_reached(slabs, argument, slab);
        bool any = reached.lo < reached.hi;
        if (arg->out.buffer && any && reached.lo < end)
            return NULL;
        rows[slab] = !arg->out.buffer ? (any ? reached : (Span){0, 1})
                                      : (Span){end, slab + 1 == slabs->count ? row_count(arg)
                                                    : any                    ? reached.hi
                                                                             : end};
        end = rows[slab].hi;
        if (rows[slab].lo * row_bytes(arg) % WIDEST_VECTOR &&
            survey_kernel(slabs->kernel->entry).needs_alignment)
            return NULL;
    }
    return rows;
}

/* Macros that give the answers of the whole launch, after the program's own. */
static const char *const *defines_for(const Slabs *slabs)
{
    Arena *arena = slabs->arena;
    int64_t group = MAX(slabs->kernel->local[slabs->dim], 1);
    const char *const answers[][2] = {
        {"get_global_size", arena_printf(arena, "%" PRId64, slabs->items)},
        {"get_global_offset", "0"},
        {"get_num_groups", arena_printf(arena, "%" PRId64, slabs->items / group)},
        {"get_group_id", arena_printf(arena, "get_global_id(d) / %" PRId64, group)}};
    GPtrArray *defines = arena_list(arena);
    for (const char *const *word = slabs->kernel->entry->program->defines; word && *word; word++)
        g_ptr_array_add(defines, (void *)*word);
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++) {
        g_ptr_array_add(defines, arena_printf(arena, "%s(d)", answers[i][0]));
        g_ptr_array_add(defines, arena_printf(arena, "((d) == %d ? (size_t)(%s) : %s(d))", slabs->dim,
                                              answers[i][1], answers[i][0]));
    }
    g_ptr_array_add(defines, NULL);
    return (const char *const *)defines->pdata;
}

/* It takes the kernel's parameters, and then for each of them the byte at which its slab starts. */
static const Entry *caller_of(const Slabs *slabs)
{
    Arena *arena = slabs->arena;
    const Kernel *kernel = slabs->kernel;
    int count = kernel->arg_count;
    Parameter *parameters = ARENA_NEW(arena, Parameter, 2 * count);
    const char **names = ARENA_NEW(arena, const char *, 2 * count);
    Caller *caller = caller_new(arena);
    for (int i = 0; i < 2 * count; i++) {
        parameters[i] = i < count ? *kernel->args[i].parameter
                                  : (Parameter){arena_printf(arena, "cldag_start%d", i - count),
                                                PARAMETER_VALUE,
                                                "ulong",
                                                type_of(SCALAR_ULONG),
                                                sizeof(uint64_t),
                                                true};
        names[i] = caller_take(caller, &parameters[i]);
    }
    for (int i = 0; i < count; i++)
        caller_pass(caller, parameters[i].kind != PARAMETER_GLOBAL
                                ? names[i]
                                : arena_printf(arena, "(global %s *)((ulong)%s - %s)", parameters[i].spelling,
                                               names[i], names[count + i]));

    Entry *entry = caller_entry(arena, caller, "cldag_slab", kernel->entry);
    ((Program *)entry->program)->defines = defines_for(slabs);
    Signature *signature = ARENA_COPY(arena, Signature, entry->signature, 1);
    signature->parameters = parameters;
    signature->parameter_count = 2 * count;
    entry->signature = signature;
    entry->tree = NULL;
    entry->unread = "it is a slab of a larger launch";
    return entry;
}

static Node *slab_node(const Slabs *slabs, const Node *whole, const Entry *caller, Span *const *rows,
                       int64_t slab)
{
    Arena *arena = slabs->arena;
    Node *node = node_copy(arena, whole);
    Kernel *kernel = node->kernel;
    int count = kernel->arg_count;
    Arg *args = ARENA_NEW(arena, Arg, 2 * count);
    for (int i = 0; i < count; i++) {
        const Arg *array = arg_array(kernel, &kernel->args[i]);
        const Span *shares = rows[array - kernel->args];
        ArgValue start = {{number_int(shares ? shares[slab].lo * row_bytes(array) : 0)}};
        args[count + i] = (Arg){caller->signature->parameters[count + i].name, array->where, ARG_VALUE,
                                .values = ARENA_COPY(arena, ArgValue, &start, 1), .value_count = 1};
        args[i] = kernel->args[i];
        Region *regions[] = {&args[i].in, &args[i].out};
        for (int side = 0; side < 2 && rows[i]; side++)
            if (regions[side]->buffer)
                *regions[side] = region_slice(arena, regions[side], 0, shares[slab].lo, shares[slab].hi);
    }
    kernel->entry = caller;
    kernel->args = args;
    kernel->arg_count = 2 * count;
    kernel->offset[slabs->dim].number = number_int(slab * slabs->length);
    kernel->global[slabs->dim].number = number_int(MIN(slabs->length, slabs->items - slab * slabs->length));
    return node;
}

static bool can_cut(const Kernel *kernel, int dim)
{
    for (const Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        bool differs = arg->in.buffer && arg->out.buffer &&
                       (arg->in.rank == 0 || region_shape(&arg->in).dims[0] != row_count(arg));
        if (arg->whole || (arg->out.buffer && (!is_cut(arg) || differs)))
            return false;
    }
    return kernel->entry->tree && kernel_can_be_called(kernel) && kernel->offset[dim].number.i == 0 &&
           (kernel->local[dim] || !survey_kernel(kernel->entry).knows_groups);
}

/* The work-items of which every slab has a multiple: whole groups and, in a flat launch, whole rows. */
static int64_t slab_step(const Kernel *kernel, int dim)
{
    int64_t step = MAX(kernel->local[dim], 1);
    for (const Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count && kernel->dims == 1; arg++) {
        int64_t row = arg->out.buffer ? region_count(&arg->out) / row_count(arg) : 1, multiple = step;
        while (row > 0 && row < kernel->global[0].number.i && multiple % row)
            multiple += step;
        step = multiple;
    }
    return step;
}

GPtrArray *kernel_in_slabs(Arena *arena, const Node *node, int64_t count)
{
    const Kernel *kernel = node->kernel;
    int dim = kernel->dims - 1;
    if (!can_cut(kernel, dim))
        return NULL;
    g_autoptr(Arena) symbols = arena_new();
    Slabs slabs = {arena, kernel, execute_launch(symbols, kernel, NULL), dim, kernel->global[dim].number.i};
    int64_t step = slab_step(kernel, dim);
    slabs.length = MAX(slabs.items / count / step, 1) * step;
    slabs.count = ceil_div(slabs.items, slabs.length);
    if (!footprint_holds(slabs.execution) || slabs.count < 2)
        return NULL;
    Span **rows = ARENA_NEW(arena, Span *, kernel->arg_count);
    for (int i = 0; i < kernel->arg_count; i++)
        if (is_cut(&kernel->args[i]) && !(rows[i] = share_rows(&slabs, i)))
            return NULL;
    const Entry *caller = caller_of(&slabs);
    GPtrArray *nodes = arena_list(arena);
    for (int64_t slab = 0; slab < slabs.count; slab++)
        g_ptr_array_add(nodes, slab_node(&slabs, node, caller, rows, slab));
    return nodes;
}
