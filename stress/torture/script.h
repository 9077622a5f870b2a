/*
 * Scripts: methods that are never registered, only sighted. A few handles pass from one to the next
 * without notice. Each belongs to a unit, which is a class with no methods of its own. Some units
 * are sighted too.
 *
 * A script's key holds its unit, its place among the handles, and a version of each of its symbols.
 */
#ifndef STRESS_SCRIPT_H
#define STRESS_SCRIPT_H

#include "agent.h"

#define SCRIPT_PLACES 8
#define SCRIPT_KEY_BIT (UINT64_C(1) << 55)
#define SCRIPT_VERSION_BITS 3
#define SCRIPT_VERSIONS (1U << SCRIPT_VERSION_BITS)
#define SCRIPT_PLACE_SHIFT (SCRIPT_FIELDS * SCRIPT_VERSION_BITS)
#define SCRIPT_UNIT_SHIFT (SCRIPT_PLACE_SHIFT + __builtin_ctz(SCRIPT_PLACES))

enum script_field {
    SCRIPT_NAME,
    SCRIPT_SIGNATURE,
    SCRIPT_CLASS_NAME,
    SCRIPT_SOURCE_FILE,
    SCRIPT_MODIFIERS,
    SCRIPT_LINES,
    SCRIPT_WORD,
    SCRIPT_FIELDS,
};

static inline bool has_scripts(void)
{
    return world.scenario->reserved_methods > 0;
}

static inline bool is_script_key(method_key key)
{
    return key & SCRIPT_KEY_BIT;
}

static inline uint64_t script_unit(method_key key)
{
    return (key & ~SCRIPT_KEY_BIT) >> SCRIPT_UNIT_SHIFT;
}

static inline unsigned script_place(method_key key)
{
    return (key >> SCRIPT_PLACE_SHIFT) % SCRIPT_PLACES;
}

/* Unlike any metadata's address, and any handle of the ballast. */
static inline mid_handle script_handle(unsigned place)
{
    return 2 + 4 * (mid_handle)place;
}

/* ---- script_units.c. A unit is known by its serial number. All but the first six are
 * signal-safe. ---- */

/* While no other thread runs. */
void units_reset(void);

/* From one thread. Replaces those that have been unloaded, and now and then one that has not. */
void units_renew(struct random *random);

/* Unloads all, and waits for their notices. */
void units_finish(void);

/* Before the registry's end, which must then give a notice of its own. */
void units_leave_one_live(void);

/* After the registry's end: each unit has had its on_names_free. */
void units_audit(void);

/* True if the cookie is a unit's. */
bool unit_takes_notice(mid_class klass, void *cookie);

/* Most likely a live one; 0 at first. */
uint64_t unit_pick(struct random *random);

/* 0 once it is long gone. */
mid_class unit_class(uint64_t serial);

void *unit_cookie(uint64_t serial);

/* While the answer about a script may be used, its unit must not have had on_names_free. */
void check_cookie_is_usable(mid_id id, const mid_method_info *info);

/* Sights a class with no methods, in the unit's loader if that has one, and sees to its unload. */
void unit_sight_neighbour(const mid_section *section, uint64_t serial);

/* Does nothing if another caller has begun to. */
void unit_unload(uint64_t serial);

bool unit_is_ending(uint64_t serial);
bool unit_had_ended(uint64_t serial, moment when);
bool unit_was_noticed(uint64_t serial);

/* ---- script_symbols.c. Signal-safe. ---- */

struct script_symbols {
    mid_sighting sighting; /* points into the rest */
    char texts[SCRIPT_SOURCE_FILE + 1][4];
    mid_line lines[2];
};

void script_spell(method_key key, struct script_symbols *symbols);
bool script_symbols_are_right(method_key key, const mid_method_info *info);

bool is_script_name(const char *name);

/* ---- script_places.c. Signal-safe. ---- */

/* While no other thread runs. */
void places_reset(void);

/* Keeps the place's script alive until place_leave(), as a stack would. 0 if it cannot just now. */
method_key place_enter(unsigned place);
void place_leave(unsigned place);

/* Unless the script is running, gives its handle to one that differs in a single field. */
void place_reuse(unsigned place, struct random *random);

/* For a caller that has entered. True if the script had been given another ID. */
bool place_note_id(unsigned place, mid_id id);

/* Likewise. The ID of the script before, once this one has been sighted and no call is left in
 * progress for it; else 0. */
mid_id place_replaced_id(unsigned place);

/* ---- script_sampler.c ---- */

/* Signal-safe. Sights a few scripts, checks their IDs and stores them. */
mid_status sight_scripts(const mid_section *section, struct seat *seat, struct random *random);

/* The scenario's trouble: renews the units, and samples while signals come thick and fast. */
void run_scripts(struct random *random);

/* While nothing else calls the library: sightings alone must get the reserve refilled. */
void check_sighting_wakes_collector(struct random *random);

#endif
