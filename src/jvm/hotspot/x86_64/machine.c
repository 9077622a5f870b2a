/* The instructions that move addresses about, on x86-64. Any other only makes registers unknown. */
#include "jvm/hotspot/machine.h"

#include "base/hot.h"
#include "jvm/hotspot/x86_64/decode.h"

#include <sys/syscall.h>

#define ZERO_FLAG 0x40
#define IF_EQUAL 4 /* the low bits of a branch's opcode */
#define IF_UNEQUAL 5

enum operation {
    ADD = 0,
    AND = 4,
    SUBTRACT = 5,
    COMPARE = 7,
};

static IN_SAMPLING_TABLES const uint8_t places_in_context[REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

IN_SAMPLING void midp_machine_start(struct machine *machine, const void *ucontext)
{
    PREFETCH_CODE(sampling_tables);
    const greg_t *saved = ((const ucontext_t *)ucontext)->uc_mcontext.gregs;
    machine->now = (struct registers){.pc = (uintptr_t)saved[REG_RIP]};
    for (int i = 0; i < REGISTER_COUNT; i++)
        machine->now.of[i] = (uintptr_t)saved[places_in_context[i]];
    machine->now.equality = saved[REG_EFL] & ZERO_FLAG ? EQUAL : UNEQUAL;
}

static IN_SAMPLING uintptr_t address_of(const struct machine *machine,
                                        const struct instruction *decoded)
{
    const uintptr_t *registers = machine->now.of;
    const uintptr_t base = decoded->base == RIP           ? decoded->next
                           : decoded->base == NO_REGISTER ? 0
                                                          : registers[decoded->base];
    const uintptr_t index = decoded->index == NO_REGISTER ? 0 : registers[decoded->index];
    return is_known(index)
               ? plus(base, (index << decoded->scale_shift) + (uintptr_t)decoded->displacement)
               : UNKNOWN;
}

static bool is_in_thread(const struct machine *machine, const struct instruction *decoded)
{
    return decoded->base == THREAD && decoded->index == NO_REGISTER &&
           machine->now.of[THREAD] == machine->thread;
}

static IN_SAMPLING uintptr_t read_rm(const struct machine *machine,
                                     const struct instruction *decoded)
{
    if (decoded->rm != NO_REGISTER)
        return machine->now.of[decoded->rm];
    const uintptr_t address = address_of(machine, decoded);
    if (is_in_thread(machine, decoded))
        return machine->now.has_called ? UNKNOWN : load_word(machine, address);
    return load_from_stack(machine, address);
}

/* On a path that the thread will not take, another pointer to the stack could be any slot's. */
static IN_SAMPLING void write_rm(struct machine *machine, const struct instruction *decoded,
                                 uintptr_t value)
{
    const bool is_in_frame =
        (decoded->base == SP || decoded->base == FP) && decoded->index == NO_REGISTER;
    if (decoded->rm != NO_REGISTER)
        machine->now.of[decoded->rm] = value;
    else if ((is_in_frame || is_in_thread(machine, decoded)) &&
             is_known(address_of(machine, decoded)))
        store_word(machine, address_of(machine, decoded), value, !is_in_frame);
}

static void push(struct machine *machine, uintptr_t value)
{
    store_word(machine, machine->now.of[SP] -= WORD, value, false);
}

static uintptr_t pop(struct machine *machine)
{
    return load_from_stack(machine, (machine->now.of[SP] += WORD) - WORD);
}

static uintptr_t compute(unsigned operation, uintptr_t left, uintptr_t right)
{
    if (!is_known(left) || !is_known(right))
        return UNKNOWN;
    return operation == ADD        ? left + right
           : operation == SUBTRACT ? left - right
           : operation == AND      ? left & right
                                   : UNKNOWN;
}

static void compare(struct machine *machine, uintptr_t left, uintptr_t right)
{
    if (is_known(left) && is_known(right))
        machine->now.equality = left == right ? EQUAL : UNEQUAL;
}

/* False if it is not one that the model follows. */
static IN_SAMPLING bool move_word(struct machine *machine, const struct instruction *decoded)
{
    uintptr_t *reg = &machine->now.of[decoded->reg];
    const uintptr_t immediate = (uintptr_t)decoded->immediate;
    const unsigned opcode = decoded->opcode, extension = decoded->reg & 7U;
    if (opcode == 0x01 || opcode == 0x21 || opcode == 0x29)
        write_rm(machine, decoded, compute(opcode >> 3, read_rm(machine, decoded), *reg));
    else if (opcode == 0x03 || opcode == 0x23 || opcode == 0x2B)
        *reg = compute(opcode >> 3, *reg, read_rm(machine, decoded));
    else if (opcode == 0x39 || opcode == 0x3B)
        compare(machine, read_rm(machine, decoded), *reg);
    else if (opcode == 0x85) /* test */
        compare(machine, compute(AND, read_rm(machine, decoded), *reg), 0);
    else if ((opcode == 0x81 || opcode == 0x83) && extension == COMPARE)
        compare(machine, read_rm(machine, decoded), immediate);
    else if (opcode == 0x81 || opcode == 0x83)
        write_rm(machine, decoded, compute(extension, read_rm(machine, decoded), immediate));
    else if (opcode == 0x89 || opcode == 0xC7) /* mov */
        write_rm(machine, decoded, opcode == 0x89 ? *reg : immediate);
    else if (opcode == 0x8B)
        *reg = read_rm(machine, decoded);
    else if (opcode == 0x8D) /* lea */
        *reg = address_of(machine, decoded);
    else
        return false;
    return true;
}

static IN_SAMPLING enum move call(struct machine *machine, uintptr_t target)
{
    if (!machine->enters_calls || !is_known(target))
        return skip_call(&machine->now);
    push(machine, machine->now.pc);
    machine->now.pc = target;
    return MOVE_JUMP;
}

static enum move jump(struct machine *machine, const struct instruction *decoded, uintptr_t pc)
{
    /* A library calls another through its table of addresses. */
    const uintptr_t target =
        decoded->base == RIP ? peek(address_of(machine, decoded)) : read_rm(machine, decoded);
    machine->now.pc = is_known(target) ? target : pc;
    if (is_known(target))
        return MOVE_JUMP;
    return decoded->index != NO_REGISTER ? MOVE_TO_TABLE
           : target == RESULT_OF_CALL    ? MOVE_TO_RESULT
                                         : MOVE_TO_POINTER;
}

static enum move return_from_signal(struct machine *machine)
{
    const uintptr_t saved = plus(machine->now.of[SP], offsetof(ucontext_t, uc_mcontext.gregs));
    machine->now.pc = load_from_stack(machine, saved + REG_RIP * WORD);
    for (int i = 0; i < REGISTER_COUNT; i++)
        machine->now.of[i] = load_from_stack(machine, saved + places_in_context[i] * WORD);
    return is_known(machine->now.pc) ? MOVE_SIGRETURN : MOVE_NOWHERE;
}

static enum move compute_only(struct machine *machine, const struct instruction *decoded)
{
    if (decoded->is_wide && move_word(machine, decoded))
        return MOVE_ON;
    forget_registers(&machine->now, decoded->written);
    return MOVE_ON;
}

IN_SAMPLING enum move midp_machine_step(struct machine *machine, uintptr_t *operand)
{
    struct registers *now = &machine->now;
    const uintptr_t pc = now->pc;
    invent_stack_if_lost(now);
    struct instruction decoded;
    midp_decode(pc, &decoded);
    if (!decoded.next)
        return MOVE_NOWHERE;
    const enum equality equality = now->equality;
    now->pc = decoded.next;
    now->equality = NOT_COMPARED;
    const uintptr_t immediate = (uintptr_t)decoded.immediate;
    const unsigned extension = decoded.reg & 7U;
    switch (decoded.opcode) {
    case 0x50 ... 0x57:
        push(machine, now->of[decoded.reg]);
        return MOVE_ON;
    case 0x68:
    case 0x6A:
    case 0x9C: /* pushf */
        push(machine, immediate);
        return MOVE_ON;
    case 0x58 ... 0x5F:
        now->of[decoded.reg] = pop(machine);
        return MOVE_ON;
    case 0x8F:
        write_rm(machine, &decoded, pop(machine));
        return MOVE_ON;
    case 0x9D: /* popf */
        pop(machine);
        return MOVE_ON;
    case 0xB8 ... 0xBF: /* mov */
        now->of[decoded.reg] = decoded.is_wide ? immediate : (uint32_t)immediate;
        return MOVE_ON;
    case 0x70 ... 0x7F:
    case 0xE0 ... 0xE3:
    case IN_MAP(1, 0x80)... IN_MAP(1, 0x8F):
        *operand = now->pc + immediate;
        return (decoded.opcode & 15) == (equality == EQUAL ? IF_EQUAL : IF_UNEQUAL) &&
                       equality != NOT_COMPARED
                   ? MOVE_DUE_BRANCH
                   : MOVE_BRANCH;
    case 0xE9:
    case 0xEB:
        *operand = now->pc;
        now->pc += immediate;
        return MOVE_JUMP;
    case 0xE8:
        return call(machine, *operand = now->pc + immediate);
    case 0xC3:
        now->pc = pop(machine);
        return is_known(now->pc) ? MOVE_RETURN : MOVE_NOWHERE;
    case 0xC9:
        *operand = now->of[SP] = now->of[FP];
        now->of[FP] = pop(machine);
        return MOVE_LEAVE;
    case 0xFF:
        if (extension == 6)
            push(machine, read_rm(machine, &decoded));
        return extension == 2   ? call(machine, read_rm(machine, &decoded))
               : extension == 4 ? jump(machine, &decoded, pc)
                                : compute_only(machine, &decoded);
    case IN_MAP(1, 0x05):
        return now->of[RAX] == SYS_rt_sigreturn ? return_from_signal(machine)
                                                : compute_only(machine, &decoded);
    default:
        return compute_only(machine, &decoded);
    }
}
