/* The courier is `cat`. A fork of ours would keep the JVM's heap until the reader is done. */
#include "writing/courier.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CLOSE_RANGE_CALL 436 /* on both CPUs, from Linux 5.9 on */

/* The content is descriptor 3. The shell ends at once, so the courier is no child of the JVM's. */
#define DESCRIPTORS 4
static char to_descriptor[] = "command -v cat >&2 || exit; cat <&3 &";
static char to_fifo[] =
    "command -v cat && command -v timeout || exit; "
    "timeout 60 sh -c '[ -p \"$0\" ] && exec >\"$0\" && { cat <&3 & }' \"$0\" &";

/*
 * In the child of a vfork(). The JVM's sockets must close when it ends, and it does not mark them
 * for that. posix_spawn() can close them all only from glibc 2.34 on.
 */
static _Noreturn void run_shell(char *const *arguments, const int given[DESCRIPTORS], long limit)
{
    for (int i = 0; i < DESCRIPTORS; i++)
        dup2(given[i], i);
    if (syscall(CLOSE_RANGE_CALL, DESCRIPTORS, ~0U, 0) != 0) {
        for (int descriptor = DESCRIPTORS; descriptor < limit; descriptor++)
            close(descriptor);
    }
    setpgid(0, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execve("/bin/sh", arguments, (char *[]){"PATH=/usr/bin:/bin", NULL});
    _exit(EXIT_FAILURE);
}

static bool run_to_its_end(char *const *arguments, const int given[DESCRIPTORS])
{
    const long limit = sysconf(_SC_OPEN_MAX);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t shell = vfork(); /* NOLINT(*vfork): run_shell() says why */
    if (shell == 0)
        run_shell(arguments, given, limit); /* NOLINT(*Vfork): it makes only system calls */
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    int status = 0;
    while (shell > 0 && waitpid(shell, &status, 0) < 0 && errno == EINTR)
        continue;
    return shell > 0 && status == 0;
}

/* Closes the original. A dup2() to a low number cannot then close another's source. */
static int move_up(int descriptor)
{
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, DESCRIPTORS);
    close(descriptor);
    return moved;
}

static bool fill(int file, struct iovec content)
{
    for (size_t done = 0; done < content.iov_len;) {
        const ssize_t written =
            pwrite(file, (char *)content.iov_base + done, content.iov_len - done, (off_t)done);
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

bool courier_start(const char *path, int pipe, struct iovec content)
{
    char fifo[PATH_MAX] = "sh";
    const int null = move_up(open("/dev/null", O_RDWR | O_CLOEXEC));
    const int file = move_up(memfd_create("methodid-profile", MFD_CLOEXEC));
    const int output = fcntl(pipe < 0 ? null : pipe, F_DUPFD_CLOEXEC, DESCRIPTORS);
    const bool started =
        null >= 0 && file >= 0 && output >= 0 && fill(file, content) &&
        (pipe < 0 ? realpath(path, fifo) != NULL : fcntl(pipe, F_SETFL, 0) == 0) &&
        run_to_its_end((char *[]){"sh", "-c", pipe < 0 ? to_fifo : to_descriptor, fifo, NULL},
                       (int[]){null, output, null, file});
    if (!started && pipe >= 0)
        fcntl(pipe, F_SETFL, O_NONBLOCK);
    close(null);
    close(file);
    close(output);
    return started;
}
