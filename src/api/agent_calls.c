/* The agents' locking and waiting calls. */
#include "api/registry.h"

#include "base/sized.h"
#include "reclaim/attach.h"
#include "reclaim/pins.h"

mid_status mid_agent_attach(mid_registry *registry, const mid_agent_options *options,
                            mid_agent *agent)
{
    if (!options || !agent)
        return MID_E_ARGUMENT;
    mid_agent_options ours;
    mid_status status = SIZED_READ(mid_agent_options, &ours, options, options->size);
    if (status != MID_OK)
        return status;
    if (ours.name && strnlen(ours.name, MID_MAX_AGENT_NAME_BYTES + 1) > MID_MAX_AGENT_NAME_BYTES)
        return MID_E_LIMIT;
    status = midp_enter(registry);
    if (status != MID_OK)
        return status;
    return midp_leave(registry, midp_agent_attach(&registry->reclaim.collector, &ours, agent));
}

mid_status mid_agent_detach(mid_registry *registry, mid_agent agent)
{
    mid_status status = midp_check_may_wait(registry);
    if (status != MID_OK)
        return status;
    midp_lock(&registry->base.lock);
    return midp_leave(registry, midp_agent_detach(&registry->reclaim.collector, agent));
}

/* Keeps the mutex only if it returns MID_OK. */
static mid_status enter_as(mid_registry *registry, mid_agent value, struct agent **agent)
{
    mid_status status = midp_enter(registry);
    if (status != MID_OK)
        return status;
    *agent = agent_find(&registry->reclaim.agents, value);
    return *agent ? MID_OK : midp_leave(registry, MID_E_DETACHED);
}

mid_status mid_ticket_take(mid_registry *registry, mid_agent agent, mid_ticket *ticket)
{
    struct agent *record;
    mid_status status = ticket ? enter_as(registry, agent, &record) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    *ticket = latest_ticket(record);
    return midp_leave(registry, MID_OK);
}

mid_status mid_ticket_release(mid_registry *registry, mid_agent agent, mid_ticket ticket)
{
    struct agent *record;
    mid_status status = enter_as(registry, agent, &record);
    if (status != MID_OK)
        return status;
    if (ticket == 0 || ticket > latest_ticket(record))
        return midp_leave(registry, MID_E_INVALID);
    midp_release_holds(&registry->reclaim.holds, record, ticket);
    return midp_leave(registry, MID_OK);
}

typedef mid_status pin_change(struct holds *, struct agent *, mid_id);

static mid_status change_pins(mid_registry *registry, mid_agent agent, mid_id id,
                              pin_change *change)
{
    struct agent *record;
    mid_status status = enter_as(registry, agent, &record);
    if (status != MID_OK)
        return status;
    return midp_leave(registry, change(&registry->reclaim.holds, record, id));
}

mid_status mid_pin(mid_registry *registry, mid_agent agent, mid_id id)
{
    return change_pins(registry, agent, id, midp_pin);
}

mid_status mid_unpin(mid_registry *registry, mid_agent agent, mid_id id)
{
    return change_pins(registry, agent, id, midp_unpin);
}
