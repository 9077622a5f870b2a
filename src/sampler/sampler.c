/* Running samples on stacks of our own, within a share of each thread's time. */
#include "base/cancel.h"
#include "base/clock.h"
#include "base/hot.h"
#include "base/signal_mask.h"
#include "base/sized.h"
#include "sampler/debts.h"
#include "sampler/rests.h"
#include "sampler/switch_stack.h"

#include <methodid/sampler.h>

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#define DEFAULT_PERCENT 10

/* A short sample that happens to be preempted must not cost its thread a long rest. */
#define LONGEST_SLOWDOWN 32

#define FAULT_SIGNALS                                                                              \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) |          \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

/* While it is blocked and a pthread_cancel() has sent it, write() and the like never return. */
#define GLIBC_CANCEL_SIGNAL SIGNAL_BIT(32)

/* Each slot is a guard page, a stack, and the scratch memory. */
struct mid_sampler {
    char *slots;
    size_t slot_bytes, page_bytes;
    uint64_t percent;
    _Atomic uint64_t taken; /* a bit for each slot */
    struct debts debts;
    struct rests rests;
};

_Static_assert(MID_SAMPLER_STACKS == 64, "a word has a bit for each");

static char *stack_of(const mid_sampler *sampler, unsigned slot)
{
    return sampler->slots + slot * sampler->slot_bytes + sampler->page_bytes;
}

static bool map_slots(mid_sampler *sampler, size_t scratch_bytes)
{
    const size_t page = sampler->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t usable = MID_SAMPLER_STACK_BYTES + (scratch_bytes + page - 1) / page * page;
    sampler->slot_bytes = page + usable;
    char *slots = mmap(NULL, MID_SAMPLER_STACKS * sampler->slot_bytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (slots == MAP_FAILED)
        return false;
    sampler->slots = slots;
    for (unsigned slot = 0; slot < MID_SAMPLER_STACKS; slot++) {
        if (mprotect(stack_of(sampler, slot), usable, PROT_READ | PROT_WRITE) != 0)
            return false;
    }
    return true;
}

mid_status mid_sampler_create(const mid_sampler_options *options, mid_sampler **sampler)
{
    if (!sampler)
        return MID_E_ARGUMENT;
    *sampler = NULL;
    mid_sampler_options ours = {.size = sizeof ours};
    const mid_status status =
        options ? SIZED_READ(mid_sampler_options, &ours, options, options->size) : MID_OK;
    if (status != MID_OK)
        return status;
    if (ours.percent > 100 || ours.scratch_bytes > MID_SAMPLER_MAX_SCRATCH_BYTES)
        return MID_E_LIMIT;
    mid_sampler *created = calloc(1, sizeof *created);
    if (!created || !map_slots(created, ours.scratch_bytes)) {
        mid_sampler_destroy(created);
        return MID_E_NO_MEMORY;
    }
    created->percent = ours.percent ? ours.percent : DEFAULT_PERCENT;
    *sampler = created;
    return MID_OK;
}

void mid_sampler_destroy(mid_sampler *sampler)
{
    if (sampler && sampler->slots)
        munmap(sampler->slots, MID_SAMPLER_STACKS * sampler->slot_bytes);
    free(sampler);
}

/* The lowest that is free, whose memory is the likeliest to be cached; or MID_SAMPLER_STACKS. */
static unsigned take_slot(mid_sampler *sampler)
{
    uint64_t taken = atomic_load_explicit(&sampler->taken, memory_order_relaxed);
    do {
        if (taken == UINT64_MAX)
            return MID_SAMPLER_STACKS;
    } while (!atomic_compare_exchange_weak_explicit(&sampler->taken, &taken, taken | (taken + 1),
                                                    memory_order_acquire, memory_order_relaxed));
    return (unsigned)__builtin_ctzll(~taken);
}

static void give_slot_back(mid_sampler *sampler, unsigned slot)
{
    /* Pairs with take_slot(), or the next thread's writes to the stack could come before ours. */
    atomic_fetch_and_explicit(&sampler->taken, ~(UINT64_C(1) << slot), memory_order_release);
}

struct job {
    mid_sample_function *sample;
    void *context;
    char *scratch;               /* the stack ends where this starts */
    bool cancel_signal_may_come; /* only if cancellation was asynchronous */
    uint64_t cost_ns;
};

static IN_SAMPLING void run_job(void *argument)
{
    struct job *job = argument;
    const int saved_errno = errno;
    /*
     * Now that we have left the signal stack, the kernel takes it for unused. It would put the
     * frame of a fault at its top, over the frames of the handlers that we return to.
     */
    stack_t signal_stack = {.ss_flags = SS_DISABLE};
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &signal_stack);
    const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (job->cancel_signal_may_come)
        change_signal_mask(SIG_UNBLOCK, GLIBC_CANCEL_SIGNAL);
    job->sample(job->context, job->scratch);
    if (job->cancel_signal_may_come)
        change_signal_mask(SIG_BLOCK, GLIBC_CANCEL_SIGNAL);
    job->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    if (!(signal_stack.ss_flags & SS_DISABLE))
        sigaltstack(&signal_stack, NULL);
    errno = saved_errno;
}

static IN_SAMPLING bool run_in_slot(mid_sampler *sampler, struct job *job)
{
    const uint64_t mask = change_signal_mask(SIG_SETMASK, ~FAULT_SIGNALS);
    const unsigned slot = take_slot(sampler);
    if (slot < MID_SAMPLER_STACKS) {
        job->scratch = stack_of(sampler, slot) + MID_SAMPLER_STACK_BYTES;
        midp_call_on_stack(job, run_job, job->scratch);
        give_slot_back(sampler, slot);
    }
    change_signal_mask(SIG_SETMASK, mask);
    return slot < MID_SAMPLER_STACKS;
}

static mid_status run_within_elapsed(mid_sampler *sampler, struct job *job, uint64_t elapsed_ns)
{
    uint64_t debt_ns = midp_debt_take(&sampler->debts);
    mid_status status = MID_E_PENDING;
    if (debt_ns <= elapsed_ns) {
        status = run_in_slot(sampler, job) ? MID_OK : MID_E_BUSY;
        debt_ns += job->cost_ns * 100 / sampler->percent;
    }
    if (debt_ns > elapsed_ns)
        midp_debt_put(&sampler->debts, debt_ns - elapsed_ns);
    return status;
}

/* A loaded machine slows the sample as much as the rest, so the share holds for CPU time too. */
static mid_status run_within_wall_time(mid_sampler *sampler, struct job *job)
{
    const uint64_t start_ns = clock_now_ns();
    if (midp_must_rest(&sampler->rests, start_ns))
        return MID_E_PENDING;
    if (!run_in_slot(sampler, job))
        return MID_E_BUSY;
    const uint64_t end_ns = clock_now_ns(), longest_ns = job->cost_ns * LONGEST_SLOWDOWN;
    const uint64_t cost_ns = end_ns - start_ns < longest_ns ? end_ns - start_ns : longest_ns;
    midp_rest_until(&sampler->rests, end_ns + cost_ns * 100 / sampler->percent - cost_ns);
    return MID_OK;
}

IN_SAMPLING mid_status mid_sampler_run(mid_sampler *sampler, uint64_t elapsed_ns,
                                       mid_sample_function *sample, void *context)
{
    if (!sampler || !sample)
        return MID_E_ARGUMENT;
    PREFETCH_CODE(sampling);
    const struct cancellation cancellation = cancel_defer();
    struct job job = {.sample = sample,
                      .context = context,
                      .cancel_signal_may_come = cancellation.type != PTHREAD_CANCEL_DEFERRED};
    const mid_status status = elapsed_ns ? run_within_elapsed(sampler, &job, elapsed_ns)
                                         : run_within_wall_time(sampler, &job);
    cancel_restore(&cancellation);
    return status;
}
