#include "clc/gain.h"

#include "clc/footprint.h"

enum { SAMPLES = 16 };

/* The share of work-items that a test of data lets through. It is a low guess, since a loss must be
 * avoided. */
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

static const char *why_more_work(Execution *execution, const Target *target)
{
    /* How much faster a stage does an operation, and the operations that a trip to memory is worth. */
    double speed = target->cpu ? 6 : 2, free_work = target->cpu ? 200 : 100, all = 0, taken = 0;
    const Work *work = (const Work *)execution->work->data;
    for (guint i = 0; i < execution->work->len; i++)
        all += work[i].operations;
    /* A GPU gains nothing on arithmetic that would pay for selects. */
    if (execution->findings.picks > free_work + (target->cpu ? (speed - 1) * all : 0))
        return "it picks among a private array's elements, which generated code would try one by one";
    int points = 0;
    for (int sample = 0; sample < SAMPLES && all > free_work; sample++) {
        GHashTable *ids = sample_work_item(execution, sample);
        points += is_point(execution, ids);
        for (guint i = 0; i < execution->work->len; i++)
            if (!sym_is(sym_substitute(&execution->symbols, work[i].condition, ids), 0))
                taken += work[i].operations * (work[i].by_data ? passing : 1);
    }
    return points > 0 && all > free_work + speed * taken / points
               ? "its tests may skip most of its work, which generated code would do everywhere"
               : NULL;
}

/* A stage writes all of an array, where a launch may touch a few of its elements in place. */
static bool changes_little(const Execution *execution, int argument)
{
    const Arg *arg = &execution->kernel->args[argument];
    if (!arg->in.buffer || !arg->out.buffer)
        return false;
    double bytes = 0;
    FOR_USES (result, execution->results) {
        Digits digits = footprint_digits(execution, result);
        bytes += result->argument == argument ? digits_count(&digits) * (double)scalar_size(result->type) : 0;
    }
    return 4 * bytes < (double)region_bytes(&arg->out);
}

/* The index of a load, if it is one that the work-item has itself loaded; or NULL. */
static Sym *loaded_index(const MemoryUse *use)
{
    for (int i = 0; !use->writes && use->offset && i < use->offset->addend_count; i++) {
        Sym *atom = use->offset->addends[i].atom;
        atom = atom->kind == SYM_MACHINE && atom->op == OP_CAST ? atom->args[0] : atom;
        if (atom->kind == SYM_LOAD && (atom->depends & ON_IDS))
            return atom;
    }
    return NULL;
}

static bool has_loop_of_own_length(const Execution *execution)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    FOR_USES (result, execution->results)
        sym_list_parts(result->value, seen, parts);
    FOR_EACH (Sym, part, parts)
        if (part->kind == SYM_RESULT &&
            !(~((const SymLoop *)part->data)->turns->depends & (ON_IDS | ON_DATA)))
            return true;
    return false;
}

/* As over a sparse row or a list of neighbours. A CPU's lanes keep in step only if their lists are equally
 * long. A GPU's work-items share no loads, so a stage saves no more than a launch, which is nothing to a
 * large one. */
static bool follows_lists(const Execution *execution, const Target *target)
{
    enum { LARGE_LAUNCH = 1 << 20 };
    double items = 1;
    FOR_EACH (Sym, variable, execution->variables)
        items *= (double)variable->range.most + 1;
    FOR_USES (use, execution->uses) {
        Sym *index = loaded_index(use);
        if (index && (index->depends & ON_COUNTERS))
            return !target->cpu || has_loop_of_own_length(execution);
        if (index && !target->cpu && items >= LARGE_LAUNCH &&
            (double)arg_extent(&execution->kernel->args[use->argument]) >= items)
            return true;
    }
    return false;
}

const char *why_stages_lose(Execution *execution, const Target *target)
{
    for (int i = 0; i < execution->kernel->arg_count; i++)
        if (changes_little(execution, i))
            return "it changes so little of an array that it is quicker in place";
    if (follows_lists(execution, target))
        return "it follows lists of indices, which generated code does no faster";
    return why_more_work(execution, target);
}
