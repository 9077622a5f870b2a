#include "diagnostics/survey.h"

#include "base/clock.h"
#include "reclaim/pins.h"

#include <stdlib.h>
#include <string.h>

/* The working state. Indexed like the tables, so that the records themselves are left alone. */
struct census {
    struct reclaim *reclaim;
    struct runtime *runtime;
    struct survey *survey;
    uint64_t *class_bytes;
    uint64_t *loader_bytes;
    uint64_t counted_bytes;
    struct class_shares shares;
};

/* A set of owners: a bit for each agent slot, and one above them for nobody. */
typedef uint64_t owners;
#define NOBODY ((owners)1 << SURVEY_NOBODY)

/* A class's own bytes go with the first of its blocks, unless the class is live. */
static uint64_t count_block(struct census *census, const struct block *block)
{
    const struct klass *klass = class_of(block);
    uint64_t *class_total = &census->class_bytes[value_index(class_value(klass))];
    bool class_is_unloaded = *class_total == 0 && klass->swept;
    uint64_t bytes = block_bytes(block) + (class_is_unloaded ? class_bytes(klass) : 0);
    *class_total += bytes;
    midp_class_shares_add(&census->shares, block, bytes);
    if (loader_of(klass))
        census->loader_bytes[value_index(class_loader_value(&klass->view))] += bytes;
    census->counted_bytes += bytes;
    return bytes;
}

static void blame(struct census *census, enum cause_kind kind, owners set, uint64_t blocks,
                  uint64_t bytes)
{
    for (; set != 0; set &= set - 1) {
        struct cause *cause = &census->survey->causes[kind][__builtin_ctzll(set)];
        cause->blocks += blocks;
        cause->bytes += bytes;
    }
}

static void blame_list(struct census *census, struct cds_list_head *list, enum cause_kind kind,
                       owners set)
{
    struct block *block;
    cds_list_for_each_entry (block, list, link)
        blame(census, kind, set, 1, count_block(census, block));
}

static owners pinners(const struct block *block)
{
    owners set = 0;
    for (const struct pin_set *pins = block->pins; pins; pins = pins->next_of_block)
        set |= agent_bit(pins->agent->value);
    return set;
}

/* Every cause that would have to end before the block could go. */
static void blame_announced(struct census *census, struct cds_list_head *list, owners gate_closers)
{
    struct block *block;
    cds_list_for_each_entry (block, list, link) {
        uint64_t bytes = count_block(census, block);
        if (!census->survey->reclaims) {
            blame(census, CAUSE_RETAIN_MODE, NOBODY, 1, bytes);
            continue;
        }
        blame(census, CAUSE_GATE_CLOSED, gate_closers, 1, bytes);
        if (list == &census->reclaim->holds.held)
            blame(census, CAUSE_HELD, block->holds, 1, bytes);
        blame(census, CAUSE_PINNED, pinners(block), 1, bytes);
    }
}

static void survey_announced(struct census *census)
{
    const struct agents *agents = &census->reclaim->agents;
    for (unsigned slot = 0; slot < MID_MAX_AGENTS; slot++) {
        const struct agent *agent = &agents->slots[slot];
        memcpy(census->survey->agent_names[slot], agent->name, sizeof agent->name);
        census->survey->causes[CAUSE_HELD][slot].detail = agent->released;
    }
    struct holds *holds = &census->reclaim->holds;
    blame_announced(census, &holds->held, agents->gate_closers);
    blame_announced(census, &holds->pinned, agents->gate_closers);
    blame_announced(census, &holds->kept, agents->gate_closers);
}

static void survey_unannounced(struct census *census)
{
    struct callbacks *callbacks = &census->reclaim->callbacks;
    enum cause_kind kind = CAUSE_COLLECTOR;
    owners set = NOBODY;
    if (callbacks->called_agent != MID_NO_AGENT) {
        kind = CAUSE_UNLOAD_CALLBACK;
        set = agent_bit(callbacks->called_agent);
        census->survey->causes[kind][callbacks->called_agent & AGENT_SLOT_MASK].detail =
            (clock_now_ns() - callbacks->called_since_ns) / NS_PER_MS;
    }
    blame_list(census, &callbacks->announcing, kind, set);
    blame_list(census, &callbacks->to_announce, kind, set);
    blame_list(census, &callbacks->answered, CAUSE_COLLECTOR, NOBODY);
}

/* The agents whose sections keep the epoch from ticking. */
static owners find_stalled_readers(struct census *census)
{
    uint64_t for_ns;
    if (!midp_collector_is_held_up(&census->reclaim->collector, &for_ns))
        return 0;
    struct readers *readers = &census->runtime->view->readers;
    owners set = 0;
    for (uint32_t i = 0; i < readers->count; i++) {
        uint64_t lease = reader_lease(&readers->pool[i]);
        if (lease == LEASE_FREE || !midp_grace_is_held_up_by(readers, &readers->pool[i]))
            continue;
        unsigned owner = lease == LEASE_WITHOUT_AGENT ? SURVEY_NOBODY : lease & AGENT_SLOT_MASK;
        census->survey->causes[CAUSE_READ_SECTION][owner].detail = for_ns / NS_PER_MS;
        set |= (owners)1 << owner;
    }
    return set;
}

static void blame_withdrawn(struct census *census, struct withdrawn *batch, enum cause_kind kind,
                            owners set)
{
    blame_list(census, &batch->cleared_blocks, kind, set);
    blame_list(census, &batch->stale_blocks, kind, set);
}

static void survey_in_grace(struct census *census)
{
    owners stalled = find_stalled_readers(census);
    enum cause_kind kind = stalled ? CAUSE_READ_SECTION : CAUSE_COLLECTOR;
    if (!stalled && role_is_taken(&census->reclaim->callbacks.noticer))
        kind = CAUSE_METADATA_CALLBACK;
    owners set = stalled ? stalled : NOBODY;
    blame_withdrawn(census, &census->reclaim->collector.ripe, CAUSE_COLLECTOR, NOBODY);
    blame_withdrawn(census, &census->reclaim->collector.waiting, kind, set);
    blame_withdrawn(census, &census->runtime->withdrawn, kind, set);

    /* What is left is classes with no blocks, which wait only for their notice. */
    const uint64_t *by_use = census->survey->memory.by_use;
    uint64_t left = by_use[MID_USE_UNLOADED] + by_use[MID_USE_STALE] - census->counted_bytes;
    blame(census, kind, set, 0, left);
}

static void find_largest_loaders(const struct census *census)
{
    const struct table *loaders = &census->runtime->view->loaders;
    for (uint32_t index = VALUE_FIRST_INDEX; index < table_end(loaders); index++) {
        const struct unloadable *loader = table_record(loaders, index);
        if (census->loader_bytes[index] > 0)
            midp_rank(census->survey->loaders,
                      (struct retainer){loader->value, census->loader_bytes[index],
                                        unloadable_name(loader)});
    }
}

/* The names are the registry's until here, and the report is written without the mutex. */
static bool copy_names(struct retainer *largest)
{
    bool copied = true;
    for (size_t place = 0; place < SURVEY_LARGEST && largest[place].bytes > 0; place++) {
        largest[place].name = strdup(largest[place].name);
        copied &= largest[place].name != NULL;
    }
    return copied;
}

static bool take_census(struct census *census)
{
    struct survey *survey = census->survey;
    survey->reclaims = census->reclaim->holds.reclaims;
    survey->memory = census->runtime->accounts->usage;
    survey_announced(census);
    survey_unannounced(census);
    survey_in_grace(census);
    midp_class_shares_rank(&census->shares, survey->classes);
    find_largest_loaders(census);
    const bool has_classes = copy_names(survey->classes);
    return copy_names(survey->loaders) && has_classes && !census->shares.lacked_memory;
}

mid_status midp_survey_take(struct reclaim *reclaim, struct survey **survey)
{
    struct runtime *runtime = reclaim->holds.runtime;
    *survey = calloc(1, sizeof **survey);
    struct census census = {
        .reclaim = reclaim,
        .runtime = runtime,
        .survey = *survey,
        .class_bytes = calloc(table_end(&runtime->view->classes), sizeof(uint64_t)),
        .loader_bytes = calloc(table_end(&runtime->view->loaders), sizeof(uint64_t)),
    };
    bool taken = census.survey && census.class_bytes && census.loader_bytes && take_census(&census);
    free(census.class_bytes);
    free(census.loader_bytes);
    free(census.shares.all);
    return taken ? MID_OK : MID_E_NO_MEMORY;
}

void midp_survey_free(struct survey *survey)
{
    for (size_t place = 0; survey && place < SURVEY_LARGEST; place++) {
        free((char *)survey->classes[place].name);
        free((char *)survey->loaders[place].name);
    }
    free(survey);
}
