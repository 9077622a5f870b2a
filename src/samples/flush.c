/* Giving the stacks to a visitor. table.h says why the steps of a flush come in this order. */
#include "samples/table.h"

#include "base/cancel.h"
#include "samples/resolver.h"

/* A visitor that takes every label for its own struct reads zeros. Not const, to stay in .bss. */
static uint64_t blank_label[MID_MAX_LABEL_BYTES / sizeof(uint64_t) + 1];

struct flush {
    mid_samples *samples;
    mid_samples_visitor *visit;
    void *context;
    enum reading reading;
    struct resolver resolver;
};

static mid_status offer(const struct flush *flush, mid_sampled_stack stack, struct amount amount)
{
    stack.size = sizeof stack;
    stack.weight = amount.weight;
    stack.count = amount.count;
    return flush->visit(flush->context, &stack) ? MID_OK : MID_E_PENDING;
}

static mid_status offer_stack(struct flush *flush, const struct stack *stack, struct amount amount,
                              bool is_kept)
{
    const mid_status status = midp_resolve_stack(&flush->resolver, stack);
    const mid_sampled_stack resolved = {.frames = flush->resolver.frames,
                                        .depth = stack->depth,
                                        .label = stack_label(stack),
                                        .label_size = stack->label_size,
                                        .kind = stack->kind,
                                        .is_kept = is_kept};
    return status == MID_OK ? offer(flush, resolved, amount) : status;
}

/* Each amount is taken as soon as the visitor has it, so a flush that stops can be resumed. */
static mid_status offer_node(void *context, struct node *node)
{
    struct flush *flush = context;
    const struct amount amount = tally_read(&node->tally, flush->reading);
    if (is_nothing(amount))
        return MID_OK;
    const mid_status status = offer_stack(flush, node_stack(node), amount, false);
    if (status == MID_OK)
        tally_note_given(&node->tally, flush->reading, amount);
    return status;
}

static mid_status offer_loss(const struct flush *flush, struct tally *tally, mid_status loss)
{
    const struct amount amount = tally_read(tally, flush->reading);
    if (is_nothing(amount))
        return MID_OK;
    const mid_status status =
        offer(flush, (mid_sampled_stack){.label = blank_label, .loss = loss}, amount);
    if (status == MID_OK)
        tally_note_given(tally, flush->reading, amount);
    return status;
}

static mid_status offer_kept(struct flush *flush, struct cds_list_head *all)
{
    const bool forgets = flush->reading == READING_TAKES;
    struct kept_stack *kept;
    cds_list_for_each_entry (kept, all, link) {
        const struct amount amount = forgets ? kept_amount_due(kept) : kept->amount;
        if (is_nothing(amount))
            continue;
        const mid_status status = offer_stack(flush, kept->stack, amount, true);
        if (status != MID_OK)
            return status;
        if (forgets)
            kept_note_given(kept);
    }
    cds_list_for_each_entry (kept, all, link)
        kept->is_given &= !forgets;
    return MID_OK;
}

static mid_status offer_losses_and_kept(struct flush *flush)
{
    mid_samples *samples = flush->samples;
    mid_status status = offer_loss(flush, &samples->lost_to_room, MID_E_NO_MEMORY);
    if (status == MID_OK)
        status = offer_loss(flush, &samples->lost_to_readers, MID_E_BUSY);
    return status == MID_OK ? offer_kept(flush, &samples->kept.all) : status;
}

static mid_status drain_spare(struct flush *flush)
{
    mid_samples *samples = flush->samples;
    struct trie *spare =
        &samples->tries[!atomic_load_explicit(&samples->active, memory_order_relaxed)];
    mid_status status = mid_synchronize(samples->registry, FLUSH_PATIENCE_MS);
    if (status == MID_OK)
        status = midp_kept_settle(&samples->kept, &samples->slots);
    if (status == MID_OK)
        status = midp_trie_visit(spare, offer_node, flush);
    if (status != MID_OK)
        return status;
    midp_trie_clear(spare);
    samples->spare_is_full = false;
    return mid_ticket_release(samples->registry, samples->agent, samples->ticket);
}

static mid_status swap_tries(mid_samples *samples)
{
    const mid_status status = mid_ticket_take(samples->registry, samples->agent, &samples->ticket);
    if (status == MID_OK) {
        atomic_fetch_xor_explicit(&samples->active, 1, memory_order_seq_cst);
        samples->spare_is_full = true;
    }
    return status;
}

static mid_status drain_both(struct flush *flush)
{
    mid_status status = flush->samples->spare_is_full ? drain_spare(flush) : MID_OK;
    if (status == MID_OK)
        status = swap_tries(flush->samples);
    return status == MID_OK ? drain_spare(flush) : status;
}

static mid_status look_at_both(struct flush *flush)
{
    mid_samples *samples = flush->samples;
    mid_status status = midp_kept_settle(&samples->kept, &samples->slots);
    for (size_t i = 0; i < 2 && status == MID_OK; i++)
        status = midp_trie_visit(&samples->tries[i], offer_node, flush);
    return status;
}

static mid_status visit_all(mid_samples *samples, mid_samples_visitor *visit, void *context,
                            enum reading reading)
{
    DEFER_CANCELLATION;
    mid_status status = samples && visit ? turn_take(&samples->turn) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    struct flush flush = {samples, visit, context, reading, {.registry = samples->registry}};
    status = reading == READING_TAKES ? drain_both(&flush) : look_at_both(&flush);
    if (status == MID_OK)
        status = offer_losses_and_kept(&flush);
    midp_resolver_destroy(&flush.resolver);
    turn_end(&samples->turn);
    return status;
}

mid_status mid_samples_flush(mid_samples *samples, mid_samples_visitor *visit, void *context)
{
    return visit_all(samples, visit, context, READING_TAKES);
}

mid_status mid_samples_peek(mid_samples *samples, uint64_t flags, mid_samples_visitor *visit,
                            void *context)
{
    if (flags & ~(uint64_t)MID_PEEK_NEW)
        return MID_E_ARGUMENT;
    return visit_all(samples, visit, context, flags ? READING_PEEKS_AT_NEW : READING_PEEKS);
}
