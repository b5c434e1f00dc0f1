/* Places in a built-in kernel where the planner may put the work of the maps beside it, to save their passes
 * over memory. The kernel's program starts with text from hooks_apply, which gives it:
 *
 * - EXTRA_PARAMETERS, to follow its own parameters, and EXTRAS, which initialises an Extras from them.
 * - fetch_for_hook(hook, &extras, at), which returns as a Fetched what a hook reads for element `at`. A
 * kernel calls it early, so that the loads of many elements are in flight together.
 * - run_hook(hook, &extras, at, fetched, parts), where `parts` are the element's scalars. HOOK_BEFORE makes
 * an element of the input, and HOOK_INDEX one of the index. The others may change a result before it is
 * stored.
 * - LOADS, LOADS_INDEX and STORES, which are 1, or 0 where a hook takes the place of that array.
 * - CHAINED, which is 1 if it must go on to do the work of a kernel that `follows` what it `feeds`. Its own
 *   results then pass through HOOK_BETWEEN, and the other's through HOOK_AFTER. */
#pragma once

#include "ir/kernel.h"

typedef enum { HOOK_BEFORE, HOOK_BETWEEN, HOOK_AFTER, HOOK_INDEX, HOOK_COUNT } Hook;

typedef struct {
    const char *fields;  /* that it adds to Fetched */
    const char *fetches; /* statements that set them in `fetched` */
    const char *work;    /* statements */
} HookBody;

typedef struct Hooks {
    /* The kernel's arguments. `in` is -1 if it takes no HOOK_BEFORE, and unused if `out` is updated in
     * place. */
    int in, out;
    const char *feeds, *follows; /* either may be NULL */
    /* 0, or the argument with the places of a scatter. Such a kernel takes no map after it. Before it, it
     * takes only light ones, but those even if they gather or have other readers. */
    int index;

    /* Set by the engine. */
    const char *text;                   /* of the program, as it was written */
    int extra_count;                    /* the kernel's last arguments; hooks call number n `extras->xn` */
    const HookBody *bodies[HOOK_COUNT]; /* or NULL */
    bool chained;
} Hooks;

/* Gives a kernel its hooks, all empty. */
void hooks_add(Arena *arena, Kernel *kernel, Hooks hooks);

/* Gives a kernel an entry of its own, whose program has what its hooks hold now. */
void hooks_apply(Arena *arena, Kernel *kernel);
