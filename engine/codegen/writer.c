#include "codegen/writer.h"

#include <inttypes.h>
#include <string.h>

/* The text that a function's `format` and the arguments after it make. */
#define FORMATTED(result)                                                                                    \
    va_list args;                                                                                            \
    va_start(args, format);                                                                                  \
    const char *const result = arena_adopt(writer->arena, g_strdup_vprintf(format, args), g_free);           \
    va_end(args)

const char *text(Writer *writer, const char *format, ...)
{
    FORMATTED(made);
    return made;
}

const char *number(Writer *writer, int64_t value)
{
    return text(writer, "%" PRId64, value);
}

static Statement *add(Writer *writer, Statement statement)
{
    /* Anything but a fresh name may change what an expression means. */
    if (statement.kind != STATEMENT_LET || !strchr("tv", statement.name[0]) ||
        !g_ascii_isdigit(statement.name[1]))
        g_hash_table_remove_all(writer->defined);
    return statement_add(writer->arena, writer->at.statement, statement);
}

void emit_let(Writer *writer, const char *type, const char *name, const char *format, ...)
{
    FORMATTED(value);
    add(writer, (Statement){STATEMENT_LET, type, name, value});
}

void emit_index(Writer *writer, const char *name, const char *format, ...)
{
    FORMATTED(value);
    add(writer, (Statement){STATEMENT_LET, writer->idx, name, value});
}

void emit_variable(Writer *writer, const char *type, const char *name, const char *value)
{
    add(writer, (Statement){STATEMENT_VARIABLE, type, name, value});
}

void emit_set(Writer *writer, const char *name, const char *format, ...)
{
    FORMATTED(value);
    add(writer, (Statement){STATEMENT_SET, .name = name, .value = value});
}

void emit_do(Writer *writer, const char *format, ...)
{
    FORMATTED(value);
    add(writer, (Statement){STATEMENT_DO, .value = value});
}

void emit_barrier(Writer *writer)
{
    emit_do(writer, "barrier(CLK_LOCAL_MEM_FENCE)");
}

void emit_return_if(Writer *writer, const char *condition)
{
    emit_if(writer, "%s", condition);
    emit_do(writer, "return");
    emit_end(writer);
}

static Statement *enter(Writer *writer, Statement statement)
{
    Frame *outer = ARENA_COPY(writer->arena, Frame, &writer->at, 1);
    writer->at.statement = add(writer, statement);
    writer->at.outer = outer;
    writer->at.known = ARENA_COPY(writer->arena, bool, outer->known, outer->nest.stage->code_count);
    writer->at.loads = arena_array(writer->arena, sizeof(int));
    return writer->at.statement;
}

Statement *emit_for(Writer *writer, const char *name, const char *from, const char *to, const char *step)
{
    return enter(writer, (Statement){STATEMENT_FOR, writer->idx, name, from, to, step});
}

void emit_if(Writer *writer, const char *format, ...)
{
    FORMATTED(condition);
    enter(writer, (Statement){STATEMENT_IF, .value = condition});
}

void emit_block(Writer *writer)
{
    enter(writer, (Statement){STATEMENT_BLOCK});
}

void emit_else(Writer *writer)
{
    emit_end(writer);
    enter(writer, (Statement){STATEMENT_ELSE});
}

void emit_end(Writer *writer)
{
    writer->at = *writer->at.outer;
    g_hash_table_remove_all(writer->defined);
}

void writer_use(Writer *writer, const Stage *stage, int lanes)
{
    if (stage != writer->at.nest.stage)
        writer->at.nest = nest_around(writer->arena, &writer->at.nest, stage);
    writer->at.known = ARENA_NEW(writer->arena, bool, stage->code_count);
    writer->at.lanes = lanes;
    g_hash_table_remove_all(writer->defined);
}

const char *variable(Writer *writer, const char *type, const char *value)
{
    const char *name = text(writer, "t%d", writer->temporaries++);
    emit_variable(writer, type, name, value);
    return name;
}

const char *define(Writer *writer, const char *type, const char *value)
{
    const char *key = text(writer, "%s %s", type, value), *name = g_hash_table_lookup(writer->defined, key);
    if (name)
        return name;
    name = text(writer, "t%d", writer->temporaries++);
    add(writer, (Statement){STATEMENT_LET, type, name, value});
    g_hash_table_insert(writer->defined, (void *)key, (void *)name);
    return name;
}

const char *uniform_parameter(Writer *writer, const char *meaning, Scalar type, Quantity value)
{
    guint i = 0;
    for (; i < writer->uniforms->len; i++) {
        const Uniform *known = &g_array_index(writer->uniforms, Uniform, i);
        if (known->type == type && known->value.formula == value.formula &&
            known->value.number.u == value.number.u && strcmp(writer->meanings->pdata[i], meaning) == 0)
            break;
    }
    if (i == writer->uniforms->len) {
        g_array_append_val(writer->uniforms, ((Uniform){type, value}));
        g_ptr_array_add(writer->meanings, (void *)meaning);
    }
    return text(writer, "u%u", i);
}

const char *uniform(Writer *writer, const char *meaning, Scalar type, Quantity value)
{
    const char *changing = writer->by_step ? writer->by_step(writer, meaning, type, value) : NULL;
    return changing ? changing : uniform_parameter(writer, meaning, type, value);
}

const char *size_arg(Writer *writer, const char *meaning, int64_t value)
{
    return uniform(writer, meaning, writer->index, (Quantity){number_int(value)});
}

bool loop_is_short(const Writer *writer, int loop)
{
    return writer->schedule && writer->schedule->short_loops >> loop & 1;
}

const char *loop_arg(Writer *writer, int loop, const char *meaning, int64_t value)
{
    return loop_is_short(writer, loop) ? text(writer, "(%s)%s", writer->idx, number(writer, value))
                                       : size_arg(writer, meaning, value);
}

const char *lanes_type(Scalar scalar, int lanes)
{
    static const char *const longer[][2] = {[SCALAR_CHAR] = {"char32", "char64"},
                                            [SCALAR_UCHAR] = {"uchar32", "uchar64"},
                                            [SCALAR_SHORT] = {"short32"},
                                            [SCALAR_USHORT] = {"ushort32"}};
    if (lanes > OPENCL_LANES)
        return longer[scalar][lanes > 2 * OPENCL_LANES];
    return type_name((Type){TYPE_NUMBER, scalar == SCALAR_HALF ? SCALAR_FLOAT : scalar, lanes});
}

const char *lane_of(Writer *writer, const char *vector, int lane)
{
    return text(writer, "%s.s%x", vector, lane);
}

const char *vector_of(Writer *writer, Scalar scalar, const char *const *items, int count)
{
    return joined_text(writer, scalar, count, items, count);
}

const char *joined_text(Writer *writer, Scalar scalar, int lanes, const char *const *items, int count)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", items[i]);
    return text(writer, "(%s)(%s)", lanes_type(scalar, lanes), list->str);
}

int64_t gpu_group_size(const Writer *writer, int64_t wanted)
{
    while (wanted > 1 && (size_t)wanted > MIN(writer->target->group_size, writer->target->group_dims[0]))
        wanted /= 2;
    return wanted;
}

void spread_lanes(Writer *writer, const char *first, const char *gap)
{
    const char *type = lanes_type(writer->index, writer->at.lanes), *items[OPENCL_LANES];
    for (int lane = 0; lane < writer->at.lanes; lane++)
        items[lane] = text(writer, "%s + %d * %s", first, lane, gap);
    writer->at.layout = LANES_SPREAD;
    emit_let(writer, type, "at", "%s", vector_of(writer, writer->index, items, writer->at.lanes));
    emit_let(writer, type, "x", "min(at, (%s)(%s - 1))", type, loop_extent(writer, writer->at.nest.x));
}

const char *loop_name(Writer *writer, int loop)
{
    return loop == writer->at.nest.x ? "x" : text(writer, "i%d", loop);
}

const char *loop_extent(Writer *writer, int loop)
{
    return loop_arg(writer, loop, loop_name(writer, loop), writer->at.nest.extents[loop]);
}

/* A GPU has no instruction that divides, so it multiplies by a reciprocal from the host. Rounded up to 32
 * bits, that is exact for every int. */
const char *take_digit(Writer *writer, const char **position, int loop, int64_t count)
{
    const char *meaning = text(writer, "count %d", loop), *divisor = loop_arg(writer, loop, meaning, count),
               *whole = define(writer, writer->idx, *position);
    if (writer->target->cpu || writer->index != SCALAR_INT || writer->schedule->plain ||
        loop_is_short(writer, loop)) {
        *position = text(writer, "(u%s)%s / %s", writer->idx, whole, divisor);
    } else {
        int bits = count > 1 ? (int)g_bit_storage((gulong)count - 1) : 0;
        Quantity reciprocal = {number_int(ceil_div(INT64_C(1) << (31 + bits), count))};
        *position = text(writer, "mul_hi(2 * (uint)%s, %s) >> %s", whole,
                         uniform(writer, meaning, SCALAR_UINT, reciprocal),
                         size_arg(writer, text(writer, "bits %d", loop), bits));
    }
    *position = define(writer, writer->idx, *position);
    return text(writer, "(%s - %s * %s)", whole, *position, divisor);
}

void loops_decode(Writer *writer, unsigned loops, const char *position)
{
    for (int loop = writer->at.nest.x; loop-- > 0;)
        if (loops >> loop & 1)
            emit_index(writer, loop_name(writer, loop), "%s",
                       loops & ((1U << loop) - 1)
                           ? take_digit(writer, &position, loop, writer->at.nest.extents[loop])
                           : position);
}
