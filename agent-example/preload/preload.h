/*
 * A profiler of native code, for LD_PRELOAD.
 *
 *   preload.c         starts it in each process, and names that process's file
 *   sampling.c        a timer for each thread, and the handler of its signal
 *   writer.c          the one thread of its own, which collects and writes the files
 *   native_frames.c   spells the frames
 *   shim/             what is preloaded: see hooks.h
 */
#ifndef PRELOAD_H
#define PRELOAD_H

#include "preload/hooks.h"
#include "writing/profile.h"

#include <methodid/native.h>
#include <methodid/sampler.h>
#include <methodid/samples.h>

#include <stdatomic.h>

extern struct profiler {
    struct options options;
    bool is_first_process; /* and not one that it has started */
    atomic_bool main_has_exited;
    mid_registry *registry;
    mid_native *native;
    mid_samples *samples;
    mid_sampler *sampler;
} profiler;

/* The kind of a sample that lacks its oldest frames. */
#define KIND_TRUNCATED 1

/* This process's file, with `tag` before the extension. */
struct file_options preload_file(const char *tag);

/* The profile so far is dropped, as the child of a fork needs. */
bool writer_start(void);
bool sampling_start(void);

/* These are hooks, which hooks.h describes. */
bool sampling_take_tick(siginfo_t *info, void *ucontext);
void sampling_leave_faulty_walk(void);
void sampling_start_thread(void);
void writer_finish(bool is_before_exec);
bool writer_stop(bool always);
void writer_restart(void);

/* Deletes the calling thread's timer, if it has one. */
void sampling_stop_thread(void);

/* Holds back the calling thread's samples, and lets them come again. */
void sampling_pause(void);
void sampling_resume(void);

/* Signal-safe. */
void writer_wake(void *context);

/* Around a fork, which must not come during a flush. */
void writer_lock(void);
void writer_unlock(void);

/* Names the table's samples, and adds them to the profile. Without `forgets` it only peeks. */
bool native_frames_gather(struct profile *profile, bool forgets, uint64_t *dropped);

#endif
