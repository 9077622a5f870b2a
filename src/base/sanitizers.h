/*
 * What the sanitizers cannot see for themselves. The ASan and LSan entry points are weak, so that
 * they are found in a sanitized host even when this library was built without them.
 */
#ifndef MIDP_SANITIZERS_H
#define MIDP_SANITIZERS_H

#include <stddef.h>

#define SANITIZER_HOOK __attribute__((weak, visibility("default")))

SANITIZER_HOOK void __asan_poison_memory_region(const volatile void *start, size_t size);
SANITIZER_HOOK void __asan_unpoison_memory_region(const volatile void *start, size_t size);
SANITIZER_HOOK void __lsan_register_root_region(const void *start, size_t size);
SANITIZER_HOOK void __lsan_unregister_root_region(const void *start, size_t size);
SANITIZER_HOOK int __lsan_do_recoverable_leak_check(void);

static inline void asan_poison(const void *start, size_t size)
{
    if (__asan_poison_memory_region)
        __asan_poison_memory_region(start, size);
}

static inline void asan_unpoison(const void *start, size_t size)
{
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(start, size);
}

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define THREAD_SANITIZED 1
#define tsan_release(address) __tsan_release(address)
#define tsan_acquire(address) __tsan_acquire(address)
#else
#define THREAD_SANITIZED 0
#define tsan_release(address) ((void)(address))
#define tsan_acquire(address) ((void)(address))
#endif

#endif
