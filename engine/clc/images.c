/* OpenCL C's functions of images, as loads and stores of the array behind the image. A linear filter is left
 * to the device, whose precision for it is its own. */
#include "clc/interpreter.h"

#include <string.h>

/* The values of Clang's CLK_ macros for samplers. Between these two bits lies an Addressing. */
enum { SAMPLER_NORMALIZED = 1, SAMPLER_NEAREST = 0x10, SAMPLER_LINEAR = 0x20 };

Sym *sampler_value(Interpreter *in, Sampler sampler)
{
    return sym_integer(in->symbols,
                       (sampler.normalized ? SAMPLER_NORMALIZED : 0) | sampler.addressing << 1 |
                           (sampler.linear ? SAMPLER_LINEAR : SAMPLER_NEAREST),
                       false);
}

static Sym *size_along(const Call *call, const ImageForm *image, int axis)
{
    return sym_integer(call->in->symbols, image->dims[axis], true);
}

static bool ask_size(const Call *call, const ImageForm *image, Leaves *result)
{
    static const char *const names[] = {"get_image_width", "get_image_height", "get_image_depth"};
    for (int axis = 0; axis < 3; axis++)
        if (strcmp(call->name, names[axis]) == 0)
            return (*result = leaves_one(call->in, size_along(call, image, axis))).count;
    *result = leaves_new(call->in, call->type->count);
    for (int axis = 0; axis < result->count; axis++)
        result->at[axis] = axis < 3 ? size_along(call, image, axis) : call->in->symbols->no;
    return strcmp(call->name, "get_image_dim") == 0;
}

/* A pointer to the nearest pixel. Sets *inside to whether the coordinates lie in the image. */
static Sym *find_pixel(const Call *call, const ImageForm *image, int coordinates, bool normalized,
                       bool clamps, Sym **inside)
{
    Interpreter *in = call->in;
    Symbols *symbols = in->symbols;
    Sym *pointer = call->args[0].at[0];
    int64_t stride = (int64_t)type_size(image->pixel);
    *inside = symbols->yes;
    for (int axis = 0; axis <= (int)image->kind; stride *= (int64_t)image->dims[axis++]) {
        Sym *at = leaves_lane(call->args[coordinates], axis), *size = size_along(call, image, axis);
        if (normalized)
            at = c_operate(in, C_MUL, SCALAR_FLOAT, at, c_convert(in, size, SCALAR_INT, SCALAR_FLOAT),
                           call->node);
        if (sym_is_real(at))
            at = c_convert(in, c_call(in, "floor", SCALAR_FLOAT, at, NULL, NULL), SCALAR_FLOAT, SCALAR_INT);
        *inside = sym_all(symbols, sym_all(symbols, *inside, sym_compare(symbols, OP_LE, symbols->no, at)),
                          sym_compare(symbols, OP_LT, at, size));
        if (clamps)
            at = sym_exact(symbols, OP_MIN, sym_exact(symbols, OP_MAX, at, symbols->no),
                           sym_plus(symbols, size, -1));
        pointer = pointer_move(in, pointer, at, stride);
    }
    return pointer;
}

static Leaf channel(const ImageForm *image, int index)
{
    return (Leaf){CTYPE_NUMBER, image->pixel.scalar, index * (int)scalar_size(image->pixel.scalar)};
}

static Sym *full_scale(Interpreter *in, const ImageForm *image)
{
    return sym_real(in->symbols, SCALAR_FLOAT, (double)scalar_range(image->pixel.scalar).most, false);
}

/* Whether OpenCL says what it means to pass this image's pixels as that type. */
static bool is_defined(const ImageForm *image, Scalar type)
{
    Scalar held = image->pixel.scalar;
    if (scalar_is_float(held) || image->normalized)
        return type == SCALAR_FLOAT && (scalar_is_float(held) || !scalar_is_signed(held));
    return type == (scalar_is_signed(held) ? SCALAR_INT : SCALAR_UINT);
}

static bool read_pixel(const Call *call, const ImageForm *image, Leaves *result)
{
    Interpreter *in = call->in;
    Sym *sampler = call->count == 3 ? call->args[1].at[0] : sampler_value(in, (Sampler){0}), *inside;
    Addressing addressing = (Addressing)(sampler->constant >> 1 & 7);
    bool normalized = sampler->constant & SAMPLER_NORMALIZED;
    Scalar type = call->type->scalar;
    if (!sampler->known || (sampler->constant & SAMPLER_LINEAR) || addressing >= ADDRESS_REPEAT ||
        !is_defined(image, type) || (normalized && !scalar_is_float(call->types[call->count - 1]->scalar)))
        return false;
    Sym *pointer = find_pixel(call, image, call->count - 1, normalized, true, &inside);
    *result = leaves_new(in, 4);
    for (int i = 0; i < 4; i++) {
        result->at[i] = sym_number(in->symbols, type, number_int(i == 3 && image->pixel.lanes < 4), false);
        if (i >= image->pixel.lanes)
            continue;
        Sym *value =
            c_convert(in, memory_load(in, pointer, channel(image, i), call->node), image->pixel.scalar, type);
        value =
            image->normalized ? c_operate(in, C_DIV, type, value, full_scale(in, image), call->node) : value;
        result->at[i] =
            addressing == ADDRESS_CLAMP ? sym_select(in->symbols, inside, value, result->at[i]) : value;
    }
    return true;
}

static bool write_pixel(const Call *call, const ImageForm *image)
{
    Interpreter *in = call->in;
    Scalar type = call->types[2]->scalar, held = image->pixel.scalar;
    if (!is_defined(image, type) || held == SCALAR_HALF)
        return false;
    Sym *inside, *pointer = find_pixel(call, image, 1, false, false, &inside);
    State outside = state_split(in, inside);
    for (int i = 0; i < image->pixel.lanes; i++) {
        Sym *value = leaves_lane(call->args[2], i);
        value =
            image->normalized ? c_operate(in, C_MUL, type, value, full_scale(in, image), call->node) : value;
        memory_store(in, pointer, channel(image, i),
                     scalar_is_float(held) ? value : c_round(in, value, type, held), call->node);
    }
    state_join(in, outside);
    return true;
}

bool call_image(const Call *call, Leaves *result)
{
    Sym *pointer = call->count ? call->args[0].at[0] : NULL;
    const Memory *memory = pointer && pointer->kind == SYM_POINTER ? pointer->data : NULL;
    if (!memory || memory->kind != MEMORY_GLOBAL || !call->in->images)
        return false;
    const ImageForm *image = &call->in->images[memory->argument];
    if (!image->pixel.kind || image->kind > IMAGE_3D)
        return false;
    if (g_str_has_prefix(call->name, "get_"))
        return ask_size(call, image, result);
    *result = leaves_new(call->in, 0);
    return g_str_has_prefix(call->name, "read_") ? read_pixel(call, image, result)
                                                 : call->count == 3 && write_pixel(call, image);
}
