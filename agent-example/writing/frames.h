/* Spells a frame and adds it to the profile. Each gives its number, or 0 if there is no room. */
#ifndef AGENT_FRAMES_H
#define AGENT_FRAMES_H

#include "writing/profile.h"

uint32_t frame_of_method(struct profile *profile, const mid_jvm_frame *given);
uint32_t frame_of_thread(struct profile *profile, const struct label *label);
uint32_t frame_of_text(struct profile *profile, const char *text);

#endif
