#include "preload/preload.h"

#include "base/loop.h"
#include "base/message.h"
#include "base/nanoseconds.h"
#include "drafts.h"
#include "writing/selection.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* Each keeps its file, so with this many their samples are named before the next file is due. */
#define MOST_UNLOADED_LIBRARIES 256

/* An _exit() from a signal handler may have interrupted malloc(), for which the writer then waits.
 */
#define STALL_NS (5 * NS_PER_SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the profile and `writer` */
static sem_t wakes;
static struct profile profile, draft;
static struct writer {
    pthread_t thread;
    struct drafts drafts;
    unsigned number;
    uint64_t written, dropped, start_cpu_ns;
} writer;
static _Atomic pid_t served_process;
static _Atomic unsigned asked, answered;
static atomic_bool is_exiting;

static bool write_file(struct profile *content, const struct file_options *file,
                       struct output *output)
{
    uint64_t left_out;
    return output_open(output, file->name, drafts_own_file(&writer.drafts), writer.number) &&
           write_selection(content, file, output, &left_out);
}

static void write_draft(void)
{
    struct options options = profiler.options;
    options.file = preload_file("");
    struct file_options file;
    struct output output;
    if (!drafts_begin(&writer.drafts, &options, writer.number, &file))
        return;
    const bool written = profile_copy(&draft, &profile) &&
                         native_frames_gather(&draft, false, &(uint64_t){0}) && draft.weight > 0 &&
                         write_file(&draft, &file, &output);
    profile_clear(&draft);
    drafts_end(&writer.drafts, written ? &output : NULL);
}

static void summarize(const char *name)
{
    mid_native_stats stats;
    mid_native_get_stats(profiler.native, &stats, sizeof stats);
    say("wrote %s: %" PRIu64 " samples, for %.2f s of the program's %.2f s of CPU time", name,
        writer.written, seconds_of(writer.written * profiler.options.interval_ns),
        seconds_of(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_ns(CLOCK_THREAD_CPUTIME_ID) -
                   writer.start_cpu_ns));
    say("%" PRIu64 " libraries; only offsets for %" PRIu64 " without a build ID and %" PRIu64
        " whose files were lost",
        stats.libraries, stats.libraries_without_build_id, stats.unreadable_libraries);
    if (stats.frames_outside_libraries || stats.frames_without_room || writer.dropped)
        say("%" PRIu64 " [unknown] frames were in no library, and %" PRIu64
            " came too fast; %" PRIu64 " samples did not fit in the profile",
            stats.frames_outside_libraries, stats.frames_without_room, writer.dropped);
}

/* A build starts many a process that is never sampled, and those leave no file. */
static void write_profile(const char *tag, bool is_last)
{
    const struct file_options file = preload_file(tag);
    struct output output;
    if (!native_frames_gather(&profile, true, &writer.dropped) ||
        (profile.weight == 0 && (*tag || !profiler.is_first_process)) ||
        !write_file(&profile, &file, &output))
        return;
    drafts_supersede(&writer.drafts);
    writer.drafts.name[0] = '\0';
    writer.number = output.number + 1;
    writer.written += profile.weight;
    profile_clear(&profile);
    if (is_last && !file.quiet)
        summarize(output.name);
}

/* A process whose main() has called pthread_exit() ends with its last thread. */
static bool is_last_thread(void)
{
    char state = 0;
    int threads = 0;
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        sscanf(line, "State: %c", &state);
        sscanf(line, "Threads: %d", &threads);
    }
    return status && fclose(status) == 0 && state == 'Z' && threads == 2;
}

static bool is_answered(unsigned request)
{
    return atomic_load_explicit(&served_process, memory_order_seq_cst) != getpid() ||
           (int)(atomic_load_explicit(&answered, memory_order_seq_cst) - request) >= 0;
}

/* True if it has written the last file. */
static bool do_what_is_due(uint64_t *next_file_ns, uint64_t *next_look_ns)
{
    const uint64_t loop_ns = profiler.options.loop_ns, now = now_ns();
    const unsigned requests = atomic_load_explicit(&asked, memory_order_seq_cst);
    const bool is_last = atomic_load_explicit(&is_exiting, memory_order_seq_cst) ||
                         (now >= *next_look_ns && is_last_thread());
    mid_stats stats;
    if (is_last || !is_answered(requests))
        write_profile(is_last || loop_ns ? "" : ".before-exec-%n", true);
    else if (now >= *next_file_ns)
        write_profile("", false);
    else if (mid_registry_stats(profiler.registry, &stats, sizeof stats) == MID_OK &&
             stats.held_blocks > 0 && stats.unloaded_classes > MOST_UNLOADED_LIBRARIES)
        native_frames_gather(&profile, true, &writer.dropped);
    else if (now >= *next_look_ns)
        write_draft();
    *next_file_ns += now >= *next_file_ns ? ((now - *next_file_ns) / loop_ns + 1) * loop_ns : 0;
    *next_look_ns = now >= *next_look_ns ? now + NS_PER_SECOND : *next_look_ns;
    if (is_last)
        atomic_store_explicit(&served_process, 0, memory_order_seq_cst);
    atomic_store_explicit(&answered, requests, memory_order_seq_cst);
    return is_last;
}

static void *run(void *unused)
{
    uint64_t next_file_ns =
        profiler.options.loop_ns ? now_ns() + profiler.options.loop_ns : UINT64_MAX;
    for (uint64_t next_look_ns = now_ns() + NS_PER_SECOND;;) {
        writer_pause();
        const bool is_done = do_what_is_due(&next_file_ns, &next_look_ns);
        const bool is_pending = mid_collect(profiler.registry) == MID_E_PENDING;
        writer_resume();
        if (is_done)
            return unused;
        const uint64_t due_ns = next_file_ns < next_look_ns ? next_file_ns : next_look_ns;
        const struct timespec until = timespec_of(is_pending ? now_ns() + NS_PER_MS : due_ns);
        sem_clockwait(&wakes, CLOCK_MONOTONIC, &until);
    }
}

bool writer_start(void)
{
    profile_clear(&profile);
    profile_init(&profile, &profiler.options);
    profile_init(&draft, &profiler.options);
    writer = (struct writer){.start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID)};
    drafts_plan(&writer.drafts, &profiler.options, OUTPUT_FILE, true, false);
    sem_init(&wakes, 0, 0);
    atomic_store_explicit(&is_exiting, false, memory_order_seq_cst);
    if (!thread_start(&writer.thread, run, NULL))
        return false;
    atomic_store_explicit(&served_process, getpid(), memory_order_seq_cst);
    return true;
}

void writer_wake(void *context)
{
    (void)context;
    sem_post(&wakes);
}

void writer_finish(bool is_before_exec)
{
    clockid_t clock;
    const int saved_errno = errno;
    if (atomic_load_explicit(&served_process, memory_order_seq_cst) != getpid() ||
        pthread_getcpuclockid(writer.thread, &clock) != 0)
        return;
    if (!is_before_exec)
        atomic_store_explicit(&is_exiting, true, memory_order_seq_cst);
    const unsigned request = atomic_fetch_add_explicit(&asked, 1, memory_order_seq_cst) + 1;
    writer_wake(NULL);
    uint64_t cpu_ns = 0, last_progress_ns = now_ns();
    while (!is_answered(request) && now_ns() - last_progress_ns < STALL_NS) {
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        last_progress_ns = clock_ns(clock) != cpu_ns ? now_ns() : last_progress_ns;
        cpu_ns = clock_ns(clock);
    }
    errno = saved_errno;
}

void writer_pause(void)
{
    pthread_mutex_lock(&lock);
}

void writer_resume(void)
{
    pthread_mutex_unlock(&lock);
}
