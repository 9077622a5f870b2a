/* What a retention report says, gathered under the mutex so that it can be written without it. */
#ifndef MIDP_SURVEY_H
#define MIDP_SURVEY_H

#include "diagnostics/largest.h"
#include "reclaim/reclaim.h"

/* One for each agent slot, and one for causes that have no agent. */
#define SURVEY_OWNERS (MID_MAX_AGENTS + 1)
#define SURVEY_NOBODY MID_MAX_AGENTS

enum cause_kind {
    CAUSE_RETAIN_MODE,
    CAUSE_GATE_CLOSED,
    CAUSE_HELD,
    CAUSE_PINNED,
    CAUSE_UNLOAD_CALLBACK,
    CAUSE_METADATA_CALLBACK,
    CAUSE_READ_SECTION,
    CAUSE_COLLECTOR,
    CAUSE_KINDS,
};

struct cause {
    uint64_t blocks, bytes;
    uint64_t detail; /* the last ticket released, or milliseconds for a callback or section */
};

struct survey {
    bool reclaims;
    mid_memory memory;
    struct cause causes[CAUSE_KINDS][SURVEY_OWNERS];
    char agent_names[SURVEY_OWNERS][MID_MAX_AGENT_NAME_BYTES + 1];
    /* Largest first; unused ones have 0 bytes. */
    struct retainer classes[SURVEY_LARGEST], loaders[SURVEY_LARGEST];
};

/* Under the mutex. Free *survey whatever the status. */
mid_status midp_survey_take(struct reclaim *reclaim, struct survey **survey);

/* Accepts NULL. */
void midp_survey_free(struct survey *survey);

#endif
