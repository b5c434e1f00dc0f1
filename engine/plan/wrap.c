#include "plan/passes.h"

void pass_wrap(Flow *flow)
{
    (void)flow;
}
