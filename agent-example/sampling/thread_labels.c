#include "sampling/thread_labels.h"

#include <stdio.h>
#include <string.h>

static uint32_t last_serial;

/*
 * A thread that goes back to a name gets that name's label again, or equal stacks would not merge.
 * Two names with one label are only two names that are not sure.
 */
static void take_name(struct thread *thread, const char *name)
{
    uint32_t hash = thread->serial * UINT32_C(0x9E3779B9);
    for (const char *c = name; *c; c++)
        hash = (hash ^ (unsigned char)*c) * UINT32_C(0x01000193);
    snprintf(thread->name, sizeof thread->name, "%s", name);
    atomic_store_explicit(&thread->label, hash | 1, memory_order_relaxed);
}

void label_start(struct thread *thread, const char *name)
{
    thread->serial = ++last_serial;
    thread->has_renamed_itself = false;
    take_name(thread, name);
}

void label_rename(struct thread_names *names, struct thread *thread, const char *short_name,
                  const char *name)
{
    const uint32_t before = label_of(thread);
    char old_name[THREAD_NAME_BYTES];
    memcpy(old_name, thread->name, sizeof old_name);
    thread->has_renamed_itself = true;
    take_name(thread, name);
    /* After the new label is in place, so that no sample with the old one can come later. */
    if (thread_take_was_sampled(thread))
        thread_names_learn(names, before, short_name, old_name);
}

void label_observe(struct thread_names *names, struct thread *thread, const char *short_name,
                   const char *name)
{
    thread_names_learn(names, label_of(thread), short_name, thread->name);
    /* What the thread has told us itself may be newer than the reading. */
    const bool is_outdated = thread->has_renamed_itself;
    thread->has_renamed_itself = false;
    if (is_outdated || !*name || strcmp(name, thread->name) == 0)
        return;
    thread_names_learn(names, label_of(thread), short_name, name);
    /* A thread that renames itself within one short name does so unseen too: it stays in doubt. */
    if (thread_name_fits(short_name, name) && thread_name_fits(short_name, thread->name))
        return;
    label_start(thread, name);
    thread_names_learn(names, label_of(thread), short_name, name);
}
