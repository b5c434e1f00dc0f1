#include "lang/expand/bindings.h"

#include <string.h>

Bindings *bindings_new(void)
{
    Bindings *bindings = g_new(Bindings, 1);
    bindings->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    bindings->inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    bindings->exposed = g_ptr_array_new_with_free_func(g_free);
    return bindings;
}

Bindings *bindings_copy(const Bindings *bindings)
{
    Bindings *copy = bindings_new();
    GHashTableIter walk;
    void *name, *value;
    for (g_hash_table_iter_init(&walk, bindings->values); g_hash_table_iter_next(&walk, &name, &value);)
        bindings_set_value(copy, name, value);
    for (g_hash_table_iter_init(&walk, bindings->inputs); g_hash_table_iter_next(&walk, &name, &value);) {
        const BoundInput *input = value;
        bindings_set_input(copy, name, input->type, &input->shape, input->source);
    }
    FOR_EACH (const char, exposed, bindings->exposed)
        bindings_expose(copy, exposed);
    return copy;
}

void bindings_free(Bindings *bindings)
{
    if (!bindings)
        return;
    g_hash_table_unref(bindings->values);
    g_hash_table_unref(bindings->inputs);
    g_ptr_array_unref(bindings->exposed);
    g_free(bindings);
}

void bindings_set_value(Bindings *bindings, const char *name, const char *text)
{
    g_hash_table_insert(bindings->values, g_strdup(name), g_strdup(text));
}

void bindings_set_input(Bindings *bindings, const char *name, Type type, const Shape *shape,
                        const char *source)
{
    size_t size = (source ? strlen(source) : 0) + 1;
    BoundInput *input = g_malloc(sizeof *input + size);
    input->type = type;
    input->shape = *shape;
    memcpy(input->source, source ? source : "", size);
    g_hash_table_insert(bindings->inputs, g_strdup(name), input);
}

void bindings_expose(Bindings *bindings, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(bindings->exposed, name, g_str_equal, NULL))
        g_ptr_array_add(bindings->exposed, g_strdup(name));
}

const char *bindings_value(const Bindings *bindings, const char *name)
{
    return g_hash_table_lookup(bindings->values, name);
}
