#ifndef MIDP_STATS_H
#define MIDP_STATS_H

#include "reclaim/reclaim.h"

/* Under the mutex. The public statistics, from the parts that keep the counts. */
mid_stats midp_stats_gather(const struct reclaim *reclaim);

#endif
