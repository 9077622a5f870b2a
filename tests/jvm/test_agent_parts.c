/* Parts of the example agent whose cases a JVM cannot easily be put in. */
#include "../../agent-example/loop.h"
#include "../../agent-example/output.h"
#include "support.h"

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
    fclose(fopen(file, "w"));

    pretended_user = getuid() + 1;
    assert_true(output_check(file, 0));
    assert_int_equal(chmod(directory, S_ISVTX | S_IRWXU), 0);
    assert_false(output_check(file, 0));
    pretended_user = getuid();
    assert_true(output_check(file, 0));
    assert_int_equal(unlink(file), 0);
    assert_int_equal(rmdir(directory), 0);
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
    struct loop loop = {.period_ns = 1000000, .action = take_mask, .context = &masked};
    assert_true(loop_start(&loop));
    assert_eventually(masked.taken);
    loop_stop(&loop);
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_false(sigismember(&masked.mask, faults[i]));
    assert_true(sigismember(&masked.mask, SIGPROF) && sigismember(&masked.mask, SIGTERM));
}

RUN_TESTS(cmocka_unit_test(another_users_file_in_a_sticky_directory_is_refused_at_the_start),
          cmocka_unit_test(the_loop_thread_blocks_all_but_faults))
