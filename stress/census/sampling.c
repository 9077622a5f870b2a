/* The native methods of Census.java: a sample at each instruction, or at each tick of a timer. */
#include "record.h"
#include "stepping.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define TICK_SIGNAL SIGPROF
#define TICK_NS 97000

#define NATIVE(name, ...)                                                                          \
    JNIEXPORT void JNICALL Java_census_Census_##name(__VA_ARGS__);                                 \
    JNIEXPORT void JNICALL Java_census_Census_##name(__VA_ARGS__)

static mid_registry *the_registry;
static mid_hotspot *the_binding;
static mid_samples *the_samples;

/* One thread is sampled at a time. */
static volatile uint64_t workload, previous_pc, previous_hash;
static volatile int64_t steps_left;
static timer_t timer;

static uint64_t hash_of(const mid_hotspot_stack *stack)
{
    uint64_t hash = stack->carrier_count;
    for (size_t i = 0; i < stack->count; i++) {
        const uint64_t place = (uint64_t)(uint32_t)stack->locations[i] << 8 | stack->kinds[i];
        hash = (hash ^ stack->ids[i]) * UINT64_C(0xD6E8FEB86659FD93);
        hash = (hash ^ hash >> 32 ^ place) * UINT64_C(0xD6E8FEB86659FD93);
    }
    return stack->count > 0 ? hash | 1 : 0;
}

static void sample(void *ucontext, bool is_step)
{
    static mid_id ids[DEEPEST];
    static int32_t locations[DEEPEST];
    static struct stack_label of_stack;
    mid_hotspot_stack stack = {
        .size = sizeof stack, DEEPEST, ids, locations, .kinds = of_stack.kinds};
    mid_section section;
    mid_read_begin(the_registry, mid_samples_agent(the_samples), &section);
    mid_hotspot_sample(the_binding, &section, ucontext, &stack);
    of_stack.hash = hash_of(&stack);
    of_stack.carrier_count = stack.carrier_count;
    if (of_stack.hash && of_stack.hash != previous_hash)
        mid_samples_add(the_samples,
                        &(mid_sample){.size = sizeof(mid_sample),
                                      ids,
                                      locations,
                                      stack.count,
                                      &of_stack,
                                      offsetof(struct stack_label, kinds) + stack.count,
                                      .kind = ENTRY_STACK});
    mid_read_end(&section);
    const struct sample_label label = {workload,      is_step,     pc_of(ucontext), stack.outcome,
                                       of_stack.hash, previous_pc, previous_hash};
    mid_samples_add(the_samples, &(mid_sample){.size = sizeof(mid_sample),
                                               .label = &label,
                                               .label_size = sizeof label,
                                               .kind = ENTRY_SAMPLE});
    previous_pc = is_step ? label.pc : 0;
    previous_hash = is_step ? of_stack.hash : 0;
}

static int64_t cpu_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long count_waits(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* As in a CPU profile, a thread is sampled only if it has been running since the last tick. */
static void on_tick(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    static int64_t last_ns, last_waits;
    if (llabs(cpu_time_ns() - last_ns) > TICK_NS / 2 && count_waits() == last_waits)
        sample(ucontext, false);
    last_waits = count_waits();
    last_ns = cpu_time_ns();
}

static bool on_step(ucontext_t *context)
{
    if (steps_left-- <= 0)
        return false;
    sample(context, true);
    return true;
}

void start_sampling(mid_registry *registry, mid_hotspot *binding, mid_samples *samples)
{
    the_registry = registry, the_binding = binding, the_samples = samples;
    const struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    require(!sigaction(TICK_SIGNAL, &action, NULL), "handle the timer's signal");
    prepare_stepping(on_step);
}

NATIVE(startStepping, JNIEnv *jni, jclass type, jint number, jlong most_steps)
{
    (void)jni, (void)type;
    workload = (uint64_t)number, previous_hash = 0, steps_left = most_steps;
    start_stepping();
}

NATIVE(stopStepping, JNIEnv *jni, jclass type)
{
    (void)jni, (void)type;
    steps_left = 0;
}

/* On wall time, since the kernel checks a timer of CPU time only at its own tick. */
NATIVE(startTimer, JNIEnv *jni, jclass type, jint number)
{
    (void)jni, (void)type;
    workload = (uint64_t)number, previous_hash = 0;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = gettid();
    const struct itimerspec period = {{0, TICK_NS}, {0, TICK_NS}};
    require(!timer_create(CLOCK_MONOTONIC, &event, &timer) &&
                !timer_settime(timer, 0, &period, NULL),
            "start the timer");
}

NATIVE(stopTimer, JNIEnv *jni, jclass type)
{
    (void)jni, (void)type;
    timer_delete(timer);
}

/* For the workloads: a native method that calls Java back. */
NATIVE(callThroughJni, JNIEnv *jni, jclass type, jobject body)
{
    (void)type;
    jmethodID run = (*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, body), "run", "()V");
    (*jni)->CallVoidMethod(jni, body, run);
}
