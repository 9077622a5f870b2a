/* A process of its own that writes some bytes to a pipe, however long the reader takes. */
#ifndef AGENT_COURIER_H
#define AGENT_COURIER_H

#include <stdbool.h>
#include <sys/uio.h>

/*
 * It writes to the descriptor `pipe` or, if that is -1, to the FIFO at `path`. It first waits for
 * the courier `earlier`, unless that is -1. Gives a descriptor that stands for it; or -1 and errno.
 */
int courier_start(const char *path, int pipe, struct iovec content, int earlier);

bool courier_is_done(int courier);

#endif
