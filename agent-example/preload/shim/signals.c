/*
 * The profiler's signals, of which the program sees nothing. The timers' stays unblocked and
 * handled unless the program handles it itself. A stand-in catches faults, since libgcc's unwinder
 * has them when it meets an exception that is landing; and requests to end, to write the profile
 * first.
 */
#include "preload/shim/shim.h"

#include <stdatomic.h>
#include <stddef.h>

static const struct hooks *profiler;
static struct sigaction timer_action, programs_action[NSIG];
static atomic_bool has_timer_signal;

DECLARE_NEXT(sigaction)

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS;
}

static void stand_in(int number, siginfo_t *info, void *ucontext)
{
    if (is_fault(number))
        profiler->leave_faulty_walk();
    if (programs_action[number].sa_handler != SIG_DFL) {
        programs_action[number].sa_sigaction(number, info, ucontext);
        return;
    }
    if (!is_fault(number))
        profiler->finish(false);
    NEXT(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    /* A real fault comes again by itself, with its address. */
    if (!is_fault(number) || info->si_code <= 0)
        raise(number);
}

static struct sigaction action_in_place_of(int number, struct sigaction action)
{
    const bool is_default = action.sa_handler == SIG_DFL, is_ignored = action.sa_handler == SIG_IGN;
    const bool asks_to_end = number == SIGINT || number == SIGTERM || number == SIGHUP;
    if (number == TIMER_SIGNAL) {
        atomic_store_explicit(&has_timer_signal, is_default || is_ignored, memory_order_relaxed);
        return is_default || is_ignored ? timer_action : action;
    }
    if ((is_fault(number) && !is_ignored) || (asks_to_end && is_default)) {
        programs_action[number] = action;
        action.sa_sigaction = stand_in;
        action.sa_flags |= SA_SIGINFO | (is_default ? SA_ONSTACK : 0);
    }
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
    if (result == 0 && old &&
        (old->sa_sigaction == stand_in || old->sa_sigaction == timer_action.sa_sigaction))
        *old = before;
    return result;
}

DECLARE_NEXT(signal)
EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    struct sigaction old, now;
    if (sigaction(number, NULL, &old) != 0 || NEXT(signal)(number, handler) == SIG_ERR)
        return SIG_ERR;
    if (NEXT(sigaction)(number, NULL, &now) == 0 && now.sa_handler == handler)
        sigaction(number, &now, NULL);
    return old.sa_handler;
}

/* A blocked one would also be taken by a sigwait() for all signals. */
#define WRAP_MASK(name)                                                                            \
    DECLARE_NEXT(name)                                                                             \
    EXPORTED int name(int how, const sigset_t *set, sigset_t *old)                                 \
    {                                                                                              \
        if (!set || how == SIG_UNBLOCK ||                                                          \
            !atomic_load_explicit(&has_timer_signal, memory_order_relaxed))                        \
            return NEXT(name)(how, set, old);                                                      \
        sigset_t without = *set;                                                                   \
        sigdelset(&without, TIMER_SIGNAL);                                                         \
        return NEXT(name)(how, &without, old);                                                     \
    }

WRAP_MASK(sigprocmask)
WRAP_MASK(pthread_sigmask)

void signals_take_over(const struct hooks *hooks)
{
    static const int taken[] = {SIGSEGV, SIGBUS, SIGINT, SIGTERM, SIGHUP};
    NEXT(sigaction)(TIMER_SIGNAL, NULL, &timer_action);
    atomic_store_explicit(&has_timer_signal, true, memory_order_relaxed);
    profiler = hooks;
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++) {
        struct sigaction action;
        NEXT(sigaction)(taken[i], NULL, &action);
        sigaction(taken[i], &action, NULL);
    }
}
