#include "plan/order/overlap.h"

/* Submitting a command, and making one wait for another queue's. */
static const double SUBMIT_SECONDS = 4e-6, CPU_EVENT_SECONDS = 2e-6, GPU_EVENT_SECONDS = 6e-6;
/* A user's kernel may hold loops that its cost does not count, so it is taken to last at least this long. */
static const double UNKNOWN_SECONDS = 20e-6;
/* The estimates are rough, so overlap must promise to bring the time down to this share. */
static const double WORTHWHILE = 0.85;

enum { GPU_UNIT_ITEMS = 512 }; /* work-items that keep one compute unit busy */

typedef struct {
    double seconds; /* from start to end, with the device to itself */
    double load;    /* the seconds for which it would keep the whole device busy */
    bool spread;    /* of a block: that is over several queues */
} Estimate;

/* The share of the device that a launch can use. A size that changes from step to step is taken to fill
 * it. */
static double occupancy(const Target *target, const Launch *launch)
{
    double items = 1, groups = 1;
    for (int axis = 0; axis < launch->dims; axis++) {
        if (launch->global[axis].formula)
            return 1;
        items *= number_as_double(launch->global[axis].number);
        groups *= number_as_double(launch->global[axis].number) / (double)MAX(launch->local[axis], 1);
    }
    double units = target->cpu ? groups : items / GPU_UNIT_ITEMS;
    return MIN(MAX(units, 1) / MAX(target->compute_units, 1), 1);
}

static Estimate estimate_block(const Target *target, const Block *block);

static Estimate estimate_command(const Target *target, const Command *command)
{
    if (command->kind == COMMAND_REPEAT) {
        Estimate step = estimate_block(target, &command->repeat->body);
        double count = (double)command->repeat->count;
        return (Estimate){step.seconds * count, step.load * count};
    }
    if (command->kind != COMMAND_LAUNCH)
        return (Estimate){command->cost, command->cost};
    double share = occupancy(target, command->launch);
    double seconds = SUBMIT_SECONDS + MAX(command->cost - SUBMIT_SECONDS, 0) / share;
    if (command->launch->program->origin.file)
        seconds = MAX(seconds, UNKNOWN_SECONDS);
    return (Estimate){seconds, MAX(seconds * share, SUBMIT_SECONDS)};
}

/* A command can follow one of those that it waits for on the same queue, if no other does. Every other wait
 * takes an event, and so does joining each further end of the block. */
static int count_events(const Block *block)
{
    g_autofree bool *followed = g_new0(bool, block->commands->len + 1);
    int events = -1;
    FOR_EACH (const Command, command, block->commands) {
        events += command->wait_count + command->last;
        for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++) {
            if (!followed[wait->on->index]) {
                followed[wait->on->index] = true;
                events--;
                break;
            }
        }
    }
    return events;
}

static Estimate estimate_block(const Target *target, const Block *block)
{
    g_autofree double *ends = g_new0(double, block->commands->len + 1);
    double in_turn = 0, load = 0, longest_path = 0;
    FOR_EACH (const Command, command, block->commands) {
        Estimate own = estimate_command(target, command);
        double start = 0;
        for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++)
            start = MAX(start, ends[wait->on->index]);
        ends[command->index] = start + own.seconds;
        longest_path = MAX(longest_path, ends[command->index]);
        in_turn += own.seconds;
        load += own.load;
    }
    double event = target->cpu ? CPU_EVENT_SECONDS : GPU_EVENT_SECONDS;
    double side_by_side = MAX(longest_path, load) + count_events(block) * event;
    bool spread = side_by_side < WORTHWHILE * in_turn;
    return (Estimate){spread ? side_by_side : in_turn, load, spread};
}

bool overlap_pays(const Target *target, const Block *block)
{
    return !target->one_queue && block->commands->len > 1 && estimate_block(target, block).spread;
}
