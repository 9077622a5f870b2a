/* How much address space a registry reserves, and what it does under RLIMIT_AS. */
#include "support.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((uint64_t)1 << 20)

static void limit_address_space(uint64_t bytes)
{
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, RLIM_INFINITY}), 0);
}

TEST(it_follows_max_blocks)
{
    for (uint32_t blocks = 1024; blocks <= 1U << 22; blocks *= 16) {
        uint64_t before = process_bytes(MAPPED);
        mid_registry *registry = create_with((mid_registry_options){
            .flags = MID_HOST_COLLECTS | MID_RECORD_STACKS, .max_blocks = blocks});
        uint64_t slack = blocks == 1024 ? 2 * MIB : 24 * MIB;
        assert_uint_in_range(process_bytes(MAPPED) - before, 1, slack + 544 * (uint64_t)blocks);
        assert_int_equal(stats_of(registry).max_blocks, blocks);
        destroy(registry);
    }
}

TEST(with_room_a_default_registry_has_the_full_capacity)
{
    const uint64_t limits[] = {8192 * MIB, RLIM_INFINITY};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        limit_address_space(limits[i]);
        mid_registry *registry = create_with((mid_registry_options){0});
        assert_int_equal(stats_of(registry).max_blocks, MID_MAX_BLOCKS);
        destroy(registry);
    }
}

TEST(no_limit_near_the_full_size_is_refused)
{
    for (uint64_t limit = 6100 * MIB; limit < 6500 * MIB; limit += 4 * MIB) {
        /* In a child, and before the other tests: glibc keeps the stacks of ended threads. */
        pid_t child = fork();
        if (child == 0) {
            mid_registry *registry;
            limit_address_space(limit);
            _exit(mid_registry_create(NULL, &registry));
        }
        int status = 1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
}

TEST(under_a_limit_of_1_gib_it_takes_a_share_and_can_be_filled)
{
    limit_address_space(1024 * MIB);
    uint64_t before = process_bytes(MAPPED);
    mid_registry *registry = create_with((mid_registry_options){0});
    assert_uint_in_range(process_bytes(MAPPED) - before, 1, 256 * MIB);
    uint64_t capacity = stats_of(registry).max_blocks;
    assert_uint_in_range(capacity, 250000, 500000);

    mid_id id = 0;
    for (mid_handle handle = 1; handle <= capacity; handle++)
        id = load_one(registry, "C", &(mid_method_def){handle, .name = "last"}, NULL);
    assert_string_equal(name_of(registry, id), "last");
    struct loaded refused;
    assert_int_equal(try_load(registry, MID_NO_LOADER, capacity + 1, &refused), MID_E_LIMIT);
    destroy(registry);

    /* A capacity that the host asked for is never lowered. */
    mid_registry_options options = {sizeof options, .max_blocks = MID_MAX_BLOCKS};
    assert_int_equal(mid_registry_create(&options, &registry), MID_E_NO_MEMORY);
}

TEST(with_little_of_the_limit_left_it_takes_less)
{
    limit_address_space(1024 * MIB);
    size_t taken = 1024 * MIB - process_bytes(MAPPED) - 20 * MIB;
    void *hosts = mmap(NULL, taken, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(hosts, MAP_FAILED);
    mid_registry *registry = create_stepped(0);
    assert_uint_in_range(stats_of(registry).max_blocks, 1024, 50000);
    assert_int_equal(handle_of(registry, load(registry, 10).ids[0]), 10);
    destroy(registry);
    munmap(hosts, taken);
}

RUN_TESTS(cmocka_unit_test(no_limit_near_the_full_size_is_refused),
          cmocka_unit_test(it_follows_max_blocks),
          cmocka_unit_test(with_room_a_default_registry_has_the_full_capacity),
          cmocka_unit_test(under_a_limit_of_1_gib_it_takes_a_share_and_can_be_filled),
          cmocka_unit_test(with_little_of_the_limit_left_it_takes_less))
