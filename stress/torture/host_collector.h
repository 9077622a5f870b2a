/* For MID_HOST_COLLECTS: threads that collect only when asked, so that a lost wake-up shows. */
#ifndef STRESS_HOST_COLLECTOR_H
#define STRESS_HOST_COLLECTOR_H

#include "threads.h"

#define HOST_COLLECTORS 2

/* Before the registry is created. */
void host_collectors_reset(void);

thread_body run_host_collector;
mid_wake_callback wake_host_collector;

/* After COLLECTORS_STOP. */
void host_collectors_wake_all(void);

#endif
