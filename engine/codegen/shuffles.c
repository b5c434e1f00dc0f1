/* A CPU's loads and stores whose lanes are not one aligned run of memory, as whole vectors and shuffles. */
#include "codegen/writer.h"

const char *shuffle_text(Writer *writer, Scalar type, const char *const *sources, const int *picks, int lanes)
{
    int last = 0;
    for (int lane = 0; lane < lanes; lane++)
        last = MAX(last, picks[lane] / lanes);
    /* An instruction picks from two vectors, so the sources join one at a time. */
    const char *result = NULL;
    for (int source = MIN(last, 1); source <= last; source++) {
        const char *list = text(writer, "%s, %s", result ? result : sources[0], sources[source]);
        for (int lane = 0; lane < lanes; lane++) {
            int from = picks[lane] / lanes;
            list = text(writer, "%s, %d", list,
                        !result && from == 0 ? picks[lane]
                        : from == source     ? lanes + picks[lane] % lanes
                                             : lane);
        }
        result = define(writer, lanes_type(type, lanes), text(writer, "__builtin_shufflevector(%s)", list));
    }
    return result;
}

/* A CPU picks words from two registers in one instruction, but bytes only from one, 16 at a time. So where
 * there are more than two sources, they are widened. Returns the type that they then have. */
static Scalar widen(Writer *writer, Scalar type, const char **sources, int count)
{
    if (scalar_size(type) >= sizeof(int32_t) || type == SCALAR_HALF || count <= 2)
        return type;
    const char *wide = lanes_type(SCALAR_INT, writer->at.lanes);
    for (int i = 0; i < count; i++)
        sources[i] = define(writer, wide, text(writer, "convert_%s(%s)", wide, sources[i]));
    return SCALAR_INT;
}

static const char *narrowed(Writer *writer, Scalar type, const char *vector)
{
    return text(writer, "convert_%s(%s)", lanes_type(type, writer->at.lanes), vector);
}

const char *part_of_words(Writer *writer, Scalar type, const char *words, int place)
{
    return narrowed(writer, type, text(writer, "%s >> %d", words, 8 * (int)scalar_size(type) * place));
}

/* An even count takes fewer shuffles as two halves, which are then zipped. */
static void interleave(Writer *writer, Scalar type, const char **vectors, int count)
{
    int lanes = writer->at.lanes, picks[OPENCL_LANES], ways = count % 2 ? count : 2, each = count / ways;
    const char *parts[OPENCL_LANES][OPENCL_LANES / 2];
    for (int way = 0; way < ways; way++) {
        for (int i = 0; i < each; i++)
            parts[way][i] = vectors[i * ways + way];
        if (each > 1)
            interleave(writer, type, parts[way], each);
    }
    for (int run = 0; run < count; run++) {
        const char *sources[OPENCL_LANES];
        for (int way = 0; way < ways; way++)
            sources[way] = parts[way][run / ways];
        for (int lane = 0, place = run % ways * lanes; lane < lanes; lane++, place++)
            picks[lane] = place % ways * lanes + place / ways;
        vectors[run] = shuffle_text(writer, type, sources, picks, lanes);
    }
}

void vectors_interleave(Writer *writer, Scalar type, const char **vectors, int count)
{
    interleave(writer, widen(writer, type, vectors, count), vectors, count);
    for (int run = 0; run < count; run++)
        vectors[run] = narrowed(writer, type, vectors[run]);
}

Span shared_scalars(const Writer *writer, const Instr *load, int64_t step)
{
    const Nest *nest = &writer->at.nest;
    const Access *read = &nest->stage->reads[load->read];
    const Buffer *buffer = read->region.buffer;
    int64_t size = (int64_t)scalar_size(load->type);
    Span all = {0, 1};
    for (const Instr *other = nest->stage->code; other < nest->stage->code + nest->stage->code_count;
         other++) {
        const Access *near =
            other->op == OP_LOAD && other->type == load->type ? &nest->stage->reads[other->read] : NULL;
        bool beside = near && accesses_move_alike(read, near), within_row = false;
        int64_t bytes = other->offset - load->offset;
        for (int axis = 0; beside && axis < buffer->shape.rank; axis++) {
            int64_t offset = access_offset_between(read, near, axis);
            /* A tile's array has other strides. */
            within_row = within_row || axis == buffer->shape.rank - 1 ||
                         (buffer->id >= 0 && subscript_loop(nest, &read->at[axis]) == nest->x);
            Border border = read->at[axis].border;
            bool same_row =
                !within_row && offset == 0 &&
                (border == BORDER_NONE || box_equal(1, &read->region.box[axis], &near->region.box[axis]));
            beside = near->at[axis].border == border && (same_row || (within_row && border == BORDER_NONE));
            bytes += offset * shape_stride(&buffer->shape, axis) * (int64_t)type_size(buffer->type);
        }
        if (beside && bytes % size == 0)
            all = span_union(all, (Span){bytes / size, bytes / size + 1});
    }
    int64_t first = all.lo + -all.lo / step * step;
    return (Span){first, MIN(first + step, all.hi)};
}

/* `shared` is what the loads of one step take, counted from this one. */
static const char *load_every(Writer *writer, Scalar type, const char *space, const char *pointer, int step,
                              Span shared)
{
    int lanes = writer->at.lanes, count = 0, picks[OPENCL_LANES], starts[LONGEST_SHUFFLE];
    int low = MIN(0, step * (lanes - 1)) + (int)shared.lo, high = MAX(0, step * (lanes - 1)) + (int)shared.hi;
    const char *runs[LONGEST_SHUFFLE];
    for (; low + count * lanes < high; count++) {
        starts[count] = MIN(low + count * lanes, high - lanes);
        runs[count] = define(
            writer, lanes_type(type, lanes),
            load_run(writer, type, lanes, space, text(writer, "(%s + %d)", pointer, starts[count]), false));
    }
    Scalar wide = widen(writer, type, runs, count);
    /* Where all scalars are wanted, their loads share the work of taking every other one. */
    bool halves = shared.hi - shared.lo == step;
    int first = -low;
    for (; halves && step % 2 == 0; step /= 2, first /= 2) {
        for (int lane = 0; lane < lanes; lane++)
            picks[lane] = 2 * lane + first % 2;
        for (int run = 0; run < step / 2; run++)
            runs[run] = shuffle_text(writer, wide, &runs[2 * run], picks, lanes);
    }
    for (int lane = 0; lane < lanes; lane++) {
        int place = first + lane * step, run = place / lanes;
        picks[lane] = place + (low + run * lanes - starts[run]);
    }
    return narrowed(writer, type, shuffle_text(writer, wide, runs, picks, lanes));
}

const char *load_shuffled(Writer *writer, const Instr *load, const Address *address)
{
    int step = (int)address->step, each = (int)(sizeof(uint32_t) / scalar_size(load->type));
    Span shared = shared_scalars(writer, load, ABS(step));
    if (each < 2 || step % each != 0 || shared.hi - shared.lo != step || load->type == SCALAR_HALF)
        return load_every(writer, load->type, address->space, address->pointer, step, shared);
    /* Channels that fill whole words, as in RGBA pixels and stereo samples, are shifted out of them. */
    int word = (int)-shared.lo / each, place = (int)-shared.lo % each;
    const char *words =
        load_every(writer, SCALAR_UINT, address->space,
                   text(writer, "(%s const uint *)(%s - %d)", address->space, address->pointer, place),
                   step / each, (Span){-word, step / each - word});
    return part_of_words(writer, load->type, words, place);
}

const char *load_between(Writer *writer, Scalar type, const Address *address)
{
    int lanes = writer->at.lanes, picks[OPENCL_LANES];
    const char *runs[2];
    for (int run = 0; run < 2; run++)
        runs[run] =
            define(writer, lanes_type(type, lanes),
                   load_run(writer, type, lanes, address->space,
                            text(writer, "(%s + %d)", address->pointer, run * lanes - address->shift), true));
    for (int lane = 0; lane < lanes; lane++)
        picks[lane] = lane + address->shift;
    return shuffle_text(writer, type, runs, picks, lanes);
}
