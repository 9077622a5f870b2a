/* The agents' locking and waiting calls. */
#include "api/registry.h"

#include "base/frames.h"
#include "reclaim/attach.h"
#include "reclaim/pins.h"

mid_status mid_agent_attach(mid_registry *registry, const mid_agent_options *options,
                            mid_agent *agent)
{
    PASS_ON(registry, mid_agent_attach, registry, options, agent);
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
    PASS_ON(registry, mid_agent_detach, registry, agent);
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
    PASS_ON(registry, mid_ticket_take, registry, agent, ticket);
    struct agent *record;
    mid_status status = ticket ? enter_as(registry, agent, &record) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    *ticket = latest_ticket(record);
    return midp_leave(registry, MID_OK);
}

mid_status mid_ticket_release(mid_registry *registry, mid_agent agent, mid_ticket ticket)
{
    PASS_ON(registry, mid_ticket_release, registry, agent, ticket);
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
    PASS_ON(registry, mid_pin, registry, agent, id);
    return change_pins(registry, agent, id, midp_pin);
}

mid_status mid_unpin(mid_registry *registry, mid_agent agent, mid_id id)
{
    PASS_ON(registry, mid_unpin, registry, agent, id);
    return change_pins(registry, agent, id, midp_unpin);
}

static bool is_passed_over(mid_status status)
{
    return status == MID_E_INVALID || status == MID_E_STALE || status == MID_E_ARGUMENT;
}

/* Stops at a failure, or after `*methods` of them; leaves there how many it has been through. */
static mid_status change_pins_of_frames(mid_registry *registry, mid_agent agent,
                                        const mid_frames *frames, pin_change *change,
                                        size_t *methods)
{
    const size_t most = *methods;
    *methods = 0;
    struct frame_cursor cursor;
    struct agent *record;
    mid_status status = frames_open(frames, &cursor);
    if (status == MID_OK)
        status = enter_as(registry, agent, &record);
    if (status != MID_OK)
        return status;
    struct budget budget = unlimited_budget(&registry->base.lock);
    while (status == MID_OK && *methods < most && frames_gather(&cursor)) {
        for (size_t i = 0; status == MID_OK && i < cursor.count && *methods < most; i++) {
            status = change(&registry->reclaim.holds, record, cursor.words[i]);
            status = is_passed_over(status) ? MID_OK : status;
            *methods += status == MID_OK;
        }
        midp_spend(&budget, cursor.count);
        if (!agent_find(&registry->reclaim.agents, agent))
            status = MID_E_DETACHED;
    }
    return midp_leave(registry, status);
}

mid_status mid_pin_frames(mid_registry *registry, mid_agent agent, const mid_frames *frames)
{
    PASS_ON(registry, mid_pin_frames, registry, agent, frames);
    size_t methods = SIZE_MAX;
    mid_status status = change_pins_of_frames(registry, agent, frames, midp_pin, &methods);
    if (status != MID_OK && methods > 0)
        change_pins_of_frames(registry, agent, frames, midp_unpin, &methods);
    return status;
}

mid_status mid_unpin_frames(mid_registry *registry, mid_agent agent, const mid_frames *frames)
{
    PASS_ON(registry, mid_unpin_frames, registry, agent, frames);
    return change_pins_of_frames(registry, agent, frames, midp_unpin, &(size_t){SIZE_MAX});
}
