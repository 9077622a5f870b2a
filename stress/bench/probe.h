/* An agent that times the library against the JVM's own calls. Costs are nanoseconds a method. */
#ifndef BENCH_PROBE_H
#define BENCH_PROBE_H

#include "measure.h"

#include <methodid/jvmti.h>

/* The JVMTI binding feeds this registry. */
extern struct probe {
    jvmtiEnv *jvmti;
    mid_registry *registry;
    mid_agent agent;
} probe;

/* As lines that jvm.c reads. */
void probe_print(const char *name, struct comparison comparison, const char *first,
                 const char *second);

#endif
