/* Telling when two plans do the same shared work, so that items with other params or shapes need not repeat
 * it. */
#pragma once

#include "plan/plan.h"

/* Equal for two plans on one device only if, given the same shared inputs, they leave the same contents in
 * shared storages of the same ids. NULL if that cannot be told, or nothing is shared. */
GBytes *once_describe(const Plan *plan);
