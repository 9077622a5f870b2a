/* Setting up and taking down what the front door stands on. */
#ifndef MIDP_PROFILER_PARTS_H
#define MIDP_PROFILER_PARTS_H

#include "jvm/profiler/profiler.h"

/*
 * On a JVM thread. *reason gets why it failed or fell back, if there is more to say than the
 * status. After a failure, call midp_parts_take_down().
 */
mid_status midp_parts_set_up(mid_jvm *jvm, JNIEnv *jni, const char **reason);

/* Once no other thread uses them. Undoes as much as was done, and may be repeated. */
mid_status midp_parts_take_down(mid_jvm *jvm, uint32_t timeout_ms);

#endif
