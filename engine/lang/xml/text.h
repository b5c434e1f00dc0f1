/* The text of graph and kernel files, and places in it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A file's bytes, or NULL with a message that says `what` it is and is placed at `where`. */
GBytes *text_load(const char *path, const char *what, Where where, GError **error);
bool text_fits(size_t size, const char *path, const char *what, Where where, GError **error);

/* The bytes as UTF-8 with LF line ends and no byte order mark. */
SourceFile *text_decode(Arena *arena, const char *path, GBytes *bytes);

/* Follows a piece of XML text through its file, where it may be spelt with entities and CDATA. */
typedef struct {
    const char *raw; /* NULL for text that stays at one place */
    Where where;
    bool in_cdata;
} Cursor;

/* Moves through the file itself, up to `raw`. */
void cursor_move(Cursor *cursor, const char *raw);
/* Moves past what the file has for the text from `from` up to `to`. */
void cursor_follow(Cursor *cursor, const char *from, const char *to);
