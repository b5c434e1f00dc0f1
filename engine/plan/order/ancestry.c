#include "plan/order/ancestry.h"

enum { MOST_WORDS = 64, BITS = 64 };

/* Word w of item i covers the items from BITS * (i / BITS - w) on. */
struct Ancestry {
    int words;
    guint64 *bits;
};

Ancestry *ancestry_new(int count)
{
    Ancestry *ancestry = g_new(Ancestry, 1);
    ancestry->words = MIN(count / BITS + 1, MOST_WORDS);
    ancestry->bits = g_new0(guint64, (gsize)(count + 1) * (gsize)ancestry->words);
    return ancestry;
}

void ancestry_free(Ancestry *ancestry)
{
    g_free(ancestry->bits);
    g_free(ancestry);
}

static guint64 *row(const Ancestry *ancestry, int item)
{
    return ancestry->bits + (gsize)item * (gsize)ancestry->words;
}

void ancestry_link(Ancestry *ancestry, int parent, int child)
{
    int back = child / BITS - parent / BITS;
    if (back >= ancestry->words)
        return;
    guint64 *to = row(ancestry, child);
    const guint64 *from = row(ancestry, parent);
    for (int word = back; word < ancestry->words; word++)
        to[word] |= from[word - back];
    to[back] |= G_GUINT64_CONSTANT(1) << parent % BITS;
}

bool ancestry_leads(const Ancestry *ancestry, int earlier, int later)
{
    int back = later / BITS - earlier / BITS;
    return earlier < later && back < ancestry->words && row(ancestry, later)[back] >> earlier % BITS & 1;
}
