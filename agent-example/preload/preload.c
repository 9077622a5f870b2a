#include "preload/preload.h"

#include "base/message.h"
#include "writing/file_name.h"
#include "writing/output.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_PROCESS "METHODID_FIRST_PID"

struct profiler profiler;
static atomic_bool has_begun, is_running;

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
    char directory[PATH_MAX], absolute[3 * PATH_MAX], *end = absolute;
    if (*name != '/' && !getcwd(directory, sizeof directory))
        return fail("cannot write %s: the current directory is gone", name);
    for (const char *c = *name == '/' ? "" : directory; *c; c++)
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
    return make_absolute(options->file.name) && output_check(options->file.name, 0, &kind) &&
           (kind == OUTPUT_FILE ||
            fail("file= must name a regular file: each process has its own")) &&
           (!options->loop_ns || file_name_suits_a_loop(options->file.name));
}

/* Only now, so that the writer's thread is not sampled. */
static void begin_sampling(void)
{
    atomic_store_explicit(&is_running, true, memory_order_seq_cst);
    sampling_start_thread();
}

static void start_in_child(void)
{
    writer_resume();
    profiler.is_first_process = false;
    /* The parent writes the samples so far. */
    if (atomic_exchange_explicit(&is_running, false, memory_order_seq_cst) &&
        check(mid_samples_destroy(profiler.samples)) &&
        check(mid_samples_create(profiler.registry, NULL, &profiler.samples)) && writer_start())
        begin_sampling();
}

static void find_first_process(void)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    /* bash has functions of these names, which do not work before its main(). */
    ((__typeof__(setenv) *)dlsym(RTLD_NEXT, "setenv"))(FIRST_PROCESS, pid, false);
    const char *first = getenv(FIRST_PROCESS);
    profiler.is_first_process = !first || strcmp(first, pid) == 0;
}

static void start(void)
{
    find_first_process();
    const mid_registry_options registry = {
        .size = sizeof registry, .flags = MID_RECLAIM | MID_HOST_COLLECTS, .on_work = writer_wake};
    if (read_options(&profiler.options) &&
        check(mid_registry_create(&registry, &profiler.registry)) &&
        check(mid_native_connect(profiler.registry, &profiler.native)) &&
        check(mid_samples_create(profiler.registry, NULL, &profiler.samples)) && sampling_start() &&
        writer_start()) {
        pthread_atfork(writer_pause, writer_resume, start_in_child);
        begin_sampling();
    } else if (profiler.is_first_process) {
        /* Whoever typed the options wants to know now. A program that another starts goes on. */
        _exit(1);
    }
}

bool preload_start(void)
{
    if (!atomic_exchange_explicit(&has_begun, true, memory_order_relaxed))
        start();
    return atomic_load_explicit(&is_running, memory_order_seq_cst);
}

__attribute__((constructor)) static void on_load(void)
{
    preload_start();
}

__attribute__((destructor)) static void on_exit_of_process(void)
{
    writer_finish(false);
}
