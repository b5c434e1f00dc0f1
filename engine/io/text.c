#include "io/text.h"

#include "io/data_rows.h"
#include "io/format.h"
#include "io/parallel.h"
#include "io/print.h"

#include <string.h>

static void clear_column(void *column)
{
    g_free(((CellPlace *)column)->heading);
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
            CellPlace column = {heading, type, offset + (size_t)lane * type_size(type)};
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

static GArray *new_columns(void)
{
    GArray *columns = g_array_new(FALSE, TRUE, sizeof(CellPlace));
    g_array_set_clear_func(columns, clear_column);
    return columns;
}

static GArray *columns_of(Type type, const char *name)
{
    GArray *columns = new_columns();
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
        for (int i = 0; i < row->count; i++) {
            /* Excel's plain "CSV" is in the code page of Windows. */
            g_autofree char *converted =
                g_utf8_validate(row->cells[i], -1, NULL)
                    ? NULL
                    : g_convert(row->cells[i], -1, "UTF-8", "CP1252", NULL, NULL, NULL);
            const char *cell = converted ? converted : row->cells[i];
            if (exact ? strcmp(cell, heading) == 0 : headings_agree(cell, heading))
                found = found == ABSENT ? i : TWICE;
        }
    return found;
}

/* Finds the row that names most of the columns, and where it puts each. */
static const Row *find_header(const Table *table, const GArray *columns, GArray *places, GError **error)
{
    enum { MOST_TITLE_ROWS = 100, MOST_LISTED = 20 };
    const Row *header = table->rows;
    guint most = 0;
    size_t rows = MIN(table->row_count, MOST_TITLE_ROWS);
    for (size_t r = 0; r <= rows && most < columns->len; r++) {
        const Row *row = r < rows ? &table->rows[r] : &table->remark;
        guint named = 0;
        for (guint i = 0; i < columns->len; i++)
            named += find_heading(row, g_array_index(columns, CellPlace, i).heading) != ABSENT;
        if (named > most) {
            most = named;
            header = row;
        }
    }
    for (guint i = 0; i < columns->len; i++) {
        const char *heading = g_array_index(columns, CellPlace, i).heading;
        int place = find_heading(header, heading);
        if (place < 0) {
            g_autoptr(GString) headings = g_string_new(NULL);
            for (int j = 0; j < MIN(header->count, MOST_LISTED); j++)
                g_string_append_printf(headings, "%s%.40s", j ? ", " : "", header->cells[j]);
            table_fail(table, header, error, "%s column is headed '%s'\nthis row has: %s",
                       place == ABSENT ? "no" : "more than one", heading, headings->str);
            return NULL;
        }
        g_array_append_val(places, place);
    }
    return header;
}

/* The cells of each row, and where they go in an array. Rows are converted on all cores. */
typedef struct {
    Cells cells;
    GArray *columns;      /* of one row's elements */
    const GArray *places; /* of those among a row's cells, or NULL if they are in order */
    const Row *header;    /* or NULL */
    char *data;
    size_t row_bytes, rows_together;
} RowJob;

static bool convert_rows(void *data, int64_t piece, GError **error)
{
    const RowJob *job = data;
    size_t first = (size_t)piece * job->rows_together,
           end = MIN(first + job->rows_together, job->cells.row_count);
    memset(job->data + first * job->row_bytes, 0, (end - first) * job->row_bytes);
    for (size_t r = first; r < end; r++) {
        const Row *row = &job->cells.rows[r];
        if (job->header && row->count > job->header->width)
            return table_fail(job->cells.table, row, error, "this row has %d cells, but the header has %d",
                              row->count, job->header->width);
        if (!cells_store_row(&job->cells, row, (const CellPlace *)job->columns->data, job->columns->len,
                             job->data + r * job->row_bytes, error))
            return false;
    }
    return true;
}

static bool convert(RowJob *job, Array *array, GError **error)
{
    enum { CELLS_TOGETHER = 1 << 13, COST_OF_A_CELL = 64 };
    size_t rows = job->cells.row_count, columns = job->columns->len;
    for (guint i = 0; i < columns; i++)
        g_array_index(job->columns, CellPlace, i).column =
            job->places ? g_array_index(job->places, int, i) : (int)i;
    job->data = array->data = pages_new(array_bytes(array), error);
    job->row_bytes = array_bytes(array) / MAX(rows, 1);
    job->rows_together = MAX(CELLS_TOGETHER / columns, 1);
    return array->data && parallel_for(ceil_div((int64_t)rows, (int64_t)job->rows_together),
                                       rows * columns * COST_OF_A_CELL, convert_rows, job, error);
}

/* Settles the array's type, and returns that of each cell. */
static Type cell_type(Cells *cells, Array *array)
{
    cells->allows_missing = array->type.kind != TYPE_UNKNOWN;
    if (array->type.kind == TYPE_UNKNOWN)
        array->type = type_of(cells->scalar);
    Type each = array->type;
    each.lanes = 1;
    return each;
}

static bool check_lanes(const Cells *cells, const Row *row, int count, Type type, GError **error)
{
    return count % type.lanes == 0 ||
           table_fail(cells->table, row, error, "this row has %d numbers, but each %s takes %d", count,
                      type_name(type), type.lanes);
}

/* Makes the array a grid whose rows have that many cells, and lays their columns out. */
static bool lay_out_grid(RowJob *job, GArray *columns, int count, Array *array, GError **error)
{
    Type each = cell_type(&job->cells, array);
    int lanes = array->type.lanes;
    if (!check_lanes(&job->cells, job->header ? job->header : job->cells.rows, count, array->type, error))
        return false;
    g_array_set_size(columns, 0);
    for (int i = 0; i < count; i++) {
        CellPlace column = {
            NULL, each, (size_t)(i / lanes) * type_size(array->type) + (size_t)(i % lanes) * type_size(each)};
        g_array_append_val(columns, column);
    }
    job->columns = columns;
    array->shape = (Shape){2, {(int64_t)job->cells.row_count, count / lanes}};
    return true;
}

/* Reads the columns under the given headings, or under those of a record's fields. */
static bool parse_headed(const Table *table, const char *headings, Array *array, GError **error)
{
    bool has_records = array->type.kind == TYPE_RECORD;
    g_autoptr(GArray) columns = has_records ? columns_of(array->type, "") : new_columns();
    g_auto(GStrv) names = g_strsplit(headings ? headings : "", ",", -1);
    if (has_records && headings && g_strv_length(names) != columns->len)
        return fail(error, ERROR_USAGE, "%s: %u columns are named, but each %s takes %u", table->path,
                    g_strv_length(names), type_name(array->type), columns->len);
    g_array_set_size(columns, MAX(columns->len, g_strv_length(names)));
    for (guint i = 0; names[i]; i++) {
        CellPlace *column = &g_array_index(columns, CellPlace, i);
        g_free(column->heading);
        column->heading = g_strdup(g_strstrip(names[i]));
    }
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(int));
    RowJob job = {.columns = columns, places, find_header(table, columns, places, error)};
    if (!job.header)
        return false;
    size_t first = job.header == &table->remark ? 0 : (size_t)(job.header + 1 - table->rows);
    first += first + 1 < table->row_count && row_holds_units(&table->rows[first]);
    if (!cells_survey(&job.cells, table, first, places, error))
        return false;
    job.cells.allows_missing = true;
    array->shape = (Shape){1, {(int64_t)job.cells.row_count}};
    return (has_records || lay_out_grid(&job, columns, (int)places->len, array, error)) &&
           convert(&job, array, error);
}

static bool parse_grid(const Table *table, const Declared *declared, Array *array, GError **error)
{
    RowJob job = {0};
    if (!find_data_rows(table, &job.cells, error))
        return false;
    const Row *first = job.cells.rows, *end = first + job.cells.row_count, *widest = first;
    for (const Row *row = first; row < end; row++)
        widest = row->count > widest->count ? row : widest;
    bool may_be_decimal = table->separator == ',' && job.cells.scalar != SCALAR_DOUBLE && widest->count <= 2;
    const char *hint =
        may_be_decimal ? "if its commas are decimal, put sep=; on a line above, or use points" : NULL;
    for (const Row *row = first; row < end; row++) {
        const Row *odd = row == first ? widest : row,
                  *usual = row == first || first->count == widest->count ? first : widest;
        if (row->width < widest->count)
            return table_fail(table, odd, error, "this row has %d numbers, but line %d has %d\n%s",
                              odd->count, usual->line, usual->count,
                              hint ? hint : "fill in what is missing, or declare the input ragged=\"yes\"");
    }
    g_autoptr(GArray) columns = new_columns();
    if (!lay_out_grid(&job, columns, widest->count, array, error))
        return false;
    bool wants_one_column = declared->has_shape && declared->shape.rank == 1 && job.cells.row_count > 1;
    if (hint && array->shape.dims[1] == 2 && wants_one_column)
        return table_fail(table, first, error, "the file has two columns, but the input has one axis\n%s",
                          hint);
    return convert(&job, array, error);
}

/* Reads every cell below the titles and header into a 1-D array. */
static bool parse_rows(const Table *table, Array *array, GArray *lengths, GError **error)
{
    Cells cells;
    if (!find_data_rows(table, &cells, error))
        return false;
    Type each = cell_type(&cells, array);
    int lanes = array->type.lanes;
    array->shape = (Shape){1};
    for (const Row *row = cells.rows; row < cells.rows + cells.row_count; row++) {
        if (!check_lanes(&cells, row, row->count, array->type, error))
            return false;
        int64_t length = row->count / lanes;
        g_array_append_val(lengths, length);
        array->shape.dims[0] += length;
    }
    char *element = array->data = arena_adopt(array->arena, pages_new(array_bytes(array), error), g_free);
    if (!element)
        return false;
    memset(element, 0, array_bytes(array));
    for (const Row *row = cells.rows; row < cells.rows + cells.row_count; row++) {
        for (int i = 0; i < row->count; i++) {
            CellPlace place = {NULL, each, (size_t)(i % lanes) * type_size(each), i};
            if (!cells_store_row(&cells, row, &place, 1, element, error))
                return false;
            element += (i + 1) % lanes ? 0 : type_size(array->type);
        }
    }
    return true;
}

static bool open_text(Origin *origin, GError **error)
{
    bool is_headed = origin->part || origin->declared.type.kind == TYPE_RECORD;
    g_autoptr(Table) table = table_read(origin->file.path, is_headed, error);
    if (!table)
        return false;
    if (table->row_count == 0)
        return file_fail(&origin->file, error, "holds no numbers");
    Array array = {origin->declared.type};
    bool parsed = is_headed ? parse_headed(table, origin->part, &array, error)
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
    return parse_rows(table, array, lengths, error) ? g_steal_pointer(&array) : NULL;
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
        append_text_cell(g_string_append(out, i ? separator : ""),
                         g_array_index(columns, CellPlace, i).heading);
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
    .has_parts = true,
    .open = open_text,
    .refuse = refuse,
    .encode = encode,
};
