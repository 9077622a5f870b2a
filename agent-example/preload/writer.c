#include "preload/preload.h"

#include "base/linux.h"
#include "base/loop.h"
#include "base/message.h"
#include "base/nanoseconds.h"
#include "drafts.h"
#include "writing/selection.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <semaphore.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* An unloaded library keeps its file until its samples are named: at once, past this many. */
#define MOST_UNLOADED_LIBRARIES 256

/*
 * How long an exit waits for the writer: while that uses no CPU time, and in all. The exit may come
 * from a signal handler that has interrupted malloc(), for which the writer then waits.
 */
#define STALL_NS (5 * NS_PER_SECOND)
#define PATIENCE_NS (60 * NS_PER_SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the profile and `writer` */
static sem_t wakes;
static struct profile profile, draft;
static struct writer {
    /* Held from writer_stop() to writer_restart(). It guards the next three. */
    pthread_mutex_t stopped;
    pthread_t thread; /* 0 if there is none */
    sigset_t stoppers_mask;
    int stoppers_cancel_state;

    struct drafts drafts;
    unsigned number;
    uint64_t next_file_ns, next_look_ns;
    uint64_t written, dropped;
    uint64_t others_cpu_ns; /* of the process's time: before the start, and of earlier writers */
} writer;
static _Atomic clockid_t writers_clock;
static _Atomic pid_t writers_tid;
static _Atomic pid_t served_process;
static _Atomic unsigned asked, answered;
static atomic_bool is_exiting, is_stopping;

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
    mid_samples_stats stats;
    mid_samples_get_stats(profiler.samples, &stats, sizeof stats);
    if (stats.added == 0 || !drafts_begin(&writer.drafts, &options, writer.number, &file))
        return;
    const bool written = profile_copy(&draft, &profile) &&
                         native_frames_gather(&draft, false, &(uint64_t){0}) &&
                         write_file(&draft, &file, &output);
    profile_clear(&draft);
    drafts_end(&writer.drafts, written ? &output : NULL);
}

static void say_if_any(uint64_t count, const char *what)
{
    if (count > 0)
        say("%s: %" PRIu64, what, count);
}

static void summarize(const char *name, uint64_t in_file)
{
    const uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_ns(CLOCK_THREAD_CPUTIME_ID);
    say("wrote %s, with %" PRIu64 " samples", name, in_file);
    say("process %d has samples for %.2f s of its %.2f s of CPU time", getpid(),
        seconds_of(writer.written * profiler.options.interval_ns),
        seconds_of(cpu_ns - writer.others_cpu_ns));
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    say_if_any((uint64_t)(children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000 +
                   (uint64_t)(children.ru_utime.tv_usec + children.ru_stime.tv_usec) / 1000,
               "milliseconds of its children, who have files of their own");
    mid_native_stats stats;
    mid_native_get_stats(profiler.native, &stats, sizeof stats);
    say_if_any(stats.libraries_without_build_id, "libraries with no names, for lack of a build ID");
    say_if_any(stats.unreadable_libraries, "libraries with no names, since their files were lost");
    say_if_any(stats.frames_outside_libraries, "[unknown] frames that were in no library");
    say_if_any(stats.frames_without_room,
               "[unknown] frames that came in a burst, or during a fork");
    say_if_any(writer.dropped, "samples that did not fit in the profile");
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
    if (is_last && !file.quiet)
        summarize(output.name, profile.weight);
    profile_clear(&profile);
}

/* A process whose main() has called pthread_exit() ends with its last thread. True if in doubt. */
static bool is_last_thread(void)
{
    const nlink_t with_main_and_writer = 4;
    struct stat tasks;
    return atomic_load_explicit(&profiler.main_has_exited, memory_order_relaxed) &&
           (stat("/proc/self/task", &tasks) != 0 || tasks.st_nlink <= with_main_and_writer);
}

static bool is_answered(unsigned request)
{
    return atomic_load_explicit(&served_process, memory_order_seq_cst) != getpid() ||
           (int)(atomic_load_explicit(&answered, memory_order_seq_cst) - request) >= 0;
}

/* True if it has written the last file. */
static bool do_what_is_due(void)
{
    const uint64_t loop_ns = profiler.options.loop_ns, now = now_ns();
    const unsigned requests = atomic_load_explicit(&asked, memory_order_seq_cst);
    const bool is_last = atomic_load_explicit(&is_exiting, memory_order_seq_cst) ||
                         (now >= writer.next_look_ns && is_last_thread());
    mid_stats stats;
    if (is_last || !is_answered(requests))
        write_profile(is_last || loop_ns ? "" : ".before-exec-%n", true);
    else if (now >= writer.next_file_ns)
        write_profile("", false);
    else if (mid_registry_stats(profiler.registry, &stats, sizeof stats) == MID_OK &&
             stats.held_blocks > 0 && stats.unloaded_classes > MOST_UNLOADED_LIBRARIES)
        native_frames_gather(&profile, true, &writer.dropped);
    else if (now >= writer.next_look_ns)
        write_draft();
    while (writer.next_file_ns <= now)
        writer.next_file_ns += loop_ns;
    if (writer.next_look_ns <= now)
        writer.next_look_ns = now + NS_PER_SECOND;
    if (is_last)
        atomic_store_explicit(&served_process, 0, memory_order_seq_cst);
    atomic_store_explicit(&answered, requests, memory_order_seq_cst);
    return is_last;
}

static void *run(void *unused)
{
    clockid_t clock;
    pthread_getcpuclockid(pthread_self(), &clock);
    atomic_store_explicit(&writers_clock, clock, memory_order_relaxed);
    atomic_store_explicit(&writers_tid, current_tid(), memory_order_relaxed);
    sampling_stop_thread();
    while (!atomic_load_explicit(&is_stopping, memory_order_seq_cst)) {
        writer_lock();
        const bool is_done = do_what_is_due();
        const bool is_pending = mid_collect(profiler.registry) == MID_E_PENDING;
        writer_unlock();
        if (is_done)
            break;
        const uint64_t due_ns =
            writer.next_file_ns < writer.next_look_ns ? writer.next_file_ns : writer.next_look_ns;
        const struct timespec until = timespec_of(is_pending ? now_ns() + NS_PER_MS : due_ns);
        sem_clockwait(&wakes, CLOCK_MONOTONIC, &until);
    }
    writer.others_cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return unused;
}

static bool start_thread(void)
{
    atomic_store_explicit(&is_stopping, false, memory_order_seq_cst);
    atomic_store_explicit(&writers_tid, 0, memory_order_relaxed);
    const bool has_started = thread_start(&writer.thread, run, NULL);
    writer.thread = has_started ? writer.thread : 0;
    atomic_store_explicit(&served_process, has_started ? getpid() : 0, memory_order_seq_cst);
    return has_started;
}

bool writer_start(void)
{
    const uint64_t loop_ns = profiler.options.loop_ns;
    profile_clear(&profile);
    profile_init(&profile, &profiler.options);
    profile_init(&draft, &profiler.options);
    writer = (struct writer){.stopped = PTHREAD_MUTEX_INITIALIZER,
                             .next_file_ns = loop_ns ? now_ns() + loop_ns : UINT64_MAX,
                             .next_look_ns = now_ns() + NS_PER_SECOND,
                             .others_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID)};
    drafts_plan(&writer.drafts, &profiler.options, OUTPUT_FILE, true, false);
    sem_init(&wakes, 0, 0);
    atomic_store_explicit(&is_exiting, false, memory_order_seq_cst);
    return start_thread();
}

static bool has_capabilities_of(pid_t tid)
{
    struct __user_cap_header_struct caller = {_LINUX_CAPABILITY_VERSION_3, 0},
                                    other = {caller.version, tid};
    struct __user_cap_data_struct sets[2][_LINUX_CAPABILITY_U32S_3];
    return syscall(SYS_capget, &caller, sets[0]) != 0 ||
           syscall(SYS_capget, &other, sets[1]) != 0 || memcmp(sets[0], sets[1], sizeof *sets) == 0;
}

bool writer_stop(bool always)
{
    const pid_t known = atomic_load_explicit(&writers_tid, memory_order_relaxed);
    if (!always && known && has_capabilities_of(known))
        return false;
    /* Neither a handler nor a cancellation may come while there is no writer. */
    sigset_t all, before;
    fill_with_all_but_faults(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_mutex_lock(&writer.stopped);
    writer.stoppers_mask = before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &writer.stoppers_cancel_state);
    atomic_store_explicit(&is_stopping, true, memory_order_seq_cst);
    writer_wake(NULL);
    /* The kernel still counts a thread for a moment after it has been joined. */
    if (writer.thread && pthread_join(writer.thread, NULL) == 0) {
        const pid_t tid = atomic_load_explicit(&writers_tid, memory_order_relaxed);
        for (int tries = 0; tries < 10000 && tgkill(getpid(), tid, 0) == 0; tries++)
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    }
    writer.thread = 0;
    return true;
}

void writer_restart(void)
{
    if (atomic_load_explicit(&served_process, memory_order_seq_cst))
        start_thread();
    const sigset_t mask = writer.stoppers_mask;
    pthread_setcancelstate(writer.stoppers_cancel_state, NULL);
    pthread_mutex_unlock(&writer.stopped);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void writer_wake(void *context)
{
    (void)context;
    sem_post(&wakes);
}

void writer_finish(bool is_before_exec)
{
    const int saved_errno = errno;
    if (atomic_load_explicit(&served_process, memory_order_seq_cst) != getpid())
        return;
    if (!is_before_exec)
        atomic_store_explicit(&is_exiting, true, memory_order_seq_cst);
    const unsigned request = atomic_fetch_add_explicit(&asked, 1, memory_order_seq_cst) + 1;
    writer_wake(NULL);
    const uint64_t start_ns = now_ns();
    uint64_t cpu_ns = 0, last_progress_ns = start_ns;
    while (!is_answered(request) && now_ns() - last_progress_ns < STALL_NS &&
           now_ns() - start_ns < PATIENCE_NS) {
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        const uint64_t before_ns = cpu_ns;
        cpu_ns = clock_ns(atomic_load_explicit(&writers_clock, memory_order_relaxed));
        last_progress_ns = cpu_ns != before_ns ? now_ns() : last_progress_ns;
    }
    errno = saved_errno;
}

void writer_lock(void)
{
    pthread_mutex_lock(&lock);
}

void writer_unlock(void)
{
    pthread_mutex_unlock(&lock);
}
