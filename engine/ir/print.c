#include "ir/print.h"

#include <inttypes.h>

static const char *const op_names[] = {"const",
                                       "uniform",
                                       "index",
                                       "load",
                                       "cast",
                                       "round",
                                       "bitcast",
                                       "neg",
                                       "add",
                                       "sub",
                                       "mul",
                                       "div",
                                       "floor_div",
                                       "mod",
                                       "shl",
                                       "shr",
                                       "abs",
                                       "min",
                                       "max",
                                       "and",
                                       "or",
                                       "xor",
                                       "lt",
                                       "le",
                                       "eq",
                                       "ne",
                                       "select",
                                       "call",
                                       "reduce_sum",
                                       "reduce_min",
                                       "reduce_max",
                                       "reduce_argmin",
                                       "reduce_argmax",
                                       "counter",
                                       "fold_sum",
                                       "fold_min",
                                       "fold_max",
                                       "state",
                                       "update",
                                       "result",
                                       "shift"};
G_STATIC_ASSERT(G_N_ELEMENTS(op_names) == OP_SHIFT + 1);

static const char *const border_names[] = {"", " clamp", " zero", " wrap", " reflect", " mirror"};

static void print_region(Region *region, bool writes, void *out)
{
    g_autofree char *name = region_text(region);
    g_string_append_printf(out, " %s %s", writes ? "writes" : "reads", name);
}

static void print_access(const Access *access, GString *out)
{
    g_autofree char *name = region_text(&access->region);
    g_string_append_printf(out, "%s(", name);
    for (const Subscript *at = access->at; at < access->at + access->region.buffer->shape.rank; at++) {
        g_string_append(out, at > access->at ? ", " : "");
        if (at->axis >= 0 && at->scale != 1)
            g_string_append_printf(out, "%" PRId64 " * ", at->scale);
        if (at->axis >= 0)
            g_string_append_printf(out, "i%d", at->axis);
        if (at->value >= 0)
            g_string_append_printf(out, "%sv%d", at->axis >= 0 ? " + " : "", at->value);
        if (at->offset != 0 || (at->axis < 0 && at->value < 0))
            g_string_append_printf(out, at->axis < 0 && at->value < 0 ? "%" PRId64 : "%+" PRId64, at->offset);
        g_string_append(out, border_names[at->border]);
    }
    g_string_append_c(out, ')');
}

static void print_instr(const Stage *stage, const Instr *instr, GString *out)
{
    char digits[NUMBER_TEXT_SIZE];
    g_string_append_printf(out, "%s %s", scalar_name(instr->type),
                           instr->name ? instr->name : op_names[instr->op]);
    for (int i = 0; i < instr->arg_count; i++)
        g_string_append_printf(out, " v%d", instr->args[i]);
    if (instr->op <= OP_UNIFORM)
        g_string_append_printf(out, " %s",
                               instr->value.formula ? formula_text(instr->value.formula)
                                                    : number_text(instr->value.number, instr->type, digits));
    if (instr->op == OP_INDEX || instr->op == OP_SHIFT)
        g_string_append_printf(out, " i%d", instr->axis);
    if (instr->op == OP_SHIFT)
        g_string_append_printf(out, "%+d%s", instr->offset, border_names[instr->border]);
    if (instr->op == OP_LOAD)
        print_access(&stage->reads[instr->read], g_string_append_c(out, ' '));
    if (instr->op == OP_LOAD && instr->offset != 0)
        g_string_append_printf(out, " byte %d", instr->offset);
}

static void print_stage(const Stage *stage, int indent, GString *out)
{
    g_autofree char *shape = shape_text(&stage->domain);
    g_string_append_printf(out, " over %s", shape);
    for (int axis = 0; axis < stage->domain.rank; axis++)
        if (stage->reduced >> axis & 1)
            g_string_append_printf(out, " reducing i%d", axis);
    for (int value = 0; value < stage->code_count; value++) {
        g_string_append_printf(
            out, "\n%*sv%d = ", indent + 2 * g_bit_nth_msf(stage->code[value].loops, -1) + 2, "", value);
        print_instr(stage, &stage->code[value], out);
    }
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        g_string_append_printf(out, "\n%*s", indent, "");
        print_access(&stage->writes[store->write], out);
        g_string_append_printf(out, " = v%d", store->value);
        if (store->during)
            g_string_append_printf(out, " in each turn of v%d", loop_counter(stage, store->during));
    }
}

static void print_scope(const Scope *scope, int indent, GString *out)
{
    FOR_EACH (Task, task, scope->tasks) {
        bool code = task->kind == TASK_STAGE && !task->tiling;
        const char *kind = code                        ? "stage"
                           : task->tiling              ? "tiles"
                           : task->kind == TASK_LOOP   ? "loop"
                           : task->kind == TASK_COPY   ? "copy"
                           : task->kind == TASK_FILL   ? "clear"
                           : task->kind == TASK_KERNEL ? "kernel"
                                                       : task->nodes[0]->element;
        g_string_append_printf(out, "%*s%s %s", indent, "", kind, task->nodes[task->node_count - 1]->name);
        if (code)
            print_stage(task->stage, indent + 4, out);
        else
            task_visit(task, print_region, out);
        if (task->kind == TASK_LOOP)
            g_string_append_printf(out, ", %" PRId64 " steps", task->loop->count);
        g_string_append_c(out, '\n');
        if (task->kind == TASK_LOOP)
            print_scope(&task->loop->body, indent + 4, out);
    }
}

void pipeline_print(const Pipeline *pipeline, GString *out)
{
    print_scope(&pipeline->once, 2, out);
    print_scope(&pipeline->main, 2, out);
}
