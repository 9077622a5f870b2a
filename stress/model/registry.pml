/* unload.c, collect.c, callbacks.c, hold.c and lock.c, for one class with one block. */

mtype = { KEY_LIVE, KEY_UNLOADED, UNPUBLISHED };
mtype = { LIVE, CLEARED, TO_ANNOUNCE, HELD, KEPT, STALE, FREED };

/* Read without the mutex. */
mtype key = KEY_LIVE;
byte generation = 1;
bool handle_in_slot = true;
bool class_is_live = true;
byte unswept_unloads;
bool queued, marked, answered, metadata_freed, symbols_freed;
bool collector_asleep; /* at first it is still awake from earlier work */

/* Under the mutex. */
bool locked;
mtype stage = LIVE;
bool gate_closed, pinned, released;

#define is_stale (key == UNPUBLISHED || generation != 1)

inline lock()
{
    atomic { !locked -> locked = true }
}

/* midp_unlock() wakes the collector for a block that was unpublished. */
inline unlock()
{
    if
    :: atomic { stage == STALE -> locked = false }
        collector_asleep = false
    :: atomic { stage != STALE -> locked = false }
    fi
}

inline unload(won)
{
    if
    :: class_is_live ->
#if BROKEN != count_after_claim
        unswept_unloads++;
#endif
        atomic { won = class_is_live; class_is_live = false }
#if BROKEN == count_after_claim
        unswept_unloads++;
#endif
        if
        :: won ->
            queued = true;
            collector_asleep = false
        :: else -> unswept_unloads--
        fi
    :: else
    fi
}

/* midp_settle_unheld(), if the block is in that stage. */
inline settle_if(unheld)
{
    atomic {
        if
        :: stage == unheld ->
            if
            :: (pinned && BROKEN != pin_ignored) || (gate_closed && BROKEN != gate_ignored) ->
                stage = KEPT
            :: else ->
                stage = STALE;
                key = UNPUBLISHED
            fi
        :: else
        fi
    }
}

inline release_ticket(covers_block)
{
    lock();
    if
    :: covers_block ->
        released = true;
        settle_if(HELD)
    :: else
    fi;
    unlock()
}

inline sweep()
{
    lock();
    queued = false;
    key = KEY_UNLOADED;
    handle_in_slot = false;
    stage = CLEARED;
    unswept_unloads--;
    locked = false
}

/* The collector polls a grace period and lets go of the mutex in between. */
inline pass_grace(skipped)
{
    if
    :: BROKEN != skipped ->
        grace_start(grace);
        grace_wait(grace)
    :: else
    fi
}

/* midp_collector_try_rest(): an unload counts itself and then looks for a sleeper. */
inline try_rest()
{
    lock();
    if
    :: stage != STALE ->
        collector_asleep = true;
        if
        :: unswept_unloads != 0 && BROKEN != rest_without_recheck -> collector_asleep = false
        :: else
        fi
    :: else
    fi;
    locked = false
}

proctype collector()
{
    byte grace, scanned;
end_asleep:
    do
    :: !collector_asleep ->
        if
        :: queued ->
            sweep();
            pass_grace(first_grace_skipped);
            atomic { !locked -> stage = TO_ANNOUNCE }
            /* The notice, on which the runtime acts at once. */
            metadata_freed = true
        :: stage == STALE ->
            pass_grace(second_grace_skipped);
            atomic { !locked -> stage = FREED; symbols_freed = true }
            /* Another block takes the directory entry. */
            atomic { generation = 2; key = KEY_LIVE }
        :: else -> try_rest()
        fi
    od
}

/* Asks the agent, whose callback is mid_hold_if_captured(), with the mutex released. */
proctype announcer()
{
    bool holds;
    stage == TO_ANNOUNCE;
    holds = marked;
    answered = true;
    lock();
    if
    :: holds && !released -> stage = HELD
    :: else -> settle_if(TO_ANNOUNCE)
    fi;
    unlock()
}
