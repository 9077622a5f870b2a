/* Adding a JVM's frames to the profile. Each gives a number, or 0 if there is no room. */
#ifndef AGENT_JVM_FRAMES_H
#define AGENT_JVM_FRAMES_H

#include "jvm_profile.h"

uint32_t frame_of_method(struct jvm_profile *profile, const mid_jvm_frame *given);
uint32_t frame_of_thread(struct jvm_profile *profile, const struct label *label);

#endif
