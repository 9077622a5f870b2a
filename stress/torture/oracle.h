/* Judges the library's answers by the ledger. All of it is signal-safe. */
#ifndef STRESS_ORACLE_H
#define STRESS_ORACLE_H

#include "calls.h"

#define BATCH_SIZE 64

/* IDs, and the methods that they were issued for. */
struct batch {
    size_t count;
    mid_id ids[BATCH_SIZE];
    method_key keys[BATCH_SIZE];
};

static inline void batch_add(struct batch *batch, mid_id id, method_key key)
{
    batch->ids[batch->count] = id;
    batch->keys[batch->count++] = key;
}

/* Why an ID must not be stale. */
enum promise {
    NO_PROMISE,
    IS_HELD,
    IS_PINNED,
    IS_BEHIND_GATE,
};

/* ---- oracle.c: one answer, in its open section. `asked` is a moment before the call ---- */

void check_answer(mid_id id, method_key key, const mid_method_info *info, moment asked,
                  enum promise promise);

/* The library said that the method is live, with this handle. */
void check_live(mid_id id, method_key key, mid_handle handle, moment asked);

/* The same with no handle, from mid_mark(). */
void check_not_ended(mid_id id, method_key key, moment asked);

/* The same from mid_resolve_copy(), which leaves no section open and gives no handle. */
void check_live_copy(mid_id id, method_key key, const mid_method_info *info, moment asked);

/* The library said that it is not live. */
void check_not_live(mid_id id, method_key key);

/* An answer that was right must still be whole when its section ends. */
void check_still_usable(mid_id id, method_key key, const mid_method_info *info);

/* The answer for a word that is STALE or INVALID says nothing else. */
void check_blank(mid_id id, method_key key, const mid_method_info *info);

/* ---- resolves.c: each form of resolve, checked and counted ---- */

struct answers {
    mid_method_info infos[BATCH_SIZE];
    unsigned in_state[MID_STALE + 1];
};

void resolve_batch(const mid_section *section, const struct batch *batch, enum promise promise,
                   struct answers *answers);
void resolve_singly(const mid_section *section, const struct batch *batch);
void resolve_handles(const mid_section *section, const struct batch *batch);
void resolve_copy(mid_id id, method_key key);

/* resolve_batch() in a section of its own, if one is free. Only the states stay usable. */
void resolve_in_section(mid_agent agent, const struct batch *batch, enum promise promise,
                        struct answers *answers);

#endif
