#include "opt/kernels/images.h"

#include <inttypes.h>

int image_rank(ImageKind kind)
{
    return kind == IMAGE_1D ? 1 : kind == IMAGE_2D || kind == IMAGE_1D_ARRAY ? 2 : 3;
}

static bool mentions(const Program *program, const char *pattern)
{
    return g_regex_match_simple(pattern, program->text, G_REGEX_RAW, 0);
}

/* OpenCL defines read_imagef on 8- and 16-bit pixels only if they are normalised, and read_imagei only if
 * they are not, so the kernel's own calls decide. */
static bool read_as_floats(const Kernel *kernel, const Arg *arg)
{
    const Program *program = kernel->entry->program;
    g_autofree char *name = g_regex_escape_string(arg->name, -1);
    g_autofree char *as_float = g_strdup_printf("_image[fh]\\s*\\(\\s*%s\\b", name);
    return mentions(program, as_float) ||
           (mentions(program, "_image[fh]\\b") && !mentions(program, "_imageu?i\\b"));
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
    image->normalized =
        scalar_size(pixel.scalar) < 4 && !scalar_is_float(pixel.scalar) && read_as_floats(kernel, arg);
    for (int i = 0; i < 3; i++) {
        size_t extent = image->dims[i] = i < rank ? (size_t)shape.dims[rank - 1 - i] : 1;
        size_t most = kind == IMAGE_3D || i == 2 ? target->image3d_dims[i] : target->image2d_dims[i];
        if (extent > MAX(most, 1))
            return fail_at(
                error, ERROR_DEVICE, arg->where,
                "'%s' is an image of the shape %s, but the device '%s' allows %zu pixels along that axis",
                arg->name, shown, target->name, most);
    }
    return true;
}
