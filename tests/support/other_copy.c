/* A second copy of the library, in which the structs have another layout. */
#include "other_copy.h"

#include "support.h"

#include <dlfcn.h>

void *function_of_other_copy(const char *name)
{
    void *function = dlsym(dlopen(OTHER_COPY, RTLD_NOW | RTLD_LOCAL), name);
    assert_non_null(function);
    return function;
}

/* For a suite that is linked so that all its registries are the other copy's. */
mid_status __wrap_mid_registry_create(const mid_registry_options *options, mid_registry **registry);
mid_status __wrap_mid_registry_create(const mid_registry_options *options, mid_registry **registry)
{
    static __typeof__(mid_registry_create) *create;
    if (!create)
        *(void **)&create = function_of_other_copy("mid_registry_create");
    return create(options, registry);
}
