/* The interpreter's expressions. */
#include "clc/interpreter.h"

static const CType *type_at(const Interpreter *in, const Ast *node)
{
    return ast_type(in->tree, node);
}

static Leaves not_followed(Interpreter *in, const Ast *node, const char *reason)
{
    lose_track(in, node, reason);
    return leaves_opaque(in, type_at(in, node), reason, node);
}

static Place locate(Interpreter *in, const Ast *node)
{
    const CType *type = type_at(in, node);
    Place place;
    uint64_t lanes = 0;
    switch (node->kind) {
    case AST_NAME: return place_of_variable(in, in->tree->nodes + node->value);
    case AST_DEREF: return (Place){run_expression(in, node + 1).at[0], type};
    case AST_MEMBER:
        return (Place){pointer_move(in, locate(in, node + 1).pointer, in->symbols->yes, node->value), type};
    case AST_LANES:
        place = locate(in, node + 1);
        for (int i = 0; i < type->count; i++) {
            uint64_t lane = (uint64_t)node->value >> 4 * i & 15;
            lanes |= (place.swizzled ? place.lanes >> 4 * lane & 15 : lane) << 4 * i;
        }
        return (Place){place.pointer, type, true, lanes};
    default: {
        Leaves value = run_expression(in, node->kind == AST_TEMPORARY ? node + 1 : node);
        place = place_declare(in, node, type);
        place_write(in, place, value, node);
        return place;
    }
    }
}

static Sym *is_not_null(Interpreter *in, Sym *pointer, const Ast *where)
{
    if (pointer->kind == SYM_SELECT)
        return sym_select(in->symbols, pointer->args[0], is_not_null(in, pointer->args[1], where),
                          is_not_null(in, pointer->args[2], where));
    if (pointer->kind == SYM_POINTER &&
        (pointer->data != null_pointer(in)->data || sym_is(pointer->args[0], 0)))
        return pointer->data == null_pointer(in)->data ? in->symbols->no : in->symbols->yes;
    return sym_truth(in->symbols, sym_opaque(in->symbols, SCALAR_INT, "it tests a pointer", where));
}

static Sym *truth(Interpreter *in, Sym *value, const CType *type, const Ast *where)
{
    if (type->scalar == SCALAR_HALF)
        value = c_convert(in, value, SCALAR_HALF, SCALAR_FLOAT);
    return type->kind == CTYPE_POINTER ? is_not_null(in, value, where) : sym_truth(in->symbols, value);
}

Sym *run_condition(Interpreter *in, const Ast *node)
{
    return truth(in, run_expression(in, node).at[0], type_at(in, node), node);
}

static Leaves convert(Interpreter *in, Leaves value, const CType *from, const CType *to, const Ast *where)
{
    if (to->kind == CTYPE_VOID)
        return leaves_new(in, 0);
    if (to->kind == CTYPE_BOOL)
        return leaves_one(in, truth(in, value.at[0], from, where));
    if (to->kind == CTYPE_POINTER && from->kind != CTYPE_POINTER && sym_is(value.at[0], 0))
        return leaves_one(in, null_pointer(in));
    if ((to->kind == CTYPE_POINTER) != (from->kind == CTYPE_POINTER) || from->kind == CTYPE_UNKNOWN)
        return leaves_opaque(in, to, "it takes a pointer for a number", where);
    if (to->kind != CTYPE_NUMBER)
        return value;
    Leaves result = leaves_new(in, to->count);
    for (int i = 0; i < to->count; i++)
        result.at[i] = c_convert(in, leaves_lane(value, i), from->scalar, to->scalar);
    return result;
}

/* Lanes of another size are cut from, or made of, the unsigned integers that hold the same bits. */
static Leaves reinterpret(Interpreter *in, Leaves value, const CType *from, const CType *to, const Ast *where)
{
    Symbols *symbols = in->symbols;
    int old = (int)scalar_size(from->scalar), size = (int)scalar_size(to->scalar);
    if (from->kind != CTYPE_NUMBER || to->kind != CTYPE_NUMBER || to->count * size > value.count * old)
        return leaves_opaque(in, to, "it reinterprets something that is not a number", where);
    Leaves result = leaves_new(in, to->count);
    for (int i = 0; i < to->count; i++) {
        Sym *bits = symbols->no;
        for (int at = 0; at < size && old != size; at += old) {
            Sym *lane = sym_reinterpret(in->symbols, value.at[(i * size + at) / old], from->scalar,
                                        scalar_integer((size_t)old, false));
            lane = sym_exact(symbols, OP_FLOOR_DIV, lane,
                             sym_integer(symbols, (Wide)1 << 8 * (i * size % old), false));
            bits = sym_add(symbols, bits, INT64_C(1) << 8 * at, lane);
        }
        Scalar plain = scalar_integer((size_t)size, false);
        result.at[i] = old == size ? sym_reinterpret(in->symbols, value.at[i], from->scalar, to->scalar)
                                   : sym_reinterpret(in->symbols, sym_wrap(symbols, bits, plain, false),
                                                     plain, to->scalar);
    }
    return result;
}

static Leaves list(Interpreter *in, const Ast *node)
{
    const GArray *leaves = type_leaves(in, type_at(in, node), node);
    Leaves result = leaves_new(in, (int)leaves->len);
    int count = 0;
    FOR_CHILDREN (child, node) {
        Leaves part = run_expression(in, child);
        for (int i = 0; i < part.count && count < result.count; i++)
            result.at[count++] = part.at[i];
    }
    for (; count < result.count; count++) {
        Leaf leaf = g_array_index(leaves, Leaf, count);
        result.at[count] = leaf.kind == CTYPE_POINTER
                               ? null_pointer(in)
                               : sym_number(in->symbols, leaf.scalar, number_int(0), false);
    }
    return result;
}

/* A true lane of a vector is -1. */
static Sym *as_result(Interpreter *in, Sym *condition, const CType *type)
{
    return type->count > 1 ? sym_add(in->symbols, in->symbols->no, -1, condition) : condition;
}

static Leaves unary(Interpreter *in, const Ast *node)
{
    Symbols *symbols = in->symbols;
    const CType *type = type_at(in, node);
    Leaves value = run_expression(in, node + 1), result = leaves_new(in, value.count);
    for (int i = 0; i < value.count; i++) {
        Sym *a = value.at[i];
        if (node->op == C_NOT)
            result.at[i] = as_result(in, sym_not(symbols, truth(in, a, type_at(in, node + 1), node)), type);
        else if (node->op == C_INVERT)
            result.at[i] = sym_wrap(symbols, sym_add(symbols, sym_integer(symbols, -1, false), -1, a),
                                    type->scalar, false);
        else if (node->op == C_ADD)
            result.at[i] = a;
        else if (sym_is_real(a) && type->scalar != SCALAR_HALF)
            result.at[i] = sym_machine(symbols, OP_NEG, NULL, type->scalar, type->scalar, a, NULL, NULL);
        else
            result.at[i] = c_operate(in, C_SUB, type->scalar, symbols->no, a, node);
    }
    return result;
}

static Sym *operate_on_pointers(Interpreter *in, COperator op, Sym *a, Sym *b, int size, const Ast *where)
{
    Symbols *symbols = in->symbols;
    if ((op == C_EQ || op == C_NE) && (a == null_pointer(in) || b == null_pointer(in))) {
        Sym *differ = is_not_null(in, a == null_pointer(in) ? b : a, where);
        return op == C_NE ? differ : sym_not(symbols, differ);
    }
    if (a->kind != SYM_POINTER || b->kind != SYM_POINTER || a->data != b->data ||
        a->data == local_pointer(in)->data)
        return sym_opaque(symbols, op == C_SUB ? SCALAR_LONG : SCALAR_INT,
                          "it compares pointers to different arrays", where);
    Sym *result = c_operate(in, op, SCALAR_LONG, sym_address(symbols, a->args[0], G_MAXINT64),
                            sym_address(symbols, b->args[0], G_MAXINT64), where);
    return op == C_SUB ? sym_exact(symbols, OP_FLOOR_DIV, result, sym_integer(symbols, size, false)) : result;
}

/* `type` is that of the result. */
static Leaves operate(Interpreter *in, COperator op, Leaves a, const CType *left, Leaves b,
                      const CType *right, const CType *type, const Ast *where)
{
    if (right->kind == CTYPE_POINTER && left->kind != CTYPE_POINTER)
        return operate(in, op, b, right, a, left, type, where);
    if (left->kind == CTYPE_POINTER) {
        int size = in->tree->types[left->inner].size;
        if (size == 0)
            lose_track(in, where, "it uses a type whose layout is not known");
        return leaves_one(in, right->kind == CTYPE_POINTER
                                  ? operate_on_pointers(in, op, a.at[0], b.at[0], size, where)
                                  : pointer_move(in, a.at[0], b.at[0], op == C_SUB ? -size : size));
    }
    Leaves result = leaves_new(in, MAX(a.count, b.count));
    for (int i = 0; i < result.count; i++) {
        Sym *lane = c_operate(in, op, left->scalar, leaves_lane(a, i), leaves_lane(b, i), where);
        result.at[i] = op >= C_LT ? as_result(in, lane, type) : lane;
    }
    return result;
}

/* As compilers do, a product of floats is rounded together with the sum that it is written in. */
static Leaves contract(Interpreter *in, COperator op, Leaves sum, const Leaves *sides,
                       const Ast *const *nodes)
{
    Symbols *symbols = in->symbols;
    int side = 0;
    while (side < 2 && (nodes[side]->kind != AST_BINARY || nodes[side]->op != C_MUL))
        side++;
    if ((op != C_ADD && op != C_SUB) || side == 2 || !(in->tree->nodes->flags & AST_CONTRACTS))
        return sum;
    for (int i = 0; i < sum.count; i++) {
        Sym *product = leaves_lane(sides[side], i), *other = leaves_lane(sides[!side], i),
            *first = product->args[0];
        Scalar type = product->type;
        if (product->kind != SYM_MACHINE || product->op != OP_MUL || product->known ||
            sum.at[i]->kind != SYM_MACHINE)
            continue;
        Sym **subtracted = side ? &first : &other;
        if (op == C_SUB)
            *subtracted = sym_machine(symbols, OP_NEG, NULL, type, type, *subtracted, NULL, NULL);
        sum.at[i] = c_call(in, "mad", type, first, product->args[1], other);
    }
    return sum;
}

static Leaves binary(Interpreter *in, const Ast *node)
{
    const Ast *left = node + 1, *right = ast_child(node, 1);
    if ((node->op == C_AND || node->op == C_OR) && type_at(in, node)->count == 1) {
        Sym *first = run_condition(in, left);
        State decided = state_split(in, node->op == C_AND ? first : sym_not(in->symbols, first));
        Sym *second = in->state.path ? run_condition(in, right) : first;
        state_join(in, decided);
        return leaves_one(in, (node->op == C_AND ? sym_all : sym_any)(in->symbols, first, second));
    }
    Leaves a = run_expression(in, left), b = run_expression(in, right);
    if (node->op == C_COMMA)
        return b;
    Leaves result =
        operate(in, node->op, a, type_at(in, left), b, type_at(in, right), type_at(in, node), node);
    return contract(in, node->op, result, (Leaves[]){a, b}, (const Ast *[]){left, right});
}

static Leaves assign(Interpreter *in, const Ast *node)
{
    const Ast *source = ast_child(node, 1);
    Leaves value = run_expression(in, source);
    Place place = locate(in, node + 1);
    if (node->op) {
        const CType *working = &in->tree->types[node->value];
        Leaves old = convert(in, place_read(in, place, node), place.type, working, node);
        Leaves result = operate(in, node->op, old, working, value, type_at(in, source), working, node);
        result = contract(in, node->op, result, (Leaves[]){old, value}, (const Ast *[]){node + 1, source});
        value = convert(in, result, working, place.type, node);
    }
    place_write(in, place, value, node);
    return value;
}

static Leaves step(Interpreter *in, const Ast *node)
{
    Place place = locate(in, node + 1);
    CType amount = {CTYPE_NUMBER, place.type->scalar, 1};
    Leaves old = place_read(in, place, node),
           one = leaves_one(in, sym_number(in->symbols, amount.scalar, number_int(1), false));
    Leaves value =
        operate(in, node->value > 0 ? C_ADD : C_SUB, old, place.type, one, &amount, place.type, node);
    if (place.type->kind == CTYPE_BOOL)
        value = convert(in, value, &amount, place.type, node);
    place_write(in, place, value, node);
    return node->flags & AST_IS_POSTFIX ? old : value;
}

static Leaves choice(Interpreter *in, const Ast *node)
{
    Symbols *symbols = in->symbols;
    const CType *type = type_at(in, node);
    bool by_lane = type_at(in, node + 1)->count > 1;
    Leaves test = by_lane ? run_expression(in, node + 1) : leaves_one(in, run_condition(in, node + 1)),
           sides[2];
    State other = by_lane ? (State){0} : state_split(in, test.at[0]);
    for (int side = 0; side < 2; side++) {
        const Ast *child = ast_child(node, side + 1);
        sides[side] = in->state.path ? convert(in, run_expression(in, child), type_at(in, child), type, node)
                                     : (Leaves){0};
        if (side == 0 && !by_lane)
            other = state_swap(in, other);
    }
    state_join(in, other);
    if (!sides[0].at || !sides[1].at)
        return sides[0].at ? sides[0] : sides[1].at ? sides[1] : leaves_opaque(in, type, "", node);
    Leaves result = leaves_new(in, MIN(sides[0].count, sides[1].count));
    for (int i = 0; i < result.count; i++)
        result.at[i] = sym_select(
            symbols, by_lane ? sym_compare(symbols, OP_LT, leaves_lane(test, i), symbols->no) : test.at[0],
            sides[0].at[i], sides[1].at[i]);
    return result;
}

static Leaves call(Interpreter *in, const Ast *node)
{
    const Ast *function = in->tree->nodes + node->value;
    if (function->child_count != node->child_count + 1)
        return not_followed(in, node, "it calls a function with the wrong number of arguments");
    Leaves *args = ARENA_NEW(in->arena, Leaves, node->child_count), *arg = args;
    FOR_CHILDREN (child, node)
        *arg++ = run_expression(in, child);
    return run_function(in, function, args, node);
}

Leaves run_expression(Interpreter *in, const Ast *node)
{
    const CType *type = type_at(in, node);
    in->fuel--;
    in->findings->length++;
    switch (node->kind) {
    case AST_NUMBER:
        return leaves_one(in, scalar_is_float(type->scalar)
                                  ? sym_real(in->symbols, type->scalar, node->real, false)
                                  : sym_wrap(in->symbols, sym_integer(in->symbols, node->value, false),
                                             type->scalar, false));
    case AST_NAME:
    case AST_DEREF:
    case AST_MEMBER:
    case AST_LANES: return place_read(in, locate(in, node), node);
    case AST_READ:
    case AST_TEMPORARY: return run_expression(in, node + 1);
    case AST_LIST: return list(in, node);
    case AST_ADDRESS: return leaves_one(in, locate(in, node + 1).pointer);
    case AST_CAST: return convert(in, run_expression(in, node + 1), type_at(in, node + 1), type, node);
    case AST_REINTERPRET:
        return reinterpret(in, run_expression(in, node + 1), type_at(in, node + 1), type, node);
    case AST_UNARY: return unary(in, node);
    case AST_BINARY: return binary(in, node);
    case AST_ASSIGN: return assign(in, node);
    case AST_STEP: return step(in, node);
    case AST_CHOICE: return choice(in, node);
    case AST_CALL: return call(in, node);
    case AST_BUILTIN: return call_builtin(in, node);
    default:
        return not_followed(in, node,
                            arena_printf(in->arena, "it uses %s",
                                         node->name ? ast_name(in->tree, node) : "a statement as a value"));
    }
}
