/* The agent's option string. */
#ifndef AGENT_OPTIONS_H
#define AGENT_OPTIONS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum command {
    COMMAND_START,
    COMMAND_DUMP,
    COMMAND_STOP,
    COMMAND_HELP,
};

enum walker {
    WALKER_AUTO,
    WALKER_HOTSPOT,
    WALKER_JVMTI,
};

struct options {
    enum command command;
    enum walker walker;
    char file[PATH_MAX];   /* "" if dump or stop names none */
    char report[PATH_MAX]; /* "" for none */
    uint64_t interval_ns;
    uint64_t alloc_bytes; /* not 0 when allocations are sampled instead of CPU time */
    uint64_t loop_ns;
    uint64_t held_limit;
    uint64_t memory_limit;
    bool reclaim, provoke_stale, lines, signatures, normalize, threads, verbose;
};

/* `text` may be NULL. Says what is wrong before it returns false. */
bool options_parse(const char *text, struct options *options);

void options_print_help(void);

#endif
