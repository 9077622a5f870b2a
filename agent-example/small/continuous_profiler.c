/* A continuous CPU profiler. Its option is a file, to which it appends stacks each second. */
#include <methodid/jvm.h>

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static mid_jvm *jvm;
static FILE *out;

static void on_sigprof(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    mid_jvm_sample(jvm, ucontext, NULL, 0, 1); /* no label, and a weight of 1 */
}

static bool write_stack(void *file, const mid_jvm_stack *stack)
{
    fputs(ferror(file) ? " (cut)\n" : "", file); /* after half a line, which must not count */
    clearerr(file);
    for (size_t i = stack->depth; i-- > 0;) { /* root first */
        const mid_jvm_frame *frame = stack->frames[i];
        fputs(frame->name, file);
        if (frame->line)
            fprintf(file, ":%u", frame->line);
        fputc(i > 0 ? ';' : ' ', file);
    }
    fprintf(file, "%llu\n", (unsigned long long)stack->weight);
    return fflush(file) == 0 && !ferror(file); /* if not, the next flush has this stack again */
}

static void *flush_each_second(void *file)
{
    while (mid_jvm_flush(jvm, write_stack, file) != MID_E_DETACHED)
        sleep(1);
    return NULL;
}

static jint complain(const char *problem, const char *cause)
{
    fprintf(stderr, "continuous-profiler: %s: %s\n", problem, cause);
    return JNI_ERR;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *file, void *reserved)
{
    (void)reserved;
    struct sigaction action;
    const char *reason;
    pthread_t writer;
    if (sigaction(SIGPROF, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
        return complain("cannot start", "another profiler has SIGPROF");
    if (!file || !(out = fopen(file, "ae")))
        return complain("the option must be a file to append to", file ? strerror(errno) : "none");
    if (mid_jvm_open(vm, NULL, &jvm, &reason) != MID_OK)
        return complain("cannot sample this JVM", reason);
    action = (struct sigaction){.sa_sigaction = on_sigprof,
                                .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    return pthread_create(&writer, NULL, flush_each_second, out) ? JNI_ERR : JNI_OK;
}

jint Agent_OnAttach(JavaVM *vm, char *file, void *reserved) __attribute__((alias("Agent_OnLoad")));

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm)
{
    (void)vm;
    mid_jvm_stats stats;
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    if (mid_jvm_flush(jvm, write_stack, out) != MID_OK)
        complain("the profile is not whole", "some stacks could not be written");
    if (mid_jvm_get_stats(jvm, &stats, sizeof stats) == MID_OK && stats.reason)
        complain("it could not use the HotSpot layer", stats.reason);
    mid_jvm_close(jvm, 1000);
}
