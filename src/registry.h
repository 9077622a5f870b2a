/*
 * The registry. Its invariants, and why they hold:
 *
 * 1. No ID names two methods. An ID carries its directory entry's generation, and an entry is
 *    retired before a generation repeats (table.c). The directory is never unmapped, so any word
 *    can be checked against it (directory.h).
 *
 * 2. Once an unload returns, nothing finds its handles live. The unload raises `unswept_unloads`
 *    and then clears one word of the class or loader. While that count is not 0, readers check
 *    those words as well as the directory; the sweep lowers it only after it has cleared the
 *    blocks.
 *
 * 3. The runtime and the agents hear of a cleared block only after a grace period. So no reader
 *    still has its handles, and every capture that saw it live has set its mark (collect.c).
 *
 * 4. A block is unpublished only under the mutex, with the gate open and no hold or pin (hold.c).
 *    Attach and pin take that mutex, so each either keeps the block or finds it stale already.
 *
 * 5. A block is freed only a grace period after it was unpublished. It keeps its class, and that
 *    its loader, so a reader that saw it published may follow those pointers.
 *
 * Readers and unloads never take the mutex. Nobody holds it while waiting for a reader, or in any
 * callback but the event callback.
 */
#ifndef MIDP_REGISTRY_H
#define MIDP_REGISTRY_H

#include "agent.h"
#include "index.h"
#include "readers.h"
#include "slab.h"

#include <pthread.h>
#include <semaphore.h>

/* What waits for one grace period. */
struct grace_batch {
    struct cds_list_head cleared_blocks;
    struct cds_list_head cleared_classes;
    struct cds_list_head stale_blocks;
    struct cds_list_head tables;
};

struct mid_registry {
    /* Read by every reader, and seldom written. */
    struct region directory;
    struct table blocks;
    struct readers readers;
    struct index index;
    struct agent agents[MID_MAX_AGENTS];

    /* Written without the mutex. */
    _Alignas(CACHE_LINE) _Atomic uint64_t unswept_unloads;
    _Alignas(CACHE_LINE) struct cds_wfcq_tail unloads_tail;
    atomic_bool collector_asleep;
    _Alignas(CACHE_LINE) _Atomic uint64_t capture_misses;
    _Atomic uint64_t stale_resolves;
    _Atomic uint64_t busy_sections;

    /* Fixed at creation. */
    _Alignas(CACHE_LINE) mid_registry_options options;
    unsigned forks_at_creation;

    /* The thread in each role, or 0, so that a call from a callback is known for one. */
    _Atomic pthread_t lock_owner;
    _Atomic pthread_t noticer;
    _Atomic pthread_t announcer;

    /* The rest is under the mutex. */
    pthread_mutex_t mutex;
    struct accounts accounts;
    mid_stats stats;
    struct table classes;
    struct table loaders;
    struct slab slab;
    struct region stacks;
    struct __cds_wfcq_head unloads_head;
    uint64_t next_sequence;
    mid_agent last_agent_serial;

    struct grace_batch incoming;
    struct grace_batch waiting;
    mid_grace waiting_grace; /* 0 when nothing waits */
    struct cds_list_head to_notice;
    struct cds_list_head to_announce;
    struct cds_list_head announcing;
    struct cds_list_head held; /* in order of sequence */
    struct cds_list_head pinned;
    struct cds_list_head kept;

    mid_agent called_agent; /* whose unload callbacks are running */
    uint64_t called_since_ns;
    bool claimed;
    bool callbacks_paused;
    pthread_cond_t callbacks_ended;

    bool stopping;
    sem_t collector_wake;
    pthread_cond_t announcer_wake;
    pthread_t threads[2];
    unsigned thread_count;
};

static inline void count_up(_Atomic uint64_t *counter, uint64_t amount)
{
    if (amount > 0)
        atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

/* Whether the directory may still call a block live whose class or loader has been unloaded. */
static inline bool unloads_are_unswept(const mid_registry *registry)
{
    /* Pairs with midp_sweep(): a reader that sees 0 sees the swept blocks as cleared. */
    return atomic_load_explicit(&registry->unswept_unloads, memory_order_seq_cst) != 0;
}

static inline struct block *block_of(const mid_registry *registry, mid_id id)
{
    return (struct block *)registry->blocks.region.base + value_index(id);
}

static inline struct block_stack *stack_of(const mid_registry *registry, mid_id id)
{
    return (struct block_stack *)registry->stacks.base + value_index(id);
}

/* In a read section. The ID's handle, or 0. `unswept` must have been read before `key` was. */
static inline mid_handle live_handle(const mid_registry *registry,
                                     const struct directory_entry *entry, uint64_t key, mid_id id,
                                     bool unswept)
{
    if (!key_is_live(key, id) || (unswept && !class_is_live(block_of(registry, id)->klass)))
        return 0;
    return directory_handle(entry, key, id);
}

static inline bool id_is_published(const mid_registry *registry, mid_id id)
{
    return key_is_published(directory_key(directory_entry(&registry->directory, id)), id);
}

/* Tells STALE from INVALID, for a word that does not match its entry's key. */
static inline bool id_was_reclaimed(const mid_registry *registry, uint64_t key, mid_id id)
{
    bool past_end_of_block = key_is_published(key, id & ~VALUE_LOW_MASK);
    return !past_end_of_block && table_issued(&registry->blocks, id);
}

static inline bool has_flag(const mid_registry *registry, enum mid_registry_flags flag)
{
    return (registry->options.flags & flag) != 0;
}

static inline bool batch_is_empty(struct grace_batch *batch)
{
    return cds_list_empty(&batch->cleared_blocks) && cds_list_empty(&batch->cleared_classes) &&
           cds_list_empty(&batch->stale_blocks) && cds_list_empty(&batch->tables);
}

/* Moves all of `from` to the end of `to`. */
static inline void list_append_all(struct cds_list_head *from, struct cds_list_head *to)
{
    cds_list_splice(from, to->prev);
    CDS_INIT_LIST_HEAD(from);
}

/* ---- lock.c ---- */

bool midp_lock_init(mid_registry *registry);

/* Signal-safe. Refuses NULL, and the child of a fork. */
mid_status midp_check_process(const mid_registry *registry);

/* For a locking call: refuses those, and a thread that has the mutex. */
mid_status midp_lock(mid_registry *registry);

/* For a waiting call: refuses those, and any callback. Takes no lock. */
mid_status midp_check_may_wait(mid_registry *registry);

/* For a thread that has passed those checks. */
void midp_relock(mid_registry *registry);

/* Also wakes the collector for any work that was added. Returns `status`, for a tail call. */
mid_status midp_unlock(mid_registry *registry, mid_status status);

void midp_wait(mid_registry *registry, pthread_cond_t *condition);

/* ---- The collector's stages, under the mutex, which they release around callbacks ---- */

/* unload.c: clears the blocks of all that has been unloaded. */
void midp_sweep(mid_registry *registry);

/* collect.c: sweeps, and moves on whatever has had its grace period. True if it did anything. */
bool midp_advance(mid_registry *registry);

/* callbacks.c: each is true if it did anything, and does nothing while another thread is in it. */
bool midp_give_notices(mid_registry *registry);
bool midp_announce(mid_registry *registry);

/* collect.c: true if no work is left, and new work will wake the collector. */
bool midp_collector_try_rest(mid_registry *registry);

/* ---- threads.c, without the mutex ---- */

/* Signal-safe if on_work is. */
void midp_collector_wake(mid_registry *registry);

mid_status midp_threads_start(mid_registry *registry);
void midp_threads_stop(mid_registry *registry);

/* ---- shutdown.c, without the mutex ---- */

/* Stops the threads and frees every class, loader and block, unless the registry is in use. */
mid_status midp_shut_down(mid_registry *registry);

/* ---- resolve.c ---- */

/* In a read section. Leaves the counters alone. */
void midp_resolve(const mid_registry *registry, mid_id id, mid_method_info *info);

/* ---- capture.c ---- */

/* In a read section, or under the mutex. The live ID of a handle, or 0. */
mid_id midp_find_live(const mid_registry *registry, mid_handle handle);

#endif
