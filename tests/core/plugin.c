/* A runtime that is itself a library, and can be closed. */
#include <methodid/methodid.h>

#include <stdatomic.h>

mid_metadata_callback plugin_notice;

void plugin_notice(void *notices, mid_class klass, void *cookie)
{
    (void)klass, (void)cookie;
    ++*(atomic_int *)notices;
}
