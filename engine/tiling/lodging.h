/* A stored buffer can wait in the file of an output, if the last pass that reads it replaces it box by box.
 * That takes no scratch file, and rewriting pages costs less than making new ones. */
#pragma once

#include "tiling/pass.h"

/* That output, or NULL. Each is the answer for one buffer at most. Only some tiles are looked at unless
 * `surely` is set. */
const Buffer *lodging_for(const Passes *passes, const Buffer *buffer, bool surely);
