/* The types of a program while its tree is being made. Clang's JSON gives a type only as its spelling, so
 * this keeps the typedefs and structs in scope, and lays structs out. A type is a place in `types`. */
#pragma once

#include "clc/tree.h"

#include <jansson.h>

typedef struct {
    Arena *arena;
    GArray *types, *fields; /* CType, CField */
    GString *names;
    GHashTable *name_places;
    GHashTable *spellings; /* those parsed since the scope last changed */
    GArray *scope;         /* the typedefs and tags, innermost last */
    GHashTable *records;   /* Clang's id of a struct or field, to its type or offset */
    int last_record;
} TypeTable;

enum { UNKNOWN_TYPE = 0 };

/* Everything lives as long as the arena. */
void types_init(TypeTable *table, Arena *arena);

/* The place of a name in `names`. */
int types_name(TypeTable *table, const char *name);

/* `type` is the object that Clang gives for a type. */
int types_parse(TypeTable *table, const json_t *type);
int types_parse_spelling(TypeTable *table, const char *spelling);
int types_pointer(TypeTable *table, int pointee);

static inline CType types_at(const TypeTable *table, int type)
{
    return g_array_index(table->types, CType, type);
}

/* Takes in a TypedefDecl or RecordDecl. */
void types_declare(TypeTable *table, const json_t *declaration);
/* Forgets what was declared since `scope` had this length. */
void types_leave_scope(TypeTable *table, guint length);

/* The offset of the field with Clang's `id`, or -1. */
int types_field_offset(const TypeTable *table, const char *id);

/* A string member of a JSON object; "" if there is none. */
const char *json_string_at(const json_t *object, const char *key);
bool json_is_kind(const json_t *node, const char *kind);
/* The first child of that kind, or NULL. */
const json_t *json_find_child(const json_t *node, const char *kind);
