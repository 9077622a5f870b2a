/* Registries by name, between two copies of the library. */
#include "base/calls.h"
#include "other_copy.h"
#include "support.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

struct binding {
    atomic_int disconnects;
    mid_status answer;
};

static mid_status count_disconnect(void *context, uint32_t timeout_ms)
{
    struct binding *binding = context;
    binding->disconnects += timeout_ms == 7;
    return binding->answer;
}

static mid_status publish(mid_registry *registry, const char *name, struct binding *binding)
{
    const mid_publication publication = {sizeof publication, name, binding,
                                         binding ? count_disconnect : NULL};
    return mid_registry_publish(registry, &publication);
}

TEST(another_copy_finds_it_uses_it_and_may_be_the_last_to_release_it)
{
    struct binding binding = {0};
    mid_registry *ours = create_stepped(MID_RECLAIM), *found;
    void *its_binding;
    assert_int_equal(OF_OTHER_COPY(mid_registry_acquire)("vm", &found, NULL), MID_E_INVALID);
    assert_ok(publish(ours, "vm", &binding));
    assert_ok(OF_OTHER_COPY(mid_registry_acquire)("vm", &found, &its_binding));
    assert_true(found == ours && its_binding == &binding);
    assert_int_equal(OF_OTHER_COPY(mid_registry_destroy)(found), MID_E_BUSY);

    const struct loaded loaded = load(ours, 10);
    assert_ok(mid_registry_release(ours, 7));
    assert_int_equal(binding.disconnects, 0);
    mid_id id;
    assert_ok(OF_OTHER_COPY(mid_method_find)(found, 11, &id));
    assert_int_equal(id, loaded.ids[1]);
    assert_ok(OF_OTHER_COPY(mid_registry_release)(found, 7));
    assert_int_equal(binding.disconnects, 1);
    assert_int_equal(mid_registry_acquire("vm", &found, NULL), MID_E_INVALID);
}

TEST(a_last_release_that_fails_frees_the_name_and_can_be_repeated)
{
    struct binding binding = {.answer = MID_E_TIMEOUT};
    mid_registry *old = create_stepped(0), *next = create_stepped(0), *found;
    assert_ok(publish(old, "vm", &binding));
    assert_int_equal(mid_registry_release(old, 7), MID_E_TIMEOUT);
    assert_ok(publish(next, "vm", NULL));

    binding.answer = MID_OK;
    mid_section section = begin(old, MID_NO_AGENT);
    assert_int_equal(mid_registry_release(old, 7), MID_E_BUSY);
    assert_int_equal(mid_registry_destroy(old), MID_E_BUSY);
    mid_read_end(&section);
    assert_ok(mid_registry_release(old, 7));
    assert_int_equal(binding.disconnects, 2);

    assert_ok(mid_registry_acquire("vm", &found, NULL));
    assert_ptr_equal(found, next);
    assert_ok(mid_registry_release(found, 0));
    assert_ok(mid_registry_release(next, 0));
}

TEST(bad_names_and_repeats_are_refused)
{
    char name[MID_MAX_REGISTRY_NAME_BYTES + 2] = {0};
    memset(name, 'n', sizeof name - 1);
    mid_registry *first = create_stepped(0), *second = create_stepped(0), *found;
    assert_int_equal(publish(first, name, NULL), MID_E_LIMIT);
    assert_int_equal(publish(first, "", NULL), MID_E_ARGUMENT);
    assert_int_equal(publish(NULL, "vm", NULL), MID_E_ARGUMENT);
    assert_int_equal(mid_registry_publish(first, NULL), MID_E_ARGUMENT);
    assert_int_equal(mid_registry_acquire(NULL, &found, NULL), MID_E_ARGUMENT);
    assert_int_equal(mid_registry_acquire("vm", NULL, NULL), MID_E_ARGUMENT);
    assert_int_equal(mid_registry_release(first, 0), MID_E_ARGUMENT);
    assert_ok(mid_registry_release(NULL, 0));

    assert_ok(publish(first, name + 1, NULL));
    assert_int_equal(publish(first, "vm", NULL), MID_E_BUSY);
    assert_int_equal(publish(second, name + 1, NULL), MID_E_BUSY);
    assert_ok(mid_registry_release(first, 0));
    destroy(second);
}

TEST(a_call_that_its_maker_lacks_is_refused)
{
    static const struct maker older = {MAKER_MAGIC, sizeof older};
    const struct header header = {.maker = &older};
    mid_registry *registry = (mid_registry *)&header;
    mid_section section = {(struct mid_reader *)registry};
    assert_int_equal(mid_mark(&section, NULL, 0), MID_E_UNSUPPORTED);
    assert_int_equal(mid_read_begin(registry, MID_NO_AGENT, &section), MID_E_UNSUPPORTED);
    assert_null(section.reader);
    assert_int_equal(mid_collect(registry), MID_E_UNSUPPORTED);
    assert_int_equal(publish(registry, "vm", NULL), MID_E_UNSUPPORTED);
}

TEST(a_section_is_known_for_its_own_registrys_whichever_copy_asks)
{
    enum {
        REGISTRIES = 3
    };
    mid_registry *registries[REGISTRIES] = {create_stepped(0), create_stepped(0)};
    assert_ok(OF_OTHER_COPY(mid_registry_create)(NULL, &registries[2]));
    for (size_t owner = 0; owner < REGISTRIES; owner++) {
        mid_section section = begin(registries[owner], MID_NO_AGENT);
        for (size_t i = 0; i < REGISTRIES; i++) {
            const mid_status expected = i == owner ? MID_OK : MID_E_ARGUMENT;
            assert_int_equal(mid_read_check(registries[i], &section), expected);
            assert_int_equal(OF_OTHER_COPY(mid_read_check)(registries[i], &section), expected);
        }
        assert_int_equal(mid_read_check(NULL, &section), MID_E_ARGUMENT);
        mid_read_end(&section);
        assert_int_equal(mid_read_check(registries[owner], &section), MID_E_ARGUMENT);
        assert_int_equal(mid_read_check(registries[owner], NULL), MID_E_ARGUMENT);
    }
    for (size_t i = 0; i < REGISTRIES; i++)
        destroy(registries[i]);
}

TEST(another_copys_registry_follows_a_fork)
{
    mid_registry *theirs;
    assert_ok(OF_OTHER_COPY(mid_registry_create)(
        &(mid_registry_options){.size = sizeof(mid_registry_options), .flags = MID_HOST_COLLECTS},
        &theirs));
    assert_ok(mid_collect(theirs));
    const pid_t child = fork();
    if (child == 0)
        _exit(mid_collect(theirs));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    destroy(theirs);
}

static struct stall in_dynamic_linker;

static int stall_in_walk(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)library, (void)size, (void)unused;
    stall_here(&in_dynamic_linker);
    return 1;
}

static void *walk_libraries(void *unused)
{
    dl_iterate_phdr(stall_in_walk, NULL);
    return unused;
}

static bool child_finds_only_what_followed(mid_registry *left_behind, struct binding *binding)
{
    mid_registry *found;
    alarm(PATIENCE_MS / 1000);
    return mid_registry_acquire("follows", &found, NULL) == MID_OK &&
           mid_registry_acquire("stays", &found, NULL) == MID_E_INVALID &&
           mid_registry_release(left_behind, 7) == MID_E_FORKED && binding->disconnects == 0 &&
           publish(create_stepped(0), "stays", NULL) == MID_OK;
}

static void fork_in_notice(void *child, mid_class klass, void *cookie)
{
    (void)klass, (void)cookie;
    mid_registry *stays;
    void *binding;
    assert_ok(mid_registry_acquire("stays", &stays, &binding));
    if ((*(pid_t *)child = fork()) == 0)
        _exit(!child_finds_only_what_followed(stays, binding));
    assert_ok(mid_registry_release(stays, 0));
}

TEST(the_child_of_a_fork_can_replace_a_registry_even_if_a_thread_was_in_the_dynamic_linker)
{
    struct binding binding = {0};
    pid_t child = -1;
    mid_registry *follows = create_stepped(0);
    mid_registry *stays = create_with((mid_registry_options){
        .flags = MID_HOST_COLLECTS, .on_metadata_free = fork_in_notice, .context = &child});
    assert_ok(publish(follows, "follows", NULL));
    assert_ok(publish(stays, "stays", &binding));
    const pthread_t walker = start_thread(walk_libraries, NULL);
    assert_eventually(in_dynamic_linker.arrivals == 1);
#ifdef __SANITIZE_THREAD__
    /* TSan's own dlopen() in the child would wait for that thread, so it leaves first. */
    in_dynamic_linker.released = true;
    pthread_join(walker, NULL);
#endif
    churn(stays, MID_NO_AGENT, 10);
#ifndef __SANITIZE_THREAD__
    in_dynamic_linker.released = true;
    pthread_join(walker, NULL);
#endif
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(mid_registry_release(follows, 0));
    assert_ok(mid_registry_release(stays, 0));
}

TEST(the_library_of_a_published_registrys_callback_stays_loaded)
{
    void *plugin = dlopen(PLUGIN, RTLD_NOW);
    atomic_int notices = 0;
    mid_registry *registry = create_with((mid_registry_options){
        .flags = MID_HOST_COLLECTS,
        .on_metadata_free = (mid_metadata_callback *)dlsym(plugin, "plugin_notice"),
        .context = &notices});
    assert_ok(publish(registry, "vm", NULL));
    assert_int_equal(dlclose(plugin), 0);
    churn(registry, MID_NO_AGENT, 10);
    assert_int_equal(notices, 1);
    assert_ok(mid_registry_release(registry, 0));
}

struct racer {
    __typeof__(mid_registry_create) *create;
    __typeof__(mid_registry_acquire) *acquire;
    __typeof__(mid_registry_release) *release;
    struct binding *binding;
    int published, faults;
};

static void *come_and_go(void *argument)
{
    struct racer *racer = argument;
    const mid_registry_options options = {
        .size = sizeof options, .flags = MID_HOST_COLLECTS, .readers = 4, .max_blocks = 64};
    for (int round = 0; round < 500; round++) {
        mid_registry *registry;
        while (racer->acquire("vm", &registry, NULL) != MID_OK) {
            racer->faults += racer->create(&options, &registry) != MID_OK;
            if (publish(registry, "vm", racer->binding) == MID_OK) {
                racer->published++;
                break;
            }
            racer->faults += mid_registry_destroy(registry) != MID_OK;
        }
        racer->faults += mid_registry_stats(registry, &(mid_stats){0}, sizeof(mid_stats)) != MID_OK;
        racer->faults += racer->release(registry, 7) != MID_OK;
    }
    return NULL;
}

TEST(users_of_two_copies_race_and_each_registry_ends_once)
{
    struct binding binding = {0};
    const struct racer ours = {mid_registry_create, mid_registry_acquire, mid_registry_release,
                               .binding = &binding};
    const struct racer theirs = {OF_OTHER_COPY(mid_registry_create),
                                 OF_OTHER_COPY(mid_registry_acquire),
                                 OF_OTHER_COPY(mid_registry_release), .binding = &binding};
    struct racer racers[] = {ours, theirs, ours, theirs};
    pthread_t threads[COUNT_OF(racers)];
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        threads[i] = start_thread(come_and_go, &racers[i]);
    int published = 0;
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(racers[i].faults, 0);
        published += racers[i].published;
    }
    assert_int_equal(binding.disconnects, published);
    assert_int_not_equal(published, 0);
}

RUN_TESTS(
    cmocka_unit_test(another_copy_finds_it_uses_it_and_may_be_the_last_to_release_it),
    cmocka_unit_test(a_last_release_that_fails_frees_the_name_and_can_be_repeated),
    cmocka_unit_test(bad_names_and_repeats_are_refused),
    cmocka_unit_test(a_call_that_its_maker_lacks_is_refused),
    cmocka_unit_test(a_section_is_known_for_its_own_registrys_whichever_copy_asks),
    cmocka_unit_test(another_copys_registry_follows_a_fork),
    cmocka_unit_test(
        the_child_of_a_fork_can_replace_a_registry_even_if_a_thread_was_in_the_dynamic_linker),
    cmocka_unit_test(the_library_of_a_published_registrys_callback_stays_loaded),
    cmocka_unit_test(users_of_two_copies_race_and_each_registry_ends_once))
