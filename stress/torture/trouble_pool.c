/* Exhausts the pool of readers. */
#include "calls.h"
#include "timing.h"
#include "trouble.h"

#define LONGEST_SHORTAGE_US 2000

void exhaust_readers(struct random *random)
{
    mid_section sections[SMALL_POOL + 1];
    unsigned open = 0;
    while (open <= SMALL_POOL && begin_section(MID_NO_AGENT, &sections[open]))
        open++;
    if (open > SMALL_POOL)
        violated(WRONG_STATUS, "more sections are open than the pool has readers", "");
    nap(random_below(random, LONGEST_SHORTAGE_US));
    while (open > 0)
        mid_read_end(&sections[--open]);
    nap(random_below(random, 2 * LONGEST_SHORTAGE_US));
}
