/* Where the memory is: by the accounts, and by LeakSanitizer. */
#include "../registry.h"
#include "../sanitizers.h"
#include "../sized.h"

const char *mid_tag_name(mid_tag tag)
{
    static const char *const names[] = {
        [MID_TAG_BLOCKS] = "blocks",       [MID_TAG_SYMBOLS] = "symbols",
        [MID_TAG_LINES] = "lines",         [MID_TAG_INDEX] = "index",
        [MID_TAG_DIRECTORY] = "directory", [MID_TAG_READERS] = "readers",
        [MID_TAG_OTHER] = "other",
    };
    return (unsigned)tag < CAA_ARRAY_SIZE(names) ? names[tag] : "unknown";
}

mid_status mid_memory_usage(mid_registry *registry, mid_memory *memory, size_t memory_size)
{
    bool has_room = memory && size_holds(memory_size, sizeof *memory);
    mid_status status = has_room ? midp_lock(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    midp_sweep(registry);
    sized_write(memory, memory_size, &registry->accounts.usage, sizeof *memory);
    return midp_unlock(registry, MID_OK);
}

mid_status mid_leak_check(mid_registry *registry, bool *leaked)
{
    mid_status status = leaked ? midp_lock(registry) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    midp_sweep(registry);
    midp_unlock(registry, MID_OK);
    if (!__lsan_do_recoverable_leak_check)
        return MID_E_UNSUPPORTED;
    *leaked = __lsan_do_recoverable_leak_check() != 0;
    return MID_OK;
}
