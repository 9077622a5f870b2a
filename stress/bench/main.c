#include "bench.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct settings settings;

static const struct group {
    const char *name;
    void (*run)(void);
} groups[] = {
    {"resolve", bench_resolve}, {"unload", bench_unload}, {"register", bench_register},
    {"memory", bench_memory},   {"events", bench_events}, {"churn", bench_churn},
    {"backlog", bench_backlog},
#ifdef BENCH_PLUGIN
    {"native", bench_native},
#endif
#ifdef BENCH_JAVA
    {"jvm", bench_in_jvm},      {"agent", bench_agent},
#endif
};

#define GROUPS_END (groups + sizeof groups / sizeof *groups)

int rounds(int full)
{
    return settings.quick ? full / 12 + 1 : full;
}

static int usage(FILE *out)
{
    fputs("usage: methodid-bench [--quick] [--json] [--only GROUP] [--jfr] [--agentpath "
          "LIBRARY=OPTIONS]\n\n"
          "  --quick       fewer rounds and methods, in about a minute\n"
          "  --json        print [{\"name\": ..., \"value\": ...}]\n"
          "  --jfr         measure JFR too; needs JDK 17 or later\n"
          "  --agentpath   measure another JVM agent too; what would follow -agentpath:\n"
          "  --only        one group:",
          out);
    for (const struct group *group = groups; group < GROUPS_END; group++)
        fprintf(out, " %s", group->name);
    fputc('\n', out);
    return out == stdout ? 0 : 2;
}

static const struct group *find_group(const char *name)
{
    for (const struct group *group = groups; group < GROUPS_END; group++) {
        if (strcmp(group->name, name) == 0)
            return group;
    }
    fprintf(stderr, "methodid-bench: no group is called '%s'\n", name);
    exit(usage(stderr));
}

static double run_group(void *group)
{
    ((const struct group *)group)->run();
    return 0;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"quick", no_argument, NULL, 'q'},
        {"json", no_argument, NULL, 'j'},
        {"only", required_argument, NULL, 'o'},
        {"agentpath", required_argument, NULL, 'a'},
        {"jfr", no_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const struct group *only = NULL;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'q')
            settings.quick = true;
        else if (option == 'j')
            settings.json = true;
        else if (option == 'f')
            settings.with_jfr = true;
        else if (option == 'o')
            only = find_group(optarg);
        else if (option == 'a')
            settings.other_agent = optarg;
        else
            return usage(option == 'h' ? stdout : stderr);
    }
    if (optind < argc)
        return usage(stderr);
#ifndef BENCH_JAVA
    fputs("methodid-bench: built without a JDK, so the JVM's rows are left out\n", stderr);
#endif

    settings.reported =
        mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(settings.reported != MAP_FAILED, "mapping memory");
    fputs(settings.json ? "[" : "", stdout);
    for (const struct group *group = groups; group < GROUPS_END; group++) {
        if (!only || only == group)
            in_fresh_process(run_group, (void *)group);
    }
    fputs(settings.json ? "\n]\n" : "", stdout);
    return 0;
}
