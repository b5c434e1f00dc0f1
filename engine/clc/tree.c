#include "clc/tree.h"

#include <string.h>

static const void *stored_array(GVariant *stored, size_t index)
{
    g_autoptr(GVariant) array = g_variant_get_child_value(stored, index);
    return g_variant_get_data(array);
}

Tree *tree_new(GVariant *stored)
{
    /* Asking for the data first makes the arrays parts of it, which then live as long as it does. */
    g_variant_get_data(stored);
    Tree tree = {stored_array(stored, 0), stored_array(stored, 1), stored_array(stored, 2),
                 stored_array(stored, 3), g_variant_ref(stored)};
    return g_memdup2(&tree, sizeof tree);
}

void tree_free(Tree *tree)
{
    g_variant_unref(tree->stored);
    g_free(tree);
}

const Ast *tree_kernel(const Tree *tree, const char *name)
{
    FOR_CHILDREN (node, tree->nodes)
        if ((node->flags & AST_IS_KERNEL) && strcmp(ast_name(tree, node), name) == 0)
            return node;
    return NULL;
}

const char *tree_place(Arena *arena, const Tree *tree, const Program *program, const Ast *node)
{
    if (node->file)
        return arena_printf(arena, "%s:%d", tree->names + node->file, node->line);
    return arena_printf(arena, "%s:%d", program->origin.file->path, program->origin.line + node->line - 1);
}

const Ast *ast_child(const Ast *node, int index)
{
    const Ast *child = node + 1;
    for (int i = 0; i < index; i++)
        child += child->size;
    return child;
}

static bool add_leaves(const Tree *tree, const CType *type, int offset, GArray *leaves)
{
    bool known = type->kind != CTYPE_UNKNOWN && leaves->len <= MOST_LEAVES;
    switch (type->kind) {
    case CTYPE_UNKNOWN:
    case CTYPE_VOID: break;
    case CTYPE_ARRAY:
        for (int i = 0; i < type->count && known; i++)
            known = add_leaves(tree, &tree->types[type->inner], offset + i * tree->types[type->inner].size,
                               leaves);
        break;
    case CTYPE_STRUCT:
    case CTYPE_UNION:
        for (int i = 0; i < (type->kind == CTYPE_UNION ? MIN(type->count, 1) : type->count) && known; i++) {
            const CField *field = &tree->fields[type->inner + i];
            known = add_leaves(tree, &tree->types[field->type], offset + field->offset, leaves);
        }
        break;
    default:
        for (int i = 0; i < type->count; i++)
            g_array_append_vals(
                leaves, &(Leaf){type->kind, type->scalar, offset + i * (int)scalar_size(type->scalar)}, 1);
    }
    return known;
}

GArray *ctype_leaves(const Tree *tree, const CType *type)
{
    g_autoptr(GArray) leaves = g_array_new(false, false, sizeof(Leaf));
    return add_leaves(tree, type, 0, leaves) ? g_steal_pointer(&leaves) : NULL;
}
