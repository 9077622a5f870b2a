#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MAX_SECONDS 1000000

struct options options = {.seconds = 30, .reclaim = true, .threads = 2, .patience = 60};

static const char usage[] =
    "Usage: methodid-stress [OPTION]...\n"
    "Tortures libmethodid and checks every answer against an oracle.\n"
    "\n"
    "  --seconds N       time to share among the scenarios (default 30)\n"
    "  --seed N          seed of every random choice (default: a new one, printed)\n"
    "  --mode MODE       retain or reclaim (default reclaim)\n"
    "  --threads N       N runtime threads and N reading threads (default 2)\n"
    "  --scenario NAME   one scenario, or all (default all)\n"
    "  --patience N      seconds to wait for a call, or for a scenario's situation (default 60)\n"
    "  --json            write the results as JSON\n"
    "  --crash           crash on purpose, to show a described register dump\n"
    "  --list            list the scenarios\n"
    "  --version         show the library's version\n"
    "  --help            show this text\n"
    "\n"
    "Exit status: 0 if all is well, 1 on a violation, 2 if it could not run.\n";

__attribute__((format(printf, 1, 2))) static _Noreturn void refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("methodid-stress: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    exit(EXIT_CANNOT_RUN);
}

static uint64_t parse_integer(const char *flag, const char *text, uint64_t least, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno != 0 || value < least || value > most)
        refuse("%s needs a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", flag, least,
               most, text);
    return value;
}

static double parse_seconds(const char *text)
{
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value > 0 && value <= MAX_SECONDS))
        refuse("--seconds needs a number above 0 and at most %d, not '%s'", MAX_SECONDS, text);
    return value;
}

static bool parse_is_reclaim(const char *text)
{
    if (strcmp(text, "retain") != 0 && strcmp(text, "reclaim") != 0)
        refuse("--mode needs retain or reclaim, not '%s'", text);
    return strcmp(text, "reclaim") == 0;
}

static const struct scenario *parse_scenario(const char *text)
{
    for (const struct scenario *scenario = scenarios; scenario->name; scenario++) {
        if (strcmp(text, scenario->name) == 0)
            return scenario;
    }
    if (strcmp(text, "all") != 0)
        refuse("there is no scenario '%s'; --list shows them", text);
    return NULL;
}

static void list_scenarios(void)
{
    for (const struct scenario *scenario = scenarios; scenario->name; scenario++)
        printf("%-16s %s%s\n", scenario->name, scenario->summary,
               scenario->reclaim_only ? " (reclaim mode only)" : "");
}

static void apply(int flag, const char *word)
{
    switch (flag) {
    case 's':
        options.seconds = parse_seconds(optarg);
        break;
    case 'r':
        options.seed = parse_integer("--seed", optarg, 0, UINT64_MAX);
        break;
    case 'm':
        options.reclaim = parse_is_reclaim(optarg);
        break;
    case 't':
        options.threads = (unsigned)parse_integer("--threads", optarg, 1, MAX_THREADS);
        break;
    case 'p':
        options.patience = (unsigned)parse_integer("--patience", optarg, 1, MAX_SECONDS);
        break;
    case 'n':
        options.scenario = parse_scenario(optarg);
        break;
    case 'j':
        options.json = true;
        break;
    case 'c':
        options.crash = true;
        break;
    case 'l':
        list_scenarios();
        exit(EXIT_SUCCESS);
    case 'v':
        printf("methodid-stress %s\n", mid_version());
        exit(EXIT_SUCCESS);
    case 'h':
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    case ':':
        refuse("%s needs a value", word);
    default:
        refuse("unknown option '%s'; --help lists them", word);
    }
}

void options_parse(int argc, char **argv)
{
    static const struct option flags[] = {
        {"seconds", required_argument, NULL, 's'},  {"seed", required_argument, NULL, 'r'},
        {"mode", required_argument, NULL, 'm'},     {"threads", required_argument, NULL, 't'},
        {"patience", required_argument, NULL, 'p'}, {"scenario", required_argument, NULL, 'n'},
        {"json", no_argument, NULL, 'j'},           {"list", no_argument, NULL, 'l'},
        {"crash", no_argument, NULL, 'c'},          {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},           {0},
    };
    options.program = argv[0];
    options.seed = (uint32_t)(time(NULL) * 65599 + getpid());
    while (optind < argc) {
        const char *word = argv[optind];
        int flag = getopt_long(argc, argv, "+:", flags, NULL);
        if (flag == -1)
            refuse("unexpected argument '%s'; --help lists the options", word);
        apply(flag, word);
    }
    if (options.scenario && !options_select(options.scenario))
        refuse("scenario '%s' needs --mode reclaim", options.scenario->name);
}

bool options_select(const struct scenario *scenario)
{
    return (!options.scenario || options.scenario == scenario) &&
           (options.reclaim || !scenario->reclaim_only);
}
