#include "opt/kernels/habits.h"

#include "opt/kernels/tokens.h"

#include <string.h>

static Habits read_habits(Arena *arena, const Entry *entry)
{
    const Habits unknown = {3, false};
    const GPtrArray *tokens = entry->program->options ? NULL : program_tokens(arena, entry->program);
    Habits habits = {0, !entry_has_local_variables(entry)};
    for (int at = 0; tokens && at < (int)tokens->len; at++) {
        const char *token = token_at(tokens, at);
        if (token_among(token, " include ## get_work_dim get_global_linear_id get_local_linear_id "))
            return unknown;
        bool asks = g_str_has_prefix(token, "get_") && !g_str_has_prefix(token, "get_image");
        if (asks)
            habits.dimensions = MAX(habits.dimensions, tokens_match(tokens, at + 1, "( 0 )")   ? 1
                                                       : tokens_match(tokens, at + 1, "( 1 )") ? 2
                                                                                               : 3);
        if ((asks && strcmp(token, "get_global_id") != 0) || token_among(token, " local __local barrier ") ||
            strstr(token, "_group_"))
            habits.knows_only_id = false;
    }
    return tokens ? habits : unknown;
}

Habits entry_habits(Pipeline *pipeline, const Entry *entry)
{
    Habits *habits = g_hash_table_lookup(pipeline->habits, entry);
    if (!habits) {
        habits = ARENA_NEW(pipeline->arena, Habits, 1);
        *habits = read_habits(pipeline->arena, entry);
        g_hash_table_insert(pipeline->habits, (void *)entry, habits);
    }
    return *habits;
}
