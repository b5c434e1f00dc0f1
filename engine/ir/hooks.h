/* Places in a built-in kernel where the planner may put the work of the maps beside it, to save their passes
 * over memory. The kernel's program starts with text from hooks_apply, which gives it:
 *
 *   EXTRA_PARAMETERS  to follow its own parameters, and EXTRAS, which initialises an Extras from them.
 *   run_hook(hook, &extras, at, parts), to call on element `at`, whose scalars are `parts`. HOOK_BEFORE makes
 * an element of the input. The others may change a result before it is stored. LOADS, STORES     1, or 0
 * where a hook takes the place of the input or the output. CHAINED           1 if it must go on to do the
 * work of a kernel that `follows` what it `feeds`. Its own results then pass through HOOK_BETWEEN, and the
 * other's through HOOK_AFTER. */
#pragma once

#include "ir/kernel.h"

typedef enum { HOOK_BEFORE, HOOK_BETWEEN, HOOK_AFTER, HOOK_COUNT } Hook;

typedef struct Hooks {
    /* The kernel's arguments. `in` is -1 if it takes no HOOK_BEFORE, and unused if `out` is updated in place.
     */
    int in, out;
    const char *feeds, *follows; /* either may be NULL */

    /* Set by the engine. */
    const char *text;               /* of the program, as it was written */
    int extra_count;                /* the kernel's last arguments; hooks call number n `extras->xn` */
    const char *bodies[HOOK_COUNT]; /* statements, or NULL */
    bool chained;
} Hooks;

/* Gives a kernel its hooks, all empty. */
void hooks_add(Arena *arena, Kernel *kernel, Hooks hooks);

/* Gives a kernel an entry of its own, whose program has what its hooks hold now. */
void hooks_apply(Arena *arena, Kernel *kernel);
