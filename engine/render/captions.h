/* What the graph view writes beside the parts of a graph. The arena owns each text. */
#pragma once

#include "ir/graph.h"

/* "float (480, 640)"; dimensions go by name where their sizes were assumed. */
const char *caption_buffer(Arena *arena, const Buffer *buffer);
/* A name without the prefix that the <use> elements around it gave it. */
const char *caption_name(const Group *group, const char *name);
const char *caption_region(Arena *arena, const Region *region);
/* What a node does: its expression, its kernel, or its element and settings. */
const char *caption_node(Arena *arena, const Node *node);
/* The types and ranks that were made up, or NULL. Sizes need no mention, since they go by name. */
const char *caption_assumptions(Arena *arena, const Graph *graph);
const char *caption_group(Arena *arena, const Group *group);
