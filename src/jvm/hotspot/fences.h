/* For a file that calls atomic_thread_fence(). */
#ifndef MIDP_HOTSPOT_FENCES_H
#define MIDP_HOTSPOT_FENCES_H

#include <stdatomic.h>

/* ThreadSanitizer does not model fences, and gcc warns of each. */
#ifdef __SANITIZE_THREAD__
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wtsan"
#endif

#endif
