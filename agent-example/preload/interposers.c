#include "preload/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* dlsym() is not safe in a signal handler or after a vfork(), so each is looked up at the start. */
#define DECLARE_NEXT(name)                                                                         \
    static __typeof__(name) *next_##name;                                                          \
    __attribute__((constructor(101))) static void find_##name(void)                                \
    {                                                                                              \
        next_##name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                 \
    }
#define NEXT(name) (next_##name ? next_##name : (find_##name(), next_##name))

struct thread_start {
    void *(*run)(void *), *argument;
};

static void *run_sampled(void *given)
{
    const struct thread_start start = *(struct thread_start *)given;
    free(given);
    sampling_start_thread();
    return start.run(start.argument);
}

DECLARE_NEXT(pthread_create)
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*run)(void *), void *argument)
{
    /* Another library's constructor may come before ours. */
    struct thread_start *start = preload_start() ? malloc(sizeof *start) : NULL;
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
        writer_finish(false);                                                                      \
        NEXT(name)(status);                                                                        \
        __builtin_unreachable();                                                                   \
    }

#define WRAP_EXEC(name, parameters, ...)                                                           \
    DECLARE_NEXT(name)                                                                             \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        writer_finish(true);                                                                       \
        return NEXT(name)(__VA_ARGS__);                                                            \
    }

WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)
WRAP_EXIT(quick_exit)
WRAP_EXEC(execv, (const char *path, char *const words[]), path, words)
WRAP_EXEC(execvp, (const char *path, char *const words[]), path, words)
WRAP_EXEC(execve, (const char *path, char *const words[], char *const env[]), path, words, env)
WRAP_EXEC(execvpe, (const char *path, char *const words[], char *const env[]), path, words, env)
WRAP_EXEC(fexecve, (int file, char *const words[], char *const env[]), file, words, env)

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
