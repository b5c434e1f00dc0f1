/* Checks what every pass must leave true of the pipeline, so that a fault is laid at the pass that made
 * it. */
#pragma once

#include "ir/pipeline.h"

/* NULL, or what is wrong. The pipeline's arena owns it. */
const char *pipeline_verify(Pipeline *pipeline);
