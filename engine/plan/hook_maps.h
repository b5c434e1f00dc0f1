/* Moves element-wise maps into the hooks of the built-in kernels beside them (see ir/hooks.h).
 *
 *   before:  f = fft(a);  g = f * filter;  o = inverse fft(g)      three launches
 *   after:   o = inverse fft(fft(a) * filter)                      one, along the last axis transformed */
#pragma once

#include "ir/pipeline.h"

void pass_hook_maps(Pipeline *pipeline);
