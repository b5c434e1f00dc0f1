#include "clc/translate.h"

#include "clc/footprint.h"
#include "clc/terms.h"

enum {
    LARGEST_STAGE = 6000, /* values */
    DEEPEST_TEST = 3,
};

typedef struct {
    Views *views;
    const Task *task;
    Execution *execution;
    Symbols *symbols;
    Scope *scope;
    Cutting *cuttings; /* by argument; without pieces for one that has no `out` */
    Region *outputs;
} Translation;

/* Adds the strides of at least `least` with which indices and counters move a place, on any side of a
 * test. */
static void add_strides(Sym *place, int64_t scale, int64_t least, int depth, GArray *strides)
{
    Addend single;
    int count;
    const Addend *addends = sym_addends(place, &single, &count);
    for (int i = 0; i < count && ABS(scale) <= G_MAXINT && ABS(addends[i].factor) <= G_MAXUINT; i++) {
        Sym *atom = addends[i].atom;
        int64_t stride = ABS(scale * addends[i].factor);
        bool chooses = atom->kind == SYM_SELECT ||
                       (atom->kind == SYM_EXACT && (atom->op == OP_MIN || atom->op == OP_MAX));
        if (stride >= least)
            g_array_append_val(strides, stride);
        for (int side = 0; side < 2 && chooses && depth > 0; side++)
            add_strides(atom->args[side + (atom->kind == SYM_SELECT)], stride, least, depth - 1, strides);
    }
}

static bool is_plain(Sym *position)
{
    g_autoptr(GArray) strides = g_array_new(false, false, sizeof(int64_t));
    add_strides(position, 1, 2, DEEPEST_TEST, strides);
    return strides->len == 0;
}

/* Sets the positions of a load, and says whether they are there at all and whether they step by ones. */
static bool try_layout(Symbols *symbols, const Layout *layout, Sym *load, Sym **positions, bool *plain)
{
    if (!layout_find_part(layout, load->args[0], load->type, &(Part){0}) ||
        !layout_positions(symbols, layout, load->args[0], positions))
        return false;
    *plain = true;
    for (int axis = 0; axis < layout->shape.rank; axis++)
        *plain = *plain && is_plain(positions[axis]);
    return true;
}

/* The layouts to try for a load, best first: the array's own, the views that other kernels have of it, one
 * that follows the load's own strides, and a flat one. */
static GArray *layouts_for(const Translation *translation, const Arg *arg, Sym *load)
{
    GArray *layouts = arena_array(translation->symbols->arena, sizeof(Layout));
    Layout own = layout_of_arg(arg, &arg->in);
    g_array_append_val(layouts, own);
    int64_t size = (int64_t)scalar_size(load->type);
    if (!layout_is_whole(&own) || arg_extent(arg) % size != 0)
        return layouts;
    const GArray *known = translation->views->known;
    for (guint i = 0; i < known->len && region_is_whole(&arg->in); i++) {
        const View *view = &g_array_index(known, View, i);
        if (view->buffer == arg->in.buffer && view->view.buffer->shape.rank > 1)
            g_array_append_vals(layouts, (Layout[]){layout_of_arg(&(Arg){0}, &view->view)}, 1);
    }
    if (arg->out.buffer)
        g_array_append_val(layouts, translation->cuttings[load->index].layout);
    Sym *offset = load->args[0];
    Type type = layout_find_part(&own, offset, load->type, &(Part){0}) ? own.type : type_of(load->type);
    g_autoptr(GArray) strides = g_array_new(true, false, sizeof(int64_t));
    add_strides(offset, 1, SHORTEST_ROW * (int64_t)type_size(type), DEEPEST_TEST, strides);
    g_array_append_vals(
        layouts,
        (Layout[]){layout_refine(&own, type, (const int64_t *)strides->data), layout_flat(&own, type)}, 2);
    return layouts;
}

static const Layout *choose_layout(const Translation *translation, const Arg *arg, Sym *load, Sym **positions)
{
    const GArray *layouts = layouts_for(translation, arg, load);
    for (int fussy = 1; fussy >= 0; fussy--) {
        for (guint i = 0; i < layouts->len; i++) {
            const Layout *layout = &g_array_index(layouts, Layout, i);
            bool plain;
            if (try_layout(translation->symbols, layout, load, positions, &plain) && (plain || !fussy))
                return layout;
        }
    }
    return NULL;
}

static Term *write_load(TermWriter *writer, Sym *load)
{
    Translation *translation = writer->data;
    Symbols *symbols = translation->symbols;
    const Arg *arg = &translation->execution->kernel->args[load->index];
    Term *zero = term_const(writer->code, load->type, number_int(0)), *terms[MAX_RANK];
    if (!arg->in.buffer)
        return zero;
    Sym *positions[MAX_RANK];
    symbols->given = load->args[1];
    const Layout *layout = choose_layout(translation, arg, load, positions);
    symbols->given = symbols->yes;
    Shape shape = layout ? layout_box_shape(layout) : (Shape){0};
    for (int axis = 0; layout && !layout_is_whole(layout) && axis < shape.rank; axis++)
        if (!interval_within(sym_range(positions[axis], load->args[1]), (Interval){0, shape.dims[axis] - 1}))
            layout = NULL;
    if (!layout) {
        writer->objection = (Objection){arg->whole ? "it may load outside its region of a whole view"
                                                   : "it loads a number from an odd place in an array"};
        return zero;
    }

    Border borders[MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) {
        Sym *position = positions[axis];
        Border border = position_border(symbols, &position, shape.dims[axis], writer->domain->indices);
        bool inside = interval_within(position->range, (Interval){0, shape.dims[axis] - 1});
        /* Without a border of its own, a position that an int cannot hold is one that does not matter. */
        Scalar type = interval_within(position->range, scalar_range(SCALAR_INT)) ||
                              (!border && shape.dims[axis] <= G_MAXINT)
                          ? SCALAR_INT
                          : SCALAR_LONG;
        terms[axis] = term_write(writer, position, type);
        borders[axis] = inside ? BORDER_NONE : border ? border : BORDER_CLAMP;
    }
    Part part;
    layout_find_part(layout, load->args[0], load->type, &part);
    Region region = view_to_read(translation->views, translation->scope, translation->task, &arg->in,
                                 layout->type, &shape);
    Term *value = term_read(writer->code, &region, terms, borders, part);
    return part.scalar == load->type ? value
                                     : term_op(writer->code, OP_BITCAST, load->type, value, NULL, NULL);
}

/* Computes a value in a stage of its own, over only the axes that it depends on, and reads it from there. */
static Term *write_apart(TermWriter *outer, Sym *sym)
{
    Translation *translation = outer->data;
    Pipeline *pipeline = outer->pipeline;
    Domain domain = *outer->domain;
    domain.shape = domain_shape_for(&domain, sym);
    g_auto(Code) code;
    code_begin(&code, &domain.shape);
    TermWriter writer = {pipeline, &code, &domain, write_load, write_apart, translation};
    term_writer_start(&writer, code.arena);
    term_writer_announce(&writer, sym);
    Region region =
        pipeline_buffer(pipeline, translation->task->nodes[0]->name, type_of(sym->type), &domain.shape);
    if (!writer.objection.reason) {
        code_store(&code, code_access(&code, &region, NULL, NULL), 0, term_write(&writer, sym, sym->type),
                   NULL);
        g_ptr_array_add(translation->scope->tasks,
                        task_new_stage(pipeline, code_build(&code, pipeline->arena), translation->task));
    }
    outer->objection = outer->objection.reason ? outer->objection : writer.objection;
    Term *positions[MAX_RANK];
    for (int axis = 0; axis < domain.shape.rank; axis++)
        positions[axis] =
            domain.shape.dims[axis] > 1 ? term_axis(outer->code, axis) : term_size(outer->code, 0);
    return term_read(outer->code, &region, positions, NULL, (Part){sym->type});
}

static void store_piece(TermWriter *writer, const Piece *piece)
{
    const Translation *translation = writer->data;
    Region region = translation->outputs[piece->argument];
    int rank = region.buffer->shape.rank;
    Span *box = ARENA_COPY(writer->pipeline->arena, Span, region.box, rank);
    Term *positions[MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        box[axis] = (Span){box[axis].lo + piece->box[axis].lo, box[axis].lo + piece->box[axis].hi};
        positions[axis] =
            term_write(writer, piece->positions[axis], range_type(piece->positions[axis]->range));
    }
    if (!region.moves)
        region.box = region.reach = box;
    const Read *write = code_access(writer->code, &region, positions, NULL);
    for (int i = 0; i < type_part_count(region.buffer->type); i++) {
        Part part = type_part(region.buffer->type, i);
        code_store(writer->code, write, (int)part.offset, term_write(writer, piece->values[i], part.scalar),
                   NULL);
    }
}

static Objection add_stage(Translation *translation, const Domain *domain)
{
    Pipeline *pipeline = translation->views->pipeline;
    g_auto(Code) code;
    code_begin(&code, &domain->shape);
    TermWriter writer = {pipeline, &code, domain, write_load, write_apart, translation};
    term_writer_start(&writer, code.arena);
    GPtrArray *pieces = arena_list(code.arena);
    for (int i = 0; i < translation->execution->kernel->arg_count; i++) {
        const Cutting *cutting = &translation->cuttings[i];
        for (guint at = 0; cutting->pieces && at < cutting->pieces->len; at++) {
            Piece *piece = &g_array_index(cutting->pieces, Piece, at);
            for (int part = 0; piece->domain == domain && part < type_part_count(cutting->layout.type);
                 part++)
                term_writer_announce(&writer, piece->values[part]);
            if (piece->domain == domain)
                g_ptr_array_add(pieces, piece);
        }
    }
    if (g_hash_table_size(writer.needed) > LARGEST_STAGE)
        return (Objection){"it is too long once its loops are unrolled"};
    FOR_EACH (Piece, piece, pieces)
        if (!writer.objection.reason)
            store_piece(&writer, piece);
    if (pieces->len > 0 && !writer.objection.reason)
        g_ptr_array_add(translation->scope->tasks,
                        task_new_stage(pipeline, code_build(&code, pipeline->arena), translation->task));
    return writer.objection;
}

static const char *cut(Translation *translation, int argument, GPtrArray *domains)
{
    const Arg *arg = &translation->execution->kernel->args[argument];
    Cutting *cutting = &translation->cuttings[argument];
    if (arg->whole && arg_region(arg)->moves)
        return "it has a whole view of a region that moves";
    FOR_USES (use, translation->execution->results)
        if (use->argument == argument && !arg->out.buffer)
            return "it may store to an `in`";
    if (!arg->out.buffer || region_count(&arg->out) == 0)
        return NULL;
    const char *trouble = cut_argument(translation->execution, argument, domains, cutting);
    if (trouble)
        return trouble;
    if (cutting->pieces->len > 1 && arg->out.moves)
        return "it stores to parts of a region that moves";
    return cutting->contended && cutting->divides ? "its stores do not fall into boxes of the array" : NULL;
}

Objection translate_launch(Views *views, const Task *task, Execution *execution, Scope *scope)
{
    Arena *arena = execution->symbols.arena;
    const Kernel *kernel = execution->kernel;
    if (execution->findings.objection.reason || execution->conflict.reason)
        return execution->findings.objection.reason ? execution->findings.objection : execution->conflict;
    CertainFault fault;
    if (footprint_find_fault(execution, true, &fault) || footprint_find_fault(execution, false, &fault))
        return (Objection){fault.use->writes ? "it stores where it must not" : "it loads outside its region",
                           fault.use->where};

    Translation translation = {views,
                               task,
                               execution,
                               &execution->symbols,
                               scope,
                               ARENA_NEW(arena, Cutting, kernel->arg_count),
                               ARENA_NEW(arena, Region, kernel->arg_count)};
    GPtrArray *domains = arena_list(arena);
    Scope after = {arena_list(arena)};
    for (int i = 0; i < kernel->arg_count; i++) {
        const char *trouble = cut(&translation, i, domains);
        const Layout *layout = &translation.cuttings[i].layout;
        if (trouble)
            return (Objection){trouble};
        if (translation.cuttings[i].pieces)
            translation.outputs[i] = view_to_write(views, &after, task, &kernel->args[i].out, layout->type,
                                                   (Shape[]){layout_box_shape(layout)});
    }
    FOR_EACH (Domain, domain, domains) {
        Objection objection = add_stage(&translation, domain);
        if (objection.reason)
            return objection;
    }
    g_ptr_array_extend(scope->tasks, after.tasks, NULL, NULL);
    return (Objection){0};
}
