/* Writes symbolic values as the terms of a stage. Each integer gets the narrowest type that holds its
 * range. */
#pragma once

#include "clc/pieces.h"
#include "ir/builder.h"
#include "ir/pipeline.h"

typedef struct TermWriter TermWriter;

struct TermWriter {
    Pipeline *pipeline;
    Code *code;
    const Domain *domain;
    Term *(*load)(TermWriter *writer, Sym *load);    /* gives a term of the load's type */
    Term *(*hoist)(TermWriter *writer, Sym *result); /* the same for a loop that many points would repeat */
    void *data;

    Objection objection; /* the first; the terms then mean nothing */
    GHashTable *terms[SCALAR_COUNT];
    GHashTable *needed;  /* Sym */
    GHashTable *loops;   /* each state and counter, to its SymLoop */
    GHashTable *updates; /* a SymLoop to its last update */
};

/* The extents of the axes along which a value may change, and ones for the others. */
Shape domain_shape_for(const Domain *domain, Sym *sym);

/* The members above `objection` are set already. */
void term_writer_start(TermWriter *writer, Arena *arena);

/* Every value must be announced before any is written, since a loop has only the states that are needed. */
void term_writer_announce(TermWriter *writer, Sym *sym);

/* An integer is taken modulo the type's size. */
Term *term_write(TermWriter *writer, Sym *sym, Scalar type);
