/*
 * On aarch64 only a debugger can have the CPU step. So each instruction runs in a copy that is
 * followed by a breakpoint, and those that depend on their address are carried out here. The code
 * itself stays as it is, for the walker and for other threads. Nothing here uses the walker's
 * decoder.
 */
#include "../stepping.h"

#include "../record.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define COPY_BITS 20
#define BREAK_AFTER_COPY 0xD4200000 /* brk 0 */
#define BREAK_TO_START 0xD4200020   /* brk 1 */
#define SUPERVISOR_CALL 0xD4000001
#define LR 30
#define ZERO 31

struct copy {
    _Atomic uint32_t instruction; /* 0 while it is free */
    uint32_t breakpoint;
};

static step_function *the_step_function;
static struct copy *copies;
static struct sigaction next_actions[NSIG];

static _Thread_local struct {
    uintptr_t pc; /* of the instruction whose copy runs */
    bool has_borrowed_x0;
    uint64_t x0, loaded_exclusively;
} thread __attribute__((tls_model("initial-exec")));

uintptr_t pc_of(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

static uint32_t bits(uint32_t word, unsigned low, unsigned width)
{
    return word << (32 - low - width) >> (32 - width);
}

/* In bytes, from a field that counts instructions. */
static uint64_t distance(uint32_t word, unsigned low, unsigned width)
{
    return (uint64_t)((int32_t)(word << (32 - low - width)) >> (32 - width)) * 4;
}

static uint64_t get(const mcontext_t *cpu, unsigned number)
{
    return number == ZERO ? 0 : cpu->regs[number];
}

static void put(mcontext_t *cpu, unsigned number, uint64_t value)
{
    if (number != ZERO)
        cpu->regs[number] = value;
}

/* ---- Instructions that no copy can stand in for ---- */

static bool condition_holds(unsigned condition, uint64_t state)
{
    const bool negative = state >> 31 & 1, zero = state >> 30 & 1, carry = state >> 29 & 1,
               overflow = state >> 28 & 1;
    const bool even_ones[] = {zero,
                              carry,
                              negative,
                              overflow,
                              carry && !zero,
                              negative == overflow,
                              negative == overflow && !zero};
    return condition >= 14 || even_ones[condition / 2] != condition % 2;
}

static uint64_t without_signature(uint64_t address)
{
    register uint64_t lr __asm__("x30") = address;
    __asm__("hint 7" : "+r"(lr)); /* xpaclri */
    return lr;
}

static bool take_branch(mcontext_t *cpu, uint32_t word)
{
    const uint64_t pc = cpu->pc, next = pc + 4, tested = get(cpu, bits(word, 0, 5));
    const bool is_wide = word >> 31, is_inverted = bits(word, 24, 1);
    bool links = false;
    if (bits(word, 26, 5) == 0x05) { /* b, bl */
        cpu->pc += distance(word, 0, 26);
        links = word >> 31;
    } else if (word >> 24 == 0x54) { /* b.cond */
        cpu->pc =
            condition_holds(bits(word, 0, 4), cpu->pstate) ? pc + distance(word, 5, 19) : next;
    } else if (bits(word, 25, 6) == 0x1A) { /* cbz, cbnz */
        const bool is_zero = (is_wide ? tested : (uint32_t)tested) == 0;
        cpu->pc = is_zero != is_inverted ? pc + distance(word, 5, 19) : next;
    } else if (bits(word, 25, 6) == 0x1B) { /* tbz, tbnz */
        const bool is_set = tested >> (is_wide * 32 + bits(word, 19, 5)) & 1;
        cpu->pc = is_set == is_inverted ? pc + distance(word, 5, 14) : next;
    } else if (word >> 25 == 0x6B) { /* br, blr, ret */
        cpu->pc = without_signature(cpu->regs[bits(word, 5, 5) == ZERO ? LR : bits(word, 5, 5)]);
        links = bits(word, 21, 2) == 1;
    } else {
        return false;
    }
    put(cpu, links ? LR : ZERO, next);
    return true;
}

/* adr, adrp */
static bool compute_address(mcontext_t *cpu, uint32_t word)
{
    if (bits(word, 24, 5) != 0x10)
        return false;
    const uint64_t offset = distance(word, 5, 19) | bits(word, 29, 2);
    put(cpu, bits(word, 0, 5), word >> 31 ? ((cpu->pc >> 12) + offset) << 12 : cpu->pc + offset);
    cpu->pc += 4;
    return true;
}

/* A trap between ldxr and stxr would make the store fail each time. Together they are a CAS. */
static bool access_exclusively(mcontext_t *cpu, uint32_t word)
{
    if ((word & 0xBFA00000) != 0x88000000) /* of one register, with 32 or 64 bits */
        return false;
    void *address = (void *)(bits(word, 5, 5) == ZERO ? cpu->sp : cpu->regs[bits(word, 5, 5)]);
    const bool is_wide = bits(word, 30, 1);
    _Atomic uint64_t *wide = address;
    _Atomic uint32_t *narrow = address;
    const uint64_t value = get(cpu, bits(word, 0, 5));
    if (bits(word, 22, 1)) {
        put(cpu, bits(word, 0, 5), thread.loaded_exclusively = is_wide ? *wide : *narrow);
    } else {
        uint32_t expected = (uint32_t)thread.loaded_exclusively;
        const bool has_stored =
            is_wide ? atomic_compare_exchange_strong(wide, &thread.loaded_exclusively, value)
                    : atomic_compare_exchange_strong(narrow, &expected, (uint32_t)value);
        put(cpu, bits(word, 16, 5), !has_stored);
    }
    cpu->pc += 4;
    return true;
}

/* ---- Copies ---- */

/* A load from near the pc becomes one through x0; or for a general register, through that itself.
 */
static uint32_t relocated(mcontext_t *cpu, uint32_t word)
{
    static const uint32_t loads[2][4] = {
        {0xB9400000, 0xF9400000, 0xB9800000, 0xF9800000}, /* ldr w, ldr x, ldrsw, prfm */
        {0xBD400000, 0xFD400000, 0x3DC00000},             /* ldr s, d and q */
    };
    if ((word & 0x3B000000) != 0x18000000)
        return word;
    const unsigned target = bits(word, 0, 5), is_vector = bits(word, 26, 1), kind = word >> 30;
    thread.has_borrowed_x0 = is_vector || kind == 3 || target == ZERO;
    thread.x0 = cpu->regs[0];
    const unsigned base = thread.has_borrowed_x0 ? 0 : target;
    cpu->regs[base] = cpu->pc + distance(word, 5, 19);
    return loads[is_vector][kind] | base << 5 | target;
}

static struct copy *copy_of(uint32_t word)
{
    for (uint32_t at = word * UINT32_C(0x9E3779B9) >> (32 - COPY_BITS);;
         at = (at + 1) % (1 << COPY_BITS)) {
        struct copy *copy = &copies[at];
        uint32_t found = copy->instruction;
        if (!found && atomic_compare_exchange_strong(&copy->instruction, &found, word))
            __builtin___clear_cache((char *)copy, (char *)(copy + 1));
        if (copy->instruction == word)
            return copy;
    }
}

/* False if the thread is not in a copy. */
static bool leave_copy(mcontext_t *cpu)
{
    if (cpu->pc - (uintptr_t)copies >= sizeof *copies << COPY_BITS)
        return false;
    cpu->pc = thread.pc + cpu->pc % sizeof *copies;
    if (thread.has_borrowed_x0)
        cpu->regs[0] = thread.x0;
    thread.has_borrowed_x0 = false;
    return true;
}

static void step_on(ucontext_t *context)
{
    mcontext_t *cpu = &context->uc_mcontext;
    for (;;) {
        const uint32_t word = *(const volatile uint32_t *)cpu->pc;
        if (word == BREAK_TO_START) {
            cpu->pc += 4;
            continue;
        }
        if ((word == SUPERVISOR_CALL && cpu->regs[8] == SYS_rt_sigprocmask) || word == 0 ||
            !the_step_function(context))
            return;
        if (!take_branch(cpu, word) && !compute_address(cpu, word) &&
            !access_exclusively(cpu, word)) {
            thread.pc = cpu->pc;
            cpu->pc = (uintptr_t)copy_of(relocated(cpu, word));
            return;
        }
    }
}

static void on_trap(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    leave_copy(&((ucontext_t *)ucontext)->uc_mcontext);
    step_on(ucontext);
}

/* The JVM faults on purpose, and must see the instruction where it has put it. */
static void on_fault(int signal, siginfo_t *info, void *ucontext)
{
    const bool is_stepping = leave_copy(&((ucontext_t *)ucontext)->uc_mcontext);
    next_actions[signal].sa_sigaction(signal, info, ucontext);
    if (is_stepping)
        step_on(ucontext);
}

void prepare_stepping(step_function *on_step)
{
    the_step_function = on_step;
    copies = mmap(NULL, sizeof *copies << COPY_BITS, PROT_READ | PROT_WRITE | PROT_EXEC,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(copies != MAP_FAILED, "map room for instructions");
    for (size_t i = 0; i < 1 << COPY_BITS; i++)
        copies[i].breakpoint = BREAK_AFTER_COPY;
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART};
    require(!sigaction(SIGTRAP, &action, NULL), "handle traps");
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigaction(faults[i], NULL, &next_actions[faults[i]]);
        action = next_actions[faults[i]];
        action.sa_sigaction = on_fault;
        require(!sigaction(faults[i], &action, NULL), "handle faults");
    }
}

void start_stepping(void)
{
    __asm__ volatile("brk 1" : : : "memory");
}
