/*
 * The registry. Its invariants, and why they hold:
 *
 * 1. No ID names two methods. An ID carries its directory entry's generation, and an entry is
 *    retired before a generation repeats (base/table_pool.c). The directory is never unmapped,
 *    so any word can be checked against it (read/directory.h).
 *
 * 2. Once an unload returns, nothing finds its handles live. The unload raises a warning and then
 *    clears one word of the class or loader. Readers check those words for each block that a
 *    warning may concern; the sweep lowers it only after it has zeroed the last handle
 *    (read/warnings.h).
 *
 * 3. The runtime and the agents hear of a cleared block only after a grace period. So no reader
 *    still has its handles, and every capture that saw it live has set its mark
 *    (reclaim/collector.c).
 *
 * 4. A block is unpublished only under the mutex, with the gate open and no hold or pin
 *    (reclaim/holds.c). Attach and pin take that mutex, so each either keeps the block or finds
 *    it stale already.
 *
 * 5. A block is freed only a grace period after it was unpublished. It keeps its class, and that
 *    its loader, so a reader that saw it published may follow those pointers, and the class's
 *    cookie: on_names_free comes after the last block is freed (runtime/class.c).
 *
 * 6. A method that first sight has published is adopted before its class is swept, and before its
 *    block is cleared. Class and block each count such methods (read/sight.c). A sighted class is
 *    likewise adopted before it or its loader is swept (read/sight_class.c).
 *
 * 7. Sighted symbols and names move out of the arena only while the gate is open. An arena is freed
 * a grace period after its last symbols have left (runtime/arena.h).
 *
 * Readers, first sight and unloads never take the mutex. Nobody holds it while waiting for a
 * reader, or in any callback but the event callback. Long work releases it between slices
 * (base/lock.h), and all seven invariants hold at each of those points.
 */
#ifndef MIDP_REGISTRY_H
#define MIDP_REGISTRY_H

#include "api/fork.h"
#include "diagnostics/atlas.h"
#include "reclaim/reclaim.h"

/* Only this folder, which has the public entry points, sees it whole. */
struct mid_registry {
    struct header header;
    struct view view;
    struct base base;
    struct runtime runtime;
    struct reclaim reclaim;
    struct atlas atlas;
    struct follower follower;
};

/* Signal-safe. Refuses NULL, and the child of a fork. */
mid_status midp_check_process(const mid_registry *registry);

/* For a waiting call: refuses those, and any callback. Takes no lock. */
mid_status midp_check_may_wait(const mid_registry *registry);

/* For a locking call: refuses those, and a thread that has the mutex. If it gives MID_OK, it has
 * locked and has adopted what first sight had registered. */
mid_status midp_enter(mid_registry *registry);

/* For a call that looks at no method. The collector adopts in batches, which costs less. */
mid_status midp_enter_without_adopting(mid_registry *registry);

/* Unlocks, and wakes the collector for any work that was added. Returns `status`. */
mid_status midp_leave(mid_registry *registry, mid_status status);

#endif
