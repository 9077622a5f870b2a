#include "metadata.h"

#include "ballast.h"
#include "oracle.h"
#include "script.h"
#include "threads.h"

#include <errno.h>
#include <stdlib.h>

mid_handle metadata_create(method_key key)
{
    struct metadata *metadata = malloc(sizeof *metadata);
    if (metadata)
        *metadata = (struct metadata){.key = key};
    require(metadata ? 0 : ENOMEM, "allocate metadata");
    return (mid_handle)metadata;
}

void metadata_free(mid_handle handle)
{
    if (handle == 0)
        return;
    explicit_bzero(metadata_at(handle), sizeof(struct metadata));
    free(metadata_at(handle));
}

static void free_methods(struct block_record *block)
{
    for (unsigned offset = 0; offset < recall(&block->count); offset++) {
        if (recall(&block->methods[offset].ending_at) == 0)
            violated_by(WRONG_CALLBACK, "a metadata notice for a class that is live",
                        recall(&block->first_id) + offset, first_key(block) + offset);
        metadata_free(recall(&block->methods[offset].handle));
    }
}

void metadata_on_notice(void *context, mid_class klass, void *cookie)
{
    (void)context;
    if (ballast_takes_notice(klass, cookie) || unit_takes_notice(klass, cookie))
        return;
    struct block_record *block = cookie;
    if (!block || recall(&block->klass) != klass || recall(&block->noticed_at) != 0) {
        violated(WRONG_CALLBACK, "a second metadata notice, or one with the wrong cookie", "");
        return;
    }
    while (block) {
        struct block_record *next =
            atomic_load_explicit(&block->next_of_class, memory_order_acquire);
        free_methods(block);
        note(&block->noticed_at, ledger_tick());
        block = next;
    }
    count(NOTICES, 1);
}

void deferred_add(struct deferred *deferred, mid_handle handle)
{
    unsigned position = deferred->added++ % MAX_DEFERRED;
    deferred->queue[position].handle = handle;
    expect("mid_synchronize_start",
           IN_LIBRARY(mid_synchronize_start(world.registry, &deferred->queue[position].grace)),
           MID_OK);
    if (deferred->added - deferred->freed == MAX_DEFERRED)
        deferred_finish(deferred);
}

void deferred_poll(struct deferred *deferred)
{
    for (; deferred->freed != deferred->added; deferred->freed++) {
        unsigned position = deferred->freed % MAX_DEFERRED;
        mid_status status =
            IN_LIBRARY(mid_synchronize_poll(world.registry, deferred->queue[position].grace));
        if (status == MID_E_PENDING || !expect("mid_synchronize_poll", status, MID_OK))
            return;
        metadata_free(deferred->queue[position].handle);
    }
}

void deferred_finish(struct deferred *deferred)
{
    synchronize();
    for (; deferred->freed != deferred->added; deferred->freed++)
        metadata_free(deferred->queue[deferred->freed % MAX_DEFERRED].handle);
}
