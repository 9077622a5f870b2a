#include "jvm/hotspot/vm_flags.h"

#include <string.h>

#define ORIGIN_BITS 15 /* 0 for the default */

static uintptr_t find_flag(const struct layout *layout, const char *name)
{
    uintptr_t flag = peek(layout->flag.table_address);
    for (size_t left = peek(layout->flag.count_address); left > 0; left--) {
        const char *its_name = (const char *)peek(flag + layout->flag.name);
        if (its_name && strcmp(its_name, name) == 0)
            return flag;
        flag += layout->flag.size;
    }
    return 0;
}

bool midp_vm_flag_is_on(const struct layout *layout, const char *name)
{
    uintptr_t flag = find_flag(layout, name);
    return flag && peek8(peek(flag + layout->flag.value));
}

void midp_vm_flag_raise(const struct layout *layout, const char *name)
{
    uintptr_t flag = find_flag(layout, name);
    if (flag && (peek32(flag + layout->flag.origin) & ORIGIN_BITS) == 0)
        *(bool *)peek(flag + layout->flag.value) = true;
}
