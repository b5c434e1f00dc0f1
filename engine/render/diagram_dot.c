/* Writes a diagram in the DOT language of Graphviz. */
#include "render/diagram.h"

#include "trace/words.h"

#include <math.h>

#define FONT "\"Arial,Helvetica,sans-serif\""
#define INK "#1f2933"
#define QUIET "#616e7c"
#define FAULT "#d11a1a"
#define CRITICAL "#d9620a"
#define LANE "#f5f7fa"

enum { LINE_LENGTH = 48, CAPTION_LENGTH = 140, MOST_FAULT_LINES = 6 };

static const struct {
    const char *shape, *style, *fill, *line;
} looks[] = {
    [LOOK_INPUT] = {"box", "filled", "#f5f7fa", "#7b8794"},
    [LOOK_OUTPUT] = {"box", "filled,bold", "#f5f7fa", "#3e4c59"},
    [LOOK_CONST] = {"note", "filled", "#f5f7fa", "#7b8794"},
    [LOOK_CARRY] = {"box", "filled", "#ffffff", "#b08a1e"},
    [LOOK_BUFFER] = {"box", "filled", "#ffffff", "#7b8794"},
    [LOOK_MAP] = {"box", "filled,rounded", "#dcebfa", "#3f7cb8"},
    [LOOK_KERNEL] = {"box", "filled,rounded", "#dff2e1", "#3f9152"},
    [LOOK_BUILTIN] = {"box", "filled,rounded", "#ebe3f7", "#7e5bb5"},
    [LOOK_HELPER] = {"box", "filled,rounded,dashed", "#ffffff", "#7b8794"},
    [LOOK_SEVERAL] = {"box", "filled,rounded", "#e4e7eb", "#52606d"},
    [LOOK_LOOP] = {"box", "filled,rounded", "#fbefc6", "#b08a1e"},
    [LOOK_POINT] = {"point", "filled", "#b08a1e", "#b08a1e"},
};

static const char *const frame_styles[] = {
    [FRAME_FOR] = "style=\"rounded,dashed\"; color=\"#9aa5b1\"",
    [FRAME_USE] = "style=\"rounded,filled\"; color=\"#9aa5b1\"; fillcolor=\"#f8f9fb\"",
    [FRAME_LOOP] = "style=\"rounded,filled\"; color=\"#d4b65c\"; fillcolor=\"#fffbee\"",
    [FRAME_LANE] = "style=filled; color=\"#dde2e8\"; fillcolor=\"" LANE "\"",
};

static const struct {
    const char *attributes, *colour;
} arrow_styles[] = {
    [ARROW_DATA] = {"style=solid", "#52606d"},
    [ARROW_PORT] = {"style=solid", "#aab3bd"},
    [ARROW_REUSE] = {"style=dashed", "#8e44ad"},
    [ARROW_ORDER] = {"style=dotted, penwidth=1.5", "#0e7c86"},
    [ARROW_BACK] = {"style=dashed, dir=back", "#b08a1e"},
    [ARROW_UNSEEN] = {"style=invis", "white"},
};

/* No red among them: that is for faults. */
static const struct {
    const char *fill, *line;
} patch_colours[] = {{"#a9cdee", "#2f6fad"}, {"#f7d794", "#b07d12"}, {"#b4dfb9", "#35834a"},
                     {"#d3c2ee", "#7450ad"}, {"#a5dfe0", "#13818a"}, {"#d9cbb8", "#80653f"}};

typedef struct {
    Arena *arena;
    const Diagram *diagram;
    GString *dot;
    bool *frame_used;
} Writer;

/* Text for an HTML-like label, where Graphviz reads both entities and its own escapes, such as \N. */
static const char *escaped(Arena *arena, const char *text, int most)
{
    GString *safe =
        g_string_new(arena_adopt(arena, g_markup_escape_text(words_line(arena, text, most), -1), g_free));
    g_string_replace(safe, "\\", "\\\\", 0);
    /* An empty element is a syntax error. */
    return arena_adopt(arena, g_string_free(safe->len ? safe : g_string_append_c(safe, ' '), FALSE), g_free);
}

static void write_row(Writer *writer, const char *markup, int size, const char *colour)
{
    g_string_append_printf(writer->dot, "<tr><td><font point-size=\"%d\" color=\"%s\">%s</font></td></tr>",
                           size, colour, markup);
}

static void open_label(Writer *writer)
{
    g_string_append(writer->dot, "label=<<table border=\"0\" cellspacing=\"0\" cellpadding=\"1\">");
}

static void close_label(Writer *writer)
{
    g_string_append(writer->dot, "</table>>");
}

static void write_patch(Writer *writer, const Patch *patch, int width, int height)
{
    const char *fill = patch->colour == PATCH_FAULT ? FAULT
                       : patch->colour == PATCH_EMPTY
                           ? "#ffffff"
                           : patch_colours[patch->colour % G_N_ELEMENTS(patch_colours)].fill;
    g_string_append_printf(writer->dot, "<td bgcolor=\"%s\" width=\"%d\" height=\"%d\"", fill, MAX(width, 3),
                           MAX(height, 3));
    if (patch->label)
        g_string_append_printf(writer->dot,
                               " cellpadding=\"2\"><font point-size=\"10\" color=\"%s\">%s</font></td>",
                               patch->colour == PATCH_FAULT ? "white" : INK,
                               escaped(writer->arena, patch->label, LINE_LENGTH / 3));
    else
        g_string_append(writer->dot, "></td>");
}

static void write_writer_map(Writer *writer, const WriterMap *map)
{
    double width = 132, height = map->rows > 1 ? 72 : 22;
    g_string_append(writer->dot, "<tr><td cellpadding=\"3\"><table border=\"1\" color=\"#7b8794\" "
                                 "cellborder=\"0\" cellspacing=\"0\" cellpadding=\"0\">");
    for (int row = 0; row < map->rows; row++) {
        g_string_append(writer->dot, "<tr>");
        for (int column = 0; column < map->columns; column++)
            write_patch(writer, &map->patches[row * map->columns + column],
                        (int)lround(map->widths[column] * width), (int)lround(map->heights[row] * height));
        g_string_append(writer->dot, "</tr>");
    }
    g_string_append(writer->dot, "</table></td></tr>");
}

static void write_box_label(Writer *writer, const Box *box)
{
    Arena *arena = writer->arena;
    open_label(writer);
    write_row(writer, arena_printf(arena, "<b>%s</b>", escaped(arena, box->title, LINE_LENGTH)), 13,
              box->fault ? FAULT : INK);
    FOR_EACH (const char, line, box->lines)
        write_row(writer, escaped(arena, line, LINE_LENGTH), 11, "#3e4c59");
    if (box->writer_map)
        write_writer_map(writer, box->writer_map);
    if (box->look == LOOK_SEVERAL && !box->uncounted)
        write_row(writer, words_count(arena, box->count, writer->diagram->unit), 12, INK);
    else if (box->count > 1 && !box->uncounted)
        write_row(writer, arena_printf(arena, "<b>× %d</b>", box->count), 12, INK);
    close_label(writer);
}

static void write_box(Writer *writer, const Box *box)
{
    const char *line = box->fault ? FAULT : box->critical ? CRITICAL : looks[box->look].line;
    g_string_append_printf(writer->dot,
                           "box%d [id=box%d, shape=%s, style=\"%s\", fillcolor=\"%s\", color=\"%s\", %s%s",
                           box->id, box->id, looks[box->look].shape, looks[box->look].style,
                           looks[box->look].fill, line, box->fault || box->critical ? "penwidth=2, " : "",
                           box->count > 1 || box->look == LOOK_SEVERAL ? "peripheries=2, " : "");
    if (box->look == LOOK_POINT)
        g_string_append(writer->dot, "width=0.1, height=0.1");
    else
        write_box_label(writer, box);
    g_string_append(writer->dot, "];\n");
}

static bool is_main_lane(const Frame *frame)
{
    return frame->kind == FRAME_LANE && !frame->parent;
}

/* Spaces that push a frame's label clear of its middle, where arrows come in. */
static int label_room(const Frame *frame)
{
    return 2 * (int)MIN(g_utf8_strlen(frame->label, -1), LINE_LENGTH / 3) + 2;
}

static void write_frame_contents(Writer *writer, const Frame *parent)
{
    FOR_EACH (const Box, box, writer->diagram->boxes)
        if (box->frame == parent)
            write_box(writer, box);
    FOR_EACH (const Frame, frame, writer->diagram->frames) {
        if (frame->parent != parent || !writer->frame_used[frame->id])
            continue;
        g_string_append_printf(
            writer->dot,
            "subgraph cluster%d {\n%s; labelloc=t; labeljust=l; fontsize=11; fontcolor=\"" QUIET
            "\"; margin=10; label=<<b>%s</b>%*s>;\n",
            frame->id, frame_styles[frame->kind], escaped(writer->arena, frame->label, LINE_LENGTH),
            label_room(frame), "");
        if (is_main_lane(frame))
            g_string_append_printf(writer->dot,
                                   "{ node [shape=point, style=invis, height=0]; top%d; end%d; }\n",
                                   frame->id, frame->id);
        write_frame_contents(writer, frame);
        g_string_append(writer->dot, "}\n");
    }
}

static const Frame *main_lane(const Box *box)
{
    return frame_outermost(box->frame, FRAME_LANE);
}

static void write_arrow_label(Writer *writer, const Arrow *arrow, const char *colour, bool floats)
{
    g_auto(GStrv) lines = g_strsplit(arrow->label ? arrow->label : "", "\n", -1);
    g_string_append_printf(writer->dot, ", %s border=\"0\" cellspacing=\"0\" cellpadding=\"0\">",
                           floats ? "xlabel=<<table bgcolor=\"" LANE "\"" : "label=<<table");
    for (char **line = lines; *line; line++)
        write_row(writer,
                  arena_printf(writer->arena, "&#160;%s&#160;", escaped(writer->arena, *line, LINE_LENGTH)),
                  11, colour);
    if (arrow->detail)
        write_row(
            writer,
            arena_printf(writer->arena, "&#160;%s&#160;", escaped(writer->arena, arrow->detail, LINE_LENGTH)),
            10, QUIET);
    close_label(writer);
}

static void write_arrow(Writer *writer, const Arrow *arrow)
{
    bool fault = arrow->from->fault && arrow->to->fault, back = arrow->kind == ARROW_BACK;
    const char *own = arrow->colour >= 0 ? patch_colours[arrow->colour % G_N_ELEMENTS(patch_colours)].line
                                         : arrow_styles[arrow->kind].colour;
    /* An arrow to the next step is written the other way round, so that it does not turn its loop over. */
    g_string_append_printf(writer->dot, "box%d -> box%d [%s, color=\"%s\"%s",
                           (back ? arrow->to : arrow->from)->id, (back ? arrow->from : arrow->to)->id,
                           arrow_styles[arrow->kind].attributes,
                           fault             ? FAULT
                           : arrow->critical ? CRITICAL
                                             : own,
                           fault || arrow->critical ? ", penwidth=2, weight=4" : "");
    const Frame *from = main_lane(arrow->from), *to = main_lane(arrow->to);
    /* Graphviz keeps no room for labels between lanes, so those are placed after the layout. */
    bool crosses = from && to && from != to;
    if (crosses)
        g_string_append(writer->dot, ", minlen=2"); /* room to pass any lanes between */
    bool plain = arrow->colour < 0 && (arrow->kind == ARROW_DATA || arrow->kind == ARROW_PORT);
    if ((arrow->label && *arrow->label) || arrow->detail)
        write_arrow_label(writer, arrow, fault ? FAULT : plain ? INK : own, crosses);
    g_string_append(writer->dot, "];\n");
}

/* Ties the boxes that nothing in a lane precedes, or follows, to the ends of their own. Those that can start
 * at once stand level. */
static void write_lane_ties(Writer *writer, const Frame *first)
{
    const Diagram *diagram = writer->diagram;
    g_autoptr(GString) starters = g_string_new("");
    /* A folded box may wait for a later one, which does not place it below that. */
    bool *waits = ARENA_NEW(writer->arena, bool, diagram->boxes->len);
    bool *led = ARENA_NEW(writer->arena, bool, diagram->boxes->len);
    bool *leads = ARENA_NEW(writer->arena, bool, diagram->boxes->len);
    FOR_EACH (const Arrow, arrow, diagram->arrows) {
        if (!main_lane(arrow->from) || !main_lane(arrow->to))
            continue;
        waits[arrow->to->id] = true;
        if (arrow->from->id < arrow->to->id)
            leads[arrow->from->id] = led[arrow->to->id] = true;
    }
    FOR_EACH (const Box, box, diagram->boxes) {
        const Frame *lane = main_lane(box);
        int id = (lane ? lane : first)->id;
        if (lane && !waits[box->id])
            g_string_append_printf(starters, " box%d;", box->id);
        if (lane ? !led[box->id] : box->look == LOOK_OUTPUT)
            g_string_append_printf(writer->dot, "%s%d -> box%d;\n", lane ? "top" : "end", id, box->id);
        if (lane ? !leads[box->id] : box->look == LOOK_INPUT)
            g_string_append_printf(writer->dot, "box%d -> %s%d;\n", box->id, lane ? "end" : "top", id);
    }
    g_string_append_printf(writer->dot, "{ rank=same;%s }\n", starters->str);
}

/* Unseen points at the ends of the lanes stand level, which gives the lanes one length. */
static void write_lanes(Writer *writer)
{
    g_autoptr(GString) tops = g_string_new(""), ends = g_string_new("");
    const Frame *first = NULL;
    FOR_EACH (const Frame, frame, writer->diagram->frames) {
        if (!is_main_lane(frame) || !writer->frame_used[frame->id])
            continue;
        g_string_append_printf(tops, " top%d;", frame->id);
        g_string_append_printf(ends, " end%d;", frame->id);
        first = first ? first : frame;
    }
    if (!first)
        return;
    g_string_append_printf(writer->dot,
                           "ranksep=0.2;\nedge [style=invis, weight=0];\n{ rank=same;%s }\n"
                           "{ rank=same;%s }\n",
                           tops->str, ends->str);
    write_lane_ties(writer, first);
}

static void write_caption(Writer *writer)
{
    Arena *arena = writer->arena;
    const Diagram *diagram = writer->diagram;
    open_label(writer);
    g_string_append(writer->dot, "<tr><td height=\"10\"></td></tr>");
    write_row(writer, arena_printf(arena, "<b>%s</b>", escaped(arena, diagram->title, CAPTION_LENGTH)), 13,
              INK);
    g_auto(GStrv) lines = g_strsplit(diagram->caption ? diagram->caption : "", "\n", -1);
    for (char **line = lines; *line; line++)
        write_row(writer, escaped(arena, *line, CAPTION_LENGTH), 11, QUIET);
    for (guint i = 0; i < MIN(diagram->faults->len, MOST_FAULT_LINES); i++)
        write_row(writer, escaped(arena, diagram->faults->pdata[i], CAPTION_LENGTH), 11, FAULT);
    if (diagram->faults->len > MOST_FAULT_LINES)
        write_row(writer, arena_printf(arena, "and %u more", diagram->faults->len - MOST_FAULT_LINES), 11,
                  FAULT);
    close_label(writer);
    g_string_append(writer->dot, ";\n");
}

char *diagram_dot(const Diagram *diagram)
{
    g_autoptr(Arena) arena = arena_new();
    Writer writer = {arena, diagram, g_string_new(""), ARENA_NEW(arena, bool, diagram->frames->len)};
    FOR_EACH (const Box, box, diagram->boxes)
        for (const Frame *frame = box->frame; frame; frame = frame->parent)
            writer.frame_used[frame->id] = true;
    g_string_append(writer.dot,
                    "digraph cldag {\n"
                    "fontname=" FONT "; pad=0.15; nodesep=0.3; ranksep=0.32; newrank=true; nslimit=20;\n"
                    "node [fontname=" FONT ", margin=\"0.1,0.06\", height=0.3];\n"
                    "edge [fontname=" FONT ", arrowsize=0.7];\n");
    write_frame_contents(&writer, NULL);
    FOR_EACH (const Arrow, arrow, diagram->arrows)
        write_arrow(&writer, arrow);
    write_lanes(&writer);
    if (diagram->title)
        write_caption(&writer);
    return g_string_free(g_string_append(writer.dot, "}\n"), FALSE);
}
