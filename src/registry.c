/* Creating and destroying a registry, and its counters. */
#include "registry.h"

#include "clock.h"
#include "sized.h"

#include <stdlib.h>

#define DEFAULT_READERS 256
#define KNOWN_FLAGS (MID_RECLAIM | MID_HOST_COLLECTS | MID_PROVOKE_STALE | MID_RECORD_STACKS)
#define SLAB_BYTES_PER_BLOCK 64

static mid_status read_options(const mid_registry_options *given, mid_registry_options *options)
{
    *options = (mid_registry_options){.size = sizeof *options};
    if (given) {
        mid_status status = sized_check(given, given->size, sizeof *given);
        if (status != MID_OK)
            return status;
        *options = *given;
    }
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return MID_E_UNSUPPORTED;
    if (options->on_work && !(options->flags & MID_HOST_COLLECTS))
        return MID_E_ARGUMENT;
    if (options->readers > MID_MAX_READERS || options->max_blocks > MID_MAX_BLOCKS ||
        options->generations > MID_MAX_GENERATIONS)
        return MID_E_LIMIT;

    if (options->flags & MID_PROVOKE_STALE)
        options->flags |= MID_RECLAIM;
    options->readers = options->readers ? options->readers : DEFAULT_READERS;
    options->max_blocks = options->max_blocks ? options->max_blocks : MID_MAX_BLOCKS;
    options->generations = options->generations ? options->generations : MID_MAX_GENERATIONS;
    return MID_OK;
}

static void init_batch(struct grace_batch *batch)
{
    CDS_INIT_LIST_HEAD(&batch->cleared_blocks);
    CDS_INIT_LIST_HEAD(&batch->cleared_classes);
    CDS_INIT_LIST_HEAD(&batch->stale_blocks);
    CDS_INIT_LIST_HEAD(&batch->tables);
}

static void init_collector(mid_registry *registry)
{
    __cds_wfcq_init(&registry->unloads_head, &registry->unloads_tail);
    atomic_init(&registry->collector_asleep, true);
    registry->next_sequence = 1;
    init_batch(&registry->incoming);
    init_batch(&registry->waiting);
    CDS_INIT_LIST_HEAD(&registry->to_notice);
    CDS_INIT_LIST_HEAD(&registry->to_announce);
    CDS_INIT_LIST_HEAD(&registry->announcing);
    CDS_INIT_LIST_HEAD(&registry->held);
    CDS_INIT_LIST_HEAD(&registry->pinned);
    CDS_INIT_LIST_HEAD(&registry->kept);
    registry->callbacks_ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    registry->announcer_wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    sem_init(&registry->collector_wake, 0, 0);
}

static bool init_tables(mid_registry *registry)
{
    const mid_registry_options *options = &registry->options;
    /* It need only differ between registries, and getrandom() can block or be forbidden. */
    uint64_t seed = options->seed
                        ? options->seed
                        : index_hash(clock_now_ns() ^ index_hash((uintptr_t)registry)) >> 32;
    uint32_t first = seed & VALUE_FIELD_MASK;
    registry->last_agent_serial = (uint64_t)first << 32;
    /* Generations far from the blocks' own, so that a class or loader does not pass as an ID. */
    uint32_t apart = first ^ (MID_MAX_GENERATIONS / 2);
    struct table_limits limits = {options->max_blocks, options->generations};
    size_t indexes = VALUE_FIRST_INDEX + (size_t)options->max_blocks;

    return directory_init(&registry->accounts, &registry->directory) &&
           midp_table_init(&registry->blocks, MID_TAG_BLOCKS, sizeof(struct block), limits,
                           first) &&
           midp_table_init(&registry->classes, MID_TAG_DIRECTORY, sizeof(struct klass), limits,
                           apart) &&
           midp_table_init(&registry->loaders, MID_TAG_DIRECTORY, sizeof(struct loader), limits,
                           apart) &&
           midp_region_reserve(&registry->slab.region, MID_TAG_BLOCKS, REGION_LEAK_ROOT,
                               indexes * SLAB_BYTES_PER_BLOCK) &&
           (!has_flag(registry, MID_RECORD_STACKS) ||
            midp_region_reserve(&registry->stacks, MID_TAG_OTHER, REGION_LEAK_ROOT,
                                indexes * sizeof(struct block_stack))) &&
           midp_readers_init(&registry->accounts, &registry->readers, options->readers, registry);
}

/* Frees the tables of a registry that has no classes, loaders or threads left. */
static void free_registry(mid_registry *registry)
{
    struct accounts *accounts = &registry->accounts;
    for (unsigned shard = 0; shard < INDEX_SHARDS; shard++)
        midp_index_free_table(accounts, index_table(&registry->index, shard));
    midp_readers_destroy(accounts, &registry->readers);
    midp_region_release(accounts, &registry->stacks);
    midp_region_release(accounts, &registry->slab.region);
    midp_region_release(accounts, &registry->loaders.region);
    midp_region_release(accounts, &registry->classes.region);
    midp_region_release(accounts, &registry->blocks.region);
    midp_region_release(accounts, &registry->directory);
    sem_destroy(&registry->collector_wake);
    pthread_cond_destroy(&registry->announcer_wake);
    pthread_cond_destroy(&registry->callbacks_ended);
    pthread_mutex_destroy(&registry->mutex);
    free(registry);
}

mid_status mid_registry_create(const mid_registry_options *options, mid_registry **registry)
{
    if (!registry)
        return MID_E_ARGUMENT;
    *registry = NULL;
    mid_registry_options checked;
    mid_status status = read_options(options, &checked);
    if (status != MID_OK)
        return status;
    mid_registry *created = aligned_alloc(_Alignof(mid_registry), sizeof *created);
    if (!created)
        return MID_E_NO_MEMORY;

    memset(created, 0, sizeof *created);
    created->options = checked;
    created->accounts.overwrite_freed = has_flag(created, MID_PROVOKE_STALE);
    midp_account(&created->accounts, MID_TAG_OTHER, created, 0, sizeof *created);
    init_collector(created);
    if (has_flag(created, MID_RECORD_STACKS))
        midp_stacks_prime();
    if (!midp_lock_init(created) || !init_tables(created))
        status = MID_E_NO_MEMORY;
    else if (!has_flag(created, MID_HOST_COLLECTS))
        status = midp_threads_start(created);

    if (status != MID_OK) {
        midp_threads_stop(created);
        free_registry(created);
        return status;
    }
    *registry = created;
    return MID_OK;
}

mid_status mid_registry_destroy(mid_registry *registry)
{
    if (!registry)
        return MID_OK;
    mid_status status = midp_check_may_wait(registry);
    if (status == MID_OK)
        status = midp_shut_down(registry);
    if (status == MID_OK)
        free_registry(registry);
    return status;
}

static mid_status set_claimed(mid_registry *registry, bool claimed, mid_status if_already)
{
    mid_status status = midp_lock(registry);
    if (status != MID_OK)
        return status;
    status = registry->claimed == claimed ? if_already : MID_OK;
    registry->claimed = claimed;
    return midp_unlock(registry, status);
}

mid_status mid_registry_claim(mid_registry *registry)
{
    return set_claimed(registry, true, MID_E_BUSY);
}

mid_status mid_registry_unclaim(mid_registry *registry)
{
    return set_claimed(registry, false, MID_E_ARGUMENT);
}

mid_status mid_registry_stats(mid_registry *registry, mid_stats *stats, size_t stats_size)
{
    bool has_room = stats && size_holds(stats_size, sizeof *stats);
    mid_status status = has_room ? midp_lock(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    midp_sweep(registry);

    const mid_memory *usage = &registry->accounts.usage;
    sized_write(stats, stats_size, &registry->stats, sizeof *stats);
    stats->live_bytes = usage->by_use[MID_USE_LIVE];
    stats->unloaded_bytes = usage->by_use[MID_USE_UNLOADED];
    stats->stale_bytes = usage->by_use[MID_USE_STALE];
    stats->total_bytes = usage->total;
    stats->retired_entries = registry->blocks.retired;
    stats->capture_misses = atomic_load_explicit(&registry->capture_misses, memory_order_relaxed);
    stats->stale_resolves = atomic_load_explicit(&registry->stale_resolves, memory_order_relaxed);
    stats->busy_sections = atomic_load_explicit(&registry->busy_sections, memory_order_relaxed);
    return midp_unlock(registry, MID_OK);
}
