/* From Method pointers to IDs. Signal-safe. */
#ifndef MIDP_HOTSPOT_IDENTITY_H
#define MIDP_HOTSPOT_IDENTITY_H

#include <methodid/hotspot.h>

/* One call of an entry point. */
struct capture {
    mid_hotspot *binding;
    const mid_section *section;
    bool large_methods_failed;           /* so no more are copied in vain */
    bool met_retired_id;                 /* among the words that were IDs already */
    uint64_t without_id, without_loader; /* frames, for the binding's statistics */
};

/*
 * Replaces each of up to FRAMES_AT_ONCE Method pointers with its marked ID, or with 0. A word whose
 * bit is set in `are_ids` is an ID already, and is only marked.
 */
mid_status midp_identify(struct capture *capture, uint64_t *words, size_t count, uint64_t are_ids);

#endif
