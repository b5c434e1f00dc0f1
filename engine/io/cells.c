#include "io/cells.h"

#include "base/number.h"
#include "base/shape.h"
#include "io/parallel.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>

#define DIGITS "0123456789"

enum { LONGEST_NUMBER = 400 };

__extension__ typedef unsigned __int128 Wide;

/* The powers of five that fit in 64 bits, and the first 63 bits of each one's reciprocal. */
enum { MOST_POWER = 27 };
#define FOUR_FROM(X, n) X(n) X((n)*5) X((n)*25) X((n)*125)
#define TWELVE_FROM(X, n) FOUR_FROM(X, n) FOUR_FROM(X, (n)*625) FOUR_FROM(X, (n)*390625)
#define POWERS(X) FOUR_FROM(X, 1ULL) TWELVE_FROM(X, 625ULL) TWELVE_FROM(X, 152587890625ULL)
#define ITSELF(n) n,
#define RECIPROCAL(n) (uint64_t)(((Wide)1 << (126 - __builtin_clzll(n))) / (n)),
static const uint64_t fives[MOST_POWER + 1] = {POWERS(ITSELF)}, fifths[MOST_POWER + 1] = {POWERS(RECIPROCAL)};

/* Numbers are read eight characters at a time, so that no branch depends on how many digits they have. */
#define EACH_BYTE UINT64_C(0x0101010101010101)

/* The bytes at a place in a table's cell, the first lowest. Digits become their values. */
static inline uint64_t load_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return GUINT64_FROM_LE(word) ^ '0' * EACH_BYTE;
}

static inline int count_digits(uint64_t word)
{
    uint64_t others = (word | (word + (0x80 - 10) * EACH_BYTE)) & 0x80 * EACH_BYTE;
    return others ? __builtin_ctzll(others) / 8 : 8;
}

/* Of a word's first 1 to 8 digits. */
static inline uint64_t value_of_digits(uint64_t word, int count)
{
    word <<= 64 - 8 * count;
    word = (word * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
    return word * (1 + (UINT64_C(10000) << 32)) >> 32;
}

/* Appends digits to a value, and returns their end. */
static inline const char *take_digits(const char *at, uint64_t *value)
{
    for (int count = 8; count == 8 && (count = count_digits(load_word(at))) > 0; at += count)
        *value = *value * (fives[count] << count) + value_of_digits(load_word(at), count);
    return at;
}

/* Most cells are a sign and one word of digits, with or without a mark among them. */
static inline bool read_short_decimal(const char *cell, char mark, Number *number)
{
    static const double tens[2][8] = {{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7},
                                      {-1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7}};
    bool is_negative = *cell == '-';
    const char *start = cell + is_negative;
    uint64_t word = load_word(start);
    int whole = count_digits(word);
    if (whole > 0 && !start[whole]) {
        int64_t value = (int64_t)value_of_digits(word, whole);
        *number = (Number){NUMBER_INT, .i = is_negative ? -value : value};
        return value != 0 || !is_negative;
    }
    if (whole == 0 || whole == 8 || start[whole] != mark)
        return false;
    uint64_t before = (UINT64_C(1) << 8 * whole) - 1;
    word = (word & before) | (load_word(start + 1) & ~before);
    int digits = count_digits(word);
    if (start[digits + 1])
        return false;
    *number = (Number){NUMBER_FLOAT, .f = (double)(int64_t)value_of_digits(word, digits) /
                                          tens[is_negative][digits - whole]};
    return true;
}

/* Finds the double nearest to digits * 5^power * 2^power, unless it lies too close between two to tell. */
static inline bool scale_by_ten(uint64_t digits, int power, double *result)
{
    if (power >= 0 || digits == 0) {
        *result = (double)((Wide)digits * fives[ABS(power)]) * (double)(1 << ABS(power));
        return true;
    }
    /* The true product is less than 2 above this one. */
    int shift = __builtin_clzll(digits);
    int64_t product = (int64_t)((Wide)(digits << shift) * fifths[-power] >> 64);
    union {
        uint64_t bits;
        double value;
    } two = {(uint64_t)(DBL_MAX_EXP - 1 + power - shift - 62 + __builtin_clzll(fives[-power]))
             << (DBL_MANT_DIG - 1)};
    *result = (double)product * two.value;
    return (double)product == (double)(product + 2);
}

/* Reads a table's cell if it is one plain decimal, several times faster than strtod. */
static inline bool read_plain_decimal(const char *cell, char mark, Number *number)
{
    enum { MOST_DIGITS = 19 };
    const char *start = cell + (*cell == '-');
    uint64_t value = 0, exponent = 0;
    const char *point = take_digits(start, &value),
               *end = *point == mark ? take_digits(point + 1, &value) : point;
    int64_t power = end > point ? point + 1 - end : 0, digits = point - start - power;
    for (const char *at = start; digits > MOST_DIGITS && (*at == '0' || *at == mark); at++)
        digits -= *at == '0';
    if (point == start || digits > MOST_DIGITS)
        return false;
    if (end == point && !*end) {
        *number = (Number){NUMBER_INT, .u = *cell == '-' ? -value : value};
        return digits < MOST_DIGITS && (value != 0 || *cell != '-');
    }
    if (*end == 'e' || *end == 'E') {
        const char *first = end + 1 + (end[1] == '-' || end[1] == '+');
        end = take_digits(first, &exponent);
        if (end == first || end - first > 3)
            return false;
        power += first[-1] == '-' ? -(int64_t)exponent : (int64_t)exponent;
    }
    double size;
    if (*end || ABS(power) > MOST_POWER || !scale_by_ten(value, (int)power, &size))
        return false;
    *number = (Number){NUMBER_FLOAT, .f = *cell == '-' ? -size : size};
    return true;
}

/* Reads the number at *at and steps past it. Integers stay exact. */
static bool take_number(const char **at, Number *number)
{
    const char *start = *at, *digits = start + (*start == '-' || *start == '+');
    size_t length = strspn(digits, DIGITS);
    if (length > 0 && !(digits[length] && strchr(".eExX", digits[length]))) {
        errno = 0;
        *number = *start == '-' ? number_int(g_ascii_strtoll(start, NULL, 10))
                                : number_uint(g_ascii_strtoull(start, NULL, 10));
        /* Only a float keeps the sign of -0. */
        if (errno == 0 && (*start != '-' || number->i != 0)) {
            *at = digits + length;
            return true;
        }
    }
    *number = number_float(g_ascii_strtod(start, (char **)at));
    return *at > start;
}

/* Sets the real and imaginary parts. Returns 0 if the text is no number, 1 if it is real and 2 if it is
 * complex. */
static int parse(const char *text, bool decimal_comma, Number parts[2])
{
    parts[1] = (Number){NUMBER_INT};
    char copy[LONGEST_NUMBER];
    if (decimal_comma && g_strlcpy(copy, text, sizeof copy) < sizeof copy)
        text = g_strdelimit(copy, ",", '.');
    bool is_true = g_ascii_strcasecmp(text, "true") == 0;
    if (is_true || g_ascii_strcasecmp(text, "false") == 0) {
        parts[0] = number_int(is_true);
        return 1;
    }
    bool has_brackets = *text == '(';
    const char *at = text + has_brackets;
    if (!take_number(&at, &parts[0]))
        return 0;
    if (!*at && !has_brackets)
        return 1;
    if (*at == 'j' || *at == 'i') {
        parts[1] = parts[0];
        parts[0] = number_int(0);
    } else if ((*at != '+' && *at != '-') || !take_number(&at, &parts[1]) || (*at != 'j' && *at != 'i')) {
        return 0;
    }
    return strcmp(at + 1, has_brackets ? ")" : "") == 0 ? 2 : 0;
}

static bool is_missing(const char *cell)
{
    return !*cell || g_str_equal(cell, "NA") || g_str_equal(cell, "N/A") || g_str_equal(cell, "#N/A");
}

bool cell_is_data(const char *cell)
{
    static const char *const excuses[] = {"n/a",     "n.a.",    "n.d.",   "null", "none", "missing",
                                          "unknown", "invalid", "failed", "-",    "--",   "?"};
    for (size_t i = 0; i < G_N_ELEMENTS(excuses); i++)
        if (g_ascii_strcasecmp(cell, excuses[i]) == 0 || (*cell && is_missing(cell)))
            return true;
    Number parts[2];
    bool is_spreadsheet_error = *cell == '#' && g_ascii_isupper(cell[1]);
    if (is_spreadsheet_error || parse(cell, true, parts))
        return true;
    /* 1.2.3 and $5 are mistyped numbers; x1 and 3rd are names. */
    g_autofree char *text = g_utf8_make_valid(cell, -1);
    int letters = 0, digits = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        letters += g_unichar_isalpha(g_utf8_get_char(at));
        digits += g_unichar_isdigit(g_utf8_get_char(at));
    }
    return digits > 0 && letters < 2 && !g_unichar_isalpha(g_utf8_get_char(text));
}

/* As in 1,234 or 12.500, where the mark might group thousands. */
static bool may_group(const char *cell, const char *mark)
{
    const char *digits = cell + (*cell == '-' || *cell == '+');
    return mark > digits && mark - digits <= 3 && *digits != '0' && strspn(mark + 1, DIGITS) == 3 && !mark[4];
}

void rewrite_decimal_comma(char *cell)
{
    char *comma = strchr(cell, ',');
    Number parts[2];
    if (comma && parse(cell, true, parts) == 1)
        *comma = '.';
}

/* Where a comma, or a point, was first seen, and whether it was ever certain to be decimal. */
typedef struct {
    const Row *row;
    const char *cell;
    bool is_decimal;
} Mark;

static void look_for(Mark *mark, char character, const Row *row, const char *cell)
{
    const char *found = mark->is_decimal ? NULL : strchr(cell, character);
    /* The commas and points of words say nothing. */
    if (found && cell_is_data(cell) && strpbrk(cell, DIGITS))
        *mark = (Mark){mark->row ? mark->row : row, mark->row ? mark->cell : cell, !may_group(cell, found)};
}

enum { FITS_LONG = 1, FITS_ULONG = 2 };

static int integer_types(const char *cell)
{
    static const char most_long[] = "9223372036854775807", most_ulong[] = "18446744073709551615";
    const char *digits = cell + (*cell == '-' || *cell == '+'), *end = take_digits(digits, &(uint64_t){0});
    size_t length = (size_t)(end - digits);
    bool is_long =
        length < strlen(most_long) || (length == strlen(most_long) && strcmp(digits, most_long) <= 0);
    bool is_ulong =
        length < strlen(most_ulong) || (length == strlen(most_ulong) && strcmp(digits, most_ulong) <= 0);
    return *end ? 0 : is_long * FITS_LONG | (is_ulong && *cell != '-') * FITS_ULONG;
}

static bool fail_both_marks(const Table *table, const Mark *comma, const Mark *point, GError **error)
{
    if (comma->cell == point->cell)
        return table_fail(table, comma->row, error,
                          "'%.40s' has both a comma and a point, so one of them groups thousands\n"
                          "save the numbers without thousands separators",
                          comma->cell);
    return table_fail(table, comma->row, error,
                      "'%.40s' has a comma and '%.40s' on line %d has a point, so one of them groups "
                      "thousands\nsave the numbers without thousands separators",
                      comma->cell, point->cell, point->row->line);
}

/* Semicolons go with decimal commas, and other separators with points. The other mark has to prove itself. */
static bool check_other_mark(const Table *table, const Mark *comma, const Mark *point, GError **error)
{
    const Mark *other = table->separator == ';' ? point : comma;
    return !other->row || other->is_decimal ||
           table_fail(table, other->row, error,
                      "the mark in '%.40s' could be decimal or could group thousands\n"
                      "remove thousands separators; if it is decimal, add a 0 to this number",
                      other->cell);
}

/* What some rows show. */
typedef struct {
    Mark comma, point;
    int integer_types; /* that hold every cell */
    int empty_line;
} Findings;

typedef struct {
    const Cells *cells;
    const GArray *columns;
    Findings *pieces;
} Survey;

enum { ROWS_SURVEYED_TOGETHER = 1 << 12, COST_OF_A_ROW = 64 };

static bool survey_rows(void *data, int64_t piece, GError **error G_GNUC_UNUSED)
{
    const Survey *survey = data;
    const Cells *cells = survey->cells;
    const GArray *columns = survey->columns;
    size_t first = (size_t)piece * ROWS_SURVEYED_TOGETHER,
           end = MIN(first + ROWS_SURVEYED_TOGETHER, cells->row_count);
    Findings found = {.integer_types = FITS_LONG | FITS_ULONG};
    for (const Row *row = cells->rows + first; row < cells->rows + end && !found.empty_line; row++) {
        found.empty_line = row > cells->rows ? row->empty_line : 0;
        if (found.point.is_decimal && !cells->table->has_commas)
            continue;
        for (int i = 0; i < (columns ? (int)columns->len : row->count); i++) {
            const char *cell = row_cell(row, columns ? g_array_index(columns, int, i) : i);
            if (found.integer_types && (found.integer_types &= integer_types(cell)))
                continue;
            look_for(&found.comma, ',', row, cell);
            look_for(&found.point, '.', row, cell);
        }
    }
    survey->pieces[piece] = found;
    return true;
}

static Mark merge_marks(Mark earlier, Mark later)
{
    return earlier.row ? (Mark){earlier.row, earlier.cell, earlier.is_decimal || later.is_decimal} : later;
}

bool cells_survey(Cells *cells, const Table *table, size_t first, const GArray *columns, GError **error)
{
    *cells = (Cells){table, table->rows + first, table->row_count - first};
    int64_t count = ceil_div((int64_t)cells->row_count, ROWS_SURVEYED_TOGETHER);
    g_autofree Findings *pieces = g_new(Findings, (size_t)count);
    parallel_for(count, cells->row_count * COST_OF_A_ROW, survey_rows, &(Survey){cells, columns, pieces},
                 NULL);
    Mark comma = {0}, point = {0};
    int types = FITS_LONG | FITS_ULONG;
    for (int64_t i = 0; i < count; i++) {
        if (pieces[i].empty_line)
            return table_fail(table, &(Row){.line = pieces[i].empty_line}, error,
                              "this row of empty cells may be a spacer or may be missing values\n"
                              "delete it, or write nan in each cell (in pandas, na_rep=\"nan\")");
        types &= pieces[i].integer_types;
        comma = merge_marks(comma, pieces[i].comma);
        point = merge_marks(point, pieces[i].point);
    }
    cells->scalar = types & FITS_LONG ? SCALAR_LONG : types ? SCALAR_ULONG : SCALAR_DOUBLE;
    cells->has_decimal_commas = comma.row != NULL;
    return comma.row && point.row ? fail_both_marks(table, &comma, &point, error)
                                  : check_other_mark(table, &comma, &point, error);
}

bool cells_check_marks(const Table *table, size_t first, const GArray *columns, GError **error)
{
    Mark comma = {0}, point = {0};
    for (const Row *row = table->rows + first; row < table->rows + table->row_count; row++) {
        for (guint i = 0; i < columns->len; i++) {
            const char *cell = row_cell(row, g_array_index(columns, int, i)), *mark = strpbrk(cell, ",.");
            if (!mark || cell[strspn(cell, DIGITS "+-.,eE")])
                continue;
            Mark own = {row, cell};
            /* With several marks it is a grouped number, or else a list. */
            if (strpbrk(mark + 1, ",.") &&
                g_regex_match_simple("^[-+]?[1-9]\\d{0,2}((,\\d{3})+\\.|(\\.\\d{3})+,)\\d*$", cell,
                                     G_REGEX_RAW, 0))
                return fail_both_marks(table, &own, &own, error);
            if (strpbrk(mark + 1, ",."))
                continue;
            look_for(&comma, ',', row, cell);
            look_for(&point, '.', row, cell);
        }
    }
    /* Where both are used, neither can vouch for a number that may be grouped. */
    for (const Row *row = table->rows + first; comma.row && point.row && row < table->rows + table->row_count;
         row++) {
        for (guint i = 0; i < columns->len; i++) {
            Mark own = {row, row_cell(row, g_array_index(columns, int, i))};
            const char *mark = strpbrk(own.cell, ",.");
            if (mark && may_group(own.cell, mark) && cell_is_data(own.cell))
                return fail_both_marks(table, *mark == ',' ? &own : &comma, *mark == ',' ? &point : &own,
                                       error);
        }
    }
    return check_other_mark(table, &comma, &point, error);
}

static bool fail_no_number(const Cells *cells, const Row *row, int column, GError **error)
{
    const char *cell = row_cell(row, column);
    if (column >= row->width)
        return table_fail(cells->table, row, error,
                          "this row ends before column %d\nfill it in, with nan if the value is missing",
                          column + 1);
    if (is_missing(cell))
        return table_fail(
            cells->table, row, error,
            "column %d is %s\nfill it in, or declare the input as float or double, which takes it as NaN",
            column + 1, *cell ? cell : "empty");
    return table_fail(cells->table, row, error,
                      "'%.40s' in column %d is not a number\n"
                      "write plain numbers, nan for a missing one, and # before a line that holds no data;\n"
                      "or pick columns by their headings, as in %s:left,right",
                      cell, column + 1, cells->table->path);
}

G_GNUC_NO_INLINE static bool store_any(const Cells *cells, const Row *row, int column, Type type, void *into,
                                       GError **error)
{
    const char *cell = row_cell(row, column);
    Number parts[2];
    int count = parse(cell, cells->has_decimal_commas, parts);
    if (count == 0 &&
        !(cells->allows_missing && scalar_is_float(type.scalar) && column < row->width && is_missing(cell)))
        return fail_no_number(cells, row, column, error);
    if (count == 0)
        parts[0] = number_float(NAN);
    if (count > type_part_count(type))
        return table_fail(cells->table, row, error,
                          "'%.40s' in column %d is complex\ndeclare the input as cfloat or cdouble", cell,
                          column + 1);
    for (int i = 0; i < type_part_count(type); i++)
        if (!number_store(parts[i], type.scalar, (char *)into + type_part(type, i).offset))
            return table_fail(cells->table, row, error,
                              "column %d is %.40s, which %s cannot hold exactly\n"
                              "declare a type that can, such as double, and round or clamp it in a <map>",
                              column + 1, cell, type_name(type));
    return true;
}

/* As number_store, without a call in the usual cases. */
static inline bool store_number(Number number, Scalar scalar, void *into)
{
    if (scalar == SCALAR_DOUBLE && number.kind == NUMBER_FLOAT)
        memcpy(into, &number.f, sizeof number.f);
    else if (scalar == SCALAR_FLOAT && number.kind == NUMBER_FLOAT)
        memcpy(into, &(float){(float)number.f}, sizeof(float));
    else if (scalar == SCALAR_LONG && number.kind == NUMBER_INT)
        memcpy(into, &number.i, sizeof number.i);
    else
        return number_store(number, scalar, into);
    return true;
}

static inline bool store(const Cells *cells, const Row *row, int column, const Type *type, void *into,
                         GError **error)
{
    const char *cell = row_cell(row, column);
    char mark = cells->has_decimal_commas ? ',' : '.';
    Number number;
    return (type->kind == TYPE_NUMBER &&
            (read_short_decimal(cell, mark, &number) || read_plain_decimal(cell, mark, &number)) &&
            store_number(number, type->scalar, into)) ||
           store_any(cells, row, column, *type, into, error);
}

bool cells_store_row(const Cells *cells, const Row *row, const CellPlace *places, size_t count, char *into,
                     GError **error)
{
    for (const CellPlace *place = places; place < places + count; place++)
        if (!store(cells, row, place->column, &place->type, into + place->offset, error))
            return false;
    return true;
}
