#ifndef AGENT_HOT_H
#define AGENT_HOT_H

/* The linker puts these side by side, so that a signal fetches one page of code and not five. */
#define IN_HANDLER __attribute__((hot))

#endif
