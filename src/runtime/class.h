/* Classes and loaders, which are freed with their last reference. */
#ifndef MIDP_CLASS_H
#define MIDP_CLASS_H

#include "runtime/runtime.h"

struct loader {
    struct loader_view view;
    uint32_t next_free;
    uint32_t references; /* one until it is swept, and one for each class */
    uint32_t held_classes;
    bool swept;
    uint64_t serial, registered_at_ns;
    struct cds_list_head classes; /* those not yet swept */
};

struct klass {
    struct class_view view;
    union {
        uint32_t held_blocks;
        uint32_t next_free;
    };
    uint32_t references : 24; /* one for each block, and one while a notice is to come */
    /* Apart from `references`, which changes while a notice reads these without the mutex. */
    struct {
        bool swept : 1;
        bool awaits_last_notice : 1; /* its blocks are freed, and on_names_free is due */
        bool names_are_in_arena : 1;
    };
    void *cookie_root; /* keeps LeakSanitizer from reporting the cookie before its last notice */
    struct cds_list_head blocks; /* the live ones */
    struct cds_list_head link;   /* in its loader, then with the collector */
};

_Static_assert(MID_MAX_BLOCKS + 1 < 1 << 24, "a class counts its blocks in 24 bits");

static inline struct loader *loader_of(const struct klass *klass)
{
    return (struct loader *)class_loader(&klass->view);
}

static inline struct klass *first_class(const struct cds_list_head *list)
{
    return cds_list_first_entry(list, struct klass, link);
}

static inline mid_class class_value(const struct klass *klass)
{
    return klass->view.base.value;
}

static inline size_t class_bytes(const struct klass *klass)
{
    return sizeof *klass + unloadable_names_size(&klass->view.base);
}

/* The names of a class or loader, allocated but not yet in use. */
struct names_draft {
    char *names;
    size_t size, first_length, second_length;
};

struct class_draft {
    struct names_draft names;
    struct loader *loader;
    const mid_class_def *def;
};

mid_status midp_loader_register(struct runtime *runtime, const char *name, mid_loader *loader);

mid_status midp_loader_get_info(const struct runtime *runtime, mid_loader loader,
                                mid_loader_info *info);

/* Does all that can fail. After MID_OK, publish or abandon the draft before unlocking. */
mid_status midp_class_prepare(struct runtime *runtime, const mid_class_def *def,
                              struct class_draft *draft);
struct klass *midp_class_publish(struct runtime *runtime, const struct class_draft *draft);
void midp_class_abandon(struct runtime *runtime, const struct class_draft *draft);

/* For first sight: a record that is ready but for what a mid_class_def gives, and is not issued. */
mid_status midp_class_set_aside(struct runtime *runtime, struct klass **klass);

/* Finishes the first sight of a class, and takes over its reference to the arena. */
void midp_class_adopt(struct runtime *runtime, mid_class value, struct arena *arena);

/* The record, if the value is live; else MID_E_UNLOADED or MID_E_INVALID. */
mid_status midp_class_find(const struct runtime *runtime, mid_class value, struct klass **klass);

/* Once an unloaded class has no live block left. */
void midp_class_swept(struct runtime *runtime, struct klass *klass);

/* Once an unloaded loader has no class left to sweep. */
void midp_loader_swept(struct runtime *runtime, struct loader *loader);

/*
 * One of the class's blocks begins or ceases to be held. A held block keeps its class and loader,
 * which count towards `held_owner_bytes` once they are swept.
 */
void midp_class_hold(struct runtime *runtime, struct klass *klass);
void midp_class_unhold(struct runtime *runtime, struct klass *klass);

/* Drops one reference. The last one frees the class, after on_names_free if it has that. */
void midp_class_put(struct runtime *runtime, struct klass *klass);

#endif
