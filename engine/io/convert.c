#include "io/convert.h"

#include <string.h>

/* `count` neighbouring scalars of an element, which become as many of another type. */
typedef struct {
    Part from, to;
    size_t count;
    const char *field;
} Run;

struct Conversion {
    GArray *runs;
    size_t from_size, to_size;
    size_t filled; /* bytes of a converted element that the runs write */
};

static size_t packed_size(Type type)
{
    return type.kind == TYPE_NUMBER ? scalar_size(type.scalar) * (size_t)type.lanes : type_size(type);
}

static void add_run(Conversion *conversion, Run run)
{
    g_array_append_val(conversion->runs, run);
    conversion->filled += run.count * scalar_size(run.to.scalar);
}

static bool match(Conversion *conversion, Field from, Field to, const File *file, GError **error);

static bool match_records(Conversion *conversion, Field from, Field to, const File *file, GError **error)
{
    const Record *stored = from.type.record, *declared = to.type.record;
    for (int i = 0; i < declared->field_count; i++) {
        Field wanted = declared->fields[i], found = {0};
        g_autoptr(GString) names = g_string_new(NULL);
        for (int j = 0; j < stored->field_count && !found.name; j++) {
            g_string_append_printf(names, "%s%s", j ? ", " : "", stored->fields[j].name);
            if (strcmp(stored->fields[j].name, wanted.name) == 0)
                found = stored->fields[j];
        }
        if (!found.name)
            return file_fail(file, error,
                             "the records have no field '%s', which %s needs\ntheir fields are: %s",
                             wanted.name, declared->name, names->str);
        found.offset += from.offset;
        wanted.offset += to.offset;
        if (!match(conversion, found, wanted, file, error))
            return false;
    }
    return true;
}

static bool fail_to_match(Field from, Field to, const File *file, GError **error)
{
    if (to.name)
        return file_fail(file, error, "the field '%s' holds %d of %s, which cannot become %d of %s", to.name,
                         from.count, type_name(from.type), to.count, type_name(to.type));
    if (to.type.kind == TYPE_RECORD)
        return file_fail(file, error,
                         "holds %s, not records of %s\nsave a NumPy structured array or a CSV file",
                         type_name(from.type), type_name(to.type));
    return file_fail(file, error, "holds %s, which cannot become %s\ndeclare the input %s",
                     from.type.kind == TYPE_RECORD ? "records" : "complex numbers", type_name(to.type),
                     from.type.kind == TYPE_RECORD ? "with a <struct> as its type" : "as cfloat or cdouble");
}

/* Adds the runs that turn one field into another. A whole element is a field with no name. */
static bool match(Conversion *conversion, Field from, Field to, const File *file, GError **error)
{
    bool records = to.type.kind == TYPE_RECORD;
    int lanes = records ? 1 : to.type.lanes, from_lanes = from.type.kind == TYPE_NUMBER ? from.type.lanes : 1;
    /* An array of three-lane vectors may come with its padding, as a fourth lane. */
    bool counts_agree =
        from.count * from_lanes == to.count * lanes || (lanes == 3 && from.count == to.count * 4);
    if (records != (from.type.kind == TYPE_RECORD) || !counts_agree ||
        (from.type.kind == TYPE_COMPLEX && to.type.kind != TYPE_COMPLEX))
        return fail_to_match(from, to, file, error);

    size_t from_step = packed_size(from.type) * (size_t)from.count / (size_t)to.count;
    for (int i = 0; i < to.count; i++, from.offset += from_step, to.offset += type_size(to.type)) {
        if (records && !match_records(conversion, from, to, file, error))
            return false;
        if (!records)
            add_run(conversion, (Run){{from.type.scalar, from.offset},
                                      {to.type.scalar, to.offset},
                                      from.type.kind == TYPE_COMPLEX ? 2 : (size_t)lanes,
                                      to.name});
    }
    return true;
}

Conversion *conversion_new(Type from, Type to, const File *file, GError **error)
{
    Conversion *conversion = g_new(Conversion, 1);
    *conversion = (Conversion){g_array_new(FALSE, FALSE, sizeof(Run)), packed_size(from), type_size(to)};
    if (match(conversion, (Field){.type = from, .count = 1}, (Field){.type = to, .count = 1}, file, error))
        return conversion;
    conversion_free(conversion);
    return NULL;
}

void conversion_free(Conversion *conversion)
{
    if (conversion)
        g_array_unref(conversion->runs);
    g_free(conversion);
}

size_t conversion_from_size(const Conversion *conversion)
{
    return conversion->from_size;
}

bool conversion_is_copy(const Conversion *conversion)
{
    for (guint i = 0; i < conversion->runs->len; i++) {
        const Run *run = &g_array_index(conversion->runs, Run, i);
        if (run->from.scalar != run->to.scalar || run->from.offset != run->to.offset)
            return false;
    }
    return conversion->from_size == conversion->to_size && conversion->filled == conversion->to_size;
}

/* Neighbouring scalars go through blocks of doubles, in loops of fixed length that the compiler vectorises.
 * Each step says whether it kept every value; if not, the block is done again one number at a time. */
enum { BLOCK = 256 };

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LOAD(T, check)                                                                                       \
    for (size_t i = 0; i < BLOCK; i++) {                                                                     \
        T value;                                                                                             \
        memcpy(&value, from + i * sizeof value, sizeof value);                                               \
        block[i] = (double)value;                                                                            \
        kept &= (check);                                                                                     \
    }                                                                                                        \
    return kept

#define STORE(T)                                                                                             \
    for (size_t i = 0; i < BLOCK; i++) {                                                                     \
        T value = (T)block[i];                                                                               \
        memcpy(to + i * sizeof value, &value, sizeof value);                                                 \
    }                                                                                                        \
    return true

#define STORE_INTEGER(T, least, most)                                                                        \
    for (size_t i = 0; i < BLOCK; i++)                                                                       \
        if (!(block[i] >= (least) && block[i] <= (most)) || (double)(T)block[i] != block[i])                 \
            return false;                                                                                    \
    STORE(T)
// NOLINTEND(bugprone-macro-parentheses)

static bool load_block(Scalar scalar, const char *restrict from, double *restrict block)
{
    bool kept = true;
    switch (scalar) {
    case SCALAR_CHAR: LOAD(int8_t, true);
    case SCALAR_UCHAR: LOAD(uint8_t, true);
    case SCALAR_SHORT: LOAD(int16_t, true);
    case SCALAR_USHORT: LOAD(uint16_t, true);
    case SCALAR_INT: LOAD(int32_t, true);
    case SCALAR_UINT: LOAD(uint32_t, true);
    case SCALAR_LONG: LOAD(int64_t, (uint64_t)value + (UINT64_C(1) << 52) < UINT64_C(1) << 53);
    case SCALAR_ULONG: LOAD(uint64_t, value < UINT64_C(1) << 53);
    case SCALAR_FLOAT: LOAD(float, true);
    case SCALAR_DOUBLE: LOAD(double, true);
    default: return false;
    }
}

static bool store_block(Scalar scalar, const double *restrict block, char *restrict to)
{
    switch (scalar) {
    case SCALAR_CHAR: STORE_INTEGER(int8_t, INT8_MIN, INT8_MAX);
    case SCALAR_UCHAR: STORE_INTEGER(uint8_t, 0, UINT8_MAX);
    case SCALAR_SHORT: STORE_INTEGER(int16_t, INT16_MIN, INT16_MAX);
    case SCALAR_USHORT: STORE_INTEGER(uint16_t, 0, UINT16_MAX);
    case SCALAR_INT: STORE_INTEGER(int32_t, INT32_MIN, INT32_MAX);
    case SCALAR_UINT: STORE_INTEGER(uint32_t, 0, UINT32_MAX);
    case SCALAR_LONG: STORE_INTEGER(int64_t, -0x1p62, 0x1p62);
    case SCALAR_ULONG: STORE_INTEGER(uint64_t, 0, 0x1p62);
    case SCALAR_FLOAT: STORE(float);
    case SCALAR_DOUBLE: STORE(double);
    default: return false;
    }
}

/* Converts `count` neighbouring scalars. Returns how many came before the first misfit. */
static size_t convert_scalars(const Run *run, const char *from, char *to, size_t count, Misfit *misfit)
{
    size_t from_size = scalar_size(run->from.scalar), to_size = scalar_size(run->to.scalar);
    if (run->from.scalar == run->to.scalar) {
        memcpy(to, from, count * to_size);
        return count;
    }
    for (size_t first = 0; first < count; first += BLOCK) {
        double block[BLOCK];
        if (count - first >= BLOCK && load_block(run->from.scalar, from + first * from_size, block) &&
            store_block(run->to.scalar, block, to + first * to_size))
            continue;
        for (size_t i = first; i < MIN(first + BLOCK, count); i++) {
            Number value = number_load(run->from.scalar, from + i * from_size);
            if (!number_store(value, run->to.scalar, to + i * to_size)) {
                *misfit = (Misfit){0, value, run->from.scalar, run->to.scalar, run->field};
                return i;
            }
        }
    }
    return count;
}

bool conversion_run(const Conversion *conversion, const void *from, void *to, size_t count, Misfit *misfit)
{
    const Run *runs = (const Run *)(void *)conversion->runs->data;
    bool padded = conversion->filled < conversion->to_size;
    if (conversion->runs->len == 1 && !padded &&
        runs->count * scalar_size(runs->from.scalar) == conversion->from_size) {
        size_t done = convert_scalars(runs, from, to, count * runs->count, misfit);
        misfit->element = done / runs->count;
        return done == count * runs->count;
    }
    if (padded)
        memset(to, 0, count * conversion->to_size);
    for (size_t i = 0; i < count; i++) {
        for (const Run *run = runs; run < runs + conversion->runs->len; run++) {
            if (convert_scalars(run, (const char *)from + i * conversion->from_size + run->from.offset,
                                (char *)to + i * conversion->to_size + run->to.offset, run->count,
                                misfit) < run->count) {
                misfit->element = i;
                return false;
            }
        }
    }
    return true;
}
