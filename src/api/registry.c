/* Creating and destroying a registry. */
#include "api/registry.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/sized.h"
#include "base/stacks.h"

#include <stdlib.h>
#include <sys/resource.h>

#define DEFAULT_READERS 256
#define SHARE_OF_ADDRESS_LIMIT 8
#define SMALLEST_DEFAULT_CAPACITY 1024
#define KNOWN_FLAGS                                                                                \
    (MID_RECLAIM | MID_HOST_COLLECTS | MID_PROVOKE_STALE | MID_RECORD_STACKS | MID_FOLLOW_FORK |   \
     MID_TAGGED_IDS)

/* From here, a random start and as many uses leave an ID's top two bits at 10. */
#define FIRST_TAGGED_GENERATION (UINT64_C(1) << 23)

const struct core_calls midp_calls = {{MAKER_MAGIC, sizeof midp_calls}, CORE_CALLS(DEFINE_CALL)};

static mid_status read_options(const mid_registry_options *given, mid_registry_options *options)
{
    *options = (mid_registry_options){.size = sizeof *options};
    if (given) {
        mid_status status = SIZED_READ(mid_registry_options, options, given, given->size);
        if (status != MID_OK)
            return status;
    }
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return MID_E_UNSUPPORTED;
    if (options->on_work && !(options->flags & MID_HOST_COLLECTS))
        return MID_E_ARGUMENT;
    const uint32_t most_generations =
        options->flags & MID_TAGGED_IDS ? MID_MAX_TAGGED_GENERATIONS : MID_MAX_GENERATIONS;
    if (options->readers > MID_MAX_READERS || options->max_blocks > MID_MAX_BLOCKS ||
        options->generations > most_generations)
        return MID_E_LIMIT;

    if (options->flags & MID_PROVOKE_STALE)
        options->flags |= MID_RECLAIM;
    options->readers = options->readers ? options->readers : DEFAULT_READERS;
    options->generations = options->generations ? options->generations : most_generations;
    return MID_OK;
}

/* It need only differ between registries, and getrandom() can block or be forbidden. */
static uint64_t pick_seed(const mid_registry *registry)
{
    return index_hash(clock_now_ns() ^ index_hash((uintptr_t)registry)) >> 32;
}

static bool init_base(mid_registry *registry, const mid_registry_options *options)
{
    struct base *base = &registry->base;
    midp_lock_init(&base->lock, &base->accounts);
    midp_doorbell_init(&base->doorbell, &base->process, options);
    base->accounts.discards.overwrite = options->flags & MID_PROVOKE_STALE;
    midp_account(&base->accounts, MID_TAG_OTHER, registry, 0, sizeof *registry);
    return midp_process_init(&base->process);
}

static bool init_readers(mid_registry *registry, uint32_t count)
{
    struct mid_reader *pool = aligned_alloc(_Alignof(struct mid_reader), reader_pool_size(count));
    if (!pool)
        return false;
    midp_account(&registry->base.accounts, MID_TAG_READERS, pool, 0, reader_pool_size(count));
    midp_readers_init(&registry->view, pool, count);
    return true;
}

static mid_status start(mid_registry *registry, const mid_registry_options *options)
{
    registry->atlas = (struct atlas){.view = &registry->view,
                                     .slab = &registry->runtime.slab.region,
                                     .registry = registry,
                                     .registry_size = sizeof *registry};
    if (options->flags & MID_RECORD_STACKS)
        midp_stacks_prime();
    if (!init_base(registry, options) ||
        !midp_runtime_init(&registry->runtime, &registry->base, &registry->view, options) ||
        !init_readers(registry, options->readers))
        return MID_E_NO_MEMORY;
    return midp_reclaim_start(&registry->reclaim, &registry->runtime, registry, options);
}

/* For a registry that has no classes, loaders or threads left. Parts not yet set up are zeros. */
static void free_registry(mid_registry *registry)
{
    struct base *base = &registry->base;
    struct readers *readers = &registry->view.readers;
    midp_reclaim_destroy(&registry->reclaim);
    midp_free(&base->accounts, MID_TAG_READERS, readers->pool, reader_pool_size(readers->count));
    if (registry->runtime.view)
        midp_runtime_destroy(&registry->runtime);
    midp_free_discards(midp_take_discards(&base->accounts));
    midp_doorbell_destroy(&base->doorbell);
    midp_lock_destroy(&base->lock);
    free(registry);
}

static mid_status create(mid_registry_options options, mid_registry **registry)
{
    mid_registry *created = aligned_alloc(_Alignof(mid_registry), sizeof *created);
    if (!created)
        return MID_E_NO_MEMORY;
    memset(created, 0, sizeof *created);
    options.seed = options.seed ? options.seed : pick_seed(created);
    if (options.flags & MID_TAGGED_IDS)
        options.seed = FIRST_TAGGED_GENERATION + options.seed % MID_MAX_TAGGED_GENERATIONS;
    created->header.maker = &midp_calls.maker;
    mid_status status = start(created, &options);
    if (status == MID_OK)
        *registry = created;
    else
        free_registry(created);
    return status;
}

/* The threads' stacks need room too. */
static bool lacked_room(mid_status status)
{
    return status == MID_E_NO_MEMORY || status == MID_E_SYSTEM;
}

/* The full capacity where that fits. Otherwise most of the address space is left to the host. */
static mid_status create_with_default_capacity(mid_registry_options options,
                                               mid_registry **registry)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    uint64_t fitting = limit.rlim_cur / midp_runtime_address_space_per_block(options.flags);
    options.max_blocks = MID_MAX_BLOCKS;
    mid_status status = fitting >= MID_MAX_BLOCKS ? create(options, registry) : MID_E_NO_MEMORY;
    if (limit.rlim_cur == RLIM_INFINITY)
        return status;

    uint64_t share = fitting / SHARE_OF_ADDRESS_LIMIT;
    options.max_blocks = share < MID_MAX_BLOCKS / 2 ? (uint32_t)share : MID_MAX_BLOCKS / 2;
    for (; lacked_room(status) && options.max_blocks >= SMALLEST_DEFAULT_CAPACITY;
         options.max_blocks /= 2)
        status = create(options, registry);
    return status;
}

mid_status mid_registry_create(const mid_registry_options *options, mid_registry **registry)
{
    if (!registry)
        return MID_E_ARGUMENT;
    DEFER_CANCELLATION;
    *registry = NULL;
    mid_registry_options ours;
    mid_status status = read_options(options, &ours);
    if (status != MID_OK)
        return status;
    status =
        ours.max_blocks ? create(ours, registry) : create_with_default_capacity(ours, registry);
    if (status != MID_OK || midp_follow_forks(*registry))
        return status;
    mid_registry_destroy(*registry);
    *registry = NULL;
    return MID_E_NO_MEMORY;
}

mid_status mid_registry_destroy(mid_registry *registry)
{
    PASS_ON(registry, mid_registry_destroy, registry);
    if (!registry)
        return MID_OK;
    DEFER_CANCELLATION;
    mid_status status = midp_check_may_wait(registry);
    if (status != MID_OK || is_published(registry))
        return status != MID_OK ? status : MID_E_BUSY;
    midp_cease_following_forks(registry);
    status = midp_reclaim_shut_down(&registry->reclaim);
    if (status == MID_OK)
        free_registry(registry);
    else
        midp_follow_forks(registry);
    return status;
}
