/* The instructions that move addresses about, on aarch64. Others only make registers unknown. */
#include "jvm/hotspot/machine.h"

#include "base/hot.h"
#include "jvm/hotspot/aarch64/decode.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#define ZERO_FLAG (UINT64_C(1) << 30)
#define SYSTEM_CALL_NUMBER 8       /* the register */
#define LONGEST_UNROLLED_LOOP 1024 /* in bytes */
#define LONGEST_FAR_JUMP 4         /* in instructions */

IN_SAMPLING void midp_machine_start(struct machine *machine, const void *ucontext)
{
    PREFETCH_CODE(sampling_tables);
    const mcontext_t *saved = &((const ucontext_t *)ucontext)->uc_mcontext;
    machine->now = (struct registers){.pc = saved->pc};
    memcpy(machine->now.of, saved->regs, sizeof saved->regs);
    machine->now.of[SP] = saved->sp;
    machine->now.equality = saved->pstate & ZERO_FLAG ? EQUAL : UNEQUAL;
}

static uintptr_t value_of(const struct machine *machine, uint8_t number)
{
    return number < REGISTER_COUNT ? machine->now.of[number] : number == ZERO ? 0 : UNKNOWN;
}

static void set(struct machine *machine, uint8_t number, uintptr_t value)
{
    if (number < REGISTER_COUNT)
        machine->now.of[number] = value;
}

/* `back` counts from the present instruction, which the machine's pc has already passed. */
static struct instruction earlier_instruction(const struct machine *machine, uintptr_t back)
{
    struct instruction decoded;
    midp_decode(machine->now.pc - (back + 1) * INSTRUCTION_BYTES, &decoded);
    return decoded;
}

/* Whether the instruction puts that constant into that register, as `adr` does. */
static bool sets_to(struct instruction decoded, uint8_t number, uintptr_t value)
{
    return decoded.operation == ADD && decoded.target == number && decoded.first == ZERO &&
           decoded.second == ZERO && decoded.immediate == value;
}

/* ---- Arithmetic ---- */

static uintptr_t result_of(const struct machine *machine, const struct instruction *decoded)
{
    const uintptr_t first = value_of(machine, decoded->first),
                    second = value_of(machine, decoded->second);
    const bool is_move = decoded->operation == OR && decoded->first == ZERO && !decoded->shift;
    if (is_move && decoded->second != ZERO)
        return second; /* which may be RESULT_OF_CALL */
    /*
     * HotSpot enters an unrolled loop at its end minus a count. On a path that the thread will not
     * take, the count could lead anywhere. So the machine enters at the end.
     */
    if (decoded->operation == SUBTRACT && decoded->second != ZERO && !decoded->sets_flags &&
        first - machine->now.pc < LONGEST_UNROLLED_LOOP)
        return first;
    if (!is_known(first) || !is_known(second))
        return UNKNOWN;
    const uintptr_t operand = decoded->immediate + (second << decoded->shift);
    return decoded->operation == ADD        ? first + operand
           : decoded->operation == SUBTRACT ? first - operand
           : decoded->operation == AND      ? first & operand
                                            : first | operand;
}

/*
 * True for the instruction with which JDK 8, on its way to an exception's handler, sets sp from fp
 * if a flag in the thread is set. The model cannot read that flag, and may leave sp as it is: with
 * the flag set sp already equals fp, and without it the instruction changes nothing.
 */
static bool may_restore_sp(uintptr_t pc)
{
    static const uint32_t forms[][2] = {
        {0x34000048, 0x910003BF}, /* cbz w8, past the next; mov sp, x29 */
        {0x910003E8, 0x9A8813A8}, /* mov x8, sp; csel x8, x29, x8, ne */
    };
    const uint32_t word = (uint32_t)peek32(pc);
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        if (word == forms[i][1] && (uint32_t)peek32(pc - INSTRUCTION_BYTES) == forms[i][0])
            return true;
    }
    return false;
}

static IN_SAMPLING enum move compute(struct machine *machine, const struct instruction *decoded,
                                     uintptr_t *operand)
{
    const uintptr_t result = result_of(machine, decoded);
    set(machine, decoded->target, result);
    if (decoded->sets_flags && is_known(result))
        machine->now.equality = result == 0 ? EQUAL : UNEQUAL;
    const bool drops_frame = decoded->operation == ADD && decoded->target == SP &&
                             decoded->first == FP && decoded->second == ZERO && !decoded->immediate;
    if (!drops_frame)
        return MOVE_ON;
    *operand = result;
    return MOVE_LEAVE;
}

/* The kernel puts the thread's vector length in one of the records after the registers. */
static uintptr_t predicate_bytes(const ucontext_t *context)
{
    const uintptr_t start = (uintptr_t)&context->uc_mcontext.__reserved;
    uint32_t size;
    for (uintptr_t at = start; at - start < sizeof context->uc_mcontext.__reserved; at += size) {
        size = (uint32_t)peek32(at + offsetof(struct _aarch64_ctx, size));
        if (peek32(at) == SVE_MAGIC)
            return peek16(at + offsetof(struct sve_context, vl)) / 8;
        if (size == 0)
            break;
    }
    return 0;
}

static void add_predicates(struct machine *machine, const struct instruction *decoded)
{
    const uintptr_t bytes = predicate_bytes(machine->ucontext);
    set(machine, decoded->target,
        bytes ? plus(value_of(machine, decoded->first), decoded->immediate * bytes) : UNKNOWN);
}

static void insert(struct machine *machine, const struct instruction *decoded)
{
    const uintptr_t old = value_of(machine, decoded->target);
    const uintptr_t kept = old & ~((uintptr_t)UINT16_MAX << decoded->shift);
    set(machine, decoded->target, is_known(old) ? kept | decoded->immediate : UNKNOWN);
}

/* ---- Loads and stores ---- */

static bool is_in_thread(const struct machine *machine, const struct instruction *decoded)
{
    return decoded->first == THREAD && machine->now.of[THREAD] == machine->thread;
}

/* On a path that the thread will not take, another pointer to the stack could be any slot's. */
static bool is_in_frame(const struct instruction *decoded)
{
    return decoded->first == SP || decoded->first == FP;
}

/* A trampoline has its target beside its code. A library has a table, which adrp finds. */
static bool may_load_target(const struct machine *machine, const struct instruction *decoded)
{
    const uintptr_t base = value_of(machine, decoded->first);
    return decoded->first == ZERO ||
           (base % ADRP_PAGE == 0 &&
            sets_to(earlier_instruction(machine, 1), decoded->first, base));
}

static uintptr_t load(const struct machine *machine, const struct instruction *decoded,
                      uintptr_t address)
{
    if (is_in_thread(machine, decoded))
        return machine->now.has_called ? UNKNOWN : load_word(machine, address);
    if (is_in_frame(decoded))
        return load_from_stack(machine, address);
    return is_known(address) && may_load_target(machine, decoded) ? peek(address) : UNKNOWN;
}

static void move_word(struct machine *machine, const struct instruction *decoded, uint8_t number,
                      uintptr_t address)
{
    if (number == NO_REGISTER)
        return;
    if (decoded->operation == LOAD)
        set(machine, number, load(machine, decoded, address));
    else if ((is_in_frame(decoded) || is_in_thread(machine, decoded)) && is_known(address))
        store_word(machine, address, value_of(machine, number), !is_in_frame(decoded));
}

static IN_SAMPLING void access_memory(struct machine *machine, const struct instruction *decoded)
{
    const uintptr_t base = value_of(machine, decoded->first);
    const uintptr_t address = plus(base, decoded->immediate);
    const uintptr_t step = plus(value_of(machine, decoded->second), (uintptr_t)decoded->step);
    move_word(machine, decoded, decoded->target, address);
    move_word(machine, decoded, decoded->other_target, plus(address, WORD));
    if (step != 0)
        set(machine, decoded->first, plus(base, step));
}

/* ---- Control ---- */

static uintptr_t destination_of(const struct machine *machine, const struct instruction *decoded)
{
    return decoded->first == ZERO ? decoded->immediate
                                  : code_address(value_of(machine, decoded->first));
}

/* C1 calls a stub with a jump where it wants the return to go elsewhere. */
static bool has_just_set_lr(const struct machine *machine)
{
    for (uintptr_t back = 1; back <= LONGEST_FAR_JUMP; back++) {
        const struct instruction earlier = earlier_instruction(machine, back);
        if (earlier.operation != ADD && earlier.operation != INSERT)
            return false;
        if (sets_to(earlier, LR, machine->now.of[LR]))
            return true;
    }
    return false;
}

static enum move jump(struct machine *machine, const struct instruction *decoded,
                      uintptr_t *operand)
{
    const uintptr_t target = destination_of(machine, decoded);
    if (!machine->enters_calls && has_just_set_lr(machine)) {
        *operand = machine->now.pc;
        machine->now.pc = machine->now.of[LR];
        skip_call(&machine->now);
        return MOVE_JUMP;
    }
    if (decoded->first == ZERO) {
        *operand = machine->now.pc;
        machine->now.pc = target;
        return MOVE_JUMP;
    }
    /* Even if the thread has loaded the target, since that may be the next bytecode's code. */
    const struct instruction previous = earlier_instruction(machine, 1);
    const bool is_by_table =
        previous.operation == LOAD_INDEXED && previous.target == decoded->first;
    if (is_known(target) && !is_by_table) {
        machine->now.pc = target;
        return MOVE_JUMP;
    }
    machine->now.pc -= INSTRUCTION_BYTES;
    return is_by_table                ? MOVE_TO_TABLE
           : target == RESULT_OF_CALL ? MOVE_TO_RESULT
                                      : MOVE_TO_POINTER;
}

static enum move call(struct machine *machine, uintptr_t target)
{
    if (!machine->enters_calls || !is_known(target))
        return skip_call(&machine->now);
    machine->now.of[LR] = machine->now.pc;
    machine->now.pc = target;
    return MOVE_JUMP;
}

static enum move branch(const struct machine *machine, const struct instruction *decoded,
                        enum equality equality)
{
    if (decoded->first != NO_REGISTER) {
        const uintptr_t value = value_of(machine, decoded->first);
        equality = !is_known(value) ? NOT_COMPARED : value == 0 ? EQUAL : UNEQUAL;
    }
    const bool is_due = (decoded->condition == IF_EQUAL && equality == EQUAL) ||
                        (decoded->condition == IF_UNEQUAL && equality == UNEQUAL);
    return is_due ? MOVE_DUE_BRANCH : MOVE_BRANCH;
}

/* The kernel's frame starts with a siginfo_t. In the context, sp and the pc follow x30. */
static enum move return_from_signal(struct machine *machine)
{
    const uintptr_t saved =
        machine->now.of[SP] + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    for (uintptr_t i = 0; i < REGISTER_COUNT; i++)
        machine->now.of[i] = load_from_stack(machine, saved + i * WORD);
    machine->now.pc = load_from_stack(machine, saved + REGISTER_COUNT * WORD);
    return is_known(machine->now.pc) ? MOVE_SIGRETURN : MOVE_NOWHERE;
}

IN_SAMPLING enum move midp_machine_step(struct machine *machine, uintptr_t *operand)
{
    struct registers *now = &machine->now;
    invent_stack_if_lost(now);
    struct instruction decoded;
    midp_decode(now->pc, &decoded);
    if (decoded.operation == INVALID)
        return MOVE_NOWHERE;
    const enum equality equality = now->equality;
    now->pc += INSTRUCTION_BYTES;
    now->equality = NOT_COMPARED;
    if (may_restore_sp(now->pc - INSTRUCTION_BYTES))
        return MOVE_ON;
    switch (decoded.operation) {
    case ADD:
    case SUBTRACT:
    case AND:
    case OR:
        return compute(machine, &decoded, operand);
    case INSERT:
        insert(machine, &decoded);
        break;
    case ADD_PREDICATES:
        add_predicates(machine, &decoded);
        break;
    case LOAD:
    case STORE:
        access_memory(machine, &decoded);
        break;
    case LOAD_INDEXED:
        set(machine, decoded.target, UNKNOWN);
        break;
    case JUMP:
        return jump(machine, &decoded, operand);
    case CALL:
        return call(machine, *operand = destination_of(machine, &decoded));
    case RETURN:
        now->pc = destination_of(machine, &decoded);
        return is_known(now->pc) ? MOVE_RETURN : MOVE_NOWHERE;
    case BRANCH:
        *operand = decoded.immediate;
        return branch(machine, &decoded, equality);
    case SYSTEM_CALL:
        if (now->of[SYSTEM_CALL_NUMBER] == SYS_rt_sigreturn)
            return return_from_signal(machine);
        now->of[RESULT] = UNKNOWN;
        break;
    default:
        break;
    }
    forget_registers(now, decoded.written);
    return MOVE_ON;
}
