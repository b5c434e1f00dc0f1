/* Makes a Tree of Clang's JSON. */
#pragma once

#include "clc/tree.h"

#include <jansson.h>

/* What line markers call the program's own text. */
#define SOURCE_NAME "cldag-source"

/* `unit` is the dump of `text`, which has been preprocessed and keeps its line markers. The result is a
 * floating value of TREE_TYPE. */
GVariant *tree_import(const json_t *unit, const char *text);
