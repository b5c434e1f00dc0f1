/* The tasks that read each buffer, for passes that rewrite stages as they go, which would outdate a Usage. */
#pragma once

#include "ir/usage.h"

typedef struct Readers Readers;

Readers *readers_new(Arena *arena, const Pipeline *pipeline, const Usage *usage);

/* Task, each once. Some may have stopped reading it. */
const GPtrArray *readers_of(Readers *readers, const Buffer *buffer);

/* Notes what a stage reads now. */
void readers_update(Readers *readers, Task *task);
