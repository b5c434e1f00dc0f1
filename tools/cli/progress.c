#include "progress.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, SECONDS_BETWEEN_LINES = 10, USUAL_COLUMNS = 80 };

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

void progress_show(Progress *progress, const cldag_batch_summary *so_far)
{
    if (!progress->first_done) {
        progress->first_done = so_far->done;
        progress->first_seconds = so_far->seconds;
    }
    if (progress->quiet || !so_far->reports ||
        (!progress->is_terminal && so_far->seconds < progress->next_line))
        return;
    progress->next_line = so_far->seconds + SECONDS_BETWEEN_LINES;
    int64_t over = so_far->done + so_far->skipped + so_far->failed;
    g_autoptr(GString) line = g_string_new(NULL);
    for (int i = 0; progress->is_terminal && i < BAR_WIDTH; i++)
        g_string_append_printf(line, "%s%c%s", i ? "" : "[", i * so_far->total < over * BAR_WIDTH ? '#' : '-',
                               i + 1 < BAR_WIDTH ? "" : "] ");
    g_string_append_printf(line, "%" PRId64 "/%" PRId64, over, so_far->total);
    if (so_far->failed)
        g_string_append_printf(line, ", %" PRId64 " failed", so_far->failed);
    if (so_far->done > progress->first_done) {
        double rate =
            (double)(so_far->done - progress->first_done) / (so_far->seconds - progress->first_seconds);
        append_rate(g_string_append(line, ", "), rate);
        append_duration(g_string_append(line, ", "), (double)(so_far->total - over) / rate);
        g_string_append(line, " left");
    }
    struct winsize window = {0};
    int columns =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : USUAL_COLUMNS;
    if (progress->is_terminal)
        fprintf(stderr, "\r%.*s\033[K", columns - 1, line->str);
    else
        fprintf(stderr, "%s\n", line->str);
    progress->is_drawn = progress->is_terminal;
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
    if (!dry_run && summary->stopped)
        g_string_append(out, "stopped early: the same command with --resume does the rest\n");
    fflush(stdout);
    fputs(out->str, stderr);
}
