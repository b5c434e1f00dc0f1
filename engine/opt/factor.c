#include "opt/factor.h"

#include "ir/queries.h"
#include "ir/rewrite.h"

/* In loads and operations. Keeping a row costs a store, and a load for each use. */
enum { SHIFTED_LOAD = 2, LEAST_SAVING = 10 };

static int convert_first(Rewrite *rewrite, Instr cast)
{
    Instr shift = *rewrite_instr(rewrite, cast.args[0]);
    if (shift.op != OP_SHIFT)
        return rewrite_emit(rewrite, cast);
    cast.args[0] = shift.args[0];
    shift.args[0] = convert_first(rewrite, cast);
    shift.type = cast.type;
    return rewrite_emit(rewrite, shift);
}

/* A CPU widens integers as it loads them, and narrow lines take less of its cache. */
static int move_conversion(Rewrite *rewrite, const Splice *splice, int value, const Instr *instr,
                           const Access *read)
{
    (void)value, (void)read;
    const Target *target = splice->data;
    if (instr->op != OP_CAST || rewrite_instr(rewrite, instr->args[0])->op != OP_SHIFT ||
        scalar_size(instr->type) > sizeof(float) || (target->cpu && !scalar_is_float(instr->type)))
        return -1;
    return convert_first(rewrite, *instr);
}

/* An instruction seen as `base`, shifted by `dy` rows. */
typedef struct {
    int base, dy;
    Border border;
    bool fixed; /* the same at every point */
    int cost;   /* of computing it for one row */
} Form;

typedef struct {
    int axis_y;
    Form *forms; /* by instruction; bases are values of the rewrite in hand */

    bool *chosen; /* by instruction, after the first round */
} Factoring;

/* Beyond a zero border the shifted result is 0, so the operation must give 0 for zeros. */
static bool keeps_zero(Op op)
{
    return op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_CAST || (op >= OP_MIN && op <= OP_XOR);
}

static Form form_of(Rewrite *rewrite, const Factoring *factoring, const Instr *old, Instr instr, int own)
{
    if (instr.op == OP_SHIFT && instr.axis != factoring->axis_y)
        return (Form){own};
    if (instr.op == OP_SHIFT)
        return (Form){instr.args[0], instr.offset, instr.border,
                      .cost = rewrite_instr(rewrite, instr.args[0])->op == OP_SHIFT ? SHIFTED_LOAD : 1};
    Form form = {own, .fixed = instr.op != OP_LOAD && instr.op != OP_INDEX}, shared = {.cost = 1};
    bool alike = instr.op != OP_PACK && instr.op != OP_APPLY, all_shifted = true;
    for (int i = 0; i < instr.arg_count; i++) {
        Form arg = factoring->forms[old->args[i]];
        form.fixed = form.fixed && arg.fixed;
        all_shifted = all_shifted && !arg.fixed;
        if (arg.fixed)
            continue;
        alike =
            alike && arg.dy != 0 && (shared.dy == 0 || (shared.dy == arg.dy && shared.border == arg.border));
        shared = (Form){0, arg.dy, arg.border, .cost = shared.cost + arg.cost};
        instr.args[i] = arg.base;
    }
    if (!alike || shared.dy == 0 || (shared.border == BORDER_ZERO && !(all_shifted && keeps_zero(instr.op))))
        return form;
    shared.base = rewrite_emit(rewrite, instr);
    return shared;
}

static int shift_last(Rewrite *rewrite, const Splice *splice, int value, const Instr *instr,
                      const Access *read)
{
    Factoring *factoring = splice->data;
    int own = read ? rewrite_load(rewrite, read, instr->type, instr->offset) : rewrite_emit(rewrite, *instr);
    Form form = factoring->forms[value] =
        form_of(rewrite, factoring, &splice->stage->code[value], *instr, own);
    if (!factoring->chosen[value] || form.dy == 0)
        return own;
    return rewrite_emit(rewrite, (Instr){OP_SHIFT,
                                         instr->type,
                                         1,
                                         {form.base},
                                         .axis = factoring->axis_y,
                                         .offset = form.dy,
                                         .border = form.border});
}

static Stage *rewritten(Pipeline *pipeline, const Splice *splice)
{
    Rewrite *rewrite = rewrite_new(pipeline->arena, &splice->stage->domain, 0);
    rewrite_splice_whole(rewrite, splice);
    return rewrite_finish(rewrite);
}

Stage *stage_factor(Pipeline *pipeline, const Stage *stage, int axis_y)
{
    Stage *converted =
        rewritten(pipeline, &(Splice){stage, .replace = move_conversion, .data = (void *)pipeline->target});
    g_autofree Form *forms = g_new0(Form, converted->code_count);
    g_autofree bool *chosen = g_new0(bool, converted->code_count);
    g_autofree int *rows = g_new0(int, 2 * (gsize)converted->code_count);
    Factoring factoring = {axis_y, forms, .chosen = chosen};
    Splice splice = {converted, .replace = shift_last, .data = &factoring};

    /* A first round only finds the forms, to count the rows that want each base. */
    rewritten(pipeline, &splice);
    bool any = false;
    for (int value = 0; value < converted->code_count; value++)
        rows[forms[value].base]++;
    for (int value = 0; value < converted->code_count; value++) {
        chosen[value] = converted->code[value].op != OP_SHIFT &&
                        (rows[forms[value].base] - 1) * forms[value].cost >= LEAST_SAVING;
        any = any || chosen[value];
    }
    return any ? rewritten(pipeline, &splice) : converted;
}
