/* One stack with its weight, and its packed form. */
#ifndef AGENT_SAMPLE_H
#define AGENT_SAMPLE_H

#include <methodid/jvmti.h>

#include <sys/uio.h>

#define NO_LOCATION UINT32_MAX
#define SAMPLE_PARTS 5

struct sample {
    pid_t tid;                 /* 0 without the `threads` option */
    uint32_t thread_label;     /* for thread_names.h, or 0 if the name is whole */
    const char *thread_name;   /* not yet printable; "" without that option */
    const char *leaf;          /* a frame above the methods, or "" */
    const mid_id *ids;         /* leaf first */
    const uint32_t *locations; /* a bytecode index for each ID, or NULL */
    size_t depth;
    bool callers_are_in_heap; /* those of a virtual thread, which are missing */
    bool is_of_jvm;           /* and not of Java code */
    uint64_t weight;          /* intervals of CPU time, or bytes */
    jweak object;             /* with `live` */
};

/* The packed form is this, then the IDs, the locations, and two strings with their NULs. */
struct sample_header {
    pid_t tid;
    uint32_t thread_label;
    uint32_t depth;
    uint32_t flags;
};

/* The JVM gives a negative location for a native method, or where it knows none. */
static inline uint32_t location_of(jlocation location)
{
    return location < 0 ? NO_LOCATION : (uint32_t)location;
}

static inline mid_frames frames_of_sample(const struct sample *sample)
{
    return (mid_frames){.size = sizeof(mid_frames),
                        .words = (void *)sample->ids,
                        .count = sample->depth,
                        .stride = sizeof *sample->ids};
}

/* Signal-safe. Leaves the weight and the object out. The parts point into the other two. */
void sample_pack(const struct sample *sample, struct sample_header *header,
                 struct iovec parts[SAMPLE_PARTS]);

/* `packed` is aligned to 8 bytes, and the result points into it. */
struct sample sample_unpack(const void *packed, uint64_t weight);

/* The IDs resolve until it returns. After a failure, the next flush offers the sample again. */
typedef mid_status sample_consumer(void *context, const struct sample *sample);

#endif
