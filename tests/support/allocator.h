/* The library's view of the allocator, through the linker's --wrap: watched, and failed at will. */
#ifndef TESTS_ALLOCATOR_H
#define TESTS_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>

struct watched_allocator {
    long fail_after; /* this many requests succeed and the next fails; negative for none */
    bool failed;
    size_t bytes; /* on the heap, or writable in a mapping */
    size_t mappings;
    size_t freed_overwritten, freed_intact;
};

/* For one thread. */
extern struct watched_allocator allocator;

#endif
