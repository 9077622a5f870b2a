/* Sighting scripts, in signal handlers and out of them, and what their IDs must then be. */
#include "script.h"
#include "timing.h"

#define STACK_DEPTH 4
#define SAMPLES_PER_BURST 8
#define LONGEST_FUSE_NS 30000
#define LONGEST_STALL_US 1500

/* The script that this thread is sighting, for a signal handler to race for; or 0. */
static _Thread_local volatile method_key in_progress;

/* While the caller keeps the script alive. */
static void check_running(const mid_section *section, struct seat *seat, mid_id id, method_key key,
                          moment asked)
{
    mid_method_info info;
    mid_resolve(section, id, &info, sizeof info);
    check_answer(id, key, &info, asked, IS_HELD);
    check_cookie_is_usable(id, &info);
    if (seat->plan->habit == HAS_NO_CALLBACK)
        note_once(&seat->borrowed_name, (uintptr_t)info.name);
    mid_id captured = 0;
    mid_handle handle = script_handle(script_place(key));
    mid_status status = IN_LIBRARY(mid_capture(section, &handle, 1, sizeof handle, &captured));
    if (unit_is_ending(script_unit(key)))
        return;
    if (info.state != MID_LIVE)
        violated_by(WRONG_STATE, "a sighted method is not live, though it is running", id, 0);
    if (status == MID_OK && captured == 0)
        violated_by(WRONG_STATE, "mid_capture misses a method that has been sighted", id, 0);
}

static mid_status sight(const mid_section *section, struct seat *seat, method_key key)
{
    struct script_symbols symbols;
    script_spell(key, &symbols);
    if (symbols.sighting.klass == 0)
        return MID_OK;
    moment asked = ledger_now();
    mid_id id;
    method_key interrupted = in_progress;
    in_progress = key;
    mid_status status = IN_LIBRARY(mid_capture_method(section, &symbols.sighting, &id));
    in_progress = interrupted;

    if (status != MID_E_UNLOADED && status != MID_E_DETACHED &&
        unit_had_ended(script_unit(key), asked))
        violated_by(LIVE_AFTER_UNLOAD, "a sighting after its class's unload had returned", id, 0);
    if (status == MID_OK) {
        check_running(section, seat, id, key, asked);
        buffer_sample(seat, (struct sample){id, key});
        count(TWIN_IDS, place_note_id(script_place(key), id));
    }
    bool may_fail =
        status == MID_E_NO_MEMORY || (status == MID_E_UNLOADED && unit_is_ending(script_unit(key)));
    return may_fail ? MID_OK : status;
}

static mid_status sight_at(const mid_section *section, struct seat *seat, unsigned place)
{
    method_key key = place_enter(place);
    if (key == 0)
        return MID_OK;
    mid_status status = sight(section, seat, key);
    place_leave(place);
    return status;
}

/* In a signal handler. The collector gets to see the interrupted sighting half-done. */
static void disturb(method_key key, struct random *random)
{
    count(SIGNALS_IN_SIGHTING, 1);
    if (one_in(random, 8))
        unit_unload(script_unit(key));
    int saved_errno = errno;
    if (one_in(random, 8))
        nap(random_below(random, LONGEST_STALL_US));
    errno = saved_errno;
}

mid_status sight_scripts(const mid_section *section, struct seat *seat, struct random *random)
{
    method_key interrupted = in_progress;
    mid_status status = interrupted ? sight_at(section, seat, script_place(interrupted)) : MID_OK;
    for (unsigned depth = 0; status == MID_OK && depth < STACK_DEPTH; depth++) {
        unsigned place = random_below(random, SCRIPT_PLACES);
        if (!one_in(random, 4))
            place_reuse(place, random);
        status = sight_at(section, seat, place);
    }
    if (one_in(random, 64))
        unit_sight_neighbour(section, unit_pick(random));
    if (interrupted)
        disturb(interrupted, random);
    return status;
}

static void check_replaced(method_key key, mid_id replaced)
{
    mid_section section;
    if (!begin_section(MID_NO_AGENT, &section))
        return;
    moment asked = ledger_now();
    mid_id found;
    mid_method_info old, now;
    IN_LIBRARY(mid_method_find(world.registry, script_handle(script_place(key)), &found));
    mid_resolve(&section, replaced, &old, sizeof old);
    mid_resolve(&section, found, &now, sizeof now);
    if (!unit_is_ending(script_unit(key))) {
        if (old.state == MID_LIVE)
            violated_by(LIVE_AFTER_UNLOAD, "live after another method took its handle", replaced,
                        0);
        check_answer(found, key, &now, asked, IS_HELD);
        count(REPLACED_SCRIPTS, 1);
    }
    mid_read_end(&section);
}

static void check_a_replacement(unsigned place)
{
    method_key key = place_enter(place);
    if (key == 0)
        return;
    mid_id replaced = place_replaced_id(place);
    if (replaced != 0)
        check_replaced(key, replaced);
    place_leave(place);
}

void run_scripts(struct random *random)
{
    units_renew(random);
    interrupt_after(1 + random_below(random, LONGEST_FUSE_NS));
    for (unsigned samples = 0; samples < SAMPLES_PER_BURST; samples++)
        take_sample(random);
    check_a_replacement(random_below(random, SCRIPT_PLACES));
    if (one_in(random, 4))
        nap(50);
}

static mid_status sight_quietly(mid_agent agent, const mid_sighting *sighting)
{
    mid_section section;
    mid_id id;
    begin_section(agent, &section);
    mid_status status = mid_capture_method(&section, sighting, &id);
    mid_read_end(&section);
    return status;
}

void check_sighting_wakes_collector(struct random *random)
{
    mid_agent agent = MID_NO_AGENT;
    mid_agent_options self = {sizeof self, "quiet", mid_hold_if_captured, NULL};
    expect("mid_agent_attach", mid_agent_attach(world.registry, &self, &agent), MID_OK);
    units_renew(random);
    mid_sighting sighting = {sizeof sighting, 1, .klass = unit_class(unit_pick(random))};
    nap(FALLING_ASLEEP_US);

    /* More than any reserve of that size holds. */
    double began = seconds_now();
    while (sighting.modifiers < 16 * world.scenario->reserved_methods) {
        mid_status status = sight_quietly(agent, &sighting);
        if (status == MID_OK) {
            sighting.modifiers++;
            continue;
        }
        expect("mid_capture_method", status, MID_E_NO_MEMORY);
        watchdog_beat();
        nap(100);
        if (seconds_now() - began > options.patience)
            violated(MISSED_CALLBACK, "the reserve was never refilled", "");
    }
    expect("mid_agent_detach", mid_agent_detach(world.registry, agent), MID_OK);
    units_finish();
}
