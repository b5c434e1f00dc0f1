/* <iir>: a cascade of recursive filters. kernels/iir.cl explains how one line is shared among work-items. */
#include "node.h"

enum { IN, SECTIONS, OUT, AXIS, INITIAL, FINAL };

enum {
    COEFFICIENTS = 6,
    MOST_SECTIONS = 8, /* in one pass, whose state stays in registers */
    CPU_PIECE = 1040,  /* not a power of two, so that 16 pieces do not compete for one set of the cache */
    GPU_PIECE = 256,
    GPU_UNIT_TRACKS = 512,
    CPU_BUNDLE = 1 << 12,
    GPU_BUNDLE = 16,
};

static int axis_of(const Builtin *node)
{
    return axis_at(&node->values[AXIS], 0, node->values[IN].region.rank);
}

/* As SciPy's zi: the sections, and then the input's axes with 2 in place of the filtered one. */
static Shape state_shape(const Builtin *node)
{
    Shape in = region_shape(&node->values[IN].region);
    Shape shape = {in.rank + 1, {region_count(&node->values[SECTIONS].region) / COEFFICIENTS}};
    for (int axis = 0; axis < in.rank; axis++)
        shape.dims[axis + 1] = axis == axis_of(node) ? 2 : in.dims[axis];
    return shape;
}

static bool infer(const Builtin *node, Result *results, GError **error)
{
    const Region *in = &node->values[IN].region, *sections = &node->values[SECTIONS].region;
    Shape rows = region_shape(sections);
    if (!check_elements(node, IN, TAKES_VECTORS | TAKES_COMPLEX, error) ||
        !check_elements(node, SECTIONS, TAKES_SCALARS, error) || !check_axis(node, AXIS, in->rank, error) ||
        !check_rank(node, in->rank, 1, error))
        return false;
    if (rows.rank < 1 || rows.rank > 2 || rows.dims[rows.rank - 1] != COEFFICIENTS ||
        shape_count(&rows) == 0) {
        g_autofree char *found = shape_text(&rows);
        return node_fail(
            node, error,
            "has sections of shape %s\ngive a row of b0, b1, b2, a0, a1, a2 for each, as SciPy's "
            "output='sos' does",
            found);
    }
    /* NumPy's promotion of the two, unless `out` is declared otherwise. */
    Scalar given = in->buffer->type.scalar, declared = float_scalar(SCALAR_INT, results[0].type, SCALAR_INT);
    bool wide =
        sections->buffer->type.scalar == SCALAR_DOUBLE || (given != SCALAR_FLOAT && scalar_size(given) >= 4);
    Scalar real = wide || declared == SCALAR_DOUBLE ? SCALAR_DOUBLE : SCALAR_FLOAT;
    if (declared == SCALAR_FLOAT && given != SCALAR_DOUBLE && sections->buffer->type.scalar != SCALAR_DOUBLE)
        real = SCALAR_FLOAT;
    results[0] = (Result){type_with(in->buffer->type, real), true, region_shape(in)};
    results[1] = (Result){results[0].type, true, state_shape(node)};
    return check_state(node, INITIAL, &results[1], error);
}

/* Some of the sections, and their part of the states, which may have no buffers. */
typedef struct {
    Region in, out, sections, initial, final;
    Lines lines;
    int64_t count;
} Cascade;

typedef struct {
    const Program *program;
    int64_t order; /* the numbers in a state */
} Carrier;

static Region new_states(Steps *steps, const Carrier *carrier, int64_t count)
{
    return new_list(steps, "states", widest_float(steps), count * carrier->order);
}

/* Returns the state at the start of each piece. Recurses on bundles of pieces, as if they were longer
 * pieces. */
static Region add_carries(Steps *steps, const Carrier *carrier, Region matrix, Region ends, Lines pieces)
{
    int64_t bundle = steps->target->cpu ? CPU_BUNDLE : GPU_BUNDLE, bundles = ceil_div(pieces.length, bundle);
    int64_t lines = pieces.outer * pieces.inner,
            groups = groups_for(steps, lines * bundles, MIN(bundle, pieces.length) * carrier->order);
    Region none = {0}, starts = new_states(steps, carrier, lines * pieces.length), bundle_starts = none;
    if (bundles > 1) {
        Region power = new_states(steps, carrier, carrier->order),
               bundle_ends = new_states(steps, carrier, lines * bundles);
        add_launch(steps, carrier->program, "raise_matrix", groups_for(steps, carrier->order, bundle),
                   ARGS(reads(steps, matrix), writes(steps, power), long_arg(steps, bundle)));
        add_launch(steps, carrier->program, "carry_states", groups,
                   ARGS(reads(steps, matrix), reads(steps, ends), reads(steps, none),
                        writes(steps, bundle_ends), writes(steps, none), LINES_ARGS(steps, pieces),
                        long_arg(steps, bundle)));
        bundle_starts =
            add_carries(steps, carrier, power, bundle_ends, (Lines){pieces.outer, bundles, pieces.inner});
    }
    add_launch(steps, carrier->program, "carry_states", groups,
               ARGS(reads(steps, matrix), reads(steps, ends), reads(steps, bundle_starts),
                    writes(steps, none), writes(steps, starts), LINES_ARGS(steps, pieces),
                    long_arg(steps, bundle)));
    return starts;
}

static void add_cascade(Steps *steps, const Cascade *c)
{
    bool cpu = steps->target->cpu;
    int64_t lines = c->lines.outer * c->lines.inner, lanes = cpu ? 16 : 1,
            piece = cpu ? CPU_PIECE : GPU_PIECE;
    bool fills_device = lines >= (cpu ? lanes : GPU_UNIT_TRACKS) * steps->target->compute_units;
    if ((fills_device && !steps->target->most_turns) || c->lines.length < 3 * piece)
        piece = c->lines.length;
    Lines pieces = {c->lines.outer, ceil_div(c->lines.length, piece), c->lines.inner};
    Carrier carrier = {
        load_program(steps, "iir",
                     DEFINES("IN", scalar_name(c->in.buffer->type.scalar), "REAL",
                             scalar_name(c->out.buffer->type.scalar), "WIDEST",
                             scalar_name(widest_float(steps)), "SECTIONS", number_word(steps, c->count),
                             "FINAL", c->final.buffer ? "1" : "0")),
        2 * c->count};
    int64_t groups = groups_for(steps, ceil_div(lines * pieces.length, lanes), lanes * piece);
    Arg in = reads(steps, c->in), sections = reads(steps, c->sections), initial = reads(steps, c->initial);
    Region none = {0}, starts = none;
    if (pieces.length > 1) {
        Region ends = new_states(steps, &carrier, lines * pieces.length),
               matrix = new_states(steps, &carrier, carrier.order);
        add_launch(steps, carrier.program, "filter_pieces", groups,
                   ARGS(in, sections, initial, reads(steps, none), writes(steps, ends), writes(steps, none),
                        writes(steps, none), LINES_ARGS(steps, c->lines), long_arg(steps, piece),
                        long_arg(steps, pieces.length)));
        add_launch(steps, carrier.program, "find_matrix", groups_for(steps, carrier.order, piece),
                   ARGS(sections, writes(steps, matrix), long_arg(steps, piece)));
        starts = add_carries(steps, &carrier, matrix, ends, pieces);
    }
    add_launch(steps, carrier.program, "filter_pieces", groups,
               ARGS(in, sections, initial, reads(steps, starts), writes(steps, none), writes(steps, c->out),
                    writes(steps, c->final), LINES_ARGS(steps, c->lines), long_arg(steps, piece),
                    long_arg(steps, pieces.length)));
}

static void add_plain_cascade(Steps *steps, const Cascade *c)
{
    const Program *program = load_program(steps, "plain_iir",
                                          DEFINES("IN", scalar_name(c->in.buffer->type.scalar), "REAL",
                                                  scalar_name(c->out.buffer->type.scalar)));
    add_launch(
        steps, program, "plain_iir", groups_for(steps, c->lines.outer * c->lines.inner, c->lines.length),
        ARGS(reads(steps, c->in), reads(steps, c->sections), reads(steps, c->initial), writes(steps, c->out),
             writes(steps, c->final), LINES_ARGS(steps, c->lines), long_arg(steps, c->count)));
}

static Region some_sections(Steps *steps, Region region, int64_t first, int64_t count)
{
    return region.buffer ? region_slice(steps->arena, &region, 0, first, first + count) : region;
}

static bool lower(const Builtin *node, Lowering *lowering, GError **error)
{
    Steps steps = steps_begin(node, lowering, error);
    Region in = without_half(&steps, node->values[IN].region), out = node->values[OUT].region;
    Region initial = node->values[INITIAL].region, final = node->values[FINAL].region;
    Type type = out.buffer->type;
    if (region_count(&out) == 0) {
        initial.buffer ? add_copy(&steps, final, initial) : add_zeros(&steps, final);
        return steps.ok;
    }
    if (initial.buffer)
        initial = converted(&steps, initial, type);
    Region sections = converted(&steps, node->values[SECTIONS].region, type_of(type.scalar));
    if (sections.rank == 1)
        sections = region_add_axis(steps.arena, &sections, 0);
    Shape shape = region_shape(&in);
    Lines lines = lines_along(&shape, axis_of(node));
    lines.inner *= type_slots(type);

    int64_t total = region_count(&sections) / COEFFICIENTS,
            each = ceil_div(total, ceil_div(total, MOST_SECTIONS));
    for (int64_t first = 0; first < total; first += each) {
        int64_t count = MIN(each, total - first);
        Cascade cascade = {in,
                           first + count == total ? out : new_array(&steps, "pass", type, &shape),
                           some_sections(&steps, sections, first, count),
                           some_sections(&steps, initial, first, count),
                           some_sections(&steps, final, first, count),
                           lines,
                           count};
        (steps.plain ? add_plain_cascade : add_cascade)(&steps, &cascade);
        in = cascade.out;
    }
    return steps.ok;
}

static void divide(const Builtin *node, Division *division)
{
    int filtered = axis_of(node);
    divide_like(node, IN, division, 2 * (double)region_count(&node->values[SECTIONS].region));
    follow_domain(node, OUT, division);
    for (int axis = 0; axis < division->domain.rank; axis++)
        if (axis != filtered)
            division->follows[INITIAL][axis + 1] = division->follows[FINAL][axis + 1] = (int8_t)axis;
    division->ordered = 1U << filtered;
    division->initial = INITIAL;
    division->final = FINAL;
    division->state_type = node->values[OUT].region.buffer->type;
    division->state_shape = state_shape(node);
}

const NodeType iir_node = {
    .name = "iir",
    .summary = "A recursive filter in second-order sections, as scipy.signal.sosfilt.",
    .help = "The result is double if the input or the sections are, or if the input holds integers of 32 "
            "bits or more; otherwise it "
            "is float. Each lane of a vector is filtered by itself. To filter a signal that arrives in "
            "blocks, give each block the "
            "`final` state of the one before it as its `initial` state.",
    .example =
        "<graph name=\"low_pass\">\n"
        "  <input name=\"signal\" type=\"float\" shape=\"n\"/>\n"
        "  <output name=\"smooth\"/>\n"
        "  <const name=\"butterworth\" shape=\"1, 6\">0.02008 0.04017 0.02008  1 -1.56102 0.64135</const>\n"
        "  <iir in=\"signal\" sections=\"butterworth\" out=\"smooth\"/>\n"
        "</graph>\n",
    .attributes =
        (const Attribute[]){
            [IN] = {"in", ATTRIBUTE_IN, "Real or complex numbers, or vectors.", .required = true},
            [SECTIONS] = {"sections", ATTRIBUTE_IN, "A row of b0, b1, b2, a0, a1, a2 for each section.",
                          .required = true},
            [OUT] = {"out", ATTRIBUTE_OUT, "The filtered values.", .required = true},
            [AXIS] = {"axis", ATTRIBUTE_INTEGERS, "The axis to filter along.", .fallback = "-1"},
            [INITIAL] = {"initial", ATTRIBUTE_IN,
                         "The state at the start, as SciPy's `zi`: an axis for the sections, then the shape "
                         "of `in` with 2 in place of "
                         "`axis`. When absent, zeros."},
            [FINAL] = {"final", ATTRIBUTE_OUT, "The state at the end, in the same shape."},
            {0},
        },
    .infer = infer,
    .lower = lower,
    .divide = divide,
};
