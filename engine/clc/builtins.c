/* OpenCL C's functions that concern the launch and memory. */
#include "clc/interpreter.h"

#include <string.h>

/* The driver's choice is not followed, but it cancels out of group * size + local id. */
static void choose_groups(const Call *call, int dim)
{
    static const char reason[] = "it asks about its work-group, whose size is left to the driver";
    Interpreter *in = call->in;
    int64_t global = in->execution->kernel->global[dim].number.i;
    Sym **parts[] = {&in->group_ids[dim], &in->group_sizes[dim]};
    for (int i = 0; i < 2; i++)
        if (!*parts[i])
            *parts[i] = sym_intern(in->symbols, &(struct Sym){SYM_OPAQUE, .type = SCALAR_ULONG,
                                                              .index = in->symbols->count, .data = call->node,
                                                              .name = reason, .range = {i, global - 1 + i},
                                                              .depends = ON_DATA});
}

static Sym *ask_about_group(const Call *call, int dim, Sym *global)
{
    Interpreter *in = call->in;
    Symbols *symbols = in->symbols;
    const Kernel *kernel = in->execution->kernel;
    Sym *id = in->execution->ids[dim],
        *size = sym_integer(symbols, dim < kernel->dims ? kernel->local[dim] : 1, true);
    bool chosen = !sym_is(size, 0);
    if (!chosen) {
        choose_groups(call, dim);
        size = in->group_sizes[dim];
    }
    if (strcmp(call->name, "get_local_size") == 0)
        return size;
    if (strcmp(call->name, "get_num_groups") == 0)
        return sym_exact(symbols, OP_FLOOR_DIV, global, size);
    if (strcmp(call->name, "get_group_id") == 0)
        return chosen ? sym_exact(symbols, OP_FLOOR_DIV, id, size) : in->group_ids[dim];
    if (strcmp(call->name, "get_local_id") == 0)
        return chosen ? sym_exact(symbols, OP_MOD, id, size)
                      : sym_add(symbols, id, -1, sym_exact(symbols, OP_MUL, in->group_ids[dim], size));
    return NULL;
}

static Sym *ask_about_launch(const Call *call)
{
    Symbols *symbols = call->in->symbols;
    const Kernel *kernel = call->in->execution->kernel;
    if (strcmp(call->name, "get_work_dim") == 0)
        return sym_integer(symbols, kernel->dims, false);
    Sym *asked = call->count == 1 ? call->args[0].at[0] : NULL;
    if (!asked || asked->kind != SYM_SUM || !asked->known || asked->constant > 2)
        return NULL;
    int dim = (int)asked->constant;
    Sym *global = sym_integer(symbols, dim < kernel->dims ? kernel->global[dim].number.i : 1, true);
    int64_t offset = dim < kernel->dims ? kernel->offset[dim].number.i : 0;
    if (strcmp(call->name, "get_global_id") == 0)
        return sym_add(symbols, call->in->execution->ids[dim], 1, sym_integer(symbols, offset, offset != 0));
    if (strcmp(call->name, "get_global_size") == 0)
        return global;
    return strcmp(call->name, "get_global_offset") == 0 ? sym_integer(symbols, offset, true)
                                                        : ask_about_group(call, dim, global);
}

/* vload4, vstore_half2 and so on. */
static bool move_vector(const Call *call, Leaves *result)
{
    Interpreter *in = call->in;
    bool stores = g_str_has_prefix(call->name, "vstore"), halves = strstr(call->name, "_half");
    if (call->count != 2 + stores || (strstr(call->name, "_rt") && !g_str_has_suffix(call->name, "_rte")))
        return false;
    const CType *vector = stores ? call->types[0] : call->type;
    Scalar held = halves ? SCALAR_HALF : vector->scalar;
    int size = (int)scalar_size(held),
        stride = vector->count == 3 && strstr(call->name, "a_half") ? 4 : vector->count;
    Sym *pointer =
        pointer_move(in, call->args[stores + 1].at[0], call->args[stores].at[0], (int64_t)stride * size);
    *result = leaves_new(in, stores ? 0 : vector->count);
    for (int i = 0; i < vector->count; i++) {
        Leaf leaf = {CTYPE_NUMBER, held, i * size};
        if (stores)
            memory_store(in, pointer, leaf,
                         c_convert(in, leaves_lane(call->args[0], i), vector->scalar, held), call->node);
        else
            result->at[i] = c_convert(in, memory_load(in, pointer, leaf, call->node), held, vector->scalar);
    }
    return true;
}

static const char *objection_to(const Call *call)
{
    const char *name = call->name;
    if (strstr(name, "barrier") || strstr(name, "fence"))
        return "it has a barrier";
    if (g_str_has_prefix(name, "atom"))
        return "it uses atomics";
    if (strstr(name, "_image"))
        return "it uses an image in a way that is left to the device";
    return arena_printf(call->in->arena, "it calls %s", name);
}

static bool call_known(const Call *call, Leaves *result)
{
    if (strstr(call->name, "_image"))
        return call_image(call, result);
    if (g_str_has_prefix(call->name, "get_")) {
        *result = leaves_one(call->in, ask_about_launch(call));
        return result->at[0];
    }
    if (g_str_has_prefix(call->name, "vload") || g_str_has_prefix(call->name, "vstore"))
        return move_vector(call, result);
    *result = leaves_new(call->in, 0);
    return strcmp(call->name, "prefetch") == 0 || call_math(call, result);
}

Leaves call_builtin(Interpreter *in, const Ast *node)
{
    Call call = {in, node, ast_name(in->tree, node), ast_type(in->tree, node), .count = node->child_count};
    Leaves *args = ARENA_NEW(in->arena, Leaves, call.count), result;
    int count = 0;
    FOR_CHILDREN (child, node) {
        /* A string is good for nothing but printf. */
        bool is_text = strcmp(call.name, "printf") == 0 && ast_type(in->tree, child)->kind == CTYPE_POINTER;
        args[count] = is_text ? leaves_one(in, null_pointer(in)) : run_expression(in, child);
        if (count < (int)G_N_ELEMENTS(call.args)) {
            call.args[count] = args[count];
            call.types[count] = ast_type(in->tree, child);
        }
        count++;
    }
    if (count <= (int)G_N_ELEMENTS(call.args) && call_known(&call, &result))
        return result;

    object_to(in, node, objection_to(&call));
    bool only_reads = g_str_has_prefix(call.name, "read_image") || g_str_has_prefix(call.name, "get_image");
    for (int i = 0; i < count; i++) {
        CTypeKind kind = ast_type(in->tree, ast_child(node, i))->kind;
        if (kind == CTYPE_POINTER || kind == CTYPE_IMAGE)
            memory_expose(in, args[i].at[0], !only_reads, node);
    }
    return leaves_opaque(in, call.type, objection_to(&call), node);
}
