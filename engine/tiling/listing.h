/* Passes in words and as a picture: their tiles, what they read and store, and the bytes that they move. Free
 * each text with g_free. */
#pragma once

#include "render/diagram.h"
#include "tiling/pass.h"

/* After the passes comes the plan of a typical tile of each, with its OpenCL C if `source`. If `trace` is not
 * NULL, it receives what the optimiser's passes make of those tiles. */
char *passes_listing_text(const Passes *passes, bool source, GString *trace);
char *passes_listing_json(const Passes *passes, bool source);

Diagram *passes_view(Arena *arena, const Passes *passes);
