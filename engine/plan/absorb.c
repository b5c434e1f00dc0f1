#include "plan/passes.h"

void pass_absorb(Flow *flow)
{
    (void)flow;
}
