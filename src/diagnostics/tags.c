#include <methodid/diagnostics.h>

#include <urcu/compiler.h>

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
