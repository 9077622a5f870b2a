/*
 * Giving files to the reader of a pipe, a FIFO or a device, which may be slow or not there yet.
 * What it does not take at once waits in memory, and at the end goes to a process that may outlive
 * the JVM.
 */
#ifndef AGENT_PIPE_H
#define AGENT_PIPE_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Waits a second at most. Unless `stays_open`, the reader then sees the end of the file. Says what
 * is wrong before it fails.
 */
bool pipe_deliver(const char *path, const char *bytes, size_t size, bool stays_open);

/* Whether the reader has yet to take some of an earlier file. */
bool pipe_is_backed_up(const char *path);

/* Once a second. Gives each reader what it takes. */
void pipes_go_on(void);

/* When no such call is to come. Closes the pipes, and leaves what is left to couriers. */
void pipes_finish(bool process_is_ending);

#endif
