/* The OpenCL memory objects behind the storages and views of one instance. */
#pragma once

#include "plan/plan.h"
#include "runtime/device.h"

typedef struct Cell Cell;

/* What stands behind one storage. */
struct Cell {
    cl_mem whole;      /* NULL while it is empty */
    uint64_t serial;   /* never 0, and new each time the cell is filled */
    GHashTable *parts; /* View -> sub-buffer; or NULL */
    void *pages;       /* host memory of its own behind `whole`, or NULL */
    bool borrowed;     /* `whole` is, or lies in, someone else's memory */
    Cell *meaning;     /* itself; for a carry, the cell that it stands for in this step */
};

typedef struct {
    const Device *device;
    const Plan *plan;
    Cell *cells; /* by storage id */
    uint64_t serials;
    bool complete; /* no cell is empty */
} Memory;

void memory_init(Memory *memory, const Device *device, const Plan *plan);
void memory_clear(Memory *memory);

static inline Cell *memory_cell(const Memory *memory, const Storage *storage)
{
    return memory->cells[storage->id].meaning;
}

/* Each of these replaces what the storage had. */
void memory_empty(Memory *memory, const Storage *storage);
void memory_borrow(Memory *memory, const Storage *storage, cl_mem object);
bool memory_wrap(Memory *memory, const Storage *storage, void *host, GError **error);

/* Gives every empty storage memory of its own, and consts their data. */
bool memory_complete(Memory *memory, GError **error);

/* The object that a view stands for now. A sub-buffer is made when it is first wanted. */
cl_mem memory_view(Memory *memory, const View *view, GError **error);
