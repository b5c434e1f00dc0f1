/* A schedule says, as plain data, how the loops of a stage run. The code generator only carries it out.
 *
 * Where each stage is computed has been settled by then: inline in its readers (opt/inline.c, opt/fuse.c), in
 * a sliding window (OP_SHIFT, levels.h), in a tile (tiles.h) or in memory. */
#pragma once

#include "base/target.h"
#include "schedule/nest.h"

typedef enum {
    FORM_POINTS,     /* every loop is parallel */
    FORM_TRANSPOSED, /* the same, but some reads run along another loop than x, and are turned in square tiles
                      */
    FORM_WINDOW,     /* rows are walked in order, and the last few of each level are kept */
    FORM_ROWS,       /* x is reduced */
    FORM_COLUMNS,    /* other loops are reduced */
} Form;

typedef struct {
    Form form;
    Nest nest;
    int lanes;          /* of a vector along x */
    bool streams;       /* stores should bypass the cache */
    bool in_place;      /* it reads what it overwrites, so no point may be computed twice */
    bool plain;         /* as in Constraints */
    bool tiled;         /* it is one of the stages of a tile */
    bool walked, brief; /* as in Constraints */

    bool parted; /* loop 0 numbers equal parts of the reduced points */
    /* The innermost loops, if they are short and run very often. Their extents are written into the source,
     * and so are steps within the `cell` of points that they cover. */
    unsigned short_loops;
    int64_t cell;

    /* FORM_POINTS. Within the interior, `block` computes a register tile of `rows` points along `row_loop` by
     * `vectors` along x. Elsewhere a CPU uses `row`, which has no edges along x, wherever it can. A CPU's
     * FORM_ROWS may have a `block` of `rows` results. */
    Span interior[MAX_RANK];  /* by loop */
    const Stage *block, *row; /* `block` may be NULL */
    const Stage *ends[2]; /* NULL, or on a CPU what is left of the stage before and after the interior of x */
    int row_loop, rows, vectors;
    /* For code whose pattern repeats, as that of a[y // 2, x // 2] does. The block starts at a multiple of
     * its rows; and each of its vectors takes one place in the pattern along x, for as many periods as it has
     * lanes. The block's index then counts blocks or periods. */
    bool periodic_rows, periodic_x;
    int span;    /* of a GPU's warp, the work-items that lie side by side; the others take the blocks below */
    bool staged; /* a GPU's work-group puts interleaved stores in order, in local memory */
    int64_t tile[MAX_RANK]; /* on a CPU, the points of a work-item along each loop */
    int strip; /* on a CPU, above 0: a sequential loop runs outside this many vectors, with its states in
                  arrays */

    /* FORM_TRANSPOSED */
    int turned_loop;
    const bool *turned;  /* by instruction */
    size_t turned_bytes; /* at one point */
} Schedule;

typedef struct {
    bool plain;  /* scalar code without specialisation, for the reference */
    bool parted; /* as in Schedule */
    /* NULL, or the extents of the tile that the stage is computed in, whose arrays have a layout of their
     * own. */
    const Shape *tile;
    bool walked; /* that tile is a wavefront's: one vector at a time, and blocks only of neighbouring rows */
    bool brief;  /* and no blocks at all */
} Constraints;

/* The cheapest schedule by the cost model. A stage with reduced axes must have one phase of reductions,
 * unless its last axis is reduced; one with shifts must have no reduced axes and no loops. */
Schedule schedule_choose(Arena *arena, const Target *target, const Stage *stage, Constraints constraints);

/* The distance between the vectors of a register tile: on a GPU those of a whole warp lie between. */
int64_t schedule_vector_step(const Schedule *schedule);
/* The points along x that the register tiles of a CPU's work-item, or of a row of a GPU's warp, cover. */
int64_t schedule_block_width(const Schedule *schedule);

/* Whether a CPU can still bypass its cache when it stores this many rows side by side. */
bool schedule_can_stream(const Schedule *schedule, int rows);

/* For a stage that patches an array in place: gives the schedule a block that does nothing. */
void schedule_leave_interior(Arena *arena, Schedule *schedule);

/* blocks.c: the stage as it is in the interior of x. */
const Stage *schedule_row(Arena *arena, const Nest *nest);
/* blocks.c: chooses the interior and the register tile of FORM_POINTS. */
void schedule_choose_block(Arena *arena, const Target *target, Schedule *schedule, const Shape *tile);
