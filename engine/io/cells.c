#include "io/cells.h"

#include "base/number.h"

#include <errno.h>
#include <string.h>

#define DIGITS "0123456789"

enum { LONGEST_NUMBER = 400 };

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
    char copy[LONGEST_NUMBER];
    if (decimal_comma && g_strlcpy(copy, text, sizeof copy) < sizeof copy)
        text = g_strdelimit(copy, ",", '.');
    parts[1] = number_int(0);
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

bool cell_is_data(const char *cell)
{
    static const char *const missing[] = {"NA", "N/A", "n/a", "null", "NULL", "None", "-"};
    for (size_t i = 0; i < G_N_ELEMENTS(missing); i++)
        if (strcmp(cell, missing[i]) == 0)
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

void rewrite_decimal_comma(const Table *table, char *cell)
{
    char *comma = strchr(cell, ',');
    Number parts[2];
    if (comma && (table->separator == ';' || !may_group(cell, comma)) && parse(cell, true, parts) == 1)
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
    if (found)
        *mark = (Mark){mark->row ? mark->row : row, mark->row ? mark->cell : cell, !may_group(cell, found)};
}

static bool is_long(const char *cell)
{
    static const char most[] = "9223372036854775807";
    const char *digits = cell + (*cell == '-' || *cell == '+');
    size_t length = strspn(digits, DIGITS);
    return !digits[length] &&
           (length < strlen(most) || (length == strlen(most) && strcmp(digits, most) <= 0));
}

bool cells_survey(Cells *cells, const Table *table, size_t first, const GArray *columns, GError **error)
{
    *cells = (Cells){table, table->rows + first, table->row_count - first, .all_integers = true};
    Mark comma = {0}, point = {0};
    for (const Row *row = cells->rows; row < cells->rows + cells->row_count; row++) {
        for (int i = 0; i < (columns ? (int)columns->len : row->count); i++) {
            const char *cell = row_cell(row, columns ? g_array_index(columns, int, i) : i);
            cells->all_integers = cells->all_integers && is_long(cell);
            look_for(&comma, ',', row, cell);
            look_for(&point, '.', row, cell);
        }
    }
    cells->has_decimal_commas = comma.row != NULL;
    if (comma.row && point.row)
        return table_fail(table, comma.row, error,
                          "'%.40s' has a comma and '%.40s' on line %d has a point, so one of them groups "
                          "thousands\nsave the numbers without thousands separators",
                          comma.cell, point.cell, point.row->line);
    /* Semicolons go with decimal commas, and other separators with points. The other mark has to prove
     * itself. */
    const Mark *other = table->separator == ';' ? &point : &comma;
    return !other->row || other->is_decimal ||
           table_fail(table, other->row, error,
                      "the mark in '%.40s' could be decimal or could group thousands\n"
                      "remove thousands separators; if it is decimal, add a 0 to this number",
                      other->cell);
}

bool cells_store(const Cells *cells, const Row *row, int column, Type type, void *into, GError **error)
{
    const char *cell = row_cell(row, column);
    if (!*cell)
        return table_fail(cells->table, row, error,
                          "column %d is empty\nfill it in, with nan if the value is missing", column + 1);
    Number parts[2];
    int count = parse(cell, cells->has_decimal_commas, parts);
    if (count == 0)
        return table_fail(
            cells->table, row, error,
            "'%.40s' in column %d is not a number\n"
            "write plain numbers, nan for a missing one, and # before a line that holds no data",
            cell, column + 1);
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
