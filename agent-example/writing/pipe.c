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
#include <unistd.h>

#define FIRST_PATIENCE_NS NS_PER_SECOND
#define LATER_PATIENCE_NS (100 * NS_PER_MS)
#define LAST_PATIENCE_NS (10 * NS_PER_SECOND) /* where no courier can be had */
#define REOPEN_MS 20

struct pipe {
    struct pipe *next;
    int descriptor; /* -1 until it has a reader */
    bool stays_open;
    bool has_accepted; /* a file whose samples the caller has therefore dropped */
    char *bytes;
    size_t taken, size;
    size_t last_file_size; /* the last file ends at `size` */
    char path[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pipe *pipes;

/* The link to that pipe, or the one at the end of the list. */
static struct pipe **link_to(const char *path)
{
    struct pipe **link = &pipes;
    while (*link && strcmp((*link)->path, path) != 0)
        link = &(*link)->next;
    return link;
}

static void drop(struct pipe **link)
{
    struct pipe *pipe = *link;
    *link = pipe->next;
    if (pipe->descriptor >= 0)
        close(pipe->descriptor);
    free(pipe->bytes);
    free(pipe);
}

/* False, with errno, if the pipe or its reader has gone. */
static bool write_for(struct pipe *pipe, uint64_t patience_ns, bool awaits_reader)
{
    const uint64_t deadline_ns = now_ns() + patience_ns;
    for (uint64_t now; (now = now_ns()) < deadline_ns;) {
        if (pipe->descriptor < 0)
            pipe->descriptor = open(pipe->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        /* ENXIO means a FIFO that has no reader yet. */
        if (pipe->descriptor < 0 && (errno != ENXIO || !awaits_reader))
            return errno == ENXIO;
        if (pipe->descriptor < 0) {
            poll(NULL, 0, REOPEN_MS);
            continue;
        }
        if (pipe->taken == pipe->size)
            break;
        const ssize_t written =
            write(pipe->descriptor, pipe->bytes + pipe->taken, pipe->size - pipe->taken);
        if (written >= 0)
            pipe->taken += (size_t)written;
        else if (errno == EAGAIN || errno == EINTR)
            poll(&(struct pollfd){pipe->descriptor, POLLOUT, 0}, 1,
                 (int)((deadline_ns - now) / NS_PER_MS) + 1);
        else
            return false;
    }
    return true;
}

/* An empty file too is delivered only once a reader has come. */
static bool is_delivered(const struct pipe *pipe)
{
    return pipe->descriptor >= 0 && pipe->taken == pipe->size;
}

/* Drops the pipe if it has failed, or is done with. */
static bool go_on(struct pipe **link, uint64_t patience_ns)
{
    struct pipe *pipe = *link;
    const bool ok = write_for(pipe, patience_ns, false) ||
                    fail("cannot write %s: %s", pipe->path, strerror(errno));
    if (!ok && pipe->has_accepted)
        say("what the reader of %s had not read of the earlier files is lost", pipe->path);
    if (!ok || (is_delivered(pipe) && !pipe->stays_open))
        drop(link);
    return ok;
}

static bool append(struct pipe **link, const char *path, const char *bytes, size_t size)
{
    if (!*link && (*link = calloc(1, sizeof **link + strlen(path) + 1))) {
        (*link)->descriptor = -1;
        memcpy((*link)->path, path, strlen(path));
    }
    struct pipe *pipe = *link;
    size_t left = pipe ? pipe->size - pipe->taken : 0;
    /* Outside a loop a file has all earlier samples, so it replaces a file not yet begun. */
    if (pipe && !pipe->stays_open && left >= pipe->last_file_size)
        left -= pipe->last_file_size;
    char *joined = pipe ? malloc(left + size + 1) : NULL;
    if (!joined)
        return fail("cannot write %s: out of memory", path);
    if (left)
        memcpy(joined, pipe->bytes + pipe->taken, left);
    memcpy(joined + left, bytes, size);
    free(pipe->bytes);
    pipe->bytes = joined;
    pipe->taken = 0;
    pipe->size = left + size;
    pipe->last_file_size = size;
    return true;
}

bool pipe_deliver(const char *path, const char *bytes, size_t size, bool stays_open)
{
    pthread_mutex_lock(&lock);
    struct pipe **link = link_to(path);
    bool ok = append(link, path, bytes, size);
    if (ok) {
        (*link)->stays_open = stays_open;
        ok = go_on(link, FIRST_PATIENCE_NS);
        if (ok && stays_open)
            (*link)->has_accepted = true;
    }
    pthread_mutex_unlock(&lock);
    return ok;
}

bool pipe_is_backed_up(const char *path)
{
    pthread_mutex_lock(&lock);
    const struct pipe *pipe = *link_to(path);
    const bool is_backed_up = pipe && !is_delivered(pipe);
    pthread_mutex_unlock(&lock);
    return is_backed_up;
}

void pipes_go_on(void)
{
    pthread_mutex_lock(&lock);
    for (struct pipe **link = &pipes; *link;) {
        const struct pipe *next = (*link)->next;
        go_on(link, LATER_PATIENCE_NS);
        link = *link == next ? link : &(*link)->next;
    }
    pthread_mutex_unlock(&lock);
}

static void hand_over(struct pipe *pipe, bool process_is_ending)
{
    /*
     * The end of a container's first process is the end of all its others, and so of a courier.
     * That process, or systemd, usually does the same when the JVM is its child.
     */
    const bool waits_first = process_is_ending && getppid() <= 1;
    const bool is_open = !waits_first || write_for(pipe, LAST_PATIENCE_NS, true);
    if (is_delivered(pipe))
        return;
    const struct iovec rest = {pipe->bytes + pipe->taken, pipe->size - pipe->taken};
    const bool may_outlive = !process_is_ending || getpid() != 1;
    if (is_open && may_outlive && courier_start(pipe->path, pipe->descriptor, rest)) {
        say("the reader of %s is not ready: a `cat` process has the last %zu bytes for it%s",
            pipe->path, rest.iov_len, waits_first ? ", until the container or service ends" : "");
        return;
    }
    if (!waits_first)
        write_for(pipe, LAST_PATIENCE_NS, true);
    if (!is_delivered(pipe))
        say("cannot write %s: its reader has not taken the last %zu bytes, and no `cat` process "
            "can wait for it",
            pipe->path, pipe->size - pipe->taken);
}

void pipes_finish(bool process_is_ending)
{
    pthread_mutex_lock(&lock);
    for (; pipes; drop(&pipes)) {
        if (!is_delivered(pipes))
            hand_over(pipes, process_is_ending);
    }
    pthread_mutex_unlock(&lock);
}
