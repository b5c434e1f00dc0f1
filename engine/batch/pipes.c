#include "batch/pipes.h"

#include "base/arena.h"
#include "io/file.h"
#include "io/rearrange.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* What Linux lets any user give a pipe. With the usual 64 KiB, the two ends mostly wake each other. */
    PIPE_BYTES = 1 << 20,
    /* Large frames are read straight to their place, but for this much that shows that there is another. */
    PEEK_BYTES = 4096,
    PATIENCE_MILLISECONDS = 100,
    OPEN_MILLISECONDS = 10,
};

typedef struct {
    File file; /* a FIFO that is written is not open until it has a reader */
    bool is_standard, has_ended;

    char *ahead; /* what was read early lies from `start` to `end` */
    size_t start, end;

    Type type;
    void *elements;
    size_t count;
    char *packed;
    char *data; /* the elements as the pipe has them */
    size_t bytes, done;
} Pipe;

struct Pipes {
    bool reads;
    const int *stopped;
    GPtrArray *each;
    GArray *polls;
};

bool path_is_pipe(const char *path)
{
    struct stat status;
    return g_str_equal(path, "-") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static bool open_fifo(Pipe *pipe, bool reads, GError **error)
{
    pipe->file.fd = open(pipe->file.path, (reads ? O_RDONLY : O_WRONLY) | O_NONBLOCK | O_CLOEXEC);
    if (pipe->file.fd < 0)
        return errno == ENXIO || file_fail_errno(&pipe->file, error, reads ? "read" : "write");
    fcntl(pipe->file.fd, F_SETPIPE_SZ, PIPE_BYTES);
    return true;
}

Pipes *pipes_new(bool reads, const int *stopped)
{
    Pipes *pipes = g_new(Pipes, 1);
    *pipes = (Pipes){reads, stopped, g_ptr_array_new_with_free_func(g_free),
                     g_array_new(FALSE, FALSE, sizeof(struct pollfd))};
    return pipes;
}

void pipes_free(Pipes *pipes)
{
    FOR_EACH (Pipe, pipe, pipes->each) {
        /* A reader that waits for the FIFO to open must see its end. */
        if (pipe->file.fd < 0)
            open_fifo(pipe, pipes->reads, NULL);
        if (!pipe->is_standard)
            file_close(&pipe->file);
        g_free(pipe->ahead);
        g_free(pipe->packed);
    }
    g_ptr_array_unref(pipes->each);
    g_array_unref(pipes->polls);
    g_free(pipes);
}

bool pipes_add(Pipes *pipes, const char *path, GError **error)
{
    Pipe *pipe = g_new(Pipe, 1);
    *pipe = (Pipe){{path, -1}, g_str_equal(path, "-"), .ahead = pipes->reads ? g_malloc(PIPE_BYTES) : NULL};
    g_ptr_array_add(pipes->each, pipe);
    g_array_set_size(pipes->polls, pipes->each->len);
    if (!pipe->is_standard)
        return open_fifo(pipe, pipes->reads, error);
    pipe->file = pipes->reads ? (File){"the standard input", STDIN_FILENO}
                              : (File){"the standard output", STDOUT_FILENO};
    fcntl(pipe->file.fd, F_SETPIPE_SZ, PIPE_BYTES);
    return !isatty(pipe->file.fd) ||
           fail(error, ERROR_USAGE,
                "%s is a terminal, which cannot carry raw frames\nconnect it to a pipe or a file",
                pipe->file.path);
}

/* One call of read or write. Adds what it moved to *done. */
static bool move_some(const Pipes *pipes, Pipe *pipe, char *data, size_t bytes, size_t *done, GError **error)
{
    ssize_t moved = pipes->reads ? read(pipe->file.fd, data, bytes) : write(pipe->file.fd, data, bytes);
    if (moved < 0 && errno == EPIPE)
        return file_fail(&pipe->file, error, "the program that reads it has ended");
    if (moved < 0 && errno != EINTR && errno != EAGAIN)
        return file_fail_errno(&pipe->file, error, pipes->reads ? "read" : "write");
    pipe->has_ended = pipes->reads && moved == 0;
    *done += (size_t)MAX(moved, 0);
    return true;
}

static bool read_ahead(const Pipes *pipes, Pipe *pipe, GError **error)
{
    memmove(pipe->ahead, pipe->ahead + pipe->start, pipe->end - pipe->start);
    pipe->end -= pipe->start;
    pipe->start = 0;
    size_t room = pipe->bytes <= PIPE_BYTES / 2 ? PIPE_BYTES - pipe->end : PEEK_BYTES;
    return move_some(pipes, pipe, pipe->ahead + pipe->end, room, &pipe->end, error);
}

static bool move_frame(const Pipes *pipes, Pipe *pipe, GError **error)
{
    return move_some(pipes, pipe, pipe->data + pipe->done, pipe->bytes - pipe->done, &pipe->done, error);
}

/* Calls `step` on each pipe that can move, until none is wanted. */
static bool serve(Pipes *pipes, bool (*is_wanted)(const Pipes *pipes, const Pipe *pipe),
                  bool (*step)(const Pipes *pipes, Pipe *pipe, GError **error), GError **error)
{
    struct pollfd *polls = &g_array_index(pipes->polls, struct pollfd, 0);
    for (;;) {
        bool any_wanted = false, any_closed = false;
        FOR_EACH (Pipe, pipe, pipes->each) {
            if (pipe->file.fd < 0 && !open_fifo(pipe, pipes->reads, error))
                return false;
            bool wanted = is_wanted(pipes, pipe) && !pipe->has_ended;
            polls[pipe_at] = (struct pollfd){wanted ? pipe->file.fd : -1, pipes->reads ? POLLIN : POLLOUT};
            any_wanted |= wanted;
            any_closed |= pipe->file.fd < 0;
        }
        if (!any_wanted)
            return true;
        int ready = poll(polls, pipes->polls->len, any_closed ? OPEN_MILLISECONDS : PATIENCE_MILLISECONDS);
        /* A frame is not left half written. */
        if (ready <= 0 && (pipes->reads || any_closed) && g_atomic_int_get(pipes->stopped))
            return false;
        FOR_EACH (Pipe, pipe, pipes->each)
            if (ready > 0 && polls[pipe_at].revents && !step(pipes, pipe, error))
                return false;
    }
}

static bool has_nothing_ahead(const Pipes *pipes, const Pipe *pipe G_GNUC_UNUSED)
{
    FOR_EACH (const Pipe, any, pipes->each)
        if (any->start < any->end)
            return false;
    return true;
}

/* Data in one pipe is enough, since its writer may not turn to the others until that is read. */
bool pipes_have_more(Pipes *pipes, GError **error)
{
    return serve(pipes, has_nothing_ahead, read_ahead, error) && !has_nothing_ahead(pipes, NULL);
}

static size_t packed_size(Type type)
{
    return type.kind == TYPE_NUMBER ? (size_t)type.lanes * scalar_size(type.scalar) : type_size(type);
}

void pipes_place(Pipes *pipes, int number, Type type, void *data, size_t count)
{
    Pipe *pipe = pipes->each->pdata[number];
    size_t size = packed_size(type);
    pipe->type = type;
    pipe->data = pipe->elements = data;
    pipe->count = count;
    pipe->bytes = count * size;
    pipe->done = 0;
    if (size < type_size(type))
        pipe->data = pipe->packed = g_realloc(pipe->packed, pipe->bytes);
    if (pipes->reads) {
        pipe->done = MIN(pipe->bytes, pipe->end - pipe->start);
        memcpy(pipe->data, pipe->ahead + pipe->start, pipe->done);
        pipe->start += pipe->done;
    } else if (pipe->data != data) {
        rearrange_strided(data, type_size(type), pipe->data, size, size, count);
    }
}

static bool is_unfinished(const Pipes *pipes G_GNUC_UNUSED, const Pipe *pipe)
{
    return pipe->done < pipe->bytes;
}

static void block_broken_pipe_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

bool pipes_move(Pipes *pipes, GError **error)
{
    if (!pipes->reads)
        block_broken_pipe_signal();
    if (!serve(pipes, is_unfinished, move_frame, error))
        return false;
    FOR_EACH (const Pipe, pipe, pipes->each) {
        if (pipe->done == 0 && pipe->bytes > 0)
            return file_fail(&pipe->file, error, "it has fewer frames than the other pipes");
        if (pipe->done < pipe->bytes)
            return file_fail(&pipe->file, error,
                             "the stream is truncated: its last frame has %zu of %zu bytes\n"
                             "if its writer did not fail, check the input's type and shape",
                             pipe->done, pipe->bytes);
        size_t size = packed_size(pipe->type);
        if (pipes->reads && pipe->data != pipe->elements) {
            memset(pipe->elements, 0, pipe->count * type_size(pipe->type));
            rearrange_strided(pipe->data, size, pipe->elements, type_size(pipe->type), size, pipe->count);
        }
    }
    return true;
}

bool pipes_are_ready(Pipes *pipes)
{
    FOR_EACH (Pipe, pipe, pipes->each) {
        if (pipe->end - pipe->start < pipe->bytes && poll(&(struct pollfd){pipe->file.fd, POLLIN}, 1, 0) > 0)
            read_ahead(pipes, pipe, NULL);
        if (pipe->end - pipe->start < pipe->bytes)
            return false;
    }
    return true;
}
