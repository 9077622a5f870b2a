/*
 * A profiler of native code, for LD_PRELOAD.
 *
 *   preload.c         starts it in each process, and names that process's file
 *   sampling.c        a timer for each thread, and the handler of its signal
 *   writer.c          the one thread of its own, which collects and writes the files
 *   native_frames.c   spells the frames
 *   interposers.c     learns of new threads, and of the ways out that run no destructor
 */
#ifndef PRELOAD_H
#define PRELOAD_H

#include "writing/profile.h"

#include <methodid/native.h>
#include <methodid/sampler.h>
#include <methodid/samples.h>

extern struct profiler {
    struct options options;
    bool is_first_process; /* and not one that it has started */
    mid_registry *registry;
    mid_native *native;
    mid_samples *samples;
    mid_sampler *sampler;
} profiler;

/* The kind of a sample that lacks its oldest frames. */
#define KIND_TRUNCATED 1

/* Accepts a repeat. True if the profiler is running. */
bool preload_start(void);

/* This process's file, with `tag` before the extension. */
struct file_options preload_file(const char *tag);

bool sampling_start(void);
void sampling_start_thread(void);

/* The profile so far is dropped, as the child of a fork needs. */
bool writer_start(void);

/* Signal-safe, as is the next. */
void writer_wake(void *context);

/* Has the file written, and waits for that. Does nothing in the child of a vfork(). */
void writer_finish(bool is_before_exec);

/* Around a fork, which must not come during a flush. */
void writer_pause(void);
void writer_resume(void);

/* Names the table's samples, and adds them to the profile. Without `forgets` it only peeks. */
bool native_frames_gather(struct profile *profile, bool forgets, uint64_t *dropped);

#endif
