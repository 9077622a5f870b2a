#include "reader.h"

#include "agent.h"
#include "code.h"
#include "rivals.h"
#include "script.h"
#include "table.h"
#include "timing.h"

/* Asking again and again puts a resolve on each side of a change, and in the middle of it. */
#define SECTIONS_PER_BATCH 64
#define SECTIONS_PER_STALL 256
#define LONGEST_STALL_US 8000

static void stall_and_look_again(const struct batch *batch, const struct answers *answers,
                                 struct random *random)
{
    nap(random_below(random, LONGEST_STALL_US));
    for (size_t i = 0; i < batch->count; i++) {
        const mid_method_info *info = &answers->infos[i];
        check_still_usable(batch->ids[i], batch->keys[i], info);
        count(UNLOADS_IN_STALL,
              info->state == MID_LIVE && recall(&ledger_method(batch->keys[i])->ended_at) != 0);
    }
}

static void read_in_section(const struct batch *batch, struct random *random)
{
    mid_section section;
    if (!begin_section(MID_NO_AGENT, &section))
        return;
    uint32_t form = random_below(random, 16);
    if (form == 0) {
        resolve_singly(&section, batch);
    } else if (form <= 5) {
        resolve_handles(&section, batch);
    } else {
        struct answers answers;
        resolve_batch(&section, batch, NO_PROMISE, &answers);
        if (world.scenario->readers_stall && one_in(random, SECTIONS_PER_STALL))
            stall_and_look_again(batch, &answers, random);
    }
    mid_read_end(&section);
}

void read_some(struct random *random)
{
    struct batch batch;
    code_pick_batch(random, &batch);
    for (unsigned sections = 0; sections < SECTIONS_PER_BATCH; sections++) {
        read_in_section(&batch, random);
        if (has_scripts() && one_in(random, 4))
            take_sample(random);
        if (world.scenario->has_table)
            table_take_sample(random);
    }
    if (batch.count > 0) {
        uint32_t i = random_below(random, (uint32_t)batch.count);
        resolve_copy(batch.ids[i], batch.keys[i]);
    }
    take_sample(random);
}

void run_reader(unsigned number, struct random *random)
{
    (void)number;
    while (is_before(RUNTIME_STOPS)) {
        read_some(random);
        take_up_race(ANY_RIVAL);
        take_up_race(THREAD_RIVAL);
    }
}
