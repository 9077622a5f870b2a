#include "preload/preload.h"

#include "base/linux.h"
#include "base/message.h"
#include "base/nanoseconds.h"

#include <errno.h>
#include <setjmp.h>
#include <string.h>
#include <unwind.h>

#define DEEPEST 2048

struct walk {
    const void *ucontext;
    uint64_t weight;
    void **addresses;
    size_t depth;
    bool is_whole;
};

static pthread_key_t timer_key;
static _Thread_local timer_t timer;
/* A signal handler may use only TLS that needs no allocation. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    uint64_t owed, mask_before_pause;
    jmp_buf *volatile escape; /* while it unwinds */
} own;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
    struct walk *walk = context;
    int was_interrupted;
    const uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    /* A thread's oldest frame returns to 0. Code without unwind tables ends the walk sooner. */
    walk->is_whole = address == 0;
    if (walk->is_whole || walk->depth == DEEPEST)
        return _URC_END_OF_STACK;
    /* The profiler's own frames come before the first that was interrupted. */
    if (walk->depth > 0 || was_interrupted)
        walk->addresses[walk->depth++] = (void *)address;
    return _URC_NO_REASON;
}

static void unwind(struct walk *walk)
{
    jmp_buf escape;
    if (!_setjmp(escape)) {
        own.escape = &escape;
        _Unwind_Backtrace(add_frame, walk);
    } else if (walk->depth > 1) {
        walk->depth = 1; /* the callers before the fault may be false too */
    }
    own.escape = NULL;
}

void sampling_leave_faulty_walk(void)
{
    if (own.escape)
        _longjmp(*own.escape, 1);
}

static void take_sample(void *context, void *scratch)
{
    struct walk *walk = context;
    walk->addresses = scratch;
    unwind(walk);
    mid_section section;
    mid_read_begin(profiler.registry, mid_samples_agent(profiler.samples), &section);
    mid_native_capture(profiler.native, &section, scratch, walk->depth, walk->ucontext, scratch);
    mid_samples_add(profiler.samples, &(mid_sample){.size = sizeof(mid_sample),
                                                    .ids = scratch,
                                                    .depth = walk->depth,
                                                    .weight = walk->weight,
                                                    .kind = walk->is_whole ? 0 : KIND_TRUNCATED});
    mid_read_end(&section);
}

bool sampling_take_tick(siginfo_t *info, void *ucontext)
{
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &profiler)
        return false;
    const uint64_t periods = 1 + (uint64_t)info->si_overrun;
    struct walk walk = {ucontext, .weight = own.owed + periods};
    const uint64_t elapsed_ns = periods * profiler.options.interval_ns;
    own.owed = mid_sampler_run(profiler.sampler, elapsed_ns, take_sample, &walk) ? walk.weight : 0;
    return true;
}

static void delete_timer(void *threads_timer)
{
    timer_delete(*(timer_t *)threads_timer);
    if (current_tid() == getpid())
        atomic_store_explicit(&profiler.main_has_exited, true, memory_order_relaxed);
}

void sampling_stop_thread(void)
{
    if (pthread_getspecific(timer_key))
        delete_timer(&timer);
    pthread_setspecific(timer_key, NULL);
}

/* By the system call, which the shim does not see. */
void sampling_pause(void)
{
    const uint64_t ours = UINT64_C(1) << (TIMER_SIGNAL - 1);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &ours, &own.mask_before_pause, sizeof ours);
}

void sampling_resume(void)
{
    const uint64_t ours = UINT64_C(1) << (TIMER_SIGNAL - 1) & ~own.mask_before_pause;
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, sizeof ours);
}

void sampling_start_thread(void)
{
    const uint64_t interval_ns = profiler.options.interval_ns;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_value.sival_ptr = &profiler};
    event.sigev_notify_thread_id = current_tid();
    /* From a random start, so that a thread shorter than the interval has its chance. */
    const uint64_t first_ns = 1 + (now_ns() * UINT64_C(0x9E3779B97F4A7C15) >> 16) % interval_ns;
    own.owed = 0;
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0) {
        say("cannot sample thread %d: %s", current_tid(), strerror(errno));
        return;
    }
    pthread_setspecific(timer_key, &timer);
    timer_settime(timer, 0, &(struct itimerspec){timespec_of(interval_ns), timespec_of(first_ns)},
                  NULL);
}

bool sampling_start(void)
{
    /* The unwinder sets itself up at its first call, which is not signal-safe. */
    _Unwind_Backtrace(add_frame, &(struct walk){.depth = DEEPEST});
    const mid_sampler_options options = {sizeof options, DEEPEST * sizeof(void *), 0};
    return (mid_sampler_create(&options, &profiler.sampler) == MID_OK &&
            pthread_key_create(&timer_key, delete_timer) == 0) ||
           fail("cannot profile: out of memory");
}
