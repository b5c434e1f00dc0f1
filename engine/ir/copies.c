#include "ir/copies.h"

#include "ir/splice.h"

bool boxes_match(const Region *region, const Region *other, int match[MAX_RANK])
{
    Shape a = box_shape(region), b = box_shape(other);
    bool equal = shape_equal(&a, &b);
    for (int i = 0, j = 0; i < a.rank; i++) {
        match[i] = equal ? i : -1;
        if (equal || a.dims[i] == 1)
            continue;
        while (j < b.rank && b.dims[j] == 1)
            j++;
        if (j == b.rank || a.dims[i] != b.dims[j])
            return false;
        match[i] = j++;
    }
    return shape_count(&a) == shape_count(&b);
}

static void add(Scope *scope, Task *task)
{
    task->helps = true;
    g_ptr_array_add(scope->tasks, task);
}

/* A stage that fills `to` from `from`, whose axes go with those of `match`; or with zeros. */
static void add_stage(Pipeline *pipeline, Scope *scope, const Task *owner, const Region *from,
                      const int *match, const Region *to)
{
    Shape domain = box_shape(to);
    g_auto(Code) code;
    code_begin(&code, &domain);
    Term *positions[MAX_RANK];
    for (int axis = 0; from && axis < from->buffer->shape.rank; axis++)
        positions[axis] = match[axis] < 0 ? term_size(&code, 0) : term_axis(&code, match[axis]);
    for (int i = 0; i < type_part_count(to->buffer->type); i++) {
        Part part = type_part(to->buffer->type, i);
        Term *value = from ? term_read(&code, from, positions, NULL, part)
                           : term_const(&code, part.scalar, number_int(0));
        code_store(&code, code_access(&code, to, NULL, NULL), (int)part.offset, value, NULL);
    }
    add(scope,
        task_new_stage(pipeline, stage_squeeze(pipeline->arena, code_build(&code, pipeline->arena)), owner));
}

static bool is_run(const Region *region)
{
    return !region->moves && region_is_dense(region);
}

void scope_add_byte_copy(Pipeline *pipeline, Scope *scope, const Task *owner, const Region *from,
                         const Region *to)
{
    Task *task = task_new(pipeline, TASK_COPY, owner);
    task->bytes.from = *from;
    task->bytes.to = *to;
    add(scope, task);
}

void scope_add_copy(Pipeline *pipeline, Scope *scope, const Task *owner, const Region *from, const Region *to)
{
    int match[MAX_RANK];
    if (region_count(to) == 0)
        return;
    if (type_equal(from->buffer->type, to->buffer->type) && boxes_match(from, to, match)) {
        add_stage(pipeline, scope, owner, from, match, to);
        return;
    }
    Region source = is_run(from) ? *from : pipeline_buffer_like(pipeline, from);
    Region sink = is_run(to) ? *to : pipeline_buffer_like(pipeline, to);
    if (!is_run(from))
        scope_add_copy(pipeline, scope, owner, from, &source);
    scope_add_byte_copy(pipeline, scope, owner, &source, &sink);
    if (!is_run(to))
        scope_add_copy(pipeline, scope, owner, &sink, to);
}

void scope_add_zeros(Pipeline *pipeline, Scope *scope, const Task *owner, const Region *to)
{
    if (region_count(to) == 0)
        return;
    if (!is_run(to)) {
        add_stage(pipeline, scope, owner, NULL, NULL, to);
        return;
    }
    Task *task = task_new(pipeline, TASK_FILL, owner);
    task->bytes.to = *to;
    add(scope, task);
}

bool stage_is_copy(const Stage *stage)
{
    if (stage->store_count == 0 || stage->reduced || stage->read_count != 1 || stage->write_count != 1 ||
        !access_fills(stage, stage->writes))
        return false;
    const Region *from = &stage->reads[0].region, *to = &stage->writes[0].region;
    int match[MAX_RANK];
    if (!type_equal(from->buffer->type, to->buffer->type) || !boxes_match(from, to, match))
        return false;
    for (int axis = 0; axis < from->buffer->shape.rank; axis++) {
        const Subscript *at = &stage->reads[0].at[axis];
        bool spread = from->box[axis].hi - from->box[axis].lo > 1;
        const Subscript *written = spread ? &stage->writes[0].at[match[axis]] : at;
        if (!subscript_is_plain(at) || at->offset != 0 || !subscript_is_plain(written) ||
            at->axis != written->axis || (spread && at->axis < 0))
            return false;
    }
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
        if (stage->code[store->value].op != OP_LOAD || stage->code[store->value].offset != store->offset)
            return false;
    return true;
}
