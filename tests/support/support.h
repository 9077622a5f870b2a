/* What the suites share. Helpers assert, so they are for the test's own thread. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <methodid/diagnostics.h>

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Its name before cmocka 2. */
#ifndef assert_uint_in_range
#define assert_uint_in_range assert_in_range
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define assert_ok(call) assert_int_equal((call), MID_OK)

/* Declares a cmocka test that has no fixture. */
#define TEST(name) static void name(__attribute__((unused)) void **fixture)

/* Defines what the linker's --wrap calls in place of a function. */
#define WRAP(result, name, ...)                                                                    \
    result __real_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__)

#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }

/* For what another thread will do. The limit only turns a hang into a failure. */
#define assert_eventually(condition)                                                               \
    for (int waited_ms = 0; !(condition); waited_ms++) {                                           \
        assert_true(waited_ms < PATIENCE_MS);                                                      \
        sleep_ms(1);                                                                               \
    }
#define PATIENCE_MS 60000

void sleep_ms(long milliseconds);

/* In the order of /proc/self/statm. */
enum process_size {
    MAPPED,
    RESIDENT,
};

uint64_t process_bytes(enum process_size which);

/* A temporary file if `path` is NULL. It aborts on a failure. */
FILE *open_file(const char *path, const char *mode);

/* `size` is filled in. */
mid_registry *create_with(mid_registry_options options);

/* A registry that moves only when the test calls collect(). */
mid_registry *create_stepped(uint32_t flags);

void destroy(mid_registry *registry);

/* Runs the collector until it is done; no section may be open. */
void collect(mid_registry *registry);

mid_stats stats_of(mid_registry *registry);
mid_memory memory_of(mid_registry *registry);

#if __has_include(<execinfo.h>)
#define HAS_NATIVE_STACKS true
#else
#define HAS_NATIVE_STACKS false
#endif

#define CLASS_METHODS 4

/*
 * A class "C<handle>", with methods "m<handle>" for consecutive handles. Its cookie is the first
 * handle.
 */
struct loaded {
    mid_class klass;
    mid_id ids[CLASS_METHODS];
};

struct loaded load(mid_registry *registry, mid_handle first_handle);
struct loaded load_in(mid_registry *registry, mid_loader loader, mid_handle first_handle);
mid_status try_load(mid_registry *registry, mid_loader loader, mid_handle first_handle,
                    struct loaded *loaded);

/* A class with one method, or none if `method` is NULL. */
mid_id load_one(mid_registry *registry, const char *class_name, const mid_method_def *method,
                mid_class *klass);

/* Loads a class, has the agent capture it unless that is MID_NO_AGENT, unloads it and collects. */
struct loaded churn(mid_registry *registry, mid_agent capturer, mid_handle first_handle);

mid_agent attach(mid_registry *registry, const char *name, mid_unload_callback *on_unload,
                 void *context);
mid_agent attach_holder(mid_registry *registry);
mid_agent attach_without_callback(mid_registry *registry);
mid_section begin(mid_registry *registry, mid_agent agent);
mid_id capture(mid_registry *registry, mid_agent agent, mid_handle handle);

/* Takes a ticket and releases it. */
void flush(mid_registry *registry, mid_agent agent);

/* Both check that every form of resolve agrees. */
mid_state state_of(mid_registry *registry, mid_id id);
mid_handle handle_of(mid_registry *registry, mid_id id);

/* Valid until the next call. */
const char *name_of(mid_registry *registry, mid_id id);

/* Lets a test stop a callback or thread at a known point. */
struct stall {
    atomic_int arrivals;
    atomic_bool released;
};

void stall_here(struct stall *stall);
mid_answer stalling_callback(void *stall, const mid_unloaded_block *block);
void stall_on_notice(void *stall, mid_class klass, void *cookie);

/* `counter` is an atomic_int. */
void count_notice(void *counter, mid_class klass, void *cookie);

pthread_t start_thread(void *(*run)(void *), void *argument);
uint64_t next_random(uint64_t *state);

#endif
