/* Boxes, arrows and frames: what both views are made of, before Graphviz lays them out. Texts are plain. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef enum { FRAME_FOR, FRAME_USE, FRAME_LOOP, FRAME_LANE } FrameKind;

typedef struct Frame Frame;
struct Frame {
    int id;
    FrameKind kind;
    const char *label;
    const Frame *parent;
    const Frame *like; /* the first copy that a <for> made of it; often itself */
    bool open;         /* a <for> whose number of copies is not known */
    bool in_library;   /* a <use> of the library, whose inside matters less */
    int copies;        /* of the first copy: how many there are */
};

typedef enum {
    LOOK_INPUT,
    LOOK_OUTPUT,
    LOOK_CONST,
    LOOK_CARRY,
    LOOK_BUFFER,
    LOOK_MAP, /* from here on they do work */
    LOOK_KERNEL,
    LOOK_BUILTIN,
    LOOK_HELPER,
    LOOK_SEVERAL,
    LOOK_LOOP,
    LOOK_POINT,
} Look;

enum { PATCH_EMPTY = -1, PATCH_FAULT = -2 };

typedef struct {
    int colour; /* a number from 0, or one of the above */
    const char *label;
} Patch;

/* Who writes which part of a buffer. */
typedef struct {
    int rows, columns;
    double *heights, *widths; /* each sums to 1 */
    Patch *patches;           /* row by row */
} WriterMap;

typedef struct {
    int id;
    Look look;
    const char *title;
    GPtrArray *lines; /* char, below the title */
    const WriterMap *writer_map;
    const Frame *frame;
    const char *family; /* NULL, or the same for boxes that are copies of one another; those in like frames
                           can fold */
    int count;          /* how many boxes it stands for */
    bool uncounted;     /* that number is made up */
    bool fault, critical;
} Box;

typedef enum { ARROW_DATA, ARROW_PORT, ARROW_REUSE, ARROW_ORDER, ARROW_BACK, ARROW_UNSEEN } ArrowKind;

typedef struct {
    const Box *from, *to;
    ArrowKind kind;
    const char *label, *detail; /* either may be NULL */
    int colour;                 /* that of a patch, or PATCH_EMPTY */
    bool critical;
} Arrow;

typedef struct {
    Arena *arena;
    GPtrArray *frames, *boxes, *arrows; /* by id; a frame follows its parent */
    const char *title, *caption;
    const char *unit;         /* what a box that works is: "node" or "command" */
    GPtrArray *faults;        /* char */
    GHashTable *first_frames; /* by family */
} Diagram;

Diagram *diagram_new(Arena *arena);
/* The same text for all the copies that a <for> makes of one `kind` of thing written at `where`. */
const char *diagram_family(Diagram *diagram, const Frame *frame, const char *kind, Where where);

/* Frames in like parents are alike if they have one place or, as lanes, one label. */
Frame *diagram_add_frame(Diagram *diagram, FrameKind kind, const Frame *parent, const char *label,
                         Where where);
/* Of a frame, which may be NULL, and those around it; NULL if none is of that kind. */
const Frame *frame_outermost(const Frame *frame, FrameKind kind);

Box *diagram_add_box(Diagram *diagram, Look look, const Frame *frame, const char *title);
Arrow *diagram_add_arrow(Diagram *diagram, ArrowKind kind, const Box *from, const Box *to);

/* Adds text below the title, broken at spaces into a few lines. Does nothing for NULL. */
void diagram_add_text(Diagram *diagram, Box *box, const char *text);

/* A diagram that a person can read and Graphviz can lay out quickly, whatever the size of this one: like
 * boxes become one, and so do arrows between the same boxes. If `into` is not NULL, into[i] is set to the id
 * of the box that stands for box i. */
Diagram *diagram_fold(const Diagram *diagram, int *into);

/* In the DOT language; box 7 has the id "box7" in SVG. Free it with g_free. */
char *diagram_dot(const Diagram *diagram);
