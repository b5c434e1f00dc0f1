#include "clc/footprint.h"
#include "clc/interpreter.h"
#include "ir/formula.h"

/* Nodes that one launch may evaluate, counting those of attempts that are thrown away. */
enum { FUEL = 2000000 };
/* Later steps recurse along chains of values. */
enum { TALLEST_VALUE = 2000 };

int64_t arg_extent(const Arg *arg)
{
    const Region *region = arg_region(arg);
    return !region->buffer ? 0 : (int64_t)(arg->whole ? buffer_bytes(region->buffer) : region_bytes(region));
}

void object_to(Interpreter *in, const Ast *where, const char *reason)
{
    if (!in->findings->objection.reason)
        in->findings->objection = (Objection){reason, where};
}

void lose_track(Interpreter *in, const Ast *where, const char *reason)
{
    object_to(in, where, reason);
    in->findings->lost = true;
}

void add_work(Interpreter *in, double operations)
{
    const Path *path = in->state.path;
    if (path && operations > 0)
        g_array_append_vals(in->execution->work, &(Work){path->all, path->by_data, operations * in->repeats},
                            1);
}

/* There is always a first leaf, so that a value of a type that is not known can be used like any other. */
Leaves leaves_new(Interpreter *in, int count)
{
    Leaves value = {count, ARENA_NEW(in->arena, Sym *, MAX(count, 1))};
    value.at[0] = in->symbols->no;
    return value;
}

Leaves leaves_one(Interpreter *in, Sym *only)
{
    Leaves value = leaves_new(in, 1);
    value.at[0] = only;
    return value;
}

Leaves leaves_opaque(Interpreter *in, const CType *type, const char *reason, const Ast *where)
{
    const GArray *leaves = type_leaves(in, type, where);
    Leaves value = leaves_new(in, (int)leaves->len);
    for (int i = 0; i < value.count; i++)
        value.at[i] = sym_opaque(in->symbols, g_array_index(leaves, Leaf, i).scalar, reason, where);
    return value;
}

static Sym *given_number(Interpreter *in, const ArgValue *value, Scalar type)
{
    Symbols *symbols = in->symbols;
    const Buffer *buffer = value->element.buffer;
    if (buffer) {
        Sym *element = sym_intern(
            symbols, &(struct Sym){SYM_ELEMENT, .type = buffer->type.scalar, .data = &value->element});
        return (scalar_is_float(type) ? c_convert : c_round)(in, element, buffer->type.scalar, type);
    }
    const Formula *formula = value->quantity.formula;
    if (!formula)
        return sym_number(symbols, type, value->quantity.number, true);
    Interval range = scalar_range(type);
    Extremes extremes;
    if (formula_is_linear(formula) && formula_extremes(formula, &extremes, NULL) &&
        extremes.least < extremes.most && interval_within((Interval){extremes.least, extremes.most}, range))
        range = (Interval){extremes.least, extremes.most};
    return sym_intern(symbols, &(struct Sym){SYM_UNIFORM, .type = type, .data = &value->quantity,
                                             .range = range, .depends = ON_STEPS});
}

static Leaves given_value(Interpreter *in, const Arg *arg, const Ast *parameter)
{
    const GArray *leaves = type_leaves(in, ast_type(in->tree, parameter), parameter);
    Type type = arg_value_type(arg);
    Leaves value = leaves_new(in, (int)leaves->len);
    bool unused = arg->kind == ARG_UNUSED, fits = unused || type_part_count(type) == value.count;
    for (int i = 0; i < value.count && fits; i++) {
        Leaf leaf = g_array_index(leaves, Leaf, i);
        fits = leaf.kind == CTYPE_NUMBER && leaf.scalar != SCALAR_HALF &&
               (unused || (type_part(type, i).scalar == leaf.scalar &&
                           type_part(type, i).offset == (size_t)leaf.offset));
        value.at[i] = unused ? sym_number(in->symbols, leaf.scalar, number_int(0), false)
                             : given_number(in, &arg->values[arg->value_count > 1 ? i : 0], leaf.scalar);
    }
    return fits ? value
                : leaves_opaque(in, ast_type(in->tree, parameter),
                                "it is given a value as bytes of another type", parameter);
}

static Leaves given_argument(Interpreter *in, const Arg *arg, const Ast *parameter, Memory *arrays)
{
    const Kernel *kernel = in->execution->kernel;
    const CType *type = ast_type(in->tree, parameter);
    const CType *sized = type->kind == CTYPE_POINTER ? &in->tree->types[type->inner] : type;
    if (arg->parameter->size && arg->parameter->kind != PARAMETER_SAMPLER && sized->kind != CTYPE_UNKNOWN &&
        (size_t)sized->size != arg->parameter->size)
        lose_track(in, parameter, "Clang and the driver disagree on the size of a parameter's type");
    int index = (int)(arg_array(kernel, arg) - kernel->args);
    switch (arg->parameter->kind) {
    case PARAMETER_VALUE: return given_value(in, arg, parameter);
    case PARAMETER_LOCAL: return leaves_one(in, local_pointer(in));
    case PARAMETER_SAMPLER: return leaves_one(in, sampler_value(in, arg->sampler));
    default:
        arrays[index] = (Memory){MEMORY_GLOBAL, index};
        return leaves_one(in, arg_extent(&kernel->args[index])
                                  ? sym_pointer(in->symbols, &arrays[index], in->symbols->no)
                                  : null_pointer(in));
    }
}

static void run_kernel(Interpreter *in, const Ast *function)
{
    const Kernel *kernel = in->execution->kernel;
    Leaves *args = ARENA_NEW(in->arena, Leaves, kernel->arg_count);
    Memory *arrays = ARENA_NEW(in->arena, Memory, kernel->arg_count);
    for (int i = 0; i < kernel->arg_count; i++)
        args[i] = given_argument(in, &kernel->args[i], ast_child(function, i), arrays);
    run_function(in, function, args, function);
    for (guint i = 0; i < in->slots->len && in->state.path; i++) {
        const Slot *slot = &g_array_index(in->slots, Slot, i);
        if (slot->cell && !slot->is_flag)
            cell_finish(in, slot->cell);
    }
}

static GArray *new_jumps(Arena *arena)
{
    GArray *states = arena_array(arena, sizeof(State));
    g_array_set_clear_func(states, state_clear);
    return states;
}

Execution *execute_launch(Arena *arena, const Kernel *kernel, const ImageForm *images)
{
    Execution *execution = ARENA_NEW(arena, Execution, 1);
    *execution = (Execution){.kernel = kernel,
                             .variables = arena_list(arena),
                             .work = arena_array(arena, sizeof(Work)),
                             .uses = arena_array(arena, sizeof(MemoryUse)),
                             .results = arena_array(arena, sizeof(MemoryUse))};
    Symbols *symbols = &execution->symbols;
    symbols_init(symbols, arena);
    Interpreter in = {execution,
                      symbols,
                      &execution->findings,
                      arena,
                      kernel->entry->tree,
                      images,
                      .state = {&(Path){NULL, symbols->yes, symbols->yes}, g_ptr_array_new()},
                      .breaks = new_jumps(arena),
                      .continues = new_jumps(arena),
                      .returns = new_jumps(arena),
                      .repeats = 1,
                      .fuel = FUEL,
                      .slots = arena_array(arena, sizeof(Slot)),
                      .memories = arena_table(arena, NULL, NULL),
                      .cells = arena_table(arena, NULL, NULL),
                      .leaves = arena_table(arena, NULL, NULL),
                      .tables = arena_table(arena, g_bytes_hash, g_bytes_equal)};
    const Ast *function = tree_kernel(in.tree, kernel->entry->name);
    if (!function || function->child_count != kernel->arg_count + 1)
        lose_track(&in, NULL, "Clang and the driver disagree on its parameters");
    for (int dim = 0; dim < 3; dim++) {
        bool used = dim < kernel->dims;
        if (used && kernel_launch_varies(kernel, dim))
            lose_track(&in, NULL, "its launch sizes are not known before the run");
        execution->ids[dim] =
            sym_variable(symbols, (Interval){0, used ? MAX(kernel->global[dim].number.i - 1, 0) : 0}, ON_IDS);
        if (!execution->ids[dim]->known)
            g_ptr_array_add(execution->variables, (void *)execution->ids[dim]);
    }
    if (!execution->findings.lost)
        run_kernel(&in, function);
    if (in.fuel <= 0 || symbols->tallest > TALLEST_VALUE)
        lose_track(&in, NULL, "it is too long to follow");
    symbols->given = symbols->yes;
    state_clear(&in.state);
    if (!execution->findings.lost)
        footprint_analyse(execution);
    return execution;
}
