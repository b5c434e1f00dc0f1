#include "graph/builtin.h"

const NodeType *const node_types[] = {NULL};
