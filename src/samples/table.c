/* A table's life: creating and destroying. */
#include "samples/table.h"

#include "base/sized.h"

#include <stdlib.h>

#define DEFAULT_BYTE_LIMIT (UINT64_C(64) << 20)

static mid_status read_options(const mid_samples_options *given, mid_samples_options *options)
{
    *options = (mid_samples_options){.size = sizeof *options};
    const mid_status status =
        given ? SIZED_READ(mid_samples_options, options, given, given->size) : MID_OK;
    if (status != MID_OK)
        return status;
    if (options->flags & ~(uint64_t)MID_SAMPLES_RETAIN)
        return MID_E_UNSUPPORTED;
    options->byte_limit = options->byte_limit ? options->byte_limit : DEFAULT_BYTE_LIMIT;
    return options->byte_limit > MID_MAX_SAMPLES_BYTES ? MID_E_LIMIT : MID_OK;
}

mid_status mid_samples_create(mid_registry *registry, const mid_samples_options *options,
                              mid_samples **samples)
{
    if (samples)
        *samples = NULL;
    mid_samples_options ours;
    mid_status status = registry && samples ? read_options(options, &ours) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    const mid_agent_options agent = {
        .size = sizeof agent,
        .name = ours.name ? ours.name : "samples",
        .on_unload = ours.flags & MID_SAMPLES_RETAIN ? NULL : mid_hold_if_captured,
    };
    mid_samples *created = calloc(1, sizeof *created);
    status = created ? mid_agent_attach(registry, &agent, &created->agent) : MID_E_NO_MEMORY;
    if (status != MID_OK) {
        free(created);
        return status;
    }
    created->registry = registry;
    created->kept =
        (struct kept_stacks){registry, created->agent, CDS_LIST_HEAD_INIT(created->kept.all), NULL};
    midp_trie_init(&created->tries[0], ours.byte_limit);
    midp_trie_init(&created->tries[1], ours.byte_limit);
    midp_slots_init(&created->slots, ours.byte_limit);
    *samples = created;
    return MID_OK;
}

mid_status mid_samples_destroy(mid_samples *samples)
{
    if (!samples)
        return MID_OK;
    DEFER_CANCELLATION;
    mid_status status = turn_take(&samples->turn);
    if (status != MID_OK)
        return status;
    status = mid_agent_detach(samples->registry, samples->agent);
    if (status != MID_OK && status != MID_E_DETACHED) {
        turn_end(&samples->turn);
        return status;
    }
    midp_kept_destroy(&samples->kept);
    midp_chunks_destroy(&samples->slots.chunks);
    midp_chunks_destroy(&samples->tries[0].chunks);
    midp_chunks_destroy(&samples->tries[1].chunks);
    free(samples);
    return MID_OK;
}
