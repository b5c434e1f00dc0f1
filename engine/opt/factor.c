#include "opt/factor.h"

#include "ir/splice.h"

/* In loads and operations. Keeping a row costs a store, and a load for each use. */
enum { SHIFTED_LOAD = 2, LEAST_SAVING = 10 };

static Term *convert_first(Code *code, Term *term, Scalar type)
{
    if (term->op != OP_SHIFT)
        return term_cast(code, term, type);
    return term_shift(code, convert_first(code, term->args[0], type), term->axis, term->offset, term->border);
}

static Term *move_conversion(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{

    const Instr *instr = &splice->stage->code[value];
    if (instr->op != OP_CAST || splice->terms[instr->args[0]]->op != OP_SHIFT ||
        scalar_size(instr->type) > sizeof(float))
        return NULL;
    return convert_first(code, splice->terms[instr->args[0]], instr->type);
}

/* An instruction seen as `base`, shifted by `dy` rows. */
typedef struct {
    Term *base;
    int dy;
    Border border;
    bool fixed; /* the same at every point */
    int cost;   /* of computing it for one row */
} Shifted;

typedef struct {
    int axis_y;
    Shifted *forms;     /* by instruction */
    const bool *chosen; /* by instruction */
} Factoring;

static Shifted form_of(Code *code, const Factoring *factoring, const Instr *instr, Term *own)
{
    if (instr->op == OP_SHIFT && own->axis == factoring->axis_y)
        return (Shifted){own->args[0], own->offset, own->border,
                         .cost = own->args[0]->op == OP_SHIFT ? SHIFTED_LOAD : 1};
    Shifted form = {own, .fixed = instr->op != OP_LOAD && instr->op != OP_INDEX && instr->op != OP_SHIFT},
            shared = {.cost = 1};
    bool alike = instr->op <= OP_CALL, all_shifted = true;
    Term *bases[3] = {0};
    for (int i = 0; i < instr->arg_count; i++) {
        Shifted arg = factoring->forms[instr->args[i]];
        form.fixed = form.fixed && arg.fixed;
        all_shifted = all_shifted && !arg.fixed;
        bases[i] = arg.base;
        if (arg.fixed)
            continue;
        alike =
            alike && arg.dy != 0 && (shared.dy == 0 || (shared.dy == arg.dy && shared.border == arg.border));
        shared = (Shifted){NULL, arg.dy, arg.border, .cost = shared.cost + arg.cost};
    }
    if (!alike || shared.dy == 0 ||
        (shared.border == BORDER_ZERO && !(all_shifted && op_keeps_zero(instr->op))))
        return form;
    shared.base = instr->op == OP_CALL
                      ? term_call(code, instr->name, instr->type, bases[0], bases[1], bases[2])
                      : term_op(code, instr->op, instr->type, bases[0], bases[1], bases[2]);
    return shared;
}

static Term *shift_last(Code *code, Splice *splice, int value, const Read *read)
{
    Factoring *factoring = splice->data;
    Term *own = splice_instr(code, splice, value, read);
    Shifted form = factoring->forms[value] = form_of(code, factoring, &splice->stage->code[value], own);
    return factoring->chosen[value] && form.dy != 0
               ? term_shift(code, form.base, factoring->axis_y, form.dy, form.border)
               : own;
}

Stage *stage_factor(Arena *arena, const Stage *stage, int axis_y)
{
    Stage *converted = splice_alone(arena, (Splice){stage, .replace = move_conversion});
    g_autofree Shifted *forms = g_new0(Shifted, converted->code_count);
    g_autofree bool *chosen = g_new0(bool, converted->code_count);
    Splice splice = {converted, .replace = shift_last, .data = &(Factoring){axis_y, forms, chosen}};

    /* A first round only finds the forms, to count the rows that want each base. */
    g_auto(Code) code;
    code_begin(&code, &stage->domain);
    splice_code(&code, &splice);
    g_autofree int *rows = g_new0(int, code.terms->len);
    bool any = false;
    for (int value = 0; value < converted->code_count; value++)
        rows[forms[value].base->number]++;
    for (int value = 0; value < converted->code_count; value++) {
        chosen[value] = converted->code[value].op != OP_SHIFT &&
                        (rows[forms[value].base->number] - 1) * forms[value].cost >= LEAST_SAVING;
        any = any || chosen[value];
    }
    return any ? splice_alone(arena, splice) : converted;
}
