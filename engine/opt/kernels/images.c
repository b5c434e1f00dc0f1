#include "opt/kernels/images.h"

#include "clc/survey.h"

#include <inttypes.h>

/* OpenCL defines read_imagef on 8- and 16-bit pixels only if they are normalised, and read_imagei only if
 * they are not, so the calls that reach the parameter decide. */
static bool decide_normalized(const Kernel *kernel, const Arg *arg, ImageForm *image, GError **error)
{
    const Entry *entry = kernel->entry;
    bool can = scalar_size(image->pixel.scalar) < 4 && !scalar_is_float(image->pixel.scalar);
    image->normalized = arg->normalised == NORMALISED_YES;
    ParameterUse use = survey_parameter(entry, (int)(arg->parameter - entry->signature->parameters));
    bool holds_floats = scalar_is_float(image->pixel.scalar);
    if (!can && use.as_floats != use.as_integers && use.as_floats != holds_floats &&
        arg->kind == ARG_BUFFER && !arg->assumed)
        return fail_at(error, ERROR_GRAPH, arg->where,
                       "the kernel '%s' takes the pixels of '%s' as %s, but the image holds %s\n"
                       "convert the array with a <map>, or use %s",
                       entry->name, arg->name, use.as_floats ? "floats" : "integers", type_name(image->pixel),
                       holds_floats ? "read_imagef and write_imagef" : "the functions for integer images");
    if (arg->normalised || !can)
        return can || !image->normalized ||
               fail_at(error, ERROR_GRAPH, arg->where,
                       "only an image of 8- or 16-bit integers can be normalised, and '%s' holds %s",
                       arg->name, type_name(image->pixel));
    image->normalized = use.as_floats;
    return !use.as_floats || !use.as_integers ||
           fail_at(error, ERROR_GRAPH, arg->where,
                   "it is not clear whether the kernel '%s' takes the pixels of '%s' as fractions or as "
                   "integers: %s\n"
                   "add normalised=\"yes\" for read_imagef and write_imagef, or else normalised=\"no\"",
                   entry->name, arg->name, entry->unread ? entry->unread : "it does both");
}

bool image_describe(const Target *target, const Kernel *kernel, const Arg *arg, ImageForm *image,
                    GError **error)
{
    const Region *region = arg_region(arg);
    Shape shape = region_shape(region);
    Type pixel = arg->as.kind ? arg->as : region->buffer->type;
    ImageKind kind = arg->parameter->image;
    int rank = image_rank(kind);
    g_autofree char *shown = shape_text(&shape);
    if (!target->has_images)
        return fail_at(error, ERROR_DEVICE, arg->where, "'%s' is an image, and the device '%s' has none",
                       arg->name, target->name);
    if (arg->whole || type_size(pixel) != type_size(region->buffer->type))
        return fail_at(
            error, ERROR_GRAPH, arg->where,
            "'%s' is an image, which takes neither view=\"whole\" nor an `as` type of another size",
            arg->name);
    if (pixel.kind == TYPE_COMPLEX)
        pixel = (Type){TYPE_NUMBER, pixel.scalar, 2};
    if (shape.rank == rank + 1 && type_is_scalar(pixel)) {
        shape.rank--;
        pixel.lanes = (int)MIN(shape.dims[rank], 16);
    }
    if (shape.rank != rank || shape_count(&shape) == 0)
        return fail_at(error, ERROR_GRAPH, arg->where,
                       "'%s' is an image with %d axes, but its region has the shape %s\n"
                       "give it %d axes that are not empty, and at most one more for the channels",
                       arg->name, rank, shown, rank);
    if (pixel.kind != TYPE_NUMBER || scalar_size(pixel.scalar) > 4 ||
        (pixel.lanes != 1 && pixel.lanes != 2 && pixel.lanes != 4))
        return fail_at(error, ERROR_GRAPH, arg->where,
                       "'%s' is an image, which cannot hold %s with the shape %s\n"
                       "a pixel has 1, 2 or 4 channels of up to 32 bits; convert it with a <map> first",
                       arg->name, type_name(region->buffer->type), shown);

    image->kind = kind;
    image->pixel = pixel;
    for (int i = 0; i < 3; i++) {
        size_t extent = image->dims[i] = i < rank ? (size_t)shape.dims[rank - 1 - i] : 1;
        size_t most = kind == IMAGE_3D || i == 2 ? target->image3d_dims[i] : target->image2d_dims[i];
        if (extent > MAX(most, 1))
            return fail_at(
                error, ERROR_DEVICE, arg->where,
                "'%s' is an image of the shape %s, but the device '%s' allows %zu pixels along that axis",
                arg->name, shown, target->name, most);
    }
    return decide_normalized(kernel, arg, image, error);
}
