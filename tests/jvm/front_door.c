/* The native half of programs/FrontDoor.java. As an agent, it opens the door before VMInit. */
#include <methodid/jvm.h>

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NATIVE(type, name, ...)                                                                    \
    JNIEXPORT type Java_workloads_FrontDoor_##name(JNIEnv *jni, jclass door, ##__VA_ARGS__);       \
    type Java_workloads_FrontDoor_##name(__attribute__((unused)) JNIEnv *jni,                      \
                                         __attribute__((unused)) jclass door, ##__VA_ARGS__)

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

#define ONE_SAMPLE SIGURG
#define STORM SIGPROF
#define AMPLE_NS UINT64_C(1000000000000)
#define PAINT 0xA5

enum place {
    IN_NATIVE_METHOD,
    IN_HANDLER,
    ON_OTHER_THREAD,
};

static mid_jvm *launched;
static const char *reason;
static _Thread_local struct {
    mid_jvm *jvm;
    mid_jvm_event event;
    mid_status status;
} current;

static struct {
    mid_jvm *jvms[2];
    _Atomic uint64_t accepted[2], signals;
    atomic_bool is_over;
    pthread_t target, sender;
} storm;

static unsigned char signal_stack[1 << 16];
static size_t stack_used;

static void on_one_sample(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    current.event.ucontext = ucontext;
    current.status = mid_jvm_record(current.jvm, &current.event);
}

static void on_storm(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    for (size_t i = 0; i < 2; i++)
        storm.accepted[i] += mid_jvm_sample(storm.jvms[i], ucontext, "s", 1, 1) != MID_E_DETACHED;
    storm.signals++;
}

static __attribute__((noinline)) uintptr_t frame_of_callee(void)
{
    return (uintptr_t)__builtin_frame_address(0);
}

static void measure_stack(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal, (void)info;
    const size_t top = frame_of_callee() - (uintptr_t)signal_stack;
    mid_jvm_record(storm.jvms[0], &(mid_jvm_event){.size = sizeof(mid_jvm_event), ucontext});
    size_t untouched = 0;
    while (((volatile unsigned char *)signal_stack)[untouched] == PAINT)
        untouched++;
    stack_used = top - untouched;
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
    const struct sigaction action = {.sa_sigaction = handler,
                                     .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    REQUIRE(sigaction(signal, &action, NULL) == 0);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    REQUIRE(mid_jvm_open(vm, NULL, &launched, &reason) == MID_OK && !reason);
    REQUIRE(mid_jvm_sample(launched, NULL, "early", 5, 7) == MID_E_PENDING);
    REQUIRE(mid_jvm_drop(launched, 1) == MID_E_INVALID);
    return JNI_OK;
}

NATIVE(jlong, launched)
{
    return (jlong)launched;
}

NATIVE(jlong, open, jlong flags, jint max_depth, jlong byte_limit, jboolean has_own_registry)
{
    JavaVM *vm;
    mid_jvm *jvm;
    const mid_registry_options own = {.size = sizeof own, .flags = MID_PROVOKE_STALE};
    const mid_jvm_options options = {.size = sizeof options,
                                     .flags = (uint64_t)flags,
                                     .max_depth = (uint32_t)max_depth,
                                     .byte_limit = (uint64_t)byte_limit,
                                     .own_registry = has_own_registry ? &own : NULL};
    (*jni)->GetJavaVM(jni, &vm);
    REQUIRE((mid_jvm_open(vm, &options, &jvm, &reason) == MID_OK) == (jvm != NULL));
    return (jlong)jvm;
}

NATIVE(jstring, reason)
{
    return (*jni)->NewStringUTF(jni, reason ? reason : "");
}

static void *record_in_handler(void *wanted)
{
    memcpy(&current, wanted, sizeof current);
    raise(ONE_SAMPLE);
    return memcpy(wanted, &current, sizeof current);
}

/* Gives the value that names a kept sample, or else minus the status. */
NATIVE(jlong, record, jlong jvm, jint place, jstring label, jlong weight, jlong flags)
{
    const char *text = (*jni)->GetStringUTFChars(jni, label, NULL);
    __typeof__(current) call = {(mid_jvm *)jvm,
                                {.size = sizeof call.event,
                                 .label = text,
                                 .label_size = strlen(text),
                                 .weight = (uint64_t)weight,
                                 .flags = (uint64_t)flags,
                                 .elapsed_ns = AMPLE_NS},
                                MID_OK};
    pthread_t other;
    handle(ONE_SAMPLE, on_one_sample);
    if (place == IN_NATIVE_METHOD)
        call.status = mid_jvm_record(call.jvm, &call.event);
    else if (place == IN_HANDLER)
        record_in_handler(&call);
    else
        REQUIRE(!pthread_create(&other, NULL, record_in_handler, &call) &&
                !pthread_join(other, NULL));
    (*jni)->ReleaseStringUTFChars(jni, label, text);
    return call.event.kept ? (jlong)call.event.kept : -(jlong)call.status;
}

NATIVE(jint, drop, jlong jvm, jlong kept)
{
    return mid_jvm_drop((mid_jvm *)jvm, (mid_kept)kept);
}

struct visit {
    JNIEnv *jni;
    jobject predicate;
};

/* As "weight/count label: leaf:line@loader ...", with a ~ after a frame that has unloaded, any
 * kind as in =C1, and a | before the carrier's frames. */
static bool give_to_java(void *context, const mid_jvm_stack *stack)
{
    static const char *const kinds[] = {"",         "=interpreted", "=C1",   "=C2",
                                        "=inlined", "=native",      "=stub", "=maybe"};
    const struct visit *visit = context;
    JNIEnv *jni = visit->jni;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "%d/%d %s%s:", (int)stack->weight, (int)stack->count, (const char *)stack->label,
            stack->is_kept ? "(kept)" : "");
    for (size_t i = 0; i < stack->depth; i++) {
        const mid_jvm_frame *frame = stack->frames[i];
        fprintf(out, "%s %s", i + stack->carrier_depth == stack->depth ? " |" : "", frame->name);
        if (frame->method)
            fprintf(out, ":%u@%s%s", frame->line, frame->loader,
                    frame->method->state == MID_UNLOADED ? "~" : "");
        fputs(kinds[frame->kind], out);
    }
    fclose(out);
    REQUIRE((*jni)->PushLocalFrame(jni, 4) == JNI_OK);
    jclass type = (*jni)->GetObjectClass(jni, visit->predicate);
    jmethodID test = (*jni)->GetMethodID(jni, type, "test", "(Ljava/lang/Object;)Z");
    const bool is_taken =
        (*jni)->CallBooleanMethod(jni, visit->predicate, test, (*jni)->NewStringUTF(jni, text));
    const bool has_thrown = (*jni)->ExceptionCheck(jni);
    (*jni)->PopLocalFrame(jni, NULL);
    free(text);
    return is_taken && !has_thrown;
}

NATIVE(jint, flush, jlong jvm, jobject predicate)
{
    return mid_jvm_flush((mid_jvm *)jvm, give_to_java, &(struct visit){jni, predicate});
}

NATIVE(jint, peek, jlong jvm, jlong flags, jobject predicate)
{
    return mid_jvm_peek((mid_jvm *)jvm, (uint64_t)flags, give_to_java,
                        &(struct visit){jni, predicate});
}

NATIVE(jint, close, jlong jvm, jint timeout_ms)
{
    return mid_jvm_close((mid_jvm *)jvm, (uint32_t)timeout_ms);
}

NATIVE(jstring, nameOfStatus, jint status)
{
    static const char *const names[] = {[MID_OK] = "ok",
                                        [MID_E_PENDING] = "pending",
                                        [MID_E_INVALID] = "invalid",
                                        [MID_E_DETACHED] = "detached",
                                        [MID_E_TIMEOUT] = "timeout",
                                        [MID_E_IN_CALLBACK] = "in callback",
                                        [MID_E_NO_MEMORY] = "no memory"};
    const bool is_named = (size_t)status < sizeof names / sizeof *names && names[status];
    return (*jni)->NewStringUTF(jni, is_named ? names[status] : mid_status_text(status));
}

NATIVE(jlong, statistic, jlong jvm, jint which)
{
    mid_jvm_stats stats;
    mid_stats registry = {0};
    REQUIRE(mid_jvm_get_stats((mid_jvm *)jvm, &stats, sizeof stats) == MID_OK);
    if (stats.registry)
        REQUIRE(mid_registry_stats(stats.registry, &registry, sizeof registry) == MID_OK);
    const uint64_t values[] = {stats.samples,          stats.lost_samples,
                               stats.waiting_weight,   (uintptr_t)stats.registry,
                               stats.hotspot != NULL,  registry.unloaded_methods,
                               registry.freed_methods, registry.agents};
    return (jlong)values[which];
}

static void *send_storm(void *unused)
{
    while (!storm.is_over) {
        pthread_kill(storm.target, STORM);
        usleep(20);
    }
    return unused;
}

NATIVE(void, startStorm, jlong first, jlong second)
{
    storm = (__typeof__(storm)){{(mid_jvm *)first, (mid_jvm *)second}, .target = pthread_self()};
    handle(STORM, on_storm);
    REQUIRE(pthread_create(&storm.sender, NULL, send_storm, NULL) == 0);
}

NATIVE(jlong, stormSignals)
{
    return (jlong)storm.signals;
}

NATIVE(void, endStorm)
{
    storm.is_over = true;
    pthread_join(storm.sender, NULL);
    signal(STORM, SIG_IGN);
}

NATIVE(jlong, stormAcceptedBy, jint which)
{
    return (jlong)storm.accepted[which];
}

NATIVE(jint, stackUsedBySample, jlong jvm)
{
    stack_t old,
        painted = {memset(signal_stack, PAINT, sizeof signal_stack), 0, sizeof signal_stack};
    storm.jvms[0] = (mid_jvm *)jvm;
    handle(ONE_SAMPLE, measure_stack);
    REQUIRE(sigaltstack(&painted, &old) == 0 && raise(ONE_SAMPLE) == 0);
    REQUIRE(sigaltstack(&old, NULL) == 0);
    return (jint)stack_used;
}

static void require_refusal(JavaVM *vm, mid_jvm_options options, mid_status status,
                            const char *word)
{
    mid_jvm *jvm = (mid_jvm *)vm;
    options.size = options.size ? options.size : sizeof options;
    REQUIRE(mid_jvm_open(vm, &options, &jvm, &reason) == status);
    REQUIRE(!jvm && strstr(reason, word));
}

static void *open_on_other_thread(void *vm)
{
    require_refusal(vm, (mid_jvm_options){0}, MID_E_RUNTIME, "JVM thread");
    mid_registry *registry;
    mid_jvmti *binding;
    REQUIRE(mid_jvmti_share(vm, NULL, &registry, &binding) == MID_E_RUNTIME);
    return NULL;
}

NATIVE(void, checkBadOpens)
{
    static char long_name[MID_MAX_AGENT_NAME_BYTES + 2];
    memset(long_name, 'x', sizeof long_name - 1);
    const mid_registry_options hosted = {.size = sizeof hosted, .flags = MID_HOST_COLLECTS};
    JavaVM *vm;
    (*jni)->GetJavaVM(jni, &vm);
    typedef mid_jvm_options options;
    require_refusal(vm, (options){.size = 1}, MID_E_ARGUMENT, "size");
    require_refusal(vm, (options){.flags = 1 << 20}, MID_E_UNSUPPORTED, "flag");
    require_refusal(vm, (options){.name_flags = 1 << 20}, MID_E_UNSUPPORTED, "flag");
    require_refusal(vm, (options){.flags = MID_JVM_ONLY_HOTSPOT | MID_JVM_ONLY_JVMTI},
                    MID_E_ARGUMENT, "only");
    require_refusal(vm, (options){.max_depth = MID_MAX_SAMPLE_DEPTH + 1}, MID_E_LIMIT, "max_depth");
    require_refusal(vm, (options){.byte_limit = UINT64_MAX}, MID_E_LIMIT, "byte_limit");
    require_refusal(vm, (options){.name = long_name}, MID_E_LIMIT, "name");
    require_refusal(vm, (options){.own_registry = &hosted}, MID_E_ARGUMENT, "MID_HOST_COLLECTS");
    require_refusal(vm, (options){.own_registry = &(mid_registry_options){0}}, MID_E_ARGUMENT,
                    "own_registry");
    REQUIRE(mid_jvm_open(vm, NULL, NULL, &reason) == MID_E_ARGUMENT && reason);
    pthread_t other;
    REQUIRE(!pthread_create(&other, NULL, open_on_other_thread, vm) && !pthread_join(other, NULL));
}

/* For a door that was opened with MID_JVM_NO_SIGNALS. */
NATIVE(void, checkBadSamples, jlong opened)
{
    mid_jvm *jvm = (mid_jvm *)opened;
    mid_jvm_event event = {.size = sizeof event, .flags = 1 << 20};
    REQUIRE(mid_jvm_sample(NULL, NULL, NULL, 0, 1) == MID_E_ARGUMENT);
    REQUIRE(mid_jvm_sample(jvm, NULL, NULL, 1, 1) == MID_E_ARGUMENT);
    REQUIRE(mid_jvm_sample(jvm, &event, NULL, 0, 1) == MID_E_ARGUMENT);
    REQUIRE(mid_jvm_sample(jvm, NULL, "", MID_MAX_LABEL_BYTES + 1, 1) == MID_E_LIMIT);
    REQUIRE(mid_jvm_record(jvm, &event) == MID_E_UNSUPPORTED);
    REQUIRE(mid_jvm_record(jvm, &(mid_jvm_event){0}) == MID_E_ARGUMENT);
    REQUIRE(mid_jvm_flush(jvm, NULL, NULL) == MID_E_ARGUMENT);
    REQUIRE(mid_jvm_close(NULL, 0) == MID_OK);
}
