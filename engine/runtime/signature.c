#include "runtime/signature.h"

#include <string.h>

enum { LONGEST_NAME = 1024 };

/* A parameter whose type only the compiler can tell. */
typedef struct {
    Parameter *parameter;
    const char *type; /* as OpenCL C */
} Question;

typedef struct {
    const Device *device;
    const Program *program;
    const Source *source;
    Where user;
    Arena *arena;
    GPtrArray *questions; /* Question */
} Probe;

static const char *as_written(const char *name)
{
    return g_str_has_prefix(name, RENAMED_PREFIX) ? name + strlen(RENAMED_PREFIX) : name;
}

static const char *const image_names[] = {
    [IMAGE_1D] = "image1d_t",
    [IMAGE_2D] = "image2d_t",
    [IMAGE_3D] = "image3d_t",
    [IMAGE_1D_ARRAY] = "image1d_array_t",
    [IMAGE_2D_ARRAY] = "image2d_array_t",
};

static ImageKind image_kind(const char *spelling)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(image_names); kind++)
        if (strstr(spelling, image_names[kind]))
            return (ImageKind)kind;
    return IMAGE_2D;
}

static ParameterKind parameter_kind(cl_kernel_arg_address_qualifier address, const char *spelling)
{
    if (g_str_equal(spelling, "sampler_t"))
        return PARAMETER_SAMPLER;
    switch (address) {
    case CL_KERNEL_ARG_ADDRESS_GLOBAL: return PARAMETER_GLOBAL;
    case CL_KERNEL_ARG_ADDRESS_CONSTANT: return PARAMETER_CONSTANT;
    case CL_KERNEL_ARG_ADDRESS_LOCAL: return PARAMETER_LOCAL;
    default: return PARAMETER_VALUE;
    }
}

static void set_type(Probe *probe, Parameter *parameter, bool starred)
{
    if (parameter->kind == PARAMETER_SAMPLER || g_str_equal(parameter->spelling, "void"))
        return;
    Type type = type_parse(parameter->spelling);
    if (type.kind == TYPE_NUMBER) {
        parameter->type = type;
        parameter->size = type_size(type);
        return;
    }
    bool hides_star = parameter->kind != PARAMETER_VALUE && !starred;
    Question *question = ARENA_NEW(probe->arena, Question, 1);
    question->parameter = parameter;
    question->type =
        arena_printf(probe->arena, hides_star ? "__typeof__(*(%s)0)" : "%s", parameter->spelling);
    g_ptr_array_add(probe->questions, question);
}

static bool read_parameter(Probe *probe, cl_kernel kernel, cl_uint index, Parameter *parameter,
                           GError **error)
{
    char name[LONGEST_NAME] = "", spelling[LONGEST_NAME] = "";
    cl_kernel_arg_address_qualifier address;
    cl_kernel_arg_access_qualifier access;
    cl_kernel_arg_type_qualifier qualifiers;
#define ASK(what, answer)                                                                                    \
    CL_CALL(error, clGetKernelArgInfo, kernel, index, what, sizeof(answer), &(answer), NULL)
    if (!ASK(CL_KERNEL_ARG_NAME, name) || !ASK(CL_KERNEL_ARG_TYPE_NAME, spelling) ||
        !ASK(CL_KERNEL_ARG_ADDRESS_QUALIFIER, address) || !ASK(CL_KERNEL_ARG_ACCESS_QUALIFIER, access) ||
        !ASK(CL_KERNEL_ARG_TYPE_QUALIFIER, qualifiers))
        return false;
#undef ASK
    char *star = strrchr(spelling, '*');
    if (star)
        *star = '\0';
    parameter->name = arena_printf(probe->arena, "%s", as_written(name));
    parameter->spelling = arena_printf(probe->arena, "%s", g_strstrip(spelling));
    if (access != CL_KERNEL_ARG_ACCESS_NONE && !star) {
        parameter->kind = PARAMETER_IMAGE;
        parameter->image = image_kind(spelling);
        parameter->readable = access != CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
        parameter->writable = access != CL_KERNEL_ARG_ACCESS_READ_ONLY;
        return true;
    }
    parameter->kind = parameter_kind(address, spelling);
    parameter->readable = true;
    parameter->writable = (parameter->kind == PARAMETER_GLOBAL || parameter->kind == PARAMETER_LOCAL) &&
                          !(qualifiers & CL_KERNEL_ARG_TYPE_CONST);
    set_type(probe, parameter, star);
    return true;
}

static bool read_signature(Probe *probe, cl_kernel kernel, Signature *signature, GError **error)
{
    cl_device_id id = probe->device->info->id;
    cl_uint count;
    cl_ulong local_bytes;
#define ASK(what, answer)                                                                                    \
    CL_CALL(error, clGetKernelWorkGroupInfo, kernel, id, what, sizeof(answer), &(answer), NULL)
    if (!ASK(CL_KERNEL_WORK_GROUP_SIZE, signature->group_size) ||
        !ASK(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, signature->required_group) ||
        !ASK(CL_KERNEL_LOCAL_MEM_SIZE, local_bytes) ||
        !CL_CALL(error, clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL))
        return false;
#undef ASK
    Parameter *parameters = ARENA_NEW(probe->arena, Parameter, count);
    signature->parameters = parameters;
    signature->parameter_count = (int)count;
    signature->local_bytes = local_bytes;
    for (cl_uint i = 0; i < count; i++)
        if (!read_parameter(probe, kernel, i, &parameters[i], error))
            return false;
    return true;
}

static void release_kernel(void *kernel)
{
    clReleaseKernel(kernel);
}

static cl_kernel new_kernel(Probe *probe, cl_program built, const char *name, GError **error)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(built, name, &status);
    if (!opencl_ok(status, "clCreateKernel", error))
        return NULL;
    return arena_adopt(probe->arena, kernel, release_kernel);
}

/* The names that a typedef may stand for. An answer is a place in this list, counted from 1. */
static GPtrArray *candidate_names(Probe *probe)
{
    static const char *const lanes[] = {"", "2", "3", "4", "8", "16"};
    const Target *target = &probe->device->info->target;
    GPtrArray *names = arena_list(probe->arena);
    g_ptr_array_add(names, "sampler_t");
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++) {
        size_t widths = scalar == SCALAR_HALF && !target->has_half ? 1 : G_N_ELEMENTS(lanes);
        for (size_t i = 0; i < widths && (scalar != SCALAR_DOUBLE || target->has_double); i++)
            g_ptr_array_add(names, arena_printf(probe->arena, "%s%s", scalar_name(scalar), lanes[i]));
    }
    return names;
}

/* A kernel that writes the size and the answer for each question. */
static char *questionnaire(Probe *probe, const GPtrArray *questions, const GPtrArray *candidates)
{
    const Target *target = &probe->device->info->target;
    GString *text = g_string_new("\n");
    if (target->has_half)
        g_string_append(text, "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
    if (target->has_double)
        g_string_append(text, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    g_string_append(
        text, "#define CLDAG_ANSWER(cldag_t) (__builtin_types_compatible_p(cldag_t, signed char) ? 2 : ");
    FOR_EACH (char, name, candidates)
        g_string_append_printf(text, "__builtin_types_compatible_p(cldag_t, %s) ? %u : ", name, name_at + 1);
    g_string_append(text, "0)\n__kernel void cldag_probe(__global unsigned *cldag_out) {\n");
    FOR_EACH (Question, question, questions)
        g_string_append_printf(text, "*cldag_out++ = sizeof(%s); *cldag_out++ = CLDAG_ANSWER(%s);\n",
                               question->type, question->type);
    g_string_append(text, "}\n");
    return g_string_free(text, false);
}

static bool run_questionnaire(Probe *probe, cl_program built, void *answers, size_t bytes, GError **error)
{
    cl_kernel kernel = new_kernel(probe, built, "cldag_probe", error);
    cl_command_queue queue = kernel ? device_new_queue(probe->device, 0, error) : NULL;
    if (!queue)
        return false;
    cl_int status;
    size_t one = 1;
    cl_mem memory = clCreateBuffer(probe->device->context, CL_MEM_WRITE_ONLY, bytes, NULL, &status);
    bool ok = opencl_ok(status, "clCreateBuffer", error) &&
              CL_CALL(error, clSetKernelArg, kernel, 0, sizeof(cl_mem), &memory) &&
              CL_CALL(error, clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL) &&
              CL_CALL(error, clEnqueueReadBuffer, queue, memory, CL_TRUE, 0, bytes, answers, 0, NULL, NULL);
    clFinish(queue);
    g_clear_pointer(&memory, clReleaseMemObject);
    clReleaseCommandQueue(queue);
    return ok;
}

static bool resolve_types(Probe *probe, const GPtrArray *questions, GError **error);

/* An incomplete type has no size to ask for. It stays unknown, like void, but must not spoil the others. */
static bool resolve_halves(Probe *probe, const GPtrArray *questions, GError **error)
{
    GPtrArray *halves[] = {arena_list(probe->arena), arena_list(probe->arena)};
    FOR_EACH (Question, question, questions)
        g_ptr_array_add(halves[question_at >= questions->len / 2], question);
    return questions->len == 1 ||
           (resolve_types(probe, halves[0], error) && resolve_types(probe, halves[1], error));
}

static bool resolve_types(Probe *probe, const GPtrArray *questions, GError **error)
{
    GPtrArray *candidates = candidate_names(probe);
    g_autofree char *appendix = questionnaire(probe, questions, candidates);
    g_autoptr(GError) refusal = NULL;
    cl_program built =
        compiler_build(probe->device, probe->program, probe->source, appendix, probe->user, &refusal);
    if (!built)
        return refusal->code == ERROR_GRAPH ? resolve_halves(probe, questions, error)
                                            : fail(error, ERROR_DEVICE, "%s", refusal->message);

    size_t count = 2 * (size_t)questions->len;
    cl_uint *answers = ARENA_NEW(probe->arena, cl_uint, count);
    bool ok = run_questionnaire(probe, built, answers, count * sizeof *answers, error);
    clReleaseProgram(built);
    FOR_EACH (Question, question, questions) {
        question->parameter->size = *answers++;
        cl_uint answer = *answers++;
        if (answer == 1)
            question->parameter->kind = PARAMETER_SAMPLER;
        else if (answer > 1 && answer <= candidates->len)
            question->parameter->type = type_parse(candidates->pdata[answer - 1]);
    }
    return ok;
}

static void pack(GVariantBuilder *all, const char *name, const Signature *signature)
{
    GVariantBuilder parameters;
    g_variant_builder_init(&parameters, G_VARIANT_TYPE("a(sisstbbi)"));
    for (int i = 0; i < signature->parameter_count; i++) {
        const Parameter *p = &signature->parameters[i];
        g_variant_builder_add(&parameters, "(sisstbbi)", p->name, p->kind, p->spelling,
                              p->type.kind ? type_name(p->type) : "", (guint64)p->size, p->readable,
                              p->writable, p->image);
    }
    const size_t *group = signature->required_group;
    g_variant_builder_add(all, "{s(t(ttt)ta(sisstbbi))}", name, (guint64)signature->group_size,
                          (guint64)group[0], (guint64)group[1], (guint64)group[2],
                          (guint64)signature->local_bytes, &parameters);
}

static char **kernel_names(cl_program built, GError **error)
{
    size_t size = 0;
    if (!CL_CALL(error, clGetProgramInfo, built, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size))
        return NULL;
    g_autofree char *names = g_malloc0(size + 1);
    if (size && !CL_CALL(error, clGetProgramInfo, built, CL_PROGRAM_KERNEL_NAMES, size, names, NULL))
        return NULL;
    return g_strsplit(names, ";", -1);
}

GVariant *signatures_probe(const Device *device, const Program *program, const Source *source,
                           cl_program built, Where user, GError **error)
{
    g_auto(GStrv) names = kernel_names(built, error);
    if (!names)
        return NULL;
    g_autoptr(Arena) arena = arena_new();
    Probe probe = {device, program, source, user, arena, arena_list(arena)};
    Signature *signatures = ARENA_NEW(arena, Signature, g_strv_length(names));
    for (int i = 0; names[i]; i++) {
        cl_kernel kernel = new_kernel(&probe, built, names[i], error);
        if (!kernel || !read_signature(&probe, kernel, &signatures[i], error))
            return NULL;
    }
    if (probe.questions->len > 0 && !resolve_types(&probe, probe.questions, error))
        return NULL;

    GVariantBuilder all;
    g_variant_builder_init(&all, G_VARIANT_TYPE(SIGNATURES_TYPE));
    for (int i = 0; names[i]; i++)
        pack(&all, as_written(names[i]), &signatures[i]);
    return g_variant_ref_sink(g_variant_builder_end(&all));
}

const char **signatures_names(GVariant *signatures, Arena *arena)
{
    size_t count = g_variant_n_children(signatures);
    char **names = ARENA_NEW(arena, char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        g_variant_get_child(signatures, i, "{s*}", &names[i], NULL);
        arena_adopt(arena, names[i], g_free);
    }
    return (const char **)names;
}

const Signature *signatures_find(GVariant *signatures, const char *kernel, Arena *arena)
{
    guint64 group_size, group[3], local_bytes;
    g_autoptr(GVariant) list = NULL;
    if (!g_variant_lookup(signatures, kernel, "(t(ttt)t@a(sisstbbi))", &group_size, &group[0], &group[1],
                          &group[2], &local_bytes, &list))
        return NULL;
    size_t count = g_variant_n_children(list);
    Parameter *parameters = ARENA_NEW(arena, Parameter, count);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = NULL, *spelling = NULL, *type = NULL;
        int kind, readable, writable, image;
        guint64 size;
        g_variant_get_child(list, i, "(sisstbbi)", &name, &kind, &spelling, &type, &size, &readable,
                            &writable, &image);
        parameters[i] = (Parameter){arena_printf(arena, "%s", name),
                                    kind,
                                    arena_printf(arena, "%s", spelling),
                                    type_parse(type),
                                    size,
                                    readable,
                                    writable,
                                    image};
    }
    Signature signature = {parameters, (int)count, group_size, {group[0], group[1], group[2]}, local_bytes};
    return ARENA_COPY(arena, Signature, &signature, 1);
}

/* A kernel that writes a line for each of the names: its expansion in brackets, or nothing. */
static char *macro_questionnaire(const GPtrArray *names, size_t room)
{
    GString *text = g_string_new("#define CLDAG_QUOTE(x) #x\n#define CLDAG_EXPAND(x) "
                                 "CLDAG_QUOTE(x)\n__constant char cldag_text[] =\n");
    FOR_EACH (char, name, names)
        g_string_append_printf(text, "#ifdef %s\nCLDAG_EXPAND((%s))\n#endif\n\"\\n\"\n", name, name);
    g_string_append_printf(
        text,
        ";\n__kernel void cldag_probe(__global char *cldag_out) {\n"
        "for (int cldag_at = 0; cldag_at < sizeof cldag_text && cldag_at < %zu; cldag_at++)\n"
        "cldag_out[cldag_at] = cldag_text[cldag_at];\n}\n",
        room);
    return g_string_free(text, false);
}

char *macros_probe(const Device *device, const Program *program, const GPtrArray *names, GError **error)
{
    if (names->len == 0)
        return g_strdup("");
    g_autoptr(Arena) arena = arena_new();
    size_t room = (size_t)names->len * LONGEST_NAME;
    char *answer = ARENA_NEW(arena, char, room + 1);
    Program asking = {arena_adopt(arena, macro_questionnaire(names, room), g_free),
                      .options = program->options};
    g_autoptr(Source) source = source_new(&asking);
    cl_program built = compiler_build(device, &asking, source, "", (Where){0}, error);
    bool ok = built && run_questionnaire(&(Probe){device, .arena = arena}, built, answer, room, error);
    g_clear_pointer(&built, clReleaseProgram);
    g_auto(GStrv) values = g_strsplit(answer, "\n", -1);
    if (!ok || (g_strv_length(values) <= names->len &&
                !fail(error, ERROR_DEVICE, "the driver's macros are too long")))
        return NULL;
    GString *lines = g_string_new(NULL);
    FOR_EACH (char, name, names) {
        const char *value = values[name_at];
        /* Any other value is the driver's private name for something built in. */
        bool is_number =
            strlen(value) > 2 && !g_regex_match_simple("\\b[A-Za-z_]|[\"']", value, G_REGEX_RAW, 0);
        if (!*value || is_number)
            g_string_append_printf(lines, "#undef %s\n", name);
        if (*value)
            g_string_append_printf(lines, "#ifndef %s\n#define %s %s\n#endif\n", name, name,
                                   is_number ? value : name);
    }
    return g_string_free(lines, false);
}
