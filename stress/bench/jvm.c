/* The benchmarks that start a JVM. */
#include "bench.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CLASS_LIST "classes.txt"
#define OUTPUT "output.txt"
#define PROFILE "profile"
#define LINKING_ROUNDS 121
/* No other event, at the agent's interval. */
#define JFR_SAMPLING                                                                               \
    "-XX:StartFlightRecording:settings=none,+jdk.ExecutionSample#enabled=true,"                    \
    "+jdk.ExecutionSample#period=10ms"

static char scratch[] = P_tmpdir "/methodid-bench-XXXXXX";

static char *scratch_file(const char *name)
{
    char *path;
    require(asprintf(&path, "%s/%s", scratch, name) > 0, "allocating memory");
    return path;
}

static void show_output(void)
{
    char *path = scratch_file(OUTPUT), line[1024];
    FILE *output = fopen(path, "r");
    while (output && fgets(line, sizeof line, output))
        fputs(line, stderr);
    free(path);
}

/* Starts a command of Bench.java. `agent` is the JVM's option for a profiler, or NULL. */
static pid_t start_java(const char *agent, const char *command, const char *argument)
{
    char *output = scratch_file(OUTPUT), *classes = scratch_file(CLASS_LIST);
    const char *arguments[] = {"timeout",
                               "--signal=KILL",
                               "300",
                               BENCH_JAVA,
                               "-cp",
                               BENCH_JAR,
                               agent ? agent : "-Dagent=none",
                               "Bench",
                               command,
                               classes,
                               argument,
                               NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);

    pid_t child;
    require(posix_spawnp(&child, arguments[0], &actions, NULL, (char **)arguments, environ) == 0,
            "starting java");
    posix_spawn_file_actions_destroy(&actions);
    free(output);
    free(classes);
    return child;
}

/* Returns the CPU time of all its threads, in seconds. */
static double await_java(pid_t child)
{
    int status = 1;
    struct rusage usage = {0};
    wait4(child, &status, 0, &usage);
    if (status != 0)
        show_output();
    require(status == 0, "running java");
    struct timeval used;
    timeradd(&usage.ru_utime, &usage.ru_stime, &used);
    return (double)used.tv_sec + (double)used.tv_usec / 1e6;
}

/* Returns its wall time in ms. */
static double run_java(const char *agent, const char *command, const char *argument)
{
    const double start = now_ns();
    await_java(start_java(agent, command, argument));
    return (now_ns() - start) / 1e6;
}

static void enter_scratch(void)
{
    require(mkdtemp(scratch), "making a temporary directory");
    run_java(NULL, "list", "10000");
}

static void remove_scratch(void)
{
    const char *names[] = {CLASS_LIST, OUTPUT, PROFILE};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char *path = scratch_file(names[i]);
        unlink(path);
        free(path);
    }
    rmdir(scratch);
}

void bench_in_jvm(void)
{
    enter_scratch();
    char count[16], line[256], *path = scratch_file(OUTPUT);
    snprintf(count, sizeof count, "%d", rounds(201));
    run_java("-agentpath:" BENCH_PROBE, "probe", count);
    FILE *output = fopen(path, "r");
    require(output, "reading the JVM's output");
    while (fgets(line, sizeof line, output)) {
        char *equals = strchr(line, '=');
        if (equals && strncmp(line, "result ", strlen("result ")) == 0) {
            *equals = '\0';
            report(line + strlen("result "), strtod(equals + 1, NULL));
        }
    }
    fclose(output);
    free(path);
    remove_scratch();
}

static double time_linking(void *agent)
{
    return run_java(agent, "link", "10000");
}

static double time_linking_alone(void *unused)
{
    (void)unused;
    return time_linking(NULL);
}

/* One pair's ratio can be off by more than an agent costs, so this takes many, and says how far. */
static void report_linking(const char *name, char *agent)
{
    const struct comparison linking =
        compare(time_linking, time_linking_alone, agent, settings.quick ? 1 : LINKING_ROUNDS);
    report(name, linking.ratio);
    char error_name[64];
    snprintf(error_name, sizeof error_name, "%s_error", name);
    if (!settings.quick)
        report(error_name, linking.error);
}

/* The two share one core, so that the machine's noise, which is more than 1%, falls on both. */
static double steady_ratio(void *agent)
{
    cpu_set_t all, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    require(!sched_getaffinity(0, sizeof all, &all) && !sched_setaffinity(0, sizeof one, &one),
            "choosing a core");
    const char *sorts = settings.quick ? "20" : "600";
    const pid_t with = start_java(agent, "steady", sorts),
                without = start_java(NULL, "steady", sorts);
    sched_setaffinity(0, sizeof all, &all);
    return await_java(with) / await_java(without);
}

static void compare_with_no_agent(const char *option_start, const char *option_end,
                                  const char *linking_name, const char *steady_name)
{
    char *agent;
    require(asprintf(&agent, "%s%s", option_start, option_end) > 0, "allocating memory");
    report_linking(linking_name, agent);
    report(steady_name, median_of(steady_ratio, agent, settings.quick ? 1 : 9));
    free(agent);
}

static double time_with_stacks(const char *count)
{
    static const char agent[] = "-agentpath:" BENCH_AGENT "=alloc=1,memlimit=2g,file=/dev/null";
    return run_java(agent, "stacks", count) - run_java(agent, "stacks", "0");
}

static double time_many_stacks(void *unused)
{
    (void)unused;
    return time_with_stacks("2000000");
}

static double time_fewer_stacks(void *unused)
{
    (void)unused;
    return time_with_stacks("200000");
}

void bench_agent(void)
{
    enter_scratch();
    char *profile = scratch_file(PROFILE);
    compare_with_no_agent("-agentpath:" BENCH_AGENT "=file=", profile, "agent_linking",
                          "agent_steady");
    if (!settings.quick) {
        report_linking("jvm_calls_linking", "-agentpath:" BENCH_FLOOR);
        report_comparison("stacks_growth", compare(time_many_stacks, time_fewer_stacks, NULL, 5),
                          "stacks_2m_ms", "stacks_200k_ms");
    }
    if (settings.other_agent)
        compare_with_no_agent("-agentpath:", settings.other_agent, "other_agent_linking",
                              "other_agent_steady");
    if (settings.with_jfr)
        compare_with_no_agent(JFR_SAMPLING ",filename=", profile, "jfr_linking", "jfr_steady");
    free(profile);
    remove_scratch();
}
