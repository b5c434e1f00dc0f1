#include "clc/caller.h"

#include <string.h>

/* Clang spells a struct without a name by its place, in brackets. */
static bool has_name(const Parameter *parameter)
{
    return !strchr(parameter->spelling, '(');
}

bool kernel_can_be_called(const Kernel *kernel)
{
    for (const Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++)
        if (arg->parameter->kind == PARAMETER_IMAGE || !has_name(arg->parameter))
            return false;
    /* OpenCL leaves it open what local variables mean in a kernel that is called. NVIDIA counts 1 for
     * none. */
    return kernel->entry->signature->local_bytes <= 1;
}

static void free_text(void *text)
{
    g_string_free(text, true);
}

Caller *caller_new(Arena *arena)
{
    Caller *caller = ARENA_COPY(arena, Caller, &(Caller){arena}, 1);
    GString **texts[] = {&caller->parameters, &caller->arguments, &caller->before, &caller->after};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = arena_adopt(arena, g_string_new(NULL), free_text);
    return caller;
}

static void add_to_list(GString *list, const char *item)
{
    g_string_append_printf(list, "%s%s", list->len ? ", " : "", item);
}

static const char *type_text(Arena *arena, const Parameter *parameter)
{
    const char *pointee = has_name(parameter) ? parameter->spelling : "void";
    const char *access = !parameter->writable ? "" : parameter->readable ? "read_write " : "write_only ";
    switch (parameter->kind) {
    case PARAMETER_GLOBAL: return arena_printf(arena, "global %s *", pointee);
    case PARAMETER_CONSTANT: return arena_printf(arena, "constant %s *", pointee);
    case PARAMETER_LOCAL: return arena_printf(arena, "local %s *", pointee);
    case PARAMETER_IMAGE: return arena_printf(arena, "%s%s", access, parameter->spelling);
    case PARAMETER_SAMPLER: return "sampler_t";
    default: return parameter->spelling;
    }
}

const char *caller_take(Caller *caller, const Parameter *parameter)
{
    Arena *arena = caller->arena;
    const char *name = arena_printf(arena, "cldag_%d", caller->parameter_count++);
    add_to_list(caller->parameters, arena_printf(arena, "%s %s", type_text(arena, parameter), name));
    return name;
}

void caller_pass(Caller *caller, const char *expression)
{
    add_to_list(caller->arguments, expression);
}

const char *caller_text(const Caller *caller, const char *name, const char *inner)
{
    return arena_printf(caller->arena, "\n\nkernel void %s(%s)\n{\n%s    %s(%s);\n%s}\n", name,
                        caller->parameters->str, caller->before->str, inner, caller->arguments->str,
                        caller->after->str);
}

Entry *caller_entry(Arena *arena, const Caller *caller, const char *name, const Entry *inner)
{
    Program *program = ARENA_COPY(arena, Program, inner->program, 1);
    program->text = arena_printf(arena, "%s%s", program->text, caller_text(caller, name, inner->name));
    Entry *entry = ARENA_COPY(arena, Entry, inner, 1);
    entry->program = program;
    entry->name = name;
    return entry;
}
