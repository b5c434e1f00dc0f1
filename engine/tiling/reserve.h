/* Allocating the outputs' files while the first passes run. A file takes one write at a time, and where it
 * lies in memory most of that time goes to finding pages. */
#pragma once

#include "tiling/run.h"

typedef struct Reservation Reservation;

/* Starts on the writers of these stores. Returns NULL for a run that may make scratch files, since those
 * could need the room first. A full disk is left for the writes to report. */
Reservation *reservation_start(const Run *run, GHashTable *stores);
/* Stops it, which must come before the writers are committed or freed. Accepts NULL. */
void reservation_stop(Reservation *reservation);
