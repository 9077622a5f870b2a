/* Sampling and capturing, as a profiler does. */
#include "hotspot_probe.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define PAGE 4096
#define PAINT 0xA5
#define PAINTED_BYTES 32768

static atomic_long named_signals, handled_faults;
static struct sigaction of_the_jvm[NSIG];

static mid_status sample(const void *ucontext, mid_hotspot_stack *stack)
{
    mid_section section;
    stack->size = sizeof *stack;
    begin_section(&section);
    mid_status status = mid_hotspot_sample(binding, &section, ucontext, stack);
    mid_read_end(&section);
    return status;
}

NATIVE(void, sample, jlongArray ids, jintArray locations, jlongArray theirs, jintArray results)
{
    const jint capacity = (*jni)->GetArrayLength(jni, ids);
    jlong *our_ids = (*jni)->GetLongArrayElements(jni, ids, NULL);
    jint *our_locations = (*jni)->GetIntArrayElements(jni, locations, NULL);
    jlong *frames = (*jni)->GetLongArrayElements(jni, theirs, NULL);
    mid_hotspot_stack stack = {
        .capacity = (size_t)capacity, .ids = (mid_id *)our_ids, .locations = our_locations};
    const mid_status status = sample(NULL, &stack);
    jint their_count;
    require(!(*host)->GetStackTrace(host, NULL, 0, capacity, (void *)frames, &their_count));
    (*jni)->ReleaseLongArrayElements(jni, ids, our_ids, 0);
    (*jni)->ReleaseIntArrayElements(jni, locations, our_locations, 0);
    (*jni)->ReleaseLongArrayElements(jni, theirs, frames, 0);
    (*jni)->SetIntArrayRegion(jni, results, 0, 4,
                              (jint[]){status, stack.outcome, (jint)stack.count, their_count});
}

static void *sample_here(void *stack)
{
    require(!sample(NULL, stack));
    return NULL;
}

static void *attach_and_sample(void *stack)
{
    void *jni;
    require(!(*real_vm)->AttachCurrentThread(real_vm, &jni, NULL));
    sample_here(stack);
    require(!(*real_vm)->DetachCurrentThread(real_vm));
    return NULL;
}

NATIVE(jint, outcomeOnNativeThread, jboolean attached)
{
    pthread_t thread;
    mid_id id;
    mid_hotspot_stack stack = {.capacity = 1, .ids = &id};
    require(!pthread_create(&thread, NULL, attached ? attach_and_sample : sample_here, &stack) &&
            !pthread_join(thread, NULL) && stack.count == 0);
    return stack.outcome;
}

static __attribute__((noinline)) uintptr_t paint_stack(void)
{
    volatile unsigned char below[PAINTED_BYTES];
    for (size_t i = 0; i < sizeof below; i++)
        below[i] = PAINT;
    uintptr_t lowest = (uintptr_t)below;
    __asm__("" : "+r"(lowest)); /* or the compiler would object to its leaving the function */
    return lowest;
}

NATIVE(jint, stackBytesOfSample)
{
    mid_id ids[8];
    mid_hotspot_stack stack = {.size = sizeof stack, .capacity = 8, .ids = ids};
    mid_section section;
    begin_section(&section);
    mid_hotspot_sample(NULL, NULL, NULL, NULL); /* the dynamic linker's stack does not count */
    const volatile unsigned char *painted = (const unsigned char *)paint_stack();
    require(!mid_hotspot_sample(binding, &section, NULL, &stack) && stack.count > 0);
    jint untouched = 0;
    while (painted[untouched] == PAINT)
        untouched++;
    mid_read_end(&section);
    return PAINTED_BYTES - untouched;
}

static void on_timer(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    mid_id ids[64];
    mid_hotspot_stack stack = {.capacity = 64, .ids = ids};
    const mid_status status = sample(ucontext, &stack);
    require(status == MID_OK || (status == MID_E_DETACHED && stack.count == 0));
    named_signals += stack.count > 0 && ids[0] != 0;
}

NATIVE(void, sampleBySignals, jboolean on)
{
    const struct sigaction action = {.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_RESTART};
    const struct timeval interval = {.tv_usec = on ? 1000 : 0};
    require(!sigaction(SIGPROF, &action, NULL) &&
            !setitimer(ITIMER_PROF, &(struct itimerval){interval, interval}, NULL));
}

NATIVE(jlong, namedSignals)
{
    return named_signals;
}

/* With a stride of over 8, each word is followed by its kind, and only kind 0 is a method. */
NATIVE(jint, capture, jlongArray words, jint count, jint stride)
{
    jlong *methods = (*jni)->GetLongArrayElements(jni, words, NULL);
    const mid_frames frames = {.size = sizeof frames,
                               .words = methods,
                               .count = (size_t)count,
                               .stride = (size_t)stride,
                               .kinds = stride > 8 ? methods + 1 : NULL};
    mid_section section;
    begin_section(&section);
    const mid_status status = mid_hotspot_capture(binding, &section, &frames);
    mid_read_end(&section);
    (*jni)->ReleaseLongArrayElements(jni, words, methods, 0);
    return status;
}

NATIVE(jlong, idOf, jlong word)
{
    return (jlong)mid_hotspot_id_of(binding, registry, agent, (const void *)word);
}

NATIVE(jlong, idOfWithFaultsBlocked, jlong word)
{
    sigset_t all, before, after;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const mid_id id = mid_hotspot_id_of(binding, registry, agent, (const void *)word);
    pthread_sigmask(SIG_SETMASK, &before, &after);
    require(sigismember(&after, SIGSEGV) && sigismember(&after, SIGBUS));
    return (jlong)id;
}

NATIVE(jint, lineAt, jlong id, jint location)
{
    mid_section section;
    mid_method_info info;
    begin_section(&section);
    require(!mid_resolve(&section, (mid_id)id, &info, sizeof info));
    const uint32_t line = mid_line_at(&info, location);
    mid_read_end(&section);
    return (jint)line;
}

NATIVE(jlong, unreadablePage)
{
    return (jlong)mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

NATIVE(jlong, pageOfEmptyFile)
{
    return (jlong)mmap(NULL, PAGE, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
}

NATIVE(jlong, pageFullOf, jlong word)
{
    jlong *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < PAGE / sizeof *page; i++)
        page[i] = word ? word : (jlong)page;
    return (jlong)page;
}

static void on_fault(int signal, siginfo_t *info, void *ucontext)
{
    if (mid_hotspot_handle_fault(ucontext))
        handled_faults++;
    else
        of_the_jvm[signal].sa_sigaction(signal, info, ucontext);
}

static void go_before_the_jvm(int signal)
{
    require(!sigaction(signal, NULL, &of_the_jvm[signal]));
    struct sigaction ours = of_the_jvm[signal];
    ours.sa_sigaction = on_fault;
    require(!sigaction(signal, &ours, NULL));
}

NATIVE(void, installFaultHandler)
{
    go_before_the_jvm(SIGSEGV);
    go_before_the_jvm(SIGBUS);
}

NATIVE(jlong, handledFaults)
{
    return handled_faults;
}
