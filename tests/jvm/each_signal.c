/*
 * A profiler of the main thread in which a sample is one signal. The agent's weights cannot say how
 * many stacks it has walked, since it skips signals to stay within its budget.
 */
#include <methodid/hotspot.h>
#include <methodid/samples.h>

#include <inttypes.h>
#include <jvmti.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define DEEPEST 256

static mid_registry *registry;
static mid_hotspot *binding;
static mid_samples *samples;
static timer_t timer;
static struct itimerspec pause_after_sample;

static void on_signal(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    static mid_id ids[DEEPEST];
    static int32_t locations[DEEPEST];
    mid_hotspot_stack stack = {.size = sizeof stack, DEEPEST, ids, locations};
    mid_section section;
    mid_read_begin(registry, mid_samples_agent(samples), &section);
    mid_hotspot_sample(binding, &section, ucontext, &stack);
    mid_samples_add(
        samples,
        &(mid_sample){
            .size = sizeof(mid_sample), ids, locations, stack.count, .kind = stack.outcome});
    mid_read_end(&section);
    /* Only now, so that the thread gets on however long a sample takes. */
    timer_settime(timer, 0, &pause_after_sample, NULL);
}

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)thread;
    JavaVM *vm;
    (*jni)->GetJavaVM(jni, &vm);
    const mid_hotspot_options options = {.size = sizeof options, .flags = MID_HOTSPOT_LINES};
    const mid_samples_options room = {.size = sizeof room, .byte_limit = MID_MAX_SAMPLES_BYTES};
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = gettid();
    if (mid_hotspot_share(vm, &options, &registry, &binding, NULL) != MID_OK ||
        mid_samples_create(registry, &room, &samples) != MID_OK ||
        sigaction(SIGPROF, &action, NULL) || timer_create(CLOCK_MONOTONIC, &event, &timer) ||
        timer_settime(timer, 0, &pause_after_sample, NULL))
        abort();
}

static bool write_stack(void *file, const mid_sampled_stack *stack)
{
    fputs(stack->kind == MID_HOTSPOT_WHOLE           ? "[main tid=1]"
          : stack->kind == MID_HOTSPOT_NO_JAVA_FRAME ? "[no_Java_frame]"
                                                     : "[not_whole]",
          file);
    for (size_t i = stack->depth; i-- > 0;) {
        const mid_sampled_frame *frame = stack->frames[i];
        fprintf(file, ";%s.%s", frame->method->class_name, frame->method->name);
        if (frame->line)
            fprintf(file, ":%" PRIu32, frame->line);
    }
    fprintf(file, " %" PRIu64 "\n", stack->count);
    return true;
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    timer_delete(timer);
    FILE *file = fopen("out.collapsed", "we");
    if (!file || mid_samples_flush(samples, write_stack, file) != MID_OK || fclose(file))
        abort();
}

/* The option is the pause between two samples, in microseconds. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    pause_after_sample.it_value.tv_nsec = 1000 * strtol(options, NULL, 10);
    jvmtiEnv *jvmti;
    const jvmtiEventCallbacks callbacks = {.VMInit = on_init, .VMDeath = on_death};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}
