#include "batch/team.h"

#include "ranks/launcher.h"

#include <string.h>

typedef enum { MESSAGE_READY, MESSAGE_CLAIM, MESSAGE_ROWS, MESSAGE_LEAVE } MessageKind;

/* A rank's message to the leader, which answers the first two kinds with Terms. */
typedef struct {
    MessageKind kind;
    uint64_t identity;
    cldag_batch_summary counts;
    ErrorCode code;
    char text[]; /* the rows, or else an error, which is empty if there is none */
} Message;

struct Team {
    Ranks ranks;

    GMutex lock; /* over the transport and all that follows */
    Terms terms; /* `items` shrinks as they are handed out */
    bool stopped;
    cldag_batch_summary *counts; /* the latest of each rank */
    int working;
    GError *error;
};

Team *team_join(const cldag_batch_options *options, GError **error)
{
    /* Ranks with shards of their own have no need to talk. */
    JoinRule rule = options->force_mpi    ? JOIN_ALWAYS
                    : !options->mpi       ? JOIN_NEVER
                    : options->shards > 1 ? JOIN_IF_UNIFORM
                                          : JOIN_IF_LAUNCHED;
    Ranks ranks;
    if (!ranks_join(&ranks, rule, error)) {
        fail(error, ERROR_USAGE, "without MPI, give each rank its own --shard I/%d", launcher_find().size);
        return NULL;
    }
    Team *team = g_new(Team, 1);
    *team = (Team){ranks, .counts = g_new0(cldag_batch_summary, (size_t)ranks.seat.size)};
    g_mutex_init(&team->lock);
    return team;
}

void team_free(Team *team)
{
    if (!team)
        return;
    g_mutex_clear(&team->lock);
    g_clear_error(&team->error);
    g_free(team->counts);
    g_free(team);
}

const Ranks *team_ranks(const Team *team)
{
    return &team->ranks;
}

static void tell_leader(const Team *team, Message head, const char *text)
{
    size_t size = sizeof head + strlen(text) + 1;
    g_autofree Message *message = g_malloc0(size);
    *message = head;
    message->counts = team->counts[team->ranks.seat.rank];
    message->counts.stopped |= team->stopped;
    g_strlcpy(message->text, text, size - sizeof head);
    ranks_send(&team->ranks, 0, message, size);
}

/* Hands over *error, if there is one. */
static void report_to_leader(const Team *team, Message head, GError **error)
{
    g_autoptr(GError) cause = g_steal_pointer(error);
    g_autofree char *text =
        cause ? g_strdup_printf("rank %d on %s: %s", team->ranks.seat.rank, g_get_host_name(), cause->message)
              : NULL;
    head.code = cause ? (ErrorCode)cause->code : head.code;
    tell_leader(team, head, cause ? text : "");
}

static Terms await_terms(const Team *team)
{
    g_autoptr(GBytes) answer = ranks_await(&team->ranks, 0, NULL);
    return *(const Terms *)g_bytes_get_data(answer, NULL);
}

bool team_start(Team *team, uint64_t identity, Terms *terms, GError **error)
{
    if (team->ranks.seat.rank > 0) {
        report_to_leader(team, (Message){MESSAGE_READY, identity}, error);
        *terms = await_terms(team);
        return terms->grain > 0;
    }
    for (team->working = 0; team->working < team->ranks.seat.size - 1; team->working++) {
        int rank = 0;
        g_autoptr(GBytes) got = ranks_await(&team->ranks, ANY_RANK, &rank);
        const Message *message = g_bytes_get_data(got, NULL);
        if (!*error && *message->text)
            fail(error, message->code, "%s", message->text);
        if (!*error && message->identity != identity)
            fail(error, ERROR_USAGE,
                 "rank %d has other items than rank 0\n"
                 "give every rank the same command and files; MPI shares out the items without --shard",
                 rank);
    }
    team->terms = *error ? (Terms){0} : *terms;
    for (int rank = 1; rank < team->ranks.seat.size; rank++)
        ranks_send(&team->ranks, rank, &team->terms, sizeof team->terms);
    return !*error;
}

static Span hand_out(Team *team)
{
    Span *left = &team->terms.items;
    Span given = {left->lo,
                  team->stopped ? left->lo : MIN(round_up(left->lo + 1, team->terms.grain), left->hi)};
    left->lo = given.hi;
    return given;
}

bool team_claim(Team *team, Span *items)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&team->lock);
    if (team->ranks.seat.rank > 0)
        tell_leader(team, (Message){MESSAGE_CLAIM}, "");
    *items = team->ranks.seat.rank > 0 ? await_terms(team).items : hand_out(team);
    return items->lo < items->hi;
}

void team_add_items(Team *team, Span items)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&team->lock);
    team->terms.items = items;
}

void team_send_rows(Team *team, const GString *rows)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&team->lock);
    if (team->ranks.seat.rank > 0)
        tell_leader(team, (Message){MESSAGE_ROWS}, rows->str);
}

void team_stop(Team *team)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&team->lock);
    team->stopped = true;
}

static void serve(Team *team, int rank, const Message *message, GString *rows)
{
    team->counts[rank] = message->counts;
    team->stopped |= message->counts.stopped;
    if (message->kind == MESSAGE_ROWS)
        g_string_append(rows, message->text);
    else if (*message->text && !team->error)
        fail(&team->error, message->code, "%s", message->text);
    if (message->kind == MESSAGE_LEAVE)
        team->working--;
    else if (message->kind == MESSAGE_CLAIM)
        ranks_send(&team->ranks, rank, &(Terms){hand_out(team)}, sizeof(Terms));
}

void counts_add(cldag_batch_summary *sum, const cldag_batch_summary *part)
{
    sum->done += part->done;
    sum->skipped += part->skipped;
    sum->failed += part->failed;
    sum->devices += part->devices;
    sum->threads += part->threads;
    sum->read_seconds += part->read_seconds;
    sum->plan_seconds += part->plan_seconds;
    sum->compile_seconds += part->compile_seconds;
    sum->compute_seconds += part->compute_seconds;
    sum->write_seconds += part->write_seconds;
    sum->bytes_read += part->bytes_read;
    sum->bytes_written += part->bytes_written;
}

void team_poll(Team *team, cldag_batch_summary *counts, GString *rows)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&team->lock);
    team->counts[team->ranks.seat.rank] = *counts;
    if (team->ranks.seat.rank > 0)
        return;
    int sender = 0;
    for (GBytes *got; (got = ranks_poll(&team->ranks, ANY_RANK, &sender)); g_bytes_unref(got))
        serve(team, sender, g_bytes_get_data(got, NULL), rows);
    for (int rank = 1; rank < team->ranks.seat.size; rank++)
        counts_add(counts, &team->counts[rank]);
}

void team_leave(Team *team, const cldag_batch_summary *counts, GError **error)
{
    if (team->ranks.seat.rank == 0)
        return;
    team->counts[team->ranks.seat.rank] = *counts;
    report_to_leader(team, (Message){MESSAGE_LEAVE}, error);
}

bool team_is_working(Team *team)
{
    return team->working > 0;
}

bool team_check(const Team *team, GError **error)
{
    return !team->error || fail(error, (ErrorCode)team->error->code, "%s", team->error->message);
}
