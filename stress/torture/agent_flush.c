/* Writing a profile while sampling goes on, with each habit's mistakes. */
#include "agent.h"
#include "script.h"

#define KEPT_BATCHES_PER_FLUSH 4

static enum promise promise_before_release(enum habit habit)
{
    if (habit == HAS_NO_CALLBACK)
        return IS_BEHIND_GATE;
    return habit == FORGETS || world.scenario->registry.held_bytes_limit ? NO_PROMISE : IS_HELD;
}

static enum promise promise_after_release(enum habit habit)
{
    return habit == FLUSHES || habit == RELEASES_TWICE ? NO_PROMISE : promise_before_release(habit);
}

/* Before this, a block keeps its names whether or not anything protects it. */
static bool was_due_to_go(const struct seat *seat, method_key key, enum promise promise,
                          moment asked)
{
    if (is_script_key(key))
        return unit_was_noticed(script_unit(key));
    const struct block_record *block = ledger_block(key);
    const fact *due =
        promise == IS_BEHIND_GATE ? &block->noticed_at : &block->seats[seat->number].announced_at;
    return happened_by(recall(due), asked) || !ledger_has(key);
}

static void check_batch(const struct visit *visit, const struct batch *batch, enum promise promise)
{
    static const enum counter saved_by[] = {
        [IS_HELD] = SAVED_BY_HOLD,
        [IS_PINNED] = SAVED_BY_PIN,
        [IS_BEHIND_GATE] = SAVED_BY_GATE,
    };
    struct answers answers;
    moment asked = ledger_now();
    resolve_in_section(visit->agent, batch, promise, &answers);
    if (promise == NO_PROMISE) {
        count(FORGOTTEN_STALE, answers.in_state[MID_STALE]);
    } else if (options.reclaim && answers.in_state[MID_UNLOADED] > 0) {
        for (size_t i = 0; i < batch->count; i++)
            count(is_script_key(batch->keys[i]) ? SAVED_SCRIPTS : saved_by[promise],
                  answers.infos[i].state == MID_UNLOADED &&
                      was_due_to_go(visit->seat, batch->keys[i], promise, asked));
    }
}

/* Replacing at random leaves some samples for a very long time. */
static void keep(struct visit *visit, struct sample sample)
{
    bool full = visit->kept_count == KEPT_SAMPLES;
    visit->kept[full ? random_below(visit->random, KEPT_SAMPLES) : visit->kept_count++] = sample;
}

static void write_profile(struct visit *visit, struct sample_buffer *buffer)
{
    enum promise promise = promise_before_release(visit->seat->plan->habit);
    size_t claimed = atomic_load_explicit(&buffer->claimed, memory_order_relaxed);
    size_t total = claimed < BUFFER_SAMPLES ? claimed : BUFFER_SAMPLES;
    for (size_t next = 0; next < total;) {
        struct sample first = buffer->samples[next];
        struct batch batch;
        for (batch.count = 0; batch.count < BATCH_SIZE && next < total; next++)
            batch_add(&batch, buffer->samples[next].id, buffer->samples[next].key);
        check_batch(visit, &batch, promise);
        keep(visit, first);
    }
    if (total > 0 && visit->seat->plan->pins)
        pins_add(visit, buffer->samples[total - 1], promise);
    atomic_store_explicit(&buffer->claimed, 0, memory_order_relaxed);
}

static void pick_kept(const struct visit *visit, struct batch *batch)
{
    for (batch->count = 0; visit->kept_count > 0 && batch->count < BATCH_SIZE;) {
        struct sample sample = visit->kept[random_below(visit->random, visit->kept_count)];
        batch_add(batch, sample.id, sample.key);
    }
}

static void check_kept(const struct visit *visit)
{
    for (unsigned i = 0; i < KEPT_BATCHES_PER_FLUSH; i++) {
        struct batch batch;
        pick_kept(visit, &batch);
        check_batch(visit, &batch, promise_after_release(visit->seat->plan->habit));
    }
}

/* An agent without a callback may use symbols outside any section, until it detaches. */
static void borrow_symbols(struct visit *visit)
{
    const char *name = (const char *)recall(&visit->seat->borrowed_name);
    if (name && !is_script_name(name))
        violated(FREED_SYMBOLS, "a name changed that was resolved at its first sight", "");
    for (size_t i = 0; i < visit->borrowed.count; i++) {
        mid_method_info *info = &visit->borrowed_answers.infos[i];
        info->state = MID_UNLOADED; /* the handle went with the section */
        check_still_usable(visit->borrowed.ids[i], visit->borrowed.keys[i], info);
    }
    pick_kept(visit, &visit->borrowed);
    resolve_in_section(visit->agent, &visit->borrowed, IS_BEHIND_GATE, &visit->borrowed_answers);
}

static void release(const struct visit *visit, mid_ticket ticket, mid_status expected)
{
    expect("mid_ticket_release",
           IN_LIBRARY(mid_ticket_release(world.registry, visit->agent, ticket)), expected);
}

/* None of this may end a hold that the ticket did not cover the first time. */
static void release_again(const struct visit *visit)
{
    if (visit->older_ticket == 0)
        return;
    release(visit, visit->older_ticket, MID_OK);
    release(visit, UINT64_MAX, MID_E_INVALID);
    count(REPEATED_RELEASES, 1);
}

void agent_flush(struct visit *visit)
{
    struct seat *seat = visit->seat;
    enum habit habit = seat->plan->habit;
    mid_ticket ticket = 0;
    expect("mid_ticket_take", IN_LIBRARY(mid_ticket_take(world.registry, visit->agent, &ticket)),
           MID_OK);
    unsigned full = atomic_fetch_xor_explicit(&seat->filling, 1, memory_order_release);
    synchronize();
    if (habit == RELEASES_TWICE)
        release_again(visit);
    write_profile(visit, &seat->buffers[full]);

    if (habit == FLUSHES || (habit == RELEASES_TWICE && !one_in(visit->random, 4))) {
        release(visit, ticket, MID_OK);
        if (one_in(visit->random, 2))
            visit->older_ticket = ticket;
    }
    check_kept(visit);
    check_batch(visit, &visit->pinned, IS_PINNED);
    if (habit == HAS_NO_CALLBACK)
        borrow_symbols(visit);
}
