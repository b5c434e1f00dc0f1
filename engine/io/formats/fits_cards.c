/* The cards that an output's FITS header takes from its calibration. Those that pass from an input keep their
 * text, but for world coordinates, which follow any slice that was taken of it. */
#include "base/number.h"
#include "io/formats/fits.h"

#include <math.h>
#include <string.h>

/* These describe how the input was stored, or its values. */
#define STALE_KEYS                                                                                           \
    "^(SIMPLE|XTENSION|BITPIX|NAXIS\\d*|EXTEND|[PG]COUNT|GROUPS|BLOCKED|BSCALE|BZERO|BLANK|CHECKSUM|"        \
    "DATASUM|"                                                                                               \
    "DATAMIN|DATAMAX|EXTNAME|EXTVER|INHERIT|END)$"
/* A word, an axis's number, perhaps a second number, and perhaps a letter. */
#define AXIS_KEYS                                                                                            \
    "^(CRPIX|CRVAL|CDELT|CTYPE|CUNIT|CROTA|CNAME|CRDER|CSYER|PC|CD|PV|PS)(\\d+)(_\\d+|)([A-Z]?)$"
/* The polynomials of the SIP convention: the axis that one corrects, and its powers of x and y. */
#define DISTORTION_KEYS "^([AB])P?_(\\d+)_(\\d+)$"

void fits_append_card(GString *cards, const char *key, const char *value)
{
    g_string_append_printf(cards, *value == '\'' ? "%-8s= %-70.70s" : "%-8s= %20s", key, value);
    while (cards->len % FITS_CARD)
        g_string_append_c(cards, ' ');
}

static void append_number(GString *cards, const char *key, double value)
{
    char text[NUMBER_TEXT_SIZE];
    number_text(number_float(isfinite(value) ? value : 0), SCALAR_DOUBLE, text);
    if (!strpbrk(text, ".e"))
        g_strlcat(text, ".0", sizeof text);
    fits_append_card(cards, key, g_strdelimit(text, "e", 'E'));
}

static double card_value(const char *card)
{
    g_autofree char *text = g_strndup(card + 10, FITS_CARD - 10);
    return g_ascii_strtod(g_strdelimit(text, "Dd", 'E'), NULL);
}

/* The output's axis that was the input's with that FITS number, and its own number; or NULL. */
static const AxisScale *find_axis(const Origin *array, long number, int *renumbered)
{
    const Calibration *calibration = &array->calibration;
    for (int axis = 0; number <= calibration->card_axes && axis < array->shape.rank; axis++) {
        *renumbered = array->shape.rank - axis;
        if (calibration->axes[axis].source == calibration->card_axes - number)
            return &calibration->axes[axis];
    }
    return NULL;
}

static void append_axis_card(GString *cards, const Origin *array, const char *card, GStrv parts)
{
    const char *word = parts[1];
    bool is_matrix = g_str_equal(word, "PC") || g_str_equal(word, "CD");
    int row = 0, column = 0;
    const AxisScale *axis = find_axis(array, strtol(parts[2], NULL, 10), &row);
    const AxisScale *other =
        is_matrix && *parts[3] ? find_axis(array, strtol(parts[3] + 1, NULL, 10), &column) : axis;
    if (!axis || !other)
        return;
    g_autofree char *key = column ? g_strdup_printf("%s%d_%d%s", word, row, column, parts[4])
                                  : g_strdup_printf("%s%d%s%s", word, row, parts[3], parts[4]);
    double value = card_value(card), moved = value;
    if (g_str_equal(word, "CRPIX") && (axis->first != 0 || axis->stride != 1))
        moved = (value - 1 - (double)axis->first) / (double)axis->stride + 1;
    else if (is_matrix || g_str_equal(word, "CDELT"))
        moved = value * (double)other->stride / (double)(g_str_equal(word, "PC") ? axis->stride : 1);
    if (moved != value)
        append_number(cards, key, moved);
    else
        g_string_append_printf(cards, "%-8.8s%.72s", key, card + 8);
}

static bool keeps_every_axis(const Origin *array)
{
    bool keeps = array->shape.rank == array->calibration.card_axes;
    for (int axis = 0; axis < array->shape.rank; axis++) {
        const AxisScale *scale = &array->calibration.axes[axis];
        keeps &= scale->source == axis && scale->first == 0 && scale->stride == 1;
    }
    return keeps;
}

static void pass_cards(GString *cards, const Origin *array)
{
    g_autoptr(GRegex) stale = g_regex_new(STALE_KEYS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) of_axis = g_regex_new(AXIS_KEYS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) of_distortion = g_regex_new(DISTORTION_KEYS, G_REGEX_RAW, 0, NULL);
    const AxisScale *x = find_axis(array, 1, &(int){0}), *y = find_axis(array, 2, &(int){0});
    bool is_sliced = !keeps_every_axis(array);
    const char *card = array->calibration.cards;
    for (const char *end = card + strlen(card); end - card >= FITS_CARD; card += FITS_CARD) {
        g_autofree char *key = g_strchomp(g_strndup(card, 8));
        g_auto(GStrv) parts = g_regex_split(of_axis, key, 0);
        g_auto(GStrv) powers = g_regex_split(of_distortion, key, 0);
        if (g_regex_match(stale, key, 0, NULL) || (is_sliced && g_str_has_prefix(key, "WCSAXES")))
            continue;
        if (is_sliced && g_strv_length(parts) > 4)
            append_axis_card(cards, array, card, parts);
        else if (is_sliced && g_strv_length(powers) > 3 && x && y)
            append_number(cards, key,
                          card_value(card) * pow((double)x->stride, g_ascii_strtod(powers[2], NULL)) *
                              pow((double)y->stride, g_ascii_strtod(powers[3], NULL)) /
                              (double)(*key == 'A' ? x : y)->stride);
        else
            g_string_append_len(cards, card, FITS_CARD);
    }
}

static void append_steps(GString *cards, const AxisScale *axis, int number)
{
    char key[FLEN_KEYWORD];
    const char *const words[] = {"CDELT", "CRVAL", "CRPIX"};
    const double values[] = {axis->step, axis->position, 1};
    for (int i = 0; i < (axis->position != 0 ? 3 : 1); i++) {
        g_snprintf(key, sizeof key, "%s%d", words[i], number);
        append_number(cards, key, values[i]);
    }
    AxisScale one = *axis;
    one.step = 1;
    const char *unit = axis_metres(&one) == 1e-6 ? "um" : axis->unit;
    g_autofree char *quoted = g_strdup_printf("'%-8s'", unit);
    g_snprintf(key, sizeof key, "CUNIT%d", number);
    if (*unit && g_regex_match_simple("^[ -&(-~]+\\z", unit, G_REGEX_RAW, 0))
        fits_append_card(cards, key, quoted);
}

GString *fits_calibration_cards(const Origin *array)
{
    GString *cards = g_string_new(NULL);
    if (array->calibration.cards)
        pass_cards(cards, array);
    for (int number = 1; !array->calibration.cards && number <= array->shape.rank; number++)
        if (array->calibration.axes[array->shape.rank - number].step != 0)
            append_steps(cards, &array->calibration.axes[array->shape.rank - number], number);
    return cards;
}
