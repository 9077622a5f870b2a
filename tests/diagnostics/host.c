/* A host for the tools that watch from outside: the sanitizers, gdb and a JSON parser. */
#include "support.h"

#define METADATA_SIZE 4242

int __asan_address_is_poisoned(const volatile void *address) __attribute__((weak));

static mid_registry *registry;
static volatile mid_id saved_id;

static void free_cookie(void *context, mid_class klass, void *cookie)
{
    (void)context;
    (void)klass;
    /* load() gives its classes small numbers for cookies. */
    if ((uintptr_t)cookie > UINT16_MAX)
        free(cookie);
}

/* The registry has the only pointer to the method's metadata. */
static mid_class load_with_metadata(bool as_cookie)
{
    void *metadata = malloc(METADATA_SIZE);
    mid_method_def method = {(mid_handle)metadata, "run", "()V", &(mid_line){0, 1}, 1, 0, 0};
    mid_class_def def = {sizeof def, .name = "Plugin", .cookie = as_cookie ? metadata : NULL};
    mid_class klass;
    assert_ok(mid_class_register(registry, &def, &method, 1, sizeof method, NULL, &klass));
    return klass; /* NOLINT(clang-analyzer-unix.Malloc): the handle owns it */
}

static void *retain(void *unused)
{
    registry = create_with(
        (mid_registry_options){.flags = MID_HOST_COLLECTS, .on_metadata_free = free_cookie});
    mid_loader loader;
    assert_ok(mid_loader_register(registry, "app", &loader));
    assert_ok(mid_pin(registry, attach_holder(registry), load_in(registry, loader, 10).ids[0]));
    assert_ok(mid_loader_unload(registry, loader));
    load_with_metadata(false);
    assert_ok(mid_class_unload(registry, load_with_metadata(true)));
    collect(registry);
    return unused;
}

static void *forget_handle(void *unused)
{
    retain(unused);
    assert_ok(mid_class_unload(registry, load_with_metadata(false)));
    return unused;
}

static void *forget_cookie(void *unused)
{
    registry = create_stepped(0);
    assert_ok(mid_class_unload(registry, load_with_metadata(true)));
    collect(registry);
    return unused;
}

/* On a thread that ends, so that no stale copy of a pointer on a stack hides a leak. */
static void check_leaks_after(void *(*scenario)(void *))
{
    pthread_join(start_thread(scenario, NULL), NULL);
    bool leaked;
    mid_status status = mid_leak_check(registry, &leaked);
    puts(status != MID_OK ? mid_status_text(status) : leaked ? "leaked" : "clean");
    fflush(stdout);
}

static void use_name_late(uint32_t flags)
{
    registry = create_stepped(flags);
    struct loaded loaded = load(registry, 10);
    mid_method_info info;
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_ok(mid_resolve(&section, loaded.ids[0], &info, sizeof info));
    mid_read_end(&section);
    assert_ok(mid_class_unload(registry, loaded.klass));
    collect(registry);
    printf("%c\n", info.name[0]);
}

static void remember_slab(void *slab, const mid_event *event)
{
    mid_description description;
    if (event->kind == MID_EVENT_ALLOCATE &&
        mid_describe(registry, event->address, &description, sizeof description) == MID_OK &&
        strstr(description.text, "handle slab"))
        *(uintptr_t *)slab = event->address;
}

static void watch_recycled_handles(void)
{
    registry = create_stepped(MID_RECLAIM);
    void *slab = NULL;
    assert_ok(mid_events_start(registry, remember_slab, &slab, 0, NULL, 0));
    churn(registry, MID_NO_AGENT, 10);
    printf("freed %d, ", __asan_address_is_poisoned(slab));
    load(registry, 20);
    printf("reused %d, ", __asan_address_is_poisoned(slab));
    destroy(registry);
    printf("unmapped %d\n", __asan_address_is_poisoned(slab));
}

static void write_report(mid_report_format format)
{
    registry = create_stepped(MID_RECLAIM);
    mid_agent profiler = attach(registry, "cpu profiler", mid_hold_if_captured, NULL);
    churn(registry, profiler, 100);
    flush(registry, profiler);
    mid_loader loader;
    assert_ok(mid_loader_register(registry, "scripts \"v2\"", &loader));
    load_in(registry, loader, 200);
    capture(registry, profiler, 200);
    assert_ok(mid_loader_unload(registry, loader));
    collect(registry);
    attach_without_callback(registry);
    churn(registry, MID_NO_AGENT, 3000);
    assert_ok(mid_report_write(registry, format, stdout));
}

static void print_event(void *context, const mid_event *event)
{
    static const char *const kinds[] = {
        "allocate",      "resize",         "free",         "class register", "class unload",
        "class reclaim", "block register", "block unload", "block stale",    "block reclaim"};
    (void)context;
    printf("%-15s %-10s %#14jx %4zu -> %zu\n", kinds[event->kind], mid_tag_name(event->tag),
           event->address, event->old_size, event->size);
}

static void print_events(void)
{
    registry = create_stepped(MID_RECLAIM);
    churn(registry, MID_NO_AGENT, 10);
    assert_ok(mid_events_start(registry, print_event, NULL, 0, NULL, 0));
    churn(registry, MID_NO_AGENT, 10);
}

static void crash_with_an_id(void)
{
    registry = create_stepped(0);
    saved_id = churn(registry, MID_NO_AGENT, 10).ids[1];
    if (saved_id)
        __builtin_trap();
}

int main(int argc, char **argv)
{
    const char *scenario = argc == 2 ? argv[1] : "";
    if (strcmp(scenario, "retain") == 0)
        check_leaks_after(retain);
    else if (strcmp(scenario, "forget-handle") == 0)
        check_leaks_after(forget_handle);
    else if (strcmp(scenario, "forget-cookie") == 0)
        check_leaks_after(forget_cookie);
    else if (strcmp(scenario, "late-name-retained") == 0)
        use_name_late(0);
    else if (strcmp(scenario, "late-name-reclaimed") == 0)
        use_name_late(MID_RECLAIM);
    else if (strcmp(scenario, "recycled") == 0)
        watch_recycled_handles();
    else if (strcmp(scenario, "text") == 0)
        write_report(MID_REPORT_TEXT);
    else if (strcmp(scenario, "json") == 0)
        write_report(MID_REPORT_JSON);
    else if (strcmp(scenario, "events") == 0)
        print_events();
    else if (strcmp(scenario, "crash") == 0)
        crash_with_an_id();
    else
        return 2;
    return 0;
}
