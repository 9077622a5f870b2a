#include "code.h"
#include "trouble.h"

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

/* A made-up word may be a real ID by chance; then the ledger must know it by that name. */
static void check_word(const mid_section *section, uint64_t word)
{
    mid_method_info info;
    mid_handle handle;
    moment asked = ledger_now();
    mid_status status = IN_LIBRARY(mid_resolve(section, word, &info, sizeof info));
    if (status == MID_OK) {
        check_answer(word, number_in(info.name), &info, asked, NO_PROMISE);
        count(info.state == MID_LIVE ? LIVE_ANSWERS : UNLOADED_ANSWERS, 1);
    } else {
        expect("mid_resolve", status, info.state == MID_STALE ? MID_E_STALE : MID_E_INVALID);
        check_blank(word, 0, &info);
        count(info.state == MID_STALE ? STALE_ANSWERS : INVALID_ANSWERS, 1);
    }
    count(CHECKED_RESOLVES, 1);

    expect("mid_resolve_handles", mid_resolve_handles(section, &word, 1, &handle), MID_OK);
    if (handle != 0 && expect("mid_resolve of a word that has a handle",
                              mid_resolve(section, word, &info, sizeof info), MID_OK))
        check_live(word, number_in(info.name), handle, asked);
}

void resolve_garbage(struct random *random)
{
    mid_section section;
    if (!begin_section(MID_NO_AGENT, &section))
        return;
    for (unsigned i = 0; i < BATCH_SIZE; i++) {
        struct frame frame;
        if (i % 2 ? code_pick_running(random, &frame) : code_pick_buried(random, &frame))
            check_word(&section, make_up_word(&frame, random));
    }
    mid_read_end(&section);
}
