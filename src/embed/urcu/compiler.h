/*
 * This folder is all that differs in the embedding build: it stands in for the few parts of liburcu
 * that the libraries use, so that no LGPL code is compiled in.
 */
#ifndef MIDP_EMBED_COMPILER_H
#define MIDP_EMBED_COMPILER_H

#include <stddef.h>

#define caa_likely(condition) __builtin_expect((condition) ? 1 : 0, 1)
#define caa_unlikely(condition) __builtin_expect((condition) ? 1 : 0, 0)
#define caa_container_of(part, type, member) ((type *)(((char *)(part)) - offsetof(type, member)))
#define CAA_ARRAY_SIZE(array) (sizeof(array) / sizeof *(array))

#endif
