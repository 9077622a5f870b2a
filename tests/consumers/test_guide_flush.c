/* The flush that docs/own-table.md shows, while other threads have every reader. */
#include "support.h"

#include <methodid/jvmti.h>

static int refusals_left;

static mid_status resolve_among_rivals(mid_registry *registry, mid_id id, char *buffer, size_t size,
                                       mid_method_info *info, size_t info_size)
{
    mid_section rival = {0};
    if (refusals_left-- > 0)
        rival = begin(registry, MID_NO_AGENT);
    mid_status status = mid_resolve_copy(registry, id, buffer, size, info, info_size);
    mid_read_end(&rival);
    return status;
}

#define mid_resolve_copy resolve_among_rivals
#define flush guides_flush
#include "exception_profiler.c" /* NOLINT(bugprone-suspicious-include): its functions are static */

TEST(no_name_is_lost_when_no_reader_is_free)
{
    registry = create_with(
        (mid_registry_options){.flags = MID_PROVOKE_STALE | MID_HOST_COLLECTS, .readers = 1});
    agent = attach_holder(registry);
    struct loaded loaded = load(registry, 10);
    record((jvmtiFrameInfo[]){{.method = (jmethodID)10}, {.method = (jmethodID)11}}, 2);
    assert_ok(mid_class_unload(registry, loaded.klass));
    collect(registry);

    char profile[128] = {0};
    FILE *out = fmemopen(profile, sizeof profile, "w");
    refusals_left = 3;
    guides_flush(out);
    fclose(out);
    assert_string_equal(profile, "C10.m10 (unloaded)\nC10.m11 (unloaded)\n");
    assert_int_equal(stats_of(registry).busy_sections, 3);
    assert_int_equal(state_of(registry, loaded.ids[0]), MID_STALE);
    destroy(registry);
}

RUN_TESTS(cmocka_unit_test(no_name_is_lost_when_no_reader_is_free))
