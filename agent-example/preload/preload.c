#include "preload/preload.h"

#include "base/message.h"
#include "writing/file_name.h"
#include "writing/output.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Tells later processes the first one's PID, the identity of its stderr, and its directory. */
#define FIRST_PROCESS "METHODID_FIRST_PROCESS"

/* A million addresses, in 55 MiB of address space. */
#define MOST_BLOCKS (1U << 17)

struct profiler profiler;
static pid_t own_process;
static char first_stderr[48], first_directory[PATH_MAX];

static bool check(mid_status status)
{
    return status == MID_OK || fail("cannot profile: %s", mid_status_text(status));
}

struct file_options preload_file(const char *tag)
{
    struct file_options file = profiler.options.file;
    const char *name = profiler.options.file.name, *base = strrchr(name, '/') + 1;
    const char *extension = strchrnul(base + (*base == '.'), '.');
    const bool needs_pid = !profiler.is_first_process && !file_name_has_field(name, 'p');
    snprintf(file.name, PATH_MAX, "%.*s%s%s%s", (int)(extension - name), name,
             needs_pid ? ".%p" : "", tag, extension);
    return file;
}

/* The program may change its directory. */
static bool make_absolute(char name[PATH_MAX])
{
    char absolute[3 * PATH_MAX], *end = absolute;
    if (*name != '/' && !*first_directory)
        return fail("cannot write %s: the current directory is gone", name);
    for (const char *c = *name == '/' ? "" : first_directory; *c; c++)
        end = *c == '%' ? stpcpy(end, "%%") : mempcpy(end, c, 1);
    end = stpcpy(stpcpy(end, *name == '/' ? "" : "/"), name);
    return (end < absolute + PATH_MAX - 64 && memcpy(name, absolute, PATH_MAX)) ||
           fail("the path in file= is too long");
}

static bool read_options(struct options *options)
{
    enum output_kind kind;
    if (!options_parse(getenv("METHODID_OPTIONS"), true, options))
        return false;
    if (options->command == COMMAND_HELP) {
        options_print_help(true);
        _exit(0);
    }
    struct stat file;
    if (!make_absolute(options->file.name))
        return false;
    if (stat(options->file.name, &file) == 0 && !S_ISREG(file.st_mode))
        kind = OUTPUT_PIPE;
    else if (!output_check(options->file.name, 0, &kind))
        return false;
    return (kind == OUTPUT_FILE ||
            fail("file= must name a regular file: each process has its own")) &&
           (!options->loop_ns || file_name_suits_a_loop(options->file.name));
}

static void identify_stderr(char identity[sizeof first_stderr])
{
    struct stat file = {0};
    fstat(STDERR_FILENO, &file);
    sprintf(identity, "%lx:%lx", file.st_dev, file.st_ino);
}

/* Otherwise descriptor 2 may be a file or a pipe of the program's own. */
static bool has_first_stderr(void)
{
    char identity[sizeof first_stderr];
    identify_stderr(identity);
    return strcmp(identity, first_stderr) == 0;
}

static void find_first_process(void)
{
    char own[sizeof first_stderr + PATH_MAX + 16];
    identify_stderr(first_stderr);
    sprintf(own, "%d %s %s", getpid(), first_stderr,
            getcwd(first_directory, PATH_MAX) ? first_directory : "");
    /* bash has a setenv() of its own, which does not work before its main(). */
    ((__typeof__(setenv) *)dlsym(RTLD_NEXT, "setenv"))(FIRST_PROCESS, own, false);
    const char *first = getenv(FIRST_PROCESS);
    pid_t pid = getpid();
    int length = 0;
    sscanf(first ? first : own, "%d %47s %n", &pid, first_stderr, &length);
    snprintf(first_directory, PATH_MAX, "%s", (first ? first : own) + length);
    profiler.is_first_process = pid == getpid();
}

/* The registry refuses first sights during a fork, so the sample of the fork itself has to wait. */
static void before_fork(void)
{
    sampling_pause();
    writer_lock();
}

static void after_fork(void)
{
    writer_unlock();
    sampling_resume();
    if (own_process == getpid())
        return;
    profiler.is_first_process = false;
    atomic_store_explicit(&profiler.main_has_exited, false, memory_order_relaxed);
    /* The parent writes the samples so far. */
    if (check(mid_samples_destroy(profiler.samples)) &&
        check(mid_samples_create(profiler.registry, NULL, &profiler.samples)) && writer_start()) {
        own_process = getpid();
        sampling_start_thread();
    }
}

static bool is_in_own_process(void)
{
    return own_process == getpid();
}

const struct hooks *methodid_preload_start(void)
{
    static const struct hooks hooks = {
        is_in_own_process, sampling_take_tick,    sampling_leave_faulty_walk,
        writer_finish,     sampling_start_thread, before_fork,
        after_fork,        writer_stop,           writer_restart};
    const mid_registry_options registry = {.size = sizeof registry,
                                           .flags = MID_RECLAIM | MID_HOST_COLLECTS,
                                           .on_work = writer_wake,
                                           .max_blocks = MOST_BLOCKS};
    const bool is_first_program = !getenv(FIRST_PROCESS);
    find_first_process();
    may_say = has_first_stderr;
    if (read_options(&profiler.options) &&
        check(mid_registry_create(&registry, &profiler.registry)) &&
        check(mid_native_connect(profiler.registry, &profiler.native)) &&
        check(mid_samples_create(profiler.registry, NULL, &profiler.samples)) && sampling_start() &&
        writer_start()) {
        own_process = getpid();
        sampling_start_thread();
        return &hooks;
    }
    /* Whoever typed the options wants to know now. A program that another starts goes on. */
    if (is_first_program)
        _exit(1);
    return NULL;
}

__attribute__((destructor)) static void on_exit_of_process(void)
{
    writer_finish(false);
}
