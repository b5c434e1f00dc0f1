#include "batch/team.h"

#include "ranks/launcher.h"

#include <string.h>

enum { LONGEST_ERROR = 2000 };

typedef enum { MESSAGE_READY, MESSAGE_CLAIM, MESSAGE_LEAVE } MessageKind;

/* A rank's message to the leader, which answers all but the last kind with Terms. */
typedef struct {
    MessageKind kind;
    uint64_t identity;
    cldag_batch_summary counts;
    ErrorCode code;
    char error[LONGEST_ERROR]; /* empty if there is none */
} Message;

struct Team {
    Ranks ranks;
    Seat seat;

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
    JoinRule rule = !options->mpi ? JOIN_NEVER : options->shards > 1 ? JOIN_IF_UNIFORM : JOIN_IF_LAUNCHED;
    Ranks ranks;
    if (!ranks_join(&ranks, rule, error)) {
        fail(error, ERROR_USAGE,
             "build cldag with this machine's MPI, or give each rank its own --shard I/%d",
             launcher_find().size);
        return NULL;
    }
    Team *team = g_new(Team, 1);
    *team = (Team){ranks, ranks.seat, .counts = g_new0(cldag_batch_summary, (size_t)ranks.seat.size)};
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

const Seat *team_seat(const Team *team)
{
    return &team->seat;
}

static int await(const Team *team, void *message, size_t bytes)
{
    int sender = 0;
    g_autoptr(GBytes) got = ranks_await(&team->ranks, ANY_RANK, &sender);
    memcpy(message, g_bytes_get_data(got, NULL), bytes);
    return sender;
}

/* Hands over *error, if there is one. */
static void tell_leader(const Team *team, MessageKind kind, uint64_t identity, GError **error)
{
    Message message = {kind, identity, team->counts[team->seat.rank]};
    message.counts.stopped |= team->stopped;
    if (error && *error) {
        message.code = (ErrorCode)(*error)->code;
        g_snprintf(message.error, sizeof message.error, "rank %d on %s: %s", team->seat.rank,
                   g_get_host_name(), (*error)->message);
        g_clear_error(error);
    }
    ranks_send(&team->ranks, 0, &message, sizeof message);
}

bool team_start(Team *team, uint64_t identity, Terms *terms, GError **error)
{
    if (team->seat.rank > 0) {
        tell_leader(team, MESSAGE_READY, identity, error);
        await(team, terms, sizeof *terms);
        return terms->grain > 0;
    }
    for (team->working = 0; team->working < team->seat.size - 1; team->working++) {
        Message message;
        int rank = await(team, &message, sizeof message);
        if (!*error && *message.error)
            fail(error, message.code, "%s", message.error);
        if (!*error && message.identity != identity)
            fail(error, ERROR_USAGE,
                 "rank %d has other items than rank 0\n"
                 "give every rank the same command and files; MPI shares out the items without --shard",
                 rank);
    }
    team->terms = *error ? (Terms){0} : *terms;
    for (int rank = 1; rank < team->seat.size; rank++)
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
    Terms answer = {0};
    if (team->seat.rank == 0) {
        answer.items = hand_out(team);
    } else {
        tell_leader(team, MESSAGE_CLAIM, 0, NULL);
        await(team, &answer, sizeof answer);
    }
    *items = answer.items;
    return items->lo < items->hi;
}

void team_stop(Team *team)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&team->lock);
    team->stopped = true;
}

static void serve(Team *team, int rank, const Message *message)
{
    team->counts[rank] = message->counts;
    team->stopped |= message->counts.stopped;
    if (*message->error && !team->error)
        fail(&team->error, message->code, "%s", message->error);
    if (message->kind == MESSAGE_LEAVE)
        team->working--;
    else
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
    sum->compute_seconds += part->compute_seconds;
    sum->write_seconds += part->write_seconds;
    sum->bytes_read += part->bytes_read;
    sum->bytes_written += part->bytes_written;
}

void team_poll(Team *team, cldag_batch_summary *counts)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&team->lock);
    team->counts[team->seat.rank] = *counts;
    if (team->seat.rank > 0)
        return;
    int sender = 0;
    for (GBytes *got; (got = ranks_poll(&team->ranks, ANY_RANK, &sender)); g_bytes_unref(got))
        serve(team, sender, g_bytes_get_data(got, NULL));
    for (int rank = 1; rank < team->seat.size; rank++)
        counts_add(counts, &team->counts[rank]);
}

void team_leave(Team *team, const cldag_batch_summary *counts, GError **error)
{
    if (team->seat.rank == 0)
        return;
    team->counts[team->seat.rank] = *counts;
    tell_leader(team, MESSAGE_LEAVE, 0, error);
}

bool team_is_working(Team *team)
{
    return team->working > 0;
}

bool team_check(const Team *team, GError **error)
{
    return !team->error || fail(error, (ErrorCode)team->error->code, "%s", team->error->message);
}
