/* mid_describe() and the register dump. */
#include "support.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static mid_description describe(mid_registry *registry, uint64_t word)
{
    mid_description description;
    assert_ok(mid_describe(registry, word, &description, sizeof description));
    return description;
}

static mid_description assert_described(mid_registry *registry, uint64_t word, mid_word_kind kind,
                                        mid_state state, const char *text)
{
    mid_description description = describe(registry, word);
    if (!strstr(description.text, text))
        fail_msg("'%s' lacks '%s'", description.text, text);
    assert_int_equal(description.kind, kind);
    assert_int_equal(description.state, state);
    return description;
}

static mid_method_info info_of(mid_registry *registry, mid_id id)
{
    mid_method_info info;
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_ok(mid_resolve(&section, id, &info, sizeof info));
    mid_read_end(&section);
    return info;
}

TEST(ids_and_handles_are_named_in_each_state)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    struct loaded loaded = load(registry, 10);
    mid_id id = loaded.ids[1];
    assert_described(registry, id, MID_WORD_ID, MID_LIVE, "ID of live method C10.m11()V");
    assert_int_equal(
        assert_described(registry, 11, MID_WORD_HANDLE, MID_LIVE, "handle of live method C10.m11")
            .id,
        id);
    assert_string_equal(mid_debug(registry, id), describe(registry, id).text);
    assert_ok(mid_class_unload(registry, loaded.klass));
    assert_described(registry, id, MID_WORD_ID, MID_UNLOADED, "unloaded method C10.m11");
    assert_described(registry, 11, MID_WORD_UNKNOWN, MID_INVALID, "unknown");
    collect(registry);
    assert_described(registry, id, MID_WORD_ID, MID_STALE, "stale ID");
    assert_int_equal(stats_of(registry).stale_resolves, 0);
    destroy(registry);
}

TEST(classes_and_loaders_are_known_too)
{
    mid_registry *registry = create_stepped(0);
    mid_loader loader;
    assert_ok(mid_loader_register(registry, "app", &loader));
    mid_class klass = load_in(registry, loader, 10).klass;
    assert_described(registry, klass, MID_WORD_CLASS, MID_LIVE, "live class C10");
    assert_described(registry, loader, MID_WORD_LOADER, MID_LIVE, "live loader");
    assert_ok(mid_loader_unload(registry, loader));
    assert_described(registry, klass, MID_WORD_CLASS, MID_UNLOADED, "unloaded class");
    assert_described(registry, loader, MID_WORD_LOADER, MID_UNLOADED, "unloaded loader");
    destroy(registry);
}

static void remember_header(void *header, const mid_event *event)
{
    if (event->kind == MID_EVENT_BLOCK_REGISTER)
        *(uintptr_t *)header = event->address;
}

TEST(addresses_are_placed_in_live_cleared_and_freed_blocks)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    uintptr_t header = 0;
    assert_ok(mid_events_start(registry, remember_header, &header, 0, NULL, 0));
    struct loaded loaded = load(registry, 10);
    mid_method_info info = info_of(registry, loaded.ids[2]);
    uintptr_t name = (uintptr_t)info.name;

    mid_description symbols = assert_described(registry, name, MID_WORD_IN_BLOCK, MID_LIVE,
                                               "into the symbols of live block");
    assert_int_equal(symbols.id, loaded.ids[0]);
    assert_int_equal(symbols.tag, MID_TAG_SYMBOLS);
    assert_uint_in_range(name, symbols.start, symbols.start + symbols.size - 1);
    assert_non_null(strstr(symbols.text, "class C10"));
    assert_described(registry, symbols.start - 1, MID_WORD_NEAR_BLOCK, MID_LIVE,
                     "1 bytes before the symbols");
    assert_described(registry, symbols.start + symbols.size, MID_WORD_NEAR_BLOCK, MID_LIVE,
                     "0 bytes after the symbols");
    assert_int_equal(assert_described(registry, (uintptr_t)info.lines, MID_WORD_IN_BLOCK, MID_LIVE,
                                      "line tables")
                         .tag,
                     MID_TAG_LINES);
    assert_described(registry, header + 8, MID_WORD_BLOCK_HEADER, MID_LIVE,
                     "8 bytes into the header of live block");
    assert_described(registry, (uintptr_t)info.class_name, MID_WORD_IN_REGION, MID_INVALID,
                     "names of a class");

    assert_ok(mid_class_unload(registry, loaded.klass));
    assert_described(registry, name, MID_WORD_IN_BLOCK, MID_UNLOADED, "of cleared block");
    collect(registry);
    assert_int_equal(
        assert_described(registry, name, MID_WORD_IN_BLOCK, MID_STALE, "of freed block").id,
        loaded.ids[0]);
    assert_described(registry, header, MID_WORD_BLOCK_HEADER, MID_STALE, "header of freed block");
    destroy(registry);
}

struct allocations {
    size_t count;
    mid_event events[64];
};

static void remember_allocation(void *context, const mid_event *event)
{
    struct allocations *allocations = context;
    if (event->kind == MID_EVENT_ALLOCATE && allocations->count < COUNT_OF(allocations->events))
        allocations->events[allocations->count++] = *event;
}

TEST(whatever_was_allocated_is_known_with_its_tag)
{
    mid_registry *registry = create_stepped(MID_RECORD_STACKS);
    struct allocations allocations = {0};
    assert_ok(mid_events_start(registry, remember_allocation, &allocations, 0, NULL, 0));
    mid_loader loader;
    assert_ok(mid_loader_register(registry, "app", &loader));
    load_in(registry, loader, 10);
    assert_true(allocations.count >= 10);
    for (size_t i = 0; i < allocations.count; i++) {
        const mid_event *event = &allocations.events[i];
        mid_description description = describe(registry, event->address + event->size - 1);
        assert_int_equal(description.tag, event->tag);
        assert_int_equal(description.start, event->address);
        assert_int_equal(description.size, event->size);
    }
    assert_described(registry, (uintptr_t)registry, MID_WORD_IN_REGION, MID_INVALID,
                     "the registry");
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_int_equal(describe(registry, (uintptr_t)section.reader).tag, MID_TAG_READERS);
    mid_read_end(&section);
    assert_described(registry, (uintptr_t)&section, MID_WORD_UNKNOWN, MID_INVALID, "unknown");
    destroy(registry);
}

static __attribute__((noinline)) mid_id register_from_here(mid_registry *registry, void **caller)
{
    *caller = __builtin_return_address(0);
    mid_id id = load_one(registry, "C", &(mid_method_def){.handle = 1}, NULL);
    assert_int_not_equal(id, 0);
    return id;
}

TEST(the_registering_stack_is_given_only_in_detail_mode)
{
    for (int detail = 0; detail < 2; detail++) {
        mid_registry *registry = create_stepped(detail ? MID_RECORD_STACKS : 0);
        void *caller;
        mid_description description = describe(registry, register_from_here(registry, &caller));
        int matches = 0;
        for (uint32_t i = 0; i < description.frame_count; i++)
            matches += description.frames[i] == caller;
        assert_int_equal(matches, detail && HAS_NATIVE_STACKS);
        assert_int_equal(strstr(description.text, "registered from 0x") != NULL, matches);
        destroy(registry);
    }
}

TEST(a_long_or_strange_name_stays_one_printable_line)
{
    static char name[MID_MAX_NAME_BYTES + 1] = "a\nb\x1b\xF0";
    memset(name + strlen(name), 'n', MID_MAX_NAME_BYTES - strlen(name));
    mid_registry *registry = create_stepped(MID_RECORD_STACKS);
    mid_id id =
        load_one(registry, name, &(mid_method_def){1, .name = name, .signature = name}, NULL);
    mid_description description =
        assert_described(registry, id, MID_WORD_ID, MID_LIVE, "a\\x0ab\\x1b\\xf0nnn");
    assert_non_null(
        strstr(description.text, HAS_NATIVE_STACKS ? "nnn...; registered from" : "nnn..."));
    destroy(registry);
}

TEST(with_no_reader_free_it_still_knows_ids_and_blocks)
{
    mid_registry *registry = create_with((mid_registry_options){.readers = 1});
    mid_id id = load(registry, 10).ids[0];
    uintptr_t name = (uintptr_t)info_of(registry, id).name;
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_described(registry, id, MID_WORD_ID, MID_LIVE, "no reader is free");
    assert_described(registry, name, MID_WORD_IN_BLOCK, MID_LIVE, "symbols of live block");
    mid_read_end(&section);
    destroy(registry);
}

static struct {
    mid_registry *registry;
    mid_id id;
    int fd;
    mid_status status;
} crash;

static void dump_registers(int signal_number, siginfo_t *info, void *context)
{
    (void)signal_number;
    (void)info;
    ucontext_t planted = *(ucontext_t *)context;
#ifdef __x86_64__
    planted.uc_mcontext.gregs[REG_R12] = (greg_t)crash.id;
#define PLANTED_REGISTER "r12"
#else
    planted.uc_mcontext.regs[12] = crash.id;
#define PLANTED_REGISTER "x12"
#endif
    crash.status = mid_describe_registers(crash.registry, &planted, crash.fd);
}

static void crash_under_the_mutex(void *context, const mid_event *event)
{
    (void)context;
    if (event->kind == MID_EVENT_CLASS_REGISTER)
        raise(SIGUSR1);
}

TEST(registers_are_dumped_by_a_handler_that_interrupted_the_mutex_holder)
{
    FILE *file = open_file(NULL, "w+");
    crash.fd = fileno(file);
    crash.registry = create_stepped(0);
    crash.id = load(crash.registry, 10).ids[0];
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = dump_registers, .sa_flags = SA_SIGINFO},
              NULL);
    assert_ok(mid_events_start(crash.registry, crash_under_the_mutex, NULL, 0, NULL, 0));
    load(crash.registry, 20);
    assert_ok(crash.status);

    char dump[16384] = {0}, expected[128];
    assert_true(pread(crash.fd, dump, sizeof dump - 1, 0) > 0);
    snprintf(expected, sizeof expected,
             "\n" PLANTED_REGISTER " 0x%016jx ID of live method C10.m10()V\n", crash.id);
    assert_non_null(strstr(dump, expected));
    fclose(file);

    errno = EXDEV;
    assert_int_equal(mid_describe_registers(crash.registry, &(ucontext_t){0}, -1), MID_E_SYSTEM);
    assert_int_equal(errno, EXDEV);
    destroy(crash.registry);
}

#define RECENT_WORDS 64
#ifdef __SANITIZE_THREAD__
#define RANDOM_WORDS 100000 /* a million would take half a minute */
#else
#define RANDOM_WORDS 1000000
#endif

static struct {
    mid_registry *registry;
    atomic_bool done;
    atomic_uint classes;
    _Atomic uint64_t recent[RECENT_WORDS];
    uint64_t events;
} churning;

static void publish_words(void *context, const mid_event *event)
{
    (void)context;
    churning.recent[churning.events++ % RECENT_WORDS] = event->address;
    if (event->subject)
        churning.recent[churning.events++ % RECENT_WORDS] = event->subject;
}

static void *keep_churning(void *unused)
{
    for (mid_handle handle = 10; !churning.done; handle += 10) {
        struct loaded loaded;
        if (try_load(churning.registry, MID_NO_LOADER, handle, &loaded) == MID_OK)
            churning.classes += mid_class_unload(churning.registry, loaded.klass) == MID_OK;
        mid_collect(churning.registry);
    }
    return unused;
}

TEST(random_words_and_unmapped_addresses_are_survived_during_churn)
{
    enum {
        HOLE = 1 << 20
    };
    char *hole = mmap(NULL, HOLE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    churning.registry = create_with((mid_registry_options){
        .flags = MID_PROVOKE_STALE | MID_HOST_COLLECTS | MID_RECORD_STACKS, .max_blocks = 16});
    assert_ok(mid_events_start(churning.registry, publish_words, NULL, 0, NULL, 0));
    pthread_t thread = start_thread(keep_churning, NULL);

    uint64_t random = 1, known = 0;
    for (int round = 0; round < RANDOM_WORDS || churning.classes < 1000; round++) {
        uint64_t word = next_random(&random);
        assert_int_equal(describe(churning.registry, word).kind, MID_WORD_UNKNOWN);
        if (round % 16 != 0)
            continue;
        describe(churning.registry, word >> 17);
        assert_int_not_equal(
            describe(churning.registry, (uintptr_t)hole + 64 + word % (HOLE - 128)).kind,
            MID_WORD_IN_BLOCK);
        mid_description recent = describe(churning.registry, churning.recent[word % RECENT_WORDS]);
        assert_null(strstr(recent.text, "\\xdd"));
        known += recent.kind != MID_WORD_UNKNOWN;
    }
    churning.done = true;
    pthread_join(thread, NULL);
    assert_true(known > 0);
    destroy(churning.registry);
    munmap(hole, HOLE);
}

RUN_TESTS(cmocka_unit_test(ids_and_handles_are_named_in_each_state),
          cmocka_unit_test(classes_and_loaders_are_known_too),
          cmocka_unit_test(addresses_are_placed_in_live_cleared_and_freed_blocks),
          cmocka_unit_test(whatever_was_allocated_is_known_with_its_tag),
          cmocka_unit_test(the_registering_stack_is_given_only_in_detail_mode),
          cmocka_unit_test(a_long_or_strange_name_stays_one_printable_line),
          cmocka_unit_test(with_no_reader_free_it_still_knows_ids_and_blocks),
          cmocka_unit_test(registers_are_dumped_by_a_handler_that_interrupted_the_mutex_holder),
          cmocka_unit_test(random_words_and_unmapped_addresses_are_survived_during_churn))
