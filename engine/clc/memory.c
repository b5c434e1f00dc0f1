/* The interpreter's memory. A private variable is a slot for each of its leaves, so its address may be taken
 * freely. Global memory is what the arrays held at the launch, under a cell for each place that is stored
 * to. */
#include "clc/interpreter.h"

/* A subscript that is not known picks among this many elements of a private array at most. */
enum { MOST_CHOICES = 64, SMALLEST_TABLE = 5 };

static const Memory nowhere = {MEMORY_NONE}, local_memory = {MEMORY_LOCAL};

const GArray *type_leaves(Interpreter *in, const CType *type, const Ast *where)
{
    GArray *leaves = g_hash_table_lookup(in->leaves, type);
    if (!leaves && (leaves = ctype_leaves(in->tree, type)))
        g_hash_table_insert(in->leaves, (void *)type,
                            arena_adopt(in->arena, leaves, (GDestroyNotify)g_array_unref));
    if (leaves)
        return leaves;
    lose_track(in, where,
               type->size ? "it has a very large private array" : "it uses a type whose layout is not known");
    return arena_array(in->arena, sizeof(Leaf));
}

Sym *null_pointer(Interpreter *in)
{
    return sym_pointer(in->symbols, &nowhere, in->symbols->no);
}

Sym *local_pointer(Interpreter *in)
{
    return sym_pointer(in->symbols, &local_memory, in->symbols->no);
}

Place place_declare(Interpreter *in, const Ast *node, const CType *type)
{
    Memory *memory = g_hash_table_lookup(in->memories, node);
    if (!memory) {
        memory = ARENA_NEW(in->arena, Memory, 1);
        *memory = (Memory){MEMORY_PRIVATE, .leaves = type_leaves(in, type, node),
                           .first_slot = (int)in->slots->len};
        for (guint i = 0; i < memory->leaves->len; i++)
            g_array_append_vals(in->slots, &(Slot){g_array_index(memory->leaves, Leaf, i), memory}, 1);
        g_hash_table_insert(in->memories, (void *)node, memory);
    }
    memory->born = ++in->clock;
    for (guint i = 0; i < memory->leaves->len; i++)
        slot_set(&in->state, memory->first_slot + (int)i, NULL);
    return (Place){sym_pointer(in->symbols, memory, in->symbols->no), type};
}

Place place_of_variable(Interpreter *in, const Ast *variable)
{
    const CType *type = ast_type(in->tree, variable);
    if (variable->flags & AST_IS_LOCAL)
        return (Place){local_pointer(in), type};
    Memory *memory = g_hash_table_lookup(in->memories, variable);
    if (!memory && !variable->child_count)
        return place_declare(in, variable, type);
    if (!memory) {
        /* It was not declared on the way here, so it is a constant of the program. */
        const GArray *leaves = type_leaves(in, type, variable);
        memory = ARENA_NEW(in->arena, Memory, 1);
        *memory =
            (Memory){MEMORY_PRIVATE, .leaves = leaves, .fixed = ARENA_NEW(in->arena, Sym *, leaves->len)};
        g_hash_table_insert(in->memories, (void *)variable, memory);
        int length = in->findings->length;
        Leaves value = run_expression(in, variable + 1);
        in->findings->length = length;
        for (int i = 0; i < MIN(value.count, (int)leaves->len); i++)
            memory->fixed[i] = value.at[i];
    }
    return (Place){sym_pointer(in->symbols, memory, in->symbols->no), type};
}

Sym *pointer_move(Interpreter *in, Sym *pointer, Sym *count, int64_t size)
{
    if (pointer->kind == SYM_SELECT)
        return sym_select(in->symbols, pointer->args[0], pointer_move(in, pointer->args[1], count, size),
                          pointer_move(in, pointer->args[2], count, size));
    return pointer->kind == SYM_POINTER
               ? sym_pointer(in->symbols, pointer->data, sym_add(in->symbols, pointer->args[0], size, count))
               : pointer;
}

static MemoryUse new_use(Interpreter *in, int argument, Sym *offset, Scalar type, const Ast *where)
{
    MemoryUse use = {argument, offset, type, in->state.path ? in->state.path->all : in->symbols->no,
                     .where = where};
    for (int depth = 0; depth < in->depth; depth++)
        use.counters[depth] = in->counters[depth];
    return use;
}

static void record(Interpreter *in, GArray *list, MemoryUse use, bool writes, Sym *condition)
{
    use.writes = writes;
    use.condition = sym_all(in->symbols, use.condition, condition);
    if (!sym_is(use.condition, 0))
        g_array_append_val(list, use);
}

static Sym *load_first_value(Interpreter *in, MemoryUse use, Sym *needed)
{
    record(in, in->execution->uses, use, false, needed);
    return sym_load(in->symbols, use.argument, use.type, use.offset, in->symbols->given);
}

Sym *cell_load(Interpreter *in, const Cell *cell, Sym *needed)
{
    Sym *held = slot_get(in, &in->state, cell->first_slot + CELL_HELD),
        *value = slot_get(in, &in->state, cell->first_slot + CELL_VALUE);
    in->findings->reloads = in->findings->reloads || !sym_is(held, 0);
    if (sym_is(sym_all(in->symbols, in->symbols->given, sym_not(in->symbols, held)), 0) && value)
        return value;
    MemoryUse use = new_use(in, cell->use.argument, cell->use.offset, cell->use.type, cell->use.where);
    return sym_select(in->symbols, held, value, load_first_value(in, use, needed));
}

void cell_finish(Interpreter *in, const Cell *cell)
{
    MemoryUse use = new_use(in, cell->use.argument, cell->use.offset, cell->use.type, cell->use.where);
    use.value = slot_get(in, &in->state, cell->first_slot + CELL_VALUE);
    record(in, in->execution->results, use, true, slot_get(in, &in->state, cell->first_slot + CELL_WRITTEN));
    for (int part = CELL_VALUE; part <= CELL_WRITTEN; part++)
        slot_set(&in->state, cell->first_slot + part, NULL);
}

static MemoryUse global_use(Interpreter *in, Sym *pointer, Leaf leaf, const Ast *where)
{
    int argument = ((const Memory *)pointer->data)->argument;
    Sym *offset = sym_plus(in->symbols, pointer->args[0], leaf.offset);
    return new_use(in, argument,
                   sym_address(in->symbols, offset, arg_extent(&in->execution->kernel->args[argument])),
                   leaf.scalar, where);
}

static void *cell_key(Interpreter *in, const MemoryUse *use)
{
    return (void *)sym_load(in->symbols, use->argument, use->type, use->offset, in->symbols->yes);
}

static void store_global(Interpreter *in, MemoryUse use, Leaf leaf, Sym *value)
{
    Cell *cell = g_hash_table_lookup(in->cells, cell_key(in, &use));
    if (!cell) {
        cell = ARENA_COPY(in->arena, Cell, (&(Cell){use, (int)in->slots->len}), 1);
        for (int part = CELL_VALUE; part <= CELL_WRITTEN; part++)
            g_array_append_vals(in->slots, &(Slot){leaf, NULL, cell, part != CELL_VALUE}, 1);
        g_hash_table_insert(in->cells, cell_key(in, &use), cell);
    }
    record(in, in->execution->uses, use, true, in->symbols->yes);
    for (int part = CELL_VALUE; part <= CELL_WRITTEN; part++)
        slot_set(&in->state, cell->first_slot + part, part == CELL_VALUE ? value : in->symbols->yes);
}

/* The leaves of a private variable that an access may touch. */
typedef struct {
    const Memory *memory;
    Sym *offset;
    int64_t stride; /* all its offsets differ by multiples of this; 0 if it has only one */
    int count;
    bool whole;     /* it touches each of them whole or not at all */
    GArray *leaves; /* int */
} Choices;

static void choices_clear(Choices *choices)
{
    g_array_unref(choices->leaves);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Choices, choices_clear)

static Leaf leaf_at(const Memory *memory, int index)
{
    return g_array_index(memory->leaves, Leaf, index);
}

static Choices find_choices(Interpreter *in, Sym *pointer, Leaf wanted)
{
    const Memory *memory = pointer->data;
    int64_t size = (int64_t)scalar_size(wanted.scalar), count = memory->leaves->len;
    Sym *offset = sym_address(in->symbols, sym_plus(in->symbols, pointer->args[0], wanted.offset),
                              count ? leaf_at(memory, (int)count - 1).offset + 8 : 0);
    Choices choices = {memory, offset, sym_stride(offset), 0, true, g_array_new(false, false, sizeof(int))};
    int low = 0;
    for (int high = (int)count; high - low > 1;)
        *(leaf_at(memory, (low + high) / 2).offset <= offset->range.least ? &low : &high) = (low + high) / 2;
    for (int i = low; i < count && leaf_at(memory, i).offset < offset->range.most + size; i++) {
        Leaf leaf = leaf_at(memory, i);
        Wide own = (Wide)scalar_size(leaf.scalar), ahead = leaf.offset - offset->constant;
        if (choices.stride)
            ahead -= wide_floor_div(ahead + own - 1, choices.stride) * choices.stride;
        if (ahead >= size || ahead + own <= 0)
            continue;
        choices.whole = choices.whole && ahead == 0 && own == size &&
                        (leaf.kind == wanted.kind || wanted.kind == CTYPE_SAMPLER);
        g_array_append_val(choices.leaves, i);
    }
    choices.count = (int)choices.leaves->len;
    choices.whole = choices.whole && choices.count > 0;
    return choices;
}

static Sym *is_choice(Interpreter *in, const Choices *choices, int leaf)
{
    return choices->count == 1 && !choices->stride
               ? in->symbols->yes
               : sym_compare(in->symbols, OP_EQ, choices->offset,
                             sym_integer(in->symbols, leaf_at(choices->memory, leaf).offset, false));
}

static Sym *leaf_value(Interpreter *in, const Memory *memory, int index, Leaf wanted)
{
    Sym *value = memory->fixed ? memory->fixed[index] : slot_get(in, &in->state, memory->first_slot + index);
    if (!value)
        return wanted.kind == CTYPE_POINTER ? null_pointer(in)
                                            : sym_number(in->symbols, wanted.scalar, number_int(0), false);
    return sym_reinterpret(in->symbols, value, leaf_at(memory, index).scalar, wanted.scalar);
}

/* A lookup among numbers that are known and evenly spaced, or NULL. */
static Sym *load_table(Interpreter *in, const Choices *choices, Leaf wanted)
{
    const int *leaves = (const int *)choices->leaves->data;
    size_t size = scalar_size(wanted.scalar);
    int first = leaf_at(choices->memory, leaves[0]).offset;
    g_autofree char *data = g_malloc(size * (size_t)choices->count);
    Interval range = {0, 1};
    for (int i = 0; i < choices->count; i++) {
        Sym *value = leaf_value(in, choices->memory, leaves[i], wanted);
        if (!value->known || leaf_at(choices->memory, leaves[i]).offset != first + i * choices->stride)
            return NULL;
        number_store(sym_known_number(value), wanted.scalar, data + (size_t)i * size);
        range = (Interval){MIN(range.least, value->constant), MAX(range.most, value->constant)};
    }
    g_autoptr(GBytes) bytes = g_bytes_new(data, size * (size_t)choices->count);
    if (!g_hash_table_contains(in->tables, bytes))
        g_hash_table_add(in->tables,
                         arena_adopt(in->arena, g_bytes_ref(bytes), (GDestroyNotify)g_bytes_unref));
    Sym *index = sym_exact(in->symbols, OP_FLOOR_DIV, sym_plus(in->symbols, choices->offset, -first),
                           sym_integer(in->symbols, choices->stride, false));
    return sym_intern(in->symbols,
                      &(struct Sym){SYM_TABLE, .type = wanted.scalar, .args = {index},
                                    .data = g_hash_table_lookup(in->tables, bytes), .range = range});
}

static const char *const partial = "it takes a private variable apart as another type";
static const char *const too_many = "it picks among more than 64 elements of a private array";

static Sym *load_private(Interpreter *in, Sym *pointer, Leaf wanted, const Ast *where)
{
    g_auto(Choices) choices = find_choices(in, pointer, wanted);
    in->fuel -= choices.count / 8;
    Sym *value = choices.whole && choices.count >= SMALLEST_TABLE ? load_table(in, &choices, wanted) : NULL;
    if (value)
        return value;
    in->indexed_by |= choices.offset->depends;
    if (!choices.whole || choices.count > MOST_CHOICES)
        return sym_opaque(in->symbols, wanted.scalar, choices.whole ? too_many : partial, where);
    for (int i = 0; i < choices.count; i++) {
        int leaf = g_array_index(choices.leaves, int, i);
        value = sym_select(in->symbols, is_choice(in, &choices, leaf),
                           leaf_value(in, choices.memory, leaf, wanted), value);
    }
    in->findings->picks += MAX(choices.count - 1, 0) * in->repeats;
    return value;
}

static void store_private(Interpreter *in, Sym *pointer, Leaf given, Sym *value, const Ast *where)
{
    g_auto(Choices) choices = find_choices(in, pointer, given);
    in->indexed_by |= choices.offset->depends;
    in->fuel -= choices.count / 8;
    if (choices.count == 0 && choices.offset->known)
        object_to(in, where, "it stores outside a private variable");
    for (int i = 0; i < choices.count && !choices.memory->fixed; i++) {
        int leaf = g_array_index(choices.leaves, int, i), slot = choices.memory->first_slot + leaf;
        Scalar type = leaf_at(choices.memory, leaf).scalar;
        slot_set(&in->state, slot,
                 !choices.whole || choices.count > MOST_CHOICES
                     ? sym_opaque(in->symbols, type, choices.whole ? too_many : partial, where)
                     : sym_select(in->symbols, is_choice(in, &choices, leaf),
                                  sym_reinterpret(in->symbols, value, given.scalar, type),
                                  slot_get(in, &in->state, slot)));
    }
    in->findings->picks += MAX(choices.count - 1, 0) * in->repeats;
}

static const Memory *memory_of(Interpreter *in, Sym *pointer, const Ast *where)
{
    const Memory *memory = pointer->kind == SYM_POINTER ? pointer->data : &nowhere;
    if (!in->state.path)
        return &nowhere;
    if (pointer->kind != SYM_POINTER)
        lose_track(in, where, "it uses a pointer whose array cannot be told");
    else if (memory == &nowhere)
        object_to(in, where, "it may use a null pointer");
    else if (memory == &local_memory)
        object_to(in, where, "it uses local memory");
    return memory;
}

Sym *memory_load(Interpreter *in, Sym *pointer, Leaf leaf, const Ast *where)
{
    if (pointer->kind == SYM_SELECT) {
        State other = state_split(in, pointer->args[0]);
        Sym *yes = memory_load(in, pointer->args[1], leaf, where);
        other = state_swap(in, other);
        Sym *no = memory_load(in, pointer->args[2], leaf, where);
        state_join(in, other);
        return sym_select(in->symbols, pointer->args[0], yes, no);
    }
    const Memory *memory = memory_of(in, pointer, where);
    if (memory->kind == MEMORY_PRIVATE)
        return load_private(in, pointer, leaf, where);
    if (memory->kind != MEMORY_GLOBAL || leaf.kind > CTYPE_NUMBER)
        return sym_opaque(in->symbols, leaf.scalar, "it loads a pointer", where);
    add_work(in, 1);
    MemoryUse use = global_use(in, pointer, leaf, where);
    const Cell *cell = g_hash_table_lookup(in->cells, cell_key(in, &use));
    Sym *value = cell ? cell_load(in, cell, in->symbols->yes) : load_first_value(in, use, in->symbols->yes);
    return leaf.kind == CTYPE_BOOL ? sym_truth(in->symbols, value) : value;
}

void memory_store(Interpreter *in, Sym *pointer, Leaf leaf, Sym *value, const Ast *where)
{
    if (pointer->kind == SYM_SELECT) {
        State other = state_split(in, pointer->args[0]);
        memory_store(in, pointer->args[1], leaf, value, where);
        other = state_swap(in, other);
        memory_store(in, pointer->args[2], leaf, value, where);
        state_join(in, other);
        return;
    }
    const Memory *memory = memory_of(in, pointer, where);
    if (leaf.kind > CTYPE_NUMBER && memory->kind != MEMORY_PRIVATE)
        lose_track(in, where, "it stores a pointer");
    else if (memory->kind == MEMORY_PRIVATE)
        store_private(in, pointer, leaf, value, where);
    else if (memory->kind == MEMORY_GLOBAL)
        store_global(in, global_use(in, pointer, leaf, where), leaf, value);
}

void memory_expose(Interpreter *in, Sym *pointer, bool writes, const Ast *where)
{
    const Memory *memory = memory_of(in, pointer, where);
    if (memory->kind == MEMORY_GLOBAL) {
        MemoryUse use = new_use(in, memory->argument, NULL, SCALAR_UCHAR, where);
        record(in, in->execution->uses, use, false, in->symbols->yes);
        record(in, in->execution->uses, use, true, writes ? in->symbols->yes : in->symbols->no);
    }
    for (int i = 0;
         memory->kind == MEMORY_PRIVATE && !memory->fixed && writes && i < (int)memory->leaves->len; i++)
        slot_set(&in->state, memory->first_slot + i,
                 sym_opaque(in->symbols, leaf_at(memory, i).scalar,
                            "it passes a variable to a function that is not followed", where));
}

static Leaf place_leaf(Place place, const GArray *leaves, int index)
{
    Leaf leaf = g_array_index(leaves, Leaf, index);
    if (place.swizzled)
        leaf.offset = (int)((place.lanes >> 4 * index & 15) * scalar_size(leaf.scalar));
    return leaf;
}

Leaves place_read(Interpreter *in, Place place, const Ast *where)
{
    const GArray *leaves = type_leaves(in, place.type, where);
    Leaves value = leaves_new(in, (int)leaves->len);
    for (int i = 0; i < value.count; i++)
        value.at[i] = memory_load(in, place.pointer, place_leaf(place, leaves, i), where);
    in->fuel -= value.count / 4;
    return value;
}

void place_write(Interpreter *in, Place place, Leaves value, const Ast *where)
{
    const GArray *leaves = type_leaves(in, place.type, where);
    if ((int)leaves->len != value.count)
        lose_track(in, where, "it stores a value whose type is not known");
    for (int i = 0; i < value.count && !in->findings->lost; i++)
        memory_store(in, place.pointer, place_leaf(place, leaves, i), value.at[i], where);
    in->fuel -= value.count / 4;
}
