/* ID -> handle, beside the stand-ins. Costs are nanoseconds an ID. */
#include "stand_ins.h"

#include <pthread.h>
#include <stdlib.h>

/* The same random methods, as each design's IDs. */
struct streams {
    mid_registry *registry;
    mid_agent agent;
    struct hash *table;
    size_t length;
    int passes;
    uint64_t *ours, *raw, *hash;
    mid_handle last_handle;
};

static struct streams make_streams(size_t classes, size_t length, int passes)
{
    const size_t methods = classes * CLASS_METHODS;
    struct streams streams = {.registry = create_registry(MID_RECLAIM),
                              .table = hash_create(methods),
                              .length = length,
                              .passes = passes};
    streams.agent = attach_agent(streams.registry);
    mid_id *ids = allocate(methods, sizeof *ids);
    mid_handle *slots = raw_create(methods);
    for (size_t i = 0; i < classes; i++)
        register_class(streams.registry, i, &ids[i * CLASS_METHODS]);
    /* Apart, so that its nodes lie close together. */
    for (size_t i = 0; i < classes; i++)
        hash_add_class(streams.table, i);
    streams.ours = allocate(length, sizeof(uint64_t));
    streams.raw = allocate(length, sizeof(uint64_t));
    streams.hash = allocate(length, sizeof(uint64_t));
    for (size_t i = 0; i < length; i++) {
        size_t method = random_below(methods);
        streams.ours[i] = ids[method];
        streams.raw[i] = (uintptr_t)&slots[method];
        streams.hash[i] = method;
        streams.last_handle = handle_of_method(method);
    }
    free(ids);
    return streams;
}

typedef void stack_resolver(const struct streams *streams, size_t at, mid_handle *handles);

static inline __attribute__((always_inline)) double time_stacks(const struct streams *streams,
                                                                stack_resolver *resolve)
{
    mid_handle handles[STACK_DEPTH] = {0};
    double start = 0;
    /* The first pass takes the caches back from the other contender. */
    for (int pass = 0; pass <= streams->passes; pass++) {
        if (pass == 1)
            start = now_ns();
        for (size_t at = 0; at < streams->length; at += STACK_DEPTH)
            resolve(streams, at, handles);
    }
    double elapsed = now_ns() - start;
    require(handles[STACK_DEPTH - 1] == streams->last_handle, "resolving to the right handle");
    return elapsed / (double)(streams->length * streams->passes);
}

static inline void resolve_ours(const struct streams *streams, size_t at, mid_handle *handles)
{
    mid_section section;
    mid_read_begin(streams->registry, streams->agent, &section);
    mid_resolve_handles(&section, &streams->ours[at], STACK_DEPTH, handles);
    mid_read_end(&section);
}

static inline void resolve_raw(const struct streams *streams, size_t at, mid_handle *handles)
{
    raw_resolve(&streams->raw[at], STACK_DEPTH, handles);
}

static inline void resolve_hash(const struct streams *streams, size_t at, mid_handle *handles)
{
    hash_resolve(streams->table, &streams->hash[at], STACK_DEPTH, handles);
}

static inline void resolve_hash_singly(const struct streams *streams, size_t at,
                                       mid_handle *handles)
{
    for (size_t i = 0; i < STACK_DEPTH; i++)
        hash_resolve(streams->table, &streams->hash[at + i], 1, &handles[i]);
}

static inline void resolve_ours_singly(const struct streams *streams, size_t at,
                                       mid_handle *handles)
{
    for (size_t i = 0; i < STACK_DEPTH; i++) {
        mid_section section;
        mid_read_begin(streams->registry, streams->agent, &section);
        mid_resolve_handles(&section, &streams->ours[at + i], 1, &handles[i]);
        mid_read_end(&section);
    }
}

static inline void resolve_names_singly(const struct streams *streams, size_t at,
                                        mid_handle *handles)
{
    for (size_t i = 0; i < STACK_DEPTH; i++) {
        mid_section section;
        mid_method_info info;
        mid_read_begin(streams->registry, streams->agent, &section);
        mid_resolve(&section, streams->ours[at + i], &info, sizeof info);
        mid_read_end(&section);
        handles[i] = info.handle;
    }
}

static double time_ours(void *streams)
{
    return time_stacks(streams, resolve_ours);
}

static double time_raw(void *streams)
{
    return time_stacks(streams, resolve_raw);
}

static double time_hash(void *streams)
{
    return time_stacks(streams, resolve_hash);
}

static double time_hash_singly(void *streams)
{
    return time_stacks(streams, resolve_hash_singly);
}

static double time_ours_singly(void *streams)
{
    return time_stacks(streams, resolve_ours_singly);
}

static double time_single(void *streams)
{
    return time_stacks(streams, resolve_names_singly);
}

static void *run_reader(void *streams)
{
    time_ours(streams);
    return NULL;
}

static double time_readers(struct streams *streams, int count)
{
    pthread_t threads[2];
    double start = now_ns();
    for (int i = 0; i < count; i++)
        threads[i] = start_thread(run_reader, streams);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return (now_ns() - start) / count;
}

static double time_one_reader(void *streams)
{
    return time_readers(streams, 1);
}

static double time_two_readers(void *streams)
{
    return time_readers(streams, 2);
}

void bench_resolve(void)
{
    struct streams small = make_streams(10000 / CLASS_METHODS, (size_t)1 << 15, 16);
    report_comparison("resolve_vs_raw_10k", compare(time_ours, time_raw, &small, rounds(401)),
                      "resolve_10k_ns", "raw_10k_ns");
    report_comparison("hash_vs_resolve_10k", compare(time_hash, time_ours, &small, rounds(41)),
                      "hash_10k_ns", NULL);
    report_comparison("hash_vs_single_10k",
                      compare(time_hash_singly, time_ours_singly, &small, rounds(21)),
                      "hash_single_10k_ns", "single_10k_ns");
    report("single_resolve_ns", median_of(time_single, &small, rounds(21)));
    small.passes = 1000;
    report("reader_scaling", compare(time_one_reader, time_two_readers, &small, rounds(21)).ratio);

    struct streams large = make_streams(1000000 / CLASS_METHODS, (size_t)1 << 20, 2);
    report_comparison("resolve_vs_raw_1m", compare(time_ours, time_raw, &large, rounds(101)),
                      "resolve_1m_ns", "raw_1m_ns");
    large.passes = 1;
    report_comparison("hash_vs_resolve_1m", compare(time_hash, time_ours, &large, rounds(11)),
                      "hash_1m_ns", NULL);
    report_comparison("hash_vs_single_1m",
                      compare(time_hash_singly, time_ours_singly, &large, rounds(11)),
                      "hash_single_1m_ns", "single_1m_ns");
}
