/* The two pictures, folded to a legible size. The arena owns them, and they borrow from the graph or plan. */
#pragma once

#include "plan/plan.h"
#include "render/diagram.h"

typedef struct {
    Diagram *diagram;
    int *box_of_node, *box_of_buffer; /* by id; -1 where there is none */
} GraphView;

/* The graph may have faults and assumed sizes. */
GraphView graph_view(Arena *arena, const Graph *graph);

/* Of the plan's main block. */
Diagram *schedule_view(Arena *arena, const Plan *plan);
