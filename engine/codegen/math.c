#include "codegen/math.h"

#include "base/embedded.h"
#include "ir/function.h"

#include <string.h>

struct MathLibrary {
    Arena *arena;
    GHashTable *defined; /* each function's name, type and width */
    GString *source;
};

static const char *const files[] = {"kernels/cpu_math_basic.cl", "kernels/cpu_math_exp.cl",
                                    "kernels/cpu_math_angles.cl", "kernels/cpu_math_special.cl"};

/* These are an instruction or a few, and treat every lane alike. */
static const char *const plain[] = {"ceil", "copysign", "fabs",  "floor", "fma",   "fmax", "fmin",
                                    "mad",  "rint",     "round", "sqrt",  "trunc", NULL};

static const char *const constants[][2] = {
    {"FRACTION", "PICK(23, 52)"},             /* bits of a number's fraction */
    {"BIAS", "PICK(127, 1023)"},              /* of its exponent */
    {"ROUNDER", "PICK(0x1.8p23f, 0x1.8p52)"}, /* adding it leaves the nearest whole number in the last bits */
    {"LN2_HIGH",
     "PICK(0x1.62e4p-1f, 0x1.62e42fefa38p-1)"}, /* short, so that its product with an exponent is exact */
    {"LN2_LOW", "PICK(0x1.7f7d1cp-20f, 0x1.ef35793c7673p-45)"},
};

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

MathLibrary *math_library_new(Arena *arena)
{
    MathLibrary *library = ARENA_NEW(arena, MathLibrary, 1);
    *library = (MathLibrary){arena,
                             arena_adopt(arena, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                         (GDestroyNotify)g_hash_table_unref),
                             arena_adopt(arena, g_string_new(NULL), free_string)};
    return library;
}

/* The definition of a function for this type, without the comment above it, or NULL. */
static GString *find_paragraph(const char *function, Scalar type)
{
    const char *const results[] = {scalar_name(type), "real", "mask"};
    for (size_t r = 0; r < G_N_ELEMENTS(results); r++) {
        g_autofree char *head = g_strdup_printf("\n%sN %s(", results[r], function);
        for (size_t f = 0; f < G_N_ELEMENTS(files); f++) {
            const char *start = strstr(embedded_file(files[f])->text, head);
            if (start)
                return g_string_new_len(start + 1, strstr(start, "\n}\n") + 2 - start);
        }
    }
    return NULL;
}

static GString *lane_by_lane(const char *function, const char *name, int lanes)
{
    const Function *built_in = function_find(name);
    bool two = built_in->arity == 2;
    const char *second = !two ? "" : built_in->operation == DO_SCALING ? ", intN y" : ", realN y";
    GString *text = g_string_new(NULL);
    g_string_printf(text, "realN %s(realN x%s)\n{\n", function, second);
    if (lanes == 1)
        g_string_append_printf(text, "    return %s(x%s);\n}\n", name, two ? ", y" : "");
    else
        g_string_append_printf(text,
                               "#pragma nounroll\n    for (int i = 0; i < %d; i++)\n"
                               "        x[i] = %s(x[i]%s);\n    return x;\n}\n",
                               lanes, name, two ? ", y[i]" : "");
    return text;
}

static void specialise(GString *text, Scalar type, int lanes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
        g_string_replace(text, constants[i][0], constants[i][1], 0);
    bool wide = type == SCALAR_DOUBLE;
    g_string_replace(text, "PICK", wide ? "FOR_double" : "FOR_float", 0);
    if (lanes == 1)
        g_string_replace(text, "SELDOM(", "(", 0);
    g_string_replace(text, "maskN", lanes == 1 ? "int" : "bitsN", 0);
    const char *const types[][2] = {{"realN", scalar_name(type)},
                                    {"bitsN", wide ? "long" : "int"},
                                    {"floatN", "float"},
                                    {"doubleN", "double"},
                                    {"intN", "int"}};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autofree char *spelling =
            lanes == 1 ? g_strdup(types[i][1]) : g_strdup_printf("%s%d", types[i][1], lanes);
        g_string_replace(text, types[i][0], spelling, 0);
    }
}

/* Defines cldag_NAME or driver_NAME, after the functions that it calls. */
static void define(MathLibrary *library, const char *function, Scalar type, int lanes)
{
    if (!g_hash_table_add(library->defined, g_strdup_printf("%s %d %d", function, type, lanes)))
        return;
    g_autoptr(GString) text = find_paragraph(function, type);
    const char *inlining = text ? "always_inline" : "noinline";
    if (!text)
        text = lane_by_lane(function, strchr(function, '_') + 1, lanes);
    g_auto(GStrv) words = g_strsplit_set(text->str, " \n(!-", -1);
    for (char **word = words; *word; word++)
        if (g_str_has_prefix(*word, "cldag_") || g_str_has_prefix(*word, "driver_"))
            define(library, *word, type, lanes);
    specialise(text, type, lanes);
    g_string_append_printf(library->source, "static __attribute__((overloadable, %s)) %s", inlining,
                           text->str);
}

const char *math_function(MathLibrary *library, const char *name, Scalar type, int lanes)
{
    if (type != SCALAR_FLOAT && type != SCALAR_DOUBLE)
        return name;
    if (!library->source->len) {
        const char *shared = embedded_file(files[0])->text;
        g_string_append_len(library->source, shared, strstr(shared, "\n\n") + 1 - shared);
    }
    if (g_strv_contains(plain, name))
        return name;
    const char *function = arena_printf(library->arena, "cldag_%s", name);
    define(library, function, type, lanes);
    return function;
}

const char *math_source(const MathLibrary *library)
{
    return library->source->str;
}
