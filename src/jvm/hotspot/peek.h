/*
 * Reads of the JVM's memory, at addresses that may be wrong. Signal-safe.
 *
 * Each read is one instruction, listed in a section of its own. If it faults, faults.c resumes
 * after it, and it gives 0. So a fault unwinds nothing, and the guard needs no state and costs
 * nothing.
 *
 * The compiler does not know what they read. So they are not for what the caller has just written.
 * It keeps them in order, but aarch64 does so only if one gives the next its address, or across an
 * acquire fence.
 */
#ifndef MIDP_HOTSPOT_PEEK_H
#define MIDP_HOTSPOT_PEEK_H

#include "jvm/hotspot/cpu.h"
#include "jvm/hotspot/fences.h"

#define WORD ((intptr_t)sizeof(uintptr_t))
#define SMALLEST_PAGE 4096

static inline uintptr_t peek_slot(uintptr_t base, intptr_t words)
{
    return peek(base + (uintptr_t)(words * WORD));
}

/* A fault takes microseconds, so it pays to rule out most words that are something else. */
static inline bool could_be_pointer(uintptr_t word)
{
    return word % WORD == 0 && word >= 0x10000 && word >> 56 == 0;
}

/* From 1 to 8 bytes, at the top of a word. It touches no page that has none of them. */
static inline uint64_t peek_few(uintptr_t address, size_t size)
{
    const size_t spare_bits = 8 * (WORD - size);
    if (__builtin_expect(address % SMALLEST_PAGE <= SMALLEST_PAGE - WORD, true))
        return peek(address) << spare_bits;
    return peek(address + size - WORD) >> spare_bits << spare_bits;
}

/* What cannot be read counts as zeros. */
static inline bool peek_equal(uintptr_t left, uintptr_t right, size_t size)
{
    if (size < WORD)
        return size == 0 || peek_few(left, size) == peek_few(right, size);
    /* The last word may overlap the one before it. */
    const size_t last = size - WORD;
    uint64_t difference = peek(left + last) ^ peek(right + last);
    for (size_t at = 0; at < last && difference == 0; at += WORD)
        difference = peek(left + at) ^ peek(right + at);
    return difference == 0;
}

#endif
