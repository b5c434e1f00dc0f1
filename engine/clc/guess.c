#include "clc/guess.h"

#include "clc/footprint.h"

#include <string.h>

/* Further apart than any rim, and small enough that three of them make an int. */
static const int primes[] = {101, 113, 127, 139, 151, 163, 179, 191, 211, 223, 239, 251,
                             263, 277, 293, 307, 331, 347, 359, 373, 389, 401, 419, 431};

enum { PLAIN_FACTOR = 27, LARGEST_FACTOR = 96, WIDEST_RIM = 5, ROOM = 1 << 30, LONG_PRIME = 100003 };

typedef struct {
    Arena *arena;
    const Entry *entry;
    int count;       /* of parameters */
    int64_t *values; /* by name: a prime, or 1 for what is no size */
    Guess guess;
} Guesser;

static const Parameter *parameter_at(const Guesser *guesser, int index)
{
    return &guesser->entry->signature->parameters[index];
}

static bool is_integer(const Parameter *parameter)
{
    return parameter->kind == PARAMETER_VALUE && type_is_scalar(parameter->type) &&
           !scalar_is_float(parameter->type.scalar) && parameter->size > 1;
}

bool parameter_is_offset(const Parameter *parameter)
{
    return is_integer(parameter) && g_regex_match_simple("offset", parameter->name, G_REGEX_CASELESS, 0);
}

static GuessedSize named(int name)
{
    return (GuessedSize){1, 0, {name}, 1};
}

static int64_t size_value(const Guesser *guesser, GuessedSize size)
{
    int64_t value = size.factor;
    for (int i = 0; i < size.count; i++)
        value *= guesser->values[size.names[i]];
    return value + size.plus;
}

/* Whether a parameter is called as the count of a 1-D launch is (0), or a width, height or depth (1 to 3). */
static bool is_called(const Guesser *guesser, int name, int kind)
{
    static const char *const words[][9] = {{"n", "count", "size", "len", "length", "num", "total"},
                                           {"w", "width", "cols", "columns", "nx"},
                                           {"h", "height", "rows", "ny"},
                                           {"d", "depth", "nz"}};
    if (name >= guesser->count)
        return kind == (guesser->guess.dims == 1 ? 0 : name - guesser->count + 1);
    g_autofree char *word = g_ascii_strdown(parameter_at(guesser, name)->name, -1);
    return g_strv_contains(words[kind], word);
}

/* 0 for most names, and 1 to 3 for a depth, a height and a width. */
static int axis_order(const Guesser *guesser, int name)
{
    int kind = 3;
    while (kind > 0 && !is_called(guesser, name, kind))
        kind--;
    return (4 - kind) % 4;
}

/* The names are in that order, and otherwise in the order of the parameters. */
static bool factorise(const Guesser *guesser, Wide value, GuessedSize *size)
{
    *size = (GuessedSize){0};
    for (int at = 0; at < 4 * (guesser->count + 3) && value > 0; at++) {
        int name = at % (guesser->count + 3);
        int64_t prime = at / (guesser->count + 3) == axis_order(guesser, name) ? guesser->values[name] : 1;
        for (; prime > 1 && value % prime == 0 && size->count < (int)G_N_ELEMENTS(size->names);
             value /= prime)
            size->names[size->count++] = name;
    }
    size->factor = (int)MIN(value, G_MAXINT);
    return value > 0 && value <= LARGEST_FACTOR;
}

/* The size that is at least `value`, and near it: a bound of n - 1 belongs to an array of n. */
static bool recognise(const Guesser *guesser, Wide value, GuessedSize *size)
{
    for (int rim = 0; rim <= WIDEST_RIM && value > LARGEST_FACTOR && value < ROOM; rim++) {
        *size = (GuessedSize){(int)value + rim};
        if (survey_has_literal(guesser->entry, size->factor) &&
            !(factorise(guesser, value, &(GuessedSize){0})))
            return true;
    }
    for (int rim = 0; rim <= 2 * WIDEST_RIM; rim++) {
        int plus = MAX(rim - WIDEST_RIM, 0);
        if (factorise(guesser, plus ? value - plus : value + rim, size) && size->count > 0) {
            size->plus = plus;
            return true;
        }
    }
    *size = (GuessedSize){(int)MIN(value, G_MAXINT)};
    return value > 0 && (value <= LARGEST_FACTOR || (value <= 1 << 16 && !(value & (value - 1))));
}

static bool recognise_exactly(const Guesser *guesser, Wide value, GuessedSize *size)
{
    return factorise(guesser, value, size) ||
           (recognise(guesser, value, size) && size_value(guesser, *size) == value);
}

static Execution *try_launch(const Guesser *guesser, const int64_t *global)
{
    Arena *arena = guesser->arena;
    Buffer *room =
        ARENA_COPY(arena, Buffer, (&(Buffer){.type = type_of(SCALAR_UCHAR), .shape = {1, {ROOM}}}), 1);
    Kernel *kernel = ARENA_NEW(arena, Kernel, 1);
    *kernel = (Kernel){guesser->entry, guesser->guess.dims, .args = ARENA_NEW(arena, Arg, guesser->count),
                       .arg_count = guesser->count};
    for (int dim = 0; dim < kernel->dims; dim++) {
        kernel->global[dim].number = number_int(global[dim]);
        kernel->local[dim] = guesser->guess.local[dim];
    }
    for (int i = 0; i < guesser->count; i++) {
        const Parameter *parameter = parameter_at(guesser, i);
        ArgValue *value = ARENA_COPY(arena, ArgValue, (&(ArgValue){{number_int(guesser->values[i])}}), 1);
        kernel->args[i] = (Arg){parameter->name,
                                .kind = parameter->kind == PARAMETER_VALUE ? ARG_VALUE : ARG_BUFFER,
                                .in = region_whole(arena, room),
                                .values = value,
                                .value_count = 1,
                                .parameter = parameter};
    }
    return guesser->entry->tree ? execute_launch(arena, kernel, NULL) : NULL;
}

static Execution *try_endless_launch(const Guesser *guesser)
{
    int64_t size = guesser->guess.dims == 1 ? 1 << 24 : 1 << 15;
    return try_launch(guesser, (int64_t[]){size, size, size});
}

/* The strides in the places that it uses that are not what groups of this size would give. */
static int count_gaps(const Execution *execution)
{
    const int64_t *local = execution->kernel->local;
    int gaps = 0;
    FOR_USES (use, execution->uses) {
        for (int i = 0; use->offset && i < use->offset->addend_count; i++) {
            Addend addend = use->offset->addends[i];
            int64_t stride = ABS(addend.factor) / (int64_t)scalar_size(use->type), group = stride & -stride;
            bool is_digit = addend.atom->depends == ON_IDS && addend.atom != execution->ids[0] &&
                            addend.atom != execution->ids[1];
            gaps += is_digit && group > 4 && group != local[0] && group != local[1];
        }
    }
    return gaps;
}

/* A kernel that writes group * 256 + local id means groups of 256, which make that its global id. */
static void guess_groups(Guesser *guesser)
{
    static const int64_t usual[][4][3] = {{{64}, {256}, {128}, {512}},
                                          {{8, 8}, {16, 16}, {32, 8}, {32, 32}},
                                          {{4, 4, 4}, {8, 8, 4}, {32, 4, 1}, {16, 16, 1}}};
    const size_t *required = guesser->entry->signature->required_group;
    Guess *guess = &guesser->guess;
    for (int dim = 0; dim < guess->dims; dim++)
        guess->local[dim] = (int64_t)required[dim];
    Execution *execution = required[0] ? NULL : try_endless_launch(guesser);
    bool minds = guesser->entry->signature->local_bytes > 1 ||
                 (execution && (execution->conflict.reason || execution->findings.objection.reason) &&
                  survey_kernel(guesser->entry).knows_groups);
    for (int i = 0; i < guesser->count; i++)
        minds = minds || parameter_at(guesser, i)->kind == PARAMETER_LOCAL;
    int best = 0, fewest = G_MAXINT;
    for (int i = 0; i <= 4 && minds && !required[0]; i++) {
        memcpy(guess->local, usual[guess->dims - 1][i < 4 ? i : best], sizeof guess->local);
        int gaps = i < 4 && execution ? count_gaps(try_endless_launch(guesser)) : 0;
        best = gaps < fewest ? i : best;
        fewest = MIN(fewest, gaps);
    }
}

/* The parameter whose name says that it is this size of the launch, or else the launch's own name for it. */
static int likely_name(const Guesser *guesser, int dim)
{
    for (int i = 0; i < guesser->count; i++)
        if (guesser->values[i] > 1 && is_called(guesser, i, guesser->guess.dims == 1 ? 0 : dim + 1))
            return i;
    return guesser->count + dim;
}

/* How many work-items along an axis may store; 0 if nothing limits them. */
static Wide guard_of(const Execution *execution, int dim)
{
    Sym *id = execution->ids[dim];
    Wide most = -1;
    FOR_USES (use, execution->uses)
        most = use->writes ? MAX(most, sym_range(id, use->condition).most) : most;
    return most < id->range.most ? most + 1 : 0;
}

/* How many fit in one step of the next larger stride, as x does in y * width + x; or 0. */
static Wide room_of(const Execution *execution, const GArray *uses, int dim)
{
    FOR_USES (use, uses) {
        Digits digits = use->offset ? footprint_digits(execution, use) : (Digits){0};
        for (int i = 1; i < digits.count; i++)
            if (digits.at[i].variable == execution->ids[dim] && digits.at[i].factor > 0 &&
                digits.at[i - 1].factor % digits.at[i].factor == 0)
                return digits.at[i - 1].factor / digits.at[i].factor;
    }
    return 0;
}

static void guess_global(Guesser *guesser)
{
    const Execution *execution = try_endless_launch(guesser);
    Guess *guess = &guesser->guess;
    for (int dim = 0; dim < guess->dims; dim++) {
        GuessedSize *size = &guess->global[dim];
        guess->guarded[dim] = execution && recognise(guesser, guard_of(execution, dim), size);
        bool known = guess->guarded[dim];
        for (int loads = 0; loads < 2 && execution && !known; loads++)
            known = factorise(guesser, room_of(execution, loads ? execution->uses : execution->results, dim),
                              size) &&
                    size->count > 0 &&
                    (!loads || (size->count == 1 && size->factor == 1 && size->names[0] < guesser->count &&
                                guess->dims == 1));
        if (!known)
            *size = named(likely_name(guesser, dim));
        if (survey_kernel(guesser->entry).dimensions == 0 && !guess->local[0])
            *size = (GuessedSize){1};
    }
}

/* A product of sizes is as many axes. */
static void add_axes(GuessedArray *array, GuessedSize size)
{
    bool apart = !size.plus && size.count > 0 && array->rank + size.count < MAX_RANK;
    if (!apart || size.factor > 1)
        array->shape[array->rank++] = apart ? (GuessedSize){size.factor} : size;
    for (int i = 0; i < size.count && apart; i++)
        array->shape[array->rank++] = named(size.names[i]);
}

/* The shape that the strides of one use give to that many elements. */
static bool shape_by(const Guesser *guesser, const Digits *digits, int64_t element, Wide count,
                     GuessedArray *array)
{
    GuessedSize size;
    int64_t outer = 0;
    array->rank = 0;
    for (int i = 0; i <= digits->count; i++) {
        int64_t stride = i < digits->count ? ABS(digits->at[i].factor) / element : 1;
        if (stride == 0 || stride == outer || stride >= count + (stride == 1))
            continue;
        bool fits = outer ? outer % stride == 0 && recognise_exactly(guesser, outer / stride, &size)
                          : recognise(guesser, (count + stride - 1) / stride, &size);
        if (!fits || array->rank >= MAX_RANK - 1)
            return false;
        add_axes(array, size);
        outer = stride;
    }
    return true;
}

/* As many times the launch as it takes to hold that many elements. */
static bool shape_by_launch(const Guesser *guesser, Wide count, GuessedArray *array)
{
    const Guess *guess = &guesser->guess;
    for (int dim = 0; dim < guess->dims; dim++)
        count = (count - 1) / size_value(guesser, guess->global[dim]) + 1;
    array->rank = 0;
    if (count > 1)
        array->shape[array->rank++] = (GuessedSize){(int)count};
    for (int dim = guess->dims - 1; dim >= 0; dim--)
        array->shape[array->rank++] = guess->global[dim];
    return count <= LARGEST_FACTOR;
}

/* The greatest offset of a use. Where its indices bound each other, as in a triangle, the greatest of each
 * cannot come together, so the corners at which it does happen tell more than their ranges. */
static Wide furthest(Execution *execution, const MemoryUse *use)
{
    Digits digits = footprint_digits(execution, use);
    Wide bound = sym_range(use->offset, use->condition).most, most = -1;
    for (int corner = 0; digits.linear && corner < 1 << digits.count; corner++) {
        g_autoptr(GHashTable) at = digits_corner(&execution->symbols, &digits, corner);
        if (at && !sym_is(sym_substitute(&execution->symbols, use->condition, at), 0))
            most = MAX(most, sym_substitute(&execution->symbols, use->offset, at)->range.most);
    }
    return 3 * most > bound ? MIN(most, bound) : bound;
}

static bool has_names(const GuessedArray *array)
{
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis].count > 0)
            return true;
    return false;
}

/* One element for each work-group, as a reduction leaves. */
static bool shape_by_groups(const Guesser *guesser, Wide count, GuessedArray *array)
{
    const Guess *guess = &guesser->guess;
    if (guess->dims > 1 || guess->local[0] <= 1 ||
        count != ceil_div(size_value(guesser, guess->global[0]), guess->local[0]))
        return false;
    array->rank = 1;
    array->shape[0] = guess->global[0];
    array->shape[0].divisor = (int)guess->local[0];
    return true;
}

/* Almost any count is near some multiple of a size, so an odd factor that the kernel never names is
 * chance. */
static bool is_by_chance(const Guesser *guesser, const GuessedArray *array)
{
    for (const GuessedSize *size = array->shape; size < array->shape + array->rank; size++)
        if (size->factor > PLAIN_FACTOR && size->factor % 2 &&
            !survey_has_literal(guesser->entry, size->factor))
            return has_names(array);
    return false;
}

static bool guess_shape(const Guesser *guesser, Execution *execution, int index, GuessedArray *array)
{
    int64_t element = (int64_t)MAX(parameter_at(guesser, index)->size, 1);
    Wide count = 0;
    const MemoryUse *richest = NULL;
    FOR_USES (use, execution->uses) {
        if (use->argument != index)
            continue;
        if (!use->offset)
            return false;
        count = MAX(count, furthest(execution, use) / element + 1);
        if (!richest || (use->offset->addend_count >= richest->offset->addend_count &&
                         footprint_digits(execution, use).linear))
            richest = use;
    }
    Digits digits = richest ? footprint_digits(execution, richest) : (Digits){0};
    if (!richest || count >= ROOM)
        return false;
    /* The trial's launch is a prime, so it ends inside a work-group. */
    int64_t items = size_value(guesser, guesser->guess.global[0]), group = MAX(guesser->guess.local[0], 1);
    if (guesser->guess.dims == 1 && count > group &&
        round_up((int64_t)count, group) == round_up(items, group))
        count = items;
    if (!digits.linear)
        digits = (Digits){.count = 1, .at = {{.factor = (int64_t)sym_stride(richest->offset)}}};
    if (!array->is_read && (richest->offset->depends & ON_IDS) && shape_by_groups(guesser, count, array))
        return true;
    /* A diagonal has a stride of n + 1 in an array of n by n. */
    GuessedSize all;
    if (factorise(guesser, count, &all) && all.count == 2 && all.factor == 1 && all.names[0] == all.names[1])
        digits = (Digits){0};
    /* Strides that are mere numbers may be those of work-groups. */
    return (shape_by(guesser, &digits, element, count, array) && has_names(array)) ||
           (shape_by(guesser, &(Digits){0}, element, count, array) && has_names(array)) ||
           shape_by(guesser, &digits, element, count, array) ||
           shape_by(guesser, &(Digits){0}, element, count, array) ||
           (array->is_written && shape_by_launch(guesser, count, array));
}

static void guess_array(const Guesser *guesser, Execution *execution, int index)
{
    const Parameter *parameter = parameter_at(guesser, index);
    const Guess *guess = &guesser->guess;
    GuessedArray *array = &guess->arrays[index];
    ParameterUse use = survey_parameter(guesser->entry, index);
    bool is_image = parameter->kind == PARAMETER_IMAGE, followed = execution && !execution->findings.lost;
    *array = (GuessedArray){.is_written = parameter->writable && (use.writes || is_image),
                            .pixel = type_of(use.as_floats || !use.as_integers ? SCALAR_FLOAT
                                             : use.as_signed                   ? SCALAR_INT
                                                                               : SCALAR_UINT)};
    array->is_read =
        !array->is_written || (execution && use.reads && (!followed || footprint_loads(execution, index)));
    if (!is_image && followed && guess_shape(guesser, execution, index, array) &&
        !(array->is_read && is_by_chance(guesser, array)))
        return;
    array->rank = 0;
    array->any_size = !is_image && array->is_read && followed && use.reads;
    for (int dim = (is_image ? image_rank(parameter->image) : guess->dims) - 1; dim >= 0 && !array->any_size;
         dim--)
        array->shape[array->rank++] = guess->global[MIN(dim, guess->dims - 1)];
}

static void mark_names(Guesser *guesser, GuessedSize size)
{
    for (int i = 0; i < size.count; i++)
        guesser->guess.is_size[size.names[i]] = true;
}

static void guess_sizes(Guesser *guesser)
{
    Guess *guess = &guesser->guess;
    guess_global(guesser);
    int64_t global[3];
    for (int dim = 0; dim < guess->dims; dim++) {
        global[dim] = size_value(guesser, guess->global[dim]);
        mark_names(guesser, guess->global[dim]);
    }
    Execution *execution = try_launch(guesser, global);
    for (int i = 0; i < guesser->count; i++) {
        ParameterKind kind = parameter_at(guesser, i)->kind;
        if (kind == PARAMETER_GLOBAL || kind == PARAMETER_CONSTANT || kind == PARAMETER_IMAGE)
            guess_array(guesser, execution, i);
        for (int axis = 0; axis < guess->arrays[i].rank; axis++)
            mark_names(guesser, guess->arrays[i].shape[axis]);
    }
}

/* Whether the launch stores anything, and into how many digits it takes its ids apart. */
static guint richness(const Guesser *guesser)
{
    int64_t global[3];
    for (int dim = 0; dim < guesser->guess.dims; dim++)
        global[dim] = size_value(guesser, guesser->guess.global[dim]);
    const Execution *execution = try_launch(guesser, global);
    return execution && execution->results->len > 0 ? 1 + execution->variables->len : 0;
}

/* How much of the launch the present values bring out: whether it stores at all, and its bounds. */
static int clarity(const Guesser *guesser)
{
    const Execution *execution = try_endless_launch(guesser);
    int score = execution && execution->results->len > 0;
    for (int dim = 0; score && dim < guesser->guess.dims; dim++) {
        GuessedSize size;
        score += recognise(guesser, guard_of(execution, dim), &size) && size.count > 0;
    }
    return score;
}

/* A parameter that picks a row, a step or a colour is no size. As a large prime it hides the bounds, as in
 * n - k, or rules out every store. */
static void drop_positions(Guesser *guesser)
{
    int best = clarity(guesser);
    for (int name = 0; name < guesser->count && best <= guesser->guess.dims; name++) {
        int64_t value = guesser->values[name];
        guesser->values[name] = 1;
        int score = value > 1 ? clarity(guesser) : 0;
        guesser->values[name] = score > best ? 1 : value;
        best = MAX(best, score);
    }
}

static bool divides_ids_by(const Execution *execution, int64_t value)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    FOR_USES (use, execution->uses)
        sym_list_parts(use->offset, seen, parts);
    FOR_EACH (Sym, part, parts)
        if (sym_is_division(part) && sym_is(part->args[1], value))
            return true;
    return execution->variables->len == 2 && ((Sym *)execution->variables->pdata[1])->range.most + 1 == value;
}

/* A flat id that is taken apart into rows shows them only if its bound is many rows long. */
static void lengthen_flat_bound(Guesser *guesser)
{
    const Execution *execution = guesser->guess.dims == 1 ? try_endless_launch(guesser) : NULL;
    GuessedSize bound;
    for (int name = 0; execution && name < guesser->count; name++)
        if (guesser->values[name] > 1 && divides_ids_by(execution, guesser->values[name]) &&
            factorise(guesser, guard_of(execution, 0), &bound) && bound.count == 1 &&
            bound.names[0] != name) {
            guesser->values[bound.names[0]] = LONG_PRIME;
            return;
        }
}

/* What is in no shape becomes 1, which may leave the other sizes plainer. It stays a size if the kernel would
 * then do less, as it would without a bound or the length of a row. */
static void drop_other_names(Guesser *guesser)
{
    guint before = richness(guesser);
    for (int name = guesser->count + 2; name >= 0; name--) {
        int64_t value = guesser->values[name];
        bool is_tried = name < guesser->count && value > 1 && !guesser->guess.is_size[name];
        guesser->values[name] = is_tried ? 1 : value;
        if ((guesser->guess.is_size[name] = is_tried && richness(guesser) < before))
            guesser->values[name] = value;
    }
}

Guess guess_launch(Arena *arena, const Entry *entry)
{
    int count = entry->signature->parameter_count;
    const size_t *required = entry->signature->required_group;
    int dims = MAX(entry->tree ? survey_kernel(entry).dimensions : 1, required[2] > 1   ? 3
                                                                      : required[1] > 1 ? 2
                                                                                        : 1);
    Guesser guesser = {arena,
                       entry,
                       count,
                       ARENA_NEW(arena, int64_t, count + 3),
                       {dims, .arrays = ARENA_NEW(arena, GuessedArray, count),
                        .is_size = ARENA_NEW(arena, bool, count + 3)}};
    for (int name = count + 2, used = 0; name >= 0; name--) {
        bool may_be_size = name < count ? is_integer(parameter_at(&guesser, name)) : name - count < dims;
        guesser.values[name] = name < count && parameter_is_offset(parameter_at(&guesser, name)) ? 0
                               : may_be_size && used < (int)G_N_ELEMENTS(primes) ? primes[used++]
                                                                                 : 1;
    }
    guess_groups(&guesser);
    drop_positions(&guesser);
    lengthen_flat_bound(&guesser);
    guess_sizes(&guesser);
    drop_other_names(&guesser);
    guess_sizes(&guesser);
    return guesser.guess;
}
