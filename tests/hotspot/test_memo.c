/* The memos, on a few structs that stand in for the JVM's. */
#include "base/frames.h"
#include "jvm/hotspot/buffers.h"
#include "jvm/hotspot/memo.h"
#include "support.h"

#define METHOD_COUNT 256
#define NAME_INDEX 0
#define SIGNATURE_INDEX 1
#define SOURCE_FILE_INDEX 2
#define POOL_LENGTH 3

struct symbol {
    uint16_t length;
    char text[14];
};

/* A Method, and all that it leads to. */
struct fake {
    const void *body, *pool, *klass, *loader_data, *tags;
    const struct symbol *class_name, *slots[POOL_LENGTH];
    const void *mirror, *mirrors_klass;
    int32_t pool_length, pool_version, redefinitions;
    uint16_t name_index, signature_index, source_file_index, number, code_size, flags;
    uint8_t tag_bytes[POOL_LENGTH], lines[8];
    struct symbol source_file;
};

#define AT(field) offsetof(struct fake, field)

static struct layout layout = {
    .method = {.const_method = AT(body), .access_flags = AT(flags)},
    .const_method = {AT(lines), AT(pool), AT(flags), AT(code_size), AT(name_index),
                     AT(signature_index), AT(number)},
    .pool = {AT(slots), AT(tags), 0, AT(klass), AT(pool_length), AT(source_file_index),
             AT(pool_version)},
    .klass = {.name = AT(class_name), .loader_data = AT(loader_data), .mirror = AT(mirror)},
    .mirror = {AT(mirrors_klass), AT(redefinitions)},
    .symbol = {offsetof(struct symbol, length), offsetof(struct symbol, text)},
};

static const struct symbol name = {3, "run"}, signature = {3, "()V"}, other = {3, "()I"};
static struct fake fakes[METHOD_COUNT], twin;
static struct memos memos;

static void define(struct fake *fake)
{
    *fake = (struct fake){
        .body = fake,
        .pool = fake,
        .klass = fake,
        .mirror = fake,
        .mirrors_klass = fake,
        .tags = fake->tag_bytes,
        .class_name = &name,
        .slots = {&name, &signature, &fake->source_file},
        .pool_length = POOL_LENGTH,
        .name_index = NAME_INDEX,
        .signature_index = SIGNATURE_INDEX,
        .source_file_index = SOURCE_FILE_INDEX,
        .flags = HAS_LINES,
        .tag_bytes = {TAG_UTF8, TAG_UTF8, TAG_UTF8},
        .lines = {9, 9},
        .source_file = {6, "A.java"},
    };
}

static void note(const struct fake *fake, bool is_large, mid_id id)
{
    struct method method;
    assert_true(midp_method_read(&layout, (uintptr_t)fake, true, &method));
    midp_memo_note(&memos, &method.marks, is_large, id);
}

static void define_and_note(struct fake *fake, mid_id id)
{
    define(fake);
    note(fake, false, id);
}

static mid_id recall_one(uint64_t address)
{
    mid_id id = UINT64_MAX;
    midp_memo_recall(&memos, &layout, &address, 1, &id);
    return id;
}

TEST(each_frame_gets_the_id_of_its_own_method)
{
    memset(&memos, 0, sizeof memos);
    for (size_t i = 0; i < METHOD_COUNT; i++)
        define_and_note(&fakes[i], i + 1);
    size_t remembered = 0;
    mid_id alone[METHOD_COUNT];
    for (size_t i = 0; i < METHOD_COUNT; i++) {
        alone[i] = recall_one((uintptr_t)&fakes[i]);
        assert_true(alone[i] == 0 || alone[i] == i + 1);
        remembered += alone[i] != 0;
    }
    assert_true(remembered > METHOD_COUNT / 2);

    unsigned seed = 1;
    for (size_t round = 0; round < 2000; round++) {
        const size_t count = round % (FRAMES_AT_ONCE + 1), choices = 1 + round % METHOD_COUNT;
        uint64_t addresses[FRAMES_AT_ONCE] = {0};
        mid_id ids[FRAMES_AT_ONCE + 1] = {0}, expected[FRAMES_AT_ONCE + 1] = {0};
        for (size_t i = 0; i < count; i++) {
            const size_t chosen = (size_t)rand_r(&seed) % choices;
            const bool is_method = rand_r(&seed) % 8 != 0;
            addresses[i] = is_method ? (uintptr_t)&fakes[chosen] : chosen;
            expected[i] = is_method ? alone[chosen] : 0;
        }
        midp_memo_recall(&memos, &layout, addresses, count, ids);
        assert_memory_equal(ids, expected, sizeof ids);
    }
}

#define ASSERT_FORGOTTEN_AFTER(change)                                                             \
    do {                                                                                           \
        define_and_note(fakes, 7);                                                                 \
        assert_int_equal(recall_one((uintptr_t)fakes), 7);                                         \
        (change);                                                                                  \
        assert_int_equal(recall_one((uintptr_t)fakes), 0);                                         \
    } while (false)

TEST(another_method_at_the_address_has_no_memo)
{
    define(&twin);
    ASSERT_FORGOTTEN_AFTER(fakes->loader_data = &twin);
    ASSERT_FORGOTTEN_AFTER(fakes->klass = &twin);
    ASSERT_FORGOTTEN_AFTER(fakes->number++);
    ASSERT_FORGOTTEN_AFTER(fakes->class_name = &other);
    ASSERT_FORGOTTEN_AFTER(fakes->slots[NAME_INDEX] = &other);
    ASSERT_FORGOTTEN_AFTER(fakes->slots[SIGNATURE_INDEX] = &other);
    ASSERT_FORGOTTEN_AFTER(fakes->body = NULL);
}

TEST(nor_has_another_version_of_the_method)
{
    ASSERT_FORGOTTEN_AFTER(fakes->pool_version++);
    layout.pool.version = NO_FIELD;
    ASSERT_FORGOTTEN_AFTER(fakes->redefinitions++);
    ASSERT_FORGOTTEN_AFTER(fakes->mirror = NULL);
    ASSERT_FORGOTTEN_AFTER(fakes->mirrors_klass = &twin);
    note(fakes, false, 8);
    assert_int_equal(recall_one((uintptr_t)fakes), 0);
    layout.pool.version = AT(pool_version);
}

/* Or a sample's time would follow the size of each method. */
TEST(a_known_methods_lines_are_not_read)
{
    define_and_note(fakes, 7);
    memset(fakes->lines, 0xFF, sizeof fakes->lines);
    assert_int_equal(recall_one((uintptr_t)fakes), 7);
}

TEST(no_number_of_small_methods_pushes_out_a_large_ones_memo)
{
    define_and_note(fakes, 1); /* a method that has since died, and left its address */
    for (size_t i = 0; i < METHOD_COUNT; i++) {
        define(&fakes[i]);
        note(&fakes[i], true, i + 100);
    }
    assert_int_equal(recall_one((uintptr_t)fakes), 100);
    for (uintptr_t address = 8; address < 800000; address += 8)
        midp_memo_note(&memos, &(struct method_marks){.address = address}, false, 1);
    for (size_t i = 0; i < METHOD_COUNT; i++)
        assert_int_equal(recall_one((uintptr_t)&fakes[i]), i + 100);
}

TEST(many_threads_can_copy_long_methods_at_once_and_two_the_longest)
{
    struct buffers buffers = {0};
    for (int i = 0; i < 64; i++)
        assert_int_equal(take_buffer(&buffers, 3000 * sizeof(mid_line)), UINT64_C(1) << i);
    assert_int_equal(take_buffer(&buffers, 1), 0);
    give_buffer_back(&buffers, UINT64_MAX - 1);
    const uint64_t first = take_buffer(&buffers, LARGEST_METHOD_BYTES),
                   second = take_buffer(&buffers, LARGEST_METHOD_BYTES);
    assert_true(first && second && !(first & second) && !((first | second) & 1));
    assert_true(__builtin_popcountll(first) * BUFFER_UNIT_BYTES >= LARGEST_METHOD_BYTES);
}

/* As a writer does when it begins, and again when it ends. */
static void step_all_sequences(void)
{
    for (size_t set = 0; set < COUNT_OF(memos.of_small); set++) {
        for (size_t i = 0; i < SMALL_SET_SIZE; i++)
            memos.of_small[set][i].sequence++;
    }
}

TEST(a_memo_that_is_being_written_is_neither_read_nor_written)
{
    memset(&memos, 0, sizeof memos);
    ASSERT_FORGOTTEN_AFTER(step_all_sequences());
    define_and_note(fakes, 8);
    step_all_sequences();
    assert_int_equal(recall_one((uintptr_t)fakes), 7);
}

RUN_TESTS(cmocka_unit_test(each_frame_gets_the_id_of_its_own_method),
          cmocka_unit_test(another_method_at_the_address_has_no_memo),
          cmocka_unit_test(nor_has_another_version_of_the_method),
          cmocka_unit_test(a_known_methods_lines_are_not_read),
          cmocka_unit_test(no_number_of_small_methods_pushes_out_a_large_ones_memo),
          cmocka_unit_test(many_threads_can_copy_long_methods_at_once_and_two_the_longest),
          cmocka_unit_test(a_memo_that_is_being_written_is_neither_read_nor_written))
