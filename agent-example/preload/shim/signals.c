/*
 * One handler stands in for the program's own actions, which sigaction() still reports:
 *
 * - for the timers' signal, which the program may reset, or handle too;
 * - for faults, since libgcc's unwinder has them when it meets an exception that is landing;
 * - for requests to end that the program does not handle, to write the profile first.
 */
#include "preload/shim/shim.h"

#include <stddef.h>
#include <ucontext.h>

static const struct hooks *profiler;
static struct sigaction programs_action[NSIG];

DECLARE_NEXT(sigaction)

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS;
}

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void end_process(int number, bool comes_again, ucontext_t *interrupted)
{
    if (!is_fault(number))
        profiler->finish(false);
    NEXT(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    /* After sigsuspend(), the return from here would block it again. */
    sigdelset(&interrupted->uc_sigmask, number);
    if (!comes_again)
        raise(number);
}

static void stand_in(int number, siginfo_t *info, void *ucontext)
{
    const bool is_real_fault = is_fault(number) && info->si_code > 0;
    if (is_real_fault)
        profiler->leave_faulty_walk();
    if (number == TIMER_SIGNAL && profiler->take_tick(info, ucontext))
        return;
    const struct sigaction action = programs_action[number];
    if (has_handler(&action)) {
        if (action.sa_flags & SA_RESETHAND)
            programs_action[number].sa_handler = SIG_DFL;
        action.sa_sigaction(number, info, ucontext);
    } else if (is_real_fault || (number != TIMER_SIGNAL && action.sa_handler == SIG_DFL)) {
        end_process(number, is_real_fault, ucontext);
    }
}

static struct sigaction action_in_place_of(int number, struct sigaction action)
{
    const bool asks_to_end = number == SIGINT || number == SIGTERM || number == SIGHUP;
    if (number != TIMER_SIGNAL && !is_fault(number) &&
        !(asks_to_end && action.sa_handler == SIG_DFL))
        return action;
    programs_action[number] = action;
    action.sa_flags &= (int)~SA_RESETHAND;
    action.sa_flags |= SA_SIGINFO | (has_handler(&action) ? 0 : SA_ONSTACK | SA_RESTART);
    action.sa_sigaction = stand_in;
    return action;
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number < 1 || number >= NSIG || !profiler)
        return NEXT(sigaction)(number, action, old);
    const struct sigaction before = programs_action[number];
    const bool is_replaced = action && hooks_of_this_process();
    const struct sigaction ours = is_replaced ? action_in_place_of(number, *action) : before;
    const int result = NEXT(sigaction)(number, is_replaced ? &ours : action, old);
    if (result == 0 && old && old->sa_sigaction == stand_in)
        *old = before;
    return result;
}

static void stand_in_for_current(int number)
{
    struct sigaction action;
    if (NEXT(sigaction)(number, NULL, &action) == 0 && action.sa_sigaction != stand_in)
        sigaction(number, &action, NULL);
}

#define WRAP_SIGNAL(name)                                                                          \
    DECLARE_NEXT(name)                                                                             \
    EXPORTED sighandler_t name(int number, sighandler_t handler)                                   \
    {                                                                                              \
        struct sigaction old;                                                                      \
        if (sigaction(number, NULL, &old) != 0 || NEXT(name)(number, handler) == SIG_ERR)          \
            return SIG_ERR;                                                                        \
        stand_in_for_current(number);                                                              \
        return old.sa_handler;                                                                     \
    }

WRAP_SIGNAL(signal)
WRAP_SIGNAL(sysv_signal)
WRAP_SIGNAL(__sysv_signal) /* signal() in strict C */

/* A thread that blocks every signal is still sampled, and its sigwait() gets no timer's signal. */
static bool blocks_ours_unawares(int how, const sigset_t *set)
{
    return profiler && set && how != SIG_UNBLOCK && sigismember(set, SIGVTALRM) == 1 &&
           !has_handler(&programs_action[TIMER_SIGNAL]);
}

#define WRAP_MASK(name)                                                                            \
    DECLARE_NEXT(name)                                                                             \
    EXPORTED int name(int how, const sigset_t *set, sigset_t *old)                                 \
    {                                                                                              \
        if (!blocks_ours_unawares(how, set))                                                       \
            return NEXT(name)(how, set, old);                                                      \
        sigset_t without = *set;                                                                   \
        sigdelset(&without, TIMER_SIGNAL);                                                         \
        return NEXT(name)(how, &without, old);                                                     \
    }

WRAP_MASK(sigprocmask)
WRAP_MASK(pthread_sigmask)

void signals_take_over(const struct hooks *hooks)
{
    static const int taken[] = {TIMER_SIGNAL, SIGSEGV, SIGBUS, SIGINT, SIGTERM, SIGHUP};
    profiler = hooks;
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        stand_in_for_current(taken[i]);
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, TIMER_SIGNAL);
    NEXT(pthread_sigmask)(SIG_UNBLOCK, &ours, NULL);
}
