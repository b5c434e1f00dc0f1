/* Graphviz's `dot`, run as a program, so that nothing else needs it or pays to load it. */
#pragma once

#include "base/error.h"

/* Lays out `dot` as "svg", "png" or "pdf". */
GBytes *graphviz_render(const char *dot, const char *format, GError **error);
