/* Finds, among many boxes of one buffer, those that meet a given box, without looking at them all. */
#pragma once

#include "base/arena.h"
#include "base/shape.h"

typedef struct BoxIndex BoxIndex;

/* Indexes boxes[0] to boxes[count - 1], each of `rank` spans, which must outlive the index. */
BoxIndex *box_index_new(Arena *arena, int rank, const Span *const *boxes, int count);

/* Appends to `found` (of int) the numbers of up to `most` boxes that share an element with `box`. */
void box_index_find(const BoxIndex *index, const Span *box, int most, GArray *found);

/* The elements that the boxes share with `box`, added up. The boxes must not overlap. */
int64_t box_index_volume(const BoxIndex *index, const Span *box);

/* Later searches skip this box; volumes still count it. */
void box_index_hide(BoxIndex *index, int number);
