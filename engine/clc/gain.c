#include "clc/gain.h"

enum { SAMPLES = 16 };

/* The share of work-items that a test of data lets through. It is a low guess, since a loss must be avoided.
 */
static const double passing = 0.05;

/* Work-items spread evenly over the launch, by the fractions of multiples of irrational numbers. */
static GHashTable *sample_work_item(Execution *execution, int sample)
{
    static const double steps[] = {0.6180339887, 0.4142135624, 0.7320508076, 0.2360679775};
    GHashTable *ids = arena_table(execution->symbols.arena, NULL, NULL);
    FOR_EACH (Sym, variable, execution->variables) {
        double turns = (sample + 0.5) * steps[variable_at % G_N_ELEMENTS(steps)],
               fraction = turns - (int)turns;
        Wide id = (Wide)(fraction * (double)(variable->range.most + 1));
        g_hash_table_insert(ids, (void *)variable, (void *)sym_integer(&execution->symbols, id, false));
    }
    return ids;
}

/* Work-items beyond the box that is stored to, as in a launch that is rounded up, cost a stage nothing. */
static bool is_point(const Execution *execution, GHashTable *ids)
{
    FOR_USES (result, execution->results) {
        bool inside = true;
        FOR_EACH (Sym, variable, execution->variables) {
            Sym *id = g_hash_table_lookup(ids, variable);
            inside = inside && interval_within(id->range, sym_range(variable, result->condition));
        }
        if (inside)
            return true;
    }
    return false;
}

bool stages_would_gain(Execution *execution, const Target *target)
{
    /* How much faster a stage does an operation, and the operations that a trip to memory is worth. */
    double speed = target->cpu ? 6 : 2, free_work = target->cpu ? 200 : 100, all = 0, taken = 0;
    const Work *work = (const Work *)execution->work->data;
    for (guint i = 0; i < execution->work->len; i++)
        all += work[i].operations;
    int points = 0;
    for (int sample = 0; sample < SAMPLES && all > free_work; sample++) {
        GHashTable *ids = sample_work_item(execution, sample);
        points += is_point(execution, ids);
        for (guint i = 0; i < execution->work->len; i++)
            if (!sym_is(sym_substitute(&execution->symbols, work[i].condition, ids), 0))
                taken += work[i].operations * (work[i].by_data ? passing : 1);
    }
    return points == 0 || all <= free_work + speed * taken / points;
}
