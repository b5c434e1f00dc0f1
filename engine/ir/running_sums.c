#include "ir/running_sums.h"

#include "ir/builder.h"

Stage *stage_running_sums(Arena *arena, const Region *out, const Region *in, int axis)
{
    Shape shape = region_shape(in), domain = {shape.rank - 1};
    for (int i = 0; i < domain.rank; i++)
        domain.dims[i] = shape.dims[i + (i >= axis)];
    g_auto(Code) code;
    code_begin(&code, &domain);
    Term *zero = term_size(&code, 0),
         *counter = term_counter(&code, 0, zero, term_size(&code, shape.dims[axis]));
    const Read *sides[2];
    for (int side = 0; side < 2; side++) {
        const Region *region = side ? out : in;
        Term *positions[MAX_RANK];
        for (int i = 0; i < region->buffer->shape.rank; i++)
            positions[i] = zero;
        for (int i = 0; i < shape.rank; i++)
            if (region->axes[i] >= 0)
                positions[region->axes[i]] = i == axis ? counter : term_axis(&code, i - (i > axis));
        sides[side] = code_access(&code, region, positions, NULL);
    }
    Scalar type = out->buffer->type.scalar;
    Term *before = term_state(&code, counter, term_cast(&code, zero, type));
    Term *sum =
        term_binary(&code, OP_ADD, before,
                    term_cast(&code, term_load(&code, sides[0], type_part(in->buffer->type, 0)), type));
    code_store(&code, sides[1], 0, sum, term_update(&code, before, sum, NULL));
    return code_build(&code, arena);
}
