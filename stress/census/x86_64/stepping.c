/* x86-64 has a flag for a SIGTRAP after each instruction. */
#include "../stepping.h"

#include "../record.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#define TRAP_FLAG 0x100
#define SYSCALL "\x0f\x05"

static step_function *the_step_function;

uintptr_t pc_of(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static bool changes_signal_mask(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RAX] == SYS_rt_sigprocmask &&
           memcmp((const void *)pc_of(context), SYSCALL, strlen(SYSCALL)) == 0;
}

static void on_trap(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    ucontext_t *context = ucontext;
    if (changes_signal_mask(context) || !the_step_function(context))
        context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

void prepare_stepping(step_function *on_step)
{
    the_step_function = on_step;
    const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART};
    require(!sigaction(SIGTRAP, &action, NULL), "handle traps");
}

void start_stepping(void)
{
    /* Past the red zone, in which the compiler may have locals. */
    __asm__ volatile("sub $128, %%rsp; pushf; orl %0, (%%rsp); popf; add $128, %%rsp"
                     :
                     : "i"(TRAP_FLAG)
                     : "cc", "memory");
}
