#include "plan/passes.h"

void pass_merge(Flow *flow)
{
    (void)flow;
}
