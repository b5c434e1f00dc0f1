/* Struct layouts, between the caller's form and the engine's. The arena owns what is made. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/type.h"
#include "cldag.h"

bool layout_to_type(Arena *arena, const char *name, const cldag_layout *layout, Type *type, GError **error);

/* NULL unless the type is a record. */
const cldag_layout *layout_of(Arena *arena, Type type);
