/* The pipeline as text, for `cldag plan --passes` and for whoever works on a pass. */
#pragma once

#include "ir/pipeline.h"

void pipeline_print(const Pipeline *pipeline, GString *out);
