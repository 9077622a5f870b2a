#include "stepper.h"

#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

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

static struct {
    void (*interruption)(void);
    volatile bool in_child, failed;
} forking;

static bool interrupt_in_child(long step)
{
    /* Not fork(), whose handlers would tell the library. */
    pid_t child = (pid_t)syscall(SYS_fork);
    if (child == 0) {
        forking.in_child = true;
        /* Or a failed assertion would go on to the next test. */
        setenv("CMOCKA_TEST_ABORT", "1", true);
        forking.interruption();
        return false;
    }
    int status;
    forking.failed = child < 0 || waitpid(child, &status, 0) != child || status != 0;
    if (forking.failed)
        fprintf(stderr, "\nfailed when interrupted at step %ld\n", step);
    return !forking.failed;
}

long interrupt_everywhere(void (*run)(void), void (*interruption)(void), void (*check)(void))
{
    forking.interruption = interruption;
    fflush(NULL);
    run_stepwise(run, interrupt_in_child);
    if (forking.in_child) {
        check();
        _exit(0);
    }
    return forking.failed ? -1 : stepping.steps;
}
