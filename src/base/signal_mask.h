/*
 * The kernel's own signal mask. Signal-safe. Unlike libc's it takes one word of the stack, not 128
 * bytes, and can hold the signals that libc keeps for itself. The call cannot fail, so keeps errno.
 */
#ifndef MIDP_SIGNAL_MASK_H
#define MIDP_SIGNAL_MASK_H

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* `how` is as for sigprocmask(). Returns the mask before. */
static inline uint64_t change_signal_mask(int how, uint64_t mask)
{
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask);
    return before;
}

#endif
