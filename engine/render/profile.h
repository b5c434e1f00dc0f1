/* Where the time went, in three forms made from one analysis. Nothing may be added to the timeline meanwhile.
 * Free each text with g_free. */
#pragma once

#include "trace/timeline.h"

/* A short table for the terminal. */
char *profile_table(const Timeline *timeline);

/* JSON in Chrome's trace format, for Perfetto. */
char *profile_trace(const Timeline *timeline);

/* One self-contained HTML page. Without Graphviz it lacks the graph's picture, and says so. */
char *profile_report(const Timeline *timeline);
