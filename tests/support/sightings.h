/* Helpers for first sight. */
#ifndef TESTS_SIGHTINGS_H
#define TESTS_SIGHTINGS_H

#include "support.h"

/* More than the strings and lines of sighting_in(). */
#define SIGHTING_BYTES ((size_t)64)

/* A registry with a reserve, an agent that holds what it captured, and an empty class. */
struct scene {
    mid_registry *registry;
    mid_agent agent;
    mid_class klass;
};

static inline mid_class load_empty(mid_registry *registry, mid_loader loader)
{
    mid_class klass = 0;
    mid_class_def def = {.size = sizeof def, .loader = loader};
    assert_ok(mid_class_register(registry, &def, NULL, 0, sizeof(mid_method_def), NULL, &klass));
    return klass;
}

static inline struct scene scene_in(mid_registry *registry, uint32_t methods)
{
    assert_ok(mid_registry_reserve(registry, methods, methods * SIGHTING_BYTES));
    return (struct scene){registry, attach_holder(registry), load_empty(registry, MID_NO_LOADER)};
}

/* It moves only when the test collects, and overwrites what it frees. */
static inline struct scene stepped_scene(uint32_t methods)
{
    return scene_in(create_stepped(MID_PROVOKE_STALE), methods);
}

static inline mid_sighting sighting_in(mid_class klass, mid_handle handle, const char *name)
{
    static const mid_line lines[] = {{0, 10}, {4, 11}};
    return (mid_sighting){.size = sizeof(mid_sighting),
                          .handle = handle,
                          .klass = klass,
                          .class_name = "Shop",
                          .source_file = "Shop.java",
                          .name = name,
                          .signature = "()V",
                          .lines = lines,
                          .line_count = COUNT_OF(lines),
                          .modifiers = 9};
}

static inline mid_status try_sight(const struct scene *scene, mid_sighting sighting, mid_id *id)
{
    *id = 1;
    mid_section section = begin(scene->registry, scene->agent);
    mid_status status = mid_capture_method(&section, &sighting, id);
    mid_read_end(&section);
    assert_int_equal(*id != 0, status == MID_OK);
    return status;
}

static inline mid_id sight_as(const struct scene *scene, mid_sighting sighting)
{
    mid_id id;
    assert_ok(try_sight(scene, sighting, &id));
    return id;
}

static inline mid_id sight(const struct scene *scene, mid_handle handle, const char *name)
{
    return sight_as(scene, sighting_in(scene->klass, handle, name));
}

/* For a sighting with all its strings. */
static inline void assert_names(const mid_method_info *info, mid_sighting sighting)
{
    assert_int_equal(info->klass, sighting.klass);
    assert_string_equal(info->name, sighting.name);
    assert_string_equal(info->signature, sighting.signature);
    assert_string_equal(info->class_name, sighting.class_name);
    assert_string_equal(info->source_file, sighting.source_file);
    assert_int_equal(info->modifiers, sighting.modifiers);
    assert_int_equal(info->line_count, sighting.line_count);
    if (sighting.line_count > 0)
        assert_memory_equal(info->lines, sighting.lines, sighting.line_count * sizeof(mid_line));
}

/* Its pointers are those that an agent without a callback may keep. */
static inline mid_method_info info_of(mid_registry *registry, mid_id id)
{
    mid_method_info info;
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_ok(mid_resolve(&section, id, &info, sizeof info));
    mid_read_end(&section);
    return info;
}

/* For a stepped registry. */
static inline void assert_resolves(mid_registry *registry, mid_id id, mid_state state,
                                   mid_sighting sighting)
{
    mid_method_info info = info_of(registry, id);
    assert_int_equal(info.state, state);
    assert_int_equal(handle_of(registry, id), state == MID_LIVE ? sighting.handle : 0);
    assert_names(&info, sighting);
}

/* An arena's grace periods may follow a block's, which is more than one mid_collect() does. */
static inline void collect_all(mid_registry *registry)
{
    for (int calls = 0; mid_collect(registry) != MID_OK; calls++)
        assert_true(calls < 4);
}

#endif
