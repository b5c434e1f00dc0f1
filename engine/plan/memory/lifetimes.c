#include "plan/memory/lifetimes.h"

#include "plan/order/ancestry.h"

/* Longer lists of users are not searched, which only forgoes some reuse. */
enum { MOST_USERS = 64 };

typedef struct {
    int position, before; /* `before` links to the holder's previous use of the same kind, or is -1 */
} Link;

typedef struct {
    const Scope *scope; /* that the rest is about */
    int first, last;    /* positions */
    int latest[2];      /* the last read and the last write, in `links` */
} Life;

struct Lifetimes {
    const Pipeline *pipeline;
    const Scope *scope;
    int position;
    Life *lives;
    GArray *links, *holders, *milestones;
    Ancestry *ancestry;
};

Lifetimes *lifetimes_new(const Pipeline *pipeline)
{
    Lifetimes *lifetimes = g_new(Lifetimes, 1);
    *lifetimes = (Lifetimes){pipeline,
                             .lives = g_new0(Life, pipeline->buffers->len + 1),
                             .links = g_array_new(FALSE, FALSE, sizeof(Link)),
                             .holders = g_array_new(FALSE, FALSE, sizeof(int)),
                             .milestones = g_array_new(FALSE, FALSE, sizeof(Milestone)),
                             .ancestry = ancestry_new(0)};
    return lifetimes;
}

void lifetimes_free(Lifetimes *lifetimes)
{
    g_free(lifetimes->lives);
    g_array_unref(lifetimes->links);
    g_array_unref(lifetimes->holders);
    g_array_unref(lifetimes->milestones);
    ancestry_free(lifetimes->ancestry);
    g_free(lifetimes);
}

static Link link_at(const Lifetimes *lifetimes, int index)
{
    return g_array_index(lifetimes->links, Link, index);
}

static void record(Region *region, bool writes, void *data)
{
    Lifetimes *lifetimes = data;
    if (region_count(region) == 0)
        return;
    int holder = lifetimes->pipeline->holders[region->buffer->id], position = lifetimes->position;
    Life *life = &lifetimes->lives[holder];
    if (life->scope != lifetimes->scope) {
        *life = (Life){lifetimes->scope, position, .latest = {-1, -1}};
        g_array_append_val(lifetimes->holders, holder);
    }
    life->last = position;
    if (life->latest[writes] >= 0 && link_at(lifetimes, life->latest[writes]).position == position)
        return;
    /* A task that writes all of a buffer again, such as a kernel after its clearing, follows the earlier
     * one. */
    for (int at = life->latest[true], n = 0;
         at >= 0 && n < MOST_USERS && (!writes || region_is_whole(region));
         at = link_at(lifetimes, at).before, n++)
        if (link_at(lifetimes, at).position < position)
            ancestry_link(lifetimes->ancestry, link_at(lifetimes, at).position, position);
    Link link = {position, life->latest[writes]};
    life->latest[writes] = (int)g_array_append_val(lifetimes->links, link)->len - 1;
}

static int compare_milestones(const void *p, const void *q, void *data)
{
    const Life *lives = data;
    const Milestone *a = p, *b = q;
    return (a->starts ? 2 * lives[a->holder].first : 2 * lives[a->holder].last + 1) -
           (b->starts ? 2 * lives[b->holder].first : 2 * lives[b->holder].last + 1);
}

void lifetimes_survey(Lifetimes *lifetimes, const Scope *scope)
{
    lifetimes->scope = scope;
    for (guint i = 0; i < lifetimes->holders->len; i++)
        lifetimes->lives[g_array_index(lifetimes->holders, int, i)].scope = NULL;
    g_array_set_size(lifetimes->links, 0);
    g_array_set_size(lifetimes->holders, 0);
    g_array_set_size(lifetimes->milestones, 0);
    ancestry_free(lifetimes->ancestry);
    lifetimes->ancestry = ancestry_new((int)scope->tasks->len);
    FOR_EACH (Task, task, scope->tasks) {
        lifetimes->position = (int)task_at;
        task_visit_nested(task, record, lifetimes);
    }
    for (guint i = 0; i < lifetimes->holders->len; i++) {
        int holder = g_array_index(lifetimes->holders, int, i);
        Milestone both[] = {{holder, true}, {holder, false}};
        g_array_append_vals(lifetimes->milestones, both, 2);
    }
    g_array_sort_with_data(lifetimes->milestones, compare_milestones, lifetimes->lives);
}

const GArray *lifetimes_milestones(const Lifetimes *lifetimes)
{
    return lifetimes->milestones;
}

static bool leads_to_writers(const Lifetimes *lifetimes, int position, const Life *later, int *budget)
{
    for (int at = later->latest[true]; at >= 0; at = link_at(lifetimes, at).before)
        if (--*budget < 0 || !ancestry_leads(lifetimes->ancestry, position, link_at(lifetimes, at).position))
            return false;
    return true;
}

bool lifetimes_ordered(const Lifetimes *lifetimes, int earlier, int later)
{
    const Life *old = &lifetimes->lives[earlier], *new = &lifetimes->lives[later];
    int budget = MOST_USERS * MOST_USERS;
    if (old->scope != lifetimes->scope || new->scope != lifetimes->scope || old->last >= new->first)
        return false;
    for (int at = old->latest[false]; at >= 0; at = link_at(lifetimes, at).before)
        if (!leads_to_writers(lifetimes, link_at(lifetimes, at).position, new, &budget))
            return false;
    return leads_to_writers(lifetimes, old->last, new, &budget);
}
