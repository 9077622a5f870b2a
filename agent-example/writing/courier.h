/* A process of its own that writes some bytes to a pipe, however long the reader takes. */
#ifndef AGENT_COURIER_H
#define AGENT_COURIER_H

#include <stdbool.h>
#include <sys/uio.h>

/*
 * It writes to the descriptor `pipe`. If that is -1, it waits a minute for a reader of the FIFO at
 * `path`. False if it could not be started, as where there is no shell.
 */
bool courier_start(const char *path, int pipe, struct iovec content);

#endif
