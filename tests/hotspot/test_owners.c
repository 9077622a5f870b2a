/* The table from ClassLoaderData to owner, used as classes.c and capture.c use it. */
#include "jvm/hotspot/owners.h"
#include "support.h"

#define ADDRESS ((uintptr_t)0x1000)

static mid_registry *registry;
static struct owners owners;

static void open_table(void)
{
    registry = create_with((mid_registry_options){.flags = MID_RECLAIM});
    midp_owners_init(&owners, registry);
}

static void close_table(void)
{
    midp_owners_destroy(&owners);
    assert_int_equal(stats_of(registry).live_classes, 0);
    destroy(registry);
}

/* Gives the winner, and leaves it to be tagged. For any thread. */
static struct owner *offer(uintptr_t address, mid_class outdated)
{
    const mid_class_def def = {.size = sizeof def};
    struct owner *owner = calloc(1, sizeof *owner);
    if (!owner || mid_class_register(registry, &def, NULL, 0, 0, NULL, &owner->klass) != MID_OK)
        abort();
    owner->loader_data = address;
    struct owner *winner = midp_owners_add(&owners, owner, outdated);
    if (winner != owner) {
        midp_owner_unload(registry, owner);
        free(owner);
    }
    return winner;
}

static struct owner *add_tagged(uintptr_t address)
{
    struct owner *owner = offer(address, midp_owners_tagged_class(&owners, address));
    midp_owners_end_tagging(&owners, owner, true);
    return owner;
}

TEST(a_late_removal_leaves_the_new_owner_of_an_address)
{
    open_table();
    assert_null(owners_find(&owners, ADDRESS));
    struct owner *old = add_tagged(ADDRESS), *new = add_tagged(ADDRESS);
    assert_ptr_not_equal(old, new);
    assert_ptr_equal(owners_find(&owners, ADDRESS), new);
    midp_owners_remove(&owners, old);
    assert_ptr_equal(owners_find(&owners, ADDRESS), new);
    assert_int_equal(stats_of(registry).live_classes, 1);
    midp_owners_remove(&owners, new);
    assert_null(owners_find(&owners, ADDRESS));
    close_table();
}

TEST(an_owner_stays_if_any_of_its_taggers_succeeds)
{
    for (int successes = 0; successes < 4; successes++) {
        const bool first = successes & 1, second = successes & 2;
        open_table();
        struct owner *owner = offer(ADDRESS, 0);
        assert_int_equal(midp_owners_tagged_class(&owners, ADDRESS), 0);
        assert_ptr_equal(offer(ADDRESS, 0), owner);
        assert_int_equal(midp_owners_end_tagging(&owners, owner, first), first);
        assert_ptr_equal(owners_find(&owners, ADDRESS), owner);
        assert_int_equal(midp_owners_end_tagging(&owners, owner, second), second && !first);
        assert_ptr_equal(owners_find(&owners, ADDRESS), first || second ? owner : NULL);
        assert_int_equal(stats_of(registry).live_classes, first || second);
        close_table();
    }
}

TEST(a_removed_entry_matches_no_garbage_and_the_table_does_not_grow)
{
    open_table();
    for (uintptr_t address = ADDRESS; address < 1000 * ADDRESS; address += ADDRESS) {
        midp_owners_remove(&owners, add_tagged(address));
        assert_null(owners_find(&owners, UINTPTR_MAX));
        assert_null(owners_find(&owners, 0));
    }
    assert_uint_in_range(atomic_load(&owners.table)->mask, 1, 63);
    close_table();
}

static bool has_unfreed(void)
{
    return !cds_list_empty(&owners.removed) || !cds_list_empty(&owners.waiting);
}

TEST(a_removed_owner_is_freed_only_after_its_readers)
{
    open_table();
    struct owner *owner = add_tagged(ADDRESS);
    mid_section section = begin(registry, MID_NO_AGENT);
    midp_owners_remove(&owners, owner);
    for (int i = 0; i < 5; i++)
        add_tagged(2 * ADDRESS);
    assert_true(has_unfreed());
    mid_read_end(&section);
    assert_eventually(add_tagged(2 * ADDRESS) && !has_unfreed());
    close_table();
}

enum {
    WRITERS = 2,
    READERS = 2,
    LASTING = 8,
    PASSING = 200,
    ROUNDS = 20,
};

static atomic_bool writers_are_done;
static atomic_int wrong_reads, first_tags;
static pthread_barrier_t between_steps;

static uintptr_t address_of(size_t number)
{
    return (number + 1) * ADDRESS;
}

static void *keep_reading(void *unused)
{
    do {
        mid_section section;
        if (mid_read_begin(registry, MID_NO_AGENT, &section) != MID_OK)
            abort();
        for (size_t i = 0; i < LASTING + PASSING; i++) {
            const struct owner *owner = owners_find(&owners, address_of(i));
            wrong_reads +=
                owner ? owner->loader_data != address_of(i) || !owner->klass : i < LASTING;
        }
        mid_read_end(&section);
    } while (!writers_are_done);
    return unused;
}

/* All race for each address. One removes the winners, while the others start on the next half. */
static void *keep_writing(void *removes)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        struct owner *winners[PASSING / 2];
        for (size_t i = 0; i < PASSING / 2; i++) {
            winners[i] = offer(address_of(LASTING + 2 * i + round % 2), 0);
            first_tags += midp_owners_end_tagging(&owners, winners[i], true);
        }
        pthread_barrier_wait(&between_steps);
        for (size_t i = 0; removes && i < PASSING / 2; i++)
            midp_owners_remove(&owners, winners[i]);
    }
    return NULL;
}

TEST(readers_and_writers_race)
{
    open_table();
    for (size_t i = 0; i < LASTING; i++)
        add_tagged(address_of(i));
    pthread_barrier_init(&between_steps, NULL, WRITERS);
    pthread_t readers[READERS], writers[WRITERS];
    for (int i = 0; i < READERS; i++)
        readers[i] = start_thread(keep_reading, NULL);
    for (int i = 0; i < WRITERS; i++)
        writers[i] = start_thread(keep_writing, i == 0 ? &owners : NULL);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    writers_are_done = true;
    for (int i = 0; i < READERS; i++)
        pthread_join(readers[i], NULL);
    assert_int_equal(wrong_reads, 0);
    assert_int_equal(first_tags, ROUNDS * PASSING / 2);
    assert_int_equal(stats_of(registry).live_classes, LASTING);
    close_table();
}

RUN_TESTS(cmocka_unit_test(a_late_removal_leaves_the_new_owner_of_an_address),
          cmocka_unit_test(an_owner_stays_if_any_of_its_taggers_succeeds),
          cmocka_unit_test(a_removed_entry_matches_no_garbage_and_the_table_does_not_grow),
          cmocka_unit_test(a_removed_owner_is_freed_only_after_its_readers),
          cmocka_unit_test(readers_and_writers_race))
