#include "jvm/hotspot/owners.h"

#include "base/hot.h"

#include <stdlib.h>

#define FEWEST_ENTRIES 64

struct owner midp_removed_owner;

void midp_owners_init(struct owners *owners, mid_registry *registry)
{
    *owners = (struct owners){
        .registry = registry,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .all = CDS_LIST_HEAD_INIT(owners->all),
        .removed = CDS_LIST_HEAD_INIT(owners->removed),
        .waiting = CDS_LIST_HEAD_INIT(owners->waiting),
    };
}

static struct owner_table *table_of(const struct owners *owners)
{
    return atomic_load_explicit(&owners->table, memory_order_relaxed);
}

/* Each link is the start of its allocation. */
static void free_all(struct cds_list_head *list)
{
    for (struct cds_list_head *link = list->next, *next; link != list; link = next) {
        next = link->next;
        free(link);
    }
    CDS_INIT_LIST_HEAD(list);
}

static void free_what_is_ripe(struct owners *owners)
{
    if (!cds_list_empty(&owners->waiting) &&
        mid_synchronize_poll(owners->registry, owners->grace) == MID_OK)
        free_all(&owners->waiting);
    if (cds_list_empty(&owners->waiting) && !cds_list_empty(&owners->removed) &&
        mid_synchronize_start(owners->registry, &owners->grace) == MID_OK)
        list_append_all(&owners->removed, &owners->waiting);
}

/* Sized by what is there now, so a table also shrinks. */
static bool rebuild(struct owners *owners)
{
    size_t capacity = FEWEST_ENTRIES;
    while (capacity < 4 * owners->count)
        capacity *= 2;
    struct owner_table *old = table_of(owners);
    struct owner_table *table = calloc(1, sizeof *table + capacity * sizeof *table->entries);
    if (!table)
        return false;
    table->mask = capacity - 1;
    owners->room = capacity / 2;
    for (size_t at = 0; old && at <= old->mask; at++) {
        struct owner *none, *owner = atomic_load_explicit(&old->entries[at], memory_order_relaxed);
        if (!owner || owner == &midp_removed_owner)
            continue;
        atomic_init(owner_entry(table, owner->loader_data, &none), owner);
        owners->room--;
    }
    atomic_store_explicit(&owners->table, table, memory_order_release);
    if (old)
        cds_list_add(&old->link, &owners->removed);
    return true;
}

IN_REGISTERING mid_class midp_owners_tagged_class(struct owners *owners, uintptr_t loader_data)
{
    pthread_mutex_lock(&owners->lock);
    const struct owner *owner = owners_find(owners, loader_data);
    mid_class klass = owner && owner->is_tagged ? owner->klass : 0;
    pthread_mutex_unlock(&owners->lock);
    return klass;
}

static struct owner *add(struct owners *owners, struct owner *owner, mid_class outdated)
{
    if (owners->room == 0 && !rebuild(owners))
        return NULL;
    struct owner *present;
    struct owner *_Atomic *entry = owner_entry(table_of(owners), owner->loader_data, &present);
    if (present && present->klass != outdated)
        return present;
    owners->room -= !present;
    owners->count++;
    cds_list_add(&owner->link, &owners->all);
    atomic_store_explicit(entry, owner, memory_order_release);
    return owner;
}

IN_REGISTERING struct owner *midp_owners_add(struct owners *owners, struct owner *owner,
                                             mid_class outdated)
{
    pthread_mutex_lock(&owners->lock);
    struct owner *winner = add(owners, owner, outdated);
    if (winner)
        winner->taggers++;
    free_what_is_ripe(owners);
    pthread_mutex_unlock(&owners->lock);
    return winner;
}

void midp_owner_unload(mid_registry *registry, const struct owner *owner)
{
    if (owner->is_loader)
        mid_loader_unload(registry, owner->loader);
    else
        mid_class_unload(registry, owner->klass);
}

static void take_out(struct owners *owners, struct owner *owner)
{
    struct owner *present;
    struct owner *_Atomic *entry = owner_entry(table_of(owners), owner->loader_data, &present);
    if (present == owner)
        atomic_store_explicit(entry, &midp_removed_owner, memory_order_release);
    owners->count--;
    cds_list_move(&owner->link, &owners->removed);
}

IN_REGISTERING bool midp_owners_end_tagging(struct owners *owners, struct owner *owner,
                                            bool has_tagged)
{
    pthread_mutex_lock(&owners->lock);
    const bool is_first = has_tagged && !owner->is_tagged;
    owner->is_tagged |= has_tagged;
    /* Under the lock, or another thread could set out to tag it meanwhile. */
    if (--owner->taggers == 0 && !owner->is_tagged) {
        midp_owner_unload(owners->registry, owner);
        take_out(owners, owner);
    }
    pthread_mutex_unlock(&owners->lock);
    return is_first;
}

void midp_owners_remove(struct owners *owners, struct owner *owner)
{
    midp_owner_unload(owners->registry, owner);
    pthread_mutex_lock(&owners->lock);
    take_out(owners, owner);
    pthread_mutex_unlock(&owners->lock);
}

void midp_owners_destroy(struct owners *owners)
{
    const struct owner *owner;
    cds_list_for_each_entry (owner, &owners->all, link)
        midp_owner_unload(owners->registry, owner);
    free_all(&owners->all);
    free_all(&owners->removed);
    free_all(&owners->waiting);
    free(table_of(owners));
    pthread_mutex_destroy(&owners->lock);
}
