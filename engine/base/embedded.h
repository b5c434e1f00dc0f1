/* Text files built into the engine: kernels, the shipped graphs and the report's page. */
#pragma once

#include "base/error.h"

/* Ends with a NULL path. Paths are relative to the top of the source tree. */
extern const SourceFile embedded_files[];

/* The file at a path such as "kernels/scan.cl", or NULL. */
const SourceFile *embedded_file(const char *path);

/* A graph that ships with cldag, by a name such as "gaussian" or "tomography"; or NULL. */
const SourceFile *embedded_graph(const char *name);
