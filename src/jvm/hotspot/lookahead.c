#include "jvm/hotspot/lookahead.h"

#include "base/hot.h"

#include <string.h>

/* Enough for the longest stubs, whose rounds are unrolled. The limit bounds a sample's time. */
#define MOST_STEPS 8192
#define COIN_MULTIPLIER UINT32_C(0x9E3779B9)

static void start_afresh(struct lookahead *ahead)
{
    ahead->settled = ahead->machine.now;
    ahead->untaken_count = ahead->untaken_end = 0;
    memset(ahead->met, 0, sizeof ahead->met);
}

IN_SAMPLING void midp_lookahead_start(struct lookahead *ahead, const void *ucontext,
                                      struct range stack, uintptr_t thread)
{
    midp_machine_start(&ahead->machine, ucontext);
    ahead->machine.stack = (struct range){stack.start - RED_ZONE, stack.size + RED_ZONE};
    ahead->machine.thread = thread;
    ahead->machine.ucontext = ucontext;
    ahead->machine.enters_calls = false;
    ahead->machine.lowest_dropped = UINTPTR_MAX;
    ahead->machine.highest_dropped = 0;
    ahead->steps_left = MOST_STEPS;
    start_afresh(ahead);
}

static enum move choose_way(struct lookahead *ahead, uintptr_t target, bool is_due)
{
    struct registers *now = &ahead->machine.now;
    const size_t place = (now->pc ^ now->pc / BRANCH_PLACES) % BRANCH_PLACES;
    const bool is_new = !(ahead->met[place / 64] >> place % 64 & 1);
    const uint32_t square = (uint32_t)ahead->steps_left * (uint32_t)ahead->steps_left;
    const bool jumps = is_new ? is_due && target > now->pc : square * COIN_MULTIPLIER >> 31;
    if (is_new) {
        struct registers *untaken = &ahead->untaken[ahead->untaken_end++ % MOST_UNTAKEN];
        *untaken = *now;
        untaken->pc = jumps ? now->pc : target;
        ahead->untaken_count += ahead->untaken_count < MOST_UNTAKEN;
        ahead->met[place / 64] |= UINT64_C(1) << place % 64;
    }
    now->pc = jumps ? target : now->pc;
    return jumps ? MOVE_JUMP : MOVE_ON;
}

/*
 * A copy under ZGC passes dozens of barriers, and each saves the registers again. This keeps only
 * the newest store to each address. The other paths would need the rest, and are given up.
 */
static void drop_overwritten_stores(struct lookahead *ahead)
{
    struct machine *machine = &ahead->machine;
    uint32_t kept = ahead->settled.store_count;
    for (uint32_t i = kept; i < machine->now.store_count; i++) {
        if (find_store(machine, machine->stores[i].address) == &machine->stores[i])
            machine->stores[kept++] = machine->stores[i];
    }
    if (kept < machine->now.store_count)
        ahead->untaken_count = 0;
    machine->now.store_count = kept;
}

IN_SAMPLING enum move midp_advance(struct lookahead *ahead, uintptr_t stop)
{
    enum move move;
    do {
        if (--ahead->steps_left < 0)
            return MOVE_NOWHERE;
        uintptr_t operand = 0;
        move = midp_machine_step(&ahead->machine, &operand);
        const bool is_branch = move == MOVE_BRANCH || move == MOVE_DUE_BRANCH;
        ahead->operand = is_branch ? 0 : operand;
        if (is_branch)
            move = choose_way(ahead, operand, move == MOVE_DUE_BRANCH);
    } while (move == MOVE_ON && ahead->machine.now.pc < stop);
    if (move == MOVE_CALL && ahead->machine.now.store_count > MOST_STORES / 2)
        drop_overwritten_stores(ahead);
    return move;
}

bool midp_backtrack(struct lookahead *ahead)
{
    if (ahead->untaken_count == 0 || ahead->steps_left < 0)
        return false;
    ahead->untaken_count--;
    ahead->machine.now = ahead->untaken[--ahead->untaken_end % MOST_UNTAKEN];
    return true;
}

void midp_settle(struct lookahead *ahead)
{
    struct machine *machine = &ahead->machine;
    const uintptr_t sp = machine->now.of[SP];
    const struct range rest_of_stack = {sp, machine->stack.start + machine->stack.size - sp};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < machine->now.store_count; i++) {
        if (range_has(rest_of_stack, machine->stores[i].address))
            machine->stores[kept++] = machine->stores[i];
    }
    machine->now.store_count = kept;
    machine->lowest_dropped = machine->lowest_dropped < sp ? sp : machine->lowest_dropped;
    machine->now.has_called = false;
    start_afresh(ahead);
}
