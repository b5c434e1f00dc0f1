/* A plan in words. With `source`, the OpenCL C that the engine wrote follows. Free each text with g_free. */
#pragma once

#include "plan/plan.h"

char *listing_text(const Plan *plan, bool source);

/* docs/pictures.md describes the fields. */
char *listing_json(const Plan *plan, bool source);
