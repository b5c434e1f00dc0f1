/* The interpreter's states. A branch copies the state, and where paths meet each slot becomes a select. */
#include "clc/interpreter.h"

enum { SLOTS_FOR_A_NODE = 32 };

Sym *slot_get(const Interpreter *in, const State *state, int slot)
{
    Sym *value = state->slots && (guint)slot < state->slots->len ? state->slots->pdata[slot] : NULL;
    return !value && g_array_index(in->slots, Slot, slot).is_flag ? in->symbols->no : value;
}

void slot_set(State *state, int slot, Sym *value)
{
    if (!state->slots)
        return;
    if ((guint)slot >= state->slots->len)
        g_ptr_array_set_size(state->slots, slot + 1);
    state->slots->pdata[slot] = (void *)value;
}

State state_copy(Interpreter *in, const State *state)
{
    in->fuel -= in->slots->len / SLOTS_FOR_A_NODE;
    return state->path ? (State){state->path, g_ptr_array_copy(state->slots, NULL, NULL)} : (State){0};
}

void state_clear(void *state)
{
    g_clear_pointer(&((State *)state)->slots, g_ptr_array_unref);
    ((State *)state)->path = NULL;
}

void state_set_path(Interpreter *in, const Path *path)
{
    if (!path)
        state_clear(&in->state);
    in->state.path = path;
    in->symbols->given = path ? path->all : in->symbols->yes;
}

State state_swap(Interpreter *in, State state)
{
    State old = in->state;
    in->state = state;
    state_set_path(in, state.path);
    return old;
}

void state_assume(Interpreter *in, Sym *test, bool by_data)
{
    const Path *before = in->state.path;
    if (!before || sym_is(test, 1))
        return;
    Path path = {before, test, sym_all(in->symbols, before->all, test), before->length + 1,
                 before->by_data || by_data};
    state_set_path(in, sym_is(path.all, 0) ? NULL : ARENA_COPY(in->arena, Path, &path, 1));
}

State state_split(Interpreter *in, Sym *test)
{
    if (test->known)
        return sym_is(test, 0) ? state_swap(in, (State){0}) : (State){0};
    State yes = state_copy(in, &in->state);
    bool by_data = test->depends & ON_DATA;
    state_assume(in, sym_not(in->symbols, test), by_data);
    State no = state_swap(in, yes);
    state_assume(in, test, by_data);
    return no;
}

static Sym *tests_since(Symbols *symbols, const Path *path, const Path *fork)
{
    return path == fork ? symbols->yes
                        : sym_all(symbols, tests_since(symbols, path->before, fork), path->test);
}

void state_join(Interpreter *in, State other)
{
    if (!in->state.path)
        other = state_swap(in, other);
    if (!other.path)
        return;
    Symbols *symbols = in->symbols;
    const Path *own = in->state.path, *fork = own, *theirs = other.path;
    while (fork != theirs)
        *(fork->length > theirs->length ? &fork : &theirs) =
            (fork->length > theirs->length ? fork : theirs)->before;
    state_set_path(in, fork);
    Sym *there = tests_since(symbols, other.path, fork), *here = tests_since(symbols, own, fork);
    for (int slot = 0; slot < (int)MAX(other.slots->len, in->state.slots->len); slot++)
        slot_set(&in->state, slot,
                 sym_select(symbols, there, slot_get(in, &other, slot), slot_get(in, &in->state, slot)));
    state_assume(in, sym_any(symbols, there, here), own->by_data || other.path->by_data);
    state_clear(&other);
}

void state_jump(Interpreter *in, GArray *target)
{
    State state = state_swap(in, (State){0});
    if (state.path)
        g_array_append_val(target, state);
}

/* The latest comes first, since it parted from the present path last. */
void state_land(Interpreter *in, GArray *target, guint length)
{
    while (target->len > length) {
        State *last = &g_array_index(target, State, target->len - 1), state = *last;
        *last = (State){0};
        g_array_set_size(target, target->len - 1);
        state_join(in, state);
    }
}
