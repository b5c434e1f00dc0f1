/* A region that cannot be passed as it is goes through storage of its own: an image, or a buffer in place of
 * a sub-buffer that would overlap another. */
#include "plan/commands/builder.h"
#include "plan/commands/commands.h"

static void copy(Builder *builder, const Region *region, const View *own, bool inwards)
{
    size_t offset;
    const View *home = builder_claim_bytes(builder, region, !inwards, false, &offset);
    builder_claim(builder, own, inwards, NULL);
    builder_add_move(builder, COMMAND_COPY,
                     inwards ? (Move){home, own, .from_offset = offset, .bytes = own->bytes}
                             : (Move){own, home, .to_offset = offset, .bytes = own->bytes});
}

Passed builder_open_array(Builder *builder, const Region *region, const ImageForm *image, bool read,
                          bool written)
{
    Passed array = {region, image ? NULL : view_exact(builder, region), written};
    if (array.view)
        return array;
    size_t bytes = region_bytes(region);
    Storage *storage =
        storage_new(builder->plan, image ? STORAGE_IMAGE : STORAGE_SCRATCH, region->buffer, bytes);
    if (image)
        storage->image = *image;
    builder->plan->device_bytes += bytes;
    array.view = view_whole(builder, storage);
    array.stands_in = true;
    if (read)
        copy(builder, region, array.view, true);
    return array;
}

const View *builder_claim_array(Builder *builder, const Passed *array)
{
    return array->view ? builder_claim(builder, array->view, array->written, array->region) : NULL;
}

void builder_close_array(Builder *builder, const Passed *array)
{
    if (array->stands_in && array->written)
        copy(builder, array->region, array->view, false);
}
