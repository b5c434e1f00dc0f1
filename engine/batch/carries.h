/* The state of --carry: arrays that one item writes and the next reads, and that stay on the device. The
 * items must use it one at a time, in their order. */
#pragma once

#include "batch/lane.h"

typedef struct Carries Carries;

/* Starts each carried input with its own data, which must be loaded. */
Carries *carries_new(const Inputs *inputs, const Device *device, GError **error);
void carries_free(Carries *carries);

/* Before an execution: binds the carried inputs and outputs of the lane's instance. */
bool carries_bind(const Carries *carries, const Lane *lane, GError **error);
/* After it: copies to the lane the outputs that it also writes somewhere, and makes them the next inputs. */
bool carries_advance(Carries *carries, const Lane *lane, GError **error);
