/* Agents, and what they keep from being freed. The functions declared here need the mutex. */
#ifndef MIDP_AGENT_H
#define MIDP_AGENT_H

#include "block.h"

/* A mid_agent is a serial number, then the slot in its low bits. */
#define AGENT_SLOT_MASK (MID_MAX_AGENTS - 1)

struct agent {
    _Atomic mid_agent value; /* 0 when the slot has no agent */
    mid_agent last_value;    /* kept after a detach, with the name, for reports */
    mid_unload_callback *on_unload;
    void *context;
    uint64_t first_sequence; /* blocks cleared earlier are not its business */
    /* A ticket is a sequence number: it covers the blocks cleared before that one. */
    _Atomic mid_ticket answered;
    mid_ticket released;
    struct block *oldest_hold; /* in registry->held, or NULL */
    struct cds_list_head pin_sets;
    char name[MID_MAX_AGENT_NAME_BYTES + 1];
};

/* One agent's pins on one block. */
struct pin_set {
    struct block *block;
    struct agent *agent;
    struct pin_set *next_of_block;
    struct cds_list_head agent_link;
    uint64_t total;
    uint32_t counts[]; /* by offset */
};

static inline uint32_t agent_bit(mid_agent value)
{
    return UINT32_C(1) << (value & AGENT_SLOT_MASK);
}

static inline mid_agent agent_value(const struct agent *agent)
{
    /* Sequentially consistent for the sake of claim_slot() in agent.c. */
    return atomic_load_explicit(&agent->value, memory_order_seq_cst);
}

/* Signal-safe. NULL unless attached. */
static inline struct agent *agent_find(struct agent *agents, mid_agent value)
{
    struct agent *agent = &agents[value & AGENT_SLOT_MASK];
    return value != MID_NO_AGENT && agent_value(agent) == value ? agent : NULL;
}

/* Takes the mutex, and keeps it only if it returns MID_OK. */
mid_status midp_lock_agent(mid_registry *registry, mid_agent value, struct agent **agent);

/* Detaches the agent, without waiting for its callback. */
void midp_agent_remove(mid_registry *registry, struct agent *agent);

/* In hold.c. Takes a block that every agent has answered for, in order of sequence. */
void midp_settle_announced(mid_registry *registry, struct block *block);

/* In hold.c. Decides the fate of an announced block that no agent holds. */
void midp_settle_unheld(mid_registry *registry, struct block *block);

/* In hold.c. Acts on what waited for the gate, and on the limit on held bytes. */
void midp_settle_backlog(mid_registry *registry);

/* In hold.c. */
void midp_release_holds(mid_registry *registry, struct agent *agent, mid_ticket ticket);

/* In pin.c. */
void midp_drop_pins(mid_registry *registry, struct agent *agent);

#endif
