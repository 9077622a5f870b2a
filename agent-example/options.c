#include "options.h"

#include "message.h"
#include "nanoseconds.h"

#include <stddef.h>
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
    EVENT,
    WALKER,
    FLAG,
    PATH,
    DURATION,
    SIZE
};

static const struct option {
    const char *name, *example;
    enum kind kind;
    size_t target; /* the offset of a field, or an enum command */
    uint64_t min, max;
    const char *range, *help;
} known_options[] = {
    {"start", "", COMMAND, COMMAND_START, .help = "start profiling (the default)"},
    {"dump", "", COMMAND, COMMAND_DUMP, .help = "write the profile and go on; may take file="},
    {"stop", "", COMMAND, COMMAND_STOP, .help = "write the profile and stop; may take file="},
    {"help", "", COMMAND, COMMAND_HELP, .help = "list the options"},
    {"file", "=FILE", PATH, FIELD(file),
     .help = "collapsed stacks, or a flame graph if .html; expands %n, %p, %t"},
    {"event", "=cpu|alloc", EVENT, .help = "what to sample (cpu)"},
    {"walker", "=hotspot", WALKER,
     .help = "how to get stacks: hotspot, jvmti, or auto (the default)"},
    {"interval", "=10ms", DURATION, FIELD(interval_ns), 100000, DAY, "100us to 24h",
     "CPU time between a thread's samples"},
    {"alloc", "=512k", SIZE, FIELD(alloc_bytes), 1, GIB, "1 to 1g",
     "mean bytes between samples; implies event=alloc"},
    {"loop", "=10s", DURATION, FIELD(loop_ns), 10000000, 365 * DAY, "10ms to 8760h",
     "write a new file this often"},
    {"reclaim", "", FLAG, FIELD(reclaim), .help = "free unloaded classes' names once written"},
    {"heldlimit", "=64m", SIZE, FIELD(held_limit), 1, 1024 * GIB, "1 to 1024g",
     "with reclaim, give up the oldest unwritten names past this"},
    {"memlimit", "=512m", SIZE, FIELD(memory_limit), 4 * KIB, 2 * GIB, "4k to 2g",
     "room for the distinct stacks of one file"},
    {"lines", "", FLAG, FIELD(lines), .help = "add line numbers"},
    {"sig", "", FLAG, FIELD(signatures), .help = "add method signatures"},
    {"norm", "", FLAG, FIELD(normalize), .help = "remove the suffixes of lambdas' names"},
    {"threads", "", FLAG, FIELD(threads), .help = "add a root frame for each thread"},
    {"report", "=FILE", PATH, FIELD(report), .help = "write the retention report at exit, as JSON"},
    {"provoke", "", FLAG, FIELD(provoke_stale), .help = "reclaim at once, overwriting freed names"},
    {"verbose", "", FLAG, FIELD(verbose), .help = "print the summary after every file"},
};

struct unit {
    const char *suffix;
    uint64_t factor;
};

static const struct unit time_units[] = {
    {"ns", 1},
    {"us", 1000},
    {"ms", 1000000},
    {"s", NS_PER_SECOND},
    {"m", 60 * NS_PER_SECOND},
    {"h", 3600 * NS_PER_SECOND},
    {0},
};
static const struct unit size_units[] = {{"", 1}, {"k", KIB}, {"m", MIB}, {"g", GIB}, {0}};

struct parser {
    struct options *options;
    const char *event;
    const char *start_option; /* one that dump and stop do not take */
    bool seen[COUNT(known_options)];
    bool has_command;
};

static bool parse_amount(const struct option *option, const char *value, uint64_t *amount)
{
    const char *suffix = value + strspn(value, "0123456789");
    const uint64_t number = strtoull(value, NULL, 10);
    const struct unit *unit = option->kind == DURATION ? time_units : size_units;
    while (unit->suffix && strcasecmp(unit->suffix, suffix) != 0)
        unit++;
    if (suffix == value || !unit->suffix || number > option->max / unit->factor ||
        number * unit->factor < option->min)
        return fail("bad %s '%s': give a whole number from %s, as in %s%s", option->name, value,
                    option->range, option->name, option->example);
    *amount = number * unit->factor;
    return true;
}

static bool parse_walker(const char *value, enum walker *walker)
{
    static const char *const names[] = {
        [WALKER_AUTO] = "auto", [WALKER_HOTSPOT] = "hotspot", [WALKER_JVMTI] = "jvmti"};
    for (*walker = 0; *walker < COUNT(names); ++*walker) {
        if (strcmp(value, names[*walker]) == 0)
            return true;
    }
    return fail("unknown walker '%s': give hotspot, jvmti or auto", value);
}

static bool apply(struct parser *parser, const struct option *option, const char *value)
{
    void *field = (char *)parser->options + option->target;
    switch (option->kind) {
    case COMMAND:
        if (parser->has_command)
            return fail("give only one of start, dump, stop and help");
        parser->has_command = true;
        parser->options->command = (enum command)option->target;
        return true;
    case EVENT:
        parser->event = value;
        return !strcmp(value, "cpu") || !strcmp(value, "alloc") ||
               fail("unknown event '%s': give cpu or alloc", value);
    case WALKER:
        return parse_walker(value, &parser->options->walker);
    case FLAG:
        *(bool *)field = true;
        return true;
    case PATH:
        return snprintf(field, PATH_MAX, "%s", value) < PATH_MAX ||
               fail("the path in %s= is too long", option->name);
    default:
        return parse_amount(option, value, field);
    }
}

static bool parse_one(struct parser *parser, char *text)
{
    const char *name = strsep(&text, "="), *value = text;
    size_t i = 0;
    while (i < COUNT(known_options) && strcmp(known_options[i].name, name) != 0)
        i++;
    if (i == COUNT(known_options))
        return fail("unknown option '%s'; 'help' lists the options", name);

    const struct option *option = &known_options[i];
    if (parser->seen[i])
        return fail("%s is given twice", name);
    parser->seen[i] = true;
    if (value && !*option->example)
        return fail("%s takes no value", name);
    if (*option->example && (!value || !*value))
        return fail("%s needs a value, as in %s%s (for jcmd, quote the options: '\"...\"')", name,
                    name, option->example);
    if (option->kind != COMMAND && option->target != FIELD(file))
        parser->start_option = option->name;
    return apply(parser, option, value ? value : "");
}

static bool complete_start(const struct parser *parser)
{
    struct options *options = parser->options;
    if (options->alloc_bytes && !strcmp(parser->event, "cpu"))
        return fail("alloc= does not go with event=cpu");
    if (!options->alloc_bytes && !strcmp(parser->event, "alloc"))
        options->alloc_bytes = 512 * KIB;
    if (options->alloc_bytes && options->interval_ns)
        return fail("interval= is for event=cpu; allocations are sampled by alloc=");
    if (options->held_limit && !options->reclaim && !options->provoke_stale)
        return fail("heldlimit= needs reclaim");

    if (!options->interval_ns)
        options->interval_ns = 10000000;
    if (!options->memory_limit)
        options->memory_limit = 512 * MIB;
    if (!*options->file)
        snprintf(options->file, PATH_MAX, "profile-%%p%s.collapsed", options->loop_ns ? "-%n" : "");
    return true;
}

bool options_parse(const char *text, struct options *options)
{
    *options = (struct options){.command = COMMAND_START};
    struct parser parser = {.options = options, .event = ""};
    char *copy = strdup(text ? text : ""), *rest = copy;
    bool ok = copy || fail("out of memory");
    while (ok && rest) {
        char *item = strsep(&rest, ",");
        ok = !*item || parse_one(&parser, item);
    }
    if (ok && options->command == COMMAND_START)
        ok = complete_start(&parser);
    else if (ok && options->command != COMMAND_HELP && parser.start_option)
        ok = fail("%s goes with start; dump and stop take only file=", parser.start_option);
    free(copy);
    return ok;
}

void options_print_help(void)
{
    say("options, separated by commas:");
    for (const struct option *option = known_options; option < known_options + COUNT(known_options);
         option++)
        say("  %s%-*s %s", option->name, 16 - (int)strlen(option->name), option->example,
            option->help);
}
