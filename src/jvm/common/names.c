/* Spells methods and types as async-profiler does. */
#include "jvm/common/text.h"

#include <string.h>

#define KNOWN_FLAGS (MID_JVMTI_NAME_SIGNATURE | MID_JVMTI_NAME_NORMALIZE)
#define DIGITS "0123456789"

static size_t without_trailing(const char *name, size_t length, const char *characters)
{
    while (length > 0 && strchr(characters, name[length - 1]))
        length--;
    return length;
}

static bool ends_with(const char *name, size_t length, const char *suffix)
{
    const size_t suffix_length = strlen(suffix);
    return length >= suffix_length &&
           memcmp(name + length - suffix_length, suffix, suffix_length) == 0;
}

/* The JVM appends ".0x00007f3c04001000" to a hidden class, and before JDK 15 "/1831932724". */
static size_t without_hidden_suffix(const char *name, size_t length)
{
    size_t stem = without_trailing(name, length, DIGITS "abcdef");
    if (ends_with(name, stem, ".0x") || ends_with(name, stem, "/0x"))
        return stem - 3;
    stem = without_trailing(name, length, DIGITS);
    return stem < length && ends_with(name, stem, "/") ? stem - 1 : length;
}

/* The JDK numbers these classes in the order of their first use. */
static size_t without_serial_number(const char *name, size_t length)
{
    static const char *const numbered[] = {"/$Proxy", "reflect/GeneratedMethodAccessor",
                                           "reflect/GeneratedConstructorAccessor",
                                           "reflect/GeneratedSerializationConstructorAccessor"};
    const size_t stem = without_trailing(name, length, DIGITS);
    if (ends_with(name, stem, "$$Lambda$"))
        return stem - 1;
    for (size_t i = 0; i < sizeof numbered / sizeof *numbered; i++) {
        if (ends_with(name, stem, numbered[i]))
            return stem;
    }
    const bool is_proxy_without_package =
        stem == strlen("$Proxy") && ends_with(name, stem, "$Proxy");
    return is_proxy_without_package ? stem : length;
}

/* A proxy may be in a numbered package too: "jdk/proxy2/$Proxy3". Its length, or 0. */
static size_t proxy_package_length(const char *name, size_t length)
{
    if (!ends_with(name, length, "/$Proxy"))
        return 0;
    const size_t package = length - strlen("/$Proxy");
    const size_t stem = without_trailing(name, package, DIGITS);
    return ends_with(name, stem, "jdk/proxy") ? package : 0;
}

static void append_string(struct text *text, const char *string)
{
    midp_jvmti_append(text, string, strlen(string));
}

static void append_class(struct text *text, const char *name, size_t length, uint32_t flags)
{
    size_t package = 0;
    if (flags & MID_JVMTI_NAME_NORMALIZE) {
        length = without_serial_number(name, without_hidden_suffix(name, length));
        package = proxy_package_length(name, length);
        midp_jvmti_append(text, name, without_trailing(name, package, DIGITS));
    }
    midp_jvmti_append(text, name + package, length - package);
}

mid_status mid_jvmti_frame_name(const mid_method_info *info, uint32_t flags, char *buffer,
                                size_t buffer_size)
{
    if (!info || !info->class_name || !info->name || !info->signature || !buffer || !buffer_size)
        return MID_E_ARGUMENT;
    if (flags & ~(uint32_t)KNOWN_FLAGS)
        return MID_E_UNSUPPORTED;
    struct text text = {.next = buffer, .room = buffer_size};
    if (info->state != MID_LIVE && info->state != MID_UNLOADED) {
        append_string(&text, info->state == MID_STALE ? "[stale]" : "[unknown]");
        return midp_jvmti_finish(&text);
    }
    if (!*info->class_name && *info->name) {
        append_string(&text, info->name);
        return midp_jvmti_finish(&text);
    }
    append_class(&text, info->class_name, strlen(info->class_name), flags);
    append_string(&text, ".");
    append_string(&text, info->name);
    if (flags & MID_JVMTI_NAME_SIGNATURE)
        append_string(&text, info->signature);
    return midp_jvmti_finish(&text);
}

static const char *primitive_name(char code)
{
    static const char codes[] = "BCDFIJSZV";
    static const char *const names[] = {"byte", "char",  "double",  "float", "int",
                                        "long", "short", "boolean", "void"};
    const char *found = strchr(codes, code);
    return found ? names[found - codes] : NULL;
}

/* A slash before a digit starts an anonymous class's suffix, and stays. */
static void dot_packages(char *name, const char *end)
{
    for (; name + 1 < end; name++) {
        if (name[0] == '/' && (name[1] < '0' || name[1] > '9'))
            name[0] = '.';
    }
}

mid_status mid_jvmti_type_name(const char *signature, uint32_t flags, char *buffer,
                               size_t buffer_size)
{
    if (!signature || !buffer || !buffer_size)
        return MID_E_ARGUMENT;
    if (flags & ~(uint32_t)KNOWN_FLAGS)
        return MID_E_UNSUPPORTED;
    size_t dimensions = strspn(signature, "[");
    const char *element = signature + dimensions;
    const size_t length = strlen(element);

    struct text text = {.next = buffer, .room = buffer_size};
    if (length == 1 && primitive_name(*element))
        append_string(&text, primitive_name(*element));
    else if (length > 2 && *element == 'L' && element[length - 1] == ';')
        append_class(&text, element + 1, length - 2, flags);
    else
        return MID_E_ARGUMENT;
    dot_packages(buffer, text.next);
    while (dimensions-- > 0)
        append_string(&text, "[]");
    return midp_jvmti_finish(&text);
}
