#include "jvm/profiler/signal_context.h"

#include "base/hot.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/*
 * Two profilers' timers often expire at one tick of the kernel, which then sets up a frame for each
 * signal. The handler on top seems to have interrupted the other at its first instruction. That
 * handler is known by its arguments, which point into the frame at the stack pointer.
 */
static const ucontext_t *context_of_unbegun_handler(const ucontext_t *context)
{
#if defined(__x86_64__)
    enum {
        RETURN_ADDRESS_BYTES = 8,
        KERNEL_UCONTEXT_BYTES = 304
    };
    const greg_t *registers = context->uc_mcontext.gregs;
    const uintptr_t inner = (uintptr_t)registers[REG_RDX];
    const bool is_unbegun = inner == (uintptr_t)registers[REG_RSP] + RETURN_ADDRESS_BYTES &&
                            (uintptr_t)registers[REG_RSI] == inner + KERNEL_UCONTEXT_BYTES;
#else
    const mcontext_t *registers = &context->uc_mcontext;
    const uintptr_t inner = registers->regs[2];
    const bool is_unbegun =
        registers->regs[1] == registers->sp && inner == registers->sp + sizeof(siginfo_t);
#endif
    return is_unbegun ? (const ucontext_t *)inner : NULL;
}

IN_SAMPLING const void *midp_interrupted_context(const void *ucontext)
{
    const ucontext_t *context = ucontext, *inner;
    while ((inner = context_of_unbegun_handler(context)))
        context = inner;
    return context;
}
