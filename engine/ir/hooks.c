#include "ir/hooks.h"

static void add_extras(GString *text, const Kernel *kernel)
{
    g_autoptr(GString) fields = g_string_new(NULL);
    g_autoptr(GString) parameters = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new(NULL);
    const Arg *extras = kernel->args + kernel->arg_count - kernel->hooks->extra_count;
    for (int i = 0; i < kernel->hooks->extra_count; i++) {
        const Parameter *parameter = extras[i].parameter;
        bool array = parameter->kind == PARAMETER_GLOBAL;
        g_autofree char *type =
            array ? g_strdup_printf("global %s%s *", parameter->writable ? "" : "const ", parameter->spelling)
                  : g_strdup_printf("%s ", parameter->spelling);
        g_string_append_printf(fields, " %sx%d;", type, i);
        g_string_append_printf(parameters, ", %s%sx%d", type, array ? "restrict " : "", i);
        g_string_append_printf(values, ", x%d", i);
    }
    g_string_append_printf(
        text, "typedef struct { int none;%s } Extras;\n#define EXTRA_PARAMETERS %s\n#define EXTRAS {0%s}\n",
        fields->str, parameters->str, values->str);
}

static void add_functions(GString *text, const Hooks *hooks)
{
    g_autoptr(GString) fields = g_string_new(NULL);
    g_autoptr(GString) fetches = g_string_new(NULL);
    g_autoptr(GString) work = g_string_new(NULL);
    for (int hook = 0; hook < HOOK_COUNT; hook++) {
        const HookBody *body = hooks->bodies[hook];
        if (!body)
            continue;
        g_string_append(fields, body->fields);
        g_string_append_printf(fetches, "    if (hook == %d) {\n%s    }\n", hook, body->fetches);
        g_string_append_printf(work, "    if (hook == %d) {\n%s    }\n", hook, body->work);
    }
    g_string_append_printf(
        text,
        "typedef struct { int none;%s } Fetched;\n"
        "static inline __attribute__((always_inline))\n"
        "Fetched fetch_for_hook(int hook, const Extras *extras, long at)\n"
        "{\n    Fetched fetched = {0};\n%s    return fetched;\n}\n"
        "static inline __attribute__((always_inline))\n"
        "void run_hook(int hook, const Extras *extras, long at, Fetched fetched, void *parts)\n"
        "{\n#pragma OPENCL FP_CONTRACT OFF\n%s}\n",
        fields->str, fetches->str, work->str);
}

void hooks_apply(Arena *arena, Kernel *kernel)
{
    const Hooks *hooks = kernel->hooks;
    g_autoptr(GString) text = g_string_new("enum { HOOK_BEFORE, HOOK_BETWEEN, HOOK_AFTER, HOOK_INDEX };\n");
    add_extras(text, kernel);
    g_string_append_printf(
        text, "#define LOADS %d\n#define LOADS_INDEX %d\n#define STORES %d\n#define CHAINED %d\n",
        !hooks->bodies[HOOK_BEFORE], !hooks->bodies[HOOK_INDEX], kernel->args[hooks->out].kind == ARG_BUFFER,
        hooks->chained);
    add_functions(text, hooks);

    Program *program = ARENA_COPY(arena, Program, kernel->entry->program, 1);
    program->text = arena_printf(arena, "%s\n%s", text->str, hooks->text);
    Entry *entry = ARENA_COPY(arena, Entry, kernel->entry, 1);
    entry->program = program;
    kernel->entry = entry;
}

void hooks_add(Arena *arena, Kernel *kernel, Hooks hooks)
{
    hooks.text = kernel->entry->program->text;
    kernel->hooks = ARENA_COPY(arena, Hooks, &hooks, 1);
    hooks_apply(arena, kernel);
}
