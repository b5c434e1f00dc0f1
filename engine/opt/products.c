/* Finds large matrix products that are written as sums, and hands them to <matmul>, whose kernels pack their
 * operands or share them through local memory. */
#include "ir/builtin.h"
#include "ir/splice.h"
#include "opt/passes.h"

/* Anything smaller is as quick in a stage's register tiles, and there it fuses. */
enum { LEAST_SIDE = 256, LEAST_MULTIPLICATIONS = 1 << 28 };
/* On a GPU, though, a result with few rows or few columns leaves those tiles too few work-items. */
enum { LEAST_THIN_SIDE = 12 };

/* sum(left[…, k] * right[k, x] for k …), where x is the domain's last axis. All are numbers of
 * instructions. */
typedef struct {
    int fold, counter, left, right;
    Region result;
} Match;

/* Whether an instruction loads as many elements as an operand has, so that a copy takes no more room. */
static bool loads_matrix(const Stage *stage, int value, int64_t elements)
{
    const Instr *load = &stage->code[value];
    return load->op == OP_LOAD && region_count(&stage->reads[load->read].region) >= elements;
}

static bool find_product(const Target *target, const Stage *stage, Match *match)
{
    int last = stage->domain.rank - 1, counters = 0;
    for (int value = 0; value < stage->code_count; value++) {
        counters += stage->code[value].op == OP_COUNTER;
        match->fold = stage->code[value].op == OP_FOLD_SUM ? value : match->fold;
    }
    if (last < 1 || last >= MAX_RANK - 1 || stage->reduced || counters != 1 || !match->fold ||
        stage->domain.dims[last] < LEAST_THIN_SIDE)
        return false;
    const Instr *fold = &stage->code[match->fold], *term = &stage->code[fold->args[1]];
    int64_t columns = stage->domain.dims[last], rows = shape_count(&stage->domain) / columns,
            inner = stage->code[fold->args[0]].turns;
    if (term->op != OP_MUL || !scalar_is_float(fold->type) || MIN(MAX(rows, columns), inner) < LEAST_SIDE ||
        MIN(rows, columns) < (target->cpu ? LEAST_SIDE : LEAST_THIN_SIDE) ||
        rows * columns < LEAST_MULTIPLICATIONS / inner || inner > INT64_MAX / MAX(rows, columns))
        return false;
    g_autofree unsigned *varies = stage_variation(stage);
    bool swapped = varies[term->args[0]] >> last & 1;
    *match = (Match){match->fold, fold->args[0], term->args[swapped], term->args[!swapped]};
    return !(varies[match->left] >> last & 1) && varies[match->right] == 1U << last &&
           loads_matrix(stage, match->left, rows * inner) &&
           loads_matrix(stage, match->right, inner * columns);
}

static const Read *access_at_point(Code *code, const Region *region)
{
    Term *positions[MAX_RANK];
    for (int axis = 0; axis < code->domain.rank; axis++)
        positions[axis] = term_axis(code, axis);
    return code_access(code, region, positions, NULL);
}

/* The counter becomes the axis that `data` points to. */
static Term *count_along_axis(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Instr *instr = &splice->stage->code[value];
    if (instr->op != OP_COUNTER)
        return NULL;
    Term *turn = term_axis(code, *(const int *)splice->data);
    return term_cast(code, term_sum(code, splice->terms[instr->args[0]], 1, turn), instr->type);
}

/* Adds a stage that lays a factor out as a matrix. Where it lies so already, a later pass drops the copy. */
static Region add_operand(Pipeline *pipeline, Scope *scope, const Task *task, const Match *match, int factor)
{
    const Stage *stage = task->stage;
    bool left = factor == match->left;
    int last = stage->domain.rank - 1, inner_axis = left ? last : 0;
    Shape shape = left ? stage->domain : (Shape){2, {0, stage->domain.dims[last]}};
    shape.dims[inner_axis] = stage->code[match->counter].turns;
    Region operand = pipeline_buffer(pipeline, "operand", type_of(stage->code[factor].type), &shape);

    g_auto(Code) code;
    code_begin(&code, &shape);
    Term *indices[MAX_RANK];
    for (int axis = 0; axis <= last; axis++)
        indices[axis] = left == (axis == last) ? term_size(&code, 0) : term_axis(&code, left ? axis : 1);
    g_autofree bool *wanted = g_new0(bool, stage->code_count);
    wanted[factor] = true;
    stage_mark_inputs(stage, wanted);
    Term **terms =
        splice_code(&code, &(Splice){stage, indices, count_along_axis, &inner_axis, .wanted = wanted});
    code_store(&code, access_at_point(&code, &operand), 0, terms[factor], NULL);
    g_ptr_array_add(scope->tasks, task_new_stage(pipeline, code_build(&code, pipeline->arena), task));
    return operand;
}

static Term *load_result(Code *code, Splice *splice, int value, const Read *read G_GNUC_UNUSED)
{
    const Match *match = splice->data;
    return value == match->fold ? term_load(code, access_at_point(code, &match->result),
                                            type_part(match->result.buffer->type, 0))
                                : NULL;
}

static void split_product(Pipeline *pipeline, Scope *scope, Task *task)
{
    const Stage *stage = task_open_stage(task);
    Match match = {0};
    if (stage && find_product(pipeline->target, stage, &match)) {
        match.result =
            pipeline_buffer(pipeline, "product", type_of(stage->code[match.fold].type), &stage->domain);
        Region left = add_operand(pipeline, scope, task, &match, match.left);
        Region right = add_operand(pipeline, scope, task, &match, match.right);
        AttributeValue values[] = {{true, left}, {true, right}, {true, match.result}};
        Builtin node = {&matmul_node, task->nodes[0]->where,
                        ARENA_COPY(pipeline->arena, AttributeValue, values, G_N_ELEMENTS(values))};
        Task *product = task_new(pipeline, TASK_BUILTIN, task);
        product->builtin = ARENA_COPY(pipeline->arena, Builtin, &node, 1);
        g_ptr_array_add(scope->tasks, product);
        task->stage = splice_alone(pipeline->arena, (Splice){stage, .replace = load_result, .data = &match});
    }
    g_ptr_array_add(scope->tasks, task);
}

void pass_products(Pipeline *pipeline)
{
    pipeline_rewrite(pipeline, split_product);
}
