#include "recorder.h"

#include <string.h>
#include <unistd.h>

#define WAIT_MS 5000

const char *const loss_names[LOSS_KINDS] = {
    [LOSS_OVERRUN] = "[timer_overrun]",
    [LOSS_NO_JAVA_FRAME] = "[no_Java_frame]",
    [LOSS_GC_ACTIVE] = "[gc_active]",
    [LOSS_NOT_WALKABLE] = "[not_walkable]",
    [LOSS_DEOPTIMIZING] = "[deoptimizing]",
    [LOSS_THREAD_EXITING] = "[thread_exiting]",
    [LOSS_BUSY] = "[busy]",
    [LOSS_NO_MEMORY] = "[no_memory]",
};

/* A table's key is this, then the IDs, the locations, and two strings with their NULs. */
struct key_header {
    uint16_t depth;
    uint16_t location_count : 15;
    uint16_t callers_are_in_heap : 1;
    pid_t tid;
};

/* Static, since a signal or an event can arrive at any time after its recorder has gone. */
static _Atomic(struct recorder *) open_recorder;
static atomic_uint samplers_inside;

void recorder_open(struct recorder *recorder)
{
    atomic_store_explicit(&open_recorder, recorder, memory_order_seq_cst);
}

bool recorder_close(void)
{
    /* Pairs with recorder_enter(): either this sees the sampler, or the sampler sees NULL. */
    atomic_store_explicit(&open_recorder, NULL, memory_order_seq_cst);
    for (int waited_ms = 0; waited_ms < WAIT_MS; waited_ms++) {
        if (atomic_load_explicit(&samplers_inside, memory_order_seq_cst) == 0)
            return true;
        usleep(1000);
    }
    return false;
}

struct recorder *recorder_enter(void)
{
    atomic_fetch_add_explicit(&samplers_inside, 1, memory_order_seq_cst);
    struct recorder *recorder = atomic_load_explicit(&open_recorder, memory_order_seq_cst);
    if (!recorder)
        recorder_leave();
    return recorder;
}

void recorder_leave(void)
{
    atomic_fetch_sub_explicit(&samplers_inside, 1, memory_order_release);
}

void recorder_lose(struct recorder *recorder, enum loss loss, uint64_t samples)
{
    atomic_fetch_add_explicit(&recorder->lost[loss], samples, memory_order_relaxed);
}

static bool add_to_active_table(struct recorder *recorder, const struct sample *sample)
{
    struct key_header header = {
        .depth = (uint16_t)sample->depth,
        .location_count = sample->locations ? (uint16_t)sample->depth : 0,
        .callers_are_in_heap = sample->callers_are_in_heap,
        .tid = recorder->options->threads ? gettid() : 0,
    };
    const struct iovec key[] = {
        {&header, sizeof header},
        {sample->ids ? (void *)sample->ids : "", header.depth * sizeof(mid_id)},
        {sample->locations ? (void *)sample->locations : "",
         header.location_count * sizeof(uint32_t)},
        {(void *)sample->thread_name, strlen(sample->thread_name) + 1},
        {(void *)sample->leaf, strlen(sample->leaf) + 1},
    };
    /* Read inside the section: a flush that swapped too late to be seen waits for its end. */
    const unsigned active = atomic_load_explicit(&recorder->active_table, memory_order_seq_cst);
    struct entry *entry = table_intern(&recorder->tables[active], key, sizeof key / sizeof *key);
    if (entry)
        entry_add(entry, sample->weight);
    return entry != NULL;
}

static struct sample sample_in(const struct entry *entry)
{
    const struct key_header *header = (const void *)entry->key;
    const mid_id *ids = (const void *)(header + 1);
    const uint32_t *locations = (const void *)(ids + header->depth);
    const char *thread_name = (const void *)(locations + header->location_count);
    return (struct sample){
        .thread_name = thread_name,
        .tid = header->tid,
        .leaf = thread_name + strlen(thread_name) + 1,
        .ids = ids,
        .locations = header->location_count ? locations : NULL,
        .depth = header->depth,
        .callers_are_in_heap = header->callers_are_in_heap,
        .weight = entry_value(entry),
    };
}

void recorder_store(struct recorder *recorder, const struct sample *sample)
{
    if (add_to_active_table(recorder, sample))
        atomic_fetch_add_explicit(&recorder->stored, 1, memory_order_relaxed);
    else
        recorder_lose(recorder, LOSS_NO_MEMORY, 1);
}

void recorder_store_failure(struct recorder *recorder, const char *thread_name, enum loss loss)
{
    recorder_lose(recorder, loss, 1);
    mid_section section;
    if (mid_read_begin(recorder->registry, recorder->agent, &section) != MID_OK)
        return;
    add_to_active_table(
        recorder,
        &(struct sample){.thread_name = thread_name, .leaf = loss_names[loss], .weight = 1});
    mid_read_end(&section);
}

static mid_status drain_spare(struct recorder *recorder, sample_consumer *consume, void *context)
{
    mid_status status = mid_synchronize(recorder->registry, WAIT_MS);
    if (status != MID_OK)
        return status;
    const unsigned active = atomic_load_explicit(&recorder->active_table, memory_order_relaxed);
    struct table *spare = &recorder->tables[!active];
    for (struct entry *entry = NULL; (entry = table_next(spare, entry));) {
        const struct sample sample = sample_in(entry);
        if (sample.weight && (status = consume(context, &sample)) != MID_OK)
            return status;
        /* So that a flush that fails halfway can be resumed. */
        atomic_store_explicit(&entry->value, 0, memory_order_relaxed);
    }
    table_clear(spare);
    recorder->spare_is_full = false;
    return mid_ticket_release(recorder->registry, recorder->agent, recorder->spare_ticket);
}

mid_status recorder_flush(struct recorder *recorder, sample_consumer *consume, void *context)
{
    mid_status status = recorder->spare_is_full ? drain_spare(recorder, consume, context) : MID_OK;
    if (status == MID_OK)
        status = mid_ticket_take(recorder->registry, recorder->agent, &recorder->spare_ticket);
    if (status != MID_OK)
        return status;
    atomic_fetch_xor_explicit(&recorder->active_table, 1, memory_order_seq_cst);
    recorder->spare_is_full = true;
    return drain_spare(recorder, consume, context);
}
