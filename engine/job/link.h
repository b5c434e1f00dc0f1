/* What a job has bound to one input or output. */
#pragma once

#include "io/convert.h"
#include "io/read.h"
#include "job/handles.h"
#include "lang/expand/expand.h"

typedef struct Link {
    char *name;
    bool input;
    bool given_up;              /* see cldag_job_give_up */
    const Buffer *buffer;       /* in the job's present graph, or NULL */
    const cldag_layout *layout; /* of that buffer, once someone has asked */
    bool attached;              /* the job's instance knows where the data is */

    /* A file, an array of the caller's, or neither. */
    char *path;
    cldag_array given;
    Type record;  /* what its layout came to, or unknown */
    Arena *arena; /* owns those; NULL without an array */

    Declared declared;      /* what `reader` or `ragged` was opened with */
    Reader *reader;         /* for an input file */
    Ragged *ragged;         /* for a ragged one */
    Conversion *conversion; /* for an input array of another type */
    Array *own;             /* data that was read or converted, or that an output receives */

    bool overwritten;    /* runs overwrite what was read from the file */
    bool spent;          /* and one has, so the file must be read again */
    struct Link *lender; /* NULL, or the input in whose memory runs leave this output */
} Link;

Link *link_new(const char *name, bool input);
void link_free(Link *link);

/* Forgets what was bound. */
void link_reset(Link *link);

/* Binds an array to a link that is reset. `record` is what its layout came to, in `arena`, which the link
 * takes. */
void link_take_array(Link *link, const cldag_array *array, Type record, Arena *arena);

static inline bool link_has_array(const Link *link)
{
    return link->given.type;
}

static inline bool link_is_bound(const Link *link)
{
    return link->path || link_has_array(link);
}

/* Adds the type and shape of an input's data to the bindings, opening its file if need be. */
bool link_describe(Link *link, const Document *document, Bindings *bindings, GError **error);

/* The array of a ragged file that stands behind NAME, NAME.offsets or NAME.shapes. */
const Array *link_ragged_part(const Link *link, const char *name);

/* Reads or converts an input, or checks or finds the room for an output. Needs `buffer`. */
bool link_load(Link *link, GError **error);

/* Where the data lies on the host after link_load, or NULL. */
void *link_host(const Link *link);

/* What passes to the file of an output from the inputs among `links`: see calibration_pass. It borrows from
 * their readers. */
Calibration links_calibration(const GPtrArray *links, const Buffer *output);
