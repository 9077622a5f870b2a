#ifndef MIDP_LOADED_H
#define MIDP_LOADED_H

#include <dlfcn.h>

/* Keeps the library at that address from being unloaded, as an agent is when its attach fails. */
static inline void keep_loaded(const void *address)
{
    Dl_info library;
    if (dladdr(address, &library))
        dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

#endif
