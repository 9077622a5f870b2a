#include "base/accounts.h"

#include "base/atomics.h"
#include "base/hot.h"
#include "base/stacks.h"

#include <stdlib.h>
#include <string.h>

#define FREES_A_MERGE 1024
#define MERGING_SIZE 2048

static const struct {
    mid_use from, to;
    mid_tag header_tag;
} steps[] = {
    [MID_EVENT_CLASS_REGISTER] = {MID_USE_OVERHEAD, MID_USE_LIVE, MID_TAG_DIRECTORY},
    [MID_EVENT_CLASS_UNLOAD] = {MID_USE_LIVE, MID_USE_UNLOADED, MID_TAG_DIRECTORY},
    [MID_EVENT_CLASS_RECLAIM] = {MID_USE_UNLOADED, MID_USE_OVERHEAD, MID_TAG_DIRECTORY},
    [MID_EVENT_BLOCK_REGISTER] = {MID_USE_OVERHEAD, MID_USE_LIVE, MID_TAG_BLOCKS},
    [MID_EVENT_BLOCK_GROW] = {MID_USE_OVERHEAD, MID_USE_LIVE, MID_TAG_BLOCKS},
    [MID_EVENT_BLOCK_UNLOAD] = {MID_USE_LIVE, MID_USE_UNLOADED, MID_TAG_BLOCKS},
    [MID_EVENT_BLOCK_STALE] = {MID_USE_UNLOADED, MID_USE_STALE, MID_TAG_BLOCKS},
    [MID_EVENT_BLOCK_RECLAIM] = {MID_USE_STALE, MID_USE_OVERHEAD, MID_TAG_BLOCKS},
};

/* A decrease arrives as a change that wraps round. */
static void adjust(uint64_t *current, uint64_t *peak, uint64_t change)
{
    *current += change;
    *peak = *current > *peak ? *current : *peak;
}

static inline void send_event(const struct accounts *accounts, mid_event_kind kind, mid_tag tag,
                              const void *address, size_t old_size, size_t size, uint64_t subject)
{
    if (caa_likely(!accounts->on_event))
        return;
    mid_event event = {sizeof event, kind, tag, (uintptr_t)address, size, old_size,
                       subject,      NULL, 0};
    if (accounts->events_with_stacks)
        midp_stacks_send(accounts->on_event, accounts->event_context, &event);
    else
        accounts->on_event(accounts->event_context, &event);
}

IN_REGISTERING void midp_account(struct accounts *accounts, mid_tag tag, void *memory,
                                 size_t old_size, size_t size)
{
    mid_memory *usage = &accounts->usage;
    uint64_t change = size - old_size;
    adjust(&usage->total, &usage->peak_total, change);
    adjust(&usage->by_tag[tag], &usage->peak_by_tag[tag], change);
    adjust(&usage->by_use[MID_USE_OVERHEAD], &usage->peak_by_use[MID_USE_OVERHEAD], change);

    mid_event_kind kind = MID_EVENT_RESIZE;
    if (old_size == 0) {
        kind = MID_EVENT_ALLOCATE;
        ACCOUNTS_PROBE(allocate, memory, size, tag);
    } else if (size == 0) {
        kind = MID_EVENT_FREE;
        ACCOUNTS_PROBE(free, memory, old_size, tag);
    } else {
        ACCOUNTS_PROBE(resize, memory, size, tag);
    }
    send_event(accounts, kind, tag, memory, old_size, size, 0);
}

void midp_account_step(struct accounts *accounts, mid_event_kind kind, uint64_t subject,
                       const void *header, size_t size)
{
    mid_memory *usage = &accounts->usage;
    usage->by_use[steps[kind].from] -= size;
    adjust(&usage->by_use[steps[kind].to], &usage->peak_by_use[steps[kind].to], size);
    send_event(accounts, kind, steps[kind].header_tag, header, 0, size, subject);
}

static void *counted(struct accounts *accounts, mid_tag tag, void *memory, size_t size)
{
    if (memory)
        midp_account(accounts, tag, memory, 0, size);
    return memory;
}

IN_REGISTERING void *midp_allocate(struct accounts *accounts, mid_tag tag, size_t size)
{
    return counted(accounts, tag, malloc(size), size);
}

void *midp_allocate_zeroed(struct accounts *accounts, mid_tag tag, size_t size)
{
    return counted(accounts, tag, calloc(1, size), size);
}

static void overwrite(void *memory, size_t size)
{
    memset(memory, MID_FREED_BYTE, size);
    /* Or the compiler drops the stores as dead before free(). */
    __asm__ volatile("" : : "r"(memory) : "memory");
}

void midp_overwrite(const struct accounts *accounts, void *memory, size_t size)
{
    if (accounts->discards.overwrite)
        overwrite(memory, size);
}

/* Written over the start of the memory itself. */
struct discard {
    struct discard *next;
    size_t size;
};

void midp_free(struct accounts *accounts, mid_tag tag, void *memory, size_t size)
{
    if (!memory)
        return;
    midp_account(accounts, tag, memory, size, 0);
    struct discards *discards = &accounts->discards;
    if (size < MERGING_SIZE && ++accounts->frees_since_merge >= FREES_A_MERGE &&
        !discards->merger) {
        midp_overwrite(accounts, memory, size);
        discards->merger = memory;
        accounts->frees_since_merge = 0;
    } else if (size < sizeof(struct discard)) {
        midp_overwrite(accounts, memory, size);
        free(memory);
    } else {
        *(struct discard *)memory = (struct discard){discards->first, size};
        discards->first = memory;
    }
}

struct discards midp_take_discards(struct accounts *accounts)
{
    struct discards discards = accounts->discards;
    accounts->discards = (struct discards){.overwrite = discards.overwrite};
    return discards;
}

/*
 * glibc leaves small freed pieces unmerged until their arena gets a large request. After millions
 * of frees that request, which may be the host's, would take a third of a second. Growing one of
 * the pieces is a large request in the right arena.
 */
static void free_and_merge(void *memory)
{
    void *grown = realloc(memory, MERGING_SIZE);
    free(grown ? grown : memory);
}

void midp_free_discards(struct discards discards)
{
    for (struct discard *discard = discards.first, *next; discard; discard = next) {
        next = discard->next;
        if (discards.overwrite)
            overwrite(discard, discard->size);
        free(discard);
    }
    if (discards.merger)
        free_and_merge(discards.merger);
}
