/* What can be said of a kernel from its tree alone, whatever its launch and arguments. */
#pragma once

#include "clc/tree.h"

typedef struct {
    int dimensions;       /* the highest that it may name in a work-item function, plus one */
    bool knows_only_id;   /* it asks for nothing but get_global_id, and its work-items share nothing */
    bool knows_groups;    /* it asks about its work-group */
    bool needs_alignment; /* it may count on a pointer being more aligned than its type says */
} KernelSurvey;

/* Without a tree, the worst is assumed. */
KernelSurvey survey_kernel(const Entry *entry);

/* Whether the kernel, or a function that it calls, has this whole number written in it. */
bool survey_has_literal(const Entry *entry, int64_t value);

/* What the kernel's code, and that of the functions it calls, may do through a pointer or image. */
typedef struct {
    bool reads, writes;
    bool as_floats, as_integers, as_signed; /* the pixels of an image */
} ParameterUse;

/* Without a tree, everything. */
ParameterUse survey_parameter(const Entry *entry, int index);

/* The type of a parameter's value or pointee; NULL if the entry has no tree. */
const CType *parameter_ctype(const Entry *entry, int index);
