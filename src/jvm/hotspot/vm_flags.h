/* The JVM's boolean -XX flags. */
#ifndef MIDP_HOTSPOT_VM_FLAGS_H
#define MIDP_HOTSPOT_VM_FLAGS_H

#include "jvm/hotspot/layout.h"

bool midp_vm_flag_is_on(const struct layout *layout, const char *name);

/* Turns it on, if it exists and nobody has set it. */
void midp_vm_flag_raise(const struct layout *layout, const char *name);

#endif
