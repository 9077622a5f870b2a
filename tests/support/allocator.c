#include "allocator.h"

#include "support.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MOST_PIECES 8192

struct watched_allocator allocator = {.fail_after = -1};

static struct piece {
    const char *start;
    size_t size;
} pieces[MOST_PIECES];
static size_t piece_count;

static bool should_fail(void)
{
    bool fails = allocator.fail_after == 0;
    allocator.fail_after -= allocator.fail_after >= 0;
    allocator.failed |= fails;
    return fails;
}

static void *watch(void *start, size_t size)
{
    if (!start || piece_count == MOST_PIECES)
        abort();
    pieces[piece_count++] = (struct piece){start, size};
    allocator.bytes += size;
    return start;
}

/* Returns the bytes of the pieces that start in a range. */
static size_t forget(const char *start, size_t size)
{
    size_t bytes = 0;
    for (size_t i = piece_count; i-- > 0;) {
        if ((uintptr_t)pieces[i].start - (uintptr_t)start < size) {
            bytes += pieces[i].size;
            pieces[i] = pieces[--piece_count];
        }
    }
    allocator.bytes -= bytes;
    return bytes;
}

WRAP(void *, malloc, size_t size)
{
    return should_fail() ? NULL : watch(__real_malloc(size), size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return should_fail() ? NULL : watch(__real_calloc(count, size), count * size);
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return should_fail() ? NULL : watch(__real_aligned_alloc(alignment, size), size);
}

WRAP(char *, strdup, const char *string)
{
    return should_fail() ? NULL : watch(__real_strdup(string), strlen(string) + 1);
}

WRAP(void *, realloc, void *memory, size_t size)
{
    if (should_fail())
        return NULL;
    forget(memory, 1);
    return watch(__real_realloc(memory, size), size);
}

WRAP(void, free, unsigned char *memory)
{
    size_t size = forget((const char *)memory, 1), overwritten = 0;
    while (overwritten < size && memory[overwritten] == MID_FREED_BYTE)
        overwritten++;
    if (size > 0)
        ++*(overwritten == size ? &allocator.freed_overwritten : &allocator.freed_intact);
    __real_free(memory);
}

#define WRAP_MMAP(name)                                                                            \
    WRAP(void *, name, void *hint, size_t size, int protection, int flags, int fd, off_t offset)   \
    {                                                                                              \
        if (should_fail())                                                                         \
            return MAP_FAILED;                                                                     \
        allocator.mappings++;                                                                      \
        return __real_##name(hint, size, protection, flags, fd, offset);                           \
    }

#ifdef __GLIBC__
WRAP_MMAP(mmap64) /* its name under _FILE_OFFSET_BITS=64 */
#else
WRAP_MMAP(mmap)
#endif

WRAP(int, mprotect, void *start, size_t size, int protection)
{
    return should_fail() ? -1 : __real_mprotect(watch(start, size), size, protection);
}

WRAP(int, munmap, void *start, size_t size)
{
    allocator.mappings--;
    forget(start, size);
    return __real_munmap(start, size);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument)
{
    return should_fail() ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}
