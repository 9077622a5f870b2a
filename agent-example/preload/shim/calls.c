/* Starts the profiler, and tells it of threads, forks, and the ways out that run no destructor. */
#include "preload/shim/shim.h"

#include <errno.h>
#include <grp.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct hooks *_Atomic started;

const struct hooks *hooks_of_this_process(void)
{
    const struct hooks *hooks = atomic_load_explicit(&started, memory_order_seq_cst);
    return hooks && hooks->is_in_own_process() ? hooks : NULL;
}

/* Another library's constructor may start a thread before ours runs. */
__attribute__((constructor)) static void start_once(void)
{
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set_explicit(&has_begun, memory_order_relaxed))
        return;
    const int saved_errno = errno;
    void *profiler = dlopen("$ORIGIN/libmethodid-preload-impl.so", RTLD_NOW | RTLD_LOCAL);
    __typeof__(methodid_preload_start) *start =
        profiler ? dlsym(profiler, "methodid_preload_start") : NULL;
    const struct hooks *hooks = start ? start() : NULL;
    if (!start)
        fprintf(stderr, "methodid: cannot profile: %s\n", dlerror());
    atomic_store_explicit(&started, hooks, memory_order_seq_cst);
    if (hooks)
        signals_take_over(hooks);
    errno = saved_errno;
}

static void finish(bool is_before_exec)
{
    const struct hooks *hooks = hooks_of_this_process();
    if (hooks)
        hooks->finish(is_before_exec);
}

struct thread_start {
    void *(*run)(void *), *argument;
};

static void *run_sampled(void *given)
{
    const struct thread_start start = *(struct thread_start *)given;
    free(given);
    hooks_of_this_process()->start_thread();
    return start.run(start.argument);
}

DECLARE_NEXT(pthread_create)
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*run)(void *), void *argument)
{
    start_once();
    struct thread_start *start = hooks_of_this_process() ? malloc(sizeof *start) : NULL;
    if (!start)
        return NEXT(pthread_create)(thread, attributes, run, argument);
    *start = (struct thread_start){run, argument};
    const int error = NEXT(pthread_create)(thread, attributes, run_sampled, start);
    if (error)
        free(start);
    return error;
}

#define WRAP_EXIT(name)                                                                            \
    DECLARE_NEXT(name)                                                                             \
    EXPORTED void name(int status)                                                                 \
    {                                                                                              \
        finish(false);                                                                             \
        NEXT(name)(status);                                                                        \
        __builtin_unreachable();                                                                   \
    }

#define WRAP_EXEC(name, parameters, ...)                                                           \
    DECLARE_NEXT(name)                                                                             \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        finish(true);                                                                              \
        return NEXT(name)(__VA_ARGS__);                                                            \
    }

/*
 * Makes the call without the profiler's thread. glibc aborts if a change of IDs fails in only one
 * thread, and the kernel gives some namespaces only to a process with one thread.
 */
#define WRAP_ALONE(always, name, parameters, ...)                                                  \
    DECLARE_NEXT(name)                                                                             \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        const struct hooks *hooks = hooks_of_this_process();                                       \
        const bool is_stopped = hooks && hooks->stop_writer(always);                               \
        const int result = NEXT(name)(__VA_ARGS__), error = errno;                                 \
        if (is_stopped)                                                                            \
            hooks->restart_writer();                                                               \
        errno = error;                                                                             \
        return result;                                                                             \
    }

/* Not by pthread_atfork(): an allocator's handlers might hold its locks while ours run. */
#define WRAP_FORK(ends_parent, name, parameters, ...)                                              \
    DECLARE_NEXT(name)                                                                             \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        const struct hooks *hooks = hooks_of_this_process();                                       \
        if (!hooks)                                                                                \
            return NEXT(name)(__VA_ARGS__);                                                        \
        if (ends_parent)                                                                           \
            hooks->finish(false);                                                                  \
        hooks->before_fork();                                                                      \
        const int result = NEXT(name)(__VA_ARGS__), error = errno;                                 \
        hooks->after_fork();                                                                       \
        errno = error;                                                                             \
        return result;                                                                             \
    }

/* No thread can start once new processes go to another PID namespace, so the profile ends there. */
static bool finish_before_pid_namespace(int flags)
{
    if (flags & CLONE_NEWPID)
        finish(false);
    return true;
}

WRAP_ALONE(false, setuid, (uid_t user), user)
WRAP_ALONE(false, seteuid, (uid_t user), user)
WRAP_ALONE(false, setreuid, (uid_t real, uid_t user), real, user)
WRAP_ALONE(false, setresuid, (uid_t real, uid_t user, uid_t saved), real, user, saved)
WRAP_ALONE(false, setgid, (gid_t group), group)
WRAP_ALONE(false, setegid, (gid_t group), group)
WRAP_ALONE(false, setregid, (gid_t real, gid_t group), real, group)
WRAP_ALONE(false, setresgid, (gid_t real, gid_t group, gid_t saved), real, group, saved)
WRAP_ALONE(false, setgroups, (size_t count, const gid_t *groups), count, groups)
WRAP_ALONE(false, initgroups, (const char *user, gid_t group), user, group)
WRAP_ALONE(finish_before_pid_namespace(flags), unshare, (int flags), flags)
WRAP_ALONE(finish_before_pid_namespace(type), setns, (int file, int type), file, type)
WRAP_FORK(false, fork, (void), )
WRAP_FORK(true, daemon, (int keeps_directory, int keeps_files), keeps_directory, keeps_files)
WRAP_FORK(false, forkpty,
          (int *master, char *name, const struct termios *modes, const struct winsize *size),
          master, name, modes, size)
WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)
WRAP_EXIT(quick_exit)
WRAP_EXEC(execv, (const char *path, char *const words[]), path, words)
WRAP_EXEC(execvp, (const char *path, char *const words[]), path, words)
WRAP_EXEC(execve, (const char *path, char *const words[], char *const env[]), path, words, env)
WRAP_EXEC(execvpe, (const char *path, char *const words[], char *const env[]), path, words, env)
WRAP_EXEC(fexecve, (int file, char *const words[], char *const env[]), file, words, env)
WRAP_EXEC(execveat, (int at, const char *path, char *const words[], char *const env[], int flags),
          at, path, words, env, flags)

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, char *))
        count++;
    va_end(counted);
    char **words = __builtin_alloca(count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = i == 0 ? (char *)first : va_arg(rest, char *);
    return exec(path, words, has_environment ? va_arg(rest, char **) : environ);
}

#define WRAP_EXEC_LIST(name, exec, has_environment)                                                \
    EXPORTED int name(const char *path, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        const int result = exec_list(exec, path, first, rest, has_environment);                    \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

WRAP_EXEC_LIST(execl, execve, false)
WRAP_EXEC_LIST(execlp, execvpe, false)
WRAP_EXEC_LIST(execle, execve, true)
