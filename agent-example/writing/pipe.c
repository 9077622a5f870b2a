#include "writing/pipe.h"

#include "base/message.h"
#include "base/nanoseconds.h"
#include "writing/courier.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE_NS NS_PER_SECOND

/* The last courier of each pipe that has one. */
static struct backlog {
    struct backlog *next;
    dev_t device;
    ino_t inode;
    int courier;
} * backlogs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Also forgets the couriers that are done. */
static struct backlog *backlog_of(const struct stat *pipe)
{
    struct backlog *found = NULL;
    for (struct backlog **link = &backlogs, *backlog; (backlog = *link);) {
        if (courier_is_done(backlog->courier)) {
            *link = backlog->next;
            close(backlog->courier);
            free(backlog);
            continue;
        }
        if (backlog->device == pipe->st_dev && backlog->inode == pipe->st_ino)
            found = backlog;
        link = &backlog->next;
    }
    return found;
}

bool pipe_is_backed_up(const char *path)
{
    struct stat pipe;
    pthread_mutex_lock(&lock);
    const bool is_backed_up = stat(path, &pipe) == 0 && backlog_of(&pipe);
    pthread_mutex_unlock(&lock);
    return is_backed_up;
}

/* Moves past what the reader has taken in time. False, with errno, if it has gone. */
static bool write_patiently(int pipe, struct iovec *rest)
{
    const uint64_t deadline_ns = now_ns() + PATIENCE_NS;
    for (uint64_t now; rest->iov_len > 0 && (now = now_ns()) < deadline_ns;) {
        const ssize_t written = write(pipe, rest->iov_base, rest->iov_len);
        if (written >= 0)
            *rest = (struct iovec){(char *)rest->iov_base + written, rest->iov_len - written};
        else if (errno == EAGAIN || errno == EINTR)
            poll(&(struct pollfd){pipe, POLLOUT, 0}, 1, (int)((deadline_ns - now) / NS_PER_MS) + 1);
        else
            return false;
    }
    return true;
}

static bool hand_over(const char *path, const struct stat *file, int pipe, struct iovec rest,
                      struct backlog *earlier)
{
    struct backlog *backlog = earlier ? earlier : malloc(sizeof *backlog);
    const int courier =
        backlog ? courier_start(path, pipe, rest, earlier ? earlier->courier : -1) : -1;
    if (courier < 0) {
        say("cannot write %s: its reader is not ready, and no `cat` could be started for it: %s",
            path, strerror(errno));
        if (!earlier)
            free(backlog);
        return false;
    }
    say("the reader of %s is not ready: a `cat` process will give it the last %zu bytes", path,
        rest.iov_len);
    if (earlier) {
        close(earlier->courier);
        earlier->courier = courier;
    } else {
        *backlog = (struct backlog){backlogs, file->st_dev, file->st_ino, courier};
        backlogs = backlog;
    }
    return true;
}

bool pipe_deliver(const char *path, const char *bytes, size_t size)
{
    struct stat file;
    struct iovec rest = {(char *)bytes, size};
    pthread_mutex_lock(&lock);
    bool ok = stat(path, &file) == 0;
    struct backlog *earlier = ok ? backlog_of(&file) : NULL;
    const int pipe = ok ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    /* ENXIO means a FIFO that has no reader yet. */
    ok = pipe < 0 ? ok && errno == ENXIO : earlier || write_patiently(pipe, &rest);
    if (!ok)
        say("cannot write %s: %s", path, strerror(errno));
    else if (pipe < 0 || rest.iov_len > 0)
        ok = hand_over(path, &file, pipe, rest, earlier);
    if (pipe >= 0)
        close(pipe);
    pthread_mutex_unlock(&lock);
    return ok;
}
