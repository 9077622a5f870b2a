/* The unload callback: once for each block, after its unload, with the right mark. */
#include "agent.h"

#include "ballast.h"
#include "script.h"
#include "timing.h"

#define CALLBACKS_PER_STALL 512
#define STALL_US 10000

/* It has exactly the IDs that it is announced with, and none is live. */
static void check_scripts(const mid_section *section, const mid_unloaded_block *block)
{
    for (uint32_t offset = 0; offset <= block->count; offset++) {
        mid_method_info info;
        mid_resolve(section, block->first_id + offset, &info, sizeof info);
        if (offset < block->count ? info.state != MID_UNLOADED || info.klass != block->klass
                                  : info.state != MID_INVALID)
            violated_by(WRONG_CALLBACK, "a callback misdescribes a block of sighted methods",
                        block->first_id + offset, 0);
    }
}

/* The block is not released before this agent answers, so its first name says which it is. */
static method_key identify(const mid_unloaded_block *block)
{
    mid_section section;
    while (!begin_section(MID_NO_AGENT, &section))
        nap(50);
    mid_method_info info;
    moment asked = ledger_now();
    mid_resolve(&section, block->first_id, &info, sizeof info);
    bool is_in_ledger =
        info.state == MID_UNLOADED && !is_ballast(&info) && !is_script_name(info.name);
    method_key key = is_in_ledger ? number_in(info.name) : 0;
    if (is_script_name(info.name))
        check_scripts(&section, block);
    else if (key != 0)
        check_answer(block->first_id, key, &info, asked, IS_HELD);
    else if (info.state != MID_UNLOADED || !is_ballast(&info))
        violated_by(WRONG_CALLBACK, "a callback for a block that is live or stale", block->first_id,
                    0);
    mid_read_end(&section);
    return key;
}

static bool describes(const mid_unloaded_block *block, const struct block_record *record)
{
    bool right = block->first_id == recall(&record->first_id) &&
                 block->count == recall(&record->count) && block->klass == recall(&record->klass) &&
                 block->loader == recall(&record->loader) && block->registry == world.registry;
    for (unsigned offset = 0; right && offset < block->count; offset++)
        right = recall(&record->methods[offset].ending_at) != 0;
    return right;
}

static void check_announcement(const struct seat *seat, const mid_unloaded_block *block,
                               method_key key)
{
    struct seat_record *record = &ledger_block(key)->seats[seat->number];
    uint64_t stamp = stamp_of(block->agent, key);
    bool right = describes(block, ledger_block(key));
    bool captured = recall(&record->captured_stamp) == stamp;
    bool repeated = recall(&record->announced_stamp) == stamp;
    /* An unload that raced with the attach need not be announced, so nothing waited for this. */
    if (!ledger_has(key))
        return;
    if (!right || repeated)
        violated_by(WRONG_CALLBACK,
                    repeated ? "a second callback for one block"
                             : "a callback misdescribes its block, or came before the unload",
                    block->first_id, key);
    if (captured != block->captured)
        violated_by(WRONG_MARK,
                    captured ? "a block that the agent captured is announced as not captured"
                             : "a block that the agent did not capture is announced as captured",
                    block->first_id, key);
    note(&record->announced_at, ledger_tick());
    note(&record->announced_stamp, stamp);
}

static void stall(void)
{
    expect("mid_synchronize in a callback", mid_synchronize(world.registry, 0), MID_E_IN_CALLBACK);
    uint64_t notices = counted(NOTICES);
    nap(STALL_US);
    count(NOTICES_IN_STALL, counted(NOTICES) - notices);
}

mid_answer agent_on_unload(void *context, const mid_unloaded_block *block)
{
    const struct seat *seat = context;
    method_key key = identify(block);
    if (key != 0)
        check_announcement(seat, block, key);
    if (seat->plan->stalls_in_callback && key_serial(key) % CALLBACKS_PER_STALL == 0)
        stall();
    if (recall(&seat->detached) == block->agent)
        violated_by(USE_AFTER_DETACH, "a callback ran after its agent's detach had returned",
                    block->first_id, key);
    count(CALLBACKS, 1);
    return seat->plan->habit == FORGETS ? MID_RELEASE : mid_hold_if_captured(NULL, block);
}
