/* How far a reduction must be split. */
#pragma once

#include "ir/pipeline.h"

/* Into how many parts the reduced points of a domain are cut, to keep the device busy and each sum short. */
int64_t reduction_parts(const Target *target, const Shape *domain, unsigned reduced);
