/* Finding the unloaded classes and loaders that keep the most memory. Under the mutex. */
#ifndef MIDP_LARGEST_H
#define MIDP_LARGEST_H

#include "runtime/block.h"

#define SURVEY_LARGEST 10

struct retainer {
    uint64_t value; /* the class or loader */
    uint64_t bytes;
    const char *name;
};

/* Puts the retainer among the SURVEY_LARGEST, if it is large enough. They stay in order. */
void midp_rank(struct retainer *largest, struct retainer retainer);

/*
 * Bytes by the class names that the methods resolve with. A sighted method brings its own, so one
 * mid_class, often without a name, can stand for many classes of the language.
 */
struct class_shares {
    struct retainer *all; /* give it to free() */
    size_t count, capacity;
    bool lacked_memory;
};

void midp_class_shares_add(struct class_shares *shares, const struct block *block, uint64_t bytes);
void midp_class_shares_rank(struct class_shares *shares, struct retainer *largest);

#endif
