#include "io/text.h"

#include "io/cells.h"
#include "io/format.h"
#include "io/print.h"

#include <string.h>

/* One cell of an element: a scalar or a complex number. */
typedef struct {
    char *heading;
    Type type;
    size_t offset;
} Column;

static void clear_column(void *column)
{
    g_free(((Column *)column)->heading);
}

static void add_columns(GArray *columns, Type type, const char *name, size_t offset)
{
    if (type.kind != TYPE_RECORD) {
        int lanes = type.lanes;
        for (int lane = 0; lane < lanes; lane++) {
            type.lanes = 1;
            char *heading = lanes == 1   ? g_strdup(name)
                            : lanes <= 4 ? g_strdup_printf("%s.%c", name, "xyzw"[lane])
                                         : g_strdup_printf("%s[%d]", name, lane);
            Column column = {heading, type, offset + (size_t)lane * type_size(type)};
            g_array_append_val(columns, column);
        }
        return;
    }
    for (const Field *field = type.record->fields; field < type.record->fields + type.record->field_count;
         field++) {
        for (int i = 0; i < field->count; i++) {
            g_autoptr(GString) inner = g_string_new(name);
            g_string_append(g_string_append(inner, *name ? "." : ""), field->name);
            if (field->count > 1)
                g_string_append_printf(inner, "[%d]", i);
            add_columns(columns, field->type, inner->str,
                        offset + field->offset + (size_t)i * type_size(field->type));
        }
    }
}

static GArray *columns_of(Type type, const char *name)
{
    GArray *columns = g_array_new(FALSE, FALSE, sizeof(Column));
    g_array_set_clear_func(columns, clear_column);
    add_columns(columns, type, name, 0);
    return columns;
}

/* Ignores letter case and punctuation, so that "Pos X" and "pos_x" both head pos.x. */
static bool headings_agree(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " _.[]");
        b += strspn(b, " _.[]");
        if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
            return !*a && !*b;
    }
}

enum { ABSENT = -1, TWICE = -2 };

static int find_heading(const Row *row, const char *heading)
{
    int found = ABSENT;
    for (int exact = 1; exact >= 0 && found == ABSENT; exact--)
        for (int i = 0; i < row->count; i++)
            if (exact ? strcmp(row->cells[i], heading) == 0 : headings_agree(row->cells[i], heading))
                found = found == ABSENT ? i : TWICE;
    return found;
}

/* Finds the row that names most of the columns, and where it puts each. */
static const Row *find_header(const Table *table, const GArray *columns, GArray *places, GError **error)
{
    enum { MOST_TITLE_ROWS = 100 };
    const Row *header = table->rows;
    guint most = 0;
    size_t rows = MIN(table->row_count, MOST_TITLE_ROWS);
    for (size_t r = 0; r <= rows && most < columns->len; r++) {
        const Row *row = r < rows ? &table->rows[r] : &table->remark;
        guint named = 0;
        for (guint i = 0; i < columns->len; i++)
            named += find_heading(row, g_array_index(columns, Column, i).heading) != ABSENT;
        if (named > most) {
            most = named;
            header = row;
        }
    }
    for (guint i = 0; i < columns->len; i++) {
        const char *heading = g_array_index(columns, Column, i).heading;
        int place = find_heading(header, heading);
        if (place < 0) {
            table_fail(table, header, error,
                       "%s column is headed '%s'\nrecords need a header that names each field once",
                       place == ABSENT ? "no" : "more than one", heading);
            return NULL;
        }
        g_array_append_val(places, place);
    }
    return header;
}

static bool allocate(Array *array, GError **error)
{
    array->data = pages_new(array_bytes(array), error);
    if (array->data)
        memset(array->data, 0, array_bytes(array));
    return array->data != NULL;
}

static bool parse_records(const Table *table, Array *array, GError **error)
{
    g_autoptr(GArray) columns = columns_of(array->type, "");
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(int));
    const Row *header = find_header(table, columns, places, error);
    Cells cells;
    if (!header ||
        !cells_survey(&cells, table, header == &table->remark ? 0 : (size_t)(header + 1 - table->rows),
                      places, error))
        return false;
    array->shape = (Shape){1, {(int64_t)cells.row_count}};
    if (!allocate(array, error))
        return false;
    char *element = array->data;
    for (const Row *row = cells.rows; row < cells.rows + cells.row_count;
         row++, element += type_size(array->type)) {
        if (row->count > header->count)
            return table_fail(table, row, error, "this row has %d cells, but the header has %d", row->count,
                              header->count);
        for (guint i = 0; i < columns->len; i++) {
            const Column *column = &g_array_index(columns, Column, i);
            if (!cells_store(&cells, row, g_array_index(places, int, i), column->type,
                             element + column->offset, error))
                return false;
        }
    }
    return true;
}

/* A row that mixes words and numbers is a title if it starts with a word and is not as wide as the data. */
static bool is_above_data(const Row *row, const Row *last)
{
    bool has_data = false;
    for (int i = 0; i < row->count; i++)
        has_data |= cell_is_data(row->cells[i]);
    return !has_data ||
           (g_ascii_isalpha(*row->cells[0]) && !cell_is_data(row->cells[0]) && row->count != last->count);
}

/* Reads every cell below the titles and header into a 1-D array. */
static bool parse_numbers(const Table *table, Array *array, Cells *cells, GError **error)
{
    size_t first = 0;
    while (first < table->row_count && is_above_data(&table->rows[first], &table->rows[table->row_count - 1]))
        first++;
    /* Between the header of a single column and its numbers, "about 5" is a spoilt number, not a second
     * header. */
    const char *last_word = first > 1 ? strrchr(table->rows[first - 1].cells[0], ' ') : NULL;
    if (last_word && table->rows[table->row_count - 1].count == 1 && cell_is_data(last_word + 1))
        first--;
    if (first == table->row_count)
        return fail(error, ERROR_DATA, "%s: holds no numbers\n%s", table->path,
                    "separate them with commas, semicolons or tabs, or with spaces in a .txt file");
    if (!cells_survey(cells, table, first, NULL, error))
        return false;
    if (array->type.kind == TYPE_UNKNOWN)
        array->type = type_of(cells->all_integers ? SCALAR_LONG : SCALAR_DOUBLE);
    Type each = array->type;
    int lanes = each.lanes;
    each.lanes = 1;

    array->shape = (Shape){1};
    for (const Row *row = cells->rows; row < cells->rows + cells->row_count; row++) {
        if (row->count % lanes)
            return table_fail(table, row, error, "this row has %d numbers, but each %s takes %d", row->count,
                              type_name(array->type), lanes);
        array->shape.dims[0] += row->count / lanes;
    }
    if (!allocate(array, error))
        return false;
    char *element = array->data;
    for (const Row *row = cells->rows; row < cells->rows + cells->row_count; row++) {
        for (int i = 0; i < row->count; i++) {
            if (!cells_store(cells, row, i, each, element + (size_t)(i % lanes) * type_size(each), error))
                return false;
            element += (i + 1) % lanes ? 0 : type_size(array->type);
        }
    }
    return true;
}

static bool parse_grid(const Table *table, const Declared *declared, Array *array, GError **error)
{
    Cells cells = {0};
    if (!parse_numbers(table, array, &cells, error))
        return false;
    const Row *first = cells.rows;
    int columns = first->count / array->type.lanes;
    bool may_be_decimal = table->separator == ',' && cells.all_integers && first->count <= 2;
    const char *hint =
        may_be_decimal ? "if its commas are decimal, put sep=; on a line above, or use points" : NULL;
    for (const Row *row = first; row < first + cells.row_count; row++)
        if (row->count != first->count)
            return table_fail(table, row, error, "this row has %d numbers, but line %d has %d\n%s",
                              row->count, first->line, first->count,
                              hint ? hint : "fill in what is missing, or declare the input ragged=\"yes\"");
    bool wants_one_column = declared->has_shape && declared->shape.rank == 1 && cells.row_count > 1;
    if (hint && columns == 2 && wants_one_column)
        return table_fail(table, first, error, "the file has two columns, but the input has one axis\n%s",
                          hint);
    array->shape = (Shape){2, {(int64_t)cells.row_count, columns}};
    return true;
}

static bool open_text(Origin *origin, GError **error)
{
    g_autoptr(Table) table = table_read(origin->file.path, origin->declared.type.kind == TYPE_RECORD, error);
    if (!table)
        return false;
    if (table->row_count == 0)
        return file_fail(&origin->file, error, "holds no numbers");
    Array array = {origin->declared.type};
    bool parsed = array.type.kind == TYPE_RECORD ? parse_records(table, &array, error)
                                                 : parse_grid(table, &origin->declared, &array, error);
    origin->type = array.type;
    origin->shape = array.shape;
    origin->decoded = array.data;
    return parsed;
}

Array *text_read_rows(const char *path, Type type, GArray *lengths, GError **error)
{
    if (type.kind == TYPE_RECORD) {
        fail(error, ERROR_DATA, "%s: a row of text holds one record, so the rows cannot be ragged\n%s", path,
             "bind a pattern, with a file for each list of records");
        return NULL;
    }
    g_autoptr(Table) table = table_read(path, false, error);
    if (!table)
        return NULL;
    Arena *arena = arena_new();
    g_autoptr(Array) array = ARENA_COPY(arena, Array, (&(Array){type, .arena = arena}), 1);
    Cells cells = {0};
    bool parsed = parse_numbers(table, array, &cells, error);
    arena_adopt(arena, array->data, g_free);
    for (size_t i = 0; parsed && i < cells.row_count; i++) {
        int64_t length = cells.rows[i].count / array->type.lanes;
        g_array_append_val(lengths, length);
    }
    return parsed ? g_steal_pointer(&array) : NULL;
}

void text_declare_alike(const GPtrArray *paths, int least_rank, Declared *declared)
{
    if (format_of(paths->pdata[0], NULL) != &text_format || (declared->type.kind && declared->has_shape))
        return;
    Declared alike = {declared->type, true, {least_rank, {ANY_LENGTH, ANY_LENGTH}}, declared->channels};
    FOR_EACH (const char, path, paths) {
        g_autoptr(Reader) reader = reader_open(path, declared, NULL);
        if (!reader)
            continue;
        if (!declared->type.kind && type_equal(reader_type(reader), type_of(SCALAR_DOUBLE)))
            alike.type = reader_type(reader);
        alike.shape.rank = MAX(alike.shape.rank, reader_shape(reader)->rank);
    }
    if (declared->has_shape)
        alike.shape = declared->shape;
    *declared = alike;
}

void append_headings(GString *out, Type type, const char *name, const char *separator)
{
    g_autoptr(GArray) columns = columns_of(type, name);
    for (guint i = 0; i < columns->len; i++)
        append_text_cell(g_string_append(out, i ? separator : ""), g_array_index(columns, Column, i).heading);
}

static char *refuse(const Origin *array)
{
    Type type = array->type;
    const Shape *shape = &array->shape;
    if (shape->rank <= (type.kind == TYPE_RECORD ? 1 : 2))
        return NULL;
    g_autofree char *text = shape_text(shape);
    return g_strdup_printf("text holds rows and columns, not %s of shape %s\nwrite a .npy file",
                           type_name(type), text);
}

static bool encode(const File *file, const Origin *array, GError **error)
{
    enum { WRITE_SIZE = 1 << 16, RUN = 1 << 12 };
    const char *separator = table_separator(file->path);
    g_autoptr(GString) out = g_string_new(NULL);
    if (array->type.kind == TYPE_RECORD) {
        append_headings(out, array->type, "", separator);
        g_string_append_c(out, '\n');
    }
    int64_t written = 0, columns = array->shape.rank == 2 ? array->shape.dims[1] : 1;
    size_t size = type_size(array->type);
    g_autofree void *buffer = NULL;
    const char *run = NULL;
    for (int64_t i = 0, count = shape_count(&array->shape); i < count; i++) {
        if (i % RUN == 0 &&
            !(run = array_view(array, (size_t)i * size, (size_t)MIN(RUN, count - i) * size, &buffer, error)))
            return false;
        append_cells(out, array->type, run + (size_t)(i % RUN) * size, separator);
        g_string_append(out, (i + 1) % columns ? separator : "\n");
        if (out->len >= WRITE_SIZE) {
            if (!file_write(file, written, out->str, out->len, error))
                return false;
            written += (int64_t)out->len;
            g_string_truncate(out, 0);
        }
    }
    return file_write(file, written, out->str, out->len, error);
}

const Format text_format = {
    .extensions = {".csv", ".tsv", ".txt"},
    .name = "text",
    .axes = AXES_TABLE,
    .open = open_text,
    .refuse = refuse,
    .encode = encode,
};
