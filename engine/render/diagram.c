#include "render/diagram.h"

Diagram *diagram_new(Arena *arena)
{
    Diagram *diagram = ARENA_NEW(arena, Diagram, 1);
    *diagram = (Diagram){.arena = arena,
                         .frames = arena_list(arena),
                         .boxes = arena_list(arena),
                         .arrows = arena_list(arena),
                         .faults = arena_list(arena)};
    return diagram;
}

Frame *diagram_add_frame(Diagram *diagram, FrameKind kind, const Frame *parent, const char *label)
{
    Frame *frame = ARENA_NEW(diagram->arena, Frame, 1);
    *frame = (Frame){(int)diagram->frames->len, kind, label, parent, frame};
    g_ptr_array_add(diagram->frames, frame);
    return frame;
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

void box_add_line(Box *box, const char *line)
{
    if (line && *line)
        g_ptr_array_add(box->lines, (char *)line);
}
