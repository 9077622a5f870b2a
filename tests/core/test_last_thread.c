/* A host whose last thread calls pthread_exit(). */
#include "support.h"

#include <sys/wait.h>
#include <unistd.h>

static bool ends_after_pthread_exit(uint32_t flags, bool destroys)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        mid_registry *registry = create_with((mid_registry_options){.flags = flags});
        assert_ok(mid_class_unload(registry, load(registry, 10).klass));
        if (destroys)
            destroy(registry);
        close(STDOUT_FILENO);
        pthread_exit(NULL);
    }
    int status = 1;
    waitpid(child, &status, 0);
    return status == 0;
}

TEST(a_process_ends_with_its_last_thread_in_both_ways_that_the_header_gives)
{
    assert_true(ends_after_pthread_exit(0, true));
    assert_true(ends_after_pthread_exit(MID_HOST_COLLECTS, false));
}

RUN_TESTS(cmocka_unit_test(a_process_ends_with_its_last_thread_in_both_ways_that_the_header_gives))
