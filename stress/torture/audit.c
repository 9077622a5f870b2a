#include "audit.h"

#include "calls.h"
#include "threads.h"
#include "timing.h"

#include <methodid/diagnostics.h>

#include <stdlib.h>

/* An empty registry keeps tables for the most blocks that it ever had, rounded to huge pages. */
#define SPARE_BYTES (16u << 20)
#define SPARE_BYTES_PER_PEAK_BYTE 2

static mid_stats previous;
static fact methods, blocks;
static uint64_t reserved_symbol_bytes;

/* A hash set of every block's first ID, when the registry's options keep their number small. */
static fact *issued;
static size_t most_issued;

void audit_reset(void)
{
    const mid_registry_options *limits = &world.scenario->registry;
    previous = (mid_stats){0};
    note(&methods, 0);
    note(&blocks, 0);
    reserved_symbol_bytes = 0;
    most_issued = (size_t)limits->max_blocks * limits->generations;
    free(issued);
    issued = calloc(2 * most_issued + 1, sizeof *issued);
    require(issued ? 0 : ENOMEM, "allocate a set of IDs");
}

static mid_memory memory_usage(void)
{
    mid_memory memory = {0};
    expect("mid_memory_usage", mid_memory_usage(world.registry, &memory, sizeof memory), MID_OK);
    return memory;
}

void audit_reserved(void)
{
    reserved_symbol_bytes = memory_usage().by_tag[MID_TAG_SYMBOLS];
}

/* At once, before a reader of the ID's first method reports the second one's name. */
static void check_id_is_new(mid_id id)
{
    for (size_t slot = random_word(&(struct random){id});; slot++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong_explicit(&issued[slot % (2 * most_issued)], &found, id,
                                                    memory_order_relaxed, memory_order_relaxed))
            return;
        if (found == id) {
            violated_by(WRONG_ID, "an ID was issued twice", id, 0);
            return;
        }
    }
}

void audit_registered(mid_id first_id, unsigned method_count)
{
    count(METHODS_REGISTERED, method_count);
    atomic_fetch_add_explicit(&methods, method_count, memory_order_relaxed);
    uint64_t position = atomic_fetch_add_explicit(&blocks, 1, memory_order_relaxed);
    if (position < most_issued)
        check_id_is_new(first_id);
    else if (most_issued > 0)
        violated_by(WRONG_ID, "more blocks than the directory has generations for", first_id, 0);
}

mid_stats audit_stats(void)
{
    mid_stats stats = {0};
    expect("mid_registry_stats", mid_registry_stats(world.registry, &stats, sizeof stats), MID_OK);
    count(METHODS_RECLAIMED, stats.freed_methods - previous.freed_methods);
    count(EVICTED_BLOCKS, stats.evicted_blocks - previous.evicted_blocks);
    count(BUSY_SECTIONS, stats.busy_sections - previous.busy_sections);
    count(RETIRED_ENTRIES, stats.retired_entries - previous.retired_entries);
    count(METHODS_REGISTERED, stats.sighted_methods - previous.sighted_methods);
    count(SIGHTED_METHODS, stats.sighted_methods - previous.sighted_methods);
    count(FAILED_SIGHTINGS, stats.failed_sightings - previous.failed_sightings);
    previous = stats;

    uint64_t limit = world.scenario->registry.held_bytes_limit;
    if (limit > 0 && stats.agents_without_callback == 0 && stats.held_bytes > limit)
        violated(MEMORY_GROWTH, "more bytes are held than the limit allows", "");
    if (limit == 0 && stats.evicted_blocks > 0)
        violated(WRONG_COUNT, "blocks were evicted with no limit set", "");
    return stats;
}

/* False once patience has run out. */
static bool wait_a_little(double began)
{
    watchdog_beat();
    nap(1000);
    return seconds_now() - began < options.patience;
}

/* It makes no call meanwhile, since any might wake a collector that had missed its wake-up. */
void audit_callbacks(void)
{
    double began = seconds_now();
    for (const struct block_record *block = ledger; block < ledger + LEDGER_BLOCKS; block++) {
        while (!ledger_is_settled(block)) {
            if (!wait_a_little(began))
                violated_by(MISSED_CALLBACK,
                            recall(&block->noticed_at) ? "an agent never heard of an unloaded block"
                                                       : "the runtime never got a metadata notice",
                            recall(&block->first_id), first_key(block));
        }
    }
}

static void check_memory_was_returned(void)
{
    mid_memory memory = memory_usage();
    /* An arena outlasts its blocks by a grace period. */
    for (double began = seconds_now(); reserved_symbol_bytes > 0 &&
                                       memory.by_tag[MID_TAG_SYMBOLS] != reserved_symbol_bytes &&
                                       wait_a_little(began);)
        memory = memory_usage();
    uint64_t peak = memory.peak_by_use[MID_USE_LIVE] + memory.peak_by_use[MID_USE_UNLOADED] +
                    memory.peak_by_use[MID_USE_STALE];
    if (memory.by_tag[MID_TAG_SYMBOLS] != reserved_symbol_bytes ||
        memory.by_tag[MID_TAG_LINES] > 0 ||
        memory.total > SPARE_BYTES + SPARE_BYTES_PER_PEAK_BYTE * peak)
        violated(MEMORY_GROWTH, "an empty registry keeps symbols, or more than its peak needs", "");
}

void audit_remains(void)
{
    mid_stats stats = audit_stats();
    for (double began = seconds_now();
         options.reclaim && stats.unloaded_classes + stats.unloaded_blocks + stats.stale_blocks > 0;
         stats = audit_stats()) {
        if (!wait_a_little(began))
            violated(MEMORY_GROWTH, "blocks stay unfreed with no agent attached", "");
    }
    uint64_t ended_methods = options.reclaim ? stats.freed_methods : stats.unloaded_methods;
    uint64_t ended_blocks = options.reclaim ? stats.freed_blocks : stats.unloaded_blocks;
    /* How many blocks the sighted methods share is the library's choice. */
    if (ended_methods != recall(&methods) + stats.sighted_methods ||
        ended_blocks - recall(&blocks) > stats.sighted_methods || stats.live_blocks ||
        stats.held_bytes || stats.live_loaders || stats.live_classes || stats.live_methods ||
        stats.agents)
        violated(WRONG_COUNT, "the registry's counters do not add up to what was registered", "");
    if (options.reclaim)
        check_memory_was_returned();
}
