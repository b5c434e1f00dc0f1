/* Raw frames that come from the standard input and FIFOs, or go to the standard output and FIFOs.
 *
 * All the pipes of one direction are served at once, so the program at their other end may take them in any
 * order. One thread at a time may use them. */
#pragma once

#include "base/error.h"
#include "base/type.h"

/* Whether the path is "-" or leads to a FIFO. */
bool path_is_pipe(const char *path);

typedef struct Pipes Pipes;

/* A wait for data, or for a reader to open a FIFO, ends when the atomic *stopped is set. */
Pipes *pipes_new(bool reads, const int *stopped);
void pipes_free(Pipes *pipes);

/* The pipes are numbered in the order in which they are added. The path must outlast them. Waits for
 * nothing. */
bool pipes_add(Pipes *pipes, const char *path, GError **error);

/* Whether anything more comes, which it waits for. False without an error at the end, and once stopped. */
bool pipes_have_more(Pipes *pipes, GError **error);

/* Says where the elements of the next pipes_move lie for one pipe. A pipe has no padding after three
 * lanes. */
void pipes_place(Pipes *pipes, int number, Type type, void *data, size_t count);
/* Reads or writes them all. A pipe that ends first is an error. False without an error once stopped.
 * Writing leaves SIGPIPE blocked in the calling thread. */
bool pipes_move(Pipes *pipes, GError **error);

/* Whether as much as was last read could be read again without waiting. */
bool pipes_are_ready(Pipes *pipes);
