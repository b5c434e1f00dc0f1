/* Asking for memory before it is needed. A CPU does not foresee reads across rows or pages, and a GPU's
 * stencil has too few work-items to hide the wait.
 *
 * A prefetch cannot fault, but one of an unmapped page walks the page tables every time. So none goes a row
 * beyond an array. */
#pragma once

#include "codegen/writer.h"

/* How many points ahead a CPU prefetches along a row. */
#define CPU_AHEAD "1536"

/* `rows`, or 0 where a loop does not go on for that many more. */
const char *prefetch_distance(Writer *writer, int loop, int rows);

/* Asks for what the loads of the statement in hand will touch `distance` steps further along a loop; with a
 * loop of -1, for nothing. */
void loads_prefetch(Writer *writer, int loop, const char *distance);

/* The same for the rows that a stencil will not have met when it has gone `rows` further. */
void loads_prefetch_rows(Writer *writer, int loop, int rows);
/* The same for the rows that it will store, unless those bypass the cache. */
void stores_prefetch_rows(Writer *writer, int loop, int rows);

/* The same for a later turn of one of the stage's own loops. */
void loads_prefetch_turn(Writer *writer, int counter, int turns);

/* Further along the rows of the planes that a loop goes through, which are more streams than a CPU follows.
 */
void loads_prefetch_planes(Writer *writer);

/* The same for rows that a list picks in each turn, as the columns of a sparse matrix do. */
void loads_prefetch_listed(Writer *writer, int counter);

/* In a wavefront, memory would stand idle while the stages work on their rings. So a stage that touches
 * memory queues the rows of a later turn, and each loop along x takes some from the queue and prefetches
 * them as it goes. A row runs from `from` to `to`, and counts once for each word of a point. The stages'
 * schedules lie in order, from `first` on. */

void prefetch_begin(Writer *writer);
/* The rows that prefetch_queue_rows queues. */
int prefetch_count_rows(const Schedule *first, const Schedule *schedule, int loop);
/* Queues those that lie `distance` further along a loop than the row in hand. */
void prefetch_queue_rows(Writer *writer, const Schedule *first, int loop, int distance);
/* Before a loop along x, takes about this many rows. Returns the count for prefetch_step, in the loop. */
int prefetch_take(Writer *writer, int rows);
void prefetch_step(Writer *writer, int streams);
