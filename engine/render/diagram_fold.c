/* Tries ever coarser ideas of "alike" until the diagram is small. */
#include "render/diagram.h"

#include <string.h>

enum {
    MOST_BOXES = 100,
    MOST_ARROWS = 200,      /* Graphviz's time depends on these more than on boxes */
    MOST_RUNS = 16,         /* they say little about themselves, so few of them read better */
    MOST_WITH_LIBRARY = 24, /* boxes, beyond which each graph of the library is one */
    MOST_COPIES = 8,        /* of one element, drawn apart when there is room */
    MOST_ROWS = 12,         /* boxes above one another, each some 150 pixels, before all copies fold */
    MOST_ROWS_OPEN = 24,    /* and before sub-graphs close */
    MOST_FAULTS = 24,       /* boxes in red that never fold */
    MOST_LABELS = 3,
};

typedef enum {
    FOLD_MANY_COPIES,
    FOLD_COPIES,
    FOLD_SUBGRAPHS,
    FOLD_NAMES, /* that differ only in their digits */
    FOLD_RUNS,  /* of neighbours in the order of running; each further level doubles their length */
} Level;

typedef struct {
    const Diagram *diagram;
    GHashTable *family_sizes;
    bool spare_faults;
    int level;
    int *into;
} Folding;

/* The sub-graph around a box that is drawn as one box, or NULL. */
static const Frame *closed_frame(const Folding *folding, const Box *box)
{
    if (folding->level >= FOLD_SUBGRAPHS)
        return folding->level < FOLD_RUNS ? frame_outermost(box->frame, FRAME_USE) : NULL;
    const Frame *found = NULL;
    for (const Frame *frame = box->frame; frame && folding->diagram->boxes->len > MOST_WITH_LIBRARY;
         frame = frame->parent)
        found = frame->in_library ? frame : found;
    return found;
}

static bool in_open_frame(const Frame *frame)
{
    while (frame && !frame->open)
        frame = frame->parent;
    return frame != NULL;
}

static bool copies_fold(const Folding *folding, int copies, const Frame *frame)
{
    return folding->level > FOLD_MANY_COPIES || copies > MOST_COPIES || in_open_frame(frame);
}

static char *name_key(const Box *box)
{
    const Frame *lane = frame_outermost(box->frame, FRAME_LANE);
    GString *key = g_string_new("");
    g_string_printf(key, "name %d %d ", box->look, lane ? lane->id : -1);
    for (const char *at = box->title; *at; at++)
        if (!g_ascii_isdigit(*at))
            g_string_append_c(key, *at);
    return g_string_free(key, FALSE);
}

static char *run_key(const Box *box, int level)
{
    const Frame *lane = frame_outermost(box->frame, FRAME_LANE);
    if (box->look < LOOK_MAP)
        return g_strdup_printf("data %d", box->look);
    return g_strdup_printf("run %d %d", lane ? lane->id : -1, box->id >> (level - FOLD_RUNS + 1));
}

/* Boxes with equal keys fold into one; NULL stands alone. */
static char *fold_key(const Folding *folding, const Box *box)
{
    if (box->fault && folding->spare_faults)
        return NULL;
    if (folding->level >= FOLD_RUNS)
        return run_key(box, folding->level);
    const Frame *use = closed_frame(folding, box);
    if (use && folding->level == FOLD_NAMES)
        return g_strdup_printf("use of %s", use->label);
    if (use)
        return g_strdup_printf("use %d",
                               (copies_fold(folding, use->like->copies, use) ? use->like : use)->id);
    if (folding->level == FOLD_NAMES)
        return name_key(box);
    if (!box->family)
        return NULL;
    int copies = GPOINTER_TO_INT(g_hash_table_lookup(folding->family_sizes, box->family));
    if (!copies_fold(folding, copies, box->frame))
        return NULL;
    return g_strdup_printf("copy %d %s", box->frame ? box->frame->like->id : -1, box->family);
}

/* Sets `into`, and returns the number of boxes left. */
static int sort_boxes(Folding *folding)
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int count = 0;
    FOR_EACH (const Box, box, folding->diagram->boxes) {
        char *key = fold_key(folding, box);
        void *place;
        if (!key || !g_hash_table_lookup_extended(places, key, NULL, &place))
            place = GINT_TO_POINTER(count++);
        if (key)
            g_hash_table_insert(places, key, place);
        folding->into[box->id] = GPOINTER_TO_INT(place);
    }
    return count;
}

/* Lists of the arrows that become one, or NULL if there are too many. */
static GPtrArray *sort_arrows(const Folding *folding)
{
    g_autoptr(GPtrArray) bundles = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    FOR_EACH (Arrow, arrow, folding->diagram->arrows) {
        int from = folding->into[arrow->from->id], to = folding->into[arrow->to->id];
        bool inner = from == to && arrow->from != arrow->to;
        if (inner &&
            (arrow->kind != ARROW_DATA || folding->level >= FOLD_RUNS || closed_frame(folding, arrow->to)))
            continue;
        void *key = GINT_TO_POINTER(((int)arrow->kind * MOST_BOXES + from) * MOST_BOXES + to);
        GPtrArray *bundle = g_hash_table_lookup(known, key);
        if (!bundle) {
            if (bundles->len == MOST_ARROWS)
                return NULL;
            bundle = g_ptr_array_new();
            g_ptr_array_add(bundles, bundle);
            g_hash_table_insert(known, key, bundle);
        }
        g_ptr_array_add(bundle, arrow);
    }
    return g_steal_pointer(&bundles);
}

/* The most boxes on one path down the picture. */
static int count_rows(const Folding *folding, const GPtrArray *bundles)
{
    int above[MOST_BOXES] = {0}, most = 0;
    for (int box = 0; box < MOST_BOXES; box++) {
        FOR_EACH (const GPtrArray, bundle, bundles) {
            const Arrow *arrow = bundle->pdata[0];
            int from = folding->into[arrow->from->id];
            if (folding->into[arrow->to->id] == box && from < box)
                above[box] = MAX(above[box], above[from] + 1);
        }
        most = MAX(most, above[box] + 1);
    }
    return most;
}

static bool is_too_tall(const Folding *folding, const GPtrArray *bundles)
{
    return folding->level < FOLD_NAMES &&
           count_rows(folding, bundles) > (folding->level == FOLD_MANY_COPIES ? MOST_ROWS : MOST_ROWS_OPEN);
}

static bool frame_holds(const Frame *outer, const Frame *inner)
{
    while (inner && inner->like != outer)
        inner = inner->parent;
    return inner != NULL;
}

/* "row7" for "clear for row7" beside "clear for row0". */
static const char *without_shared_words(const char *text, const char *other)
{
    const char *rest = text;
    for (; *text && *text == *other && *text != '['; text++, other++)
        rest = *text == ' ' ? text + 1 : rest;
    return rest;
}

static void name_folded_box(const Folding *folding, Box *box, const GPtrArray *members)
{
    Arena *arena = folding->diagram->arena;
    const Box *first = members->pdata[0], *last = members->pdata[members->len - 1];
    const Frame *use = closed_frame(folding, first);
    if (use) {
        box->title = use->label;
        box->frame = use->parent;
        box->uncounted = in_open_frame(use);
    } else if (strcmp(first->title, last->title) != 0) {
        box->title = box->uncounted ? arena_printf(arena, "%s, …", first->title)
                                    : arena_printf(arena, "%s … %s", first->title,
                                                   without_shared_words(last->title, first->title));
    }
    if (use || folding->level >= FOLD_RUNS) {
        box->look = use || box->look >= LOOK_MAP ? LOOK_SEVERAL : box->look;
        box->lines = arena_list(arena);
        box->writer_map = NULL;
    }
}

static bool same_lines(const Box *a, const Box *b)
{
    bool same = a->lines->len == b->lines->len;
    for (guint i = 0; same && i < a->lines->len; i++)
        same = strcmp(a->lines->pdata[i], b->lines->pdata[i]) == 0;
    return same;
}

static void add_folded_box(const Folding *folding, Diagram *folded, const GPtrArray *members)
{
    Box *box = ARENA_COPY(folded->arena, Box, members->pdata[0], 1);
    box->id = (int)folded->boxes->len;
    box->count = (int)members->len;
    g_ptr_array_add(folded->boxes, box);
    if (box->count == 1 && (box->fault || !closed_frame(folding, box)))
        return;
    box->uncounted = in_open_frame(box->frame);
    box->frame = box->frame ? box->frame->like : NULL;
    name_folded_box(folding, box, members);
    FOR_EACH (const Box, member, members) {
        if (box->lines->len && !same_lines(box, member))
            box->lines = arena_list(folded->arena);
        box->fault |= member->fault;
        box->critical |= member->critical;
        while (box->frame && !frame_holds(box->frame->like, member->frame))
            box->frame = box->frame->parent;
    }
}

/* Up to a few different labels, a line each; else the first and the last. */
static const char *bundle_label(Arena *arena, const GPtrArray *bundle, bool uncounted)
{
    const char *labels[MOST_LABELS + 1] = {NULL}, *last = NULL;
    int count = 0;
    FOR_EACH (const Arrow, arrow, bundle) {
        if (!arrow->label || g_strv_contains(labels, arrow->label))
            continue;
        if (count < MOST_LABELS)
            labels[count++] = arrow->label;
        else
            last = arrow->label;
    }
    if (last && uncounted)
        return arena_printf(arena, "%s, …", labels[0]);
    if (last)
        return arena_printf(arena, "%s … %s", labels[0], last);
    return count ? arena_adopt(arena, g_strjoinv("\n", (char **)labels), g_free) : NULL;
}

static void add_folded_arrow(const Folding *folding, Diagram *folded, const GPtrArray *bundle)
{
    Arrow *arrow = ARENA_COPY(folded->arena, Arrow, bundle->pdata[0], 1);
    arrow->from = folded->boxes->pdata[folding->into[arrow->from->id]];
    arrow->to = folded->boxes->pdata[folding->into[arrow->to->id]];
    arrow->label = folding->level < FOLD_RUNS
                       ? bundle_label(folded->arena, bundle, arrow->from->uncounted || arrow->to->uncounted)
                       : NULL;
    FOR_EACH (const Arrow, member, bundle) {
        arrow->critical |= member->critical;
        if (member->colour != arrow->colour)
            arrow->colour = PATCH_EMPTY;
        if (g_strcmp0(member->detail, arrow->detail) != 0 || folding->level >= FOLD_RUNS)
            arrow->detail = NULL;
    }
    g_ptr_array_add(folded->arrows, arrow);
}

static Diagram *build_folded(const Folding *folding, int count, const GPtrArray *bundles)
{
    Arena *arena = folding->diagram->arena;
    Diagram *folded = ARENA_COPY(arena, Diagram, folding->diagram, 1);
    folded->boxes = arena_list(arena);
    folded->arrows = arena_list(arena);
    GPtrArray *members[MOST_BOXES];
    for (int i = 0; i < MOST_BOXES; i++)
        members[i] = arena_list(arena);
    FOR_EACH (Box, box, folding->diagram->boxes)
        g_ptr_array_add(members[folding->into[box->id]], box);
    for (int i = 0; i < count; i++)
        add_folded_box(folding, folded, members[i]);
    FOR_EACH (const GPtrArray, bundle, bundles)
        add_folded_arrow(folding, folded, bundle);
    return folded;
}

Diagram *diagram_fold(const Diagram *diagram, int *into)
{
    g_autoptr(GHashTable) sizes = g_hash_table_new(g_str_hash, g_str_equal);
    int faults = 0;
    FOR_EACH (const Box, box, diagram->boxes) {
        faults += box->fault;
        if (!box->family)
            continue;
        int size = GPOINTER_TO_INT(g_hash_table_lookup(sizes, box->family)) + 1;
        g_hash_table_insert(sizes, (char *)box->family, GINT_TO_POINTER(size));
    }
    Folding folding = {diagram, sizes};
    folding.into = into ? into : ARENA_NEW(diagram->arena, int, diagram->boxes->len);
    for (;; folding.level++) {
        /* Once a run holds every box, only the faults can be too many; without them the rest always fits. */
        bool coarsest = folding.level > FOLD_RUNS && !(diagram->boxes->len >> (folding.level - FOLD_RUNS));
        folding.spare_faults = faults <= MOST_FAULTS && !coarsest;
        int count = sort_boxes(&folding);
        int room = folding.level >= FOLD_RUNS ? MOST_RUNS + (folding.spare_faults ? faults : 0) : MOST_BOXES;
        g_autoptr(GPtrArray) bundles = count <= room ? sort_arrows(&folding) : NULL;
        if (bundles && !is_too_tall(&folding, bundles))
            return build_folded(&folding, count, bundles);
    }
}
