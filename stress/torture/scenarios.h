/* A scenario adds agents, registry options and trouble to the runtime's endless churn. */
#ifndef STRESS_SCENARIOS_H
#define STRESS_SCENARIOS_H

#include "counters.h"
#include "ledger.h"

enum habit {
    NO_SUCH_AGENT,
    FLUSHES,        /* holds what it captured, and releases it by ticket */
    RELEASES_TWICE, /* the same, but repeats, reorders and abandons its tickets */
    NEVER_RELEASES,
    FORGETS, /* answers "release", and keeps the IDs all the same */
    HAS_NO_CALLBACK,
};

struct agent_plan {
    enum habit habit;
    bool pins;
    bool stalls_in_callback;
    unsigned longest_visit; /* in flushes; 0 stays attached */
};

struct scenario {
    const char *name, *summary;
    bool reclaim_only;
    mid_registry_options registry;
    struct agent_plan agents[MAX_SEATS];
    void (*trouble)(struct random *random); /* repeated on a thread of its own; optional */
    uint32_t reserved_methods;              /* for first sight; samples then include scripts */
    bool has_table;                         /* of samples, as in table.h */
    bool readers_stall;
    bool grows_for_ever; /* even in reclaim mode */
    /* MEETS() of each counter that must not stay 0: in any mode, and in reclaim mode. */
    uint64_t situation, reclaim_situation;
};

/* Ends with one that has no name. */
extern const struct scenario scenarios[];

/* A counter that the scenario needs and that is still 0, or NULL. */
const char *scenario_lacks(const struct scenario *scenario);

#endif
