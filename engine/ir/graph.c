#include "ir/graph.h"

typedef struct {
    RegionVisitor *visit;
    void *data;
    bool writes;
} Visit;

static void offer(const Visit *visit, Region *region)
{
    if (region->buffer)
        visit->visit(region, visit->writes, visit->data);
}

static void visit_kernel(Kernel *kernel, const Visit *visit)
{
    for (Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++) {
        offer(visit, visit->writes ? &arg->out : &arg->in);
        for (int i = 0; i < arg->value_count && !visit->writes; i++)
            offer(visit, &arg->values[i].element);
    }
    if (!visit->writes)
        offer(visit, &kernel->given);
}

static void visit_side(const Node *node, const Visit *visit)
{
    bool writes = visit->writes;
    switch (node->kind) {
    case NODE_MAP:
        for (int i = 0; i < (writes ? node->stage->write_count : node->stage->read_count); i++)
            offer(visit, &(writes ? node->stage->writes : node->stage->reads)[i].region);
        break;
    case NODE_KERNEL: visit_kernel(node->kernel, visit); break;
    case NODE_BUILTIN:
        for (int i = 0; node->builtin->type->attributes[i].name; i++)
            if ((node->builtin->type->attributes[i].kind == ATTRIBUTE_OUT) == writes)
                offer(visit, &node->builtin->values[i].region);
        break;
    case NODE_LOOP:
        if (!writes)
            offer(visit, &node->loop->control.given);
        for (int i = 0; i < node->loop->carry_count; i++)
            offer(visit, writes ? &node->loop->carries[i].final : &node->loop->carries[i].init);
        break;
    }
}

void node_visit_regions(const Node *node, RegionVisitor *visit, void *data)
{
    visit_side(node, &(Visit){visit, data, false});
    visit_side(node, &(Visit){visit, data, true});
}
