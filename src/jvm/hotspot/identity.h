/* From Method pointers to IDs. Signal-safe. */
#ifndef MIDP_HOTSPOT_IDENTITY_H
#define MIDP_HOTSPOT_IDENTITY_H

#include <methodid/hotspot.h>

/* One call of an entry point. */
struct capture {
    mid_hotspot *binding;
    const mid_section *section;
    bool large_methods_failed; /* so no more are copied in vain */
};

/* Replaces each of up to FRAMES_AT_ONCE Method pointers with its marked ID, or with 0. */
mid_status midp_identify(struct capture *capture, uint64_t *words, size_t count);

#endif
