/* The option string of the agent, and of the native profiler. */
#ifndef AGENT_OPTIONS_H
#define AGENT_OPTIONS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DEEPEST_STACK 32768
#define JVM_ALLOC_INTERVAL (UINT64_C(512) << 10) /* HotSpot's, until an agent sets another */

enum command {
    COMMAND_START,
    COMMAND_DUMP,
    COMMAND_STOP,
    COMMAND_STATUS,
    COMMAND_VERSION,
    COMMAND_HELP,
};

enum walker {
    WALKER_AUTO,
    WALKER_HOTSPOT,
    WALKER_JVMTI,
};

enum format {
    FORMAT_BY_NAME,
    FORMAT_COLLAPSED,
    FORMAT_FLAMEGRAPH,
    FORMAT_PPROF,
};

/* Strings, one after another. */
struct patterns {
    size_t size;
    char text[4096];
};

/* What any command that writes a profile may be given. */
struct file_options {
    char name[PATH_MAX]; /* "" if dump or stop names none */
    enum format format;
    bool total, quiet;
    struct patterns include, exclude;
};

struct options {
    bool is_native;
    enum command command;
    struct file_options file;
    enum walker walker;
    char report[PATH_MAX]; /* "" for none */
    uint64_t interval_ns;
    uint64_t alloc_bytes; /* not 0 when allocations are sampled instead of CPU time */
    uint64_t loop_ns, timeout_ns;
    uint64_t held_limit;
    uint64_t memory_limit;
    uint64_t max_depth, cut_depth; /* a stack deeper than the first is cut to the second */
    bool names_file;               /* false if `file` has the default name */
    bool retain, reclaim;          /* the second is only the default, spelled out */
    bool live, shared, provoke_stale, lines, signatures, normalize, threads, verbose;
    bool marks_loaders, annotates;
    bool records_kinds;       /* also for a flame graph's colours */
    bool tells_loaders_apart; /* also for pprof's labels */
};

/* `text` may be NULL. Says what is wrong before it returns false. */
bool options_parse(const char *text, bool is_native, struct options *options);

void options_print_help(bool is_native);

/* In any letter case. */
bool has_extension(const char *name, const char *extension);

/* Never FORMAT_BY_NAME. */
enum format format_of(const struct file_options *file);

/* The options of a dump or a stop, with the start's for those that it was not given. */
struct file_options file_options_merge(const struct file_options *given,
                                       const struct file_options *start);

#endif
