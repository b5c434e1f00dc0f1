/* What must hold of any text that is taken for a graph. */
#pragma once

#include "fuzz.h"
#include "lang/expand/expand.h"

#include <string.h>

static inline void require_inside(Region *region, bool writes G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    const Shape *shape = &region->buffer->shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        Span reach = region->reach[axis];
        REQUIRE(reach.lo <= reach.hi);
        REQUIRE(box_count(shape->rank, region->reach) == 0 ||
                (reach.lo >= 0 && reach.hi <= shape->dims[axis]));
    }
}

static inline void require_typed(const Stage *stage)
{
    for (int i = 0; i < stage->code_count; i++) {
        const Instr *instr = &stage->code[i];
        bool arithmetic = instr->op >= OP_NEG && instr->op <= OP_ABS;
        REQUIRE(!arithmetic || (instr->type >= SCALAR_INT && instr->type != SCALAR_HALF));
        for (int arg = 0; arg < instr->arg_count; arg++) {
            REQUIRE(instr->args[arg] >= 0 && instr->args[arg] < i);
            Scalar type = stage->code[instr->args[arg]].type;
            if (instr->op >= OP_NEG && instr->op <= OP_SELECT)
                REQUIRE(type == (instr->op == OP_SELECT ? (arg ? instr->type : SCALAR_UCHAR)
                                 : instr->op >= OP_LT   ? stage->code[instr->args[0]].type
                                                        : instr->type));
        }
    }
    for (int i = 0; i < stage->store_count; i++)
        REQUIRE(stage->code[stage->stores[i].value].type ==
                type_part(stage->writes->region.buffer->type, i).scalar);
}

static inline void require_sound_nodes(const GPtrArray *nodes)
{
    FOR_EACH (const Node, node, nodes) {
        node_visit_regions(node, require_inside, NULL);
        if (node->kind == NODE_MAP)
            require_typed(node->stage);
        if (node->kind == NODE_LOOP)
            require_sound_nodes(node->loop->body);
    }
}

/* It is refused with a message, or its regions stay inside their buffers and its maps' types agree. */
static inline void require_sound_graph(const char *text, ExpandMode mode)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Document) document = document_parse(text, "fuzz.xml", &error);
    Graph *graph = document ? graph_expand(document, NULL, mode, &error) : NULL;
    REQUIRE(!graph != !error);
    REQUIRE(graph || g_utf8_validate(error->message, -1, NULL));
    if (!graph)
        return;
    FOR_EACH (const Buffer, output, graph->outputs)
        REQUIRE(output->type.kind != TYPE_UNKNOWN);
    require_sound_nodes(graph->nodes);
    arena_free(graph->arena);
}
