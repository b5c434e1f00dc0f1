/* What a region is to the task that holds it, for passes that would point it at another buffer. */
#pragma once

#include "ir/usage.h"

/* The access around a stage's region. */
Access *touch_access(const Touch *touch);

/* Whether the task needs this very buffer, not just these elements: a loop's `next`, or view="whole". */
bool touch_is_fixed(const Touch *touch);
