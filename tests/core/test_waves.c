/* Memory that one burst of classes gave back serves the next, whatever their sizes. */
#include "support.h"

#define WAVE_CLASSES 20000
#define MOST_METHODS 64

static mid_class load_sized(mid_registry *registry, mid_loader loader, size_t count, mid_id *ids)
{
    static mid_handle next_handle;
    mid_method_def methods[MOST_METHODS];
    for (size_t i = 0; i < count; i++)
        methods[i] = (mid_method_def){.handle = ++next_handle};
    mid_class klass;
    mid_class_def def = {sizeof def, .loader = loader};
    assert_ok(mid_class_register(registry, &def, methods, count, sizeof *methods, ids, &klass));
    return klass;
}

TEST(waves_of_ever_smaller_classes_need_no_more_than_the_first)
{
    mid_registry *registry = create_stepped(MID_RECLAIM);
    uint64_t first_peak = 0, first_resident = 0;
    for (size_t count = MOST_METHODS; count > 0; count--) {
        mid_loader loader;
        assert_ok(mid_loader_register(registry, NULL, &loader));
        for (size_t i = 0; i < WAVE_CLASSES; i++)
            load_sized(registry, loader, count, NULL);
        first_resident = first_resident ? first_resident : process_bytes(RESIDENT);
        assert_ok(mid_loader_unload(registry, loader));
        collect(registry);
        first_peak = first_peak ? first_peak : memory_of(registry).peak_by_tag[MID_TAG_BLOCKS];
    }
    assert_int_equal(memory_of(registry).peak_by_tag[MID_TAG_BLOCKS], first_peak);
    assert_uint_in_range(process_bytes(RESIDENT), 1, first_resident + first_resident / 4);
    destroy(registry);
}

/* Survivors lie scattered through the memory, and the sizes grow, which fragments it the most. */
TEST(nor_do_survivors_keep_the_space_around_them_from_other_sizes)
{
    enum {
        WAVE_METHODS = 400000
    };
    mid_registry *registry = create_stepped(MID_RECLAIM);
    uint64_t random = 1, first_peak = 0;
    static struct {
        mid_id id;
        mid_handle handle;
    } survivors[WAVE_METHODS / 10];
    size_t survivor_count = 0;
    for (size_t count = 4; count <= MOST_METHODS; count += 4) {
        mid_loader loader;
        assert_ok(mid_loader_register(registry, NULL, &loader));
        for (size_t i = 0; i < WAVE_METHODS / count; i++) {
            bool survives = next_random(&random) % 100 == 0;
            mid_id ids[MOST_METHODS];
            load_sized(registry, survives ? MID_NO_LOADER : loader, count, ids);
            if (survives) {
                survivors[survivor_count].id = ids[count - 1];
                survivors[survivor_count++].handle = handle_of(registry, ids[count - 1]);
            }
        }
        assert_ok(mid_loader_unload(registry, loader));
        collect(registry);
        first_peak = first_peak ? first_peak : memory_of(registry).peak_by_tag[MID_TAG_BLOCKS];
    }
    /* Memory is committed 2 MiB at a time; keeping each wave's own would take 48. */
    assert_uint_in_range(memory_of(registry).peak_by_tag[MID_TAG_BLOCKS], 1,
                         first_peak + (4 << 20));
    for (size_t i = 0; i < survivor_count; i++)
        assert_int_equal(handle_of(registry, survivors[i].id), survivors[i].handle);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(waves_of_ever_smaller_classes_need_no_more_than_the_first),
          cmocka_unit_test(nor_do_survivors_keep_the_space_around_them_from_other_sizes))
