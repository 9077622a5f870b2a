/*
 * Warnings of unloads that have not been swept, and whose blocks the directory still calls live.
 *
 * Each class and loader has a tag, which it shares with a few others, and a block's directory key
 * has both of its tags. An unload raises the count of its tag, and the sweep lowers it. So a reader
 * goes to the class's own record, two cache misses away, only for the few blocks with such a tag.
 *
 * A reader must load the block's handle after the counts. If they were lowered just before, it then
 * finds the handle that the sweep zeroed.
 */
#ifndef MIDP_WARNINGS_H
#define MIDP_WARNINGS_H

#include "base/atomics.h"
#include "base/value.h"

#define WARNING_TAG_BITS 10
#define WARNING_TAGS (1U << WARNING_TAG_BITS)

struct warnings {
    _Alignas(CACHE_LINE) _Atomic uint64_t total;
    _Alignas(CACHE_LINE) _Atomic uint32_t of_classes[WARNING_TAGS];
    _Atomic uint32_t of_loaders[WARNING_TAGS];
};

static inline uint64_t warning_tag(uint64_t class_or_loader)
{
    return value_index(class_or_loader) % WARNING_TAGS;
}

static inline _Atomic uint32_t *warnings_of(struct warnings *warnings, uint64_t class_or_loader)
{
    bool is_class = value_low(class_or_loader) == VALUE_LOW_CLASS;
    return &(is_class ? warnings->of_classes : warnings->of_loaders)[warning_tag(class_or_loader)];
}

static inline void warning_raise(struct warnings *warnings, uint64_t class_or_loader)
{
    atomic_fetch_add_explicit(&warnings->total, 1, memory_order_seq_cst);
    atomic_fetch_add_explicit(warnings_of(warnings, class_or_loader), 1, memory_order_seq_cst);
}

static inline void warning_lower(struct warnings *warnings, uint64_t class_or_loader)
{
    atomic_fetch_sub_explicit(warnings_of(warnings, class_or_loader), 1, memory_order_seq_cst);
    atomic_fetch_sub_explicit(&warnings->total, 1, memory_order_seq_cst);
}

/* The loads below pair with warning_lower(): who misses a warning sees what was swept. */

static inline uint64_t warnings_total(const struct warnings *warnings)
{
    return atomic_load_explicit(&warnings->total, memory_order_seq_cst);
}

static inline bool is_warned_of(const struct warnings *warnings, uint64_t class_tag,
                                uint64_t loader_tag)
{
    /* The loader's first. Its sweep passes over a class whose own warning has gone up meanwhile. */
    uint32_t of_loader =
        atomic_load_explicit(&warnings->of_loaders[loader_tag], memory_order_seq_cst);
    return (of_loader |
            atomic_load_explicit(&warnings->of_classes[class_tag], memory_order_seq_cst)) != 0;
}

#endif
