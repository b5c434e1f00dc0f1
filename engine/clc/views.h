/* An array under the type and shape that a kernel's subscripts give it, where those are not its own: a flat
 * buffer that is read as rows, say. A view is a buffer of its own, copied byte for byte. The copy is dropped
 * where a view is only read again as that view, and otherwise when the two come to share their storage. */
#pragma once

#include "ir/pipeline.h"

typedef struct {
    const Buffer *buffer;
    Region view;
    Task *copy;
} View;

typedef struct {
    Pipeline *pipeline;
    GArray *known; /* View: those of whole buffers that a task added now could read */
} Views;

/* Both return the region itself if it has that type and shape. Otherwise they add, on behalf of `owner`, what
 * must run before the view is read, or after it is written. */
Region view_to_read(Views *views, Scope *before, const Task *owner, const Region *region, Type type,
                    const Shape *shape);
Region view_to_write(Views *views, Scope *after, const Task *owner, const Region *region, Type type,
                     const Shape *shape);

/* Settles the views from `first` on, which a loop's body made. A carry that is read and written under one
 * view becomes that view, and a view of what the loop never changes is made before it. */
void views_leave_loop(Views *views, guint first, Task *loop, Scope *before, Scope *after);
