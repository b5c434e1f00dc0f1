#include "tiling/cost.h"

#include "schedule/cost.h"
#include "tiling/totals.h"

#include <math.h>

/* Seconds on one core, for each byte or each run of bytes that follow one another in a file. */
static const double READ_BYTE = 0.25e-9, READ_RUN = 3e-6, WRITE_BYTE = 0.7e-9, WRITE_RUN = 5e-6;
static const double REWRITE_BYTE = 0.25e-9; /* to pages that are in memory already */
static const double DECODE_BYTE = 3e-9, DECODE_CHUNK = 20e-6, COMBINE_BYTE = 0.2e-9;
/* Memory is slow to touch or pin for the first time. */
static const double FRESH_BYTE = 0.4e-9;

static const double TRANSFER_BYTE = 0.04e-9; /* to or from a device with memory of its own */
static const double TILE = 200e-6, NODE = 20e-6;
/* Each kind of tile has a plan and a program, which take this long even with the caches warm. */
static const double PROGRAM = 50e-3;
/* The optimiser builds a chain again for each node that it tries to fuse with it. */
static const double PAIR_OF_NODES = 2e-3;

static double bytes_in(const Piece *piece)
{
    return (double)box_count(piece->buffer->shape.rank, piece->box) * (double)type_size(piece->buffer->type);
}

static double runs_in(const Piece *piece)
{
    const Shape *shape = &piece->buffer->shape;
    double runs = 1;
    bool apart = false;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t length = piece->box[axis].hi - piece->box[axis].lo;
        runs *= apart ? (double)length : 1;
        apart |= length < shape->dims[axis];
    }
    return runs;
}

static double decoding_time(const Limits *limits, const Piece *piece, const Shape *chunk)
{
    double chunks = 1, bytes = (double)type_size(piece->buffer->type);
    for (int axis = 0; axis < chunk->rank; axis++) {
        int64_t length = chunk->dims[axis], first = piece->box[axis].lo / length;
        int64_t end = ceil_div(piece->box[axis].hi, length);
        chunks *= (double)(end - first);
        bytes *= (double)(MIN(end * length, piece->buffer->shape.dims[axis]) - first * length);
    }
    return (bytes * DECODE_BYTE + chunks * DECODE_CHUNK) / sqrt(limits->cores);
}

double cost_of_storing(const Buffer *buffer)
{
    return (double)buffer_bytes(buffer) * WRITE_BYTE + TILE;
}

double cost_of_planning(int64_t nodes)
{
    return PAIR_OF_NODES * (double)nodes * (double)nodes;
}

double saving_of_lodging(const Limits *limits, const Buffer *buffer)
{
    size_t bytes = buffer_bytes(buffer);
    return bytes <= limits->cached_bytes ? (double)bytes * (WRITE_BYTE - REWRITE_BYTE) : 0;
}

double cost_of_decoding(const Limits *limits, const Buffer *buffer)
{
    return (double)buffer_bytes(buffer) * DECODE_BYTE / sqrt(limits->cores);
}

static void add_reads(const Tile *tile, const Windows *windows, TileCost *cost, GPtrArray *to_decode)
{
    const Passes *passes = tile->pass->all;
    const Limits *limits = passes->flow->limits;
    const Shape *chunk = g_hash_table_lookup(passes->chunks, windows->buffer);
    double plain = 0, compressed = 0;
    for (guint i = 0; i < windows->boxes->len; i++) {
        const Piece *piece = &g_array_index(windows->boxes, Piece, i);
        cost->bytes_read += bytes_in(piece);
        plain += bytes_in(piece) * READ_BYTE + runs_in(piece) * READ_RUN;
        compressed += chunk ? decoding_time(limits, piece, chunk) : 0;
    }
    if (chunk)
        plain += (cost_of_decoding(limits, windows->buffer) + cost_of_storing(windows->buffer)) /
                 (double)pass_tile_count(tile->pass);
    if (chunk && plain < compressed && to_decode)
        g_ptr_array_add(to_decode, (void *)windows->buffer);
    cost->reading += chunk ? MIN(plain, compressed) : plain;
}

TileCost tile_cost(const Tile *tile, GPtrArray *to_decode)
{
    const Limits *limits = tile->pass->all->flow->limits;
    TileCost cost = {.unsound = tile->unsound};
    FOR_EACH (const Windows, windows, tile->windows) {
        if (windows->origin == ORIGIN_STORED)
            add_reads(tile, windows, &cost, to_decode);
        for (guint i = 0; i < windows->boxes->len; i++) {
            double bytes = bytes_in(&g_array_index(windows->boxes, Piece, i));
            cost.temporaries += windows->origin == ORIGIN_STORED ? 0 : bytes;
            cost.largest = MAX(cost.largest, bytes);
        }
    }
    for (guint i = 0; i < tile->sinks->len; i++) {
        const Sink *sink = &g_array_index(tile->sinks, Sink, i);
        double bytes = bytes_in(&sink->piece);
        cost.bytes_written += bytes;
        cost.bytes_combined += sink->combine ? bytes : 0;
        cost.writing +=
            sink->combine ? bytes * COMBINE_BYTE : bytes * WRITE_BYTE + runs_in(&sink->piece) * WRITE_RUN;
        cost.totals += sink->combine ? (double)totals_bytes(sink->piece.buffer) : 0;
    }
    /* A state passes through the host, as the ports at the ends of its axis do. */
    for (guint i = 0; i < tile->parts.states->len; i++) {
        const State *state = &g_array_index(tile->parts.states, State, i);
        double in = state->in ? (double)buffer_bytes(state->in) : 0,
               out = state->out ? (double)buffer_bytes(state->out) : 0;
        cost.bytes_read += in;
        cost.bytes_written += out;
        cost.temporaries -= in;
        cost.reading += in * READ_BYTE;
        cost.writing += out * READ_BYTE;
        cost.totals += MAX(in, out);
    }
    cost.temporaries = MAX(cost.temporaries - cost.bytes_written, 0);
    double ports = cost.bytes_read + cost.bytes_written;
    cost.computing =
        TILE + NODE * tile->parts.nodes->len + (limits->target.shares_memory ? 0 : ports * TRANSFER_BYTE) +
        cost_seconds(&limits->target, (Cost){ports + cost.temporaries / 2, tile->parts.work, INFINITY});
    return cost;
}

double cost_of_pass(const Pass *pass, const TileCost *cost, int lanes)
{
    const Limits *limits = pass->all->flow->limits;
    double tiles = pass_whole_tiles(pass), count = (double)pass_tile_count(pass);
    double workers = pass_ordered_axis(pass) >= 0 ? 1 : limits->devices * limits->ranks;
    double rounds = tiles / count * ceil(count / workers), busy = MIN(lanes, ceil(count / workers));
    double moving = cost->reading + cost->writing;
    double threads = MIN(busy, MAX((double)limits->cores / limits->devices, 1));
    /* A CPU device and the threads that read and write share the cores. */
    double each = limits->target.cpu ? cost->computing + moving / threads
                                     : MAX(cost->computing, (cost->computing + moving) / threads);
    return PROGRAM * pass_kinds_of_tile(pass) + rounds * each + moving +
           busy * (cost->bytes_read + cost->bytes_written) * FRESH_BYTE;
}
