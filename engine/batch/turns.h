/* The steps that items must take in their order, whichever threads they are on, and the point at which that
 * order ends. Thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { TURN_TO_READ, TURN_TO_COMPUTE, TURN_TO_WRITE, TURN_KINDS } TurnKind;

typedef struct {
    GMutex lock;
    GCond changed;
    int64_t next[TURN_KINDS], end;
} Turns;

void turns_init(Turns *turns);
void turns_clear(Turns *turns);
/* Gives every turn to the first item. */
void turns_start(Turns *turns, int64_t first);

/* Waits until the turn is this item's. False if it never will be. */
bool turns_await(Turns *turns, TurnKind kind, int64_t index);
void turns_pass(Turns *turns, TurnKind kind, int64_t next);
/* The item that has the turn. */
int64_t turns_next(Turns *turns, TurnKind kind);

/* Neither this item nor a later one gets another turn. */
void turns_end_at(Turns *turns, int64_t index);
int64_t turns_end(Turns *turns);
