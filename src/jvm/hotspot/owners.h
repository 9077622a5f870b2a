/*
 * ClassLoaderData -> the class of the registry that its methods unload with.
 *
 * HotSpot has one for each loader, and for each hidden class that can unload alone. It reuses their
 * addresses, even before it reports the unload, so a new one replaces the old as its first class
 * loads. Readers are in a read section of the registry, which is what frees here wait for.
 */
#ifndef MIDP_HOTSPOT_OWNERS_H
#define MIDP_HOTSPOT_OWNERS_H

#include "base/atomics.h"
#include "base/list.h"

#include <methodid/methodid.h>

#include <pthread.h>

struct owner {
    struct cds_list_head link; /* first, as in a table: see free_all() */
    uintptr_t loader_data;
    mid_class klass;
    mid_loader loader;
    unsigned taggers;    /* threads about to tag its Java object; under the lock, as is the next */
    bool is_tagged;      /* that object has this record's address as its tag */
    bool is_loader;      /* and not a hidden class, which has another owner's `loader` */
    char class_suffix[]; /* what JVMTI adds to the name of a hidden class, before JDK 15 */
};

struct owner_table {
    struct cds_list_head link;
    size_t mask;
    struct owner *_Atomic entries[];
};

struct owners {
    struct owner_table *_Atomic table;
    mid_registry *registry;

    pthread_mutex_t lock; /* held across no call of the JVM's, so ObjectFree may take it */
    size_t room;          /* empty entries that may still be filled */
    size_t count;
    struct cds_list_head all;              /* in the table, or replaced there */
    struct cds_list_head removed, waiting; /* owners and tables: before and in a grace period */
    mid_grace grace;
};

/* Stands in the table where an owner was. */
extern struct owner midp_removed_owner;

static inline size_t owner_home(const struct owner_table *table, uintptr_t loader_data)
{
    return (loader_data * UINT64_C(0x9E3779B97F4A7C15)) >> 32 & table->mask;
}

/* The entry that has that owner, or the empty one that ends the search. A table always has some. */
static inline struct owner *_Atomic *owner_entry(struct owner_table *table, uintptr_t loader_data,
                                                 struct owner **owner)
{
    for (size_t at = owner_home(table, loader_data);; at = (at + 1) & table->mask) {
        *owner = atomic_load_explicit(&table->entries[at], memory_order_acquire);
        if (!*owner || (*owner != &midp_removed_owner && (*owner)->loader_data == loader_data))
            return &table->entries[at];
    }
}

/* Signal-safe, in a read section. NULL if there is none. */
static inline struct owner *owners_find(const struct owners *owners, uintptr_t loader_data)
{
    struct owner *owner = NULL;
    struct owner_table *table = atomic_load_explicit(&owners->table, memory_order_acquire);
    if (table)
        owner_entry(table, loader_data, &owner);
    return owner;
}

static inline void owners_prefetch(const struct owners *owners)
{
    __builtin_prefetch(atomic_load_explicit(&owners->table, memory_order_relaxed));
    __builtin_prefetch(&owners->lock, 1);
}

void midp_owners_init(struct owners *owners, mid_registry *registry);

/* The class of the owner that is there now and has been tagged; or 0. */
mid_class midp_owners_tagged_class(struct owners *owners, uintptr_t loader_data);

/*
 * Gives the owner of that address: `owner`, which is then taken, unless another thread's is there.
 * NULL for lack of memory. One whose class is `outdated` is replaced, but stays in the list until
 * it is removed. The result is kept until the caller's midp_owners_end_tagging().
 */
struct owner *midp_owners_add(struct owners *owners, struct owner *owner, mid_class outdated);

/* True for the first thread that has tagged it. If all have failed, the last removes it. */
bool midp_owners_end_tagging(struct owners *owners, struct owner *owner, bool has_tagged);

/* Unloads what it registered, and frees it once no reader has it. */
void midp_owners_remove(struct owners *owners, struct owner *owner);

/* Unloads what an owner has registered. */
void midp_owner_unload(mid_registry *registry, const struct owner *owner);

/* Once no other thread uses them. Unloads and frees all. */
void midp_owners_destroy(struct owners *owners);

#endif
