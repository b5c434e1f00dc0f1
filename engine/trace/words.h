/* Quantities and names as every listing and picture writes them. The arena owns each text. */
#pragma once

#include "plan/plan.h"

#include <jansson.h>

/* About three digits: "0.25", "12.5", "1024". */
const char *words_figure(Arena *arena, double value);
const char *words_bytes(Arena *arena, double bytes);
const char *words_time(Arena *arena, double nanoseconds);
const char *words_rate(Arena *arena, double bytes_a_second);
/* "1 queue", "2 launches". */
const char *words_count(Arena *arena, int64_t count, const char *noun);
/* `text` on one line, as valid UTF-8, with its middle left out if it has more than `most` characters. */
const char *words_line(Arena *arena, const char *text, int most);

const char *words_command_kind(CommandKind kind);
const char *words_wait_reason(WaitReason reason);

/* Null for NULL. Bytes that are not UTF-8, as a path may have, are replaced. */
json_t *json_text(const char *text);
/* Releases `value`. Free the text, which ends with a newline, with g_free. */
char *json_finish(json_t *value, size_t flags);
