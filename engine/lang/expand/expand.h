/* From a document and what the caller binds to it, to a checked graph. */
#pragma once

#include "ir/graph.h"
#include "lang/expand/document.h"

/* Values for a document's params and dimensions, and the types and shapes of the data for its inputs. Names
 * and texts are copied. Setting a name again replaces it. */
typedef struct Bindings Bindings;

Bindings *bindings_new(void);
Bindings *bindings_copy(const Bindings *bindings);
void bindings_free(Bindings *bindings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bindings, bindings_free)

/* `text` is a number or an expression of literals; several, with commas, for a vector; or a type's name. */
void bindings_set_value(Bindings *bindings, const char *name, const char *text);
/* The text that was set, or NULL. */
const char *bindings_value(const Bindings *bindings, const char *name);

/* `type` counts only if the input declares none: the caller converts the data to the type of the graph's
 * buffer. A vector's lanes are not an axis of `shape`. `source` names the data in messages, and may be NULL.
 * A ragged input is bound three times: NAME (total), NAME.offsets (count + 1), NAME.shapes (count, rank). */
void bindings_set_input(Bindings *bindings, const char *name, Type type, const Shape *shape,
                        const char *source);

/* Makes an intermediate buffer one more of the graph's outputs. One of a used graph is named as in
 * "gaussian.weights". The expansion fails with ERROR_USAGE unless just one has the name, outside all
 * loops. */
void bindings_expose(Bindings *bindings, const char *name);

/* What is known of an input before its data is read. */
typedef struct {
    Type type;    /* unknown if the data's own; a record belongs to the document */
    bool ranked;  /* it declares a shape, so shape.rank is set */
    Shape shape;  /* -1 for an extent that the bindings so far do not decide */
    int channels; /* 0 if absent */
    bool ragged;
} InputForm;

bool document_input_form(const Document *document, const Bindings *bindings, const char *name,
                         InputForm *form, GError **error);

typedef enum {
    /* Every input and every param without a default must be bound. An input whose declared type and shape
     * follow from the bindings counts as bound. */
    EXPAND_RUN,
    /* Sizes, types and values that are not bound are assumed, and listed in the graph's `assumed`. */
    EXPAND_CHECK,
    /* The same, but overlaps, gaps and cycles do not fail: they are listed in the graph's `faults`. A graph
     * with faults is only good for drawing. */
    EXPAND_DRAW,
} ExpandMode;

/* Fails with ERROR_USAGE for a wrong or missing binding, ERROR_DATA for data that does not fit the declared
 * shapes, and ERROR_GRAPH, with every independent fault, for a wrong graph. `bindings` may be NULL.
 * Free the graph with arena_free(graph->arena). */
Graph *graph_expand(const Document *document, const Bindings *bindings, ExpandMode mode, GError **error);
