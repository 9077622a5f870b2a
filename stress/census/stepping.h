/* A SIGTRAP after each instruction of the calling thread, on x86-64. */
#ifndef CENSUS_STEPPING_H
#define CENSUS_STEPPING_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100
#define SYSCALL "\x0f\x05"

static inline uintptr_t pc_of(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline void start_stepping(void)
{
    /* Past the red zone, in which the compiler may have locals. */
    __asm__ volatile("sub $128, %%rsp; pushf; orl %0, (%%rsp); popf; add $128, %%rsp"
                     :
                     : "i"(TRAP_FLAG)
                     : "cc", "memory");
}

static inline void stop_stepping(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

/* A trap is fatal while its signal is blocked. glibc also blocks it before it starts a thread. */
static inline bool can_step_on(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RAX] != SYS_rt_sigprocmask ||
           memcmp((const void *)pc_of(context), SYSCALL, strlen(SYSCALL)) != 0;
}

#endif
