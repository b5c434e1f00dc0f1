/* For passes that put a loop's steps inside a stage: its variable, which the host knew, becomes a term. */
#pragma once

#include "ir/builder.h"
#include "ir/pipeline.h"

typedef struct {
    Pipeline *pipeline;
    const Loop *loop;
    Term *term;  /* counts the steps from 0 */
    bool failed; /* something that changes with the step could not be had from that */
} StepTerm;

/* An access of a region that moves with the loop, as one of all that it reaches. Narrows *inside as
 * read_source does. */
const Read *step_access(StepTerm *step, Code *code, const Read *read, Term **inside);

/* A Replacement's answer for a host value or a load that changes with the step; otherwise NULL. */
Term *step_value(StepTerm *step, Code *code, const Instr *instr, const Read *read);
