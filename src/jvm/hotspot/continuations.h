/* What the connect learns of continuations, by which virtual threads run. All 0 if there are none.
 */
#ifndef MIDP_HOTSPOT_CONTINUATIONS_H
#define MIDP_HOTSPOT_CONTINUATIONS_H

#include "jvm/hotspot/references.h"

struct continuations {
    uintptr_t enter_special, do_yield, enter; /* those Methods of Continuation */
    struct range stubs;                       /* the return barrier, and all else that thaws */
    uintptr_t entry_field;                    /* the offset of JavaThread::_cont_entry */

    /* Offsets in Java objects. */
    struct {
        uintptr_t continuation;
    } thread;
    struct {
        uintptr_t tail, parent;
    } continuation;
    struct {
        uintptr_t parent, size, sp, frames;
        uintptr_t bottom, argument_size; /* the second only where the first is NO_FIELD */
    } chunk;

    struct references references;
};

#endif
