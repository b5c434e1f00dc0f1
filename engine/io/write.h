/* Writing arrays to files. Folders are created, and a file appears whole or not at all. A name with {index}
 * in it stands for a file for each index of the first axis (see series.h). Thread-safe. */
#pragma once

#include "io/array.h"
#include "io/dense.h"

/* Fails with ERROR_USAGE, and says what to do, if the path's format cannot hold such an array. Touches no
 * file. */
bool array_check_format(const char *path, Type type, const Shape *shape, GError **error);
/* The same, and for its calibration too. The array needs no data. */
bool array_check_writable(const Array *array, const char *path, GError **error);

/* Checks the format, then writes. Data that needs no encoding goes straight from the array. Before it
 * replaces a file, it waits for the disk. */
bool array_write(const Array *array, const char *path, GError **error);

/* An array that is written box by box, in any order and by any threads. Until it is committed the boxes lie
 * in a draft, as plain data, and nothing changes at its path. */
typedef struct ArrayWriter ArrayWriter;

/* `form` has the type, shape and calibration, and needs no data. With a NULL `draft`, nothing is left if the
 * writer is freed early or the process is killed. A draft with a path is created, or opened with what it
 * holds: it outlives a crash, several processes may share it, and it must be on the file system of `path`. */
ArrayWriter *array_writer_open(const char *path, const Array *form, const char *draft, GError **error);
/* `data` is the box as a dense array. */
bool array_writer_put(ArrayWriter *writer, const Span *box, const void *data, GError **error);
/* The plain data behind it, which starts as zeros and can be read back. Its element size is 0 if there is
 * none. */
DenseFile array_writer_draft(const ArrayWriter *writer);
/* Returns when what was put is on the disk. */
bool array_writer_sync(ArrayWriter *writer, GError **error);

/* Once every box is written, one caller commits. That finishes the file, waits for the disk if another is
 * replaced, and puts it in its place. */
bool array_writer_commit(ArrayWriter *writer, GError **error);

/* A writer that has all its boxes, in the array's own data, which must last until it is finished. */
ArrayWriter *array_writer_holding(const Array *array, const char *path, GError **error);
/* Commits writers that are not finished, so that a failure leaves all their paths as they were. HDF5 files,
 * Zarr arrays and series take their places as they are finished. They come last, so only one of them can fail
 * after another is placed. */
bool array_writers_commit(const GPtrArray *writers, GError **error);

/* A caller that waits for many files at once finishes each, syncs their descriptors and then commits, which
 * then does not wait. An HDF5 dataset or a Zarr array takes its place safely as soon as it is finished; its
 * descriptor is -1. */
bool array_writer_finish(ArrayWriter *writer, GError **error);
int array_writer_fd(const ArrayWriter *writer);
/* A finished writer that holds a whole array, which is not needed afterwards. */
ArrayWriter *array_draft(const Array *array, const char *path, GError **error);
/* A small dataset for a large HDF5 file is not placed by array_draft, but waits. The first commit for that
 * file then places all that wait, at the cost of one, so it pays to put commits off. */
bool array_writer_is_waiting(const ArrayWriter *writer);

void array_writer_free(ArrayWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArrayWriter, array_writer_free)
