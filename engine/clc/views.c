#include "clc/views.h"

#include "ir/copies.h"

static bool has_form(const Region *region, Type type, const Shape *shape)
{
    Shape own = box_shape(region);
    return type_equal(region->buffer->type, type) && shape_equal(&own, shape);
}

static const View *find_view(const Views *views, guint first, const Buffer *buffer, Type type,
                             const Shape *shape)
{
    for (guint i = first; i < views->known->len; i++) {
        const View *view = &g_array_index(views->known, View, i);
        if (view->buffer == buffer && has_form(&view->view, type, shape))
            return view;
    }
    return NULL;
}

static Region add_view(Views *views, Scope *scope, const Task *owner, const Region *region, Type type,
                       const Shape *shape, bool writes)
{
    Region view = pipeline_buffer(views->pipeline, region->buffer->name, type, shape);
    scope_add_copy(views->pipeline, scope, owner, writes ? &view : region, writes ? region : &view);
    if (region_is_whole(region))
        g_array_append_vals(views->known,
                            &(View){region->buffer, view, scope->tasks->pdata[scope->tasks->len - 1]}, 1);
    return view;
}

Region view_to_read(Views *views, Scope *before, const Task *owner, const Region *region, Type type,
                    const Shape *shape)
{
    if (has_form(region, type, shape))
        return *region;
    const View *known = region_is_whole(region) ? find_view(views, 0, region->buffer, type, shape) : NULL;
    return known ? known->view : add_view(views, before, owner, region, type, shape, false);
}

Region view_to_write(Views *views, Scope *after, const Task *owner, const Region *region, Type type,
                     const Shape *shape)
{
    return has_form(region, type, shape) ? *region : add_view(views, after, owner, region, type, shape, true);
}

static void rename_buffer(Region *region, bool writes, void *data)
{
    const Buffer **names = data;
    if (!writes && region->buffer == names[0])
        region->buffer = names[1];
}

/* Returns whether the carry is read and written under one view, which it then becomes. */
static bool carry_view(Views *views, guint first, Task *loop, Carried *carry)
{
    for (guint i = first; i < views->known->len; i++) {
        const View *next = &g_array_index(views->known, View, i);
        const Buffer *form = next->view.buffer;
        const View *current = find_view(views, first, carry->current.buffer, form->type, &form->shape);
        if (next->buffer != carry->next.buffer || next->copy->kind != TASK_COPY ||
            next->copy->bytes.from.buffer != form || !current || current->copy->kind != TASK_COPY)
            continue;
        /* Whatever still reads the old carry gets it from the new one. */
        ((Buffer *)current->view.buffer)->role = BUFFER_CARRY;
        Region old = pipeline_buffer_like(views->pipeline, &carry->current);
        current->copy->bytes.from = current->view;
        current->copy->bytes.to = old;
        g_ptr_array_remove(loop->loop->body.tasks, current->copy);
        task_visit_nested(loop, rename_buffer, (const Buffer *[]){carry->current.buffer, old.buffer});
        g_ptr_array_insert(loop->loop->body.tasks, 0, current->copy);
        carry->current = current->view;
        carry->next = next->view;
        return true;
    }
    return false;
}

static void add_written(Region *region, bool writes, void *changing)
{
    if (writes)
        g_hash_table_add(changing, (void *)region->buffer);
}

/* Moves the views of what the loop never changes to before it, and forgets the others. */
static void hoist_views(Views *views, guint first, Task *loop, GHashTable *changing, Scope *before)
{
    for (guint i = first; i < views->known->len;) {
        const View *view = &g_array_index(views->known, View, i);
        if (g_hash_table_contains(changing, view->buffer) ||
            !g_ptr_array_remove(loop->loop->body.tasks, view->copy)) {
            g_array_remove_index(views->known, i);
            continue;
        }
        g_ptr_array_add(before->tasks, view->copy);
        i++;
    }
}

void views_leave_loop(Views *views, guint first, Task *loop, Scope *before, Scope *after)
{
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    g_autoptr(GHashTable) changing = g_hash_table_new(NULL, NULL);
    if (first == views->known->len)
        return;
    task_visit_nested(loop, add_written, changing);
    for (Carried *carry = loop->loop->carries; carry < loop->loop->carries + loop->loop->carry_count;
         carry++) {
        g_hash_table_add(changing, (void *)carry->current.buffer);
        if (loop_is_plain(loop->loop) && carry_view(views, first, loop, carry))
            g_ptr_array_add(changed, carry);
    }
    hoist_views(views, first, loop, changing, before);
    FOR_EACH (Carried, carry, changed) {
        const Buffer *form = carry->next.buffer;
        carry->init = view_to_read(views, before, loop, &carry->init, form->type, &form->shape);
        if (carry->final.buffer)
            carry->final = view_to_write(views, after, loop, &carry->final, form->type, &form->shape);
    }
}
