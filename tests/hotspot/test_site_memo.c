/* The memos of return addresses, in a walk over a made-up nmethod. */
#include "jvm/hotspot/frames.h"
#include "support.h"

#define FRAME_BYTES 32

struct fake {
    int32_t block_length;
    bool is_used;
    struct {
        int32_t header_size, compile_id;
        uintptr_t method;
    } nmethod;
};

static const struct layout layout = {
    .heap_block = {offsetof(struct fake, nmethod), 0, offsetof(struct fake, is_used)},
    .blob.header_end = {NO_FIELD, {{0, UINT32_MAX}}},
    .nmethod = {.compile_id = sizeof(int32_t), .method = 2 * sizeof(int32_t)},
};

static struct site_memos memos;
static struct fake fake;
static uint64_t ids[MOST_SITE_FRAMES];
static int32_t locations[MOST_SITE_FRAMES];

/* The largest that a method can have, and a caller's that is unknown. */
static int32_t location_at(size_t index)
{
    return index == 1 ? -1 : UINT16_MAX - 1 - (int32_t)index;
}

static void note(uintptr_t pc, size_t count)
{
    fake = (struct fake){5, true, {300, 77, 8}};
    __asm__ volatile("" : : : "memory"); /* the compiler does not know what a peek reads */
    struct site_frames frames = {marks_of_nmethod(&layout, (uintptr_t)&fake.nmethod), FRAME_BYTES,
                                 .count = count};
    for (size_t i = 0; i < count; i++) {
        frames.ids[i] = pc + i;
        frames.locations[i] = location_at(i);
    }
    midp_site_note(&memos, pc, &frames);
}

/* The number of frames that a walk gets at that address. */
static size_t recall(uintptr_t pc, bool erases)
{
    struct walk walk = {.layout = &layout,
                        .methods = ids,
                        .locations = locations,
                        .capacity = COUNT_OF(ids),
                        .memos = &memos,
                        .erases_memos = erases};
    const uintptr_t size = midp_add_from_memo(&walk, pc, 0);
    const size_t count = walk.count;
    assert_int_equal(size, count ? FRAME_BYTES : 0);
    assert_int_equal(walk.are_ids[0], (UINT64_C(1) << count) - 1);
    for (size_t i = 0; i < count; i++)
        assert_true(ids[i] == pc + i && locations[i] == location_at(i));
    forget_frames_from(&walk, 0);
    assert_int_equal(walk.are_ids[0], 0);
    return count;
}

TEST(a_site_of_any_depth_comes_back_until_it_is_erased)
{
    for (size_t count = 1; count <= MOST_SITE_FRAMES; count++) {
        note(1000 * count, count);
        assert_int_equal(recall(1000 * count, false), count);
        assert_int_equal(recall(1000 * count + 1, false), 0);
        assert_int_equal(recall(1000 * count, true), 0);
        assert_int_equal(recall(1000 * count, false), 0);
    }
}

/* A return address that cannot be read is 0. */
TEST(an_erased_memo_is_not_that_of_address_0)
{
    uintptr_t pc = 1;
    while (home_of_site(pc) != home_of_site(0))
        pc++;
    note(pc, 1);
    assert_int_equal(recall(pc, true), 0);
    assert_int_equal(recall(0, false), 0);
}

TEST(a_scope_with_a_special_bytecode_index_is_at_its_start_unless_it_calls)
{
    /* No caller, the first method, and the index plus 1 in one byte or in five. */
    static const unsigned char known[] = {0, 1, 8}, special[] = {0, 1, 253, 252, 252, 252, 252};
    static const uintptr_t methods[] = {8};
    const struct scopes of_known = {(uintptr_t)known, (uintptr_t)methods};
    assert_int_equal(read_scope(&layout, of_known, 0, true).location, 7);
    const struct scopes of_special = {(uintptr_t)special, (uintptr_t)methods};
    assert_int_equal(read_scope(&layout, of_special, 0, true).location, 0);
    assert_int_equal(read_scope(&layout, of_special, 0, false).location, -1);
}

TEST(any_change_of_the_nmethod_ends_its_memos)
{
    const struct fake later[] = {{5, false, {300, 77, 8}},
                                 {6, true, {300, 77, 8}},
                                 {5, true, {96, 77, 8}},
                                 {5, true, {300, 78, 8}},
                                 {5, true, {300, 77, 0}}};
    for (size_t i = 0; i < COUNT_OF(later); i++) {
        note(64, 3);
        assert_int_equal(recall(64, false), 3);
        fake = later[i];
        assert_int_equal(recall(64, false), 0);
    }
}

TEST(a_deep_site_is_not_given_in_part)
{
    note(64, FRAMES_IN_MEMO + 1);
    uintptr_t rival = 65;
    while (home_of_site(rival) != home_of_site(64) + 1)
        rival++;
    note(rival, 1);
    assert_int_equal(recall(64, false), 0);
    assert_int_equal(recall(rival, false), 1);
}

TEST(a_memo_that_is_being_written_is_neither_read_nor_written)
{
    note(64, 2);
    memos.of[home_of_site(64)].sequence++;
    assert_int_equal(recall(64, false), 0);
    note(64, 3);
    memos.of[home_of_site(64)].sequence++;
    assert_int_equal(recall(64, false), 2);
}

RUN_TESTS(cmocka_unit_test(a_site_of_any_depth_comes_back_until_it_is_erased),
          cmocka_unit_test(an_erased_memo_is_not_that_of_address_0),
          cmocka_unit_test(a_scope_with_a_special_bytecode_index_is_at_its_start_unless_it_calls),
          cmocka_unit_test(any_change_of_the_nmethod_ends_its_memos),
          cmocka_unit_test(a_deep_site_is_not_given_in_part),
          cmocka_unit_test(a_memo_that_is_being_written_is_neither_read_nor_written))
