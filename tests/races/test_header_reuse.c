/* mid_describe() reads a freed block's header while a new block takes it over. */
#include "stepper.h"
#include "support.h"

struct block_seen {
    mid_id id;
    uintptr_t name;
    mid_description alone; /* of its name, with nothing racing */
};

#define MOST_SIGHTINGS 64

static mid_registry *registry;
static struct block_seen old, new;
static mid_description sightings[MOST_SIGHTINGS];
static size_t sighting_count;
static mid_section only_reader;

static mid_description describe(uint64_t word)
{
    mid_description description;
    mid_describe(registry, word, &description, sizeof description);
    return description;
}

static void look_at(struct block_seen *block)
{
    mid_method_info info;
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_ok(mid_resolve(&section, block->id, &info, sizeof info));
    mid_read_end(&section);
    block->name = (uintptr_t)info.name;
    block->alone = describe(block->name);
}

/* The names differ so much in size that malloc does not give the second the first one's address. */
static void register_new(void)
{
    static char name[600];
    memset(name, 'n', sizeof name - 1);
    new.id = load_one(registry, NULL, &(mid_method_def){.handle = 1, .name = name}, NULL);
}

/* One header serves every block. With no reader free, describing is short enough to step. */
static void free_the_old_block(void)
{
    registry = create_with(
        (mid_registry_options){.flags = MID_RECLAIM | MID_HOST_COLLECTS | MID_RECORD_STACKS,
                               .readers = 1,
                               .max_blocks = 1});
    mid_class klass;
    old.id = load_one(registry, NULL, &(mid_method_def){.handle = 1, .name = "old"}, &klass);
    look_at(&old);
    assert_ok(mid_class_unload(registry, klass));
    collect(registry);
    only_reader = begin(registry, MID_NO_AGENT);
    sighting_count = 0;
}

static bool tells_the_same(const mid_description *a, const mid_description *b)
{
    return a->id == b->id && a->start == b->start && a->size == b->size &&
           memcmp(a->frames, b->frames, sizeof a->frames) == 0;
}

static void note_sighting(uint64_t word)
{
    mid_description description = describe(word);
    for (size_t i = 0; i < sighting_count; i++) {
        if (tells_the_same(&description, &sightings[i]))
            return;
    }
    if (description.id && sighting_count < MOST_SIGHTINGS)
        sightings[sighting_count++] = description;
}

/* Each sighting must be wholly of one block, though it may lack the stack. */
static void check_sightings(void)
{
    mid_read_end(&only_reader);
    look_at(&new);
    assert_int_not_equal(old.alone.start, new.alone.start);
    if (HAS_NATIVE_STACKS)
        assert_memory_not_equal(old.alone.frames, new.alone.frames, sizeof old.alone.frames);
    for (const mid_description *seen = sightings; seen < sightings + sighting_count; seen++) {
        const mid_description *right = seen->id == old.id ? &old.alone : &new.alone;
        assert_int_equal(seen->id, right->id);
        if (seen->kind != MID_WORD_ID) {
            assert_int_equal(seen->start, right->start);
            assert_int_equal(seen->size, right->size);
        }
        if (seen->frame_count > 0)
            assert_memory_equal(seen->frames, right->frames, sizeof seen->frames);
    }
    destroy(registry);
}

static void describe_the_old_name(void)
{
    note_sighting(old.name);
}

static bool describe_both(long step)
{
    (void)step;
    const mid_id next_generation = (mid_id)1 << 40;
    describe_the_old_name();
    note_sighting(old.id);
    note_sighting(old.id + next_generation);
    return true;
}

TEST(the_writer_stops_after_each_instruction)
{
    free_the_old_block();
    run_stepwise(register_new, describe_both);
    assert_true(sighting_count >= 3);
    check_sightings();
}

TEST(the_reader_stops_after_each_instruction)
{
    /* The header has been read long before the text is written, which is most of the call. */
    size_t old_sightings = 0, misses = 0;
    for (long step = 0; old_sightings < 200; step++) {
        free_the_old_block();
        assert_true(interrupt_at(step, describe_the_old_name, register_new));
        old_sightings += sighting_count;
        misses += sighting_count == 0;
        check_sightings();
    }
    assert_true(misses > 0);
}

RUN_TESTS(cmocka_unit_test(the_writer_stops_after_each_instruction),
          cmocka_unit_test(the_reader_stops_after_each_instruction))
