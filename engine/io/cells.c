#include "io/cells.h"

#include "base/number.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>

#define DIGITS "0123456789"

enum { LONGEST_NUMBER = 400 };

static inline const char *take_digits(const char *at, uint64_t *value)
{
    uint64_t sum = *value;
    for (; (unsigned)(*at - '0') < 10; at++)
        sum = sum * 10 + (unsigned)(*at - '0');
    *value = sum;
    return at;
}

/* The same, eight at a time while there are so many, as in a long fraction. */
static inline const char *take_many_digits(const char *at, uint64_t *value)
{
    const uint64_t ones = 0x0101010101010101, pairs = 0x000000ff000000ff;
    for (size_t left = strlen(at); left >= 8; left -= 8, at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = GUINT64_FROM_LE(word) - '0' * ones;
        if ((word | (word + (0x80 - 10) * ones)) & 0x80 * ones)
            break;
        word = word * 10 + (word >> 8);
        *value = *value * 100000000 + (((word & pairs) * (100 + (UINT64_C(1000000) << 32)) +
                                        (word >> 16 & pairs) * (1 + (UINT64_C(10000) << 32))) >>
                                       32);
    }
    return take_digits(at, value);
}

/* The double nearest to digits * 10^power, for a power of up to MOST_POWER either way. That is digits *
 * 5^power
 * * 2^power, and a quotient's last bit is set if it is not exact, so that it rounds as the true one would. */
enum { MOST_POWER = 27 };
static double scale_by_ten(uint64_t digits, int power)
{
    static const uint64_t fives[MOST_POWER + 1] = {1,
                                                   5,
                                                   25,
                                                   125,
                                                   625,
                                                   3125,
                                                   15625,
                                                   78125,
                                                   390625,
                                                   1953125,
                                                   9765625,
                                                   48828125,
                                                   244140625,
                                                   1220703125,
                                                   6103515625,
                                                   30517578125,
                                                   152587890625,
                                                   762939453125,
                                                   3814697265625,
                                                   19073486328125,
                                                   95367431640625,
                                                   476837158203125,
                                                   2384185791015625,
                                                   11920928955078125,
                                                   59604644775390625,
                                                   298023223876953125,
                                                   1490116119384765625,
                                                   7450580596923828125};
    __extension__ typedef unsigned __int128 Wide;
    uint64_t five = fives[ABS(power)];
    if (power < 0 && (digits | five) >> DBL_MANT_DIG == 0)
        return (double)(int64_t)digits / ((double)(int64_t)five * (double)(1 << -power));
    if (power >= 0 || digits == 0)
        return (double)((Wide)digits * five) * (double)(1 << ABS(power));
    /* The quotient has 62 or 63 bits. */
    int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(five);
    Wide scaled = (Wide)digits << shift;
    uint64_t quotient = (uint64_t)(scaled / five);
    union {
        uint64_t bits;
        double value;
    } two = {(uint64_t)(DBL_MAX_EXP - 1 + power - shift) << (DBL_MANT_DIG - 1)};
    return (double)(int64_t)(quotient | ((uint64_t)scaled != quotient * five)) * two.value;
}

/* Reads a cell that is one plain decimal, several times faster than strtod, or returns false. */
static bool read_plain_decimal(const char *cell, char mark, Number *number)
{
    enum { MOST_DIGITS = 19 };
    const char *start = cell + (*cell == '-');
    uint64_t value = 0, exponent = 0;
    const char *point = take_digits(start, &value),
               *end = *point == mark ? take_many_digits(point + 1, &value) : point;
    int64_t power = end > point ? point + 1 - end : 0, digits = point - start - power;
    for (const char *at = start; digits > MOST_DIGITS && (*at == '0' || *at == mark); at++)
        digits -= *at == '0';
    if (point == start || digits > MOST_DIGITS)
        return false;
    if (end == point && !*end) {
        *number = number_int((int64_t)(*cell == '-' ? -value : value));
        return digits < MOST_DIGITS && (value != 0 || *cell != '-');
    }
    if (*end == 'e' || *end == 'E') {
        const char *first = end + 1 + (end[1] == '-' || end[1] == '+');
        end = take_digits(first, &exponent);
        if (end == first || end - first > 3)
            return false;
        power += first[-1] == '-' ? -(int64_t)exponent : (int64_t)exponent;
    }
    if (*end || ABS(power) > MOST_POWER)
        return false;
    double size = scale_by_ten(value, (int)power);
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
    if (read_plain_decimal(text, decimal_comma ? ',' : '.', parts))
        return 1;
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

static bool is_long(const char *cell)
{
    static const char most[] = "9223372036854775807";
    const char *digits = cell + (*cell == '-' || *cell == '+'), *end = take_digits(digits, &(uint64_t){0});
    size_t length = (size_t)(end - digits);
    return !*end && (length < strlen(most) || (length == strlen(most) && strcmp(digits, most) <= 0));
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

bool cells_survey(Cells *cells, const Table *table, size_t first, const GArray *columns, GError **error)
{
    *cells = (Cells){table, table->rows + first, table->row_count - first, .all_integers = true};
    Mark comma = {0}, point = {0};
    for (const Row *row = cells->rows; row < cells->rows + cells->row_count; row++) {
        if (row->empty_line && row > cells->rows)
            return table_fail(table, &(Row){.line = row->empty_line}, error,
                              "this row of empty cells may be a spacer or may be missing values\n"
                              "delete it, or write nan in each cell (in pandas, na_rep=\"nan\")");
        if (point.is_decimal && !table->has_commas)
            continue;
        for (int i = 0; i < (columns ? (int)columns->len : row->count); i++) {
            const char *cell = row_cell(row, columns ? g_array_index(columns, int, i) : i);
            if (is_long(cell))
                continue;
            cells->all_integers = false;
            look_for(&comma, ',', row, cell);
            look_for(&point, '.', row, cell);
        }
    }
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

bool cells_store(const Cells *cells, const Row *row, int column, Type type, void *into, GError **error)
{
    const char *cell = row_cell(row, column);
    Number parts[2];
    int count = parse(cell, cells->has_decimal_commas, parts);
    if (count == 0 &&
        !(cells->allows_missing && scalar_is_float(type.scalar) && column < row->width && is_missing(cell)))
        return fail_no_number(cells, row, column, error);
    if (count == 0)
        parts[0] = number_float(NAN);
    if (count == 1 && type.kind == TYPE_NUMBER && type.scalar == SCALAR_DOUBLE && parts->kind == NUMBER_FLOAT)
        return memcpy(into, &parts->f, sizeof parts->f) != NULL;
    if (count == 1 && type.kind == TYPE_NUMBER && number_store(parts[0], type.scalar, into))
        return true;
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
