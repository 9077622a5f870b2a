/*
 * A class from its first sight to on_names_free, in every interleaving. Two samplers each sight a
 * class of one loader, and the loader unloads. The first also gives its class a block, which an
 * agent holds and resolves; the second unloads its class, as the loser of a race does.
 * Each statement outside `atomic` is one shared access of the C code that its comment names.
 * Memory is sequentially consistent. sight.pml has the steps of a method's first sight, and
 * block.pml those of a grace period, so here each is one step.
 *
 * -DBROKEN=name puts in a fault.
 */

#define nothing 0
#define loader_not_checked_again 1
#define sweep_ignores_new_classes 2
#define pushed_before_live 3
#define class_not_counted 4
#define spare_taken_twice 5
#define last_notice_ignores_blocks 6
#define last_notice_twice 7
#ifndef BROKEN
#define BROKEN nothing
#endif

#define CLASSES 2
#define NONE 255

/* Read without the mutex. */
bool loader_is_live = true, is_live[CLASSES], is_newborn[CLASSES], unload_is_queued[CLASSES];
byte loaders_unadopted, unadopted[CLASSES], top_spare;
mtype = { ABSENT, PUBLISHED, HELD, STALE, FREED };
mtype block = ABSENT;
byte class_of_block;
byte open_sections; /* a bit for each thread */

/* Under the mutex. */
bool loader_is_swept, enrolled[CLASSES], in_loader[CLASSES], is_claimed[CLASSES], swept[CLASSES];
bool notice_is_due[CLASSES], awaits_last_notice[CLASSES];
byte references[CLASSES] = 1, awaited_by_notice[CLASSES], awaited_by_block;

/* For the assertions. */
bool is_taken[CLASSES];
byte notices[CLASSES], finished;

inline end_section(section)
{
    open_sections = open_sections & ~section;
    awaited_by_block = awaited_by_block & ~section;
    awaited_by_notice[0] = awaited_by_notice[0] & ~section;
    awaited_by_notice[1] = awaited_by_notice[1] & ~section
}

/* ---- read/sight_class.c ---- */

inline pop_spare()
{
    do
    :: klass = top_spare;
        if
        :: atomic {
            top_spare == klass || BROKEN == spare_taken_twice ->
            top_spare = klass + 1; assert(!is_taken[klass]); is_taken[klass] = true
        }
            break
        :: else
        fi
    od
}

inline register_class()
{
    pop_spare();
#if BROKEN != class_not_counted
    unadopted[klass]++;
#endif
#if BROKEN == pushed_before_live
    is_newborn[klass] = true;
    is_live[klass] = true
#else
    is_live[klass] = true;
    is_newborn[klass] = true
#endif
}

proctype sampler(byte section)
{
    byte klass = NONE;
    open_sections = open_sections | section;
    if
    :: loader_is_live ->
        loaders_unadopted++;
        if
        :: loader_is_live || BROKEN == loader_not_checked_again -> register_class()
        :: else -> loaders_unadopted--
        fi
    :: else
    fi;
    if
    :: atomic {
        klass != NONE && section == 1 && is_live[klass] && loader_is_live ->
        block = PUBLISHED; class_of_block = klass; references[klass]++
    }
    :: klass != NONE && section == 2 && loader_is_live ->
        /* mid_class_unload() */
        if
        :: atomic { is_live[klass] -> is_live[klass] = false }
            unload_is_queued[klass] = true
        :: else
        fi
    :: else
    fi;
    atomic { end_section(section); finished++ }
}

proctype unloader()
{
    atomic { loader_is_live = false; finished++ }
}

/* mid_resolve(), and then a use of what the cookie points to. */
proctype reader()
{
    bool has_cookie;
    open_sections = open_sections | 4;
    has_cookie = block == PUBLISHED || block == HELD;
    atomic { assert(!(has_cookie && notices[class_of_block] == 2)); end_section(4); finished++ }
}

/* ---- runtime/class.c, runtime/sweep.c and reclaim/callbacks.c, under the mutex ---- */

inline owe_notice(which)
{
    notice_is_due[which] = true; awaited_by_notice[which] = open_sections
}

inline put_class(which)
{
    references[which]--;
    if
    :: (references[which] == 0 || BROKEN == last_notice_ignores_blocks && notices[which] == 1) &&
       (!awaits_last_notice[which] || BROKEN == last_notice_twice) ->
        awaits_last_notice[which] = true; references[which]++; owe_notice(which)
    :: else
    fi
}

/* The collector and every locking call. It does any piece of work on the class that is ready. */
proctype holder_of_the_mutex(byte klass)
{
end_idle:
    do
    :: atomic {
        is_newborn[klass] -> assert(!loader_is_swept);
        is_newborn[klass] = false; enrolled[klass] = true; in_loader[klass] = true;
        unadopted[klass] = 0; loaders_unadopted--
    }
    :: atomic {
        !loader_is_live && in_loader[klass] &&
        (loaders_unadopted == 0 || BROKEN == sweep_ignores_new_classes) ->
        in_loader[klass] = false; is_claimed[klass] = is_live[klass]; is_live[klass] = false
    }
    :: atomic {
        !loader_is_live && !loader_is_swept && !in_loader[0] && !in_loader[1] &&
        (loaders_unadopted == 0 || BROKEN == sweep_ignores_new_classes) -> loader_is_swept = true
    }
    :: atomic {
        (is_claimed[klass] || unload_is_queued[klass]) && !swept[klass] && unadopted[klass] == 0 ->
        assert(enrolled[klass]); swept[klass] = true; in_loader[klass] = false; owe_notice(klass);
        block = (block == PUBLISHED && class_of_block == klass -> HELD : block)
    }
    :: atomic {
        notice_is_due[klass] && awaited_by_notice[klass] == 0 ->
        assert(notices[klass] < 2); notice_is_due[klass] = false; notices[klass]++; put_class(klass)
    }
    :: atomic {
        block == HELD && class_of_block == klass -> block = STALE; awaited_by_block = open_sections
    }
    :: atomic {
        block == STALE && class_of_block == klass && awaited_by_block == 0 ->
        block = FREED; put_class(klass)
    }
    od
}

init
{
    atomic {
        run sampler(1);
        run sampler(2);
        run unloader();
        run reader();
        run holder_of_the_mutex(0);
        run holder_of_the_mutex(1)
    }
    timeout;
    assert(finished == 4 && loader_is_swept);
    assert(notices[0] == 2 * is_taken[0] && notices[1] == 2 * is_taken[1])
}
