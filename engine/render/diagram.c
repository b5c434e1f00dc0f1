#include "render/diagram.h"

#include "trace/words.h"

#include <string.h>

enum { LINE_LENGTH = 34, MOST_LINES = 3 };

Diagram *diagram_new(Arena *arena)
{
    Diagram *diagram = ARENA_NEW(arena, Diagram, 1);
    *diagram = (Diagram){.arena = arena,
                         .frames = arena_list(arena),
                         .boxes = arena_list(arena),
                         .arrows = arena_list(arena),
                         .faults = arena_list(arena),
                         .first_frames = arena_adopt(arena, g_hash_table_new(g_str_hash, g_str_equal),
                                                     (GDestroyNotify)g_hash_table_unref)};
    return diagram;
}

const char *diagram_family(Diagram *diagram, const Frame *frame, const char *kind, Where where)
{
    return arena_printf(diagram->arena, "%d %p %d %d %s", frame ? frame->like->id : -1,
                        (const void *)where.file, where.line, where.column, kind);
}

Frame *diagram_add_frame(Diagram *diagram, FrameKind kind, const Frame *parent, const char *label,
                         Where where)
{
    const char *family = diagram_family(diagram, parent, kind == FRAME_LANE ? label : "", where);
    Frame *first = g_hash_table_lookup(diagram->first_frames, family);
    Frame *frame = ARENA_NEW(diagram->arena, Frame, 1);
    *frame = (Frame){(int)diagram->frames->len, kind, label, parent, first ? first : frame};
    (first ? first : frame)->copies++;
    if (!first)
        g_hash_table_insert(diagram->first_frames, (char *)family, frame);
    g_ptr_array_add(diagram->frames, frame);
    return frame;
}

const Frame *frame_outermost(const Frame *frame, FrameKind kind)
{
    const Frame *found = NULL;
    for (; frame; frame = frame->parent)
        found = frame->kind == kind ? frame : found;
    return found;
}

Box *diagram_add_box(Diagram *diagram, Look look, const Frame *frame, const char *title)
{
    Box *box = ARENA_NEW(diagram->arena, Box, 1);
    *box = (Box){.id = (int)diagram->boxes->len,
                 .look = look,
                 .title = title,
                 .lines = arena_list(diagram->arena),
                 .frame = frame,
                 .count = 1};
    g_ptr_array_add(diagram->boxes, box);
    return box;
}

Arrow *diagram_add_arrow(Diagram *diagram, ArrowKind kind, const Box *from, const Box *to)
{
    Arrow *arrow = ARENA_NEW(diagram->arena, Arrow, 1);
    *arrow = (Arrow){.from = from, .to = to, .kind = kind, .colour = PATCH_EMPTY};
    g_ptr_array_add(diagram->arrows, arrow);
    return arrow;
}

/* How good a place this space is to break a line: the best is outside brackets, after a separator. */
static int break_merit(const char *space, int depth)
{
    return (depth <= 0 ? 2 : 0) + (strchr(",;+-", space[-1]) ? 1 : 0);
}

/* Where the first line of a text ends. */
static const char *line_end(const char *text)
{
    const char *best = NULL, *at = text;
    for (int length = 0, depth = 0, merit = 0; *at && (length <= LINE_LENGTH || !best); length++) {
        depth += (*at == '[') - (*at == ']');
        if (*at == ' ' && (length <= LINE_LENGTH / 2 || break_merit(at, depth) >= merit)) {
            best = at;
            merit = length <= LINE_LENGTH / 2 ? 0 : break_merit(at, depth);
        }
        at = g_utf8_next_char(at);
    }
    return *at ? best : at;
}

void diagram_add_text(Diagram *diagram, Box *box, const char *text)
{
    text = text ? words_line(diagram->arena, text, G_MAXINT) : "";
    for (int line = 1; *text && line <= MOST_LINES; line++) {
        const char *end = line_end(text);
        g_ptr_array_add(box->lines, arena_printf(diagram->arena, "%.*s%s", (int)(end - text), text,
                                                 *end && line == MOST_LINES ? " …" : ""));
        text = *end ? end + 1 : end;
    }
}
