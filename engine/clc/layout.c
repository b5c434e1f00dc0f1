#include "clc/layout.h"

#include "ir/pipeline.h"

enum { DEEPEST_CHOICE = 4, WIDEST_BORDER = 32 };

static Layout whole_layout(Type type, Shape shape)
{
    Layout layout = {type, shape};
    for (int axis = 0; axis < shape.rank; axis++)
        layout.box[axis] = (Span){0, shape.dims[axis]};
    return layout;
}

Layout layout_of_arg(const Arg *arg, const Region *region)
{
    if (!arg->whole)
        return whole_layout(region->buffer->type, box_shape(region));
    region = arg_region(arg);
    Layout layout = {region->buffer->type, region->buffer->shape};
    for (int axis = 0; axis < layout.shape.rank; axis++)
        layout.box[axis] = region->box[axis];
    return layout;
}

static int64_t layout_bytes(const Layout *layout)
{
    return shape_count(&layout->shape) * (int64_t)type_size(layout->type);
}

Layout layout_flat(const Layout *layout, Type type)
{
    return whole_layout(type, (Shape){1, {layout_bytes(layout) / (int64_t)type_size(type)}});
}

/* Cuts the axis that a stride falls in, if it divides evenly. */
static void add_stride(Shape *shape, int64_t element, int64_t stride)
{
    for (int axis = shape->rank - 1; axis >= 0 && shape->rank < MAX_RANK && stride % element == 0;
         element *= shape->dims[axis--]) {
        int64_t inner = stride / element;
        if (inner > 1 && inner < shape->dims[axis] && shape->dims[axis] % inner == 0) {
            for (int later = shape->rank++; later > axis; later--)
                shape->dims[later] = shape->dims[later - 1];
            shape->dims[axis] /= inner;
            shape->dims[axis + 1] = inner;
            return;
        }
    }
}

Layout layout_refine(const Layout *layout, Type type, const int64_t *strides)
{
    Shape shape = layout_flat(layout, type).shape;
    for (; *strides; strides++)
        add_stride(&shape, (int64_t)type_size(type), *strides);
    int64_t stride = (int64_t)type_size(layout->type);
    for (int axis = layout->shape.rank; axis-- > 0; stride *= layout->shape.dims[axis])
        add_stride(&shape, (int64_t)type_size(type), stride);
    return whole_layout(type, shape);
}

Shape layout_box_shape(const Layout *layout)
{
    Shape shape = {layout->shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = layout->box[axis].hi - layout->box[axis].lo;
    return shape;
}

bool layout_is_whole(const Layout *layout)
{
    return box_count(layout->shape.rank, layout->box) == shape_count(&layout->shape);
}

bool layout_find_part(const Layout *layout, Sym *offset, Scalar type, Part *part)
{
    Wide size = (Wide)type_size(layout->type),
         within = offset->constant - wide_floor_div(offset->constant, size) * size;
    for (int i = 0; i < type_part_count(layout->type) && sym_stride(offset) % size == 0; i++) {
        *part = type_part(layout->type, i);
        if ((Wide)part->offset == within)
            return scalar_size(part->scalar) == scalar_size(type);
    }
    return false;
}

static bool take_apart(Symbols *symbols, const Shape *shape, Sym *element, Sym **positions, int depth);

/* x == 0 ? i : i - 1 is taken apart on each side of its test. */
static bool take_choice_apart(Symbols *symbols, const Shape *shape, Sym *element, Addend choice,
                              Sym **positions, int depth)
{
    Sym *given = symbols->given, *atom = choice.atom, *rest = sym_add(symbols, element, -choice.factor, atom),
        *sides[2][MAX_RANK];
    bool selects = atom->kind == SYM_SELECT, apart = true;
    Sym *test =
        selects ? atom->args[0]
                : sym_compare(symbols, OP_LE, atom->args[atom->op == OP_MAX], atom->args[atom->op == OP_MIN]);
    for (int side = 0; side < 2 && apart; side++) {
        symbols->given = sym_all(symbols, given, side ? sym_not(symbols, test) : test);
        Sym *chosen =
            sym_without_overflow(symbols, sym_add(symbols, rest, choice.factor, atom->args[side + selects]));
        apart = take_apart(symbols, shape, chosen, sides[side], depth - 1);
    }
    symbols->given = given;
    for (int axis = 0; axis < shape->rank && apart; axis++)
        positions[axis] =
            sym_select(symbols, test, sym_plain(symbols, sides[0][axis]), sym_plain(symbols, sides[1][axis]));
    return apart;
}

static bool take_apart(Symbols *symbols, const Shape *shape, Sym *element, Sym **positions, int depth)
{
    int first = 0;
    while (first < shape->rank - 1 && shape->dims[first] == 1)
        positions[first++] = symbols->no;
    Sym *rest = element;
    int axis = shape->rank - 1;
    while (axis > first && sym_divide_evenly(symbols, rest, shape->dims[axis], &rest, &positions[axis]))
        axis--;
    if (axis <= first) {
        positions[first] = rest;
        return true;
    }
    Addend single;
    int count;
    const Addend *addends = sym_addends(element, &single, &count);
    for (int i = 0; i < count && depth > 0; i++) {
        Sym *atom = addends[i].atom;
        if (atom->kind == SYM_SELECT ||
            (atom->kind == SYM_EXACT && (atom->op == OP_MIN || atom->op == OP_MAX) &&
             !(atom->depends & ON_DATA)))
            return take_choice_apart(symbols, shape, element, addends[i], positions, depth);
    }
    return false;
}

bool layout_positions(Symbols *symbols, const Layout *layout, Sym *offset, Sym **positions)
{
    Sym *element, *within;
    if (!sym_divide_evenly(symbols, offset, (int64_t)type_size(layout->type), &element, &within) ||
        !take_apart(symbols, &layout->shape, element, positions, DEEPEST_CHOICE))
        return false;
    for (int axis = 0; axis < layout->shape.rank; axis++)
        positions[axis] = sym_plain(symbols, sym_plus(symbols, positions[axis], -layout->box[axis].lo));
    return true;
}

Sym *layout_offset(Symbols *symbols, const Layout *layout, Sym *const *positions)
{
    Sym *offset = symbols->no;
    int64_t stride = (int64_t)type_size(layout->type);
    for (int axis = layout->shape.rank; axis-- > 0; stride *= layout->shape.dims[axis])
        offset = sym_add(symbols, offset, stride, sym_plus(symbols, positions[axis], layout->box[axis].lo));
    return offset;
}

/* For a position that is outside by less than the extent. */
static Wide bordered(Border border, Wide position, int64_t extent)
{
    Wide edge = position < 0 ? 0 : extent - 1, outwards = position < 0 ? -1 : 1;
    return border == BORDER_CLAMP  ? edge
           : border == BORDER_WRAP ? position - outwards * extent
                                   : 2 * edge - position + (border == BORDER_REFLECT ? outwards : 0);
}

/* However it is spelt, a border is index + shift inside the array, and can be tried at each point outside. */
static Border try_border(Symbols *symbols, Sym **position, int64_t extent, Sym *index)
{
    static const Border borders[] = {BORDER_CLAMP, BORDER_WRAP, BORDER_MIRROR, BORDER_REFLECT};
    Wide last = index->range.most;
    Sym *middle = sym_with(symbols, *position, index, sym_integer(symbols, last / 2, false));
    Wide shift = middle->constant - last / 2;
    Interval inside = {MAX(-shift, 0), MIN(last, extent - 1 - shift)};
    if (!middle->known || inside.least >= inside.most ||
        inside.least + last - inside.most > MIN(WIDEST_BORDER, extent - 1))
        return BORDER_NONE;
    Sym *within = sym_variable(symbols, inside, ON_IDS);
    if (!sym_is(sym_add(symbols, sym_with(symbols, *position, index, within), -1, within), shift))
        return BORDER_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(borders); i++) {
        bool agrees = true;
        for (Wide at = 0; at <= last && agrees; at++) {
            if (at == inside.least)
                at = inside.most;
            else
                agrees = sym_is(sym_with(symbols, *position, index, sym_integer(symbols, at, false)),
                                bordered(borders[i], at + shift, extent));
        }
        if (agrees) {
            *position = sym_plus(symbols, index, shift);
            return borders[i];
        }
    }
    return BORDER_NONE;
}

Border position_border(Symbols *symbols, Sym **position, int64_t extent, Sym *const *indices)
{
    Border border = BORDER_NONE;
    for (Sym *at = *position; at->kind == SYM_EXACT && at->args[1]->known; at = *position) {
        Wide limit = at->args[1]->constant;
        if (at->op == OP_MOD && limit == extent && !border) {
            *position = sym_plain(
                symbols, sym_plus(symbols, at->args[0], at->args[0]->constant > extent / 2 ? -extent : 0));
            return BORDER_WRAP;
        }
        if (!(at->op == OP_MAX && limit <= 0) && !(at->op == OP_MIN && limit >= extent - 1))
            break;
        *position = sym_plain(symbols, at->args[0]);
        border = BORDER_CLAMP;
    }
    for (; !border && !sym_is_linear(*position) && ((*position)->depends & ~ON_AXES) == ON_IDS && *indices;
         indices++)
        border = (*indices)->known ? BORDER_NONE : try_border(symbols, position, extent, *indices);
    return border;
}
