/*
 * Following a reference in the heap, while the garbage collector may be moving objects.
 * Signal-safe.
 *
 * - A pause waits for a thread that is in Java or in the JVM, but not for one that is blocked or in
 *   native code. A reader compares pause_mark() before and after.
 * - Shenandoah copies objects at any time. The old copy points to the new one for as long as any
 *   reference leads to it.
 * - So does ZGC, but the way to the copy is in a table. A reference's colour says whether to look.
 *
 * An old copy's memory may be used again while a blocked thread reads it. So a reader also follows
 * the references once more, and must get the same addresses.
 */
#ifndef MIDP_HOTSPOT_REFERENCES_H
#define MIDP_HOTSPOT_REFERENCES_H

#include "jvm/hotspot/layout.h"

#define MAY_BE_MOVING 1 /* in place of an object */

enum reference_form {
    REFERENCES_PLAIN,
    REFERENCES_NARROW,
    REFERENCES_OF_X, /* ZGC without generations: an address that is mapped once for each colour */
    REFERENCES_OF_Z, /* ZGC with generations: an address above its colour, as in colours.h */
};

struct references {
    enum reference_form form;
    bool is_shenandoah;
    uintptr_t narrow_base, narrow_shift;
    uintptr_t collections_address, is_collecting_address;

    /* ZGC's. Without generations both tables are the same. */
    const struct zgc_layout *zgc;
    uintptr_t colours_address; /* of the good ones with generations, and of the bad ones without */
    uintptr_t offset_mask;
    uintptr_t young_forwardings, old_forwardings;
};

/* At the connect. False if the garbage collector's structs are not as expected. */
bool midp_references_open(const struct layout *layout, struct references *references);

/* The object that the field at `address` refers to, or 0, or MAY_BE_MOVING. */
uintptr_t midp_load_reference(const struct references *references, uintptr_t address);

/* Likewise for a slot of a stack, which is never narrow. With ZGC's generations it has no colour,
 * and may be out of date. */
uintptr_t midp_load_root(const struct references *references, uintptr_t address);

/*
 * Changes with each pause that moves objects, and is odd during one. HotSpot sets the flag and then
 * the count with plain stores. Only the locks that a collection takes order them with its moves.
 */
static inline uint64_t pause_mark(const struct references *references)
{
    const uint64_t collections = (uint32_t)peek32(references->collections_address);
    /* Pairs with the start of a pause, or its count could come with the flag from before it. */
    atomic_thread_fence(memory_order_acquire);
    const bool is_collecting = peek8(references->is_collecting_address) != 0;
    /* Pairs with the end of a pause, or the caller's next read could be from within that pause. */
    atomic_thread_fence(memory_order_acquire);
    return collections << 1 | is_collecting;
}

#endif
