/* The table's signal-safe calls. */
#include "samples/table.h"

#include "base/cancel.h"
#include "base/hot.h"
#include "base/sized.h"

mid_agent mid_samples_agent(const mid_samples *samples)
{
    return samples ? samples->agent : MID_NO_AGENT;
}

static mid_status read_sample(const mid_sample *given, mid_sample *sample)
{
    const mid_status status =
        given ? SIZED_READ(mid_sample, sample, given, given->size) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    if (sample->kept)
        *sample->kept = 0;
    if (sample->depth > MID_MAX_SAMPLE_DEPTH || sample->label_size > MID_MAX_LABEL_BYTES)
        return MID_E_LIMIT;
    const bool is_whole = (sample->ids || !sample->depth) && (sample->label || !sample->label_size);
    return is_whole ? MID_OK : MID_E_ARGUMENT;
}

static struct trie *active_trie(mid_samples *samples)
{
    /* Pairs with swap_tries(): either this sees the swap, or the flusher waits for our section. */
    return &samples->tries[atomic_load_explicit(&samples->active, memory_order_seq_cst)];
}

static bool store(mid_samples *samples, const mid_section *section, const mid_sample *sample,
                  struct amount amount)
{
    struct node *node = midp_trie_intern(active_trie(samples), section, sample);
    if (node && sample->kept) {
        *sample->kept = midp_slots_keep(&samples->slots, node_stack(node), amount);
        return *sample->kept != 0;
    }
    if (node)
        tally_add(&node->tally, amount);
    return node != NULL;
}

IN_SAMPLING mid_status mid_samples_add(mid_samples *samples, const mid_sample *sample)
{
    mid_sample ours;
    mid_status status = read_sample(sample, &ours);
    if (status != MID_OK || !samples)
        return samples ? status : MID_E_ARGUMENT;
    const struct amount amount = {ours.weight, ours.count ? ours.count : 1};
    mid_section section;
    status = mid_read_begin(samples->registry, samples->agent, &section);
    if (status == MID_OK && !store(samples, &section, &ours, amount))
        status = MID_E_NO_MEMORY;
    if (status == MID_E_NO_MEMORY || status == MID_E_BUSY)
        tally_add(status == MID_E_BUSY ? &samples->lost_to_readers : &samples->lost_to_room,
                  amount);
    count_up(status == MID_OK ? &samples->added : &samples->lost, 1);
    mid_read_end(&section);
    return status;
}

mid_status mid_samples_drop(mid_samples *samples, mid_kept kept)
{
    if (!samples)
        return MID_E_ARGUMENT;
    DEFER_ASYNCHRONOUS_CANCELLATION;
    return midp_slots_drop(&samples->slots, kept) ? MID_OK : MID_E_INVALID;
}

mid_status mid_samples_get_stats(const mid_samples *samples, mid_samples_stats *stats,
                                 size_t stats_size)
{
    if (!samples || !stats || !IS_SIZE_OF(mid_samples_stats, stats_size))
        return MID_E_ARGUMENT;
    const mid_samples_stats ours = {
        .added = read_counter(&samples->added),
        .lost = read_counter(&samples->lost),
        .kept = read_counter(&samples->slots.count),
        .waiting_bytes = trie_bytes(&samples->tries[0]) + trie_bytes(&samples->tries[1]),
        .kept_bytes = read_counter(&samples->slots.bytes),
    };
    sized_copy(stats, stats_size, &ours, sizeof ours);
    return MID_OK;
}
