#include "render/captions.h"

#include <string.h>

const char *caption_buffer(Arena *arena, const Buffer *buffer)
{
    const char *type = type_name(buffer->type);
    if (!buffer->shape.rank)
        return type;
    if (buffer->shape_label)
        return arena_printf(arena, "%s (%s)", type, buffer->shape_label);
    g_autofree char *shape = shape_text(&buffer->shape);
    return arena_printf(arena, "%s %s", type, shape);
}

const char *caption_name(const Group *group, const char *name)
{
    if (!group)
        return name;
    name = caption_name(group->parent, name);
    size_t length = strlen(group->label);
    bool prefixed =
        strcmp(group->element, "use") == 0 && g_str_has_prefix(name, group->label) && name[length] == '.';
    return prefixed ? name + length + 1 : name;
}

/* What a node that the user did not write is there for. */
static const char *purpose(Arena *arena, const Stage *stage)
{
    Type type = stage->writes->region.buffer->type;
    if (stage->read_count != 1)
        return "computes a value";
    return type_equal(stage->reads->region.buffer->type, type)
               ? "copies"
               : arena_printf(arena, "converts to %s", type_name(type));
}

const char *caption_region(Arena *arena, const Region *region)
{
    if (region->label && !region_is_whole(region))
        return region->label;
    return arena_adopt(arena, region_text(region), g_free);
}

/* Leaves out what is at its default. */
static void add_setting(GString *text, const Attribute *attribute, const AttributeValue *value)
{
    char number[NUMBER_TEXT_SIZE];
    const char *word = NULL;
    if (attribute->kind == ATTRIBUTE_CHOICE)
        word = attribute->choices[value->choice];
    else if ((attribute->kind == ATTRIBUTE_NUMBER && !value->region.buffer) ||
             attribute->kind == ATTRIBUTE_INTEGER)
        word = value->quantity.formula ? formula_text(value->quantity.formula)
                                       : number_text(value->quantity.number, SCALAR_FLOAT, number);
    else if (attribute->kind == ATTRIBUTE_INTEGERS && value->integers.rank == 1)
        word = number_text(number_int(value->integers.dims[0]), SCALAR_LONG, number);

    if (attribute->kind == ATTRIBUTE_FLAG && value->choice)
        g_string_append_printf(text, " %s", attribute->name);
    else if (word && attribute->kind == ATTRIBUTE_CHOICE && attribute->required)
        g_string_append_printf(text, " %s", word);
    else if (word && g_strcmp0(word, attribute->fallback) != 0)
        g_string_append_printf(text, " %s=%s", attribute->name, word);
}

const char *caption_node(Arena *arena, const Node *node)
{
    if (node->kind == NODE_KERNEL)
        return arena_printf(arena, "kernel %s", node->kernel->entry->name);
    if (node->kind != NODE_BUILTIN)
        return node->text ? node->text : node->implied ? purpose(arena, node->stage) : node->element;
    const Builtin *builtin = node->builtin;
    GString *text = g_string_new(node->element);
    for (int i = 0; builtin->type->attributes[i].name; i++)
        if (builtin->values[i].present)
            add_setting(text, &builtin->type->attributes[i], &builtin->values[i]);
    return arena_adopt(arena, g_string_free(text, FALSE), g_free);
}

const char *caption_assumptions(Arena *arena, const Graph *graph)
{
    g_auto(GStrv) guesses = g_strsplit(graph->assumed ? graph->assumed : "", ", ", -1);
    const char *text = NULL;
    for (char **guess = guesses; *guess; guess++)
        if (g_str_has_prefix(*guess, "type(") || g_str_has_prefix(*guess, "rank("))
            text = arena_printf(arena, "%s%s", text ? text : "assuming ",
                                text ? arena_printf(arena, ", %s", *guess) : *guess);
    return text;
}

const char *caption_group(Arena *arena, const Group *group)
{
    return arena_printf(arena, "%s %s", group->element, group->label);
}
