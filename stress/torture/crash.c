/* What a runtime's crash log can say with mid_describe_registers(). */
#include "crash.h"

#include "threads.h"

#include <methodid/diagnostics.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static mid_registry *registry;

static void on_crash(int number, siginfo_t *info, void *ucontext)
{
    (void)info;
    mid_describe_registers(registry, ucontext, STDERR_FILENO);
    /* The instruction runs again, and this time it kills the process. */
    signal(number, SIG_DFL);
}

static void succeed(mid_status status)
{
    if (status == MID_OK)
        return;
    fprintf(stderr, "methodid-stress: cannot stage the crash: %s\n", mid_status_text(status));
    exit(EXIT_CANNOT_RUN);
}

static mid_id load(const char *class_name, const char *name, mid_handle handle, mid_class *klass)
{
    mid_class_def def = {.size = sizeof def, .name = class_name};
    mid_method_def method = {.handle = handle, .name = name, .signature = "()V"};
    mid_id id;
    succeed(mid_class_register(registry, &def, &method, 1, sizeof method, &id, klass));
    return id;
}

/* In assembly, so that no compiler can drop the values or a sanitizer stop the load. */
static void load_through(mid_handle address, mid_id id, const char *name, mid_handle handle)
{
#if defined(__x86_64__)
    __asm__ volatile("movq (%0), %0" : "+r"(address) : "r"(id), "r"(name), "r"(handle) : "memory");
#else
    __asm__ volatile("ldr %0, [%0]" : "+r"(address) : "r"(id), "r"(name), "r"(handle) : "memory");
#endif
}

void crash_on_purpose(void)
{
    const mid_handle handler = 0x7000100, script = 0x7000200;
    mid_class server_class, script_class;
    succeed(mid_registry_create(NULL, &registry));
    load("demo/Server", "handle", handler, &server_class);
    mid_id id = load("demo/Script1", "run", script, &script_class);
    succeed(mid_class_unload(registry, script_class));

    mid_section section;
    mid_method_info info;
    succeed(mid_read_begin(registry, MID_NO_AGENT, &section));
    succeed(mid_resolve(&section, id, &info, sizeof info));

    fputs("Crashing on purpose: following the handle of an unloaded method, which is 0.\n", stderr);
    require(setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0 ? 0 : errno, "turn off core dumps");
    handle_signal(SIGSEGV, on_crash);
    load_through(info.handle, id, info.name, handler);
    abort();
}
