/* A launch of OpenCL C that someone wrote: a user's <kernel>, or one that a built-in node lowers to. */
#pragma once

#include "ir/region.h"

/* Everything that decides what the compiler makes. Equal programs of one graph are one object. */
typedef struct {
    const char *text;           /* UTF-8 with LF line ends, without the defines */
    Where origin;               /* of the first line of `text`; nowhere for the engine's own source */
    const char *const *defines; /* name, value, name, value, …, NULL; or NULL */
    const char *const *folders; /* searched for includes, NULL-terminated; or NULL */
    const char *options;        /* or NULL */
} Program;

typedef enum {
    PARAMETER_VALUE,
    PARAMETER_GLOBAL,
    PARAMETER_CONSTANT,
    PARAMETER_LOCAL,
    PARAMETER_IMAGE,
    PARAMETER_SAMPLER,
} ParameterKind;

typedef enum { IMAGE_1D, IMAGE_2D, IMAGE_3D, IMAGE_1D_ARRAY, IMAGE_2D_ARRAY } ImageKind;

/* The axes of an image, without its channels. */
static inline int image_rank(ImageKind kind)
{
    return kind == IMAGE_1D ? 1 : kind == IMAGE_2D || kind == IMAGE_1D_ARRAY ? 2 : 3;
}

typedef struct {
    ImageKind kind;
    Type pixel; /* of 1, 2 or 4 lanes; integers are not normalised unless `normalized` */
    bool normalized;
    size_t dims[3]; /* x first, then ones; an array's length follows its images' axes */
} ImageForm;

typedef struct {
    const char *name;
    ParameterKind kind;
    const char *spelling;    /* of the value's or pointee's type as the source has it, without qualifiers */
    Type type;               /* the same with typedefs resolved; unknown for a struct or void */
    size_t size;             /* of the value or pointee; 0 for void */
    bool readable, writable; /* by its const or access qualifier */
    ImageKind image;
} Parameter;

/* What the compiler says of a kernel on one device. */
typedef struct {
    const Parameter *parameters;
    int parameter_count;
    size_t group_size;        /* the most work-items in a group */
    size_t required_group[3]; /* zeros without reqd_work_group_size */
    size_t local_bytes;       /* taken by its own local variables */
} Signature;

typedef struct Tree Tree; /* see clc/tree.h */

/* A kernel function. Equal entries of one graph are one object. */
typedef struct {
    const Program *program;
    const char *name;
    Where where;                /* of the first node that uses it */
    const Signature *signature; /* set by the runtime before planning */
    const Tree *tree;           /* set with it, unless the program cannot be read */
    const char *unread;         /* why not, in that case */
} Entry;

typedef enum { ARG_BUFFER, ARG_VALUE, ARG_LOCAL, ARG_SAMPLER, ARG_UNUSED } ArgKind;

typedef enum {
    ADDRESS_NONE,
    ADDRESS_CLAMP_TO_EDGE,
    ADDRESS_CLAMP,
    ADDRESS_REPEAT,
    ADDRESS_MIRRORED_REPEAT
} Addressing;

typedef struct {
    bool linear, normalized;
    Addressing addressing;
} Sampler;

/* One of the comma-separated parts of a value: a host quantity, unless `element` has a buffer. */
typedef struct {
    Quantity quantity;
    Region element; /* one element of a scalar type, computed on the device */
} ArgValue;

typedef struct {
    const char *name;
    Where where;
    ArgKind kind;

    Region in, out; /* ARG_BUFFER: either or both have a buffer; if both, of as many bytes */
    bool whole;     /* view="whole" */
    bool clear;     /* `out` alone must start as zeros */
    Type as;        /* unknown when absent */
    enum { NORMALISED_UNSAID, NORMALISED_NO, NORMALISED_YES } normalised; /* of an image */
    /* For each name but the first in <arg name="p, q">, that first name. Such an argument has no regions. */
    const char *alias;

    ArgValue *values; /* ARG_VALUE */
    int value_count;
    int64_t local_count; /* ARG_LOCAL */
    Sampler sampler;     /* ARG_SAMPLER */
    bool assumed;        /* it rests on a size, type or value that was made up */

    /* Set once the argument has been matched with the signature; the arguments are then in its order. */
    const Parameter *parameter;
    bool steady;          /* every launch stores to the same places of `out`, and loads none */
    bool starts_anywhere; /* the kernel may be handed a pointer to the region's start, wherever that lies */
} Arg;

/* The type whose parts a value fills, once it is matched. */
static inline Type arg_value_type(const Arg *arg)
{
    return arg->parameter->type.kind ? arg->parameter->type : arg->as;
}

/* The region that the kernel gets: `out` if there is one, since it starts as a copy of any `in`. */
static inline const Region *arg_region(const Arg *arg)
{
    return arg->out.buffer ? &arg->out : &arg->in;
}

typedef struct {
    const Entry *entry;
    int dims;
    Quantity global[3], offset[3];
    int64_t local[3]; /* zeros leave the choice open */
    /* Each NULL, or it gives that size at each launch, and `local` holds 1. Then `global` has a formula
     * too. */
    const Formula *local_formulas[3];
    /* No buffer, or longs that the host reads before each launch: the variables from `depth` on, in those
     * formulas. */
    Region given;
    int depth;
    Arg *args;
    int arg_count;
    const Arg *implied; /* the values in scope, for value parameters that have no argument */
    int implied_count;
    bool assumed_local, assumed_sizes, assumed_program; /* the same for `local`, any size, and the entry */
    struct Hooks *hooks; /* of a built-in kernel that has them (see hooks.h); otherwise NULL */
} Kernel;

/* Whether a size of the launch is known only as it runs. */
static inline bool kernel_launch_varies(const Kernel *kernel, int dim)
{
    return kernel->global[dim].formula || kernel->offset[dim].formula;
}

/* The argument that holds an argument's regions: itself, or the one of which it is an alias. */
static inline const Arg *arg_array(const Kernel *kernel, const Arg *arg)
{
    for (int i = 0; arg->alias && i < kernel->arg_count; i++)
        if (g_str_equal(kernel->args[i].name, arg->alias))
            return &kernel->args[i];
    return arg;
}
