/* A number from the environment, for experiments. */
#pragma once
#include <glib.h>
#include <stdlib.h>
static inline int knob(const char *name, int usual)
{
    return g_getenv(name) ? atoi(g_getenv(name)) : usual;
}
