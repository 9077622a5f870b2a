/* Following references in made-up heaps, in states that a JVM is in only for moments. */
#include "jvm/hotspot/references.h"
#include "support.h"

#define HEAP_BASE (UINT64_C(1) << 42)
#define PAGE (UINT64_C(1) << 21)
#define OBJECT (HEAP_BASE + PAGE + WORD * 77)
#define YOUNG_COPY (HEAP_BASE + 2 * PAGE + 64)
#define OLD_COPY (HEAP_BASE + 3 * PAGE + 128)
#define REMEMBERED_ONCE 0x10
#define REMEMBERED_TWICE 0x30

struct forwarding {
    uintptr_t page, alignment_shift, entry_count;
    uintptr_t entries[2];
};

static const struct zgc_layout zgc = {
    .forwarding = {offsetof(struct forwarding, entries), 0, WORD, 2 * WORD}};

/* Another object's entry is in the way, whichever of the two the hash picks first. */
static struct forwarding forwarding_to(uintptr_t copy)
{
    return (struct forwarding){
        PAGE,
        3,
        2,
        {UINT64_C(78) << 46 | 4096 << 1 | 1, UINT64_C(77) << 46 | (copy - HEAP_BASE) << 1 | 1}};
}

static uintptr_t follow(const struct references *references, uintptr_t word)
{
    __asm__ volatile(""
                     :
                     : "r"(&word)
                     : "memory"); /* the compiler does not know what a peek reads */
    return midp_load_reference(references, (uintptr_t)&word);
}

/* Bit 0 of `turns` is the young generation's, and bit 1 the old one's. */
static uintptr_t coloured(uintptr_t object, int turns, uintptr_t remembered)
{
#ifdef __x86_64__
    return object << (13 + turns) | UINT64_C(0x1000) << turns | remembered;
#else
    return object << 16 | (0xF000 ^ 0x1000U << turns) | remembered;
#endif
}

TEST(zgc_looks_in_the_table_of_the_generation_that_has_had_a_turn)
{
    struct forwarding young = forwarding_to(YOUNG_COPY), old = forwarding_to(OLD_COPY);
    const struct forwarding *young_table[2] = {NULL, &young}, *old_table[2] = {NULL, &old};
    uintptr_t good;
    const struct references references = {.form = REFERENCES_OF_Z,
                                          .zgc = &zgc,
                                          .colours_address = (uintptr_t)&good,
                                          .offset_mask = HEAP_BASE - 1,
                                          .young_forwardings = (uintptr_t)young_table,
                                          .old_forwardings = (uintptr_t)old_table};
    for (int now = 0; now < 4; now++) {
        good = coloured(0, now, 0);
        young_table[1] = &young;
        assert_int_equal(follow(&references, coloured(0, now ^ 1, REMEMBERED_ONCE)), 0);
        assert_int_equal(follow(&references, coloured(OBJECT, now, REMEMBERED_ONCE)), OBJECT);
        assert_int_equal(follow(&references, coloured(OBJECT, now ^ 1, REMEMBERED_ONCE)),
                         YOUNG_COPY);
        assert_int_equal(follow(&references, coloured(OBJECT, now ^ 2, REMEMBERED_ONCE)), OLD_COPY);
        assert_int_equal(follow(&references, coloured(OBJECT, now ^ 3, REMEMBERED_ONCE)),
                         YOUNG_COPY);
        assert_int_equal(follow(&references, coloured(OBJECT, now ^ 3, REMEMBERED_TWICE)),
                         OLD_COPY);
        /* This one's page is being emptied, and it has not been copied yet. */
        assert_int_equal(follow(&references, coloured(OBJECT + 16, now ^ 1, REMEMBERED_ONCE)),
                         MAY_BE_MOVING);
        young_table[1] = NULL;
        assert_int_equal(follow(&references, coloured(OBJECT, now ^ 1, REMEMBERED_ONCE)), OBJECT);
        assert_int_equal(follow(&references, coloured(OBJECT, now ^ 3, REMEMBERED_ONCE)), OLD_COPY);
    }
}

TEST(shenandoah_follows_a_mark_only_if_it_forwards)
{
    uintptr_t copy = 1, object = (uintptr_t)&copy | 3, locked = (uintptr_t)&copy | 2;
    const struct references references = {.form = REFERENCES_PLAIN, .is_shenandoah = true};
    assert_int_equal(follow(&references, (uintptr_t)&object), (uintptr_t)&copy);
    assert_int_equal(follow(&references, (uintptr_t)&locked), (uintptr_t)&locked);
    assert_int_equal(follow(&references, 0), 0);
}

RUN_TESTS(cmocka_unit_test(zgc_looks_in_the_table_of_the_generation_that_has_had_a_turn),
          cmocka_unit_test(shenandoah_follows_a_mark_only_if_it_forwards))
