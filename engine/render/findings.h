/* What a timeline shows: the one analysis behind the table and the report. */
#pragma once

#include "render/chart.h"

typedef struct {
    const char *topic, *text;
} Finding;

/* How much one stage of a batch's pipeline had to do while items were in flight. */
typedef struct {
    const char *name;
    int workers; /* 0 on the device */
    double busy; /* from 0 to 1 */
} Load;

typedef struct {
    const Outline *outline; /* the one with the most time, or NULL */
    Chart chart;
    GPtrArray *tasks;  /* Task: those that ran, the longest first */
    bool *critical;    /* by task id: on the outline's longest path, by measured times */
    GArray *loads;     /* Load: the busiest first; none unless it is a batch */
    const Load *limit; /* one of them, or NULL */
    GArray *summary;   /* Finding */
} Findings;

Findings findings_new(Arena *arena, const Timeline *timeline);

/* A task's figures as both forms show them. */
enum { COLUMN_COUNT = 6 };
extern const char *const findings_columns[COLUMN_COUNT];
void findings_cells(Arena *arena, const Timeline *timeline, const Task *task,
                    const char *cells[COLUMN_COUNT]);
