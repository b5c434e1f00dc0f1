#include "random_graph.h"

/* Every buffer is h × w floats, so any of them can feed any other. */
typedef struct {
    GRand *random;
    GString *text;
    int h, w;
    int names;
    GArray *readable; /* int: the buffers b0, b1, … that are in sight */
} Writer;

typedef struct {
    int buffer, y, x, h, w;
} Box;

#define SAY(...) g_string_append_printf(writer->text, __VA_ARGS__)
#define BOX "b%d[%d:%d, %d:%d]"
#define BOUNDS(box) (box).buffer, (box).y, (box).y + (box).h, (box).x, (box).x + (box).w

static void write_buffers(Writer *writer, int count, int depth);

static int below(Writer *writer, int limit)
{
    return g_rand_int_range(writer->random, 0, limit);
}

/* Favours the latest, which makes chains as well as fans. */
static int any_buffer(Writer *writer)
{
    int count = (int)writer->readable->len;
    return g_array_index(writer->readable, int, count - 1 - below(writer, below(writer, 2) ? count : 1));
}

static Box any_box_like(Writer *writer, Box box)
{
    box.buffer = any_buffer(writer);
    if (below(writer, 2)) {
        box.y = below(writer, writer->h - box.h + 1);
        box.x = below(writer, writer->w - box.w + 1);
    }
    return box;
}

static int declare(Writer *writer, const char *element)
{
    SAY("<%s name='b%d' type='float' shape='%d, %d'/>\n", element, writer->names, writer->h, writer->w);
    return writer->names++;
}

static void write_kernel(Writer *writer, Box out, Box in, Box other)
{
    bool fusable = below(writer, 3) == 0;
    SAY("<kernel entry='k' global='%d'><source>kernel void k(global const float *a, global float *b, float s)"
        " { size_t i = get_global_id(0); b[i] += s * a[%s]; }</source>\n",
        out.h * out.w, fusable ? "i" : "i / 2");
    SAY("  <arg name='a' in='" BOX "'%s/>", BOUNDS(in), below(writer, 6) ? "" : " view='whole'");
    SAY(" <arg name='b' out='" BOX "'", BOUNDS(out));
    switch (below(writer, 6)) {
    case 0: SAY(" view='whole'"); break;
    case 1: SAY(" clear='no'"); break;
    case 2: SAY(" in='" BOX "'", BOUNDS(other)); break;
    default: break;
    }
    if (below(writer, 8))
        SAY("/> <arg name='s' value='2'/></kernel>\n");
    else
        SAY("/> <arg name='s' value='b%d[%d, %d]'/></kernel>\n", other.buffer, other.y, other.x);
}

static void write_node(Writer *writer, Box out)
{
    Box in = any_box_like(writer, out), other = any_box_like(writer, out);
    switch (below(writer, 8)) {
    case 0: SAY("<map out='" BOX "'>" BOX "</map>\n", BOUNDS(out), BOUNDS(in)); break;
    case 1:
    case 2:
        SAY("<map out='" BOX "'>" BOX " + " BOX "</map>\n", BOUNDS(out), BOUNDS(in), BOUNDS(other));
        break;
    case 3:
        SAY("<map out='" BOX "' index='y, x'>b%d[y - 1, x] + b%d[y, x + 1]</map>\n", BOUNDS(out), in.buffer,
            other.buffer);
        break;
    case 4:
        SAY("<reduce op='sum' in='" BOX "' axis='%d' keepdims='yes' out='r%d'/>", BOUNDS(in),
            below(writer, 2), writer->names);
        SAY(" <map out='" BOX "'>" BOX " / r%d</map>\n", BOUNDS(out), BOUNDS(in), writer->names++);
        break;
    default: write_kernel(writer, out, in, other);
    }
}

/* Cuts the box, mostly between rows, and gives each piece a writer. */
static void write_box(Writer *writer, Box box, int cuts)
{
    Box rest = box;
    int choice = cuts ? below(writer, 6) : 0;
    if (choice >= 3 && box.h > 1) {
        box.h = 1 + below(writer, box.h - 1);
        rest.y += box.h;
        rest.h -= box.h;
    } else if (choice == 2 && box.w > 1) {
        box.w = 1 + below(writer, box.w - 1);
        rest.x += box.w;
        rest.w -= box.w;
    } else {
        write_node(writer, box);
        return;
    }
    write_box(writer, box, cuts - 1);
    write_box(writer, rest, cuts - 1);
}

/* Writes all of a carry's `next` or, half of the time, only part. */
static void write_next(Writer *writer, int next, int depth)
{
    Box box = {next, 0, 0, writer->h, writer->w};
    int from = any_buffer(writer);
    switch (below(writer, 10)) {
    case 0: SAY("<map out='b%d[t%d %% %d]'>b%d[0] + 1</map>\n", next, depth, box.h, from); return;
    case 1: SAY("<map out='b%d[int(b1[0, 0]), ::2]'>b%d[0, ::2]</map>\n", next, from); return;
    case 2:
        SAY("<if test='b%d[0, 0] > 1'>\n", from);
        write_box(writer, box, 1);
        SAY("</if>\n");
        return;
    case 3:
    case 4: box.h = 1 + below(writer, box.h - 1); break;
    default: break;
    }
    write_box(writer, box, below(writer, 3));
}

/* Writes a buffer with interleaved writers, or in both branches of an <if>. */
static void write_twice(Writer *writer, Box box)
{
    int from = any_buffer(writer);
    if (below(writer, 2)) {
        SAY("<map out='b%d[:, ::2]'>b%d[::-1, ::2]</map>\n", box.buffer, from);
        SAY("<map out='b%d[:, 1::2]'>b%d[:, :-1:2] + 1</map>\n", box.buffer, box.buffer);
        return;
    }
    SAY("<if test='b%d[0, 0] > 1'>\n", from);
    write_box(writer, box, below(writer, 3));
    SAY("<else>\n");
    write_box(writer, box, below(writer, 3));
    SAY("</else></if>\n");
}

/* The loop gives `out` either as a carry's last value, or a row at each step. */
static void write_loop(Writer *writer, int out, int depth)
{
    guint outside = writer->readable->len;
    bool by_rows = below(writer, 4) == 0, ends_early = below(writer, 4) == 0;
    int carries = 1 + below(writer, 2), first = writer->names;
    writer->names += 2 * carries;
    SAY("<repeat count='min(%d, %s)' var='t%d'", by_rows ? writer->h : below(writer, 12),
        below(writer, 5) ? "99" : "abs(int(b0[0, 0]))", depth);
    if (ends_early)
        SAY(" until='b%d[0, 0] > 9' steps='steps%d'", first + carries, first);
    SAY(">\n");
    for (int i = 0; i < carries; i++) {
        SAY("<carry name='b%d' init='b%d' next='b%d'", first + i, any_buffer(writer), first + carries + i);
        if (i == 0 && !by_rows)
            SAY(" final='b%d'", out);
        SAY("/>\n");
    }
    for (int current = first; current < first + carries; current++)
        g_array_append_val(writer->readable, current);
    write_buffers(writer, below(writer, 3), depth + 1);
    for (int i = 0; i < carries; i++)
        write_next(writer, first + carries + i, depth);
    if (by_rows)
        SAY("<map out='b%d[t%d]'>b%d[t%d] + 1</map>\n", out, depth, any_buffer(writer), depth);
    SAY("</repeat>\n");
    g_array_set_size(writer->readable, outside);
}

static void write_buffers(Writer *writer, int count, int depth)
{
    for (int i = 0; i < count; i++) {
        bool is_output = depth == 0 && (i == count - 1 || below(writer, 3) == 0);
        int buffer = declare(writer, is_output ? "output" : "buffer");
        if (depth < 2 && below(writer, 6) == 0)
            write_loop(writer, buffer, depth);
        else if (below(writer, 8) == 0)
            write_twice(writer, (Box){buffer, 0, 0, writer->h, writer->w});
        else
            write_box(writer, (Box){buffer, 0, 0, writer->h, writer->w}, below(writer, 5));
        g_array_append_val(writer->readable, buffer);
    }
}

char *random_graph(guint32 seed)
{
    /* Rows that start on both alignments, on the smaller only, now and then, and hardly ever. */
    static const int widths[] = {128, 256, 32, 96, 48, 37};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) readable = g_array_new(FALSE, FALSE, sizeof(int));
    Writer *writer = &(Writer){random, g_string_new("<graph>\n"), .readable = readable};
    writer->h = 2 + below(writer, 14);
    writer->w = widths[below(writer, G_N_ELEMENTS(widths))];
    for (int i = 0; i < 2; i++) {
        int input = declare(writer, "input");
        g_array_append_val(readable, input);
    }
    write_buffers(writer, 2 + below(writer, 9), 0);
    SAY("</graph>\n");
    return g_string_free(writer->text, FALSE);
}

const Signature *random_graph_signature(void)
{
    static const Parameter parameters[] = {
        {"a", PARAMETER_GLOBAL, "float", {TYPE_NUMBER, SCALAR_FLOAT, 1}, sizeof(float), true, false},
        {"b", PARAMETER_GLOBAL, "float", {TYPE_NUMBER, SCALAR_FLOAT, 1}, sizeof(float), true, true},
        {"s", PARAMETER_VALUE, "float", {TYPE_NUMBER, SCALAR_FLOAT, 1}, sizeof(float), true, false},
    };
    static const Signature signature = {parameters, G_N_ELEMENTS(parameters), .group_size = 256};
    return &signature;
}
