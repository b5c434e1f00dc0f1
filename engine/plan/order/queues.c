/* Gives each command its queue: all of a block the same one, unless overlap pays. */
#include "plan/commands/commands.h"
#include "plan/order/overlap.h"

/* A GPU may overlap only commands of different queues, and gains up to 32 of them. A CPU's out-of-order queue
 * overlaps by itself, so a few suffice there. */
enum { GPU_QUEUES = 32, CPU_QUEUES = 4 };

static int pool_size(const Plan *plan)
{
    const Target *target = &plan->target;
    return !target->cpu           ? GPU_QUEUES
           : target->out_of_order ? CPU_QUEUES
                                  : CLAMP(target->compute_units, 1, GPU_QUEUES);
}

static int longer_path_first(const void *p, const void *q, void *data)
{
    const double *ranks = data;
    const Command *a = *(Command *const *)p, *b = *(Command *const *)q;
    return (ranks[a->index] < ranks[b->index]) - (ranks[a->index] > ranks[b->index]);
}

/* A command's rank is the cost of the longest path that starts with it. It is never below those of the
 * commands that wait for it, and the sort is stable, so each wait still points back. */
static void rank_commands(Block *block, bool sort)
{
    GPtrArray *commands = block->commands;
    g_autofree double *ranks = g_new0(double, commands->len + 1);
    g_autofree Command **followers = g_new0(Command *, commands->len + 1);
    Command *start = NULL;
    for (guint i = commands->len; i-- > 0;) {
        Command *command = commands->pdata[i];
        ranks[i] += command->cost;
        for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++) {
            if (ranks[i] >= ranks[wait->on->index]) {
                ranks[wait->on->index] = ranks[i];
                followers[wait->on->index] = command;
            }
        }
        start = !start || ranks[i] >= ranks[start->index] ? command : start;
    }
    for (; start; start = followers[start->index])
        start->critical = true;
    if (sort)
        g_ptr_array_sort_with_data(commands, longer_path_first, ranks);
    FOR_EACH (Command, command, commands)
        command->index = (int)command_at;
}

/* A command follows one that it waits for if that is still the last of its queue. Otherwise it takes a queue
 * whose work has been waited for, or else the one that has gone unused longest. */
static int choose_queue(const Command *command, const Command *const *tails, bool *ended, int size)
{
    int queue = -1;
    for (const Wait *wait = command->waits; wait < command->waits + command->wait_count; wait++) {
        if (tails[wait->on->queue] != wait->on)
            continue;
        ended[wait->on->queue] = true;
        queue = queue < 0 || wait->on->queue < queue ? wait->on->queue : queue;
    }
    for (int i = 0; i < size && queue < 0; i++)
        if ((ended[i] && command->wait_count > 0) || !tails[i])
            queue = i;
    if (queue < 0) {
        queue = 0;
        for (int i = 1; i < size; i++)
            queue = tails[i]->index < tails[queue]->index ? i : queue;
    }
    ended[queue] = false;
    return queue;
}

static void assign_block(Plan *plan, Block *block, int first)
{
    int size = pool_size(plan);
    const Command *tails[GPU_QUEUES] = {0};
    bool ended[GPU_QUEUES] = {0};
    bool spread = !plan->reference && overlap_pays(&plan->target, block);
    rank_commands(block, spread);
    FOR_EACH (Command, command, block->commands) {
        command->queue = spread ? choose_queue(command, tails, ended, size) : 0;
        tails[command->queue] = command;
    }
    FOR_EACH (Command, command, block->commands) {
        command->queue = (command->queue + first) % size;
        plan->queue_count = MAX(plan->queue_count, command->queue + 1);
        if (command->kind == COMMAND_REPEAT)
            assign_block(plan, &command->repeat->body, command->queue);
    }
}

void queues_assign(Plan *plan)
{
    plan->queue_count = 1;
    assign_block(plan, &plan->once, 0);
    assign_block(plan, &plan->main, 0);
    /* On one queue, in-order submission costs less than events. */
    plan->in_order = plan->queue_count == 1 || !plan->target.out_of_order;
}
