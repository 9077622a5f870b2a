/* The count of the threads inside a binding or the front door. */
#include "jvm/common/users.h"
#include "support.h"

#include <sys/mman.h>

TEST(a_close_waits_for_a_user_but_never_for_one_that_is_refused)
{
    struct users *users =
        mmap(NULL, sizeof *users, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(users_enter(users));
    assert_false(users_close(users, 0));
    users_leave(users);
    assert_true(users_close(users, 0));
    assert_int_equal(mprotect(users, sizeof *users, PROT_READ), 0); /* so counting would fault */
    assert_false(users_enter(users));
    munmap(users, sizeof *users);
}

RUN_TESTS(cmocka_unit_test(a_close_waits_for_a_user_but_never_for_one_that_is_refused))
