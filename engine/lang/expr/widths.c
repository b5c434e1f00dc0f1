/* Integers whose width is free: indices, sizes, lets, and data of fewer than 32 bits. Arithmetic on them is
 * as wide as its range needs, so it does not wrap at 32 bits. */
#include "lang/expr/body.h"

static bool can_grow(Operation operation)
{
    return operation == DO_ADD || operation == DO_SUB || operation == DO_MUL || operation == DO_POWER ||
           operation == DO_SHL || operation == DO_NEG || operation == DO_ABS;
}

static bool fits(Scalar type, const Term *term)
{
    return scalar_holds(type, term->least, term->most);
}

static Term *apply_in(Code *code, Scalar type, const Function *function, Term *const *args)
{
    Term *cast[] = {term_cast(code, args[0], type), term_cast(code, args[function->arity - 1], type)};
    return term_apply(code, function, cast);
}

Term *term_apply_elastic(Code *code, const Function *function, Term *const *args)
{
    Term *result = term_apply(code, function, args);
    if (result && result->type == SCALAR_INT && !result->exact && !result->known &&
        can_grow(function->operation)) {
        Term *wide = apply_in(code, SCALAR_LONG, function, args);
        if (fits(SCALAR_INT, wide))
            return result;
        /* The product of two ushorts is far cheaper in 32 bits. */
        bool is_unsigned =
            fits(SCALAR_UINT, wide) && args[0]->least >= 0 && args[function->arity - 1]->least >= 0;
        return is_unsigned ? term_cast(code, apply_in(code, SCALAR_UINT, function, args), SCALAR_LONG) : wide;
    }
    return result && result->type == SCALAR_LONG && fits(SCALAR_INT, result)
               ? term_cast(code, result, SCALAR_INT)
               : result;
}
