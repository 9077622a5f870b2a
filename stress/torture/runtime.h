/* A simulated runtime. Each of its threads owns some loaders, and changes them without end. */
#ifndef STRESS_RUNTIME_H
#define STRESS_RUNTIME_H

#include "code.h"
#include "metadata.h"
#include "threads.h"

#define CLASSES_PER_LOADER 4
#define LOADERS_PER_THREAD (CODE_PLACES / CLASSES_PER_LOADER)
#define MAX_CLASS_BLOCKS 3

struct loaded_class {
    mid_class value; /* 0 while the place is empty */
    unsigned place;  /* for code_publish() */
    struct name name;
    unsigned block_count;
    struct block_record *blocks[MAX_CLASS_BLOCKS];
};

struct class_loader {
    mid_loader value; /* MID_NO_LOADER until it is registered; classes then belong to none */
    struct name name;
    struct loaded_class classes[CLASSES_PER_LOADER];
};

struct runtime {
    struct random *random;
    struct class_loader loaders[LOADERS_PER_THREAD];
    struct deferred deferred;
};

static inline mid_id id_of(method_key key)
{
    return recall(&ledger_block(key)->first_id) + key_offset(key);
}

/* ---- runtime.c ---- */

thread_body run_runtime;

/* 0 if the method that it tried is not live. */
method_key pick_live_method(const struct loaded_class *klass, struct random *random);

/* ---- runtime_load.c. `victim`, unless 0, is a live method whose handle is used again. ---- */

void load_loader(struct class_loader *loader);
void load_class(struct runtime *runtime, const struct class_loader *loader,
                struct loaded_class *klass, method_key victim);
void add_methods(struct runtime *runtime, const struct class_loader *loader,
                 struct loaded_class *klass, method_key victim);

/* ---- runtime_unload.c ---- */

void unload_class(struct runtime *runtime, struct loaded_class *klass);
void unload_loader(struct runtime *runtime, struct class_loader *loader);

/* With no rival, and no call but the unload. */
void unload_class_quietly(struct loaded_class *klass);

/* ---- runtime_redefine.c ---- */

void rebind_method(struct runtime *runtime, method_key key);
void retire_method(struct runtime *runtime, method_key key);
void drop_lines(const struct loaded_class *klass);

#endif
