/* Passes made-up words to the library. */
#include "agent.h"
#include "code.h"
#include "trouble.h"

/* A whole group of mid_resolve_handles()'s vector path. */
#define COPIES 16

static uint64_t make_up_word(const struct frame *frame, struct random *random)
{
    switch (random_below(random, 7)) {
    case 0:
        return random_word(random);
    case 1:
        return (uint64_t)random_below(random, 1 << 20) - (1 << 10);
    case 2:
        return frame->handle;
    case 3:
        return recall(&ledger_block(frame->key)->klass);
    case 4:
        return recall(&ledger_block(frame->key)->loader);
    case 5:
        return frame->id + random_below(random, 4 * MAX_METHODS) - 2 * (uint64_t)MAX_METHODS;
    default:
        return frame->id ^ UINT64_C(1) << random_below(random, 64);
    }
}

/* 0 unless the word is an ID of the frame's block. */
static method_key key_in_block(const struct frame *frame, uint64_t word)
{
    uint64_t offset = word - (frame->id - key_offset(frame->key));
    bool inside = offset < recall(&ledger_block(frame->key)->count) && ledger_has(frame->key);
    return inside ? key_of(key_serial(frame->key), (unsigned)offset) : 0;
}

/* Any other word may be a real ID by chance; then the ledger must know it by that name. */
static method_key key_of_answer(method_key known, const mid_method_info *info)
{
    return known != 0 ? known : number_in(info->name);
}

static void check_resolve(const mid_section *section, uint64_t word, method_key known)
{
    mid_method_info info;
    moment asked = ledger_now();
    mid_status status = IN_LIBRARY(mid_resolve(section, word, &info, sizeof info));
    if (status == MID_OK || known != 0)
        check_answer(word, key_of_answer(known, &info), &info, asked, NO_PROMISE);
    if (status == MID_OK) {
        count(info.state == MID_LIVE ? LIVE_ANSWERS : UNLOADED_ANSWERS, 1);
    } else {
        expect("mid_resolve", status, info.state == MID_STALE ? MID_E_STALE : MID_E_INVALID);
        check_blank(word, 0, &info);
        count(info.state == MID_STALE ? STALE_ANSWERS : INVALID_ANSWERS, 1);
    }
    count(CHECKED_RESOLVES, 1);
}

static void check_handles(const mid_section *section, uint64_t word, method_key known)
{
    mid_id words[COPIES];
    mid_handle handles[COPIES];
    for (unsigned i = 0; i < COPIES; i++)
        words[i] = word;
    moment asked = ledger_now();
    expect("mid_resolve_handles", IN_LIBRARY(mid_resolve_handles(section, words, COPIES, handles)),
           MID_OK);
    for (unsigned i = 0; i < COPIES; i++) {
        mid_method_info info;
        if (handles[i] == 0 && known != 0)
            check_not_live(word, known);
        if (handles[i] != 0 && expect("mid_resolve of a word that has a handle",
                                      mid_resolve(section, word, &info, sizeof info), MID_OK))
            check_live(word, key_of_answer(known, &info), handles[i], asked);
    }
}

static void check_mark(const mid_section *section, mid_agent agent, uint64_t word, method_key known)
{
    mid_id marked = word;
    mid_method_info info;
    moment asked = ledger_now();
    expect("mid_mark", IN_LIBRARY(mid_mark(section, &marked, 1)), MID_OK);
    if (marked == 0) {
        if (known != 0)
            check_not_live(word, known);
    } else if (marked != word) {
        violated_by(WRONG_ID, "mid_mark turned a word into another", word, known);
    } else if (expect("mid_resolve of a word that was marked",
                      mid_resolve(section, word, &info, sizeof info), MID_OK)) {
        method_key key = key_of_answer(known, &info);
        check_answer(word, key, &info, asked, IS_HELD);
        check_not_ended(word, key, asked);
        store_sample(&seats[0], agent, (struct sample){word, key});
    }
}

void resolve_garbage(struct random *random)
{
    mid_section section;
    mid_agent agent = recall(&seats[0].agent);
    if (agent == MID_NO_AGENT || !begin_section(agent, &section))
        return;
    for (unsigned i = 0; i < BATCH_SIZE; i++) {
        struct frame frame;
        if (!(i % 2 ? code_pick_running(random, &frame) : code_pick_buried(random, &frame)))
            continue;
        uint64_t word = make_up_word(&frame, random);
        method_key known = key_in_block(&frame, word);
        check_resolve(&section, word, known);
        check_handles(&section, word, known);
        check_mark(&section, agent, word, known);
    }
    mid_read_end(&section);
}
