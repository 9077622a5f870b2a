/*
 * Taking a sample in a signal handler without harm to the thread that was interrupted.
 *
 * That thread may be on a stack with little room, such as a goroutine's or another handler's. And
 * if a sample takes longer than the timer's interval, the thread never runs again. A sampler runs
 * each sample on a stack of its own, and skips samples that would take too much of a thread's time.
 *
 * methodid.h defines "signal-safe" and how structs grow. A sampler needs no registry, and is used
 * only with the copy of the library that made it. The child of a fork can use it, but for the
 * stacks that were in use then.
 */
#ifndef METHODID_SAMPLER_H
#define METHODID_SAMPLER_H

#include <methodid/methodid.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MID_SAMPLER_STACKS 64u                   /* samples that can run at once */
#define MID_SAMPLER_STACK_BYTES 65536u           /* for each, with a guard page below */
#define MID_SAMPLER_MAX_SCRATCH_BYTES (1u << 26) /* for mid_sampler_options.scratch_bytes */

typedef struct mid_sampler mid_sampler;

typedef struct mid_sampler_options {
    size_t size;
    size_t scratch_bytes; /* beside each stack, as for a deep stack's IDs; touched only if used */
    uint64_t percent;     /* the most of a thread's time that samples take, up to 100; 0 means 10 */
} mid_sampler_options;

/* Any thread; not a signal handler. NULL options give the defaults. The caller owns *sampler. */
MID_API mid_status mid_sampler_create(const mid_sampler_options *options, mid_sampler **sampler);

/* Any thread; not a signal handler. No mid_sampler_run() may run or start. Accepts NULL. */
MID_API void mid_sampler_destroy(mid_sampler *sampler);

/* `scratch` is aligned to a page, is this call's alone, and has what an earlier call left there. */
typedef void mid_sample_function(void *context, void *scratch);

/*
 * Signal-safe if `sample` is, and keeps errno even if `sample` does not. Calls `sample` on one of
 * the sampler's stacks, and uses at most 512 bytes of the caller's. Install the handler with
 * SA_ONSTACK, so that the kernel too writes to the thread's signal stack if it has one.
 *
 * While `sample` runs, the thread cannot be cancelled, has no signal stack, and has every signal
 * blocked but those of faults.
 *
 * `elapsed_ns` is the thread's time since its last call: the timer's interval, times the periods
 * that the signal stands for. The CPU time of its samples stays within `percent` of the sum, but
 * for the last sample's. Pass 0 if you do not know it: the share is then of wall time.
 *
 * MID_E_PENDING if the thread has had its share, and MID_E_BUSY if every stack is in use. `sample`
 * has then not been called: add this signal's weight to the thread's next sample.
 */
MID_API mid_status mid_sampler_run(mid_sampler *sampler, uint64_t elapsed_ns,
                                   mid_sample_function *sample, void *context);

#ifdef __cplusplus
}
#endif

#endif
