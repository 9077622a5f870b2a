/* Simulated profilers. A seat is taken by one agent after another, all with the same plan. */
#ifndef STRESS_AGENT_H
#define STRESS_AGENT_H

#include "oracle.h"
#include "threads.h"

#define BUFFER_SAMPLES 8192

struct sample {
    mid_id id;
    method_key key;
};

/* The samples are not atomic: only the library's grace periods order them. */
struct sample_buffer {
    _Atomic size_t claimed; /* may pass the capacity */
    struct sample samples[BUFFER_SAMPLES];
};

struct seat {
    unsigned number;
    const struct agent_plan *plan;
    fact agent;         /* left in place after the detach, as a late signal handler would have it */
    fact leaving;       /* the last agent whose detach has begun */
    fact detached;      /* the last agent whose detach has returned */
    fact borrowed_name; /* of a script, as it was at first sight; only without a callback */
    atomic_uint filling;
    struct sample_buffer buffers[2];
};

extern struct seat seats[MAX_SEATS];
extern unsigned seat_count;

/* ---- agent.c ---- */

/* While no other thread runs. */
void seats_reset(void);

thread_body run_agent;

/* ---- agent_callback.c. The context is the seat. ---- */

mid_unload_callback agent_on_unload;

/* ---- agent_flush.c ---- */

#define KEPT_SAMPLES 4096

/* What an agent remembers from one attach to its detach. */
struct visit {
    struct seat *seat;
    mid_agent agent;
    struct random *random;
    mid_ticket older_ticket;
    struct sample kept[KEPT_SAMPLES]; /* from earlier flushes */
    unsigned kept_count;
    struct batch pinned;
    struct batch borrowed; /* whose symbols an agent without a callback still points to */
    struct answers borrowed_answers;
};

void agent_flush(struct visit *visit);

/* ---- agent_pins.c ---- */

void pins_add(struct visit *visit, struct sample sample, enum promise promise);

/* ---- sampler.c ---- */

/* Signal-safe. Captures a made-up stack for one of the agents, checks it and stores it. */
void take_sample(struct random *random);

/* Signal-safe. Inside the section that captured it. */
void store_sample(struct seat *seat, mid_agent agent, struct sample sample);

/* The part of that which leaves the ledger alone. */
void buffer_sample(struct seat *seat, struct sample sample);

/* The handler of SIGPROF. */
void on_profiling_signal(int number, siginfo_t *info, void *ucontext);

/* Before the first signal. */
void sampler_seed(uint64_t seed);

#endif
