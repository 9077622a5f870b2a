/* runtime/unloads.c, runtime/sweep.c and reclaim/, for one class with one block. */

mtype = { KEY_LIVE, KEY_UNLOADED, UNPUBLISHED };
mtype = { LIVE, CLEARED, IN_FIRST_GRACE, TO_ANNOUNCE, HELD, KEPT, STALE, IN_SECOND_GRACE, RIPE, FREED };
mtype = { UNSWEPT, BEING_SWEPT, SWEPT, IN_GRACE, TO_NOTICE, NOTICED };

/* Read without the mutex. */
mtype key = KEY_LIVE;
byte generation = 1;
bool handle_in_slot = true;
bool class_is_live = true;
byte warnings_total, warnings_of_class;
bool queued, marked, answered, metadata_freed, symbols_freed;
bool doorbell_armed; /* at first the collector is still awake from earlier work */

/* Under the mutex. */
bool locked;
mtype stage = LIVE;
mtype class_stage = UNSWEPT;
byte waiting_grace;
bool gate_closed, pinned, released;

#define is_stale (key == UNPUBLISHED || generation != 1)
#define is_withdrawn (stage == CLEARED || stage == STALE || class_stage == SWEPT)
#define has_work (is_withdrawn || waiting_grace != 0 || stage == RIPE || class_stage == TO_NOTICE)

inline lock()
{
    atomic { !locked -> locked = true }
}

#define needs_wake (is_withdrawn || has_work && BROKEN != helper_does_not_wake)

/* midp_unlock_and_wake() */
inline unlock()
{
    if
    :: atomic { needs_wake -> locked = false }
        doorbell_armed = false
    :: atomic { !needs_wake -> locked = false }
    fi
}

inline raise_warning()
{
    warnings_total++;
    warnings_of_class++
}

inline lower_warning()
{
    warnings_of_class--;
    warnings_total--
}

inline unload(won)
{
    if
    :: class_is_live ->
#if BROKEN != count_after_claim
        raise_warning();
#endif
        atomic { won = class_is_live; class_is_live = false }
#if BROKEN == count_after_claim
        raise_warning();
#endif
        if
        :: won ->
            queued = true;
            doorbell_armed = false
        :: else -> lower_warning()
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

/* midp_method_unbind() of the last method, by the sweep or because its handle was reused. */
inline clear_block()
{
    handle_in_slot = false;
    atomic { key = KEY_UNLOADED; stage = CLEARED }
}

inline end_grace()
{
    waiting_grace = 0;
    stage = (stage == IN_FIRST_GRACE -> TO_ANNOUNCE : (stage == IN_SECOND_GRACE -> RIPE : stage));
    class_stage = (class_stage == IN_GRACE -> TO_NOTICE : class_stage)
}

#define may_sweep (class_stage == BEING_SWEPT && (BROKEN != sweep_not_resumed || sweeper == _pid))
#define can_advance (queued || may_sweep || is_withdrawn || waiting_grace != 0 || stage == RIPE)
#define skips_grace (BROKEN == first_grace_skipped && class_stage == IN_GRACE || \
                     BROKEN == second_grace_skipped && stage == IN_SECOND_GRACE)

byte sweeper; /* only for the twin in which no other thread goes on with a sweep */

/*
 * Under the mutex: one slice of midp_collector_advance(), as short as a slice can be. It may be any
 * piece of work that is ready, so every order that budgets can give is covered.
 */
inline advance()
{
    if
#ifdef CAST_HOLD
    /* The whole sweep is one slice here, or this search would take minutes. */
    :: atomic { queued -> queued = false; class_stage = SWEPT }
        clear_block();
        atomic { lower_warning() }
#else
    :: atomic {
        queued -> queued = false; class_stage = BEING_SWEPT;
        sweeper = (BROKEN == sweep_not_resumed -> _pid : 0)
    }
#if BROKEN == lowered_at_first_slice
        lower_warning()
#endif
    :: may_sweep && stage == LIVE -> clear_block()
    :: atomic { may_sweep && stage != LIVE -> class_stage = SWEPT }
#if BROKEN != lowered_at_first_slice
        lower_warning()
#endif
#endif
    :: atomic {
        is_withdrawn && waiting_grace == 0 ->
        stage = (stage == CLEARED -> IN_FIRST_GRACE : (stage == STALE -> IN_SECOND_GRACE : stage));
        class_stage = (class_stage == SWEPT -> IN_GRACE : class_stage)
    }
        grace_start(waiting_grace)
    :: waiting_grace != 0 ->
        if
        :: atomic { epoch >= waiting_grace || skips_grace -> end_grace() }
        :: else -> try_tick()
        fi
    :: atomic { stage == RIPE -> stage = FREED; symbols_freed = true }
        /* Another block takes the directory entry. */
        atomic { generation = 2; key = KEY_LIVE }
    fi
}

/* midp_collector_try_rest(): an unload raises its warning and then rings. */
inline try_rest()
{
    doorbell_armed = true;
    if
    :: warnings_total != 0 && BROKEN != rest_without_recheck && BROKEN != sweep_not_resumed ->
        doorbell_armed = false
    :: else
    fi
}

proctype collector()
{
    byte scanned;
end_asleep:
    do
    :: atomic { !doorbell_armed && !locked -> locked = true }
        if
        :: can_advance -> advance(); locked = false
        :: atomic { class_stage == TO_NOTICE -> class_stage = NOTICED; locked = false }
            /* The runtime acts on its notice at once. */
            metadata_freed = true
        :: else -> try_rest(); locked = false
        fi
    od
}

/* A registration, which may reuse the handle, and then pays with up to three slices. */
proctype helper()
{
    byte scanned, slices;
    lock();
    if
    :: stage == LIVE -> clear_block()
#if !defined(CAST_REUSE)
    :: skip
#endif
    fi;
    do
    :: slices < 3 && can_advance ->
        advance();
        atomic { slices++; locked = false }
        lock()
    :: break
    od;
    unlock()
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
