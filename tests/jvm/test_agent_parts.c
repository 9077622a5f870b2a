/* Parts of the example agent whose cases a JVM cannot easily be put in. */
#include "base/loop.h"
#include "base/table.h"
#include "support.h"
#include "writing/output.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static uid_t pretended_user;

WRAP(uid_t, geteuid, void)
{
    return pretended_user;
}

TEST(another_users_file_in_a_sticky_directory_is_refused_at_the_start)
{
    char directory[] = "/tmp/methodid-XXXXXX", file[64];
    assert_non_null(mkdtemp(directory));
    snprintf(file, sizeof file, "%s/out", directory);
    fclose(open_file(file, "w"));

    pretended_user = getuid() + 1;
    assert_true(output_check(file, 0, NULL));
    assert_int_equal(chmod(directory, S_ISVTX | S_IRWXU), 0);
    assert_false(output_check(file, 0, NULL));
    pretended_user = getuid();
    assert_true(output_check(file, 0, NULL));
    assert_int_equal(unlink(file), 0);
    assert_int_equal(rmdir(directory), 0);
}

TEST(a_table_keeps_its_numbers_as_it_grows_fills_up_and_is_copied)
{
    struct table table = {.byte_limit = 1 << 20}, copy = {.byte_limit = 1 << 20};
    uint32_t key = 1;
    for (; table_intern(&table, &key, sizeof key); key++)
        table_entry(&table, key)->value = key;
    assert_true(key > 10000 && table.bytes <= table.byte_limit);
    assert_true(table_copy(&copy, &table));
    table_clear(&table);
    assert_int_equal(table_find(&copy, &key, sizeof key), 0);
    while (--key > 0) {
        assert_int_equal(table_intern(&copy, &key, sizeof key), key);
        assert_int_equal(table_entry(&copy, key)->value, key);
        assert_int_equal(table_find(&table, &key, sizeof key), 0);
    }
    table_clear(&copy);
}

struct masked {
    sigset_t mask;
    atomic_bool taken;
};

static void take_mask(void *context)
{
    struct masked *masked = context;
    pthread_sigmask(SIG_SETMASK, NULL, &masked->mask);
    masked->taken = true;
}

TEST(the_loop_thread_blocks_all_but_faults)
{
    struct masked masked = {0};
    struct loop loop = {.tasks = {{1000000, take_mask}}, .context = &masked};
    assert_true(loop_start(&loop));
    assert_eventually(masked.taken);
    loop_stop(&loop);
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_false(sigismember(&masked.mask, faults[i]));
    assert_true(sigismember(&masked.mask, SIGPROF) && sigismember(&masked.mask, SIGTERM));
}

TEST(a_name_that_is_taken_while_the_file_is_written_is_not_replaced)
{
    char directory[] = "/tmp/methodid-XXXXXX", pattern[64];
    assert_non_null(mkdtemp(directory));
    snprintf(pattern, sizeof pattern, "%s/%%n", directory);
    struct output ours, theirs;
    assert_true(output_open(&ours, pattern, "", 0) && output_open(&theirs, pattern, "", 0));
    assert_true(output_commit(&theirs) && output_commit(&ours));
    assert_int_equal(ours.number, 1);
    assert_true(unlink(ours.path) == 0 && unlink(theirs.path) == 0 && rmdir(directory) == 0);
}

static void stall_in_task(void *stall)
{
    stall_here(stall);
}

static void *abandon_loops_soon(void *unused)
{
    sleep_ms(50);
    loops_abandon();
    return unused;
}

/* Last, since no loop runs after it. */
TEST(a_stop_gives_up_on_a_stalled_task_when_the_jvm_dies)
{
    struct stall stall = {0};
    struct loop loop = {.tasks = {{1000000, stall_in_task}}, .context = &stall};
    assert_true(loop_start(&loop));
    assert_eventually(stall.arrivals == 1);
    const pthread_t dying = start_thread(abandon_loops_soon, NULL);
    assert_false(loop_stop(&loop));
    stall.released = true;
    pthread_join(dying, NULL);
    pthread_join(loop.thread, NULL);
    assert_int_equal(stall.arrivals, 1);
}

RUN_TESTS(cmocka_unit_test(another_users_file_in_a_sticky_directory_is_refused_at_the_start),
          cmocka_unit_test(a_table_keeps_its_numbers_as_it_grows_fills_up_and_is_copied),
          cmocka_unit_test(the_loop_thread_blocks_all_but_faults),
          cmocka_unit_test(a_name_that_is_taken_while_the_file_is_written_is_not_replaced),
          cmocka_unit_test(a_stop_gives_up_on_a_stalled_task_when_the_jvm_dies))
