/* What the files that make commands share. */
#pragma once

#include "codegen/unit.h"
#include "ir/pipeline.h"
#include "plan/order/waits.h"

typedef struct {
    Pipeline *pipeline;
    Plan *plan;
    const Storage *const *homes; /* by buffer */
    GHashTable *views, *storage_views, *programs;
    Unit *unit;         /* the generated kernels */
    Program *generated; /* whose text the unit becomes */

    Order *order;         /* of the block in hand */
    const Task *task;     /* in hand */
    GArray *claims;       /* Claim, for the next command */
    GArray *element_uses; /* room for its ElementUse */
    size_t traffic;       /* likewise */
} Builder;

void builder_open_views(Builder *builder);
const View *view_whole(Builder *builder, const Storage *storage);
/* The view that starts where a dense, aligned region does; NULL if the device cannot have it beside its other
 * views. */
const View *view_exact(Builder *builder, const Region *region);
/* A view around a box, as small as alignment allows. It starts on an element. */
const View *view_around(Builder *builder, const Buffer *buffer, const Span *box);

/* Notes that the next command uses a view, for a region if there is one. Returns the view. */
const View *builder_claim(Builder *builder, const View *view, bool writes, const Region *region);
/* Claims a view around a dense region, or its whole storage, and sets *offset to the region's place in it. */
const View *builder_claim_bytes(Builder *builder, const Region *region, bool writes, bool whole,
                                size_t *offset);
/* Claims a whole buffer of longs, or none, for the host to read. */
Fetch builder_claim_fetch(Builder *builder, const Region *given, int depth);
/* Adds a command with the claims made so far. `work` estimates its operations. */
Command *builder_add(Builder *builder, CommandKind kind, double work);
void builder_add_move(Builder *builder, CommandKind kind, Move move);
/* The plan's one copy of a program. */
const Program *builder_program(Builder *builder, const Program *program);

/* A dense region on its way to a kernel or library. */
typedef struct {
    const Region *region;
    const View *view;
    bool written, stands_in;
} Passed;

/* Open each array, which may add a copy; then claim each and add the command; then close each, which may add
 * another. `image` describes the image to make of it, or is NULL. */
Passed builder_open_array(Builder *builder, const Region *region, const ImageForm *image, bool read,
                          bool written);
const View *builder_claim_array(Builder *builder, const Passed *array);
void builder_close_array(Builder *builder, const Passed *array);

bool builder_add_stage(Builder *builder, GError **error);
void builder_add_kernel(Builder *builder);
