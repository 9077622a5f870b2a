/* Resolving saved IDs in every form, for the oracle to judge. */
#include "oracle.h"

static const enum counter answer_counters[] = {
    [MID_INVALID] = INVALID_ANSWERS,
    [MID_LIVE] = LIVE_ANSWERS,
    [MID_UNLOADED] = UNLOADED_ANSWERS,
    [MID_STALE] = STALE_ANSWERS,
};

static void check_and_count(const struct batch *batch, moment asked, enum promise promise,
                            struct answers *answers)
{
    memset(answers->in_state, 0, sizeof answers->in_state);
    for (size_t i = 0; i < batch->count; i++) {
        check_answer(batch->ids[i], batch->keys[i], &answers->infos[i], asked, promise);
        answers->in_state[answers->infos[i].state & MID_STALE]++;
    }
    for (mid_state state = MID_INVALID; state <= MID_STALE; state++)
        count(answer_counters[state], answers->in_state[state]);
    count(CHECKED_RESOLVES, batch->count);
}

void resolve_batch(const mid_section *section, const struct batch *batch, enum promise promise,
                   struct answers *answers)
{
    moment asked = ledger_now();
    expect("mid_resolve_batch",
           IN_LIBRARY(mid_resolve_batch(section, batch->ids, batch->count, answers->infos,
                                        sizeof answers->infos[0])),
           MID_OK);
    check_and_count(batch, asked, promise, answers);
}

void resolve_in_section(mid_agent agent, const struct batch *batch, enum promise promise,
                        struct answers *answers)
{
    mid_section section;
    memset(answers->in_state, 0, sizeof answers->in_state);
    if (begin_section(agent, &section))
        resolve_batch(&section, batch, promise, answers);
    mid_read_end(&section);
}

void resolve_singly(const mid_section *section, const struct batch *batch)
{
    struct answers answers;
    moment asked = ledger_now();
    for (size_t i = 0; i < batch->count; i++) {
        mid_method_info *info = &answers.infos[i];
        mid_status status = IN_LIBRARY(mid_resolve(section, batch->ids[i], info, sizeof *info));
        expect("mid_resolve", status, info->state == MID_STALE ? MID_E_STALE : MID_OK);
    }
    check_and_count(batch, asked, NO_PROMISE, &answers);
}

void resolve_handles(const mid_section *section, const struct batch *batch)
{
    mid_handle handles[BATCH_SIZE];
    moment asked = ledger_now();
    expect("mid_resolve_handles",
           IN_LIBRARY(mid_resolve_handles(section, batch->ids, batch->count, handles)), MID_OK);
    size_t live = 0;
    for (size_t i = 0; i < batch->count; i++) {
        live += handles[i] != 0;
        if (handles[i] != 0)
            check_live(batch->ids[i], batch->keys[i], handles[i], asked);
        else
            check_not_live(batch->ids[i], batch->keys[i]);
    }
    count(ALL_LIVE_BATCHES, live == batch->count && live >= BATCH_SIZE / 8);
    count(HANDLE_ANSWERS, batch->count);
    count(CHECKED_RESOLVES, batch->count);
}

void resolve_copy(mid_id id, method_key key)
{
    char buffer[128];
    mid_method_info info;
    moment asked = ledger_now();
    mid_status status =
        IN_LIBRARY(mid_resolve_copy(world.registry, id, buffer, sizeof buffer, &info, sizeof info));
    if (status != MID_E_STALE && !got_reader("mid_resolve_copy", status))
        return;
    if (info.state == MID_LIVE)
        check_live_copy(id, key, &info, asked);
    else
        check_answer(id, key, &info, asked, NO_PROMISE);
    count(answer_counters[info.state & MID_STALE], 1);
    count(CHECKED_RESOLVES, 1);
}
