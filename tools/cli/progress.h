/* What a batch, or a run in tiles, prints as it goes and when it ends, all on the standard error. */
#pragma once

#include <cldag.h>

/* A bar that is redrawn on a terminal; elsewhere, a line now and then. */
typedef struct {
    bool quiet, is_terminal, is_drawn;
    double next_line; /* in seconds */
    /* Rates count from the first finished item, and so leave out compiling and skipping. */
    double first_seconds;
    int64_t first_done;
} Progress;

Progress progress_new(bool quiet);
void progress_show(Progress *progress, const cldag_batch_summary *so_far);
/* Makes way for other text. */
void progress_erase(Progress *progress);

void progress_summarise(const cldag_batch_summary *summary, bool dry_run);

/* These say nothing of a run that is over in a moment. */
void progress_show_tiles(Progress *progress, const cldag_progress *so_far);
void progress_summarise_tiles(const cldag_progress *work);
