/* How large a graph may be. Each is far above real use; docs/limits.md lists them. */
#pragma once

enum {
    MAX_SOURCE_BYTES = 64 << 20,      /* of a graph or kernel file */
    MAX_NESTING = 200,                /* of elements, used graphs and brackets */
    MAX_VARIABLES = MAX_NESTING + 16, /* of loops, and after them those that one node reads from data */
    MAX_BRACES = 4,                   /* one inside another */
    MAX_ELEMENTS = 10000000,          /* once <for> and <use> are expanded; also steps checked one by one */
    ELEMENT_BYTES = 1000,             /* of expressions that count as one more element */
    MAX_OPERATIONS = 1000000,         /* in one stage */
    MAX_FORMULA = 1000,               /* operations on a <repeat> variable in one value */
    MAX_RECORD_PARTS = 65536,         /* numbers in one struct */
    MAX_FIELDS = 1024,                /* of one struct, with those of the structs in it */
    MAX_ARGUMENTS = 4096,             /* and defines, of one kernel */
    MAX_ITEMS = 65536,                /* of a list, once its "for" clauses are written out */
    MAX_RANGES = 16,                  /* of sums, one inside another */
    MAX_GIVEN_STEPS = 2000000000,     /* of a <repeat> whose count comes from data */
    MAX_ERRORS = 50,                  /* reported at once */
    MAX_LISTED = 100,                 /* nodes of a cycle in its message */
};
