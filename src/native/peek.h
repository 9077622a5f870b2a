/*
 * Reading memory that may be unmapped, or be past the end of its file. The bytes go through a pipe,
 * so the kernel gives an error where a load would raise SIGSEGV or SIGBUS.
 */
#ifndef MIDP_NATIVE_PEEK_H
#define MIDP_NATIVE_PEEK_H

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PEEK_COMPARED_BYTES 16384

struct peeker {
    int ends[2];
};

static inline bool peeker_open(struct peeker *peeker)
{
    return pipe2(peeker->ends, O_CLOEXEC | O_NONBLOCK) == 0;
}

static inline void peeker_close(const struct peeker *peeker)
{
    close(peeker->ends[0]);
    close(peeker->ends[1]);
}

static inline bool peek(const struct peeker *peeker, const void *from, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        /* Not write(), in which a sanitizer would judge the memory. */
        const long part =
            syscall(SYS_write, peeker->ends[1], (const char *)from + done, size - done);
        if (part <= 0 || read(peeker->ends[0], (char *)to + done, (size_t)part) != part)
            return false;
        done += (size_t)part;
    }
    return true;
}

static inline bool peek_equals(const struct peeker *peeker, const void *from, const void *expected,
                               size_t size)
{
    char found[PEEK_COMPARED_BYTES];
    for (size_t done = 0; done < size; done += sizeof found) {
        const size_t part = size - done < sizeof found ? size - done : sizeof found;
        if (!peek(peeker, (const char *)from + done, found, part) ||
            memcmp(found, (const char *)expected + done, part) != 0)
            return false;
    }
    return true;
}

#endif
