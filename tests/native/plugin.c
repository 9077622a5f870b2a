/*
 * Built once for each VERSION, with a FIRST_LINE of its own. The versions have other names and
 * lines at the same offsets. It needs nothing of its host's, so that it loads in any namespace.
 */
#include "expectation.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION 0
#define FIRST_LINE 1000
#endif
#ifndef FRAME_BYTES
#define FRAME_BYTES 16
#endif

#define JOIN(name, version) name##_##version
#define OF_VERSION(name, version) JOIN(name, version)
#define OWN(name) OF_VERSION(name, VERSION)

/* One line, and no tail call. */
#define SAMPLE(...)                                                                                \
    do {                                                                                           \
        struct expectation expected = {__VA_ARGS__};                                               \
        siginfo_t info;                                                                            \
        memset(&info, 0, sizeof info);                                                             \
        info.si_code = SI_QUEUE;                                                                   \
        info.si_value.sival_ptr = &expected;                                                       \
        syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), SAMPLE_SIGNAL, &info);       \
        __asm__ volatile("" : : "r"(&expected) : "memory");                                        \
    } while (0)

#ifdef WITH_UNUSED_CODE
#ifndef UNUSED_BYTES
#define UNUSED_BYTES 3000
#endif
#define TEXT(number) #number
#define FILL(size) __asm__ volatile(".fill " TEXT(size) " / 4, 4, 0")

/* For the linker to discard. Each is small, but together their lines cover the real code. */
#define UNUSED(name)                                                                               \
    __attribute__((section(".text.unused"), used)) static void name(void)                          \
    {                                                                                              \
        FILL(UNUSED_BYTES);                                                                        \
        __asm__ volatile("nop /* " #name " */");                                                   \
    }

UNUSED(first_unused)
UNUSED(second_unused)
UNUSED(third_unused)
#endif

#line FIRST_LINE
__attribute__((constructor)) static void OWN(start)(void)
{
    SAMPLE(__func__, "", __LINE__, 0);
}

__attribute__((destructor)) static void OWN(finish)(void)
{
    SAMPLE(__func__, "", __LINE__, 0);
}

static inline __attribute__((always_inline)) void OWN(inlined)(const char *caller, int line)
{
    SAMPLE(caller, __func__, line, __LINE__);
}

void OWN(work)(void);
void OWN(work)(void)
{
    volatile char frame[FRAME_BYTES] = {0};
    SAMPLE(__func__, "", __LINE__, 0);
    OWN(inlined)(__func__, __LINE__);
    frame[0] = frame[FRAME_BYTES - 1];
}

void (*plugin_work)(void) = OWN(work);
