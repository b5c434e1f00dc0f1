/* Blocks of tasks, and the loop that nests one block in another. */
#pragma once

#include "ir/graph.h"

typedef struct Task Task;

/* Tasks in an order that could run. */
typedef struct {
    GPtrArray *tasks;
    Task *loop; /* whose body this is, or NULL */
} Scope;

/* A carry whose `final`, and `init` if it has one, are whole buffers of its own shape. */
typedef struct {
    Region init, final, current, next;
    Region spare; /* the other half of the ping-pong; no buffer before `share`, or for work in place */
    bool keeps;   /* as in Carry, until `prepare` */
    bool primed;  /* from `prepare` on: both halves of the ping-pong must start as copies of `init` */
    bool zeroed;  /* or, if this is set too, as zeros */
} Carried;

typedef struct {
    int depth;
    int64_t count;
    Scope body;
    Carried *carries;
    int carry_count;
    Region until, steps; /* either may have no buffer */
    Control control;
} Loop;

/* Some steps of a loop: `count` of them, from step scale * s + first of the graph's loop. */
typedef struct {
    const Loop *loop;
    int count;
    int64_t scale, first;
    const Region *from, *to; /* by carry */
} Stretch;

/* Whether the loop takes a number of steps that is known now, and its body writes all of every `next`. Only
 * such a loop may be restructured; the tasks in the body of any loop may be. */
bool loop_is_plain(const Loop *loop);

/* The carry whose present value, or whose `next`, is this buffer; or NULL. The loop may be NULL. */
const Carried *loop_carry(const Loop *loop, const Buffer *buffer, bool next);

/* Visits the region if it has a buffer. */
void region_offer(Region *region, bool writes, RegionVisitor *visit, void *data);

/* Visits what the loop itself reads, then what it writes, but not its body. */
void loop_visit(Loop *loop, RegionVisitor *visit, void *data);
