/*
 * The life of one block, in every interleaving: two racing unloads, the collector and announcer, a
 * registering thread that does slices of the collector's work, an agent that captures, holds and
 * flushes, and a visitor that attaches or pins at any moment. Each statement outside `atomic` is
 * one shared access of the C code that its comment names. Memory is sequentially consistent here.
 * It leaves out loaders, the index, rebinding, retiring, the held limit, MID_HOST_COLLECTS, and the
 * attach and detach of an agent with a callback. No cast has a hold together with the gate or a
 * pin, and HOLD sweeps in one slice.
 *
 * -DCAST_RACE, _READ, _HOLD, _GATE, _HELP or _REUSE chooses who runs (see init);
 * -DBROKEN=name puts in a fault.
 */

#define nothing 0
#define unswept_ignored 1
#define count_after_claim 2
#define first_grace_skipped 3
#define second_grace_skipped 4
#define one_tick 5
#define mark_lost 6
#define ticket_after_swap 7
#define gate_ignored 8
#define pin_ignored 9
#define generation_unchecked 10
#define rest_without_recheck 11
#define lowered_at_first_slice 12
#define handle_before_warning 13
#define helper_does_not_wake 14
#define sweep_not_resumed 15
#ifndef BROKEN
#define BROKEN nothing
#endif

#include "grace.pml"
#include "registry.pml"

/* ---- What the users rely on. A twin must break the one that its test names. ---- */

bool unload_returned;

/* mid_resolve() and mid_capture(), inside a section. */
inline look_up()
{
    late = unload_returned;
    warned = warnings_total != 0 && BROKEN != unswept_ignored;
    atomic {
        published = key != UNPUBLISHED && (generation == 1 || BROKEN == generation_unchecked);
        live = published && key == KEY_LIVE;
        assert(!(published && generation != 1))
    }
#if BROKEN == handle_before_warning
    live = live && handle_in_slot;
#endif
    if
    :: live && warned ->
        if
        :: warnings_of_class != 0 -> live = class_is_live
        :: else
        fi
    :: else
    fi;
    atomic {
        live = live && (handle_in_slot || BROKEN == handle_before_warning);
        assert(!(live && late));
        late = false;
        warned = false
    }
}

inline use_and_end(reader)
{
    atomic {
        assert(!(live && metadata_freed));
        assert(!(published && symbols_freed));
        read_end(reader)
    }
}

proctype unloader()
{
    bool won;
    unload(won);
    unload_returned = true
}

/* Resolves an ID that it has no hold on. */
proctype resolver(byte reader)
{
    bool late, warned, published, live;
    byte seen;
    read_begin(reader);
    look_up();
    use_and_end(reader)
}

bit filling;
bool sampled[2];

proctype sampler(byte reader)
{
    bool late, warned, published, live;
    bit buffer;
    byte seen;
    read_begin(reader);
    look_up();
    if
    :: live ->
        marked = BROKEN != mark_lost;
        buffer = filling;
        sampled[buffer] = true
    :: else
    fi;
    use_and_end(reader)
}

/* Ticket, swap, synchronize, write, release. */
inline flush()
{
#if BROKEN != ticket_after_swap
    atomic { !locked -> ticket = answered }
#endif
    filling = 1 - filling;
    grace_start(grace);
    grace_wait(grace);
#if BROKEN == ticket_after_swap
    atomic { !locked -> ticket = answered }
#endif
    atomic {
        assert(!(sampled[1 - filling] && is_stale));
        sampled[1 - filling] = false
    }
    release_ticket(ticket)
}

proctype flusher()
{
    bool ticket;
    byte grace, scanned;
    flush();
    answered;
    flush()
}

/* An agent without a callback: what it has once resolved stays until it detaches. */
proctype visitor(byte reader)
{
    bool late, warned, published, live;
    byte seen;
    atomic { !locked -> gate_closed = true }
    read_begin(reader);
    look_up();
    use_and_end(reader);
    assert(!(published && gate_closed && is_stale));
    lock();
    gate_closed = false;
    settle_if(KEPT);
    unlock()
}

proctype pinner()
{
    atomic { !locked -> pinned = !is_stale }
    assert(!(pinned && is_stale));
    lock();
    pinned = false;
    settle_if(KEPT);
    unlock()
}

init
{
    atomic {
        run collector();
        run announcer();
#if !defined(CAST_REUSE)
        run unloader();
#endif
#if defined(CAST_RACE)
        run unloader();
        run resolver(0)
#elif defined(CAST_READ)
        run resolver(0);
        run resolver(1)
#elif defined(CAST_HOLD)
        run sampler(0);
        run flusher()
#elif defined(CAST_GATE)
        run visitor(0);
        run pinner()
#elif defined(CAST_HELP) || defined(CAST_REUSE)
        run helper();
        run resolver(0)
#endif
    }
    /* When nothing can move any more, no wake-up was lost and nothing has leaked. */
    timeout;
    assert(stage == FREED && metadata_freed == unload_returned && warnings_total == 0)
}
