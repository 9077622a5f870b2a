/* The example agent's table of stacks. */
#include "base/table.h"
#include "support.h"

enum {
    THREADS = 4,
    KEYS = 200000
};

static struct entry *intern(struct table *table, uint64_t key)
{
    const uint32_t offset = table_intern_bytes(table, &key, sizeof key);
    return offset ? table_entry(table, offset) : NULL;
}

static void *count_each_key(void *table)
{
    for (uint64_t key = 0; key < KEYS; key++)
        entry_add(intern(table, key), 1);
    return NULL;
}

TEST(racing_threads_share_each_entry)
{
    struct table table;
    assert_true(table_create(&table, (size_t)64 << 20));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_each_key, &table), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    size_t counted = 0;
    for (uint32_t offset = 0; (offset = table_next(&table, offset));) {
        const struct entry *entry = table_entry(&table, offset);
        assert_true(entry_value(entry) == 0 || entry_value(entry) == THREADS);
        counted += entry_value(entry) != 0;
    }
    assert_int_equal(counted, KEYS);

    const size_t bytes = table_bytes(&table);
    count_each_key(&table);
    assert_int_equal(table_bytes(&table), bytes);
    table_destroy(&table);
}

TEST(a_full_table_still_counts_known_keys)
{
    struct table table;
    assert_true(table_create(&table, 2 * (sizeof(struct entry) + sizeof(uint64_t))));
    struct entry *first = intern(&table, 1);
    entry_add(first, 5);
    assert_non_null(intern(&table, 2));
    assert_null(intern(&table, 3));
    assert_ptr_equal(intern(&table, 1), first);

    table_clear(&table);
    assert_int_equal(table_next(&table, 0), 0);
    assert_non_null(intern(&table, 3));
    assert_int_equal(entry_value(intern(&table, 1)), 0);
    table_destroy(&table);
}

/* Of the entries that a search passes, summed over this one and all below it. */
static uint64_t steps_below(const struct table *table, uint32_t offset, uint64_t depth)
{
    uint64_t steps = offset ? depth : 0;
    for (size_t i = 0; offset && i < TABLE_CHILDREN; i++)
        steps += steps_below(table, table_entry(table, offset)->children[i], depth + 1);
    return steps;
}

TEST(a_search_among_two_million_keys_is_short)
{
    const uint64_t keys = 2000000;
    struct table table;
    assert_true(table_create(&table, (size_t)2 << 30));
    for (uint64_t key = 0; key < keys; key++)
        assert_non_null(intern(&table, key << 16));
    uint64_t steps = 0;
    for (size_t root = 0; root < 1 << 16; root++)
        steps += steps_below(&table, ((const uint32_t *)table_entry(&table, 0))[root], 1);
    assert_uint_in_range(steps, keys, 7 * keys / 2);
    table_destroy(&table);
}

TEST(memory_is_mapped_as_keys_of_any_size_arrive_and_is_given_back)
{
    static char key[TABLE_CHUNK_BYTES];
    struct table table;
    assert_true(table_create(&table, (size_t)2 << 30));
    assert_null(table.chunks[1]);
    assert_int_equal(table_intern_bytes(&table, key, sizeof key), 0);
    for (size_t size = 1; size < sizeof key - 64; size += size / 8 + 1)
        assert_int_not_equal(table_intern_bytes(&table, key, size), 0);

    uint32_t offset = 0;
    for (size_t size = 1; size < sizeof key - 64; size += size / 8 + 1) {
        offset = table_next(&table, offset);
        assert_int_equal(table_find(&table, &(struct iovec){key, size}, 1), offset);
    }
    assert_int_equal(table_next(&table, offset), 0);
    assert_non_null(table.chunks[offset / TABLE_CHUNK_BYTES]);
    assert_null(table.chunks[offset / TABLE_CHUNK_BYTES + 1]);
    table_clear(&table);
    assert_null(table.chunks[1]);
    table_destroy(&table);
}

RUN_TESTS(cmocka_unit_test(racing_threads_share_each_entry),
          cmocka_unit_test(a_full_table_still_counts_known_keys),
          cmocka_unit_test(a_search_among_two_million_keys_is_short),
          cmocka_unit_test(memory_is_mapped_as_keys_of_any_size_arrive_and_is_given_back))
