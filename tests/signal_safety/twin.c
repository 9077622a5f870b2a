/* Functions that claim to be signal-safe. All but the first are not; nor is lazy binding. */
#include <methodid/methodid.h>

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Signal-safe. */
MID_API int twin_is_clean(int number);
/* Signal-safe. */
MID_API void *twin_allocates_in_a_helper(size_t size);
/* Signal-safe. */
MID_API int twin_locks_in_a_switch(int choice, int number, pthread_mutex_t *mutex);
/* Signal-safe. */
MID_API int twin_uses_dynamic_tls(void);
/* Signal-safe. */
MID_API int twin_uses_static_tls(void);
/* Signal-safe. */
MID_API void twin_sets_errno(void);
/* Signal-safe. */
MID_API void twin_calls_a_pointer(void (*function)(void));
/* Signal-safe. */
MID_API void twin_frees_in_a_loop(void **pointers, size_t count);
/* Signal-safe. */
MID_API size_t twin_calls_a_pointer_or_an_import(size_t (*function)(const char *),
                                                 const char *text);

int twin_is_clean(int number)
{
    return number + 1;
}

static __attribute__((noinline, cold)) void *allocate(size_t size)
{
    return malloc(size);
}

void *twin_allocates_in_a_helper(size_t size)
{
    return size > 1000 ? allocate(size) : NULL;
}

/* With fewer cases, gcc makes no jump table on aarch64. */
int twin_locks_in_a_switch(int choice, int number, pthread_mutex_t *mutex)
{
    switch (choice) {
    case 0:
        return number * 3;
    case 1:
        return number / 7;
    case 2:
        return pthread_mutex_lock(mutex);
    case 3:
        return number ^ 5;
    case 4:
        return number % 11;
    case 5:
        return -number;
    case 6:
        return number / 13;
    case 7:
        return number << 4;
    case 8:
        return number | 9;
    case 9:
        return number * number;
    case 10:
        return number - 17;
    case 11:
        return ~number;
    default:
        return 0;
    }
}

int twin_uses_dynamic_tls(void)
{
    static _Thread_local int calls;
    return ++calls;
}

int twin_uses_static_tls(void)
{
    static _Thread_local int calls __attribute__((tls_model("initial-exec")));
    return ++calls;
}

void twin_sets_errno(void)
{
    errno = EINVAL;
}

void twin_calls_a_pointer(void (*function)(void))
{
    function();
}

/* The compiler may find free() in the GOT once, before the loop. */
void twin_frees_in_a_loop(void **pointers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(pointers[i]);
}

/* One instruction makes both calls, and the harmless one must not hide the other. */
size_t twin_calls_a_pointer_or_an_import(size_t (*function)(const char *), const char *text)
{
    return (function ? function : strlen)(text) + 1;
}
