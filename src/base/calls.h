/* The core's entry points that take a registry or a section, for maker.h. */
#ifndef MIDP_CALLS_H
#define MIDP_CALLS_H

#include "base/maker.h"

#include <methodid/diagnostics.h>

/* A new one goes at the end. */
/* clang-format off */
#define CORE_CALLS(each) \
    each(mid_agent_attach) \
    each(mid_agent_detach) \
    each(mid_capture) \
    each(mid_capture_frames) \
    each(mid_capture_method) \
    each(mid_class_add_absent_methods) \
    each(mid_class_add_methods) \
    each(mid_class_drop_lines) \
    each(mid_class_register) \
    each(mid_class_unload) \
    each(mid_collect) \
    each(mid_describe) \
    each(mid_describe_registers) \
    each(mid_events_start) \
    each(mid_events_stop) \
    each(mid_leak_check) \
    each(mid_loader_get_info) \
    each(mid_loader_register) \
    each(mid_loader_unload) \
    each(mid_mark) \
    each(mid_memory_usage) \
    each(mid_method_find) \
    each(mid_method_rebind) \
    each(mid_method_retire) \
    each(mid_pin) \
    each(mid_pin_frames) \
    each(mid_read_begin) \
    each(mid_read_end) \
    each(mid_registry_claim) \
    each(mid_registry_destroy) \
    each(mid_registry_publish) \
    each(mid_registry_release) \
    each(mid_registry_reserve) \
    each(mid_registry_stats) \
    each(mid_registry_unclaim) \
    each(mid_report_write) \
    each(mid_resolve_batch) \
    each(mid_resolve_copy) \
    each(mid_resolve_handles) \
    each(mid_synchronize) \
    each(mid_synchronize_poll) \
    each(mid_synchronize_start) \
    each(mid_ticket_release) \
    each(mid_ticket_take) \
    each(mid_unpin) \
    each(mid_unpin_frames) \
    each(mid_read_check) \
    each(mid_retract_misses) \
    each(mid_class_sight)
/* clang-format on */

struct core_calls {
    struct maker maker;
    CORE_CALLS(DECLARE_CALL)
};

extern const struct core_calls midp_calls __attribute__((visibility("hidden")));

#define PASS_ON(...) PASS_ON_IF_FOREIGN(midp_calls, __VA_ARGS__)

/* NULL for a section that is closed. */
static inline struct mid_reader *reader_of(const mid_section *section)
{
    return section ? section->reader : NULL;
}

#endif
