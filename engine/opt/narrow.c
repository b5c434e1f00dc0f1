/* A temporary of integers takes the narrowest type that holds all that is stored in it. It moves fewer bytes,
 * and its readers learn its range from the type. */
#include "ir/splice.h"
#include "ir/usage.h"
#include "opt/passes.h"

/* Each array rebuilds its writers and readers, so small ones are not worth it. */
enum { FEWEST_ELEMENTS = 1 << 14, MOST_ARRAYS = 256 };

typedef struct {
    const Buffer *wide, *narrow;
} Narrowing;

static bool is_touched_by_stages(Touches touches)
{
    for (int i = 0; i < touches.count; i++)
        if (!task_open_stage(touches.at[i].task))
            return false;
    return touches.count > 0;
}

static Scalar narrowest_type(const Buffer *buffer, Touches writes)
{
    static const Scalar types[] = {SCALAR_UCHAR, SCALAR_CHAR, SCALAR_SHORT, SCALAR_USHORT, SCALAR_INT};
    int64_t least = 0, most = 0;
    for (const Touch *write = writes.at; write < writes.at + writes.count; write++) {
        const Stage *stage = write->task->stage;
        for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
            const Instr *value = &stage->code[store->value];
            if (stage->writes[store->write].region.buffer != buffer)
                continue;
            least = MIN(least, value->type == buffer->type.scalar ? value->least : INT64_MIN);
            most = MAX(most, value->most);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (scalar_holds(types[i], least, most))
            return types[i];
    return buffer->type.scalar;
}

static const Read *narrowed(Code *code, const Narrowing *narrowing, const Read *read)
{
    Read moved = *read;
    moved.region.buffer = narrowing->narrow;
    return read_intern(code, &moved);
}

static Term *load_narrow(Code *code, Splice *splice, int value, const Read *read)
{
    const Narrowing *narrowing = splice->data;
    if (!read || read->region.buffer != narrowing->wide)
        return NULL;
    return term_cast(code,
                     term_load(code, narrowed(code, narrowing, read), type_part(narrowing->narrow->type, 0)),
                     splice->stage->code[value].type);
}

static Stage *rebuild(Arena *arena, const Stage *stage, Narrowing *narrowing)
{
    g_auto(Code) code;
    code_begin(&code, &stage->domain);
    code.reduced = stage->reduced;
    Splice splice = {stage, .replace = load_narrow, .data = narrowing};
    Term **terms = splice_code(&code, &splice);
    for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
        const Access *write = &stage->writes[store->write];
        if (write->region.buffer != narrowing->wide)
            splice_store(&code, &splice, store);
        else
            code_store(&code, narrowed(&code, narrowing, splice_access(&code, &splice, write)), 0,
                       term_cast(&code, terms[store->value], narrowing->narrow->type.scalar),
                       store->during ? terms[store->during]->args[1] : NULL);
    }
    return code_build(&code, arena);
}

static bool loads_only_its_type(const Buffer *buffer, Touches reads)
{
    for (const Touch *read = reads.at; read < reads.at + reads.count; read++) {
        const Stage *stage = read->task->stage;
        for (const Instr *load = stage->code; load < stage->code + stage->code_count; load++)
            if (load->op == OP_LOAD && stage->reads[load->read].region.buffer == buffer &&
                load->type != buffer->type.scalar)
                return false;
    }
    return true;
}

static bool try_narrowing(Pipeline *pipeline, const Usage *usage, const Buffer *buffer)
{
    Touches sides[] = {usage_writes(usage, buffer), usage_reads(usage, buffer)};
    if (buffer->role != BUFFER_TEMPORARY || !type_is_scalar(buffer->type) ||
        scalar_is_float(buffer->type.scalar) || shape_count(&buffer->shape) < FEWEST_ELEMENTS ||
        !is_touched_by_stages(sides[0]) || !is_touched_by_stages(sides[1]))
        return false;
    Scalar type = narrowest_type(buffer, sides[0]);
    if (scalar_size(type) >= type_size(buffer->type) || !loads_only_its_type(buffer, sides[1]))
        return false;
    Narrowing narrowing = {buffer,
                           pipeline_buffer(pipeline, buffer->name, type_of(type), &buffer->shape).buffer};
    for (int side = 0; side < 2; side++)
        for (const Touch *touch = sides[side].at; touch < sides[side].at + sides[side].count; touch++)
            if (touch == sides[side].at || touch->task != touch[-1].task)
                touch->task->stage = rebuild(pipeline->arena, touch->task->stage, &narrowing);
    return true;
}

/* In the order of running, so that each range builds on those before. Only the tasks of the usage are needed,
 * and they stay true. */
void pass_narrow(Pipeline *pipeline)
{
    g_autoptr(GPtrArray) buffers = pipeline_stage_results(pipeline);
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    g_autoptr(Usage) usage = usage_new(pipeline);
    int narrowed_count = 0;
    FOR_EACH (const Buffer, buffer, buffers)
        if (narrowed_count < MOST_ARRAYS && g_hash_table_add(tried, (void *)buffer))
            narrowed_count += try_narrowing(pipeline, usage, buffer);
}
