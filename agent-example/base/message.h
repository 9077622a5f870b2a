/* What the agent tells its user. It all goes to stderr, since stdout is the application's. */
#ifndef AGENT_MESSAGE_H
#define AGENT_MESSAGE_H

#include <stdbool.h>

/* Optional. Nothing is said while it gives false. */
extern bool (*may_say)(void);

/* Writes one line. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* For `return fail(...)` in a function whose false means that the user has been told why. */
#define fail(...) (say(__VA_ARGS__), false)

#endif
