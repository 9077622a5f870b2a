#include "script.h"
#include "timing.h"

#define UNIT_RECORDS 1024
#define LIVE_UNITS 3
#define RENEWALS_PER_UNLOAD 16

/* Recycled like the ledger's records: read the fields, then check the serial number. */
static struct unit {
    fact serial;
    fact live_serial; /* `serial`, until a caller begins to unload it */
    fact klass, loader;
    fact ended_at, noticed_at;
} units[UNIT_RECORDS];

static fact live[LIVE_UNITS];
static uint64_t last_serial;

static struct unit *record_of(uint64_t serial)
{
    return &units[serial % UNIT_RECORDS];
}

static uint64_t recall_about(uint64_t serial, const fact *known)
{
    uint64_t value = recall(known);
    return recall(&record_of(serial)->serial) == serial ? value : 0;
}

static bool is_settled(const struct unit *unit)
{
    return recall(&unit->serial) == 0 || (recall(&unit->ended_at) && recall(&unit->noticed_at));
}

void units_reset(void)
{
    memset(units, 0, sizeof units);
    memset(live, 0, sizeof live);
    last_serial = 0;
}

static void load_unit(fact *place, bool in_a_loader)
{
    uint64_t serial = ++last_serial;
    struct unit *unit = record_of(serial);
    if (!is_settled(unit))
        return;
    note(&unit->serial, serial);
    note(&unit->ended_at, 0);
    note(&unit->noticed_at, 0);
    struct name name = name_of(serial);
    mid_class_def def = {sizeof def, MID_NO_LOADER, name.text, name.text, unit};
    if (in_a_loader)
        expect("mid_loader_register",
               IN_LIBRARY(mid_loader_register(world.registry, name.text, &def.loader)), MID_OK);
    mid_class klass = 0;
    expect("mid_class_register",
           IN_LIBRARY(mid_class_register(world.registry, &def, NULL, 0, 0, NULL, &klass)), MID_OK);
    note(&unit->klass, klass);
    note(&unit->loader, def.loader);
    note(&unit->live_serial, serial);
    note(place, serial);
}

void units_renew(struct random *random)
{
    if (one_in(random, RENEWALS_PER_UNLOAD))
        unit_unload(unit_pick(random));
    for (fact *place = live; place < live + LIVE_UNITS; place++) {
        if (unit_is_ending(recall(place)))
            load_unit(place, one_in(random, 2));
    }
}

void units_finish(void)
{
    for (fact *place = live; place < live + LIVE_UNITS; place++)
        unit_unload(recall(place));
    double began = seconds_now();
    for (const struct unit *unit = units; unit < units + UNIT_RECORDS; unit++) {
        for (; !is_settled(unit); nap(1000)) {
            watchdog_beat();
            if (seconds_now() - began > options.patience)
                violated(MISSED_CALLBACK, "a class of sighted methods never had its notice", "");
        }
    }
}

bool unit_takes_notice(mid_class klass, void *cookie)
{
    if ((uintptr_t)cookie - (uintptr_t)units >= sizeof units)
        return false;
    struct unit *unit = cookie;
    if (recall(&unit->klass) != klass || recall(&unit->live_serial) || recall(&unit->noticed_at))
        violated(WRONG_CALLBACK, "a class of sighted methods had a notice twice, or too early", "");
    note(&unit->noticed_at, ledger_tick());
    return true;
}

uint64_t unit_pick(struct random *random)
{
    return recall(&live[random_below(random, LIVE_UNITS)]);
}

mid_class unit_class(uint64_t serial)
{
    return recall_about(serial, &record_of(serial)->klass);
}

void unit_unload(uint64_t serial)
{
    struct unit *unit = record_of(serial);
    if (serial == 0 ||
        !atomic_compare_exchange_strong_explicit(&unit->live_serial, &serial, 0,
                                                 memory_order_acq_rel, memory_order_acquire))
        return;
    mid_loader loader = recall(&unit->loader);
    expect("an unload",
           IN_LIBRARY(loader != MID_NO_LOADER
                          ? mid_loader_unload(world.registry, loader)
                          : mid_class_unload(world.registry, recall(&unit->klass))),
           MID_OK);
    note(&unit->ended_at, ledger_tick());
}

bool unit_is_ending(uint64_t serial)
{
    return serial == 0 || recall(&record_of(serial)->live_serial) != serial;
}

bool unit_had_ended(uint64_t serial, moment when)
{
    return happened_by(recall_about(serial, &record_of(serial)->ended_at), when);
}

bool unit_was_noticed(uint64_t serial)
{
    return recall(&record_of(serial)->noticed_at) != 0 || unit_class(serial) == 0;
}
