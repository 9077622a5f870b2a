#include "survey.h"

#include "../clock.h"
#include "../registry.h"

#include <stdlib.h>
#include <string.h>

/* The working state. Indexed like the tables, so that the records themselves are left alone. */
struct census {
    mid_registry *registry;
    struct survey *survey;
    uint64_t *class_bytes;
    uint64_t *loader_bytes;
    uint64_t counted_bytes;
};

/* A set of owners: a bit for each agent slot, and one above them for nobody. */
typedef uint64_t owners;
#define NOBODY ((owners)1 << SURVEY_NOBODY)

/* A class's own bytes go with the first of its blocks, unless the class is live. */
static uint64_t count_block(struct census *census, const struct block *block)
{
    const struct klass *klass = block->klass;
    uint64_t *class_total = &census->class_bytes[value_index(klass->base.value)];
    bool class_is_unloaded = *class_total == 0 && klass->swept;
    uint64_t bytes = block_bytes(block) + (class_is_unloaded ? class_bytes(klass) : 0);
    *class_total += bytes;
    if (class_loader(klass))
        census->loader_bytes[value_index(class_loader_value(klass))] += bytes;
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
        set |= agent_bit(pins->agent->last_value);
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
        blame(census, CAUSE_HELD, block->holds, 1, bytes);
        blame(census, CAUSE_PINNED, pinners(block), 1, bytes);
    }
}

static void survey_announced(struct census *census)
{
    mid_registry *registry = census->registry;
    owners gate_closers = 0;
    for (unsigned slot = 0; slot < MID_MAX_AGENTS; slot++) {
        const struct agent *agent = &registry->agents[slot];
        memcpy(census->survey->agent_names[slot], agent->name, sizeof agent->name);
        census->survey->causes[CAUSE_HELD][slot].detail = agent->released;
        if (agent_value(agent) != MID_NO_AGENT && !agent->on_unload)
            gate_closers |= (owners)1 << slot;
    }
    blame_announced(census, &registry->held, gate_closers);
    blame_announced(census, &registry->pinned, gate_closers);
    blame_announced(census, &registry->kept, gate_closers);
}

static void survey_unannounced(struct census *census, uint64_t now_ns)
{
    mid_registry *registry = census->registry;
    enum cause_kind kind = CAUSE_COLLECTOR;
    owners set = NOBODY;
    if (registry->called_agent != MID_NO_AGENT) {
        kind = CAUSE_UNLOAD_CALLBACK;
        set = agent_bit(registry->called_agent);
        census->survey->causes[kind][registry->called_agent & AGENT_SLOT_MASK].detail =
            (now_ns - registry->called_since_ns) / NS_PER_MS;
    }
    blame_list(census, &registry->announcing, kind, set);
    blame_list(census, &registry->to_announce, kind, set);
}

/* Those whose sections keep the epoch from ticking, each with its longest time. */
static owners find_stalled_readers(struct census *census, uint64_t now_ns)
{
    mid_registry *registry = census->registry;
    struct readers *readers = &registry->readers;
    if (registry->waiting_grace == 0 || midp_grace_poll(readers, registry->waiting_grace))
        return 0;
    owners set = 0;
    for (struct mid_reader *reader = readers->pool; reader < readers->pool + readers->count;
         reader++) {
        uint64_t lease = reader_lease(reader);
        if (lease == LEASE_FREE ||
            ck_pr_load_uint(&reader->record.epoch) == ck_epoch_value(&readers->epoch))
            continue;
        unsigned owner = lease == LEASE_WITHOUT_AGENT ? SURVEY_NOBODY : lease & AGENT_SLOT_MASK;
        struct cause *cause = &census->survey->causes[CAUSE_READ_SECTION][owner];
        uint64_t open_ms = midp_reader_observe(reader, now_ns) / NS_PER_MS;
        cause->detail = open_ms > cause->detail ? open_ms : cause->detail;
        set |= (owners)1 << owner;
    }
    return set;
}

static void survey_in_grace(struct census *census, uint64_t now_ns)
{
    mid_registry *registry = census->registry;
    owners stalled = find_stalled_readers(census, now_ns);
    enum cause_kind kind = stalled ? CAUSE_READ_SECTION : CAUSE_COLLECTOR;
    if (!stalled && atomic_load_explicit(&registry->noticer, memory_order_relaxed) != 0)
        kind = CAUSE_METADATA_CALLBACK;
    owners set = stalled ? stalled : NOBODY;
    blame_list(census, &registry->waiting.cleared_blocks, kind, set);
    blame_list(census, &registry->waiting.stale_blocks, kind, set);
    blame_list(census, &registry->incoming.cleared_blocks, kind, set);
    blame_list(census, &registry->incoming.stale_blocks, kind, set);

    /* What is left is classes with no blocks, which wait only for their notice. */
    const uint64_t *by_use = registry->accounts.usage.by_use;
    uint64_t left = by_use[MID_USE_UNLOADED] + by_use[MID_USE_STALE] - census->counted_bytes;
    blame(census, kind, set, 0, left);
}

static bool find_largest(const struct table *table, const uint64_t *bytes, struct retainer *largest)
{
    for (uint32_t index = VALUE_FIRST_INDEX; index < table_end(table); index++) {
        size_t place = SURVEY_LARGEST;
        while (place > 0 && bytes[index] > largest[place - 1].bytes)
            place--;
        if (place == SURVEY_LARGEST)
            continue;
        memmove(&largest[place + 1], &largest[place],
                (SURVEY_LARGEST - 1 - place) * sizeof *largest);
        const struct unloadable *record = table_record(table, index);
        largest[place] = (struct retainer){record->value, bytes[index], NULL};
    }
    for (size_t place = 0; place < SURVEY_LARGEST && largest[place].bytes > 0; place++) {
        const struct unloadable *record = table_record(table, value_index(largest[place].value));
        largest[place].name = strdup(unloadable_name(record));
        if (!largest[place].name)
            return false;
    }
    return true;
}

static bool take_census(struct census *census)
{
    mid_registry *registry = census->registry;
    struct survey *survey = census->survey;
    midp_sweep(registry);
    survey->reclaims = has_flag(registry, MID_RECLAIM);
    survey->memory = registry->accounts.usage;

    uint64_t now_ns = clock_now_ns();
    survey_announced(census);
    survey_unannounced(census, now_ns);
    survey_in_grace(census, now_ns);
    return find_largest(&registry->classes, census->class_bytes, survey->classes) &&
           find_largest(&registry->loaders, census->loader_bytes, survey->loaders);
}

mid_status midp_survey_take(mid_registry *registry, struct survey **survey)
{
    *survey = NULL;
    mid_status status = midp_lock(registry);
    if (status != MID_OK)
        return status;
    *survey = calloc(1, sizeof **survey);
    struct census census = {
        .registry = registry,
        .survey = *survey,
        .class_bytes = calloc(table_end(&registry->classes), sizeof(uint64_t)),
        .loader_bytes = calloc(table_end(&registry->loaders), sizeof(uint64_t)),
    };
    bool taken = census.survey && census.class_bytes && census.loader_bytes && take_census(&census);
    free(census.class_bytes);
    free(census.loader_bytes);
    return midp_unlock(registry, taken ? MID_OK : MID_E_NO_MEMORY);
}

void midp_survey_free(struct survey *survey)
{
    for (size_t place = 0; survey && place < SURVEY_LARGEST; place++) {
        free(survey->classes[place].name);
        free(survey->loaders[place].name);
    }
    free(survey);
}
