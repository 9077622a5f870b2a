#include "sampling/connection.h"

#include "base/message.h"
#include "sampling/walker.h"

#include <sys/resource.h>

#define DISCONNECT_MS 5000

/* Under ulimit -v the JVM plans for nearly all of it. A block takes about 400 bytes. */
#define ADDRESS_SPACE_PER_BLOCK ((rlim_t)400 * 64)

static bool check(mid_status status, const char *action)
{
    return status == MID_OK || fail("cannot %s: %s", action, mid_status_text(status));
}

static uint32_t blocks_allowed(void)
{
    struct rlimit address_space;
    getrlimit(RLIMIT_AS, &address_space);
    const rlim_t blocks = address_space.rlim_cur / ADDRESS_SPACE_PER_BLOCK;
    return blocks < MID_MAX_BLOCKS ? (uint32_t)blocks : 0;
}

static bool create_registry(struct recorder *recorder)
{
    const struct options *options = recorder->options;
    const mid_registry_options registry = {
        .size = sizeof registry,
        .flags = MID_TAGGED_IDS | (options->retain ? 0 : MID_RECLAIM) |
                 (options->provoke_stale ? MID_PROVOKE_STALE : 0),
        .held_bytes_limit = options->held_limit,
        .max_blocks = blocks_allowed(),
    };
    return check(mid_registry_create(&registry, &recorder->registry), "create the registry");
}

static bool connect_jvmti(struct recorder *recorder, JavaVM *vm)
{
    const struct options *options = recorder->options;
    const mid_jvmti_options binding = {
        .size = sizeof binding,
        .flags =
            (options->lines ? MID_JVMTI_LINES : 0) | (options->alloc_bytes ? MID_JVMTI_LAZY : 0),
    };
    return check(options->shared
                     ? mid_jvmti_share(vm, &binding, &recorder->registry, &recorder->binding)
                     : mid_jvmti_connect(vm, recorder->registry, &binding, &recorder->binding),
                 "connect to the JVM") &&
           (options->alloc_bytes || call_trace_start(vm, recorder));
}

static bool connect_to_jvm(struct recorder *recorder, JavaVM *vm)
{
    const struct options *options = recorder->options;
    if (options->walker == WALKER_JVMTI)
        return connect_jvmti(recorder, vm);
    const mid_hotspot_options binding = {
        .size = sizeof binding,
        .flags = (options->lines ? MID_HOTSPOT_LINES : 0) |
                 (options->alloc_bytes ? MID_HOTSPOT_NO_SIGNALS : 0),
    };
    const char *reason;
    const mid_status status =
        options->shared
            ? mid_hotspot_share(vm, &binding, &recorder->registry, &recorder->hotspot, &reason)
            : mid_hotspot_connect(vm, recorder->registry, &binding, &recorder->hotspot, &reason);
    if (status == MID_OK)
        return true;
    if (options->walker == WALKER_HOTSPOT)
        return fail("cannot use walker=hotspot: %s", reason);
    say("using walker=jvmti, which costs more and loses more stacks: %s", reason);
    return connect_jvmti(recorder, vm);
}

bool connection_open(struct recorder *recorder, JavaVM *vm)
{
    const struct options *options = recorder->options;
    /* The shared registry reclaims, so there the way to keep every name is to close the gate. */
    const mid_agent_options agent = {
        .size = sizeof agent,
        .name = "methodid-agent",
        .on_unload = options->shared && options->retain ? NULL : mid_hold_if_captured,
    };
    return (options->shared || create_registry(recorder)) && connect_to_jvm(recorder, vm) &&
           check(mid_agent_attach(recorder->registry, &agent, &recorder->agent),
                 "attach to the registry");
}

void connection_close(struct recorder *recorder)
{
    if (recorder->call_trace_events)
        (*recorder->call_trace_events)->DisposeEnvironment(recorder->call_trace_events);
    if (recorder->options->shared) {
        mid_agent_detach(recorder->registry, recorder->agent);
        check(mid_registry_release(recorder->registry, DISCONNECT_MS), "free the registry");
    } else if (check(mid_hotspot_disconnect(recorder->hotspot, DISCONNECT_MS),
                     "free the registry") &&
               check(mid_jvmti_disconnect(recorder->binding, DISCONNECT_MS), "free the registry")) {
        mid_registry_destroy(recorder->registry);
    }
}
