/* One method's whole life, with this program as both the runtime and the profiler. */
#include <methodid/methodid.h>

#include <stdio.h>
#include <stdlib.h>

static void check(mid_status status)
{
    if (status != MID_OK) {
        fprintf(stderr, "methodid: %s\n", mid_status_text(status));
        exit(1);
    }
}

static void show(mid_registry *registry, mid_id id)
{
    static const char *const states[] = {"invalid", "live", "unloaded", "stale"};
    char names[256];
    mid_method_info info;
    mid_status status = mid_resolve_copy(registry, id, names, sizeof names, &info, sizeof info);
    printf("%-8s %s\n", states[info.state], status == MID_OK ? info.name : "(no name)");
}

int main(void)
{
    mid_registry *registry;
    mid_registry_options options = {.size = sizeof options,
                                    .flags = MID_RECLAIM | MID_HOST_COLLECTS};
    check(mid_registry_create(&options, &registry));

    /* The profiler attaches. */
    mid_agent agent;
    mid_agent_options profiler = {sizeof profiler, "minimal", mid_hold_if_captured, NULL};
    check(mid_agent_attach(registry, &profiler, &agent));

    /* The runtime loads a class. */
    mid_class klass;
    mid_class_def def = {.size = sizeof def, .name = "Greeter"};
    mid_method_def method = {.handle = 0x1000, .name = "greet"};
    check(mid_class_register(registry, &def, &method, 1, sizeof method, NULL, &klass));

    /* The profiler takes a sample. These three calls are safe in a signal handler. */
    mid_id sample;
    mid_section section;
    check(mid_read_begin(registry, agent, &section));
    check(mid_capture(&section, &method.handle, 1, sizeof method.handle, &sample));
    mid_read_end(&section);
    show(registry, sample); /* live     greet */

    /* The class unloads, but the profiler holds what it captured. */
    check(mid_class_unload(registry, klass));
    check(mid_collect(registry));
    mid_ticket ticket;
    check(mid_ticket_take(registry, agent, &ticket));
    show(registry, sample); /* unloaded greet */

    /* The profile is written, so the block can go. The ID never names anything else. */
    check(mid_ticket_release(registry, agent, ticket));
    check(mid_collect(registry));
    show(registry, sample); /* stale    (no name) */

    check(mid_registry_destroy(registry));
    return 0;
}
