/* Gathers stages into groups that each become one task, by a policy.
 *
 * Each scope is walked from its last task to its first. A stage joins the groups of the stages that read it,
 * and so joins those groups to each other. A group runs where its last member stood, so nothing outside may
 * need its results before. */
#pragma once

#include "ir/usage.h"
#include "schedule/group.h"

typedef struct Grouping Grouping;

/* A group in the making. */
typedef struct Cluster Cluster;
struct Cluster {
    Cluster *leader; /* towards the one of the group's last member, which holds the rest */
    GPtrArray *tasks;
    int position, needed_at; /* of that member; the first outside the group that reads from it */
    void *state;             /* the policy's */
};

typedef struct {
    /* The state of a stage by itself; NULL if it may join nothing. */
    void *(*start)(Grouping *grouping, const Task *task);
    /* NULL, or why this read keeps its reader out of the writer's group. May be NULL. */
    const char *(*check_read)(const Task *writer, const Access *write, const Task *reader,
                              const Access *read);
    /* The state of all the clusters together, of which the first is the new stage's; or NULL and a reason. */
    void *(*join)(Grouping *grouping, Cluster *const *clusters, int count, bool siblings,
                  const char **objection);
    /* The one task for a cluster, or NULL if its members stay as they are. */
    Task *(*build)(Grouping *grouping, Cluster *cluster);
    /* Whether a stage that joins none of its readers may join a later one that touches the same array. */
    bool siblings;
    bool explains; /* notes say why a stage joined nothing */
    void *data;
} Policy;

struct Grouping {
    Pipeline *pipeline;
    const Policy *policy;
    const Usage *usage;
    Scope *scope;
    Arena *arena;      /* lasts for the scope */
    Cluster *clusters; /* by position */
};

void group_stages(Pipeline *pipeline, const Policy *policy);

/* The members of some clusters, and which of their writes anything else reads. */
StageGroup grouping_group(const Grouping *grouping, Arena *arena, Cluster *const *clusters, int count);
