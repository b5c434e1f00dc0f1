/* A checked graph with every size known: what a document expands to. Plain data that knows no device.
 *
 * <for>, <let> and <use> are gone. No two writers overlap, all that is read is written, and each list of
 * nodes is in an order that could run, with a chain's nodes kept together where the data allows. */
#pragma once

#include "ir/builtin.h"
#include "ir/kernel.h"
#include "ir/stage.h"

typedef enum {
    NODE_MAP,
    NODE_KERNEL,
    NODE_BUILTIN,
    NODE_LOOP,
} NodeKind;

/* All four buffers have one type and element count; `current` and `next` have one shape. */
typedef struct {
    const Buffer *current; /* BUFFER_CARRY */
    const Buffer *next;    /* a temporary of the body, written by it, and no other carry's `next` */
    Region init;           /* no buffer for a LOOP_THEN whose LOOP_ELSE writes the value otherwise */
    Region final;          /* may have no buffer */
    bool keeps;            /* the body writes only part of `next`, and the rest is as in `current` */
} Carry;

/* Loops and branches are one kind of block. An <if> is a LOOP_THEN and a LOOP_ELSE. What both write leaves
 * them through carries that no node reads: the `final` of the first is the `init` of the second. */
typedef enum {
    LOOP_REPEAT, /* the value is the number of steps */
    LOOP_THEN,   /* one step if the value is not 0, and else none */
    LOOP_ELSE,   /* one step if the value is 0, and else none */
    LOOP_AT, /* one step, at which its variable has the value; it places a region that starts where data says
              */
} LoopKind;

/* What decides, as a loop starts, which steps it takes. All zeros: every one of its `count`. */
typedef struct {
    LoopKind kind;
    const Formula *formula; /* the value; the variable at the loop's own depth stands for `given` */
    Region given;           /* no buffer, or a whole long scalar outside, which the host reads */
} Control;

/* A buffer that the body writes through regions that stand still belongs to the body: nothing outside sees
 * it. The body writes outer buffers only through regions that move; where no step writes their reach it is
 * zeros. The one exception is the `next` of an outer loop's carry that `keeps`, which a branch may write in
 * any way.
 */
typedef struct {
    int depth;       /* 0 for a loop that is in no other */
    int64_t count;   /* of steps; the most, if there is a control or an `until` */
    GPtrArray *body; /* Node */
    Carry *carries;
    int carry_count;
    const Buffer *until; /* NULL, or a uchar scalar of the body: not 0 ends the loop */
    const Buffer *steps; /* NULL, or a long scalar outside, which receives the steps taken */
    Control control;
    const Node *otherwise; /* the LOOP_ELSE of a LOOP_THEN, or NULL */
} LoopNode;

/* The <for>, <use> or <repeat> around a node, for pictures and messages. */
typedef struct Group Group;
struct Group {
    const Group *parent;
    const char *element, *label;
    Where where;
    bool assumed; /* its count rests on a size or value that was made up */
};

struct Node {
    int id; /* unique in the graph, loop bodies included, and below its node_count */
    NodeKind kind;
    const char *name;    /* the user's, or one made from what it writes */
    const char *element; /* "map", "kernel", "reduce", … */
    Where where;         /* copies that a <for> makes of one element share it */
    const Group *group;
    const char *text; /* a stage's expression as written, or NULL */
    bool implied;     /* the user did not write it: it converts, copies, or computes a value or a test */
    union {
        Stage *stage;
        Kernel *kernel;
        Builtin *builtin;
        LoopNode *loop;
    };
};

/* An <assert> over data. One inside a loop is carried out of it, so the loop never waits for the host. */
typedef struct {
    const Buffer *passed; /* a uchar scalar with the role of an output, but not among the graph's outputs */
    const char *message;
    Where where;
} Assertion;

/* A mistake in the flow of data, kept in a graph that was expanded for drawing. */
typedef enum { FAULT_OVERLAP, FAULT_GAP, FAULT_CYCLE } FaultKind;

typedef struct {
    FaultKind kind;
    Region region;       /* written twice, or never; no buffer for a cycle */
    GPtrArray *nodes;    /* Node: the two writers, the reader (none for an output), or the cycle in order */
    const char *message; /* as `check` shows it */
} Fault;

typedef struct {
    Arena *arena; /* owns the graph and all that it points to, but for the document's files and records */
    const char *name;
    GPtrArray *buffers;    /* Buffer, by id */
    GPtrArray *inputs;     /* Buffer, as declared; a ragged input is NAME, NAME.offsets and NAME.shapes */
    GPtrArray *outputs;    /* Buffer, as declared */
    GPtrArray *nodes;      /* Node; those inside loops are in the loops' bodies */
    GPtrArray *entries;    /* Entry */
    GPtrArray *assertions; /* Assertion */
    GPtrArray *records;    /* Record: every <struct> */
    GPtrArray *files;    /* SourceFile: the graph, those it uses and kernel sources, without their includes */
    GPtrArray *faults;   /* Fault */
    bool assumed_types;  /* some of what is assumed is a type */
    const char *assumed; /* NULL, or "h=96, w=192": sizes are made up, so faults of size mean nothing */
    int node_count;
} Graph;

typedef void RegionVisitor(Region *region, bool writes, void *data);

/* Visits each region that a node reads, then each that it writes. For a loop these are only its control's
 * `given` and its carries' `init` and `final`: the caller walks the body. */
void node_visit_regions(const Node *node, RegionVisitor *visit, void *data);
