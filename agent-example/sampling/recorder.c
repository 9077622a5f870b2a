#include "sampling/recorder.h"

#include <unistd.h>

#define WAIT_MS 5000

const char *const loss_names[LOSS_KINDS] = {
    [LOSS_NO_JAVA_FRAME] = "[no_Java_frame]",
    [LOSS_GC_ACTIVE] = "[gc_active]",
    [LOSS_NOT_WALKABLE] = "[not_walkable]",
    [LOSS_DEOPTIMIZING] = "[deoptimizing]",
    [LOSS_THREAD_EXITING] = "[thread_exiting]",
    [LOSS_BETWEEN_TICKS] = "[between_ticks]",
    [LOSS_BACKED_OFF] = "[backed_off]",
    [LOSS_NO_TIMER] = "[no_timer]",
    [LOSS_NO_SIGNAL] = "[no_signal]",
    [LOSS_NO_IDENTITY] = "[no_identity]",
    [LOSS_BUSY] = "[busy]",
    [LOSS_NO_MEMORY] = "[no_memory]",
};

/* Static, since a signal or an event can arrive at any time after its recorder has gone. */
static _Atomic(struct recorder *) open_recorder;
static atomic_uint samplers_inside;

bool recorder_create(struct recorder *recorder, const struct options *options)
{
    recorder->options = options;
    recorder->live.byte_limit = options->memory_limit;
    return table_create(&recorder->tables[0], options->memory_limit) &&
           table_create(&recorder->tables[1], options->memory_limit) &&
           (!options->threads ||
            thread_names_create(&recorder->thread_names, options->memory_limit));
}

void recorder_destroy(struct recorder *recorder, JNIEnv *jni)
{
    live_objects_destroy(&recorder->live, jni);
    thread_names_destroy(&recorder->thread_names);
    table_destroy(&recorder->tables[0]);
    table_destroy(&recorder->tables[1]);
}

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

static void count(const struct recorder *recorder, _Atomic uint64_t *total,
                  const struct sample *sample)
{
    const uint64_t samples = recorder->options->alloc_bytes ? 1 : sample->weight;
    atomic_fetch_add_explicit(total, samples, memory_order_relaxed);
}

static bool add_to_active_table(struct recorder *recorder, const struct sample *sample)
{
    struct sample_header header;
    struct iovec key[SAMPLE_PARTS];
    sample_pack(sample, &header, key);
    /* Read inside the section: a flush that swapped too late to be seen waits for its end. */
    struct table *table =
        &recorder->tables[atomic_load_explicit(&recorder->active_table, memory_order_seq_cst)];
    const uint32_t offset = table_intern(table, key, SAMPLE_PARTS);
    if (offset)
        entry_add(table_entry(table, offset), sample->weight);
    return offset != 0;
}

bool recorder_store(struct recorder *recorder, const struct sample *sample)
{
    const bool stored = sample->object ? live_objects_add(&recorder->live, sample)
                                       : add_to_active_table(recorder, sample);
    count(recorder, stored ? &recorder->in_stacks : &recorder->lost[LOSS_NO_MEMORY], sample);
    atomic_fetch_add_explicit(&recorder->stacks, stored, memory_order_relaxed);
    return stored;
}

static void store_without_ids(struct recorder *recorder, const struct sample *sample,
                              _Atomic uint64_t *total)
{
    mid_section section;
    if (mid_read_begin(recorder->registry, recorder->agent, &section) != MID_OK)
        total = &recorder->lost[LOSS_BUSY];
    else if (!add_to_active_table(recorder, sample))
        total = &recorder->lost[LOSS_NO_MEMORY];
    mid_read_end(&section);
    count(recorder, total, sample);
}

void recorder_store_of_jvm(struct recorder *recorder, const struct sample *sample)
{
    struct sample of_jvm = *sample;
    of_jvm.is_of_jvm = true;
    if (sample->weight)
        store_without_ids(recorder, &of_jvm, &recorder->in_jvm);
}

void recorder_lose(struct recorder *recorder, enum loss loss, const struct sample *sample)
{
    const struct sample cause = {.tid = sample->tid,
                                 .thread_label = sample->thread_label,
                                 .thread_name = sample->thread_name,
                                 .leaf = loss_names[loss],
                                 .weight = sample->weight};
    if (recorder->options->alloc_bytes || loss == LOSS_BUSY)
        count(recorder, &recorder->lost[loss], sample);
    else if (sample->weight)
        store_without_ids(recorder, &cause, &recorder->lost[loss]);
}

static mid_status drain(struct table *table, sample_consumer *consume, void *context)
{
    for (uint32_t offset = 0; (offset = table_next(table, offset));) {
        struct entry *entry = table_entry(table, offset);
        const struct sample sample = sample_unpack(entry->key, entry_value(entry));
        const mid_status status = sample.weight ? consume(context, &sample) : MID_OK;
        if (status != MID_OK)
            return status;
        entry_set(entry, 0); /* so that a flush that fails halfway can be resumed */
    }
    table_clear(table);
    return MID_OK;
}

static mid_status drain_spare(struct recorder *recorder, sample_consumer *consume, void *context)
{
    const unsigned active = atomic_load_explicit(&recorder->active_table, memory_order_relaxed);
    mid_status status = mid_synchronize(recorder->registry, WAIT_MS);
    if (status == MID_OK)
        status = drain(&recorder->tables[!active], consume, context);
    if (status == MID_OK)
        status = live_objects_pin(&recorder->live, recorder->registry, recorder->agent);
    if (status != MID_OK)
        return status;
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
    status = drain_spare(recorder, consume, context);
    if (status != MID_OK)
        return status;
    if (recorder->options->threads)
        thread_names_age(&recorder->thread_names);
    return live_objects_offer(&recorder->live, recorder->live.offers_before_ns, consume, context);
}

struct peek {
    sample_consumer *consume;
    void *context;
    mid_status status;
};

static void peek_at(void *context, const struct entry *entry)
{
    struct peek *peek = context;
    const struct sample sample = sample_unpack(entry->key, entry_value(entry));
    if (sample.weight && peek->status == MID_OK)
        peek->status = peek->consume(peek->context, &sample);
}

mid_status recorder_peek(struct recorder *recorder, sample_consumer *consume, void *context)
{
    struct peek peek = {consume, context, MID_OK};
    table_visit(&recorder->tables[0], peek_at, &peek);
    table_visit(&recorder->tables[1], peek_at, &peek);
    return peek.status == MID_OK ? live_objects_offer(&recorder->live, UINT64_MAX, consume, context)
                                 : peek.status;
}

size_t recorder_bytes(const struct recorder *recorder)
{
    return table_bytes(&recorder->tables[0]) + table_bytes(&recorder->tables[1]) +
           atomic_load_explicit(&recorder->live.bytes, memory_order_relaxed);
}
