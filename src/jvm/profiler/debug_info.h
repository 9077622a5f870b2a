/*
 * Precise debug information through JVMTI alone. While any agent listens to CompiledMethodLoad,
 * HotSpot compiles as if DebugNonSafepoints were on, unless the user has set that flag. The price
 * is a jmethodID for each method that is compiled or inlined meanwhile.
 */
#ifndef MIDP_PROFILER_DEBUG_INFO_H
#define MIDP_PROFILER_DEBUG_INFO_H

#include <jvmti.h>

/* Replaces the environment's callbacks with `others` and one for CompiledMethodLoad. */
jvmtiError midp_debug_info_request(jvmtiEnv *jvmti, jvmtiEventCallbacks others);

void midp_debug_info_end_request(jvmtiEnv *jvmti);

#endif
