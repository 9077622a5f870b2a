#include "options.h"

#include "base/amount.h"
#include "base/message.h"
#include "base/nanoseconds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define FIELD(name) offsetof(struct options, name)
#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)
#define DAY (86400 * NS_PER_SECOND)

enum kind {
    COMMAND,
    FORMAT,
    EVENT,
    ALLOC,
    WALKER,
    FLAG,
    PATH,
    PATTERN,
    DEPTH,
    AMOUNT,
};

static const struct option {
    const char *name, *example;
    enum kind kind;
    size_t target; /* the offset of a field, or an enum command or format */
    const char *help;
    enum measure measure;
    uint64_t min, max;
    const char *range;
} known_options[] = {
    {"start", "", COMMAND, COMMAND_START, .help = "start profiling (the default)"},
    {"dump", "", COMMAND, COMMAND_DUMP, .help = "write the profile and go on"},
    {"stop", "", COMMAND, COMMAND_STOP, .help = "write the profile and stop"},
    {"status", "", COMMAND, COMMAND_STATUS, .help = "say whether it is profiling"},
    {"version", "", COMMAND, COMMAND_VERSION, .help = "say which version this is"},
    {"help", "", COMMAND, COMMAND_HELP, .help = "list the options"},
    {"file", "=FILE", PATH, FIELD(file.name),
     .help = ".html, .pb.gz, .pprof, or else collapsed stacks; expands %n, %n{3}, %p, %t"},
    {"collapsed", "", FORMAT, FORMAT_COLLAPSED, .help = "collapsed stacks, whatever the name"},
    {"flamegraph", "", FORMAT, FORMAT_FLAMEGRAPH, .help = "a flame graph, whatever the name"},
    {"total", "", FLAG, FIELD(file.total), .help = "count nanoseconds, not samples"},
    {"include", "=java/*", PATTERN, FIELD(file.include), .help = "only stacks with such a frame"},
    {"exclude", "=*.park", PATTERN, FIELD(file.exclude), .help = "no stacks with such a frame"},
    {"quiet", "", FLAG, FIELD(file.quiet), .help = "print no summary"},
    {"event", "=cpu|alloc", EVENT, .help = "what to sample (cpu)"},
    {"cpu", "", EVENT, .help = "event=cpu"},
    {"interval", "=10ms", AMOUNT, FIELD(interval_ns), "CPU time between a thread's samples",
     MEASURE_NANOSECONDS, 100000, DAY, "100us to 24h"},
    {"alloc", "=512k", ALLOC, FIELD(alloc_bytes), "mean bytes between samples; implies event=alloc",
     MEASURE_BYTES, 0, GIB, "1 to 1g"},
    {"live", "", FLAG, FIELD(live), .help = "only the allocations that are still reachable"},
    {"walker", "=hotspot", WALKER,
     .help = "how to get stacks: hotspot, jvmti, or auto (the default)"},
    {"jstackdepth", "=2048", DEPTH, FIELD(max_depth), "the most frames kept of a stack",
     MEASURE_COUNT, 1, DEEPEST_STACK, "1 to 32768"},
    {"loop", "=10s", AMOUNT, FIELD(loop_ns), "write a new file this often", MEASURE_SECONDS,
     10 * NS_PER_MS, 365 * DAY, "10ms to 365d"},
    {"timeout", "=60s", AMOUNT, FIELD(timeout_ns), "stop after this long", MEASURE_SECONDS,
     10 * NS_PER_MS, 365 * DAY, "10ms to 365d"},
    {"reclaim", "", FLAG, FIELD(reclaim),
     .help = "free unloaded classes' names once written (the default)"},
    {"retain", "", FLAG, FIELD(retain), .help = "keep every name until the stop"},
    {"shared", "", FLAG, FIELD(shared), .help = "use the registry that other agents can share"},
    {"heldlimit", "=64m", AMOUNT, FIELD(held_limit), "give up the oldest unwritten names past this",
     MEASURE_BYTES, 1, 1024 * GIB, "1 to 1024g"},
    {"memlimit", "=512m", AMOUNT, FIELD(memory_limit), "room for the distinct stacks of one file",
     MEASURE_BYTES, 4 * KIB, 2 * GIB, "4k to 2g"},
    {"lines", "", FLAG, FIELD(lines), .help = "add line numbers"},
    {"sig", "", FLAG, FIELD(signatures), .help = "add method signatures"},
    {"ann", "", FLAG, FIELD(annotates),
     .help = "add stubs, and each frame's kind: _[0] _[1] _[j] _[i]"},
    {"norm", "", FLAG, FIELD(normalize), .help = "remove the numbers of generated classes"},
    {"threads", "", FLAG, FIELD(threads), .help = "add a root frame for each thread"},
    {"loaders", "", FLAG, FIELD(marks_loaders), .help = "mark each frame with its class loader"},
    {"report", "=FILE", PATH, FIELD(report),
     .help = "at exit, write the retention report and the live loaders as JSON"},
    {"provoke", "", FLAG, FIELD(provoke_stale), .help = "reclaim at once, overwriting freed names"},
    {"verbose", "", FLAG, FIELD(verbose), .help = "print the summary after every file"},
};

static const char *const async_profiler_options[] = {
    "all",      "alluser", "begin",      "chunksize", "chunktime",  "clock",     "cstack",
    "dot",      "end",     "fdtransfer", "features",  "filter",     "flat",      "inverted",
    "jfr",      "jfropts", "jfrsync",    "lib",       "list",       "lock",      "log",
    "loglevel", "mcache",  "metrics",    "minwidth",  "nativelock", "nativemem", "nobatch",
    "nofree",   "nostop",  "otlp",       "proc",      "resume",     "reverse",   "samples",
    "sched",    "signal",  "simple",     "title",     "tlab",       "trace",     "traces",
    "tree",     "ttsp",    "wall",
};

struct parser {
    struct options *options;
    const char *start_option; /* one that only start takes */
    bool seen[COUNT(known_options)];
    bool has_command, wants_cpu, wants_alloc;
};

/* The word's index, or `count`. */
static size_t find_word(const char *word, const char *const *words, size_t count)
{
    size_t i = 0;
    while (i < count && strcasecmp(word, words[i]) != 0)
        i++;
    return i;
}

static bool is_offered(const char *name, bool is_native)
{
    static const char *const native[] = {"file", "interval", "loop", "lines", "quiet", "help"};
    return !is_native || find_word(name, native, COUNT(native)) < COUNT(native);
}

static bool parse_amount(const struct option *option, const char *value, uint64_t *amount)
{
    return (amount_parse(value, option->measure, option->max, amount) && *amount >= option->min) ||
           fail("bad %s '%s': give a number from %s, as in %s%s", option->name, value,
                option->range, option->name, option->example);
}

static bool parse_depth(const struct option *option, char *value, struct options *options)
{
    const char *max = strsep(&value, "/"), *cut = value ? value : max;
    return parse_amount(option, max, &options->max_depth) &&
           parse_amount(option, cut, &options->cut_depth) &&
           (options->cut_depth <= options->max_depth ||
            fail("bad jstackdepth '%s/%s': a stack cannot be cut to more frames", max, cut));
}

static bool parse_event(struct parser *parser, const char *value)
{
    static const char *const names[] = {"alloc", "cpu", "itimer", "ctimer"};
    const size_t event = find_word(value, names, COUNT(names));
    *(event == 0 ? &parser->wants_alloc : &parser->wants_cpu) = true;
    return event < COUNT(names) ||
           fail("unknown event '%s': give cpu or alloc; async-profiler has others", value);
}

static bool parse_walker(const char *value, enum walker *walker)
{
    static const char *const names[] = {
        [WALKER_AUTO] = "auto", [WALKER_HOTSPOT] = "hotspot", [WALKER_JVMTI] = "jvmti"};
    *walker = find_word(value, names, COUNT(names));
    return *walker < COUNT(names) ||
           fail("unknown walker '%s': give hotspot, jvmti or auto", value);
}

static bool add_pattern(struct patterns *patterns, const char *name, const char *value)
{
    const size_t size = strlen(value) + 1;
    if (size > sizeof patterns->text - patterns->size)
        return fail("the patterns of %s= are too long", name);
    memcpy(patterns->text + patterns->size, value, size);
    patterns->size += size;
    return true;
}

/* `value` is "" if there is none. */
static bool apply(struct parser *parser, const struct option *option, char *value)
{
    struct options *options = parser->options;
    void *field = (char *)options + option->target;
    switch (option->kind) {
    case COMMAND:
        if (parser->has_command)
            return fail("give only one of start, dump, stop, status, version and help");
        parser->has_command = true;
        options->command = (enum command)option->target;
        return true;
    case FORMAT:
        if (options->file.format != FORMAT_BY_NAME)
            return fail("give only one of collapsed and flamegraph");
        options->file.format = (enum format)option->target;
        return true;
    case EVENT:
        return parse_event(parser, *value ? value : option->name);
    case ALLOC:
        parser->wants_alloc = true;
        return !*value || parse_amount(option, value, field);
    case WALKER:
        return parse_walker(value, &options->walker);
    case FLAG:
        *(bool *)field = true;
        return true;
    case PATH:
        return snprintf(field, PATH_MAX, "%s", value) < PATH_MAX ||
               fail("the path in %s= is too long", option->name);
    case PATTERN:
        return add_pattern(field, option->name, value);
    case DEPTH:
        return parse_depth(option, value, options);
    default:
        return parse_amount(option, value, field);
    }
}

static bool refuse(const char *name)
{
    const size_t count = COUNT(async_profiler_options);
    if (find_word(name, async_profiler_options, count) < count)
        return fail("async-profiler's '%s' is not supported; 'help' lists the options", name);
    return fail("unknown option '%s'; 'help' lists the options", name);
}

static bool is_for_start_only(const struct option *option)
{
    const bool is_file_option = option->target - FIELD(file) < sizeof(struct file_options);
    return option->kind != COMMAND && option->kind != FORMAT && !is_file_option;
}

static bool parse_one(struct parser *parser, char *text)
{
    const char *name = strsep(&text, "=");
    char *value = text, none[] = "";
    size_t i = 0;
    while (i < COUNT(known_options) && strcasecmp(known_options[i].name, name) != 0)
        i++;
    const bool is_native = parser->options->is_native;
    if (!is_offered(name, is_native))
        return fail("the native profiler has no option '%s'; 'help' lists the options", name);
    if (i == COUNT(known_options))
        return refuse(name);

    const struct option *option = &known_options[i];
    name = option->name;
    if (parser->seen[i] && option->kind != PATTERN)
        return fail("%s is given twice", name);
    parser->seen[i] = true;
    if (value && !*option->example)
        return fail("%s takes no value", name);
    if (value ? !*value : *option->example && option->kind != ALLOC)
        return fail("%s needs a value, as in %s%s%s", name, name, option->example,
                    is_native ? "" : " (for jcmd, quote the options: '\"...\"')");
    if (is_for_start_only(option))
        parser->start_option = name;
    return apply(parser, option, value ? value : none);
}

static void fill_in_defaults(struct options *options)
{
    struct file_options *file = &options->file;
    if (!options->interval_ns)
        options->interval_ns = 10 * NS_PER_MS;
    if (!options->memory_limit)
        options->memory_limit = 512 * MIB;
    if (!options->max_depth)
        options->max_depth = options->cut_depth = 2048;
    options->names_file = *file->name;
    if (!*file->name)
        snprintf(file->name, PATH_MAX, "profile-%%p%s.%s", options->loop_ns ? "-%n" : "",
                 file->format == FORMAT_FLAMEGRAPH ? "html" : "collapsed");
    const bool is_pprof = format_of(file) == FORMAT_PPROF;
    options->lines |= is_pprof;
    options->threads |= is_pprof;
    options->tells_loaders_apart = options->marks_loaders || is_pprof;
    options->records_kinds =
        options->annotates || (format_of(file) == FORMAT_FLAMEGRAPH && !options->alloc_bytes);
}

static bool complete_start(const struct parser *parser)
{
    struct options *options = parser->options;
    if (parser->wants_cpu && (parser->wants_alloc || options->live))
        return fail("%s does not go with event=cpu", parser->wants_alloc ? "alloc=" : "live");
    if (!options->alloc_bytes && (parser->wants_alloc || options->live))
        options->alloc_bytes = JVM_ALLOC_INTERVAL;
    if (options->alloc_bytes && options->interval_ns)
        return fail("interval= is for event=cpu; allocations are sampled by alloc=");
    if (options->retain && (options->reclaim || options->held_limit || options->provoke_stale))
        return fail(
            "retain keeps every name, so it does not go with reclaim, heldlimit= or provoke");
    if (options->shared && (options->held_limit || options->provoke_stale))
        return fail("heldlimit= and provoke would hold for other agents too: leave out shared");
    if (options->verbose && options->file.quiet)
        return fail("give only one of verbose and quiet");
    fill_in_defaults(options);
    return true;
}

bool options_parse(const char *text, bool is_native, struct options *options)
{
    *options = (struct options){.is_native = is_native, .command = COMMAND_START};
    struct parser parser = {.options = options};
    char *copy = strdup(text ? text : ""), *rest = copy;
    bool ok = copy || fail("out of memory");
    while (ok && rest) {
        char *item = strsep(&rest, ",");
        item += strspn(item, " \t");
        ok = !*item || parse_one(&parser, item);
    }
    if (ok && options->command == COMMAND_START)
        ok = complete_start(&parser);
    else if (ok && options->command != COMMAND_HELP && parser.start_option)
        ok = fail("%s goes with start; dump and stop take only what chooses or filters the file",
                  parser.start_option);
    free(copy);
    return ok;
}

void options_print_help(bool is_native)
{
    say("options, separated by commas:");
    for (const struct option *option = known_options; option < known_options + COUNT(known_options);
         option++) {
        if (is_offered(option->name, is_native))
            say("  %s%-*s %s", option->name, 17 - (int)strlen(option->name), option->example,
                option->help);
    }
}

bool has_extension(const char *name, const char *extension)
{
    const size_t length = strlen(name), extension_length = strlen(extension);
    return length >= extension_length && !strcasecmp(name + length - extension_length, extension);
}

enum format format_of(const struct file_options *file)
{
    if (file->format != FORMAT_BY_NAME)
        return file->format;
    if (has_extension(file->name, ".pb.gz") || has_extension(file->name, ".pprof"))
        return FORMAT_PPROF;
    return has_extension(file->name, ".html") ? FORMAT_FLAMEGRAPH : FORMAT_COLLAPSED;
}

struct file_options file_options_merge(const struct file_options *given,
                                       const struct file_options *start)
{
    struct file_options merged = *given;
    if (!*given->name) {
        memcpy(merged.name, start->name, sizeof merged.name);
        merged.format = given->format == FORMAT_BY_NAME ? start->format : given->format;
    }
    if (!given->include.size && !given->exclude.size) {
        merged.include = start->include;
        merged.exclude = start->exclude;
    }
    merged.total |= start->total;
    merged.quiet |= start->quiet;
    return merged;
}
