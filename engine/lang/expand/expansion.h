/* The inside of graph_expand.
 *
 * The order of elements never matters, so each copy of an element is a task that goes through a few steps. A
 * step that needs a name which is not ready gives up, and runs again once it is. What still waits at the end
 * is an unknown name, a buffer that nothing writes, or a cycle. */
#pragma once

#include "lang/check/edit.h"
#include "lang/check/flow.h"
#include "lang/expand/assume.h"
#include "lang/expand/bindings.h"
#include "lang/expand/file_cache.h"
#include "lang/expr/body.h"
#include "lang/expr/recipe.h"

typedef struct Expansion Expansion;
typedef struct ElementTask ElementTask;
typedef struct ElementBlock ElementBlock;
typedef struct LoopScope LoopScope;

/* A later round runs only while the earlier ones have nothing to do. */
typedef enum {
    ROUND_DECLARE,
    ROUND_UNROLL,    /* after all sizes at hand have been counted against the limit */
    ROUND_INTRODUCE, /* names that are written without a declaration */
    ROUND_BUILD,
    ROUND_COUNT,
} Round;

/* The nodes that an attempt at a step adds are kept only if it returns true. */
typedef bool Step(Expansion *expansion, ElementTask *task);

/* A symbol of the graph. */
typedef struct {
    Symbol symbol;
    ElementBlock *block;
    const ElementTask *task; /* of its declaration, if it has one */
    ElementTask *waiters;
    /* The tasks that have yet to say what it is: its declaration, the carry whose `next` it is, and the first
     * node that writes all of it. */
    ElementTask *declarer, *carrier, *writer;
    Result declared; /* of a buffer, until it is ready */
    const char *shape_text;
    BufferRole role;
    bool implicit, read_only;
    bool sliced, blamed;         /* some node writes part of it; an error says that none writes all */
    const LoopScope *written_in; /* around a node that writes part of it, or that gave it its type */
    bool open;                   /* a dimension that data may bind */
    const char *origin;          /* of a dimension's value */
} Name;

/* One use of a document. */
typedef struct Frame Frame;
struct Frame {
    const Document *document;
    const Frame *parent;
    const ElementTask *use; /* NULL for the outermost */
    const char *label;
    const char *prefix; /* of its buffers' names */
    GHashTable *wires;  /* Element, by name */
};

/* One <repeat>, or another block of the graph. */
struct LoopScope {
    LoopScope *parent;
    LoopNode *loop;
};

/* One copy of the children of a <graph>, <for> or <repeat>. */
struct ElementBlock {
    Scope scope;
    ElementBlock *parent; /* NULL at the top of a frame */
    ElementBlock *home;   /* where names with braces go: the nearest block that is not a <for> */
    const Frame *frame;
    LoopScope *nest;
    const Group *group;
    const Symbol *counter; /* of a <for> */
    int depth;
    bool assumed; /* whether it exists depends on something assumed */
    bool branch; /* of an <if> that the run decides: names that are only written belong to the block around it
                  */
    ElementTask *tasks;
    int task_count;
};

typedef struct PendingNode PendingNode;
struct PendingNode {
    Node node;
    const LoopScope *nest;
    PendingNode *next;
    const Assertion *assertion; /* NULL, or one whose test ends with this node */
    const Carry *carry;         /* NULL, or one of `nest`, whose `next` this node writes */
};

typedef enum { TASK_QUEUED, TASK_WAITING, TASK_DONE, TASK_FAILED, TASK_TRACED } TaskState;

struct ElementTask {
    const Element *element;
    ElementBlock *block;
    Step *step;
    Round round;
    TaskState state;
    bool assumed;      /* whether it exists depends on something assumed */
    ElementTask *next; /* in a queue, or among the waiters for a name */
    Name *awaited;     /* NULL if it waits for a name that does not exist, which is `missing` */
    const char *missing;
    Name *name;           /* that it declares */
    void *data;           /* kept between its steps */
    ElementBlock *blocks; /* inside it */
    int block_count;
    PendingNode *nodes; /* the newest first */
};

struct Expansion {
    Context context; /* of the step at hand */
    Graph *graph;
    const Bindings *bindings;
    ExpandMode mode;
    bool forms_only; /* only what inputs declare is wanted */
    Guess *guess;
    Frame top;
    ElementBlock root;
    ElementTask *task; /* at hand */
    LoopScope *nest;   /* the loop in which its expressions are evaluated */

    struct {
        ElementTask *first, *last;
    } queues[ROUND_COUNT];
    GHashTable *unknown; /* the first of the tasks that wait for each name that does not exist */
    GHashTable *memos;   /* what is known of an element, document, file or record, by its address */
    GHashTable *shared;  /* the graph's programs and entries, by a key */
    GHashTable *named;   /* the Name of each buffer that has one */
    int64_t element_count;
    bool overflowed; /* that passed its limit, so nothing more is unrolled */

    GError *error;
    GHashTable *blamed; /* elements that have failed, whose other copies are not tried, and what they write */
    int error_count;
    int searches;    /* made to explain a stall; each may go through the whole graph, so they are few */
    bool incomplete; /* a <for>, <repeat> or <use> was not expanded, so names and writers may be missing */
};

/* tasks.c */

/* Starts a task for each child of `element`. The block's scope, frame and so on are set already. */
void block_enter(Expansion *expansion, ElementBlock *block, const Element *element);
/* A block inside the task's, not yet entered. */
ElementBlock block_inside(const Expansion *expansion, const ElementTask *task);
/* Sets the task's next step, and returns true. */
bool task_then(ElementTask *task, Step *step, Round round);
void tasks_wake(Expansion *expansion, ElementTask **waiters);
void tasks_run(Expansion *expansion, Round last);
/* Runs a task's step once, where it stands. */
void task_attempt(Expansion *expansion, ElementTask *task);
/* Moves a failure into the expansion's list, with a note on which copy of its element the task is. */
void task_blame(Expansion *expansion, ElementTask *task, GError *error);
/* Calls `visit` on each task in the order of the files. */
void tasks_walk(Expansion *expansion, ElementBlock *block, void (*visit)(Expansion *, ElementTask *));

/* The name of a task's node, and the same as in "map 'left'". */
const char *task_name(Expansion *expansion, const ElementTask *task);
const char *task_label(Expansion *expansion, const ElementTask *task);

/* Whether what was evaluated since the last call rests on something assumed. */
bool take_assumed(Context *context, const ElementTask *task);

/* stalls.c */

/* Explains why the tasks that still wait do so. */
void report_stalls(Expansion *expansion);
/* For drawing: makes up a type and shape for one buffer of each cycle, so that its nodes can be built. */
void break_cycles(Expansion *expansion);

/* names.c */

bool name_check(Context *context, const char *text, Where where);
Name *name_add(Expansion *expansion, ElementBlock *block, const char *text, Where where, SymbolKind kind);
/* Makes task->name from its element's `name`. */
bool name_declare(Expansion *expansion, ElementTask *task, SymbolKind kind);
void name_publish(Expansion *expansion, Name *name);
void name_publish_number(Expansion *expansion, Name *name, Quantity value);
/* Makes the step wait for the name, and returns false. */
bool name_await(Expansion *expansion, Name *name);
/* Gives the name a buffer, of what it declares and otherwise of what is offered. */
bool name_settle(Expansion *expansion, Name *name, Type type, const Shape *shape);

/* These take the `out` of a node, in the context's scope. */

/* Makes the name if it is bare and new. Sets *found if that is not NULL, and else notes that `task` writes
 * it. */
bool target_introduce(Expansion *expansion, ElementTask *task, ElementBlock *block, const Expr *target,
                      Name **found);
/* What is declared of it. */
bool target_declared(Expansion *expansion, const Expr *target, Result *declared);
/* Its region. `offer` is what the node makes, or NULL if the node cannot tell. */
bool target_region(Expansion *expansion, const Expr *target, const Result *offer, Region *region);
/* Whether a result can be copied to the region: they have one shape, or one element each. */
bool target_fits(const Region *region, const Shape *shape);

/* emit.c */

Buffer *add_buffer(Expansion *expansion, const char *name, Where where, Type type, const Shape *shape);
Region add_temporary(Expansion *expansion, const ElementTask *task, const char *name, Type type,
                     const Shape *shape);
const Group *add_group(Expansion *expansion, const ElementTask *task, const char *label);
/* `written` gives the node a name where the user gave none. */
Node *add_node(Expansion *expansion, ElementTask *task, NodeKind kind, const Region *written);
void add_implied_map(Expansion *expansion, ElementTask *task, const LoopScope *nest, Stage *stage);
/* The scope of a node's loop, which gets an empty body. */
LoopScope *node_open_loop(Expansion *expansion, Node *node, LoopScope *outer, const LoopNode *loop);
LoopScope *add_implied_block(Expansion *expansion, ElementTask *task, LoopScope *nest, const LoopNode *loop);
/* Sets the recipe's `where`. */
bool add_recipe_map(Expansion *expansion, ElementTask *task, const LoopScope *nest, Recipe *recipe);
/* A map whose body is `text`, over a and b. */
bool add_short_map(Expansion *expansion, ElementTask *task, const LoopScope *nest, const char *text,
                   const Region *a, const Region *b, const Region *out);
/* A scalar of `type` that says whether `test` holds. */
bool add_test(Expansion *expansion, ElementTask *task, const Expr *test, const char *name, Scalar type,
              Region *result);
/* A long scalar that holds the value of `expr`, which is for the attribute `what`. */
bool add_integer(Expansion *expansion, ElementTask *task, const Expr *expr, const char *what, Region *result);
/* The same into a long that exists. Sets *most, unless that is NULL, to the most that it can be. */
bool add_integer_to(Expansion *expansion, ElementTask *task, const Expr *expr, const char *what,
                    const Region *out, int64_t *most);
/* Adds a file or record to a list of the graph, unless it is there. */
void add_once(Expansion *expansion, GPtrArray *list, const void *item);

/* The first step of each kind of element. */
Step start_param, start_dimension, start_let, start_struct, start_input, start_buffer, start_const,
    start_assert, start_map, start_builtin, start_kernel, start_for, start_repeat, start_carry, start_if,
    start_use, start_program;

/* asserts.c: fails the run unless a scalar is from 0 to `most`. `what` says what it is. */
bool add_range_check(Expansion *expansion, ElementTask *task, const Region *value, int64_t most,
                     const char *what);

/* params.c: assumes the dimensions that nothing has bound. */
void close_dimensions(Expansion *expansion);

/* buffers.c: whether an input or output may stand where it does. */
bool check_port(Expansion *expansion, const ElementTask *task);

/* inputs.c */
/* Adds a ready input to the graph's list. */
void list_input(Expansion *expansion, const ElementTask *task);
void input_form(Expansion *expansion, const ElementTask *task, InputForm *form);
/* Fails for each input that still lacks the data which would say what it is. */
void refuse_unbound_input(Expansion *expansion, ElementTask *task);

/* uses.c */

/* The <arg> of the <use> that names what the task declares, or NULL. */
const Element *task_wire(const ElementTask *task);
/* Sets the context's scope to the one around the <use>. */
void look_outside(Expansion *expansion, const ElementTask *task);
Step export_output;
/* The graph that a <use> names, or NULL. */
const Document *used_document(Expansion *expansion, Context *context, const Document *from,
                              const Element *use);

/* unroll.c: counts `copies` of the element's children against the limit, before they are made. */
bool reserve_elements(Expansion *expansion, const ElementTask *task, const Document *document,
                      const Element *element, double copies);

/* loops.c */
/* The depth of a loop directly inside this one, which may be NULL. */
int nest_depth(const LoopScope *nest);

/* selections.c */
extern const Surroundings expansion_surroundings;

/* launches.c */
bool evaluate_launch(Expansion *expansion, ElementTask *task, Kernel *kernel);

/* programs.c */
const Entry *kernel_entry(Expansion *expansion, const ElementTask *task);
/* False only if neither the source nor a define has that name as a word, and nothing is included. */
bool program_may_name(Expansion *expansion, const Program *program, const char *name);
