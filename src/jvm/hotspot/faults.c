#include "jvm/hotspot/faults.h"

#include "base/first_copy.h"
#include "jvm/hotspot/peek.h"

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

/*
 * One copy's reads. A copy's calls are passed on to the copy that made the binding, so a host's
 * handler must know them all. The first copy has the list, and this layout never changes.
 */
struct guard {
    const struct guard *next;
    const struct guarded_read *first, *end;
    /* The JVM faults on purpose, and often. A fault outside this range goes on at once. */
    uintptr_t lowest_pc, highest_pc;
};

typedef const struct guard *_Atomic guard_list;

guard_list own_list __asm__("midp_own_guards") __attribute__((used, visibility("hidden")));
DEFINE_NOTE(NOTE_OF_GUARDS, "midp_own_guards");

static guard_list *guards = &own_list;
static struct guard own_guard = {NULL, first_read, end_of_reads, UINTPTR_MAX, 0};

typedef void fault_handler(int, siginfo_t *, void *);
static fault_handler *_Atomic next_for_segv, *_Atomic next_for_bus;
static bool is_chained;

static uintptr_t address_of(const struct guarded_read *read)
{
    return (uintptr_t)read + (uintptr_t)read->distance;
}

static void find_guards(void)
{
    /* A static link may take only this file, and without a read the section would have no ends. */
    peek((uintptr_t)&guards);
    guard_list *first = variable_of_first_copy(NOTE_OF_GUARDS);
    guards = first ? first : &own_list;
    for (const struct guarded_read *read = first_read; read < end_of_reads; read++) {
        const uintptr_t pc = address_of(read);
        own_guard.lowest_pc = pc < own_guard.lowest_pc ? pc : own_guard.lowest_pc;
        own_guard.highest_pc = pc > own_guard.highest_pc ? pc : own_guard.highest_pc;
    }
}

/* At the load: a signal handler cannot search, and this copy may never get another call. */
__attribute__((constructor)) static void find_guards_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_guards);
}

/* Only for a copy that stays loaded. */
static void add_own_guard(void)
{
    find_guards_once(); /* the caller may be an earlier constructor */
    own_guard.next = atomic_load_explicit(guards, memory_order_relaxed);
    /* Pairs with mid_hotspot_handle_fault(), which must not see half a guard. */
    while (!atomic_compare_exchange_weak_explicit(guards, &own_guard.next, &own_guard,
                                                  memory_order_release, memory_order_relaxed))
        continue;
}

static bool skip_read(const struct guard *guard, uintptr_t *pc)
{
    if (*pc < guard->lowest_pc || *pc > guard->highest_pc)
        return false;
    for (const struct guarded_read *read = guard->first; read < guard->end; read++) {
        if (address_of(read) == *pc) {
            *pc += read->length;
            return true;
        }
    }
    return false;
}

bool mid_hotspot_handle_fault(void *ucontext)
{
    if (!ucontext)
        return false;
    if (skip_read(&own_guard, interrupted_pc(ucontext)))
        return true;
    for (const struct guard *guard = atomic_load_explicit(guards, memory_order_acquire); guard;
         guard = guard->next) {
        if (skip_read(guard, interrupted_pc(ucontext)))
            return true;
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
    add_own_guard();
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
