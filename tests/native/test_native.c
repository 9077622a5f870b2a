/* The calls of methodid/native.h. test_cases.py has the ways in which libraries come and go. */
#include "sightings.h"

#include <methodid/native.h>

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static const char *const plugins[] = {FIRST_PLUGIN, OTHER_PLUGIN};
static const char *const functions[] = {"first_caller", "other_caller"};

static mid_registry *registry;
static mid_native *native;
static mid_agent agent;
static _Thread_local mid_id callers_id;

static void connect_to(mid_registry *created)
{
    registry = created;
    assert_ok(mid_native_connect(registry, &native));
    agent = attach_holder(registry);
}

static mid_native_stats native_stats(void)
{
    mid_native_stats stats;
    assert_ok(mid_native_get_stats(native, &stats, sizeof stats));
    return stats;
}

static void disconnect(void)
{
    assert_ok(mid_native_disconnect(native));
    destroy(registry);
}

static mid_id id_of(void *address, const void *ucontext)
{
    mid_id id = 0;
    mid_section section;
    if (mid_read_begin(registry, agent, &section) == MID_OK)
        mid_native_capture(native, &section, &address, 1, ucontext, &id);
    mid_read_end(&section);
    return id;
}

static __attribute__((noinline)) void capture_caller(void)
{
    callers_id = id_of(__builtin_return_address(0), NULL);
}

static mid_id id_in(void *plugin)
{
    void (**call)(void (*)(void)) = dlsym(plugin, "plugin_call");
    (*call)(capture_caller);
    return callers_id;
}

/* ThreadSanitizer does not see the loader's own lock. */
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static mid_id load_capture_and_unload(size_t which)
{
    pthread_mutex_lock(&loading);
    void *plugin = dlopen(plugins[which], RTLD_NOW);
    pthread_mutex_unlock(&loading);
    const mid_id id = id_in(plugin);
    pthread_mutex_lock(&loading);
    dlclose(plugin);
    pthread_mutex_unlock(&loading);
    return id;
}

static void keep_function(void *name, const mid_native_frame *frame)
{
    snprintf(name, 64, "%s", frame->function);
}

/* Valid until the thread's next call. */
static const char *function_of(mid_id id)
{
    static _Thread_local char name[64];
    const mid_status status = mid_native_symbolize(native, id, keep_function, name);
    return status == MID_OK ? name : mid_status_text(status);
}

static void *address_of(void (*function)(void))
{
    return (void *)(uintptr_t)function;
}

static ucontext_t interrupted_at(void *pc)
{
    ucontext_t context = {0};
#if defined(__x86_64__)
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
#else
    context.uc_mcontext.pc = (uintptr_t)pc;
#endif
    return context;
}

static void let_go(void)
{
    assert_ok(mid_native_refresh(native));
    collect_all(registry);
    flush(registry, agent);
    collect_all(registry);
}

TEST(only_the_interrupted_address_is_not_taken_for_a_return)
{
    connect_to(create_stepped(MID_RECLAIM));
    void *start = address_of(capture_caller);
    const ucontext_t context = interrupted_at(start);
    void *words[] = {start, start, (char *)start + 1};
    mid_id ids[3];
    mid_section section = begin(registry, agent);
    assert_ok(mid_native_capture(native, &section, words, 3, &context, (mid_id *)words));
    mid_read_end(&section);
    memcpy(ids, words, sizeof ids);
    assert_int_equal(ids[0], ids[2]);
    assert_int_equal(info_of(registry, ids[0]).word, info_of(registry, ids[1]).word + 1);
    assert_string_equal(function_of(ids[0]), "capture_caller");
    assert_string_not_equal(function_of(ids[1]), "capture_caller");
    disconnect();
}

TEST(the_program_the_c_library_and_the_loader_have_names)
{
    connect_to(create_stepped(0));
    const char *const names[] = {"getppid", "__tls_get_addr"};
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(function_of(id_of((char *)dlsym(libc, names[i]) + 1, NULL)), names[i]);
    const mid_id id = id_of((char *)address_of(let_go) + 1, NULL);
    assert_string_equal(function_of(id), "let_go");
    assert_non_null(strstr(info_of(registry, id).class_name, "/test_native"));
    dlclose(libc);
    disconnect();
}

TEST(so_has_the_vdso)
{
    void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    char *function = vdso ? dlsym(vdso, "__vdso_clock_getres") : NULL;
    function = vdso && !function ? dlsym(vdso, "__kernel_clock_getres") : function;
    assert_non_null(function);
    connect_to(create_stepped(0));
    assert_non_null(strstr(function_of(id_of(function + 1, NULL)), "clock_getres"));
    disconnect();
}

TEST(a_library_is_held_and_then_freed_with_its_file)
{
    connect_to(create_stepped(MID_PROVOKE_STALE));
    const mid_id id = load_capture_and_unload(0);
    assert_int_equal(state_of(registry, id), MID_LIVE);
    assert_ok(mid_native_refresh(native));
    collect_all(registry);

    mid_native_location location;
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_ok(mid_native_locate(native, &section, id, &location, sizeof location));
    assert_int_equal(location.state, MID_UNLOADED);
    assert_string_equal(location.library, plugins[0]);
    assert_int_equal(location.build_id_size, 20);
    assert_int_equal(location.offset, info_of(registry, id).word);
    mid_read_end(&section);
    assert_string_equal(function_of(id), functions[0]);
    assert_int_equal(native_stats().kept_files, 1);

    let_go();
    assert_int_equal(mid_native_symbolize(native, id, keep_function, NULL), MID_E_STALE);
    assert_int_equal(native_stats().kept_files, 0);
    assert_int_equal(stats_of(registry).capture_misses, 0);
    disconnect();
}

static void *load_from_memory(size_t which)
{
    char path[32];
    const int file = memfd_create("plugin", 0), from = open(plugins[which], O_RDONLY);
    assert_true(sendfile(file, from, NULL, 1 << 30) > 0);
    close(from);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    void *plugin = dlopen(path, RTLD_NOW);
    close(file);
    return plugin;
}

TEST(a_refresh_sees_a_successor_that_was_never_captured)
{
    connect_to(create_stepped(0));
    const mid_id id = load_capture_and_unload(0);
    void *successor = dlopen(plugins[1], RTLD_NOW);
    assert_ok(mid_native_refresh(native));
    assert_int_equal(state_of(registry, id), MID_UNLOADED);
    const mid_id live = id_in(successor);
    assert_ok(mid_native_refresh(native));
    assert_int_equal(state_of(registry, live), MID_LIVE);
    dlclose(successor);
    disconnect();
}

TEST(a_change_to_a_nameless_files_first_page_is_not_lost)
{
    connect_to(create_stepped(0));
    void *plugin = load_from_memory(0);
    struct link_map *map;
    assert_int_equal(dlinfo(plugin, RTLD_DI_LINKMAP, &map), 0);
    unsigned char *header = (unsigned char *)map->l_addr;
    assert_int_equal(mprotect(header, 1, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
    header[EI_PAD] = 1;
    assert_string_equal(function_of(id_in(plugin)), "");
    assert_int_equal(*(volatile unsigned char *)&header[EI_PAD], 1);
    assert_int_equal(native_stats().unreadable_libraries, 1);
    dlclose(plugin);
    disconnect();
}

TEST(what_gets_no_id_is_counted)
{
    connect_to(create_stepped(0));
    char *code = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = EDOM;
    assert_int_equal(id_of(code + 8, NULL) | id_of(NULL, NULL), 0);
    assert_int_equal(native_stats().frames_outside_libraries, 2);

    size_t lost = 0;
    for (size_t offset = 1; offset <= 20000; offset++)
        lost += id_of((char *)dlsym(RTLD_DEFAULT, "getppid") + offset / 4, NULL) == 0;
    assert_int_equal(errno, EDOM);
    assert_uint_in_range(lost, 1, 20000 - 4 * 1024);
    assert_int_equal(native_stats().frames_without_room, lost);
    assert_int_equal(stats_of(registry).capture_misses, lost + 2);
    munmap(code, 4096);
    disconnect();
}

TEST(with_no_descriptor_to_spare_names_come_later)
{
    connect_to(create_stepped(0));
    void *plugin = dlopen(plugins[0], RTLD_NOW);
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});
    errno = EDOM;
    const mid_id id = id_in(plugin);
    const bool kept_errno = errno == EDOM;
    char name[64] = "unvisited";
    const mid_status named = mid_native_symbolize(native, id, keep_function, name);
    const mid_status refreshed = mid_native_refresh(native);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_true(kept_errno);
    assert_int_equal(named, MID_E_PENDING);
    assert_string_equal(name, "");
    assert_int_equal(refreshed, MID_E_SYSTEM);
    assert_string_equal(function_of(id), functions[0]);
    dlclose(plugin);
    disconnect();
}

static void symbolize_again(void *id, const mid_native_frame *frame)
{
    assert_string_equal(function_of(*(mid_id *)id), frame->function);
    *(mid_id *)id = 0;
}

TEST(a_visitor_may_symbolize)
{
    connect_to(create_stepped(0));
    mid_id id = load_capture_and_unload(0);
    assert_ok(mid_native_symbolize(native, id, symbolize_again, &id));
    assert_int_equal(id, 0);
    disconnect();
}

TEST(the_hosts_lock_on_a_reused_descriptor_stays)
{
    connect_to(create_stepped(0));
    void *plugin = load_from_memory(0);
    const int database = memfd_create("database", 0);
    struct flock lock = {.l_type = F_WRLCK};
    assert_int_equal(fcntl(database, F_SETLK, &lock), 0);
    const mid_id id = id_in(plugin);
    assert_int_equal(strtol(strrchr(info_of(registry, id).class_name, '/') + 1, NULL, 10),
                     database);
    assert_string_not_equal(function_of(id), functions[1]);
    assert_int_equal(fcntl(database, F_OFD_GETLK, &lock), 0);
    assert_int_equal(lock.l_type, F_WRLCK);
    close(database);
    dlclose(plugin);
    disconnect();
}

static void *returned_to;

static void note_return(int signal)
{
    (void)signal;
    returned_to = __builtin_return_address(0);
}

TEST(the_address_after_a_handlers_return_was_running)
{
    connect_to(create_stepped(0));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_return}, NULL);
    raise(SIGUSR1);
    void *words[] = {returned_to, address_of(capture_caller), address_of(capture_caller)};
    mid_id ids[3];
    mid_section section = begin(registry, agent);
    assert_ok(mid_native_capture(native, &section, words, 3, NULL, ids));
    mid_read_end(&section);
    assert_string_equal(function_of(ids[1]), "capture_caller");
    assert_string_not_equal(function_of(ids[2]), "capture_caller");
    disconnect();
}

static atomic_bool is_reloading;

static void *reload_for_a_while(void *unused)
{
    for (int round = 0; round < RELOADS / 4; round++)
        dlclose(dlopen(plugins[0], RTLD_NOW));
    is_reloading = false;
    return unused;
}

TEST(a_jits_code_in_the_place_of_an_unloading_library_gets_no_id)
{
    connect_to(create_with((mid_registry_options){.flags = MID_RECLAIM}));
    const size_t page = (size_t)getpagesize();
    is_reloading = true;
    const pthread_t reloader = start_thread(reload_for_a_while, NULL);
    mid_id any = 0;
    while (is_reloading) {
        char *code = mmap(NULL, 3 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        any |= id_of(code + 8, NULL);
        munmap(code, 3 * page);
    }
    pthread_join(reloader, NULL);
    assert_int_equal(any, 0);
    disconnect();
}

TEST(bad_calls_are_refused)
{
    connect_to(create_stepped(0));
    mid_native *second = native;
    assert_int_equal(mid_native_connect(registry, &second), MID_E_BUSY);
    assert_null(second);
    assert_int_equal(mid_native_connect(NULL, &second), MID_E_ARGUMENT);
    assert_int_equal(mid_registry_destroy(registry), MID_E_BUSY);
    assert_ok(mid_native_disconnect(NULL));
    assert_int_equal(mid_native_refresh(NULL), MID_E_ARGUMENT);

    mid_registry *other = create_stepped(0);
    mid_section sections[] = {
        {0}, begin(other, attach_holder(other)), begin(registry, MID_NO_AGENT)};
    void *address = address_of(let_go);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        mid_id id = 1;
        assert_int_equal(mid_native_capture(native, &sections[i], &address, 1, NULL, &id),
                         MID_E_ARGUMENT);
        assert_int_equal(id, 0);
    }
    assert_int_equal(mid_native_capture(native, &sections[2], &address, SIZE_MAX, NULL, NULL),
                     MID_E_LIMIT);

    const mid_id foreign[] = {0, UINT64_MAX, load(registry, 100).ids[0]};
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        mid_native_location location;
        assert_int_equal(
            mid_native_locate(native, &sections[2], foreign[i], &location, sizeof location),
            MID_E_INVALID);
        assert_string_equal(location.library, "");
        assert_int_equal(mid_native_symbolize(native, foreign[i], keep_function, NULL),
                         MID_E_INVALID);
    }
    mid_read_end(&sections[2]);
    mid_read_end(&sections[1]);
    destroy(other);
    disconnect();
}

TEST(the_shared_binding_lasts_until_its_last_release)
{
    mid_registry *again;
    mid_native *same;
    assert_ok(mid_native_share(&registry, &native));
    assert_ok(mid_native_share(&again, &same));
    assert_true(again == registry && same == native);
    assert_int_equal(mid_native_disconnect(native), MID_E_BUSY);
    assert_ok(mid_registry_release(again, 0));
    agent = attach_holder(registry);
    const mid_id id = load_capture_and_unload(1);
    assert_true(MID_IS_TAGGED_ID(id));
    assert_string_equal(function_of(id), functions[1]);
    assert_ok(mid_registry_release(registry, 0));
}

TEST(the_child_of_a_fork_names_old_and_new_ids)
{
    connect_to(create_stepped(MID_RECLAIM));
    const mid_id id = load_capture_and_unload(0);
    const pid_t child = fork();
    if (child == 0)
        _exit(strcmp(function_of(load_capture_and_unload(1)), functions[1]) != 0 ||
              strcmp(function_of(id), functions[0]) != 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    disconnect();
}

#ifdef __SANITIZE_THREAD__
/* It does not see the loader map a library, and so recalls what was at those addresses before. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "race:midp_native_image_of\nrace:is_record_of\nrace:has_build_id_of\nrace:^fill_in$\n";
}
#endif

static atomic_int wrong_names, right_names;

static void *reload_and_name(void *which)
{
    for (int round = 0; round < RELOADS / 20; round++) {
        const char *name = function_of(load_capture_and_unload((size_t)which));
        right_names += strcmp(name, functions[(size_t)which]) == 0;
        wrong_names += strcmp(name, functions[!which]) == 0 || !*name;
        mid_native_refresh(native);
        mid_ticket ticket;
        mid_ticket_take(registry, agent, &ticket);
        mid_ticket_release(registry, agent, ticket);
    }
    return NULL;
}

TEST(names_are_read_while_other_threads_free_them)
{
    connect_to(create_with((mid_registry_options){.flags = MID_PROVOKE_STALE}));
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(reload_and_name, (void *)(i % 2));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(wrong_names, 0);
    assert_true(right_names > 0);
    disconnect();
}

static size_t count_descriptors(void)
{
    size_t count = 0;
    DIR *directory = opendir("/proc/self/fd");
    while (directory && readdir(directory))
        count++;
    assert_true(directory && closedir(directory) == 0);
    return count;
}

static size_t count_mappings_of_plugins(void)
{
    char line[1024];
    size_t count = 0;
    FILE *maps = open_file("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "_caller.so") != NULL;
    fclose(maps);
    return count;
}

TEST(reloads_leave_nothing_behind)
{
    connect_to(create_stepped(MID_RECLAIM));
    const size_t descriptors = count_descriptors();
    uint64_t mapped_early = 0;
    for (size_t round = 1; round <= RELOADS; round++) {
        assert_string_equal(function_of(load_capture_and_unload(round % 2)), functions[round % 2]);
        if (round % 100 == 0)
            let_go();
        if (round == 200)
            mapped_early = process_bytes(MAPPED);
    }
    assert_int_equal(native_stats().libraries, RELOADS);
    assert_int_equal(stats_of(registry).freed_classes, RELOADS);
    assert_true(stats_of(registry).total_bytes < 2000000);
    assert_int_equal(count_descriptors(), descriptors);
    assert_int_equal(count_mappings_of_plugins(), 0);
    if (IS_PLAIN) /* a sanitizer and qemu have memory of their own */
        assert_true(process_bytes(MAPPED) < mapped_early + (size_t)RELOADS * 256);
    disconnect();
}

TEST(retain_mode_keeps_a_bounded_number_of_files)
{
    connect_to(create_stepped(0));
    mid_id id = 0;
    for (size_t round = 0; round < MID_NATIVE_MAX_KEPT_FILES + 10; round++) {
        id = load_capture_and_unload(round % 2);
        collect_all(registry);
    }
    assert_int_equal(count_mappings_of_plugins(), MID_NATIVE_MAX_KEPT_FILES);
    assert_string_equal(function_of(id), functions[1]);
    disconnect();
    assert_int_equal(count_mappings_of_plugins(), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_interrupted_address_is_not_taken_for_a_return),
        cmocka_unit_test(the_program_the_c_library_and_the_loader_have_names),
        cmocka_unit_test(a_library_is_held_and_then_freed_with_its_file),
        cmocka_unit_test(a_refresh_sees_a_successor_that_was_never_captured),
        cmocka_unit_test(a_change_to_a_nameless_files_first_page_is_not_lost),
        cmocka_unit_test(what_gets_no_id_is_counted),
        cmocka_unit_test(with_no_descriptor_to_spare_names_come_later),
        cmocka_unit_test(a_visitor_may_symbolize),
        cmocka_unit_test(the_hosts_lock_on_a_reused_descriptor_stays),
        cmocka_unit_test(a_jits_code_in_the_place_of_an_unloading_library_gets_no_id),
        cmocka_unit_test(bad_calls_are_refused),
        cmocka_unit_test(the_shared_binding_lasts_until_its_last_release),
        cmocka_unit_test(the_child_of_a_fork_names_old_and_new_ids),
        cmocka_unit_test(names_are_read_while_other_threads_free_them),
        cmocka_unit_test(reloads_leave_nothing_behind)};
    /* qemu has no vDSO, a sanitizer calls the handler itself, and both make the last one slow. */
    const struct CMUnitTest plain_tests[] = {
        cmocka_unit_test(so_has_the_vdso),
        cmocka_unit_test(the_address_after_a_handlers_return_was_running),
        cmocka_unit_test(retain_mode_keeps_a_bounded_number_of_files)};
    if (argc > 1 && strcmp(argv[1], "plain") == 0)
        return cmocka_run_group_tests(plain_tests, NULL, NULL);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
