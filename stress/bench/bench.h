/* The groups of benchmarks, each run in a process of its own, and what they share. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "measure.h"

#define CLASS_METHODS 9 /* the JDK's average */

struct settings {
    bool quick;
    bool json;
    bool with_jfr;
    const char *other_agent;
    bool *reported; /* shared by the processes, for the commas of the JSON */
};

extern struct settings settings;

/* Fewer with --quick. */
int rounds(int full);

void report(const char *name, double value);

/* The ratio under `name`, then each side under its own name unless that is NULL. */
void report_comparison(const char *name, struct comparison comparison, const char *first_name,
                       const char *second_name);

void bench_resolve(void);
void bench_churn(void);
void bench_backlog(void);
void bench_unload(void);
void bench_register(void);
void bench_memory(void);
void bench_events(void);
void bench_native(void);
void bench_in_jvm(void);
void bench_agent(void);

/* ---- classes.c: classes whose methods each have 51 bytes of name and signature ---- */

mid_registry *create_registry(uint32_t flags);
mid_agent attach_agent(mid_registry *registry);
mid_handle handle_of_method(size_t method_number);

/* `ids` is optional. */
mid_class register_class(mid_registry *registry, size_t class_number, mid_id *ids);
mid_class register_class_in(mid_registry *registry, mid_loader loader, size_t class_number,
                            mid_id *ids);

/* A class of at most CLASS_METHODS. */
mid_class register_methods(mid_registry *registry, mid_loader loader, size_t first_method,
                           size_t count, mid_id *ids);

/* Two of a class's methods repeat a signature, as in the JDK, unless this is set. */
extern bool signatures_all_differ;

/* ---- sightings.c ---- */

#define RESERVED_METHODS 2048

/* A registry with a reserve, which the caller refills with mid_collect(), and an agent. */
struct sampler {
    mid_registry *registry;
    mid_agent agent;
};

struct sampler create_sampler(void);
mid_class register_empty_class(mid_registry *registry);

/* In one section. */
void sight_methods(const struct sampler *sampler, mid_class klass, size_t first_method,
                   size_t count);

#endif
