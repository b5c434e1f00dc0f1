/* Copying and changing the nodes of a graph. The arena owns all that is made. */
#pragma once

#include "ir/graph.h"

/* A temporary with the name and type of another buffer. It gets its id when it joins a graph. */
Buffer *buffer_like(Arena *arena, const Buffer *like, const Shape *shape);

/* A graph with the name, entries and files of another, but no buffers or nodes. */
Graph *graph_like(Arena *arena, const Graph *like);

Shape shape_of_box(int rank, const Span *box);
void box_of_shape(const Shape *shape, Span *box);
/* Widens `box` to hold `other`. */
void box_widen(int rank, Span *box, const Span *other);

/* Sets `box` to all that the region's box covers at any step; false if that is empty. */
bool region_extent(const Region *region, Span *box);
/* Whether data decides where it lies. */
bool region_moves_freely(const Region *region);
/* Moves a region to a buffer that holds the box `held` of its own. */
void region_rebase(Arena *arena, Region *region, const Buffer *buffer, const Span *held);

/* The value of an attribute that the node has, and the word of an ATTRIBUTE_CHOICE. */
AttributeValue *builtin_value(const Builtin *node, const char *attribute);
const char *builtin_choice(const Builtin *node, const char *attribute);

/* A copy whose regions may be changed, as may those of a loop's body. */
Node *node_copy(Arena *arena, const Node *node);

/* A node that does a stage's work on behalf of `owner`. */
Node *node_of_stage(Arena *arena, const Node *owner, Stage *stage);
/* One that copies the elements of a region to another of as many, in row-major order. */
Node *node_of_copy(Arena *arena, const Node *owner, const Region *from, const Region *to);

/* As node_visit_regions, and then for a loop's body at any depth. */
void node_visit_nested(const Node *node, RegionVisitor *visit, void *data);

/* Visits each buffer that a loop, or a loop inside it, names without a region. */
typedef void BufferVisitor(const Buffer **buffer, void *data);
void loop_visit_buffers(const Node *node, BufferVisitor *visit, void *data);

/* Visits the host numbers of a copied node and of a loop's body, apart from the starts of regions. */
typedef void QuantityVisitor(Quantity *quantity, void *data);
void node_visit_quantities(Arena *arena, Node *node, QuantityVisitor *visit, void *data);

/* Replaces each buffer that is a key of `replacements` by its value, which has the same shape. */
void node_replace_buffers(Node *node, GHashTable *replacements);
