/*
 * A CPU profiler on the low-level calls: it prints the top method of each sample. With the option
 * `no-callback` it shows what a closed gate does. docs/own-table.md quotes the marked part.
 */
#include <methodid/diagnostics.h>
#include <methodid/hotspot.h>
#include <methodid/sampler.h>

#include <inttypes.h>
#include <jvmti.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#define MOST_SAMPLES 65536

/* methodid: begin */
static mid_registry *registry;
static mid_hotspot *hotspot;
static mid_agent agent;
static mid_sampler *sampler;
/* It never flushes, so it holds the methods that it has sampled until it detaches. */
static mid_agent_options self = {sizeof self, "leaf-profiler", mid_hold_if_captured, NULL};
static _Atomic mid_id leaves[MOST_SAMPLES];
static atomic_uint samples;

static void take_sample(void *ucontext, void *scratch)
{
    (void)scratch;
    mid_id leaf;
    mid_hotspot_stack stack = {.size = sizeof stack, .capacity = 1, .ids = &leaf};
    mid_section section;
    if (mid_read_begin(registry, agent, &section) == MID_OK &&
        mid_hotspot_sample(hotspot, &section, ucontext, &stack) == MID_OK && stack.count && leaf)
        leaves[samples++ % MOST_SAMPLES] = leaf; /* inside the section */
    mid_read_end(&section);
}

static void on_sigprof(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    mid_sampler_run(sampler, 4000000, take_sample, ucontext); /* the interval, in nanoseconds */
}

static void start(JavaVM *vm) /* in VMInit or Agent_OnAttach */
{
    const char *reason = "no room for another agent";
    const struct sigaction action = {.sa_sigaction = on_sigprof,
                                     .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    if (mid_hotspot_share(vm, NULL, &registry, &hotspot, &reason) != MID_OK ||
        mid_agent_attach(registry, &self, &agent) != MID_OK ||
        mid_sampler_create(NULL, &sampler) != MID_OK)
        fprintf(stderr, "cannot sample this JVM: %s\n", reason);
    else if (sigaction(SIGPROF, &action, NULL) == 0)
        setitimer(ITIMER_PROF, &(struct itimerval){{0, 4000}, {0, 4000}}, NULL);
}

static void print_leaves(void) /* in VMDeath */
{
    for (size_t i = 0; i < MOST_SAMPLES && leaves[i]; i++) {
        char names[4096];
        mid_method_info info;
        mid_resolve_copy(registry, leaves[i], names, sizeof names, &info, sizeof info);
        printf("leaf %s.%s%s\n", info.class_name, info.name,
               info.state == MID_LIVE ? "" : " (unloaded)");
    }
}
/* methodid: end */

static void print_retained(const char *when)
{
    mid_stats stats;
    if (mid_registry_stats(registry, &stats, sizeof stats) == MID_OK)
        printf("%s its detach, %" PRIu64 " unloaded methods have their names\n", when,
               stats.unloaded_methods);
}

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)thread;
    JavaVM *vm;
    (*jni)->GetJavaVM(jni, &vm);
    start(vm);
}

/* It does not release the registry, since a signal may still be on its way. */
static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    print_leaves();
    mid_report_write(registry, MID_REPORT_TEXT, stdout);
    print_retained("before");
    mid_agent_detach(registry, agent);
    print_retained("after");
    fflush(stdout);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    if (options && strcmp(options, "no-callback") == 0)
        self.on_unload = NULL;
    jvmtiEnv *jvmti;
    jvmtiEventCallbacks callbacks = {.VMInit = on_init, .VMDeath = on_death};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}
