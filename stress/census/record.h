/* What the census samples, and how that is written for record.py. It uses only public calls. */
#ifndef CENSUS_RECORD_H
#define CENSUS_RECORD_H

#include <methodid/hotspot.h>
#include <methodid/samples.h>

#include <jvmti.h>
#include <stdio.h>

#define DEEPEST 4000

/* The table has two sorts of entries, each with its own label. */
enum entry {
    ENTRY_STACK, /* once for each change of stack, with the frames */
    ENTRY_SAMPLE,
};

struct stack_label {
    uint64_t hash, carrier_count;
    uint8_t kinds[DEEPEST]; /* as many as there are frames */
};

struct sample_label {
    uint64_t workload, is_step, pc, outcome;
    uint64_t hash; /* of the stack; 0 for none */
    uint64_t previous_pc,
        previous_hash; /* at the instruction before; the hash is 0 if that had none */
};

/* Ends the process unless `condition` holds. */
void require(bool condition, const char *what);

/* sampling.c. From then on Census.java can step and time a thread. */
void start_sampling(mid_registry *registry, mid_hotspot *binding, mid_samples *samples);

/* record.c. `sort` is "stub" or "compiled". */
void write_code(FILE *file, const char *sort, const char *name, const void *address, jint size);

/* record.c */
void write_record(jvmtiEnv *jvmti, JNIEnv *jni, mid_samples *samples, FILE *file);

#endif
