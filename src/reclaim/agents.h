/* The agents' slots, and the gate. */
#ifndef MIDP_AGENTS_H
#define MIDP_AGENTS_H

#include "runtime/block.h"

struct agent {
    mid_agent value; /* kept after a detach, with the name, for reports */
    mid_unload_callback *on_unload;
    void *context;
    uint64_t first_sequence; /* blocks cleared earlier are not its business */
    /* A ticket is a sequence number: it covers the blocks cleared before that one. */
    _Atomic mid_ticket answered;
    mid_ticket released;
    /* In the list of held blocks, at or before its oldest hold; NULL if it has none. */
    struct block *cursor;
    struct cds_list_head pin_sets;
    char name[MID_MAX_AGENT_NAME_BYTES + 1];
};

/* A set of agents has a bit for each slot. */
struct agents {
    struct agent slots[MID_MAX_AGENTS];
    uint32_t attached;
    uint32_t gate_closers;      /* those of them that have no unload callback */
    uint32_t arriving, leaving; /* in an attach or detach that has released the mutex */
    uint64_t last_serial;
};

static inline bool gate_is_open(const struct agents *agents)
{
    return agents->gate_closers == 0;
}

static inline uint32_t agents_with_callbacks(const struct agents *agents)
{
    return agents->attached & ~agents->gate_closers;
}

static inline struct agent *lowest_agent(struct agents *agents, uint32_t set)
{
    return &agents->slots[__builtin_ctz(set)];
}

/* NULL unless it is attached. */
static inline struct agent *agent_find(struct agents *agents, mid_agent value)
{
    struct agent *agent = &agents->slots[value & AGENT_SLOT_MASK];
    return agents->attached & agent_bit(value) && agent->value == value ? agent : NULL;
}

#endif
