#include "stepper.h"

#include <signal.h>
#include <stddef.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100

static _Thread_local struct {
    step_hook *hook;
    long steps;
    volatile bool running;
} stepping;

static void on_trap(int signal_number, siginfo_t *info, void *context)
{
    (void)signal_number, (void)info;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    bool goes_on = stepping.running && (!(*flags & TRAP_FLAG) || stepping.hook(stepping.steps++));
    *flags = goes_on ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

void run_stepwise(void (*run)(void), step_hook *hook)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    stepping.hook = hook;
    stepping.steps = 0;
    stepping.running = true;
    __asm__ volatile("int3" : : : "memory");
    run();
    stepping.running = false;
}

static _Thread_local struct {
    long step;
    void (*run)(void);
} planned;

static bool interrupt_if_due(long step)
{
    if (step < planned.step)
        return true;
    planned.run();
    planned.run = NULL;
    return false;
}

bool interrupt_at(long step, void (*run)(void), void (*interruption)(void))
{
    planned.step = step;
    planned.run = interruption;
    run_stepwise(run, interrupt_if_due);
    return planned.run == NULL;
}
