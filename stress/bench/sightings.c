/* What the benchmarks sight: methods with 70 bytes of names and lines on average. */
#include "bench.h"

#define RESERVED_BYTES_PER_METHOD ((size_t)128)
#define NAME_LENGTHS 17

struct sampler create_sampler(void)
{
    mid_registry *registry = create_registry(MID_RECLAIM | MID_HOST_COLLECTS);
    check(mid_registry_reserve(registry, RESERVED_METHODS,
                               RESERVED_METHODS * RESERVED_BYTES_PER_METHOD));
    return (struct sampler){registry, attach_agent(registry)};
}

mid_class register_empty_class(mid_registry *registry)
{
    mid_class klass;
    check(mid_class_register(registry, &(mid_class_def){.size = sizeof(mid_class_def)}, NULL, 0, 0,
                             NULL, &klass));
    return klass;
}

static mid_sighting sighting_of(mid_class klass, size_t method_number)
{
    /* Names of every length from 2 to 18, so that malloc's rounding favours none. */
    static const char longest_name[] = "handleNextRequests", class_name[] = "com/example/Handler",
                      signature[] = "(Ljava/io/File;)V";
    static const mid_line lines[] = {{0, 10}, {4, 11}, {9, 12}};
    _Static_assert(sizeof longest_name - 1 - NAME_LENGTHS / 2 + sizeof class_name - 1 +
                           sizeof signature - 1 + sizeof lines ==
                       70,
                   "the average of sampled methods");
    return (mid_sighting){.size = sizeof(mid_sighting),
                          .handle = handle_of_method(method_number),
                          .klass = klass,
                          .class_name = class_name,
                          .name = longest_name + method_number % NAME_LENGTHS,
                          .signature = signature,
                          .lines = lines,
                          .line_count = sizeof lines / sizeof *lines,
                          .modifiers = 1};
}

void sight_methods(const struct sampler *sampler, mid_class klass, size_t first_method,
                   size_t count)
{
    mid_section section;
    check(mid_read_begin(sampler->registry, sampler->agent, &section));
    for (size_t i = 0; i < count; i++) {
        mid_sighting sighting = sighting_of(klass, first_method + i);
        mid_id id;
        check(mid_capture_method(&section, &sighting, &id));
    }
    mid_read_end(&section);
}
