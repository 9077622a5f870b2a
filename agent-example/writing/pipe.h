/*
 * Giving a file to the reader of a pipe or a FIFO, which may be slow or not there yet. The JVM
 * waits a second at most. A `cat` process gets the rest, and may outlive the JVM.
 */
#ifndef AGENT_PIPE_H
#define AGENT_PIPE_H

#include <stdbool.h>
#include <stddef.h>

/* The reader gets the files in the order of the calls. Says what is wrong before it fails. */
bool pipe_deliver(const char *path, const char *bytes, size_t size);

/* Whether a process still has an earlier file for that pipe. */
bool pipe_is_backed_up(const char *path);

#endif
