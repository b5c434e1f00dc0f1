/* Functions of values that have several parts: vectors, complex numbers and structs. */
#include "lang/expr/body.h"

Value value_new(Body *body, Type type)
{
    return (Value){type, ARENA_NEW(body->code.arena, Term *, type_part_count(type)), 1};
}

Value value_of(Body *body, Term *term)
{
    return (Value){type_of(term->type), ARENA_COPY(body->code.arena, Term *, &term, 1), 1};
}

Value value_elastic(Body *body, Term *term)
{
    Value value = value_of(body, term);
    value.elastic = term->type == SCALAR_INT || term->type == SCALAR_LONG;
    return value;
}

static bool refuse_array(Body *body, const Value *value, Where where)
{
    return REFUSE(body->context, where,
                  "this field is an array of %d\npick one of its elements, as in p.field[0]", value->count);
}

/* Part `i` of a value that is made to look like a larger one. */
static Term *spread(Body *body, const Value *value, int i, bool complex)
{
    if (!type_is_scalar(value->type))
        return value->parts[i];
    return complex && i == 1 ? term_const(&body->code, SCALAR_INT, number_int(0)) : value->parts[0];
}

/* The parts of a vector or complex number have one type, though weak ones stay weak. */
static void unify(Body *body, Value *value)
{
    int count = type_part_count(value->type);
    Scalar scalar = value->parts[0]->type;
    for (int i = 1; i < count; i++)
        scalar = value->parts[i]->type == scalar ? scalar : common_type(value->parts, count);
    value->type.scalar = value->type.kind == TYPE_COMPLEX ? float_type(value->parts, count) : scalar;
    for (int i = 0; i < count; i++)
        if (value->parts[i]->type != value->type.scalar)
            value->parts[i] = term_cast(&body->code, value->parts[i], value->type.scalar);
}

/* Applies the function part by part. With `complex` a real argument has an imaginary part of 0; without, it
 * goes with both parts. */
static bool apply_to_parts(Body *body, const Function *function, const Value *args, bool complex, Where where,
                           Value *result)
{
    Type type = args[0].type;
    for (int i = 1; i < function->arity; i++) {
        Type other = args[i].type;
        if (!type_is_scalar(type) && !type_is_scalar(other) &&
            (type.kind != other.kind || type.lanes != other.lanes ||
             (type.kind == TYPE_RECORD && !type_equal(type, other))))
            return REFUSE(body->context, where, "'%s' cannot combine %s and %s", function->name,
                          type_name(type), type_name(other));
        type = type_is_scalar(other) ? type : other;
    }
    Value made = value_new(body, type);
    made.elastic = type.kind == TYPE_NUMBER;
    for (int i = function->operation == DO_WHERE; i < function->arity; i++)
        made.elastic &=
            !scalar_is_float(args[i].type.scalar) && (args[i].elastic || args[i].type.scalar < SCALAR_INT);
    for (int part = 0, count = type_part_count(type); part < count; part++) {
        Term *terms[3] = {0};
        for (int i = 0; i < function->arity; i++)
            terms[i] = spread(body, &args[i], part, complex && (i > 0 || function->operation != DO_WHERE));
        if (!(made.parts[part] =
                  (made.elastic ? term_apply_elastic : term_apply)(&body->code, function, terms)))
            return REFUSE(body->context, where,
                          "'%s' needs integers, but has a float\nconvert it with int(x), or take its bits "
                          "with as_int(x)%s",
                          function->name,
                          function->operation == DO_BIT_XOR ? "; a power is written **"
                          : function->operation == DO_BIT_AND || function->operation == DO_BIT_OR
                              ? "; join comparisons with 'and' and 'or'"
                              : "");
        if (type.kind == TYPE_RECORD)
            made.parts[part] = term_cast(&body->code, made.parts[part], type_part(type, part).scalar);
    }
    if (type.kind != TYPE_RECORD)
        unify(body, &made);
    *result = made;
    return true;
}

static bool complex_power(Body *body, const Value *args, Where where, Value *result)
{
    const Term *exponent = args[1].parts[0];
    int64_t whole;
    if (!type_is_scalar(args[1].type) || !exponent->literal ||
        !number_whole(exponent->value.number, &whole) || whole < 1 || whole > 16)
        return body_define(body, function_of(DO_POWER)->complex, args, 2, where, result);
    for (*result = args[0]; whole > 1; whole--)
        if (!value_apply(body, function_of(DO_MUL), (Value[]){*result, args[0]}, where, result))
            return false;
    return true;
}

static bool apply_to_complex(Body *body, const Function *function, const Value *args, Where where,
                             Value *result)
{
    Operation operation = function->operation;
    for (int i = 0; i < function->arity; i++)
        if (args[i].type.lanes > 1)
            return REFUSE(body->context, where, "'%s' cannot combine a complex number and %s", function->name,
                          type_name(args[i].type));
    bool scales = (operation == DO_MUL && type_is_scalar(args[0].type)) ||
                  ((operation == DO_MUL || operation == DO_DIV) && type_is_scalar(args[1].type));
    if (scales || operation == DO_ADD || operation == DO_SUB || operation == DO_NEG ||
        (operation == DO_WHERE && type_is_scalar(args[0].type)))
        return apply_to_parts(body, function, args, !scales, where, result);
    if (operation == DO_REAL || operation == DO_IMAG) {
        *result = value_of(body, args[0].parts[operation == DO_IMAG]);
        return true;
    }
    if (operation == DO_POWER)
        return complex_power(body, args, where, result);
    if (function->complex || operation == DO_DEFINED)
        return body_define(body, function->complex ? function->complex : function->definition, args,
                           function->arity, where, result);
    return REFUSE(body->context, where, "'%s' does not take complex numbers\nuse real(z), imag(z) or abs(z)",
                  function->name);
}

static bool reduce(Body *body, const Function *function, const Value *arg, Where where, Value *result)
{
    if (!body->reduced)
        return REFUSE(body->context, where, "unknown function '%s'\nuse a <reduce> node", function->name);
    bool locates = function->op == OP_REDUCE_ARGMIN || function->op == OP_REDUCE_ARGMAX;
    Value made = value_new(body, arg->type);
    for (int i = 0; i < type_part_count(arg->type); i++) {
        Term *term = arg->parts[i];
        if (function->op == OP_REDUCE_SUM || scalar_is_float(term->type))
            term = term_cast(&body->code, term, common_type(&term, 1));
        made.parts[i] =
            term_op(&body->code, function->op, locates ? SCALAR_LONG : term->type, term, NULL, NULL);
    }
    unify(body, &made);
    *result = made;
    return true;
}

static bool dot(Body *body, const Value *args, Where where, Value *result)
{
    Value products;
    if (!value_apply(body, function_of(DO_MUL), args, where, &products))
        return false;
    Term *sum = products.parts[0];
    for (int i = 1; i < products.type.lanes; i++)
        sum = (products.elastic ? term_apply_elastic : term_apply)(&body->code, function_of(DO_ADD),
                                                                   (Term *[]){sum, products.parts[i]});
    *result = (products.elastic ? value_elastic : value_of)(body, sum);
    return true;
}

static bool make_complex(Body *body, const Value *args, Where where, Value *result)
{
    if (!type_is_scalar(args[0].type) || !type_is_scalar(args[1].type))
        return REFUSE(body->context, where, "complex takes two real numbers");
    Value made = value_new(body, type_parse("cfloat"));
    made.parts[0] = args[0].parts[0];
    made.parts[1] = args[1].parts[0];
    unify(body, &made);
    *result = made;
    return true;
}

bool value_apply(Body *body, const Function *function, const Value *args, Where where, Value *result)
{
    Operation operation = function->operation;
    bool complex = false;
    for (int i = 0; i < function->arity; i++) {
        if (args[i].count > 1)
            return refuse_array(body, &args[i], where);
        if (args[i].type.kind == TYPE_RECORD && (operation != DO_WHERE || i == 0))
            return REFUSE(body->context, where, "'%s' does not take a %s\npick a field, as in p.%s",
                          function->name, type_name(args[i].type), args[i].type.record->fields[0].name);
        complex |= args[i].type.kind == TYPE_COMPLEX;
    }
    if (operation == DO_REDUCE)
        return reduce(body, function, args, where, result);
    if (operation == DO_COMPLEX)
        return make_complex(body, args, where, result);
    if (complex)
        return apply_to_complex(body, function, args, where, result);
    if (operation == DO_DOT)
        return dot(body, args, where, result);
    if (operation == DO_IMAG) {
        *result = value_of(body, term_const(&body->code, common_type(args->parts, 1), number_int(0)));
        return true;
    }
    if (operation == DO_DEFINED || operation == DO_REAL)
        return body_define(body, function->definition, args, function->arity, where, result);
    return apply_to_parts(body, function, args, false, where, result);
}

bool value_convert(Body *body, Type type, Term *(*convert)(Code *, Term *, Scalar), Where where, Value *value)
{
    Type from = value->type;
    if (value->count > 1)
        return refuse_array(body, value, where);
    if (!type_is_scalar(from) &&
        (from.kind != type.kind ||
         (from.kind == TYPE_RECORD ? !type_equal(from, type) : from.lanes != type.lanes)))
        return REFUSE(body->context, where, "cannot convert %s to %s\n%s", type_name(from), type_name(type),
                      from.kind == TYPE_COMPLEX  ? "use real(z), imag(z) or abs(z)"
                      : from.kind == TYPE_RECORD ? "pick a field"
                                                 : "pick lanes, as in v.x or v.xyz");
    Value made = value_new(body, type);
    for (int i = 0, count = type_part_count(type); i < count; i++)
        made.parts[i] = convert(&body->code, spread(body, value, i, type.kind == TYPE_COMPLEX),
                                type_part(type, i).scalar);
    *value = made;
    return true;
}

bool value_construct(Body *body, Type type, const Value *args, int count, Where where, Value *result)
{
    if (count == 1 && args->count == 1) {
        *result = *args;
        /* float(v) converts each lane, and double(z) both parts. */
        if (type_is_scalar(type) && (args->type.kind == TYPE_NUMBER ||
                                     (args->type.kind == TYPE_COMPLEX && type.scalar >= SCALAR_FLOAT)))
            type = (Type){args->type.kind, type.scalar, args->type.lanes};
        return value_convert(body, type, term_cast, where, result);
    }
    int wanted = type_part_count(type);
    int64_t given = 0;
    *result = value_new(body, type);
    for (int i = 0; i < count; i++)
        for (int part = 0; part < args[i].count * type_part_count(args[i].type); part++, given++)
            if (given < wanted)
                result->parts[given] =
                    term_cast(&body->code, args[i].parts[part], type_part(type, (int)given).scalar);
    return given == wanted || REFUSE(body->context, where, "%s takes %d numbers, not %" G_GINT64_FORMAT,
                                     type_name(type), wanted, given);
}

static Term *bitcast(Code *code, Term *term, Scalar type)
{
    return term->type == type
               ? term_cast(code, term, type)
               : term_op(code, OP_BITCAST, type, term_cast(code, term, term->type), NULL, NULL);
}

/* The bytes of a value that lie under one part of another type. */
static Term *gather_bytes(Code *code, const Value *value, Part part)
{
    size_t size = scalar_size(value->type.scalar), wanted = scalar_size(part.scalar);
    Term **first = value->parts + part.offset / size, *bits = NULL;
    if (size == wanted)
        return bitcast(code, *first, part.scalar);
    Scalar wide = scalar_integer(MAX(MAX(size, wanted), sizeof(int32_t)), false);
    for (size_t i = 0; i * size < wanted; i++) {
        Term *piece = term_cast(code, bitcast(code, first[i], scalar_integer(size, false)), wide);
        Term *count =
            term_const(code, wide, number_uint(8 * (size > wanted ? part.offset % size : i * size)));
        piece = term_op(code, size > wanted ? OP_SHR : OP_SHL, wide, piece, count, NULL);
        bits = bits ? term_op(code, OP_OR, wide, bits, piece, NULL) : piece;
    }
    return bitcast(code, term_cast(code, bits, scalar_integer(wanted, false)), part.scalar);
}

bool value_reinterpret(Body *body, Type type, const Value *arg, Where where, Value *result)
{
    Type from = arg->type;
    if (type_is_scalar(type) && from.kind == TYPE_NUMBER &&
        scalar_size(type.scalar) == scalar_size(from.scalar))
        type.lanes = from.lanes;
    if (arg->count > 1 || from.kind == TYPE_RECORD ||
        scalar_size(from.scalar) * (size_t)type_part_count(from) !=
            scalar_size(type.scalar) * (size_t)type_part_count(type))
        return REFUSE(
            body->context, where,
            "as_%s needs a value of %zu bytes, but this is a %s\ncast it first, as in as_float(uint(x))",
            type_name(type), type_size(type), type_name(from));
    *result = value_new(body, type);
    for (int i = 0; i < type_part_count(type); i++)
        result->parts[i] = gather_bytes(&body->code, arg, type_part(type, i));
    return true;
}

bool value_pick(Body *body, const Expr *field, Value *value)
{
    Member member;
    if (value->count > 1)
        return refuse_array(body, value, field->where);
    if (!evaluate_member(body->context, field, value->type, &member))
        return false;
    Value picked = member.swizzled ? value_new(body, member.type)
                                   : (Value){member.type, value->parts + member.first, member.count};
    for (int i = 0; member.swizzled && i < member.type.lanes; i++)
        picked.parts[i] = value->parts[member.lanes[i]];
    picked.elastic = value->elastic;
    *value = picked;
    return true;
}
