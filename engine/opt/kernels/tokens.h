/* A program's OpenCL C as tokens, for the passes that need to know a little of what a user's kernel does. */
#pragma once

#include "ir/kernel.h"

/* The tokens (char) without comments, with the program's defines substituted. Directives stay, as "#" and
 * their words. NULL if the text has a trigraph, digraph or joined line, or a define takes arguments or refers
 * to itself. */
GPtrArray *program_tokens(Arena *arena, const Program *program);

/* "" beyond either end. */
const char *token_at(const GPtrArray *tokens, int index);
bool token_is_name(const char *token);
/* Whether a token is one of the words of a list like " if for while ". */
bool token_among(const char *token, const char *words);
/* Whether the tokens from `index` on are the words of `pattern`, which single spaces separate. */
bool tokens_match(const GPtrArray *tokens, int index, const char *pattern);
