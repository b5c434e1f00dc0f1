#include "batch/turns.h"

void turns_init(Turns *turns)
{
    *turns = (Turns){.end = INT64_MAX};
    g_mutex_init(&turns->lock);
    g_cond_init(&turns->changed);
}

void turns_clear(Turns *turns)
{
    g_cond_clear(&turns->changed);
    g_mutex_clear(&turns->lock);
}

void turns_start(Turns *turns, int64_t first)
{
    for (TurnKind kind = 0; kind < TURN_KINDS; kind++)
        turns_pass(turns, kind, first);
}

bool turns_await(Turns *turns, TurnKind kind, int64_t index)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&turns->lock);
    while (turns->next[kind] != index && index < turns->end)
        g_cond_wait(&turns->changed, &turns->lock);
    return index < turns->end;
}

void turns_pass(Turns *turns, TurnKind kind, int64_t next)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&turns->lock);
    turns->next[kind] = next;
    g_cond_broadcast(&turns->changed);
}

int64_t turns_next(Turns *turns, TurnKind kind)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&turns->lock);
    return turns->next[kind];
}

void turns_end_at(Turns *turns, int64_t index)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&turns->lock);
    turns->end = MIN(turns->end, index);
    g_cond_broadcast(&turns->changed);
}

int64_t turns_end(Turns *turns)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&turns->lock);
    return turns->end;
}
