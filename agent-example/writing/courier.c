/* A fork would do, but would keep the JVM's heap alive for as long as the reader takes. */
#include "writing/courier.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The courier's descriptors, in the order of their numbers. */
enum {
    NO_INPUT,
    OUTPUT,
    NO_ERRORS,
    CONTENT,
    EARLIER,
    ALIVE, /* never written to: its reader learns of the courier's end */
    DESCRIPTORS,
};

/* The shell ends at once, so the courier is no child of the JVM's. */
static char script[] = "command -v cat >&2 || exit; "
                       "{ read -r line <&4; [ -z \"$1\" ] || exec >\"$1\"; exec cat <&3; } &";

/* The JVM's sockets and pipes must close when it ends, and it does not mark them for that. */
static int close_all_others(posix_spawn_file_actions_t *actions)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return errno;
    int error = 0;
    for (const struct dirent *entry; !error && (entry = readdir(descriptors));) {
        if (atoi(entry->d_name) >= DESCRIPTORS)
            error = posix_spawn_file_actions_addclose(actions, atoi(entry->d_name));
    }
    closedir(descriptors);
    return error;
}

/* Gives an errno. Each of `given` is -1 for /dev/null, or else at least DESCRIPTORS. */
static int run_script(char *fifo, const int given[DESCRIPTORS])
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    int error = 0, status = 0;
    for (int i = 0; i < DESCRIPTORS && !error; i++)
        error = given[i] < 0 ? posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0)
                             : posix_spawn_file_actions_adddup2(&actions, given[i], i);
    pid_t shell;
    if (!error)
        error = close_all_others(&actions);
    if (!error)
        error = posix_spawn(&shell, "/bin/sh", &actions, &attributes,
                            (char *[]){"sh", "-c", script, "methodid", fifo, NULL},
                            (char *[]){"PATH=/usr/bin:/bin", NULL});
    while (!error && waitpid(shell, &status, 0) < 0 && errno == EINTR)
        continue;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return !error && status != 0 ? ENOENT : error;
}

static int file_with(struct iovec content)
{
    const int file = memfd_create("methodid-profile", MFD_CLOEXEC);
    for (size_t done = 0; file >= 0 && done < content.iov_len;) {
        const ssize_t written =
            pwrite(file, (char *)content.iov_base + done, content.iov_len - done, (off_t)done);
        if (written < 0) {
            close(file);
            return -1;
        }
        done += (size_t)written;
    }
    return file;
}

/* Through copies with high numbers, since a dup2() could otherwise close another's source. */
static int start_with(char *fifo, const int originals[DESCRIPTORS])
{
    int copies[DESCRIPTORS], error = 0;
    for (int i = 0; i < DESCRIPTORS; i++) {
        copies[i] = originals[i] < 0 ? -1 : fcntl(originals[i], F_DUPFD_CLOEXEC, DESCRIPTORS);
        error = originals[i] >= 0 && copies[i] < 0 ? errno : error;
    }
    error = error ? error : run_script(fifo, copies);
    for (int i = 0; i < DESCRIPTORS; i++) {
        if (copies[i] >= 0)
            close(copies[i]);
    }
    return error;
}

int courier_start(const char *path, int pipe, struct iovec content, int earlier)
{
    char fifo[PATH_MAX] = "";
    int alive[2];
    if ((pipe < 0 ? !realpath(path, fifo) : fcntl(pipe, F_SETFL, 0) != 0) ||
        pipe2(alive, O_CLOEXEC) != 0)
        return -1;
    const int file = file_with(content);
    const int error =
        file < 0 ? errno : start_with(fifo, (int[]){-1, pipe, -1, file, earlier, alive[1]});
    if (file >= 0)
        close(file);
    close(alive[1]);
    if (!error)
        return alive[0];
    close(alive[0]);
    errno = error;
    return -1;
}

bool courier_is_done(int courier)
{
    return poll(&(struct pollfd){courier, POLLIN, 0}, 1, 0) > 0;
}
