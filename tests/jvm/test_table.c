/* The example agent's table of stacks. */
#include "../../agent-example/table.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    THREADS = 4,
    KEYS = 200000
};

static struct entry *intern(struct table *table, uint64_t key)
{
    return table_intern(table, &(struct iovec){&key, sizeof key}, 1);
}

static void *count_each_key(void *table)
{
    for (uint64_t key = 0; key < KEYS; key++)
        entry_add(intern(table, key), 1);
    return NULL;
}

static void racing_threads_share_each_entry(void **state)
{
    (void)state;
    struct table table;
    assert_true(table_create(&table, (size_t)64 << 20));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_each_key, &table), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    size_t counted = 0;
    for (struct entry *entry = NULL; (entry = table_next(&table, entry));) {
        assert_true(entry_value(entry) == 0 || entry_value(entry) == THREADS);
        counted += entry_value(entry) != 0;
    }
    assert_int_equal(counted, KEYS);

    const size_t bytes = table_bytes(&table);
    count_each_key(&table);
    assert_int_equal(table_bytes(&table), bytes);
    table_destroy(&table);
}

static void a_full_table_still_counts_known_keys(void **state)
{
    (void)state;
    struct table table;
    assert_true(table_create(&table, 2 * (sizeof(struct entry) + sizeof(uint64_t))));
    struct entry *first = intern(&table, 1);
    entry_add(first, 5);
    assert_non_null(intern(&table, 2));
    assert_null(intern(&table, 3));
    assert_ptr_equal(intern(&table, 1), first);

    table_clear(&table);
    assert_null(table_next(&table, NULL));
    assert_non_null(intern(&table, 3));
    assert_int_equal(entry_value(intern(&table, 1)), 0);
    table_destroy(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(racing_threads_share_each_entry),
        cmocka_unit_test(a_full_table_still_counts_known_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
