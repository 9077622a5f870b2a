/* Surviving a read of peek.h that faults. */
#include "base/loaded.h"
#include "hotspot/x86_64/peek.h"

#include <methodid/hotspot.h>

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

extern const struct guarded_read first_read[] __asm__("__start_midp_guarded_reads")
    __attribute__((visibility("hidden")));
extern const struct guarded_read end_of_reads[] __asm__("__stop_midp_guarded_reads")
    __attribute__((visibility("hidden")));
/* gcc does not pass the attribute on for a renamed symbol, and a static copy would export these. */
__asm__(".hidden __start_midp_guarded_reads, __stop_midp_guarded_reads");

/* The JVM faults on purpose, and often. All the reads lie in this range, so those go on at once. */
static uintptr_t lowest_read, highest_read;

typedef void fault_handler(int, siginfo_t *, void *);
static fault_handler *_Atomic next_for_segv, *_Atomic next_for_bus;
static bool is_chained;

static uintptr_t address_of(const struct guarded_read *read)
{
    return (uintptr_t)read + (uintptr_t)read->distance;
}

__attribute__((constructor)) static void find_range(void)
{
    lowest_read = UINTPTR_MAX;
    for (const struct guarded_read *read = first_read; read < end_of_reads; read++) {
        lowest_read = address_of(read) < lowest_read ? address_of(read) : lowest_read;
        highest_read = address_of(read) > highest_read ? address_of(read) : highest_read;
    }
}

bool mid_hotspot_handle_fault(void *ucontext)
{
    if (!ucontext)
        return false;
    uintptr_t *pc = interrupted_pc(ucontext);
    if (*pc < lowest_read || *pc > highest_read)
        return false;
    for (const struct guarded_read *read = first_read; read < end_of_reads; read++) {
        if (address_of(read) == *pc) {
            *pc += read->length;
            return true;
        }
    }
    return false;
}

static void on_fault(int signal, siginfo_t *info, void *ucontext)
{
    if (!mid_hotspot_handle_fault(ucontext))
        atomic_load_explicit(signal == SIGSEGV ? &next_for_segv : &next_for_bus,
                             memory_order_relaxed)(signal, info, ucontext);
}

typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);

/*
 * libjsig's sigaction() would put us behind the JVM, which takes a fault at some addresses for a
 * safepoint or a stack overflow, whatever the instruction.
 */
static sigaction_function *sigaction_of_libc(void)
{
    Dl_info libc;
    void *library =
        dladdr((void *)sigfillset, &libc) ? dlopen(libc.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return library ? (sigaction_function *)dlsym(library, "sigaction") : NULL;
}

static bool chain(sigaction_function *set_action, int signal, fault_handler *_Atomic *next)
{
    /* A JVM always has a handler, unless the host has taken these signals over. */
    struct sigaction found;
    if (set_action(signal, NULL, &found) != 0 || !(found.sa_flags & SA_SIGINFO) ||
        found.sa_handler == SIG_DFL || found.sa_handler == SIG_IGN)
        return false;
    atomic_store_explicit(next, found.sa_sigaction, memory_order_relaxed);
    struct sigaction ours = found;
    ours.sa_sigaction = on_fault;
    if (set_action(signal, &ours, &found) != 0)
        return false;
    /* Another copy of the library may have put its handler there meanwhile. */
    atomic_store_explicit(next, found.sa_sigaction, memory_order_relaxed);
    return true;
}

static void chain_both(void)
{
    keep_loaded((const void *)on_fault);
    sigaction_function *set_action = sigaction_of_libc();
    is_chained = set_action && chain(set_action, SIGSEGV, &next_for_segv) &&
                 chain(set_action, SIGBUS, &next_for_bus);
}

bool midp_hotspot_chain_fault_handler(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, chain_both);
    return is_chained;
}
