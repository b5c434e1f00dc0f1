/* The cost model of fusion: what a kernel made of several stages would take, and whether that still pays. */
#pragma once

#include "opt/weld.h"

/* The parameters of a pointer with its start and strides. */
enum { BUFFER_BYTES = 20 };

typedef struct {
    int instructions, parameter_bytes;
    unsigned reduced;
    bool stencil;         /* a stage reads its neighbours' results */
    bool rows;            /* a stage reads a reduction's result */
    bool bordered;        /* a stage reads neighbours in memory */
    bool irregular;       /* a stage reads past an edge in a way that no stencil can */
    unsigned wraps, ends; /* axes, y as bit 0 and x as bit 1, with a wrapping border and with any other */
    int halo_y, halo_x;
    int window;   /* words of neighbours to keep for each work-item of a GPU */
    int repeated; /* the most operations of one stage that a GPU repeats for each point, where strips overlap
                   */
    bool planes;  /* a stage reads neighbours in other planes of a volume */
    bool sealed;  /* a stage has shifts of its own, which this estimate does not see into */
} Budget;

/* Of one stage whose results are needed up to `halo` beyond the points that the kernel stores. */
Budget budget_of(const Stage *stage, Offset halo);
Budget budget_sum(Budget a, Budget b);

/* NULL if such a kernel is worth making, else why not. */
const char *budget_objection(const Target *target, const Shape *domain, const Budget *budget);

/* The same for the welded stage itself. Its stages may overlap more than was estimated, and the generators
 * rely on the limits. */
const char *budget_review(const Target *target, const Budget *estimate, const Stage *stage);

/* Whether the kernel should walk its rows as a stencil. */
bool budget_wants_stencil(const Target *target, const Shape *domain, const Budget *budget);
