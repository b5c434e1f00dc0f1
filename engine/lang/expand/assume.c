#include "lang/expand/assume.h"

#include <inttypes.h>
#include <string.h>

/* Default sizes are multiples of this, so they divide evenly and tell the dimensions apart. */
enum { SIZE_UNIT = 96, MOST_LITERALS = 12, MOST_ATTEMPTS = 400, MOST_WORK = 300000 };

static const char *const types[] = {"float", "int", "cfloat", "float4", "double"};

typedef struct {
    GuessKind kind;
    int64_t value;
    bool named; /* the graph has a name for it */
    char *name, *text;
} Made;

static void made_free(void *data)
{
    Made *made = data;
    g_free(made->name);
    g_free(made->text);
    g_free(made);
}

static Made *make(Guess *guess, GuessKind kind, const char *name, int64_t value)
{
    const int64_t *chosen = g_hash_table_lookup(guess->chosen, name);
    Made *made = g_new(Made, 1);
    *made = (Made){kind,
                   chosen             ? *chosen
                   : guess->all[kind] ? guess->all[kind] - 1
                                      : value,
                   !strchr(name, '('), g_strdup(name)};
    made->text = kind == GUESS_TYPE ? g_strdup(types[made->value]) : g_strdup_printf("%" PRId64, made->value);
    g_ptr_array_add(guess->made, made);
    return made;
}

int64_t guess_size(Guess *guess, const char *name, int place)
{
    static const int units[] = {2, 1, 3, 5, 7};
    int earlier = 0;
    for (guint i = 0; place == 0 && i < MIN(guess->made->len, 64); i++)
        earlier += ((const Made *)guess->made->pdata[i])->kind == GUESS_SIZE;
    int unit = place ? units[(place - 1) % 5] : units[earlier < 2 ? 1 - earlier : earlier % 5];
    return make(guess, GUESS_SIZE, name, (int64_t)SIZE_UNIT * unit)->value;
}

int guess_rank(Guess *guess, const char *name)
{
    g_autofree char *key = g_strdup_printf("rank(%s)", name);
    return (int)make(guess, GUESS_RANK, key, 2)->value;
}

int64_t guess_value(Guess *guess, const char *name)
{
    return make(guess, GUESS_VALUE, name, 4)->value;
}

const char *guess_type(Guess *guess, const char *name)
{
    return make(guess, GUESS_TYPE, name, 0)->text;
}

const char *guess_choice(Guess *guess, const char *name, const char *const *choices)
{
    Made *made = make(guess, GUESS_VALUE, name, 0);
    g_free(made->text);
    return made->text = g_strdup(choices[0]);
}

bool guess_excuses(Guess *guess, bool assumed)
{
    guess->faults += assumed;
    guess->doubts += assumed;
    return assumed;
}

const char *guess_label(const Guess *guess, Arena *arena, const Shape *shape)
{
    GString *label = g_string_new(NULL);
    for (int axis = 0; axis < shape->rank; axis++) {
        const char *name = NULL;
        for (guint i = 0; !name && i < MIN(guess->made->len, 64); i++) {
            const Made *made = guess->made->pdata[i];
            name = made->kind == GUESS_SIZE && made->named && made->value == shape->dims[axis] ? made->name
                                                                                               : NULL;
        }
        g_string_append(label, axis ? ", " : "");
        if (name || shape->dims[axis] >= SIZE_UNIT / 8)
            g_string_append(label, name ? name : "?");
        else
            g_string_append_printf(label, "%" PRId64, shape->dims[axis]);
    }
    return arena_adopt(arena, g_string_free(label, FALSE), g_free);
}

typedef struct {
    Attempt *attempt;
    void *data;
    Guess best; /* its `chosen` is shared with each trial */
    Graph *graph;
    GError *error;
    int attempts;
    int64_t work;
} Search;

static bool is_over(const Search *search)
{
    return search->attempts > 0 &&
           (search->best.doubts == 0 || search->attempts >= MOST_ATTEMPTS || search->work > MOST_WORK);
}

/* Keeps the outcome if it is the best so far. */
static bool try_guess(Search *search, const int64_t *all)
{
    if (is_over(search))
        return false;
    Guess guess = {search->best.chosen, .most_work = search->attempts ? MOST_WORK : 0,
                   .made = g_ptr_array_new_with_free_func(made_free)};
    memcpy(guess.all, all, sizeof guess.all);
    GError *error = NULL;
    Graph *graph = search->attempt(search->data, &guess, &error);
    guess.doubts = guess.made->len ? guess.doubts : 0;
    search->work += guess.work;
    bool better = search->attempts++ == 0 ||
                  (!graph == !search->graph ? guess.faults < search->best.faults : graph != NULL);
    Search worse = better ? *search : (Search){.best = guess, .graph = graph, .error = error};
    if (better) {
        search->best = guess;
        search->graph = graph;
        search->error = error;
    }
    if (worse.graph)
        arena_free(worse.graph->arena);
    g_clear_error(&worse.error);
    g_clear_pointer(&worse.best.made, g_ptr_array_unref);
    return better;
}

static void add_size(GArray *sizes, int64_t size)
{
    for (guint i = 0; i < sizes->len; i++)
        size = g_array_index(sizes, int64_t, i) == size ? 0 : size;
    if (size > 0 && size < INT32_MAX)
        g_array_append_val(sizes, size);
}

static GArray *sizes_to_try(const char *text)
{
    static const int64_t usual[] = {SIZE_UNIT, 3, 4, 2, 1, 64, 1024, 1 << 16};
    GArray *sizes = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        add_size(sizes, usual[i]);
    int64_t largest = 0;
    for (char *end; *(text += strcspn(text, G_CSET_DIGITS)); text = end) {
        int64_t literal = g_ascii_strtoll(text, &end, 10);
        largest = literal < INT32_MAX ? MAX(largest, literal) : largest;
        if (sizes->len < G_N_ELEMENTS(usual) + MOST_LITERALS)
            add_size(sizes, literal);
    }
    add_size(sizes, 2 * largest + 2);
    return sizes;
}

static void vary_one(Search *search, GuessKind kind, const char *name, const GArray *sizes)
{
    guint count = kind == GUESS_TYPE   ? G_N_ELEMENTS(types)
                  : kind == GUESS_RANK ? 5
                                       : sizes->len + (kind == GUESS_VALUE);
    for (guint i = 0; i < count && !is_over(search); i++) {
        int64_t value = kind == GUESS_TYPE || kind == GUESS_RANK ? i
                        : i < sizes->len                         ? g_array_index(sizes, int64_t, i)
                                                                 : 0;
        const int64_t *chosen = g_hash_table_lookup(search->best.chosen, name);
        g_autofree int64_t *was = g_memdup2(chosen, sizeof value);
        g_hash_table_insert(search->best.chosen, g_strdup(name), g_memdup2(&value, sizeof value));
        if (try_guess(search, search->best.all))
            continue;
        if (was)
            g_hash_table_insert(search->best.chosen, g_strdup(name), g_steal_pointer(&was));
        else
            g_hash_table_remove(search->best.chosen, name);
    }
}

static void vary_each(Search *search, const GArray *sizes)
{
    for (guint i = 0; i < search->best.made->len && !is_over(search); i++) {
        const Made *made = search->best.made->pdata[i];
        g_autofree char *name = g_strdup(made->name);
        vary_one(search, made->kind, name, sizes);
    }
}

/* Changes everything of a kind together: one change alone often cures nothing. */
static void vary_all(Search *search, const GArray *sizes)
{
    static const int64_t ranks[] = {2, 1, 3, 4};
    int64_t all[GUESS_KINDS] = {0};
    bool has[GUESS_KINDS] = {0};
    FOR_EACH (const Made, made, search->best.made)
        has[made->kind == GUESS_VALUE ? GUESS_SIZE : made->kind] = true;
    for (guint size = 0; size <= (has[GUESS_SIZE] ? sizes->len : 0); size++) {
        for (size_t rank = 0; rank < (has[GUESS_RANK] ? G_N_ELEMENTS(ranks) : 1); rank++) {
            for (int type = 0; type < (has[GUESS_TYPE] ? 2 : 1); type++) {
                all[GUESS_SIZE] = size ? g_array_index(sizes, int64_t, size - 1) + 1 : 0;
                all[GUESS_VALUE] = size > 1 ? all[GUESS_SIZE] : 0;
                all[GUESS_RANK] = ranks[rank] + 1;
                all[GUESS_TYPE] = type + 1;
                try_guess(search, all);
            }
        }
        if (size == 1) /* what is left is more likely to lie in single names */
            vary_each(search, sizes);
    }
}

static char *describe(const Guess *guess)
{
    GString *text = g_string_new(NULL);
    FOR_EACH (const Made, made, guess->made)
        if (text->len < 400)
            g_string_append_printf(text, "%s%s=%s", text->len ? ", " : "", made->name, made->text);
    return g_string_free(text, FALSE);
}

/* `other` is the same buffer under other guesses. A length that is the same there does not rest on them. */
static void label_known_lengths(Arena *arena, Buffer *buffer, const Buffer *other, GHashTable *guessed)
{
    g_auto(GStrv) lengths = g_regex_split_simple(",\\s*", buffer->shape_label, 0, 0);
    if ((int)g_strv_length(lengths) != buffer->shape.rank || other->shape.rank != buffer->shape.rank)
        return;
    GString *label = g_string_new(NULL);
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        const char *length = lengths[axis];
        g_string_append(label, axis ? ", " : "");
        if (buffer->shape.dims[axis] == other->shape.dims[axis] && !g_hash_table_contains(guessed, length))
            g_string_append_printf(label, "%" PRId64, buffer->shape.dims[axis]);
        else
            g_string_append(label, length[strspn(length, G_CSET_DIGITS)] ? length : "?");
    }
    buffer->shape_label = arena_adopt(arena, g_string_free(label, FALSE), g_free);
}

/* Expands again with larger sizes and values. Short axes stay, since the graph may insist on them. */
static void find_known_lengths(const Search *search)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    FOR_EACH (const Made, made, search->best.made) {
        bool grows = made->kind == GUESS_VALUE || (made->kind == GUESS_SIZE && made->value >= SIZE_UNIT / 8);
        int64_t value = made->value * (grows ? 11 : 1);
        g_hash_table_insert(chosen, made->name, g_memdup2(&value, sizeof value));
    }
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(made_free);
    g_autoptr(GError) ignored = NULL;
    Graph *larger =
        search->attempt(search->data, &(Guess){chosen, .most_work = MOST_WORK, .made = made}, &ignored);
    if (!larger)
        return;
    g_autoptr(GHashTable) others = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (Buffer, buffer, larger->buffers)
        g_hash_table_insert(others, (char *)buffer->name, buffer);
    FOR_EACH (Buffer, buffer, search->graph->buffers)
        if (buffer->shape_label && g_hash_table_contains(others, buffer->name))
            label_known_lengths(search->graph->arena, buffer, g_hash_table_lookup(others, buffer->name),
                                chosen);
    arena_free(larger->arena);
}

Graph *guess_search(Attempt *attempt, void *data, const char *text, bool to_draw, GError **error)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Search search = {attempt, data, {chosen}};
    try_guess(&search, search.best.all);
    if (!is_over(&search)) {
        g_autoptr(GArray) sizes = sizes_to_try(text);
        vary_all(&search, sizes);
        vary_each(&search, sizes);
    }
    if (to_draw && search.graph && search.best.made->len)
        find_known_lengths(&search);
    g_autofree char *assumed = describe(&search.best);
    if (search.graph && *assumed)
        search.graph->assumed = arena_printf(search.graph->arena, "%s", assumed);
    FOR_EACH (const Made, made, search.best.made)
        if (search.graph && made->kind == GUESS_TYPE)
            search.graph->assumed_types = true;
    if (search.error)
        fail(error, (ErrorCode)search.error->code, "%s", search.error->message);
    if (search.error && search.best.doubts)
        fail(error, ERROR_GRAPH, "note: this assumes %s; give files or NAME=VALUE to check other sizes",
             assumed);
    g_clear_error(&search.error);
    g_ptr_array_unref(search.best.made);
    return search.graph;
}
