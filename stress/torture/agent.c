/* An agent's thread: attach, flush again and again, detach. */
#include "agent.h"

#include "timing.h"

#define FLUSH_INTERVAL_US 3000

struct seat seats[MAX_SEATS];
unsigned seat_count;

void seats_reset(void)
{
    memset(seats, 0, sizeof seats);
    const struct agent_plan *plans = world.scenario->agents;
    for (seat_count = 0; seat_count < MAX_SEATS && plans[seat_count].habit != NO_SUCH_AGENT;
         seat_count++) {
        seats[seat_count].number = seat_count;
        seats[seat_count].plan = &plans[seat_count];
    }
}

static mid_agent attach(struct seat *seat)
{
    mid_agent_options agent_options = {
        .size = sizeof agent_options,
        .name = "stress",
        .on_unload = seat->plan->habit == HAS_NO_CALLBACK ? NULL : agent_on_unload,
        .context = seat,
    };
    mid_agent agent = MID_NO_AGENT;
    expect("mid_agent_attach", IN_LIBRARY(mid_agent_attach(world.registry, &agent_options, &agent)),
           MID_OK);
    if (agent_options.on_unload)
        ledger_expect_callbacks(seat->number, agent, ledger_tick());
    note(&seat->agent, agent);
    return agent;
}

static void detach(struct seat *seat, mid_agent agent)
{
    ledger_expect_callbacks(seat->number, MID_NO_AGENT, 0);
    note(&seat->leaving, agent);
    expect("mid_agent_detach", IN_LIBRARY(mid_agent_detach(world.registry, agent)), MID_OK);
    note(&seat->detached, agent);
    mid_ticket ticket;
    expect("mid_ticket_take after a detach", mid_ticket_take(world.registry, agent, &ticket),
           MID_E_DETACHED);
    count(DETACHES, 1);

    /* Its last samples are not the next agent's. */
    synchronize();
    note(&seat->borrowed_name, 0);
    for (unsigned buffer = 0; buffer < 2; buffer++)
        atomic_store_explicit(&seat->buffers[buffer].claimed, 0, memory_order_relaxed);
}

static void pay_visit(struct seat *seat, struct random *random)
{
    struct visit visit = {.seat = seat, .agent = attach(seat), .random = random};
    unsigned longest = seat->plan->longest_visit;
    uint64_t flushes = longest > 0 ? random_below(random, longest + 1) : UINT64_MAX;
    for (; flushes > 0 && is_before(AGENTS_STOP); flushes--) {
        nap(random_below(random, 2 * FLUSH_INTERVAL_US));
        agent_flush(&visit);
    }
    detach(seat, visit.agent);
}

void run_agent(unsigned number, struct random *random)
{
    struct seat *seat = &seats[number];
    while (is_before(AGENTS_STOP)) {
        pay_visit(seat, random);
        /* Long enough for blocks to go stale before the gate closes again. */
        if (seat->plan->habit == HAS_NO_CALLBACK)
            nap(random_below(random, seat->plan->longest_visit * 4 * FLUSH_INTERVAL_US));
    }
}
