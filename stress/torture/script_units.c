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
    fact freed_class; /* the last with this record to have had on_names_free */
} units[UNIT_RECORDS];

static char neighbours_cookie;
static fact last_notices_due;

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

static void on_names_free(void *context, mid_class klass, void *cookie)
{
    (void)context;
    atomic_fetch_sub_explicit(&last_notices_due, 1, memory_order_relaxed);
    count(LAST_NOTICES, 1);
    if (cookie == &neighbours_cookie)
        return;
    struct unit *unit = cookie;
    const uint64_t serial = recall(&unit->serial);
    const bool is_early = recall(&unit->noticed_at) == 0 && unit_class(serial) == klass;
    if (is_early || recall(&unit->freed_class) == klass)
        violated(WRONG_CALLBACK, "on_names_free came twice, or before on_metadata_free", "");
    note(&unit->freed_class, klass);
}

/* 0 if the reserve has none. */
static mid_class sight_class(const mid_section *section, const mid_class_def *def)
{
    mid_class klass;
    const mid_status status = IN_LIBRARY(mid_class_sight(section, def, &klass));
    if (status != MID_E_NO_MEMORY && (status != MID_E_UNLOADED || def->loader == MID_NO_LOADER))
        expect("mid_class_sight", status, MID_OK);
    count(SIGHTED_CLASSES, klass != 0);
    return klass;
}

static mid_class make_class(const mid_class_def *def, bool at_first_sight)
{
    mid_class klass = 0;
    mid_section section;
    if (at_first_sight && begin_section(MID_NO_AGENT, &section)) {
        klass = sight_class(&section, def);
        mid_read_end(&section);
    }
    if (klass == 0)
        expect("mid_class_register",
               IN_LIBRARY(mid_class_register(world.registry, def, NULL, 0, 0, NULL, &klass)),
               MID_OK);
    atomic_fetch_add_explicit(&last_notices_due, 1, memory_order_relaxed);
    return klass;
}

void unit_sight_neighbour(const mid_section *section, uint64_t serial)
{
    const moment asked = ledger_now();
    const mid_class_def def = {.size = sizeof def,
                               .loader = recall_about(serial, &record_of(serial)->loader),
                               .cookie = &neighbours_cookie,
                               .on_names_free = on_names_free};
    const mid_class klass = sight_class(section, &def);
    if (klass == 0)
        return;
    atomic_fetch_add_explicit(&last_notices_due, 1, memory_order_relaxed);
    if (def.loader == MID_NO_LOADER)
        expect("mid_class_unload", IN_LIBRARY(mid_class_unload(world.registry, klass)), MID_OK);
    else if (unit_had_ended(serial, asked))
        violated(LIVE_AFTER_UNLOAD, "a class was sighted after its loader's unload had returned",
                 "");
}

static void load_unit(fact *place, struct random *random)
{
    uint64_t serial = ++last_serial;
    struct unit *unit = record_of(serial);
    if (!is_settled(unit))
        return;
    note(&unit->klass, 0);
    note(&unit->loader, MID_NO_LOADER);
    note(&unit->serial, serial);
    note(&unit->ended_at, 0);
    note(&unit->noticed_at, 0);
    struct name name = name_of(serial);
    mid_class_def def = {sizeof def, MID_NO_LOADER, name.text, name.text, unit, on_names_free};
    if (one_in(random, 2))
        expect("mid_loader_register",
               IN_LIBRARY(mid_loader_register(world.registry, name.text, &def.loader)), MID_OK);
    note(&unit->klass, make_class(&def, !one_in(random, 4)));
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
            load_unit(place, random);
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

void units_leave_one_live(void)
{
    make_class(&(mid_class_def){sizeof(mid_class_def), .cookie = &neighbours_cookie,
                                .on_names_free = on_names_free},
               true);
}

void units_audit(void)
{
    if (recall(&last_notices_due) != 0)
        violated(MISSED_CALLBACK, "on_names_free did not come once for each class that has it", "");
}

bool unit_takes_notice(mid_class klass, void *cookie)
{
    if (cookie == &neighbours_cookie)
        return true;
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

void *unit_cookie(uint64_t serial)
{
    return record_of(serial);
}

void check_cookie_is_usable(mid_id id, const mid_method_info *info)
{
    const struct unit *unit = info->cookie;
    if (unit && recall(&unit->freed_class) == info->klass)
        violated_by(FREED_METADATA, "on_names_free came while an ID still had its names", id, 0);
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
