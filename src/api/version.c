#include <methodid/methodid.h>

const char *mid_version(void)
{
    return MID_VERSION;
}
