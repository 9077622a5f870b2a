#include "support.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

void sleep_ms(long milliseconds)
{
    struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    nanosleep(&time, NULL);
}

FILE *open_file(const char *path, const char *mode)
{
    FILE *file = path ? fopen(path, mode) : tmpfile();
    if (!file) {
        perror(path);
        abort();
    }
    return file;
}

uint64_t process_bytes(enum process_size which)
{
    uint64_t pages[2] = {0};
    FILE *statm = open_file("/proc/self/statm", "r");
    assert_int_equal(fscanf(statm, "%" SCNu64 " %" SCNu64, &pages[MAPPED], &pages[RESIDENT]), 2);
    fclose(statm);
    return pages[which] * (uint64_t)sysconf(_SC_PAGESIZE);
}

mid_registry *create_with(mid_registry_options options)
{
    options.size = sizeof options;
    mid_registry *registry = NULL;
    assert_ok(mid_registry_create(&options, &registry));
    return registry;
}

mid_registry *create_stepped(uint32_t flags)
{
    return create_with((mid_registry_options){.flags = flags | MID_HOST_COLLECTS});
}

void destroy(mid_registry *registry)
{
    assert_ok(mid_registry_destroy(registry));
}

void collect(mid_registry *registry)
{
    assert_ok(mid_collect(registry));
}

mid_stats stats_of(mid_registry *registry)
{
    mid_stats stats;
    assert_ok(mid_registry_stats(registry, &stats, sizeof stats));
    return stats;
}

mid_memory memory_of(mid_registry *registry)
{
    mid_memory memory;
    assert_ok(mid_memory_usage(registry, &memory, sizeof memory));
    return memory;
}

mid_status try_load(mid_registry *registry, mid_loader loader, mid_handle first_handle,
                    struct loaded *loaded)
{
    static const mid_line lines[] = {{0, 10}, {5, 11}};
    char class_name[32], names[CLASS_METHODS][32];
    mid_method_def methods[CLASS_METHODS];
    for (size_t i = 0; i < CLASS_METHODS; i++) {
        snprintf(names[i], sizeof names[i], "m%" PRIuPTR, first_handle + i);
        methods[i] =
            (mid_method_def){first_handle + i, names[i], "()V", lines, COUNT_OF(lines), 1, 0};
    }
    snprintf(class_name, sizeof class_name, "C%" PRIuPTR, first_handle);
    mid_class_def def = {sizeof def, loader, class_name, "C.java", (void *)first_handle, NULL};
    return mid_class_register(registry, &def, methods, CLASS_METHODS, sizeof *methods, loaded->ids,
                              &loaded->klass);
}

struct loaded load_in(mid_registry *registry, mid_loader loader, mid_handle first_handle)
{
    struct loaded loaded;
    assert_ok(try_load(registry, loader, first_handle, &loaded));
    return loaded;
}

struct loaded load(mid_registry *registry, mid_handle first_handle)
{
    return load_in(registry, MID_NO_LOADER, first_handle);
}

mid_id load_one(mid_registry *registry, const char *class_name, const mid_method_def *method,
                mid_class *klass)
{
    mid_id id = 0;
    mid_class ignored;
    mid_class_def def = {.size = sizeof def, .name = class_name};
    assert_ok(mid_class_register(registry, &def, method, method != NULL, sizeof *method, &id,
                                 klass ? klass : &ignored));
    return id;
}

struct loaded churn(mid_registry *registry, mid_agent capturer, mid_handle first_handle)
{
    struct loaded loaded = load(registry, first_handle);
    if (capturer != MID_NO_AGENT)
        assert_int_equal(capture(registry, capturer, first_handle), loaded.ids[0]);
    assert_ok(mid_class_unload(registry, loaded.klass));
    collect(registry);
    return loaded;
}

mid_agent attach(mid_registry *registry, const char *name, mid_unload_callback *on_unload,
                 void *context)
{
    mid_agent agent = MID_NO_AGENT;
    mid_agent_options options = {sizeof options, name, on_unload, context};
    assert_ok(mid_agent_attach(registry, &options, &agent));
    return agent;
}

mid_agent attach_holder(mid_registry *registry)
{
    return attach(registry, "holder", mid_hold_if_captured, NULL);
}

mid_agent attach_without_callback(mid_registry *registry)
{
    return attach(registry, "legacy", NULL, NULL);
}

mid_section begin(mid_registry *registry, mid_agent agent)
{
    mid_section section;
    assert_ok(mid_read_begin(registry, agent, &section));
    return section;
}

mid_id capture(mid_registry *registry, mid_agent agent, mid_handle handle)
{
    mid_id id = 1;
    mid_section section = begin(registry, agent);
    assert_ok(mid_capture(&section, &handle, 1, sizeof handle, &id));
    mid_read_end(&section);
    return id;
}

void flush(mid_registry *registry, mid_agent agent)
{
    mid_ticket ticket = 0;
    assert_ok(mid_ticket_take(registry, agent, &ticket));
    assert_ok(mid_ticket_release(registry, agent, ticket));
}

static mid_method_info resolve_every_way(mid_registry *registry, mid_id id)
{
    static const mid_status statuses[] = {MID_E_INVALID, MID_OK, MID_OK, MID_E_STALE};
    mid_method_info info;
    /* Enough copies to take the vector paths and the scalar one. */
    mid_id ids[16 + 4 + 1];
    mid_handle handles[COUNT_OF(ids)];
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        ids[i] = id;
    mid_section section = begin(registry, MID_NO_AGENT);
    mid_status status = mid_resolve(&section, id, &info, sizeof info);
    assert_ok(mid_resolve_handles(&section, ids, COUNT_OF(ids), handles));
    mid_read_end(&section);
    assert_int_equal(status, statuses[info.state]);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        assert_int_equal(handles[i], info.handle);
    assert_int_equal(info.handle != 0, info.state == MID_LIVE);
    return info;
}

mid_state state_of(mid_registry *registry, mid_id id)
{
    return resolve_every_way(registry, id).state;
}

mid_handle handle_of(mid_registry *registry, mid_id id)
{
    return resolve_every_way(registry, id).handle;
}

const char *name_of(mid_registry *registry, mid_id id)
{
    static char buffer[512];
    mid_method_info info;
    assert_ok(mid_resolve_copy(registry, id, buffer, sizeof buffer, &info, sizeof info));
    return info.name;
}

void stall_here(struct stall *stall)
{
    stall->arrivals++;
    while (!stall->released)
        sleep_ms(1);
}

mid_answer stalling_callback(void *stall, const mid_unloaded_block *block)
{
    stall_here(stall);
    return mid_hold_if_captured(NULL, block);
}

void stall_on_notice(void *stall, mid_class klass, void *cookie)
{
    (void)klass, (void)cookie;
    stall_here(stall);
}

void count_notice(void *counter, mid_class klass, void *cookie)
{
    (void)klass;
    (void)cookie;
    ++*(atomic_int *)counter;
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state ^ *state >> 33) * UINT64_C(0xFF51AFD7ED558CCD) ^ *state >> 29;
}
