/*
 * First sight, in every interleaving: samplers that race for one handle, and the mutex's side.
 * One class has one shared block, which holds an earlier method, and there is one spare block.
 * No handle is reused.
 * Each statement outside `atomic` is one shared access of the C code that its comment names.
 * Memory is sequentially consistent here. block.pml has shown that two ticks make a grace period,
 * so here one simply waits for the sections that were open.
 *
 * -DCAST_TWINS, _UNLOAD or _ARENA chooses who runs (see init); -DBROKEN=name puts in a fault.
 */

#define nothing 0
#define class_not_checked_again 1
#define sweep_ignores_newborns 2
#define busy_ignored 3
#define cleared_under_a_sighting 4
#define table_left_first 5
#define rest_ignores_newborns 6
#define arena_ignores_newborns 7
#define symbols_move_behind_gate 8
#ifndef BROKEN
#define BROKEN nothing
#endif

#define SAMPLERS 2
#define SLOTS 3
#define NONE 255
#define OPEN 0
#define SPARE 1
#define EARLIER 0 /* the first ID of the open block */
#define block_of(id) ((id) / SLOTS)
#define offset_of(id) ((id) % SLOTS)
#define is_published(id) (offset_of(id) < published[block_of(id)])
#define has_handle(id) (is_published(id) && !cleared[block_of(id)] && in_slot[id])

/* Read without the mutex. */
bool class_is_live = true, warned;
byte unadopted, open_block = OPEN;
bool has_spare = true;
byte published[2], fill[2]; /* `published` is the directory key's count of IDs */
bool busy[2], closed[2], cleared[2];
bool in_slot[2 * SLOTS], in_index[2 * SLOTS], in_arena[2 * SLOTS];
byte table = NONE;
byte newborns[SAMPLERS], pushed;
bool arena_is_current = true, arena_freed;
bool doorbell_armed;
byte open_sections; /* a bit for each sampler */

/* Under the mutex. */
mtype = { CURRENT, IN_FIRST_GRACE, REFERENCED, IN_SECOND_GRACE, FREED };
mtype arena_stage = CURRENT;
byte arena_references = 1, awaited_sections;
byte taken, adopted, adopted_of[2], live_count[2];
bool swept, gate_closed;

/* For the assertions. */
bool unload_returned, a_sighting_returned;
byte finished;

/* ---- read/lookup.c and read/sight.c ---- */

inline find(id)
{
    id = table;
    if
    :: atomic { id != NONE && has_handle(id) -> skip }
    :: else ->
        d_step {
            id = 1;
            do
            :: id < 2 * SLOTS && !(in_index[id] && has_handle(id)) -> id++
            :: else -> break
            od;
            id = (id < 2 * SLOTS -> id : NONE)
        }
    fi
}

inline take_slot(id)
{
    block = open_block;
    if
    :: published[block] > 0 && !cleared[block] ->
        atomic {
            if
            :: fill[block] < SLOTS && !closed[block] && (!busy[block] || BROKEN == busy_ignored) ->
                id = block * SLOTS + fill[block]; fill[block]++; busy[block] = true
            :: else
            fi
        }
    :: else
    fi;
    if
    :: atomic { id == NONE && has_spare -> has_spare = false; fill[SPARE] = 1; busy[SPARE] = true }
        atomic { open_block = SPARE; id = SPARE * SLOTS }
    :: else
    fi;
    block = 0
}

inline publish(id)
{
    atomic { in_slot[id] = true; in_arena[id] = uses_old_arena }
    atomic {
        assert(published[block_of(id)] == offset_of(id));
        assert(!cleared[block_of(id)]);
        published[block_of(id)]++
    }
    table = id;
    atomic { newborns[pushed] = id; pushed++ }
    busy[block_of(id)] = false
}

inline sight(id)
{
    unadopted++;
    if
    :: class_is_live || BROKEN == class_not_checked_again ->
        uses_old_arena = arena_is_current;
        take_slot(id)
    :: else
    fi;
    if
    :: id != NONE -> publish(id)
    :: else -> unadopted--
    fi;
    if
    :: id != NONE -> doorbell_armed = false
    :: else
    fi
}

proctype sampler(byte section)
{
    byte id = NONE, block;
    bool uses_old_arena, is_known, late, live, points_to_arena;
    open_sections = open_sections | section;
    if
    :: atomic { class_is_live -> is_known = a_sighting_returned }
        find(id);
        atomic { assert(!(is_known && id == NONE && class_is_live)); is_known = false }
        if
        :: id == NONE -> sight(id)
        :: else
        fi
    :: else
    fi;
    if
    :: atomic { id != NONE -> a_sighting_returned = true; late = unload_returned }
        /* mid_resolve() */
        if
        :: warned -> live = class_is_live
        :: else -> live = true
        fi;
        atomic {
            live = live && has_handle(id);
            assert(!(live && late));
            assert(live || !class_is_live);
            points_to_arena = in_arena[id]
        }
    :: else
    fi;
    atomic {
        assert(!(points_to_arena && arena_freed));
        open_sections = open_sections & ~section;
        awaited_sections = awaited_sections & ~section
    }
    /* An agent without a callback goes on using the strings. */
    atomic { assert(!(gate_closed && points_to_arena && arena_freed)); finished++ }
}

proctype unloader()
{
    warned = true;
    class_is_live = false;
    atomic { doorbell_armed = false; unload_returned = true; finished++ }
}

/* ---- runtime/ and reclaim/collector.c, under the mutex ---- */

/* midp_method_drop() and midp_block_clear() */
inline drop(method)
{
    atomic { in_index[method] = false; in_slot[method] = false; live_count[block_of(method)]-- }
    if
    :: atomic {
        live_count[block_of(method)] == 0 &&
        (fill[block_of(method)] == adopted_of[block_of(method)] ||
         BROKEN == cleared_under_a_sighting) ->
        closed[block_of(method)] = true
    }
        cleared[block_of(method)] = true
    :: else
    fi
}

inline take_newborns()
{
    d_step {
        do
        :: taken < pushed -> arena_references = arena_references + in_arena[newborns[taken]]; taken++
        :: else -> break
        od;
        skip
    }
}

inline put_arena()
{
    arena_references--;
    if
    :: arena_references == 0 -> arena_stage = IN_SECOND_GRACE; awaited_sections = open_sections
    :: else
    fi
}

inline leave_table(method)
{
    atomic { table = (table == method -> NONE : table) }
}

inline adopt()
{
    atomic {
        id = newborns[adopted];
        assert(!(in_arena[id] && arena_freed));
        if
        :: in_arena[id] && (!gate_closed || BROKEN == symbols_move_behind_gate) ->
            in_arena[id] = false;
            put_arena()
        :: else
        fi;
        assert(adopted_of[block_of(id)] == offset_of(id));
        adopted++; adopted_of[block_of(id)]++; live_count[block_of(id)]++
    }
#if BROKEN == table_left_first
    leave_table(id);
#endif
    if
    :: class_is_live -> in_index[id] = true
    :: else -> drop(id)
    fi;
    leave_table(id);
    atomic { unadopted--; id = 0 }
}

inline sweep()
{
    do
    :: id < 2 * SLOTS && in_index[id] -> drop(id)
    :: atomic { id < 2 * SLOTS && !in_index[id] -> id++ }
    :: else -> break
    od;
    atomic { warned = false; swept = true; id = 0 }
}

#define may_sweep (!class_is_live && !swept && (unadopted == 0 || BROKEN == sweep_ignores_newborns))
#define is_in_grace (arena_stage == IN_FIRST_GRACE || arena_stage == IN_SECOND_GRACE)

/* The collector and every locking call. It does any piece of work that is ready. */
proctype holder_of_the_mutex()
{
    byte id;
end_asleep:
    do
    :: !doorbell_armed ->
        if
        :: taken < pushed -> take_newborns()
        :: adopted < taken -> adopt()
        :: may_sweep -> sweep()
        :: atomic { arena_stage == IN_FIRST_GRACE && awaited_sections == 0 -> skip }
#if BROKEN != arena_ignores_newborns
            take_newborns();
#endif
            atomic { arena_stage = REFERENCED; put_arena() }
        :: atomic {
            arena_stage == IN_SECOND_GRACE && awaited_sections == 0 ->
            arena_stage = FREED; arena_freed = true
        }
        :: adopted == pushed && !is_in_grace ->
            /* midp_collector_try_rest() */
            doorbell_armed = true;
            if
            :: warned || taken < pushed && BROKEN != rest_ignores_newborns -> doorbell_armed = false
            :: else
            fi
#ifdef CAST_ARENA
        :: atomic { arena_stage == CURRENT -> arena_is_current = false }
            atomic { arena_stage = IN_FIRST_GRACE; awaited_sections = open_sections }
#endif
        fi
#ifdef CAST_TWINS
    :: in_index[EARLIER] -> drop(EARLIER) /* mid_method_retire() */
#endif
    od
}

init
{
    byte threads = SAMPLERS;
    atomic {
        published[OPEN] = 1; fill[OPEN] = 1; adopted_of[OPEN] = 1; live_count[OPEN] = 1;
        in_slot[EARLIER] = true; in_index[EARLIER] = true;
#ifdef CAST_ARENA
        if
        :: gate_closed = true
        :: skip
        fi;
#endif
#ifdef CAST_UNLOAD
        run unloader();
        threads++;
#endif
        run sampler(1);
        run sampler(2);
        run holder_of_the_mutex()
    }
    timeout;
    assert(finished == threads);
    assert(adopted == pushed);
    assert(class_is_live || swept && live_count[OPEN] + live_count[SPARE] == 0);
    assert(arena_stage == CURRENT || gate_closed || arena_freed)
}
