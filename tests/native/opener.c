/* A library that loads a plugin by a bare name, which only its own RUNPATH finds. */
#include <dlfcn.h>

void *open_beside(const char *name, int flags);
void *open_beside(const char *name, int flags)
{
    void *volatile handle = dlopen(name, flags); /* no tail call: the caller's RUNPATH counts */
    return handle;
}
