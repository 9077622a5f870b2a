/*
 * A sample's label has the keys of its methods, and its kind is the period in which it was taken.
 * So the visitor can check each name, and each period's weights must come out exactly once.
 */
#include "table.h"

#include "code.h"
#include "timing.h"

#include <methodid/samples.h>

#define DEEPEST 3
#define BYTE_LIMIT (96 << 10) /* so that the table is full now and then */
#define KEPT_PLACES 128
#define PERIODS 4
#define OWN_KIND UINT64_MAX /* of the sample that the flusher itself keeps */
#define ALL_STACKS UINT32_MAX

static mid_samples *table;
static fact period, added[PERIODS], refused, kept_places[KEPT_PLACES];

/* These are the flusher's. */
static uint64_t flushed[PERIODS], peeked_as_new[PERIODS], reported_lost;
static mid_kept own_kept;

struct visit {
    struct random *random;
    uint32_t stacks_left; /* before the visitor stops */
    bool is_peek;
    uint64_t own_count, peek_flags;
};

void table_create(void)
{
    const mid_samples_options chosen = {.size = sizeof chosen, .byte_limit = BYTE_LIMIT};
    expect("mid_samples_create", mid_samples_create(world.registry, &chosen, &table), MID_OK);
    own_kept = 0;
}

static void keep_in_place_of_another(mid_kept kept, struct random *random)
{
    const mid_kept other = atomic_exchange_explicit(&kept_places[random_below(random, KEPT_PLACES)],
                                                    kept, memory_order_acq_rel);
    if (!other)
        return;
    expect("mid_samples_drop", IN_LIBRARY(mid_samples_drop(table, other)), MID_OK);
    expect("a second mid_samples_drop", mid_samples_drop(table, other), MID_E_INVALID);
}

/* In the section that has marked the IDs. */
static void add(mid_sample sample, struct random *random)
{
    mid_kept kept;
    sample.kept = one_in(random, 16) ? &kept : NULL;
    sample.kind = sample.kept ? 0 : recall(&period);
    const mid_status status = IN_LIBRARY(mid_samples_add(table, &sample));
    if (status == MID_E_NO_MEMORY)
        atomic_fetch_add_explicit(&refused, sample.weight, memory_order_relaxed);
    else if (expect("mid_samples_add", status, MID_OK) && sample.kept)
        keep_in_place_of_another(kept, random);
    else
        atomic_fetch_add_explicit(&added[sample.kind % PERIODS], sample.weight,
                                  memory_order_relaxed);
}

void table_take_sample(struct random *random)
{
    mid_id ids[DEEPEST];
    int32_t locations[DEEPEST];
    method_key keys[DEEPEST];
    mid_sample sample = {sizeof sample, ids, locations, .label = keys};
    mid_section section;
    if (!begin_section(mid_samples_agent(table), &section))
        return;
    for (uint32_t left = 1 + random_below(random, DEEPEST); left > 0; left--) {
        struct frame frame;
        if (!code_pick_running(random, &frame) ||
            !expect("mid_mark", mid_mark(&section, &frame.id, 1), MID_OK) || !frame.id)
            continue;
        ids[sample.depth] = frame.id;
        locations[sample.depth] = 0;
        keys[sample.depth++] = frame.key;
    }
    sample.label_size = sample.depth * sizeof *keys;
    sample.weight = 1 + random_below(random, 1000);
    add(sample, random);
    mid_read_end(&section);
}

static void check_frame(const mid_sampled_frame *frame, method_key key, bool is_kept)
{
    const mid_method_info *method = frame->method;
    if (method->state == MID_STALE)
        violated_by(is_kept ? STALE_WHILE_PINNED : STALE_WHILE_HELD,
                    "stale in the flush that gave its sample", frame->id, key);
    else if (method->state == MID_INVALID || !is_spelled(method->name, spelling_of(key)) ||
             method->modifiers != modifiers_of(key) ||
             (frame->line != 0 && frame->line != line_of(key, 0).line))
        violated_by(WRONG_NAME, "a flush gave another method's symbols", frame->id, key);
    else if (method->state == MID_UNLOADED && options.reclaim)
        count(is_kept ? KEPT_NAMES_SAVED : FLUSHED_NAMES_SAVED, 1);
}

static bool check_stack(void *context, const mid_sampled_stack *stack)
{
    struct visit *visit = context;
    if (visit->stacks_left == 0)
        return false;
    visit->stacks_left--;
    /* Meanwhile classes unload that are in the other trie, which a late ticket would cover. */
    if (one_in(visit->random, 512))
        nap(1000);
    if (stack->label_size != stack->depth * sizeof(method_key))
        violated(WRONG_COUNT, "a flush gave a stack with another's label", "");
    for (size_t i = 0; i < stack->label_size / sizeof(method_key) && i < stack->depth; i++)
        check_frame(stack->frames[i], ((const method_key *)stack->label)[i], stack->is_kept);
    if (stack->is_kept)
        visit->own_count += stack->kind == OWN_KIND ? stack->count : 0;
    else if (!visit->is_peek)
        *(stack->loss ? &reported_lost : &flushed[stack->kind % PERIODS]) += stack->weight;
    else if (visit->peek_flags && !stack->loss)
        peeked_as_new[stack->kind % PERIODS] += stack->weight;
    count(FULL_TABLES, stack->loss == MID_E_NO_MEMORY);
    return true;
}

/* A flush that is stopped and the one that goes on from there give each kept sample once. */
static bool flush_some(struct visit *visit)
{
    const mid_status status =
        IN_LIBRARY(visit->is_peek ? mid_samples_peek(table, visit->peek_flags, check_stack, visit)
                                  : mid_samples_flush(table, check_stack, visit));
    if (status == MID_E_PENDING && visit->stacks_left == 0)
        return false;
    expect("a flush or a peek", status, MID_OK);
    if (visit->own_count != (own_kept != 0))
        violated(WRONG_COUNT, "a flush lacks a kept sample, or has one too many", "");
    visit->own_count = 0;
    return true;
}

static void drop_or_keep_own(void)
{
    const mid_sample own = {.size = sizeof own, .kind = OWN_KIND, .kept = &own_kept};
    if (own_kept) {
        expect("mid_samples_drop", mid_samples_drop(table, own_kept), MID_OK);
        own_kept = 0;
    } else {
        mid_samples_add(table, &own); /* it has no weight to lose */
    }
}

static void check_period(uint64_t number)
{
    if (flushed[number % PERIODS] !=
        atomic_exchange_explicit(&added[number % PERIODS], 0, memory_order_relaxed))
        violated(WRONG_COUNT, "the weights that were flushed are not those that were added", "");
    if (peeked_as_new[number % PERIODS] > flushed[number % PERIODS])
        violated(WRONG_COUNT, "peeks have given a sample as new more than once", "");
    flushed[number % PERIODS] = peeked_as_new[number % PERIODS] = 0;
}

void flush_table(struct random *random)
{
    nap(random_below(random, 3000));
    if (one_in(random, 4))
        drop_or_keep_own();
    while (one_in(random, 3)) {
        const uint32_t stacks = one_in(random, 4) ? random_below(random, 64) : ALL_STACKS;
        flush_some(&(struct visit){random, stacks, true, 0, one_in(random, 4) ? 0 : MID_PEEK_NEW});
    }
    struct visit visit = {.random = random};
    while (one_in(random, 4)) {
        visit.stacks_left = random_below(random, 64);
        count(STOPPED_FLUSHES, !flush_some(&visit));
    }
    const uint64_t ended = atomic_fetch_add_explicit(&period, 1, memory_order_seq_cst);
    visit.stacks_left = ALL_STACKS;
    flush_some(&visit);
    /* The last round's wait ended the sections of the period before, so this flush had them all. */
    check_period(ended + PERIODS - 1);
    synchronize();
}

void table_destroy(void)
{
    for (size_t i = 0; i < KEPT_PLACES; i++)
        mid_samples_drop(table, atomic_exchange_explicit(&kept_places[i], 0, memory_order_relaxed));
    if (own_kept)
        drop_or_keep_own();
    flush_some(&(struct visit){&(struct random){1}, ALL_STACKS, false, 0, 0});
    for (uint64_t i = 0; i < PERIODS; i++)
        check_period(i);
    mid_samples_stats stats;
    mid_samples_get_stats(table, &stats, sizeof stats);
    if (reported_lost != recall(&refused) || stats.kept || stats.kept_bytes || stats.waiting_bytes)
        violated(WRONG_COUNT, "a loss was not reported, or an empty table still counts some", "");
    expect("mid_samples_destroy", mid_samples_destroy(table), MID_OK);
}
