/* The native half of programs/Hosts.java. It is loaded as an agent, or with LD_PRELOAD. */
#include <jni.h>

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define NATIVE(result, name)                                                                       \
    JNIEXPORT result JNICALL Java_workloads_Hosts_##name(void);                                    \
    JNIEXPORT result JNICALL Java_workloads_Hosts_##name(void)

#define PAINT 0x5A
#define BUSY_NS 200000000

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved);
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)vm, (void)options, (void)reserved;
    return JNI_OK;
}

static long long cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000LL + used.tv_nsec;
}

static void compute(void)
{
    for (const long long end = cpu_ns() + BUSY_NS; cpu_ns() < end;)
        continue;
}

/* As Go does: the thread has a stack for signals, and runs on a small one. */
NATIVE(jint, computeOnSmallStack)
{
    enum {
        SMALL_STACK = 1024
    };
    static char for_signals[32768], memory[65536] __attribute__((aligned(64)));
    static ucontext_t back, fiber;
    sigaltstack(&(stack_t){.ss_sp = for_signals, .ss_size = sizeof for_signals}, NULL);
    memset(memory, PAINT, sizeof memory);
    getcontext(&fiber);
    fiber.uc_stack =
        (stack_t){.ss_sp = memory + sizeof memory - SMALL_STACK, .ss_size = SMALL_STACK};
    fiber.uc_link = &back;
    makecontext(&fiber, compute, 0);
    swapcontext(&back, &fiber);
    jint overwritten = 0;
    for (size_t i = 0; i < sizeof memory - SMALL_STACK; i++)
        overwritten += memory[i] != PAINT;
    return overwritten;
}

static struct sigaction of_the_jvm;
static sigjmp_buf after_fault;
static char *guard_page;

static void on_fault(int signal, siginfo_t *info, void *ucontext)
{
    if (info->si_addr != guard_page) {
        of_the_jvm.sa_sigaction(signal, info, ucontext);
        return;
    }
    for (volatile int i = 0; i < 100000; i++)
        continue;
    siglongjmp(after_fault, 1);
}

/* Its stack for signals has room for two of the kernel's frames, and one KiB more. */
NATIVE(void, faultOnSmallSignalStack)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), frame = getauxval(AT_MINSIGSTKSZ);
    const size_t size = frame ? 2 * frame + 1024 : 8192;
    guard_page =
        mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(guard_page, page, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = guard_page + page, .ss_size = size}, NULL);
    const struct sigaction action = {.sa_sigaction = on_fault,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    sigaction(SIGSEGV, &action, &of_the_jvm);
    static long long end;
    end = cpu_ns() + BUSY_NS;
    sigsetjmp(after_fault, 0);
    if (cpu_ns() < end)
        *(volatile char *)guard_page = 1;
    sigaction(SIGSEGV, &of_the_jvm, NULL);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

NATIVE(void, blockRealTimeSignals)
{
    sigset_t real_time;
    sigemptyset(&real_time);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
        sigaddset(&real_time, signal);
    pthread_sigmask(SIG_BLOCK, &real_time, NULL);
}

static void *exit_with_7(void *unused)
{
    (void)unused;
    exit(7);
}

NATIVE(void, exitUnseenByTheJvm)
{
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    pthread_create(&thread, &small, exit_with_7, NULL);
    pthread_join(thread, NULL);
}

/* When preloaded, these two refuse what DENY names, as a seccomp filter would. */

static __typeof__(timer_create) *real_create;
static __typeof__(timer_settime) *real_settime;
static const char *denied;

__attribute__((constructor)) static void find_real_functions(void)
{
    *(void **)&real_create = dlsym(RTLD_NEXT, "timer_create");
    *(void **)&real_settime = dlsym(RTLD_NEXT, "timer_settime");
    denied = getenv("DENY");
}

static bool is_denied(const char *call)
{
    if (!denied || strcmp(denied, call) != 0)
        return false;
    errno = EPERM;
    return true;
}

int timer_create(clockid_t clock_id, struct sigevent *restrict evp, timer_t *restrict timerid)
{
    return is_denied("timer_create") ? -1 : real_create(clock_id, evp, timerid);
}

int timer_settime(timer_t timerid, int flags, const struct itimerspec *restrict value,
                  struct itimerspec *restrict ovalue)
{
    return is_denied("timer_settime") || (flags && is_denied("timer_settime again"))
               ? -1
               : real_settime(timerid, flags, value, ovalue);
}
