#include "ledger.h"

struct block_record ledger[LEDGER_BLOCKS];

static _Alignas(64) fact logical_clock;
static _Alignas(64) fact last_serial;

static struct {
    fact agent, since;
} listeners[MAX_SEATS];

moment ledger_now(void)
{
    return recall(&logical_clock);
}

moment ledger_tick(void)
{
    return atomic_fetch_add_explicit(&logical_clock, 1, memory_order_acq_rel) + 1;
}

void ledger_reset(void)
{
    memset(ledger, 0, sizeof ledger);
}

void ledger_expect_callbacks(unsigned seat, mid_agent agent, moment since)
{
    note(&listeners[seat].since, since);
    note(&listeners[seat].agent, agent);
}

static moment last_ending(const struct block_record *block)
{
    moment last = 0;
    for (unsigned offset = 0; offset < recall(&block->count); offset++) {
        moment ending = recall(&block->methods[offset].ending_at);
        last = ending > last ? ending : last;
    }
    return last;
}

bool ledger_is_settled(const struct block_record *block)
{
    if (recall(&block->closed_serial) != recall(&block->serial))
        return false;
    if (recall(&block->first_id) == 0)
        return true;
    if (recall(&block->noticed_at) == 0)
        return false;
    moment ending = last_ending(block);
    for (unsigned seat = 0; seat < MAX_SEATS; seat++) {
        mid_agent agent = recall(&listeners[seat].agent);
        if (agent != MID_NO_AGENT && recall(&listeners[seat].since) < ending &&
            recall(&block->seats[seat].announced_stamp) != stamp_of(agent, first_key(block)))
            return false;
    }
    return true;
}

static void erase(struct block_record *block, unsigned method_count)
{
    note(&block->count, method_count);
    note(&block->first_id, 0);
    note(&block->klass, 0);
    note(&block->loader, 0);
    note(&block->lines_dropping_at, 0);
    note(&block->lines_dropped_at, 0);
    note(&block->noticed_at, 0);
    note(&block->registered_at, 0);
    atomic_store_explicit(&block->next_of_class, NULL, memory_order_release);
    for (unsigned offset = 0; offset < method_count; offset++) {
        struct method_record *method = &block->methods[offset];
        note(&method->handle, 0);
        note(&method->bound_at, 0);
        note(&method->ending_at, 0);
        note(&method->ended_at, 0);
    }
    for (unsigned seat = 0; seat < MAX_SEATS; seat++) {
        note(&block->seats[seat].captured_at, 0);
        note(&block->seats[seat].announced_at, 0);
    }
}

struct block_record *ledger_open(unsigned method_count)
{
    for (unsigned tries = 0; tries < LEDGER_BLOCKS / 16; tries++) {
        uint64_t serial = atomic_fetch_add_explicit(&last_serial, 1, memory_order_relaxed) + 1;
        struct block_record *block = ledger_block(key_of(serial, 0));
        uint64_t previous = recall(&block->serial);
        if (ledger_is_settled(block) &&
            atomic_compare_exchange_strong_explicit(&block->serial, &previous, serial,
                                                    memory_order_acq_rel, memory_order_relaxed)) {
            erase(block, method_count);
            return block;
        }
    }
    return NULL;
}

void ledger_close(struct block_record *block)
{
    note(&block->closed_serial, recall(&block->serial));
}
