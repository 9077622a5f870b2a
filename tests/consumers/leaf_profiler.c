/* A CPU profiler that prints the top method of each sample. docs/hotspot.md quotes the marked part.
 */
#include <methodid/hotspot.h>

#include <jvmti.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/time.h>

#define DEPTH 64
#define MOST_SAMPLES 4096

static mid_registry *registry;
static mid_agent agent;
static _Atomic mid_id leaves[MOST_SAMPLES];
static atomic_uint samples;

static void store_sample(const mid_hotspot_stack *stack)
{
    leaves[samples++ % MOST_SAMPLES] = stack->ids[0];
}

/* methodid: begin */
static mid_hotspot *hotspot;

static bool start(JavaVM *vm) /* in VMInit or Agent_OnAttach */
{
    const char *reason;
    mid_hotspot_options options = {sizeof options, MID_HOTSPOT_LINES | MID_HOTSPOT_PRECISE_JIT |
                                                       MID_HOTSPOT_HANDLE_FAULTS};
    if (mid_hotspot_connect(vm, registry, &options, &hotspot, &reason) == MID_OK)
        return true;
    fprintf(stderr, "cannot sample this JVM: %s\n", reason); /* or use mid_jvmti_connect() */
    return false;
}

static void on_sigprof(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    mid_id ids[DEPTH];
    int32_t locations[DEPTH];
    mid_hotspot_stack stack = {
        .size = sizeof stack, .capacity = DEPTH, .ids = ids, .locations = locations};
    mid_section section;
    if (mid_read_begin(registry, agent, &section) == MID_OK &&
        mid_hotspot_sample(hotspot, &section, ucontext, &stack) == MID_OK && stack.count > 0)
        store_sample(&stack); /* inside the section; `outcome` says whether it is whole */
    mid_read_end(&section);
}
/* methodid: end */

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)thread;
    JavaVM *vm;
    (*jni)->GetJavaVM(jni, &vm);
    const struct sigaction action = {.sa_sigaction = on_sigprof,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    if (start(vm) && sigaction(SIGPROF, &action, NULL) == 0)
        setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    for (size_t i = 0; i < MOST_SAMPLES && leaves[i]; i++) {
        char names[4096];
        mid_method_info info;
        mid_resolve_copy(registry, leaves[i], names, sizeof names, &info, sizeof info);
        printf("%s.%s%s\n", info.class_name, info.name,
               info.state == MID_LIVE ? "" : " (unloaded)");
    }
    fflush(stdout);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    jvmtiEnv *jvmti;
    jvmtiEventCallbacks callbacks = {.VMInit = on_init, .VMDeath = on_death};
    mid_agent_options self = {sizeof self, "leaves", mid_hold_if_captured, NULL};
    return mid_registry_create(NULL, &registry) || mid_agent_attach(registry, &self, &agent) ||
           (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}
