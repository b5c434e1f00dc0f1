/* The compiler's passes, which plan.c lists in order. `cldag plan --passes` prints the pipeline after each.
 *
 * Up to `prepare`, each element still has one writer. From there on only the order of tasks says what they
 * mean. */
#pragma once

#include "ir/pipeline.h"

/* Matches each kernel's arguments with its signature, and checks its launch against the device. */
bool pass_match(Pipeline *pipeline, GError **error);
/* Refuses users' kernels for their certain faults. When optimising, turns those that are understood into
 * stages, and spares the others any clearing that they do not need. */
bool pass_understand(Pipeline *pipeline, GError **error);
/* Gives large matrix products to <matmul>.
 *     o = max(sum(a[y, k] * b[k, x] for k …), 0)  ->   t = matmul(a, b);  o = max(t, 0) */
void pass_products(Pipeline *pipeline);
/* Refuses types that the device cannot compute with. */
bool pass_require(Pipeline *pipeline, GError **error);

/* Drops tasks with nothing to write and, when optimising, those that no output needs. */
void pass_prune(Pipeline *pipeline);

/* Leaves each stage one round of reductions.
 *     v = sum((a - sum(a) / n) ** 2)              ->   t = sum(a);  v = sum((a - t / n) ** 2) */
void pass_phases(Pipeline *pipeline);

/* Gives a loop the same length at every point.
 *     sum(a[k] for k in range(max(x - 2, 0), x + 1))  ->   sum(a[k] for k in range(x - 2, x + 1) if k >= 0)
 */
void pass_even_loops(Pipeline *pipeline);

/* Puts the readers of what a loop stores into that loop.
 *     for t: s += a[t], b[t] = s;  o = sum(exp(b))  ->   for t: s += a[t], o += exp(s) */
void pass_follow(Pipeline *pipeline);

/* Computes once, in a stage of its own, what many points or turns have in common.
 *     sum(a[y + j, x + i] for j … for i …)        ->   t = sum(a[y, x + i] …);  sum(t[y + j, x] …)
 *     sum(a[k, x] * cos(b[k]) for k …)            ->   t = cos(b);  sum(a[k, x] * t[k] for k …) */
void pass_tabulate(Pipeline *pipeline);

/* Drops axes of one point, writes out short loops, and gives each reduction the form that suits its length.
 *     reduce a[3, h, w] over axis 0               ->   a[0, y, x] + a[1, y, x] + a[2, y, x]
 *     sum(a[k] * b[k] for k in range(n))          ->   reduce a * b over axis 0 */
void pass_normalise(Pipeline *pipeline);

/* Moves tasks that depend only on a batch's shared inputs to `once`. */
void pass_hoist(Pipeline *pipeline);
/* Makes one launch of many like kernels, and lets kernels read values on the device. */
void pass_wrap(Pipeline *pipeline);
/* Spares kernels the tiny work-groups that an awkward size would get. */
void pass_regroup(Pipeline *pipeline);
/* Gives kernels private buffers for regions that cannot be sub-buffers. */
void pass_dense(Pipeline *pipeline);

/* Gives each writer of a temporary its own buffer, where no reader spans two.
 *     t[0] = f(a);  t[1] = g(a);  o = t[0] * t[1] ->   t0 = f(a);  t1 = g(a);  o = t0 * t1 */
void pass_split(Pipeline *pipeline);

/* Makes the readers of a copy read the original.
 *     b = a[5:];  c = b + 1                       ->   c = a[5:] + 1 */
void pass_forward(Pipeline *pipeline);

/* Lets stages fuse across a change of shape.
 *     b = a + 1;  c = reshape(b);  o = 2 * c      ->   t = reshape(a);  c = t + 1;  o = 2 * c */
void pass_reshapes(Pipeline *pipeline);

/* Computes only the box of each temporary that is read.
 *     b = f(a);  o = b[10:20]                     ->   b = f(a[10:20]);  o = b */
void pass_crop(Pipeline *pipeline);

/* Join stages over one domain. Each goes further than the one before: maps; reductions with the maps around
 * them, but none that a window could take; stages that only share an array; and whatever windows and tiles
 * have left.
 *     b = a * a;  c = b + 1                       ->   c = a * a + 1 */
void pass_fuse_maps(Pipeline *pipeline);
void pass_fuse_reductions(Pipeline *pipeline);
void pass_fuse_siblings(Pipeline *pipeline);
void pass_fuse_rest(Pipeline *pipeline);

/* Compute a stage inside its readers. The first leaves what a window could take.
 *     b = a * a;  c = b[1:] - b[:-1]              ->   c = a[1:] * a[1:] - a[:-1] * a[:-1] */
void pass_inline(Pipeline *pipeline);
void pass_inline_rest(Pipeline *pipeline);

/* Runs what needs no carry for all the steps of a loop at once.
 *     repeat t { m = max(a[t]);  o[t] = a[t] / m } ->   m[t] = max(a[t]);  o[t] = a[t] / m[t] */
void pass_abreast(Pipeline *pipeline);

/* Takes a stack that is filtered and then reduced one layer at a time.
 *     c[d] = blur(f(a, d));  o = sum(c[d] for d …) ->   repeat d { c = blur(f(a, d));  o += c } */
void pass_layers(Pipeline *pipeline);

/* Writes out short axes.
 *     o[y, x, c] = a[y, x, c] * w[c]              ->   o[y, x, 0] = a[y, x, 0] * w[0];  o[y, x, 1] = … */
void pass_unroll(Pipeline *pipeline);

/* Gives temporaries of integers the narrowest type that their values need.
 *     long b = a[:-1] + a[1:], of bytes           ->   ushort b = a[:-1] + a[1:] */
void pass_narrow(Pipeline *pipeline);

/* Stores an array as one plane for each place along its last axis, if that axis has been written out or, on a
 * CPU, is swept. There the same goes for several last axes.
 *     repeat { v[y, x, 0] = u[y - 1, x, 0];  … }   ->   repeat { v[0, y, x] = u[0, y - 1, x];  … } */
void pass_planes(Pipeline *pipeline);

/* On a CPU, cuts rows into the blocks that their reads go by, so that a vector needs no gather.
 *     o[x] = a[x // 8] * w[x % 8]                 ->   t[b, i] = a[b] * w[i];  o = reshape(t) */
void pass_blocks(Pipeline *pipeline);

/* Turns a reduction whose results share their loads into a loop for each result.
 *     reduce a[i, k] * b[k, j] over k             ->   sum(a[i, k] * b[k, j] for k in range(n)) */
void pass_fold(Pipeline *pipeline);
/* The same where the results are few: each part of the reduced points gets its own.
 *     reduce a[k, i] * b[k, j] over k             ->   t[p, i, j] = sum(… in part p);  reduce t over p */
void pass_fold_parts(Pipeline *pipeline);

/* Writes out the rim that a carry keeps.
 *     repeat { v[1:] = f(u) }                     ->   repeat { v[1:] = f(u);  v[0] = u[0] } */
void pass_rims(Pipeline *pipeline);

/* Gives an array with a rim one writer.
 *     v[1:-1] = f(u);  v[0] = u[0];  v[-1] = u[-1]  ->   v[i] = f(u) if 0 < i < n - 1 else u[i] */
void pass_pieces(Pipeline *pipeline);

/* Gives interleaved writers one domain.
 *     o[::2] = a;  o[1::2] = b, of 9 elements     ->   o[:8:2] = a[:4];  o[1::2] = b;  o[8] = a[4] */
void pass_peel(Pipeline *pipeline);

/* Moves what does not change out of loops.
 *     repeat { w = exp(a);  v = blur(u * w) }     ->   w = exp(a);  repeat { v = blur(u * w) } */
void pass_invariants(Pipeline *pipeline);

/* Puts a loop inside a stage, where no point needs another's values.
 *     repeat t { s = 0.9 * s + a[t] }             ->   for each x: for t: s = 0.9 * s + a[t, x] */
void pass_recurrences(Pipeline *pipeline);

/* On a CPU, copies what is read many times with a stride, so that each vector is one load.
 *     sum(a[4 * x + k] for k …)                   ->   t[p, j] = a[4 * j + p];  sum(t[k % 4, x + k // 4] …)
 */
void pass_strides(Pipeline *pipeline);

/* Copies what a stage's loop reads many times: transposed if it reads across rows, and padded if it gathers
 * or, on a CPU, if much of its work is near an edge.
 *     sum(a[i, k] * b[j, k] for k …)              ->   t = b transposed;  sum(a[i, k] * t[k, j] for k …) */
void pass_pack(Pipeline *pipeline);

/* Lists the inputs, each cut down to the box that is read where that saves a transfer. */
void pass_list_inputs(Pipeline *pipeline);

/* Takes several steps of a loop of stencils in each launch.
 *     repeat 12 { v = blur(u) }                   ->   repeat 4 { v = blur(blur(blur(u))) } */
void pass_time_tiles(Pipeline *pipeline);

/* Spares a loop the copy that keeps a carry's last value.
 *     repeat 8 { u, w = f(u, w), u }              ->   repeat 4 { w = f(u, w);  u = f(w, u) } */
void pass_leapfrog(Pipeline *pipeline);

/* Places stages that read each other's neighbours in a sliding window or in tiles: see schedule/window.h and
 * tiles.h. */
void pass_stencils(Pipeline *pipeline);

/* On a CPU, reads a matrix once where both its rows and its columns are reduced.
 *     s = a @ v;  t = f(s) @ a    ->   for each row: s = row @ v, part += f(s) * row;  t = sum(parts) */
void pass_crosswise(Pipeline *pipeline);

/* On a CPU, gives tiles to the reductions that are left and the stages around them.
 *     m = mean(a, 1);  o = f(a, m)                ->   for a few i:  m[i] = mean(a[i]);  o[i] = f(a[i], m[i])
 */
void pass_slabs(Pipeline *pipeline);

/* Makes one launch of many like stages over different regions.
 *     o[0] = f(a[9]);  o[1] = f(a[8]);  …         ->   o[i] = f(a[table[i]]) */
void pass_merge(Pipeline *pipeline);

/* Splits long reductions into parts, for parallel work and pairwise sums.
 *     s = sum(a)                                  ->   p[i] = sum(part i of a);  s = sum(p) */
void pass_parts(Pipeline *pipeline);

/* Adds the clearing and copying that kernels and loops expect, and turns plain copies into byte copies. */
void pass_prepare(Pipeline *pipeline);
/* Updates carries where they lie, on a CPU or after pass_keep_in_place.
 *     repeat { v = u + p }                        ->   repeat { v = u;  v = v + p } */
void pass_overwrite(Pipeline *pipeline);
/* Stages that share a window or tiles need two copies of each carry. Where users' kernels update their
 * carries in place, and second copies would take more than a host program's memory and its inputs, this keeps
 * the stages apart. */
void pass_keep_in_place(Pipeline *pipeline);
/* Keeps each of a CPU's cores to its own part of a loop's arrays.
 *     repeat { v = f(u) }                         ->   claims = 0;  repeat { v = f(u), shared out by claims }
 */
void pass_affinity(Pipeline *pipeline);
/* Drops a copy by giving both sides one storage, and sets up each loop's ping-pong. */
void pass_share(Pipeline *pipeline);
