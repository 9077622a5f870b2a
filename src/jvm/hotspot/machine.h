/*
 * A model of the interrupted thread, which runs its next instructions without any effect. It knows
 * only what can lead to a frame: whole words in registers, on the stack and in the JavaThread.
 * Signal-safe.
 */
#ifndef MIDP_HOTSPOT_MACHINE_H
#define MIDP_HOTSPOT_MACHINE_H

#include "jvm/hotspot/layout.h"

/* Two values that no address has. */
#define UNKNOWN (UINTPTR_MAX / 2)
#define RESULT_OF_CALL (UNKNOWN - 1) /* unknown too */

#define INVENTED_STACKS (UINTPTR_MAX / 4 + 1) /* where no memory is */
#define INVENTED_STACK_BYTES (UINT64_C(1) << 32)

#define MOST_STORES 64
/* To drop one of these would hide all that lies between the thread and the stack. */
#define STORES_KEPT_FOR_THREAD 8

/* What the last instruction has found of two words. */
enum equality {
    NOT_COMPARED,
    EQUAL,
    UNEQUAL,
};

struct registers {
    uintptr_t pc;
    uintptr_t of[REGISTER_COUNT];
    uint32_t store_count; /* of the machine's, so that older registers undo the later stores */
    bool has_called;      /* since the last return */
    uint8_t equality;     /* enum equality */
};

struct machine {
    struct registers now;
    struct range stack;
    uintptr_t thread;
    const void *ucontext;
    bool enters_calls; /* in place of skipping them */
    struct store {
        uintptr_t address, value;
    } stores[MOST_STORES];
    uintptr_t lowest_dropped, highest_dropped; /* the stores for which there was no room */
};

/* What an instruction has done. Unless that is said, the pc is at the next one to run. */
enum move {
    MOVE_ON,
    MOVE_BRANCH,     /* not taken, since its condition is false or unknown */
    MOVE_DUE_BRANCH, /* not taken, though its condition holds */
    MOVE_JUMP,
    MOVE_CALL, /* and its return: the callee is skipped */
    MOVE_RETURN,
    MOVE_LEAVE,     /* has dropped the frame that was at fp */
    MOVE_SIGRETURN, /* has gone back to where another signal came */
    /* After these the machine is stuck, since it does not know where to go. */
    MOVE_TO_TABLE,   /* a jump through a table: a switch, or the interpreter's next bytecode */
    MOVE_TO_RESULT,  /* a jump to what a call has returned: an exception's handler */
    MOVE_TO_POINTER, /* any other jump: a tail call */
    MOVE_NOWHERE,
};

/* These two are in the CPU's folder. The first sets only `now`. */
void midp_machine_start(struct machine *machine, const void *ucontext);

/* `*operand` gets the target of a branch or a call, the address after a direct jump, or the fp that
 * MOVE_LEAVE has dropped. */
enum move midp_machine_step(struct machine *machine, uintptr_t *operand);

static inline bool is_stuck(enum move move)
{
    return move >= MOVE_TO_TABLE;
}

static inline bool is_known(uintptr_t value)
{
    return value != UNKNOWN && value != RESULT_OF_CALL;
}

static inline uintptr_t plus(uintptr_t left, uintptr_t right)
{
    return is_known(left) && is_known(right) ? left + right : UNKNOWN;
}

/* For a word that may be a return address. */
static inline uintptr_t code_address(uintptr_t word)
{
    return is_known(word) ? without_signature(word) : word;
}

/* `numbers` has a bit for each. */
static inline void forget_registers(struct registers *registers, uint32_t numbers)
{
    for (; numbers; numbers &= numbers - 1)
        registers->of[__builtin_ctz(numbers)] = UNKNOWN;
}

static inline enum move skip_call(struct registers *registers)
{
    forget_registers(registers, SCRATCH_REGISTERS);
    registers->of[RESULT] = RESULT_OF_CALL;
    registers->has_called = true;
    return MOVE_CALL;
}

/* Code that has made room of an unknown size still pops what it pushes, and restores sp. */
static inline void invent_stack_if_lost(struct registers *registers)
{
    if (!is_known(registers->of[SP]))
        registers->of[SP] = INVENTED_STACKS - registers->store_count * INVENTED_STACK_BYTES;
}

/* The newest store to that address, or NULL. */
static inline const struct store *find_store(const struct machine *machine, uintptr_t address)
{
    for (uint32_t i = machine->now.store_count; i-- > 0;) {
        if (machine->stores[i].address == address)
            return &machine->stores[i];
    }
    return NULL;
}

/* For an address on the stack or in the thread. */
static inline uintptr_t load_word(const struct machine *machine, uintptr_t address)
{
    if (address >= machine->lowest_dropped && address <= machine->highest_dropped)
        return UNKNOWN;
    const struct store *store = find_store(machine, address);
    return store ? store->value : peek(address);
}

/* Below the stack's present end there is only what the model has stored. */
static inline uintptr_t load_from_stack(const struct machine *machine, uintptr_t address)
{
    return range_has(machine->stack, address) || find_store(machine, address)
               ? load_word(machine, address)
               : UNKNOWN;
}

static inline void store_word(struct machine *machine, uintptr_t address, uintptr_t value,
                              bool is_in_thread)
{
    if (machine->now.store_count < MOST_STORES - (is_in_thread ? 0 : STORES_KEPT_FOR_THREAD)) {
        machine->stores[machine->now.store_count++] = (struct store){address, value};
        return;
    }
    machine->lowest_dropped = address < machine->lowest_dropped ? address : machine->lowest_dropped;
    machine->highest_dropped =
        address > machine->highest_dropped ? address : machine->highest_dropped;
}

#endif
