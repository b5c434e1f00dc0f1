/* Timing every combination of a graph's `choices`. */
#include "job/results.h"
#include "runtime/tuning.h"
#include "trace/words.h"

#include <string.h>

enum { MOST_COMBINATIONS = 10000, FEWEST_RUNS = 3, MOST_RUNS = 101 };
static const double trial_ms = 150;

typedef struct {
    cldag_job *job;
    const cldag_trial_options *options;
    Arena *arena;
    GPtrArray *params;   /* Declaration: those with choices that the caller left open */
    GPtrArray *baseline; /* the results of the defaults, or of the first combination that runs */
    GString *table;
    int best;
    double best_ms;
} Tuner;

static int choice_count(const Declaration *param)
{
    return (int)g_strv_length((char **)param->choices);
}

/* Name, value, name, value, …, NULL. The last param changes fastest. */
static const char **combination(const Tuner *tuner, int number)
{
    const char **pairs = ARENA_NEW(tuner->arena, const char *, 2 * tuner->params->len + 1);
    for (size_t i = tuner->params->len; i-- > 0;) {
        const Declaration *param = tuner->params->pdata[i];
        pairs[2 * i] = param->name;
        pairs[2 * i + 1] = param->choices[number % choice_count(param)];
        number /= choice_count(param);
    }
    return pairs;
}

/* Binds the pairs, and returns them as "a=1 b=2". */
static const char *choose(const Tuner *tuner, const char **pairs)
{
    const char *text = "";
    for (const char **pair = pairs; *pair; pair += 2) {
        job_set_value(tuner->job, pair[0], pair[1]);
        text = arena_printf(tuner->arena, "%s%s%s=%s", text, *text ? " " : "", pair[0], pair[1]);
    }
    return text;
}

/* The first run compiles and is compared; the later ones are timed. */
static bool time_choice(Tuner *tuner, double *ms, GError **error)
{
    cldag_job *job = tuner->job;
    cldag_stats stats;
    Difference difference;
    if (!job_time(job, 1, &stats, error) ||
        (!tuner->baseline && !(tuner->baseline = results_copy(job, error))))
        return false;
    if (results_differ(job, tuner->baseline, tuner->options->tolerance, &difference)) {
        g_autofree char *text = difference_text(&difference);
        return fail(error, ERROR_RUN, "it changes the results: %s", text);
    }
    if (!job_time(job, 1, &stats, error) ||
        !job_time(job, (int)CLAMP(trial_ms / (stats.execute_ms + 1e-3), FEWEST_RUNS, MOST_RUNS), &stats,
                  error))
        return false;
    *ms = stats.execute_ms;
    return true;
}

static void try_combination(Tuner *tuner, int number, GError **first_failure)
{
    const char *label = choose(tuner, combination(tuner, number));
    if (tuner->options->on_trial)
        tuner->options->on_trial(label, tuner->options->data);
    g_autoptr(GError) failure = NULL;
    double ms = 0;
    if (!time_choice(tuner, &ms, &failure)) {
        g_string_append_printf(tuner->table, "%-24s  rejected: %.*s\n", label,
                               (int)strcspn(failure->message, "\n"), failure->message);
        if (!*first_failure)
            *first_failure = g_steal_pointer(&failure);
        return;
    }
    g_string_append_printf(tuner->table, "%-24s  %s\n", label, words_time(tuner->arena, ms * 1e6));
    if (tuner->best < 0 || ms < tuner->best_ms) {
        tuner->best = number;
        tuner->best_ms = ms;
    }
}

/* The number of combinations, or 0 after a failure. */
static int gather_params(Tuner *tuner, GError **error)
{
    int64_t count = 1;
    FOR_EACH (Declaration, declaration, document_declarations(tuner->job->document)) {
        if (!declaration->choices || g_hash_table_contains(tuner->job->values, declaration->name))
            continue;
        g_ptr_array_add(tuner->params, declaration);
        if ((count *= choice_count(declaration)) > MOST_COMBINATIONS)
            return fail(error, ERROR_USAGE,
                        "the choices have more than %d combinations\n  bind some of those params",
                        MOST_COMBINATIONS);
    }
    if (tuner->params->len == 0)
        return fail(error, ERROR_USAGE,
                    "there is nothing to tune\n  give a <param> choices=\"8, 16, 32\", and leave it unbound");
    return (int)count;
}

static bool tune(Tuner *tuner, GError **error)
{
    cldag_job *job = tuner->job;
    int count = gather_params(tuner, error);
    if (!count)
        return false;
    if (job_time(job, 1, &(cldag_stats){0}, NULL) && !(tuner->baseline = results_copy(job, error)))
        return false;
    g_autoptr(GError) failure = NULL;
    for (int number = 0; number < count; number++)
        try_combination(tuner, number, &failure);
    if (tuner->best < 0 && tuner->baseline)
        return fail(error, ERROR_RUN, "no choice gives the results of the defaults\n%s",
                    g_strchomp(tuner->table->str));
    if (tuner->best < 0)
        return fail(error, failure->code, "%s", failure->message);

    const char **best = combination(tuner, tuner->best);
    const Device *device = job->engine->device;
    g_string_append_printf(tuner->table, "best: %s, which later runs on %s will use at these sizes\n",
                           choose(tuner, best), device->info->name);
    g_autoptr(Bindings) bindings = job_expand(job, EXPAND_RUN, error) ? job_bindings(job, error) : NULL;
    return bindings && tuning_store(device, job->document, bindings, job->graph, best, error);
}

char *cldag_job_tune(cldag_job *job, const cldag_trial_options *options, cldag_error **error)
{
    GError *cause = NULL;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) table = g_string_new(NULL);
    Tuner tuner = {job, options ? options : &(cldag_trial_options){0}, arena, arena_list(arena), NULL, table,
                   -1};
    job_invalidate(job);
    job->poison = job->untuned = true;
    bool ok = tune(&tuner, &cause);
    job->poison = job->untuned = false;
    FOR_EACH (const Declaration, param, tuner.params)
        job_set_value(job, param->name, NULL);
    job_invalidate(job);
    g_clear_pointer(&tuner.baseline, g_ptr_array_unref);
    return api_result(ok ? g_strdup(table->str) : NULL, &cause, error);
}
