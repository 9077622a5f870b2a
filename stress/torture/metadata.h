/* The simulated runtime's own memory for a method. A handle is its address. */
#ifndef STRESS_METADATA_H
#define STRESS_METADATA_H

#include "ledger.h"

struct metadata {
    method_key key; /* not atomic, so that ThreadSanitizer checks the library's ordering */
    fact heir;      /* a later method that was registered with the same handle */
    fact left_at;   /* when a rebind away from here returned */
};

static inline struct metadata *metadata_at(mid_handle handle)
{
    return (struct metadata *)handle;
}

mid_handle metadata_create(method_key key);

/* Wipes and frees it, so that malloc soon gives the address to another method. Accepts 0. */
void metadata_free(mid_handle handle);

/* The registry's on_metadata_free. The cookie is the record of the class's first block. */
mid_metadata_callback metadata_on_notice;

#define MAX_DEFERRED 256

/* One thread's retired and moved metadata, waiting for the sections that were open. */
struct deferred {
    struct {
        mid_handle handle;
        mid_grace grace;
    } queue[MAX_DEFERRED];
    unsigned freed, added;
};

void deferred_add(struct deferred *deferred, mid_handle handle);
void deferred_poll(struct deferred *deferred);
void deferred_finish(struct deferred *deferred);

#endif
