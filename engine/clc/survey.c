#include "clc/survey.h"

#include <string.h>

/* The kernel and every function that it may call; NULL if there is no tree of it. */
static GPtrArray *reachable_functions(const Entry *entry)
{
    const Ast *kernel = entry->tree ? tree_kernel(entry->tree, entry->name) : NULL;
    if (!kernel || kernel->child_count != entry->signature->parameter_count + 1)
        return NULL;
    GPtrArray *functions = g_ptr_array_new();
    g_ptr_array_add(functions, (void *)kernel);
    FOR_EACH (const Ast, function, functions)
        for (const Ast *node = function; node < function + function->size; node++)
            if (node->kind == AST_CALL &&
                !g_ptr_array_find(functions, entry->tree->nodes + node->value, NULL))
                g_ptr_array_add(functions, (void *)(entry->tree->nodes + node->value));
    return functions;
}

bool survey_has_literal(const Entry *entry, int64_t value)
{
    g_autoptr(GPtrArray) functions = reachable_functions(entry);
    for (guint i = 0; functions && i < functions->len; i++) {
        const Ast *function = functions->pdata[i];
        for (const Ast *node = function; node < function + function->size; node++)
            if (node->kind == AST_NUMBER && node->value == value)
                return true;
    }
    return false;
}

static void survey_builtin(const Tree *tree, const Ast *call, KernelSurvey *survey)
{
    const char *name = ast_name(tree, call);
    bool asks = g_str_has_prefix(name, "get_") && !g_str_has_prefix(name, "get_image");
    const Ast *axis = call + 1;
    while (call->child_count == 1 && axis->kind == AST_CAST)
        axis++;
    if (asks)
        survey->dimensions = MAX(survey->dimensions, call->child_count == 1 && axis->kind == AST_NUMBER
                                                         ? (int)MIN((uint64_t)axis->value, 2) + 1
                                                         : 3);
    if ((asks && strcmp(name, "get_global_id") != 0) || strstr(name, "barrier") || strstr(name, "group_"))
        survey->knows_only_id = false;
    if (asks && (strstr(name, "local") || strstr(name, "group")))
        survey->knows_groups = true;
    if (strstr(name, "a_half"))
        survey->needs_alignment = true;
}

static bool raises_alignment(const Tree *tree, const Ast *cast)
{
    const CType *to = ast_type(tree, cast), *from = ast_type(tree, cast + 1);
    if (from->kind != CTYPE_POINTER || to->kind == CTYPE_BOOL || to->kind == CTYPE_VOID)
        return false;
    return to->kind != CTYPE_POINTER || tree->types[to->inner].kind == CTYPE_UNKNOWN ||
           tree->types[to->inner].alignment > tree->types[from->inner].alignment;
}

KernelSurvey survey_kernel(const Entry *entry)
{
    g_autoptr(GPtrArray) functions = reachable_functions(entry);
    if (!functions)
        return (KernelSurvey){3, false, true, true};
    KernelSurvey survey = {.knows_only_id = entry->signature->local_bytes <= 1};
    for (int i = 0; i < entry->signature->parameter_count; i++)
        survey.knows_only_id =
            survey.knows_only_id && entry->signature->parameters[i].kind != PARAMETER_LOCAL;
    FOR_EACH (const Ast, function, functions) {
        for (const Ast *node = function; node < function + function->size; node++) {
            if (node->kind == AST_BUILTIN)
                survey_builtin(entry->tree, node, &survey);
            survey.knows_only_id = survey.knows_only_id && !(node->flags & AST_IS_LOCAL);
            survey.needs_alignment =
                survey.needs_alignment || ((node->kind == AST_CAST || node->kind == AST_REINTERPRET) &&
                                           raises_alignment(entry->tree, node));
        }
    }
    return survey;
}

/* Follows one parameter into the variables that may come to hold it. */
typedef struct {
    const Tree *tree;
    GHashTable *holders; /* variables */
    ParameterUse use;
} Flow;

/* Whether a value may be, or hold, the parameter; or a place may lie in what it points to or in a holder. */
static bool carries(const Flow *flow, const Ast *node)
{
    if (node->kind == AST_NAME)
        return g_hash_table_contains(flow->holders, flow->tree->nodes + node->value);
    bool is_place = node->kind >= AST_NAME && node->kind <= AST_TEMPORARY;
    if (!is_place && ast_type(flow->tree, node)->kind <= CTYPE_NUMBER)
        return false;
    FOR_CHILDREN (child, node)
        if (carries(flow, child) && !(node->kind == AST_CHOICE && child == node + 1))
            return true;
    return false;
}

static const Ast *root_of(const Ast *place)
{
    while (place->kind == AST_MEMBER || place->kind == AST_LANES)
        place++;
    return place;
}

static bool is_pointee(const Flow *flow, const Ast *place)
{
    return root_of(place)->kind == AST_DEREF && ast_type(flow->tree, place)->kind != CTYPE_POINTER &&
           carries(flow, place);
}

static void follow_builtin(Flow *flow, const Ast *call, int index)
{
    const char *name = ast_name(flow->tree, call);
    bool only_reads = g_str_has_prefix(name, "read_") || g_str_has_prefix(name, "vload") ||
                      (g_str_has_prefix(name, "async_") && index == 1);
    if (g_str_has_prefix(name, "get_") || strcmp(name, "prefetch") == 0)
        return;
    flow->use.reads = flow->use.reads || only_reads;
    flow->use.writes = flow->use.writes || !only_reads;
    flow->use.as_signed = flow->use.as_signed || g_str_has_suffix(name, "_imagei");
    if (strstr(name, "_image"))
        *(g_str_has_suffix(name, "i") ? &flow->use.as_integers : &flow->use.as_floats) = true;
}

static void follow(Flow *flow, const Ast *node)
{
    const Ast *nodes = flow->tree->nodes;
    bool changes = node->kind == AST_ASSIGN || node->kind == AST_STEP;
    if ((changes || node->kind == AST_READ) && is_pointee(flow, node + 1)) {
        flow->use.reads = flow->use.reads || node->kind != AST_ASSIGN || node->op;
        flow->use.writes = flow->use.writes || changes;
    } else if (node->kind == AST_VARIABLE && node->child_count &&
               ast_type(flow->tree, node)->kind == CTYPE_POINTER && carries(flow, node + 1)) {
        g_hash_table_add(flow->holders, (void *)node);
    } else if (node->kind == AST_ASSIGN && ast_type(flow->tree, node)->kind == CTYPE_POINTER &&
               carries(flow, ast_child(node, 1))) {
        const Ast *name = node + 1;
        while (name->kind != AST_NAME && name->child_count)
            name++;
        g_hash_table_add(flow->holders, (void *)(name->kind == AST_NAME ? nodes + name->value : node));
    }
    for (int i = 0; (node->kind == AST_CALL || node->kind == AST_BUILTIN) && i < node->child_count; i++) {
        CTypeKind kind = ast_type(flow->tree, ast_child(node, i))->kind;
        if ((kind != CTYPE_POINTER && kind != CTYPE_IMAGE) || !carries(flow, ast_child(node, i)))
            continue;
        if (node->kind == AST_BUILTIN)
            follow_builtin(flow, node, i);
        else if (i < nodes[node->value].child_count)
            g_hash_table_add(flow->holders, (void *)ast_child(nodes + node->value, i));
    }
}

ParameterUse survey_parameter(const Entry *entry, int index)
{
    g_autoptr(GPtrArray) functions = reachable_functions(entry);
    if (!functions)
        return (ParameterUse){true, true, true, true};
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    Flow flow = {entry->tree, holders};
    g_hash_table_add(holders, (void *)ast_child(functions->pdata[0], index));
    for (guint known = 0; known < g_hash_table_size(holders);) {
        known = g_hash_table_size(holders);
        FOR_EACH (const Ast, function, functions)
            for (const Ast *node = function; node < function + function->size; node++)
                follow(&flow, node);
    }
    return flow.use;
}

const CType *parameter_ctype(const Entry *entry, int index)
{
    const Ast *kernel = entry->tree ? tree_kernel(entry->tree, entry->name) : NULL;
    if (!kernel || index >= kernel->child_count - 1)
        return NULL;
    const CType *type = ast_type(entry->tree, ast_child(kernel, index));
    return type->kind == CTYPE_POINTER ? &entry->tree->types[type->inner] : type;
}
