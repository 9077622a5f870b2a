/* A sampler's stacks and its budget. */
#include "support.h"

#include <methodid/sampler.h>

#include <errno.h>
#include <signal.h>
#include <time.h>

#define MS UINT64_C(1000000)
#define AMPLE_NS (1000000 * MS)
#define PAINT 0xA5

static mid_sampler *sampler;

static void create(size_t scratch_bytes, uint64_t percent)
{
    const mid_sampler_options options = {sizeof options, scratch_bytes, percent};
    assert_ok(mid_sampler_create(&options, &sampler));
}

static uint64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

/* Adds the time that it has taken. */
static void burn_a_millisecond(void *total_ns, void *scratch)
{
    (void)scratch;
    const uint64_t start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    while (now_ns(CLOCK_THREAD_CPUTIME_ID) < start_ns + MS)
        continue;
    *(uint64_t *)total_ns += now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static void count_call(void *calls, void *scratch)
{
    (void)scratch;
    ++*(int *)calls;
}

TEST(bad_calls_are_refused)
{
    const mid_sampler_options too_much = {sizeof too_much, MID_SAMPLER_MAX_SCRATCH_BYTES + 1, 0};
    int calls = 0;
    assert_int_equal(mid_sampler_create(NULL, NULL), MID_E_ARGUMENT);
    assert_int_equal(mid_sampler_create(&(mid_sampler_options){0}, &sampler), MID_E_ARGUMENT);
    assert_int_equal(mid_sampler_create(&too_much, &sampler), MID_E_LIMIT);
    assert_ok(mid_sampler_create(NULL, &sampler));
    assert_int_equal(mid_sampler_run(NULL, 1, count_call, &calls), MID_E_ARGUMENT);
    assert_int_equal(mid_sampler_run(sampler, 1, NULL, NULL), MID_E_ARGUMENT);
    assert_int_equal(calls, 0);
    mid_sampler_destroy(sampler);
    mid_sampler_destroy(NULL);
}

TEST(slow_samples_keep_to_their_share_and_go_on)
{
    const uint64_t shares[][2] = {{0, 10}, {50, 50}};
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        create(0, shares[i][0]);
        uint64_t elapsed_ns = 0, spent_ns = 0;
        for (int samples = 0; samples < 20; elapsed_ns += MS / 10) {
            const uint64_t before_ns = spent_ns;
            const mid_status status =
                mid_sampler_run(sampler, MS / 10, burn_a_millisecond, &spent_ns);
            assert_int_equal(status, spent_ns > before_ns ? MID_OK : MID_E_PENDING);
            samples += status == MID_OK;
            if (status == MID_OK)
                assert_true(before_ns * 100 <= (elapsed_ns + MS / 10) * shares[i][1]);
        }
        assert_true(spent_ns * 100 * 2 > elapsed_ns * shares[i][1]);
        mid_sampler_destroy(sampler);
    }
}

TEST(with_no_elapsed_time_the_share_is_of_wall_time)
{
    create(0, 0);
    uint64_t spent_ns = 0;
    const uint64_t start_ns = now_ns(CLOCK_MONOTONIC);
    for (int samples = 0; samples < 10;) {
        const uint64_t before_ns = spent_ns;
        const mid_status status = mid_sampler_run(sampler, 0, burn_a_millisecond, &spent_ns);
        assert_int_equal(status, spent_ns > before_ns ? MID_OK : MID_E_PENDING);
        samples += status == MID_OK;
        /* A rest is rounded down to a microsecond. */
        assert_true(before_ns * 10 <= now_ns(CLOCK_MONOTONIC) - start_ns + MS / 100 ||
                    status != MID_OK);
    }
    mid_sampler_destroy(sampler);
}

static void *sample_once(void *calls)
{
    mid_sampler_run(sampler, 1, count_call, calls);
    return NULL;
}

TEST(one_threads_debt_is_not_anothers_and_cheap_samples_have_none)
{
    create(0, 0);
    uint64_t spent_ns = 0;
    int calls = 0;
    assert_ok(mid_sampler_run(sampler, 1, burn_a_millisecond, &spent_ns));
    assert_int_equal(mid_sampler_run(sampler, 1, count_call, &calls), MID_E_PENDING);
    /* Each of these ends in debt, and the next is likely to get its pthread_t. */
    for (int i = 0; i < 5; i++)
        pthread_join(start_thread(sample_once, &calls), NULL);
    assert_int_equal(calls, 5);
    for (int i = 0; i < 1000; i++)
        assert_ok(mid_sampler_run(sampler, AMPLE_NS, count_call, &calls));
    mid_sampler_destroy(sampler);
}

#define SCRATCH_BYTES 5000

static void fill_scratch_and_nest(void *depth, void *scratch)
{
    const unsigned char own = (unsigned char)++*(unsigned *)depth;
    memset(scratch, own, SCRATCH_BYTES);
    const mid_status status = mid_sampler_run(sampler, AMPLE_NS, fill_scratch_and_nest, depth);
    const unsigned char *bytes = scratch;
    if (status != (own < MID_SAMPLER_STACKS ? MID_OK : MID_E_BUSY) || bytes[0] != own ||
        bytes[SCRATCH_BYTES - 1] != own)
        abort();
}

TEST(each_sample_that_runs_has_its_own_memory_until_all_is_in_use)
{
    create(SCRATCH_BYTES, 0);
    for (int round = 0; round < 2; round++) {
        unsigned depth = 0;
        assert_ok(mid_sampler_run(sampler, AMPLE_NS, fill_scratch_and_nest, &depth));
        assert_int_equal(depth, MID_SAMPLER_STACKS);
    }
    mid_sampler_destroy(sampler);
}

/* The sanitizers have signal stacks and handlers of their own, and far larger frames. */
#ifndef SANITIZED

static unsigned char signal_stack[1 << 16] __attribute__((aligned(16)));
static struct {
    sigset_t mask;
    size_t bytes_used;
    int errno_after, traps;
    bool frame_is_intact;
} seen;

static void on_trap(int signal)
{
    (void)signal;
    volatile char large[4096];
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = 0;
    seen.traps++;
}

static void use_much_stack_and_fault(void *context, void *scratch)
{
    (void)context, (void)scratch;
    volatile char large[MID_SAMPLER_STACK_BYTES / 4];
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = 0;
    pthread_sigmask(SIG_BLOCK, NULL, &seen.mask);
    raise(SIGTRAP);
    errno = EDOM;
}

static __attribute__((noinline)) uintptr_t frame_of_callee(void)
{
    return (uintptr_t)__builtin_frame_address(0);
}

static void sample_on_signal_stack(int signal)
{
    volatile int canary = signal;
    const size_t top = frame_of_callee() - (uintptr_t)signal_stack;
    errno = EXDEV;
    mid_sampler_run(sampler, AMPLE_NS, use_much_stack_and_fault, NULL);
    seen.errno_after = errno;
    size_t untouched = 0;
    while (((volatile unsigned char *)signal_stack)[untouched] == PAINT)
        untouched++;
    seen.bytes_used = top - untouched;
    seen.frame_is_intact = canary == signal;
}

TEST(a_sample_leaves_the_signal_stack_alone_even_if_it_faults)
{
    create(0, 0);
    memset(signal_stack, PAINT, sizeof signal_stack);
    stack_t stack = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack};
    struct sigaction action = {.sa_handler = sample_on_signal_stack, .sa_flags = SA_ONSTACK};
    assert_int_equal(sigaltstack(&stack, NULL), 0);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_trap, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);

    assert_int_equal(seen.traps, 1);
    assert_true(seen.frame_is_intact);
    assert_uint_in_range(seen.bytes_used, 1, 512);
    assert_int_equal(seen.errno_after, EXDEV);
    assert_true(sigismember(&seen.mask, SIGTERM) && !sigismember(&seen.mask, SIGSEGV));

    /* Outside a handler, no return from a signal puts these two back. */
    assert_ok(mid_sampler_run(sampler, AMPLE_NS, use_much_stack_and_fault, NULL));
    assert_true(sigismember(&seen.mask, SIGTERM));
    pthread_sigmask(SIG_BLOCK, NULL, &seen.mask);
    assert_false(sigismember(&seen.mask, SIGTERM));
    assert_int_equal(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &stack), 0);
    assert_ptr_equal(stack.ss_sp, signal_stack);
    mid_sampler_destroy(sampler);
}

#define STACK_TESTS cmocka_unit_test(a_sample_leaves_the_signal_stack_alone_even_if_it_faults)
#else
#define STACK_TESTS
#endif

RUN_TESTS(cmocka_unit_test(bad_calls_are_refused),
          cmocka_unit_test(slow_samples_keep_to_their_share_and_go_on),
          cmocka_unit_test(with_no_elapsed_time_the_share_is_of_wall_time),
          cmocka_unit_test(one_threads_debt_is_not_anothers_and_cheap_samples_have_none),
          cmocka_unit_test(each_sample_that_runs_has_its_own_memory_until_all_is_in_use),
          STACK_TESTS)
