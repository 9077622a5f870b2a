#include <methodid/jvmti.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define REPLACEMENT "\xEF\xBF\xBD"

static char buffer[MID_JVMTI_MAX_FRAME_BYTES];

static const char *text(const char *modified_utf8)
{
    assert_int_equal(mid_jvmti_text(modified_utf8, buffer, sizeof buffer), MID_OK);
    return buffer;
}

static const char *frame(const char *class_name, uint32_t flags)
{
    const mid_method_info info = {
        .state = MID_LIVE, .class_name = class_name, .name = "m", .signature = "(La/B;)V"};
    assert_int_equal(mid_jvmti_frame_name(&info, flags, buffer, sizeof buffer), MID_OK);
    return buffer;
}

static const char *type(const char *signature, uint32_t flags)
{
    assert_int_equal(mid_jvmti_type_name(signature, flags, buffer, sizeof buffer), MID_OK);
    return buffer;
}

static void modified_utf8_becomes_utf8(void **state)
{
    (void)state;
    assert_string_equal(text("caf\xC3\xA9 \xE2\x82\xAC"), "café €");
    assert_string_equal(text("\xED\xA0\xBD\xED\xB8\x80"), "\U0001F600");
    assert_string_equal(text("\U0001F600"), "\U0001F600");
}

static void malformed_sequences_are_replaced(void **state)
{
    (void)state;
    assert_string_equal(text("\xED\xA0\xBDx"), REPLACEMENT "x");
    assert_string_equal(text("\xED\xA0\xBD"), REPLACEMENT);
    assert_string_equal(text("\xED\xB8\x80\xED\xA0\xBD"), REPLACEMENT REPLACEMENT);
    assert_string_equal(text("\x80x\xFF\xE2\x82"), REPLACEMENT "x" REPLACEMENT REPLACEMENT);
    assert_string_equal(text("\xF4\xBF\xBF\xBF"), REPLACEMENT);
}

static void separators_cannot_break_a_line(void **state)
{
    (void)state;
    assert_string_equal(text("a;b\n\r\xC0\x80\x7F"), "a|b␊␍␀␡");
    assert_string_equal(text("\xC0\xBB\xC0\x8A"), "|␊"); /* the overlong forms of the first two */
    assert_string_equal(text("\xC2\x85\xE2\x80\xA8"), REPLACEMENT REPLACEMENT);
}

static void truncation_keeps_whole_characters(void **state)
{
    (void)state;
    const char *const expected[] = {"", "a", "a", "a", "a€"};
    for (size_t size = 1; size <= 5; size++) {
        memset(buffer, '#', 8);
        assert_int_equal(mid_jvmti_text("a€b", buffer, size), MID_E_TRUNCATED);
        assert_string_equal(buffer, expected[size - 1]);
        assert_int_equal(buffer[size], '#');
    }
    assert_int_equal(mid_jvmti_text("a€b", buffer, 6), MID_OK);
}

static void the_longest_frame_fits(void **state)
{
    (void)state;
    static char name[MID_MAX_NAME_BYTES + 1];
    memset(name, '\n', MID_MAX_NAME_BYTES);
    const mid_method_info info = {
        .state = MID_LIVE, .class_name = name, .name = name, .signature = name};
    assert_int_equal(mid_jvmti_frame_name(&info, MID_JVMTI_NAME_SIGNATURE, buffer, sizeof buffer),
                     MID_OK);
    assert_int_equal(strlen(buffer), sizeof buffer - 1);
}

static void frames_are_spelled_as_async_profiler_does(void **state)
{
    (void)state;
    assert_string_equal(frame("java/lang/Thread", 0), "java/lang/Thread.m");
    assert_string_equal(frame("a/B", MID_JVMTI_NAME_SIGNATURE), "a/B.m(La/B|)V");
    assert_string_equal(frame("", MID_JVMTI_NAME_SIGNATURE | MID_JVMTI_NAME_NORMALIZE), "m");
    assert_string_equal(frame("a/B$$Lambda.0x00007f3c", 0), "a/B$$Lambda.0x00007f3c.m");
}

static void normalizing_removes_only_what_varies(void **state)
{
    (void)state;
    const uint32_t normalize = MID_JVMTI_NAME_NORMALIZE;
    assert_string_equal(frame("a/B$$Lambda$7/1831932724", normalize), "a/B$$Lambda.m");
    assert_string_equal(frame("a/B$$Lambda$14/0x0000000840060840", normalize), "a/B$$Lambda.m");
    assert_string_equal(frame("a/B$$Lambda$14.0x0000000800c03000", normalize), "a/B$$Lambda.m");
    assert_string_equal(frame("a/B$$Lambda.0x00007f3c04001000", normalize), "a/B$$Lambda.m");
    assert_string_equal(frame("a/Hidden1.0x00007f3c04001000", normalize), "a/Hidden1.m");
    assert_string_equal(frame("com/sun/proxy/$Proxy3", normalize), "com/sun/proxy/$Proxy.m");
    assert_string_equal(frame("jdk/proxy2/$Proxy13", normalize), "jdk/proxy/$Proxy.m");
    assert_string_equal(frame("v2/$Proxy3", normalize), "v2/$Proxy.m");
    assert_string_equal(frame("$Proxy3", normalize), "$Proxy.m");
    assert_string_equal(frame("a/B$Proxy3", normalize), "a/B$Proxy3.m");
    assert_string_equal(frame("sun/reflect/GeneratedMethodAccessor2", normalize),
                        "sun/reflect/GeneratedMethodAccessor.m");
    assert_string_equal(frame("jdk/internal/reflect/GeneratedConstructorAccessor41", normalize),
                        "jdk/internal/reflect/GeneratedConstructorAccessor.m");
    assert_string_equal(frame("a/B$1", normalize), "a/B$1.m");
    assert_string_equal(frame("a/face", normalize), "a/face.m");
}

static void types_are_spelled_as_in_java(void **state)
{
    (void)state;
    assert_string_equal(type("Ljava/lang/String;", 0), "java.lang.String");
    assert_string_equal(type("[[La/B$C;", 0), "a.B$C[][]");
    assert_string_equal(type("[Z", 0), "boolean[]");
    assert_string_equal(type("La/B$$Lambda$7/1831932724;", 0), "a.B$$Lambda$7/1831932724");
    assert_string_equal(type("La/B$$Lambda$7/18;", MID_JVMTI_NAME_NORMALIZE), "a.B$$Lambda");
}

static void bad_arguments_get_a_status(void **state)
{
    (void)state;
    const mid_method_info named = {.state = MID_LIVE,
                                   .class_name = "",
                                   .name = "",
                                   .signature = ""},
                          zeroed = {0};
    assert_int_equal(mid_jvmti_text(NULL, buffer, 8), MID_E_ARGUMENT);
    assert_int_equal(mid_jvmti_text("", buffer, 0), MID_E_ARGUMENT);
    assert_int_equal(mid_jvmti_frame_name(&zeroed, 0, buffer, 8), MID_E_ARGUMENT);
    assert_int_equal(mid_jvmti_frame_name(&named, 1u << 9, buffer, 8), MID_E_UNSUPPORTED);
    const char *const signatures[] = {"", "[", "Q", "L;", "La/B", "II"};
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        assert_int_equal(mid_jvmti_type_name(signatures[i], 0, buffer, 8), MID_E_ARGUMENT);
}

static void a_word_without_names_says_what_it_is(void **state)
{
    (void)state;
    mid_method_info info = {.state = MID_STALE, .class_name = "", .name = "", .signature = ""};
    assert_int_equal(mid_jvmti_frame_name(&info, 0, buffer, sizeof buffer), MID_OK);
    assert_string_equal(buffer, "[stale]");
    info.state = MID_INVALID;
    assert_int_equal(mid_jvmti_frame_name(&info, 0, buffer, sizeof buffer), MID_OK);
    assert_string_equal(buffer, "[unknown]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modified_utf8_becomes_utf8),
        cmocka_unit_test(malformed_sequences_are_replaced),
        cmocka_unit_test(separators_cannot_break_a_line),
        cmocka_unit_test(truncation_keeps_whole_characters),
        cmocka_unit_test(a_word_without_names_says_what_it_is),
        cmocka_unit_test(the_longest_frame_fits),
        cmocka_unit_test(frames_are_spelled_as_async_profiler_does),
        cmocka_unit_test(normalizing_removes_only_what_varies),
        cmocka_unit_test(types_are_spelled_as_in_java),
        cmocka_unit_test(bad_arguments_get_a_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
