#include "ir/verify.h"

static bool arguments_fit(const Stage *stage, const Instr *instr)
{
    Scalar types[3] = {0};
    for (int i = 0; i < instr->arg_count; i++)
        types[i] = stage->code[instr->args[i]].type;
    Op op = instr->op;
    if (op >= OP_LT && op <= OP_NE)
        return instr->type == SCALAR_UCHAR && types[0] == types[1];
    if (op == OP_SELECT)
        return types[0] == SCALAR_UCHAR && types[1] == instr->type && types[2] == instr->type;
    if (op >= OP_NEG && op <= OP_XOR)
        return types[0] == instr->type && (instr->arg_count == 1 || types[1] == instr->type);
    if (op_folds(op) || op == OP_STATE)
        return stage->code[instr->args[0]].op == OP_COUNTER && types[1] == instr->type;
    if (op == OP_UPDATE || op == OP_RESULT)
        return stage->code[instr->args[0]].op == OP_STATE &&
               (op == OP_UPDATE ? types[1] == instr->type : stage->code[instr->args[1]].op == OP_UPDATE);
    if (op == OP_INDEX || op == OP_SHIFT)
        return instr->axis >= 0 && instr->axis < stage->domain.rank;
    return op != OP_LOAD || (instr->read >= 0 && instr->read < stage->read_count);
}

static const char *check_access(const Stage *stage, const Access *access)
{
    const Region *region = &access->region;
    for (int axis = 0; axis < region->buffer->shape.rank; axis++) {
        const Subscript *at = &access->at[axis];
        Span box = region->box[axis];
        if (at->axis >= stage->domain.rank || at->value >= stage->code_count)
            return "a subscript names an index or a value that does not exist";
        if (box.lo < 0 || box.hi > region->buffer->shape.dims[axis])
            return "a box lies outside its buffer";
        int64_t travel = at->axis < 0 ? 0 : at->scale * (stage->domain.dims[at->axis] - 1);
        if (at->border == BORDER_NONE && at->value < 0 && shape_count(&stage->domain) > 0 &&
            (at->offset + MIN(travel, 0) < 0 || at->offset + MAX(travel, 0) >= box.hi - box.lo))
            return "a subscript without a border leaves its box";
    }
    return NULL;
}

static const char *check_stage(const Stage *stage)
{
    const char *fault = NULL;
    for (int i = 0; i < stage->read_count + stage->write_count && !fault; i++)
        fault = check_access(stage, stage_access(stage, i));
    for (int value = 0, inputs[MAX_RANK]; value < stage->code_count && !fault; value++) {
        for (int i = instr_inputs(stage, &stage->code[value], inputs); i-- > 0;)
            if (inputs[i] < 0 || inputs[i] >= value)
                return "a value is used before it is made";
        if (!arguments_fit(stage, &stage->code[value]))
            return "an instruction has arguments of the wrong type or kind";
    }
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count && !fault; store++) {
        unsigned open = store->during ? stage->code[stage->code[store->during].args[1]].loops : 0;
        if (stage->code[store->value].loops & ~open)
            return "a loop's value is stored outside the loop";
        if ((size_t)store->offset + scalar_size(stage->code[store->value].type) >
            type_size(stage->writes[store->write].region.buffer->type))
            return "a store passes the end of its element";
    }
    return fault;
}

typedef struct {
    Pipeline *pipeline;
    bool *written; /* by buffer: in part at least, by now */
    const char *fault;
} Flowing;

static void check_region(Region *region, bool writes, void *data)
{
    Flowing *flowing = data;
    const Buffer *buffer = region->buffer;
    const GPtrArray *buffers = flowing->pipeline->buffers;
    if (buffer->id >= (int)buffers->len || buffers->pdata[buffer->id] != buffer)
        flowing->fault = "it touches a buffer that is not the pipeline's";
    else if (writes && (buffer->role == BUFFER_INPUT || buffer->role == BUFFER_CONST))
        flowing->fault = "it writes an input or a const";
    else if (!writes && !flowing->written[buffer->id] && buffer->role == BUFFER_TEMPORARY &&
             !region_reaches_nothing(region))
        flowing->fault =
            arena_printf(flowing->pipeline->arena, "it reads '%s' before anything writes it", buffer->name);
    else
        flowing->written[buffer->id] |= writes;
}

static const char *check_scope(Flowing *flowing, const Scope *scope)
{
    FOR_EACH (Task, task, scope->tasks) {
        if (task->kind == TASK_LOOP && check_scope(flowing, &task->loop->body))
            return flowing->fault;
        if (task->kind == TASK_STAGE && !task->tiling)
            flowing->fault = check_stage(task->stage);
        for (int i = 0; task->kind == TASK_STAGE && task->stage->band && i < task->stage->write_count; i++)
            flowing->written[task->stage->writes[i].region.buffer->id] = true;
        if (!flowing->fault)
            task_visit(task, check_region, flowing);
        if (flowing->fault)
            return flowing->fault = arena_printf(flowing->pipeline->arena, "in '%s', %s",
                                                 task->nodes[0]->name, flowing->fault);
    }
    return NULL;
}

const char *pipeline_verify(Pipeline *pipeline)
{
    g_autofree bool *written = g_new0(bool, pipeline->buffers->len + 1);
    Flowing flowing = {pipeline, written};
    return check_scope(&flowing, &pipeline->once) ? flowing.fault : check_scope(&flowing, &pipeline->main);
}
