/* As much of cmocka as the core's suites use, for a C library that Debian has no cmocka for. */
#ifndef TESTS_PLAIN_CMOCKA_H
#define TESTS_PLAIN_CMOCKA_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **fixture);
};

/* clang-format off */
#define cmocka_unit_test(function) {#function, function}
/* clang-format on */
#define print_message printf
#define test_malloc malloc
#define test_calloc calloc
#define test_free free

/* The first failure ends the program, which TAP's reader takes for one. */
#define fail_msg(...) (fprintf(stderr, __VA_ARGS__), fflush(NULL), abort())
#define assert_true(condition)                                                                     \
    ((condition) ? (void)0 : fail_msg("%s:%d: not %s\n", __FILE__, __LINE__, #condition))

static inline int is_in_range(uintmax_t value, uintmax_t least, uintmax_t most)
{
    return value >= least && value <= most;
}

#define assert_false(condition) assert_true(!(condition))
#define assert_null assert_false
#define assert_non_null(pointer) assert_true((uintptr_t)(pointer) != 0)
#define assert_int_equal(left, right) assert_true((uintmax_t)(left) == (uintmax_t)(right))
#define assert_int_not_equal(left, right) assert_true((uintmax_t)(left) != (uintmax_t)(right))
#define assert_ptr_equal assert_int_equal
#define assert_ptr_not_equal assert_int_not_equal
#define assert_uint_in_range(value, least, most) assert_true(is_in_range(value, least, most))
#define assert_string_equal(left, right) assert_true(strcmp(left, right) == 0)
#define assert_string_not_equal(left, right) assert_true(strcmp(left, right) != 0)
#define assert_memory_equal(left, right, size) assert_true(memcmp(left, right, size) == 0)
#define assert_memory_not_equal(left, right, size) assert_true(memcmp(left, right, size) != 0)

static inline int run_as_tap(const struct CMUnitTest *tests, size_t count)
{
    printf("1..%zu\n", count);
    for (size_t i = 0; i < count; i++) {
        fflush(stdout);
        tests[i].run(&(void *){NULL});
        printf("ok %zu - %s\n", i + 1, tests[i].name);
    }
    return 0;
}

/* Only the broken variants choose a test, and those are not built with this. */
#define cmocka_set_test_filter(pattern) fail_msg("no filter: %s\n", pattern)
#define cmocka_run_group_tests(tests, set_up, tear_down)                                           \
    run_as_tap(tests, sizeof(tests) / sizeof *(tests))

#endif
