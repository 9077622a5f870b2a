#include "script.h"

#define ONE_RUNNER (SCRIPT_KEY_BIT << 1)
#define NO_ENTRY (~(ONE_RUNNER - 1)) /* as many runners as there can be */

static struct place {
    _Alignas(64) fact occupant; /* the runners, and then the script's key */
    fact id, replaced_id;
    method_key earlier_key;
} places[SCRIPT_PLACES];

void places_reset(void)
{
    for (uint64_t place = 0; place < SCRIPT_PLACES; place++) {
        method_key key = SCRIPT_KEY_BIT | place << SCRIPT_PLACE_SHIFT;
        places[place] = (struct place){.occupant = key, .earlier_key = key};
    }
}

static bool change(struct place *place, uint64_t from, uint64_t to)
{
    return atomic_compare_exchange_strong_explicit(&place->occupant, &from, to,
                                                   memory_order_acq_rel, memory_order_relaxed);
}

method_key place_enter(unsigned place)
{
    uint64_t occupant = recall(&places[place].occupant);
    bool entered = occupant < NO_ENTRY && change(&places[place], occupant, occupant + ONE_RUNNER);
    return entered ? occupant % ONE_RUNNER : 0;
}

void place_leave(unsigned place)
{
    atomic_fetch_sub_explicit(&places[place].occupant, ONE_RUNNER, memory_order_acq_rel);
}

static method_key successor(method_key key, method_key earlier_key, struct random *random)
{
    uint32_t field = random_below(random, SCRIPT_FIELDS + 2);
    if (field == SCRIPT_FIELDS || unit_is_ending(script_unit(key)))
        return SCRIPT_KEY_BIT | unit_pick(random) << SCRIPT_UNIT_SHIFT |
               key % (UINT64_C(1) << SCRIPT_UNIT_SHIFT);
    if (field > SCRIPT_FIELDS)
        return earlier_key;
    uint64_t difference = 1 + random_below(random, SCRIPT_VERSIONS - 1);
    return key ^ difference << field * SCRIPT_VERSION_BITS;
}

void place_reuse(unsigned place, struct random *random)
{
    struct place *record = &places[place];
    method_key key = recall(&record->occupant);
    if (key >= ONE_RUNNER || !change(record, key, NO_ENTRY))
        return;
    method_key next = successor(key, record->earlier_key, random);
    if (next != key) {
        record->earlier_key = key;
        note(&record->replaced_id, recall(&record->id));
        note(&record->id, 0);
    }
    note(&record->occupant, next);
}

bool place_note_id(unsigned place, mid_id id)
{
    mid_id other = atomic_exchange_explicit(&places[place].id, id, memory_order_acq_rel);
    return other != 0 && other != id;
}

mid_id place_replaced_id(unsigned place)
{
    const struct place *record = &places[place];
    bool is_settled = recall(&record->id) != 0 && recall(&record->occupant) / ONE_RUNNER == 1;
    return is_settled ? recall(&record->replaced_id) : 0;
}
