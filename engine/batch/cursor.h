/* One thread's way into a batch's inputs. */
#pragma once

#include "batch/inputs.h"
#include "batch/journal.h"

typedef struct Cursor Cursor;

Cursor *cursor_new(const Inputs *inputs);
void cursor_free(Cursor *cursor);

/* Opens an item's files, and sets the receipt's `params` and `inputs`. */
bool cursor_open(Cursor *cursor, int64_t index, Receipt *receipt, GError **error);
/* Of the item that is open. Items with the same form expand to the same graph. */
const Bindings *cursor_bindings(const Cursor *cursor);
const char *cursor_form(const Cursor *cursor);
/* For a FEED_EACH. */
bool cursor_read(Cursor *cursor, const Feed *feed, const Buffer *buffer, void *into, GError **error);

/* What an output of this shape takes from the open item's inputs. It borrows from their files. */
Calibration cursor_calibration(const Cursor *cursor, const Buffer *output, const Shape *shape);

/* The axis along which the frames lie, for a stack of the results: with its position if they are the frames
 * of the input `like`, which may be NULL. */
AxisScale cursor_frames_axis(const Cursor *cursor, const char *like);

/* Reads the slices of neighbouring items, one after another. It may read ahead as far as `item_limit`. */
bool cursor_read_slices(Cursor *cursor, const Feed *feed, Span items, int64_t item_limit, void *into,
                        GError **error);
