/* The binding as the embedding build has it, or a C library that lacks _dl_find_object(). */
#include "support.h"

#include <methodid/native.h>

#include <dlfcn.h>

#ifdef DLFO_EH_SEGMENT_TYPE
TEST(it_says_what_it_cannot_do)
{
    mid_registry *registry;
    mid_native *native;
    assert_ok(mid_native_share(&registry, &native));
    void *address = (char *)(uintptr_t)it_says_what_it_cannot_do + 1;
    mid_id id;
    mid_native_location location;
    mid_section section = begin(registry, attach_holder(registry));
    assert_ok(mid_native_capture(native, &section, &address, 1, NULL, &id));
    assert_ok(mid_native_locate(native, &section, id, &location, sizeof location));
    assert_non_null(strstr(location.library, "test_without_names"));
    mid_read_end(&section);
    assert_int_equal(mid_native_symbolize(native, id, (mid_native_visitor *)address, NULL),
                     MID_E_UNSUPPORTED);
    assert_ok(mid_registry_release(registry, 0));
}
#else
TEST(it_says_what_it_cannot_do)
{
    mid_registry *registry = create_stepped(0), *shared;
    mid_native *native;
    assert_int_equal(mid_native_connect(registry, &native), MID_E_UNSUPPORTED);
    assert_int_equal(mid_native_share(&shared, &native), MID_E_UNSUPPORTED);
    assert_ok(mid_native_disconnect(native));
    destroy(registry);
}
#endif

RUN_TESTS(cmocka_unit_test(it_says_what_it_cannot_do))
