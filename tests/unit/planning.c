#include "planning.h"

#include "lang/expand/expand.h"

#include <stdio.h>

Target target_of(bool cpu, size_t alignment, bool out_of_order)
{
    return (Target){
        .name = cpu ? "CPU" : "GPU",
        .cpu = cpu,
        .shares_memory = cpu,
        .out_of_order = out_of_order,
        .compute_units = cpu ? 8 : 132,
        .vector_bytes = cpu ? 64 : 4,
        .alignment = alignment,
        .vector_registers = cpu ? 32 : 128,
        .l1_bytes = 32 << 10,
        .l2_bytes = 1 << 20,
        .has_fma = true,
        .group_size = 1024,
        .group_dims = {1024, 1024, 64},
        .global_bytes = 1ul << 32,
        .allocation_bytes = 1ul << 30,
        .local_bytes = 48 << 10,
        .constant_bytes = 64 << 10,
        .cache_bytes = 4 << 10, /* so that small graphs are planned like large ones */
        .parameter_bytes = 1024,
        .has_double = true,
        .has_long = true,
    };
}

Plan *plan_text(const char *text, const Signature *signature, const Target *target,
                const PlanOptions *options)
{
    g_autoptr(GError) error = NULL;
    g_setenv("CLDAG_VERIFY_PASSES", "1", TRUE);
    g_autoptr(Document) document = document_parse(text, "test.xml", &error);
    Graph *graph = document ? graph_expand(document, NULL, EXPAND_RUN, &error) : NULL;
    for (guint i = 0; graph && i < graph->entries->len; i++)
        ((Entry *)graph->entries->pdata[i])->signature = signature;
    Plan *plan = graph ? plan_new(graph, target, options, &error) : NULL;
    if (!plan) {
        fprintf(stderr, "%s\n", error->message);
        arena_free(graph ? graph->arena : NULL);
        return NULL;
    }
    arena_adopt(plan->arena, g_steal_pointer(&document), (GDestroyNotify)document_free);
    arena_adopt(plan->arena, graph->arena, (GDestroyNotify)arena_free);
    return plan;
}
