/* One of a stage's own loops while it is being written, for the files that write such loops. */
#pragma once

#include "codegen/writer.h"

enum { WHOLLY_UNROLLED = 16 };

/* The ends that share one loop. */
typedef struct {
    Writer *writer;
    int counter;
    bool *ends;          /* by instruction */
    GArray *variables;   /* int: the folds and the updates of states */
    int number;          /* in the names of its variables: a loop may run again for other ends */
    const char *element; /* "[j]" where they are arrays; else "" */
} Sequence;

/* The loop of `first`, with those of the `needed` ends that can share it. An end must wait for a later loop
 * if it needs the result of another with the same counter. */
Sequence sequence_gather(Writer *writer, int first, const bool *needed, unsigned except);

int sequence_variable(const Sequence *sequence, guint index);
/* The variable that holds a fold or a state. */
const char *sequence_name(const Sequence *sequence, int held);
/* `size` is "", or the bounds that make each an array. */
void sequence_declare(const Sequence *sequence, const char *size);
void sequence_start(const Sequence *sequence);

/* Defines what the turns need and can have at this point. */
void sequence_prepare(const Sequence *sequence, unsigned except);
/* Opens the loop from `from`, or if that is NULL from the first turn. */
void sequence_open(const Sequence *sequence, const char *from);
/* Notes that the counter is defined. */
void sequence_enter(const Sequence *sequence);
void sequence_write_turn(const Sequence *sequence);

/* batches.c: returns the first turn that is left over, or NULL if it took none. */
const char *sequence_write_batches(const Sequence *sequence);
