#include "progress.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, SECONDS_BETWEEN_LINES = 10, USUAL_COLUMNS = 80, LONG_RUN_SECONDS = 2 };

Progress progress_new(bool quiet)
{
    bool is_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return (Progress){quiet, is_terminal, .next_line = SECONDS_BETWEEN_LINES};
}

static void append_duration(GString *out, double seconds)
{
    int64_t whole = (int64_t)MIN(seconds + 0.5, 1e9);
    if (whole >= 3600)
        g_string_append_printf(out, "%" PRId64 " h %" PRId64 " min", whole / 3600, whole / 60 % 60);
    else if (whole >= 60)
        g_string_append_printf(out, "%" PRId64 " min %" PRId64 " s", whole / 60, whole % 60);
    else
        g_string_append_printf(out, "%.*f s", seconds < 10 ? 2 : 0, seconds);
}

static void append_rate(GString *out, double rate)
{
    g_string_append_printf(out, "%.*f items/s", rate < 1 ? 2 : rate < 100, rate);
}

/* Starts the next line with its bar, or returns NULL if it is not time for one. A negative share has no
 * bar. */
static GString *begin_line(Progress *progress, double seconds, double share)
{
    if (progress->quiet || (!progress->is_terminal && seconds < progress->next_line))
        return NULL;
    progress->next_line = seconds + SECONDS_BETWEEN_LINES;
    GString *line = g_string_new(NULL);
    for (int i = 0; progress->is_terminal && share >= 0 && i < BAR_WIDTH; i++)
        g_string_append_printf(line, "%s%c%s", i ? "" : "[", i < share * BAR_WIDTH ? '#' : '-',
                               i + 1 < BAR_WIDTH ? "" : "] ");
    return line;
}

static void end_line(Progress *progress, const GString *line)
{
    struct winsize window = {0};
    int columns =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : USUAL_COLUMNS;
    if (progress->is_terminal)
        fprintf(stderr, "\r%.*s\033[K", columns - 1, line->str);
    else
        fprintf(stderr, "%s\n", line->str);
    progress->is_drawn = progress->is_terminal;
}

void progress_show(Progress *progress, const cldag_batch_summary *so_far)
{
    if (!progress->first_done) {
        progress->first_done = so_far->done;
        progress->first_seconds = so_far->seconds;
    }
    int64_t over = so_far->done + so_far->skipped + so_far->failed;
    double share = so_far->open_ended ? -1 : (double)over / (double)MAX(so_far->total, 1);
    g_autoptr(GString) line = so_far->reports ? begin_line(progress, so_far->seconds, share) : NULL;
    if (!line)
        return;
    if (so_far->open_ended)
        g_string_append_printf(line, "%" PRId64 " so far", over);
    else
        g_string_append_printf(line, "%" PRId64 "/%" PRId64, over, so_far->total);
    if (so_far->failed)
        g_string_append_printf(line, ", %" PRId64 " failed", so_far->failed);
    if (so_far->done > progress->first_done && !so_far->open_ended) {
        double rate =
            (double)(so_far->done - progress->first_done) / (so_far->seconds - progress->first_seconds);
        append_rate(g_string_append(line, ", "), rate);
        append_duration(g_string_append(line, ", "), (double)(so_far->total - over) / rate);
        g_string_append(line, " left");
    }
    end_line(progress, line);
}

void progress_show_tiles(Progress *progress, const cldag_progress *so_far)
{
    bool is_long = so_far->seconds >= LONG_RUN_SECONDS && so_far->done > 0;
    g_autoptr(GString) line = is_long ? begin_line(progress, so_far->seconds, so_far->done) : NULL;
    if (!line)
        return;
    g_string_append_printf(line, "pass %d of %d, %" PRId64 "/%" PRId64 " tiles, about ", so_far->pass,
                           so_far->passes, so_far->tiles_done, so_far->tiles);
    append_duration(line, so_far->seconds * MAX(1 / so_far->done - 1, 0));
    end_line(progress, g_string_append(line, " left"));
}

void progress_erase(Progress *progress)
{
    if (progress->is_drawn)
        fputs("\r\033[K", stderr);
    progress->is_drawn = false;
}

/* The stage in which the threads spent most of their time is the one to make faster. */
static void append_stages(GString *out, const cldag_batch_summary *summary)
{
    const struct {
        const char *name;
        double seconds;
    } stages[] = {{"reading", summary->read_seconds},
                  {"planning", summary->plan_seconds},
                  {"compiling", summary->compile_seconds},
                  {"computing", summary->compute_seconds},
                  {"writing", summary->write_seconds}};
    size_t longest = 0;
    double total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        longest = stages[i].seconds > stages[longest].seconds ? i : longest;
        total += stages[i].seconds;
    }
    g_string_append_printf(out, "limited by %s:", stages[longest].name);
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++)
        g_string_append_printf(out, "%s %s %.0f%%", i ? "," : "", stages[i].name,
                               100 * stages[i].seconds / total);
    g_autofree char *in = g_format_size((guint64)((double)summary->bytes_read / summary->seconds));
    g_autofree char *to = g_format_size((guint64)((double)summary->bytes_written / summary->seconds));
    g_string_append_printf(out, " (%s/s in, %s/s out)\n", in, to);
}

void progress_summarise(const cldag_batch_summary *summary, bool dry_run)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "%" PRId64 " of %" PRId64 " items %s", summary->done, summary->total,
                    dry_run ? "would run" : "done");
    if (!dry_run)
        append_duration(g_string_append(out, " in "), summary->seconds);
    if (!dry_run && summary->ranks > 1)
        g_string_append_printf(out, " on %d ranks", summary->ranks);
    if (!dry_run && summary->done)
        append_rate(g_string_append(out, ", "), (double)summary->done / summary->seconds);
    if (summary->skipped)
        g_string_append_printf(out, "; %" PRId64 " already finished", summary->skipped);
    if (summary->failed)
        g_string_append_printf(out, "; %" PRId64 " %s", summary->failed, dry_run ? "would fail" : "failed");
    g_string_append_c(out, '\n');
    if (!dry_run && summary->done)
        append_stages(out, summary);
    if (!dry_run && summary->stopped && !summary->open_ended)
        g_string_append_printf(out, "stopped early%s\n",
                               summary->resumable ? ": the same command with --resume does the rest" : "");
    if (summary->unshared_ranks)
        g_string_append_printf(out,
                               "this rank ran alone, because a script started it; if all %d ranks run this "
                               "command, --mpi shares the items\n",
                               summary->unshared_ranks);
    fflush(stdout);
    fputs(out->str, stderr);
}

void progress_summarise_tiles(const cldag_progress *work)
{
    if (work->seconds < LONG_RUN_SECONDS)
        return;
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "%d pass%s in ", work->passes, work->passes == 1 ? "" : "es");
    append_duration(out, work->seconds);
    append_stages(g_string_append_c(out, '\n'), &(cldag_batch_summary){.seconds = work->seconds,
                                                                       .read_seconds = work->reading,
                                                                       .compile_seconds = work->compiling,
                                                                       .compute_seconds = work->computing,
                                                                       .write_seconds = work->writing,
                                                                       .bytes_read = work->bytes_read,
                                                                       .bytes_written = work->bytes_written});
    fflush(stdout);
    fputs(out->str, stderr);
}
