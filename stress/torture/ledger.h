/*
 * What the runtime and the agents have done to each recent block, and when. It shares no code and
 * no grace period with the library, and any thread or signal handler may read it.
 *
 * A moment is a tick of one logical clock. A change is dated twice: before the call that makes it
 * ("ending") and after that call returns ("ended"). So a reader that notes the moment before it
 * asks, and reads the ledger after, knows which answers were allowed.
 *
 * Records are recycled but never freed: read the fields, then check the serial number. A record is
 * recycled only after its block's unload, notice and callbacks, so its absence is a fact too.
 */
#ifndef STRESS_LEDGER_H
#define STRESS_LEDGER_H

#include "random.h"
#include "symbols.h"

#include <stdatomic.h>

#define LEDGER_BLOCKS 4096
#define MAX_SEATS 6

/* 0 is "not yet". */
typedef uint64_t moment;
typedef _Atomic uint64_t fact;

struct method_record {
    fact handle;   /* 0 once the method no longer owns metadata */
    fact bound_at; /* when it got that handle; 0 during a rebind */
    fact ending_at, ended_at;
};

/* What the agent in one seat has to do with a block. Stamps are from stamp_of(). */
struct seat_record {
    fact captured_stamp, captured_at;
    fact announced_stamp, announced_at;
};

struct block_record {
    _Alignas(64) fact serial;
    fact first_id, klass, loader, count; /* all but `count` are 0 until it is registered */
    fact lines_dropping_at, lines_dropped_at;
    fact noticed_at;
    struct method_record methods[MAX_METHODS];
    struct seat_record seats[MAX_SEATS];
    fact registered_at;
    fact closed_serial; /* `serial`, once the runtime's thread is done with the record */
    struct block_record *_Atomic next_of_class;
};

extern struct block_record ledger[LEDGER_BLOCKS];

static inline uint64_t recall(const fact *known)
{
    return atomic_load_explicit(known, memory_order_acquire);
}

static inline void note(fact *known, uint64_t value)
{
    atomic_store_explicit(known, value, memory_order_release);
}

/* Keeps the first of two dates. */
static inline void note_once(fact *known, moment when)
{
    moment never = 0;
    atomic_compare_exchange_strong_explicit(known, &never, when, memory_order_acq_rel,
                                            memory_order_relaxed);
}

static inline bool happened_by(moment event, moment when)
{
    return event != 0 && event <= when;
}

static inline struct block_record *ledger_block(method_key key)
{
    return &ledger[key_serial(key) % LEDGER_BLOCKS];
}

static inline struct method_record *ledger_method(method_key key)
{
    return &ledger_block(key)->methods[key_offset(key)];
}

/* Whether what was just read from the key's record was about that key. */
static inline bool ledger_has(method_key key)
{
    return recall(&ledger_block(key)->serial) == key_serial(key);
}

static inline method_key first_key(const struct block_record *block)
{
    return key_of(recall(&block->serial), 0);
}

static inline uint64_t stamp_of(mid_agent agent, method_key key)
{
    return agent * UINT64_C(0x9E3779B97F4A7C15) + key_serial(key);
}

moment ledger_now(void);
moment ledger_tick(void);

/* While no other thread runs. */
void ledger_reset(void);

/* A blank record, or NULL while all await an unload, a notice or a callback. */
struct block_record *ledger_open(unsigned method_count);
void ledger_close(struct block_record *block);

/* Whether the record has had its notice and every callback that it is due. */
bool ledger_is_settled(const struct block_record *block);

/* Blocks that are cleared after `since` owe this agent a callback. MID_NO_AGENT ends that. */
void ledger_expect_callbacks(unsigned seat, mid_agent agent, moment since);

#endif
