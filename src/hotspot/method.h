/* Reading a Method's names and lines, in the JVM's memory. Signal-safe. */
#ifndef MIDP_HOTSPOT_METHOD_H
#define MIDP_HOTSPOT_METHOD_H

#include "hotspot/layout.h"

#include <methodid/methodid.h>

/* With room for the suffix of a hidden class. */
#define LARGEST_METHOD_BYTES (4 * (MID_MAX_NAME_BYTES + 1) + 32 + 65536 * sizeof(mid_line))

/* Each name is the range of a symbol's bytes. */
struct method {
    struct range name, signature, class_name, source_file;
    uintptr_t lines; /* compressed; 0 for none */
    uintptr_t loader_data;
    uint32_t modifiers;
};

/* False if what is at that address is not a Method. */
bool midp_method_read(const struct layout *layout, uintptr_t address, bool with_lines,
                      struct method *method);

/*
 * Whether it has the symbols that an ID resolved to. It may err towards false. Only their content
 * tells: the addresses of a Method, its class and its symbols are all reused, and often together.
 */
bool midp_method_matches(const struct layout *layout, const struct method *method,
                         const char *class_suffix, const mid_method_info *info);

/* Copies the symbols to `buffer`, which is aligned for lines. False if they do not fit. */
bool midp_method_copy(const struct layout *layout, const struct method *method,
                      const char *class_suffix, void *buffer, size_t size, mid_sighting *sighting);

#endif
