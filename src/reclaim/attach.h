/* Attaching and detaching agents. */
#ifndef MIDP_ATTACH_H
#define MIDP_ATTACH_H

#include "reclaim/collector.h"

/* The options have been checked. */
mid_status midp_agent_attach(struct collector *collector, const mid_agent_options *options,
                             mid_agent *value);

/* mid_agent_detach(). */
mid_status midp_agent_detach(struct collector *collector, mid_agent value);

/* In the child of a fork. Finishes the detaches and releases that were between two slices. */
void midp_agents_recover(struct callbacks *callbacks);

#endif
