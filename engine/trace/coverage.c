#include "trace/coverage.h"

#include "base/order.h"

enum { MOST_OPEN = 32768 };

static void merge(GArray *list)
{
    g_array_sort(list, compare_int64);
    Span *spans = (Span *)list->data;
    guint count = 0;
    for (guint i = 0; i < list->len; i++) {
        if (count && spans[i].lo <= spans[count - 1].hi)
            spans[count - 1].hi = MAX(spans[count - 1].hi, spans[i].hi);
        else
            spans[count++] = spans[i];
    }
    g_array_set_size(list, count);
}

static int64_t first_lengths(const GArray *list, guint count)
{
    int64_t length = 0;
    for (guint i = 0; i < count; i++)
        length += g_array_index(list, Span, i).hi - g_array_index(list, Span, i).lo;
    return length;
}

void coverage_add(Coverage *coverage, Span span)
{
    span.lo = MAX(span.lo, coverage->closed_until);
    if (span.lo >= span.hi)
        return;
    if (!coverage->open)
        coverage->open = g_array_new(FALSE, FALSE, sizeof(Span));
    GArray *open = g_array_append_val(coverage->open, span);
    if (open->len < MOST_OPEN)
        return;
    merge(open);
    if (open->len <= MOST_OPEN / 2)
        return;
    guint closing = open->len - MOST_OPEN / 2;
    coverage->closed_length += first_lengths(open, closing);
    coverage->closed_until = g_array_index(open, Span, closing - 1).hi;
    g_array_remove_range(open, 0, closing);
}

int64_t coverage_length(const Coverage *coverage)
{
    if (!coverage->open)
        return 0;
    g_autoptr(GArray) open = g_array_copy(coverage->open);
    merge(open);
    return coverage->closed_length + first_lengths(open, open->len);
}

void coverage_clear(Coverage *coverage)
{
    g_clear_pointer(&coverage->open, g_array_unref);
}
